//! The gate from the command line: its flags, the tools' results, and `hwid bench`.

mod bench;
mod flags;
mod tools;
#[cfg(unix)]
mod workflow;
