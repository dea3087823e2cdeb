//! Compares a configuration's output with the right one, by the rules that `hwid tune` has.
//!
//! The runners do this for you in `compare_with_default`. A [`Runner`](crate::Runner) of your own
//! can use it directly:
//!
//! ```
//! use gpu_tuner::compare::{Element, Evidence, Expected};
//!
//! let bytes = |floats: [f32; 2]| floats.map(f32::to_le_bytes).concat();
//! let expected = Expected::new(Element::F32.into(), &bytes([0.0; 2]), bytes([1e-9, 2e-9]));
//! assert_eq!(expected.evidence(), Evidence::Sound);
//! assert_eq!(expected.difference(&bytes([1.000001e-9, 2e-9])), None);
//! assert!(expected.difference(&bytes([1.1e-9, 2e-9])).is_some());
//! ```

mod comparison;
mod default_result;
mod expected;
mod right_result;
mod scale;
mod values;

pub use comparison::Comparison;
pub(crate) use default_result::DefaultResult;
pub use expected::{Evidence, Expected};
pub(crate) use right_result::{RightResult, Weakness};

pub use crate::plan::Element;
