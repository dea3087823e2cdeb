//! Expressions in Python's syntax: text becomes tokens, a tree, and then a bound [`Formula`].

mod evaluate;
mod lexer;
mod list;
mod parser;
mod scope;
mod term;
mod tree;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

pub(crate) use evaluate::{Fault, Scalar};
use hwid_core::{Configuration, Digest, FieldHasher, ParamValue};
pub(crate) use lexer::is_name;
pub use scope::values;
pub(crate) use scope::{Meaning, SIZE_NAMES, Scope, parse};
pub use term::Term;
use tree::Node;

use crate::{SpaceError, SpaceErrorKind, limits};

/// It bounds the stack. Each level of brackets may hold one operator of every precedence.
const DEEPEST_TREE: usize = 15 * limits::EXPRESSION_DEPTH;

/// An expression whose names are bound to those of one space. See
/// [`Space::add_formula`](crate::Space::add_formula).
#[derive(Clone, Debug)]
pub struct Formula {
    pub(crate) tree: Arc<Node<usize>>,
    /// Its place and its text, which start its errors.
    pub(crate) subject: String,
    text: Arc<str>,
    /// The slots that it reads, in ascending order.
    pub(crate) slots: Vec<usize>,
    pub(crate) slot_names: Arc<[String]>,
    /// Every name that it uses, directly or through a definition.
    pub(crate) names: BTreeSet<String>,
    /// The most operations that one evaluation takes.
    pub(crate) cost: u64,
    /// Whether its value must be a whole number above 0.
    pub(crate) is_count: bool,
}

impl Formula {
    /// Its value in `configuration`.
    ///
    /// # Errors
    ///
    /// If it divides by zero or overflows, or `configuration` lacks a parameter that it uses.
    pub fn value(&self, configuration: &Configuration) -> Result<ParamValue, SpaceError> {
        Ok(self.scalar(&self.slots_of(configuration)?)?.into())
    }

    /// Its value in `configuration`, as a length or a number of things.
    ///
    /// # Errors
    ///
    /// As for [`Self::value`], and if the value is not a whole number from 1 to `most`.
    pub fn count(&self, configuration: &Configuration, most: u64) -> Result<u64, SpaceError> {
        self.count_at(&self.slots_of(configuration)?, most)
    }

    /// Its one value, for a place that cannot take several.
    ///
    /// # Errors
    ///
    /// If it is not [fixed](Self::is_fixed), divides by zero or overflows.
    pub fn fixed_value(&self) -> Result<ParamValue, SpaceError> {
        self.check_fixed()?;
        Ok(self.scalar(&[])?.into())
    }

    /// Its one value, as a length or a number of things.
    ///
    /// # Errors
    ///
    /// As for [`Self::fixed_value`], and if the value is not a whole number from 1 to `most`.
    pub fn fixed_count(&self, most: u64) -> Result<u64, SpaceError> {
        self.check_fixed()?;
        self.count_at(&[], most)
    }

    /// Whether it has the same value in every configuration.
    pub fn is_fixed(&self) -> bool {
        self.slots.is_empty()
    }

    /// Whether its value depends on a workgroup size that is searched.
    pub fn uses_size(&self) -> bool {
        self.slots.iter().any(|&slot| slot >= self.first_size_slot())
    }

    /// The names of the parameters that its value depends on.
    pub fn params(&self) -> impl Iterator<Item = &str> {
        let slots = self.slots.iter().filter(|&&slot| slot < self.first_size_slot());
        slots.map(|&slot| self.slot_names[slot].as_str())
    }

    /// A hash of what it computes, with the values of the constants in it. Spaces and needless
    /// brackets do not count.
    pub fn digest(&self) -> Digest {
        let mut hasher = FieldHasher::new("hwid/formula/v1");
        self.tree.add_to(&mut hasher, &self.slot_names);
        hasher.finish()
    }

    /// Its expression, as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What it computes, for generated source.
    ///
    /// # Errors
    ///
    /// If that would be longer, or nest more deeply, than compilers take.
    pub fn term(&self) -> Result<Term, SpaceError> {
        let mut translator = term::Translator { slot_names: &self.slot_names, calls: 0 };
        translator.term(&self.tree, 0).ok_or_else(|| {
            let cause = "it is too long, or nests too deeply, to be written as source code";
            SpaceError::new(SpaceErrorKind::Limit, &self.subject, cause)
        })
    }

    /// It must be a count here, and so is checked as one when a space is enumerated.
    pub(crate) fn into_count(self) -> Self {
        Self { is_count: true, ..self }
    }

    pub(crate) fn evaluate<'a>(&'a self, slots: &[Scalar<'a>]) -> Result<Scalar<'a>, Fault> {
        self.tree.evaluate(slots)
    }

    pub(crate) fn scalar<'a>(&'a self, slots: &[Scalar<'a>]) -> Result<Scalar<'a>, SpaceError> {
        self.evaluate(slots).map_err(|fault| self.error_at(slots, fault))
    }

    pub(crate) fn count_at<'a>(
        &'a self,
        slots: &[Scalar<'a>],
        most: u64,
    ) -> Result<u64, SpaceError> {
        let value = self.scalar(slots)?;
        match value.whole().and_then(|whole| u64::try_from(whole).ok()) {
            Some(count) if (1..=most).contains(&count) => Ok(count),
            _ => {
                let value = ParamValue::from(value);
                let cause = format!("it must be a whole number from 1 to {most}, but is {value}");
                Err(self.error_at(slots, cause))
            }
        }
    }

    /// An error that ends with the values that led to it.
    pub(crate) fn error_at(&self, slots: &[Scalar], cause: impl Display) -> SpaceError {
        let spell = |&slot: &usize| match slots[slot] {
            Scalar::Text(text) => format!("{}='{text}'", self.slot_names[slot]),
            number => format!("{}={}", self.slot_names[slot], ParamValue::from(number)),
        };
        let used: Vec<_> = self.slots.iter().map(spell).collect();
        let cause = if used.is_empty() {
            cause.to_string()
        } else {
            format!("{cause} where {}", used.join(" "))
        };
        SpaceError::new(SpaceErrorKind::Evaluation, &self.subject, cause)
    }

    fn check_fixed(&self) -> Result<(), SpaceError> {
        let Some(&slot) = self.slots.first() else { return Ok(()) };
        let name = &self.slot_names[slot];
        let cause = format!("it must be the same in every configuration, but depends on `{name}`");
        Err(SpaceError::new(SpaceErrorKind::Definition, &self.subject, cause))
    }

    fn first_size_slot(&self) -> usize {
        self.slot_names.len() - SIZE_NAMES.len()
    }

    /// Only the slots that this formula reads are filled.
    fn slots_of<'a>(
        &self,
        configuration: &'a Configuration,
    ) -> Result<Vec<Scalar<'a>>, SpaceError> {
        let mut slots = vec![Scalar::Integer(0); self.slot_names.len()];
        for &slot in &self.slots {
            let name = &self.slot_names[slot];
            slots[slot] = if let Some(axis) = slot.checked_sub(self.first_size_slot()) {
                Scalar::Integer(configuration.workgroup_size.get()[axis].into())
            } else if let Some(value) = configuration.params.get(name) {
                value.into()
            } else {
                let cause = format!("the configuration has no `{name}`");
                return Err(SpaceError::new(SpaceErrorKind::UnknownName, &self.subject, cause));
            };
        }
        Ok(slots)
    }
}
