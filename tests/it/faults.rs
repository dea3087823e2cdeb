//! Tools and libraries that misbehave cost one source.

use gpu_probe::{Probe, SourceStatus, TargetList};

use crate::support::{Scratch, source};

const ANSWER: &str = r"printf 'index, name, memory.total [MiB]\n0, NVIDIA L4, 23034\n'";

#[test]
fn a_misbehaving_tool_costs_one_source() {
    for (script, said) in [
        ("sleep 600", "timed-out"),
        ("trap '' TERM INT HUP; sleep 600 & sleep 600", "timed-out"),
        ("exec >&- 2>&-; sleep 600", "timed-out"),
        ("kill -SEGV $$", "failed: crashed"),
        ("yes", "failed: printed more than"),
        ("yes >&2", "failed: printed more than"),
        (r"printf '\377\033[2J{['", "failed"),
        ("exit 0", "failed"),
    ] {
        let scratch = Scratch::bare();
        scratch.pci_card("0000:01:00.0", "0x10de", "0x27b8", "nvidia");
        scratch.tool("nvidia-smi", script);
        scratch.tool("rocm-smi", script);
        scratch.tool("amd-smi", r#"echo '[{"gpu": 0, "asic": {"market_name": "MI210"}}]'"#);
        let inventory = scratch.json(if said == "timed-out" {
            "probe --root root --timeout 2"
        } else {
            "probe --root root"
        });
        assert!(
            source(&inventory, "nvidia-smi").starts_with(said)
                && source(&inventory, "rocm-smi").starts_with(said),
            "{script}: {inventory:#}"
        );
        assert_eq!(
            [&inventory["gpus"][0]["model"], &inventory["gpus"][1]["model"]],
            ["l4", "mi210"],
            "{script}"
        );
    }
}

#[test]
fn hardware_falls_back_past_a_hung_tool_and_says_so() {
    let scratch = Scratch::bare();
    scratch.pci_card("0000:01:00.0", "0x10de", "0x27b8", "nvidia");
    scratch.tool("nvidia-smi", "sleep 600");
    let ran = scratch.run("hardware --root root --timeout 2");
    assert_eq!(ran.stdout, "pci:0x10de:0x27b8\n");
    assert!(ran.stderr.contains("nvidia-smi timed-out"));
}

#[test]
fn a_child_that_holds_the_pipe_does_not_cost_the_answer() {
    let scratch = Scratch::bare();
    scratch.tool("nvidia-smi", &format!("sleep 600 & {ANSWER}"));
    assert_eq!(scratch.json("probe --root root")["gpus"][0]["memory_bytes"], 23034u64 << 20);
}

#[test]
fn control_characters_in_a_name_never_reach_the_terminal() {
    let scratch = Scratch::bare();
    scratch.tool("nvidia-smi", &ANSWER.replace("L4", r"L4\033]0;x\007\302\233"));
    for command in ["probe", "probe --json", "hardware", "hardware --json", "require", "capture"] {
        let printed = scratch.run(&format!("{command} --root root")).stdout;
        assert!(
            printed.contains("NVIDIA L4")
                && !printed.contains(|c: char| c.is_control() && c != '\n'),
            "{command}: {printed:?}"
        );
    }
}

#[test]
fn a_passive_probe_runs_nothing_and_leaves_a_sleeping_gpu_s_files_alone() {
    let scratch = Scratch::bare();
    scratch.pci_card("0000:01:00.0", "0x10de", "0x28e0", "nvidia");
    scratch.write("root/sys/bus/pci/devices/0000:01:00.0/power/runtime_status", "suspended\n");
    scratch.write("root/proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: \t\t awake");
    scratch.tool("nvidia-smi", "touch ran");
    let inventory = scratch.json("probe --root root --passive");
    assert_eq!(inventory["gpus"][0]["model"], "rtx-4060-laptop");
    assert!(
        ["nvml", "nvidia-smi", "wgpu", "opencl"]
            .iter()
            .all(|name| source(&inventory, name).starts_with("skipped"))
    );
    assert!(
        !scratch.run("capture --root root --passive").stdout.contains("awake")
            && !scratch.path("ran").exists()
    );
}

#[test]
fn the_library_has_the_deadline_too_and_can_keep_drivers_out() {
    let hang = || loop {
        std::thread::park();
    };
    let probe = Probe::new()
        .timeout(std::time::Duration::from_secs(1))
        .targets("hangs", hang)
        .targets("empty", TargetList::default);
    let status = |probe: Probe| {
        probe.detect().sources.iter().rev().take(2).map(|source| source.status).collect::<Vec<_>>()
    };
    assert_eq!(status(probe.clone()), [SourceStatus::Absent, SourceStatus::TimedOut]);
    assert_eq!(status(probe.load_drivers(false)), [SourceStatus::Skipped; 2]);
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_driver_each_command_says_what_it_looked_for() {
    let scratch = Scratch::bare();
    let inventory = scratch.json("probe --root root");
    assert_eq!(
        [&inventory["gpus"], &inventory["software"]].map(|list| list.as_array().unwrap().len()),
        [0, 0]
    );
    assert!(source(&inventory, "wgpu").starts_with("absent: no adapter on vulkan"));
    assert!(scratch.json("opencl")["detail"].as_str().unwrap().contains("OpenCL loader"));
    assert!(scratch.run("hardware --root root").stderr.contains("nvidia-smi absent"));
    scratch.refuses("profile", &["no adapter on vulkan"]);
}
