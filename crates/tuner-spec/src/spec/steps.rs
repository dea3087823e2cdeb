//! The launches that make up one run of a spec: its `[[step]]` tables, or else just its kernel.

use gpu_tuner::Error;
use hwid_core::{Configuration, Launch};
use toml::{Spanned, Value};
use tuner_space::{BoundLaunch, Space};

use super::outline::written_launch;
use super::raw::{Document, RawSpec, as_list};
use super::{Argument, Spec};

/// The parameter that a list of entry points becomes.
pub(crate) const ENTRY: &str = "entry";
const MOST_STEPS: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub entry: Entry,
    pub launch: BoundLaunch,
    /// The launch as it was written, with what it takes from the top of the spec.
    pub(super) written: Launch,
    /// Whether its workgroup has the configuration's size, and not one of its own.
    pub has_main_size: bool,
    /// The position among the spec's arguments of each of its own.
    pub arguments: Vec<usize>,
    /// Whether `args` names those.
    pub names_arguments: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Entry {
    Named(String),
    /// The only one that the source has, beside the reference's.
    Only,
    /// The one that the parameter [`ENTRY`] names.
    Variant,
}

pub(super) fn steps(
    document: Document,
    raw: &RawSpec,
    space: &mut Space,
    names: &[Option<&String>],
) -> Result<Vec<Step>, Error> {
    if let Some(extra) = raw.step.get(MOST_STEPS) {
        return Err(document.error_at(extra, format!("a spec is limited to {MOST_STEPS} steps")));
    }
    let mut steps = Vec::new();
    for index in 0..raw.step.len().max(1) {
        let (own, parts) = (raw.step.get(index), raw.launch_of(index));
        let has_launch = parts.size.is_some() || parts.groups.is_some();
        let written = written_launch(document, &parts)?;
        let launch = match own {
            None if !has_launch => {
                return Err(document.error("it needs a `size`, or else `groups`"));
            }
            Some(own) if !has_launch => {
                return Err(document.error_at(own, "this step needs a `size`, or else `groups`"));
            }
            Some(own) if index != raw.main_step() => {
                let place = format!("{}: step {}", document.location(own), index + 1);
                space.add_launch(&place, &written).map_err(|error| document.space_error(error))?
            }
            _ => space.bound_launch(),
        };
        let own = own.map(Spanned::get_ref);
        let args = own.and_then(|own| own.args.as_ref());
        steps.push(Step {
            entry: entry(document, own.and_then(|own| own.entry.as_ref()).or(raw.entry.as_ref()))?,
            launch,
            written,
            has_main_size: index == raw.main_step()
                || own.is_none_or(|own| own.workgroup.is_none()),
            arguments: positions(document, args, names)?,
            names_arguments: args.is_some(),
        });
    }
    Ok(steps)
}

fn entry(document: Document, written: Option<&Spanned<Value>>) -> Result<Entry, Error> {
    let Some(written) = written else { return Ok(Entry::Only) };
    match written.get_ref() {
        Value::String(name) => Ok(Entry::Named(name.clone())),
        list if as_list(list).iter().all(Value::is_str) => Ok(Entry::Variant),
        _ => Err(document.error_at(written, "`entry` must be a name, or a list of names")),
    }
}

/// Where each argument that `args` names stands among those with these `names`. Without `args`,
/// that is all of them.
pub(super) fn positions(
    document: Document,
    args: Option<&Spanned<Vec<String>>>,
    names: &[Option<&String>],
) -> Result<Vec<usize>, Error> {
    let Some(args) = args else { return Ok((0..names.len()).collect()) };
    let position = |name: &String| {
        let found = names.iter().position(|own| *own == Some(name));
        found.ok_or_else(|| document.error_at(args, format!("no [[arg]] has the `name` `{name}`")))
    };
    args.get_ref().iter().map(position).collect()
}

impl Spec {
    pub(crate) fn has_variants(&self) -> bool {
        self.steps.iter().any(|step| step.entry == Entry::Variant)
    }

    /// The step whose launch is that of the space.
    pub(crate) fn main_step(&self) -> usize {
        self.steps.iter().position(|step| step.has_main_size).unwrap_or(0)
    }

    /// Every entry point that `step` has in some configuration.
    pub(crate) fn entries_of(&self, step: &Step) -> Result<Vec<String>, String> {
        match &step.entry {
            Entry::Named(name) => Ok(vec![name.clone()]),
            Entry::Only => Ok(vec![self.only_entry.clone()?]),
            Entry::Variant => {
                let listed = self.space().params().find(|(name, _)| *name == ENTRY);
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
    pub(crate) fn step_label(&self, index: usize) -> String {
        if self.steps.len() > 1 { format!("step {}: ", index + 1) } else { String::new() }
    }

    /// The arguments at `positions`, each after its position.
    pub(crate) fn arguments_of<'a>(
        positions: &[usize],
        all: &'a [Argument],
    ) -> Vec<(usize, &'a Argument)> {
        positions.iter().map(|&position| (position, &all[position])).collect()
    }
}
