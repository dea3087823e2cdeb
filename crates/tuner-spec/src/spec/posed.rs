//! A spec at one problem as the cache sees it, whether or not it has a kernel.

use std::sync::Arc;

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
            family(&spec.snapshot, spec.space(), &program, spec.plan().map(Arc::as_ref))?;
        let mut outline = spec.outline.clone();
        if let Some(size) = rules.own_size {
            outline.space = outline.space.with_default_size(size);
        }
        Ok(Arc::new(Self { outline, spec: Some(spec), program, family, rules }))
    }

    /// The spec needs none of its data files.
    pub(super) fn of_snapshot(snapshot: Snapshot) -> Result<Arc<Self>, Error> {
        let raw = snapshot.document().parse()?;
        if raw.can_run() {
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

    pub(crate) fn spec(&self) -> Option<&Spec> {
        self.spec.as_ref()
    }

    /// As they were written.
    pub(crate) fn build_options(&self) -> &str {
        let kernel = self.spec.as_ref().and_then(|spec| spec.kernel().ok());
        kernel.map_or("", |kernel| &kernel.build_options)
    }

    /// Stands for its kernel or its program.
    pub(crate) fn fingerprint(&self) -> hwid_core::Digest {
        self.program.fingerprint()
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
        let is_cuda =
            self.spec.as_ref().is_some_and(|spec| spec.language() == Some(Language::Cuda));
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
        Ok(if spec.plan().is_none_or(|plan| plan.is_guarded) { query } else { query.unguarded() })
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
        self.spec.as_ref()?.plan()?.obstacle(limits, configuration)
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
        match cache.look_up(query, |each| self.permits(limits, each)) {
            Ok(mut choice) => {
                choice.groups = self.groups(limits, &choice.configuration).ok().flatten();
                Ok(choice)
            }
            Err(reason) => {
                let failed = self.unsafe_defaults(cache, query, self.problem());
                match self.default_at(self.problem(), limits, &failed) {
                    Some((default, groups)) => Ok(Choice::exactly(default, groups, reason)),
                    None => self.explain_or_find_default(limits, &failed, reason),
                }
            }
        }
    }

    /// What may not be the default at `problem`.
    pub(super) fn unsafe_defaults(
        &self,
        cache: &TunerCache,
        query: &Query,
        problem: &Params,
    ) -> Vec<Configuration> {
        match self.family.covers(problem) {
            true => internal::failed_anywhere(cache, query),
            false => Vec::new(),
        }
    }

    /// The first configuration that agrees with `default`, can be launched at `problem`, and is none of
    /// those that have `failed`. It comes with its workgroups.
    ///
    /// Its size is not fitted to the device, since the kernel may be wrong at any that was not listed.
    pub(crate) fn default_at(
        &self,
        problem: &Params,
        limits: WorkgroupLimits,
        failed: &[Configuration],
    ) -> Option<(Configuration, Option<[u32; 3]>)> {
        self.rules.space.first_default(problem, limits, &|each| !self.is_among(each, failed))
    }

    fn is_among(&self, configuration: &Configuration, others: &[Configuration]) -> bool {
        others.iter().any(|other| self.family.is_same(other, configuration))
    }

    /// The space's own search for its default is slower, but reaches further and says what is wrong.
    fn explain_or_find_default(
        &self,
        limits: WorkgroupLimits,
        failed: &[Configuration],
        reason: Miss,
    ) -> Result<Choice, Error> {
        let subject = match self.problem() {
            problem if problem.is_empty() => self.outline.name().to_owned(),
            problem => format!("{} at {problem}", self.outline.name()),
        };
        let default = self.outline.default(&subject)?;
        let cause = match self.groups(limits, &default) {
            _ if self.is_among(&default, failed) => {
                "has failed at another problem, so the spec lacks a restriction".into()
            }
            Ok(groups) => return Ok(Choice::exactly(default, groups, reason)),
            Err(cause) => format!("cannot run: {cause}"),
        };
        let cause = format!("nothing stored answers, and the default {default} {cause}");
        Err(Error::new(ErrorKind::Space, subject, cause))
    }
}
