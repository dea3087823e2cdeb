//! What moves a profile's hash, on synthetic profiles.

use forge_profile::{
    AdapterConstraints, AdapterIdentity, Api, DeviceType, HardwareProfile, WorkgroupLimits,
};

fn card() -> HardwareProfile {
    let mut adapter =
        AdapterIdentity::new("AMD RADV NAVY_FLOUNDER", DeviceType::Discrete, Api::Vulkan);
    (adapter.vendor, adapter.device) = (0x1002, 0x73df);
    HardwareProfile {
        adapter,
        constraints: AdapterConstraints::new(
            WorkgroupLimits::new([1024, 1024, 64], 1024).with_max_groups(65535),
        ),
        memory_class: "discrete".into(),
        supports_timestamp_query: true,
        max_compute_workgroup_storage_size: 65536,
        max_storage_buffer_binding_size: 2147483648,
        min_storage_buffer_offset_alignment: 32,
        min_uniform_buffer_offset_alignment: 64,
    }
}

type Edit = fn(&mut HardwareProfile);

fn hash_after(edit: impl Fn(&mut HardwareProfile)) -> String {
    let mut profile = card();
    edit(&mut profile);
    profile.topology_hash().unwrap()
}

fn hash_of_software(name: &str) -> String {
    hash_after(|p| {
        p.adapter = AdapterIdentity::new(name, DeviceType::Cpu, Api::Vulkan);
        p.memory_class = "unified".into();
    })
}

#[test]
fn known_answers() {
    assert_eq!(
        hash_after(|_| {}),
        "bb2a01718e5f42b5fa7669c8ffd8e3f9919b9d18830ca4492312dfd73548b32f"
    );
    assert_eq!(
        hash_of_software("llvmpipe (LLVM 15.0.6, 256 bits)"),
        "9d8b004a6c993870c0d02b5d361ec23ef7ff1c59ec894d430bc762666f675333"
    );
}

#[test]
fn the_spellings_that_are_hashed_are_fixed() {
    use {Api::*, DeviceType::*};
    let types = [Discrete, Integrated, Virtual, Cpu, DeviceType::Other].map(|t| t.to_string());
    assert_eq!(types, ["discrete", "integrated", "virtual", "cpu", "other"]);
    let apis = [Vulkan, Metal, Dx12, Gl, WebGpu, Dozen, Api::Other].map(|api| api.to_string());
    assert_eq!(apis, ["vulkan", "metal", "dx12", "gl", "webgpu", "dozen", "other"]);
}

#[test]
fn each_hardware_field_moves_the_hash() {
    let edits: [Edit; 13] = [
        |_| {},
        |p| p.adapter.vendor += 1,
        |p| p.adapter.device += 1,
        |p| p.adapter.device_type = DeviceType::Virtual,
        |p| p.adapter.backend = Api::Dx12,
        |p| p.adapter.backend = Api::Dozen,
        |p| p.constraints.max_workgroup_size[0] /= 2,
        |p| p.constraints.max_workgroup_size[1] /= 2,
        |p| p.constraints.max_workgroup_size[2] /= 2,
        |p| p.constraints.max_invocations_per_workgroup /= 2,
        |p| p.constraints.max_workgroups_per_dimension /= 2,
        |p| p.max_compute_workgroup_storage_size /= 2,
        |p| p.memory_class = "unified".into(),
    ];
    let hashes: std::collections::HashSet<_> = edits.map(hash_after).into();
    assert_eq!(hashes.len(), edits.len());
}

#[test]
fn no_field_that_software_changes_moves_the_hash() {
    let edits: [Edit; 10] = [
        |p| p.adapter.name = "AMD Radeon RX 6700M (RADV NAVI22)".into(),
        |p| p.adapter.driver = "radv".into(),
        |p| p.adapter.driver_info = "Mesa 26.0".into(),
        |p| p.adapter.pci_address = "03:00.0".parse().ok(),
        |p| p.constraints.subgroup_min_size = Some(32),
        |p| p.constraints.subgroup_max_size = Some(64),
        |p| p.supports_timestamp_query = false,
        |p| p.max_storage_buffer_binding_size -= 1,
        |p| p.min_storage_buffer_offset_alignment = 256,
        |p| p.min_uniform_buffer_offset_alignment = 256,
    ];
    assert_eq!(edits.map(hash_after).to_vec(), vec![hash_after(|_| {}); edits.len()]);
}

#[test]
fn without_a_device_id_the_name_counts_but_not_its_versions() {
    let hash = hash_of_software("llvmpipe (LLVM 15.0.6, 256 bits)");
    assert_eq!(hash, hash_of_software("llvmpipe (LLVM 21.1.8, 256 bits)"));
    assert_ne!(hash, hash_of_software("llvmpipe (LLVM 15.0.6, 128 bits)"));
}

#[test]
fn json_round_trips_and_a_third_memory_class_is_refused() {
    let mut profile: HardwareProfile =
        serde_json::from_str(&card().to_pretty_json().unwrap()).unwrap();
    assert_eq!(profile, card());
    profile.memory_class = "Unified".into();
    assert!(profile.topology_hash().unwrap_err().to_string().contains("`Unified`"));
}

#[test]
fn warp_is_software_whatever_it_claims() {
    let mut profile = card();
    profile.adapter =
        AdapterIdentity::new("Microsoft Basic Render Driver", DeviceType::Integrated, Api::Dx12);
    assert_eq!(profile.target().unwrap().kind, hwid_core::TargetKind::Software);
}
