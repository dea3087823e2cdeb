//! The macros that a plan gives to a C source.

use std::fmt;

use hwid_core::text;

use crate::plan::as_code;
use crate::plan::{Language, Plan};

/// Each name with its value. It displays as `#define` lines.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Macros(Vec<(String, String)>);

impl Macros {
    /// Those that `-D` leaves defined. The value of one that has parameters starts with those.
    pub(super) fn of_options(options: &str) -> Self {
        let mut macros = Self::default();
        let mut words = text::options(options);
        while let Some(word) = words.next() {
            let mut operand = |short: &str, long: &str| {
                let rest = word.strip_prefix(short).or_else(|| word.strip_prefix(long))?;
                let rest = if rest.is_empty() { words.next()? } else { rest };
                Some(rest.trim_start_matches('=').replace('"', ""))
            };
            if let Some(definition) = operand("-D", "--define-macro") {
                let (head, value) = definition.split_once('=').unwrap_or((&definition, "1"));
                let (name, parameters) = head.split_at(head.find('(').unwrap_or(head.len()));
                macros.add(name, format!("{parameters} {value}"));
            } else if let Some(name) = operand("-U", "--undefine-macro") {
                macros.0.retain(|(own, _)| *own != name);
            }
        }
        macros
    }

    pub(super) fn add(&mut self, name: &str, value: impl ToString) {
        self.0.push((name.into(), value.to_string()));
    }

    pub(super) fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}

impl fmt::Display for Macros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, value)| writeln!(f, "#define {name} {value}"))
    }
}

/// What is wrong with each `-D` of a name that the plan also gives a value, since only one can count.
pub(super) fn find_overridden_options(plan: &Plan) -> Vec<String> {
    let fixed = plan.fixed_settings().unwrap_or_default();
    let agrees = |name: &str, value: &str| {
        let mut of_that_name = fixed.iter().filter(|setting| setting.name == name);
        of_that_name.any(|setting| is_same_value(plan.language(), &as_code(&setting.value), value))
    };
    let options = Macros::of_options(&plan.compiler_options).0;
    let overridden =
        options.iter().filter(|(name, value)| plan.defines(name) && !agrees(name, value));
    let describe = |(name, _): &(String, String)| {
        format!(
            "`build_options` has a `-D` of `{name}`, which the spec's own `{name}` overrides; remove one"
        )
    };
    overridden.map(describe).collect()
}

/// Whether the macro `name` has other values in other configurations.
pub(super) fn varies(plan: &Plan, name: &str) -> bool {
    let space = &plan.space;
    let Some(axis) = plan.size_defines.iter().position(|own| own == name) else {
        return plan.varies(name);
    };
    if !space.searches_size() {
        return space
            .launch()
            .workgroup
            .get(axis)
            .is_some_and(|length| plan.follows_params(length));
    }
    match space.listed_sizes() {
        Some(sizes) => sizes.windows(2).any(|pair| pair[0].get()[axis] != pair[1].get()[axis]),
        None => axis < space.dimensions(),
    }
}

/// Whether two definitions are the same code, or the same number, as `16` and `(16u)` are.
pub(super) fn is_same_value(language: Language, left: &str, right: &str) -> bool {
    let [left, right] = [left, right].map(|code| language.tokens(&code.replace('"', "")));
    left == right || number(&left).is_some_and(|left| Some(left) == number(&right))
}

#[derive(PartialEq)]
enum Number {
    Integer(i128),
    Float(f64),
}

fn number(tokens: &[String]) -> Option<Number> {
    let text = tokens.join(" ").to_ascii_lowercase();
    let text = text.trim_matches(['(', ')', ' ']);
    let (sign, digits) = text.strip_prefix("- ").map_or((1, text), |digits| (-1, digits));
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let (radix, digits) = match digits.strip_prefix("0x") {
        Some(digits) => (16, digits),
        None if digits.contains(['.', 'e']) => {
            let float: f64 = digits.trim_end_matches('f').parse().ok()?;
            return Some(Number::Float(f64::from(sign) * float));
        }
        None => (if digits.starts_with('0') { 8 } else { 10 }, digits),
    };
    let integer = i128::from_str_radix(digits.trim_end_matches(['u', 'l']), radix).ok()?;
    Some(Number::Integer(i128::from(sign) * integer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_the_same_however_its_number_is_spelled() {
        let is_same = |left, right| is_same_value(Language::OpenCL, left, right);
        for (left, right) in [("16", "(0x10u)"), ("-0.5", "(-.5f)"), ("a+b", "a + b"), ("8", "010")]
        {
            assert!(is_same(left, right), "{left} {right}");
        }
        for (left, right) in [("1", "1.0"), ("1", "-1"), ("1", "(1) + (1)"), ("int", "uint")] {
            assert!(!is_same(left, right), "{left} {right}");
        }
    }

    #[test]
    fn the_last_option_about_a_macro_counts() {
        let macros = Macros::of_options("-DA -D B=2 -w --define-macro=C=3 -DB=4 -UC -DF(x)=x");
        let values = ["A", "B", "C", "F"].map(|name| macros.value(name).map(str::trim));
        assert_eq!(values, [Some("1"), Some("4"), None, Some("(x) x")]);
    }
}
