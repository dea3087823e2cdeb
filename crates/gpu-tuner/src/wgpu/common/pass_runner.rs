use std::collections::HashMap;
use std::error::Error;
use std::fmt;
use std::time::Duration;

use tuner_cache::{Configuration, Timer};

use super::{Gpu, Resource, Saved, wgpu};
use crate::compare::{Comparison, DefaultResult};
use crate::{Failure, Runner, Setup};

type Build<'a, P> = Box<dyn FnMut(&Configuration) -> Result<P, Box<dyn Error>> + Send + 'a>;
type Encode<'a, P> = Box<dyn FnMut(&mut wgpu::ComputePass<'_>, &P) + Send + 'a>;
type Reset<'a> = Box<dyn FnMut(&mut wgpu::CommandEncoder) + Send + 'a>;
type Verify<'a> = Box<dyn FnMut(&Gpu) -> Result<(), String> + Send + 'a>;
type MemoryOf<'a> = Box<dyn Fn(&Configuration) -> u32 + Send + 'a>;

/// Times a compute pass of your own, on your own device, with whatever it binds.
///
/// A wgpu error in your closures puts that configuration out, and does not panic. Times come from
/// timestamp queries if the device was opened with `TIMESTAMP_QUERY`, and else from the wall clock.
///
/// A configuration that loses the device is marked as crashed, and the tuning then ends in an error.
/// With a cache on disk, a tuning on a fresh device goes on from there.
///
/// This module's front page has an example.
#[must_use]
pub struct PassRunner<'a, P> {
    gpu: Gpu,
    build: Build<'a, P>,
    encode: Encode<'a, P>,
    reset: Option<Reset<'a>>,
    verify: Option<Verify<'a>>,
    memory: Option<MemoryOf<'a>>,
    built: HashMap<Configuration, P>,
    /// What is compared with the default's result, and how.
    outputs: Vec<(Resource, Comparison)>,
    /// The initial contents of those, once the runner is set up.
    saved: Vec<Saved>,
    right: DefaultResult,
}

impl<'a, P> PassRunner<'a, P> {
    /// `build` makes a configuration's pipeline, with whatever else its dispatch needs. `encode`
    /// sets that pipeline and its bind groups, and dispatches once.
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        mut build: impl FnMut(&Configuration) -> P + Send + 'a,
        encode: impl FnMut(&mut wgpu::ComputePass<'_>, &P) + Send + 'a,
    ) -> Self {
        Self::try_new(device, queue, move |configuration| Ok(build(configuration)), encode)
    }

    /// Like [`Self::new`], for a `build` that can fail. Its error puts that configuration out, and
    /// the search goes on.
    pub fn try_new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        build: impl FnMut(&Configuration) -> Result<P, Box<dyn Error>> + Send + 'a,
        encode: impl FnMut(&mut wgpu::ComputePass<'_>, &P) + Send + 'a,
    ) -> Self {
        Self {
            gpu: Gpu::new(device, queue),
            build: Box::new(build),
            encode: Box::new(encode),
            reset: None,
            verify: None,
            memory: None,
            built: HashMap::new(),
            outputs: Vec::new(),
            saved: Vec::new(),
            right: DefaultResult::default(),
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

    /// Tells the bytes of workgroup memory that a configuration uses, which wgpu does not. Without it,
    /// a device with a lower limit than yours may be given a record that needs too much.
    pub fn with_workgroup_memory(self, bytes: impl Fn(&Configuration) -> u32 + Send + 'a) -> Self {
        Self { memory: Some(Box::new(bytes)), ..self }
    }

    /// Lets a configuration win only if it leaves the same in `output` as the default does. Call it
    /// once for each buffer or texture that the kernel writes.
    ///
    /// What `output` holds when the tuning starts is saved, and restored before every launch, so it
    /// needs `COPY_SRC` and `COPY_DST` usage, and no reset of yours. The inputs must hold varied
    /// data, and stay the same for as long as the tuning takes.
    ///
    /// `comparison` is usually just the [`Element`](crate::compare::Element) that it holds.
    pub fn compare_with_default(
        mut self,
        output: impl Into<Resource>,
        comparison: impl Into<Comparison>,
    ) -> Self {
        self.outputs.push((output.into(), comparison.into()));
        self
    }

    fn encode_reset(
        reset: &mut Option<Reset>,
        saved: &[Saved],
        encoder: &mut wgpu::CommandEncoder,
    ) {
        for output in saved {
            output.restore(encoder);
        }
        if let Some(reset) = reset {
            reset(encoder);
        }
    }

    fn read_outputs(&self) -> Result<Vec<Vec<u8>>, Failure> {
        let read = |(output, _): &(Resource, _)| self.gpu.read_resource(output);
        self.gpu.minding_loss(|| self.outputs.iter().map(read).collect())
    }

    /// Saves the outputs, unless an earlier call has, and returns their initial contents.
    fn save_outputs(&mut self) -> Result<Vec<(Comparison, Vec<u8>)>, Failure> {
        for (output, _) in &self.outputs[self.saved.len()..] {
            self.saved.push(self.gpu.save(output)?);
        }
        self.gpu.submit(|encoder| Self::encode_reset(&mut self.reset, &self.saved, encoder))?;
        let read =
            |(output, how): &(Resource, Comparison)| Ok((*how, self.gpu.read_resource(output)?));
        self.outputs.iter().map(read).collect()
    }
}

impl<P> Runner for PassRunner<'_, P> {
    fn set_up(&mut self, default: Option<&Configuration>) -> Result<Setup, Failure> {
        let mut setup = self.gpu.setup();
        if !self.outputs.is_empty() {
            let initial = self.save_outputs().map_err(|cause| {
                Failure::Fatal(format!("an output cannot be saved and restored: {cause}"))
            })?;
            self.right =
                DefaultResult::learn(&initial, default, &mut setup.verification, |default| {
                    self.time(default, 1, Timer::Wall)?;
                    self.read_outputs()
                })?;
            // The caller's own check has not seen the default yet.
            setup.verification.is_default_verified = self.verify.is_none();
        }
        Ok(setup)
    }

    fn build(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        if !self.built.contains_key(configuration) {
            let build = || self.gpu.scoped(|| (self.build)(configuration));
            let built = self.gpu.minding_loss(build)?;
            let built = built.map_err(|error| Failure::Failed(error.to_string()))?;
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
        let has_reset = self.reset.is_some() || !self.saved.is_empty();
        let mut reset = |encoder: &mut _| Self::encode_reset(&mut self.reset, &self.saved, encoder);
        let reset = has_reset.then_some(&mut reset as &mut dyn FnMut(&mut _));
        self.gpu.time(repeats, timer, reset, &mut |pass| (self.encode)(pass, built))
    }

    fn workgroup_memory(&self, configuration: &Configuration) -> Option<u32> {
        self.memory.as_ref().map(|bytes| bytes(configuration))
    }

    fn verifies(&self) -> bool {
        self.verify.is_some() || !self.outputs.is_empty()
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.time(configuration, 1, Timer::Wall)?;
        self.right.check(self.read_outputs()?)?;
        let Some(verify) = &mut self.verify else { return Ok(()) };
        self.gpu.minding_loss(|| {
            let verdict = self.gpu.scoped(|| verify(&self.gpu))?;
            verdict.map_err(Failure::WrongResult)
        })
    }
}

impl<P> fmt::Debug for PassRunner<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PassRunner").field("gpu", &self.gpu).finish_non_exhaustive()
    }
}
