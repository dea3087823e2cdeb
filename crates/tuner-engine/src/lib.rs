//! Decides what an autotuner does next. It touches no device, file or clock.
//!
//! A [`Search`] has two calls. [`ask`](Search::ask) gives a [`Task`], such as building or sampling one
//! configuration. Whoever drives the search does that, and [`tell`](Search::tell)s it what came of the
//! task and how long that took. The search explores the space within its budget, races the finalists
//! against the default, and has an [`Outcome`] once it asks to stop.
//!
//! `gpu-tuner` drives it for you, with a cache. Use this crate to run a search in a way of your own:
//!
//! ```
//! use std::time::Duration;
//! use tuner_engine::{Reply, Brief, Done, Scores, Search, Setup, Space, Task};
//!
//! let mut brief = Brief::new("joules", Space::builder().param("THREADS", 1..=16).build()?);
//! brief.scores = Scores::Metric;
//! // This stands for a measurement, which is lowest with six threads.
//! let joules = |threads: f64| 0.5 + (threads - 6.0).abs() / 10.0;
//!
//! let mut search = Search::new(brief)?;
//! loop {
//!     let reply = match search.ask() {
//!         Task::Stop => break,
//!         Task::SetUp { .. } => Reply::SetUp(Setup::default()),
//!         Task::Sample { configuration, .. } => {
//!             Reply::Score(joules(configuration.params.float("THREADS").unwrap()))
//!         }
//!         _ => Reply::Nothing,
//!     };
//!     search.tell(Done { result: Ok(reply), cost: Duration::from_millis(20) });
//! }
//! assert_eq!(search.outcome()?.configuration.params.integer("THREADS"), Some(6));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! What a sample scored is apart from the time that it cost. Scores rank the configurations, and costs
//! use up the budget. Scores are above zero, lower is better, and they are compared by their ratios: the
//! default stays unless another is at least 2% lower.
//!
//! A [`Benchmark`] times one configuration through the same two calls.
//!
//! # Features
//!
//! None.
#![forbid(unsafe_code)]

mod audition;
mod benchmark;
mod brief;
mod contest;
mod disturbance;
mod error;
mod failure;
mod outcome;
mod preparation;
mod progress;
mod sampling;
mod search;
mod setup;
mod sizes;
mod task;
mod timing;

#[doc(hidden)]
pub use audition::Audition;
pub use benchmark::Benchmark;
#[doc(hidden)]
pub use brief::Axis;
pub use brief::{Brief, Scores};
pub use disturbance::Disturbance;
pub use error::{Error, ErrorKind};
pub use failure::Failure;
pub use outcome::{Gain, Outcome, Provenance, Status, Trial};
#[doc(hidden)]
pub use preparation::MOST_DEFAULTS;
pub use progress::{Phase, Progress};
pub use search::Search;
pub use setup::{Setup, Standard, Verification, WarmUp};
pub use task::{Depth, Done, Reply, Task};
pub use timing::{MetricReading, Timing};
pub use tuner_cache::Timer;
pub use tuner_space::{Configuration, Space, Strategy};
