//! Has a worker compile a CUDA spec's configurations, with no GPU.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use gpu_tuner::run::cuda::configurations_to_compile;
use gpu_tuner::{Error, Failure, Options, Status};
use hwid_core::{Configuration, Params, WorkgroupSize};
use hwid_process::worker::{Child, ChildError};
use serde::{Deserialize, Serialize};

use super::protocol::{Request, Response};
use super::{Workers, lost, why_not_opened};
use crate::completion::Completion;
use crate::cuda::{Architecture, Needs};
use crate::spec::Kernel;
use crate::{Language, Spec};

/// The worker starts on so many more, as far as it has cores for them.
const LOOKAHEAD: usize = 64;

/// The result of [`Workers::compile_for`](crate::Workers::compile_for). It is one element of the array
/// that `hwid tune --compile-for … --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CompileReport {
    /// The spec's path.
    pub spec: String,
    /// The spec's `[problem]`.
    pub problem: Params,
    /// What it was compiled for.
    pub architecture: Architecture,
    /// Such as `NVRTC 12.9`.
    pub compiler: String,
    /// How many configurations meet the restrictions.
    pub space: u64,
    /// In the order compiled, with the default first.
    pub trials: Vec<CompiledTrial>,
}

/// One configuration of a [`CompileReport`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CompiledTrial {
    /// Its parameters.
    pub params: Params,
    /// The size of its block.
    pub workgroup_size: WorkgroupSize,
    /// [`Status::Ok`] if it compiled, and takes the spec's arguments.
    pub status: Status,
    /// `None` unless it is `Ok`.
    #[serde(flatten)]
    pub needs: Option<Needs>,
    /// Why it is not, such as the compiler's first error.
    pub detail: Option<String>,
}

impl CompileReport {
    fn new(spec: &Kernel, architecture: Architecture, compiler: String, space: usize) -> Self {
        let (problem, spec) = (spec.space().problem().clone(), spec.plan.name.clone());
        Self { spec, problem, architecture, compiler, space: space as u64, trials: Vec::new() }
    }

    fn add(&mut self, configuration: Configuration, result: Result<Needs, (Status, String)>) {
        let Configuration { workgroup_size, params } = configuration;
        let (status, needs, detail) = match result {
            Ok(needs) => (Status::Ok, Some(needs), None),
            Err((status, detail)) => (status, None, Some(hwid_core::text::excerpt(&detail, 1000))),
        };
        self.trials.push(CompiledTrial { params, workgroup_size, status, needs, detail });
    }
}

/// The worker that compiles, which is replaced if it crashes or hangs.
struct Compiling<'a> {
    workers: &'a Workers,
    architecture: Architecture,
    completion: Completion,
    /// `None` until some configuration has completed it.
    kernel: Option<Kernel>,
    child: Option<Child>,
}

impl Compiling<'_> {
    /// The complete kernel, and those of `upcoming` that have a source.
    fn prepare(
        &mut self,
        configuration: &Configuration,
        upcoming: &[Configuration],
    ) -> Result<(Kernel, Vec<Configuration>), Failure> {
        self.completion.print(configuration)?;
        let refused = self.completion.refusals();
        let kernel = match self.kernel.take() {
            Some(kernel) => kernel,
            None => self.completion.complete(configuration, |kernel, errand| {
                let (mut child, _) =
                    self.workers.start_compiler(kernel, self.architecture).map_err(refused)?;
                match self.workers.call(&mut child, &Request::Run(vec![errand.clone()])) {
                    Ok(Response::Findings(findings)) => Ok(findings),
                    Ok(Response::Failed(failure)) => Err(failure),
                    Ok(_) => Err(Failure::Failed("the worker did not compile it".into())),
                    Err(error) => Err(Failure::Failed(format!("the compiler {error}"))),
                }
            })?,
        };
        Ok((self.kernel.insert(kernel).clone(), self.completion.print_ahead(upcoming)?))
    }

    fn compile(
        &mut self,
        kernel: &Kernel,
        configuration: &Configuration,
        upcoming: Vec<Configuration>,
    ) -> Result<Result<Needs, (Status, String)>, Error> {
        let mut attempt = |upcoming: Vec<Configuration>| {
            let running = match &mut self.child {
                Some(running) => running,
                None => {
                    self.child.insert(self.workers.start_compiler(kernel, self.architecture)?.0)
                }
            };
            let result = self.workers.compile_one(running, configuration, upcoming);
            if result.as_ref().is_err_and(|(status, _)| *status != Status::Failed) {
                self.child = None;
            }
            Ok(result)
        };
        match attempt(upcoming)? {
            // The crash may have been that of a build which ran ahead.
            Err((Status::Crashed, _)) => attempt(Vec::new()),
            result => Ok(result),
        }
    }
}

impl Workers {
    /// Compiles the configurations of a CUDA spec for `architecture`, and reports what each needs. It
    /// needs NVRTC, but no GPU or driver, and stores nothing.
    ///
    /// Of `options`, only `evaluations`, `strategy` and `seed` count. `progress` gets the report after
    /// each configuration, and may end it there.
    ///
    /// # Errors
    ///
    /// If the spec is not for CUDA, or there is no NVRTC for `architecture`. A configuration that does
    /// not compile, or that crashes or hangs the compiler, is only marked so.
    pub fn compile_for(
        &self,
        spec: &Spec,
        architecture: Architecture,
        options: &Options,
        mut progress: impl FnMut(&CompileReport) -> ControlFlow<()>,
    ) -> Result<CompileReport, Error> {
        if spec.language() != Some(Language::Cuda) {
            return Err(spec.error("only a .cu source can be compiled for an architecture"));
        }
        let spec = spec.kernel()?;
        let (space, mut configurations) = configurations_to_compile(&spec.plan, options)?;
        let (child, compiler) = self.start_compiler(spec, architecture)?;
        let mut report = CompileReport::new(spec, architecture, compiler, space);
        let completion = Completion::new(spec, Some(self));
        let (kernel, child) = (!completion.is_needed()).then(|| (spec.clone(), child)).unzip();
        let mut compiling = Compiling { workers: self, architecture, completion, kernel, child };
        let mut queue: VecDeque<_> = configurations.by_ref().take(LOOKAHEAD).collect();
        while let Some(configuration) = queue.pop_front() {
            queue.extend(configurations.next());
            let result = match compiling.prepare(&configuration, queue.make_contiguous()) {
                Ok((kernel, upcoming)) => compiling.compile(&kernel, &configuration, upcoming)?,
                Err(Failure::Fatal(cause)) => return Err(spec.error(cause)),
                Err(hang @ Failure::Hung { .. }) => Err((Status::TimedOut, hang.to_string())),
                Err(failure) => Err((Status::Failed, failure.to_string())),
            };
            report.add(configuration, result);
            if progress(&report).is_break() {
                break;
            }
        }
        Ok(report)
    }

    /// A worker that is ready to compile, and the name of its compiler.
    fn start_compiler(
        &self,
        spec: &Kernel,
        architecture: Architecture,
    ) -> Result<(Child, String), Error> {
        let mut child = self.start_child().map_err(|error| lost(spec, error))?;
        let request =
            Request::OpenCompiler { spec: Box::new((*spec.snapshot).clone()), architecture };
        match self.call(&mut child, &request).map_err(|error| lost(spec, error))? {
            Response::Compiler(name) => Ok((child, name)),
            other => Err(why_not_opened(spec, other)),
        }
    }

    fn compile_one(
        &self,
        child: &mut Child,
        configuration: &Configuration,
        upcoming: Vec<Configuration>,
    ) -> Result<Needs, (Status, String)> {
        let request = Request::Compile { configuration: configuration.clone(), upcoming };
        match self.call(child, &request) {
            Ok(Response::Compiled(needs)) => Ok(needs),
            Ok(Response::Failed(failure)) => Err((Status::Failed, failure.to_string())),
            Ok(_) => Err((Status::Failed, "the worker did not compile it".into())),
            Err(ChildError::TimedOut { after, .. }) => {
                Err((Status::TimedOut, Failure::TimedOut(after).to_string()))
            }
            Err(error) => Err((Status::Crashed, format!("the compiler {error}"))),
        }
    }
}
