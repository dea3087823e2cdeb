//! The launches that make up one run of a plan.

use hwid_core::{Configuration, Launch, WorkgroupLimits};
use tuner_space::BoundLaunch;

use super::{Argument, Plan};

/// The parameter that a list of entry points becomes.
pub const ENTRY: &str = "entry";

#[derive(Clone, Debug)]
pub struct Step {
    pub entry: Entry,
    pub launch: BoundLaunch,
    /// The launch as it was written, with what it takes from the top of the plan.
    pub written: Launch,
    /// Whether its workgroup has the configuration's size, and not one of its own.
    pub has_main_size: bool,
    /// The position among the plan's arguments of each of its own.
    pub arguments: Vec<usize>,
    /// Whether `args` names those.
    pub names_arguments: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Named(String),
    /// The only one that the source has, beside the reference's.
    Only,
    /// The one that the parameter [`ENTRY`] names.
    Variant,
}

impl Plan {
    pub(crate) fn has_variants(&self) -> bool {
        self.steps.iter().any(|step| step.entry == Entry::Variant)
    }

    /// The step whose launch is that of the space.
    pub fn main_step(&self) -> usize {
        self.steps.iter().position(|step| step.has_main_size).unwrap_or(0)
    }

    /// Every entry point that `step` has in some configuration.
    pub fn entries_of(&self, step: &Step) -> Result<Vec<String>, String> {
        match &step.entry {
            Entry::Named(name) => Ok(vec![name.clone()]),
            Entry::Only => Ok(vec![self.only_entry.clone()?]),
            Entry::Variant => {
                let listed = self.space.params().find(|(name, _)| *name == ENTRY);
                Ok(listed
                    .into_iter()
                    .flat_map(|(_, names)| names)
                    .map(ToString::to_string)
                    .collect())
            }
        }
    }

    pub(crate) fn entry_of(
        &self,
        step: &Step,
        configuration: &Configuration,
    ) -> Result<String, String> {
        match &step.entry {
            Entry::Named(name) => Ok(name.clone()),
            Entry::Only => self.only_entry.clone(),
            Entry::Variant => match configuration.params.text(ENTRY) {
                Some(name) => Ok(name.into()),
                None => Err("the configuration names no `entry`".into()),
            },
        }
    }

    /// What a message about the step at `index` starts with. It is empty if there is only one.
    pub fn step_label(&self, index: usize) -> String {
        if self.steps.len() > 1 { format!("step {}: ", index + 1) } else { String::new() }
    }

    /// The arguments at `positions`, each after its position.
    pub(crate) fn arguments_of<'a>(
        positions: &[usize],
        all: &'a [Argument],
    ) -> Vec<(usize, &'a Argument)> {
        positions.iter().map(|&position| (position, &all[position])).collect()
    }

    /// Why `configuration` cannot be launched within `limits`, for a reason that the search itself does not
    /// see: a further step, or an argument's length.
    pub fn obstacle(
        &self,
        limits: WorkgroupLimits,
        configuration: &Configuration,
    ) -> Option<String> {
        for (index, step) in
            self.steps.iter().enumerate().filter(|(index, _)| *index != self.main_step())
        {
            if let Err(cause) = check_step(self, step, limits, configuration) {
                return Some(self.step_label(index) + &cause);
            }
        }
        for (position, argument) in self.arguments.iter().enumerate() {
            if let Some(len) = argument.len_at(configuration).ok().filter(|&len| len > argument.len)
            {
                return Some(format!(
                    "{} needs {len} elements, but was made with {}; list this size in `candidates`",
                    self.label_of(position),
                    argument.len
                ));
            }
        }
        None
    }
}

fn check_step(
    plan: &Plan,
    step: &Step,
    limits: WorkgroupLimits,
    configuration: &Configuration,
) -> Result<(), String> {
    let size = step.launch.workgroup_size(configuration).map_err(|error| error.to_string())?;
    let dispatch = step.launch.dispatch(configuration).map_err(|error| error.to_string())?;
    if !limits.allows(size) {
        let WorkgroupLimits { max_size, max_invocations, .. } = limits;
        return Err(format!(
            "{size} is past the device's limits of {max_size:?} and {max_invocations} invocations"
        ));
    }
    if let Some(most) = limits.exceeded_by_groups(dispatch.groups) {
        let groups = dispatch.groups;
        return Err(format!("it needs {groups:?} workgroups, past the device's limit of {most}"));
    }
    if !dispatch.is_exact && !plan.is_guarded {
        return Err(format!(
            "{size} does not divide the work items, and the spec is not `guarded`"
        ));
    }
    Ok(())
}
