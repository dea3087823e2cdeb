//! Tunes a loop on the CPU: the block of a matrix transpose. No GPU is involved.
//!
//! `cargo run --release -p gpu-tuner --example blocked_transpose`
#![allow(clippy::print_stdout)]

use std::time::Duration;

use gpu_tuner::{FnRunner, Job, Program, Space, Tuner, TunerCache};

const SIDE: usize = 1024;

fn transpose(input: &[u32], rows: usize, columns: usize) -> Vec<u32> {
    let mut output = vec![0; SIDE * SIDE];
    for top in (0..SIDE).step_by(rows) {
        for left in (0..SIDE).step_by(columns) {
            for y in top..top + rows {
                for x in left..left + columns {
                    output[x * SIDE + y] = input[y * SIDE + x];
                }
            }
        }
    }
    output
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let lengths = [1, 2, 4, 8, 16, 32, 64, 128];
    let space = Space::builder()
        .problem("side", SIDE)
        .param("ROWS", lengths)
        .param("COLUMNS", lengths)
        .restrict("ROWS * COLUMNS <= 4096")
        .build()?;

    let input: Vec<u32> = (0..).take(SIDE * SIDE).collect();
    let runner = FnRunner::new(|configuration| {
        let length = |name| configuration.params.integer(name).expect("the space has this name");
        transpose(&input, length("ROWS"), length("COLUMNS"))
    });

    // With this file as the program, any edit to it has the loop tuned again.
    let program = Program::opaque(include_str!("blocked_transpose.rs"), "transpose");
    let job = Job::on_host(program, space, runner.compare_with_default());
    let outcome = Tuner::new(TunerCache::for_user()).budget(Duration::from_secs(5)).tune(job)?;

    println!("{} ({})", outcome.configuration, outcome.from);
    if let Some(gain) = outcome.gain.filter(|gain| gain.is_real) {
        println!("{:.1} times as fast as without blocks", gain.speedup);
    }
    Ok(())
}
