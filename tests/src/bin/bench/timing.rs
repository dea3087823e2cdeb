//! How often the right configuration wins on a simulated discrete GPU.

use gpu_tuner::Timer;
use workspace_tests::discrete_gpu::{Run, Scenario};

use crate::measure::{Targets, median};

const RUNS: u64 = 100;
const BOUND: f64 = 0.025;
const MIB: u64 = 1 << 20;

pub(crate) fn run(targets: &mut Targets) {
    println!(
        "  of {RUNS} runs: within 2.5% of the best, provisional, median seconds, time over the real one"
    );
    let (mut fewest_right, mut final_misses) = (RUNS as usize, 0);
    for scenario in scenarios() {
        let runs: Vec<_> = (0..RUNS).map(|seed| scenario.tune(seed)).collect();
        let count = |holds: &dyn Fn(&Run) -> bool| runs.iter().filter(|run| holds(run)).count();
        let right = count(&|run| run.regret <= BOUND);
        fewest_right = fewest_right.min(right);
        final_misses += count(&|run| run.regret > BOUND && !run.outcome.provisional);

        let Scenario { kernel_us, output_bytes, is_in_place, timer, configurations } = scenario;
        println!(
            "  {timer:>6} {kernel_us:>2} µs {:>4} MiB {:<10} {configurations} configurations: {right:>3} {:>3} {:>5.1} {:.2}",
            output_bytes / MIB,
            if is_in_place { "in place" } else { "write-only" },
            count(&|run| run.outcome.provisional),
            median(runs.iter().map(|run| run.taken.as_secs_f64()).collect()),
            median(runs.iter().map(|run| run.reported_over_real).collect()),
        );
    }
    targets.at_least(99.0, fewest_right as f64, "winners within 2.5%, in the worst scenario");
    targets.at_most(0.0, final_misses as f64, "other winners that are not provisional, in all");
}

fn scenarios() -> Vec<Scenario> {
    let mut scenarios = Vec::new();
    for timer in [Timer::Device, Timer::Wall] {
        for is_in_place in [false, true] {
            for kernel_us in [3.0, 10.0, 50.0] {
                for output_bytes in [MIB, 64 * MIB, 1024 * MIB] {
                    let configurations = 12;
                    scenarios.push(Scenario {
                        kernel_us,
                        output_bytes,
                        is_in_place,
                        timer,
                        configurations,
                    });
                }
            }
            // In a space this large, the samples from exploring decide who gets into the final.
            let (kernel_us, output_bytes, configurations) = (3.0, 64 * MIB, 48);
            scenarios.push(Scenario {
                kernel_us,
                output_bytes,
                is_in_place,
                timer,
                configurations,
            });
        }
    }
    scenarios
}
