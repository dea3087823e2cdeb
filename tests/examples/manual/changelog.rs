//! The Rust in the changelog.

use tuner_cache::{Program, Target, TunerCache, WorkgroupLimits, WorkgroupSize};

use crate::given::Outcome;

fn tune_a_spec(adapter: wgpu::Adapter) -> Outcome {
    use gpu_tuner::{Tuner, TunerCache};
    use tuner_spec::{Spec, wgpu31};

    let job = wgpu31::job(&Spec::load("saxpy.toml")?, &adapter)?;
    let size = Tuner::new(TunerCache::for_user()).tune(job)?.configuration.workgroup_size;
    Ok(())
}

fn tune_a_launch_of_ones_own(
    cache: TunerCache,
    cpu: Target,
    program: Program,
    sum_in_chunks: fn(WorkgroupSize) -> u32,
) -> Outcome {
    use gpu_tuner::{FnRunner, Job, Launch, Space, Tuner};

    let space = Space::builder().launch(Launch::over([4096])).build()?;
    let runner = FnRunner::new(|configuration| sum_in_chunks(configuration.workgroup_size));
    let job = Job::new(&cpu, WorkgroupLimits::WEBGPU, program, space, runner).unverified();
    let size = Tuner::new(&cache).tune(job)?.configuration.workgroup_size;
    Ok(())
}
