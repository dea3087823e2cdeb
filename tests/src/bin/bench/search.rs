//! How good the search is, on spaces that were measured in full on real GPUs.
//!
//! The folder has a spec `KERNEL.toml` for each kernel, and a recording `KERNEL_GPU.csv.gz` for each
//! GPU. A search's score is the space's best time over the best time that it has found.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use gpu_tuner::{Configuration, Options, Strategy};
use tuner_spec::{Outline, Replay};

use crate::measure::Targets;

/// After so many trials, the mean score must be at least this.
const TARGETS: [(usize, f64); 4] = [(25, 0.865), (50, 0.935), (100, 0.975), (200, 0.99)];
const TARGET_WITH_HINTS: (usize, f64) = (25, 0.95);
const SEEDS: u64 = 30;

struct Recording {
    kernel: String,
    replay: Replay,
    best: Configuration,
    best_ms: f64,
}

pub(crate) fn run(targets: &mut Targets, folder: Option<&Path>) -> Result<()> {
    let Some(folder) = folder else {
        println!(
            "  not measured: the scores, which need a folder of recorded spaces as an argument"
        );
        return Ok(());
    };
    let recordings = load(folder)?;
    println!("  {} spaces, with {SEEDS} seeds each", recordings.len());

    let counts = TARGETS.map(|(count, _)| count);
    let unhinted: Vec<_> = recordings.iter().map(|recording| (recording, Vec::new())).collect();
    let by_chance = mean_scores(&unhinted, Strategy::Random, &counts)?;
    let scores = mean_scores(&unhinted, Strategy::Model, &counts)?;
    for (((count, target), score), chance) in TARGETS.into_iter().zip(scores).zip(by_chance) {
        let what = format!("share of the best speed after {count} trials; at random, {chance:.3}");
        targets.at_least(target, score, &what);
    }

    let mut hinted = Vec::new();
    for recording in &recordings {
        let is_sibling = |other: &&Recording| {
            other.kernel == recording.kernel && !std::ptr::eq(*other, recording)
        };
        let hints: Vec<_> =
            recordings.iter().filter(is_sibling).map(|other| other.best.clone()).collect();
        if !hints.is_empty() {
            hinted.push((recording, hints));
        }
    }
    if !hinted.is_empty() {
        let (count, target) = TARGET_WITH_HINTS;
        let what =
            format!("the same after {count}, from other GPUs' winners, in {} spaces", hinted.len());
        targets.at_least(target, mean_scores(&hinted, Strategy::Model, &[count])?[0], &what);
    }
    Ok(())
}

fn load(folder: &Path) -> Result<Vec<Recording>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| name.ends_with(".csv.gz") || name.ends_with(".csv"));
    names.sort();

    let mut recordings = Vec::new();
    for name in names {
        let kernel = name.split(['_', '.']).next().unwrap_or_default().to_owned();
        let outline = Outline::load(folder.join(format!("{kernel}.toml")))?;
        let replay = Replay::load(&outline, folder.join(&name))?;
        let mut everything = Options::default();
        everything.strategy = Strategy::Exhaustive;
        let outcome = replay.run(&everything, &[])?;
        let best_ms = outcome.median_ns.unwrap_or_default() as f64 / 1e6;
        recordings.push(Recording { kernel, replay, best: outcome.configuration, best_ms });
    }
    ensure!(!recordings.is_empty(), "{} has no recording", folder.display());
    Ok(recordings)
}

/// The mean score over all recordings and seeds, after each of `counts` trials.
fn mean_scores(
    runs: &[(&Recording, Vec<Configuration>)],
    strategy: Strategy,
    counts: &[usize],
) -> Result<Vec<f64>> {
    let next_run = AtomicUsize::new(0);
    let work = || -> Result<Vec<Vec<f64>>> {
        let mut all = Vec::new();
        while let Some((recording, hints)) = runs.get(next_run.fetch_add(1, Ordering::Relaxed)) {
            for seed in 0..SEEDS {
                all.push(scores(recording, hints, strategy, seed, counts)?);
            }
        }
        Ok(all)
    };
    let cores = std::thread::available_parallelism()?.get();
    let results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads.into_iter().map(|thread| thread.join().expect("a search panicked")).collect()
    });
    let all = results.into_iter().collect::<Result<Vec<_>>>()?.concat();
    let mean =
        |column| all.iter().map(|scores: &Vec<f64>| scores[column]).sum::<f64>() / all.len() as f64;
    Ok((0..counts.len()).map(mean).collect())
}

fn scores(
    recording: &Recording,
    hints: &[Configuration],
    strategy: Strategy,
    seed: u64,
    counts: &[usize],
) -> Result<Vec<f64>> {
    let mut options = Options::default();
    options.strategy = strategy;
    options.seed = seed;
    options.evaluations = counts.iter().copied().max();
    let trials = recording.replay.run(&options, hints)?.trials;
    let score = |&count: &usize| {
        let fastest = trials.iter().take(count).filter_map(|trial| trial.median_ns).min();
        fastest.map_or(0.0, |fastest| recording.best_ms * 1e6 / fastest as f64)
    };
    Ok(counts.iter().map(score).collect())
}
