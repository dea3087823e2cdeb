//! Makes a plan's textures and samplers as OpenCL's objects.

use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::memory::{self as cl, Buffer, ClMem, Image, Sampler};
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};

use crate::c::{self, ImageType, Opaque};
use crate::opencl3_012::Owned;
use crate::plan::{Element, Filter, Format, Texture};
use crate::queue::Queue;

const ORIGIN: [usize; 3] = [0; 3];

type Handle = [u8; size_of::<usize>()];

pub(super) struct OwnImage {
    image: Owned<Image>,
    handle: Handle,
    region: [usize; 3],
    bytes: usize,
    /// What an `image1d_buffer_t` lies in. It is dropped after the image.
    _buffer: Option<Owned<Buffer<u8>>>,
}

pub(super) struct OwnSampler {
    _sampler: Owned<Sampler>,
    handle: Handle,
}

impl OwnImage {
    pub(super) fn new(
        context: &Context,
        queue: &CommandQueue,
        texture: &Texture,
        image_type: ImageType,
        is_written: bool,
    ) -> Result<Self, String> {
        check_extent(Device::new(context.default_device()), texture, image_type)?;
        let region @ [width, height, depth] = texture.extent.map(|length| length as usize);
        let bytes = texture.numbers() as usize * texture.format.element.width();
        let buffer = match image_type {
            ImageType::LineInBuffer => Some(queue.allocate(bytes)?),
            _ => None,
        };
        let (object_type, [image_height, image_depth, image_array_size]) = match image_type {
            ImageType::Line => (cl::CL_MEM_OBJECT_IMAGE1D, [0, 0, 0]),
            ImageType::LineInBuffer => (cl::CL_MEM_OBJECT_IMAGE1D_BUFFER, [0, 0, 0]),
            ImageType::Lines => (cl::CL_MEM_OBJECT_IMAGE1D_ARRAY, [0, 0, height]),
            ImageType::Plane => (cl::CL_MEM_OBJECT_IMAGE2D, [height, 0, 0]),
            ImageType::Planes => (cl::CL_MEM_OBJECT_IMAGE2D_ARRAY, [height, 0, depth]),
            ImageType::Volume => (cl::CL_MEM_OBJECT_IMAGE3D, [height, depth, 0]),
        };
        let description = cl_image_desc {
            image_type: object_type,
            image_width: width,
            image_height,
            image_depth,
            image_array_size,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: buffer.as_ref().map_or(ptr::null_mut(), |buffer| buffer.get()),
        };

        let format = format_of(&texture.format);
        let is_it = |other: &cl_image_format| {
            other.image_channel_order == format.image_channel_order
                && other.image_channel_data_type == format.image_channel_data_type
        };
        let has_format = |&flags: &_| {
            let formats = context.get_supported_image_formats(flags, object_type);
            formats.is_ok_and(|formats| formats.iter().any(is_it))
        };
        // Many devices can only read some formats, such as sRGB.
        let read_only = (!is_written).then_some(cl::CL_MEM_READ_ONLY);
        let flags = [cl::CL_MEM_READ_WRITE].into_iter().chain(read_only).find(has_format);
        let Some(flags) = flags else {
            let verb = if is_written { "write" } else { "read" };
            return Err(format!(
                "the device cannot {verb} such an image of {}",
                texture.format.name
            ));
        };
        // SAFETY: no host pointer is given, and any buffer has room for all texels.
        let image =
            unsafe { Image::create(context, flags, &format, &description, ptr::null_mut()) }?;
        let handle = image.get().expose_provenance().to_ne_bytes();
        Ok(Self { image: Owned::new(image), handle, region, bytes, _buffer: buffer })
    }
}

fn check_extent(device: Device, texture: &Texture, image_type: ImageType) -> Result<(), String> {
    if !device.image_support()? {
        return Err("the device has no images".into());
    }
    let (width, height) = (device.image2d_max_width()?, device.image2d_max_height()?);
    let largest = match image_type {
        ImageType::Line => [width, 1, 1],
        ImageType::LineInBuffer => [device.image_max_buffer_size()?, 1, 1],
        ImageType::Lines => [width, device.image_max_array_size()?, 1],
        ImageType::Plane => [width, height, 1],
        ImageType::Planes => [width, height, device.image_max_array_size()?],
        ImageType::Volume => {
            [device.image3d_max_width()?, device.image3d_max_height()?, device.image3d_max_depth()?]
        }
    };
    let extent = texture.extent;
    if (0..3).any(|axis| extent[axis] as usize > largest[axis]) {
        return Err(format!("its `extent` {extent:?} is past the device's limit of {largest:?}"));
    }
    Ok(())
}

fn format_of(format: &Format) -> cl_image_format {
    /// opencl3 does not export this one.
    const CL_SBGRA: u32 = 0x10C2;
    let (is_reversed, is_srgb) = (format.name.starts_with("bgra"), format.name.ends_with("srgb"));
    let image_channel_order = match (format.channels, is_reversed, is_srgb) {
        (1, ..) => cl::CL_R,
        (2, ..) => cl::CL_RG,
        (_, false, false) => cl::CL_RGBA,
        (_, false, true) => cl::CL_sRGBA,
        (_, true, false) => cl::CL_BGRA,
        (_, true, true) => CL_SBGRA,
    };
    let image_channel_data_type = match (format.element, format.is_normalized) {
        (Element::U8, true) => cl::CL_UNORM_INT8,
        (Element::I8, true) => cl::CL_SNORM_INT8,
        (Element::U16, true) => cl::CL_UNORM_INT16,
        (Element::I16, true) => cl::CL_SNORM_INT16,
        (Element::U8, _) => cl::CL_UNSIGNED_INT8,
        (Element::I8, _) => cl::CL_SIGNED_INT8,
        (Element::U16, _) => cl::CL_UNSIGNED_INT16,
        (Element::I16, _) => cl::CL_SIGNED_INT16,
        (Element::U32, _) => cl::CL_UNSIGNED_INT32,
        (Element::I32, _) => cl::CL_SIGNED_INT32,
        (Element::F16, _) => cl::CL_HALF_FLOAT,
        _ => cl::CL_FLOAT,
    };
    cl_image_format { image_channel_order, image_channel_data_type }
}

impl Opaque for OwnImage {
    fn handle(&self) -> &[u8] {
        &self.handle
    }
}

impl c::Image<CommandQueue> for OwnImage {
    fn write(&mut self, queue: &CommandQueue, texels: &[u8]) -> Result<(), String> {
        if texels.len() != self.bytes {
            return Err(format!("an image of {} bytes was given {}", self.bytes, texels.len()));
        }
        let (image, origin, region) = (&mut self.image, ORIGIN.as_ptr(), self.region.as_ptr());
        let texels = texels.as_ptr().cast_mut().cast();
        // SAFETY: the write blocks, and only reads as many bytes as there are.
        Owned::new(unsafe {
            queue.enqueue_write_image(image, CL_BLOCKING, origin, region, 0, 0, texels, &[])
        }?);
        Ok(())
    }

    fn copy(&mut self, queue: &CommandQueue, texels: &Owned<Buffer<u8>>) -> Result<(), String> {
        let (image, origin, region) = (&mut self.image, ORIGIN.as_ptr(), self.region.as_ptr());
        // SAFETY: the driver checks the region against both.
        Owned::new(unsafe {
            queue.enqueue_copy_buffer_to_image(texels, image, 0, origin, region, &[])
        }?);
        Ok(())
    }

    fn read(&self, queue: &CommandQueue) -> Result<Vec<u8>, String> {
        let mut texels = vec![0u8; self.bytes];
        let (image, origin, region) = (&self.image, ORIGIN.as_ptr(), self.region.as_ptr());
        let room = texels.as_mut_ptr().cast();
        // SAFETY: the read blocks, and there is room for all texels.
        Owned::new(unsafe {
            queue.enqueue_read_image(image, CL_BLOCKING, origin, region, 0, 0, room, &[])
        }?);
        Ok(texels)
    }
}

impl OwnSampler {
    /// A sampler that clamps to the edge.
    pub(super) fn new(context: &Context, filter: Filter) -> Result<Self, String> {
        let mode = if filter.is_linear() { cl::CL_FILTER_LINEAR } else { cl::CL_FILTER_NEAREST };
        let is_normalized = matches!(filter, Filter::LinearNormalized | Filter::NearestNormalized);
        // The newer call is missing from OpenCL 1.2, which is all that macOS has.
        #[allow(deprecated)]
        let sampler =
            Sampler::create(context, is_normalized.into(), cl::CL_ADDRESS_CLAMP_TO_EDGE, mode)?;
        let handle = sampler.get().expose_provenance().to_ne_bytes();
        Ok(Self { _sampler: Owned::new(sampler), handle })
    }
}

impl Opaque for OwnSampler {
    fn handle(&self) -> &[u8] {
        &self.handle
    }
}
