use core::cmp::Ordering;
use core::fmt;

use Value::{Bool, Float, Integer, Text};

/// A configuration, and how to build and launch the kernel with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice<Params, const DEFINES: usize, const CONSTS: usize> {
    /// The values of the parameters.
    pub params: Params,
    /// `None` if the spec says nothing of its launch.
    pub workgroup_size: Option<[u32; 3]>,
    /// The workgroups along each axis. `None` if nothing is dispatched.
    pub groups: Option<[u32; 3]>,
    /// `bundle`, `nearby-problem`, `similar-gpu` or `default`.
    pub origin: &'static str,
    /// Why it is the default. `None` if it is not.
    pub reason: Option<&'static str>,
    /// The overrides of WGSL, or the macros of OpenCL or CUDA.
    pub defines: [(&'static str, Value); DEFINES],
    /// The `const` declarations of WGSL whose values must be replaced.
    pub consts: [(&'static str, Value); CONSTS],
    /// The spec's `build_options`.
    pub options: &'static str,
}

impl<Params, const DEFINES: usize, const CONSTS: usize> Choice<Params, DEFINES, CONSTS> {
    /// The macros, as lines to put before an OpenCL or CUDA source.
    pub fn prelude(&self) -> impl fmt::Display + '_ {
        Prelude(&self.defines)
    }
}

struct Prelude<'a>(&'a [(&'static str, Value)]);

impl fmt::Display for Prelude<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, value)| writeln!(f, "#define {name} {value}"))
    }
}

/// Why a problem has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(&'static str);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl core::error::Error for Error {}

/// The value of a parameter, a figure or a macro. It displays as C spells it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A number with a point.
    Float(f64),
    /// A string, such as the name of a type.
    Text(&'static str),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bool(is_true) => write!(f, "{}", u8::from(*is_true)),
            Integer(integer) => write!(f, "{integer}"),
            Float(float) => write!(f, "{float:?}"),
            Text(text) => f.write_str(text),
        }
    }
}

impl Value {
    /// The value as an override takes it. `None` for a string.
    pub fn as_f64(self) -> Option<f64> {
        match self {
            Float(float) => Some(float),
            _ => self.as_i64().map(|integer| integer as f64),
        }
    }

    pub(super) fn as_i64(self) -> Option<i64> {
        match self {
            Bool(is_true) => Some(is_true.into()),
            Integer(integer) => Some(integer),
            _ => None,
        }
    }

    pub(super) fn as_str(self) -> Option<&'static str> {
        if let Text(text) = self { Some(text) } else { None }
    }

    pub(super) fn is_true(self) -> bool {
        self.as_f64().map_or(self != Text(""), |number| number != 0.0)
    }
}

// The arithmetic of a spec, which is Python's. An operation that fails gives `None`, and so does any
// other that needs its result.

pub(super) type Slot = Option<Value>;

fn on_numbers(
    a: Slot,
    b: Slot,
    whole: fn(i64, i64) -> Option<i64>,
    real: fn(f64, f64) -> f64,
) -> Slot {
    match (a?.as_i64(), b?.as_i64()) {
        (Some(a), Some(b)) => whole(a, b).map(Integer),
        _ => finite(real(a?.as_f64()?, b?.as_f64()?)),
    }
}

fn finite(float: f64) -> Slot {
    float.is_finite().then_some(Float(float))
}

fn on_bits(a: Slot, b: Slot, apply: fn(i64, i64) -> i64) -> Slot {
    let bits = apply(a?.as_i64()?, b?.as_i64()?);
    Some(if matches!((a?, b?), (Bool(_), Bool(_))) { Bool(bits != 0) } else { Integer(bits) })
}

/// `None` also for a text and a number, which have no order.
fn order(a: Slot, b: Slot) -> Option<Ordering> {
    match (a?, b?) {
        (Text(a), Text(b)) => Some(a.cmp(b)),
        (Integer(a), Integer(b)) => Some(a.cmp(&b)),
        (a, b) => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

fn integer_remainder(a: i64, b: i64) -> Option<i64> {
    let rest = a.checked_rem(b)?;
    Some(if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest })
}

fn float_remainder(a: f64, b: f64) -> f64 {
    let rest = a % b;
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

/// `core` has no logarithm. This one is exact at the powers of two.
fn logarithm(mut number: f64) -> f64 {
    let mut doublings = 0.0;
    while number > core::f64::consts::SQRT_2 {
        (number, doublings) = (number / 2.0, doublings + 1.0);
    }
    while number < core::f64::consts::FRAC_1_SQRT_2 {
        (number, doublings) = (number * 2.0, doublings - 1.0);
    }
    let ratio = (number - 1.0) / (number + 1.0);
    let mut series = 0.0;
    for odd in (1..26).rev().step_by(2) {
        series = series * ratio * ratio + 1.0 / f64::from(odd);
    }
    doublings + 2.0 * ratio * series / core::f64::consts::LN_2
}

pub(super) fn add(a: Slot, b: Slot) -> Slot {
    on_numbers(a, b, i64::checked_add, |a, b| a + b)
}

pub(super) fn sub(a: Slot, b: Slot) -> Slot {
    on_numbers(a, b, i64::checked_sub, |a, b| a - b)
}

pub(super) fn mul(a: Slot, b: Slot) -> Slot {
    on_numbers(a, b, i64::checked_mul, |a, b| a * b)
}

pub(super) fn div(a: Slot, b: Slot) -> Slot {
    finite(a?.as_f64()? / b?.as_f64()?)
}

pub(super) fn modulo(a: Slot, b: Slot) -> Slot {
    on_numbers(a, b, integer_remainder, float_remainder)
}

pub(super) fn floor_div(a: Slot, b: Slot) -> Slot {
    let whole = |a: i64, b| Some(a.checked_div(b)? - i64::from(integer_remainder(a, b)? != a % b));
    on_numbers(a, b, whole, |a, b| {
        let quotient = (a - float_remainder(a, b)) / b;
        let fraction = quotient % 1.0;
        quotient - fraction + f64::from((2.0 * fraction) as i8)
    })
}

pub(super) fn ceil_div(a: Slot, b: Slot) -> Slot {
    mul(floor_div(mul(a, Some(Integer(-1))), b), Some(Integer(-1)))
}

/// The exponent is a whole number.
pub(super) fn power(a: Slot, b: Slot) -> Slot {
    let exponent = whole(b)?.as_i64()?;
    let is_float = exponent < 0 || b?.as_i64().is_none() || a?.as_i64().is_none();
    if !is_float {
        return a?.as_i64()?.checked_pow(exponent.try_into().ok()?).map(Integer);
    }
    let (mut result, mut square, mut rest) = (1.0, a?.as_f64()?, exponent.unsigned_abs());
    while rest > 0 {
        result *= if rest % 2 == 1 { square } else { 1.0 };
        (square, rest) = (square * square, rest / 2);
    }
    finite(if exponent < 0 { 1.0 / result } else { result })
}

pub(super) fn bit_and(a: Slot, b: Slot) -> Slot {
    on_bits(a, b, |a, b| a & b)
}

pub(super) fn bit_or(a: Slot, b: Slot) -> Slot {
    on_bits(a, b, |a, b| a | b)
}

pub(super) fn bit_xor(a: Slot, b: Slot) -> Slot {
    on_bits(a, b, |a, b| a ^ b)
}

pub(super) fn shift_left(a: Slot, b: Slot) -> Slot {
    let places = u64::try_from(b?.as_i64()?).ok()?.min(64);
    (i128::from(a?.as_i64()?) << places).try_into().ok().map(Integer)
}

pub(super) fn shift_right(a: Slot, b: Slot) -> Slot {
    Some(Integer(a?.as_i64()? >> u64::try_from(b?.as_i64()?).ok()?.min(63)))
}

pub(super) fn eq(a: Slot, b: Slot) -> Slot {
    a.and(b).map(|_| Bool(order(a, b) == Some(Ordering::Equal)))
}

pub(super) fn ne(a: Slot, b: Slot) -> Slot {
    is_false(eq(a, b))
}

pub(super) fn lt(a: Slot, b: Slot) -> Slot {
    Some(Bool(order(a, b)?.is_lt()))
}

pub(super) fn le(a: Slot, b: Slot) -> Slot {
    Some(Bool(order(a, b)?.is_le()))
}

pub(super) fn gt(a: Slot, b: Slot) -> Slot {
    lt(b, a)
}

pub(super) fn ge(a: Slot, b: Slot) -> Slot {
    le(b, a)
}

pub(super) fn if_else(condition: Slot, a: Slot, b: Slot) -> Slot {
    if condition?.is_true() { a } else { b }
}

pub(super) fn both(a: Slot, b: Slot) -> Slot {
    if_else(a, b, a)
}

pub(super) fn either(a: Slot, b: Slot) -> Slot {
    if_else(a, a, b)
}

pub(super) fn is_false(a: Slot) -> Slot {
    Some(Bool(!a?.is_true()))
}

pub(super) fn least(a: Slot, b: Slot) -> Slot {
    if_else(lt(b, a), b, a)
}

pub(super) fn greatest(a: Slot, b: Slot) -> Slot {
    if_else(gt(b, a), b, a)
}

pub(super) fn magnitude(a: Slot) -> Slot {
    let zero = Some(Integer(0));
    if_else(lt(a, zero), sub(zero, a), add(a, zero))
}

pub(super) fn log2(a: Slot) -> Slot {
    a?.as_f64().filter(|number| *number > 0.0).map(|number| Float(logarithm(number)))
}

pub(super) fn truncate(a: Slot) -> Slot {
    match a? {
        Float(float) => (float.max(-float) < i64::MAX as f64).then_some(Integer(float as i64)),
        other => other.as_i64().map(Integer),
    }
}

pub(super) fn whole(a: Slot) -> Slot {
    if holds(eq(truncate(a), a)) { truncate(a) } else { a }
}

pub(super) fn count(a: Slot) -> Slot {
    whole(a).filter(|whole| matches!(whole, Integer(1..=0xffff_ffff)))
}

/// Like `and`, but either being false settles it.
pub(super) fn require(so_far: Slot, condition: Slot) -> Slot {
    if holds(is_false(condition)) { Some(Bool(false)) } else { both(so_far, condition) }
}

fn holds(slot: Slot) -> bool {
    slot.is_some_and(Value::is_true)
}

// The tables. A configuration has the values of the parameters, and then the axes of the workgroup
// if those are searched.

type Values = &'static [Value];
type Texts = &'static [&'static str];

pub(super) struct Figure {
    pub name: &'static str,
    pub kind: &'static str,
    /// Its one value, if the spec does not vary it.
    pub fixed: Slot,
    pub complaint: &'static str,
}

pub(super) struct Winner {
    pub problem: Values,
    pub configuration: Values,
    /// Why there is no configuration, if there is none.
    pub reason: &'static str,
}

pub(super) struct Traveller {
    pub configuration: Values,
    /// At each problem, in thousandths of a doubling of the best time.
    pub losses: &'static [u32],
    /// If there are any, its memory is known to fit only up to one of these.
    pub ceilings: &'static [Values],
}

pub(super) struct Table {
    pub problems: &'static [Values],
    pub travellers: &'static [Traveller],
}

pub(super) struct Models {
    pub names: Texts,
    /// Words that a driver may add to one of the names.
    pub filler: &'static str,
}

pub(super) struct Gpu {
    pub name: &'static str,
    pub models: Models,
    pub architecture: &'static str,
    pub winners: &'static [Winner],
    pub tables: &'static [Table],
    /// What has failed at some problem.
    pub excluded: &'static [Values],
}

pub(super) struct Architecture {
    pub spellings: Texts,
    pub models: Models,
}

pub(super) struct Spec {
    pub figures: &'static [Figure],
    pub params: Texts,
    /// What the default may have in each place of a configuration.
    pub defaults: &'static [Values],
    pub is_judged_by_default: bool,
    pub dispatches: bool,
    pub defines: Texts,
    pub consts: Texts,
    pub options: &'static str,
    pub no_answer: &'static str,
    /// Takes a configuration and then the figures. Gives whether the spec allows it, whether the
    /// limits do, its size, groups, defines and consts.
    pub launch: fn(&[Slot], &mut [Slot]),
    pub gpus: &'static [Gpu],
    pub architectures: &'static [Architecture],
}

// The names of GPUs.

/// Its runs of letters and of digits, less any version in brackets.
fn words(name: &str, with_brackets: bool) -> impl Iterator<Item = &[u8]> + Clone {
    let mut depth = 0;
    let pieces = name.split_inclusive([' ', ',', '/', '(', ')']).filter(move |piece| {
        let after_digits = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_version = after_digits.starts_with('.') && after_digits != *piece;
        let is_kept = depth == 0 || (with_brackets && !is_version);
        depth += i32::from(piece.ends_with('(')) - i32::from(piece.ends_with(')') && depth > 0);
        is_kept
    });
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic() || !byte.is_ascii());
    let runs =
        pieces.flat_map(move |piece| piece.as_bytes().chunk_by(move |a, b| class(a) == class(b)));
    runs.filter(move |run| class(&run[0]) != (false, false))
}

fn is_called(name: &str, known: &str, filler: &str, with_brackets: bool) -> bool {
    let (own, needed) = (words(name, with_brackets), words(known, true));
    let allowed = needed.clone().chain(words(filler, true));
    needed.clone().next().is_some()
        && needed.clone().all(|word| own.clone().any(|each| each.eq_ignore_ascii_case(word)))
        && own.clone().all(|word| allowed.clone().any(|each| each.eq_ignore_ascii_case(word)))
}

fn is_model(name: &str, models: &Models) -> bool {
    models.names.iter().any(|known| is_called(name, known, models.filler, false))
}

fn own_gpus<'a>(spec: &Spec, name: &'a str) -> impl Iterator<Item = &'static Gpu> + Clone + 'a {
    let same = spec
        .gpus
        .iter()
        .filter(move |gpu| is_called(name, gpu.name, "llvm aco mesa dri drm", true));
    same.chain(spec.gpus.iter().filter(move |gpu| is_model(name, &gpu.models)))
}

fn architecture(spec: &Spec, name: &str, arch: Option<&str>) -> Option<&'static str> {
    if let Some(own) = own_gpus(spec, name).find(|gpu| !gpu.architecture.is_empty()) {
        return Some(own.architecture);
    }
    // AMD's OpenCL gives the architecture as the name, with features after it.
    let spelled = arch.filter(|arch| !arch.is_empty()).unwrap_or(name).split(':').next()?;
    let is_spelled =
        |each: &&Architecture| each.spellings.iter().any(|own| own.eq_ignore_ascii_case(spelled));
    let by_model = spec.architectures.iter().find(|each| is_model(name, &each.models));
    Some(by_model.or_else(|| spec.architectures.iter().find(is_spelled))?.spellings[0])
}

// The rule for choosing.

fn scale(value: Value) -> Option<f64> {
    let number = value.as_f64().filter(|_| !matches!(value, Bool(_)))?;
    Some(if number >= 1.0 { logarithm(number) } else { number - 1.0 })
}

/// One over the fourth power of the distance, or 0 for other labels.
fn weight(tuned: &[Value], problem: &[Value]) -> f64 {
    let mut squared = 0.0;
    for (&one, &other) in tuned.iter().zip(problem) {
        match (scale(one), scale(other)) {
            (Some(a), Some(b)) => squared += (a - b) * (a - b),
            _ if one != other => return 0.0,
            _ => {}
        }
    }
    let squared = f64::max(squared, 1e-12);
    1.0 / (squared * squared)
}

fn is_below(problem: &[Value], ceiling: &[Value]) -> bool {
    let mut pairs = problem.iter().zip(ceiling);
    pairs.all(|(&a, &b)| if scale(a).is_some() { holds(le(Some(a), Some(b))) } else { a == b })
}

/// One spec at one problem. `ROOM` is enough for what its `launch` takes, and for what it gives.
struct Question<'a, const ROOM: usize> {
    spec: &'static Spec,
    problem: &'a [Value],
}

impl<const ROOM: usize> Question<'_, ROOM> {
    fn slots(&self, configuration: &[Value]) -> [Slot; ROOM] {
        let mut slots = [None; ROOM];
        for (start, values) in [(0, configuration), (self.spec.defaults.len(), self.problem)] {
            for (slot, value) in slots[start..].iter_mut().zip(values) {
                *slot = Some(*value);
            }
        }
        slots
    }

    fn launch(&self, slots: &[Slot]) -> [Slot; ROOM] {
        let mut results = [None; ROOM];
        (self.spec.launch)(slots, &mut results);
        results
    }

    fn can_launch(&self, slots: &[Slot]) -> bool {
        self.launch(slots)[..2].iter().copied().all(holds)
    }

    fn has_failed(&self, gpus: impl Iterator<Item = &'static Gpu>, slots: &[Slot]) -> bool {
        gpus.flat_map(|gpu| gpu.excluded).any(|each| self.slots(each) == slots)
    }

    /// Fills `slots` from `place` on with each default that the spec allows, until one `is_wanted`.
    fn find_default(
        &self,
        slots: &mut [Slot],
        place: usize,
        tries: &mut u32,
        is_wanted: &dyn Fn(&[Slot]) -> bool,
    ) -> bool {
        let Some(values) = self.spec.defaults.get(place) else {
            return holds(self.launch(slots)[0]) && is_wanted(slots);
        };
        if values.is_empty() {
            return self.find_default(slots, place + 1, tries, is_wanted);
        }
        for value in *values {
            *tries += 1;
            if *tries > 100_000 {
                return false;
            }
            slots[place] = Some(*value);
            let is_possible = values.len() < 2 || self.launch(slots)[0] != Some(Bool(false));
            if is_possible && self.find_default(slots, place + 1, tries, is_wanted) {
                return true;
            }
        }
        slots[place] = None;
        false
    }

    /// With no reference, a winner was checked only where the default runs.
    fn was_checked(&self, mut slots: [Slot; ROOM]) -> bool {
        for (slot, values) in slots.iter_mut().zip(self.spec.defaults) {
            *slot = slot.filter(|_| values.is_empty());
        }
        !self.spec.is_judged_by_default || self.find_default(&mut slots, 0, &mut 0, &|_| true)
    }

    fn vote(
        &self,
        table: &Table,
        gpus: &(impl Iterator<Item = &'static Gpu> + Clone),
    ) -> Option<Values> {
        let weights = || table.problems.iter().map(|tuned| weight(tuned, self.problem));
        weights().find(|weight| *weight > 0.0)?;
        let (mut best, mut lowest) = (None, 0.0);
        for &Traveller { configuration, losses, ceilings } in table.travellers {
            let total: f64 =
                weights().zip(losses).map(|(weight, loss)| weight * f64::from(*loss)).sum();
            // As a 32-bit float, it is the same in every language.
            let (total, slots) = (total as f32, self.slots(configuration));
            if (best.is_none() || total < lowest)
                && !self.has_failed(gpus.clone(), &slots)
                && (ceilings.is_empty() || ceilings.iter().any(|each| is_below(self.problem, each)))
                && self.can_launch(&slots)
                && self.was_checked(slots)
            {
                (best, lowest) = (Some(configuration), total);
            }
        }
        best
    }

    /// A configuration and its origin, or else the reason.
    fn ask(
        &self,
        gpus: impl Iterator<Item = &'static Gpu> + Clone,
    ) -> Result<(Values, &'static str), &'static str> {
        let mut winners =
            gpus.clone().flat_map(|gpu| gpu.winners).filter(|own| own.problem == self.problem);
        if let Some(winner) = winners.clone().find(|own| own.reason.is_empty()) {
            return Ok((winner.configuration, "bundle"));
        }
        if let Some(missing) = winners.next() {
            return Err(missing.reason);
        }
        let mut tables = gpus.clone().flat_map(|gpu| gpu.tables).peekable();
        if tables.peek().is_none() {
            return Err("untuned");
        }
        let best = tables.find_map(|table| self.vote(table, &gpus));
        Ok((best.ok_or("nothing-travels")?, "nearby-problem"))
    }

    fn stored(
        &self,
        gpu: &str,
        arch: Option<&str>,
    ) -> Result<(Values, &'static str), &'static str> {
        match self.ask(own_gpus(self.spec, gpu)) {
            Err("untuned") => {}
            own => return own,
        }
        let wanted = architecture(self.spec, gpu, arch);
        match self.ask(self.spec.gpus.iter().filter(|each| Some(each.architecture) == wanted)) {
            Ok((configuration, _)) => Ok((configuration, "similar-gpu")),
            Err("nothing-travels") => Err("nothing-travels"),
            Err(_) => Err("untuned"),
        }
    }

    fn default(&self) -> Option<[Slot; ROOM]> {
        let is_wanted = |slots: &[Slot]| {
            !self.has_failed(self.spec.gpus.iter(), slots) && self.can_launch(slots)
        };
        let mut slots = self.slots(&[]);
        self.find_default(&mut slots, 0, &mut 0, &is_wanted).then_some(slots)
    }
}

fn settings<const N: usize>(
    names: Texts,
    slots: &[Slot],
) -> Result<[(&'static str, Value); N], Error> {
    let mut settings = [("", Integer(0)); N];
    for (setting, (name, slot)) in settings.iter_mut().zip(names.iter().zip(slots)) {
        let value = slot.ok_or(Error("a constant of the spec has no value at this problem"))?;
        *setting = (name, value.as_i64().map_or(value, Integer));
    }
    Ok(settings)
}

/// `params_of` makes the spec's own struct of a configuration.
pub(super) fn choose<Params, const ROOM: usize, const DEFINES: usize, const CONSTS: usize>(
    spec: &'static Spec,
    gpu: &str,
    problem: &[Value],
    arch: Option<&str>,
    params_of: fn([Slot; ROOM]) -> Option<Params>,
) -> Result<Choice<Params, DEFINES, CONSTS>, Error> {
    for (figure, value) in spec.figures.iter().zip(problem) {
        match (figure.kind, value) {
            ("count", Integer(..=0)) => return Err(Error(figure.complaint)),
            (_, Float(float)) if !float.is_finite() => return Err(Error(figure.complaint)),
            _ => {}
        }
    }
    let (question, no_answer) = (Question::<ROOM> { spec, problem }, Error(spec.no_answer));
    let (slots, origin, reason) = match question.stored(gpu, arch) {
        Ok((configuration, origin)) => (question.slots(configuration), origin, None),
        Err(reason) => (question.default().ok_or(no_answer)?, "default", Some(reason)),
    };

    let launch = question.launch(&slots);
    let axes = |start: usize| -> [u32; 3] {
        core::array::from_fn(|axis| {
            launch[start + axis].and_then(Value::as_i64).unwrap_or(0) as u32
        })
    };
    Ok(Choice {
        params: params_of(slots).ok_or(no_answer)?,
        workgroup_size: (spec.dispatches || axes(2) != [1; 3]).then(|| axes(2)),
        groups: spec.dispatches.then(|| axes(5)),
        origin,
        reason,
        defines: settings(spec.defines, &launch[8..])?,
        consts: settings(spec.consts, &launch[8 + DEFINES..])?,
        options: spec.options,
    })
}
