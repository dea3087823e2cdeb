//! Reads a WGSL entry point, and works out how its workgroup size can be set.

use std::borrow::Cow;

use hwid_core::text;
use naga::Module;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use tuner_cache::{Program, WorkgroupSize};

use super::bindings::{self, Slot};
use super::dependence::size_dependence;
use super::gpu::describe;
use super::overrides::{constant, initial_value, key, size_overrides};
use crate::spec::{Axis, Kernel, Spec};

pub(super) struct Shader {
    module: Module,
    entry: usize,
    /// The key of the override that sets each axis. All `None` if the size is written into the
    /// module.
    size_keys: [Option<String>; 3],
    constants: Vec<(String, f64)>,
    pub slots: Vec<Slot>,
}

impl Shader {
    pub(super) fn new(spec: &Spec) -> Result<(Self, Kernel), String> {
        let located = |span: Option<naga::Span>, message: &str| {
            let offset = span.and_then(|span| span.to_range()).map(|range| range.start);
            format!(
                "{}: {}",
                spec.source_path.display(),
                text::locate(&spec.source, offset, message)
            )
        };
        let module = naga::front::wgsl::parse_str(&spec.source).map_err(|error| {
            located(error.labels().next().map(|label| label.0), error.message())
        })?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .map_err(|error| {
                located(error.spans().last().map(|span| span.0), &describe(error.as_inner()))
            })?;
        let is_compute = |point: &&naga::EntryPoint| point.stage == naga::ShaderStage::Compute;
        let names: Vec<_> =
            module.entry_points.iter().filter(is_compute).map(|point| point.name.clone()).collect();
        let name = spec.choose_entry(&names)?;
        let entry =
            module.entry_points.iter().position(|point| is_compute(&point) && point.name == name);
        let entry = entry.ok_or(format!(
            "{} has no compute entry point `{name}`; it has: {}",
            spec.source_name(),
            names.join(", ")
        ))?;
        let (point, usage) = (&module.entry_points[entry], info.get_entry_point(entry));

        let overrides = size_overrides(&module, point).map_err(|cause| located(None, cause))?;
        let is_literal = overrides == [None; 3];
        if let Some(dependence) = size_dependence(&module, point, usage).filter(|_| is_literal) {
            return Err(located(
                None,
                &format!(
                    "`{name}` uses {dependence}, so its fixed workgroup size cannot be replaced safely; declare `override WG: u32 = {};`, then use it in `@workgroup_size(WG)` and wherever the code depends on the size",
                    point.workgroup_size[0]
                ),
            ));
        }
        let axes = std::array::from_fn(|axis| match overrides[axis] {
            Some(handle) => Axis::Tuned(handle.index()),
            None if is_literal => Axis::Tuned(axis),
            None => Axis::Fixed(point.workgroup_size[axis]),
        });
        let size_keys = overrides.map(|handle| key(&module.overrides[handle?]));
        let constants: Vec<_> = spec
            .constants
            .iter()
            .map(|(name, value)| constant(&module, &size_keys, name, value))
            .collect::<Result<_, _>>()?;
        let length = |axis: usize| {
            overrides[axis].map_or(Some(point.workgroup_size[axis]), |handle| {
                initial_value(&module, &constants, handle)
            })
        };
        let declared = (|| WorkgroupSize::new([length(0)?, length(1)?, length(2)?]))();
        let slots = bindings::match_arguments(&module, usage, &spec.arguments)?;
        let kernel =
            Kernel { program: Program::wgsl(&spec.source, &name), entry: name, axes, declared };
        Ok((Self { module, entry, size_keys, constants, slots }, kernel))
    }

    pub(super) fn pipeline(
        &self,
        device: &wgpu::Device,
        size: WorkgroupSize,
    ) -> wgpu::ComputePipeline {
        let mut module = self.module.clone();
        if self.size_keys.iter().all(Option::is_none) {
            module.entry_points[self.entry].workgroup_size = size.get();
        }
        let lengths = self
            .size_keys
            .iter()
            .zip(size.get())
            .filter_map(|(key, length)| Some((key.as_deref()?, f64::from(length))));
        let constants: Vec<_> = self
            .constants
            .iter()
            .map(|(key, value)| (key.as_str(), *value))
            .chain(lengths)
            .collect();
        let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some(&self.module.entry_points[self.entry].name),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                ..Default::default()
            },
            cache: None,
        })
    }
}
