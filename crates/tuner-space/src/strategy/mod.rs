//! Chooses what to try next. A strategy proposes, the caller tries, and the strategy is told.

mod model;
mod shuffle;

use model::Model;
use serde::{Deserialize, Serialize};
use shuffle::Shuffle;

use crate::Grid;

/// How an [`Explorer`] chooses. It is spelled in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Strategy {
    /// A Gaussian process learns from each trial, and proposes the configuration that is expected
    /// to improve most on the best so far. A small grid is simply tried in order.
    #[default]
    #[doc(alias = "bayesian")]
    Model,
    /// Every configuration, in the grid's order.
    #[doc(alias = "brute_force")]
    Exhaustive,
    /// Configurations at random, each at most once.
    Random,
}

hwid_core::display_as_serialized!(Strategy);

/// Proposes the configurations of a [`Grid`] by their numbers, each at most once.
///
/// Several proposals may be open at a time, so that they can be built side by side. The same seed
/// and the same times always give the same proposals.
#[derive(Debug)]
pub struct Explorer {
    open: Open,
    order: Order,
}

#[derive(Debug)]
enum Order {
    Listed { next: usize },
    Shuffled(Shuffle),
    Learned { model: Box<Model>, fallback: Shuffle },
}

/// Which configurations can still be proposed.
#[derive(Debug)]
struct Open {
    is_closed: Vec<bool>,
}

/// Tells whether the caller can try a configuration.
type Admits<'a> = &'a mut dyn FnMut(usize) -> bool;

impl Open {
    /// Whether `index` can be proposed. One that the caller refuses is not asked about again.
    fn admits(&mut self, index: usize, admits: Admits) -> bool {
        if !self.is_closed[index] && !admits(index) {
            self.is_closed[index] = true;
        }
        !self.is_closed[index]
    }
}

impl Explorer {
    /// The most configurations in a grid that [`Strategy::Model`] tries in order.
    #[doc(hidden)]
    pub const SMALL_GRID: usize = 40;

    /// An explorer that has been told nothing.
    pub fn new(grid: Grid, strategy: Strategy, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut shuffle = || Shuffle::new(grid.len(), random.u64(..));
        let open = Open { is_closed: vec![false; grid.len()] };
        let order = match strategy {
            Strategy::Exhaustive => Order::Listed { next: 0 },
            Strategy::Random => Order::Shuffled(shuffle()),
            Strategy::Model if grid.len() <= Self::SMALL_GRID => Order::Listed { next: 0 },
            Strategy::Model => {
                let fallback = shuffle();
                Order::Learned { model: Box::new(Model::new(grid, random)), fallback }
            }
        };
        Self { open, order }
    }

    /// Whether its proposals depend on what it is told.
    #[doc(hidden)]
    pub fn learns(&self) -> bool {
        matches!(self.order, Order::Learned { .. })
    }

    /// Whether it proposes in the grid's order.
    #[doc(hidden)]
    pub fn is_in_order(&self) -> bool {
        matches!(self.order, Order::Listed { .. })
    }

    /// The next configuration to try, of those that `admits` accepts. `None` once there are none.
    pub fn propose(&mut self, admits: &mut dyn FnMut(usize) -> bool) -> Option<usize> {
        let Self { open, order } = self;
        let index = match order {
            Order::Listed { next } => {
                let index = (*next..open.is_closed.len()).find(|&index| open.admits(index, admits));
                *next = index.unwrap_or(open.is_closed.len());
                index
            }
            Order::Shuffled(shuffle) => shuffle.find(|&index| open.admits(index, admits)),
            Order::Learned { model, fallback } => model
                .propose(open, admits)
                .or_else(|| fallback.find(|&index| open.admits(index, admits))),
        }?;
        self.take(index);
        Some(index)
    }

    /// Counts a configuration of the caller's choice as proposed, such as a default or a hint.
    /// Returns `false` if it already was, or if it was refused before.
    ///
    /// # Panics
    ///
    /// If `index` is not in the grid.
    pub fn take(&mut self, index: usize) -> bool {
        if std::mem::replace(&mut self.open.is_closed[index], true) {
            return false;
        }
        if let Order::Learned { model, .. } = &mut self.order {
            model.begin(index);
        }
        true
    }

    /// Reports the time of a configuration, in any one unit, or `None` if it failed. It need not
    /// have been proposed.
    ///
    /// # Panics
    ///
    /// If `index` is not in the grid.
    pub fn tell(&mut self, index: usize, time: Option<f64>) {
        self.take(index);
        if let Order::Learned { model, .. } = &mut self.order {
            model.finish(index, time.filter(|time| time.is_finite() && *time > 0.0));
        }
    }
}
