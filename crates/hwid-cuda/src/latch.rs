//! Holds a stream back while work is queued on it.

use std::ffi::c_void;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::driver::call;
use crate::{Error, Stream};

/// Keeps what is queued after it from starting, until it is opened or dropped.
///
/// A GPU runs a short kernel faster than the host can queue the next one, so two events around it
/// would time the host. Behind a latch, the launches run with no such gaps.
#[derive(Debug)]
pub struct Latch(Arc<LatchState>);

#[derive(Debug)]
struct LatchState {
    patience: Duration,
    opened_at: Mutex<Option<Instant>>,
    opened: Condvar,
}

impl Latch {
    /// Queues a latch that opens by itself after `patience`. So nothing hangs if the stream is waited
    /// for meanwhile, or if the driver's queue fills up.
    ///
    /// # Errors
    ///
    /// If the context is dead.
    pub fn new(stream: &Stream, patience: Duration) -> Result<Self, Error> {
        let state =
            Arc::new(LatchState { patience, opened_at: Mutex::new(None), opened: Condvar::new() });
        // The driver never calls back after a fault, and this one reference is then leaked.
        let shared = Arc::into_raw(state.clone()).cast_mut().cast();
        // SAFETY: the function takes over that reference, and makes no call of CUDA.
        stream.context().call(|driver| unsafe {
            call!(driver, cuLaunchHostFunc(stream.as_raw(), wait_until_open, shared))
        })?;
        Ok(Self(state))
    }

    /// Lets the stream go on, and returns since when it has been free to.
    pub fn open(self) -> Instant {
        self.0.open()
    }
}

impl Drop for Latch {
    fn drop(&mut self) {
        self.0.open();
    }
}

impl LatchState {
    fn open(&self) -> Instant {
        let mut opened_at = self.opened_at.lock().unwrap_or_else(PoisonError::into_inner);
        self.opened.notify_all();
        *opened_at.get_or_insert_with(Instant::now)
    }

    fn wait(&self) {
        let opened_at = self.opened_at.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.opened.wait_timeout_while(opened_at, self.patience, |at| at.is_none()));
        self.open();
    }
}

/// The driver calls this on a thread of its own, when the stream has got this far.
unsafe extern "C" fn wait_until_open(shared: *mut c_void) {
    // SAFETY: it is the reference that `Latch::new` gave up, and the driver calls this once.
    unsafe { Arc::from_raw(shared.cast::<LatchState>()) }.wait();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(patience: Duration) -> Arc<LatchState> {
        Arc::new(LatchState { patience, opened_at: Mutex::new(None), opened: Condvar::new() })
    }

    #[test]
    fn the_stream_waits_until_the_gate_is_opened_or_its_patience_ends() {
        let patient = state(Duration::from_secs(3600));
        let latch = Latch(patient.clone());
        let stream = std::thread::spawn(move || {
            patient.wait();
            Instant::now()
        });
        assert!(latch.open() <= stream.join().unwrap());

        let impatient = state(Duration::ZERO);
        impatient.wait();
        let after_waiting = Instant::now();
        assert!(Latch(impatient).open() <= after_waiting);
    }
}
