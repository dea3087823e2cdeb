//! The values that a plan hands to its source: constants, and parameters.

use hwid_core::{Configuration, ParamValue};
use tuner_space::Formula;

use super::{Language, Plan, Source};

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub value: ConstantValue,
}

#[derive(Clone, Debug)]
pub enum ConstantValue {
    Literal(ParamValue),
    /// With its expression as it was written.
    Computed(Formula, String),
}

/// One macro, override or const, with the value that it has in one build.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Setting {
    pub name: String,
    pub value: ParamValue,
    pub is_param: bool,
}

/// `value` as C spells it, which is also how a key has it. A boolean is `1` or `0`.
pub(crate) fn as_code(value: &ParamValue) -> String {
    match value {
        ParamValue::Bool(is_true) => u8::from(*is_true).to_string(),
        _ => value.to_string(),
    }
}

impl Constant {
    pub fn formula(&self) -> Option<&Formula> {
        match &self.value {
            ConstantValue::Literal(_) => None,
            ConstantValue::Computed(formula, _) => Some(formula),
        }
    }

    /// What stands for it in a key. An expression stands for itself, and not for its value, so
    /// that the kernel is the same program at every problem.
    pub fn in_key(&self) -> String {
        match &self.value {
            ConstantValue::Literal(value) => as_code(value),
            ConstantValue::Computed(_, expression) => expression.clone(),
        }
    }

    pub(crate) fn setting(&self, configuration: &Configuration) -> Result<Setting, String> {
        let value = match &self.value {
            ConstantValue::Literal(value) => value.clone(),
            ConstantValue::Computed(formula, _) => {
                formula.value(configuration).map_err(|error| error.to_string())?
            }
        };
        Ok(Setting { name: self.name.clone(), value, is_param: false })
    }
}

impl Plan {
    /// The macros that Kernel Tuner defines unasked: the block's size, the grid's, and a marker that is 1.
    #[rustfmt::skip]
    pub const KERNEL_TUNER_MACROS: [&str; 7] = [
        "block_size_x", "block_size_y", "block_size_z", "grid_size_x", "grid_size_y", "grid_size_z",
        "kernel_tuner",
    ];

    /// Those of [`Self::KERNEL_TUNER_MACROS`] that `source` mentions and the plan does not set.
    ///
    /// Any kernel may have a variable called `grid_size_x`. So there are none unless the plan itself
    /// sets one of `block_size_x`, `_y` and `_z`.
    pub fn expected_macros(&self, source: &Source) -> Vec<&'static str> {
        if !self.is_for_kernel_tuner() {
            return Vec::new();
        }
        let tokens = Language::Cuda.tokens(&source.text);
        let mut names = Self::KERNEL_TUNER_MACROS.to_vec();
        names.retain(|name| !self.defines(name) && tokens.iter().any(|token| token == name));
        names
    }

    /// Whether the parameter or constant `name` has other values in other configurations.
    pub fn varies(&self, name: &str) -> bool {
        match self.constants.iter().find(|constant| constant.name == name) {
            Some(Constant { value: ConstantValue::Computed(formula, expression), .. }) => {
                formula.uses_size() || self.follows_params(expression)
            }
            _ => self.follows_params(name),
        }
    }

    /// Whether `expression` names a parameter that has several values.
    pub(crate) fn follows_params(&self, expression: &str) -> bool {
        let mut several = self.space.params().filter(|(_, values)| values.len() > 1);
        several.any(|(name, _)| words(expression).any(|word| word == name))
    }
}

pub fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
}
