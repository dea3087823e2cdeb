//! Bayesian optimisation: a Gaussian process predicts each configuration's time, and the one with
//! the greatest expected improvement is tried next.
//!
//! It predicts the logarithm of the time. Times are capped, so that it spends nothing on how slow the slow
//! configurations are, and a failure counts as that cap. The constants were chosen on recorded spaces,
//! where the scores of those that were tried differed by about 0.01.

mod cholesky;
mod covariance;
mod features;
mod neighbours;
mod posterior;

use std::collections::HashMap;

use covariance::Covariance;
use features::{Column, Levels};
use neighbours::neighbours;
use posterior::Posterior;

use super::{Admits, Open};
use crate::Grid;

/// The model has no say until so many trials have begun, hints and the default among them.
const RANDOM_START: usize = 8;
/// Times are capped at this quantile of those so far.
const CAP: f64 = 0.4;
/// Untried configurations are taken to vary so many times as much as the capped trials do.
const PRIOR_VARIANCE: f64 = 2.0;
/// The weights are fitted again whenever the trials have grown by this factor.
const REFIT_GROWTH: f64 = 1.36;
/// With more trials than this, a step would get slow. The model is then trained on a selection,
/// and proposes a batch at a time.
const MOST_TRAINING_POINTS: usize = 256;
const FASTEST_SELECTED: usize = 128;
const OTHERS_SELECTED: usize = 64;
const TRIALS_FOR_EACH_IN_A_BATCH: usize = 16;
/// A grid up to this size is weighed whole. Of a larger one, the pool holds a random sample and
/// the neighbours of the fastest trials.
const WHOLE_POOL: usize = 20_000;
const SAMPLE: usize = 6_000;
const MOST_DRAWS: usize = 200_000;
const LEADERS: usize = 8;

#[derive(Debug)]
pub(super) struct Model {
    grid: Grid,
    columns: Vec<Column>,
    random: fastrand::Rng,
    trials: Vec<Trial>,
    /// Where in `trials` each number of the grid is.
    positions: HashMap<usize, usize>,
    covariance: Covariance,
    /// How many trials must have finished before the weights are fitted again.
    next_fit: usize,
    /// It is trained on the first `trained` of the trials.
    posterior: Option<Posterior>,
    trained: usize,
    /// The trials that have finished since the pool was last widened.
    recent: Vec<usize>,
    /// What is left of the current batch, best last.
    batch: Vec<usize>,
}

#[derive(Debug)]
struct Trial {
    index: usize,
    levels: Levels,
    result: TrialResult,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum TrialResult {
    Pending,
    Failed,
    LogTime(f64),
}

impl Trial {
    fn log_time(&self) -> Option<f64> {
        match self.result {
            TrialResult::LogTime(log_time) => Some(log_time),
            TrialResult::Pending | TrialResult::Failed => None,
        }
    }
}

impl Model {
    pub(super) fn new(grid: Grid, random: fastrand::Rng) -> Self {
        let columns = features::columns(&grid);
        Self {
            covariance: Covariance::prior(columns.len()),
            grid,
            columns,
            random,
            trials: Vec::new(),
            positions: HashMap::new(),
            next_fit: 0,
            posterior: None,
            trained: 0,
            recent: Vec::new(),
            batch: Vec::new(),
        }
    }

    pub(super) fn begin(&mut self, index: usize) {
        let levels = features::levels(&self.grid, &self.columns, index);
        self.positions.insert(index, self.trials.len());
        self.trials.push(Trial { index, levels, result: TrialResult::Pending });
    }

    pub(super) fn finish(&mut self, index: usize, time: Option<f64>) {
        let Some(&position) = self.positions.get(&index) else { return };
        self.trials[position].result = match time {
            Some(time) => TrialResult::LogTime(time.ln()),
            None => TrialResult::Failed,
        };
        self.recent.push(position);
    }

    /// `None` while the model has too little to go on, or no candidate is left in its pool.
    pub(super) fn propose(&mut self, open: &mut Open, admits: Admits) -> Option<usize> {
        if self.trials.len() < RANDOM_START {
            return None;
        }
        if self.trials.len() > MOST_TRAINING_POINTS {
            return self.propose_from_batch(open, admits);
        }
        let targets = self.targets()?;
        let everything: Vec<_> = (0..self.trials.len()).collect();
        if self.refit_if_due(&everything, &targets) {
            self.posterior = None;
        }
        let mut posterior = match self.posterior.take() {
            Some(posterior) => posterior,
            None => self.train(&everything, open, admits),
        };
        for trial in &self.trials[self.trained..] {
            posterior.add_training_point(&self.columns, &trial.levels);
        }
        self.trained = self.trials.len();

        let recent = std::mem::take(&mut self.recent);
        if self.grid.len() > WHOLE_POOL {
            let mut leaders = self.fastest(LEADERS);
            leaders.retain(|position| recent.contains(position));
            self.add_neighbours(&mut posterior, &leaders, open, admits);
        }
        let improvements =
            posterior.expected_improvements(&targets, |index| !open.is_closed[index]);
        self.posterior = Some(posterior);
        let (index, _) = improvements.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(index)
    }

    fn propose_from_batch(&mut self, open: &mut Open, admits: Admits) -> Option<usize> {
        self.batch.retain(|&index| !open.is_closed[index]);
        if self.batch.is_empty() {
            self.posterior = None;
            self.recent.clear();
            let all_targets = self.targets()?;
            let selection = self.selection();
            self.refit_if_due(&selection, &all_targets);
            let posterior = self.train(&selection, open, admits);

            let targets: Vec<_> = selection.iter().map(|&position| all_targets[position]).collect();
            let mut ranked =
                posterior.expected_improvements(&targets, |index| !open.is_closed[index]);
            ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
            ranked.truncate(self.trials.len() / TRIALS_FOR_EACH_IN_A_BATCH);
            self.batch = ranked.into_iter().rev().map(|(index, _)| index).collect();
        }
        self.batch.pop()
    }

    /// What the model is to predict for each trial: its log time, standardised. `None` if the
    /// trials do not differ yet.
    ///
    /// Times are capped, so that the model spends nothing on how slow the slow
    /// configurations are. A failure counts as that cap.
    fn targets(&self) -> Option<Vec<Option<f64>>> {
        let mut log_times: Vec<_> = self.trials.iter().filter_map(Trial::log_time).collect();
        log_times.sort_by(f64::total_cmp);
        let fastest = *log_times.first()?;
        let mut cap = log_times[(log_times.len() as f64 * CAP) as usize];
        if cap == fastest {
            // Many trials tie with the best, and the cap must not hide the rest.
            cap = log_times.iter().copied().find(|&time| time > fastest).unwrap_or(fastest + 1.0);
        }
        let capped = |trial: &Trial| match trial.result {
            TrialResult::Pending => None,
            TrialResult::Failed => Some(cap),
            TrialResult::LogTime(log_time) => Some(log_time.min(cap)),
        };
        let values: Vec<_> = self.trials.iter().filter_map(capped).collect();
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        if variance < 1e-18 {
            return None;
        }
        let scale = (PRIOR_VARIANCE * variance).sqrt();
        let standardised = |trial| Some((capped(trial)? - mean) / scale);
        Some(self.trials.iter().map(standardised).collect())
    }

    /// Fits the weights to the finished trials among `positions`, and says whether it did.
    fn refit_if_due(&mut self, positions: &[usize], targets: &[Option<f64>]) -> bool {
        let finished = targets.iter().flatten().count();
        if finished < self.next_fit {
            return false;
        }
        self.next_fit = (finished as f64 * REFIT_GROWTH).ceil() as usize;
        let mut points = Vec::new();
        let mut values = Vec::new();
        for &position in positions {
            if let Some(target) = targets[position] {
                points.push(&self.trials[position].levels);
                values.push(target);
            }
        }
        self.covariance.fit(&self.columns, &points, &values);
        true
    }

    /// A posterior that is trained on the trials at `positions`, with a new pool.
    fn train(&mut self, positions: &[usize], open: &mut Open, admits: Admits) -> Posterior {
        let mut posterior = Posterior::new(self.covariance.clone(), self.columns.len());
        for &position in positions {
            posterior.add_training_point(&self.columns, &self.trials[position].levels);
        }
        self.trained = positions.len();
        if self.grid.len() <= WHOLE_POOL {
            self.add_to_pool(&mut posterior, 0..self.grid.len(), open, admits);
            return posterior;
        }
        for _ in 0..MOST_DRAWS / SAMPLE {
            if posterior.candidate_count() >= SAMPLE / 2 {
                break;
            }
            let drawn: Vec<_> = (0..SAMPLE).map(|_| self.random.usize(..self.grid.len())).collect();
            self.add_to_pool(&mut posterior, drawn, open, admits);
        }
        self.add_neighbours(&mut posterior, &self.fastest(LEADERS), open, admits);
        posterior
    }

    fn add_neighbours(
        &mut self,
        posterior: &mut Posterior,
        positions: &[usize],
        open: &mut Open,
        admits: Admits,
    ) {
        for &position in positions {
            let near = neighbours(&self.grid, self.trials[position].index, &mut self.random);
            self.add_to_pool(posterior, near, open, admits);
        }
    }

    fn add_to_pool(
        &self,
        posterior: &mut Posterior,
        indices: impl IntoIterator<Item = usize>,
        open: &mut Open,
        admits: Admits,
    ) {
        let mut new = Vec::new();
        for index in indices {
            if !posterior.has_candidate(index) && open.admits(index, admits) {
                new.push((index, features::levels(&self.grid, &self.columns, index)));
            }
        }
        posterior.add_candidates(new);
    }

    /// The positions of the fastest trials, fastest first.
    fn fastest(&self, count: usize) -> Vec<usize> {
        let mut timed = Vec::new();
        for (position, trial) in self.trials.iter().enumerate() {
            timed.extend(trial.log_time().map(|log_time| (position, log_time)));
        }
        timed.sort_by(|a, b| a.1.total_cmp(&b.1));
        timed.into_iter().take(count).map(|(position, _)| position).collect()
    }

    /// The positions of the fastest trials, and of some others at random to show where not to look.
    fn selection(&mut self) -> Vec<usize> {
        let mut selection = self.fastest(FASTEST_SELECTED);
        let others: Vec<_> =
            (0..self.trials.len()).filter(|position| !selection.contains(position)).collect();
        selection.extend(self.random.choose_multiple(others, OTHERS_SELECTED));
        selection
    }
}
