//! What moves a device's hash, on synthetic devices.

use opencl_info::{OpenCLDevice, OpenCLDeviceInfo, OpenCLDeviceType};

type Edit = fn(&mut OpenCLDeviceInfo);

fn card() -> OpenCLDeviceInfo {
    let mut info = OpenCLDeviceInfo::from(OpenCLDevice {
        device_id: 0,
        name: "gfx90a:sramecc+:xnack-".into(),
        vendor: "Advanced Micro Devices, Inc.".into(),
        device_type: OpenCLDeviceType::GPU,
        compute_units: 104,
        max_work_group_size: 256,
        max_work_item_dimensions: 3,
        max_work_item_sizes: vec![1024; 3],
        global_memory_size: 64 << 30,
        local_memory_size: 65536,
        max_constant_buffer_size: 1 << 30,
        supports_double: true,
        extensions: vec!["cl_khr_fp64".into()],
    });
    info.board_name = Some("AMD Instinct MI210".into());
    info
}

fn hash_after(edit: impl Fn(&mut OpenCLDeviceInfo)) -> String {
    let mut info = card();
    edit(&mut info);
    info.topology_hash().to_string()
}

#[test]
fn known_answer() {
    assert_eq!(
        hash_after(|_| {}),
        "1503b145ddbc4d1c10d858f4025da8c926a7056c58bd16cbf5061151803a7fcc"
    );
}

#[test]
fn each_hardware_field_moves_the_hash() {
    let edits: [Edit; 9] = [
        |_| {},
        |info| info.board_name = None,
        |info| info.board_name = Some("AMD Instinct MI250".into()),
        |info| info.device.device_type = OpenCLDeviceType::Accelerator,
        |info| info.device.compute_units += 1,
        |info| info.device.max_work_group_size *= 2,
        |info| info.device.max_work_item_dimensions = 2,
        |info| info.device.max_work_item_sizes[2] = 64,
        |info| info.device.local_memory_size /= 2,
    ];
    assert_eq!(std::collections::HashSet::from(edits.map(hash_after)).len(), edits.len());
}

#[test]
fn no_other_field_moves_the_hash() {
    let edits: [Edit; 11] = [
        |info| info.device.device_id = 3,
        |info| info.device.name = "gfx90a:sramecc+:xnack+".into(),
        |info| info.device.vendor = "AMD".into(),
        |info| info.device.global_memory_size -= 10 << 20,
        |info| info.device.max_constant_buffer_size /= 2,
        |info| info.device.supports_double = false,
        |info| info.device.extensions.clear(),
        |info| info.driver_version = Some("3635.0".into()),
        |info| info.vendor_id = Some(0x1002),
        |info| info.pci_address = "03:00.0".parse().ok(),
        |info| info.uuid = hwid_core::Uuid::from_bytes([1; 16]),
    ];
    assert_eq!(edits.map(hash_after).to_vec(), vec![hash_after(|_| {}); edits.len()]);
}

#[test]
fn a_driver_s_version_in_the_name_does_not_count() {
    let named =
        |name: &str| hash_after(|info| (info.board_name, info.device.name) = (None, name.into()));
    assert_eq!(named("pthread-haswell-AMD EPYC"), named("cpu-haswell-AMD EPYC"));
    assert_eq!(named("Radeon (DRM 3.1, 6.1.0-9)"), named("Radeon (DRM 3.64, 6.17.12)"));
}

#[test]
fn json_is_flat_and_reads_as_the_plain_device() {
    let json = serde_json::to_string(&card()).unwrap();
    assert_eq!(serde_json::from_str::<OpenCLDevice>(&json).unwrap(), card().device);
    assert_eq!(serde_json::from_str::<OpenCLDeviceInfo>(&json).unwrap(), card());
}
