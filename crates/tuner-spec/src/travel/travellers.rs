//! What comparing a sweep's winners has shown, in the form that reports have it.

use std::borrow::BorrowMut;
use std::collections::BTreeMap;

use hwid_core::Params;
use tuner_cache::Metric;
use tuner_cache::internal::Traveller;

use super::Tour;
use crate::{Report, ReportedTraveller};

/// The winners of a sweep that may serve other problems, with their times at the tuned ones.
#[derive(Clone, Debug, Default)]
pub struct Travellers {
    /// Sentences for the user, such as which restriction the spec seems to lack.
    pub notes: Vec<String>,
    rows: BTreeMap<Params, Vec<ReportedTraveller>>,
}

impl Travellers {
    pub(super) fn new<'a>(
        tour: &Tour,
        rows: impl Iterator<Item = (&'a Params, &'a [Traveller])>,
        metric: Option<&Metric>,
        notes: Vec<String>,
    ) -> Self {
        let has_size = tour.posed.space().has_size();
        let reported = |problem: &Params, traveller: &Traveller| {
            let placed = tour.at(problem, &traveller.configuration);
            let configuration = placed.unwrap_or_else(|| traveller.configuration.clone());
            ReportedTraveller {
                params: configuration.params,
                workgroup_size: has_size.then_some(configuration.workgroup_size),
                median_ns: traveller.median_ns,
                value: traveller.score.zip(metric).map(|(score, metric)| metric.value(score)),
            }
        };
        let rows = rows.map(|(problem, row)| {
            (problem.clone(), row.iter().map(|each| reported(problem, each)).collect())
        });
        Self { notes, rows: rows.collect() }
    }

    /// Gives each of the sweep's `reports` its [`travellers`](Report::travellers), and the last one the
    /// notes.
    pub fn add_to(&self, reports: &mut [impl BorrowMut<Report>]) {
        for report in reports.iter_mut().map(BorrowMut::borrow_mut) {
            report.travellers = self.rows.get(&report.problem).cloned().unwrap_or_default();
        }
        if let Some(last) = reports.last_mut() {
            last.borrow_mut().notes.extend(self.notes.iter().cloned());
        }
    }
}
