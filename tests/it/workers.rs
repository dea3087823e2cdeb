//! Kernels that crash or hang, and tuners that are killed or suspended. These run only on PoCL, as
//! they would hang or reset a real GPU.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;
use tuner_spec::Launcher;
use tuner_spec::tuner::{Status, Tuner, TunerCache};
use tuner_spec::{Spec, Workers};

use crate::support::{Scratch, statuses_by};

/// The index of PoCL's first device.
fn pocl(scratch: &Scratch) -> String {
    let platforms = scratch.json("opencl")["platforms"].take();
    let is_pocl = |platform: &&Value| platform["name"] == "Portable Computing Language";
    platforms.as_array().unwrap().iter().find(is_pocl).unwrap()["devices"][0]["device_id"]
        .to_string()
}

/// A kernel that crashes if `MODE` is 1, hangs if it is 2, and does not build if it is 3.
fn risky(modes: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.write(
        "k.cl",
        "kernel void k(volatile global int *y) {
            y[0] = 7;
            if (MODE == 1) y[-(1L << 44)] = 1;
            while (MODE == 2 && y[0] == 7) {}
        #if MODE == 3
        #error no such mode
        #endif
        }",
    );
    let head = "source = 'k.cl'\nsize = [1]\nworkgroup = [1]";
    scratch.write(
        "k.toml",
        format!("{head}\nparams = {{ MODE = {modes} }}\n[[arg]]\ntype = 'i32'\nlen = 1"),
    );
    let tune = format!("tune k.toml --device {}", pocl(&scratch));
    (scratch, tune)
}

/// Starts a tuning in a process group of its own, and waits until it has begun on `mode`.
fn start_and_reach(scratch: &Scratch, tune: &str, mode: u32) -> Child {
    let mut command = scratch.command(&format!("{tune} --json"));
    let mut child =
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let journal = || {
        let folders = fs::read_dir(scratch.path("cache")).ok()?.flatten();
        let mut files =
            folders.flat_map(|folder| fs::read_dir(folder.path()).into_iter().flatten().flatten());
        fs::read_to_string(
            files.find(|file| file.path().extension() == Some("journal".as_ref()))?.path(),
        )
        .ok()
    };
    while !journal().is_some_and(|text| text.contains(&format!("MODE = {mode} "))) {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before mode {mode}");
        sleep(Duration::from_millis(5));
    }
    child
}

fn signal_group(child: &Child, signal: &str) {
    let script = format!("kill -{signal} -{}", child.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

#[test]
#[ignore = "needs PoCL"]
fn a_crash_and_a_hang_each_cost_one_configuration() {
    let (scratch, tune) = risky("[0, 1, 2, 3, 4]");
    let answer = &scratch.json(&format!("{tune} --timeout 10 --budget 300"))[0];
    assert_eq!(
        statuses_by(answer, "MODE"),
        ["0 ok", "1 crashed", "2 timed-out", "3 failed", "4 ok"]
    );
    assert!(
        answer["trials"][1]["detail"]
            .as_str()
            .unwrap()
            .contains("crashed while running (signal: 11")
    );
}

#[test]
#[ignore = "needs PoCL"]
fn a_first_combination_that_crashes_is_not_the_default() {
    let (scratch, tune) = risky("[1, 3, 0]");
    assert_eq!(statuses_by(&scratch.json(&tune)[0], "MODE"), ["0 ok", "1 crashed", "3 failed"]);
}

#[test]
#[ignore = "needs PoCL"]
fn a_library_user_survives_a_crash_too() {
    let (scratch, _) = risky("[0, 1, 4]");
    let workers =
        Workers::new().launcher(Launcher::program(workspace_tests::hwid())).device(pocl(&scratch));
    let job = workers.job(&Spec::load(scratch.path("k.toml")).unwrap()).unwrap();
    let outcome = Tuner::new(TunerCache::in_memory()).budget(Duration::MAX).tune(job).unwrap();
    let statuses: Vec<_> = outcome.trials.iter().map(|trial| trial.status).collect();
    assert_eq!(statuses, [Status::Ok, Status::Crashed, Status::Ok]);
}

#[test]
#[ignore = "needs PoCL"]
fn a_killed_search_resumes_and_another_says_meanwhile_that_it_waits() {
    let (scratch, tune) = risky("[0, 4, 2, 5]");
    let mut stuck = start_and_reach(&scratch, &format!("{tune} --timeout 600 --budget 600"), 2);

    let mut command = scratch.command(&format!("{tune} --timeout 10 --budget 300 --json"));
    let mut second = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(second.stderr.take().unwrap()).lines();
    assert!(notes.any(|note| note.unwrap().contains("waiting")));
    stuck.kill().unwrap();
    stuck.wait().unwrap();

    let answers: Value =
        serde_json::from_slice(&second.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(statuses_by(&answers[0], "MODE"), ["0 ok", "2 timed-out", "4 ok", "5 ok"]);
    let reused: Vec<_> =
        answers[0]["trials"].as_array().unwrap().iter().map(|trial| &trial["reused"]).collect();
    assert_eq!(reused, [true, true, false, false]);
}

#[test]
#[ignore = "needs PoCL"]
fn time_spent_suspended_is_neither_a_hang_nor_part_of_the_budget() {
    let (scratch, tune) = risky("[0, 4, 5, 6, 7]");
    let child = start_and_reach(&scratch, &format!("{tune} --timeout 15 --budget 15"), 4);
    signal_group(&child, "STOP");
    sleep(Duration::from_secs(16));
    signal_group(&child, "CONT");
    let answers: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(statuses_by(&answers[0], "MODE"), ["0 ok", "4 ok", "5 ok", "6 ok", "7 ok"]);
}
