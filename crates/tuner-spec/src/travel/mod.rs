//! Finds out which winners of a sweep may serve problems that nobody tuned, and stores that table.
//!
//! A winner may *travel* if it is right at every tuned problem where it can be launched, and at a few
//! awkward ones.

#[cfg(feature = "run")]
mod awkward;
#[cfg(feature = "run")]
mod device;
mod diagnosis;
mod evidence;
mod travellers;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use evidence::Contender;
use gpu_tuner::{Error, Trial};
use hwid_core::{Configuration, Params, WorkgroupLimits};
pub use travellers::Travellers;
use tuner_cache::internal::{self, Traveller};
use tuner_cache::{Query, Record, TunerCache};

use crate::Sweep;
use crate::spec::{Posed, wgsl};

/// Each is built and checked at every problem, and a few already give nearly all of the gain.
const MOST_CONTENDERS: usize = 12;

/// Where configurations are tried: on a device, or in a recording.
pub(crate) trait Venue {
    /// Whether a configuration must be seen right at some untuned problem.
    const NEEDS_AWKWARD: bool;

    /// What the spec is filed under at `problem`.
    fn query(&mut self, problem: &Params) -> Result<Query, Error>;

    /// Gets ready to try these.
    fn admit(&mut self, contenders: &[Contender], tuned: &[TunedProblem]) -> Result<(), Error>;

    /// The defaults that fail at a tuned problem, and that its tuning has therefore passed over. From
    /// now on, so does every try.
    fn pass_over_defaults(
        &mut self,
        _: &[TunedProblem],
        _: &Tour,
    ) -> Result<Vec<Configuration>, Error> {
        Ok(Vec::new())
    }

    /// The problems that nobody tuned at which `contenders` should be verified.
    fn awkward_problems(&mut self, contenders: &[Contender], tour: &Tour) -> BTreeSet<Params>;

    /// How each of `configurations` fares at `problem`. It is `None` where nothing can say what is
    /// right. Only at a tuned problem do they need a time.
    fn try_out(
        &mut self,
        problem: &Params,
        configurations: &[Configuration],
        is_tuned: bool,
    ) -> Result<Vec<Option<Trial>>, Error>;
}

pub(crate) struct TunedProblem {
    pub problem: Params,
    query: Query,
    record: Arc<Record>,
}

/// The spec whose winners are tried, and the limits that they keep to.
pub(crate) struct Tour {
    pub posed: Arc<Posed>,
    limits: WorkgroupLimits,
}

impl Tour {
    /// `configuration` as it is launched at `problem`, if it can be.
    pub(crate) fn at(
        &self,
        problem: &Params,
        configuration: &Configuration,
    ) -> Option<Configuration> {
        let (workgroup_size, _) =
            self.posed.rules.space.place(problem, configuration, self.limits).ok()?;
        Some(Configuration { workgroup_size, params: configuration.params.clone() })
    }

    /// Tries each contender that can be launched at `problem`.
    fn visit(
        &self,
        venue: &mut impl Venue,
        contenders: &mut [Contender],
        problem: &Params,
        is_tuned: bool,
    ) -> Result<(), Error> {
        let worth_trying = contenders.iter_mut().filter(|each| each.is_worth_trying());
        let (tried, configurations): (Vec<_>, Vec<_>) = worth_trying
            .filter_map(|each| self.at(problem, &each.configuration).map(|placed| (each, placed)))
            .unzip();
        if tried.is_empty() {
            return Ok(());
        }
        let trials = venue.try_out(problem, &configurations, is_tuned)?;
        for (contender, trial) in tried.into_iter().zip(trials) {
            contender.note(problem, trial, is_tuned);
        }
        Ok(())
    }
}

/// Makes the table of `sweep`, unless its records have it already.
pub(crate) fn find_travellers<V: Venue>(
    sweep: &Sweep,
    cache: &TunerCache,
    venue: &mut V,
) -> Result<Travellers, Error> {
    let Some(posed) = sweep.problems().iter().find_map(|problem| sweep.posed(problem).ok()) else {
        return Ok(Travellers::default());
    };
    if !posed.family.varies || !posed.rules.verifies || is_unknown_where_checks_hold(&posed) {
        return Ok(Travellers::default());
    }
    cache.refresh();
    let asked = sweep.problems().iter().filter(|problem| posed.family.covers(problem));
    let asked: BTreeSet<_> = asked.cloned().collect();
    let Some(any) = asked.iter().find_map(|problem| venue.query(problem).ok()) else {
        return Ok(Travellers::default());
    };
    let mut known = asked.clone();
    known.extend(internal::tuned_problems(cache, &any));
    let (mut tuned, mut untuned) = (Vec::new(), BTreeSet::new());
    for problem in known {
        match tuned_problem(&problem, asked.contains(&problem), cache, venue) {
            Some(found) => tuned.push(found),
            // Its tuning may have shown a winner wrong, so it is tried like an awkward one.
            None => _ = untuned.insert(problem),
        }
    }
    let Some(first) = tuned.first() else { return Ok(Travellers::default()) };
    let records: Vec<_> = tuned.iter().map(|each| &*each.record).collect();
    let metric = first.record.metric.as_ref();
    let tour = Tour { posed, limits: first.query.limits() };
    if untuned.is_disjoint(&asked) && internal::have_table(cache, &first.query, &records) {
        let rows = tuned.iter().map(|each| (&each.problem, each.record.travellers()));
        return Ok(Travellers::new(&tour, rows, metric, Vec::new()));
    }

    let mut contenders = contenders(&tuned, &tour);
    let winners = contenders.len();
    venue.admit(&contenders, &tuned)?;
    let mut excluded = venue.pass_over_defaults(&tuned, &tour)?;
    if V::NEEDS_AWKWARD {
        contenders.extend(unproven_default(&contenders, &tuned, &excluded, &tour));
    }
    for each in &tuned {
        tour.visit(venue, &mut contenders, &each.problem, true)?;
    }
    let is_untuned = |problem: &Params| tuned.iter().all(|each| each.problem != *problem);
    untuned.extend(venue.awkward_problems(&contenders, &tour).into_iter().filter(is_untuned));
    for problem in &untuned {
        tour.visit(venue, &mut contenders, problem, false)?;
    }

    // The default is tried only to find out whether it fails.
    if contenders.get(winners).is_some_and(|default| !default.has_failed()) {
        contenders.pop();
    }
    let notes = diagnosis::notes(&contenders, &tour, venue);
    let failed = contenders.iter().filter(|each| each.has_failed());
    excluded.retain(|default| failed.clone().all(|each| each.configuration != *default));
    excluded.extend(failed.map(|each| each.configuration.clone()));
    contenders.retain(|each| each.may_travel(V::NEEDS_AWKWARD));
    let row_at = |each: &TunedProblem| contenders.iter().map(|own| own.at(&each.problem)).collect();
    let rows: Vec<Vec<Traveller>> = tuned.iter().map(row_at).collect();
    let by_problem = tuned.iter().zip(&rows).map(|(each, row)| (&each.problem, &row[..]));
    let mut travellers = Travellers::new(&tour, by_problem, metric, notes);

    let to_store =
        tuned.iter().zip(rows).map(|(each, row)| (&each.query, each.record.clone(), row));
    if let Err(error) = internal::store_table(cache, to_store.collect(), &excluded) {
        travellers.notes.push(format!("its table of winners was not saved: {error}"));
    }
    Ok(travellers)
}

/// A winner serves only where the default that it was checked against can run. For an unguarded shader,
/// that depends on its own size.
fn is_unknown_where_checks_hold(posed: &Posed) -> bool {
    posed.spec().and_then(|spec| spec.plan()).is_some_and(|plan| {
        wgsl::starts_from_own_size(plan)
            && posed.rules.own_size.is_none()
            && !plan.is_guarded
            && plan.reference.is_none()
    })
}

/// `None` if `problem` has no record that could take a row of the table.
fn tuned_problem(
    problem: &Params,
    is_asked: bool,
    cache: &TunerCache,
    venue: &mut impl Venue,
) -> Option<TunedProblem> {
    let query = venue.query(problem).ok()?;
    let record = internal::best_record(cache, &query)?;
    // A stale record at another problem may be another spec's, and have a row of that one's table.
    let is_own = is_asked || record.staleness(&query).is_none();
    is_own.then(|| TunedProblem { problem: problem.clone(), query, record })
}

/// The default serves wherever no winner does. With a reference, it can be found wrong too.
fn unproven_default(
    winners: &[Contender],
    tuned: &[TunedProblem],
    failed: &[Configuration],
    tour: &Tour,
) -> Option<Contender> {
    tour.posed.spec()?.plan()?.reference.as_ref()?;
    let default_at =
        |each: &TunedProblem| tour.posed.default_at(&each.problem, tour.limits, failed);
    let (default, _) = tuned.iter().find_map(default_at)?;
    let is_winner = |each: &Contender| tour.posed.family.is_same(&each.configuration, &default);
    (!winners.iter().any(is_winner)).then(|| Contender::new(default))
}

/// The winners, each once. Of too many, those that win most stay, and others spread over the problems.
fn contenders(tuned: &[TunedProblem], tour: &Tour) -> Vec<Contender> {
    let is_size_searched = tour.posed.space().searches_size();
    let mut winners: Vec<(Configuration, usize)> = Vec::new();
    for TunedProblem { record, problem, .. } in tuned {
        let winner = record.configuration();
        let is_same = |other: &Configuration| {
            other.params == winner.params && (!is_size_searched || *other == winner)
        };
        match winners.iter_mut().find(|(other, _)| is_same(other)) {
            Some((_, wins)) => *wins += 1,
            None if tour.at(problem, &winner).is_some() => winners.push((winner, 1)),
            None => {}
        }
    }
    // Counting with the bits reversed takes every eighth before every fourth, and so on.
    let mut ranked: Vec<_> = winners.into_iter().enumerate().collect();
    ranked.sort_by_key(|(at, (_, wins))| (Reverse(*wins), at.reverse_bits()));
    let kept = ranked.into_iter().take(MOST_CONTENDERS);
    kept.map(|(_, (winner, _))| Contender::new(winner)).collect()
}
