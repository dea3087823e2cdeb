//! Chooses among a table's travellers at a problem that was never tuned.
//!
//! Each tuned problem gives each traveller the logarithm of its slowdown there, weighted by one over
//! the fourth power of the distance between the logarithms of the figures. The lowest sum wins.
//!
//! Selectors repeat this in four languages, whose logarithms differ in their last digits. So losses are
//! whole numbers, and sums are compared as 32-bit floats.

use hwid_core::{Configuration, ParamValue, Params, WorkgroupLimits};

use crate::internal::{Family, Traveller};
use crate::records::travel::TableId;
use crate::{Choice, Origin, Record};

/// The loss of a traveller that cannot be launched at a tuned problem, unless another's is greater.
const LOSS_IF_ABSENT: f64 = DOUBLING;
/// The loss of a traveller that takes twice the best time.
const DOUBLING: f64 = 1000.0;
/// Keeps the weight of a problem at no distance finite.
const LEAST_SQUARED_DISTANCE: f64 = 1e-12;

/// A sweep's table, in the form that a vote needs.
#[derive(Debug)]
pub struct TravelTable {
    pub(crate) id: TableId,
    /// The largest workgroup that its searches were allowed.
    pub(crate) max_invocations: u32,
    travellers: Vec<Configuration>,
    voters: Vec<Voter>,
}

/// A tuned problem. Its lists are in the order of the travellers.
#[derive(Debug)]
struct Voter {
    problem: Params,
    point: Point,
    losses: Vec<f64>,
    memory: Vec<Option<u32>>,
}

/// A problem's figures, in the order of their names.
#[derive(Debug)]
struct Point {
    /// The base 2 logarithm of each number.
    logs: Vec<f64>,
    /// The others. They have no distance, so they must be equal.
    labels: Vec<ParamValue>,
}

impl Point {
    fn of(problem: &Params) -> Self {
        let (mut logs, mut labels) = (Vec::new(), Vec::new());
        // Below 1 it goes on as a straight line, since a figure may be 0 or negative.
        let log = |number: f64| if number >= 1.0 { number.log2() } else { number - 1.0 };
        for (_, value) in problem.iter() {
            match value {
                ParamValue::Integer(number) => logs.push(log(*number as f64)),
                ParamValue::Float(number) => logs.push(log(*number)),
                label => labels.push(label.clone()),
            }
        }
        Self { logs, labels }
    }

    fn weight_at(&self, other: &Self) -> f64 {
        let squared: f64 = self.logs.iter().zip(&other.logs).map(|(a, b)| (a - b) * (a - b)).sum();
        let squared = squared.max(LEAST_SQUARED_DISTANCE);
        1.0 / (squared * squared)
    }

    fn is_at_least(&self, other: &Self) -> bool {
        self.logs.iter().zip(&other.logs).all(|(own, other)| own >= other)
    }
}

impl TravelTable {
    /// `records` have the rows of the table `id`, and are in the order of their problems.
    pub(crate) fn new(id: TableId, records: &[&Record]) -> Self {
        let listed = |record: &Record, wanted: &Configuration| -> Option<Traveller> {
            let mut all = record.row.as_ref()?.travellers.iter();
            all.find(|each| each.configuration == *wanted).cloned()
        };
        let first_row = records.first().and_then(|first| first.row.as_ref());
        let travellers: Vec<_> = (first_row.iter().flat_map(|row| &row.travellers))
            .map(|each| each.configuration.clone())
            .filter(|each| records.iter().all(|record| listed(record, each).is_some()))
            .collect();

        let mut voters = Vec::new();
        for record in records {
            let row: Vec<_> = travellers.iter().filter_map(|each| listed(record, each)).collect();
            let memory = row.iter().map(|each| each.memory).collect();
            let problem = record.problem().clone();
            voters.push(Voter {
                point: Point::of(&problem),
                problem,
                losses: losses(&row),
                memory,
            });
        }
        let max_invocations = records.first().map_or(0, |first| first.max_invocations);
        Self { id, max_invocations, travellers, voters }
    }

    /// How many travellers it has.
    pub(crate) fn len(&self) -> usize {
        self.travellers.len()
    }

    /// The best traveller that can be launched at `problem`, and that `permits` accepts.
    pub(crate) fn choose(
        &self,
        family: &Family,
        problem: &Params,
        limits: WorkgroupLimits,
        permits: &dyn Fn(&Configuration) -> bool,
    ) -> Option<Choice> {
        let point = Point::of(problem);
        let mut voters =
            self.voters.iter().filter(|each| each.point.labels == point.labels).peekable();
        voters.peek()?;
        let mut sums = vec![0.0; self.travellers.len()];
        for voter in voters {
            let weight = voter.point.weight_at(&point);
            for (sum, loss) in sums.iter_mut().zip(&voter.losses) {
                *sum += weight * loss;
            }
        }
        // The first nearly always serves, so the rest are not sorted.
        let mut ranking = std::iter::from_fn(|| {
            let left = (0..sums.len()).filter(|&at| sums[at] != f64::INFINITY);
            let best = left.min_by(|&a, &b| (sums[a] as f32).total_cmp(&(sums[b] as f32)))?;
            sums[best] = f64::INFINITY;
            Some(best)
        });

        ranking.find_map(|at| {
            let traveller = &self.travellers[at];
            let (workgroup_size, groups) = family.rules.place(problem, traveller, limits)?;
            let configuration = Configuration { workgroup_size, params: traveller.params.clone() };
            let choice = Choice {
                configuration,
                groups,
                origin: Origin::NearbyProblem,
                staleness: None,
                is_runner_up: false,
                reason: None,
            };
            let is_below = |ceiling: &&Voter| {
                ceiling.point.labels == point.labels && ceiling.point.is_at_least(&point)
            };
            let fits = self.ceilings(at, limits).is_none_or(|all| all.iter().any(is_below));
            let is_usable = fits && permits(&choice.configuration);
            is_usable.then_some(choice)
        })
    }

    /// Workgroup memory that grows with the problem is known to fit only below a problem where it does.
    /// These are such problems. It is `None` if the traveller's memory fits at all of them alike.
    fn ceilings(&self, at: usize, limits: WorkgroupLimits) -> Option<Vec<&Voter>> {
        let known = || self.voters.iter().filter_map(|voter| Some((voter, voter.memory[at]?)));
        let (_, first) = known().next()?;
        let is_constant = || known().all(|(_, bytes)| bytes == first);
        if limits.max_memory == u32::MAX || (first <= limits.max_memory && is_constant()) {
            return None;
        }
        let fitting = known().filter(|(_, bytes)| *bytes <= limits.max_memory);
        Some(fitting.map(|(voter, _)| voter).collect())
    }

    /// The tuned problems.
    pub fn problems(&self) -> impl Iterator<Item = &Params> {
        self.voters.iter().map(|voter| &voter.problem)
    }

    /// What a vote within `limits` needs to know of each traveller.
    pub fn standings(&self, limits: WorkgroupLimits) -> impl Iterator<Item = Standing<'_>> {
        self.travellers.iter().enumerate().map(move |(at, configuration)| Standing {
            configuration,
            losses: self.voters.iter().map(|voter| voter.losses[at] as u32).collect(),
            ceilings: (self.ceilings(at, limits))
                .map(|voters| voters.iter().map(|voter| &voter.problem).collect()),
        })
    }
}

/// One traveller's column of a table.
#[derive(Debug)]
pub struct Standing<'a> {
    /// As it won.
    pub configuration: &'a Configuration,
    /// At each tuned problem, in thousandths of a doubling of the best time.
    pub losses: Vec<u32>,
    /// If there is such a list, it serves only problems that are no larger than one of these.
    pub ceilings: Option<Vec<&'a Params>>,
}

fn losses(row: &[Traveller]) -> Vec<f64> {
    let log_time =
        |each: &Traveller| each.score.or(each.median_ns.map(|ns| ns.max(1) as f64)).map(f64::log2);
    let best = row.iter().filter_map(log_time).fold(f64::INFINITY, f64::min);
    let loss = |each: &Traveller| log_time(each).map(|own| ((own - best) * DOUBLING).round());
    let if_absent = row.iter().filter_map(loss).fold(LOSS_IF_ABSENT, f64::max);
    row.iter().map(|each| loss(each).unwrap_or(if_absent)).collect()
}
