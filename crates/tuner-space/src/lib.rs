//! Describes the configurations of a kernel, and chooses which to try next.
//!
//! A [`Space`] has named parameters, restrictions on them, and the expressions that turn them into
//! a launch. [Enumerating](Space::enumerate) it gives a [`Grid`] of the configurations that meet
//! the restrictions. An [`Explorer`] proposes configurations from the grid, and learns from the
//! times that you tell it.
//!
//! This crate does no I/O and knows no GPU. `gpu-tuner` adds the measuring, the verifying and the
//! cache.
//!
//! ```
//! use tuner_space::{Explorer, Space, Strategy};
//!
//! let space = Space::builder()
//!     .param("ROWS", 1..=64)
//!     .param("COLUMNS", 1..=64)
//!     .restrict("ROWS * COLUMNS <= 1024")
//!     .build()?;
//! let grid = space.enumerate(&[])?;
//! assert_eq!(grid.len(), 2396);
//!
//! // This stands for a measurement. The best tile is 8 by 32.
//! let time = |rows: f64, columns: f64| 1.0 + (rows - 8.0).abs() + (columns - 32.0).abs();
//!
//! let mut explorer = Explorer::new(grid.clone(), Strategy::Model, 0);
//! let mut best = f64::INFINITY;
//! for _ in 0..60 {
//!     let Some(index) = explorer.propose(&mut |_| true) else { break };
//!     let params = grid.configuration(index).params;
//!     let taken = time(params.float("ROWS").unwrap(), params.float("COLUMNS").unwrap());
//!     explorer.tell(index, Some(taken));
//!     best = best.min(taken);
//! }
//! assert_eq!(best, 1.0);
//! # Ok::<(), tuner_space::SpaceError>(())
//! ```
//!
//! # Expressions
//!
//! The syntax and the arithmetic are Python's, so most restrictions written for Kernel Tuner can
//! be pasted in. An expression may use:
//!
//! - numbers, `True`, `False`, and strings in quotes;
//! - `+ - * / // % **`, where `/` is true division;
//! - comparisons, which may be chained, as in `32 <= BX * BY <= 1024`;
//! - `and`, `or`, `not`, and `a if condition else b`;
//! - the bit operators `&`, `|`, `^`, `~`, `<<` and `>>`;
//! - `in` and `not in`, before a list, a `range` or a comprehension;
//! - `min`, `max`, `abs`, `int`, `log2` and `ceil_div`;
//! - the names of parameters, constants and the problem's figures;
//! - the workgroup's size, as `wg_x`, `wg_y` and `wg_z`.
//!
//! Integers have 64 bits, and overflow is an error. The [`limits`] module has the other limits.
//!
//! # Features
//!
//! None.
#![forbid(unsafe_code)]

mod error;
mod expression;
mod grid;
pub mod limits;
mod space;
mod strategy;

#[doc(hidden)]
pub use error::Place;
pub use error::{SpaceError, SpaceErrorKind};
#[doc(hidden)]
pub use expression::{Formula, Term, values};
pub use grid::Grid;
pub use hwid_core::{Configuration, Launch, ParamValue, Params, WorkgroupSize};
#[doc(hidden)]
pub use space::{
    BoundLaunch, FurtherConditions, LaunchFormulas, OpenSpace, Placement, Unlaunchable,
};
pub use space::{Dispatch, Space, SpaceBuilder};
pub use strategy::{Explorer, Strategy};
