//! The Rust in the README and in the manual's pages.

use gpu_tuner::compare::Element;
use gpu_tuner::wgpu31::PassRunner;
use tuner_cache::{
    Configuration, Launch, Params, Program, Query, StaticProgramShape, Target, Tunable, TunerCache,
    WorkgroupLimits,
};
use tuner_spec::{Spec, Sweep};

use crate::given::{DEFAULT, Outcome, SHADER, SOURCE, SPEC};

fn check_a_requirement() -> Outcome {
    let needs = gpu_probe::Requirement::new().min_count(2).min_memory(16 << 30);
    println!("{}", needs.check(&gpu_probe::detect()));
    Ok(())
}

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

fn choose_without_a_spec(
    cache: TunerCache,
    target: Target,
    limits: WorkgroupLimits,
    default: Configuration,
) -> Outcome {
    let scale = Tunable::new(Program::opencl(SOURCE, "scale"))
        .with_params(["WG", "EACH"])
        .with_launch(Launch::over(["n"]).with_workgroup(["WG"]).with_per_item(["EACH"]))
        .with_problem("n", 1048576);
    let choice = cache.choose(&Query::for_tunable(&target, &scale, limits), &default);
    Ok(())
}

fn answer_with_a_size(cache: TunerCache, target: Target, limits: WorkgroupLimits) -> Outcome {
    let shape = StaticProgramShape::new([1048576, 1, 1]);
    let query = Query::new(&target, &Program::wgsl(SHADER, "main"), shape, limits);
    let size = cache.answer(&query, DEFAULT).size;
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
