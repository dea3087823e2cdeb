//! `choose`.

use anyhow::Result;
use hwid_core::{Params, WorkgroupSize};
use serde::Serialize;
use tuner_cache::{Choice, Miss, Origin, TunerCache, named_target};
use tuner_spec::Sweep;

use super::bundles;
use crate::args::ChooseArgs;
use crate::output::Output;
use crate::{devices, render};

/// One element of the JSON array.
#[derive(Serialize)]
struct Chosen<'a> {
    problem: &'a Params,
    params: &'a Params,
    workgroup_size: Option<WorkgroupSize>,
    groups: Option<[u32; 3]>,
    origin: Origin,
    reason: Option<Miss>,
}

pub(super) fn run(args: &ChooseArgs, mut cache: TunerCache, output: Output) -> Result<()> {
    let spec = Sweep::load(&args.spec)?;
    let asked = spec.clone().with_problems(&args.problems.problem)?;
    if let Some(path) = &args.bundle {
        cache = cache.with_loaded_bundle(bundles::load(path)?);
    }
    let (target, limits) = match &args.gpu {
        Some(name) => (named_target(name), args.limits.get().without_device()),
        None => {
            let workers = devices::workers(&args.device, args.wait.timeout())?;
            workers.limits(args.limits.get()).target(&spec)?
        }
    };

    let mut choices = Vec::new();
    for problem in asked.problems() {
        choices.push((problem, spec.choose(&cache, &target, limits, problem)?));
    }
    let elements: Vec<_> =
        choices.iter().map(|(problem, choice)| chosen(problem, choice)).collect();
    output.result(&elements, || table(&choices))
}

fn chosen<'a>(problem: &'a Params, choice: &'a Choice) -> Chosen<'a> {
    let Choice { configuration, groups, origin, reason, .. } = choice;
    // A spec that has only parameters says nothing of its launch.
    let has_size = groups.is_some() || configuration.workgroup_size != WorkgroupSize::ONE;
    Chosen {
        problem,
        params: &configuration.params,
        workgroup_size: has_size.then_some(configuration.workgroup_size),
        groups: *groups,
        origin: *origin,
        reason: *reason,
    }
}

fn table(choices: &[(&Params, Choice)]) -> String {
    let row = |(problem, choice): &(&Params, Choice)| {
        let because = choice.reason.map(|reason| format!(", as {reason}")).unwrap_or_default();
        vec![
            problem.to_string(),
            choice.configuration.to_string(),
            render::or_dash(choice.groups.map(|[x, y, z]| format!("{x}×{y}×{z}"))),
            format!("{}{because}", render::origin(choice.origin)),
        ]
    };
    render::table(&["problem", "configuration", "groups", "from"], choices.iter().map(row))
}
