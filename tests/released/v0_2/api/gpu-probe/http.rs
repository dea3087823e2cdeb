//! The public API of `gpu-probe` 0.2.0 that the feature `http` adds.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// gpu_probe::FetchError
fn fetch_error_traits(
    value: gpu_probe::FetchError,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::error::Error
+ std::fmt::Debug
+ std::fmt::Display
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// gpu_probe::fetch_hardware
const _: fn(&str, std::time::Duration) -> gpu_probe::Hardware = gpu_probe::fetch_hardware;

// gpu_probe::try_fetch_hardware
const _: fn(&str, std::time::Duration) -> Result<gpu_probe::Hardware, gpu_probe::FetchError> =
    gpu_probe::try_fetch_hardware;
