//! Shell scripts that hang, flood, crash and leave processes behind.
#![cfg(unix)]

use std::io::{Seek, Write};
use std::process::Command;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use hwid_process::{Dialogue, End, Supervisor, isolate, tail};

const LONG: Duration = Duration::from_secs(30);

fn script(text: &str) -> Command {
    let mut command = Command::new("sh");
    isolate(command.args(["-c", text]));
    command
}

fn dies_soon(pid: &str) -> bool {
    let start = Instant::now();
    while start.elapsed() < LONG {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
        if matches!(state.stdout.trim_ascii().first(), None | Some(b'Z')) {
            return true;
        }
    }
    false
}

#[test]
fn both_streams_and_the_exit_code_come_back() {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(b"in\xff").unwrap();
    input.rewind().unwrap();
    let got = Supervisor::new().input(&input).capture(&mut script("cat; echo err >&2; exit 3"));
    let got = got.unwrap();
    assert!(matches!(got.end, End::Exited(status) if status.code() == Some(3)));
    assert_eq!((got.stdout.as_str(), got.stderr.as_str()), ("in\u{fffd}", "err\n"));
    assert!(Supervisor::new().capture(&mut Command::new("/no/such/program")).is_err());
}

#[test]
fn what_a_command_started_ends_with_it() {
    let answered = Supervisor::new().done_when(|stdout| stdout.ends_with(b"\n"));
    let got = answered.capture(&mut script("sleep 600 & echo $!; wait")).unwrap();
    assert_eq!(got.end, End::Answered);
    assert!(dies_soon(&got.stdout));

    let got = Supervisor::new().capture(&mut script("sleep 600 & echo $!")).unwrap();
    assert!(matches!(got.end, End::Exited(status) if status.success()));
    assert!(dies_soon(&got.stdout));
}

#[test]
fn a_hang_and_a_flood_are_ended() {
    let hurried = Supervisor::new().timeout(Duration::from_millis(50));
    assert_eq!(hurried.capture(&mut script("sleep 600")).unwrap().end, End::TimedOut);

    let bounded = Supervisor::new().max_output(1000);
    assert_eq!(bounded.capture(&mut script("yes >&2")).unwrap().end, End::Flooded);
    let file = tempfile::tempfile().unwrap();
    let mut chatty = script("head -c 2000 /dev/zero; sleep 600");
    assert_eq!(bounded.run_into(&mut chatty, &file, &file).unwrap(), End::Flooded);
}

#[test]
fn a_command_that_is_stopped_may_tidy_up() {
    let file = tempfile::tempfile().unwrap();
    let is_ready = || file.metadata().unwrap().len() > 0;
    let mut tidy = script("trap 'echo tidied; exit' TERM; echo ready; sleep 600 & wait");
    let supervisor = Supervisor::new().stop_when(&is_ready).grace(LONG);
    assert_eq!(supervisor.run_into(&mut tidy, &file, &file).unwrap(), End::Stopped);
    assert_eq!(tail(&file, 7).unwrap(), "tidied\n");
}

#[test]
fn a_dialogue_gives_messages_and_then_last_words() {
    let start = Instant::now();
    let mut echo = script("echo chatter; cat; printf 'one\\n\\ntwo' >&2");
    let mut dialogue = Dialogue::start(&mut echo, |line| line.trim().parse().ok(), |_| {}).unwrap();
    assert_eq!(dialogue.receive(Duration::from_millis(20)), Err(RecvTimeoutError::Timeout));
    dialogue.send(b"7\n".into()).unwrap();
    assert_eq!(dialogue.receive(LONG), Ok(7));

    dialogue.close_input();
    assert_eq!(dialogue.receive(LONG), Err(RecvTimeoutError::Disconnected));
    assert_eq!(dialogue.last_words(start, LONG), ["one", "two"]);
    assert!(dialogue.last_words(Instant::now(), LONG).is_empty());
    assert!(dialogue.handle().wait(LONG).unwrap().success());
}
