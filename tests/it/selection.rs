//! Which of an API's devices a tuning gets, on synthetic machines.

use hwid_core::Target;

use crate::support::{capture_of, with_variables};

fn targets_of(machine: &str) -> Vec<Target> {
    let listed = capture_of(machine)["evidence"]["ask wgpu"]["json"]["targets"].take();
    serde_json::from_value(listed).unwrap()
}

/// The PCI address of the wgpu target that is chosen, or its kind, and any note on it.
fn choose(
    machine: &str,
    variables: &[(&str, &str)],
    selector: Option<&str>,
) -> (String, Option<String>) {
    let targets = targets_of(machine);
    let inventory = with_variables(machine, variables).detect();
    let selection = inventory.select_target(&targets, selector).unwrap().unwrap();
    let target = &targets[selection.index];
    match inventory.gpu_of(target) {
        Some(gpu) => (gpu.pci_address.unwrap().to_string(), selection.note),
        None => (target.kind.to_string(), selection.note),
    }
}

#[test]
fn it_is_the_first_gpu_that_a_job_would_get() {
    let chosen = |list| choose("h100-x8", &[("CUDA_VISIBLE_DEVICES", list)], None);
    assert_eq!(choose("h100-x8", &[], None), ("0000:18:00.0".into(), None));
    assert_eq!(chosen("5,2"), ("0000:ab:00.0".into(), None));
    assert_eq!(choose("radeon-and-ryzen", &[], None).0, "0000:03:00.0");
}

#[test]
fn it_is_not_guessed_where_a_variable_may_mean_either_gpu() {
    let inventory = with_variables("radeon-and-ryzen", &[("ROCR_VISIBLE_DEVICES", "1")]).detect();
    let targets = targets_of("radeon-and-ryzen");
    let error = inventory.select_target(&targets, None).unwrap_err();
    assert!(error.to_string().contains("ROCR_VISIBLE_DEVICES=1 may mean any"), "{error}");
    assert!(inventory.select_target(&targets, Some("7900")).unwrap().is_some());
}

#[test]
fn a_name_that_fits_several_cards_gets_a_visible_one() {
    let chosen = choose("h100-x8", &[("CUDA_VISIBLE_DEVICES", "5")], Some("H100"));
    assert_eq!(chosen, ("0000:ab:00.0".into(), None));
}

#[test]
fn a_hidden_card_is_used_only_if_it_is_named_and_then_with_a_note() {
    let (kind, note) = choose("h100-x8", &[("CUDA_VISIBLE_DEVICES", "")], None);
    assert_eq!(kind, "software");
    assert!(note.unwrap().contains("CUDA_VISIBLE_DEVICES"));

    let (address, note) = choose("h100-x8", &[("CUDA_VISIBLE_DEVICES", "5")], Some("0000:2a:00.0"));
    assert_eq!(address, "0000:2a:00.0");
    assert!(note.unwrap().contains("a job here would not get"));
}
