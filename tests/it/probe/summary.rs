//! `hwid hardware` says where its one line misleads.

use crate::support::Scratch;

fn notes(machine: &str, options: &str) -> String {
    let scratch = Scratch::bare();
    scratch.machine(machine);
    let ran = scratch.run(&format!("hardware {options} {machine}.json"));
    assert_eq!((ran.code, ran.stdout.lines().count()), (Some(0), 1));
    ran.stderr
}

#[test]
fn it_notes_cards_of_several_models() {
    let said = notes("nvidia-mixed-models", "--replay");
    assert!(said.contains("several models: rtx-pro-4000-blackwell, gb300"), "{said}");
    assert_eq!(notes("h100-x8", "--replay"), "");
    assert!(notes("windows-two-radeons", "--replay").contains("finds AMD Radeon RX 6800 XT"));
}

#[test]
fn it_notes_a_key_that_is_not_the_gate_s() {
    let said = notes("h100-mig", "--key --replay");
    assert!(
        said.contains("the gate would use the baseline h100-sxm-mig-2g.20gb, and not h100"),
        "{said}"
    );
    let said = notes("h100-x8", "--key --replay");
    assert!(said.contains("records under h100-sxm"), "{said}");
    assert_eq!(notes("mi300x", "--key --replay"), "");
}
