//! Runs a spec's WGSL on a device of its own.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use gpu_tuner::wgpu31::{Gpu, describe_error};
use gpu_tuner::{Builds, Failure, Setup, WarmUp};
use hwid_core::Configuration;
use tuner_cache::Timer;
use wgpu::Features;

use super::buffers::{Buffers, allocate};
use super::pipeline::{Kernels, Pipeline};
use crate::Spec;
use crate::process::announce;
use crate::run::{Backend, Outputs, Role, Variant, out_of_bounds};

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
    /// Whether the device has a binding to spare, for the log of writes out of bounds.
    can_test_bounds: bool,
}

/// A pipeline that has its bindings, and has been dispatched once.
struct Ready {
    pipeline: wgpu::ComputePipeline,
    bind_groups: Vec<wgpu::BindGroup>,
    groups: [u32; 3],
    /// The arguments whose contents after a launch are its result.
    results: Vec<usize>,
    is_within_bounds: bool,
}

impl Ready {
    fn new(built: &Pipeline, bind_groups: Vec<wgpu::BindGroup>) -> Self {
        Self {
            pipeline: built.pipeline.clone(),
            bind_groups,
            groups: built.groups,
            results: built.slots.iter().map(|slot| slot.argument).collect(),
            is_within_bounds: false,
        }
    }

    /// Launches it once from the initial contents.
    fn run(&self, gpu: &Gpu, buffers: &Buffers) -> Result<(), String> {
        let record = |encoder: &mut wgpu::CommandEncoder| {
            buffers.restore(encoder);
            self.encode(&mut encoder.begin_compute_pass(&Default::default()), self.groups);
        };
        gpu.submit(record).map(drop)
    }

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
        let gpu = Gpu::new(&device, &queue);
        let buffers = Buffers::new(&gpu, &self.spec, &self.kernels)?;
        let (kernels, own_gpu) = (self.kernels.clone(), gpu.clone());
        let builds = Builds::new(gpu_tuner::spare_cores(), move |configuration| {
            kernels.draft(Variant::Tuned(configuration))?.compile(&own_gpu)
        });
        let storage_buffers =
            self.kernels.tuned_slots.iter().filter(|slot| !slot.is_uniform).count();
        let can_test_bounds =
            storage_buffers < device.limits().max_storage_buffers_per_shader_stage as usize;
        Ok(Open { builds, ready: HashMap::new(), buffers, gpu, can_test_bounds })
    }

    /// Does `work` on the open device, and fails if that is lost meanwhile.
    fn on_device<T>(
        open: &mut Option<Open>,
        work: impl FnOnce(&mut Open) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let open = open.as_mut().ok_or_else(not_open)?;
        open.gpu.clone().minding_loss(|| work(open))
    }
}

fn not_open() -> Failure {
    Failure::Fatal("the device is not open".into())
}

impl Open {
    fn make_ready(
        &mut self,
        spec: &Spec,
        kernels: &Kernels,
        variant: Variant,
    ) -> Result<Ready, String> {
        let built = match variant {
            Variant::Tuned(configuration) => self.builds.get(configuration)?,
            _ => &kernels.draft(variant)?.compile(&self.gpu)?,
        };
        let mut ready = Ready::new(built, self.buffers.bind(&self.gpu, spec, built, None)?);
        if let Variant::Tuned(_) = variant {
            // A configuration that does not even bind an output has left it wrong.
            ready.results = (0..spec.arguments.len()).collect();
        }
        // Some drivers compile a pipeline at its first dispatch. One of no workgroups gets that
        // done, so that the first real launch can be timed.
        self.gpu.submit(|encoder| {
            ready.encode(&mut encoder.begin_compute_pass(&Default::default()), [0; 3]);
        })?;
        Ok(ready)
    }

    fn ready(&self, variant: Variant) -> Result<&Ready, Failure> {
        self.ready.get(&key_of(variant)?).ok_or(Failure::Fatal("it is not built".into()))
    }

    /// Launches a copy of `variant` that tests its indices. The result is an argument's position,
    /// and an index outside it that was written.
    fn find_stray_write(
        &self,
        spec: &Spec,
        kernels: &Kernels,
        variant: Variant,
    ) -> Result<Option<(usize, u32)>, String> {
        let mut draft = kernels.draft(variant)?;
        let Some(log) = draft.shader.add_bounds_tests() else { return Ok(None) };
        let gpu = &self.gpu;
        let built = draft.compile(gpu)?;
        let buffer = gpu.scoped(|| allocate(gpu, log.bytes()))?;
        let entry =
            wgpu::BindGroupEntry { binding: log.binding, resource: buffer.as_entire_binding() };
        let bind_groups = self.buffers.bind(gpu, spec, &built, Some(entry))?;
        Ready::new(&built, bind_groups).run(gpu, &self.buffers)?;

        let Some((place, index)) = log.first_entry(&gpu.read(&buffer)?) else { return Ok(None) };
        let mut slots = built.slots.iter();
        let slot = slots.find(|slot| (slot.group, slot.binding) == (place.group, place.binding));
        Ok(slot.map(|slot| (slot.argument, index)))
    }
}

impl Backend for WgpuBackend {
    fn open(&mut self, _: Option<&Configuration>) -> Result<(Setup, Vec<Role>), Failure> {
        let open = match self.open.take() {
            Some(open) => open,
            None => self.open_device().map_err(Failure::Fatal)?,
        };
        let open = self.open.insert(open);
        let mut setup = open.gpu.setup();
        if self.spec.verifies && !open.can_test_bounds {
            let note = "the kernel uses every binding that the device has, so writes out of bounds \
                        cannot be caught";
            setup.notes.push(note.into());
        }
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

    fn initial_contents(&self, index: usize) -> Result<Cow<'_, [u8]>, Failure> {
        let slot = self.kernels.slots().find(|slot| slot.argument == index);
        let bytes = slot.map(|slot| slot.initial_bytes(&self.spec, &self.spec.arguments));
        Ok(bytes.transpose().map_err(Failure::Fatal)?.unwrap_or_default().into())
    }

    fn run(&mut self, variant: Variant) -> Result<Outputs, Failure> {
        let (spec, kernels) = (&self.spec, &self.kernels);
        Self::on_device(&mut self.open, |open| {
            if open.can_test_bounds && !open.ready(variant)?.is_within_bounds {
                let stray =
                    open.find_stray_write(spec, kernels, variant).map_err(Failure::Failed)?;
                if let Some((position, index)) = stray {
                    return Err(out_of_bounds(spec, position, (index as i32).into()));
                }
                open.ready.entry(key_of(variant)?).and_modify(|own| own.is_within_bounds = true);
            }
            let ready = open.ready(variant)?;
            ready.run(&open.gpu, &open.buffers).map_err(Failure::Failed)?;
            open.buffers.read(&open.gpu, &ready.results).map_err(Failure::Failed)
        })
    }

    fn time(&mut self, variant: Variant, repeats: u32, timer: Timer) -> Result<Duration, Failure> {
        let open = self.open.as_ref().ok_or_else(not_open)?;
        let ready = open.ready(variant)?;
        let mut reset = |encoder: &mut wgpu::CommandEncoder| open.buffers.reset(encoder);
        let reset = open.buffers.has_reset().then_some(&mut reset as &mut dyn FnMut(&mut _));
        open.gpu.time(repeats, timer, reset, &mut |pass| ready.encode(pass, ready.groups))
    }
}
