//! Drives a session on a thread of its own, and shows the application what it has come to.

use std::any::Any;
use std::borrow::Borrow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tuner_cache::{Choice, Configuration, TunerCache};

use crate::builds::STACK_BYTES;
use crate::tuner::SLEEP_WHILE_WAITING;
use crate::{Error, ErrorKind, Executor, Job, Outcome, Phase, Session, Tuner};

/// In a browser the standard library has no threads, and panics if it is asked the time.
const IS_BROWSER: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

/// A tuning on a thread of its own, from [`Tuner::tune_in_background`].
///
/// Dropping it cancels the tuning. That waits for the one build or sample under way, because a
/// driver that is still at work can crash a process as it exits. The trials so far stay in the
/// journal, and the next run goes on from them.
#[derive(Debug)]
#[must_use = "dropping it cancels the tuning"]
pub struct BackgroundTuning {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Debug)]
struct Shared {
    /// A look-up may read files, so the thread makes them all, and leaves the latest here.
    choice: Mutex<Choice>,
    result: OnceLock<Result<Outcome, Error>>,
    is_cancelled: AtomicBool,
}

impl<C: Borrow<TunerCache> + Send + 'static> Tuner<C> {
    /// Looks `job` up, and tunes it on a new thread unless the cache or the bundle has a good
    /// record.
    ///
    /// ```
    /// # use gpu_tuner::{Configuration, Error, Job, Runner, Tuner, TunerCache};
    /// # fn draw(_: &Configuration) {}
    /// # fn play(job: Job<Box<dyn Runner + Send>>) -> Result<(), Error> {
    /// let tuning = Tuner::new(TunerCache::for_user()).tune_in_background(job)?;
    /// loop {
    ///     draw(&tuning.choice().configuration);
    /// }
    /// # }
    /// ```
    ///
    /// Keep the runner off the queue that your frames use, or each will wait for the other. For
    /// wgpu, `on_own_device` sees to that. The two still share the hardware, so frames may be
    /// slower meanwhile. If they unsettle the timings, the record is provisional, and a later run
    /// tunes again.
    ///
    /// # Errors
    ///
    /// If there is nothing to use meanwhile, because the job has no default that can run on this
    /// device, or only one that has failed at another problem. Whatever else goes wrong is in the handle's [outcome](BackgroundTuning::outcome).
    #[doc(alias = "spawn", alias = "async", alias = "first run")]
    pub fn tune_in_background<R>(self, job: Job<R>) -> Result<BackgroundTuning, Error>
    where
        R: Executor + Send + 'static,
    {
        let subject = job.brief.subject.clone();
        let session = self.start(job);
        if !IS_BROWSER && let Some((choice, outcome)) = session.stored_answer() {
            let shared = Shared::new(choice);
            shared.result.get_or_init(|| Ok(outcome));
            return Ok(BackgroundTuning { shared, thread: None });
        }

        let default = session.default_configuration()?;
        let shared = Shared::new(session.first_choice(&default)?);
        let (for_thread, threads_subject) = (shared.clone(), subject.clone());
        let work = move || {
            // The session is dropped in here, so whoever sees the result finds the device free.
            let tune = AssertUnwindSafe(|| for_thread.tune(session, &default));
            let result = panic::catch_unwind(tune).unwrap_or_else(|payload| {
                let cause = format!("the tuning panicked: {}", message_of(&*payload));
                Err(Error::new(ErrorKind::Setup, threads_subject, cause))
            });
            if let Some(result) = result.transpose() {
                for_thread.end(result);
            }
        };
        // The thread builds kernels, so it needs a compiler's stack.
        let builder = thread::Builder::new().name("gpu-tuner".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn(work).inspect_err(|error| {
            let cause = format!("there is no thread to tune on: {error}");
            shared.end(Err(Error::new(ErrorKind::Setup, subject, cause)));
        });
        Ok(BackgroundTuning { thread: thread.ok(), shared })
    }
}

impl BackgroundTuning {
    /// The configuration to use now. It never waits for the tuning and reads no file, so it can be
    /// asked in every frame.
    ///
    /// It starts as what the cache or the bundle has, or else as the job's default, and becomes the
    /// winner when the tuning ends. A stored winner that the tuning shows to be wrong is taken out
    /// of use at once.
    pub fn choice(&self) -> Choice {
        self.shared.choice.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// How the tuning has ended, or `None` while it goes on. Once there is one, the runner has been
    /// dropped, and the [choice](Self::choice) stays as it is.
    ///
    /// # Errors
    ///
    /// As for [`Tuner::tune`]. It is an [`ErrorKind::Setup`] if the runner panicked, or if there are
    /// no threads, as in a browser. The choice can be used all the same.
    pub fn outcome(&self) -> Option<Result<&Outcome, &Error>> {
        self.shared.result.get().map(Result::as_ref)
    }
}

impl Drop for BackgroundTuning {
    fn drop(&mut self) {
        self.shared.is_cancelled.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            // The thread catches its own panics.
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn new(choice: Choice) -> Arc<Self> {
        let (choice, result) = (Mutex::new(choice), OnceLock::new());
        Arc::new(Self { choice, result, is_cancelled: AtomicBool::new(false) })
    }

    /// `None` if it was cancelled.
    fn tune<R: Executor, C: Borrow<TunerCache>>(
        &self,
        mut session: Session<R, C>,
        default: &Configuration,
    ) -> Result<Option<Outcome>, Error> {
        while !self.is_cancelled.load(Ordering::Relaxed) {
            let result = session.step(Duration::ZERO);
            // Any step may have refuted the record in use, even one that ends in an error.
            let choice = session.choice(default);
            *self.choice.lock().unwrap_or_else(PoisonError::into_inner) = choice;
            if let Some(outcome) = result? {
                return Ok(Some(outcome));
            }
            if session.progress().phase == Phase::Waiting {
                thread::sleep(SLEEP_WHILE_WAITING);
            }
        }
        Ok(None)
    }

    fn end(&self, result: Result<Outcome, Error>) {
        // An application need never ask for the outcome.
        if let Err(error) = &result {
            log::warn!("not tuned: {error}");
        }
        self.result.get_or_init(|| result);
    }
}

fn message_of(panic: &(dyn Any + Send)) -> &str {
    match panic.downcast_ref::<String>() {
        Some(message) => message,
        None => panic.downcast_ref::<&str>().copied().unwrap_or("it gave no message"),
    }
}
