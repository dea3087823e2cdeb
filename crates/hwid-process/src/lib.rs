//! Runs child processes that may hang, crash or flood their output.
//!
//! ```
//! use std::process::Command;
//! use std::time::Duration;
//!
//! use hwid_process::{End, Supervisor};
//!
//! let supervisor = Supervisor::new().timeout(Duration::from_secs(60)).max_output(1 << 20);
//! let transcript = supervisor.capture(Command::new("cargo").arg("--version"))?;
//! assert!(matches!(transcript.end, End::Exited(status) if status.success()));
//! assert!(transcript.stdout.starts_with("cargo"));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! - A [`Supervisor`] runs a command to its end, or ends it. After [`isolate`], the processes that
//!   the command has started end with it.
//! - A [`Dialogue`] keeps a process alive, and talks to it in lines.
//!
//! No call waits without a bound for a process to die, because one that is stuck in a driver never
//! does. No signal handler is installed.
//!
//! # Features
//!
//! - `worker`: the module `worker`, in which a copy of the program answers requests.
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod dialogue;
mod process;
mod supervisor;
#[cfg(feature = "worker")]
pub mod worker;

pub use dialogue::Dialogue;
pub use process::{Handle, isolate};
pub use supervisor::{End, Supervisor, Transcript, tail};
