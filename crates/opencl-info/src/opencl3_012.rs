//! Real devices, through opencl3 0.12. A later version gets a module beside this one.

use hwid_core::{Api, PciAddress, Uuid};
use opencl3::device::{
    CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device,
};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};

use crate::{OpenCLDevice, OpenCLDeviceInfo, OpenCLDeviceType, Platform, Platforms};

const PLATFORM_NOT_FOUND_KHR: i32 = -1001;
const DEVICE_UUID_KHR: u32 = 0x106a;
const DEVICE_PCI_BUS_INFO_KHR: u32 = 0x410f;
const DEVICE_TOPOLOGY_AMD: u32 = 0x4037;

/// Each driver by a part of its platform's name, with the variables that add to its build options.
const BUILD_VARIABLES: [(&str, &[&str]); 4] = [
    ("Portable Computing Language", &["POCL_EXTRA_BUILD_FLAGS"]),
    (
        "AMD Accelerated Parallel Processing",
        &[
            "AMD_OCL_BUILD_OPTIONS",
            "AMD_OCL_BUILD_OPTIONS_APPEND",
            "AMD_OCL_LINK_OPTIONS",
            "AMD_OCL_LINK_OPTIONS_APPEND",
        ],
    ),
    ("Clover", &["CLOVER_EXTRA_BUILD_OPTIONS"]),
    ("Intel", &["IGC_ExtraOCLOptions", "InjectApiBuildOptions", "InjectInternalBuildOptions"]),
];

/// [`platforms`](crate::platforms), with a handle for each device in the order of their
/// `device_id`.
pub fn enumerate() -> (Platforms, Vec<Device>) {
    let mut found = Platforms::default();
    let mut handles = Vec::new();
    let mut reasons = Vec::new();
    match opencl3::platform::get_platforms() {
        Ok(platforms) => {
            found.platforms = platforms
                .iter()
                .map(|platform| describe_platform(platform, &mut handles))
                .collect();
        }
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            reasons.push(
                "no OpenCL loader (libOpenCL.so.1, OpenCL.dll); on Debian it is ocl-icd-libopencl1"
                    .into(),
            );
        }
        Err(ClError(PLATFORM_NOT_FOUND_KHR)) => {}
        Err(error) => {
            found.failed = true;
            reasons.push(format!("the OpenCL loader cannot list platforms: {error}"));
        }
    }
    for platform in &found.platforms {
        found.failed |= !platform.problems.is_empty();
        let name = platform.name.as_deref().unwrap_or("an unnamed platform");
        reasons.extend(platform.problems.iter().map(|problem| format!("{name}: {problem}")));
    }
    if handles.is_empty() && reasons.is_empty() {
        let lacking = if found.platforms.is_empty() { "platform" } else { "device" };
        let advice = Api::OpenCL.driver_advice(None);
        reasons.push(format!("the OpenCL loader has no {lacking}; {advice}"));
    }
    if !reasons.is_empty() {
        found.detail = Some(reasons.join("; "));
    }
    (found, handles)
}

fn describe_platform(
    platform: &opencl3::platform::Platform,
    handles: &mut Vec<Device>,
) -> Platform {
    let mut described = Platform {
        name: optional(platform.name()),
        vendor: optional(platform.vendor()),
        version: optional(platform.version()),
        ..Platform::default()
    };
    let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_else(|error| {
        described.problems.push(format!("cannot list its devices: {error}"));
        Vec::new()
    });
    for (position, handle) in ids.into_iter().map(Device::new).enumerate() {
        match describe(&handle, handles.len()) {
            Ok(info) => {
                described.devices.push(info);
                handles.push(handle);
            }
            Err(error) => {
                described.problems.push(format!("its device {position} does not answer: {error}"))
            }
        }
    }
    described
}

/// Describes a device that you already hold, giving it `device_id`.
///
/// # Errors
///
/// The driver's, if a query that every device must answer fails.
pub fn describe(handle: &Device, device_id: usize) -> Result<OpenCLDeviceInfo, ClError> {
    let extensions: Vec<String> =
        tidy(&handle.extensions()?).split_whitespace().map(Into::into).collect();
    let has = |wanted: &str| extensions.iter().any(|extension| extension == wanted);
    // Raw replies, because opencl3's typed helpers panic on one of an unexpected length.
    let reply = |extension, query| if has(extension) { handle.get_data(query).ok() } else { None };
    let has_double_config = handle.double_fp_config().is_ok_and(|config| config != 0);
    let has_double_extension = has("cl_khr_fp64");
    let amd = "cl_amd_device_attribute_query";
    Ok(OpenCLDeviceInfo {
        driver_version: optional(handle.driver_version()),
        board_name: if has(amd) { optional(handle.board_name_amd()) } else { None },
        vendor_id: handle.vendor_id().ok().filter(|&id| id != 0),
        pci_address: reply("cl_khr_pci_bus_info", DEVICE_PCI_BUS_INFO_KHR)
            .and_then(|bytes| khronos_address(&bytes))
            .or_else(|| amd_address(&reply(amd, DEVICE_TOPOLOGY_AMD)?)),
        uuid: reply("cl_khr_device_uuid", DEVICE_UUID_KHR)
            .and_then(|bytes| Uuid::from_bytes(bytes.try_into().ok()?)),
        unified_memory: handle.host_unified_memory().ok(),
        max_required_work_group_size: if has(amd) {
            handle.max_work_group_size_amd().ok()
        } else {
            None
        },
        double_support_conflicts: has_double_config != has_double_extension,
        device: OpenCLDevice {
            device_id,
            name: tidy(&handle.name()?),
            vendor: tidy(&handle.vendor()?),
            device_type: device_type(handle.dev_type()?),
            compute_units: handle.max_compute_units()?,
            max_work_group_size: handle.max_work_group_size()?,
            max_work_item_dimensions: handle.max_work_item_dimensions()?,
            max_work_item_sizes: handle.max_work_item_sizes()?,
            global_memory_size: handle.global_mem_size()?,
            local_memory_size: handle.local_mem_size()?,
            max_constant_buffer_size: handle.max_constant_buffer_size()?,
            supports_double: has_double_config && has_double_extension,
            extensions,
        },
    })
}

/// The variables that make the driver of `device` add options to every build, as far as they are
/// set, in the form `NAME= options NAME= options`. It is usually empty.
///
/// They change what is compiled, so a tuning's key has them after its own build options.
pub fn driver_build_options(device: &Device) -> String {
    let platform = device.platform().map(opencl3::platform::Platform::new);
    let platform = platform.and_then(|platform| platform.name()).unwrap_or_default();
    let mut options = Vec::new();
    for (driver, variables) in BUILD_VARIABLES {
        if !platform.contains(driver) {
            continue;
        }
        for variable in variables {
            let value = std::env::var_os(variable).unwrap_or_default();
            if !value.is_empty() {
                options.push(format!("{variable}= {}", value.to_string_lossy()));
            }
        }
    }
    options.join(" ")
}

fn device_type(bits: u64) -> OpenCLDeviceType {
    if bits & CL_DEVICE_TYPE_CPU != 0 {
        OpenCLDeviceType::CPU
    } else if bits & CL_DEVICE_TYPE_GPU != 0 {
        OpenCLDeviceType::GPU
    } else if bits & CL_DEVICE_TYPE_ACCELERATOR != 0 {
        OpenCLDeviceType::Accelerator
    } else {
        OpenCLDeviceType::Custom
    }
}

/// Drivers pad their strings with spaces, and leave junk after a NUL.
fn tidy(text: &str) -> String {
    text.split('\0').next().unwrap_or_default().trim().into()
}

fn optional(reply: Result<String, ClError>) -> Option<String> {
    reply.ok().map(|text| tidy(&text)).filter(|text| !text.is_empty())
}

fn khronos_address(bytes: &[u8]) -> Option<PciAddress> {
    let (&[domain, bus, device, function], []) = bytes.as_chunks::<4>() else { return None };
    let small = |number| u8::try_from(u32::from_ne_bytes(number)).ok();
    let domain = u32::from_ne_bytes(domain);
    let address =
        PciAddress { domain, bus: small(bus)?, device: small(device)?, function: small(function)? };
    bytes.iter().any(|&byte| byte != 0).then_some(address)
}

/// `cl_device_topology_amd` has no domain, and declares its bytes signed although they are not.
fn amd_address(bytes: &[u8]) -> Option<PciAddress> {
    let [kind @ .., bus, device, function] = <[u8; 24]>::try_from(bytes).ok()?;
    let is_pcie = kind.starts_with(&1u32.to_ne_bytes());
    (is_pcie && [bus, device] != [0; 2]).then_some(PciAddress { domain: 0, bus, device, function })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_replies_give_no_address() {
        assert_eq!(khronos_address(&[0; 16]), None);
        assert_eq!(khronos_address(&[1; 15]), None);
        assert_eq!(amd_address(&[1; 7]), None);
        let reply = [15u32, 1, 0, 0].map(u32::to_ne_bytes).concat();
        assert_eq!(khronos_address(&reply).unwrap().to_string(), "000f:01:00.0");
    }

    #[test]
    fn an_amd_bus_number_is_unsigned() {
        let mut reply = [0; 24];
        reply[..4].copy_from_slice(&1u32.to_ne_bytes());
        reply[21] = 0xc4;
        assert_eq!(amd_address(&reply).unwrap().to_string(), "0000:c4:00.0");
    }

    #[test]
    fn strings_end_at_a_nul() {
        assert_eq!(tidy("  Xeon \0junk"), "Xeon");
    }
}
