use perf_gate::{Gate, Job, Machine, Measurement, ResultSource, Results};

fn main() {
    let gate = Gate::new("baselines", Machine::new("NVIDIA H100 PCIe"));
    assert_eq!(gate.key().unwrap(), "h100-pcie");
    let taking = |time| Results::new([Measurement::new("a", time, "ms")]).unwrap();
    assert!(gate.update(&taking(1.0)).unwrap().updated);
    assert!(!gate.check(&taking(1.1)).unwrap().passed);

    let job = Job::check(gate, ResultSource::Parts(vec!["absent.json".into()]));
    assert_eq!(job.run().exit_status(), 2);
}
