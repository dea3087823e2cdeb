//! `fleet`.

mod cluster;
mod specs;

use std::path::Path;

use anyhow::{Result, anyhow};
use gpu_fleet::{Ending, Fleet, FleetError, Planned, RowStatus, Run, Survey, Tuning};

use crate::args::fleet::{ClusterArgs, FleetCommand, FleetTuneArgs, RunArgs, SurveyArgs, WorkArgs};
use crate::files::{Destination, FileKind, InputFiles};
use crate::output::{Exit, Output, to_json};
use crate::{probing, render};

pub(super) fn run(command: &FleetCommand, output: Output) -> Result<Exit> {
    let result = match command {
        FleetCommand::Survey(args) => survey(args, output),
        FleetCommand::Tune(args) => tune(args, output),
        FleetCommand::Run(args) => run_command(args, output),
        FleetCommand::Agent(args) => {
            gpu_fleet::serve(probing::configure(args)?, &std::env::current_exe()?)?;
            Ok(Exit::Success)
        }
    };
    result.map_err(|error| match error.downcast_ref().and_then(FleetError::remedy) {
        Some(remedy) => anyhow!("{error}; {}", cluster::advice(remedy)),
        None => error,
    })
}

fn survey(args: &SurveyArgs, output: Output) -> Result<Exit> {
    let inputs = InputFiles { specs: &[], others: &files_of(&args.cluster, None) };
    let claim = |path| Destination::new("--output", path, FileKind::Survey, inputs);
    let file = args.output.as_deref().map(claim).transpose()?;
    let fleet = cluster::fleet(&args.cluster, output)?;
    if args.cluster.dry_run {
        return print_plan(fleet.plan_survey()?, output);
    }
    let survey = match fleet.survey() {
        Ok(survey) => survey,
        Err(error) => {
            if let Some(partial) = error.partial_survey() {
                let survey = with_earlier(partial.clone(), args.output.as_deref(), output);
                print_and_save(&survey, file, output)?;
            }
            return Err(error.into());
        }
    };
    print_and_save(&survey, file, output)?;
    Ok(if survey.is_whole() { Exit::Success } else { Exit::No })
}

/// A survey that was stopped must not cost its file what that knew of the other nodes.
fn with_earlier(partial: Survey, file: Option<&Path>, output: Output) -> Survey {
    let Some(file) = file else { return partial };
    let Ok(earlier) = Survey::load(file) else { return partial };
    let shown = file.display();
    output.note(&format!("note: the nodes that this did not get to stay as {shown} had them"));
    partial.completed_from(&earlier)
}

fn print_and_save(survey: &Survey, file: Option<Destination>, output: Output) -> Result<()> {
    // Each is tried whatever becomes of the other: after a hang-up, nothing can be printed.
    let printed = output.result(survey, || render::fleet::survey(survey));
    if let Some(file) = file {
        if survey.kinds.is_empty() && file.path().exists() {
            let shown = file.path().display();
            output.note(&format!("note: no kind was found, so {shown} is left as it was"));
        } else {
            file.write(to_json(survey)? + "\n")?;
        }
    }
    printed
}

fn tune(args: &FleetTuneArgs, output: Output) -> Result<Exit> {
    let inputs =
        InputFiles { specs: &args.specs, others: &files_of(&args.cluster, Some(&args.work)) };
    let bundle = Destination::new("--output", &args.output, FileKind::Bundle, inputs)?;
    let mut tuning = Tuning::new(bundle.path()).force(args.work.force);
    for flag in args.search.flags() {
        tuning = tuning.flag(flag);
    }
    let (mut searches, mut sweeps) = (0, Vec::new());
    for path in &args.specs {
        let spec = specs::load(path)?;
        searches += spec.sweep.problems().len() as u32;
        sweeps.push(spec.sweep.clone());
        tuning = tuning.spec(spec.for_tuning());
    }
    tuning.check()?;

    let budget = args.search.budget.unwrap_or(gpu_tuner::Options::default().budget);
    let mut fleet =
        cluster::fleet(&args.cluster, output)?.time_limit_for(budget.saturating_mul(searches));
    if let Some(limit) = args.work.time_limit {
        fleet = fleet.time_limit(limit);
    }
    let Some(survey) = survey_for(&fleet, &args.work, &args.cluster, output)? else {
        return print_plan(fleet.plan_survey()?, output);
    };
    if args.cluster.dry_run {
        return print_plan(fleet.plan_tune(&survey, &tuning)?, output);
    }
    let rows = fleet.tune(&survey, &tuning)?;
    for row in &rows {
        let model = render::or_dash(row.ending.model.as_ref());
        for note in &row.notes {
            output.note(&format!("note: {model}: {}: {note}", row.spec));
        }
    }
    output.result(&rows, || render::fleet::tuning(&rows, &args.output))?;
    let just_tuned: Vec<_> = rows.iter().flat_map(|row| &row.records).collect();
    if !just_tuned.is_empty() {
        tuner_spec::remove_older_versions(&sweeps, bundle.path(), &just_tuned)?;
    }
    Ok(conclude(rows.iter().map(|row| &row.ending), output))
}

fn run_command(args: &RunArgs, output: Output) -> Result<Exit> {
    let mut run = Run::new(&args.command, &args.output).force(args.work.force);
    for path in &args.send {
        run = run.send(gpu_fleet::relative_path(path)?);
    }
    run = run.send_named_files();
    for path in specs::files_of_specs(run.sent()) {
        run = run.send(path);
    }
    for path in &args.fetch {
        run = run.fetch(path);
    }
    run.check()?;
    for input in files_of(&args.cluster, Some(&args.work)).into_iter().flatten() {
        run.check_spares(input)?;
    }

    let mut fleet = cluster::fleet(&args.cluster, output)?;
    if let Some(limit) = args.work.time_limit {
        fleet = fleet.time_limit(limit);
    }
    let Some(survey) = survey_for(&fleet, &args.work, &args.cluster, output)? else {
        return print_plan(fleet.plan_survey()?, output);
    };
    if args.cluster.dry_run {
        return print_plan(fleet.plan_run(&survey, &run)?, output);
    }
    let rows = fleet.run(&survey, &run)?;
    output.result(&rows, || render::fleet::run(&rows))?;
    let has_failed = rows.iter().any(|row| row.ending.status == RowStatus::Failed);
    if has_failed && let Some(word) = run.first_left_behind() {
        output.note(&format!(
            "note: {word} did not travel; a file does by a relative path, and a folder by --send"
        ));
    }
    Ok(conclude(rows.iter().map(|row| &row.ending), output))
}

/// The files that these flags name as input.
fn files_of<'a>(cluster: &'a ClusterArgs, work: Option<&'a WorkArgs>) -> [Option<&'a Path>; 3] {
    let survey = work.and_then(|work| work.survey.as_deref());
    [cluster.send_hwid.as_deref(), cluster.kubernetes.pod_patch.as_deref(), survey]
}

/// `None` for a dry run that would have to make a survey first.
fn survey_for(
    fleet: &Fleet,
    work: &WorkArgs,
    cluster: &ClusterArgs,
    output: Output,
) -> Result<Option<Survey>> {
    let survey = match &work.survey {
        Some(path) => Survey::load(path)?,
        None if cluster.dry_run => {
            output.note("note: these jobs are the survey's, and one for each kind follows them; --survey shows those");
            return Ok(None);
        }
        None => fleet.survey()?,
    };
    if let Some(note) = render::fleet::left_out(&survey) {
        output.note(&format!("note: {note}"));
    }
    for kind in survey.kinds.iter().filter(|kind| kind.drivers.len() > 1) {
        let drivers = kind.drivers.join(", ");
        output.note(&format!(
            "note: {}: its nodes have the drivers {drivers}, and any one may get the job",
            kind.model
        ));
    }
    Ok(Some(survey))
}

fn print_plan(plan: Vec<Planned>, output: Output) -> Result<Exit> {
    output
        .result(&plan, || plan.iter().map(Planned::to_string).collect::<Vec<_>>().join("\n\n"))?;
    Ok(Exit::Success)
}

fn conclude<'a>(endings: impl Iterator<Item = &'a Ending> + Clone, output: Output) -> Exit {
    if endings.clone().any(|ending| ending.status == RowStatus::Kept) {
        output.note("note: what is `kept` is from an earlier run with the same input; --force does it again");
    }
    let mut statuses = endings.map(|ending| ending.status);
    if statuses.all(RowStatus::is_success) { Exit::Success } else { Exit::No }
}
