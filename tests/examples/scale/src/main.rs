//! The README's program. Its bundle is empty here, so it prints the default.
#![allow(clippy::print_stdout)]

use forge_profile::wgpu31;
use tuner_cache::{TunerCache, WorkgroupLimits};
use tuner_spec::Spec;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let shader = ("scale.wgsl", include_str!("../scale.wgsl"));
    let spec = Spec::parse(include_str!("../scale.toml"), "scale.toml", &[shader])?;
    let cache = TunerCache::in_memory().with_bundle(include_str!("../tuned.toml"));

    for adapter in wgpu31::adapters() {
        let target = wgpu31::target(&adapter);
        let choice = spec.choose(&cache, &target, WorkgroupLimits::WEBGPU)?;
        println!("{} on {}", target.name, target.api);
        println!("  {} from {:?}", choice.configuration, choice.origin);
    }
    Ok(())
}
