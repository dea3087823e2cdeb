//! OpenCL's images and samplers, as far as they need no driver.

use super::buffer::{Allocator, Memory};
use super::{Buffer, Device, Value};
use crate::plan::Texture;
use crate::queue::Queue;

/// Which of OpenCL's image types a parameter has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ImageType {
    Line,
    /// One axis, which lies in a buffer and so may be far longer.
    LineInBuffer,
    Lines,
    Plane,
    Planes,
    Volume,
}

const TYPES: [(&str, ImageType); 6] = [
    ("image1d_t", ImageType::Line),
    ("image1d_buffer_t", ImageType::LineInBuffer),
    ("image1d_array_t", ImageType::Lines),
    ("image2d_t", ImageType::Plane),
    ("image2d_array_t", ImageType::Planes),
    ("image3d_t", ImageType::Volume),
];

impl ImageType {
    /// The type of a parameter that is `declared` so and takes `texture`. Where that is a `typedef`,
    /// or the driver does not tell, the extent decides.
    pub(super) fn of(declared: &str, texture: &Texture) -> Result<Self, String> {
        let [_, height, depth] = texture.extent;
        let name = declared.rsplit(' ').next().unwrap_or_default();
        let Some(&(_, found)) = TYPES.iter().find(|(known, _)| *known == name) else {
            if name.starts_with("image2d_") && name.ends_with("_t") {
                return Err("a spec cannot give a depth or multisampled image".into());
            }
            return Ok(if depth == 1 { Self::Plane } else { Self::Volume });
        };
        let axes = match found {
            Self::Line | Self::LineInBuffer if (height, depth) != (1, 1) => "one axis",
            Self::Lines | Self::Plane if depth != 1 => "two axes",
            _ => return Ok(found),
        };
        Err(format!("its `extent` is {:?}, but the image has {axes}", texture.extent))
    }
}

/// An object of the driver that a kernel takes by its handle.
pub(crate) trait Opaque: Send {
    fn handle(&self) -> &[u8];
}

/// An image on a device. Its texels are given and read row by row.
pub(crate) trait Image<Q: Queue>: Opaque {
    /// Sets all texels, and waits for that.
    fn write(&mut self, queue: &Q, texels: &[u8]) -> Result<(), String>;

    /// Queues the setting of all texels from a buffer.
    fn copy(&mut self, queue: &Q, texels: &Q::Buffer) -> Result<(), String>;

    /// Waits for all texels.
    fn read(&self, queue: &Q) -> Result<Vec<u8>, String>;
}

/// An image, and the texels that it starts from.
pub(super) struct DeviceImage<D: Device> {
    image: Box<dyn Image<D::Queue>>,
    initial: Vec<u8>,
    /// Those texels on the device. `None` if the kernel cannot change them, or there is no room.
    backup: Option<Buffer<D>>,
}

impl<D: Device> DeviceImage<D> {
    pub(super) fn new(
        allocator: &mut Allocator<D>,
        initial: Vec<u8>,
        texture: &Texture,
        image_type: ImageType,
        is_written: bool,
    ) -> Result<Self, String> {
        let queue = allocator.device.queue();
        let image = allocator.device.image(texture, image_type, is_written)?;
        let mut backup = None;
        if is_written && allocator.reserve(initial.len()) {
            backup = Some(queue.allocate(initial.len())?);
        }
        let mut made = Self { image, initial: Vec::new(), backup };
        made.refill(queue, initial)?;
        Ok(made)
    }
}

impl<D: Device> Memory<D> for DeviceImage<D> {
    fn value(&self) -> Value<'_, Buffer<D>> {
        Value::Bytes(self.image.handle())
    }

    fn initial(&self) -> &[u8] {
        &self.initial
    }

    fn comes_from_the_host(&self) -> bool {
        self.backup.is_none()
    }

    fn refill(&mut self, queue: &D::Queue, initial: Vec<u8>) -> Result<(), String> {
        if let Some(backup) = &mut self.backup {
            queue.write(backup, 0, &initial)?;
        }
        self.initial = initial;
        self.restore(queue)
    }

    fn restore(&mut self, queue: &D::Queue) -> Result<(), String> {
        match &self.backup {
            Some(backup) => self.image.copy(queue, backup),
            None => self.image.write(queue, &self.initial),
        }
    }

    fn write(&mut self, queue: &D::Queue, contents: &[u8]) -> Result<(), String> {
        self.image.write(queue, contents)
    }

    fn read(&self, queue: &D::Queue) -> Result<Vec<u8>, String> {
        self.image.read(queue)
    }
}
