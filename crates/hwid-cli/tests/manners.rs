//! How the binary behaves in a pipeline.

use std::io::Write;
use std::process::{Command, Stdio};

fn hwid(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hwid"));
    command.args(arguments).env_remove("CLICOLOR_FORCE");
    command
}

fn stdout(arguments: &[&str]) -> String {
    let output = hwid(arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_command_has_examples_and_completions() {
    let script = stdout(&["completions", "bash"]);
    for command in [
        "probe", "hardware", "identify", "profile", "opencl", "capture", "tune", "cache",
        "require", "gate",
    ] {
        assert!(stdout(&[command, "--help"]).contains(&format!("  hwid {command}")), "{command}");
        assert!(script.contains(command), "{command}");
    }
}

#[test]
fn a_pipe_gets_no_colour_and_a_closed_one_is_no_error() {
    assert!(!stdout(&["identify", "Tesla T4"]).contains('\x1b'));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = hwid(&["identify", "Tesla T4"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn identify_reads_lines_as_windows_saves_them() {
    let mut child =
        hwid(&["identify", "--json"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all("\u{feff}Tesla T4\r\n\r\npci:0x1a03:0x2000\r\n".as_bytes())
        .unwrap();
    let rows: serde_json::Value =
        serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(
        [&rows[0]["name"], &rows[0]["model"], &rows[0]["gate_key"], &rows[1]["kind"]],
        ["Tesla T4", "t4", "teslat4", "display"]
    );
}
