//! Takes the configuration from the bundle, and never tunes.

use std::error::Error;

use gpu_tuner::{Params, TunerCache, wgpu30};
use tuner_spec::Sweep;

const SHADER: &str = include_str!("../soften.wgsl");
const SPEC: &str = include_str!("../soften.toml");
const BUNDLE: &str = include_str!("../tuned.toml");

fn choose(adapter: &wgpu::Adapter, device: &wgpu::Device) -> Result<(), Box<dyn Error>> {
    let sweep = Sweep::parse(SPEC, "soften.toml", &[("soften.wgsl", SHADER)])?;
    let target = wgpu30::target(adapter);
    let limits = wgpu30::workgroup_limits(&device.limits());
    let cache = TunerCache::in_memory().with_bundle(BUNDLE);

    for (width, height) in [(320, 180), (501, 283)] {
        let size = Params::new().with("width", width).with("height", height);
        let choice = sweep.choose(&cache, &target, limits, &size)?;
        let rows: Option<u32> = choice.configuration.params.integer("ROWS");
        println!("ROWS is {rows:?}, in {:?} workgroups, from {:?}", choice.groups, choice.origin);
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, _queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    choose(&adapter, &device)
}
