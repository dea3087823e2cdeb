//! The specs on one kind: which are still to be done, and what their job makes of them.

use gpu_probe::{Inventory, Vendor};
use hwid_core::{Api, Digest};
use tuner_cache::{Bundle, Record};

use super::store::{Finished, Store};
use super::tuning::Packed;
use crate::job::{Connection, FleetSession, Setback, WorkOrder};
use crate::parcel::Parcel;
use crate::protocol::{AgentReply, AgentRequest};
use crate::{Ending, Fleet, FleetError, GpuKind, Planned, RowStatus, TuneRow, Tuning};

/// A spec on its way to a row.
pub(super) struct PendingSpec<'a> {
    spec: &'a Packed,
    /// Stands for all that its result on this kind depends on.
    input: Digest,
    /// `None` while it is still to be done.
    ending: Option<Ending>,
    /// Why the last job's device would not do, if that is what keeps it from being done.
    device_error: Option<String>,
    records: Vec<Record>,
    notes: Vec<String>,
}

impl PendingSpec<'_> {
    fn is_open(&self) -> bool {
        self.ending.is_none()
    }

    pub(super) fn into_row(self) -> Option<TuneRow> {
        let Self { spec, ending, records, notes, .. } = self;
        Some(TuneRow { ending: ending?, spec: spec.path.clone(), records, notes })
    }
}

/// The files of the tasks that are open. `None` if none is.
fn parcel_of(tasks: &[PendingSpec]) -> Option<Parcel> {
    let mut parcels = tasks.iter().filter(|task| task.is_open()).map(|task| &task.spec.parcel);
    let mut all = parcels.next()?.clone();
    parcels.for_each(|parcel| all.merge(parcel));
    Some(all)
}

/// The tuning of one kind.
pub(super) struct KindTuning<'a> {
    pub fleet: &'a Fleet,
    pub tuning: &'a Tuning,
    pub store: &'a Store,
    pub kind: &'a GpuKind,
    pub session: &'a FleetSession<'a>,
}

impl KindTuning<'_> {
    /// A task for each spec. Those that need no job have their ending.
    pub(super) fn tasks<'s>(&self, specs: &'s [Packed]) -> Vec<PendingSpec<'s>> {
        let kind = self.kind;
        let task = |spec: &'s Packed| {
            let input = self.session.input(spec.digest, kind);
            let mut task = PendingSpec {
                spec,
                input,
                ending: None,
                device_error: None,
                records: Vec::new(),
                notes: Vec::new(),
            };
            let is_of_another =
                |vendor: &Vendor| kind.is_software || kind.vendor.is_some_and(|own| own != *vendor);
            let kept = if self.tuning.is_forced {
                None
            } else {
                self.store.finished(kind, &spec.path, input)
            };
            if let Some(vendor) = spec.vendor.filter(is_of_another) {
                task.ending = Some(Ending::skipped(kind, format!("it runs only on {vendor} GPUs")));
            } else if let Some(kept) = kept {
                task.ending = Some(Ending {
                    node: Some(kept.node),
                    ..Ending::without_job(kind, RowStatus::Kept)
                });
                task.records = kept.records;
            } else if WorkOrder::for_kind(kind, self.fleet).is_none() {
                task.ending = Some(Ending::excluded(kind));
            }
            task
        };
        specs.iter().map(task).collect()
    }

    /// The job for the open tasks, if there are any.
    pub(super) fn plan(&self, tasks: &[PendingSpec]) -> Planned {
        let (Some(parcel), Some(order)) =
            (parcel_of(tasks), WorkOrder::for_kind(self.kind, self.fleet))
        else {
            return Planned::without_job(&self.kind.model, "there is nothing to do");
        };
        let paths: Vec<_> = tasks
            .iter()
            .filter(|task| task.is_open())
            .map(|task| task.spec.path.as_str())
            .collect();
        self.session
            .plan(&order, &format!("tunes {}, with {}", paths.join(", "), parcel.describe()))
    }

    /// Has the open tasks count as unfinished. After a forced tuning that fails, a plain one then does
    /// just what is left.
    pub(super) fn withdraw(&self, tasks: &[PendingSpec]) -> Result<(), FleetError> {
        let mut open = tasks.iter().filter(|task| task.is_open());
        open.try_for_each(|task| self.store.save(self.kind, &task.spec.path, &[], None))
    }

    /// Gives each of `tasks` an ending.
    pub(super) fn run(&self, tasks: &mut [PendingSpec]) {
        if !tasks.iter().any(PendingSpec::is_open) {
            return;
        }
        let Some(order) = WorkOrder::for_kind(self.kind, self.fleet) else { return };
        let attempts = self.session.attempt(&order, |job| self.in_job(job, tasks));
        let last = Ending::after(self.kind, &attempts);
        for task in tasks.iter_mut().filter(|task| task.is_open()) {
            task.ending = Some(match task.device_error.take() {
                Some(error) => {
                    Ending { status: RowStatus::Failed, reason: Some(error), ..last.clone() }
                }
                None => last.clone(),
            });
        }
    }

    /// Tunes the open tasks. One whose API has no working device stays open for another node.
    fn in_job(&self, job: &mut Connection, tasks: &mut [PendingSpec]) -> Result<(), Setback> {
        let inventory = job.expect_kind(self.kind)?;
        if let Some(parcel) = parcel_of(tasks) {
            parcel.deliver(job, self.fleet.allows_software)?;
        }
        for task in tasks.iter_mut().filter(|task| task.is_open()) {
            task.device_error = None;
            self.tune(job, task, &inventory)?;
        }
        match tasks.iter().find_map(|task| task.device_error.clone()) {
            Some(error) => Err(Setback::NodeFault(error)),
            None => Ok(()),
        }
    }

    fn tune(
        &self,
        job: &mut Connection,
        task: &mut PendingSpec,
        inventory: &Inventory,
    ) -> Result<(), Setback> {
        let request =
            AgentRequest::Tune { spec: task.spec.path.clone(), flags: self.tuning.flags.clone() };
        let AgentReply::Tuned(tuned) = job.ask(&request)? else {
            return Err(Setback::out_of_turn());
        };
        // On a GPU that failed meanwhile, the error is not the kernel's, and a winner is in doubt.
        job.expect_kind(self.kind)?;
        let bundle: Bundle = tuned.bundle.parse().map_err(|error| {
            Setback::NodeFault(format!("the job's records are unreadable: {error}"))
        })?;
        let wrong_device = bundle.records().find_map(|record| self.objection(record, inventory));
        let reported = if tuned.is_device_error { tuned.error.clone() } else { None };
        task.device_error = wrong_device.or(reported);
        if task.device_error.is_some() {
            return Ok(());
        }

        task.records = bundle.records().cloned().collect();
        task.notes = tuned.notes;
        let no_record = task.records.is_empty().then(|| "the job sent no record".into());
        let error = tuned.error.or(no_record);
        let node = job.node().unwrap_or_default();
        let finished = error.is_none().then_some(Finished { input: task.input, node });
        let saved = self.store.save(self.kind, &task.spec.path, &task.records, finished);
        let reason = error.or(saved.err().map(|error| error.to_string()));
        let status = if reason.is_none() { RowStatus::Done } else { RowStatus::Failed };
        let (node, attempts) = (Some(node.into()), job.attempt());
        task.ending =
            Some(Ending { node, attempts, reason, ..Ending::without_job(self.kind, status) });
        Ok(())
    }

    /// Why `record` is not of this kind. An API that cannot reach the job's GPU may offer another device.
    fn objection(&self, record: &Record, inventory: &Inventory) -> Option<String> {
        let target = record.target();
        let devices = inventory.visible_devices();
        let own_model = devices.first().map(|device| &device.gpu.model);
        // Several products may have one topology hash.
        let is_its_view = |view: &hwid_core::Target| {
            view.topology_hash == target.topology_hash && view.name == target.name
        };
        let is_of_own_model = inventory
            .gpus
            .iter()
            .filter(|gpu| Some(&gpu.model) == own_model)
            .any(|gpu| gpu.targets.iter().any(is_its_view));
        // A program has no API, so its GPU is known by its model.
        let is_of_program = target.api == Api::Other
            && !target.is_software()
            && devices.first().is_some_and(|own| own.model() == target.identity().model.as_deref());
        // An API that does not say which card a target is leaves it unmatched.
        let is_acceptable = is_of_own_model
            || is_of_program
            || inventory.unmatched.iter().any(is_its_view)
            || (target.is_software() && self.fleet.allows_software);
        if is_acceptable {
            return None;
        }
        Some(format!("it was tuned on {}, and not on the {}", target.name, self.kind.model))
    }
}
