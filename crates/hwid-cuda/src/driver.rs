//! Loads and starts the driver, once in a process.

use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::OnceLock;

use crate::sys::{self, CUresult, DriverFunctions};
use crate::{Error, ErrorKind, Version};

/// The unversioned `libcuda.so` is often the toolkit's stub, which runs nothing.
const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

#[derive(Debug)]
pub(crate) struct LoadedDriver {
    pub functions: DriverFunctions,
    /// The latest CUDA that it runs.
    pub version: Version,
}

/// Calls a function of the driver, and turns its result into a `Result`. It needs `unsafe`.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let driver: &$crate::driver::LoadedDriver = $driver;
        driver.check(stringify!($name), (driver.functions.$name)($($argument),*))
    }};
}
pub(crate) use call;

impl LoadedDriver {
    pub(crate) fn get() -> Result<&'static Self, Error> {
        static DRIVER: OnceLock<Result<LoadedDriver, Error>> = OnceLock::new();
        DRIVER.get_or_init(Self::start).as_ref().map_err(Error::clone)
    }

    fn start() -> Result<Self, Error> {
        let library = sys::open_library(LIBRARY).map_err(|_| no_driver("cannot be loaded"))?;
        // SAFETY: this is the driver's library.
        let functions = unsafe { DriverFunctions::load(library) }.map_err(|name| {
            let message = format!("NVIDIA's driver is too old, as it lacks {name}; update it");
            Error::new(ErrorKind::Driver, message)
        })?;
        let mut driver = Self { functions, version: Version { major: 0, minor: 0 } };
        // SAFETY: the flags must be 0.
        match unsafe { (driver.functions.cuInit)(0) } {
            sys::CUDA_ERROR_STUB_LIBRARY => return Err(no_driver("is only the toolkit's stub")),
            sys::CUDA_ERROR_NO_DEVICE => return Err(no_device()),
            // The variable names a device twice, which hides them all.
            sys::CUDA_ERROR_INVALID_DEVICE
                if std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() =>
            {
                return Err(no_device());
            }
            result => {
                driver.check("cuInit", result).map_err(|error| not_started(&error, result))?
            }
        }
        let mut number = 0;
        // SAFETY: it writes one integer.
        unsafe { call!(&driver, cuDriverGetVersion(&mut number)) }?;
        let number = number.unsigned_abs();
        driver.version = Version { major: number / 1000, minor: number % 1000 / 10 };
        Ok(driver)
    }

    pub(crate) fn check(&self, function: &str, result: CUresult) -> Result<(), Error> {
        if result == sys::CUDA_SUCCESS {
            return Ok(());
        }
        let look_up = |get: unsafe extern "C" fn(CUresult, *mut *const c_char) -> CUresult| {
            let mut text = ptr::null();
            // SAFETY: it gives a static string, or null for a code that it does not know.
            unsafe {
                get(result, &mut text);
                (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
            }
        };
        let name = look_up(self.functions.cuGetErrorName);
        let cause = match (look_up(self.functions.cuGetErrorString), name) {
            (Some(text), Some(name)) => format!("{text} ({name})"),
            _ => format!("error {result}"),
        };
        let function = function.trim_end_matches("_v2");
        Err(Error::new(ErrorKind::Driver, format!("{function}: {cause}")))
    }
}

/// Whether it is certain that this machine has no driver's library. Finding that out loads nothing.
///
/// If so, [`survey`](crate::survey) is safe to call in any process, which saves starting another. Only
/// glibc can tell, so elsewhere this is always `false`.
pub fn is_driver_absent() -> bool {
    #[cfg(all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ))]
    {
        use libloading::os::unix::{Library, RTLD_LAZY};
        const RTLD_NOLOAD: std::ffi::c_int = 4;
        // SAFETY: with this flag nothing is loaded, so no code of the library runs.
        let result = unsafe { Library::open(Some(LIBRARY), RTLD_LAZY | RTLD_NOLOAD) };
        // glibc has a message for a library that it cannot find, and none for one that it has found.
        if matches!(result, Err(libloading::Error::DlOpen { .. })) {
            return true;
        }
    }
    false
}

fn no_driver(fault: &str) -> Error {
    let message = format!(
        "NVIDIA's driver was not found, as {LIBRARY} {fault}; install it, or start the container \
         with a GPU"
    );
    Error::new(ErrorKind::NoDriver, message)
}

fn not_started(error: &Error, result: CUresult) -> Error {
    let advice = match result {
        sys::CUDA_ERROR_SYSTEM_NOT_READY => "start NVIDIA's fabric manager",
        sys::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => "use the library of the loaded kernel driver",
        _ => "check that /dev/nvidia-uvm can be opened, and look for NVRM errors in the kernel log",
    };
    Error::new(ErrorKind::DoesNotStart, format!("CUDA does not start: {error}; {advice}"))
}

pub(crate) fn no_device() -> Error {
    let hint = match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(value) => format!("; CUDA_VISIBLE_DEVICES is `{}`", value.display()),
        None => String::new(),
    };
    Error::new(ErrorKind::NoDevice, format!("NVIDIA's driver has no GPU for this process{hint}"))
}
