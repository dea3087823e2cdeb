//! Other data than the timed, which brings out the faults that small positive numbers hide.

use serde::{Deserialize, Serialize};

use super::numbers::encode_within;
use crate::plan::{Argument, Contents, Element, Plan};

/// So many elements at each end of a buffer are heavy.
const HEAVY: usize = 16;
/// The elements between them add up to no more than this. So the ends weigh about as much as all the
/// rest, however long the buffer is.
const WEIGHT_OF_THE_MIDDLE: f64 = 64.0;
/// IntegerDraws go so far past their usual range in a first step. As indices they land in a guard zone.
const STEP: f64 = 128.0;
/// A float that no buffer is long enough for, as an index.
const FAR: f64 = 1e9;
const FAR_IN_HALF_PRECISION: f64 = 3e4;
/// A nudge moves a float by this share of itself, which is a thousand times its rounding.
const NUDGE: f64 = 1.0 / 16384.0;

/// What the random numbers of one argument are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Pattern {
    /// In their usual range, but tiny except at the ends of the buffer.
    HeavyEnds,
    /// As usual, but for those at one end of the buffer. This is for a range that has no tiny numbers.
    OtherFirst,
    OtherLast,
    /// All negative, and small.
    Negative,
    /// Of both signs, and small.
    Signed,
    /// All above their usual range, and of many magnitudes.
    Large,
    /// Of still more magnitudes.
    Huge,
    /// The same, and of both signs.
    Wide,
    /// Just above their usual range.
    JustAbove,
    /// So far from it that using one as an index into any kind of memory ends in a crash.
    FarAbove,
    FarBelow,
}

/// A plan's data, with other contents for some of its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DataSet {
    /// Each after the position of its argument.
    pub(crate) patterns: Vec<(usize, Pattern)>,
    /// Whether large numbers stay within thousands of their usual range, since a kernel that loops
    /// up to one could not be stopped.
    pub(crate) is_cautious: bool,
}

/// The contents of the arguments that do not have their usual ones.
#[derive(Clone, Default)]
pub(crate) struct Substitutes(Vec<(usize, Vec<u8>)>);

impl Substitutes {
    /// Every argument has its usual contents.
    pub(crate) const NONE: &Self = &Self(Vec::new());

    pub(crate) fn get(&self, position: usize) -> Option<&[u8]> {
        self.0.iter().find(|(own, _)| *own == position).map(|(_, bytes)| &bytes[..])
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Pattern {
    /// Whether only surviving it matters, and not the result.
    pub(crate) fn is_far(self) -> bool {
        matches!(self, Self::FarAbove | Self::FarBelow)
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::HeavyEnds => "heavy ends",
            Self::OtherFirst => "other first elements",
            Self::OtherLast => "other last elements",
            Self::Negative | Self::FarBelow => "negative numbers",
            Self::Signed | Self::Wide => "numbers of both signs",
            Self::Large | Self::Huge | Self::JustAbove | Self::FarAbove => "large numbers",
        }
    }
}

impl DataSet {
    /// How it differs from the usual data, as in `negative numbers in arguments 1 and 2`.
    pub(crate) fn in_words(&self, plan: &Plan) -> String {
        let mut parts = Vec::new();
        for alike in self.patterns.chunk_by(|a, b| a.1.in_words() == b.1.in_words()) {
            let mut names: Vec<_> =
                alike.iter().map(|&(at, _)| plan.name_or_number_of(at)).collect();
            let last = names.pop().unwrap_or_default();
            let arguments = match names.is_empty() {
                true => format!("argument {last}"),
                false => format!("arguments {} and {last}", names.join(", ")),
            };
            parts.push(format!("{} in {arguments}", alike[0].1.in_words()));
        }
        parts.join(", and ")
    }

    /// Whether it has numbers that a `range` would rule out.
    pub(crate) fn leaves_the_usual_range(&self) -> bool {
        !self.changes_only_an_end()
            && self.patterns.iter().any(|&(_, pattern)| pattern != Pattern::HeavyEnds)
    }

    /// Whether it is so near the usual data that the right results may be within tolerance.
    pub(crate) fn changes_only_an_end(&self) -> bool {
        self.patterns
            .iter()
            .all(|(_, each)| matches!(each, Pattern::OtherFirst | Pattern::OtherLast))
    }

    /// Makes the contents of its arguments.
    pub(crate) fn inputs(&self, plan: &Plan) -> Substitutes {
        let patterns = self.patterns.iter();
        Substitutes(patterns.map(|&(at, pattern)| (at, self.contents(plan, at, pattern))).collect())
    }

    /// `inputs` with each float moved a little, at random. An odd `turn` moves each the other way than
    /// the turn before, so that one of the two crosses any threshold that is near.
    pub(crate) fn nudged(&self, plan: &Plan, inputs: &Substitutes, turn: u32) -> Substitutes {
        let direction = if turn.is_multiple_of(2) { 1.0 } else { -1.0 };
        let mut nudged = inputs.clone();
        for (position, bytes) in &mut nudged.0 {
            let argument = &plan.arguments[*position];
            let element = argument.element;
            let nudge = match element {
                Element::F32 | Element::F64 => NUDGE,
                // One step of their rounding.
                Element::F16 => 1.0 / 1024.0,
                Element::Bf16 => 1.0 / 128.0,
                _ => continue,
            };
            let range = match self.leaves_the_usual_range() {
                true => [f64::NEG_INFINITY, f64::INFINITY],
                false => argument.range_of_floats(),
            };
            let mut random = fastrand::Rng::with_seed(u64::from(turn / 2) << 32 | *position as u64);
            for slot in bytes.chunks_exact_mut(element.width()) {
                let factor = 1.0 + nudge * direction * sign(&mut random);
                let moved = element.decode(slot).next().unwrap_or_default() * factor;
                slot.copy_from_slice(&encode_within(element, moved, range)[..element.width()]);
            }
        }
        nudged
    }

    fn contents(&self, plan: &Plan, position: usize, pattern: Pattern) -> Vec<u8> {
        let argument = &plan.arguments[position];
        if let Pattern::OtherFirst | Pattern::OtherLast = pattern {
            return with_another_end(plan, position, pattern);
        }
        let (element, len) = (argument.element, argument.len as usize);
        let mut random = fastrand::Rng::with_seed((pattern as u64 + 1) << 32 | position as u64);
        let integers = IntegerDraws::of(plan, argument, self.is_cautious);
        let ends = HeavyEnds::of(argument);
        let mut bytes = vec![0; len * element.width()];
        for (index, slot) in bytes.chunks_exact_mut(element.width()).enumerate() {
            // The extremes are at the ends, where a kernel that stops short misses them.
            let size = match index {
                _ if index + 1 == len => 0.999,
                0 => 0.001,
                _ => 0.01 + 0.98 * random.f64(),
            };
            let number = match (&integers, pattern) {
                (Some(integers), _) => integers.draw(pattern, size, &mut random).to_le_bytes(),
                (None, Pattern::HeavyEnds) => ends.encode(element, index, size),
                (None, _) => {
                    element.encode_nearest(self.float(element, pattern, size, &mut random))
                }
            };
            slot.copy_from_slice(&number[..element.width()]);
        }
        bytes
    }

    /// A float of `pattern`. `size` runs from 0 for the least magnitude to 1 for the greatest.
    fn float(
        &self,
        element: Element,
        pattern: Pattern,
        size: f64,
        random: &mut fastrand::Rng,
    ) -> f64 {
        // The square of a large `f16` must still be one. A huge float is past any clip to 16 bits.
        let (doublings, far) = match pattern {
            _ if element == Element::F16 => (3.0, FAR_IN_HALF_PRECISION),
            Pattern::Huge | Pattern::Wide if !self.is_cautious => (17.0, FAR),
            _ => (11.0, FAR),
        };
        let whole = (size * doublings) as u32;
        let large = f64::from(2u32 << whole) * (1.0 + size * doublings - f64::from(whole));
        match pattern {
            Pattern::HeavyEnds | Pattern::OtherFirst | Pattern::OtherLast => size,
            Pattern::Negative => -size,
            Pattern::Signed => sign(random) * size,
            Pattern::Large | Pattern::Huge => large,
            Pattern::Wide => sign(random) * (large - 2.0),
            Pattern::JustAbove => 1.0 + size,
            Pattern::FarAbove => far * (1.0 + size),
            Pattern::FarBelow => -far * (1.0 + size),
        }
    }
}

impl Plan {
    /// The positions of the arguments that can have `pattern`. What the plan says of an argument's
    /// contents is kept to.
    pub(crate) fn arguments_for(&self, pattern: Pattern) -> Vec<usize> {
        let can_have = |argument: &Argument| {
            let is_free = matches!(argument.contents, Contents::Random(None));
            match (argument.element.integers(), pattern) {
                (None, Pattern::HeavyEnds | Pattern::OtherFirst | Pattern::OtherLast) => {
                    let [low, high] = argument.range_of_floats();
                    matches!(argument.contents, Contents::Random(_))
                        && argument.len as f64 > WEIGHT_OF_THE_MIDDLE
                        && (low..=high).contains(&0.0) == (pattern == Pattern::HeavyEnds)
                }
                (None, _) => is_free,
                (Some(_), Pattern::HeavyEnds | Pattern::OtherFirst | Pattern::OtherLast) => false,
                (Some(_), _) if !argument.has_bounded_integers() => false,
                (Some(all), Pattern::Large | Pattern::JustAbove | Pattern::FarAbove) => {
                    all.end > self.usual_integers(argument).end.into()
                }
                (Some(all), _) => all.start < 0,
            }
        };
        let arguments = self.arguments.iter().enumerate();
        let able = arguments.filter(|(_, argument)| !argument.is_scratch && can_have(argument));
        able.map(|(position, _)| position).collect()
    }
}

fn sign(random: &mut fastrand::Rng) -> f64 {
    if random.bool() { 1.0 } else { -1.0 }
}

/// The usual floats of the argument at `position`, with the greatest of its range at one end.
fn with_another_end(plan: &Plan, position: usize, pattern: Pattern) -> Vec<u8> {
    let argument = &plan.arguments[position];
    let (element, range) = (argument.element, argument.range_of_floats());
    // Random floats can always be made.
    let mut bytes = plan.initial_bytes(position, argument, Default::default()).unwrap_or_default();
    let (len, end) = (bytes.len(), bytes.len().min(HEAVY * element.width()));
    let end = if pattern == Pattern::OtherFirst { 0..end } else { len - end..len };
    for slot in bytes[end].chunks_exact_mut(element.width()) {
        slot.copy_from_slice(&encode_within(element, range[1], range)[..element.width()]);
    }
    bytes
}

/// The floats of one argument in [`Pattern::HeavyEnds`].
struct HeavyEnds {
    len: usize,
    range: [f64; 2],
    /// The bound of the range that is further from zero.
    heaviest: f64,
    /// What the elements in the middle are scaled by.
    lightness: f64,
}

impl HeavyEnds {
    fn of(argument: &Argument) -> Self {
        let range @ [low, high] = argument.range_of_floats();
        // Numbers that are spread up to a power of two are rounded up as often as down in a sum.
        let lightness = WEIGHT_OF_THE_MIDDLE / argument.len.next_power_of_two() as f64;
        let least = if argument.element == Element::F16 { 1.0 / 256.0 } else { 0.0 };
        Self {
            len: argument.len as usize,
            range,
            heaviest: if -low > high { low } else { high },
            lightness: lightness.max(least),
        }
    }

    fn encode(&self, element: Element, index: usize, size: f64) -> [u8; 8] {
        let is_at_an_end = index < HEAVY || index + HEAVY >= self.len;
        let weight = if is_at_an_end { (1.0 + size) / 2.0 } else { size * self.lightness };
        encode_within(element, weight * self.heaviest, self.range)
    }
}

/// The integers of one argument, in any pattern.
struct IntegerDraws {
    /// The first that is above their usual range.
    above: u64,
    greatest: u64,
    /// The most bits that a large one has beyond `above`.
    bits: u32,
}

impl IntegerDraws {
    /// `None` for floats.
    fn of(plan: &Plan, argument: &Argument, is_cautious: bool) -> Option<Self> {
        let all = argument.element.integers()?;
        let greatest = (all.end - 1) as u64;
        let all_bits = greatest.count_ones();
        let bits = match all.start < 0 {
            _ if is_cautious => all_bits.min(12),
            // A sum of signed integers must not overflow, which C leaves undefined.
            true if all_bits > 16 => all_bits * 2 / 3,
            _ => all_bits,
        };
        Some(Self { above: plan.usual_integers(argument).end, greatest, bits })
    }

    /// The bits of an integer of `pattern`, with `size` as for [`DataSet::float`].
    fn draw(&self, pattern: Pattern, size: f64, random: &mut fastrand::Rng) -> u64 {
        let step = (size * STEP) as u64;
        let far = self.greatest / 2 + random.u64(..self.greatest / 2);
        let top_bit = 1u64 << (size * f64::from(self.bits)) as u32;
        let large = top_bit | random.u64(..top_bit);
        let (magnitude, is_negative) = match pattern {
            Pattern::HeavyEnds | Pattern::OtherFirst | Pattern::OtherLast => (step, false),
            Pattern::Negative => (step.max(1), true),
            Pattern::Signed => (step, random.bool()),
            Pattern::Large | Pattern::Huge => (self.above.saturating_add(large - 1), false),
            Pattern::Wide => (large, random.bool()),
            Pattern::JustAbove => (self.above + step, false),
            Pattern::FarAbove => (far, false),
            Pattern::FarBelow => (far, true),
        };
        let magnitude = magnitude.min(self.greatest);
        if is_negative { magnitude.wrapping_neg() } else { magnitude }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use crate::plan::{Language, Number};

    fn plan_of(arguments: Vec<Argument>) -> Plan {
        Plan { arguments, ..Plan::of_kernel(Language::OpenCL, "").unwrap() }
    }

    fn random(element: Element, len: u64, range: Option<[i64; 2]>) -> Argument {
        Argument::new(element, Contents::Random(range.map(|range| range.map(Number::Integer))), len)
    }

    /// The numbers of the one `argument` in `pattern`, and then those of both nudges.
    fn numbers(argument: &Argument, pattern: Pattern) -> [Vec<f64>; 3] {
        let plan = plan_of(vec![argument.clone()]);
        let set = DataSet { patterns: vec![(0, pattern)], is_cautious: false };
        let inputs = set.inputs(&plan);
        let [up, down] = [0, 1].map(|turn| set.nudged(&plan, &inputs, turn));
        let element = plan.arguments[0].element;
        [inputs, up, down].map(|each| element.decode(each.get(0).unwrap()).collect())
    }

    #[test]
    fn only_what_the_plan_leaves_open_is_varied() {
        use Element::{F32, I32, U8, U32};
        let plan = plan_of(vec![
            random(F32, 300, None),
            random(F32, 300, Some([-1, 1])),
            random(F32, 300, Some([1, 2])),
            Argument::new(F32, Contents::Filled(Number::Integer(1)), 300),
            random(I32, 300, None),
            random(U32, 300, None),
            random(U8, 300, None),
            random(I32, 300, Some([0, 9])),
            Argument::new(F32, Contents::Value(Number::Integer(1)), 1),
        ]);
        assert_eq!(plan.arguments_for(Pattern::HeavyEnds), [0, 1]);
        assert_eq!(plan.arguments_for(Pattern::OtherLast), [2]);
        assert_eq!(plan.arguments_for(Pattern::Negative), [0, 4]);
        assert_eq!(plan.arguments_for(Pattern::Large), [0, 4, 5]);
    }

    #[test]
    fn heavy_ends_keep_to_the_range_and_outweigh_any_length() {
        for element in [Element::F16, Element::Bf16, Element::F32, Element::F64] {
            let argument = random(element, 10000, Some([-1, 3]));
            for numbers in numbers(&argument, Pattern::HeavyEnds) {
                assert!(numbers.iter().all(|number| (-1.0..3.0).contains(number)), "{element}");
                assert!(numbers[9999] > numbers.iter().sum::<f64>() / 100.0, "{element}");
            }
        }
    }

    #[test]
    fn each_type_is_negative_and_large_within_its_own_bounds() {
        for (element, greatest) in [
            (Element::I8, 127.0),
            (Element::I32, 1e6),
            (Element::I64, 1e12),
            (Element::F16, 15.0),
            (Element::F32, 4000.0),
        ] {
            let argument = random(element, 100, None);
            let [negative, ..] = numbers(&argument, Pattern::Negative);
            assert!(negative.iter().all(|&number| number < 0.0), "{element}");
            let [large, ..] = numbers(&argument, Pattern::Large);
            assert!(large.iter().all(|&number| number >= 2.0), "{element}");
            assert!((greatest / 2.0..=greatest * 5.0).contains(&large[99]), "{element}");
        }
        let [bits, ..] = numbers(&random(Element::U32, 100, None), Pattern::Large);
        assert!(bits[99] >= f64::from(1u32 << 31));
    }
}
