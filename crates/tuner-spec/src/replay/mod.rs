//! Searches a space whose times were recorded earlier, by this tuner or by another.

mod json;
mod kernel_tuner;
mod matching;
mod ration;
mod searching;
mod storing;
mod t4;
mod table;

use searching::RecordedTrial;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use gpu_tuner::{Error, ErrorKind, Options, Outcome};
use hwid_core::{Configuration, ParamValue, Params, text};
use tuner_space::Grid;

use crate::Outline;

/// The columns of a CSV that hold a searched size.
pub(crate) const SIZE_COLUMNS: [&str; 3] = hwid_core::WorkgroupSize::AXIS_NAMES;
/// The columns of a CSV that follow those of the configuration.
pub(crate) const RESULT_COLUMNS: [&str; 4] = ["time_ms", "status", "compile_ms", "std_ms"];
const MAX_BYTES: u64 = 512 << 20;

/// A spec's space with a recorded time for its configurations, to search with no device.
///
/// ```no_run
/// use tuner_spec::{Outline, Replay, tuner::Options};
///
/// let replay = Replay::load(&Outline::load("gemm.toml")?, "gemm_A100.csv")?;
/// let mut options = Options::default();
/// options.evaluations = Some(50);
/// println!("the best of 50 trials is {}", replay.run(&options, &[])?.configuration);
/// # Ok::<(), tuner_spec::tuner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Replay {
    name: String,
    grid: Grid,
    /// By each configuration's number in the grid.
    recorded: HashMap<usize, RecordedTrial>,
}

/// One configuration of a recording, in whichever format.
struct Row {
    /// How an error names it, such as `line 7`.
    place: String,
    values: Params,
    result: RecordedTrial,
    /// How its format writes a value.
    spell: fn(&ParamValue) -> String,
}

/// Takes each row as it is read. Rows are never collected, since they are far larger than their text.
type Receive<'a> = &'a mut dyn FnMut(Row) -> Result<(), String>;

/// A recording's text, and its format.
enum Recording<'a> {
    Table(&'a str),
    KernelTuner { text: &'a str, names: HashSet<String> },
    T4 { text: &'a str, time_unit: Option<String> },
}

impl Replay {
    /// Reads a recording of the space of `outline`.
    ///
    /// The file is a CSV as [`write_trials`](crate::write_trials) writes it, a Kernel Tuner cache,
    /// or T4 results. If its name ends in `.gz`, it is unpacked first. Rows that are not in the
    /// space are ignored, and configurations that have no row are never tried.
    ///
    /// # Errors
    ///
    /// If the space is at fault, or the recording is malformed, is past 512 MiB or has a row past
    /// 4 MiB, lacks a parameter, or has no row or two rows for the space's configurations.
    pub fn load(outline: &Outline, recording: impl AsRef<Path>) -> Result<Self, Error> {
        let path = recording.as_ref();
        Self::parse(outline, &read_text(path)?, &path.display().to_string())
    }

    /// Like [`Self::load`], from a recording's text. Errors about it start with `name`.
    ///
    /// # Errors
    ///
    /// As for [`Self::load`].
    pub fn parse(outline: &Outline, text: &str, name: &str) -> Result<Self, Error> {
        let malformed = |cause| Error::new(ErrorKind::Input, name, cause);
        let recording = Recording::new(text).map_err(malformed)?;
        let sizes = matching::recorded_sizes(outline.space(), &recording).map_err(malformed)?;
        let grid = outline.space().enumerate(&sizes);
        let grid =
            grid.map_err(|error| Error::caused_by(ErrorKind::Space, outline.name(), error))?;
        let recorded = matching::by_index(&grid, &recording).map_err(malformed)?;
        Ok(Self { name: name.into(), grid, recorded })
    }

    /// How many configurations meet the spec's restrictions.
    pub fn configurations(&self) -> usize {
        self.grid.len()
    }

    /// How many of those are recorded.
    pub fn recorded(&self) -> usize {
        self.recorded.len()
    }

    /// Explores as a tuner with these `options` would, starting from the default and from `hints`. There
    /// is no final, so the winner is simply the fastest trial.
    ///
    /// # Errors
    ///
    /// If every configuration that was tried is recorded as a failure.
    pub fn run(&self, options: &Options, hints: &[Configuration]) -> Result<Outcome, Error> {
        searching::search(&self.grid, &self.recorded, hints, options).ok_or_else(|| {
            let cause = "every configuration that was tried is recorded as a failure";
            Error::new(ErrorKind::NothingWorked, &self.name, cause)
        })
    }
}

fn read_text(path: &Path) -> Result<String, Error> {
    let is_packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let text = File::open(path).and_then(|file| {
        if is_packed {
            text::read(MultiGzDecoder::new(file), MAX_BYTES)
        } else {
            text::read(file, MAX_BYTES)
        }
    });
    text.map_err(|error| Error::caused_by(ErrorKind::Input, path.display(), error))
}

impl<'a> Recording<'a> {
    fn new(text: &'a str) -> Result<Self, String> {
        if !text.trim_start().starts_with(['{', '[']) {
            return Ok(Self::Table(text));
        }
        let head = json::head(text)?;
        if head.has_cache {
            let names = head.tune_params_keys.ok_or("it has no `tune_params_keys`")?;
            Ok(Self::KernelTuner { text, names: names.into_iter().collect() })
        } else if head.has_results {
            Ok(Self::T4 { text, time_unit: head.time_unit })
        } else {
            Err("it is neither a Kernel Tuner cache, T4 results, nor a CSV with a `time_ms` column"
                .into())
        }
    }

    fn read(&self, receive: Receive) -> Result<(), String> {
        match self {
            Self::Table(text) => table::read(text, receive),
            Self::KernelTuner { text, names } => kernel_tuner::read(text, names, receive),
            Self::T4 { text, time_unit } => t4::read(text, time_unit.as_deref(), receive),
        }
    }
}

/// A configuration that ran in `time_ms`, with the standard deviation of its single `runs_ms`.
fn timed(time_ms: f64, runs_ms: &[f64]) -> Result<RecordedTrial, String> {
    if !time_ms.is_finite() || time_ms <= 0.0 {
        return Err(format!("{time_ms} is no time"));
    }
    let mut recorded = RecordedTrial::timed(time_ms);
    if runs_ms.len() >= 3 {
        let count = runs_ms.len() as f64;
        let mean = runs_ms.iter().sum::<f64>() / count;
        let squares: f64 = runs_ms.iter().map(|run| (run - mean).powi(2)).sum();
        recorded.std_ms = Some((squares / (count - 1.0)).sqrt());
    }
    Ok(recorded)
}

fn not_built() -> RecordedTrial {
    let mut recorded = RecordedTrial::ended(gpu_tuner::Status::Failed);
    recorded.failed_to_build = true;
    recorded
}
