//! A plan's textures and samplers: which bindings take them, and how they are made.

use naga::{ImageClass, ImageDimension, ScalarKind, StorageAccess};
use wgpu::{TextureFormat as Format, TextureUsages, TextureViewDimension};

use crate::plan::{Filter, Texture};

#[rustfmt::skip]
const FORMATS: [Format; 39] = [
    Format::R8Unorm, Format::R8Snorm, Format::R8Uint, Format::R8Sint,
    Format::Rg8Unorm, Format::Rg8Snorm, Format::Rg8Uint, Format::Rg8Sint,
    Format::Rgba8Unorm, Format::Rgba8Snorm, Format::Rgba8Uint, Format::Rgba8Sint,
    Format::Rgba8UnormSrgb, Format::Bgra8Unorm, Format::Bgra8UnormSrgb,
    Format::R16Unorm, Format::R16Snorm, Format::R16Uint, Format::R16Sint, Format::R16Float,
    Format::Rg16Unorm, Format::Rg16Snorm, Format::Rg16Uint, Format::Rg16Sint, Format::Rg16Float,
    Format::Rgba16Unorm, Format::Rgba16Snorm, Format::Rgba16Uint, Format::Rgba16Sint, Format::Rgba16Float,
    Format::R32Uint, Format::R32Sint, Format::R32Float,
    Format::Rg32Uint, Format::Rg32Sint, Format::Rg32Float,
    Format::Rgba32Uint, Format::Rgba32Sint, Format::Rgba32Float,
];
const CUBE_FACES: u32 = 6;

/// The type of a texture binding.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Image {
    pub dimension: ImageDimension,
    pub is_array: bool,
    pub class: ImageClass,
}

/// The name that WebGPU gives a format of wgpu or naga, less any hyphen.
fn name_of(format: impl std::fmt::Debug) -> String {
    format!("{format:?}").to_lowercase()
}

impl Image {
    /// What it is, if a plan cannot fill it.
    pub(super) fn unsupported(self) -> Option<&'static str> {
        match self.class {
            ImageClass::Sampled { multi: false, .. } | ImageClass::Storage { .. } => None,
            ImageClass::Sampled { .. } => Some("a multisampled texture"),
            ImageClass::Depth { .. } => Some("a depth texture"),
            ImageClass::External => Some("an external texture"),
        }
    }

    pub(super) fn is_writable(self) -> bool {
        matches!(self.class, ImageClass::Storage { access, .. } if access.contains(StorageAccess::STORE))
    }

    /// A format that it takes.
    pub(super) fn example_format(self) -> String {
        match self.class {
            ImageClass::Storage { format, .. } => name_of(format),
            ImageClass::Sampled { kind: ScalarKind::Uint, .. } => "rgba8uint".into(),
            ImageClass::Sampled { kind: ScalarKind::Sint, .. } => "rgba8sint".into(),
            _ => "rgba8unorm".into(),
        }
    }

    pub(super) fn check_fit(self, texture: &Texture) -> Result<(), String> {
        let (name, example) = (&texture.format.name, self.example_format());
        let kind = |name: &str| ["uint", "sint"].into_iter().find(|kind| name.ends_with(kind));
        match self.class {
            ImageClass::Storage { .. } if *name != example => {
                return Err(format!("its format is {name}, but the binding's is {example}"));
            }
            ImageClass::Sampled { .. } if kind(name) != kind(&example) => {
                return Err(format!(
                    "its format is {name}, but the binding needs one like {example}"
                ));
            }
            _ => {}
        }
        let [width, height, depth] = texture.extent;
        let needs = match self.view_dimension() {
            TextureViewDimension::D1 if (height, depth) != (1, 1) => "one axis",
            TextureViewDimension::D2 if depth != 1 => "two axes",
            TextureViewDimension::Cube if (height, depth) != (width, CUBE_FACES) => {
                "six square layers"
            }
            TextureViewDimension::CubeArray if height != width || depth % CUBE_FACES != 0 => {
                "six square layers for each cube"
            }
            _ => return Ok(()),
        };
        Err(format!("its `extent` is {:?}, but the binding has {needs}", texture.extent))
    }

    pub(super) fn view_dimension(self) -> TextureViewDimension {
        match (self.dimension, self.is_array) {
            (ImageDimension::D1, _) => TextureViewDimension::D1,
            (ImageDimension::D2, false) => TextureViewDimension::D2,
            (ImageDimension::D2, true) => TextureViewDimension::D2Array,
            (ImageDimension::D3, _) => TextureViewDimension::D3,
            (ImageDimension::Cube, false) => TextureViewDimension::Cube,
            (ImageDimension::Cube, true) => TextureViewDimension::CubeArray,
        }
    }

    /// The largest extent that it can have within `limits`.
    pub(super) fn largest_extent(self, limits: &wgpu::Limits) -> [u32; 3] {
        let flat = limits.max_texture_dimension_2d;
        match self.dimension {
            ImageDimension::D1 => [limits.max_texture_dimension_1d, 1, 1],
            ImageDimension::D3 => [limits.max_texture_dimension_3d; 3],
            _ => [flat, flat, limits.max_texture_array_layers],
        }
    }
}

/// Makes a texture that can be bound as each of `uses`, of which there is at least one.
pub(super) fn create(
    device: &wgpu::Device,
    texture: &Texture,
    uses: &[Image],
) -> Result<wgpu::Texture, String> {
    let name = &texture.format.name;
    let format = FORMATS.into_iter().find(|format| name_of(format) == name.replace('-', ""));
    let mut usage = TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
    for image in uses {
        usage |= match image.class {
            ImageClass::Storage { .. } => TextureUsages::STORAGE_BINDING,
            _ => TextureUsages::TEXTURE_BINDING,
        };
    }
    let [width, height, depth_or_array_layers] = texture.extent;
    Ok(device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: uses[0].view_dimension().compatible_texture_dimension(),
        format: format.ok_or_else(|| format!("wgpu has no format {name}"))?,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: Some(uses[0].view_dimension()),
    }))
}

/// Queues the upload of all its texels, row by row.
pub(super) fn upload(queue: &wgpu::Queue, texture: &wgpu::Texture, texels: &[u8]) {
    let rows = texture.height() as usize * texture.depth_or_array_layers() as usize;
    let layout = wgpu::TexelCopyBufferLayout {
        offset: 0,
        bytes_per_row: Some((texels.len() / rows) as u32),
        rows_per_image: Some(texture.height()),
    };
    queue.write_texture(texture.as_image_copy(), texels, layout, texture.size());
}

/// A sampler that clamps to the edge.
pub(super) fn sampler(device: &wgpu::Device, filter: Filter) -> wgpu::Sampler {
    let filter =
        if filter.is_linear() { wgpu::FilterMode::Linear } else { wgpu::FilterMode::Nearest };
    device.create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: filter,
        min_filter: filter,
        ..Default::default()
    })
}
