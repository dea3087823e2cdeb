//! The worker's side: it holds one spec's runner, and does what it is asked.

use gpu_tuner::{Failure, Runner};
use hwid_core::Survey;

use super::protocol::{Answer, Opened, ROLE, Reply, Request};
use crate::process::{self, announce};
use crate::run::{Facts, Verifier};
use crate::{Language, Limits, Spec, choose_device};

/// If this process was started by [`Workers`](crate::Workers), does a worker's job and never
/// returns. Otherwise it returns at once.
///
/// Call it at the top of `main`, before any arguments are parsed.
pub fn serve_if_worker() {
    let mut worker = Worker::default();
    process::serve(ROLE, |request| worker.handle(request));
}

#[derive(Default)]
struct Worker {
    /// Each API is loaded when a spec first needs it.
    #[cfg(feature = "wgpu")]
    adapters: Option<Vec<wgpu::Adapter>>,
    #[cfg(feature = "opencl")]
    platforms: Option<(opencl_info::Platforms, Vec<opencl3::device::Device>)>,
    runner: Option<Verifier>,
}

impl Worker {
    fn handle(&mut self, request: Request) -> Reply {
        if let Request::Survey { language } = request {
            announce("loading the drivers");
            return Ok(Answer::Survey(self.survey(language)));
        }
        if let Request::Open { spec, device, limits } = request {
            self.runner = None;
            // The parent knows of any problems that leave it readable.
            let (spec, _) =
                crate::spec::parse(spec).map_err(|error| Failure::Fatal(error.to_string()))?;
            announce("loading the drivers");
            return self.open(&spec, device.as_deref(), limits);
        }
        let Some(runner) = &mut self.runner else {
            return Err(Failure::Fatal("the worker has no spec".into()));
        };
        match request {
            Request::Survey { .. } | Request::Open { .. } => {}
            Request::SetUp { default } => {
                return runner.set_up(default.as_ref()).map(Answer::SetUp);
            }
            Request::Build { configuration, upcoming, released } => {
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
                return runner.time(&configuration, repeats, timer).map(Answer::Time);
            }
            Request::Time { configuration: None, repeats, timer } => {
                return runner.time_automatic(repeats, timer).map(Answer::Time);
            }
            Request::Check { configuration } => runner.check(&configuration)?,
            Request::Precompile { configuration } => runner.precompile(&configuration)?,
        }
        Ok(Answer::Done)
    }

    fn survey(&mut self, language: Language) -> Survey {
        match language {
            #[cfg(feature = "wgpu")]
            Language::Wgsl => forge_profile::wgpu31::survey(
                self.adapters.get_or_insert_with(crate::wgpu31::adapters),
            ),
            #[cfg(feature = "opencl")]
            Language::OpenCL => {
                self.platforms.get_or_insert_with(crate::opencl3_012::enumerate).0.survey()
            }
            #[allow(unreachable_patterns)]
            _ => {
                let mut survey = Survey::default();
                survey.detail = Some(without_feature(language));
                survey
            }
        }
    }

    /// Reads the kernel for the device at `_index` of the survey.
    fn prepare(
        &self,
        spec: &Spec,
        _index: usize,
        _limits: Limits,
    ) -> Result<(Facts, Verifier), Vec<String>> {
        #[cfg(feature = "wgpu")]
        if let (Language::Wgsl, Some(adapters)) = (spec.language(), &self.adapters) {
            return crate::wgpu31::prepare(spec, &adapters[_index], _limits);
        }
        #[cfg(feature = "opencl")]
        if let (Language::OpenCL, Some((_, devices))) = (spec.language(), &self.platforms) {
            // SAFETY: this process exists to contain the kernel.
            #[allow(unsafe_code)]
            return unsafe { crate::opencl3_012::prepare(spec, &devices[_index], _limits) };
        }
        Err(vec![without_feature(spec.language())])
    }

    fn open(&mut self, spec: &Spec, selector: Option<&str>, limits: Limits) -> Reply {
        let survey = self.survey(spec.language());
        let index = match choose_device(&survey, spec.language().api(), selector) {
            Ok(index) => index,
            Err(cause) => return Ok(Answer::NoDevice(cause)),
        };
        announce("reading the source");
        let (facts, runner) = match self.prepare(spec, index, limits) {
            Ok(prepared) => prepared,
            Err(causes) => return Ok(Answer::Refused(causes)),
        };
        self.runner = Some(runner);
        let kind = survey.targets[index].topology_hash;
        let ordinal =
            survey.targets[..index].iter().filter(|each| each.topology_hash == kind).count();
        let warning = survey.detail.clone().filter(|_| survey.failed);
        Ok(Answer::Opened(Opened { facts, ordinal, warning }))
    }
}

fn without_feature(language: Language) -> String {
    format!("this program was built without the feature of tuner-spec that runs {language:?}")
}
