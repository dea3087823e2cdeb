//! The strategies, on synthetic times whose best is known.

use std::collections::HashSet;

use tuner_space::*;

const STRATEGIES: [Strategy; 3] = [Strategy::Model, Strategy::Exhaustive, Strategy::Random];

fn grid(params: usize, values: i32) -> Grid {
    let mut builder = Space::builder();
    for n in 0..params {
        builder = builder.param(&format!("p{n}"), 0..values);
    }
    builder.build().unwrap().enumerate(&[]).unwrap()
}

/// The time is 1 where every parameter is 3, and a configuration fails if `p0` is 5.
fn time(grid: &Grid, index: usize) -> Option<f64> {
    let params = grid.configuration(index).params;
    let slowdown = |(_, value): (_, &ParamValue)| 1.0 + 0.1 * (value.as_f64().unwrap() - 3.0).abs();
    (params.integer("p0") != Some(5)).then(|| params.iter().map(slowdown).product())
}

/// The proposals of a search, of which `ahead` more are open whenever one is tried.
fn search(grid: &Grid, strategy: Strategy, seed: u64, count: usize, ahead: usize) -> Vec<usize> {
    let mut explorer = Explorer::new(grid.clone(), strategy, seed);
    let mut proposed = Vec::new();
    while proposed.len() < count
        && let Some(index) = explorer.propose(&mut |_| true)
    {
        proposed.push(index);
        if let Some(position) = proposed.len().checked_sub(ahead + 1) {
            explorer.tell(proposed[position], time(grid, proposed[position]));
        }
    }
    proposed
}

fn best(grid: &Grid, proposed: &[usize]) -> f64 {
    proposed.iter().filter_map(|&index| time(grid, index)).fold(f64::INFINITY, f64::min)
}

#[test]
fn every_strategy_proposes_each_admitted_configuration_once() {
    let grid = grid(3, 8);
    for strategy in STRATEGIES {
        let mut explorer = Explorer::new(grid.clone(), strategy, 1);
        assert!(explorer.take(7) && !explorer.take(7));
        let mut proposed = vec![7];
        while let Some(index) = explorer.propose(&mut |index| index % 5 != 0) {
            explorer.tell(index, time(&grid, index));
            proposed.push(index);
        }
        proposed.sort();
        let admitted: Vec<_> = (0..grid.len()).filter(|index| index % 5 != 0).collect();
        assert_eq!(proposed, admitted, "{strategy}");
    }
}

#[test]
fn the_model_goes_on_when_everything_fails_or_ties() {
    for result in [None, Some(1.0), Some(f64::NAN)] {
        let mut explorer = Explorer::new(grid(2, 8), Strategy::Model, 1);
        let mut proposed = HashSet::new();
        while let Some(index) = explorer.propose(&mut |_| true) {
            explorer.tell(index, result);
            proposed.insert(index);
        }
        assert_eq!(proposed.len(), 64);
    }
}

#[test]
fn a_small_grid_is_tried_in_order() {
    assert_eq!(search(&grid(2, 6), Strategy::Model, 9, 99, 0), Vec::from_iter(0..36));
}

#[test]
fn a_seed_repeats_its_search() {
    let grid = grid(4, 8);
    for strategy in [Strategy::Model, Strategy::Random] {
        assert_eq!(search(&grid, strategy, 1, 30, 0), search(&grid, strategy, 1, 30, 0));
        assert_ne!(search(&grid, strategy, 1, 30, 0), search(&grid, strategy, 2, 30, 0));
    }
}

#[test]
fn the_model_finds_the_best_of_a_million_where_chance_does_not() {
    let grid = grid(6, 10);
    for (seed, ahead) in [(0, 0), (1, 0), (2, 3)] {
        assert_eq!(best(&grid, &search(&grid, Strategy::Model, seed, 120, ahead)), 1.0, "{seed}");
        assert!(best(&grid, &search(&grid, Strategy::Random, seed, 120, ahead)) > 1.2, "{seed}");
    }
}
