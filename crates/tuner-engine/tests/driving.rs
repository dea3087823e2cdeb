//! The two calls by themselves. The tests of `gpu-tuner` drive the engine on simulated devices.

use std::time::Duration;

use tuner_engine::{
    Brief, Depth, Done, ErrorKind, Failure, Outcome, Reply, Scores, Search, Status, Task,
};
use tuner_space::{Configuration, Space, Strategy};

fn brief(values: i64) -> Brief {
    let mut brief = Brief::new("k", Space::builder().param("N", 1..=values).build().unwrap());
    (brief.scores, brief.strategy) = (Scores::Metric, Strategy::Exhaustive);
    brief
}

fn number(configuration: &Configuration) -> f64 {
    configuration.params.float("N").unwrap()
}

/// Every sample costs `cost`, and nothing else costs anything. It also returns all that was asked.
fn drive(brief: Brief, cost: Duration, score: impl Fn(f64) -> f64) -> (Outcome, Vec<Task>) {
    let (mut search, mut tasks) = (Search::new(brief).unwrap(), Vec::new());
    loop {
        let task = search.ask();
        let (reply, cost) = match &task {
            Task::Stop => return (search.outcome().unwrap(), tasks),
            Task::Sample { configuration, .. } => {
                (Reply::Score(score(number(configuration))), cost)
            }
            _ => (Reply::Nothing, Duration::ZERO),
        };
        search.tell(Done { result: Ok(reply), cost });
        tasks.push(task);
    }
}

#[test]
fn a_metric_gives_the_same_search_at_any_scale() {
    let search = |scale: f64| {
        drive(brief(60), Duration::from_millis(10), |n| scale * (1.0 + (n - 7.0).abs()))
    };
    let (tiny, huge) = (search(2f64.powi(-30)), search(2f64.powi(40)));
    assert_eq!(tiny.1, huge.1);
    assert!(tiny.1.iter().all(|task| !matches!(task, Task::Sample { repeats: 2.., .. })));

    let (outcome, _) = tiny;
    assert_eq!((number(&outcome.configuration), outcome.median_ns), (7.0, None));
    assert_eq!(outcome.ranked()[0].metric, Some(2f64.powi(-30)));
    assert!(outcome.gain.is_some_and(|gain| (gain.speedup - 7.0).abs() < 1e-9 && gain.is_real));
}

#[test]
fn the_budget_goes_by_what_samples_cost() {
    let tried = |milliseconds| {
        drive(brief(1000), Duration::from_millis(milliseconds), |n| 1e6 - n).0.trials.len()
    };
    assert_eq!(tried(1), 1000);
    assert!((5..15).contains(&tried(1000)), "{}", tried(1000));
}

#[test]
fn a_score_that_is_no_number_fails_its_configuration() {
    let score = |n: f64| [1.0, f64::NAN, f64::INFINITY, 0.5][n as usize - 1];
    let (outcome, _) = drive(brief(4), Duration::from_millis(1), score);
    let statuses: Vec<_> = outcome.trials.iter().map(|trial| trial.status).collect();
    assert_eq!(statuses, [Status::Ok, Status::Failed, Status::Failed, Status::Ok]);
}

#[test]
fn a_metric_that_reaches_zero_is_an_error() {
    let mut search = Search::new(brief(3)).unwrap();
    while search.ask() != Task::Stop {
        search.tell(Done { result: Ok(Reply::Score(0.0)), cost: Duration::ZERO });
    }
    assert!(search.outcome().unwrap_err().to_string().ends_with("must be above zero"));
}

#[test]
fn only_the_checks_that_are_offered_are_asked_for() {
    for offered in [None, Some(Depth::Usual), Some(Depth::Further)] {
        let mut brief = brief(3);
        brief.checks = offered;
        let (outcome, tasks) = drive(brief, Duration::from_millis(1), |n| 1.0 / n);
        let depth =
            |task: &Task| if let Task::Check(_, depth) = task { Some(*depth) } else { None };
        assert_eq!(tasks.iter().filter_map(depth).max(), offered);
        assert_eq!(outcome.verified, offered.is_some());
    }
}

#[test]
fn a_task_stands_until_it_is_told_and_a_fatal_failure_stops_all() {
    let mut search = Search::new(brief(3)).unwrap();
    search.ask();
    search.tell(Done { result: Ok(Reply::Nothing), cost: Duration::ZERO });
    let task = search.ask();
    assert!(matches!(&task, Task::Build(first) if number(first) == 1.0));
    assert_eq!(search.ask(), task);

    search.tell(Done { result: Err(Failure::Fatal("unplugged".into())), cost: Duration::ZERO });
    assert_eq!(search.ask(), Task::Stop);
    let error = search.outcome().unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (ErrorKind::Device, "k: unplugged".into()));
}
