//! Runs a plan's WGSL on a device of its own.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::super::common::{Gpu, describe_error};
use crate::{Builds, Failure, Setup, WarmUp};
use hwid_core::Configuration;
use tuner_cache::Timer;
use wgpu::Features;

use super::bindings::{Kind, Slot};
use super::kernels::Kernels;
use super::log::Log;
use super::pipeline::Pipeline;
use super::resources::{DeviceData, allocate};
use crate::plan::{Interface, Plan};
use crate::run::{Backend, Outputs, Outside, Role, Sightings, Subject, out_of_bounds};
use crate::run::{Integers, Substitutes};
use hwid_process::worker::announce;

pub(super) struct WgpuBackend {
    plan: Plan,
    adapter: wgpu::Adapter,
    kernels: Arc<Kernels>,
    integers: Integers,
    open: Option<Open>,
}

struct Open {
    builds: Builds<Configuration, Vec<Pipeline>>,
    /// The reference is under `None`.
    ready: HashMap<Option<Configuration>, Ready>,
    resources: DeviceData,
    gpu: Gpu,
    /// Whether the device has a binding to spare, for the log of writes out of bounds.
    can_test_bounds: bool,
    /// Those of the latest watched launch.
    sightings: Sightings,
}

/// The pipelines of all steps, which have their bindings and have been dispatched once.
struct Ready {
    steps: Vec<BoundPipeline>,
    /// The arguments whose contents after a launch are its result.
    results: Vec<usize>,
    /// The most workgroup memory that any step uses, in bytes.
    memory: u32,
    /// `None` until it is first checked.
    watched: Option<Watched>,
}

/// Copies of those pipelines that log their writes out of bounds, and find other numbers than the
/// driver's where they read there. They are never timed.
struct Watched {
    steps: Vec<BoundPipeline>,
    logs: Vec<(Log, wgpu::Buffer, Vec<Slot>)>,
}

struct BoundPipeline {
    pipeline: wgpu::ComputePipeline,
    bind_groups: Vec<wgpu::BindGroup>,
    immediates: Option<Vec<u8>>,
    groups: [u32; 3],
}

impl BoundPipeline {
    fn new(built: &Pipeline, bind_groups: Vec<wgpu::BindGroup>) -> Self {
        let immediate = built.footprint.slots.iter().find(|slot| slot.kind == Kind::Immediate);
        let immediates = immediate.and_then(|slot| slot.laid_out.clone());
        Self {
            pipeline: built.pipeline.clone(),
            bind_groups,
            immediates,
            groups: built.footprint.groups,
        }
    }

    fn encode(&self, pass: &mut wgpu::ComputePass<'_>, [x, y, z]: [u32; 3]) {
        pass.set_pipeline(&self.pipeline);
        for (index, group) in (0..).zip(&self.bind_groups) {
            pass.set_bind_group(index, group, &[]);
        }
        if let Some(bytes) = &self.immediates {
            pass.set_immediates(0, bytes);
        }
        pass.dispatch_workgroups(x, y, z);
    }
}

fn encode(steps: &[BoundPipeline], pass: &mut wgpu::ComputePass<'_>) {
    for step in steps {
        step.encode(pass, step.groups);
    }
}

fn key_of(subject: Subject) -> Result<Option<Configuration>, Failure> {
    match subject {
        Subject::Tuned(configuration) => Ok(Some(configuration.clone())),
        Subject::Reference(_) => Ok(None),
        Subject::Automatic => Err(Failure::Failed("wgpu cannot choose a size".into())),
    }
}

impl WgpuBackend {
    pub(super) fn new(plan: &Plan, adapter: &wgpu::Adapter, kernels: Kernels) -> Self {
        Self {
            plan: plan.clone(),
            adapter: adapter.clone(),
            kernels: Arc::new(kernels),
            integers: Integers::default(),
            open: None,
        }
    }

    fn open_device(&self) -> Result<Open, String> {
        announce("opening the device");
        let useful = Features::TIMESTAMP_QUERY
            | Features::IMMEDIATES
            | Features::SHADER_F16
            | Features::SHADER_F64
            | Features::SHADER_INT64
            | Features::SHADER_FLOAT32_ATOMIC
            | Features::FLOAT32_FILTERABLE
            | Features::BGRA8UNORM_STORAGE
            | Features::TEXTURE_FORMAT_16BIT_NORM
            | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
            | Features::TEXTURE_ATOMIC
            | Features::SUBGROUP
            | Features::SUBGROUP_BARRIER;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: self.adapter.features() & useful,
            required_limits: self.kernels.limits.clone(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(self.adapter.request_device(&descriptor))
            .map_err(|error| format!("cannot open the device: {}", describe_error(&error)))?;
        let gpu = Gpu::new(&device, &queue);
        let resources = DeviceData::new(&gpu, &self.plan, &self.kernels, self.integers)?;
        let (kernels, own_gpu) = (self.kernels.clone(), gpu.clone());
        let builds = Builds::new(crate::spare_cores(), move |configuration| {
            Ok(kernels.compile(Subject::Tuned(configuration), &own_gpu)?)
        });
        let storage = self
            .kernels
            .tuned_slots
            .iter()
            .filter(|slot| matches!(slot.kind, Kind::Storage { .. }));
        let storage_buffers =
            storage.map(|slot| (slot.group, slot.binding)).collect::<HashSet<_>>().len();
        let can_test_bounds =
            storage_buffers < device.limits().max_storage_buffers_per_shader_stage as usize;
        Ok(Open {
            builds,
            ready: HashMap::new(),
            resources,
            gpu,
            can_test_bounds,
            sightings: Sightings::default(),
        })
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
        plan: &Plan,
        kernels: &Kernels,
        subject: Subject,
    ) -> Result<Ready, Failure> {
        let built = match subject {
            Subject::Tuned(configuration) => self.builds.get(configuration)?,
            _ => &kernels.compile(subject, &self.gpu)?,
        };
        let mut steps = Vec::new();
        for step in built {
            steps.push(BoundPipeline::new(step, self.resources.bind(&self.gpu, plan, step, None)?));
        }
        let results = match subject {
            // A configuration that does not even bind an output has left it wrong.
            Subject::Tuned(_) => (0..plan.arguments.len()).collect(),
            _ => built
                .iter()
                .flat_map(|step| &step.footprint.slots)
                .map(|slot| slot.argument)
                .collect(),
        };
        // Some drivers compile a pipeline at its first dispatch. One of no workgroups gets that
        // done, so that the first real launch can be timed.
        self.gpu.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            steps.iter().for_each(|step| step.encode(&mut pass, [0; 3]));
        })?;
        let memory = built.iter().map(|step| step.footprint.memory).max().unwrap_or(0);
        Ok(Ready { steps, results, memory, watched: None })
    }

    /// Launches `steps` once from the contents that are loaded.
    fn run(&self, steps: &[BoundPipeline]) -> Result<(), Failure> {
        let record = |encoder: &mut wgpu::CommandEncoder| {
            self.resources.restore(encoder);
            encode(steps, &mut encoder.begin_compute_pass(&Default::default()));
        };
        self.gpu.submit(record).map(drop)
    }

    fn ready(&self, subject: Subject) -> Result<&Ready, Failure> {
        self.ready.get(&key_of(subject)?).ok_or(Failure::Fatal("it is not built".into()))
    }

    fn watch(&self, plan: &Plan, kernels: &Kernels, subject: Subject) -> Result<Watched, Failure> {
        let gpu = &self.gpu;
        let (mut steps, mut logs) = (Vec::new(), Vec::new());
        for mut draft in kernels.draft(subject).map_err(Failure::Failed)? {
            let log = draft.shader.watch(self.can_test_bounds).map_err(Failure::Failed)?;
            let built = draft.compile(gpu)?;
            let buffer = gpu.scoped(|| allocate(gpu, log.as_ref().map_or(0, Log::bytes)))?;
            let entry = |log: &Log| wgpu::BindGroupEntry {
                binding: log.binding,
                resource: buffer.as_entire_binding(),
            };
            let bind_groups = self.resources.bind(gpu, plan, &built, log.as_ref().map(entry))?;
            steps.push(BoundPipeline::new(&built, bind_groups));
            logs.extend(log.map(|log| (log, buffer, built.footprint.slots)));
        }
        Ok(Watched { steps, logs })
    }

    /// Launches `watched`, and fails if that writes outside a buffer.
    fn run_watched(&self, plan: &Plan, watched: &Watched, turn: u32) -> Result<Sightings, Failure> {
        for (log, buffer, _) in &watched.logs {
            let write = || self.gpu.queue().write_buffer(buffer, 0, &log.initial_contents(turn));
            self.gpu.scoped(write)?;
        }
        self.run(&watched.steps)?;
        let mut sightings = Sightings::default();
        for (log, buffer, slots) in &watched.logs {
            let contents = self.gpu.read(buffer)?;
            Log::add_sightings(&contents, &mut sightings);
            let Some((place, index)) = log.stray_write(&contents) else { continue };
            let is_there =
                |slot: &&Slot| (slot.group, slot.binding) == (place.group, place.binding);
            if let Some(slot) = slots.iter().find(is_there) {
                return Err(out_of_bounds(plan, slot.argument, (index as i32).into()));
            }
        }
        Ok(sightings)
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
        if self.plan.verifies && !open.can_test_bounds {
            let note = "the kernel uses every binding that the device has, so writes out of bounds \
                        cannot be caught";
            setup.notes.push(note.into());
        }
        setup.warm_up = WarmUp::None;
        setup.l2 = Some(self.plan.l2);
        setup.builders = crate::spare_cores();
        let role = |index| self.kernels.role_of(index).unwrap_or_default();
        Ok((setup, (0..self.plan.arguments.len()).map(role).collect()))
    }

    fn interfaces(&mut self, configuration: &Configuration) -> Result<Vec<Interface>, Failure> {
        self.kernels.interfaces(configuration).map_err(Failure::Failed)
    }

    fn workgroup_memory(&self, configuration: &Configuration) -> Option<u32> {
        Some(self.open.as_ref()?.ready(Subject::Tuned(configuration)).ok()?.memory)
    }

    fn close(&mut self) {
        self.open = None;
    }

    fn choose_integers(&mut self, integers: Integers) {
        self.integers = integers;
        self.close();
    }

    fn build(&mut self, subject: Subject) -> Result<(), Failure> {
        let key = key_of(subject)?;
        Self::on_device(&mut self.open, |open| {
            if !open.ready.contains_key(&key) {
                let ready = open.make_ready(&self.plan, &self.kernels, subject)?;
                open.ready.insert(key, ready);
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
        let bytes =
            slot.map(|slot| slot.initial_bytes(&self.plan, &self.plan.arguments, self.integers));
        Ok(bytes.transpose().map_err(Failure::Fatal)?.unwrap_or_default().into())
    }

    fn run(
        &mut self,
        subject: Subject,
        inputs: &Substitutes,
        outside: Outside,
    ) -> Result<Outputs, Failure> {
        let (plan, kernels) = (&self.plan, &self.kernels);
        Self::on_device(&mut self.open, |open| {
            if outside != Outside::Usual && open.ready(subject)?.watched.is_none() {
                let watched = open.watch(plan, kernels, subject)?;
                open.ready.entry(key_of(subject)?).and_modify(|own| own.watched = Some(watched));
            }
            open.resources.load(&open.gpu, plan, inputs)?;
            let ready = open.ready(subject)?;
            let sightings = match (&ready.watched, outside) {
                (Some(watched), Outside::Other(turn)) => open.run_watched(plan, watched, turn)?,
                _ => {
                    open.run(&ready.steps)?;
                    open.sightings
                }
            };
            let outputs = open.resources.read(&open.gpu, &ready.results);
            open.sightings = sightings;
            outputs
        })
    }

    fn sightings(&self) -> Sightings {
        self.open.as_ref().map(|open| open.sightings).unwrap_or_default()
    }

    fn time(&mut self, subject: Subject, repeats: u32, timer: Timer) -> Result<Duration, Failure> {
        Self::on_device(&mut self.open, |open| {
            open.resources.load(&open.gpu, &self.plan, Substitutes::NONE)
        })?;
        let open = self.open.as_ref().ok_or_else(not_open)?;
        let ready = open.ready(subject)?;
        let mut reset = |encoder: &mut wgpu::CommandEncoder| open.resources.reset(encoder);
        let reset = open.resources.has_reset().then_some(&mut reset as &mut dyn FnMut(&mut _));
        open.gpu.time(repeats, timer, reset, &mut |pass| encode(&ready.steps, pass))
    }
}
