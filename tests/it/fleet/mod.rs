//! `hwid fleet` on a stand-in for Slurm, whose nodes are recorded machines. The tests in `cluster` have
//! the real schedulers.

#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod files;
mod gating;
#[cfg(target_os = "linux")]
mod plans;
#[cfg(target_os = "linux")]
mod stand_in;
#[cfg(target_os = "linux")]
mod tuning;
