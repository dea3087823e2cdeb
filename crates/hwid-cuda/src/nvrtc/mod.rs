//! NVIDIA's compiler for CUDA C++ at run time.

mod log;
mod places;
mod program;
mod ptx;

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use log::Resources;
use places::Installation;
pub use program::{Compilation, Compiled};
pub use ptx::{Variable, VariableSpace};

use crate::sys::{self, NvrtcFunctions};
use crate::{Architecture, Error, ErrorKind, Version};

/// A loaded NVRTC, with the headers that were installed beside it. Any number of threads may compile
/// with it at once.
///
/// ```no_run
/// use hwid_cuda::{Compilation, Nvrtc};
///
/// let architecture = "sm_90".parse()?;
/// let mut compilation = Compilation::new("__global__ void fill(int *y) { y[threadIdx.x] = 7; }");
/// compilation.names.push("fill".into());
/// let compiled = Nvrtc::find(architecture, None)?.compile(&compilation, architecture)?;
/// println!("{} registers", compiled.resources("fill").unwrap().registers);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Nvrtc {
    functions: Arc<NvrtcFunctions>,
    version: Version,
    /// As [`Architecture::number`] gives them, in rising order.
    architectures: Vec<u32>,
    installation: Installation,
}

/// Why an installation was passed over.
enum Misfit {
    Broken(PathBuf, String),
    LacksArchitecture(Nvrtc),
    TooNew(Installation),
}

impl Nvrtc {
    /// The first NVRTC that compiles for `architecture`, and whose code a driver of that version runs.
    /// With no driver, any version from CUDA 12 on will do.
    ///
    /// If `HWID_NVRTC` names a library or its folder, only that is used. Otherwise it is sought in:
    ///
    /// 1. `CUDA_HOME`, `CUDA_PATH` and `CUDA_ROOT`;
    /// 2. the active virtual or conda environment, with NVIDIA's pip packages in it;
    /// 3. `LD_LIBRARY_PATH`, and the toolkit of any `nvcc` on `PATH`;
    /// 4. the usual folders of a toolkit, such as `/usr/local/cuda`;
    /// 5. the pip packages of the Python on `PATH`, which is run to ask for its folders.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NoNvrtc`], [`ErrorKind::ToolkitTooNew`] or [`ErrorKind::UnknownArchitecture`].
    pub fn find(architecture: Architecture, driver: Option<Version>) -> Result<Self, Error> {
        let mut misfits = Vec::new();
        for installation in places::installations() {
            // A driver runs the cubins of every minor version of its own major one.
            if driver.is_some_and(|driver| installation.major > driver.major) {
                misfits.push(Misfit::TooNew(installation));
                continue;
            }
            match Self::load(&installation) {
                Ok(found) if found.architectures.contains(&architecture.number()) => {
                    return Ok(found);
                }
                Ok(found) => misfits.push(Misfit::LacksArchitecture(found)),
                Err(cause) => misfits.push(Misfit::Broken(installation.library, cause)),
            }
        }
        Err(explain(&misfits, architecture, driver))
    }

    fn load(installation: &Installation) -> Result<Self, String> {
        // NVRTC loads these by their bare names, which fails in a folder that is on no search path.
        for builtins in installation.builtins() {
            let _ = sys::open_library(builtins);
        }
        let library =
            sys::open_library(&installation.library).map_err(|error| error.to_string())?;
        // SAFETY: the file has NVRTC's name.
        let functions =
            unsafe { NvrtcFunctions::load(library) }.map_err(|name| format!("it lacks {name}"))?;
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: these write integers, and the last as many as the one before has said.
        let architectures = unsafe {
            (functions.nvrtcVersion)(&mut major, &mut minor);
            (functions.nvrtcGetNumSupportedArchs)(&mut count);
            let mut numbers: Vec<c_int> = vec![0; count.unsigned_abs() as usize];
            (functions.nvrtcGetSupportedArchs)(numbers.as_mut_ptr());
            numbers.into_iter().map(c_int::unsigned_abs).collect()
        };
        let version = Version { major: major.unsigned_abs(), minor: minor.unsigned_abs() };
        let installation = installation.clone();
        Ok(Self { functions: Arc::new(functions), version, architectures, installation })
    }

    /// The version of CUDA that it is from.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Its library's file.
    pub fn path(&self) -> &Path {
        &self.installation.library
    }
}

/// How to get an NVRTC of this major version.
fn remedy(major: u32) -> String {
    let package = match major {
        ..=12 => ["nvrtc", "runtime", "cccl", "nvcc"]
            .map(|part| format!("nvidia-cuda-{part}-cu12"))
            .join(" "),
        _ => format!("'cuda-toolkit[nvrtc,cudart,cccl,crt]=={major}.*'"),
    };
    format!("run `pip install {package}`, or set CUDA_HOME to a toolkit")
}

fn explain(misfits: &[Misfit], architecture: Architecture, driver: Option<Version>) -> Error {
    let wanted_major = driver.map_or(places::OLDEST_MAJOR, |driver| driver.major);
    if let Some(driver) = driver.filter(|driver| driver.major < places::OLDEST_MAJOR) {
        let message = format!(
            "NVIDIA's driver runs only CUDA {driver}, and compiling needs CUDA 12 or later; update it"
        );
        return Error::new(ErrorKind::ToolkitTooNew, message);
    }
    let rank = |misfit: &&Misfit| match misfit {
        Misfit::TooNew(_) => 0,
        Misfit::LacksArchitecture(_) => 1,
        Misfit::Broken(..) => 2,
    };
    match misfits.iter().min_by_key(rank) {
        Some(Misfit::TooNew(Installation { library, major })) => {
            let driver = driver.map(|version| version.to_string()).unwrap_or_default();
            let message = format!(
                "the toolkit is newer than the driver: {} is of CUDA {major}, and the driver runs up \
                 to CUDA {driver}; update the driver, or {}",
                library.display(),
                remedy(wanted_major)
            );
            Error::new(ErrorKind::ToolkitTooNew, message)
        }
        Some(Misfit::LacksArchitecture(found)) => {
            let known: Vec<_> = found.architectures.iter().map(u32::to_string).collect();
            let is_too_old = found.architectures.first() > Some(&architecture.number());
            let message = format!(
                "NVRTC {} does not compile for {architecture}, but only for sm_{}; use {} toolkit \
                 than {}",
                found.version,
                known.join(", "),
                if is_too_old { "an older" } else { "a newer" },
                found.path().display()
            );
            Error::new(ErrorKind::UnknownArchitecture, message)
        }
        Some(Misfit::Broken(library, cause)) => Error::new(
            ErrorKind::NoNvrtc,
            format!("{} cannot be loaded: {cause}", library.display()),
        ),
        None => {
            let message = match places::chosen() {
                Some(path) => format!("HWID_NVRTC is {}, where there is no NVRTC", path.display()),
                None => format!(
                    "NVRTC, the compiler of CUDA 12 or later, was not found; {}",
                    remedy(wanted_major)
                ),
            };
            Error::new(ErrorKind::NoNvrtc, message)
        }
    }
}
