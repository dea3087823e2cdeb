//! All that a search is told before it starts, and which configurations that lets it launch.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hwid_core::{Configuration, WorkgroupLimits, WorkgroupSize};
use serde::{Deserialize, Serialize};
use tuner_cache::Metric;
use tuner_space::{Space, Strategy};

use crate::{Depth, Setup};

/// What to search, and what is known before anything is launched. Set its fields after [`Self::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Brief {
    /// What errors are about, such as a kernel's name.
    pub subject: String,
    /// What may be tried.
    pub space: Space,
    /// What a launch keeps to. There are no limits by default.
    pub limits: WorkgroupLimits,
    /// Whether the kernel checks its bounds, so that its workgroups may cover more than the work items.
    /// It does by default.
    pub is_guarded: bool,
    /// The deepest check that the driver offers. With `None`, the default, anything can win.
    pub checks: Option<Depth>,
    /// What a sample measures.
    pub scores: Scores,
    /// What the scores stand for, if they are [no times](Scores::Metric). Results pass it on.
    pub metric: Option<Metric>,
    /// Whether the device is a GPU, which has to be warmed and gives finer times. It is not by default.
    pub is_gpu: bool,
    /// The time that the search may take, which is 30 seconds by default.
    pub budget: Duration,
    /// The most configurations to try. There is no limit by default.
    pub evaluations: Option<usize>,
    /// How the next configuration is chosen.
    pub strategy: Strategy,
    /// The seed of the strategy's random choices.
    pub seed: u64,
    /// The winner of an earlier search. It is tried whatever the budget, and only the final unseats it.
    pub incumbent: Option<Configuration>,
    /// Configurations to try first, such as the winners of similar problems.
    pub hints: Vec<Configuration>,
    /// Lower limits that other programs may have. The best configuration within them joins the final.
    pub portable_limits: Option<WorkgroupLimits>,
    /// How long the driver waits for a task, if it survives both hangs and crashes.
    pub timeout: Option<Duration>,
    /// How many builds the driver can run ahead by itself, whatever [`Setup::builders`] says.
    pub builders: usize,
    /// What the user should know of this search, for [`Outcome::notes`](crate::Outcome::notes).
    pub notes: Vec<String>,
    /// Whether the space's preferred size is a mere stand-in, which vouches for no result.
    #[doc(hidden)]
    pub is_default_made_up: bool,
    /// Whether the driver may know the right result without the default. Another configuration then
    /// sets up in place of a default that cannot run.
    #[doc(hidden)]
    pub has_given_result: bool,
    /// What decides each length of a searched size.
    #[doc(hidden)]
    pub axes: [Axis; 3],
    obstacles: Obstacles,
}

/// What a sample measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scores {
    /// The time of a launch. A short launch is repeated within a sample, and a GPU is warmed first.
    #[default]
    Times,
    /// A time that a launch reports of some part of itself, as a program does. A sample is then one
    /// launch, and its score says nothing of what it costs.
    ReportedTimes,
    /// Any other figure, such as energy. It is sampled as a reported time is.
    Metric,
}

/// What decides a searched workgroup's length along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Axis {
    /// The kernel does.
    Fixed(u32),
    /// The search does. Axes with the same number are tied.
    Tuned(usize),
}

impl Axis {
    /// Three axes that the search chooses apart.
    pub const FREE: [Self; 3] = [Self::Tuned(0), Self::Tuned(1), Self::Tuned(2)];
}

type Obstacle = dyn Fn(&Configuration) -> Option<String> + Send + Sync;

#[derive(Clone, Default)]
struct Obstacles(Vec<Arc<Obstacle>>);

impl fmt::Debug for Obstacles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Obstacles").field(&self.0.len()).finish()
    }
}

impl Brief {
    /// What an inexact launch of a kernel that is not guarded is refused with.
    #[doc(hidden)]
    pub const DOES_NOT_DIVIDE: &str = "it does not divide the work items; if the kernel checks its \
        bounds, say `guarded = true` in its spec";

    /// A search of `space` by time, in which nothing is checked.
    pub fn new(subject: impl Into<String>, space: Space) -> Self {
        Self {
            subject: subject.into(),
            space,
            limits: WorkgroupLimits::NONE,
            is_guarded: true,
            checks: None,
            scores: Scores::Times,
            metric: None,
            is_gpu: false,
            budget: Duration::from_secs(30),
            evaluations: None,
            strategy: Strategy::default(),
            seed: 0,
            incumbent: None,
            hints: Vec::new(),
            portable_limits: None,
            timeout: None,
            builders: 0,
            notes: Vec::new(),
            is_default_made_up: false,
            has_given_result: false,
            axes: Axis::FREE,
            obstacles: Obstacles::default(),
        }
    }

    /// Adds a rule that no restriction can express. `obstacle` says why a configuration is not worth
    /// building, if it is not. It is asked of thousands, so it must be quick.
    pub fn rule_out(
        &mut self,
        obstacle: impl Fn(&Configuration) -> Option<String> + Send + Sync + 'static,
    ) {
        self.obstacles.0.push(Arc::new(obstacle));
    }

    /// Why `configuration` cannot be launched, as far as that is known without building it.
    pub fn obstacle(&self, configuration: &Configuration) -> Option<String> {
        self.obstacle_after(&Setup::default(), configuration)
    }

    /// Like [`Self::obstacle`], with what setting up has shown.
    pub(crate) fn obstacle_after(
        &self,
        setup: &Setup,
        configuration: &Configuration,
    ) -> Option<String> {
        let size = configuration.workgroup_size;
        if let Some(obstacle) = self.past_limits(setup, size) {
            return Some(obstacle);
        }
        let dispatch = match self.space.dispatch(configuration) {
            Ok(dispatch) => dispatch,
            Err(error) => return Some(error.to_string()),
        };
        if let Some(most_groups) = self.limits.exceeded_by_groups(dispatch.groups) {
            let groups = dispatch.groups;
            return Some(format!(
                "it needs {groups:?} workgroups, past the device's limit of {most_groups}"
            ));
        }
        if !self.is_guarded && !dispatch.is_exact {
            return Some(Self::DOES_NOT_DIVIDE.into());
        }
        if !self.supports_size(setup, size) {
            let cause =
                "it breaks an axis that the kernel fixes or ties, or that `size` leaves out";
            return Some(cause.into());
        }
        self.obstacles.0.iter().find_map(|obstacle| obstacle(configuration))
    }

    /// Whether `size` could be launched with some values of the parameters.
    pub(crate) fn allows_size(&self, setup: &Setup, size: WorkgroupSize) -> bool {
        let covers = |items| {
            self.limits.allows_dispatch(size, items) && (self.is_guarded || size.divides(items))
        };
        self.past_limits(setup, size).is_none()
            && self.space.fixed_invocations().is_none_or(covers)
            && self.supports_size(setup, size)
            && self.space.allows_size(size)
    }

    fn supports_size(&self, setup: &Setup, size: WorkgroupSize) -> bool {
        let (axes, lengths) = (self.axes, size.get());
        let suits = |axis: usize| match axes[axis] {
            Axis::Fixed(length) => lengths[axis] == length,
            tuned => (0..axis).all(|other| axes[other] != tuned || lengths[other] == lengths[axis]),
        };
        (0..3).all(suits) && setup.required_size.is_none_or(|only| only == size)
    }

    fn past_limits(&self, setup: &Setup, size: WorkgroupSize) -> Option<String> {
        for (whose, limits) in [("device", Some(self.limits)), ("kernel", setup.limits)] {
            if let Some(limits) = limits.filter(|limits| !limits.allows(size)) {
                return Some(format!(
                    "past the {whose}'s limits of {:?} and {} invocations",
                    limits.max_size, limits.max_invocations
                ));
            }
        }
        None
    }
}
