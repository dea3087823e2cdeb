//! Tunes a WGSL kernel on this machine's best adapter, then asks again and gets the stored answer.
//!
//! `cargo run -p workgroup-tuner --features wgpu --example tune_spec`
#![allow(clippy::print_stdout)]

use workgroup_tuner::cache::TunerCache;
use workgroup_tuner::{Spec, Tuner, wgpu31};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapters = wgpu31::adapters();
    let survey = forge_profile::wgpu31::survey(&adapters);
    let best = hwid_core::select_target(&survey.targets, None);
    let adapter = &adapters[best.ok_or(survey.detail.unwrap_or_default())?];

    let profile = forge_profile::wgpu31::profile(adapter);
    println!("{}: topology {}", profile.adapter.name, profile.topology_hash()?);

    let spec = Spec::load(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/saxpy-wgsl.toml"))?;
    let cache = TunerCache::for_user();
    for _ in 0..2 {
        let outcome = Tuner::new(&cache).tune(wgpu31::spec_job(&spec, adapter)?)?;
        let (size, from, launches) = (outcome.workgroup_size, outcome.from, outcome.launches);
        println!("{size}: {from}, after {launches} launches, under {}", outcome.key);
    }
    Ok(())
}
