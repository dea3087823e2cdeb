//! The body of the `wgpu30` and `wgpu31` modules, each of which gives it its own `wgpu`.

use hwid_core::{Api, Target, TargetList, WorkgroupLimits};

use super::wgpu;
use crate::plain::under_wgpu;
use crate::profile::memory_class;
use crate::{AdapterConstraints, AdapterIdentity, DeviceType, HardwareProfile};

/// Every adapter of the back ends that are compiled in, with those that wgpu hides as
/// non-conformant (such as Dozen on WSL). Empty if there is no back end or no driver.
///
/// This loads the drivers into the process, and blocks. `WGPU_BACKEND` narrows the back ends.
pub fn adapters() -> Vec<wgpu::Adapter> {
    let backends = backends();
    if backends.is_empty() {
        return Vec::new();
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        // No validation layers either: they would distort timings.
        flags: wgpu::InstanceFlags::ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    pollster::block_on(instance.enumerate_adapters(backends))
}

fn backends() -> wgpu::Backends {
    (wgpu::Instance::enabled_backend_features() & wgpu::Backends::all().with_env())
        - wgpu::Backends::NOOP
}

/// The [`target`] of each of `adapters`, or what was looked for if there are none.
pub fn survey(adapters: &[wgpu::Adapter]) -> TargetList {
    let mut survey = TargetList::from(adapters.iter().map(target).collect::<Vec<_>>());
    if adapters.is_empty() {
        let names: Vec<_> = backends().iter_names().map(|(name, _)| name.to_lowercase()).collect();
        let detail = if names.is_empty() {
            "no wgpu back end is compiled in and allowed by WGPU_BACKEND".into()
        } else {
            let names = names.join(" or ");
            let api = if cfg!(target_os = "linux") { Api::Vulkan } else { Api::Other };
            format!("no adapter on {names}; {}", api.driver_advice(None))
        };
        survey.detail = Some(detail);
    }
    survey
}

/// The adapter's profile.
pub fn profile(adapter: &wgpu::Adapter) -> HardwareProfile {
    let (info, limits) = (adapter.get_info(), adapter.limits());
    let mut constraints = AdapterConstraints::new(workgroup_limits(&limits));
    constraints.subgroup_min_size = Some(info.subgroup_min_size).filter(|&size| size != 0);
    constraints.subgroup_max_size = Some(info.subgroup_max_size).filter(|&size| size != 0);
    let identity = identity(info);
    HardwareProfile {
        memory_class: memory_class(identity.device_type).to_string(),
        adapter: identity,
        constraints,
        supports_timestamp_query: adapter.features().contains(wgpu::Features::TIMESTAMP_QUERY),
        max_compute_workgroup_storage_size: limits.max_compute_workgroup_storage_size,
        max_storage_buffer_binding_size: limits.max_storage_buffer_binding_size,
        min_storage_buffer_offset_alignment: limits.min_storage_buffer_offset_alignment,
        min_uniform_buffer_offset_alignment: limits.min_uniform_buffer_offset_alignment,
    }
}

/// The adapter as `tuner-cache` and `gpu-probe` know it.
pub fn target(adapter: &wgpu::Adapter) -> Target {
    let profile = profile(adapter);
    profile.target_with(memory_class(profile.adapter.device_type))
}

/// The workgroup limits among `limits`. Pass a device's, which may be below its adapter's.
pub fn workgroup_limits(limits: &wgpu::Limits) -> WorkgroupLimits {
    let max_size = [
        limits.max_compute_workgroup_size_x,
        limits.max_compute_workgroup_size_y,
        limits.max_compute_workgroup_size_z,
    ];
    WorkgroupLimits::new(max_size, limits.max_compute_invocations_per_workgroup)
        .with_max_groups(limits.max_compute_workgroups_per_dimension)
        .with_max_memory(limits.max_compute_workgroup_storage_size)
}

fn identity(info: wgpu::AdapterInfo) -> AdapterIdentity {
    let backend = match info.backend {
        wgpu::Backend::Vulkan => Api::Vulkan,
        wgpu::Backend::Metal => Api::Metal,
        wgpu::Backend::Dx12 => Api::Dx12,
        wgpu::Backend::Gl => Api::Gl,
        wgpu::Backend::BrowserWebGpu => Api::WebGpu,
        wgpu::Backend::Noop => Api::Other,
    };
    let backend = under_wgpu(backend, &info.name);
    AdapterIdentity {
        device_type: match info.device_type {
            wgpu::DeviceType::DiscreteGpu => DeviceType::Discrete,
            wgpu::DeviceType::IntegratedGpu => DeviceType::Integrated,
            wgpu::DeviceType::VirtualGpu => DeviceType::Virtual,
            wgpu::DeviceType::Cpu => DeviceType::Cpu,
            wgpu::DeviceType::Other => DeviceType::Other,
        },
        backend,
        pci_address: if backend == Api::Vulkan {
            info.device_pci_bus_id.parse().ok()
        } else {
            None
        },
        name: info.name,
        vendor: info.vendor,
        device: info.device,
        driver: info.driver,
        driver_info: info.driver_info,
    }
}
