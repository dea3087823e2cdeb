//! Runs code that may crash or hang in a child process, and turns both into errors.
//!
//! A child is a copy of a program that has been given a *role*. The program calls [`serve`] for
//! that role at the top of `main`, and the parent sends it requests through a [`Child`].
//! `tuner-spec` runs kernels this way, and anything else that loads a driver can too.
//!
//! ```no_run
//! use std::time::Duration;
//! use hwid_process::worker::{self, AwakeClock, Child, Launcher};
//!
//! // In the child this never returns, and in the parent it does nothing.
//! worker::serve("lengths", |word: String| word.len());
//!
//! let mut child = Child::start(&Launcher::default(), "lengths")?;
//! let length: usize = child.call(&"four", Duration::from_secs(10), &AwakeClock::default())?;
//! assert_eq!(length, 4);
//! # Ok::<(), worker::ChildError>(())
//! ```
//!
//! Requests and replies are lines of JSON. Whatever else the child prints is taken for a driver's
//! chatter, and goes to the `log` crate at the debug level.

mod child;
mod clock;
mod contain;
mod serve;

pub use child::{Child, ChildError, Launcher};
pub use clock::AwakeClock;
pub use contain::run_contained;
use serde::{Deserialize, Serialize};
pub use serve::{announce, is_child, serve, serve_to_the_end};

/// Set in a child, to its role.
const ROLE_VARIABLE: &str = "HWID_WORKER_ROLE";
/// Starts each line that the child means for its parent.
const MARKER: &str = "hwid-message ";

/// What a child sends.
#[derive(Serialize, Deserialize)]
enum Message<Reply> {
    /// It has begun the stage of its work that this names.
    Stage(String),
    Reply(Reply),
}
