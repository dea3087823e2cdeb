//! A spec's arguments on the device.

use gpu_tuner::wgpu31::Gpu;
use wgpu::BufferUsages;

use super::bindings::Slot;
use super::pipeline::{Kernels, Pipeline};
use crate::Spec;
use crate::process::announce;
use crate::run::Outputs;

/// One entry for each argument that all pipelines share. Numbers that a kernel only reads are not
/// among them, since each pipeline may lay them out in its own way or give them its own values.
pub(super) struct Buffers(Vec<Option<Shared>>);

struct Shared {
    buffer: wgpu::Buffer,
    /// If any kernel can write it, a copy to restore it from.
    pristine: Option<wgpu::Buffer>,
}

fn allocate(gpu: &Gpu, size: u64) -> wgpu::Buffer {
    let usage = BufferUsages::STORAGE
        | BufferUsages::UNIFORM
        | BufferUsages::COPY_SRC
        | BufferUsages::COPY_DST;
    let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    gpu.device().create_buffer(&descriptor)
}

impl Buffers {
    pub(super) fn new(gpu: &Gpu, spec: &Spec, kernels: &Kernels) -> Result<Self, String> {
        // wgpu does not tell a device's memory, so it is asked for everything before any data is
        // made.
        let mut buffers = Vec::new();
        for (index, argument) in spec.arguments.iter().enumerate() {
            let slots: Vec<&Slot> = kernels.slots().filter(|slot| slot.argument == index).collect();
            let is_written = slots.iter().any(|slot| slot.role.is_output);
            if is_written && argument.varies() {
                let cause =
                    "its values differ between configurations, so its binding must be read-only";
                return Err(format!("argument {}: {cause}", index + 1));
            }
            let Some(slot) = slots.first().filter(|_| is_written || argument.is_buffer()) else {
                buffers.push(None);
                continue;
            };
            let allocated = gpu.scoped(|| Shared {
                buffer: allocate(gpu, slot.bytes),
                pristine: is_written.then(|| allocate(gpu, slot.bytes)),
            });
            let too_large =
                |cause| format!("the device has too little memory for its arguments: {cause}");
            buffers.push(Some((allocated.map_err(too_large)?, *slot)));
        }

        for (shared, slot) in buffers.iter().flatten() {
            announce("making its data");
            let bytes = slot.initial_bytes(spec, &spec.arguments)?;
            let target = shared.pristine.as_ref().unwrap_or(&shared.buffer);
            gpu.submit(|_| gpu.queue().write_buffer(target, 0, &bytes))?;
        }
        Ok(Self(buffers.into_iter().map(|entry| Some(entry?.0)).collect()))
    }

    /// Bind groups belong to one pipeline, because its layout is derived from its shader.
    pub(super) fn bind(
        &self,
        gpu: &Gpu,
        spec: &Spec,
        built: &Pipeline,
    ) -> Result<Vec<wgpu::BindGroup>, String> {
        let mut bound = Vec::new();
        for slot in &built.slots {
            let buffer = match &self.0[slot.argument] {
                Some(shared) => shared.buffer.clone(),
                None => {
                    let bytes = slot.initial_bytes(spec, &built.arguments)?;
                    let buffer = gpu.scoped(|| allocate(gpu, slot.bytes))?;
                    gpu.scoped(|| gpu.queue().write_buffer(&buffer, 0, &bytes))?;
                    buffer
                }
            };
            bound.push((slot, buffer));
        }
        let group = |index: u32| {
            let mut entries = Vec::new();
            for (slot, buffer) in bound.iter().filter(|(slot, _)| slot.group == index) {
                let resource = buffer.as_entire_binding();
                entries.push(wgpu::BindGroupEntry { binding: slot.binding, resource });
            }
            let layout = &built.pipeline.get_bind_group_layout(index);
            gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            })
        };
        let count = built.slots.last().map_or(0, |slot| slot.group.saturating_add(1));
        let count = count.min(gpu.device().limits().max_bind_groups);
        gpu.scoped(|| (0..count).map(group).collect())
    }

    pub(super) fn restore(&self, encoder: &mut wgpu::CommandEncoder) {
        for Shared { buffer, pristine } in self.0.iter().flatten() {
            if let Some(pristine) = pristine {
                encoder.copy_buffer_to_buffer(pristine, 0, buffer, 0, buffer.size());
            }
        }
    }

    /// The contents of each buffer that any kernel can write, of the arguments at `positions`.
    pub(super) fn read(&self, gpu: &Gpu, positions: &[usize]) -> Result<Outputs, String> {
        let mut outputs = vec![None; self.0.len()];
        for &position in positions {
            if let Some(Shared { buffer, pristine: Some(_) }) = &self.0[position] {
                outputs[position] = Some(gpu.read(buffer)?);
            }
        }
        Ok(outputs)
    }
}
