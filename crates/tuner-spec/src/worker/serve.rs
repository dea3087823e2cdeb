//! The worker's side: it holds one spec's device, and does what it is asked.

use gpu_tuner::plan::Plan;
use gpu_tuner::run::{Apis, Errand, Facts, Findings, Lab, Limits, Refusal, Verifier};
use gpu_tuner::{ErrorKind, Failure};
use hwid_process::worker::{self, announce};

use super::protocol::{ROLE, Request, Response};
use crate::spec::Snapshot;

/// If this process was started by [`Workers`](crate::Workers), does a worker's job and never
/// returns. Otherwise it returns at once.
///
/// Call it at the top of `main`, before any arguments are parsed.
pub fn serve_if_worker() {
    super::programs::serve_if_asked();
    let mut worker = Worker::default();
    worker::serve(ROLE, |request| worker.handle(request));
}

#[derive(Default)]
struct Worker {
    apis: Apis,
    verifier: Option<Verifier>,
    #[cfg(feature = "cuda")]
    compiler: Option<gpu_tuner::run::cuda::OfflineCompiler>,
}

impl Worker {
    fn handle(&mut self, request: Request) -> Response {
        match request {
            Request::Survey(language) => {
                announce("loading the drivers");
                Response::Survey(self.apis.survey(language))
            }
            Request::Open { spec, device, limits } => {
                self.open(*spec, device, limits).map_or_else(Response::Refused, Response::Opened)
            }
            Request::Run(errands) => {
                self.run(&errands).map_or_else(Response::Failed, Response::Findings)
            }
            #[cfg(feature = "cuda")]
            Request::OpenCompiler { spec, architecture } => {
                announce("loading the compiler");
                let open = |plan| gpu_tuner::run::cuda::OfflineCompiler::new(plan, architecture);
                match read(*spec).and_then(open) {
                    Ok(compiler) => Response::Compiler(self.compiler.insert(compiler).name.clone()),
                    Err(refusal) => Response::Refused(refusal),
                }
            }
            #[cfg(feature = "cuda")]
            Request::Compile { configuration, upcoming } => {
                announce("building");
                let Some(compiler) = &mut self.compiler else { return Response::Failed(no_spec()) };
                match compiler.compile(&configuration, &upcoming) {
                    Ok(needs) => Response::Compiled(needs),
                    Err(cause) => Response::Failed(Failure::Failed(cause)),
                }
            }
        }
    }

    fn open(&mut self, spec: Snapshot, device: usize, limits: Limits) -> Result<Facts, Refusal> {
        self.verifier = None;
        let plan = read(spec)?;
        announce("loading the drivers");
        if device >= self.apis.survey(plan.language()).targets.len() {
            let causes = vec![format!("{} no longer lists the device", plan.language().api())];
            return Err(Refusal { kind: ErrorKind::Device, causes });
        }
        announce("reading the source");
        // SAFETY: this process exists to contain the kernel.
        #[allow(unsafe_code)]
        let (facts, verifier) = unsafe { self.apis.prepare(&plan, device, limits) }?;
        self.verifier = Some(verifier);
        Ok(facts)
    }

    fn run(&mut self, errands: &[Errand]) -> Result<Findings, Failure> {
        #[cfg(feature = "cuda")]
        if let (Some(compiler), [Errand::ReadTypes(configuration)]) = (&mut self.compiler, errands)
        {
            announce("building");
            return compiler.read_types(configuration).map(Findings::Types);
        }
        let verifier = self.verifier.as_mut().ok_or_else(no_spec)?;
        let mut findings = Findings::NOTHING;
        for errand in errands {
            findings = verifier.carry_out(errand)?;
        }
        Ok(findings)
    }
}

/// The parent knows of any problems that leave it readable.
fn read(snapshot: Snapshot) -> Result<Plan, Refusal> {
    let (spec, _) = crate::spec::parse(snapshot).map_err(|error| vec![error.to_string()])?;
    let kernel = spec.kernel().map_err(|error| vec![error.to_string()])?;
    Ok(Plan::clone(&kernel.plan))
}

fn no_spec() -> Failure {
    Failure::Fatal("the worker has no spec".into())
}
