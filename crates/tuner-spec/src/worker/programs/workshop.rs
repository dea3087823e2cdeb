//! Builds programs in folders of their own, and runs them.
//!
//! Builds run side by side, but all have ended when a call returns. So none can disturb a timed run.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io, thread};

use gpu_tuner::Failure;
use hwid_core::{Configuration, Digest};
use hwid_process::worker::Child;
use tempfile::TempDir;

use super::dispatcher::{Dispatcher, Recipe};
use super::errand::{self, Errand, Outcome};
use super::printed::Printed;

/// Beyond so many, the build that has been unused the longest is removed.
const MOST_BUILDS: usize = 256;
/// A build ahead that takes so many times as long as any before may hang. It is left for its own turn,
/// so that it costs no other trial.
const PATIENCE_AHEAD: u32 = 3;
/// What the longest is taken to be until a longer one has been seen.
const USUAL_BUILD: Duration = Duration::from_secs(1);

/// All jobs of some [`Workers`](crate::Workers) have the same one, so the problems of a sweep share their builds.
#[derive(Debug, Default)]
pub(in crate::worker) struct Workshop {
    /// Idle workers, which are dropped before their folder is.
    workers: Vec<Child>,
    /// It is made when it is first needed.
    scratch: Option<TempDir>,
    builds: HashMap<Recipe, Build>,
    /// The last build, if its program is not in its `{dir}`. Any other build may replace that.
    in_place: Option<Recipe>,
    /// The spec whose last builds were seen to keep to their `{dir}`. Others that ran side by side
    /// could take each other's object files.
    tidy_spec: Option<Digest>,
    /// Builds that were given up on ahead of their turn.
    slow: Vec<Recipe>,
    longest_build: Duration,
    /// It counts the uses of builds, and numbers their folders.
    turn: u64,
}

#[derive(Debug)]
struct Build {
    dir: PathBuf,
    result: Result<(), Failure>,
    last_used: u64,
}

/// A run that has exited well.
pub(super) struct Run {
    pub time: Duration,
    pub printed: Printed,
    /// `None` unless outputs are compared.
    pub output: Option<Vec<u8>>,
}

impl Workshop {
    /// The folder of the build of `configuration`. If that has yet to be made, spare cores meanwhile
    /// build some of `upcoming`.
    pub(super) fn build(
        &mut self,
        dispatcher: &Dispatcher,
        configuration: &Configuration,
        upcoming: &[Configuration],
    ) -> Result<PathBuf, Failure> {
        let recipe = dispatcher.recipe(configuration)?;
        if !self.builds.contains_key(&recipe) {
            if let Some(replaced) = self.in_place.take() {
                self.remove(&replaced);
            }
            let is_tidy = self.tidy_spec == Some(dispatcher.fingerprint);
            let mut batch = vec![(recipe.clone(), configuration)];
            for next in upcoming {
                if is_tidy
                    && batch.len() <= gpu_tuner::spare_cores()
                    && let Ok(own) = dispatcher.recipe(next)
                    && !self.builds.contains_key(&own)
                    && !self.slow.contains(&own)
                    && batch.iter().all(|(other, _)| *other != own)
                {
                    batch.push((own, next));
                }
            }
            self.build_together(dispatcher, batch)?;
        }
        self.turn += 1;
        let build = self.builds.get_mut(&recipe).ok_or(Failure::Fatal("a build is lost".into()))?;
        build.last_used = self.turn;
        build.result.clone().map(|()| build.dir.clone())
    }

    /// The first of `batch` is needed now, and the others are ahead of their turn.
    fn build_together(
        &mut self,
        dispatcher: &Dispatcher,
        batch: Vec<(Recipe, &Configuration)>,
    ) -> Result<(), Failure> {
        self.make_room(batch.len());
        let scratch = self.scratch().map_err(no_folder)?;
        let patience = self.longest_build.max(USUAL_BUILD) * PATIENCE_AHEAD;
        let mut orders = Vec::new();
        for (recipe, configuration) in batch {
            self.turn += 1;
            let dir = scratch.join(format!("build-{}", self.turn));
            fs::create_dir(&dir).map_err(no_folder)?;
            if dispatcher.commands.build.is_none() {
                self.builds.insert(recipe, Build { dir, result: Ok(()), last_used: self.turn });
                continue;
            }
            let mut errand = dispatcher.errand(true, configuration, &dir, &scratch)?;
            if !orders.is_empty() {
                errand.timeout = errand.timeout.min(patience);
            }
            orders.push(Order { recipe, dir, errand, worker: self.workers.pop(), outcome: None });
        }
        let before = listing(&dispatcher.folder);
        thread::scope(|scope| {
            for Order { errand, worker, outcome, .. } in &mut orders {
                scope.spawn(|| *outcome = Some(dispatcher.courier.send(worker, errand)));
            }
        });
        let is_folder_untouched = listing(&dispatcher.folder) == before;

        for (position, Order { recipe, dir, worker, outcome, .. }) in orders.into_iter().enumerate()
        {
            self.workers.extend(worker);
            let Some(outcome) = outcome else { continue };
            let result = outcome.and_then(|outcome| dispatcher.judge("build", outcome, &dir));
            match &result {
                Ok(outcome) => {
                    self.longest_build = self.longest_build.max(outcome.time);
                    let is_apart = dispatcher.commands.builds_apart() && !listing(&dir).is_empty();
                    self.tidy_spec =
                        (is_apart && is_folder_untouched).then_some(dispatcher.fingerprint);
                    if !is_apart {
                        self.in_place = Some(recipe.clone());
                    }
                }
                Err(failure @ Failure::Fatal(_)) => return Err(failure.clone()),
                Err(failure) if failure.timeout().is_some() && position > 0 => {
                    self.slow.push(recipe);
                    continue;
                }
                Err(_) => {}
            }
            self.builds
                .insert(recipe, Build { dir, result: result.map(drop), last_used: self.turn });
        }
        Ok(())
    }

    /// Runs `configuration` once, after building it if need be.
    pub(super) fn run(
        &mut self,
        dispatcher: &Dispatcher,
        configuration: &Configuration,
    ) -> Result<Run, Failure> {
        let dir = self.build(dispatcher, configuration, &[])?;
        let scratch = self.scratch().map_err(no_folder)?;
        let errand = dispatcher.errand(false, configuration, &dir, &scratch)?;
        let mut worker = self.workers.pop();
        let outcome = dispatcher.courier.send(&mut worker, &errand);
        self.workers.extend(worker);

        let Outcome { time, printed, has_output, .. } =
            dispatcher.judge("command", outcome?, &dir)?;
        let Some(output) = dispatcher.commands.compared_output() else {
            return Ok(Run { time, printed, output: None });
        };
        let name = &output.file.written;
        if !has_output {
            return Err(Failure::Failed(printed.after(&format!("`command` did not write {name}"))));
        }
        let bytes = output.read(&errand::collected(&scratch));
        let bytes = bytes.map_err(|error| Failure::Failed(format!("{name}: {error}")))?;
        Ok(Run { time, printed, output: Some(bytes) })
    }

    fn scratch(&mut self) -> io::Result<PathBuf> {
        let scratch = match &mut self.scratch {
            Some(scratch) => scratch,
            none => none.insert(tempfile::Builder::new().prefix("hwid-").tempdir()?),
        };
        let path = std::path::absolute(scratch.path())?;
        fs::create_dir_all(errand::temporary(&path))?;
        Ok(path)
    }

    fn make_room(&mut self, wanted: usize) {
        while self.builds.len() + wanted > MOST_BUILDS {
            let oldest = self.builds.iter().min_by_key(|(_, build)| build.last_used);
            let Some(recipe) = oldest.map(|(recipe, _)| recipe.clone()) else { return };
            self.remove(&recipe);
        }
    }

    fn remove(&mut self, recipe: &Recipe) {
        if let Some(build) = self.builds.remove(recipe) {
            // What is left goes with the whole folder.
            let _ = fs::remove_dir_all(build.dir);
        }
    }
}

/// One build of a batch.
struct Order {
    recipe: Recipe,
    dir: PathBuf,
    errand: Errand,
    worker: Option<Child>,
    outcome: Option<Result<Outcome, Failure>>,
}

/// The entries of `folder`, each with the time of its last change. That of an inner folder tells
/// when a file was made in it.
fn listing(folder: &Path) -> BTreeMap<OsString, Option<SystemTime>> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let changed = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok();
    entries.map(|entry| (entry.file_name(), changed(&entry))).collect()
}

fn no_folder(error: io::Error) -> Failure {
    Failure::Fatal(format!("cannot make a temporary folder: {error}"))
}
