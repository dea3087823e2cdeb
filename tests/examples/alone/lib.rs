//! For each library, a program that uses it alone. `cargo xtask release-check package` runs each
//! from outside the checkout. Here they are only compiled, so that a change of API shows at once.
#![allow(dead_code, clippy::print_stdout)]

mod forge_profile;
mod gpu_fleet;
mod gpu_probe;
mod gpu_tuner;
mod hwid_core;
mod hwid_cuda;
mod hwid_files;
mod hwid_process;
mod opencl_info;
mod perf_gate;
mod tuner_cache;
mod tuner_engine;
mod tuner_report;
mod tuner_space;
mod tuner_spec;
