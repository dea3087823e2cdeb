//! Tells the records of a spec as it is now from all others.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use gpu_tuner::Error;
use hwid_core::{Params, WorkgroupLimits};
use tuner_cache::{Bundle, Query, Record, TunerCache, internal, named_target};

use super::Shipped;
use super::shipment::owners;
use crate::Sweep;
use crate::spec::Posed;

pub(crate) struct SpecVersion<'a> {
    sweep: &'a Sweep,
    first: Arc<Posed>,
    kernel: String,
    /// `None` at a problem where the spec cannot be read.
    by_problem: HashMap<Params, Option<(Arc<Posed>, Query)>>,
}

impl<'a> SpecVersion<'a> {
    pub(crate) fn new(sweep: &'a Sweep) -> Result<Self, Error> {
        let mut read = sweep.problems().iter().map(|problem| sweep.posed(problem));
        let first =
            read.find(Result::is_ok).unwrap_or_else(|| sweep.posed(&sweep.problems()[0]))?;
        let kernel = query_on_any_gpu(&first)?.kernel().into();
        Ok(Self { sweep, first, kernel, by_problem: HashMap::new() })
    }

    /// The query of this spec that `record` answers on its own GPU, if there is one.
    pub(crate) fn query_of(&mut self, record: &Record) -> Option<&Query> {
        let (sweep, own) = (self.sweep, record.problem());
        // An earlier release's record without parameters does not say which problem it is of.
        let problems = match record.params.is_empty() && own.is_empty() {
            true => sweep.problems(),
            false if own.names().eq(self.first.problem().names()) => std::slice::from_ref(own),
            false => return None,
        };
        let answered = problems.iter().find(|&problem| {
            let posed = self.by_problem.entry(problem.clone()).or_insert_with(|| {
                let posed = sweep.posed(problem).ok()?;
                Some((posed.clone(), query_on_any_gpu(&posed).ok()?))
            });
            posed.as_ref().is_some_and(|(posed, query)| {
                query.key() == record.key()
                    && record.may_be_for(query)
                    && posed.permits(WorkgroupLimits::NONE, &record.configuration())
            })
        })?;
        self.by_problem[answered].as_ref().map(|(_, query)| query)
    }

    /// The spec at the first problem where it can be read.
    pub(crate) fn posed(&self) -> &Arc<Posed> {
        &self.first
    }

    pub(crate) fn file_name(&self) -> &str {
        &self.first.family.spec
    }

    /// Whether `record` is of a source with the name of this spec's.
    pub(crate) fn has_source_of(&self, record: &Record) -> bool {
        record.kernel.split(':').next() == self.kernel.split(':').next()
    }

    /// Whether the spec asks for `problem`, or for others that its winner could serve.
    fn is_about(&self, problem: &Params) -> bool {
        problem.is_empty()
            || self.first.family.covers(problem)
            || self.sweep.problems().contains(problem)
    }

    /// How many of `records` answer this spec, although `cache` has refuted them.
    pub(crate) fn count_refuted<'r>(
        &mut self,
        records: impl Iterator<Item = &'r Record>,
        cache: &TunerCache,
    ) -> usize {
        let own = records.filter(|record| self.query_of(record).is_some());
        own.filter(|record| internal::is_refuted(cache, record)).count()
    }

    pub(crate) fn summary(&mut self, bundle: &Bundle) -> Shipped {
        let (mut records, mut doubtful, mut outdated) = (0, 0, Vec::new());
        let mut travels_by_gpu = BTreeMap::<String, bool>::new();
        for record in bundle.records() {
            let is_wanted = self.is_about(record.problem());
            match self.query_of(record).map(|query| record.has_travellers_for(query)) {
                Some(travels) if is_wanted => {
                    records += 1;
                    doubtful += usize::from(record.provisional || !record.verified);
                    *travels_by_gpu.entry(record.target().name.clone()).or_default() |= travels;
                }
                Some(_) => {}
                None => {
                    let has_its_name =
                        |owner: &str| owner.rsplit('/').next() == Some(self.file_name());
                    if self.has_source_of(record) && owners(record).any(has_its_name) {
                        outdated.push(record.target().name.clone());
                    }
                }
            }
        }
        let travels = records > 0 && travels_by_gpu.values().all(|&travels| travels);
        let shipped = Shipped {
            spec: self.sweep.name().into(),
            records,
            gpus: travels_by_gpu.into_keys().collect(),
            travels: self.first.family.varies.then_some(travels),
            outdated: outdated.len(),
            outdated_gpus: Vec::new(),
            refuted: 0,
            doubtful,
        };
        shipped.with_outdated_gpus(outdated)
    }
}

/// Neither a key nor the inputs depend on the GPU.
fn query_on_any_gpu(posed: &Arc<Posed>) -> Result<Query, Error> {
    posed.query(&named_target(""), WorkgroupLimits::NONE)
}
