//! Reads a plan's WGSL as it is written, and finds all that keeps it from being tuned.

use hwid_core::text::memory;
use hwid_core::{Configuration, WorkgroupSize};

use super::bindings::{Kind, Slot};
use super::shader::{Passing, Shader, Sizing, Unit};
use crate::plan::{Interface, Plan, Reference, Step};
use crate::run::Role;
use tuner_engine::Axis;

/// A plan's kernels, as far as they are the same in every configuration.
pub(super) struct Kernels {
    pub plan: Plan,
    pub limits: wgpu::Limits,
    /// The entry points whose size is a literal that is to be searched, each with that size.
    pub literal_sizes: Vec<(String, WorkgroupSize)>,
    /// The overrides that take the searched size along each axis.
    pub size_overrides: [Option<String>; 3],
    /// The bindings of every step and variant, and of the reference.
    pub tuned_slots: Vec<Slot>,
    pub reference_slots: Vec<Slot>,
}

/// How much a fault would take to mend. Mending one may do away with those that sort after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Severity {
    Source,
    Unbindable,
    Arguments,
    Sizing,
    Constants,
    Limits,
}

#[derive(Default)]
struct Faults(Vec<(Severity, String)>);

impl Faults {
    fn add(&mut self, severity: Severity, label: &str, causes: impl IntoIterator<Item = String>) {
        for cause in causes {
            let fault = (severity, format!("{label}{cause}"));
            if !self.0.contains(&fault) {
                self.0.push(fault);
            }
        }
    }

    fn note<T>(&mut self, severity: Severity, label: &str, result: Result<T, String>) -> Option<T> {
        result.map_err(|cause| self.add(severity, label, [cause])).ok()
    }
}

impl Kernels {
    /// The error has every fault, the most severe first.
    pub(super) fn new(plan: &Plan, limits: wgpu::Limits) -> Result<(Self, Sizing), Vec<String>> {
        let mut kernels = Self {
            plan: plan.clone(),
            limits,
            literal_sizes: Vec::new(),
            size_overrides: Default::default(),
            tuned_slots: Vec::new(),
            reference_slots: Vec::new(),
        };
        if plan.source.is_unprinted() {
            return Ok((kernels, common_sizing(&[])));
        }
        let settings = plan.fixed_settings().map_err(|cause| vec![cause])?;
        let (unit, mut unknown) =
            Unit::new(&plan.source, &settings).map_err(|cause| vec![cause])?;
        let (mut faults, mut sizings) = (Faults::default(), Vec::new());
        for (index, step) in plan.steps.iter().enumerate() {
            let label = plan.step_label(index);
            for entry in
                faults.note(Severity::Source, &label, plan.entries_of(step)).unwrap_or_default()
            {
                if let Some(shader) =
                    faults.note(Severity::Source, &label, unit.clone().entry(&entry))
                {
                    kernels.read_bindings(&shader, step, &label, &mut faults);
                    sizings.extend(kernels.read_sizing(&shader, step, &mut faults));
                }
            }
        }

        if let Some(reference) = &plan.reference {
            let label = "[reference]: ";
            let read = Unit::new(&reference.source, &settings).and_then(|(unit, unknown_there)| {
                unknown.retain(|setting| unknown_there.contains(setting));
                unit.entry(&reference.entry()?)
            });
            if let Some(shader) = faults.note(Severity::Source, label, read) {
                faults.add(Severity::Unbindable, label, shader.find_unbindable());
                let passing = kernels.passing_to_reference(reference);
                kernels.reference_slots = kernels.read_slots(&shader, &passing, label, &mut faults);
            }
        }
        // A constant may be there just for the plan's own expressions.
        for setting in unknown.into_iter().filter(|setting| !plan.space.mentions(&setting.name)) {
            let cause = format!(
                "the constant `{}` is no `override` or `const` of the shader",
                setting.name
            );
            faults.add(Severity::Constants, "", [cause]);
        }
        faults.add(Severity::Arguments, "", kernels.find_needless_expects());
        faults.add(
            Severity::Limits,
            "",
            kernels.slots().filter_map(|slot| kernels.check_size(slot).err()),
        );

        if faults.0.is_empty() {
            return Ok((kernels, common_sizing(&sizings)));
        }
        faults.0.sort_by_key(|(severity, _)| *severity);
        Err(faults.0.into_iter().map(|(_, cause)| cause).collect())
    }

    fn read_bindings(&mut self, shader: &Shader, step: &Step, label: &str, faults: &mut Faults) {
        faults.add(Severity::Unbindable, "", shader.find_unbindable());
        let slots = self.read_slots(shader, &self.passing_to(step), label, faults);
        self.tuned_slots.extend(slots);
    }

    /// There are none while the arguments have no types.
    fn read_slots(
        &self,
        shader: &Shader,
        passing: &Passing,
        label: &str,
        faults: &mut Faults,
    ) -> Vec<Slot> {
        if self.plan.awaits_types {
            return Vec::new();
        }
        let slots = shader.slots(&self.plan, passing, &self.plan.arguments);
        slots.map_err(|causes| faults.add(Severity::Arguments, label, causes)).unwrap_or_default()
    }

    /// What each entry point takes in `configuration`.
    pub(super) fn interfaces(
        &self,
        configuration: &Configuration,
    ) -> Result<Vec<Interface>, String> {
        let (plan, mut interfaces) = (&self.plan, Vec::new());
        let settings = plan.settings(configuration)?;
        let (unit, _) = Unit::new(&plan.source, &settings)?;
        for step in &plan.steps {
            for entry in plan.entries_of(step)? {
                interfaces.push(unit.clone().entry(&entry)?.interface(&self.passing_to(step)));
            }
        }
        if let Some(reference) = &plan.reference {
            let shader = Unit::new(&reference.source, &settings)?.0.entry(&reference.entry()?)?;
            interfaces.push(shader.interface(&self.passing_to_reference(reference)));
        }
        Ok(interfaces)
    }

    /// `None` unless the size of `step` is searched, and can be.
    fn read_sizing(&mut self, shader: &Shader, step: &Step, faults: &mut Faults) -> Option<Sizing> {
        let space = &self.plan.space;
        if !space.searches_size() || !step.has_main_size {
            return None;
        }
        let sizing = shader.sizing(|name| space.params().any(|(param, _)| param == name));
        let sizing = faults.note(Severity::Sizing, "", sizing)?;
        if let Some(size) = sizing.declared
            && shader.has_literal_size()
        {
            self.literal_sizes.push((shader.entry_name().into(), size));
        }
        for (known, own) in self.size_overrides.iter_mut().zip(shader.size_overrides()) {
            *known = known.take().or(own);
        }
        Some(sizing)
    }

    pub(super) fn passing_to(&self, step: &Step) -> Passing {
        if self.plan.is_step_by_name(step) {
            return Passing::ByName;
        }
        Passing::InOrder { positions: step.arguments.clone(), siblings: self.siblings_of(step) }
    }

    pub(super) fn passing_to_reference(&self, reference: &Reference) -> Passing {
        if self.plan.is_reference_by_name(reference) {
            return Passing::ByName;
        }
        Passing::InOrder { positions: reference.arguments.clone(), siblings: Vec::new() }
    }

    /// The entry points that share one list of arguments with `step`, among them its own.
    fn siblings_of(&self, step: &Step) -> Vec<String> {
        let shares_list = |other: &&Step| !step.names_arguments && !other.names_arguments;
        let others = self.plan.steps.iter().filter(shares_list);
        others
            .chain([step])
            .flat_map(|each| self.plan.entries_of(each).unwrap_or_default())
            .collect()
    }

    /// The bindings of the tuned kernels, and then those of the reference.
    pub(super) fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.tuned_slots.iter().chain(&self.reference_slots)
    }

    /// What the tuned kernels do with the argument at `index` between them.
    pub(super) fn role_of(&self, index: usize) -> Option<Role> {
        let own = self.tuned_slots.iter().filter(|slot| slot.argument == index);
        own.map(|slot| slot.role).reduce(Role::with)
    }

    fn find_needless_expects(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for (index, argument) in self.plan.arguments.iter().enumerate() {
            if argument.expect.is_some() && self.role_of(index).is_some_and(|role| !role.is_output)
            {
                faults.push(format!(
                    "{} has `expect`, but its binding is read-only",
                    self.plan.label_of(index)
                ));
            }
        }
        faults
    }

    fn check_size(&self, slot: &Slot) -> Result<(), String> {
        let (limits, label) = (&self.limits, self.plan.label_of(slot.argument));
        let binding_limit = match (slot.kind, &self.plan.arguments[slot.argument].texture) {
            (Kind::Texture(image), Some(texture)) => {
                let (extent, largest) = (texture.extent, image.largest_extent(limits));
                if (0..3).any(|axis| extent[axis] > largest[axis]) {
                    return Err(format!(
                        "{label} has the `extent` {extent:?}, past the device's limit of {largest:?}"
                    ));
                }
                u64::MAX
            }
            (Kind::Immediate, _) => limits.max_immediate_size.into(),
            (Kind::Uniform, _) => limits.max_uniform_buffer_binding_size,
            _ => limits.max_storage_buffer_binding_size,
        };
        let limit = binding_limit.min(limits.max_buffer_size);
        if slot.bytes <= limit {
            return Ok(());
        }
        let (need, limit) = (memory(slot.bytes), memory(limit));
        Err(format!(
            "{label} needs {need} of memory, past the device's limit of {limit} for one binding"
        ))
    }
}

/// Where entry points differ in which sizes they can take, all are tried, and some fail to build.
fn common_sizing(sizings: &[Sizing]) -> Sizing {
    let free = Axis::FREE;
    let Some(first) = sizings.first() else { return Sizing { axes: free, declared: None } };
    let are_alike = sizings.iter().all(|other| other.axes == first.axes);
    Sizing { axes: if are_alike { first.axes } else { free }, declared: first.declared }
}
