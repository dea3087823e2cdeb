//! The application's own GPU code. It knows of the tuner only that a configuration names its overrides.

use gpu_tuner::Configuration;
use wgpu::TextureUsages;

pub const SHADER: &str = include_str!("../soften.wgsl");

/// A picture, and the texture that its softened copy goes into.
#[derive(Clone)]
pub struct Pictures {
    input: wgpu::Texture,
    pub output: wgpu::Texture,
}

impl Pictures {
    pub fn new(device: &wgpu::Device, [width, height]: [u32; 2]) -> Self {
        let texture = |usage| {
            device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: wgpu::TextureFormat::Rgba8Unorm,
                usage: usage | TextureUsages::COPY_SRC | TextureUsages::COPY_DST,
                view_formats: &[],
            })
        };
        Self {
            input: texture(TextureUsages::TEXTURE_BINDING),
            output: texture(TextureUsages::STORAGE_BINDING),
        }
    }

    /// Draws a pattern that moves with each frame, in place of a camera's picture.
    pub fn draw(&self, queue: &wgpu::Queue, frame: u32) {
        let mut pixels = Vec::new();
        for y in 0..self.input.height() {
            for x in frame..frame + self.input.width() {
                pixels.extend([((x ^ y) * 8) as u8, (x * y / 16) as u8, (y * 3) as u8, u8::MAX]);
            }
        }
        let bytes_per_row = Some(self.input.width() * 4);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row, ..Default::default() };
        queue.write_texture(self.input.as_image_copy(), &pixels, layout, self.input.size());
    }
}

/// The shader in one configuration, bound to its pictures.
pub struct Filter {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    groups: [u32; 3],
}

impl Filter {
    pub fn new(
        device: &wgpu::Device,
        pictures: &Pictures,
        configuration: &Configuration,
        groups: [u32; 3],
    ) -> Self {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let values = configuration.params.iter();
        let constants: Vec<_> =
            values.filter_map(|(name, value)| Some((name, value.as_f64()?))).collect();
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                ..Default::default()
            },
            cache: None,
        });
        let views = [&pictures.input, &pictures.output]
            .map(|texture| texture.create_view(&Default::default()));
        let entry = |binding: u32| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::TextureView(&views[binding as usize]),
        };
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[entry(0), entry(1)],
        });
        Self { pipeline, bindings, groups }
    }

    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>) {
        let [x, y, z] = self.groups;
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(x, y, z);
    }
}
