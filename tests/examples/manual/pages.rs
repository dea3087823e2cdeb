//! The Rust in the manual's pages.

use gpu_tuner::compare::Element;
use gpu_tuner::wgpu31::PassRunner;
use tuner_cache::{Configuration, Params, Target, TunerCache, WorkgroupLimits};
use tuner_spec::{Spec, Sweep};

use crate::given::{Outcome, SOURCE, SPEC};

fn ask_cuda() -> Outcome {
    let inventory = gpu_probe::Probe::new().targets("cuda", hwid_cuda::survey).detect();
    Ok(())
}

fn choose_by_a_spec(target: Target, limits: WorkgroupLimits) -> Outcome {
    let spec = Spec::parse(SPEC, "scale.toml", &[("scale.cl", SOURCE)])?;
    let cache = TunerCache::in_memory().with_bundle(include_str!("tuned.toml"));
    let choice = spec.choose(&cache, &target, limits)?;
    let each: Option<u32> = choice.configuration.params.integer("EACH");
    Ok(())
}

fn compare_with_the_default(
    device: wgpu::Device,
    queue: wgpu::Queue,
    output: wgpu::Buffer,
    build: fn(&Configuration) -> wgpu::ComputePipeline,
    encode: fn(&mut wgpu::ComputePass<'_>, &wgpu::ComputePipeline),
) -> Outcome {
    let runner = PassRunner::new(&device, &queue, build, encode);
    let runner = runner.compare_with_default(&output, Element::F32);
    Ok(())
}

fn choose_at_run_time(
    sweep: Sweep,
    cache: TunerCache,
    target: Target,
    limits: WorkgroupLimits,
    n: u32,
) -> Outcome {
    let choice = sweep.choose(&cache, &target, limits, &Params::new().with("n", n))?;
    Ok(())
}

fn check_the_bundle(sweep: Sweep) -> Outcome {
    let shipped = sweep.shipped_in(&include_str!("tuned.toml").parse()?)?;
    assert_ne!(shipped.records, 0, "tune and ship scale.toml again");
    Ok(())
}
