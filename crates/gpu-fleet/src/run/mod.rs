//! Runs a command once on each kind, and brings back its files.

mod folder;
mod lock;

use std::path::{Path, PathBuf};

use folder::{Arrivals, Input, KindFolder};
use hwid_core::Digest;
use lock::OutputLock;
use serde::{Deserialize, Serialize};

use crate::job::{Connection, FleetSession, Setback, WorkOrder};
use crate::parcel::Parcel;
use crate::protocol::{AgentReply, AgentRequest};
use crate::{
    Ending, Fleet, FleetError, FleetProgress, GpuKind, Planned, Remedy, RowStatus, Survey, files,
};

/// A command to run on each kind, and where its results go.
///
/// Each kind gets a folder under the output, named for its model:
///
/// | in it | is |
/// | --- | --- |
/// | `files/` | what the command wrote in its working folder |
/// | `machine.json` | the machine's capture, for `hwid gate --replay`; it is there only after a success |
/// | `stdout.txt`, `stderr.txt` | what the command printed |
/// | `job.json` | the kind's [row](RunRow), by which a later run knows that it is finished |
#[derive(Clone, Debug)]
#[must_use]
pub struct Run {
    command: Vec<String>,
    output: PathBuf,
    sent: Vec<PathBuf>,
    fetched: Vec<String>,
    is_forced: bool,
}

/// What became of a command on one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunRow {
    /// The kind, and how it ended.
    #[serde(flatten)]
    pub ending: Ending,
    /// The command's exit status. `None` if it did not run to an exit.
    pub exit: Option<i32>,
    /// The kind's folder. `None` if nothing came back.
    pub folder: Option<PathBuf>,
    /// The capture of the machine, for `hwid gate --replay`. `None` unless it succeeded.
    pub machine: Option<PathBuf>,
    /// The files that the command wrote, as they are named here.
    pub files: Vec<PathBuf>,
}

impl Run {
    /// `command` is a program and its arguments, which no shell reads. It has `hwid` on its `PATH`.
    ///
    /// A later run into the same `output` skips each kind where the same command has succeeded, with
    /// the same files, programs, driver, and image or variables.
    pub fn new(
        command: impl IntoIterator<Item = impl Into<String>>,
        output: impl Into<PathBuf>,
    ) -> Self {
        Self {
            command: command.into_iter().map(Into::into).collect(),
            output: output.into(),
            sent: Vec::new(),
            fetched: Vec::new(),
            is_forced: false,
        }
    }

    /// Sends this file or folder along, to the same relative path. A file with an absolute path cannot
    /// travel, so the node must have it with the same contents.
    pub fn send(mut self, path: impl Into<PathBuf>) -> Self {
        self.sent.push(path.into());
        self
    }

    /// [Sends](Self::send) each file that a word of the command names by a relative path, as
    /// `bench.sh` or `--input=data.bin` does.
    pub fn send_named_files(mut self) -> Self {
        for (position, word) in self.command.iter().enumerate() {
            let value = word.strip_prefix('-').and_then(|flag| flag.split_once('='));
            let path = Path::new(value.map_or(word.as_str(), |(_, value)| value));
            // A program with no folder in its name is sought on the PATH, and not here.
            let is_on_path = position == 0 && !word.contains('/');
            if path.is_relative() && path.is_file() && !is_on_path {
                self.sent.push(path.into());
            }
        }
        self
    }

    /// The files and folders that are sent so far.
    pub fn sent(&self) -> &[PathBuf] {
        &self.sent
    }

    /// The first argument that names something here which does not travel. It may be why the
    /// command has failed.
    pub fn first_left_behind(&self) -> Option<&str> {
        let is_left_behind = |word: &&str| {
            let path = Path::new(word);
            let is_sent = self.sent.iter().any(|folder| path.starts_with(folder));
            (path.is_absolute() && path.is_file())
                || (path.is_relative() && path.is_dir() && !is_sent)
        };
        self.command.iter().skip(1).map(String::as_str).find(is_left_behind)
    }

    /// Brings back only what the command writes at this path or under it, and fails if that is nothing.
    /// Otherwise all that it writes in its working folder comes back.
    pub fn fetch(mut self, path: impl Into<String>) -> Self {
        let path = path.into();
        self.fetched.push(path.trim_start_matches("./").trim_end_matches('/').into());
        self
    }

    /// Whether to run again where an earlier run has succeeded.
    pub fn force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    /// Checks the command and its files, as [`Fleet::run`] does first. Call it before a survey, so that
    /// a mistake costs no job.
    ///
    /// # Errors
    ///
    /// If there is no command, a file cannot be read, or a path is not one that can be used.
    pub fn check(&self) -> Result<(), FleetError> {
        self.pack().map(drop)
    }

    /// Refuses an `input`, such as the survey's file, that lies among the results which this would
    /// replace. The files that are sent are checked anyway.
    ///
    /// # Errors
    ///
    /// If it does.
    pub fn check_spares(&self, input: &Path) -> Result<(), FleetError> {
        if KindFolder::all_in(&self.output).iter().any(|(_, folder)| folder.would_replace(input)) {
            let cause = "the results would overwrite this input; copy it elsewhere first";
            return Err(FleetError::file(input, cause));
        }
        Ok(())
    }

    /// Its files, and a digest that stands for them and for the command.
    fn pack(&self) -> Result<(Parcel, Digest), FleetError> {
        if self.command.is_empty() {
            return Err(FleetError::input("there is no command to run"));
        }
        if self.output.is_file() {
            return Err(FleetError::file(&self.output, "the output must be a folder"));
        }
        if let Some(path) =
            self.fetched.iter().find(|path| files::inside(Path::new(""), path).is_none())
        {
            return Err(FleetError::input(format!(
                "cannot fetch `{path}`, which is not under the working folder"
            )));
        }
        for path in &self.sent {
            self.check_spares(path)?;
        }
        let mut parcel = Parcel::of(&self.sent)?;
        // Earlier results would otherwise go out with `.`, and make each run differ from the last.
        parcel.remove_under(&self.output);
        let mut words = vec![self.command.len().to_string()];
        words.extend(self.command.iter().chain(&self.fetched).cloned());
        // A script in a shared folder does not travel, but an edit to it must still run it again.
        for path in
            self.command.iter().map(Path::new).filter(|path| path.is_absolute() && path.is_file())
        {
            words.extend(files::digest(path).ok().map(|digest| digest.to_string()));
        }
        let digest = parcel.digest(&words);
        Ok((parcel, digest))
    }
}

impl RunRow {
    fn of(ending: Ending) -> Self {
        Self { ending, exit: None, folder: None, machine: None, files: Vec::new() }
    }
}

/// All that one job brought back.
struct Returned {
    arrivals: Arrivals,
    exit: Option<i32>,
    failure: Option<String>,
}

impl Fleet {
    /// Runs the command on each kind of `survey`, with the kinds side by side. There is a row for each.
    ///
    /// # Errors
    ///
    /// If a file cannot be read or written, another run is writing to the output, the survey is of
    /// another scheduler, the scheduler cannot list its nodes, or this is stopped.
    pub fn run(&self, survey: &Survey, run: &Run) -> Result<Vec<RunRow>, FleetError> {
        survey.check_for(self)?;
        let (parcel, digest) = run.pack()?;
        let folders = kind_folders(survey, run)?;
        let session = FleetSession::open_for_command(self, &run.command[0])?;
        let _lock = OutputLock::take(&run.output)?;
        self.withdraw_what_is_stale(survey, run, digest, &session)?;
        let mut rows = self.side_by_side(&folders, |(kind, folder)| {
            let input = Input { work: digest, whole: session.input(digest, kind) };
            if let Some(row) = folder.finished(input.whole) {
                return Ok(row);
            }
            let Some(order) = WorkOrder::for_kind(kind, self) else {
                return Ok(RunRow::of(Ending::excluded(kind)));
            };
            let attempts =
                session.attempt(&order, |job| self.run_in(job, kind, run, &parcel, folder));
            let mut row = RunRow::of(Ending::after(kind, &attempts));
            if let Ok(Returned { arrivals, exit, failure }) = attempts.result {
                row.exit = exit;
                if failure.is_some() {
                    (row.ending.status, row.ending.reason) = (RowStatus::Failed, failure);
                }
                folder.keep(arrivals, &mut row, input)?;
            }
            Ok(row)
        })?;
        let others = survey.possible_other_kinds(self).into_iter();
        rows.extend(others.map(|trouble| RunRow::of(Ending::of_unknown_kind(trouble))));
        Ok(rows)
    }

    /// What [`Self::run`] would submit for each kind. It only lists the nodes.
    ///
    /// # Errors
    ///
    /// As for [`Self::run`].
    pub fn plan_run(&self, survey: &Survey, run: &Run) -> Result<Vec<Planned>, FleetError> {
        survey.check_for(self)?;
        let (parcel, digest) = run.pack()?;
        let folders = kind_folders(survey, run)?;
        let session = FleetSession::open_for_command(self, &run.command[0])?;
        let purpose = format!("runs `{}`, with {}", run.command.join(" "), parcel.describe());
        let plan = |(kind, folder): &(&GpuKind, KindFolder)| {
            let is_missing =
                run.is_forced || folder.finished(session.input(digest, kind)).is_none();
            match WorkOrder::for_kind(kind, self) {
                Some(order) if is_missing => session.plan(&order, &purpose),
                _ => Planned::without_job(&kind.model, "there is nothing to do"),
            }
        };
        Ok(folders.iter().map(plan).collect())
    }

    /// Before any job, sees to it that no gate can pass on a result that this run does not stand for.
    fn withdraw_what_is_stale(
        &self,
        survey: &Survey,
        run: &Run,
        digest: Digest,
        session: &FleetSession,
    ) -> Result<(), FleetError> {
        for (model, folder) in KindFolder::all_in(&run.output) {
            let kind = survey.kinds.iter().find(|kind| kind.model == model);
            let is_current = match kind {
                Some(kind) => folder.finished(session.input(digest, kind)).is_some(),
                // Another survey, as of another partition, may have had this kind.
                None => folder.is_of_work(digest),
            };
            if (run.is_forced || !is_current) && folder.withdraw()? && kind.is_none() {
                self.report(FleetProgress::Withdrawn { folder: run.output.join(model) });
            }
        }
        Ok(())
    }

    fn run_in(
        &self,
        job: &mut Connection,
        kind: &GpuKind,
        run: &Run,
        parcel: &Parcel,
        folder: &KindFolder,
    ) -> Result<Returned, Setback> {
        job.expect_kind(kind)?;
        parcel.deliver(job, self.allows_software)?;
        let mut arrivals = folder.arrivals()?;
        let (command, fetch) = (run.command.clone(), run.fetched.clone());
        job.send(&AgentRequest::Run { command, fetch, time_limit: job.time_for_command() })?;
        let (exit, failure) = loop {
            match job.receive()? {
                AgentReply::File(chunk) => arrivals.add(&chunk)?,
                AgentReply::Ran { exit, failure: Some(reason), wrote_too_much: true } => {
                    break (exit, Some(self.advisor.advise(&reason, &Remedy::FetchLess)));
                }
                AgentReply::Ran { exit, failure, .. } => break (exit, failure),
                _ => return Err(Setback::out_of_turn()),
            }
        };
        // On a GPU that failed meanwhile, a failure is not the command's, and a success is in doubt.
        job.expect_kind(kind)?;
        if failure.is_none() {
            let AgentReply::Capture(capture) = job.ask(&AgentRequest::Capture)? else {
                return Err(Setback::out_of_turn());
            };
            arrivals.add_machine(&capture, kind, self)?;
        }
        let failure = failure.map(|reason| hwid_core::text::excerpt(&reason, 2000));
        Ok(Returned { arrivals, exit, failure })
    }
}

fn kind_folders<'a>(
    survey: &'a Survey,
    run: &Run,
) -> Result<Vec<(&'a GpuKind, KindFolder)>, FleetError> {
    survey.kinds.iter().map(|kind| Ok((kind, KindFolder::open(&run.output, kind)?))).collect()
}
