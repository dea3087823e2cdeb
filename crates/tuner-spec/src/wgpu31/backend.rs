//! Runs a spec's WGSL on a device of its own.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use gpu_tuner::wgpu31::{Gpu, describe_error};
use gpu_tuner::{Builds, Failure, Setup, WarmUp};
use hwid_core::{Configuration, WorkgroupSize};
use tuner_cache::Timer;
use wgpu::Features;

use super::buffers::Buffers;
use super::pipeline::{Kernels, Pipeline};
use crate::Spec;
use crate::process::announce;
use crate::run::{Backend, Outputs, Role, Variant};

pub(super) struct WgpuBackend {
    spec: Spec,
    adapter: wgpu::Adapter,
    kernels: Arc<Kernels>,
    open: Option<Open>,
}

struct Open {
    builds: Builds<Configuration, Pipeline>,
    /// The reference is under `None`.
    ready: HashMap<Option<Configuration>, Ready>,
    buffers: Buffers,
    gpu: Gpu,
    /// Why the device was lost, once it has been.
    loss: Arc<OnceLock<String>>,
}

/// A pipeline that has its bindings, and has been dispatched once.
struct Ready {
    pipeline: wgpu::ComputePipeline,
    bind_groups: Vec<wgpu::BindGroup>,
    groups: [u32; 3],
    /// The arguments whose contents after a launch are its result.
    results: Vec<usize>,
}

impl Ready {
    fn encode(&self, pass: &mut wgpu::ComputePass<'_>, [x, y, z]: [u32; 3]) {
        pass.set_pipeline(&self.pipeline);
        for (index, group) in (0..).zip(&self.bind_groups) {
            pass.set_bind_group(index, group, &[]);
        }
        pass.dispatch_workgroups(x, y, z);
    }
}

fn key_of(variant: Variant) -> Result<Option<Configuration>, Failure> {
    match variant {
        Variant::Tuned(configuration) => Ok(Some(configuration.clone())),
        Variant::Reference(_) => Ok(None),
        Variant::Automatic => Err(Failure::Failed("wgpu cannot choose a size".into())),
    }
}

impl WgpuBackend {
    pub(super) fn new(spec: &Spec, adapter: &wgpu::Adapter, kernels: Kernels) -> Self {
        Self {
            spec: spec.clone(),
            adapter: adapter.clone(),
            kernels: Arc::new(kernels),
            open: None,
        }
    }

    fn open_device(&self) -> Result<Open, String> {
        announce("opening the device");
        let useful = Features::TIMESTAMP_QUERY
            | Features::SHADER_F16
            | Features::SHADER_F64
            | Features::SHADER_INT64
            | Features::SHADER_FLOAT32_ATOMIC
            | Features::SUBGROUP
            | Features::SUBGROUP_BARRIER;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: self.adapter.features() & useful,
            required_limits: self.adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(self.adapter.request_device(&descriptor))
            .map_err(|error| format!("cannot open the device: {}", describe_error(&error)))?;
        let loss = Arc::new(OnceLock::new());
        let noted = loss.clone();
        device.set_device_lost_callback(move |_, message| drop(noted.set(message)));

        let gpu = Gpu::new(&device, &queue);
        let buffers = Buffers::new(&gpu, &self.spec, &self.kernels)?;
        let (kernels, own_gpu) = (self.kernels.clone(), gpu.clone());
        let builds = Builds::new(gpu_tuner::spare_cores(), move |configuration| {
            kernels.build(&own_gpu, configuration)
        });
        Ok(Open { builds, ready: HashMap::new(), buffers, gpu, loss })
    }

    /// Does `work` on the open device. Once that is lost, wgpu's calls fail in many ways or not at
    /// all, so the loss takes the place of whatever `work` returned.
    fn on_device<T>(
        open: &mut Option<Open>,
        work: impl FnOnce(&mut Open) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let open = open.as_mut().ok_or(Failure::Fatal("the device is not open".into()))?;
        let result = work(open);
        match open.loss.get() {
            Some(message) => Err(Failure::Crashed(format!("the device was lost: {message}"))),
            None => result,
        }
    }
}

impl Open {
    fn make_ready(
        &mut self,
        spec: &Spec,
        kernels: &Kernels,
        variant: Variant,
    ) -> Result<Ready, String> {
        let reference;
        let (built, results) = match variant {
            Variant::Tuned(configuration) => {
                (self.builds.get(configuration)?, (0..spec.arguments.len()).collect())
            }
            Variant::Reference(default) => {
                let default = default.cloned().unwrap_or(WorkgroupSize::ONE.into());
                reference = kernels.build_reference(&self.gpu, &default)?;
                (&reference, reference.slots.iter().map(|slot| slot.argument).collect())
            }
            Variant::Automatic => return Err("wgpu cannot choose a size".into()),
        };
        let ready = Ready {
            pipeline: built.pipeline.clone(),
            bind_groups: self.buffers.bind(&self.gpu, spec, built)?,
            groups: built.groups,
            results,
        };
        // Some drivers compile a pipeline at its first dispatch. One of no workgroups gets that
        // done, so that the first real launch can be timed.
        self.gpu
            .time(1, Timer::Wall, None, &mut |pass| ready.encode(pass, [0; 3]))
            .map_err(|failure| failure.to_string())?;
        Ok(ready)
    }

    fn launch(
        &self,
        variant: Variant,
        repeats: u32,
        timer: Timer,
    ) -> Result<(Duration, &Ready), Failure> {
        let ready =
            self.ready.get(&key_of(variant)?).ok_or(Failure::Fatal("it is not built".into()))?;
        let mut restore = |encoder: &mut wgpu::CommandEncoder| self.buffers.restore(encoder);
        let time = self.gpu.time(repeats, timer, Some(&mut restore), &mut |pass| {
            ready.encode(pass, ready.groups)
        })?;
        Ok((time, ready))
    }
}

impl Backend for WgpuBackend {
    fn open(&mut self, _: Option<&Configuration>) -> Result<(Setup, Vec<Role>), Failure> {
        let open = match self.open.take() {
            Some(open) => open,
            None => self.open_device().map_err(Failure::Fatal)?,
        };
        let mut setup = self.open.insert(open).gpu.setup();
        setup.warm_up = WarmUp::None;
        setup.builders = gpu_tuner::spare_cores();
        let mut roles = vec![Role::default(); self.spec.arguments.len()];
        for slot in &self.kernels.tuned_slots {
            roles[slot.argument] = slot.role;
        }
        Ok((setup, roles))
    }

    fn close(&mut self) {
        self.open = None;
    }

    fn build(&mut self, variant: Variant) -> Result<(), Failure> {
        let key = key_of(variant)?;
        Self::on_device(&mut self.open, |open| {
            if !open.ready.contains_key(&key) {
                let ready = open.make_ready(&self.spec, &self.kernels, variant);
                open.ready.insert(key, ready.map_err(Failure::Failed)?);
            }
            Ok(())
        })
    }

    fn build_ahead(&mut self, upcoming: &[Configuration]) {
        if let Some(open) = &mut self.open {
            open.builds.start_ahead(upcoming.iter().cloned());
        }
    }

    fn release(&mut self, configuration: &Configuration) {
        if let Some(open) = &mut self.open {
            open.builds.release(configuration);
            open.ready.remove(&Some(configuration.clone()));
        }
    }

    fn run(&mut self, variant: Variant) -> Result<Outputs, Failure> {
        Self::on_device(&mut self.open, |open| {
            let (_, ready) = open.launch(variant, 1, Timer::Wall)?;
            open.buffers.read(&open.gpu, &ready.results).map_err(Failure::Failed)
        })
    }

    fn time(&mut self, variant: Variant, repeats: u32, timer: Timer) -> Result<Duration, Failure> {
        Self::on_device(&mut self.open, |open| Ok(open.launch(variant, repeats, timer)?.0))
    }
}
