//! The whole flow of a mixed fleet's CI, on replayed machines.

use gpu_probe::{Requirement, Verdict};
use perf_gate::{Gate, Measurement, Results};
use workspace_tests::in_repository;

use crate::support::{Scratch, detect};

#[test]
fn record_on_one_h100_and_gate_the_rest() {
    let baselines = tempfile::tempdir().unwrap();
    let gate = |machine| {
        let inventory = detect(machine);
        assert_eq!(Requirement::new().min_memory(16 << 30).check(&inventory).verdict, Verdict::Met);
        Gate::new(&baselines, inventory.machine().unwrap())
    };
    let taking =
        |milliseconds| Results::new([Measurement::new("matmul/1024", milliseconds, "ms")]).unwrap();

    assert_eq!(gate("h100").update(&taking(1.0)).unwrap().key, "h100-sxm");
    let on_another = gate("h100-without-nvml").check(&taking(1.02)).unwrap();
    assert!(on_another.passed && on_another.notes[0].contains("driver"));
    assert!(!gate("h100-without-nvml").check(&taking(1.1)).unwrap().passed);
    assert!(gate("h100-x8").check(&taking(1.0)).unwrap_err().to_string().contains("GPU count"));

    // A file for the whole class serves a card, but never a slice of it.
    std::fs::rename(baselines.path().join("h100-sxm.toml"), baselines.path().join("h100.toml"))
        .unwrap();
    assert!(gate("h100").check(&taking(1.0)).unwrap().passed);
    for (machine, key) in [("h100-mig", "h100-sxm-mig-2g.20gb"), ("mi300x", "mi300x")] {
        let report = gate(machine).check(&taking(1.0)).unwrap();
        assert_eq!((report.key.as_str(), report.passed), (key, false));
        assert!(report.notes[0].ends_with("there is one for: h100"), "{report}");
        assert!(!report.to_string().contains("--"), "a library's caller has no such flags");
    }
}

#[test]
fn the_command_s_exit_codes() {
    let scratch = Scratch::bare();
    scratch.machine("h100");
    scratch.machine("software-drivers");
    let gate = |value: f64, options: &str| {
        scratch.write(
            "r.json",
            format!("\u{feff}[{{\"name\": \"a\", \"value\": {value}, \"unit\": \"ms\"}}]\r\n"),
        );
        scratch.run(&format!("gate --baselines b r.json --replay {options}"))
    };
    let unrecorded = gate(1.0, "h100.json");
    assert!(
        unrecorded.stdout.contains("hwid gate --baselines b r.json --replay h100.json --update")
    );
    assert!(unrecorded.stdout.contains("; the folder `b` has no baselines"));
    let later = [
        gate(1.0, "h100.json --update"),
        gate(1.0, "h100.json --format markdown"),
        gate(1.1, "h100.json"),
        gate(1.0, "software-drivers.json"),
        gate(1.0, "software-drivers.json --hardware h100-sxm"),
        gate(1.0, "h100.json --hardware ../h100 --update"),
    ];
    assert_eq!(
        (unrecorded.code, later.map(|ran| ran.code.unwrap())),
        (Some(1), [0, 0, 1, 2, 0, 2])
    );
}

#[test]
fn real_output_of_criterion_and_hyperfine_is_read() {
    let read = |name: &str| {
        let results = Results::load([in_repository("tests/fixtures/results").join(name)]).unwrap();
        results
            .measurements()
            .iter()
            .map(|m| format!("{} {:.3e} {}", m.name, m.value, m.unit))
            .collect::<Vec<_>>()
    };
    assert_eq!(read("criterion"), ["sum/a<b>/1024 2.664e4 ns", "sum/flat 1.106e5 ns"]);
    assert_eq!(read("hyperfine-1.15.json"), ["short nap 2.211e-2 s", "sleep 0.01 1.210e-2 s"]);
    assert_eq!(read("hyperfine-2.0.json"), ["nap 2.214e-2 s", "sleep 0.01 1.205e-2 s"]);
}
