use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use tuner_cache::{Configuration, Timer};

use super::gpu::Gpu;
use crate::{Failure, Runner, Setup};

type Build<'a, P> = Box<dyn FnMut(&Configuration) -> P + Send + 'a>;
type Encode<'a, P> = Box<dyn FnMut(&mut wgpu::ComputePass<'_>, &P) + Send + 'a>;
type Reset<'a> = Box<dyn FnMut(&mut wgpu::CommandEncoder) + Send + 'a>;
type Verify<'a> = Box<dyn FnMut(&Gpu) -> Result<(), String> + Send + 'a>;

/// Times a compute pass of your own, on your own device, with whatever it binds.
///
/// A wgpu error in your closures puts that configuration out, and does not panic. Times come from
/// timestamp queries if the device was opened with `TIMESTAMP_QUERY`, and else from the wall clock.
///
/// A configuration that loses the device is marked as crashed, and the tuning then ends in an error.
/// With a cache on disk, a tuning on a fresh device goes on from there.
///
/// ```no_run
/// # use gpu_tuner::*;
/// # fn pipeline_for(_: &Configuration) -> wgpu::ComputePipeline { unimplemented!() }
/// # fn tune(adapter: &wgpu::Adapter, device: &wgpu::Device, queue: &wgpu::Queue,
/// #     bindings: &wgpu::BindGroup, program: Program, space: Space) -> Result<(), Error> {
/// let runner = wgpu31::PassRunner::new(
///     device,
///     queue,
///     |configuration| (pipeline_for(configuration), space.dispatch(configuration).unwrap().groups),
///     |pass, (pipeline, [x, y, z])| {
///         pass.set_pipeline(pipeline);
///         pass.set_bind_group(0, bindings, &[]);
///         pass.dispatch_workgroups(*x, *y, *z);
///     },
/// );
/// let job = wgpu31::job(adapter, device, program, space.clone(), runner);
/// let best = Tuner::new(TunerCache::for_user()).tune(job)?.configuration;
/// # Ok(()) }
/// ```
#[must_use]
pub struct PassRunner<'a, P> {
    gpu: Gpu,
    build: Build<'a, P>,
    encode: Encode<'a, P>,
    reset: Option<Reset<'a>>,
    verify: Option<Verify<'a>>,
    built: HashMap<Configuration, P>,
}

impl<'a, P> PassRunner<'a, P> {
    /// `build` makes a configuration's pipeline, with whatever else its dispatch needs. `encode`
    /// sets that pipeline and its bind groups, and dispatches once.
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        build: impl FnMut(&Configuration) -> P + Send + 'a,
        encode: impl FnMut(&mut wgpu::ComputePass<'_>, &P) + Send + 'a,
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
    /// A kernel that works in place needs this. So does verifying, or a configuration that writes
    /// only part of its output passes on what an earlier one left.
    pub fn with_reset(self, reset: impl FnMut(&mut wgpu::CommandEncoder) + Send + 'a) -> Self {
        Self { reset: Some(Box::new(reset)), ..self }
    }

    /// Called after a launch from reset data has completed, to say what is wrong with its output.
    /// [`Gpu::read`] fetches a buffer.
    pub fn with_verify(self, verify: impl FnMut(&Gpu) -> Result<(), String> + Send + 'a) -> Self {
        Self { verify: Some(Box::new(verify)), ..self }
    }
}

impl<P> Runner for PassRunner<'_, P> {
    fn set_up(&mut self, _: Option<&Configuration>) -> Result<Setup, Failure> {
        Ok(self.gpu.setup())
    }

    fn build(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        if !self.built.contains_key(configuration) {
            let build = || self.gpu.scoped(|| (self.build)(configuration)).map_err(Failure::Failed);
            let built = self.gpu.minding_loss(build)?;
            self.built.insert(configuration.clone(), built);
        }
        Ok(())
    }

    fn release(&mut self, configuration: &Configuration) {
        self.built.remove(configuration);
    }

    fn time(
        &mut self,
        configuration: &Configuration,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        Runner::build(self, configuration)?;
        let built = &self.built[configuration];
        let reset = self.reset.as_mut().map(|reset| reset as &mut dyn FnMut(&mut _));
        self.gpu.time(repeats, timer, reset, &mut |pass| (self.encode)(pass, built))
    }

    fn verifies(&self) -> bool {
        self.verify.is_some()
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.time(configuration, 1, Timer::Wall)?;
        let Some(verify) = &mut self.verify else { return Ok(()) };
        self.gpu.minding_loss(|| {
            let verdict = self.gpu.scoped(|| verify(&self.gpu)).map_err(Failure::Failed)?;
            verdict.map_err(Failure::WrongResult)
        })
    }
}

impl<P> fmt::Debug for PassRunner<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PassRunner").field("gpu", &self.gpu).finish_non_exhaustive()
    }
}
