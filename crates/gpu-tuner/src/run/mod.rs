//! Runs a [plan](crate::plan) on any API. `tuner-spec` is the one caller.
//!
//! A [`PlanExecutor`] turns the engine's tasks into [errands](Errand) for a [`Lab`]. That is a [`Verifier`],
//! here or in a worker, which compares what an API's `Backend` computes with the right result.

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
