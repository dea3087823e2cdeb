use std::fs::{self, File};
use std::path::Path;

use hwid_core::{Machine, ids};

use crate::baseline::Baseline;
use crate::error::about;
use crate::folder::{Folder, Found, check_key};
use crate::update::Update;
use crate::{GateError, Policy, Report, Results, Verdict, compare, notes, update};

/// A folder of baselines, and the hardware whose file is to be used.
///
/// That is the file for the machine's model, else one that it recorded before its model was
/// corrected, else the one for its class. A slice never falls back to its card, and no product to
/// another product's own file.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "regression", alias = "continuous benchmarking")]
pub struct Gate {
    folder: Folder,
    machine: Machine,
    chosen_key: Option<String>,
    policy: Policy,
    update_command: String,
}

impl Gate {
    /// A gate on the baselines in `folder`, for results that were measured on `machine`.
    pub fn new(folder: impl AsRef<Path>, machine: Machine) -> Self {
        let folder = folder.as_ref();
        Self {
            folder: Folder::new(folder),
            machine,
            chosen_key: None,
            policy: Policy::new(),
            update_command: format!("hwid gate --baselines {} RESULTS --update", folder.display()),
        }
    }

    /// Uses the file of this name, whatever the machine is. For one with no GPU, pass
    /// `Machine::default()` to [`Self::new`]. If it is the key of a class, such as `h100`, an
    /// update makes the file serve every product of that class which has none of its own.
    pub fn with_key(self, key: impl Into<String>) -> Self {
        Self { chosen_key: Some(key.into()), ..self }
    }

    /// Sets the default tolerance, and whether an inconclusive benchmark fails.
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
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
    /// number of GPUs, or a result's unit, direction or exit code does not fit it.
    pub fn check(&self, results: &Results) -> Result<Report, GateError> {
        let keys = self.keys()?;
        let Found { key, baseline, update_key, passed_over, doubt } = self.find(&keys)?;
        let exists = baseline.is_some();
        let mut report = self.compare(&key, &baseline.unwrap_or_default(), results)?;
        if key != update_key {
            report.notes.push(format!(
                "this GPU's model is now {update_key}, and the next update copies {key}.toml to that name"
            ));
        }
        let has_results = !results.measurements().is_empty();
        if !has_results {
            report.notes.push("nothing was compared: there are no results".into());
        } else if !exists {
            report.notes.push(format!(
                "there is no baseline for {}; keys that have one: {}",
                if passed_over.is_empty() { keys.join(" or ") } else { key },
                self.recorded_keys()
            ));
        } else if !report.has_compared() {
            report.notes.push("nothing was compared: no result has a baseline".into());
        }
        if has_results && !report.has_compared() {
            report.notes.push(format!("to record one, run: {}", self.update_command));
        }
        report.notes.extend(notes::on_wide_noise(&report.benchmarks));
        report.notes.extend(passed_over.into_iter().chain(doubt));
        Ok(report)
    }

    /// Writes `results` and their noise into the file in use, else into the model's. The write is
    /// atomic, and keeps the file's comments, order, units and tolerances, and any benchmark that
    /// has no result.
    ///
    /// # Errors
    ///
    /// As for [`Self::check`], or if there are no results, or the file cannot be written or would
    /// be too large to read back. The file is then unchanged.
    pub fn update(&self, results: &Results) -> Result<Report, GateError> {
        let keys = self.keys()?;
        if results.measurements().is_empty() {
            return Err(GateError::Results("there are no results to record".into()));
        }
        let root = self.folder.root();
        fs::create_dir_all(root).map_err(|error| GateError::Baseline(about(root, error)))?;
        // Jobs that update one file take turns, where the system can lock a folder.
        let _turn = File::open(root).and_then(|folder| folder.lock().map(|()| folder));

        let Found { key, baseline, update_key, doubt, .. } = self.find(&keys)?;
        if let Some(doubt) = doubt {
            return Err(GateError::Hardware(doubt));
        }
        let old = baseline.unwrap_or_default();
        let mut report = self.compare(&key, &old, results)?;
        let update = Update {
            machine: &self.machine,
            results,
            comparisons: &report.benchmarks,
            tolerance: self.policy.tolerance(),
            shares_file: self.has_chosen_a_class(),
        };
        let path = self.folder.path(&update_key);
        let refuse = |cause: String| GateError::Baseline(about(&path, cause));
        let new = update.apply(&old).map_err(refuse)?;
        let with_themselves = compare::all(results, &new, self.policy.tolerance())?;
        update::write(&path, &new.text).map_err(|error| refuse(error.to_string()))?;

        report.notes.extend(notes::on_lost_noise(&old, results));
        report.notes.extend(notes::on_wide_noise(&with_themselves));
        if report.count(Verdict::Missing) > 0 {
            report.notes.push(format!(
                "missing benchmarks were kept; delete them from {} if they are gone",
                path.display()
            ));
        }
        if key != update_key {
            report.notes.push(format!(
                "{key}.toml was copied to this GPU's corrected model; delete it once no machine uses it"
            ));
        }
        Ok(Report { key: update_key, passed: true, updated: true, ..report })
    }

    /// The keys under which the baseline may be, best first. There is at least one.
    fn keys(&self) -> Result<Vec<String>, GateError> {
        let keys = match &self.chosen_key {
            Some(key) => vec![key.clone()],
            None => self.machine.keys(),
        };
        if keys.is_empty() {
            return Err(GateError::Hardware(
                "the hardware is unidentified, so name its key yourself (--hardware)".into(),
            ));
        }
        for key in &keys {
            check_key(key)?;
        }
        Ok(keys)
    }

    fn find(&self, keys: &[String]) -> Result<Found, GateError> {
        match &self.chosen_key {
            Some(key) => self.folder.find_key(key),
            None => self.folder.find(&self.machine, keys),
        }
    }

    fn has_chosen_a_class(&self) -> bool {
        let key = self.chosen_key.as_deref();
        key.is_some() && key.and_then(ids::hardware_id_from_gpu_name) == key
    }

    fn recorded_keys(&self) -> String {
        let keys = self.folder.keys();
        if keys.is_empty() {
            return format!("none in {}", self.folder.root().display());
        }
        keys.join(", ")
    }

    fn compare(
        &self,
        key: &str,
        baseline: &Baseline,
        results: &Results,
    ) -> Result<Report, GateError> {
        let recorded_count = baseline.machine().and_then(|machine| machine.gpu_count);
        if let (Some(then), Some(now)) = (recorded_count, self.machine.gpu_count)
            && then != now
        {
            let cause = format!(
                "it was recorded with a GPU count of {then}, and this job's is {now}; give this machine a key of its own (--hardware)"
            );
            return Err(GateError::Hardware(about(&self.folder.path(key), cause)));
        }
        let mut report = self.policy.judge(baseline, results)?;
        let mut notes = notes::on_hardware(baseline, &self.machine, key);
        notes.extend(notes::on_slips(baseline));
        notes.extend(self.policy.note_on_tolerance(baseline));
        notes.append(&mut report.notes);
        Ok(Report { key: key.into(), notes, ..report })
    }
}
