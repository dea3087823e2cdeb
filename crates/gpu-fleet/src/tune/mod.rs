//! Tunes specs once on each kind, into one bundle.

mod store;

use std::path::{Component, Path, PathBuf};

use gpu_probe::{Inventory, Vendor};
use hwid_core::Digest;
use serde::{Deserialize, Serialize};
use store::Store;
use tuner_cache::{Bundle, Record};

use crate::job::{Connection, Order, Session, Setback};
use crate::parcel::Parcel;
use crate::protocol::{Reply, Request};
use crate::{Ending, Fleet, FleetError, Kind, Status, Survey};

/// What to tune on each kind, and where the records go.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tuning {
    bundle: PathBuf,
    specs: Vec<SpecFiles>,
    flags: Vec<String>,
    is_forced: bool,
}

/// A spec, with its sources, headers and data.
#[derive(Clone, Debug)]
#[must_use]
pub struct SpecFiles {
    spec: PathBuf,
    files: Vec<PathBuf>,
    vendor: Option<Vendor>,
}

/// What became of one spec on one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TuneRow {
    /// The kind, and how it ended.
    #[serde(flatten)]
    pub ending: Ending,
    /// The spec's path.
    pub spec: String,
    /// Its records in the bundle, one for each problem. A sweep that failed may have some.
    pub records: Vec<Record>,
    /// What the tuner said about how far they can be trusted.
    pub notes: Vec<String>,
}

impl Tuning {
    /// The records are merged into the file `bundle` as they arrive.
    ///
    /// A file beside it, with `.fleet.json` added to its name, lists what is finished. A later tuning
    /// skips a spec on a kind if its files and flags are the same, and its records are still there.
    pub fn new(bundle: impl Into<PathBuf>) -> Self {
        Self { bundle: bundle.into(), specs: Vec::new(), flags: Vec::new(), is_forced: false }
    }

    /// Adds a spec.
    pub fn spec(mut self, spec: SpecFiles) -> Self {
        self.specs.push(spec);
        self
    }

    /// Adds a flag of `hwid tune`, such as `--budget=60`.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Whether to tune again what an earlier tuning has finished.
    pub fn force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }
}

impl SpecFiles {
    /// `files` are all the others that `spec` reads. One with a relative path travels with the job. One
    /// with an absolute path must be on the node too, with the same contents.
    pub fn new(
        spec: impl Into<PathBuf>,
        files: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Self {
        Self { spec: spec.into(), files: files.into_iter().map(Into::into).collect(), vendor: None }
    }

    /// Skips the kinds of other vendors, as a CUDA kernel must.
    pub fn only_for(self, vendor: Vendor) -> Self {
        Self { vendor: Some(vendor), ..self }
    }

    /// `path` as it is reached from the working folder, so that it travels even if it was absolute.
    ///
    /// # Errors
    ///
    /// If the working folder cannot be told.
    pub fn relative(path: &Path) -> Result<PathBuf, FleetError> {
        if path.is_relative() {
            return Ok(path.into());
        }
        let here =
            std::env::current_dir().map_err(|error| FleetError::file(".".as_ref(), error))?;
        let shared = here.components().zip(path.components()).take_while(|(a, b)| a == b).count();
        let up = here.components().skip(shared).map(|_| Component::ParentDir);
        Ok(up.chain(path.components().skip(shared)).collect())
    }
}

/// A spec whose files have been read.
struct Packed {
    path: String,
    parcel: Parcel,
    /// Stands for its files and the flags.
    input: Digest,
    vendor: Option<Vendor>,
}

/// A spec on its way to a row.
struct Task<'a> {
    spec: &'a Packed,
    /// `None` while it is still to be done.
    ending: Option<Ending>,
    /// Why the last job's device would not do, if that is what keeps it from being done.
    device_error: Option<String>,
    records: Vec<Record>,
    notes: Vec<String>,
}

impl Fleet {
    /// Tunes each spec on each kind of `survey`, with the kinds side by side. There is a row for each
    /// kind and spec.
    ///
    /// # Errors
    ///
    /// If a file cannot be read or written, the survey is of another scheduler, the scheduler cannot
    /// list its nodes, or this is stopped.
    pub fn tune(&self, survey: &Survey, tuning: &Tuning) -> Result<Vec<TuneRow>, FleetError> {
        survey.check_for(self)?;
        let (specs, store) = (tuning.pack()?, Store::open(&tuning.bundle)?);
        let session = Session::open(self)?;
        let rows = self.side_by_side(&survey.kinds, |kind| {
            let mut tasks = tuning.tasks(kind, &specs, &store);
            if tasks.iter().any(Task::is_open) {
                KindTuning { fleet: self, tuning, store: &store, kind }.run(&session, &mut tasks);
            }
            Ok(tasks.into_iter().filter_map(Task::into_row).collect::<Vec<_>>())
        })?;

        let mut rows = rows.concat();
        for trouble in survey.possible_other_kinds(self) {
            rows.extend(specs.iter().map(|spec| TuneRow {
                ending: Ending::of_unknown_kind(trouble),
                spec: spec.path.clone(),
                records: Vec::new(),
                notes: Vec::new(),
            }));
        }
        Ok(rows)
    }

    /// What [`Self::tune`] would submit, with one text for each kind. It only lists the nodes.
    ///
    /// # Errors
    ///
    /// As for [`Self::tune`].
    pub fn plan_tune(&self, survey: &Survey, tuning: &Tuning) -> Result<Vec<String>, FleetError> {
        survey.check_for(self)?;
        let (specs, store) = (tuning.pack()?, Store::open(&tuning.bundle)?);
        let session = Session::open(self)?;
        let plan = |kind: &Kind| {
            let tasks = tuning.tasks(kind, &specs, &store);
            let open: Vec<_> = tasks.iter().filter(|task| task.is_open()).collect();
            let Some(parcel) = parcel_of(&tasks) else {
                return format!("# {}: nothing is missing", kind.model);
            };
            let paths: Vec<_> = open.iter().map(|task| task.spec.path.as_str()).collect();
            let purpose = format!("tunes {}, with {}", paths.join(", "), parcel.describe());
            session.plan(&Order::for_kind(kind, self), &purpose)
        };
        Ok(survey.kinds.iter().map(plan).collect())
    }
}

impl Tuning {
    /// Checks that the files can be read and the bundle written, as [`Fleet::tune`] does first. Call it
    /// before a survey, so that a mistake costs no job.
    ///
    /// # Errors
    ///
    /// If they cannot, or if the bundle's file exists and is no bundle.
    pub fn check(&self) -> Result<(), FleetError> {
        self.pack()?;
        Store::open(&self.bundle).map(drop)
    }

    fn pack(&self) -> Result<Vec<Packed>, FleetError> {
        let mut packed: Vec<Packed> = Vec::new();
        for SpecFiles { spec, files, vendor } in &self.specs {
            let parcel = Parcel::of(files.iter().chain([spec]))?;
            let path = parcel.remote_path(spec)?.trim_start_matches("./").to_owned();
            if packed.iter().all(|other| other.path != path) {
                packed.push(Packed {
                    input: parcel.digest(&self.flags),
                    path,
                    parcel,
                    vendor: *vendor,
                });
            }
        }
        if packed.is_empty() {
            return Err(FleetError::input("there is no spec to tune"));
        }
        Ok(packed)
    }

    fn tasks<'a>(&self, kind: &Kind, specs: &'a [Packed], store: &Store) -> Vec<Task<'a>> {
        let task = |spec: &'a Packed| {
            let (records, notes) = Default::default();
            let mut task = Task { spec, ending: None, device_error: None, records, notes };
            if let Some(vendor) =
                spec.vendor.filter(|&own| kind.vendor.is_some_and(|other| other != own))
            {
                let reason = Some(format!("it runs only on {vendor} GPUs"));
                task.ending = Some(Ending { reason, ..Ending::without_job(kind, Status::Skipped) });
            } else if let Some(kept) = store.finished(kind, spec).filter(|_| !self.is_forced) {
                let node = Some(kept.node);
                task.ending = Some(Ending { node, ..Ending::without_job(kind, Status::Kept) });
                task.records = kept.records;
            }
            task
        };
        specs.iter().map(task).collect()
    }
}

impl Task<'_> {
    fn is_open(&self) -> bool {
        self.ending.is_none()
    }

    fn into_row(self) -> Option<TuneRow> {
        let Self { spec, ending, records, notes, .. } = self;
        Some(TuneRow { ending: ending?, spec: spec.path.clone(), records, notes })
    }
}

/// The files of the tasks that are open. `None` if none is.
fn parcel_of(tasks: &[Task]) -> Option<Parcel> {
    let mut parcels = tasks.iter().filter(|task| task.is_open()).map(|task| &task.spec.parcel);
    let mut all = parcels.next()?.clone();
    parcels.for_each(|parcel| all.merge(parcel));
    Some(all)
}

/// The tuning of one kind.
struct KindTuning<'a> {
    fleet: &'a Fleet,
    tuning: &'a Tuning,
    store: &'a Store,
    kind: &'a Kind,
}

impl KindTuning<'_> {
    /// Gives each of `tasks` an ending.
    fn run(&self, session: &Session, tasks: &mut [Task]) {
        let attempts =
            session.attempt(&Order::for_kind(self.kind, self.fleet), |job| self.in_job(job, tasks));
        let last = Ending::after(self.kind, &attempts);
        for task in tasks.iter_mut().filter(|task| task.is_open()) {
            task.ending = Some(match task.device_error.take() {
                Some(error) => {
                    Ending { status: Status::Failed, reason: Some(error), ..last.clone() }
                }
                None => last.clone(),
            });
        }
    }

    /// Tunes the open tasks. One whose API has no working device stays open for another node.
    fn in_job(&self, job: &mut Connection, tasks: &mut [Task]) -> Result<(), Setback> {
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
        task: &mut Task,
        inventory: &Inventory,
    ) -> Result<(), Setback> {
        let request =
            Request::Tune { spec: task.spec.path.clone(), flags: self.tuning.flags.clone() };
        let Reply::Tuned(tuned) = job.ask(&request)? else { return Err(Setback::out_of_turn()) };
        // On a GPU that failed meanwhile, the error is not the kernel's, and a winner is in doubt.
        job.expect_kind(self.kind)?;
        let bundle: Bundle = tuned.bundle.parse().map_err(|error| {
            Setback::NodeFault(format!("the job's records are unreadable: {error}"))
        })?;
        let wrong_device = bundle.records().find_map(|record| self.objection(record, inventory));
        task.device_error = wrong_device.or(tuned.error.clone().filter(|_| tuned.is_device_error));
        if task.device_error.is_some() {
            return Ok(());
        }

        task.records = bundle.records().cloned().collect();
        task.notes = tuned.notes;
        let no_record = task.records.is_empty().then(|| "the job sent no record".into());
        let error = tuned.error.or(no_record);
        let node = job.node().unwrap_or_default();
        let saved = self.store.save(self.kind, task.spec, node, &task.records, error.is_none());
        let reason = error.or(saved.err().map(|error| error.to_string()));
        let status = if reason.is_none() { Status::Done } else { Status::Failed };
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
        let is_its_view = |view: &hwid_core::Target| view.topology_hash == target.topology_hash;
        let is_of_own_model = inventory
            .gpus
            .iter()
            .filter(|gpu| Some(&gpu.model) == own_model)
            .any(|gpu| gpu.targets.iter().any(is_its_view));
        // An API that does not say which card a target is leaves it unmatched.
        let is_acceptable = is_of_own_model
            || inventory.unmatched.iter().any(is_its_view)
            || (target.is_software() && self.fleet.allows_software);
        (!is_acceptable)
            .then(|| format!("it was tuned on {}, and not on the {}", target.name, self.kind.model))
    }
}
