//! What a search means for the cache: a new record, and a verdict on the earlier ones.

use std::borrow::Borrow;
use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use tuner_cache::{Configuration, Finalist, Record, SearchEnd, Staleness, TunerCache, internal};
use tuner_engine::Search;

use super::Session;
use crate::{Error, Executor, Failure, Outcome, Provenance, Status, Trial};

impl<R: Executor, C: Borrow<TunerCache>> Session<R, C> {
    pub(super) fn record_of(&self, search: &Search, outcome: &Outcome) -> Record {
        let mut record = Record::of_configuration(&self.job.query, outcome.configuration.clone());
        for trial in search.finalists_to_store() {
            let mut finalist = Finalist::new(
                trial.configuration.workgroup_size,
                trial.median_ns.unwrap_or_default(),
                trial.spread_ns.unwrap_or_default(),
                trial.samples,
            );
            finalist.groups = self.groups_to_store(&trial.configuration);
            finalist.memory = trial.workgroup_memory;
            finalist.score = trial.metric;
            record.finalists.push(finalist);
            if !record.params.is_empty() {
                record.finalist_params.push(trial.configuration.params);
            }
        }
        record.groups = self.groups_to_store(&outcome.configuration);
        record.timer = outcome.timer;
        record.metric.clone_from(&outcome.metric);
        record.l2 = outcome.l2;
        record.verified = outcome.verified;
        record.provisional = outcome.provisional;
        record.coverage = outcome.coverage;
        record.search = Some(self.tuner.options.search());
        record.restricted = self.job.space().has_restrictions();
        record
    }

    fn groups_to_store(&self, configuration: &Configuration) -> Option<[u32; 3]> {
        let space = self.job.space();
        // Work items in the query are enough to tell the workgroups of any size.
        let is_told_by_query = space.fixed_invocations() == Some(self.job.query.items());
        if space.dimensions() == 0 || is_told_by_query {
            return None;
        }
        space.dispatch(configuration).ok().map(|dispatch| dispatch.groups)
    }

    /// Stores `record`, and says so in `outcome`. `budget` is what a later tuner must exceed to try again.
    pub(super) fn store(&self, mut record: Record, outcome: &mut Outcome, budget: Duration) {
        let ran_out = record.coverage.is_some_and(|coverage| coverage.end == SearchEnd::Budget);
        record.budget = (record.provisional || ran_out).then_some(budget);
        outcome.key = Some(record.key().clone());
        outcome.topology_hash = Some(record.target().topology_hash);
        let cache = self.tuner.cache();
        outcome.not_saved = cache.insert(record).err().map(|error| error.to_string());
        let best = internal::best_record(cache, &self.job.query).map(|best| best.configuration());
        if let Some(best) = best
            && best != outcome.configuration
            && self.job.permits(&best)
        {
            let note = format!("an earlier record is more certain, so programs still get {best}");
            outcome.notes.push(note);
        }
        let staleness = self.old.as_ref().and_then(|old| old.staleness(&self.job.query));
        if staleness == Some(Staleness::Printed) {
            let note = "`preprocess` prints another source than before, although the key is the \
                        same; add what it reads to `inputs`, so that choosing and shipping notice too";
            outcome.notes.push(note.into());
        }
        if self.old.is_some() && !self.tuner.options.force {
            outcome.from = Provenance::Rechecked;
        }
    }

    /// The records that may be this job's, in the cache and in the bundle. Those of other inputs
    /// are none of its business.
    fn records(&self) -> impl Iterator<Item = Arc<Record>> {
        let all = internal::all_records(self.tuner.cache(), &self.job.query).into_iter();
        all.filter(|record| record.may_be_for(&self.job.query))
    }

    fn refute(&self, is_wrong: impl Fn(&Record) -> bool) {
        let query = &self.job.query;
        for record in self.records() {
            if !record.is_withheld_from(query) && is_wrong(&record) {
                self.tuner.refute(&record, query);
            }
        }
    }

    /// Refutes the records that were verified by a right result which has since been contradicted.
    pub(super) fn refute_those_verified_alike(&self) {
        self.refute(|record| record.was_verified_as(&self.job.query));
    }

    pub(super) fn refute_wrong_answers(&self, search: &Search) {
        self.refute(|record| has_wrong_answer(record, search));
    }

    pub(super) fn refute_after_failure(&self, error: &Error) {
        match error.source().and_then(|source| source.downcast_ref::<Failure>()) {
            // The winner was the default, or was right only in that it matched the default.
            Some(failure) if failure.is_wrong_result() => self.refute(|_| true),
            Some(Failure::ProvesNothing(_)) => self.refute_those_verified_alike(),
            _ => {}
        }
    }

    /// Passes the verdict of a finished search on to the earlier records, which may outrank its own.
    pub(super) fn review_records(&self, search: &Search, outcome: &Outcome) {
        if !outcome.verified {
            let is_wrong = |trial: &Trial| trial.status == Status::WrongResult;
            if self.job.verifies() && outcome.trials.iter().any(is_wrong) {
                self.refute_those_verified_alike();
            }
            return;
        }
        for record in self.records().filter(|record| record.refuted) {
            let winner = record.configuration();
            let has_passed = |trial: &Trial| trial.verified && trial.configuration == winner;
            if outcome.trials.iter().any(has_passed)
                && !has_wrong_answer(&record, search)
                && let Err(error) = internal::reinstate(self.tuner.cache(), &record)
            {
                log::warn!("the record whose winner is {winner} passes, but stays marked: {error}");
            }
        }
    }
}

/// A finalist is an answer too, for a caller who cannot use the winner.
fn has_wrong_answer(record: &Record, search: &Search) -> bool {
    search.has_shown_wrong(&record.configuration())
        || record.timings().any(|(finalist, _)| search.has_shown_wrong(&finalist))
}
