//! The launches that make up one run of a spec: its `[[step]]` tables, or else just its kernel.

use gpu_tuner::Error;
use gpu_tuner::plan::{Entry, Step};
use toml::{Spanned, Value};
use tuner_space::Space;

use super::outline::written_launch;
use super::raw::{Document, RawSpec, as_list};

const MOST_STEPS: usize = 64;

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
        found.ok_or_else(|| document.error_at(args, format!("no argument has the `name` `{name}`")))
    };
    args.get_ref().iter().map(position).collect()
}
