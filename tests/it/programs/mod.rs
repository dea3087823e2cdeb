//! Specs with `command`. Most programs here are shell scripts that print a made-up figure.

mod failures;
mod keys;
mod metrics;
mod verifying;

use std::fs;

use serde_json::Value;
use tuner_spec::{Spec, Workers};
use workspace_tests::{in_repository, machines};

use crate::manual::commands::scratch_bash;
use crate::manual::page::Page;
use crate::support::{Ran, Scratch, notes_of, statuses_by};

const TOOK: &str = "metric = { pattern = 'took (\\S+) ms', unit = 'ms' }";

/// `p/p.toml` with these keys, and `p/run.sh`. Temporary files go to `tmp`.
fn program(script: &str, keys: &str) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.write("p/run.sh", script);
    scratch.write("p/p.toml", keys);
    fs::create_dir(scratch.path("tmp")).unwrap();
    scratch.set("TMPDIR", scratch.path("tmp"));
    scratch.set("LOG", scratch.path("log"));
    scratch.set("HWID_REQUIRE_GPU", "0");
    scratch
}

/// A program that checks itself, and gets `X` from `values` as its argument.
fn self_checking(script: &str, values: &str, metric: &str) -> Scratch {
    let keys = "command = ['sh', 'run.sh', '{X}']\nverify = 'exit'";
    program(script, &format!("{keys}\n{metric}\nparams = {{ X = {values} }}"))
}

fn tune(scratch: &Scratch) -> Value {
    scratch.json("tune p/p.toml")[0].clone()
}

fn trial(answer: &Value, x: i64) -> &Value {
    answer["trials"].as_array().unwrap().iter().find(|each| each["params"]["X"] == x).unwrap()
}

#[track_caller]
fn assert_trial(answer: &Value, x: i64, status: &str, words: &[&str]) {
    let trial = trial(answer, x);
    let detail = trial["detail"].as_str().unwrap_or_default();
    assert!(trial["status"] == status && words.iter().all(|word| detail.contains(word)), "{trial}");
}

fn names_in(scratch: &Scratch, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(scratch.path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn log(scratch: &Scratch) -> Vec<String> {
    fs::read_to_string(scratch.path("log")).unwrap_or_default().lines().map(String::from).collect()
}

#[test]
fn the_guide_tunes_ships_and_times_its_c_program() {
    let (page, scratch) = (Page::read("docs/guide/programs.md"), Scratch::new());
    page.save(&["transpose.toml"], &scratch);
    let source = in_repository("crates/tuner-spec/programs/transpose.c");
    fs::copy(source, scratch.path("transpose.c")).unwrap();
    let script = page.blocks_of("sh").collect::<String>();
    let script = script.replace("hwid tune", "hwid tune --budget 2");
    let ran = Ran::of(&mut scratch_bash(
        &scratch,
        &script.replace("hwid bench", "hwid bench --time 0.02"),
    ));
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    for words in ["verified against the default", "a nearby problem", "transpose/n=512"] {
        assert!(ran.stdout.contains(words), "{words}: {}", ran.stdout);
    }
    assert_eq!(scratch.run("ship transpose.toml --output tuned.toml --check").code, Some(0));
}

#[test]
fn the_bundled_c_program_is_tuned_and_the_hip_one_is_read() {
    let (folder, scratch) = (in_repository("crates/tuner-spec/programs"), Scratch::new());
    let mut tune = scratch.command("tune --json --budget 3 --evaluations 3");
    let ran = Ran::of(tune.arg(folder.join("transpose-c.toml")));
    let answer: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert!(answer[0]["verified"] == true && answer[0]["gb_per_s"].is_f64(), "{answer}");

    let hip = Spec::load(folder.join("transpose-hip.toml")).unwrap();
    assert_eq!(hip.files().unwrap(), [folder.join("transpose.hip")]);
}

#[test]
fn builds_are_shared_and_never_overlap_a_run_and_nothing_is_left() {
    let keys = format!(
        "build = ['sh', 'build.sh', '{{X}}', '{{dir}}']
        command = ['sh', 'run.sh', '{{dir}}', 'a; b {{{{X}}}} {{}}']
        env = {{ OMP_NUM_THREADS = '{{T}}', FIXED = 7 }}
        verify = 'exit'\n{TOOK}
        problem = {{ n = [1, 2] }}
        params = {{ X = [3, 1, 2, 4], T = [2, 1] }}"
    );
    let run = r#"[ "$2" = 'a; b {X} {}' ] || exit 1
        echo run >> "$LOG"; read x < "$1/x"; echo "took $((x * 10 + OMP_NUM_THREADS)) ms""#;
    let scratch = program(run, &keys);
    let build = r#"echo "begin $1 $FIXED" >> "$LOG"; [ -z "$(ls "$2")" ] || exit 1
        mktemp; sleep "0.0$1"; echo "$1" > "$2/x"; echo end >> "$LOG""#;
    scratch.write("p/build.sh", build);
    let answer = tune(&scratch);
    assert_eq!(answer["params"], serde_json::json!({ "X": 1, "T": 1 }));
    assert_eq!((&answer["median_ns"], &answer["verified"]), (&11_000_000.into(), &true.into()));

    let (mut open, mut built) = (0, Vec::new());
    for line in log(&scratch) {
        match line.as_str() {
            "run" => assert_eq!(open, 0),
            "end" => open -= 1,
            _ => {
                open += 1;
                built.push(line);
            }
        }
    }
    built.sort();
    assert_eq!(built, [1, 2, 3, 4].map(|x| format!("begin {x} 7")));
    assert_eq!(names_in(&scratch, "p"), ["build.sh", "p.toml", "run.sh"]);
    assert_eq!(names_in(&scratch, "tmp"), [""; 0]);
}

#[test]
fn a_build_that_writes_elsewhere_is_made_again_for_each_configuration_that_runs() {
    for (more, is_noted) in [("", true), (", OUT = '{dir}'", false)] {
        let keys = format!(
            "build = ['sh', '-c', 'echo $X > ../built']\nenv = {{ X = '{{X}}'{more} }}
            command = ['sh', 'run.sh']\nverify = 'exit'\n{TOOK}\nparams = {{ X = [3, 2, 4] }}"
        );
        let scratch = program(r#"read x < ../built; [ "$x" = "$X" ] && echo "took $x ms""#, &keys);
        let answer = tune(&scratch);
        assert_eq!(statuses_by(&answer, "X"), ["2 ok", "3 ok", "4 ok"]);
        assert_eq!(notes_of(&answer).contains("build into `{dir}`"), is_noted, "{answer}");
    }
}

#[test]
fn a_makefile_reads_env_and_takes_no_other_configuration_s_object_file() {
    let keys = format!(
        "build = ['make', 'OUT={{dir}}', 'T={{T}}']\nenv = {{ X = '{{X}}' }}
        command = ['sh', 'run.sh', '{{dir}}']\nverify = 'exit'\n{TOOK}
        params = {{ T = [1, 2], X = [3, 2, 4] }}"
    );
    let scratch = program(r#"read x < "$1/x"; [ "$x" = "$X" ] && echo "took $x ms""#, &keys);
    let rules = "X ?= 3\nall: x.o\n\tsleep 0.02; cp x.o '$(OUT)/x'\nx.o:\n\techo $(X) > $@\n";
    scratch.write("p/Makefile", rules);
    assert_eq!(statuses_by(&tune(&scratch), "X"), ["2 ok", "2 ok", "3 ok", "3 ok", "4 ok", "4 ok"]);
}

#[test]
fn with_no_metric_the_whole_process_is_timed() {
    let scratch = self_checking("sleep 0.0$1", "[2]", "");
    let answer = tune(&scratch);
    assert!(answer["median_ns"].as_u64().unwrap() >= 20_000_000 && answer["timer"] == "wall");
}

#[test]
fn a_record_belongs_to_the_gpu_that_a_job_would_get_or_else_to_the_processor() {
    let spec = Spec::parse("command = ['true']\nverify = 'exit'", "p.toml", &[]).unwrap();
    let on = |machine| Workers::new().probe(machines::replay(machine).unwrap());
    let target = |workers: Workers| workers.job(&spec).unwrap().query().target().clone();
    for machine in ["h100", "mi300x"] {
        let (gpu, inventory) = (target(on(machine)), crate::support::detect(machine));
        assert_eq!(gpu.identity().model.as_deref(), inventory.visible_devices()[0].model());
    }
    let hidden = crate::support::with_variables("h100", &[("CUDA_VISIBLE_DEVICES", "")]);
    assert_eq!(target(Workers::new().probe(hidden)), tuner_cache::host_target());
    assert_eq!(target(on("h100").device("cpu")), tuner_cache::host_target());
}
