//! One compilation, from source to cubin.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;

use super::{Nvrtc, Resources, Variable, log, ptx};
use crate::error::c_string;
use crate::sys::{self, NvrtcFunctions, nvrtcProgram, nvrtcResult};
use crate::{Architecture, Error, ErrorKind, Version};

/// From this version on, NVRTC starts the driver to keep a cache, from which no figures come back.
const FIRST_WITH_CACHE: Version = Version { major: 12, minor: 9 };

/// What to compile.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compilation {
    /// CUDA C++.
    pub source: String,
    /// The kernels and variables that will be looked up, as C++ spells them, such as `sum<float>` or
    /// `&filter`. Naming a template instantiates it.
    pub names: Vec<String>,
    /// Headers that are in no file, each as its name and its text.
    pub headers: Vec<(String, String)>,
    /// NVRTC's options, apart from the architecture and the folders of CUDA's own headers.
    pub options: Vec<String>,
}

impl Compilation {
    /// This source with no names, headers or options.
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), ..Self::default() }
    }
}

/// A cubin, and what the compiler said of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiled {
    cubin: Vec<u8>,
    lowered_names: HashMap<String, String>,
    ptx: String,
    log: String,
}

impl Compiled {
    /// The code, which any binding can load.
    pub fn cubin(&self) -> &[u8] {
        &self.cubin
    }

    /// What the cubin calls one of [`Compilation::names`].
    #[doc(alias = "mangled")]
    pub fn lowered_name(&self, name: &str) -> Option<&str> {
        self.lowered_names.get(name).map(String::as_str)
    }

    /// What the kernel needs that is among [`Compilation::names`] as `name`.
    pub fn resources(&self, name: &str) -> Option<Resources> {
        log::resources(&self.log, self.lowered_name(name)?)
    }

    /// The threads that `__launch_bounds__` allows the kernel `name`, if it has that.
    pub fn launch_bound(&self, name: &str) -> Option<u32> {
        ptx::launch_bound(&self.ptx, self.lowered_name(name)?)
    }

    /// Its variables outside any function, with those of CUDA's own headers.
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        ptx::variables(&self.ptx)
    }

    /// Whether the kernel `name` mentions `variable`, itself or in a function that was inlined.
    pub fn uses(&self, name: &str, variable: &Variable) -> bool {
        self.lowered_name(name)
            .is_some_and(|kernel| ptx::is_used_by(&self.ptx, &variable.name, kernel))
    }

    /// The compiler's warnings and figures.
    pub fn log(&self) -> &str {
        &self.log
    }
}

impl Nvrtc {
    /// Compiles to a cubin for `architecture`. It needs no GPU and no driver.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Compile`], with the compiler's first error.
    pub fn compile(
        &self,
        compilation: &Compilation,
        architecture: Architecture,
    ) -> Result<Compiled, Error> {
        let program = NvrtcProgram::new(&self.functions, compilation)?;
        let names = Texts::new(&compilation.names)?;
        for &name in &names.pointers {
            // SAFETY: the program is alive, and has not been compiled yet.
            check(unsafe { (self.functions.nvrtcAddNameExpression)(program.handle, name) })?;
        }
        let options = Texts::new(self.options(compilation, architecture))?;
        // SAFETY: there are as many options as is stated.
        let result = unsafe {
            (self.functions.nvrtcCompileProgram)(program.handle, options.count(), options.as_ptr())
        };
        let log = program.log()?;
        if result != sys::NVRTC_SUCCESS && !log.trim().is_empty() {
            return Err(Error::new(ErrorKind::Compile, self.with_remedy(log::first_error(&log))));
        }
        check(result)?;

        let mut lowered_names = HashMap::new();
        for (name, text) in compilation.names.iter().zip(&names.texts) {
            lowered_names.insert(name.clone(), program.lowered_name(text)?);
        }
        let cubin =
            program.fetch(self.functions.nvrtcGetCUBINSize, self.functions.nvrtcGetCUBIN)?;
        if cubin.is_empty() {
            return Err(Error::new(ErrorKind::Compile, "with these options, NVRTC makes no cubin"));
        }
        let ptx = program.fetch(self.functions.nvrtcGetPTXSize, self.functions.nvrtcGetPTX)?;
        Ok(Compiled { cubin, lowered_names, ptx: String::from_utf8_lossy(&ptx).into(), log })
    }

    fn options(&self, compilation: &Compilation, architecture: Architecture) -> Vec<String> {
        let mut options =
            vec![format!("--gpu-architecture={architecture}"), "--ptxas-options=-v".into()];
        if self.version >= FIRST_WITH_CACHE {
            options.push("--no-cache".into());
        }
        options.extend_from_slice(&compilation.options);
        for folder in self.installation.header_folders() {
            options.push(format!("--include-path={}", folder.display()));
        }
        options
    }

    fn with_remedy(&self, error: &str) -> String {
        let folders = self.installation.header_folders();
        let is_in_cudas_header =
            folders.iter().any(|folder| error.starts_with(&*folder.to_string_lossy()));
        if error.contains("open source file") && (folders.is_empty() || is_in_cudas_header) {
            let (library, remedy) = (self.path().display(), super::remedy(self.version.major));
            return format!(
                "{error}; not all of CUDA's headers are installed beside {library}, so {remedy}"
            );
        }
        if is_in_cudas_header {
            return format!(
                "{error}; a macro with a short name, such as `T`, may clash with a name there"
            );
        }
        error.into()
    }
}

/// An array of C strings.
struct Texts {
    texts: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Texts {
    fn new(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let texts: Vec<_> =
            texts.into_iter().map(|text| c_string(text.as_ref())).collect::<Result<_, _>>()?;
        Ok(Self { pointers: texts.iter().map(|text| text.as_ptr()).collect(), texts })
    }

    fn count(&self) -> c_int {
        self.pointers.len() as c_int
    }

    fn as_ptr(&self) -> *const *const c_char {
        if self.pointers.is_empty() { ptr::null() } else { self.pointers.as_ptr() }
    }
}

struct NvrtcProgram<'a> {
    functions: &'a NvrtcFunctions,
    handle: nvrtcProgram,
}

impl<'a> NvrtcProgram<'a> {
    fn new(functions: &'a NvrtcFunctions, compilation: &Compilation) -> Result<Self, Error> {
        let source = c_string(&compilation.source)?;
        let names = Texts::new(compilation.headers.iter().map(|(name, _)| name))?;
        let headers = Texts::new(compilation.headers.iter().map(|(_, text)| text))?;
        let mut handle = ptr::null_mut();
        // SAFETY: both arrays have as many texts as is stated, and NVRTC copies them all.
        check(unsafe {
            (functions.nvrtcCreateProgram)(
                &mut handle,
                source.as_ptr(),
                c"source.cu".as_ptr(),
                headers.count(),
                headers.as_ptr(),
                names.as_ptr(),
            )
        })?;
        Ok(Self { functions, handle })
    }

    fn log(&self) -> Result<String, Error> {
        let bytes =
            self.fetch(self.functions.nvrtcGetProgramLogSize, self.functions.nvrtcGetProgramLog)?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())
    }

    /// The two functions must be a pair, of which the first gives the size that the second fills.
    fn fetch(
        &self,
        get_size: unsafe extern "C" fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        get: unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>, Error> {
        let mut len = 0;
        // SAFETY: it writes one size.
        check(unsafe { get_size(self.handle, &mut len) })?;
        let mut bytes = vec![0u8; len];
        if len > 0 {
            // SAFETY: it writes as many bytes as it has said.
            check(unsafe { get(self.handle, bytes.as_mut_ptr().cast()) })?;
        }
        Ok(bytes)
    }

    fn lowered_name(&self, name: &CStr) -> Result<String, Error> {
        let mut lowered = ptr::null();
        // SAFETY: on success it gives a string that lives as long as the program.
        unsafe {
            check((self.functions.nvrtcGetLoweredName)(self.handle, name.as_ptr(), &mut lowered))?;
            Ok(CStr::from_ptr(lowered).to_string_lossy().into())
        }
    }
}

impl Drop for NvrtcProgram<'_> {
    fn drop(&mut self) {
        // SAFETY: this is its last use.
        unsafe { (self.functions.nvrtcDestroyProgram)(&mut self.handle) };
    }
}

fn check(result: nvrtcResult) -> Result<(), Error> {
    if result == sys::NVRTC_SUCCESS {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Compile, format!("NVRTC failed with error {result}")))
}
