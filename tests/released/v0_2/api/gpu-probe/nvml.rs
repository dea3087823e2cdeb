//! The public API of `gpu-probe` 0.2.0 that the feature `nvml` adds.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// gpu_probe::helper::nvml_reply
const _: fn() -> String = gpu_probe::helper::nvml_reply;
