//! The public API of `opencl-info` 0.2.0 that the feature `opencl` adds.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// opencl_info::opencl3_012::describe
const _: fn(
    &opencl3::device::Device,
    usize,
) -> Result<opencl_info::DeviceInfo, opencl3::error_codes::ClError> =
    opencl_info::opencl3_012::describe;

// opencl_info::opencl3_012::enumerate
const _: fn() -> (opencl_info::Platforms, Vec<opencl3::device::Device>) =
    opencl_info::opencl3_012::enumerate;

// opencl_info::platforms
const _: fn() -> opencl_info::Platforms = opencl_info::platforms;
