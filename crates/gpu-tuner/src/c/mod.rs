//! The back end for sources in C, which OpenCL and CUDA share.
//!
//! It builds configurations, holds the arguments, restores and guards buffers, and launches. An API
//! adds only what [`Device`] asks for.
#![allow(unsafe_code)]

mod arguments;
mod backend;
mod buffer;
mod build;
mod declarations;
mod image;
mod interface;
mod kernel_tuner;
mod macros;
mod parameters;
mod redefinitions;

use std::sync::Arc;

use crate::Setup;
use crate::queue::{Enqueue, NdRange, Queue};
pub(crate) use backend::CBackend;
pub(crate) use build::{Build, Order, Recipe, Recipes};
pub(crate) use declarations::built_in;
use hwid_core::text::memory;
use hwid_core::{Configuration, WorkgroupLimits};
pub(crate) use image::{Image, ImageType, Opaque};
pub(crate) use interface::{Inquiry, positions_for};
pub(crate) use parameters::{AddressSpace, ImageAccess, Kernel, Parameter, Signature, usages};

use crate::plan::{Contents, Filter, Plan, Texture};
use crate::run::Limits;
use tuner_engine::Axis;

pub(crate) type Buffer<D> = <<D as Device>::Queue as Queue>::Buffer;
/// Builds on any thread.
pub(crate) type Compiler<K> =
    Arc<dyn Fn(&Recipe, &Order) -> Result<Build<K>, String> + Send + Sync>;
/// Each after what messages call its argument.
pub(crate) type Values<'a, D> = Vec<(String, Value<'a, Buffer<D>>)>;
/// A kernel that has its arguments.
pub(crate) type Bound<'a, D> = Box<dyn Enqueue<<D as Device>::Queue> + 'a>;

/// An open device of one API. The error of each method is the driver's message.
pub(crate) trait Device: Send + Sized + 'static {
    type Queue: Queue;
    type Kernel: Kernel;

    /// Whether the driver can choose the size of a workgroup.
    const CHOOSES_SIZE: bool;

    fn queue(&self) -> &Self::Queue;

    fn compiler(&self) -> Compiler<Self::Kernel>;

    fn room(&self) -> Result<Room, String>;

    /// The `len` bytes of `whole` from `offset` on, for as long as that is kept.
    fn part(&self, whole: &Buffer<Self>, offset: usize, len: usize)
    -> Result<Buffer<Self>, String>;

    /// An image that holds anything at first.
    fn image(
        &self,
        _texture: &Texture,
        _image_type: ImageType,
        _is_written: bool,
    ) -> Result<Box<dyn Image<Self::Queue>>, String> {
        Err("this API has no images".into())
    }

    fn sampler(&self, _filter: Filter) -> Result<Box<dyn Opaque>, String> {
        Err("this API has no samplers".into())
    }

    /// What is known once `kernel` is built.
    fn setup(&self, kernel: &Self::Kernel) -> Result<Setup, String>;

    /// Refuses a launch for which the plan lacks something that is no parameter.
    fn check_fit(
        _spec: &Plan,
        _kernel: &Self::Kernel,
        _positions: &[usize],
        _configuration: &Configuration,
        _range: NdRange,
    ) -> Result<(), String> {
        Ok(())
    }

    /// Call this after a launch. A variable of the module that it has changed is no argument, so it
    /// could carry one configuration's results into another's.
    fn check_leaves_no_state(&self, _kernel: &Self::Kernel) -> Result<(), String> {
        Ok(())
    }

    /// Gives `kernel` these values. It also refuses a launch over `range` that the driver would refuse less clearly.
    fn bind<'a>(
        &'a self,
        kernel: &'a Self::Kernel,
        values: &Values<Self>,
        range: Option<NdRange>,
    ) -> Result<Bound<'a, Self>, String>;
}

/// What a device's memory allows, in bytes.
pub(crate) struct Room {
    pub available: u64,
    pub largest_buffer: u64,
    /// What the offset of a [part](Device::part) must be a multiple of.
    pub alignment: usize,
}

/// What a kernel is given for one argument.
pub(crate) enum Value<'a, Buffer> {
    Bytes(&'a [u8]),
    /// So many bytes of the workgroup's memory.
    Local(usize),
    Buffer(&'a Buffer),
    /// The contents of the module's variable with this name.
    Symbol(&'a str, &'a [u8]),
}

/// Axes that have one macro are tied.
pub(crate) fn axes(plan: &Plan) -> [Axis; 3] {
    let defines = &plan.size_defines;
    let first_with_its_macro =
        |axis| defines.iter().position(|name| Some(name) == defines.get(axis));
    std::array::from_fn(|axis| Axis::Tuned(first_with_its_macro(axis).unwrap_or(axis)))
}

/// A device's `limits`, with only the workgroup's size cut down to those `wanted`.
pub(crate) fn limits_within(mut limits: WorkgroupLimits, wanted: Limits) -> WorkgroupLimits {
    if wanted == Limits::WebGpu {
        let most = WorkgroupLimits::WEBGPU;
        limits.max_size =
            std::array::from_fn(|axis| limits.max_size[axis].min(most.max_size[axis]));
        limits.max_invocations = limits.max_invocations.min(most.max_invocations);
    }
    limits
}

/// A device's memory, in bytes.
pub(crate) struct Capacity {
    pub global: u64,
    pub largest_buffer: u64,
    pub local: u64,
}

/// Refuses arguments that are past a device's memory, before any are made.
pub(crate) fn check_memory(plan: &Plan, capacity: Capacity) -> Result<(), String> {
    let (mut global, mut largest, mut local) = (0u64, 0, 0u64);
    for argument in &plan.arguments {
        if matches!(argument.contents, Contents::Local) {
            local = local.saturating_add(argument.bytes());
        } else {
            global = global.saturating_add(argument.bytes());
            largest = largest.max(argument.bytes());
        }
    }
    let needs = [
        ("its arguments need", global, capacity.global),
        ("its largest argument needs", largest, capacity.largest_buffer),
        ("its `local_bytes` need", local, capacity.local),
    ];
    for (what, need, limit) in needs {
        if need > limit {
            let (need, limit) = (memory(need), memory(limit));
            return Err(format!("{what} {need} of memory, past the device's limit of {limit}"));
        }
    }
    Ok(())
}
