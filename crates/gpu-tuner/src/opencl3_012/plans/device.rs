//! An OpenCL device, as the back end for C uses it.

use std::sync::Arc;

use crate::Setup;
use crate::opencl3_012::Owned;
use crate::opencl3_012::commands::kernel_setup;
use crate::queue::NdRange;
use hwid_core::text::memory;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{CL_MEM_READ_WRITE, ClMem};

use super::images::{OwnImage, OwnSampler};
use super::program;
use crate::c::{Bound, Buffer, Compiler, Device, Image, ImageType, Opaque, Room, Value, Values};
use crate::plan::{Filter, Texture};

/// A context of the tuner's own.
pub(super) struct OwnContext {
    queue: Owned<CommandQueue>,
    context: Arc<Owned<Context>>,
    device: opencl3::device::Device,
}

impl OwnContext {
    pub(super) fn open(device: opencl3::device::Device) -> Result<Self, String> {
        let context = Arc::new(Owned::new(Context::from_device(&device)?));
        // The newer call is missing from OpenCL 1.2, which is all that macOS has.
        #[allow(deprecated)]
        let queue = Owned::new(CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?);
        Ok(Self { queue, context, device })
    }

    /// Some drivers abort on too much local memory, rather than refuse the launch.
    fn check_local_memory(&self, kernel: &Kernel) -> Result<(), String> {
        match (kernel.get_local_mem_size(self.device.id()), self.device.local_mem_size()) {
            (Ok(need), Ok(limit)) if need > limit => Err(format!(
                "it needs {} of local memory, past the device's {}",
                memory(need),
                memory(limit)
            )),
            _ => Ok(()),
        }
    }
}

impl Device for OwnContext {
    type Queue = CommandQueue;
    type Kernel = Owned<Kernel>;

    const CHOOSES_SIZE: bool = true;

    fn queue(&self) -> &CommandQueue {
        &self.queue
    }

    fn compiler(&self) -> Compiler<Self::Kernel> {
        let context = self.context.clone();
        Arc::new(move |recipe, order| program::build(&context, recipe, order))
    }

    fn room(&self) -> Result<Room, String> {
        Ok(Room {
            available: self.device.global_mem_size()?,
            largest_buffer: self.device.max_mem_alloc_size()?,
            alignment: self.device.mem_base_addr_align()? as usize / 8,
        })
    }

    fn part(
        &self,
        whole: &Buffer<Self>,
        offset: usize,
        len: usize,
    ) -> Result<Buffer<Self>, String> {
        // SAFETY: the driver checks the region.
        Ok(Owned::new(unsafe { whole.create_sub_buffer(CL_MEM_READ_WRITE, offset, len) }?))
    }

    fn image(
        &self,
        texture: &Texture,
        image_type: ImageType,
        is_written: bool,
    ) -> Result<Box<dyn Image<CommandQueue>>, String> {
        Ok(Box::new(OwnImage::new(&self.context, &self.queue, texture, image_type, is_written)?))
    }

    fn sampler(&self, filter: Filter) -> Result<Box<dyn Opaque>, String> {
        Ok(Box::new(OwnSampler::new(&self.context, filter)?))
    }

    fn setup(&self, kernel: &Self::Kernel) -> Result<Setup, String> {
        Ok(kernel_setup(&self.queue, kernel)?)
    }

    fn bind<'a>(
        &'a self,
        kernel: &'a Self::Kernel,
        values: &Values<Self>,
        range: Option<NdRange>,
    ) -> Result<Bound<'a, Self>, String> {
        for (index, (label, value)) in (0..).zip(values) {
            // SAFETY: each pointer is to as many bytes as is stated, and the driver copies them at
            // once.
            let result = unsafe {
                match value {
                    Value::Bytes(bytes) => {
                        set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast())
                            .map_err(ClError)
                    }
                    Value::Local(bytes) => kernel.set_arg_local_buffer(index, *bytes),
                    Value::Buffer(buffer) => kernel.set_arg(index, &buffer.get()),
                    Value::Symbol(..) => return Err("OpenCL has no symbols".into()),
                }
            };
            result.map_err(|error| format!("{label} does not match its parameter: {error}"))?;
        }
        if range.is_some() {
            self.check_local_memory(kernel)?;
        }
        Ok(Box::new(kernel))
    }
}
