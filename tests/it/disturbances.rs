//! What NVML and sysfs show of other processes and of throttling, on synthetic machines.

use gpu_probe::{Capture, GpuDisturbance, Probe, Throttle};
use serde_json::{Value, json};
use workspace_tests::in_repository;

use crate::support::{capture_of, replay};

fn of_first_gpu(capture: &Value, own_contexts: u32) -> Vec<GpuDisturbance> {
    let probe = replay(capture);
    probe.disturbances(&probe.detect().gpus[0], own_contexts)
}

fn by_nvml(machine: &str, readings: Value, own_contexts: u32) -> Vec<GpuDisturbance> {
    let mut capture = capture_of(machine);
    let card = &mut capture["evidence"]["ask nvml"]["json"]["devices"][0];
    card.as_object_mut().unwrap().extend(readings.as_object().unwrap().clone());
    of_first_gpu(&capture, own_contexts)
}

/// `evidence` has `CARD` for the folder of the machine's first card.
fn by_sysfs(machine: &str, evidence: &[(&str, &str)]) -> Vec<GpuDisturbance> {
    let mut capture = capture_of(machine);
    for (question, answer) in evidence {
        let question = question.replace("CARD", "/sys/bus/pci/devices/0000:03:00.0");
        capture["evidence"][question] = (*answer).into();
    }
    of_first_gpu(&capture, 0)
}

#[test]
fn only_processes_that_may_be_at_work_disturb() {
    let seen = |busy: Value, processes: u32, own| {
        by_nvml("h100", json!({ "busy_percent": busy, "compute_processes": processes }), own)
    };
    assert_eq!(seen(json!(97), 1, 0), [GpuDisturbance::Shared(97)]);
    assert_eq!(seen(json!(3), 3, 1), [GpuDisturbance::OtherProcesses(2)]);
    assert_eq!(seen(Value::Null, 1, 0), [GpuDisturbance::OtherProcesses(1)]);
    assert_eq!(seen(json!(3), 1, 1), [], "the one process is the tuner's own");
    assert_eq!(seen(json!(0), 4, 0), [], "they only hold memory");
    assert_eq!(by_nvml("h100", json!({}), 0), []);
}

#[test]
fn a_gpu_is_shared_only_if_it_is_mostly_busy_at_a_working_clock() {
    let seen = |busy: u32, clock: u32| {
        let readings =
            json!({ "busy_percent": busy, "sm_clock_mhz": clock, "max_sm_clock_mhz": 1980 });
        by_nvml("h100", readings, 0)
    };
    assert_eq!(seen(97, 1980), [GpuDisturbance::Shared(97)]);
    assert_eq!(seen(60, 345), [GpuDisturbance::Busy(60)]);
    assert_eq!(seen(30, 1980), [GpuDisturbance::Busy(30)]);

    let seen = |levels| {
        let evidence = [("read CARD/gpu_busy_percent", "60"), ("read CARD/pp_dpm_sclk", levels)];
        by_sysfs("radeon-and-ryzen", &evidence)
    };
    assert_eq!(seen("0: 500Mhz *\n1: 2304Mhz"), [GpuDisturbance::Busy(60)]);
    assert_eq!(seen("0: 500Mhz\n1: 2304Mhz *"), [GpuDisturbance::Shared(60)]);
}

#[test]
fn an_rdna3_card_that_reads_fully_busy_is_believed_only_if_it_draws_power() {
    let seen = |microwatts| {
        let evidence = [
            ("read CARD/gpu_busy_percent", "100"),
            ("list CARD/hwmon", "hwmon4"),
            ("read CARD/hwmon/hwmon4/power1_average", microwatts),
            ("read CARD/hwmon/hwmon4/power1_cap", "303000000"),
        ];
        by_sysfs("radeon-and-ryzen", &evidence)
    };
    assert_eq!(seen("85000000"), []);
    assert_eq!(seen("290000000"), [GpuDisturbance::Shared(100)]);
}

#[test]
fn work_in_another_mig_slice_does_not_disturb() {
    assert_eq!(by_nvml("h100-mig", json!({ "busy_percent": 97, "compute_processes": 5 }), 0), []);
}

#[test]
fn idling_and_the_power_cap_are_no_throttle() {
    let seen = |bits: u64| by_nvml("h100", json!({ "throttle_reasons": bits }), 0);
    assert_eq!(seen(0x1 | 0x2 | 0x4), []);
    assert_eq!(seen(0x20), [GpuDisturbance::Throttled(Throttle::Heat)]);
    assert_eq!(seen(0x8 | 0x40), [GpuDisturbance::Throttled(Throttle::Heat)]);
    assert_eq!(seen(0x8 | 0x80), [GpuDisturbance::Throttled(Throttle::Hardware)]);
}

#[test]
fn amdgpu_tells_its_load_its_heat_and_a_forced_level() {
    let seen = |busy, level, temperature| {
        let evidence = [
            ("read CARD/gpu_busy_percent", busy),
            ("read CARD/power_dpm_force_performance_level", level),
            ("list CARD/hwmon", "hwmon4"),
            ("read CARD/hwmon/hwmon4/temp2_input", temperature),
            ("read CARD/hwmon/hwmon4/temp2_crit", "110000"),
        ];
        by_sysfs("radeon-and-ryzen", &evidence)
    };
    assert_eq!(seen("2", "auto", "60000"), []);
    assert_eq!(seen("64", "auto", "60000"), [GpuDisturbance::Shared(64)]);
    assert_eq!(seen("0", "low", "60000"), [GpuDisturbance::Throttled(Throttle::Setting)]);
    assert_eq!(seen("0", "auto", "110000"), [GpuDisturbance::Throttled(Throttle::Heat)]);
}

#[test]
fn both_of_intels_drivers_tell_a_throttle() {
    let seen = |evidence: &[_]| by_sysfs("arc-and-unbound-nvidia", evidence);
    let xe = "read CARD/tile0/gt0/freq0/throttle/reason_thermal";
    assert_eq!(seen(&[(xe, "0")]), []);
    assert_eq!(seen(&[(xe, "1")]), [GpuDisturbance::Throttled(Throttle::Heat)]);
    let i915 =
        [("list CARD/drm", "card1"), ("read CARD/drm/card1/gt/gt0/throttle_reason_prochot", "1")];
    assert_eq!(seen(&i915), [GpuDisturbance::Throttled(Throttle::Hardware)]);
}

#[test]
fn the_sample_of_a_capture_with_clocks_and_rocm_s_figures_opens_whole() {
    let path = in_repository("tests/fixtures/formats/v1-clocks/capture.json");
    let probe = Probe::new().replay(Capture::load(&path).unwrap());
    let inventory = probe.detect();
    assert_eq!(probe.disturbances(&inventory.gpus[0], 0), [GpuDisturbance::Busy(60)]);
    let mut targets =
        inventory.gpus.iter().flat_map(|gpu| &gpu.targets).chain(&inventory.unmatched);
    assert_eq!(targets.next().unwrap().rocm_figures, [104, 65536, 256, 3, 1024, 1024, 1024]);
}
