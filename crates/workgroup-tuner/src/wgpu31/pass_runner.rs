use std::collections::hash_map::{Entry, HashMap};
use std::fmt;
use std::time::Duration;

use gpu_tuner::wgpu31::Gpu;
use tuner_cache::{Timer, WorkgroupSize};

use crate::{Failure, Runner, Setup};

type OwnedReset<'a> = Box<dyn FnMut(&mut wgpu::CommandEncoder) + 'a>;
type Encode<'a, P> = Box<dyn FnMut(&mut wgpu::ComputePass<'_>, &P, WorkgroupSize) + 'a>;

/// Times a compute pass of your own, on your own device, with whatever it binds.
///
/// wgpu errors in your closures put that size out, and do not panic. Times come from timestamp
/// queries if the device was opened with `TIMESTAMP_QUERY`, and else from the wall clock.
///
/// ```no_run
/// # use workgroup_tuner::{cache::*, *};
/// # fn pipeline_for(_: WorkgroupSize) -> wgpu::ComputePipeline { unimplemented!() }
/// # fn f(device: &wgpu::Device, queue: &wgpu::Queue, group: &wgpu::BindGroup, query: Query) -> Result<(), TuneError> {
/// let runner = wgpu31::PassRunner::new(device, queue, pipeline_for, |pass, pipeline, size| {
///     let [x, y, z] = size.groups([1920, 1080, 1]);
///     pass.set_pipeline(pipeline);
///     pass.set_bind_group(0, group, &[]);
///     pass.dispatch_workgroups(x, y, z);
/// });
/// let best = Tuner::new(&TunerCache::for_user()).tune(Job::new(query, runner))?.workgroup_size;
/// # Ok(()) }
/// ```
#[must_use]
pub struct PassRunner<'a, P> {
    gpu: Gpu,
    build: Box<dyn FnMut(WorkgroupSize) -> P + 'a>,
    encode: Encode<'a, P>,
    reset: Option<OwnedReset<'a>>,
    verify: Option<Box<dyn FnMut() -> Result<(), String> + 'a>>,
    built: HashMap<WorkgroupSize, P>,
}

impl<'a, P> PassRunner<'a, P> {
    /// `build` is called once for each size, and makes a pipeline, or anything that holds one.
    /// `encode` sets it and its bind groups, and dispatches once.
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        build: impl FnMut(WorkgroupSize) -> P + 'a,
        encode: impl FnMut(&mut wgpu::ComputePass<'_>, &P, WorkgroupSize) + 'a,
    ) -> Self {
        Self {
            gpu: Gpu::new(device, queue),
            build: Box::new(build),
            encode: Box::new(encode),
            reset: None,
            verify: None,
            built: HashMap::new(),
        }
    }

    /// Encodes what restores the kernel's data, untimed, before every launch.
    ///
    /// A kernel that works in place needs this. So does verifying, or a size that writes only part
    /// of its output passes on what an earlier one left.
    pub fn with_reset(self, reset: impl FnMut(&mut wgpu::CommandEncoder) + 'a) -> Self {
        Self { reset: Some(Box::new(reset)), ..self }
    }

    /// Called after a launch from reset data has completed, to say what is wrong with its output.
    /// [`read_buffer`](super::read_buffer) helps.
    pub fn with_verify(self, verify: impl FnMut() -> Result<(), String> + 'a) -> Self {
        Self { verify: Some(Box::new(verify)), ..self }
    }
}

impl<P> Runner for PassRunner<'_, P> {
    fn set_up(&mut self) -> Result<Setup, String> {
        Ok(Setup::of_engine(&self.gpu.setup()))
    }

    fn time(
        &mut self,
        size: WorkgroupSize,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        let built = match self.built.entry(size) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let build =
                    || self.gpu.scoped(|| (self.build)(size)).map_err(gpu_tuner::Failure::Failed);
                entry.insert(self.gpu.minding_loss(build).map_err(Failure::of_engine)?)
            }
        };
        let reset = self.reset.as_mut().map(|reset| reset as &mut dyn FnMut(&mut _));
        let time =
            self.gpu.time(repeats, timer, reset, &mut |pass| (self.encode)(pass, built, size));
        time.map_err(Failure::of_engine)
    }

    fn check(&mut self, size: WorkgroupSize) -> Result<(), Failure> {
        self.time(size, 1, Timer::Wall)?;
        let Some(verify) = &mut self.verify else { return Ok(()) };
        let verdict =
            self.gpu.minding_loss(|| self.gpu.scoped(verify).map_err(gpu_tuner::Failure::Failed));
        verdict.map_err(Failure::of_engine)?.map_err(Failure::WrongResult)
    }

    fn verifies(&self) -> bool {
        self.verify.is_some()
    }
}

impl<P> fmt::Debug for PassRunner<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PassRunner").field("gpu", &self.gpu).finish_non_exhaustive()
    }
}
