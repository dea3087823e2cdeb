use perf_gate::{Gate, Machine, Measurement, Results};

fn main() {
    let gate = Gate::new("baselines", Machine::new("NVIDIA H100 PCIe"));
    let taking = |time| Results::new([Measurement::new("a", time, "ms")]).unwrap();
    assert!(gate.update(&taking(1.0)).unwrap().updated);
    assert!(!gate.check(&taking(1.1)).unwrap().passed);
}
