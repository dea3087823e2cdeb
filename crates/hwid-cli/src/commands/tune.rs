//! `tune`.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use tuner_cache::TunerCache;
use workgroup_tuner::{Outcome, Progress, Session, Spec, Tuner};

use super::precompile::Precompilers;
use crate::args::{Global, TuneArgs};
use crate::output::{Exit, Output};
use crate::worker::{self, Event};
use crate::{devices, render};

/// Gives each run of specs in one language a worker of its own, because two drivers that bring
/// different versions of LLVM can crash each other.
pub(crate) fn supervise(
    args: &TuneArgs,
    global: &Global,
    timeout: Duration,
    output: Output,
) -> Result<Exit> {
    // Every spec is read before any is tuned.
    let languages = args
        .specs
        .iter()
        .map(|path| Ok(Spec::load(path)?.language()))
        .collect::<Result<Vec<_>>>()?;
    let mut answers = Vec::new();
    for run in Vec::from_iter(0..languages.len()).chunk_by(|&a, &b| languages[a] == languages[b]) {
        let options: Vec<_> =
            run.iter().map(|position| format!("--worker-specs={position}")).collect();
        match worker::supervise(global, &options, timeout, output)? {
            (Exit::Success, items) => answers.extend(items),
            (failure, _) => return Ok(failure),
        }
    }
    if output.is_json {
        output.result(&answers, String::new)?;
    }
    Ok(Exit::Success)
}

pub(super) fn run(args: &TuneArgs, cache: &TunerCache, output: Output) -> Result<()> {
    let own =
        args.specs.iter().enumerate().filter(|(position, _)| args.worker_specs.contains(position));
    let specs = own.clone().map(|(_, path)| Spec::load(path)).collect::<Result<Vec<_>, _>>()?;
    let jobs = devices::jobs(&specs, &args.device, output)?;
    let tuner = Tuner::new(cache).budget(args.budget).force(args.force);
    for ((position, path), job) in own.zip(jobs) {
        let query = job.query().clone();
        let outcome = finish(tuner.start(job), path, || {
            Precompilers::start(query.target(), path, &args.device)
        })?;
        if outcome.under_load {
            output.note("note: other programs were using the CPU; on an idle machine, --force may find a faster size");
        }
        if let Some(reason) = &outcome.not_saved {
            output.note(&format!("warning: the answer was not saved: {reason}"));
        }
        if !output.is_json {
            output.line(&format!(
                "{}{}",
                if position == 0 { "" } else { "\n" },
                render::outcome(&query, &outcome)
            ))?;
        }
        let mut answer = serde_json::to_value(outcome)?;
        answer["spec"] = path.to_string_lossy().into();
        answer["device"] = query.target().name.as_str().into();
        worker::send(&Event::Item(answer));
    }
    Ok(())
}

/// Steps one sample at a time, so that the parent knows which size hung or crashed.
fn finish(
    mut session: Session,
    path: &Path,
    precompile: impl Fn() -> Precompilers,
) -> Result<Outcome> {
    let mut precompilers = None;
    loop {
        let progress = session.progress();
        if progress.is_measuring
            && (progress.candidates == 0 || progress.tried < progress.candidates)
        {
            precompilers.get_or_insert_with(&precompile);
        } else {
            precompilers.take();
        }
        let what = format!("{}: {}", path.display(), activity(progress));
        worker::send(&Event::Doing { what, done: progress.tried, of: progress.candidates });
        if progress.is_waiting {
            std::thread::sleep(Session::WAIT_BETWEEN_STEPS);
        }
        if let Some(outcome) = session.step(Duration::ZERO)? {
            return Ok(outcome);
        }
    }
}

fn activity(progress: Progress) -> String {
    match progress.next {
        _ if progress.is_waiting => "waiting for another process that tunes on this device".into(),
        Some(size) if progress.tried < progress.candidates => format!("trying {size}"),
        Some(size) => format!("timing {size}, one of {} contenders", progress.contenders),
        None if !progress.is_measuring => "looking it up".into(),
        None if progress.candidates == 0 => "building and running the default".into(),
        None => "timing the driver's choice".into(),
    }
}
