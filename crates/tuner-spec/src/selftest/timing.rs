//! Whether the times of a device follow the kernel's work, and nothing else.

use std::error::Error;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use gpu_tuner::engine::{Reply, Task};
use gpu_tuner::run::{Errand, Findings, Integers, Lab};
use gpu_tuner::{Configuration, Failure, Params, Timer, WorkgroupSize};

use super::{Observation, spec};
use crate::worker::Remote;
use crate::{Language, Workers};

const ITEMS: u32 = 1 << 16;
/// These are 128 MiB, which is the largest binding that every wgpu device has.
const LARGE_LEN: u32 = 1 << 25;
/// Mesa's software driver stops a loop at 65,535 rounds, and the work is doubled once.
const MOST_ROUNDS: u32 = 1 << 14;
/// A launch this long dwarfs the cost of launching.
const LONG_LAUNCH: Duration = Duration::from_millis(4);
/// A fast GPU restores the large buffer in about this time, so a longer launch would hide that.
const SHORT_LAUNCH: Duration = Duration::from_micros(100);
const SAMPLE: Duration = Duration::from_millis(1);
const PAIRS: usize = 15;
/// Another program can spoil a comparison, but seldom several in a row.
const ATTEMPTS: usize = 3;
const TWICE: RangeInclusive<f64> = 1.6..=2.4;
const THE_SAME: RangeInclusive<f64> = 0.7..=1.4;

type Fallible<T> = Result<T, Box<dyn Error>>;

/// The spinning kernel on a worker of its own.
struct Spinner {
    lab: Remote,
    timer: Timer,
    launch_cost: Option<Duration>,
}

/// Each check's name, and what it found.
pub(super) fn findings(
    workers: &Workers,
    language: Language,
    is_software: bool,
) -> Vec<(&'static str, Observation)> {
    let flatten =
        |result: Fallible<Observation>| result.unwrap_or_else(|error| Err(error.to_string()));
    let clock = "its clock can be trusted";
    let mut small = match Spinner::new(workers, language, ITEMS) {
        Ok(spinner) => spinner,
        Err(error) => return vec![(clock, Err(error.to_string()))],
    };
    let launch = if is_software { LONG_LAUNCH } else { SHORT_LAUNCH };
    let mut findings = vec![
        (clock, flatten(check_clock(&mut small))),
        ("twice the work takes twice the time", flatten(check_work(&mut small))),
        (
            "restoring a buffer is not timed",
            flatten(Spinner::new(workers, language, LARGE_LEN).and_then(|mut large| {
                large.timer = small.timer;
                check_restore(&mut small, &mut large, launch)
            })),
        ),
    ];
    if let Some(cost) = small.launch_cost {
        let detail = format!("an empty kernel takes {cost:.2?} between its own pair of events");
        findings.push(("the cost of a launch is measured", Ok(detail)));
    }
    findings
}

/// A bad clock is no failure as long as it is noticed, since the tuner then uses the wall's.
fn check_clock(spinner: &mut Spinner) -> Fallible<Observation> {
    if spinner.timer != Timer::Device {
        return Ok(Ok("it has none, so the wall clock is used".into()));
    }
    spinner.timer = Timer::Wall;
    let rounds = spinner.rounds_for(LONG_LAUNCH)?;
    let repeats = repeats_for(spinner.time(rounds, 1)?, 8 * LONG_LAUNCH);
    let mut by = |timer| sample(&mut spinner.lab, rounds, repeats, timer);
    if by(Timer::Device) == Err(Failure::BadClock) {
        return Ok(Ok("it disagrees with the wall clock, so that is used".into()));
    }
    let finding = compare(THE_SAME, "by the wall clock", "by the device's", &mut || {
        Ok([by(Timer::Wall)?, by(Timer::Device)?])
    });
    spinner.timer = Timer::Device;
    finding
}

fn check_work(spinner: &mut Spinner) -> Fallible<Observation> {
    let rounds = spinner.rounds_for(LONG_LAUNCH)?;
    let repeats = repeats_for(spinner.time(rounds, 1)?, SAMPLE);
    compare(TWICE, "once", "for twice the work", &mut || {
        Ok([spinner.time(rounds, repeats)?, spinner.time(2 * rounds, repeats)?])
    })
}

fn check_restore(
    small: &mut Spinner,
    large: &mut Spinner,
    launch: Duration,
) -> Fallible<Observation> {
    let rounds = small.rounds_for(launch)?;
    // One restoring comes before the sample, so it takes two launches to have one within it.
    let repeats = repeats_for(small.time(rounds, 1)?, SAMPLE).max(2);
    compare(THE_SAME, "with 256 KiB", "with 128 MiB", &mut || {
        Ok([small.time(rounds, repeats)?, large.time(rounds, repeats)?])
    })
}

/// Passes if the median ratio of the second time of a `pair` to the first is as `expected`.
fn compare(
    expected: RangeInclusive<f64>,
    first: &str,
    second: &str,
    pair: &mut dyn FnMut() -> Fallible<[Duration; 2]>,
) -> Fallible<Observation> {
    let ratio = |[before, after]: &[Duration; 2]| after.div_duration_f64(*before);
    let mut detail = String::new();
    for _ in 0..ATTEMPTS {
        let mut pairs = (0..PAIRS).map(|_| pair()).collect::<Fallible<Vec<_>>>()?;
        pairs.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        let median @ [before, after] = pairs[PAIRS / 2];
        detail = format!("{before:.2?} {first}, and {after:.2?} {second}: {:.2}×", ratio(&median));
        if expected.contains(&ratio(&median)) {
            return Ok(Ok(detail));
        }
    }
    let (low, high) = expected.into_inner();
    Ok(Err(format!("{detail}, which is not {low}× to {high}×; is another program running?")))
}

fn repeats_for(launch: Duration, sample: Duration) -> u32 {
    (sample.div_duration_f64(launch).ceil() as u32).clamp(1, 256)
}

fn configuration(rounds: u32) -> Configuration {
    let workgroup_size = WorkgroupSize::new([64, 1, 1]).unwrap_or(WorkgroupSize::ONE);
    Configuration { workgroup_size, params: Params::new().with("ROUNDS", rounds) }
}

/// The time of one launch. A clock that fails gets a few more chances.
fn sample(lab: &mut Remote, rounds: u32, repeats: u32, timer: Timer) -> Result<Duration, Failure> {
    let errand =
        Errand::Task(Task::Sample { configuration: configuration(rounds), repeats, timer });
    for _ in 0..ATTEMPTS {
        match lab.carry_out(&errand) {
            Ok(Findings::Reply(Reply::Score(time))) => {
                return Ok(Duration::from_nanos(time as u64));
            }
            Ok(_) | Err(Failure::BadClock) => {}
            Err(failure) => return Err(failure),
        }
    }
    Err(Failure::BadClock)
}

impl Spinner {
    /// The kernel works on the start of a buffer of `len` numbers, all of which is restored.
    fn new(workers: &Workers, language: Language, len: u32) -> Fallible<Self> {
        let counts: Vec<_> = (0..=MOST_ROUNDS.ilog2() + 1).map(|power| 1u32 << power).collect();
        let keys = format!(
            "size = [{ITEMS}]
            verify = false
            params = {{ ROUNDS = {counts:?} }}
            arg = [{{ type = 'u32', len = {len} }}, {{ type = 'u32', value = 'ROUNDS' }}]"
        );
        let spec = spec(
            language,
            [include_str!("spin.cl"), include_str!("spin.cu"), include_str!("spin.wgsl")],
            &keys,
        )?;
        let (mut lab, _) = workers.connect(spec.kernel()?)?;
        let set_up = Errand::SetUp { default: Some(configuration(1)), integers: Integers::Indices };
        let Findings::Reply(Reply::SetUp(setup)) = lab.carry_out(&set_up)? else {
            return Err("the worker did not set up".into());
        };
        let timer = if setup.has_device_clock { Timer::Device } else { Timer::Wall };
        // A driver may compile at the first launch.
        sample(&mut lab, 1, 1, Timer::Wall)?;
        Ok(Self { lab, timer, launch_cost: setup.launch_cost })
    }

    /// The time of one launch.
    fn time(&mut self, rounds: u32, repeats: u32) -> Fallible<Duration> {
        Ok(sample(&mut self.lab, rounds, repeats, self.timer)?)
    }

    /// The fewest rounds that make a launch take `wanted`, once the device is up to speed.
    fn rounds_for(&mut self, wanted: Duration) -> Fallible<u32> {
        const WARMING: Duration = Duration::from_millis(200);
        let (start, mut rounds) = (Instant::now(), 1);
        loop {
            // The first time may be mostly the driver's compiling.
            let time = self.time(rounds, 1)?.min(self.time(rounds, 2)?);
            let is_long_enough = time >= wanted || rounds == MOST_ROUNDS;
            if !is_long_enough {
                rounds *= 2;
            } else if start.elapsed() >= WARMING {
                return Ok(rounds);
            }
        }
    }
}
