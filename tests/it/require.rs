//! `hwid require`, and the types that it parses.

use gpu_probe::{BuildTargets, ComputeCapability};

use crate::support::Scratch;

#[test]
fn exit_0_is_met_1_is_too_weak_and_2_is_could_not_tell() {
    let scratch = Scratch::bare();
    for (machine, conditions, code, said) in [
        (
            "h100-x8",
            "--min-count 8 --min-cc 9.0 --min-memory 79GiB --min-driver 580.95 --vendor NVIDIA --runs sm_90a",
            0,
            "found 8",
        ),
        ("h100-x8", "--min-count 9", 1, "wanted 9 GPUs"),
        ("h100-x8", "--min-memory 80GiB", 1, "79.6 GiB"),
        ("h100-x8", "--min-driver 580.100", 1, "580.95.05"),
        ("h100-mig", "--min-memory 20GiB", 1, "19.5 GiB"),
        ("a100-mig-without-nvml", "--min-memory 16GiB", 0, "by its profile"),
        ("a100-mig-without-nvml", "--min-memory 19GiB", 2, "by its profile"),
        ("a100-mig-without-nvml", "--min-memory 32GiB", 1, "by its profile"),
        ("gb10", "--min-memory 100GiB", 0, "121.7 GiB"),
        ("strix-halo", "--min-memory 100GiB", 0, "108.0 GiB"),
        ("strix-halo", "--min-memory 110GiB", 1, "108.0 GiB"),
        ("l4-without-memory-query", "--min-memory 1GiB", 2, "unknown"),
        ("radeon-and-ryzen", "--min-count 2 --min-memory 30GiB", 1, "found 1"),
        ("mi300x", "--min-cc 8.0", 1, "made by amd"),
        ("mi300x-one-of-three-in-a-container", "--min-count 2", 1, "cgroup"),
        ("jetson-orin", "--runs sm_80", 1, "8.7"),
        ("software-drivers", "--min-count 1", 1, "no GPU"),
        ("tools-without-gpus", "--vendor nvidia", 1, "no GPU"),
        ("nvidia-version-mismatch", "--min-cc 8.0", 2, "mismatch"),
        ("nvidia-version-mismatch", "--vendor amd", 1, "made by nvidia"),
        ("nvidia-hung", "--min-count 1", 2, "timed-out"),
        ("nvidia-lost-gpu", "--min-count 2", 0, "found 2"),
        ("nvidia-lost-gpu", "--min-count 3", 2, "lost"),
        ("nvidia-mixed-models", "--min-memory 100GiB", 2, "order"),
    ] {
        scratch.machine(machine);
        let ran = scratch.run(&format!("require --replay {machine}.json {conditions}"));
        assert!(
            ran.code == Some(code) && ran.stdout.contains(said),
            "{machine} {conditions}: {:?} {}{}",
            ran.code,
            ran.stdout,
            ran.stderr
        );
    }
    for bad in
        ["--min-memory 16", "--min-cc 80", "--runs sm_80,hopper", "--vendor nvida", "--min-count 0"]
    {
        assert_eq!(
            scratch.run(&format!("require --replay gb10.json {bad}")).code,
            Some(2),
            "{bad}"
        );
    }
}

#[test]
fn a_build_runs_by_the_rules_for_cubin_ptx_suffixes_and_tegra() {
    let gpus =
        ["7.5", "8.0", "8.6", "8.7", "8.9", "9.0", "10.0", "10.1", "10.3", "11.0", "12.0", "12.1"];
    for (lists, expected) in [
        (
            &[
                "sm_80",
                "8.0",
                "80-real",
                "-arch=compute_80 -code=sm_80",
                "-gencode arch=compute_80,code=sm_80",
            ][..],
            "8.0 8.6 8.9",
        ),
        (&["sm_87"], "8.7"),
        (&["sm_90a", "9.0a", "compute_90a", "90a", "9.0a+PTX"], "9.0"),
        (&["sm_100", "sm_100f", "compute_100f", "100f-real"], "10.0 10.3"),
        (&["sm_101f"], "10.1"),
        (&["sm_120f"], "12.0 12.1"),
        (
            &[
                "compute_110",
                "110-virtual",
                "110",
                "11.0+PTX",
                "-arch=sm_110",
                "-gencode=arch=compute_110,code=[sm_110,compute_110]",
            ],
            "11.0 12.0 12.1",
        ),
        (&["7.5;8.6 9.0a;"], "7.5 8.6 8.9 9.0"),
    ] {
        for list in lists {
            let build: BuildTargets = list.parse().unwrap();
            let runs: Vec<_> =
                gpus.into_iter().filter(|gpu| build.runs_on(gpu.parse().unwrap())).collect();
            assert_eq!(runs.join(" "), expected, "{list}");
        }
    }
    for bad in
        ["", "native", "8.0;9.0b", "sm_8", "sm_80a", "sm_90f", "8.10", "arch=compute_80", "8.6+"]
    {
        assert!(bad.parse::<BuildTargets>().is_err(), "{bad}");
    }
}

#[test]
fn a_compute_capability_has_the_contract_s_spellings() {
    let capability = ComputeCapability::new(8, 6);
    assert_eq!(["8.6", "sm_86", "compute_86"].map(|text| text.parse().ok()), [Some(capability); 3]);
    assert!(
        ["", "8", "86", "sm_9", "sm_90a", "8.6+PTX", "+8.6", "8.6.1"]
            .iter()
            .all(|bad| bad.parse::<ComputeCapability>().is_err())
    );
    assert_eq!(
        (capability.to_string(), serde_json::to_string(&capability).unwrap()),
        ("8.6".into(), r#"{"major":8,"minor":6}"#.into())
    );
}
