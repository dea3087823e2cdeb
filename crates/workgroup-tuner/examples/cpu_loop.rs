//! Anything that can be timed can be tuned: here, the block size of a transpose on the CPU. A CUDA
//! kernel plugs in the same way, with its events as the device's clock.
//!
//! `cargo run --release -p workgroup-tuner --example cpu_loop`
#![allow(clippy::print_stdout)]

use std::time::{Duration, Instant};

use hwid_core::{Api, FieldHasher, TargetKind};
use workgroup_tuner::cache::{
    Program, Query, StaticProgramShape, Target, Timer, TunerCache, WorkgroupLimits, WorkgroupSize,
};
use workgroup_tuner::{Failure, Job, Runner, Tuner};

const SIDE: usize = 512;

struct Transpose {
    input: Vec<usize>,
    output: Vec<usize>,
}

impl Transpose {
    fn run(&mut self, block: usize) {
        let starts = || (0..SIDE).step_by(block);
        for (top, left) in starts().flat_map(|top| starts().map(move |left| (top, left))) {
            for y in top..top + block {
                for x in left..left + block {
                    self.output[x * SIDE + y] = self.input[y * SIDE + x];
                }
            }
        }
    }
}

impl Runner for Transpose {
    fn time(&mut self, size: WorkgroupSize, repeats: u32, _: Timer) -> Result<Duration, Failure> {
        let start = Instant::now();
        (0..repeats).for_each(|_| std::hint::black_box(&mut *self).run(size.get()[0] as usize));
        Ok(start.elapsed())
    }

    fn check(&mut self, size: WorkgroupSize) -> Result<(), Failure> {
        self.output.fill(0);
        self.run(size.get()[0] as usize);
        let wrong = (0..SIDE * SIDE)
            .find(|at| self.output[*at] != self.input[at % SIDE * SIDE + at / SIDE]);
        wrong.map_or(Ok(()), |at| Err(Failure::WrongResult(format!("element {at} is wrong"))))
    }

    fn verifies(&self) -> bool {
        true
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // To keep answers on disk, hash all that tells one kind of your device from another.
    let hash = FieldHasher::new("cpu-loop-example/v1").bytes(std::env::consts::ARCH).finish();
    let cpu = Target::new(Api::Other, "this CPU", TargetKind::Software, hash.into());
    let program = Program::opaque(include_str!("cpu_loop.rs"), "transpose");
    let shape = StaticProgramShape::new([SIDE as u32, SIDE as u32, 1]);
    let query = Query::new(&cpu, &program, shape, WorkgroupLimits::new([128, 128, 1], 128 * 128));

    let runner = Transpose { input: (0..SIDE * SIDE).collect(), output: vec![0; SIDE * SIDE] };
    let job =
        Job::new(query.unguarded(), runner).with_filter(|size| size.get()[0] == size.get()[1]);
    let outcome = Tuner::new(&TunerCache::in_memory()).budget(Duration::from_secs(2)).tune(job)?;
    println!("best block: {}", outcome.workgroup_size);
    Ok(())
}
