//! Tests that cross crates or run the `hwid` binary. Those that need a driver are ignored, and
//! `cargo xtask ci` runs them.

mod capture;
mod drivers;
#[cfg(unix)]
mod faults;
mod fleet;
mod formats;
mod garbage;
mod http;
mod inventory;
#[cfg(target_os = "linux")]
mod nvml;
mod params;
mod released;
mod replay;
mod require;
mod runners;
mod specs;
mod support;
mod tune;
mod visibility;
#[cfg(unix)]
mod workers;
