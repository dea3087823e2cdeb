//! Tunes specs as an xtask would: in worker processes, so that a kernel cannot crash this one.
//!
//! `cargo run -p tuner-spec --features wgpu,opencl --example tune_in_workers -- SPEC…`
#![allow(clippy::print_stdout)]

use tuner_spec::tuner::{Tuner, TunerCache};
use tuner_spec::{Spec, Workers};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tuner_spec::serve_if_worker();

    let workers = Workers::new();
    let tuner = Tuner::new(TunerCache::for_user()).environment(workers.clock()).evaluations(20);
    for path in std::env::args_os().skip(1) {
        let spec = Spec::load(path)?;
        let outcome = tuner.tune(workers.job(&spec)?)?;
        println!("{}: {} ({})", spec.outline().name(), outcome.configuration, outcome.from);
    }
    Ok(())
}
