//! Tunes kernels, or runs a command, once on each kind of GPU in a Slurm or Kubernetes cluster.
//!
//! ```no_run
//! use gpu_fleet::{Fleet, Hwid, Run, Slurm, SpecFiles, Tuning};
//!
//! let fleet = Fleet::on_slurm(Slurm::new().partition("gpu"), Hwid::Send("bin/hwid".into()));
//! let survey = fleet.survey()?;
//!
//! // `tuner_spec::Spec::files` lists the files of a spec.
//! let tuning = Tuning::new("tuned.toml").spec(SpecFiles::new("gemm.toml", ["gemm.cl"]));
//! for row in fleet.tune(&survey, &tuning)? {
//!     println!("{:?} {}: {}", row.ending.model, row.spec, row.ending.status);
//! }
//!
//! let run = Run::new(["./bench.sh"], "results").send("bench.sh");
//! let is_whole = fleet.run(&survey, &run)?.iter().all(|row| row.ending.status.is_success());
//! # Ok::<(), gpu_fleet::FleetError>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | find the kinds, and the nodes that are broken | [`Fleet::survey`], [`Survey`] |
//! | tune on each kind, into one bundle | [`Fleet::tune`], [`Tuning`] |
//! | run a command on each kind, and get its files | [`Fleet::run`], [`Run`] |
//! | see what would be submitted | [`Fleet::plan_survey`], [`Fleet::plan_tune`], [`Fleet::plan_run`] |
//! | tell your own user which option would help | [`Fleet::advise_with`], [`FleetError::remedy`] |
//! | stop, and leave no job behind | [`Fleet::stop_when`] |
//!
//! Each job starts an `hwid` binary on its node, which probes the GPU that the job was given. A kind
//! is what that probe finds, and never what the scheduler calls it. Everything travels through the
//! job's stdin and stdout, so no daemon, port or shared folder is needed.
//!
//! A job has succeeded only when its whole result has arrived from the expected kind. After
//! pre-emption, a lost node or a broken GPU, it is tried on another node, twice at most.
//!
//! Names and reasons come from the cluster. Pass them through [`hwid_core::text::printable`] on
//! their way to a terminal.
//!
//! # Features
//!
//! None.
#![forbid(unsafe_code)]

mod agent;
mod ending;
mod error;
mod files;
mod fleet;
mod job;
mod kind;
mod names;
mod parcel;
mod plan;
mod progress;
mod protocol;
mod remedy;
mod run;
mod scheduler;
mod survey;
mod tune;

#[doc(hidden)]
pub use agent::serve;
pub use ending::{Ending, RowStatus};
pub use error::{ErrorKind, FleetError};
pub use fleet::{Fleet, Hwid};
pub use gpu_probe::Vendor;
pub use kind::{GpuKind, KindPlace};
pub use names::node_list;
pub use parcel::relative_path;
pub use plan::Planned;
pub use progress::FleetProgress;
pub use remedy::Remedy;
pub use run::{Run, RunRow};
pub use scheduler::{Kubernetes, SchedulerKind, Slurm};
pub use survey::{NodeTrouble, Survey};
pub use tune::{SpecFiles, TuneRow, Tuning};
