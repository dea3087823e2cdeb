//! `hwid tune --replay`, on a machine with no driver.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};
use workspace_tests::in_repository;

use crate::support::Scratch;

const SPEC: &str =
    "restrictions = ['X * Y <= 400']\nflops = 2e6\n[params]\nX = [LIST]\nY = [LIST]\n";

/// A synthetic recording, in which X=6 Y=9 is best and every X of 13 fails to compile.
fn recording() -> String {
    let mut text = String::from("X,Y,time_ms,status\n");
    for x in 1..=30i32 {
        for y in 1..=30i32 {
            let time = 1.0 + 0.25 * f64::from((x - 6).abs() + (y - 9).abs());
            text += &if x == 13 {
                format!("{x},{y},,compile\n")
            } else {
                format!("{x},{y},{time},ok\n")
            };
        }
    }
    text
}

fn scratch() -> Scratch {
    let scratch = Scratch::bare();
    let list: Vec<_> = (1..=30).map(|value| value.to_string()).collect();
    scratch.write("k.toml", SPEC.replace("LIST", &list.join(", ")));
    scratch.write("k.csv", recording());
    scratch
}

fn trials(answer: &Value) -> &[Value] {
    answer["trials"].as_array().unwrap()
}

#[test]
fn the_model_finds_the_best_and_touches_no_cache() {
    let scratch = scratch();
    let answer = &scratch.json("tune k.toml --replay k.csv --evaluations 40")[0];
    let restricted = (1..=30).flat_map(|x| (1..=30).filter(move |y| x * y <= 400)).count();
    assert_eq!(
        [
            &answer["params"],
            &answer["space"],
            &answer["gflops"],
            &answer["from"],
            &answer["launches"]
        ],
        [
            &json!({ "X": 6, "Y": 9 }),
            &json!(restricted),
            &json!(2.0),
            &json!("replayed"),
            &json!(0)
        ]
    );
    assert_eq!((trials(answer).len(), &answer["gain"]["speedup"]), (40, &json!(4.25)));
    assert!(!scratch.path("cache").exists());

    let text = scratch.run("tune k.toml --replay k.csv --strategy exhaustive").stdout;
    assert!(text.lines().count() < 20 && text.contains("30 failed, such as X=13 Y=1"), "{text}");
}

#[test]
fn a_strategy_sees_only_what_it_asks_for_and_a_seed_repeats_it() {
    let scratch = scratch();
    let search = |options: &str| {
        scratch.json(&format!("tune k.toml --replay k.csv --evaluations 20 {options}"))[0].take()
    };
    let first = search("--seed 1");
    assert_ne!(first["trials"], search("--seed 2")["trials"]);
    assert_eq!(trials(&search("--strategy exhaustive"))[1]["params"], json!({ "X": 1, "Y": 2 }));

    let was_tried = |line: &str| {
        trials(&first).iter().any(|each| {
            line.starts_with(&format!("{},{},", each["params"]["X"], each["params"]["Y"]))
        })
    };
    let mut changed = String::new();
    for (number, line) in recording().lines().enumerate() {
        let point: Vec<_> = line.split(',').take(2).collect();
        changed += &if number == 0 || was_tried(line) {
            format!("{line}\n")
        } else {
            format!("{},0.001,ok\n", point.join(","))
        };
    }
    scratch.write("k.csv", changed);
    assert_eq!(search("--seed 1"), first);
}

#[test]
fn exported_trials_replay_as_they_were() {
    let scratch = scratch();
    let original =
        scratch.json("tune k.toml --replay k.csv --strategy exhaustive --trials out.csv");
    let exported = fs::read_to_string(scratch.path("out.csv")).unwrap();
    assert!(
        exported.starts_with("X,Y,time_ms,status,compile_ms,std_ms\n1,1,4.25,ok,,\n"),
        "{exported}"
    );
    assert!(exported.contains("\n13,1,,compile,,\n"));
    assert_eq!(scratch.json("tune k.toml --replay out.csv --strategy exhaustive"), original);

    scratch.refuses("tune k.toml --replay k.csv --trials k.csv", &["overwrite an input"]);
    scratch
        .refuses("tune k.toml --replay k.csv --trials absent/out.csv", &["folder does not exist"]);
    scratch.refuses("tune k.toml k.toml --replay k.csv --trials out.csv", &["one spec"]);
}

#[test]
fn a_recording_as_people_save_it_gives_the_same_result() {
    let scratch = scratch();
    let search =
        |file: &str| scratch.json(&format!("tune k.toml --replay {file} --evaluations 15"));
    let clean = search("k.csv");

    let quoted = |line: &str| format!("\"{}\"\r\n", line.replace(',', "\",\""));
    scratch.write(
        "excel.csv",
        format!("\u{feff}{},,,\r\n", recording().lines().map(quoted).collect::<String>()),
    );
    scratch.write(
        "typed.csv",
        recording().replace(',', ", ").replace("ok", "OK").replace("\n6,", "\n6.0,"),
    );
    scratch.write(
        "semicolons.csv",
        recording().replace(',', ";").replace("time_ms", "Time_MS") + "  \n",
    );
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(recording().as_bytes()).unwrap();
    scratch.write("k.csv.gz", packer.finish().unwrap());
    for file in ["excel.csv", "typed.csv", "semicolons.csv", "k.csv.gz"] {
        assert_eq!(search(file), clean, "{file}");
    }
}

#[test]
fn a_recording_that_is_malformed_or_ambiguous_is_refused() {
    let scratch = scratch();
    let cases: [(&str, &[&str]); 9] = [
        ("X;Y;time_ms\n1;1;2,5\n", &["line 2", "`2,5`", "such as 1.25"]),
        ("X,time_ms\n1,2\n", &["line 2 has no `Y`"]),
        ("X,Y,time_ms\n1,1,fast\n", &["line 2", "`fast`"]),
        ("X,Y,time_ms\n1,1,0\n", &["line 2", "no time"]),
        ("X,Y,time_ms\n1,one,2\n", &["line 2", "`Y` is `one`"]),
        ("X,Y,Z,time_ms\n1,1,1,2\n1,1,2,3\n", &["line 2 and line 3", "differ in `Z`"]),
        ("X,Y,time_ms\n99,1,2\n", &["none of its 1 rows"]),
        ("X,Y,time_ms,status\n1,1,,runtime\n", &["recorded as a failure"]),
        ("{\"benchmarks\": []}", &["neither a Kernel Tuner cache"]),
    ];
    for (text, words) in cases {
        scratch.write("bad.csv", text);
        let ran = scratch.run("tune k.toml --replay bad.csv");
        let error = ran.stderr.lines().last().unwrap_or_default();
        assert!(ran.code == Some(2) && error.starts_with("error: bad.csv: "), "{error}");
        assert!(words.iter().all(|word| error.contains(word)), "{error}");
    }
}

#[test]
fn a_fault_of_the_space_names_its_place_and_ends_no_batch() {
    let scratch = scratch();
    let cases = [
        (
            "X * Y <= 400",
            "X % (Y - 1) == 0",
            "line 1, column 17: restriction 1 (`X % (Y - 1) == 0`): division by zero where X=1 Y=1",
        ),
        (
            "X * Y <= 400",
            "X > 99",
            "line 1, column 17: restriction 1 (`X > 99`): no configuration meets it",
        ),
        (
            "flops = 2e6",
            "default = { X = 30, Y = 30 }",
            "line 2, column 11: `default`: X=30 Y=30 breaks line 1",
        ),
    ];
    for (from, to, cause) in cases {
        scratch.write(
            "bad.toml",
            fs::read_to_string(scratch.path("k.toml")).unwrap().replace(from, to),
        );
        let ran = scratch.run("tune bad.toml k.toml --replay k.csv --evaluations 1 --json");
        let answers: Value = serde_json::from_str(&ran.stdout).unwrap();
        let error = answers[0]["error"].as_str().unwrap();
        assert!(error.starts_with(&format!("bad.toml: {cause}")), "{error}");
        assert_eq!(ran.stderr, format!("error: {error}\n"));
        assert_eq!(
            (ran.code, &answers[0]["spec"], &answers[1]["from"]),
            (Some(2), &json!("bad.toml"), &json!("replayed"))
        );
    }
}

#[test]
fn the_files_that_kernel_tuner_wrote_all_say_the_same() {
    let scratch = Scratch::bare();
    for file in ["scale.toml", "kernel-tuner.json", "kernel-tuner-unfinished.json", "t4.json"] {
        fs::copy(in_repository("tests/fixtures/recordings").join(file), scratch.path(file))
            .unwrap();
    }
    let replay = |file: &str| scratch.json(&format!("tune scale.toml --replay {file}"))[0].take();
    let answer = replay("kernel-tuner.json");
    assert_eq!(answer["params"], json!({ "block_size_x": 64, "ROWS": 1, "KIND": "float" }));
    assert_eq!(
        (&answer["median_ns"], &answer["space"], trials(&answer).len()),
        (&json!(95_710), &json!(12), 8)
    );
    assert_eq!(trials(&answer).iter().filter(|trial| trial["status"] == "failed").count(), 2);
    assert_eq!(
        [replay("kernel-tuner-unfinished.json"), replay("t4.json")],
        [answer.clone(), answer.clone()]
    );
    assert!(
        scratch
            .run("tune scale.toml --replay t4.json")
            .stderr
            .contains("8 of the 12 configurations")
    );

    // Before version 1.5, the name of a failure stood in place of the time.
    scratch.edit("kernel-tuner.json", "__error__", "time");
    assert_eq!(replay("kernel-tuner.json"), answer);
    scratch.edit("scale.toml", "1.5", "2.5");
    scratch.refuses("tune scale.toml --replay t4.json", &["none of its 8 rows"]);
}
