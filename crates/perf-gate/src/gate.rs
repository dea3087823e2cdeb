use std::fs::{self, File};
use std::path::{Path, PathBuf};

use hwid_core::Machine;

use crate::baseline::{Baseline, Entry};
use crate::error::about;
use crate::{GateError, Report, Results, Verdict, compare, update};

/// A folder of baselines, and the hardware whose file is to be used.
///
/// That is the file for the machine's model, else the one for its gate key. A slice never falls
/// back to its card.
#[derive(Clone, Debug)]
#[must_use]
pub struct Gate {
    folder: PathBuf,
    machine: Machine,
    keys: Vec<String>,
    update_command: String,
}

impl Gate {
    /// A gate on the baselines in `folder`, for results that were measured on `machine`.
    pub fn new(folder: impl AsRef<Path>, machine: Machine) -> Self {
        let folder = folder.as_ref().to_owned();
        let update_command = format!("hwid gate --baselines {} RESULTS --update", folder.display());
        Self { folder, keys: machine.keys(), machine, update_command }
    }

    /// Uses the file of this name, whatever the machine is. For one with no GPU, pass
    /// `Machine::default()` to [`Self::new`].
    pub fn with_key(self, key: impl Into<String>) -> Self {
        Self { keys: vec![key.into()], ..self }
    }

    /// The command that a report gives for recording a missing baseline, such as
    /// `cargo xtask gate --update`.
    pub fn with_update_command(self, command: impl Into<String>) -> Self {
        Self { update_command: command.into(), ..self }
    }

    /// Compares `results` with this hardware's baseline. If it has none, the report does not pass.
    ///
    /// # Errors
    ///
    /// If the hardware is unidentified, the baseline is malformed or was recorded with another
    /// number of GPUs, or a result's unit or direction does not fit it.
    pub fn check(&self, results: &Results) -> Result<Report, GateError> {
        let (key, baseline) = self.find()?;
        let exists = baseline.is_some();
        let mut report = self.compare(key, &baseline.unwrap_or_default(), results)?;
        let has = |verdicts: &[Verdict]| {
            report.benchmarks.iter().any(|benchmark| verdicts.contains(&benchmark.verdict))
        };
        let is_compared = has(&[Verdict::Ok, Verdict::Improved, Verdict::Regressed]);
        report.passed = is_compared && !has(&[Verdict::Regressed, Verdict::Missing]);
        if !exists {
            report.notes.push(format!(
                "there is no baseline for {}; keys that have one: {}",
                self.keys.join(" or "),
                self.recorded_keys()
            ));
        } else if !is_compared {
            report.notes.push("nothing was compared: no result has a baseline".into());
        }
        if !is_compared {
            report.notes.push(format!("to record one, run: {}", self.update_command));
        }
        Ok(report)
    }

    /// Writes `results` into the file in use, else into the model's. The write is atomic, and keeps
    /// the file's comments, order, units and tolerances, and any benchmark that has no result.
    ///
    /// # Errors
    ///
    /// As for [`Self::check`], or if there are no results, or the file cannot be written. The file
    /// is then unchanged.
    pub fn update(&self, results: &Results) -> Result<Report, GateError> {
        self.check_keys()?;
        if results.measurements().is_empty() {
            return Err(GateError::Results("there are no results to record".into()));
        }
        fs::create_dir_all(&self.folder)
            .map_err(|error| GateError::Baseline(about(&self.folder, error)))?;
        // Jobs that update one file take turns, where the system can lock a folder.
        let _turn = File::open(&self.folder).and_then(|folder| folder.lock().map(|()| folder));
        let (key, baseline) = self.find()?;
        let (path, baseline) = (self.path(key), baseline.unwrap_or_default());
        let mut report = self.compare(key, &baseline, results)?;
        update::edit(&baseline.text, &self.machine, &report.benchmarks)
            .and_then(|text| update::write(&path, &text).map_err(|error| error.to_string()))
            .map_err(|cause| GateError::Baseline(about(&path, cause)))?;
        if report.benchmarks.iter().any(|benchmark| benchmark.verdict == Verdict::Missing) {
            report.notes.push(format!(
                "missing benchmarks were kept; delete them from {} if they are gone",
                path.display()
            ));
        }
        Ok(Report { passed: true, updated: true, ..report })
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{key}.toml"))
    }

    fn check_keys(&self) -> Result<(), GateError> {
        if self.keys.is_empty() {
            return Err(GateError::Hardware(
                "the hardware is unidentified, so name its key yourself (--hardware)".into(),
            ));
        }
        match self.keys.iter().find(|key| !is_key(key)) {
            Some(key) => Err(GateError::Hardware(format!(
                "`{key}` cannot be a hardware key: use up to 100 letters, digits, `-`, `_` and `.`, starting with a letter or digit, and not `unknown`"
            ))),
            None => Ok(()),
        }
    }

    /// The first key that has a file, else the first.
    fn find(&self) -> Result<(&str, Option<Baseline>), GateError> {
        self.check_keys()?;
        for key in &self.keys {
            if let Some(baseline) = Baseline::read(&self.path(key))? {
                return Ok((key, Some(baseline)));
            }
        }
        Ok((&self.keys[0], None))
    }

    fn recorded_keys(&self) -> String {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut keys: Vec<_> = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned()))
            .collect();
        keys.sort();
        if keys.is_empty() { format!("none in {}", self.folder.display()) } else { keys.join(", ") }
    }

    fn compare(
        &self,
        key: &str,
        baseline: &Baseline,
        results: &Results,
    ) -> Result<Report, GateError> {
        let (then, now) = (baseline.hardware.clone().unwrap_or_default(), &self.machine);
        if let Some((then, now)) =
            then.gpu_count.zip(now.gpu_count).filter(|(then, now)| then != now)
        {
            let cause = format!(
                "it was recorded with a GPU count of {then}, and this job's is {now}; give this machine a key of its own (--hardware)"
            );
            return Err(GateError::Hardware(about(&self.path(key), cause)));
        }
        let changed = |what, then: &Option<String>, now: &Option<String>| {
            let (then, now) = then.as_ref().zip(now.as_ref()).filter(|(then, now)| then != now)?;
            Some(format!("the baseline was recorded with {what} {then}, and this is {now}"))
        };
        let ignored = baseline.benchmarks.iter().flat_map(|(name, entry)| {
            entry.unknown.keys().map(move |key| {
                format!("the baseline of `{name}` has a key `{key}`, which means nothing here")
            })
        });
        let changes = [
            changed("model", &then.model, &now.model),
            changed("driver", &then.driver, &now.driver),
        ];
        let is_lax = |(_, entry): &(_, &Entry)| entry.tolerance() >= 1.0;
        let is_unnamed = now.model.is_none() && now.keys().iter().any(|own| own == key);
        let doubts = [
            then.gpu_count.filter(|_| now.gpu_count.is_none()).map(|count| {
                format!(
                    "the baseline's GPU count of {count} was not checked, as this job's is unknown"
                )
            }),
            is_unnamed.then(|| {
                format!("the GPU's product is not known, so other products may share the key {key}")
            }),
            baseline.benchmarks.iter().find(is_lax).map(|(name, _)| {
                format!("`{name}` has a tolerance of 100% or more; 5% is written 0.05")
            }),
        ];
        let notes = changes.into_iter().chain(doubts).flatten().chain(ignored).collect();
        Ok(Report {
            key: key.into(),
            passed: false,
            updated: false,
            benchmarks: compare::all(results, baseline)?,
            notes,
        })
    }
}

/// Whether `key` names one file inside the folder, on any system.
fn is_key(key: &str) -> bool {
    let stem = key.split('.').next().unwrap_or(key).to_ascii_lowercase();
    let is_windows_device = matches!(
        stem.as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'0'..=b'9']
            | [b'l', b'p', b't', b'0'..=b'9']
    );
    key.len() <= 100
        && key.starts_with(|c: char| c.is_ascii_alphanumeric())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        && !key.eq_ignore_ascii_case("unknown")
        && !is_windows_device
}
