//! A choice at a problem that was never tuned, against a look-up in a `HashMap`.

use std::collections::HashMap;
use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use tuner_cache::internal::{self, Traveller};
use tuner_cache::{
    Configuration, Origin, Params, Record, Target, TunerCache, WorkgroupLimits, WorkgroupSize,
    named_target,
};
use tuner_spec::Sweep;

use crate::measure::{Targets, interleaved};

const LIMITS: WorkgroupLimits = WorkgroupLimits::WEBGPU;
const QUESTIONS: usize = 10_000;
const TRAVELLERS: u32 = 12;
const KERNEL: &str = "kernel void k(global int *y) { y[0] = ROWS + COLUMNS + DEPTH + UNROLL; }";
/// It has 25 problems, and a million configurations.
const SPEC: &str = r#"
source = "k.cl"
size = ["m", "n"]
workgroup = ["BX", "BY"]
per_item = ["COLUMNS", "ROWS"]
guarded = true
default = { BX = 8, BY = 8, ROWS = 1, COLUMNS = 1, DEPTH = 1, UNROLL = 1 }
restrictions = ["BX * BY <= 256", "4 * DEPTH * (BY * ROWS + BX * COLUMNS) <= 32768"]
problem = { m = [1, 8, 64, 512, 4096], n = [1, 8, 64, 512, 4096] }
arg = [{ type = "i32", len = "m * n" }]

[params]
BX = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
BY = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
ROWS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
COLUMNS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
DEPTH = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
UNROLL = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
"#;

pub(crate) fn run(targets: &mut Targets) -> Result<()> {
    let sweep = Sweep::parse(SPEC, "k.toml", &[("k.cl", KERNEL)])?;
    let gpu = named_target("NVIDIA GeForce RTX 3090");
    let cache = TunerCache::in_memory().with_bundle(bundle(&sweep, &gpu)?);

    let problem = |at: usize| Params::new().with("m", 3 + 2 * at).with("n", 20_001 - 2 * at);
    let problems: Vec<_> = (0..QUESTIONS).map(problem).collect();
    let origin = sweep.choose(&cache, &gpu, LIMITS, &problems[0])?.origin;
    ensure!(origin == Origin::NearbyProblem, "the answer is from {origin:?}");
    let keys: Vec<_> = sweep.problems().iter().map(Params::to_string).collect();
    let peer: HashMap<String, usize> = keys.iter().cloned().zip(0..).collect();

    let mut ours = |_| -> Result<()> {
        for problem in &problems {
            black_box(sweep.choose(&cache, &gpu, LIMITS, problem)?);
        }
        Ok(())
    };
    let mut theirs = |_| -> Result<()> {
        for key in keys.iter().cycle().take(QUESTIONS) {
            black_box(peer.get(black_box(key)));
        }
        Ok(())
    };
    let times = interleaved(21, [&mut ours, &mut theirs])?;
    let [ours, theirs] = times.map(|time| time * 1e9 / QUESTIONS as f64);
    let what = format!(
        "a choice at a new problem ({ours:.0} ns), over HashMap<String, _> ({theirs:.0} ns)"
    );
    targets.at_most(100.0, ours / theirs, &what);
    Ok(())
}

/// Records of every problem, with as many travellers as a table can have, and made-up times.
fn bundle(sweep: &Sweep, gpu: &Target) -> Result<String> {
    let mut winners = Vec::new();
    for at in 0..TRAVELLERS {
        let (x, y) = (1 + at % 4, 1 + at / 4);
        let others = ["ROWS", "COLUMNS", "DEPTH", "UNROLL"].map(|name| (name, 2));
        winners.push(Configuration {
            workgroup_size: WorkgroupSize::new([x, y, 1]).context("that is no size")?,
            params: others.into_iter().chain([("BX", x), ("BY", y)]).collect(),
        });
    }
    let (cache, mut random) = (TunerCache::in_memory(), fastrand::Rng::with_seed(0));
    let query = |problem| sweep.spec(problem)?.query(gpu, LIMITS);
    let queries = sweep.problems().iter().map(query).collect::<Result<Vec<_>, _>>()?;
    let mut rows = Vec::new();
    for (query, winner) in queries.iter().zip(winners.iter().cycle()) {
        let timed = |configuration: &Configuration| Traveller {
            score: None,
            configuration: configuration.clone(),
            median_ns: Some(random.u64(1000..4000)),
            memory: Some(1024),
        };
        let record = Record::of_configuration(query, winner.clone());
        rows.push((query, record.into(), winners.iter().map(timed).collect()));
    }
    internal::store_table(&cache, rows, &[])?;
    Ok(cache.export()?.to_toml()?)
}
