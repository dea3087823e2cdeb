//! A plan's arguments on the device.

use std::num::NonZeroU64;

use super::super::common::{Gpu, Resource, Saved};
use crate::{Failure, L2Cache};
use wgpu::{BindingResource, BufferUsages};

use super::bindings::{Kind, Slot};
use super::kernels::Kernels;
use super::pipeline::Pipeline;
use super::textures;
use crate::plan::Plan;
use crate::plan::{Argument, Contents};
use crate::run::{FLUSH_BYTES, Outputs};
use crate::run::{Integers, Substitutes};
use hwid_process::worker::announce;

/// One entry for each argument that all pipelines share. Numbers that a kernel only reads are not
/// among them, since each pipeline may lay them out in its own way or give them its own values.
pub(super) struct DeviceData {
    shared: Vec<Option<Shared>>,
    /// What is cleared to empty the L2 cache, if the plan wants that cold.
    flush: Option<wgpu::Buffer>,
    integers: Integers,
}

struct Shared {
    resource: Resource,
    /// `None` unless a kernel can write it.
    origin: Option<Restoration>,
    /// Whether the tuned kernel can see what it holds.
    is_read: bool,
    /// Whether it has been given other contents than its initial ones for the next launch.
    has_other_data: bool,
}

/// Where the initial contents come back from.
enum Restoration {
    Zeros(wgpu::Buffer),
    Copy(Saved),
}

/// What one binding of a pipeline is given.
enum BoundResource {
    /// So many bytes at the start of a buffer, or else all of it.
    Buffer(wgpu::Buffer, Option<NonZeroU64>),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

impl Shared {
    fn restore(&self, encoder: &mut wgpu::CommandEncoder) {
        match &self.origin {
            Some(Restoration::Zeros(buffer)) => encoder.clear_buffer(buffer, 0, None),
            Some(Restoration::Copy(saved)) => saved.restore(encoder),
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

fn too_large(cause: Failure) -> Failure {
    Failure::Failed(format!("the device has too little memory for its arguments: {cause}"))
}

/// An empty buffer or texture that fits each of `slots`, of which there is at least one.
fn create(gpu: &Gpu, plan: &Plan, slots: &[&Slot]) -> Result<Resource, Failure> {
    let Some(texture) = &plan.arguments[slots[0].argument].texture else {
        return gpu.scoped(|| Resource::Buffer(allocate(gpu, slots[0].bytes))).map_err(too_large);
    };
    let mut uses = Vec::new();
    for slot in slots {
        if let Kind::Texture(image) = slot.kind {
            uses.push(image);
        }
    }
    let created =
        gpu.scoped(|| textures::create(gpu.device(), texture, &uses).map_err(Failure::Failed));
    let label = plan.label_of(slots[0].argument);
    created
        .flatten()
        .map(Resource::Texture)
        .map_err(|cause| Failure::Failed(format!("{label}: {cause}")))
}

impl DeviceData {
    pub(super) fn new(
        gpu: &Gpu,
        plan: &Plan,
        kernels: &Kernels,
        integers: Integers,
    ) -> Result<Self, Failure> {
        let mut flush = None;
        if plan.l2 == L2Cache::Cold {
            let bytes = FLUSH_BYTES.min(gpu.device().limits().max_buffer_size);
            flush = Some(gpu.scoped(|| allocate(gpu, bytes)).map_err(too_large)?);
        }
        // wgpu does not tell a device's memory, so it is asked for everything before any data is
        // made.
        let mut created = Vec::new();
        for (index, argument) in plan.arguments.iter().enumerate() {
            let slots: Vec<&Slot> = kernels.slots().filter(|slot| slot.argument == index).collect();
            let is_written = slots.iter().any(|slot| slot.role.is_output);
            if is_written && argument.varies() {
                let cause =
                    "its values differ between configurations, so its binding must be read-only";
                return Err(Failure::Failed(format!("{}: {cause}", plan.label_of(index))));
            }
            if let Some(&slot) = slots.first()
                && (is_written || argument.is_buffer())
            {
                created.push((create(gpu, plan, &slots)?, slot, is_written));
            }
        }

        let mut shared: Vec<_> = plan.arguments.iter().map(|_| None).collect();
        for (resource, slot, is_written) in created {
            announce("making its data");
            // wgpu starts everything as zeros.
            let is_zero = matches!(plan.arguments[slot.argument].contents, Contents::Zero);
            if !is_zero {
                upload(
                    gpu,
                    &resource,
                    &slot
                        .initial_bytes(plan, &plan.arguments, integers)
                        .map_err(Failure::Failed)?,
                )?;
            }
            let origin = match &resource {
                _ if !is_written => None,
                Resource::Buffer(buffer) if is_zero => Some(Restoration::Zeros(buffer.clone())),
                _ => Some(Restoration::Copy(gpu.save(&resource).map_err(too_large)?)),
            };
            let is_read = kernels.role_of(slot.argument).is_some_and(|role| !role.is_only_written);
            shared[slot.argument] =
                Some(Shared { resource, origin, is_read, has_other_data: false });
        }
        Ok(Self { shared, flush, integers })
    }

    /// Bind groups belong to one pipeline, because its layout is derived from its shader. `extra`
    /// is one more entry for group 0.
    pub(super) fn bind(
        &self,
        gpu: &Gpu,
        plan: &Plan,
        built: &Pipeline,
        extra: Option<wgpu::BindGroupEntry<'_>>,
    ) -> Result<Vec<wgpu::BindGroup>, Failure> {
        let mut slots: Vec<_> = built.footprint.slots.iter().collect();
        slots.retain(|slot| slot.kind != Kind::Immediate);
        let mut bound = Vec::new();
        for slot in &slots {
            bound.push(gpu.scoped(|| self.bound(gpu, plan, slot, &built.footprint.arguments))??);
        }
        let group = |index: u32| {
            let mut entries = Vec::new();
            if index == 0 {
                entries.extend(extra.clone());
            }
            for (slot, bound) in slots.iter().zip(&bound).filter(|(slot, _)| slot.group == index) {
                let resource = match bound {
                    BoundResource::Buffer(buffer, size) => {
                        BindingResource::Buffer(wgpu::BufferBinding {
                            buffer,
                            offset: 0,
                            size: *size,
                        })
                    }
                    BoundResource::Texture(view) => BindingResource::TextureView(view),
                    BoundResource::Sampler(sampler) => BindingResource::Sampler(sampler),
                };
                entries.push(wgpu::BindGroupEntry { binding: slot.binding, resource });
            }
            let layout = &built.pipeline.get_bind_group_layout(index);
            gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            })
        };
        let count =
            slots.last().map_or(extra.iter().len() as u32, |slot| slot.group.saturating_add(1));
        let count = count.min(gpu.device().limits().max_bind_groups);
        gpu.scoped(|| (0..count).map(group).collect())
    }

    /// `arguments` are the plan's, as they are in one configuration.
    fn bound(
        &self,
        gpu: &Gpu,
        plan: &Plan,
        slot: &Slot,
        arguments: &[Argument],
    ) -> Result<BoundResource, Failure> {
        let argument = &arguments[slot.argument];
        if let Contents::Sampler(filter) = argument.contents {
            return Ok(BoundResource::Sampler(textures::sampler(gpu.device(), filter)));
        }
        match (self.shared[slot.argument].as_ref().map(|shared| &shared.resource), slot.kind) {
            (Some(Resource::Texture(texture)), Kind::Texture(image)) => {
                let dimension = Some(image.view_dimension());
                let descriptor = wgpu::TextureViewDescriptor { dimension, ..Default::default() };
                Ok(BoundResource::Texture(texture.create_view(&descriptor)))
            }
            (Some(Resource::Buffer(buffer)), _) => {
                // This makes `arrayLength` the length that the plan gives this configuration.
                let own_len = NonZeroU64::new(argument.bytes().next_multiple_of(4));
                Ok(BoundResource::Buffer(
                    buffer.clone(),
                    if argument.is_fixed() { None } else { own_len },
                ))
            }
            _ => {
                let buffer = allocate(gpu, slot.bytes);
                gpu.queue().write_buffer(
                    &buffer,
                    0,
                    &slot.initial_bytes(plan, arguments, self.integers).map_err(Failure::Failed)?,
                );
                Ok(BoundResource::Buffer(buffer, None))
            }
        }
    }

    /// Uploads `inputs`, and the initial contents of whatever had other data before.
    pub(super) fn load(
        &mut self,
        gpu: &Gpu,
        plan: &Plan,
        inputs: &Substitutes,
    ) -> Result<(), Failure> {
        for (position, shared) in self.shared.iter_mut().enumerate() {
            let Some(shared) = shared else { continue };
            let other = inputs.get(position);
            let had_other_data = std::mem::replace(&mut shared.has_other_data, other.is_some());
            if let Some(contents) = other {
                upload(gpu, &shared.resource, contents)?;
            } else if had_other_data {
                let initial =
                    plan.initial_bytes(position, &plan.arguments[position], self.integers);
                upload(gpu, &shared.resource, &initial.map_err(Failure::Failed)?)?;
            }
        }
        Ok(())
    }

    /// Gives all that a kernel can write its initial contents, unless other data has been loaded.
    pub(super) fn restore(&self, encoder: &mut wgpu::CommandEncoder) {
        for shared in self.shared.iter().flatten().filter(|shared| !shared.has_other_data) {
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
        // once a word or a texel of its own has been there and back.
        match self.shared.iter().flatten().next().map(|shared| &shared.resource) {
            Some(Resource::Buffer(buffer)) => {
                encoder.copy_buffer_to_buffer(buffer, 0, flush, 0, 4);
                encoder.copy_buffer_to_buffer(flush, 0, buffer, 0, 4);
            }
            Some(Resource::Texture(texture)) => {
                let there = wgpu::TexelCopyBufferInfo { buffer: flush, layout: Default::default() };
                let one_texel = wgpu::Extent3d::default();
                encoder.copy_texture_to_buffer(texture.as_image_copy(), there, one_texel);
                encoder.copy_buffer_to_texture(there, texture.as_image_copy(), one_texel);
            }
            None => {}
        }
    }

    /// The contents of all that any kernel can write, of the arguments at `positions`.
    pub(super) fn read(&self, gpu: &Gpu, positions: &[usize]) -> Result<Outputs, Failure> {
        let mut outputs = vec![None; self.shared.len()];
        for &position in positions {
            if let Some(Shared { resource, origin: Some(_), .. }) = &self.shared[position] {
                outputs[position] = Some(gpu.read_resource(resource)?);
            }
        }
        Ok(outputs)
    }
}

fn upload(gpu: &Gpu, resource: &Resource, bytes: &[u8]) -> Result<(), Failure> {
    let write = |_: &mut _| match resource {
        Resource::Buffer(buffer) => gpu.queue().write_buffer(buffer, 0, bytes),
        Resource::Texture(texture) => textures::upload(gpu.queue(), texture, bytes),
    };
    gpu.submit(write).map(drop)
}
