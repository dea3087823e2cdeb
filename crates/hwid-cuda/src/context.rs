use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use crate::driver::{LoadedDriver, call};
use crate::sys::{CUdevice, RawHandle};
use crate::{DeviceHandle, Error};

/// A CUDA context. Its clones are the same context, and whatever is made in it keeps it alive.
///
/// After a kernel has faulted, every later call in its process fails. Only a new process helps.
#[derive(Clone, Debug)]
pub struct Context(Arc<HeldContext>);

#[derive(Debug)]
struct HeldContext {
    driver: &'static LoadedDriver,
    handle: RawHandle,
    /// The device whose primary context has been retained. `None` for a borrowed context.
    retained: Option<CUdevice>,
}

/// Keeps a context current on this thread.
struct Current(&'static LoadedDriver);

impl Context {
    /// The device's primary context, which CUDA's runtime and most libraries use too.
    ///
    /// # Errors
    ///
    /// If the device is out of memory, or another process has it exclusively.
    pub fn primary(device: &DeviceHandle) -> Result<Self, Error> {
        let (driver, mut handle) = (device.driver, ptr::null_mut());
        // SAFETY: it writes one handle.
        unsafe { call!(driver, cuDevicePrimaryCtxRetain(&mut handle, device.handle)) }?;
        Ok(Self(Arc::new(HeldContext {
            driver,
            handle: RawHandle(handle),
            retained: Some(device.handle),
        })))
    }

    /// Borrows a `CUcontext` of another binding.
    ///
    /// # Errors
    ///
    /// As for [`devices`](crate::devices).
    ///
    /// # Safety
    ///
    /// The context must outlive this value, its clones, and all that is made in it.
    pub unsafe fn from_raw(context: *mut c_void) -> Result<Self, Error> {
        Ok(Self(Arc::new(HeldContext {
            driver: LoadedDriver::get()?,
            handle: RawHandle(context),
            retained: None,
        })))
    }

    /// Its `CUcontext`.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.handle.0
    }

    /// The device that it is on.
    ///
    /// # Errors
    ///
    /// If the driver refuses the context.
    pub fn device(&self) -> Result<DeviceHandle, Error> {
        let mut handle = 0;
        // SAFETY: it writes one handle.
        self.call(|driver| unsafe { call!(driver, cuCtxGetDevice(&mut handle)) })?;
        Ok(DeviceHandle { driver: self.0.driver, handle })
    }

    /// The bytes of the device's memory that are free just now.
    ///
    /// # Errors
    ///
    /// If the context is dead.
    pub fn free_memory(&self) -> Result<u64, Error> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: it writes two sizes.
        self.call(|driver| unsafe { call!(driver, cuMemGetInfo_v2(&mut free, &mut total)) })?;
        Ok(free as u64)
    }

    /// Does `work` with this context current on this thread, and then puts the earlier one back.
    ///
    /// # Errors
    ///
    /// If the driver refuses the context.
    pub fn while_current<T>(&self, work: impl FnOnce() -> T) -> Result<T, Error> {
        let driver = self.0.driver;
        // SAFETY: the context is alive.
        unsafe { call!(driver, cuCtxPushCurrent_v2(self.as_raw())) }?;
        let _current = Current(driver);
        Ok(work())
    }

    pub(crate) fn call(
        &self,
        call: impl FnOnce(&'static LoadedDriver) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.while_current(|| call(self.0.driver))?
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        let mut popped = ptr::null_mut();
        // SAFETY: it writes one handle.
        let _ = unsafe { call!(self.0, cuCtxPopCurrent_v2(&mut popped)) };
    }
}

impl Drop for HeldContext {
    fn drop(&mut self) {
        if let Some(device) = self.retained {
            // SAFETY: it was retained once, and nothing that was made in it is left.
            let _ = unsafe { call!(self.driver, cuDevicePrimaryCtxRelease_v2(device)) };
        }
    }
}
