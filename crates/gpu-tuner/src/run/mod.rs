//! Runs a [plan](crate::plan) on any API. `tuner-spec` is the one caller.
//!
//! A [`PlanExecutor`] turns the engine's tasks into [errands](Errand) for a [`Lab`]. That is a [`Verifier`],
//! here or in a worker, which compares what an API's `Backend` computes with the right result.
//!
//! # The way of one sample in `hwid tune`
//!
//! 1. In `tuner-spec`, `spec/parse.rs` turns the spec's text into a `Plan`, which has the source, the
//!    launches and the arguments as plain data.
//! 2. `Workers::job` chooses a device, and has a worker process read the same text.
//! 3. In the worker, `run/apis.rs` picks the API, whose `plans/mod.rs` makes a `Backend` inside a
//!    `Verifier`.
//! 4. In the parent, the spec's key and a `PlanExecutor` make the `Job`.
//! 5. `session/driver.rs` asks the engine, gets `Task::Sample`, and hands that to the executor.
//! 6. The executor passes it on to its lab, as an errand.
//! 7. That lab is `tuner-spec`'s `Remote`, which sends the errand to the worker as a line of JSON.
//! 8. The worker's own lab is the verifier. A sample needs no verifying, so it only calls
//!    `Backend::time`.
//! 9. The back end binds the arguments, and gives the launches to the stopwatch as a `Workload`. Those
//!    two are `wgpu/plans/backend.rs` and `wgpu/common/passes.rs` for wgpu, and `c/backend` and
//!    `queue/launcher.rs` for OpenCL and CUDA.
//! 10. `stopwatch.rs` runs them, leaves the resets out, and checks the device's clock against the wall's.
//!
//! The verifier turns that time into the score of one launch, which crosses the pipe as [`Findings`].
//! The driver adds what the task cost, and tells the engine. A spec that is tuned in the caller's own
//! process skips step 7, and a caller's own `Runner` takes the place of steps 6 to 9.

mod apis;
mod backend;
mod data;
mod data_set;
mod errand;
mod executor;
mod job;
mod numbers;
mod other_data;
mod right_result;
mod verify;

pub use apis::{Apis, Refusal};
pub(crate) use backend::{
    Backend, FLUSH_BYTES, Makeup, Outputs, Outside, Role, Sightings, Subject, out_of_bounds,
};
pub use data::Integers;
pub use data_set::DataSet;
pub(crate) use data_set::{Pattern, Substitutes};
pub use errand::{Errand, Findings, Lab};
pub use executor::PlanExecutor;
pub use job::{Containment, Facts, Limits};
pub(crate) use numbers::randomize;
pub use verify::{RUNNING_THE_REFERENCE, Verifier};

#[cfg(feature = "cuda")]
pub use crate::cuda::plans as cuda;
#[cfg(feature = "opencl")]
pub use crate::opencl3_012::plans as opencl;
#[cfg(feature = "wgpu")]
pub use crate::wgpu31::plans as wgpu;
