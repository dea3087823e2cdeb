//! Stored files lose nothing when they are opened. This adds captures and the optional fields of
//! the other formats to what `formats.rs` checks.

use std::fs;
use std::path::PathBuf;

use gpu_probe::Capture;
use perf_gate::{Better, Gate, Machine, Measurement, Results};
use serde_json::Value;
use tuner_cache::{Bundle, Timer, TunerCache};
use workspace_tests::in_repository;

use super::entries;

fn sample(name: &str) -> PathBuf {
    in_repository("tests/fixtures/formats/v1").join(name)
}

/// What each capture replays as is in `json.txt`.
#[test]
fn a_capture_keeps_all_its_evidence() {
    let paths = entries(&sample("captures"));
    assert!(!paths.is_empty());
    for path in paths {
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
    assert_eq!(cache.export().unwrap().to_toml().unwrap(), text);
    assert_eq!(text.parse::<Bundle>().unwrap().to_toml().unwrap(), text);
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
