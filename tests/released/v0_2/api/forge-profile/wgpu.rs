//! The public API of `forge-profile` 0.2.0 that the feature `wgpu` adds.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// forge_profile::wgpu31::adapters
const _: fn() -> Vec<wgpu::Adapter> = forge_profile::wgpu31::adapters;

// forge_profile::wgpu31::profile
const _: fn(&wgpu::Adapter) -> forge_profile::HardwareProfile = forge_profile::wgpu31::profile;

// forge_profile::wgpu31::survey
const _: fn(&[wgpu::Adapter]) -> hwid_core::Survey = forge_profile::wgpu31::survey;

// forge_profile::wgpu31::target
const _: fn(&wgpu::Adapter) -> hwid_core::Target = forge_profile::wgpu31::target;

// forge_profile::wgpu31::workgroup_limits
const _: fn(&wgpu::Limits) -> hwid_core::WorkgroupLimits = forge_profile::wgpu31::workgroup_limits;
