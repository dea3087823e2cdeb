//! The right values for recorded machines, stated apart from their blessed expectations.

use gpu_probe::{ComputeCapability, Hardware, MemoryClass};
use serde_json::json;
use workspace_tests::machines;

use crate::support::{Scratch, detect, source};

/// Each GPU as `model arch state partitions targets`.
fn summary(machine: &str) -> Vec<String> {
    let line = |gpu: &gpu_probe::Gpu| {
        let state = match (gpu.broken, gpu.accessible, gpu.visible) {
            (true, ..) => "broken",
            (_, Some(false), _) => "denied",
            (.., Some(true)) => "visible",
            (.., Some(false)) => "hidden",
            (.., None) => "unknown",
        };
        let arch = gpu.arch.map_or("?".into(), |arch| arch.to_string());
        format!(
            "{} {arch} {state} {} {}",
            gpu.model.as_deref().unwrap_or("?"),
            gpu.partitions.len(),
            gpu.targets.len()
        )
    };
    detect(machine).gpus.iter().map(line).collect()
}

#[test]
fn every_machine_replays_as_expected() {
    for name in machines::names().unwrap() {
        if let Some(diff) = machines::check(&name, false).unwrap() {
            panic!("{diff}");
        }
    }
}

#[test]
fn one_entry_for_each_physical_gpu() {
    for (machine, expected) in [
        ("h100-x8", &["h100-sxm sm_90 visible 0 1"; 8][..]),
        ("h100-mig", &["h100-sxm sm_90 visible 3 0"]),
        ("a10-vgpu", &["a10-4q sm_86 visible 0 0"]),
        ("t4-old-nvidia-smi", &["t4 sm_75 visible 0 0"]),
        ("wsl2", &["rtx-3060-ti sm_86 visible 0 2"]),
        ("jetson-orin", &["jetson-orin sm_87 visible 0 0"]),
        ("jetson-xavier", &["jetson-xavier sm_72 visible 0 1"]),
        ("mi300x-partitioned", &["mi300x gfx942 visible 4 2"]),
        ("rocm-smi-6-partitioned", &["mi300a gfx942 visible 3 0"]),
        ("amd-smi-6", &["mi210 gfx90a visible 0 0"]),
        (
            "radeon-and-ryzen",
            &["rx-7900-xtx gfx1100 visible 0 2", "ryzen-7-9800x3d-igpu gfx1036 visible 0 1"],
        ),
        ("apple-m3-pro", &["apple-m3-pro apple-m3 visible 0 2"]),
        ("windows-two-radeons", &["rx-6800-xt gfx1030 visible 0 1"; 2]),
        ("mac-pro-with-shared-uuids", &["radeon-pro-vega-ii-duo gfx906 visible 0 0"; 4]),
        ("tools-without-gpus", &[]),
    ] {
        assert_eq!(summary(machine), expected, "{machine}");
    }
    let windows = detect("windows-two-radeons");
    assert_eq!((windows.unmatched.len(), windows.software.len()), (2, 1));
    let server = detect("h100-x8");
    assert!(server.gpus.iter().all(|gpu| gpu.targets[0].pci_address == gpu.pci_address));
    assert_eq!(server.gpus[0].compute_capability(), Some(ComputeCapability::new(9, 0)));
    assert_eq!(server.architectures().len(), 1);
}

#[test]
fn a_broken_or_fenced_gpu_is_listed_and_hides_no_other() {
    let (healthy, lost) = ("h100-sxm sm_90 visible 0 0", "h100-sxm sm_90 broken 0 0");
    for (machine, expected) in [
        ("nvidia-lost-gpu", &[healthy, lost, healthy][..]),
        ("nvidia-lost-gpu-without-nvml", &[healthy, lost]),
        ("nvidia-version-mismatch", &["a100-sxm4-80gb sm_80 broken 0 0"]),
        ("nvidia-hung", &["h100-sxm sm_90 unknown 0 0"]),
        ("arc-and-unbound-nvidia", &["arc-b580 xe2 visible 0 1", "rtx-4090 sm_89 broken 0 0"]),
        ("radeon-without-kfd-access", &["rx-6800-xt gfx1030 denied 0 0"]),
        (
            "mi300x-one-of-three-in-a-container",
            &["mi300x gfx942 denied 0 0", "mi300x gfx942 visible 0 0", "mi300x gfx942 denied 0 0"],
        ),
    ] {
        assert_eq!(summary(machine), expected, "{machine}");
        assert!(
            detect(machine)
                .gpus
                .iter()
                .all(|gpu| gpu.visible == Some(true) || !gpu.notes.is_empty()),
            "{machine}"
        );
    }
}

#[test]
fn each_source_says_what_happened() {
    for (machine, name, words) in [
        (
            "nvidia-version-mismatch",
            "nvidia-smi",
            &["failed", "mismatch", "550.127.05", "550.144"][..],
        ),
        ("tools-without-gpus", "nvidia-smi", &["absent"]),
        ("tools-without-gpus", "rocm-smi", &["absent"]),
        ("h100", "nvidia-smi", &["skipped"]),
        ("mi300x", "rocm-smi", &["skipped"]),
        ("wsl2", "nvidia-smi", &["ok", "/usr/lib/wsl/lib/nvidia-smi"]),
        ("nvidia-hung", "nvml", &["timed-out"]),
        ("nvidia-hung", "opencl", &["failed", "intel-cpu.icd"]),
    ] {
        let said = source(&json!(detect(machine)), name);
        assert!(
            said.starts_with(words[0]) && words.iter().all(|word| said.contains(word)),
            "{machine}: {said}"
        );
    }
    assert!(detect("h100").gpus[0].notes[0].contains("NVIDIA_DRIVER_CAPABILITIES"));
}

#[test]
fn unified_memory_has_its_own_figures_and_is_never_inferred_from_an_error() {
    let memory = |machine, at: usize| {
        let gpu = &detect(machine).gpus[at];
        (
            gpu.memory_class.unwrap(),
            [gpu.memory_bytes, gpu.host_memory_bytes, gpu.carve_out_bytes, gpu.gtt_bytes],
        )
    };
    use MemoryClass::{Discrete, Unified};
    assert_eq!(memory("gb10", 0), (Unified, [None, Some(127600748 << 10), None, None]));
    assert_eq!(
        memory("strix-halo", 0),
        (Unified, [None, Some(131015000 << 10), Some(512 << 20), Some(108 << 30)])
    );
    assert_eq!(memory("intel-macbook", 0), (Unified, [None, Some(36 << 30), None, None]));
    assert_eq!(memory("intel-macbook", 1), (Discrete, [Some(4 << 30), None, None, None]));
    assert_eq!(memory("l4-without-memory-query", 0), (Discrete, [None; 4]));
    let halo = &detect("strix-halo").gpus[0];
    assert_eq!(json!([halo.arch, halo.effective_arch]), json!(["gfx1151", "gfx1100"]));
}

#[test]
fn hardware_is_the_first_source_that_has_a_gpu() {
    for (machine, line, source, key) in [
        (
            "h100-x8",
            "NVIDIA H100 80GB HBM3 ×8 · driver 580.95.05 · sm 1410 MHz",
            "nvidia-smi",
            "h100",
        ),
        (
            "h100-mig",
            "NVIDIA H100 80GB HBM3 · driver 580.95.05 · sm 1410 MHz",
            "nvidia-smi",
            "h100",
        ),
        ("jetson-orin", "Orin (nvgpu) · driver 540.4.0", "nvidia-smi", "orinnvgpu"),
        ("mi300x", "AMD Instinct MI300X OAM · driver 6.12.12 · sm 132 MHz", "rocm-smi", "mi300x"),
        (
            "rocm-smi-4",
            "pci:0x1002:0x73df · driver 5.11.14 · sm 500 MHz",
            "rocm-smi",
            "pci0x10020x73df",
        ),
        (
            "nvidia-version-mismatch",
            "pci:0x10de:0x20b2 · driver 550.127.05",
            "sysfs",
            "pci0x10de0x20b2",
        ),
        ("amd-smi-7", "MI355X · driver 6.14.0-24-generic", "amd-smi", "mi355x"),
        ("tools-without-gpus", "unknown hardware", "", "unknown"),
    ] {
        let hardware = machines::replay(machine).unwrap().hardware();
        assert_eq!(
            [hardware.one_line(), hardware.source.clone(), hardware.gate_key()],
            [line, source, key]
        );
    }
    assert_eq!(serde_json::from_str::<Hardware>("{}").unwrap(), Hardware::unknown());
    assert_eq!(json!(Hardware::unknown()), json!({ "gpu": "", "driver": "", "source": "" }));
}

#[test]
fn every_table_fits_100_columns_and_eight_gpus_take_a_line_each() {
    let scratch = Scratch::bare();
    for name in machines::names().unwrap() {
        scratch.machine(&name);
        let table = scratch.run(&format!("--replay {name}.json")).stdout;
        assert!(
            table.contains("sysfs") && table.lines().all(|line| line.chars().count() <= 100),
            "{table}"
        );
    }
    let table = scratch.run("probe --replay h100-x8.json").stdout;
    assert_eq!(
        table
            .lines()
            .filter(|line| line.contains("NVIDIA H100 80GB HBM3") && line.ends_with("visible"))
            .count(),
        8
    );
}
