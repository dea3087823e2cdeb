//! Runs a spec's WGSL on a device of its own.

use std::rc::Rc;
use std::time::Duration;

use hwid_core::text::memory;
use tuner_cache::{Timer, WorkgroupSize};
use wgpu::{BufferUsages, Features};

use super::PassRunner;
use super::bindings::Slot;
use super::gpu::{Gpu, describe};
use super::shader::Shader;
use crate::spec::{Backend, Outputs, Role};
use crate::{Failure, Job, Language, Runner, Setup, Spec, TuneError};

/// A job that tunes a WGSL spec on `adapter`. On a cache miss it opens a device with the adapter's
/// full limits.
///
/// # Errors
///
/// [`TuneError::Spec`] if the WGSL is invalid, an argument does not match its binding, the size
/// cannot be set safely, or a buffer or the default size is past the adapter's limits.
pub fn spec_job(spec: &Spec, adapter: &wgpu::Adapter) -> Result<Job<'static>, TuneError> {
    let make = || {
        spec.check_language(Language::Wgsl)?;
        let (shader, kernel) = Shader::new(spec)?;
        let limits = adapter.limits();
        shader.slots.iter().try_for_each(|slot| check_size(slot, &limits))?;
        let backend = SpecBackend { adapter: adapter.clone(), shader: Rc::new(shader), open: None };
        spec.job(
            kernel,
            &forge_profile::wgpu31::target(adapter),
            forge_profile::wgpu31::workgroup_limits(&limits),
            backend,
        )
    };
    make().map_err(|cause| spec.error(cause))
}

fn check_size(slot: &Slot, limits: &wgpu::Limits) -> Result<(), String> {
    let binding = if slot.is_uniform {
        limits.max_uniform_buffer_binding_size
    } else {
        limits.max_storage_buffer_binding_size
    };
    match binding.min(limits.max_buffer_size) {
        limit if slot.bytes <= limit => Ok(()),
        limit => Err(format!(
            "argument {} needs {} of memory, past the device's limit of {} for one binding",
            slot.argument + 1,
            memory(slot.bytes),
            memory(limit)
        )),
    }
}

struct SpecBackend {
    adapter: wgpu::Adapter,
    shader: Rc<Shader>,
    open: Option<Open>,
}

struct Open {
    gpu: Gpu,
    runner: PassRunner<'static, Built>,
    /// For each argument, its buffer if the kernel can write it.
    outputs: Vec<Option<wgpu::Buffer>>,
}

/// Bind groups belong to one pipeline when its layout is derived.
type Built = (wgpu::ComputePipeline, Vec<wgpu::BindGroup>);

/// A slot's buffer and, if the kernel can write it, a copy to restore it from.
type Buffers = (wgpu::Buffer, Option<wgpu::Buffer>);

impl SpecBackend {
    fn open_device(&self) -> Result<Gpu, String> {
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
            .map_err(|error| format!("cannot open the device: {}", describe(&error)))?;
        Ok(Gpu { device, queue })
    }

    fn opened(
        &mut self,
        size: Option<WorkgroupSize>,
    ) -> Result<(&mut Open, WorkgroupSize), Failure> {
        self.open
            .as_mut()
            .zip(size)
            .ok_or(Failure::Failed("wgpu needs an open device and a size".into()))
    }
}

fn allocate(gpu: &Gpu, slot: &Slot) -> Buffers {
    let copies = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    let usage = if slot.is_uniform { BufferUsages::UNIFORM } else { BufferUsages::STORAGE };
    (
        gpu.buffer(slot.bytes, usage | copies),
        slot.role.is_output.then(|| gpu.buffer(slot.bytes, copies)),
    )
}

fn build(
    device: &wgpu::Device,
    shader: &Shader,
    buffers: &[Buffers],
    size: WorkgroupSize,
) -> Built {
    let pipeline = shader.pipeline(device, size);
    let group = |index: u32| {
        let members = shader.slots.iter().zip(buffers).filter(|(slot, _)| slot.group == index);
        let entries: Vec<_> = members
            .map(|(slot, (buffer, _))| wgpu::BindGroupEntry {
                binding: slot.binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(index),
            entries: &entries,
        })
    };
    let count = shader
        .slots
        .last()
        .map_or(0, |slot| slot.group.saturating_add(1).min(device.limits().max_bind_groups));
    let groups = (0..count).map(group).collect();
    (pipeline, groups)
}

impl Backend for SpecBackend {
    fn open(
        &mut self,
        spec: &Spec,
        _: Option<WorkgroupSize>,
        initial: &dyn Fn(usize) -> Result<Vec<u8>, String>,
    ) -> Result<(Setup, Vec<Role>), String> {
        let (gpu, shader) = (self.open_device()?, self.shader.clone());
        // wgpu does not tell a device's memory, so ask it for everything before making any data.
        let buffers: Rc<[Buffers]> =
            gpu.scoped(|| shader.slots.iter().map(|slot| allocate(&gpu, slot)).collect()).map_err(
                |cause| format!("the device has too little memory for its arguments: {cause}"),
            )?;
        let mut outputs = vec![None; spec.arguments.len()];
        let mut roles = vec![Role::default(); spec.arguments.len()];
        for (slot, (buffer, pristine)) in shader.slots.iter().zip(buffers.iter()) {
            let bytes = slot.laid_out.clone().map_or_else(|| initial(slot.argument), Ok)?;
            gpu.submit(|_| gpu.queue.write_buffer(pristine.as_ref().unwrap_or(buffer), 0, &bytes))?;
            roles[slot.argument] = slot.role;
            outputs[slot.argument] = slot.role.is_output.then(|| buffer.clone());
        }
        let (device, to_bind, items) = (gpu.device.clone(), buffers.clone(), spec.items);
        let encode = move |pass: &mut wgpu::ComputePass<'_>,
                           (pipeline, groups): &Built,
                           size: WorkgroupSize| {
            let [x, y, z] = size.groups(items);
            pass.set_pipeline(pipeline);
            (0..).zip(groups).for_each(|(index, group)| pass.set_bind_group(index, group, &[]));
            pass.dispatch_workgroups(x, y, z);
        };
        let runner = PassRunner::new(
            &gpu.device,
            &gpu.queue,
            move |size| build(&device, &shader, &to_bind, size),
            encode,
        )
        .with_reset(move |encoder| {
            for (buffer, pristine) in buffers.iter() {
                pristine.iter().for_each(|pristine| {
                    encoder.copy_buffer_to_buffer(pristine, 0, buffer, 0, buffer.size())
                });
            }
        });
        Ok((self.open.insert(Open { gpu, runner, outputs }).runner.set_up()?, roles))
    }

    fn run(&mut self, size: Option<WorkgroupSize>) -> Result<Outputs, Failure> {
        let (open, size) = self.opened(size)?;
        open.runner.check(size)?;
        let read =
            |buffer: &Option<_>| buffer.as_ref().map(|buffer| open.gpu.read(buffer)).transpose();
        open.outputs.iter().map(read).collect::<Result<_, _>>().map_err(Failure::Failed)
    }

    fn time(
        &mut self,
        size: Option<WorkgroupSize>,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        let (open, size) = self.opened(size)?;
        open.runner.time(size, repeats, timer)
    }
}
