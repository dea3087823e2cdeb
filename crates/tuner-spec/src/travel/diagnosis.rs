//! Says why a winner may not travel, and which restriction its spec seems to lack.

use gpu_tuner::Status;
use hwid_core::text::excerpt;
use hwid_core::{ParamValue, Params};

use super::{Contender, Tour, Venue};

/// Finding a restriction takes launches, and the winners of one kernel mostly lack the same.
const MOST_DIAGNOSED: usize = 3;
/// No kernel needs a multiple of more than this.
const LARGEST_DIVISOR: i64 = 4096;
const MOST_PROBES: usize = 8;

pub(super) fn notes<V: Venue>(contenders: &[Contender], tour: &Tour, venue: &mut V) -> Vec<String> {
    let (mut notes, mut unverified) = (Vec::new(), 0);
    for contender in contenders.iter().filter(|each| !each.may_travel(V::NEEDS_AWKWARD)) {
        let is_wrong = |(_, trial): &&(Params, gpu_tuner::Trial)| trial.status != Status::Untried;
        let failures = &contender.failures;
        let Some((problem, trial)) = failures.iter().find(is_wrong).or(failures.first()) else {
            unverified += 1;
            continue;
        };
        let verdict = match trial.status {
            Status::WrongResult => "gives a wrong result",
            Status::Untried => "could not be judged",
            _ => "fails",
        };
        let detail = trial.detail.as_ref().map(|detail| format!(" ({})", excerpt(detail, 160)));
        let mut note = format!(
            "{} {verdict} at {problem}{}, so it serves only where it was verified",
            contender.configuration,
            detail.unwrap_or_default()
        );
        if notes.len() < MOST_DIAGNOSED
            && let Some(restriction) = missing_restriction(contender, tour, venue)
        {
            note +=
                &format!("; the spec seems to lack a restriction such as `{restriction}` for it");
        }
        notes.push(note);
    }
    if unverified > 0 {
        notes.push(format!(
            "{} could be verified at no untuned problem, and will not serve one; that needs a default \
             that runs there or a [reference], and a `len` for each data file that follows the problem",
            hwid_core::text::count(unverified, "winner")
        ));
    }
    notes
}

/// A condition on one figure that holds wherever `contender` was right, and nowhere that it failed.
fn missing_restriction(
    contender: &Contender,
    tour: &Tour,
    venue: &mut impl Venue,
) -> Option<String> {
    let right: Vec<_> = contender.timed.keys().chain(&contender.verified).collect();
    let judged = contender.failures.iter().filter(|(_, trial)| trial.status != Status::Untried);
    let wrong: Vec<_> = judged.map(|(problem, _)| problem).collect();
    let base = *right.first()?;
    wrong.first()?;

    let mut bound = None;
    for figure in base.names() {
        let values = |problems: &[&Params]| -> Option<Vec<i64>> {
            problems.iter().map(|problem| problem.integer(figure)).collect()
        };
        let (Some(right), Some(wrong)) = (values(&right), values(&wrong)) else { continue };
        let explains = |divisor: &i64| {
            right.iter().all(|value| value % divisor == 0)
                && wrong.iter().all(|value| value % divisor != 0)
        };
        let divisors: Vec<_> = (2..=LARGEST_DIVISOR).filter(explains).collect();
        if let Some(divisor) = least_that_holds(&divisors, base, figure, contender, tour, venue) {
            let mut params = contender.configuration.params.iter();
            let param = params.find(|(_, value)| **value == ParamValue::Integer(divisor));
            let divisor = param.map_or(divisor.to_string(), |(name, _)| name.into());
            return Some(format!("{figure} % {divisor} == 0"));
        }
        let (least, most) = (*right.iter().min()?, *right.iter().max()?);
        if wrong.iter().all(|&value| value > most) {
            bound = Some(format!("{figure} <= {most}"));
        } else if wrong.iter().all(|&value| value < least) {
            bound = Some(format!("{figure} >= {least}"));
        }
    }
    bound
}

/// The tuned problems are mostly multiples of far more than the kernel needs, so each of `divisors` is
/// tried at an odd multiple of itself. The largest holds wherever the contender was right.
fn least_that_holds(
    divisors: &[i64],
    base: &Params,
    figure: &str,
    contender: &Contender,
    tour: &Tour,
    venue: &mut impl Venue,
) -> Option<i64> {
    let (&largest, smaller) = divisors.split_last()?;
    let mut holds = |divisor: i64| {
        let problem = base.clone().with(figure, 7 * divisor);
        let placed = tour.at(&problem, &contender.configuration)?;
        let trial = venue.try_out(&problem, &[placed], false).ok()?.pop()??;
        (trial.status == Status::Ok).then_some(divisor)
    };
    Some(smaller.iter().take(MOST_PROBES).find_map(|&divisor| holds(divisor)).unwrap_or(largest))
}
