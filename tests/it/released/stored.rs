//! Stored files lose nothing when they are opened. This adds captures and the optional fields of
//! the other formats to what `formats.rs` checks.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use gpu_probe::{Capture, Probe};
use perf_gate::{Better, Gate, Machine, Measurement, Results};
use serde_json::Value;
use tuner_cache::{Bundle, Timer, TunerCache};
use workspace_tests::in_repository;

#[cfg(unix)]
use crate::support::Scratch;

fn sample(name: &str) -> PathBuf {
    in_repository("tests/fixtures/formats/v1").join(name)
}

/// Each stored capture, with the model and the architecture of each kind of GPU in it.
const CAPTURES: [(&str, &[&str]); 17] = [
    ("amd-smi-7", &["mi355x gfx950"]),
    ("apple-m3-pro", &["apple-m3-pro apple-m3"]),
    ("arc-and-unbound-nvidia", &["arc-b580 xe2", "rtx-4090 sm_89"]),
    ("h100-mig", &["h100-sxm sm_90"]),
    ("h100-x8", &["h100-sxm sm_90"]),
    ("laptop-asleep-passive", &["iris-xe xe-lp", "rtx-4060-laptop sm_89"]),
    ("mac-pro-with-shared-uuids", &["radeon-pro-vega-ii-duo gfx906"]),
    ("mi300x-one-of-three-in-a-container", &["mi300x gfx942"]),
    ("nvidia-hung", &["h100-sxm sm_90"]),
    ("nvidia-lost-gpu-without-nvml", &["h100-sxm sm_90"]),
    ("rocm-smi-4", &["unknown gfx1031"]),
    ("software-drivers", &[]),
    ("strix-halo", &["radeon-8060s gfx1151"]),
    ("t4-old-nvidia-smi", &["t4 sm_75"]),
    ("tools-without-gpus", &[]),
    ("windows-two-radeons", &["rx-6800-xt gfx1030"]),
    ("wsl2", &["rtx-3060-ti sm_86"]),
];

#[test]
fn a_capture_replays_as_the_same_gpus() {
    for (name, expected) in CAPTURES {
        let capture = Capture::load(sample(&format!("captures/{name}.json"))).unwrap();
        let mut found = BTreeSet::new();
        for gpu in Probe::new().replay(capture).detect().gpus {
            let model = gpu.model.as_deref().unwrap_or("unknown");
            found.insert(format!("{model} {}", gpu.arch.as_ref().unwrap()));
        }
        assert_eq!(Vec::from_iter(found), expected, "{name}");
    }
}

#[test]
fn a_capture_keeps_all_its_evidence() {
    for (name, _) in CAPTURES {
        let path = sample(&format!("captures/{name}.json"));
        let stored: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let opened = serde_json::to_value(Capture::load(&path).unwrap()).unwrap();
        for (field, value) in stored.as_object().unwrap() {
            assert_eq!(&opened[field], value, "{field} of {}", path.display());
        }
    }
}

#[test]
fn records_keep_their_optional_fields() {
    let cache = TunerCache::open(sample("imported-cache"));
    let records = cache.records().unwrap();
    let [full, bare] = ["a.wgsl:main", "b.wgsl:main"]
        .map(|kernel| records.iter().find(|record| record.kernel == kernel).unwrap());
    assert!(full.imported && bare.imported);
    assert_eq!((full.timer, bare.timer), (Timer::Wall, Timer::Unknown));
    assert_eq!((full.shape().buffer_bytes(), bare.shape().buffer_bytes()), (Some(4096), None));
    assert_eq!((full.target().device_id, bare.target().device_id), (Some(9860), None));

    let text = fs::read_to_string(sample("imported-bundle.toml")).unwrap();
    let as_written_now = text.replace("version = 1", "version = 2");
    assert_eq!(cache.export().unwrap().to_toml().unwrap(), as_written_now);
    assert_eq!(text.parse::<Bundle>().unwrap().to_toml().unwrap(), as_written_now);
}

#[test]
fn a_baseline_keeps_its_tolerances_and_its_hardware() {
    let results = Results::new([Measurement::new("copy", 2300.0, "GB/s")]).unwrap();
    let mut machine = Machine::new("NVIDIA H100 PCIe");
    machine.driver = Some("590.1".into());

    let report = Gate::new(sample("baselines"), machine.clone()).check(&results).unwrap();
    let copy = report.benchmarks.iter().find(|benchmark| benchmark.name == "copy").unwrap();
    assert_eq!(
        (copy.baseline, copy.better, copy.tolerance),
        (Some(2500.0), Some(Better::Higher), Some(0.1))
    );
    assert!(report.notes.iter().any(|note| note.contains("580.95.05")), "{:?}", report.notes);

    machine.gpu_count = Some(2);
    assert!(Gate::new(sample("baselines"), machine).check(&results).is_err());
}

#[cfg(unix)]
#[test]
fn records_are_still_sought_in_the_same_places() {
    let scratch = Scratch::bare();
    let bundle = in_repository("tests/fixtures/formats/v1/bundle.toml");
    fs::copy(bundle, scratch.path("bundle.toml")).unwrap();

    scratch.json("cache import bundle.toml --cache-dir chosen");
    assert!(scratch.path("chosen").is_dir() && !scratch.path("cache").exists());

    // The scratch machine sets `HWID_CACHE_DIR` to this folder.
    scratch.json("cache import bundle.toml");
    assert!(scratch.path("cache").is_dir());

    let mut import = scratch.command("cache import bundle.toml");
    import.env_remove("HWID_CACHE_DIR").env_remove("XDG_CACHE_HOME");
    assert!(import.env("HOME", scratch.path("home")).output().unwrap().status.success());
    let usual = if cfg!(target_os = "macos") { "Library/Caches/hwid" } else { ".cache/hwid" };
    assert!(scratch.path("home").join(usual).is_dir());
}
