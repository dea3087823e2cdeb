//! The xtask of docs/guide/ci-checks.md.

use std::process::ExitCode;

use gpu_probe::{ComputeCapability, Requirement, Verdict};
use perf_gate::{Gate, Results};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    // May this job run here?
    let inventory = gpu_probe::detect();
    let assessment = Requirement::new()
        .min_compute_capability(ComputeCapability::new(8, 0))
        .min_memory(16 << 30)
        .check(&inventory);
    println!("{assessment}");
    match assessment.verdict {
        Verdict::Met => {}
        Verdict::NotMet => return Ok(ExitCode::from(1)),
        Verdict::Unknown => return Ok(ExitCode::from(2)),
    }

    // Did it get slower on this kind of machine?
    let gate = Gate::new("baselines", inventory.machine()?);
    let gate = gate.with_update_command("cargo xtask --update");
    let results = Results::load(["target/criterion"])?;
    let is_update = std::env::args().any(|argument| argument == "--update");
    let report = if is_update { gate.update(&results)? } else { gate.check(&results)? };
    println!("{report}");
    Ok(ExitCode::from(if report.passed { 0 } else { 1 }))
}
