//! Timing, and the tally of targets.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use workspace_tests::in_repository;

#[derive(Default)]
pub(crate) struct Targets {
    pub missed: usize,
}

impl Targets {
    pub(crate) fn at_most(&mut self, limit: f64, found: f64, what: &str) {
        self.report(found <= limit, &format!("{found:.3}, against at most {limit}: {what}"));
    }

    pub(crate) fn at_least(&mut self, limit: f64, found: f64, what: &str) {
        self.report(found >= limit, &format!("{found:.3}, against at least {limit}: {what}"));
    }

    fn report(&mut self, is_met: bool, line: &str) {
        self.missed += usize::from(!is_met);
        println!("  {}  {line}", if is_met { "met   " } else { "MISSED" });
    }
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub(crate) fn seconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let value = std::hint::black_box(work());
    (start.elapsed().as_secs_f64(), value)
}

/// The median seconds of each piece of work, which take turns so that drift favours none.
pub(crate) fn interleaved<const N: usize>(
    rounds: u32,
    mut work: [&mut dyn FnMut(u32) -> Result<()>; N],
) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for round in 0..rounds {
        for (work, times) in work.iter_mut().zip(&mut times) {
            let (time, result) = seconds(|| work(round));
            result?;
            times.push(time);
        }
    }
    Ok(times.map(median))
}

pub(crate) fn stdout_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}

/// Starts a command line for one of the scripts in `tests/bench`, in a Python that has the peers.
pub(crate) fn peer(script: &str) -> Result<Command> {
    let python = std::env::var_os("PEER_PYTHON").context("run this through `cargo xtask bench`")?;
    let mut command = Command::new(python);
    command.arg(in_repository("tests/bench").join(script));
    Ok(command)
}

/// The most memory that this process has held. Only Linux tells it.
pub(crate) fn peak_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find(|line| line.starts_with("VmHWM:"))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? * 1024.0 / 1e6)
}
