//! Reads, saves and restores buffers and textures alike.

use super::{Gpu, wgpu};
use crate::Failure;

/// A buffer or a texture. Of a texture, only the first mip level counts.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Resource {
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture),
}

impl From<&wgpu::Buffer> for Resource {
    fn from(buffer: &wgpu::Buffer) -> Self {
        Self::Buffer(buffer.clone())
    }
}

impl From<&wgpu::Texture> for Resource {
    fn from(texture: &wgpu::Texture) -> Self {
        Self::Texture(texture.clone())
    }
}

/// A copy on the device of what a [`Resource`] held, from [`Gpu::save`].
#[derive(Debug)]
pub(crate) struct Saved {
    resource: Resource,
    copy: wgpu::Buffer,
}

impl Saved {
    /// Encodes the return of those contents. The resource needs `COPY_DST` usage.
    pub(crate) fn restore(&self, encoder: &mut wgpu::CommandEncoder) {
        match &self.resource {
            Resource::Buffer(buffer) => {
                encoder.copy_buffer_to_buffer(&self.copy, 0, buffer, 0, buffer.size());
            }
            Resource::Texture(texture) => {
                let copy = in_rows(&self.copy, texture);
                encoder.copy_buffer_to_texture(copy, texture.as_image_copy(), texture.size());
            }
        }
    }
}

impl Gpu {
    /// Copies what `resource` holds now, and waits for that. It needs `COPY_SRC` usage.
    ///
    /// # Errors
    ///
    /// [`Failure::Failed`] with wgpu's message, if the copy is invalid or the device is lost.
    pub(crate) fn save(&self, resource: &Resource) -> Result<Saved, Failure> {
        let usage = wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let size = match resource {
            Resource::Buffer(buffer) => buffer.size(),
            Resource::Texture(texture) => {
                let rows = u64::from(texture.height()) * u64::from(texture.depth_or_array_layers());
                rows * u64::from(padded_row_bytes(texture))
            }
        };
        let copy = self.scoped(|| self.buffer(size, usage))?;
        self.submit(|encoder| match resource {
            Resource::Buffer(buffer) => encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, size),
            Resource::Texture(texture) => {
                let rows = in_rows(&copy, texture);
                encoder.copy_texture_to_buffer(texture.as_image_copy(), rows, texture.size());
            }
        })?;
        Ok(Saved { resource: resource.clone(), copy })
    }

    /// Like [`Self::read`], for a texture too. Its texels come row by row, with no padding.
    ///
    /// # Errors
    ///
    /// [`Failure::Failed`] with wgpu's message, if the copy is invalid or the device is lost.
    pub fn read_resource(&self, resource: &Resource) -> Result<Vec<u8>, Failure> {
        let texture = match resource {
            Resource::Buffer(buffer) => return self.read(buffer),
            Resource::Texture(texture) => texture,
        };
        let padded = self.read(&self.save(resource)?.copy)?;
        let mut texels = Vec::new();
        for row in padded.chunks(padded_row_bytes(texture) as usize) {
            texels.extend_from_slice(&row[..row_bytes(texture) as usize]);
        }
        Ok(texels)
    }
}

fn row_bytes(texture: &wgpu::Texture) -> u32 {
    // wgpu refuses the copy of a format that has no size.
    texture.width() * texture.format().block_copy_size(None).unwrap_or(1)
}

fn padded_row_bytes(texture: &wgpu::Texture) -> u32 {
    row_bytes(texture).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}

fn in_rows<'a>(buffer: &'a wgpu::Buffer, texture: &wgpu::Texture) -> wgpu::TexelCopyBufferInfo<'a> {
    let (bytes_per_row, rows_per_image) = (Some(padded_row_bytes(texture)), Some(texture.height()));
    let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row, rows_per_image };
    wgpu::TexelCopyBufferInfo { buffer, layout }
}
