//! The files that travel with a command, and those that come back.

use std::fs;

use serde_json::json;

use super::stand_in::StandIn;
use crate::support::{Ran, detect, rows_of};

fn one_node() -> StandIn {
    StandIn::new(&[("a", "h100")]).surveyed()
}

#[test]
fn what_the_command_wrote_comes_back_and_is_ready_for_the_gate() {
    let cluster = one_node();
    cluster.write("data/big file.bin", vec![7; 500_000]);
    cluster.write("data/empty", "");
    cluster.write("results.json", "stale");
    let script = r#"
        cat "data/big file.bin" data/empty >data/copy
        echo '[{"name": "a", "value": 1, "unit": "ms"}]' >results.json
        ln -s /etc/hostname link
        hwid --version"#;
    let (code, rows) = cluster.run_rows("--send data --send results.json --output out", script);
    assert_eq!(
        (code, &rows[0]["files"]),
        (0, &json!(["out/h100-sxm/files/data/copy", "out/h100-sxm/files/results.json"]))
    );
    assert_eq!(fs::read(cluster.path("out/h100-sxm/files/data/copy")).unwrap(), vec![7; 500_000]);
    assert!(
        fs::read_to_string(cluster.path("out/h100-sxm/stdout.txt")).unwrap().starts_with("hwid ")
    );

    let gate = "gate --baselines baselines --update --replay out/h100-sxm/machine.json out/h100-sxm/files/results.json";
    assert_eq!(cluster.json(gate)["key"], "h100-sxm");
}

#[test]
fn a_file_that_was_only_sent_never_passes_for_a_result() {
    let cluster = one_node();
    cluster.write("results.json", "stale");
    let (code, rows) = cluster.run_rows("--send results.json --fetch results.json", "touch other");
    assert_eq!(
        (code, rows_of(&rows, &["reason", "files"])),
        (1, vec!["the command wrote no plain file at results.json []".into()])
    );
}

#[test]
fn a_file_that_the_command_names_travels_and_a_change_to_it_runs_the_command_again() {
    let cluster = one_node();
    let run = || {
        let mut command =
            cluster.command("fleet run --on slurm --survey survey.json --json --remote-hwid");
        let ran = Ran::of(command.arg(cluster.path("bin/remote-hwid")).args(["--", "bin/job"]));
        rows_of(&serde_json::from_str(&ran.stdout).unwrap(), &["status"]).remove(0)
    };
    cluster.tool("job", "echo one >out");
    assert_eq!([run(), run()], ["done", "kept"]);
    cluster.tool("job", "echo two >out");
    assert_eq!(run(), "done");
    assert_eq!(
        fs::read_to_string(cluster.path("fleet-results/h100-sxm/files/out")).unwrap(),
        "two\n"
    );
}

#[test]
fn nothing_that_a_job_sends_lands_outside_its_folder_or_reaches_the_terminal() {
    let say = |message: serde_json::Value| format!("hwid-fleet-says {message}\n");
    for name in
        ["../../escaped", "files/../../../escaped", "/tmp/escaped", "job.json", "files/\u{1b}[2J"]
    {
        let cluster = one_node();
        let chunk =
            json!({ "path": name, "is_first": true, "is_executable": false, "bytes": "eA==" });
        let answers = [
            "hwid-fleet-started a\u{1b}[2J\n".into(),
            say(json!({ "ready": { "version": 1 } })),
            say(json!({ "inventory": detect("h100") })),
            say(json!({ "checked": { "differing": null } })),
            say(json!({ "file": chunk })),
        ];
        cluster.write("answers", answers.concat());
        cluster.write("a.before", r#"cat "$home/answers"; exec cat 3>&1 >/dev/null"#);
        let ran = cluster.fleet("run --survey survey.json --output out/deep", Some("true"));
        assert!(ran.code == Some(1) && ran.stdout.contains("unsafe"), "{name}: {}", ran.stdout);
        assert!(!(ran.stdout + &ran.stderr).contains('\u{1b}'));
        let entries = |folder| fs::read_dir(cluster.path(folder)).unwrap().count();
        assert_eq!([entries("out"), entries("out/deep")], [1, 0]);
    }
}

#[test]
fn a_model_from_a_node_is_only_ever_one_folder() {
    let cluster = StandIn::new(&[("a", "h100")]);
    let mut inventory = json!(detect("h100"));
    inventory["gpus"][0]["model"] = "../../up".into();
    let ready = json!({ "ready": { "version": 1 } });
    let found = json!({ "inventory": inventory });
    cluster.write(
        "answers",
        format!("hwid-fleet-started a\nhwid-fleet-says {ready}\nhwid-fleet-says {found}\n"),
    );
    cluster.write("a.before", r#"cat "$home/answers"; exec cat 3>&1 >/dev/null"#);
    let survey: serde_json::Value =
        serde_json::from_str(&cluster.fleet("survey --json", None).stdout).unwrap();
    assert_eq!(survey["kinds"][0]["model"], "up");
}

#[test]
fn a_run_leaves_the_files_of_the_user_where_they_are() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let cluster = one_node();
    assert_eq!(cluster.run_rows("--output out", "echo one >a").0, 0);
    cluster.write("out/h100-sxm/notes.txt", "mine");
    cluster.write("out/.hwid-arriving-killed/new/files/a", "half");
    fs::set_permissions(cluster.path("out/h100-sxm"), fs::Permissions::from_mode(0o700)).unwrap();
    let folder = || fs::metadata(cluster.path("out/h100-sxm")).map(|own| (own.ino(), own.mode()));
    let before = folder().unwrap();

    assert_eq!(cluster.run_rows("--output out", "echo two >b").0, 0);
    assert_eq!(folder().unwrap(), before);
    assert_eq!(fs::read_to_string(cluster.path("out/h100-sxm/notes.txt")).unwrap(), "mine");
    let entries = |folder| fs::read_dir(cluster.path(folder)).unwrap().count();
    assert_eq!([entries("out"), entries("out/h100-sxm/files")], [1, 1]);
    assert!(cluster.path("out/h100-sxm/files/b").exists());
}

#[test]
fn a_run_replaces_neither_its_input_nor_the_folder_of_another_program() {
    let cluster = one_node();
    assert_eq!(cluster.run_rows("--output out", "echo one >a").0, 0);
    fs::copy(cluster.path("survey.json"), cluster.path("out/h100-sxm/files/s.json")).unwrap();
    cluster.write("other/h100-sxm/job.json", r#"{ "name": "training" }"#);
    for (options, cause) in [
        ("--survey survey.json --output out --send out/h100-sxm/files/a", "overwrite this input"),
        ("--survey out/h100-sxm/files/s.json --output out", "overwrite this input"),
        ("--survey survey.json --output other", "is not from an earlier run"),
    ] {
        let ran = cluster.fleet(&format!("run {options}"), Some("true"));
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{options}: {}", ran.stderr);
    }
}

#[test]
fn a_second_run_is_refused_while_the_first_has_the_folder() {
    let cluster = one_node();
    // The first run's job starts the second, so the two surely overlap.
    let second = r#"rm "$home/a.before"; cd "$home"
        PATH=$home/bin "$REAL_HWID" fleet run --on slurm --survey survey.json --output out -- true </dev/null >second 2>&1"#;
    cluster.write("a.before", second);
    assert_eq!(cluster.run_rows("--output out", "echo one >a").0, 0);
    let said = fs::read_to_string(cluster.path("second")).unwrap();
    assert!(said.contains("out: another run is writing to that folder"), "{said}");
    assert_eq!(cluster.run_rows("--output out", "echo two >a").0, 0);
}
