//! The README's program. Its bundle is empty here, so it prints the default.
#![allow(clippy::print_stdout)]

use forge_profile::wgpu31;
use tuner_cache::{Params, TunerCache, WorkgroupLimits};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let n: u32 = std::env::args().nth(1).ok_or("give a size")?.parse()?;
    let shader = ("scale.wgsl", include_str!("../scale.wgsl"));
    let sweep = tuner_spec::Sweep::parse(include_str!("../scale.toml"), "scale.toml", &[shader])?;
    let cache = TunerCache::in_memory().with_bundle(include_str!("../tuned.toml"));

    for adapter in wgpu31::adapters() {
        let (target, problem) = (wgpu31::target(&adapter), Params::new().with("n", n));
        let choice = sweep.choose(&cache, &target, WorkgroupLimits::WEBGPU, &problem)?;
        println!("{}: {} from {:?}", target.api, choice.configuration, choice.origin);
    }
    Ok(())
}
