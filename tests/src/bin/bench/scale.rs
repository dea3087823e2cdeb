//! What a large space costs: enumerating it, and choosing the next trial in it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gpu_tuner::space::{Explorer, Space, Strategy};
use hwid_process::worker::{AwakeClock, Child, Launcher};
use serde_json::Value;
use tuner_spec::Outline;

use crate::measure::{Targets, median, peak_megabytes, peer, seconds, stdout_of};

/// The exploring is done in a process of its own, so that its peak memory is nothing else's.
pub(crate) const ROLE: &str = "million";
const TRIALS: usize = 200;
/// A step that fits the model again takes longer, so the mean is taken over a run of steps that
/// holds one.
const STEPS_TIMED: usize = 60;
const ROUNDS: usize = 5;

pub(crate) fn run(targets: &mut Targets, folder: Option<&Path>) -> Result<()> {
    let mut child = Child::start(&Launcher::default(), ROLE)?;
    let (milliseconds, megabytes): (f64, Option<f64>) =
        child.call(&(), Duration::from_secs(600), &AwakeClock::default())?;
    let what =
        format!("ms to choose the next trial, at {TRIALS} trials in a million configurations");
    targets.at_most(5.0, milliseconds, &what);
    match megabytes {
        Some(megabytes) => targets.at_most(200.0, megabytes, "MB at that search's peak"),
        None => println!("  not measured: that search's memory, which only Linux tells"),
    }

    match folder.map(|folder| folder.join("hotspot.toml")).filter(|spec| spec.is_file()) {
        Some(spec) => enumerating(targets, &spec),
        None => {
            println!("  not measured: building a space, which needs a folder with hotspot.toml");
            Ok(())
        }
    }
}

/// Returns the mean milliseconds of the last steps, and the process's peak megabytes.
pub(crate) fn explore_a_million((): ()) -> (f64, Option<f64>) {
    let mut builder = Space::builder();
    for (index, count) in [20, 10, 10, 10, 5, 5, 2].into_iter().enumerate() {
        builder = builder.param(&format!("p{index}"), 1..=count);
    }
    let grid = builder.build().and_then(|space| space.enumerate(&[])).expect("the space is valid");
    // These synthetic times have many local minima, so that the leaders keep changing.
    let time = |index| {
        let params = grid.configuration(index).params;
        let values: Vec<_> = params.iter().filter_map(|(_, value)| value.as_f64()).collect();
        let ripples: f64 = values.windows(2).map(|pair| (pair[0] * pair[1]).sin()).sum();
        values.iter().map(|value| (value / 4.0).ln().abs()).sum::<f64>() + 0.2 * ripples + 2.0
    };

    let mut explorer = Explorer::new(grid.clone(), Strategy::Model, 0);
    let mut steps = Vec::new();
    for _ in 0..TRIALS {
        let (taken, index) = seconds(|| explorer.propose(&mut |_| true));
        let index = index.expect("the space has more configurations");
        explorer.tell(index, Some(time(index)));
        steps.push(taken);
    }
    let mean = steps[TRIALS - STEPS_TIMED..].iter().sum::<f64>() / STEPS_TIMED as f64;
    (mean * 1e3, peak_megabytes())
}

fn enumerating(targets: &mut Targets, spec: &Path) -> Result<()> {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let (taken, count) =
            seconds(|| Result::<_>::Ok(Outline::load(spec)?.space().enumerate(&[])?.len()));
        let answer: Value =
            serde_json::from_slice(&stdout_of(peer("params.py")?.arg("space").arg(spec))?)?;
        ensure!(answer["count"] == count?, "Kernel Tuner finds {} configurations", answer["count"]);
        ours.push(taken);
        theirs.push(answer["seconds"].as_f64().context("the peer gave no time")?);
    }
    let (ours, theirs) = (median(ours), median(theirs));
    let what = format!(
        "time to build hotspot's space, over Kernel Tuner's: {ours:.3} s against {theirs:.3} s"
    );
    targets.at_most(0.2, ours / theirs, &what);
    Ok(())
}
