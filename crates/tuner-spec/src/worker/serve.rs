//! The worker's side: it holds one spec's runner, and does what it is asked.

use gpu_tuner::{Failure, Runner};
use hwid_core::TargetList;

use super::protocol::{Answer, Opened, ROLE, Reply, Request};
use crate::run::{Checker, Facts, Verifier};
use crate::spec::Snapshot;
use crate::{Language, Limits, Spec, choose_device};
use hwid_process::worker::{self, announce};

/// If this process was started by [`Workers`](crate::Workers), does a worker's job and never
/// returns. Otherwise it returns at once.
///
/// Call it at the top of `main`, before any arguments are parsed.
pub fn serve_if_worker() {
    let mut worker = Worker::default();
    worker::serve(ROLE, |request| worker.handle(request));
}

#[derive(Default)]
struct Worker {
    /// Each API is loaded when a spec first needs it.
    #[cfg(feature = "wgpu")]
    adapters: Option<Vec<wgpu::Adapter>>,
    #[cfg(feature = "opencl")]
    platforms: Option<(opencl_info::Platforms, Vec<opencl3::device::Device>)>,
    runner: Option<Verifier>,
    #[cfg(feature = "cuda")]
    compiler: Option<crate::cuda::OfflineCompiler>,
}

impl Worker {
    fn handle(&mut self, request: Request) -> Reply {
        match request {
            Request::Survey { language } => {
                announce("loading the drivers");
                return Ok(Answer::Survey(self.survey(language)));
            }
            Request::Open { spec, device, limits } => {
                self.runner = None;
                let spec = read(spec)?;
                announce("loading the drivers");
                return Ok(self.open(&spec, device.as_deref(), limits));
            }
            #[cfg(feature = "cuda")]
            Request::OpenCompiler { spec, architecture } => {
                return Ok(self.open_compiler(read(spec)?, architecture));
            }
            #[cfg(feature = "cuda")]
            Request::Compile { configuration, upcoming } => {
                announce("building");
                let needs =
                    self.compiler.as_mut().ok_or_else(no_spec)?.compile(&configuration, &upcoming);
                return needs.map(Answer::Compiled).map_err(Failure::Failed);
            }
            Request::SetUp { default, integers } => {
                let runner = self.runner()?;
                runner.choose_integers(integers);
                return runner.set_up(default.as_ref()).map(Answer::SetUp);
            }
            Request::ArgumentsRead => {
                return self.runner()?.arguments_read().map(Answer::Positions);
            }
            Request::TryData { set } => self.runner()?.try_data(&set)?,
            Request::Appraise { sets } => return self.runner()?.appraise(&sets).map(Answer::Notes),
            Request::Build { configuration, upcoming, released } => {
                let runner = self.runner()?;
                for loser in &released {
                    runner.release(loser);
                }
                runner.build_ahead(&upcoming);
                runner.build(&configuration)?;
                return Ok(Answer::Built {
                    workgroup_memory: runner.workgroup_memory(&configuration),
                });
            }
            Request::Time { configuration: Some(configuration), repeats, timer } => {
                return self.runner()?.time(&configuration, repeats, timer).map(Answer::Time);
            }
            Request::Time { configuration: None, repeats, timer } => {
                return self.runner()?.time_automatic(repeats, timer).map(Answer::Time);
            }
            Request::Check { configuration } => self.runner()?.check(&configuration)?,
            Request::CheckOn { configuration, sets } => {
                self.runner()?.check_on(&configuration, &sets)?;
            }
            Request::Precompile { configuration } => self.runner()?.precompile(&configuration)?,
        }
        Ok(Answer::Done)
    }

    fn runner(&mut self) -> Result<&mut Verifier, Failure> {
        self.runner.as_mut().ok_or_else(no_spec)
    }

    fn survey(&mut self, language: Language) -> TargetList {
        match language {
            #[cfg(feature = "wgpu")]
            Language::Wgsl => forge_profile::wgpu31::survey(
                self.adapters.get_or_insert_with(crate::wgpu31::adapters),
            ),
            #[cfg(feature = "opencl")]
            Language::OpenCL => {
                self.platforms.get_or_insert_with(crate::opencl3_012::enumerate).0.survey()
            }
            #[cfg(feature = "cuda")]
            Language::Cuda => hwid_cuda::survey(),
            #[allow(unreachable_patterns)]
            _ => {
                let mut survey = TargetList::default();
                survey.detail = Some(without_feature(language));
                survey
            }
        }
    }

    /// Reads the kernel for the device at `_index` of the survey. The error says why it cannot.
    fn prepare(
        &self,
        spec: &Spec,
        _index: usize,
        _limits: Limits,
    ) -> Result<(Facts, Verifier), Box<Answer>> {
        #[cfg(feature = "wgpu")]
        if let (Language::Wgsl, Some(adapters)) = (spec.language(), &self.adapters) {
            return crate::wgpu31::prepare(spec, &adapters[_index], _limits).map_err(refused);
        }
        #[cfg(feature = "opencl")]
        if let (Language::OpenCL, Some((_, devices))) = (spec.language(), &self.platforms) {
            // SAFETY: this process exists to contain the kernel.
            #[allow(unsafe_code)]
            return unsafe { crate::opencl3_012::prepare(spec, &devices[_index], _limits) }
                .map_err(refused);
        }
        #[cfg(feature = "cuda")]
        if spec.language() == Language::Cuda {
            use crate::cuda::{Toolchain, devices, kind_of, prepare};
            announce("loading the compiler");
            let toolchain = devices().and_then(|devices| Toolchain::find(&devices[_index]));
            let toolchain = toolchain.map_err(|error| match kind_of(&error) {
                gpu_tuner::ErrorKind::Compiler => Box::new(Answer::NoCompiler(error.into())),
                _ => Box::new(Answer::NoDevice(error.into())),
            })?;
            // SAFETY: this process exists to contain the kernel.
            #[allow(unsafe_code)]
            return unsafe { prepare(spec, &toolchain, _limits) }.map_err(refused);
        }
        Err(refused(vec![without_feature(spec.language())]))
    }

    fn open(&mut self, spec: &Spec, selector: Option<&str>, limits: Limits) -> Answer {
        let survey = self.survey(spec.language());
        let index = match choose_device(&survey, spec.language().api(), selector) {
            Ok(index) => index,
            Err(cause) => return Answer::NoDevice(cause),
        };
        announce("reading the source");
        let (facts, runner) = match self.prepare(spec, index, limits) {
            Ok(prepared) => prepared,
            Err(refusal) => return *refusal,
        };
        self.runner = Some(runner);
        let kind = survey.targets[index].topology_hash;
        let ordinal =
            survey.targets[..index].iter().filter(|each| each.topology_hash == kind).count();
        let warning = if survey.failed { survey.detail.clone() } else { None };
        Answer::Opened(Opened { facts, ordinal, warning })
    }

    #[cfg(feature = "cuda")]
    fn open_compiler(&mut self, spec: Spec, architecture: crate::cuda::Architecture) -> Answer {
        announce("loading the compiler");
        let nvrtc = match hwid_cuda::Nvrtc::find(architecture, None) {
            Ok(nvrtc) => nvrtc,
            Err(error) => return Answer::NoCompiler(error.into()),
        };
        match crate::cuda::OfflineCompiler::new(spec, nvrtc, architecture) {
            Ok(compiler) => Answer::Compiler(self.compiler.insert(compiler).name.clone()),
            Err(causes) => Answer::Refused(causes),
        }
    }
}

/// The parent knows of any problems that leave it readable.
fn read(snapshot: Snapshot) -> Result<Spec, Failure> {
    let (spec, _) =
        crate::spec::parse(snapshot).map_err(|error| Failure::Fatal(error.to_string()))?;
    Ok(spec)
}

fn refused(causes: Vec<String>) -> Box<Answer> {
    Box::new(Answer::Refused(causes))
}

fn no_spec() -> Failure {
    Failure::Fatal("the worker has no spec".into())
}

fn without_feature(language: Language) -> String {
    format!("this program was built without the feature of tuner-spec that runs {language:?}")
}
