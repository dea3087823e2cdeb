//! The worker's side: it holds one spec's runner, and does what it is asked.

use gpu_tuner::{Failure, Runner};
use hwid_core::Survey;

use super::protocol::{Answer, Opened, ROLE, Reply, Request};
use crate::process::{self, announce};
use crate::run::{Facts, Verifier};
use crate::{Language, Spec, choose_device};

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
    runner: Option<Verifier>,
}

impl Worker {
    fn handle(&mut self, request: Request) -> Reply {
        if let Request::Open { spec, device } = request {
            self.runner = None;
            let spec =
                Spec::from_snapshot(spec).map_err(|error| Failure::Fatal(error.to_string()))?;
            announce("loading the drivers");
            return self.open(&spec, device.as_deref());
        }
        let Some(runner) = &mut self.runner else {
            return Err(Failure::Fatal("the worker has no spec".into()));
        };
        match request {
            Request::Open { .. } => {}
            Request::SetUp { default } => {
                return runner.set_up(default.as_ref()).map(Answer::SetUp);
            }
            Request::Build { configuration, upcoming, released } => {
                for loser in &released {
                    runner.release(loser);
                }
                runner.build_ahead(&upcoming);
                runner.build(&configuration)?;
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

    fn open(&mut self, spec: &Spec, _selector: Option<&str>) -> Reply {
        match spec.language() {
            #[cfg(feature = "wgpu")]
            Language::Wgsl => {
                let adapters = self.adapters.get_or_insert_with(crate::wgpu31::adapters).clone();
                let survey = forge_profile::wgpu31::survey(&adapters);
                self.open_on(&survey, "wgpu", _selector, |index| {
                    crate::wgpu31::prepare(spec, &adapters[index])
                })
            }
            #[cfg(feature = "opencl")]
            Language::OpenCL => {
                let (platforms, devices) = crate::opencl3_012::enumerate();
                self.open_on(&platforms.survey(), "OpenCL", _selector, |index| {
                    // SAFETY: this process exists to contain the kernel.
                    #[allow(unsafe_code)]
                    unsafe {
                        crate::opencl3_012::prepare(spec, &devices[index])
                    }
                })
            }
            #[allow(unreachable_patterns)]
            language => Ok(Answer::NoDevice(format!(
                "this program was built without the feature of tuner-spec that runs {language:?}"
            ))),
        }
    }

    /// `prepare` takes the position of the chosen device.
    fn open_on(
        &mut self,
        survey: &Survey,
        api: &str,
        selector: Option<&str>,
        prepare: impl FnOnce(usize) -> Result<(Facts, Verifier), String>,
    ) -> Reply {
        let index = match choose_device(survey, api, selector) {
            Ok(index) => index,
            Err(cause) => return Ok(Answer::NoDevice(cause)),
        };
        announce("reading the source");
        let (facts, runner) = prepare(index).map_err(Failure::Fatal)?;
        self.runner = Some(runner);
        let kind = survey.targets[index].topology_hash;
        let ordinal =
            survey.targets[..index].iter().filter(|each| each.topology_hash == kind).count();
        let warning = survey.detail.clone().filter(|_| survey.failed);
        Ok(Answer::Opened(Opened { facts, ordinal, warning }))
    }
}
