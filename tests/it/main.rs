//! Tests that cross crates or run the `hwid` binary. Those that need a driver are ignored, and
//! `cargo xtask ci` runs them.

mod bundles;
mod capture;
mod choosing;
#[cfg(target_os = "linux")]
mod cluster;
#[cfg(target_os = "linux")]
mod cuda;
mod disturbances;
mod drivers;
#[cfg(unix)]
mod faults;
mod fleet;
mod formats;
mod garbage;
mod gate;
mod http;
mod identity;
mod inventory;
mod kernels;
#[cfg(target_os = "linux")]
mod large_inputs;
mod manual;
#[cfg(target_os = "linux")]
mod nvml;
#[cfg(target_os = "linux")]
mod opencl_quirks;
mod outputs;
mod overrides;
mod params;
mod probe;
#[cfg(target_os = "linux")]
mod programs;
mod records;
mod released;
mod replay;
mod require;
mod runners;
#[cfg(target_os = "linux")]
mod schema;
mod selection;
#[cfg(target_os = "linux")]
mod selectors;
mod selftest;
mod shadowing;
mod shipping;
mod specs;
mod support;
mod timing;
mod tune;
mod verifying;
mod visibility;
#[cfg(unix)]
mod workers;
