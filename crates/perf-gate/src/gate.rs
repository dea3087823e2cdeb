use std::fs::{self, File};
use std::path::Path;

use hwid_core::{Machine, ids};

use crate::baseline::Baseline;
use crate::compare::{self, Sampling};
use crate::error::GateError;
use crate::folder::{Folder, FoundBaseline, check_key};
use crate::policy::{InterimReport, Policy};
use crate::report::{Report, Verdict};
use crate::results::Results;
use crate::update::Update;
use crate::words::{Cause, about};
use crate::{device, notes};

/// A folder of baselines, and the hardware whose file is to be used.
///
/// That is the file for the machine's model, else one that it recorded before its model was
/// corrected, else the one for its class. A slice never falls back to its card, and no product to
/// another product's own file. Results that name another device than the machine's GPU, as those of
/// `hwid bench` and nvbench can, use that device's file.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "regression", alias = "continuous benchmarking")]
pub struct Gate {
    folder: Folder,
    machine: Machine,
    chosen_key: Option<String>,
    policy: Policy,
    update_command: Option<String>,
}

impl Gate {
    /// A gate on the baselines in `folder`, for results that were measured on `machine`.
    pub fn new(folder: impl AsRef<Path>, machine: Machine) -> Self {
        let folder = Folder::new(folder.as_ref());
        Self { folder, machine, chosen_key: None, policy: Policy::new(), update_command: None }
    }

    /// Uses the file of this name, whatever the machine is and whichever device the results name.
    /// For a machine with no GPU, pass `Machine::default()` to [`Self::new`]. If it is the key of a
    /// class, such as `h100`, an update makes the file serve every product of that class which has
    /// none of its own.
    pub fn with_key(self, key: impl Into<String>) -> Self {
        Self { chosen_key: Some(key.into()), ..self }
    }

    /// Sets the tolerance, and whether an inconclusive benchmark fails.
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// The command that a report gives for recording a missing baseline, such as
    /// `cargo xtask gate --update`.
    pub fn with_update_command(self, command: impl Into<String>) -> Self {
        Self { update_command: Some(command.into()), ..self }
    }

    /// The key of this machine's baseline, such as `h100-pcie`, whether or not it has one yet. A
    /// check reports the same, unless its results name another device.
    ///
    /// # Errors
    ///
    /// If the hardware is unidentified, or its baseline is malformed.
    pub fn key(&self) -> Result<String, GateError> {
        Ok(self.find()?.key)
    }

    /// Compares `results` with this hardware's baseline. If it has none, the report does not pass.
    ///
    /// # Errors
    ///
    /// If the hardware is unidentified, the results are from several kinds of device, the baseline
    /// is malformed or was recorded with another number of GPUs, or a result's unit, direction or
    /// exit code does not fit it.
    pub fn check(&self, results: &Results) -> Result<Report, GateError> {
        Ok(self.judge(results, Sampling::Fixed)?.report)
    }

    /// Writes `results` and their noise into the file in use, else into the model's. The write is
    /// atomic. It keeps the file's comments, order and units, any benchmark that has no result, and
    /// the tolerances unless the policy has one.
    ///
    /// # Errors
    ///
    /// As for [`Self::check`], or if there are no results, or the file cannot be written or would
    /// be too large to read back. The file is then unchanged.
    pub fn update(&self, results: &Results) -> Result<Report, GateError> {
        let gate = self.on_device_of(results)?;
        gate.keys()?;
        if results.measurements().is_empty() {
            return Err(GateError::Results("there are no results to record".into()));
        }
        let root = self.folder.root();
        fs::create_dir_all(root).map_err(|error| GateError::Baseline(about(root, error)))?;
        // Jobs that update one file take turns, where the system can lock a folder.
        let _turn = File::open(root).and_then(|folder| folder.lock().map(|()| folder));

        let mut report = gate.record(results)?;
        report.notes.extend(self.note_on_device(&gate));
        Ok(report)
    }

    pub(crate) fn judge(
        &self,
        results: &Results,
        sampling: Sampling,
    ) -> Result<InterimReport, GateError> {
        let gate = self.on_device_of(results)?;
        let FoundBaseline { key, baseline, update_key, passed_over, doubt } = gate.find()?;
        let exists = baseline.is_some();
        let baseline = baseline.unwrap_or_default();
        let results = &results.without_leftovers(baseline.written);
        let mut judgement = gate.compare(&key, &baseline, results, sampling)?;
        let report = &mut judgement.report;
        report.notes.extend(self.note_on_device(&gate));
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
                "there is no baseline for {}; {}",
                if passed_over.is_empty() { gate.keys()?.join(" or ") } else { key },
                self.describe_folder()
            ));
        } else if !report.has_compared() {
            report.notes.push("nothing was compared: no result has a baseline".into());
        }
        if has_results && !report.has_compared() {
            let command = self.update_command.iter();
            report.notes.extend(command.map(|command| format!("to record one, run: {command}")));
        }
        if sampling == Sampling::Fixed {
            report.notes.extend(notes::on_wide_noise(&report.benchmarks));
        }
        report.notes.extend(passed_over.into_iter().chain(doubt));
        Ok(judgement)
    }

    /// Finds what faults it can before there are results, which may take long to get.
    pub(crate) fn check_is_usable(&self) -> Result<(), GateError> {
        let root = self.folder.root();
        if root.is_file() {
            return Err(GateError::Baseline(about(root, "give the folder that has that file")));
        }
        // Without a chosen key, the results may yet name the device whose file is to be used.
        if self.chosen_key.is_some() { self.find().map(drop) } else { Ok(()) }
    }

    fn on_device_of(&self, results: &Results) -> Result<Self, GateError> {
        let mut gate = self.clone();
        if self.chosen_key.is_none() {
            gate.machine = device::machine_of(results.measurements(), &self.machine)?;
        }
        Ok(gate)
    }

    fn note_on_device(&self, in_use: &Self) -> Option<String> {
        let (own, named) = (&self.machine.gpu, &in_use.machine.gpu);
        (!own.is_empty() && own != named).then(|| {
            format!("the results are from {named}, so they go under its name and not that of {own}")
        })
    }

    fn record(&self, results: &Results) -> Result<Report, GateError> {
        let FoundBaseline { key, baseline, update_key, doubt, .. } = self.find()?;
        if let Some(doubt) = doubt {
            return Err(GateError::Hardware(doubt));
        }
        let old = baseline.unwrap_or_default();
        let results = &results.without_leftovers(old.written).without_odd_runs();
        let mut report = self.compare(&key, &old, results, Sampling::Fixed)?.report;
        let update = Update {
            machine: &self.machine,
            results,
            comparisons: &report.benchmarks,
            tolerance: self.policy.tolerance,
            shares_file: self.has_chosen_a_class(),
        };
        let path = self.folder.path(&update_key);
        let refuse = |cause: Cause| GateError::Baseline(about(&path, cause));
        let new = update.apply(&old).map_err(refuse)?;
        let with_themselves = compare::all(results, &new, None, Sampling::Fixed)?.all;
        hwid_files::replace(&path, new.text.as_bytes())
            .map_err(|error| refuse(error.to_string().into()))?;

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
            return Err(GateError::Unidentified);
        }
        for key in &keys {
            check_key(key)?;
        }
        Ok(keys)
    }

    fn find(&self) -> Result<FoundBaseline, GateError> {
        let keys = self.keys()?;
        match &self.chosen_key {
            Some(key) => self.folder.find_key(key),
            None => self.folder.find(&self.machine, &keys),
        }
    }

    fn has_chosen_a_class(&self) -> bool {
        let key = self.chosen_key.as_deref();
        key.is_some() && key.and_then(ids::hardware_id_from_gpu_name) == key
    }

    fn describe_folder(&self) -> String {
        let keys = self.folder.keys();
        if keys.is_empty() {
            return format!("the folder `{}` has no baselines", self.folder.root().display());
        }
        format!("there is one for: {}", keys.join(", "))
    }

    fn compare(
        &self,
        key: &str,
        baseline: &Baseline,
        results: &Results,
        sampling: Sampling,
    ) -> Result<InterimReport, GateError> {
        let recorded_count = baseline.hardware.as_ref().and_then(|machine| machine.gpu_count);
        if let (Some(then), Some(now)) = (recorded_count, self.machine.gpu_count)
            && then != now
        {
            let cause = format!(
                "it was recorded with a GPU count of {then}, and this job's is {now}, so this machine needs a baseline of its own"
            );
            return Err(GateError::Hardware(about(&self.folder.path(key), cause)));
        }
        let InterimReport { mut report, undecided } =
            self.policy.judge(baseline, results, sampling)?;
        let mut notes = notes::on_hardware(baseline, &self.machine, key);
        notes.extend(notes::on_oddities(baseline));
        notes.extend(self.policy.tolerance.and_then(|own| notes::on_own_tolerances(baseline, own)));
        notes.append(&mut report.notes);
        Ok(InterimReport { report: Report { key: key.into(), notes, ..report }, undecided })
    }
}
