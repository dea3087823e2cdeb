//! `hwid identify` answers for the lines of stdin as they come.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Output, Stdio};

use serde_json::{Value, json};

use crate::support::Scratch;

fn identify(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    let scratch = Scratch::bare();
    scratch.write("names", input);
    scratch.command(arguments).stdin(File::open(scratch.path("names")).unwrap()).output().unwrap()
}

fn models(input: impl AsRef<[u8]>) -> Vec<Value> {
    let rows: Vec<Value> =
        serde_json::from_slice(&identify("identify --json", input).stdout).unwrap();
    rows.iter().map(|row| row["model"].clone()).collect()
}

#[test]
fn a_line_is_answered_before_the_next_is_written() {
    let scratch = Scratch::bare();
    let mut command = scratch.command("identify");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    for (name, arch) in [("Tesla T4", "sm_75"), ("MI300X", "gfx942")] {
        writeln!(input, "{name}").unwrap();
        let answer = answers.find(|line| line.starts_with(name)).unwrap();
        assert!(answer.contains(arch), "{answer}");
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_json_is_one_array_however_many_lines_there_are() {
    assert!(models("").is_empty() && models("\n \n").is_empty());
    let many = models("Tesla T4\n\nNVIDIA A10\n".repeat(10_000));
    assert_eq!((many.len(), &many[19_999]), (20_000, &json!("a10")));
}

#[test]
fn a_list_as_people_save_it_gives_the_same_rows() {
    let saved = "\u{feff}Tesla T4\r\nNVIDIA A10";
    let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in [saved.as_bytes(), &utf16] {
        assert_eq!(models(input), [json!("t4"), json!("a10")]);
    }
    let refused = identify("identify", b"Tesla T4\nRadeon\xae\n");
    let error = String::from_utf8(refused.stderr).unwrap();
    assert!(refused.status.code() == Some(2) && error.contains("line 2"), "{error}");
}
