//! A tuning on a thread of its own. The tests decide when each of its tasks may run.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use gpu_tuner::cache::{Origin, WorkgroupLimits, internal};
use gpu_tuner::engine::{Depth, Reply, Task};
use gpu_tuner::*;

use crate::simulation::*;

/// A device that does each task only once the test has received it, or has stopped listening.
struct Gated(Device, SyncSender<Task>);

impl Executor for Gated {
    fn execute(&mut self, task: &Task) -> Result<Reply, Failure> {
        let _ = self.1.send(task.clone());
        self.0.execute(task)
    }

    fn checks(&self) -> Option<Depth> {
        self.0.checks()
    }
}

/// Its tasks come first, so that dropping it opens the gate before it waits for the thread.
struct Started {
    tasks: Receiver<Task>,
    tuning: BackgroundTuning,
}

fn start(device: &Device, cache: &Arc<TunerCache>, space: Space) -> Result<Started, Error> {
    let (sender, tasks) = mpsc::sync_channel(0);
    let (program, runner) = (Program::opaque("", "k"), Gated(device.clone(), sender));
    let job = Job::new(&device.target, WorkgroupLimits::WEBGPU, program, space, runner);
    let tuner = Tuner::new(cache.clone()).environment(device.world.clone());
    Ok(Started { tasks, tuning: tuner.tune_in_background(job)? })
}

impl Started {
    fn choice(&self) -> (Point, Origin) {
        let choice = self.tuning.choice();
        (point(&choice.configuration), choice.origin)
    }

    fn finish(&self) -> Result<&Outcome, &Error> {
        self.tasks.iter().for_each(drop);
        loop {
            match self.tuning.outcome() {
                Some(result) => return result,
                None => thread::yield_now(),
            }
        }
    }
}

fn in_memory() -> Arc<TunerCache> {
    Arc::new(TunerCache::in_memory())
}

/// A cache whose bundle has the winner of `space` on `device`.
fn shipped(device: &Device, space: Space) -> Arc<TunerCache> {
    let cache = TunerCache::in_memory();
    device.tuner(&cache).tune(device.job(space)).unwrap();
    Arc::new(TunerCache::in_memory().with_bundle(cache.export().unwrap().to_toml().unwrap()))
}

#[test]
fn the_default_serves_while_a_task_is_held_up_and_the_winner_afterwards() {
    let started = start(&Device::new(), &in_memory(), space(6, 4)).unwrap();
    for _ in started.tasks.iter().take(20) {
        assert_eq!(started.choice(), ((1, 1), Origin::Default));
        assert!(started.tuning.outcome().is_none());
    }
    assert_eq!(started.finish().unwrap().from, Provenance::Measured);
    assert_eq!(started.choice(), ((5, 3), Origin::Cache));
}

#[test]
fn a_hit_is_there_at_once_and_keeps_no_runner() {
    let device = Device::new();
    let started = start(&device, &shipped(&device, space(6, 4)), space(6, 4)).unwrap();
    assert_eq!(started.choice(), ((5, 3), Origin::Bundle));
    assert_eq!(started.tuning.outcome().unwrap().unwrap().launches, 0);
    assert_eq!(started.tasks.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}

#[test]
fn a_stale_winner_serves_only_until_it_is_shown_wrong() {
    let mut device = Device::new();
    let cache = shipped(&device, space(6, 4));
    device.target.driver = Some("newer".into());
    device.faults.insert((Call::Check, (5, 3)), Failure::WrongResult("miscompiled".into()));
    let started = start(&device, &cache, space(6, 4)).unwrap();
    assert_eq!(started.choice(), ((5, 3), Origin::Bundle));

    let is_its_check = |task: &Task| matches!(task, Task::Check(each, _) if point(each) == (5, 3));
    started.tasks.iter().find(is_its_check).unwrap();
    started.tasks.recv().unwrap();
    assert_eq!(started.choice(), ((1, 1), Origin::Default));
    assert!(started.tuning.outcome().is_none());
}

#[test]
fn dropping_it_cancels_and_the_next_run_goes_on_from_the_journal() {
    let (folder, device) = (tempfile::tempdir().unwrap(), Device::new());
    let cache = Arc::new(TunerCache::open(folder.path()));
    let Started { tasks, tuning } = start(&device, &cache, space(30, 30)).unwrap();
    tasks.iter().filter(|task| matches!(task, Task::Build(_))).take(11).for_each(drop);
    thread::scope(|scope| {
        // Tasks go through one at a time, and slowly, until the runner is gone.
        scope.spawn(move || tasks.iter().for_each(|_| thread::sleep(Duration::from_millis(20))));
        drop(tuning);
    });
    assert!(cache.records().unwrap().is_empty());
    assert!(internal::try_turn(&cache, &device.target, 0).is_some());

    let outcome = device.tuner(&cache).evaluations(12).tune(device.job(space(30, 30))).unwrap();
    assert!(outcome.trials.iter().filter(|trial| trial.reused).count() >= 10);
    assert!(outcome.trials.iter().all(|trial| trial.status != Status::Crashed));
}

#[test]
fn it_can_be_dropped_while_another_has_the_turn() {
    let (folder, device) = (tempfile::tempdir().unwrap(), Device::new());
    let cache = Arc::new(TunerCache::open(folder.path()));
    let _turn = internal::try_turn(&cache, &device.target, 0).unwrap();
    let Started { tasks, tuning } = start(&device, &cache, space(3, 3)).unwrap();
    drop(tuning);
    assert_eq!(tasks.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}

#[test]
fn an_error_or_a_panic_leaves_the_default_in_use() {
    let (mut failing, mut panicking) = (Device::new(), Device::new());
    failing.faults.insert((Call::Time, (5, 3)), Failure::Fatal("it was unplugged".into()));
    panicking.panics_at_check_of = Some((5, 3));
    for (device, cause) in [(failing, "it was unplugged"), (panicking, "a simulated crash")] {
        let started = start(&device, &in_memory(), space(6, 4)).unwrap();
        let error = started.finish().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(started.choice(), ((1, 1), Origin::Default));
    }
}

#[test]
fn the_choice_meanwhile_is_one_that_can_run() {
    let sized = |lengths: [u32; 2]| {
        let builder = Space::builder().param("A", lengths).param("B", [1]);
        builder.launch(Launch::over([4096]).with_workgroup(["A"])).build().unwrap()
    };
    let start = |space| start(&Device::new(), &in_memory(), space);
    assert_eq!(start(sized([1024, 64])).unwrap().choice(), ((64, 1), Origin::Default));
    assert_eq!(start(sized([1024, 512])).err().unwrap().kind(), ErrorKind::NothingWorked);

    let with_no_size = Space::builder().launch(Launch::over([4096])).build().unwrap();
    assert_eq!(start(with_no_size).err().unwrap().kind(), ErrorKind::Space);
}

#[test]
fn a_stored_size_comes_with_its_workgroups() {
    let (device, cache) = (Device::new(), in_memory());
    let size = WorkgroupSize::new([64, 1, 1]).unwrap();
    let space = Space::builder().launch(Launch::over([4096])).sizes([size]).default_size(size);
    let job = || {
        let (program, space) = (Program::opaque("", "k"), space.clone().build().unwrap());
        Job::new(&device.target, WorkgroupLimits::WEBGPU, program, space, FnRunner::new(|_| ()))
            .unverified()
    };
    Tuner::new(cache.clone()).tune(job()).unwrap();
    let choice = Tuner::new(cache).tune_in_background(job()).unwrap().choice();
    assert_eq!((choice.origin, choice.groups), (Origin::Cache, Some([64, 1, 1])));
}
