//! A few seeds of the simulated discrete GPU. `cargo xtask bench timing` runs thousands.

use gpu_tuner::Timer;
use workspace_tests::discrete_gpu::Scenario;

#[test]
fn neither_an_idle_clock_nor_a_restored_buffer_shows_in_the_result() {
    for timer in [Timer::Device, Timer::Wall] {
        for is_in_place in [false, true] {
            let scenario = Scenario {
                kernel_us: 50.0,
                output_bytes: 1 << 30,
                is_in_place,
                timer,
                configurations: 12,
            };
            for seed in 0..2 {
                let run = scenario.tune(seed);
                let context = format!("{scenario:?}, seed {seed}: {run:?}");
                assert!(run.regret <= 0.025 && run.outcome.timer == timer, "{context}");
                // A cold clock would make this nearly 6, and a restore that is timed over 20.
                assert!((0.95..1.1).contains(&run.reported_over_real), "{context}");
            }
        }
    }
}
