//! A queue of work, and the events that time it.

use std::ffi::c_void;
use std::ptr;
use std::time::Duration;

use crate::driver::call;
use crate::sys::{self, RawHandle};
use crate::{Context, Error, ErrorKind, Memory};

/// A queue of work that runs in order.
///
/// Any of its methods fails if the driver refuses it, or if an earlier kernel has faulted.
#[derive(Debug)]
pub struct Stream {
    context: Context,
    handle: RawHandle,
    is_borrowed: bool,
}

/// A point in a [`Stream`], with the device's time there.
#[derive(Debug)]
pub struct Event {
    context: Context,
    handle: RawHandle,
}

#[allow(clippy::missing_errors_doc)]
impl Stream {
    /// A stream that does not wait for the context's default one.
    pub fn new(context: &Context) -> Result<Self, Error> {
        let mut handle = ptr::null_mut();
        // SAFETY: it writes one handle.
        context.call(|driver| unsafe {
            call!(driver, cuStreamCreate(&mut handle, sys::CU_STREAM_NON_BLOCKING))
        })?;
        Ok(Self { context: context.clone(), handle: RawHandle(handle), is_borrowed: false })
    }

    /// Borrows a `CUstream` of another binding. Null is the context's default stream.
    ///
    /// # Safety
    ///
    /// It must be a stream of `context`, and outlive this value.
    pub unsafe fn from_raw(context: &Context, stream: *mut c_void) -> Self {
        Self { context: context.clone(), handle: RawHandle(stream), is_borrowed: true }
    }

    /// Its `CUstream`.
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.0
    }

    /// The context that it is in.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Waits until all that is queued has run.
    pub fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the stream is alive.
        self.context.call(|driver| unsafe { call!(driver, cuStreamSynchronize(self.as_raw())) })
    }

    /// Puts `bytes` at the start of `memory`, after all that is queued, and waits for that.
    pub fn write(&self, memory: &Memory, bytes: &[u8]) -> Result<(), Error> {
        let (to, from) = (memory.part(0, bytes.len())?.address(), bytes.as_ptr().cast());
        // SAFETY: both sides have this length, and `bytes` outlives the wait.
        self.context.call(|driver| unsafe {
            call!(driver, cuMemcpyHtoDAsync_v2(to, from, bytes.len(), self.as_raw()))
        })?;
        self.synchronize()
    }

    /// What `memory` holds once all that is queued has run.
    pub fn read(&self, memory: &Memory) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0u8; memory.len()];
        let (to, from) = (bytes.as_mut_ptr().cast(), memory.address());
        // SAFETY: both sides have this length, and `bytes` outlives the wait.
        self.context.call(|driver| unsafe {
            call!(driver, cuMemcpyDtoHAsync_v2(to, from, memory.len(), self.as_raw()))
        })?;
        self.synchronize()?;
        Ok(bytes)
    }

    /// Queues a copy of all of `from` to the start of `to`.
    pub fn copy(&self, from: &Memory, to: &Memory) -> Result<(), Error> {
        let to = to.part(0, from.len())?.address();
        // SAFETY: both sides have this length.
        self.context.call(|driver| unsafe {
            call!(driver, cuMemcpyDtoDAsync_v2(to, from.address(), from.len(), self.as_raw()))
        })
    }

    /// Queues the zeroing of `memory`.
    pub fn clear(&self, memory: &Memory) -> Result<(), Error> {
        // SAFETY: the memory has this length.
        self.context.call(|driver| unsafe {
            call!(driver, cuMemsetD8Async(memory.address(), 0, memory.len(), self.as_raw()))
        })
    }

    /// Queues the recording of `event`, in place of any earlier one.
    pub fn record(&self, event: &Event) -> Result<(), Error> {
        // SAFETY: both are alive.
        self.context
            .call(|driver| unsafe { call!(driver, cuEventRecord(event.handle.0, self.as_raw())) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if !self.is_borrowed {
            let stream = self.as_raw();
            // SAFETY: the driver lets whatever is still queued run first.
            let _ =
                self.context.call(|driver| unsafe { call!(driver, cuStreamDestroy_v2(stream)) });
        }
    }
}

impl Event {
    /// The clock's resolution, as NVIDIA documents it.
    pub const RESOLUTION: Duration = Duration::from_nanos(500);

    /// An event that has not been [recorded](Stream::record) yet.
    ///
    /// # Errors
    ///
    /// If the context is dead.
    pub fn new(context: &Context) -> Result<Self, Error> {
        let mut handle = ptr::null_mut();
        // SAFETY: it writes one handle.
        context.call(|driver| unsafe {
            call!(driver, cuEventCreate(&mut handle, sys::CU_EVENT_DEFAULT))
        })?;
        Ok(Self { context: context.clone(), handle: RawHandle(handle) })
    }

    /// The device's time from `earlier` to this event.
    ///
    /// # Errors
    ///
    /// Unless the stream has passed both, in that order.
    pub fn since(&self, earlier: &Self) -> Result<Duration, Error> {
        let mut milliseconds = 0.0;
        // SAFETY: both are alive, and the call writes one float.
        self.context.call(|driver| unsafe {
            call!(driver, cuEventElapsedTime(&mut milliseconds, earlier.handle.0, self.handle.0))
        })?;
        Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).map_err(|_| {
            Error::new(ErrorKind::Driver, format!("two events are {milliseconds} ms apart"))
        })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let event = self.handle.0;
        // SAFETY: the driver keeps an event that is still queued until it has been passed.
        let _ = self.context.call(|driver| unsafe { call!(driver, cuEventDestroy_v2(event)) });
    }
}
