//! Makes the pipelines of a configuration, or that of the reference.

use crate::wgpu31::Gpu;
use hwid_core::text::memory;
use hwid_core::{Configuration, WorkgroupSize};

use super::bindings::Slot;
use super::kernels::Kernels;
use super::shader::{Passing, Shader, Unit};
use crate::Failure;
use crate::plan::{Argument, Step};
use crate::run::Subject;

/// The pipeline of one step, and all that its dispatch needs but the buffers.
pub(super) struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    pub footprint: Footprint,
}

/// A [`Pipeline`] before it is compiled.
pub(super) struct Draft {
    pub shader: Shader,
    footprint: Footprint,
}

pub(super) struct Footprint {
    pub slots: Vec<Slot>,
    pub groups: [u32; 3],
    /// The bytes of workgroup memory that it uses.
    pub memory: u32,
    /// The plan's arguments, with the values and lengths that this configuration gives them.
    pub arguments: Vec<Argument>,
}

impl Draft {
    pub(super) fn compile(self, gpu: &Gpu) -> Result<Pipeline, Failure> {
        let Self { shader, footprint } = self;
        Ok(Pipeline { pipeline: gpu.scoped(|| shader.into_pipeline(gpu.device()))?, footprint })
    }
}

impl Kernels {
    /// One draft for each step.
    pub(super) fn draft(&self, subject: Subject) -> Result<Vec<Draft>, String> {
        match subject {
            Subject::Tuned(configuration) => self.draft_tuned(configuration),
            Subject::Reference(Some(default)) => Ok(vec![self.draft_reference(default)?]),
            Subject::Reference(None) => Ok(vec![self.draft_reference(&WorkgroupSize::ONE.into())?]),
            Subject::Automatic => Err("wgpu cannot choose a size".into()),
        }
    }

    pub(super) fn compile(&self, subject: Subject, gpu: &Gpu) -> Result<Vec<Pipeline>, Failure> {
        self.draft(subject)
            .map_err(Failure::Failed)?
            .into_iter()
            .map(|draft| draft.compile(gpu))
            .collect()
    }

    fn draft_tuned(&self, configuration: &Configuration) -> Result<Vec<Draft>, String> {
        let source = self.plan.source.at(configuration)?;
        let (unit, _) = Unit::new(&source, &self.plan.settings(configuration)?)?;
        let mut drafts = Vec::new();
        for (index, step) in self.plan.steps.iter().enumerate() {
            let draft = self.draft_step(unit.clone(), step, configuration);
            drafts.push(draft.map_err(|cause| self.plan.step_label(index) + &cause)?);
        }
        Ok(drafts)
    }

    fn draft_step(
        &self,
        unit: Unit,
        step: &Step,
        configuration: &Configuration,
    ) -> Result<Draft, String> {
        let entry = self.plan.entry_of(step, configuration)?;
        let mut shader = unit.entry(&entry)?;
        let as_written = self.literal_sizes.iter().find(|(name, _)| *name == entry);
        if as_written.is_some_and(|(_, size)| shader.declared_size() != Some(*size)) {
            return Err(
                "a parameter changes `@workgroup_size`, so give the size as `workgroup`".into()
            );
        }
        shader.set_size(
            step.launch.workgroup_size(configuration).map_err(|error| error.to_string())?,
        )?;
        // A later pass may need the size of an earlier one, to know how many results that has left.
        for (name, length) in self.size_overrides.iter().zip(configuration.workgroup_size.get()) {
            if let Some(name) = name {
                shader.set_unless_set(name, length);
            }
        }
        let groups = step.launch.dispatch(configuration).map_err(|error| error.to_string())?.groups;
        let draft = self.finish(shader, &self.passing_to(step), groups, configuration)?;
        draft.footprint.slots.iter().try_for_each(|slot| self.check_is_foreseen(slot))?;
        Ok(draft)
    }

    /// The buffers, and what is compared and restored, were planned from one text. A preprocessor may
    /// print another that does more with them.
    fn check_is_foreseen(&self, slot: &Slot) -> Result<(), String> {
        let use_in_default = match self.role_of(slot.argument) {
            None => "is not used",
            Some(role) if slot.role.is_output && !role.is_output => "is read-only",
            Some(_) => return Ok(()),
        };
        let label = self.plan.label_of(slot.argument);
        Err(format!("{label} {use_in_default} in the default's source, unlike in this one"))
    }

    /// The reference gets the parameters of `default`, since it may share the tuned kernel's module.
    fn draft_reference(&self, default: &Configuration) -> Result<Draft, String> {
        let reference = self.plan.reference.as_ref().ok_or("there is no reference")?;
        let (unit, _) = Unit::new(&reference.source, &self.plan.settings(default)?)?;
        let mut shader = unit.entry(&reference.entry()?)?;
        let size = reference.workgroup.or(shader.declared_size());
        let size = size.ok_or("its source gives no size, so it needs `workgroup`")?;
        shader.set_size(size)?;
        self.finish(shader, &self.passing_to_reference(reference), reference.groups(size)?, default)
    }

    fn finish(
        &self,
        shader: Shader,
        passing: &Passing,
        groups: [u32; 3],
        configuration: &Configuration,
    ) -> Result<Draft, String> {
        let mut arguments = self.plan.arguments_at(configuration)?;
        let slots = shader.slots(&self.plan, passing, &arguments);
        let slots = slots.map_err(|causes| causes.join("; "))?;
        for argument in &mut arguments {
            argument.len = argument.len.min(argument.len_at(configuration)?);
        }
        // wgpu does not count the arrays whose length is an override.
        let (need, limit) =
            (shader.workgroup_memory(), self.limits.max_compute_workgroup_storage_size);
        if need > limit {
            let (need, limit) = (memory(need.into()), memory(limit.into()));
            return Err(format!("it needs {need} of workgroup memory, past the device's {limit}"));
        }
        Ok(Draft { shader, footprint: Footprint { slots, groups, memory: need, arguments } })
    }
}
