use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use hwid_core::Digest;
use tuner_cache::internal::{Family, Inputs};
use tuner_cache::{
    Api, Configuration, Program, Query, StaticProgramShape, Target, Tunable, WorkgroupLimits,
};
use tuner_engine::{Brief, Search};
use tuner_space::Space;

use crate::{Error, ErrorKind, Executor};

/// One kernel to tune: what to file the answer under, what to try, and how to launch it.
#[must_use]
pub struct Job<R> {
    pub(crate) query: Query,
    /// What the engine is told of the job. The tuner adds its own options, and hints from its cache.
    pub(crate) brief: Brief,
    pub(crate) runner: R,
    pub(crate) conditions: Option<Digest>,
    pub(crate) ordinal: usize,
    is_unverified: bool,
}

impl<R: Executor> Job<R> {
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
        // A record of any other space is stale.
        let query = match space.listed_sizes() {
            Some(_) => query.with_listed_space(space.digest()),
            None => query.with_space(space.digest()),
        };
        let mut brief = Brief::new(query.kernel(), space);
        brief.limits = query.limits();
        brief.is_guarded = !query.is_unguarded();
        brief.checks = runner.checks();
        brief.is_gpu = !query.target().is_software();
        // Most applications open a device of wgpu with its default limits.
        let is_wgpu = !matches!(query.target().api, Api::OpenCL | Api::Cuda | Api::Other);
        brief.portable_limits = is_wgpu.then_some(WorkgroupLimits::WEBGPU);
        Self { query, brief, runner, conditions: None, ordinal: 0, is_unverified: false }
    }

    /// Tries only configurations whose workgroups cover the work items exactly, for a kernel that
    /// does not check its bounds.
    pub fn unguarded(mut self) -> Self {
        self.brief.is_guarded = false;
        Self { query: self.query.unguarded(), ..self }
    }

    /// Adds a rule that no restriction can express. `obstacle` says why a configuration is not worth
    /// building, if it is not. It is asked of thousands, so it must be quick.
    pub fn rule_out(
        mut self,
        obstacle: impl Fn(&Configuration) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.brief.rule_out(obstacle);
        self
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
    /// stale or passed over, and a journal with other checks is void.
    #[doc(hidden)]
    pub fn with_checks(self, checks: Digest) -> Self {
        let conditions = self.conditions.or(Some(checks));
        Self { query: self.query.with_checks(checks), conditions, ..self }
    }

    /// Stands for what its preprocessor prints. A record of another text is stale.
    #[doc(hidden)]
    pub fn with_printed(self, printed: Option<Digest>) -> Self {
        Self { query: self.query.with_printed(printed), ..self }
    }

    /// Stands for the kernel's arguments. Jobs with other inputs have records and journals of their
    /// own, and neither answer for each other nor refute each other.
    #[doc(hidden)]
    pub fn with_inputs(self, inputs: Inputs) -> Self {
        Self { query: self.query.with_inputs(inputs), ..self }
    }

    /// Says which spec it is the job of.
    #[doc(hidden)]
    pub fn with_family(self, family: Arc<Family>) -> Self {
        let problem = self.space().problem().clone();
        Self { query: self.query.with_family(family, problem), ..self }
    }

    /// Whether its default, if it needs one, can be launched.
    #[doc(hidden)]
    pub fn can_launch_default(&self) -> bool {
        Search::default_of(self.brief.clone()).is_ok()
    }

    /// Voids a journal by this digest in place of the checks. It may leave out whatever changes no
    /// trial's time or verdict, such as the default.
    #[doc(hidden)]
    pub fn with_journal_conditions(self, conditions: Digest) -> Self {
        Self { conditions: Some(conditions), ..self }
    }

    /// Sets what errors say that they are about, which is otherwise the kernel's name.
    pub fn with_subject(mut self, subject: impl Into<String>) -> Self {
        self.brief.subject = subject.into();
        self
    }

    /// Adds to what the outcome of a search tells the user.
    #[doc(hidden)]
    pub fn with_notes(mut self, notes: Vec<String>) -> Self {
        self.brief.notes.extend(notes);
        self
    }

    /// Says that the runner survives a crash, and gives up on a build or a launch after `timeout`. A
    /// search with a longer one tries again what an earlier one gave up on.
    pub fn contained(mut self, timeout: std::time::Duration) -> Self {
        self.brief.timeout = Some(timeout);
        self
    }

    /// Says which of several identical cards this is, counting from 0, so that they do not wait for
    /// each other. It is needed only if the target has neither a UUID nor a PCI address.
    pub fn with_ordinal(self, ordinal: usize) -> Self {
        Self { ordinal, ..self }
    }

    /// Changes what the engine is told of it.
    #[doc(hidden)]
    pub fn with_brief(mut self, change: impl FnOnce(&mut Brief)) -> Self {
        change(&mut self.brief);
        self
    }

    /// The same job, with a type that does not tell how it is run.
    #[doc(hidden)]
    pub fn boxed(self) -> Job<Box<dyn Executor + Send>>
    where
        R: Send + 'static,
    {
        let Self { query, brief, runner, conditions, ordinal, is_unverified } = self;
        Job { query, brief, runner: Box::new(runner), conditions, ordinal, is_unverified }
    }

    /// What the answer is filed under.
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// What is tried.
    pub fn space(&self) -> &Space {
        &self.brief.space
    }

    pub(crate) fn check_names(&self) -> Result<(), Error> {
        let names: BTreeSet<_> = self.space().params().map(|(name, _)| name).collect();
        if self.query.param_names().eq(names) {
            return Ok(());
        }
        let cause = "its query and its space name different parameters";
        Err(Error::new(ErrorKind::Space, &self.brief.subject, cause))
    }

    pub(crate) fn verifies(&self) -> bool {
        self.brief.checks.is_some()
    }

    /// Whether anything can vouch for another configuration than the default, or the caller does.
    pub(crate) fn may_replace_default(&self) -> bool {
        self.is_unverified || self.verifies()
    }

    /// Whether `configuration` is one that this job could have chosen.
    pub(crate) fn permits(&self, configuration: &Configuration) -> bool {
        self.space().contains(configuration)
            && self.brief.obstacle(configuration).is_none()
            && self.query.accepts(configuration.workgroup_size)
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
            .field("space", &self.brief.space)
            .finish_non_exhaustive()
    }
}
