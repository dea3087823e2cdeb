//! `cache explain`.

use anyhow::Result;
use gpu_tuner::Tuner;
use hwid_core::{Params, TopologyHash};
use serde::Serialize;
use tuner_cache::{Reason, Record, TunerCache, TunerProgramKey};

use crate::args::ExplainArgs;
use crate::output::Output;
use crate::{devices, render};

#[derive(Serialize)]
struct Explained {
    hit: bool,
    would_measure: bool,
    problem: Params,
    key: TunerProgramKey,
    topology_hash: TopologyHash,
    record: Option<Record>,
    reasons: Vec<Told>,
}

#[derive(Serialize)]
struct Told {
    #[serde(flatten)]
    reason: Reason,
    message: String,
}

#[derive(Serialize)]
struct ExplainedSweep {
    /// Whether every problem hits.
    hit: bool,
    /// Whether any would be measured.
    would_measure: bool,
    problems: Vec<Explained>,
}

pub(super) fn run(args: &ExplainArgs, cache: &TunerCache, output: Output) -> Result<()> {
    let sweep = args.problems.sweep(&args.spec)?;
    let workers = devices::workers(&args.device, args.wait.timeout())?;
    let (workers, tuner) = (workers.limits(args.limits.get()), Tuner::new(cache));
    let (mut problems, mut paragraphs) = (Vec::new(), Vec::new());
    for problem in sweep.problems() {
        let job = workers.job_to_explain(&workers.spec(&sweep, problem)?)?;
        let query = job.query();
        if problems.is_empty() {
            output.note_software(query.target());
        }
        let (explanation, would_measure) = (tuner.explain(&job)?, tuner.would_measure(&job));
        paragraphs.push(render::explanation(query, job.space(), &explanation, would_measure));
        let tell = |reason: Reason| Told { message: reason.to_string(), reason };
        problems.push(Explained {
            hit: explanation.record.is_some(),
            would_measure,
            problem: problem.clone(),
            key: query.key().clone(),
            topology_hash: query.target().topology_hash,
            record: explanation.record,
            reasons: explanation.reasons.into_iter().map(tell).collect(),
        });
    }
    let text = || paragraphs.join("\n\n");
    if let [only] = &problems[..] {
        return output.result(only, text);
    }
    let hit = problems.iter().all(|each| each.hit);
    let would_measure = problems.iter().any(|each| each.would_measure);
    output.result(&ExplainedSweep { hit, would_measure, problems }, text)
}
