//! Makes the pipeline of a configuration, or of the reference.

use gpu_tuner::wgpu31::Gpu;
use hwid_core::{Configuration, WorkgroupSize};

use super::bindings::Slot;
use super::shader::{Shader, Sizing};
use crate::Spec;
use crate::run::{Axis, Variant};
use crate::spec::{Argument, Reference};

/// A spec's kernels, as far as they are the same in every configuration.
pub(super) struct Kernels {
    spec: Spec,
    entry: String,
    /// The size in the source as it is written, if it is a literal and is to be searched.
    literal_size: Option<WorkgroupSize>,
    /// The bindings of the tuned kernel and of the reference, in the source as it is written.
    pub tuned_slots: Vec<Slot>,
    reference_slots: Vec<Slot>,
}

/// A pipeline, and all that its dispatch needs but the buffers.
pub(super) struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    pub slots: Vec<Slot>,
    pub groups: [u32; 3],
    /// The spec's arguments, with the values that this configuration gives them.
    pub arguments: Vec<Argument>,
}

/// A [`Pipeline`] before it is compiled.
pub(super) struct Draft {
    pub shader: Shader,
    slots: Vec<Slot>,
    groups: [u32; 3],
    arguments: Vec<Argument>,
}

impl Draft {
    pub(super) fn compile(self, gpu: &Gpu) -> Result<Pipeline, String> {
        let Self { shader, slots, groups, arguments } = self;
        let pipeline = gpu.scoped(|| shader.into_pipeline(gpu.device()))?;
        Ok(Pipeline { pipeline, slots, groups, arguments })
    }
}

fn all(arguments: &[Argument]) -> Vec<(usize, &Argument)> {
    arguments.iter().enumerate().collect()
}

fn those_of<'a>(reference: &Reference, arguments: &'a [Argument]) -> Vec<(usize, &'a Argument)> {
    reference.arguments.iter().map(|&position| (position, &arguments[position])).collect()
}

impl Kernels {
    /// Reads the sources as they are written, with only the fixed constants set.
    pub(super) fn new(spec: &Spec) -> Result<(Self, Sizing), String> {
        let settings = spec.fixed_settings()?;
        let (shader, unknown) =
            Shader::new(&spec.source, &settings, |names| spec.choose_entry(names))?;
        let mut unknown: Vec<_> = unknown.into_iter().map(|setting| &setting.name).collect();
        let sizing = if spec.space().searches_size() {
            shader.sizing(|name| spec.space().params().any(|(param, _)| param == name))?
        } else {
            Sizing { axes: [0, 1, 2].map(Axis::Tuned), declared: None }
        };

        let mut reference_slots = Vec::new();
        if let Some(reference) = &spec.reference {
            let within = |cause| format!("[reference]: {cause}");
            let source = &reference.source;
            let (shader, unknown_there) =
                Shader::new(source, &settings, |names| source.choose_entry(&names))
                    .map_err(within)?;
            unknown.retain(|name| unknown_there.iter().any(|setting| setting.name == **name));
            reference_slots =
                shader.slots(&those_of(reference, &spec.arguments)).map_err(within)?;
        }
        // A constant may be there just for the spec's own expressions.
        if let Some(name) = unknown.into_iter().find(|name| !spec.space().mentions(name)) {
            return Err(format!("the constant `{name}` is no `override` or `const` of the shader"));
        }
        let kernels = Self {
            spec: spec.clone(),
            entry: shader.entry_name().into(),
            literal_size: sizing.declared.filter(|_| shader.has_literal_size()),
            tuned_slots: shader.slots(&all(&spec.arguments))?,
            reference_slots,
        };
        Ok((kernels, sizing))
    }

    pub(super) fn entry(&self) -> &str {
        &self.entry
    }

    /// The bindings of the tuned kernel, and then those of the reference.
    pub(super) fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.tuned_slots.iter().chain(&self.reference_slots)
    }

    pub(super) fn draft(&self, variant: Variant) -> Result<Draft, String> {
        match variant {
            Variant::Tuned(configuration) => self.draft_tuned(configuration),
            Variant::Reference(Some(default)) => self.draft_reference(default),
            Variant::Reference(None) => self.draft_reference(&WorkgroupSize::ONE.into()),
            Variant::Automatic => Err("wgpu cannot choose a size".into()),
        }
    }

    fn draft_tuned(&self, configuration: &Configuration) -> Result<Draft, String> {
        let settings = self.spec.settings(configuration)?;
        let (mut shader, _) =
            Shader::new(&self.spec.source, &settings, |_| Ok(self.entry.clone()))?;
        if self.literal_size.is_some() && shader.declared_size() != self.literal_size {
            return Err(
                "a parameter changes `@workgroup_size`, so give the size as `workgroup`".into()
            );
        }
        shader.set_size(configuration.workgroup_size)?;
        let dispatch =
            self.spec.space().dispatch(configuration).map_err(|error| error.to_string())?;
        let arguments = self.spec.arguments_at(configuration)?;
        let slots = shader.slots(&all(&arguments))?;
        Ok(Draft { shader, slots, groups: dispatch.groups, arguments })
    }

    /// The reference gets the parameters of `default`, since it may share the tuned kernel's module.
    fn draft_reference(&self, default: &Configuration) -> Result<Draft, String> {
        let reference = self.spec.reference.as_ref().ok_or("there is no reference")?;
        let (source, settings) = (&reference.source, self.spec.settings(default)?);
        let (mut shader, _) = Shader::new(source, &settings, |names| source.choose_entry(&names))?;
        let size = reference.workgroup.or(shader.declared_size());
        let size = size.ok_or("its source gives no size, so it needs `workgroup`")?;
        shader.set_size(size)?;
        let arguments = self.spec.arguments_at(default)?;
        let slots = shader.slots(&those_of(reference, &arguments))?;
        Ok(Draft { shader, slots, groups: reference.groups(size)?, arguments })
    }
}
