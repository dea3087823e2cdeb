//! `hwid arch`.

use gpu_probe::{BuildList, BuildTool, Requirement, Verdict};
use serde_json::json;

use super::verdict;
use crate::support::{Scratch, detect};

/// It has GPUs of capability 7.5, 8.9 and 9.0, and the first is hidden.
const MIXED: &str = "nvidia-mixed-models-with-cuda";

fn arch(machine: &str, options: &str) -> String {
    let scratch = Scratch::bare();
    scratch.machine(machine);
    let ran = scratch.run(&format!("arch --replay {machine}.json --format {options}"));
    assert_eq!(ran.code, Some(0), "{options}: {}", ran.stderr);
    ran.stdout.strip_suffix('\n').unwrap().into()
}

#[test]
fn each_tool_gets_the_list_in_its_own_spelling() {
    for (machine, options, expected) in [
        (MIXED, "cmake", "75-real;89-real;90-real"),
        (MIXED, "cmake --ptx", "75-real;89-real;90"),
        (MIXED, "cmake --ptx --specific", "75-real;89-real;90a-real;90-virtual"),
        (MIXED, "torch", "7.5;8.9;9.0"),
        (MIXED, "torch --ptx", "7.5;8.9;9.0+PTX"),
        (MIXED, "torch --specific", "7.5;8.9;9.0a"),
        ("h100-x8", "nvcc --specific", "-gencode=arch=compute_90a,code=sm_90a"),
        (
            "h100-x8",
            "nvcc --ptx",
            "-gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_90,code=compute_90",
        ),
        ("radeon-and-ryzen", "hip", "gfx1036;gfx1100"),
        ("strix-halo", "hip", "gfx1100"),
        // With no card that CUDA could use, all of them count.
        ("nvidia-without-cuda-drivers", "torch", "8.9;9.0"),
        // A broken driver does not change what the card is.
        ("nvidia-version-mismatch", "torch --fallback 7.5", "8.0"),
    ] {
        assert_eq!(arch(machine, options), expected, "{options}");
    }
}

#[test]
fn every_list_runs_on_the_machine_that_it_was_made_for() {
    let inventory = detect(MIXED);
    for tool in [BuildTool::Cmake, BuildTool::Torch, BuildTool::Nvcc] {
        for (ptx, specific) in [(false, false), (false, true), (true, false), (true, true)] {
            let list = BuildList::new(tool).ptx(ptx).specific(specific).text(&inventory).unwrap();
            let needs = Requirement::new().min_count(2).runs(list.parse().unwrap());
            assert_eq!(verdict(&inventory, needs), Verdict::Met, "{list}");
        }
    }
}

#[test]
fn the_fallback_is_for_a_machine_with_no_such_gpu_and_takes_any_spelling() {
    assert_eq!(arch("software-drivers", "cmake --fallback 8.0;9.0+PTX"), "80-real;90");
    assert_eq!(arch("mi300x", "torch --fallback Ampere"), "8.0;8.6+PTX");
    assert_eq!(
        arch("h100", "hip --fallback gfx90a:xnack-,gfx11-generic"),
        "gfx90a:xnack-;gfx11-generic"
    );

    let scratch = Scratch::bare();
    assert_eq!(
        scratch.json("arch --root root --format torch --fallback 8.0,9.0"),
        json!({ "format": "torch", "list": "8.0;9.0", "entries": ["8.0", "9.0"], "is_fallback": true })
    );
}

#[test]
fn there_is_never_an_empty_or_a_guessed_list() {
    let scratch = Scratch::bare();
    scratch.machine("gvisor-passive");
    scratch.refuses("arch --root root --format cmake", &["has none", "--fallback"]);
    scratch.refuses(
        "arch --replay gvisor-passive.json --format cmake --fallback 80",
        &["cannot tell"],
    );
    scratch.refuses("arch --root root --format hip --ptx --fallback gfx942", &["neither PTX"]);
    scratch.refuses("arch --root root --format hip --fallback 8.0", &["the fallback has none"]);

    #[cfg(unix)]
    {
        scratch.pci_card("0000:01:00.0", "0x10de", "0x7fff", "nvidia");
        let command = "arch --root root --passive --format cmake --fallback 80";
        scratch.refuses(command, &["pci:0x10de:0x7fff", "not known"]);
    }
}
