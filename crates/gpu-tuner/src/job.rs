use std::fmt;

use hwid_core::Digest;
use tuner_cache::internal::Inputs;
use tuner_cache::{
    Configuration, Program, Query, StaticProgramShape, Target, Tunable, WorkgroupLimits,
    WorkgroupSize,
};
use tuner_space::Space;

use crate::{Runner, Setup};

/// One kernel to tune: what to file the answer under, what to try, and how to launch it.
#[must_use]
pub struct Job<R> {
    pub(crate) query: Query,
    pub(crate) space: Space,
    pub(crate) runner: R,
    /// What errors are about: the kernel's name, or the spec's path.
    pub(crate) subject: String,
    pub(crate) conditions: Option<Digest>,
    pub(crate) ordinal: usize,
    is_unverified: bool,
}

impl<R: Runner> Job<R> {
    /// A job on the device `target`, whose launches keep to `limits`.
    ///
    /// The answer's key covers `program`, and the space's parameter names, launch and problem. A
    /// program that ships finds it through [`tunable`].
    pub fn new(
        target: &Target,
        limits: WorkgroupLimits,
        program: Program,
        space: Space,
        runner: R,
    ) -> Self {
        let query = Query::for_tunable(target, &tunable(program, &space), limits);
        Self::with_query(query, space, runner)
    }

    /// A job on this machine's CPU, filed under [`host_target`](tuner_cache::host_target).
    #[cfg(feature = "host")]
    pub fn on_host(program: Program, space: Space, runner: R) -> Self {
        Self::new(&tuner_cache::host_target(), WorkgroupLimits::NONE, program, space, runner)
    }

    /// A job that is filed under a query of your own, such as a [bucketed](Query::bucketed) one.
    /// The query must name the same parameters as the space.
    pub fn with_query(query: Query, space: Space, runner: R) -> Self {
        let query = in_space(query, &space);
        Self {
            subject: query.kernel().into(),
            query,
            space,
            runner,
            conditions: None,
            ordinal: 0,
            is_unverified: false,
        }
    }

    /// Tries only configurations whose workgroups cover the work items exactly, for a kernel that
    /// does not check its bounds.
    pub fn unguarded(self) -> Self {
        Self { query: self.query.unguarded(), ..self }
    }

    /// Lets the fastest configuration win although the runner has no check, so that it may compute
    /// anything. Without this, such a job keeps its default, and nothing is launched or stored.
    pub fn unverified(self) -> Self {
        Self { is_unverified: true, ..self }
    }

    /// Lets [`Session::choice`](crate::Session::choice) fall back on the winner of a similar
    /// problem or device. A search starts from those in any case.
    pub fn with_hints(self) -> Self {
        Self { query: self.query.with_hints(), ..self }
    }

    /// Stands for the kernel's data and how it is verified. A record with other checks is
    /// [stale or passed over](Query::with_checks), and a journal with other checks is void.
    pub fn with_checks(self, checks: Digest) -> Self {
        let conditions = self.conditions.or(Some(checks));
        Self { query: self.query.with_checks(checks), conditions, ..self }
    }

    /// Stands for the kernel's arguments. Jobs with other inputs have records and journals of their
    /// own, and neither answer for each other nor refute each other.
    pub fn with_inputs(self, inputs: Inputs) -> Self {
        Self { query: self.query.with_inputs(inputs), ..self }
    }

    /// Voids a journal by this digest in place of the checks. It may leave out whatever changes no
    /// trial's time or verdict, such as the default.
    pub fn with_journal_conditions(self, conditions: Digest) -> Self {
        Self { conditions: Some(conditions), ..self }
    }

    /// Sets what errors say that they are about, which is otherwise the kernel's name.
    pub fn with_subject(self, subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), ..self }
    }

    /// Says which of several identical cards this is, counting from 0, so that they do not wait for
    /// each other. It is needed only if the target has neither a UUID nor a PCI address.
    pub fn with_ordinal(self, ordinal: usize) -> Self {
        Self { ordinal, ..self }
    }

    /// Lists the workgroup sizes to try, as [`Space::with_sizes`] does.
    pub fn with_sizes(self, sizes: impl IntoIterator<Item = WorkgroupSize>) -> Self {
        let space = self.space.with_sizes(sizes);
        Self { query: in_space(self.query, &space), space, ..self }
    }

    /// Sets the size that the default must have, as [`Space::with_default_size`] does.
    pub fn with_default_size(self, size: WorkgroupSize) -> Self {
        Self { space: self.space.with_default_size(size), ..self }
    }

    /// Changes the runner, such as by putting it in a box.
    pub fn map_runner<New: Runner>(self, change: impl FnOnce(R) -> New) -> Job<New> {
        let Self { query, space, runner, subject, conditions, ordinal, is_unverified } = self;
        Job { query, space, runner: change(runner), subject, conditions, ordinal, is_unverified }
    }

    /// What the answer is filed under.
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// What is tried.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// Why the device or the kernel cannot launch `configuration`, as far as that is known without
    /// building it.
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
        if let Some(most_groups) = self.query.limits().exceeded_by_groups(dispatch.groups) {
            let groups = dispatch.groups;
            return Some(format!(
                "it needs {groups:?} workgroups, past the device's limit of {most_groups}"
            ));
        }
        if (self.query.is_unguarded() && !dispatch.is_exact) || !self.query.accepts(size) {
            let cause = "it does not divide the work items; if the kernel checks its bounds, say \
                         `guarded = true` in its spec";
            return Some(cause.into());
        }
        if !self.supports_size(setup, size) {
            let cause =
                "it breaks an axis that the kernel fixes or ties, or that `size` leaves out";
            return Some(cause.into());
        }
        self.runner.obstacle(configuration)
    }

    /// Whether anything can vouch for another configuration than the default, or the caller does.
    pub(crate) fn may_replace_default(&self) -> bool {
        self.is_unverified || self.runner.verifies()
    }

    /// Whether `size` could be launched with some values of the parameters.
    pub(crate) fn allows_size(&self, setup: &Setup, size: WorkgroupSize) -> bool {
        let covers = |items| {
            self.query.limits().allows_dispatch(size, items)
                && (!self.query.is_unguarded() || size.divides(items))
        };
        self.past_limits(setup, size).is_none()
            && self.space.fixed_invocations().is_none_or(covers)
            && self.supports_size(setup, size)
            && self.space.allows_size(size)
    }

    /// Whether `configuration` is one that this job could have chosen.
    pub fn permits(&self, configuration: &Configuration) -> bool {
        self.space.contains(configuration) && self.obstacle(configuration).is_none()
    }

    fn supports_size(&self, setup: &Setup, size: WorkgroupSize) -> bool {
        self.runner.supports_size(size) && setup.required_size.is_none_or(|only| only == size)
    }

    fn past_limits(&self, setup: &Setup, size: WorkgroupSize) -> Option<String> {
        for (whose, limits) in [("device", Some(self.query.limits())), ("kernel", setup.limits)] {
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

/// Makes a record of any other space stale for `query`.
fn in_space(query: Query, space: &Space) -> Query {
    match space.listed_sizes() {
        Some(_) => query.with_listed_space(space.digest()),
        None => query.with_space(space.digest()),
    }
}

/// What the key of a job with this program and space covers. A program that only reads the winner
/// gives it to [`Query::for_tunable`].
pub fn tunable(program: Program, space: &Space) -> Tunable {
    let launch = space.launch();
    let mut tunable = Tunable::new(program).with_params(space.params().map(|(name, _)| name));
    // Where only the size is searched over fixed work items, the shape tells the whole launch. It
    // also tells those figures of the problem that are the axes of `size`, unless `per_item`
    // has rounded them.
    let searches_only_size = space.searches_size() && !space.has_params();
    let shape = if searches_only_size { space.fixed_invocations() } else { None };
    tunable = match shape {
        Some(items) => tunable.with_shape(StaticProgramShape::new(items)),
        None => tunable.with_launch(launch.clone()),
    };
    for (name, value) in space.problem().iter() {
        let is_axis = launch.size.iter().any(|axis| axis.trim() == name);
        let is_in_shape = is_axis && shape.is_some() && shape == space.fixed_size();
        if !is_in_shape {
            tunable = tunable.with_problem(name, value.clone());
        }
    }
    tunable
}

impl<R> fmt::Debug for Job<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("query", &self.query)
            .field("space", &self.space)
            .finish_non_exhaustive()
    }
}
