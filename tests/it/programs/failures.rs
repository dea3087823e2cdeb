//! Commands that fail, crash, hang or flood, and a tuner that is killed.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::{TOOK, assert_trial, log, names_in, program, self_checking, tune};

/// It leaves a process in its group and one outside, and logs their numbers.
const HANG: &str =
    r#"sleep 60 & echo $! >> "$LOG"; setsid sleep 60 & echo $! >> "$LOG"; echo stuck; wait"#;

fn is_alive(process: &str) -> bool {
    Command::new("sh").args(["-c", "kill -0 $0 2> /dev/null", process]).status().unwrap().success()
}

fn wait_until(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(20));
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn each_failure_costs_one_trial_and_its_processes() {
    let keys = format!(
        "build = ['sh', 'build.sh', '{{X}}', '{{dir}}']\ncommand = ['sh', 'run.sh', '{{X}}', '{{dir}}']
        verify = 'exit'\n{TOOK}\nparams = {{ X = [9, 1, 2, 3, 4, 5, 6, 7] }}"
    );
    let run = format!(
        r#"case $1 in
        3) echo "off by one" >&2; exit 3;;
        4) printf 'last \033[31mwords'; kill -SEGV $$;;
        5) {HANG};;
        6) sleep 60 & echo $! >> "$LOG";;
        esac; echo "took $1 ms""#
    );
    let scratch = program(&run, &keys);
    let build = format!(
        r#"case $1 in 1) echo "$2/a.c: error: no tile"; seq 500; exit 1;; 2) {HANG};; esac"#
    );
    scratch.write("p/build.sh", build);
    let answer = scratch.json("tune p/p.toml --timeout 1")[0].clone();
    assert_eq!(answer["params"]["X"], 6);
    assert_trial(&answer, 1, "failed", &["`build` failed", "{dir}/a.c: error: no tile", "499 500"]);
    assert_trial(&answer, 2, "timed-out", &["`build` timed out", "stuck"]);
    assert_trial(&answer, 3, "wrong-result", &["exit status: 3", "off by one"]);
    assert_trial(&answer, 4, "crashed", &["SIGSEGV", "words"]);
    assert_trial(&answer, 5, "timed-out", &["`command` timed out", "stuck"]);
    assert!(!super::trial(&answer, 4)["detail"].as_str().unwrap().contains('\x1b'));
    assert!(log(&scratch).len() > 4 && !log(&scratch).iter().any(|process| is_alive(process)));
    assert_eq!(names_in(&scratch, "p"), ["build.sh", "p.toml", "run.sh"]);
}

#[test]
fn a_shared_build_that_hangs_is_waited_for_once_and_the_journal_keeps_its_last_words() {
    let keys = format!(
        "build = ['sh', 'build.sh', '{{X}}', '{{dir}}']\ncommand = ['sh', 'run.sh', '{{Y}}', '{{dir}}']
        verify = 'exit'\n{TOOK}\nparams = {{ X = [1, 2], Y = [5, 4, 3, 2, 1] }}"
    );
    let scratch = program(r#"echo "took $1 ms""#, &keys);
    let build = r#"touch "$2/built"; [ $1 = 2 ] || { echo hung >> "$LOG"; echo stuck; sleep 60; }"#;
    scratch.write("p/build.sh", build);
    scratch.json("tune p/p.toml --timeout 1 --evaluations 6 --strategy exhaustive");
    assert_eq!(log(&scratch), ["hung"]);

    let answer = scratch.json("tune p/p.toml --timeout 1")[0].clone();
    assert_eq!(answer["params"], serde_json::json!({ "X": 2, "Y": 1 }));
    let trials = answer["trials"].as_array().unwrap();
    let hung: Vec<_> = trials.iter().filter(|each| each["status"] == "timed-out").collect();
    assert!(hung.len() == 5 && hung.iter().any(|each| each["reused"] == true), "{answer}");
    assert!(hung.iter().all(|each| each["detail"].as_str().unwrap().contains("stuck")), "{answer}");
}

#[test]
fn a_flood_is_ended() {
    let scratch = self_checking(
        r#"[ $1 = 2 ] && exec yes 'more and more'; echo "took 1 ms""#,
        "[1, 2]",
        TOOK,
    );
    assert_trial(&tune(&scratch), 2, "failed", &["printed over 256 MiB", "more and more"]);
}

#[test]
fn a_killed_tuner_leaves_no_process_and_no_file() {
    let keys = "command = ['sh', 'run.sh']\noutput = { file = 'y.bin' }";
    let scratch = program(&format!("echo new > y.bin; {HANG}"), keys);
    scratch.write("p/y.bin", "mine");
    let mut tuner = scratch.command("tune p/p.toml").stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| log(&scratch).len() == 2);
    tuner.kill().unwrap();
    tuner.wait().unwrap();
    wait_until(|| names_in(&scratch, "tmp").is_empty());
    assert!(!log(&scratch).iter().any(|process| is_alive(process)));
    assert_eq!(names_in(&scratch, "p"), ["p.toml", "run.sh", "y.bin"]);
    assert_eq!(std::fs::read(scratch.path("p/y.bin")).unwrap(), b"mine");
}

#[test]
fn a_program_that_cannot_start_is_named() {
    let scratch = program("", "command = ['run.sh']\nverify = 'exit'");
    scratch.refuses("tune p/p.toml", &["cannot start run.sh", "`./run.sh`"]);
}
