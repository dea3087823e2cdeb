//! A spec at one problem as the cache sees it, whether or not it has a kernel.

use std::sync::Arc;

use gpu_tuner::plan::{Argument, Contents};
use gpu_tuner::{Error, ErrorKind};
use hwid_core::{Api, Configuration, Params, Target, WorkgroupLimits};
use tuner_cache::internal::{self, Family};
use tuner_cache::{Choice, Miss, Program, Query, TunerCache};
use tuner_space::{Space, Unlaunchable};

use super::family::{SpecRules, family, program_without_source};
use super::{Outline, Snapshot, Spec};
use crate::Language;

#[derive(Debug)]
pub(crate) struct Posed {
    outline: Outline,
    /// `None` if it has no source.
    spec: Option<Spec>,
    program: Program,
    pub family: Arc<Family>,
    pub rules: Arc<SpecRules>,
}

impl Posed {
    pub(super) fn of_spec(spec: Spec) -> Result<Arc<Self>, Error> {
        let program = spec.program()?;
        let (family, rules) =
            family(&spec.snapshot, spec.space(), &program, spec.plan.reference.as_ref())?;
        Ok(Arc::new(Self {
            outline: spec.outline.clone(),
            spec: Some(spec),
            program,
            family,
            rules,
        }))
    }

    /// The spec needs none of its data files.
    pub(super) fn of_snapshot(snapshot: Snapshot) -> Result<Arc<Self>, Error> {
        let raw = snapshot.document().parse()?;
        if raw.source.is_some() {
            return Self::of_spec(Spec::from_snapshot(Snapshot {
                may_lack_data: true,
                ..snapshot
            })?);
        }
        let outline = Outline::new(snapshot.document(), &raw, &snapshot.problem)?;
        if !outline.space().has_params() && !outline.space().searches_size() {
            let cause = "it has neither a `source` nor `[params]`, so there is nothing to choose";
            return Err(snapshot.document().error(cause));
        }
        let program = program_without_source(&snapshot)?;
        let (family, rules) = family(&snapshot, outline.space(), &program, None)?;
        Ok(Arc::new(Self { outline, spec: None, program, family, rules }))
    }

    #[cfg(feature = "run")]
    pub(crate) fn spec(&self) -> Option<&Spec> {
        self.spec.as_ref()
    }

    pub(crate) fn space(&self) -> &Space {
        self.outline.space()
    }

    pub(crate) fn problem(&self) -> &Params {
        self.space().problem()
    }

    pub(crate) fn query(
        self: &Arc<Self>,
        target: &Target,
        limits: WorkgroupLimits,
    ) -> Result<Query, Error> {
        let mut target = target.clone();
        let is_cuda = self.spec.as_ref().is_some_and(|spec| spec.language() == Language::Cuda);
        // A GPU that is known by name alone has no API, but CUDA's keys have a form of their own.
        if is_cuda && target.api == Api::Other {
            target.api = Api::Cuda;
        }
        let (tunable, posed) =
            (gpu_tuner::tunable(self.program.clone(), self.space()), self.clone());
        let mut query = Query::for_tunable(&target, &tunable, limits)
            .with_space(self.space().digest())
            .with_family(self.family.clone(), self.problem().clone())
            .with_hint_filter(move |configuration| posed.permits(limits, configuration));
        let Some(spec) = &self.spec else { return Ok(query) };

        query = query.with_inputs(spec.inputs().map_err(|cause| spec.error(cause))?);
        // The checks cover every data file, and on CUDA the compiler's version too.
        if !is_cuda && let Ok(digests) = spec.digests() {
            query = query.recognizing(digests.checks);
        }
        Ok(if spec.plan.is_guarded { query } else { query.unguarded() })
    }

    /// Whether this spec could have chosen `configuration`, as far as that is known with no device.
    pub(crate) fn permits(&self, limits: WorkgroupLimits, configuration: &Configuration) -> bool {
        self.space().contains(configuration) && self.obstacle(limits, configuration).is_none()
    }

    /// Why `configuration` cannot be launched, if that is known with no device.
    fn obstacle(&self, limits: WorkgroupLimits, configuration: &Configuration) -> Option<String> {
        if let Err(cause) = self.groups(limits, configuration) {
            return Some(cause.to_string());
        }
        let plan = &self.spec.as_ref()?.plan;
        for step in &plan.steps {
            let own = step.arguments.iter().map(|&position| &plan.arguments[position]);
            let local =
                own.filter(|each| is_local(each)).filter_map(|each| each.at(configuration).ok());
            let bytes = local.map(|each| each.len).fold(0, u64::saturating_add);
            if bytes > limits.max_memory.into() {
                let most = limits.max_memory;
                return Some(format!(
                    "it needs {bytes} bytes of workgroup memory, past the limit of {most}"
                ));
            }
        }
        plan.obstacle(limits, configuration)
    }

    /// Whether any argument is workgroup memory, whose length may follow the problem.
    pub(super) fn has_local_memory(&self) -> bool {
        self.spec.iter().flat_map(|spec| &spec.plan.arguments).any(is_local)
    }

    /// The workgroups of `configuration`, if any are dispatched.
    pub(crate) fn groups(
        &self,
        limits: WorkgroupLimits,
        configuration: &Configuration,
    ) -> Result<Option<[u32; 3]>, Unlaunchable<'_>> {
        Ok(self.rules.space.place(self.problem(), configuration, limits)?.1)
    }

    /// `query` is its own.
    pub(super) fn choose(&self, cache: &TunerCache, query: &Query) -> Result<Choice, Error> {
        let limits = query.limits();
        let mut choice = match cache.look_up(query, |each| self.permits(limits, each)) {
            Ok(choice) => choice,
            Err(reason) => self.default(cache, query, reason)?,
        };
        choice.groups = self.groups(limits, &choice.configuration).ok().flatten();
        Ok(choice)
    }

    /// The first configuration that agrees with `default`, can be launched, and is not known to fail.
    fn default(&self, cache: &TunerCache, query: &Query, reason: Miss) -> Result<Choice, Error> {
        let (space, limits) = (self.space(), query.limits());
        let subject = match self.problem() {
            problem if problem.is_empty() => self.outline.name().to_owned(),
            problem => format!("{} at {problem}", self.outline.name()),
        };
        let objection = |configuration: &Configuration| {
            if reason == Miss::NothingTravels
                && internal::has_failed_elsewhere(cache, query, configuration)
            {
                return Some(
                    "has failed at another problem, so the spec lacks a restriction".into(),
                );
            }
            self.obstacle(limits, configuration).map(|cause| format!("cannot run: {cause}"))
        };
        // Its size is not fitted to the device, since the kernel may be wrong at any that was not listed.
        let chosen = |configuration: Configuration| {
            let mut choice = Choice::of_default(query, configuration.clone(), reason);
            choice.configuration = configuration;
            choice
        };
        let default = self.outline.default(&subject)?;
        let Some(cause) = objection(&default) else { return Ok(chosen(default)) };

        let leaves_some_open = space.default_params().names().len() < space.params().len();
        if leaves_some_open && let Ok(grid) = space.enumerate(&[]) {
            let mut others = grid.defaults().map(|index| grid.configuration(index));
            if let Some(other) = others.find(|other| objection(other).is_none()) {
                return Ok(chosen(other));
            }
        }
        let cause = format!("nothing stored answers, and the default {default} {cause}");
        Err(Error::new(ErrorKind::Space, subject, cause))
    }
}

fn is_local(argument: &Argument) -> bool {
    matches!(argument.contents, Contents::Local)
}
