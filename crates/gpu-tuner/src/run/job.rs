//! Makes a job of a plan, once an API has read it for a device.

use std::time::Duration;

use hwid_core::{Target, WorkgroupLimits, WorkgroupSize};
use serde::{Deserialize, Serialize};
use tuner_cache::Program;
use tuner_engine::Axis;

use super::{Lab, PlanExecutor};
use crate::plan::Plan;
use crate::{Error, ErrorKind, Job};

/// The limits that a tuning keeps to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Limits {
    /// All that the device can do.
    #[default]
    Adapter,
    /// Those of a wgpu device that asks for no more, as most applications have: 256 invocations and
    /// 16 KiB of memory in a workgroup. In OpenCL, only the workgroup's size is limited.
    WebGpu,
}

impl Limits {
    /// What is known of them with no device to ask.
    pub fn without_device(self) -> WorkgroupLimits {
        match self {
            Self::Adapter => WorkgroupLimits::NONE,
            Self::WebGpu => WorkgroupLimits::WEBGPU,
        }
    }
}

/// What a lab in another process can do.
#[derive(Clone, Copy, Debug)]
pub struct Containment {
    /// How long it waits for one build or launch.
    pub timeout: Duration,
    /// How many builds it runs ahead in yet other processes.
    pub builders: usize,
}

/// What an API knows of the device and the kernel before anything is built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub target: Target,
    pub limits: WorkgroupLimits,
    pub wanted_limits: Limits,
    /// What the driver adds to the build options by itself.
    pub driver_options: String,
    /// The compiler and its version, if it is no part of the driver.
    pub compiler: Option<String>,
    pub axes: [Axis; 3],
    /// The size that the source itself gives.
    pub declared_size: Option<WorkgroupSize>,
    /// What stands in for a default where the source gives no size, and the driver cannot choose one.
    pub usual_size: Option<WorkgroupSize>,
}

impl Plan {
    /// A job that `lab` runs on the device of `facts`, and that is filed under `program`. With no
    /// `containment`, the lab is in this process.
    pub fn job(
        &self,
        facts: &Facts,
        program: Program,
        lab: impl Lab + 'static,
        containment: Option<Containment>,
    ) -> Result<Job<PlanExecutor>, Error> {
        let mut space = self.space.clone();
        let mut axes = Axis::FREE;
        if space.searches_size() {
            let usual_size =
                facts.usual_size.and_then(|size| self.made_to_divide(size, facts.axes));
            if let Some(size) = facts.declared_size.or(usual_size) {
                space = space.with_preferred_size(size);
            }
            if let Some(size) = facts.declared_size {
                self.check_own_size(size)?;
            }
            // An axis that `size` leaves out keeps the default's length.
            let default =
                space.default_size().or(space.preferred_size()).unwrap_or(WorkgroupSize::ONE);
            axes = std::array::from_fn(|axis| match facts.axes[axis] {
                Axis::Tuned(_) if axis >= space.dimensions() => Axis::Fixed(default.get()[axis]),
                other => other,
            });
        }

        let is_default_made_up =
            space.preferred_size().is_some_and(|size| Some(size) != facts.declared_size);
        let runner = PlanExecutor::new(self, Box::new(lab), containment.is_none());
        let (plan, limits) = (self.clone(), facts.limits);
        let mut job = Job::new(&facts.target, limits, program, space, runner)
            .with_subject(&self.name)
            .rule_out(move |configuration| plan.obstacle(limits, configuration));
        (job.brief.axes, job.brief.is_default_made_up) = (axes, is_default_made_up);
        job.brief.has_given_result = self.verifies && self.has_given_result();
        if let Some(Containment { timeout, builders }) = containment {
            job.brief.builders = builders;
            job = job.contained(timeout);
        }
        if !self.is_guarded {
            job = job.unguarded();
        }
        if !self.verifies {
            job = job.unverified();
        }

        let space = job.space();
        if let Some(size) = space.default_size().or(space.preferred_size())
            && !space.has_params()
            && !job.brief.has_given_result
            && space.allows_size(size)
            && let Some(obstacle) = job.brief.obstacle(&size.into())
        {
            return Err(self.error(format!(
                "the default size {size} cannot run: {obstacle}; change `size` or `default`"
            )));
        }
        Ok(job)
    }

    /// Whether a reference or an `expect` says what is right.
    pub(super) fn has_given_result(&self) -> bool {
        self.reference.is_some() || self.arguments.iter().any(|argument| argument.expect.is_some())
    }

    fn error(&self, cause: String) -> Error {
        Error::new(ErrorKind::Input, &self.name, cause)
    }

    /// The size that the source gives is the one that its user runs today, so a gain means nothing
    /// unless that size is tried.
    fn check_own_size(&self, size: WorkgroupSize) -> Result<(), Error> {
        let space = &self.space;
        let Some(items) = space.fixed_invocations().or(space.fixed_size()) else { return Ok(()) };
        if self.is_guarded || space.default_size().is_some() || size.divides(items) {
            return Ok(());
        }
        Err(self.error(format!(
            "the source's own workgroup size {size} does not divide the {items:?} work items; say \
             `guarded = true` if the kernel checks its bounds, or else give a `default` that does"
        )))
    }

    /// For an unguarded kernel, the largest factor of `size` that divides the work items.
    fn made_to_divide(&self, size: WorkgroupSize, axes: [Axis; 3]) -> Option<WorkgroupSize> {
        if self.is_guarded {
            return Some(size);
        }
        let Some(items) = self.space.fixed_invocations() else {
            return Some(size);
        };
        WorkgroupSize::new(std::array::from_fn(|axis| {
            let length = size.get()[axis];
            if let Axis::Fixed(_) = axes[axis] {
                return length;
            }
            let tied = || (0..3).filter(|&other| axes[other] == axes[axis]);
            let divides = |factor| tied().all(|other| items[other].is_multiple_of(factor));
            (1..=length)
                .rfind(|&factor| length.is_multiple_of(factor) && divides(factor))
                .unwrap_or(length)
        }))
    }
}
