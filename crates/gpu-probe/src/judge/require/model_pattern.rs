//! The models that a requirement accepts.

use std::fmt;
use std::str::FromStr;

use hwid_core::{ParseError, identify};

/// A model that a [`Requirement`](crate::Requirement) accepts, or a family of them.
///
/// It parses a model such as `h100-sxm`, or a name that gives one, such as `NVIDIA H100 PCIe`. With
/// `*` at its end it also takes each whole card whose model goes on with more words, so `h100*`
/// takes `h100`, `h100-sxm` and `h100-pcie`. It takes a slice only if it names one, as `h100-sxm-mig*` does.
///
/// ```
/// let family: gpu_probe::ModelPattern = "a100*".parse()?;
/// assert!(family.matches("a100-sxm4-80gb"));
/// assert!(!family.matches("a100-sxm4-80gb-mig-1g.10gb"));
/// # Ok::<(), gpu_probe::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModelPattern {
    model: String,
    is_family: bool,
}

impl ModelPattern {
    /// Whether it takes a GPU or partition of this model.
    pub fn matches(&self, model: &str) -> bool {
        if model == self.model {
            return true;
        }
        let goes_on = model.strip_prefix(&self.model).is_some_and(|rest| rest.starts_with('-'));
        self.is_family && goes_on && (is_slice(&self.model) || !is_slice(model))
    }

    pub(super) fn as_family(&self) -> Self {
        Self { model: self.model.clone(), is_family: true }
    }
}

/// The last of these words are those that a probe adds to the model of a card.
fn is_slice(model: &str) -> bool {
    let is_share = |word: &str| matches!(word, "vgpu" | "tile") || word.starts_with("1of");
    identify(model).is_slice || model.split('-').any(is_share)
}

/// A name has spaces too, but only one of its words is a model by itself.
fn is_a_list(text: &str) -> bool {
    let is_model = |word: &&str| word.ends_with('*') || identify(word).model.is_some();
    text.contains([',', ';', '|']) || text.split_whitespace().filter(is_model).count() > 1
}

impl FromStr for ModelPattern {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let name = text.trim();
        if is_a_list(name) {
            return Err(ParseError::new(text, "one model; put commas between several"));
        }
        let is_family = name.ends_with('*');
        let name = name.trim_end_matches('*').trim_end_matches('-');
        let is_in_a_model = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
        let as_written = Some(name.to_ascii_lowercase())
            .filter(|model| !model.is_empty() && model.chars().all(is_in_a_model));
        let model = identify(name).model.or(as_written);
        let refusal =
            || ParseError::new(text, "a model such as h100-sxm, or a family such as h100*");
        Ok(Self { model: model.ok_or_else(refusal)?, is_family })
    }
}

impl fmt::Display for ModelPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.model, if self.is_family { "*" } else { "" })
    }
}
