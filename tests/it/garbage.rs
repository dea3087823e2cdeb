//! No parser panics on any text, and nothing that it says reaches a terminal raw.

use gpu_probe::{BuildTargets, Requirement};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::Value;
use workspace_tests::machines;

use crate::support::{capture_of, replay};

fn strings<'a>(value: &'a mut Value, found: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| strings(item, found)),
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(key, _)| *key != "fault")
            .for_each(|(_, field)| strings(field, found)),
        _ => {}
    }
}

const JUNK: &str =
    r"(-?[0-9]{1,22}|NaN|1e999|0x|GPU-|MIG |g\.|gb|, |: |[\[\](){}\n\x1b é]|(?s:.)){0,6}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 600, failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_evidence_never_panics(
        machine in select(machines::names().unwrap()),
        edits in prop::collection::vec((any::<Index>(), any::<Index>(), any::<bool>(), JUNK), 1..12),
    ) {
        let mut capture = capture_of(&machine);
        let mut texts = Vec::new();
        strings(&mut capture["evidence"], &mut texts);
        for (which, at, keeps_rest, junk) in edits {
            let text = which.get_mut(&mut texts);
            let at = (0..=at.index(text.len() + 1)).rfind(|&at| text.is_char_boundary(at)).unwrap();
            text.replace_range(at..if keeps_rest { at } else { text.len() }, &junk);
        }
        let probe = replay(&capture);
        let gpu_probe::CheckedHardware { hardware, sources, inventory, .. } = probe.checked_hardware();
        prop_assert!(inventory.sources.iter().chain(&sources).all(|source| !source.detail.contains("panicked")));
        let assessment = Requirement::new().min_memory(1).min_driver("1".parse().unwrap()).check(&inventory);
        let printed = format!("{assessment}{}{:?}", hardware.one_line(), inventory.machine().map_err(|error| error.to_string()).err());
        prop_assert!(!printed.contains(|c: char| c.is_control() && c != '\n'));
        prop_assert!(probe.capture().to_string().parse::<gpu_probe::Capture>().is_ok());
    }

    #[test]
    fn a_list_of_build_targets_parses_again_as_it_prints(list in r"((sm_|compute_|code=|[0-9]{1,3}|\.[0-9]|[af;]|\+PTX|-real|(?s:.))){0,5}") {
        if let Ok(targets) = list.parse::<BuildTargets>() {
            prop_assert_eq!(targets.to_string().parse(), Ok(targets));
        }
    }
}
