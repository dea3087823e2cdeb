//! The README's program.

use forge_profile::wgpu31;
use tuner_cache::{TunerCache, WorkgroupLimits};
use tuner_spec::Spec;

use super::{BUNDLE, SHADER, SPEC};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let shader = ("scale.wgsl", SHADER);
    let spec = Spec::parse(SPEC, "scale.toml", &[shader])?;
    let cache = TunerCache::in_memory().with_bundle(BUNDLE);

    for adapter in wgpu31::adapters() {
        let target = wgpu31::target(&adapter);
        let choice = spec.choose(&cache, &target, WorkgroupLimits::WEBGPU)?;
        println!("{} on {}", target.name, target.api);
        println!("  {} from {:?}", choice.configuration, choice.origin);
    }
    Ok(())
}
