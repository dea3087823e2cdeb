//! A spec's arguments on the device.

use gpu_tuner::L2Cache;
use gpu_tuner::wgpu31::Gpu;
use wgpu::BufferUsages;

use super::bindings::Slot;
use super::pipeline::{Kernels, Pipeline};
use crate::Spec;
use crate::process::announce;
use crate::run::{FLUSH_BYTES, Outputs};
use crate::spec::Contents;

/// One entry for each argument that all pipelines share. Numbers that a kernel only reads are not
/// among them, since each pipeline may lay them out in its own way or give them its own values.
pub(super) struct Buffers {
    shared: Vec<Option<Shared>>,
    /// What is cleared to empty the L2 cache, if the spec wants that cold.
    flush: Option<wgpu::Buffer>,
}

struct Shared {
    buffer: wgpu::Buffer,
    /// `None` unless a kernel can write it.
    origin: Option<Origin>,
    /// Whether the tuned kernel can see what it holds.
    is_read: bool,
}

/// Where a buffer's initial contents come back from.
enum Origin {
    Zeros,
    Copy(wgpu::Buffer),
}

impl Shared {
    fn restore(&self, encoder: &mut wgpu::CommandEncoder) {
        match &self.origin {
            Some(Origin::Zeros) => encoder.clear_buffer(&self.buffer, 0, None),
            Some(Origin::Copy(copy)) => {
                encoder.copy_buffer_to_buffer(copy, 0, &self.buffer, 0, self.buffer.size());
            }
            None => {}
        }
    }
}

pub(super) fn allocate(gpu: &Gpu, size: u64) -> wgpu::Buffer {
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
        let too_large =
            |cause| format!("the device has too little memory for its arguments: {cause}");
        let mut flush = None;
        if spec.l2 == L2Cache::Cold {
            let bytes = FLUSH_BYTES.min(gpu.device().limits().max_buffer_size);
            flush = Some(gpu.scoped(|| allocate(gpu, bytes)).map_err(too_large)?);
        }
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
                origin: is_written.then(|| match argument.contents {
                    Contents::Zero => Origin::Zeros,
                    _ => Origin::Copy(allocate(gpu, slot.bytes)),
                }),
                is_read: kernels
                    .tuned_slots
                    .iter()
                    .any(|own| own.argument == index && !own.role.is_only_written),
            });
            buffers.push(Some((allocated.map_err(too_large)?, *slot)));
        }

        for (shared, slot) in buffers.iter().flatten() {
            announce("making its data");
            let target = match &shared.origin {
                Some(Origin::Zeros) => continue,
                Some(Origin::Copy(copy)) => copy,
                None => &shared.buffer,
            };
            let bytes = slot.initial_bytes(spec, &spec.arguments)?;
            gpu.submit(|_| gpu.queue().write_buffer(target, 0, &bytes))?;
        }
        let shared = buffers.into_iter().map(|entry| Some(entry?.0)).collect();
        Ok(Self { shared, flush })
    }

    /// Bind groups belong to one pipeline, because its layout is derived from its shader. `extra`
    /// is one more entry for group 0.
    pub(super) fn bind(
        &self,
        gpu: &Gpu,
        spec: &Spec,
        built: &Pipeline,
        extra: Option<wgpu::BindGroupEntry<'_>>,
    ) -> Result<Vec<wgpu::BindGroup>, String> {
        let mut bound = Vec::new();
        for slot in &built.slots {
            let buffer = match &self.shared[slot.argument] {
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
            let mut entries = Vec::from_iter(extra.clone().filter(|_| index == 0));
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
        let count = built
            .slots
            .last()
            .map_or(extra.iter().len() as u32, |slot| slot.group.saturating_add(1));
        let count = count.min(gpu.device().limits().max_bind_groups);
        gpu.scoped(|| (0..count).map(group).collect())
    }

    /// Gives every buffer that a kernel can write its initial contents.
    pub(super) fn restore(&self, encoder: &mut wgpu::CommandEncoder) {
        for shared in self.shared.iter().flatten() {
            shared.restore(encoder);
        }
    }

    /// Whether [`Self::reset`] does anything.
    pub(super) fn has_reset(&self) -> bool {
        let is_in_place = |shared: &Shared| shared.is_read && shared.origin.is_some();
        self.flush.is_some() || self.shared.iter().flatten().any(is_in_place)
    }

    /// Prepares a timed launch. What the kernel never reads cannot change its time, so that is left
    /// as the last launch wrote it.
    pub(super) fn reset(&self, encoder: &mut wgpu::CommandEncoder) {
        for shared in self.shared.iter().flatten().filter(|shared| shared.is_read) {
            shared.restore(encoder);
        }
        let Some(flush) = &self.flush else { return };
        encoder.clear_buffer(flush, 0, None);
        // The kernel does not use that buffer, so it could run beside the clearing. It has to wait
        // once a word of one of its own has been there and back.
        if let Some(Shared { buffer, .. }) = self.shared.iter().flatten().next() {
            encoder.copy_buffer_to_buffer(buffer, 0, flush, 0, 4);
            encoder.copy_buffer_to_buffer(flush, 0, buffer, 0, 4);
        }
    }

    /// The contents of each buffer that any kernel can write, of the arguments at `positions`.
    pub(super) fn read(&self, gpu: &Gpu, positions: &[usize]) -> Result<Outputs, String> {
        let mut outputs = vec![None; self.shared.len()];
        for &position in positions {
            if let Some(Shared { buffer, origin: Some(_), .. }) = &self.shared[position] {
                outputs[position] = Some(gpu.read(buffer)?);
            }
        }
        Ok(outputs)
    }
}
