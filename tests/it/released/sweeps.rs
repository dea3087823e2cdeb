//! What was shipped of swept kernels and a swept program opens whole, and is still of their specs.

use std::fs;
use std::path::PathBuf;

use tuner_cache::internal::{self, JournalEvent, Median};
use tuner_cache::{Bundle, Origin, Params, TunerCache, WorkgroupLimits};
use tuner_spec::Sweep;
use workspace_tests::in_repository;

use crate::support::Scratch;

fn sample(name: &str) -> PathBuf {
    in_repository("tests/fixtures/formats/v2-sweep").join(name)
}

#[test]
fn their_bundles_answer_tuned_and_untuned_problems() {
    use Origin::{Bundle as Tuned, NearbyProblem as Nearby};
    // EACH=8 is wrong at odd sizes, so it is excluded from the table.
    let of_kernel = [(4096, "EACH=8", Tuned), (4095, "EACH=2", Nearby), (513, "EACH=4", Nearby)];
    let of_program = [(512, "X=3", Tuned), (511, "X=3", Nearby), (9, "X=2", Nearby)];
    let of_printed = [(512, "EACH=4", Tuned), (513, "EACH=4", Nearby), (33, "EACH=2", Nearby)];
    for (name, answers) in [("add", of_kernel), ("printed", of_printed), ("rate", of_program)] {
        let text = fs::read_to_string(sample(&format!("{name}-bundle.toml"))).unwrap();
        let bundle: Bundle = text.parse().unwrap();
        assert_eq!(bundle.to_toml().unwrap(), text);

        let target = bundle.records().next().unwrap().target();
        let sweep = Sweep::load(sample(&format!("{name}.toml"))).unwrap();
        let cache = TunerCache::in_memory().with_bundle(text);
        for (n, params, origin) in answers {
            let problem = Params::new().with("n", n);
            let choice = sweep.choose(&cache, target, WorkgroupLimits::NONE, &problem).unwrap();
            assert_eq!(
                (&*choice.configuration.params.to_string(), choice.origin),
                (params, origin)
            );
        }
    }
}

#[test]
fn their_bundles_and_a_selector_s_heading_pass_the_check() {
    for (spec, shipped) in [
        ("add.toml", "add-bundle.toml"),
        ("add.toml", "add.py"),
        ("printed.toml", "printed-bundle.toml"),
        ("rate.toml", "rate-bundle.toml"),
    ] {
        let scratch = Scratch::bare();
        let mut check = scratch.command("ship --check");
        let ran = check.arg(sample(spec)).arg("--output").arg(sample(shipped)).output().unwrap();
        assert!(ran.status.success(), "{shipped}: {ran:?}");
    }
}

#[test]
fn the_journal_of_a_rate_has_its_scores_and_a_hang_s_last_words() {
    let bundle = Bundle::load(sample("rate-bundle.toml")).unwrap();
    let target = bundle.records().next().unwrap().target();
    let spec = Sweep::load(sample("rate.toml")).unwrap().spec(&Params::new().with("n", 8)).unwrap();
    let query = spec.query(target, WorkgroupLimits::NONE).unwrap();

    let text = fs::read_to_string(sample("rate.journal")).unwrap();
    let scratch = Scratch::bare();
    scratch.write(
        &format!("{}/{}.30c1b48d7c5862e9.journal", target.topology_hash, query.key()),
        &text,
    );
    let conditions = text.split("conditions = \"").nth(1).unwrap()[..64].parse().ok();
    let cache = TunerCache::open(scratch.path(""));
    let (_, entries) = internal::open_journal(&cache, &query, conditions).unwrap().unwrap();
    assert_eq!(entries.len(), text.lines().count() - 1);

    let events: Vec<_> = entries.into_iter().map(|entry| entry.event).collect();
    assert!(events.iter().any(|event| {
        matches!(event, JournalEvent::Agreed { median, .. } if *median == Median::Score(1.0 / 501.0))
    }));
    assert!(events.iter().any(|event| {
        matches!(event, JournalEvent::TimedOut { detail: Some(detail), .. } if detail.contains("stuck"))
    }));
}
