//! Figures that a program prints.

use std::fs;

use serde_json::json;

use super::{TOOK, assert_trial, program, self_checking, trial, tune};
use crate::support::rows_of;

const RATE: &str = "metric = { pattern = '(\\S+) points', unit = 'points', better = 'higher' }";

#[test]
fn what_is_no_metric_is_an_error_that_shows_the_output() {
    let script = r#"echo "warming up took 0.1 ms"; case $1 in
        2) echo "took nan ms";; 3) echo "took inf ms";; 4) echo "took -1 ms";; 5) echo "took 0 ms";;
        6) echo "took few ms";; *) echo "took $1 ms";; esac"#;
    let answer = tune(&self_checking(script, "[9, 2, 3, 4, 5, 6, 7]", TOOK));
    assert_eq!((&answer["params"]["X"], &answer["median_ns"]), (&json!(7), &json!(7_000_000)));
    for (x, shown) in [(2, "nan"), (3, "inf"), (6, "few")] {
        assert_trial(&answer, x, "failed", &["no finite number", &format!("took {shown} ms")]);
    }
    assert_trial(&answer, 4, "failed", &["not above zero"]);
    assert_trial(&answer, 5, "failed", &["not above zero"]);

    let scratch = self_checking("echo 'elapsed: 3 ms'", "[1, 2]", TOOK);
    scratch.refuses("tune p/p.toml", &["matches nothing", "elapsed: 3 ms"]);
    for (printed, pattern) in [
        ("1.5e-05 ms", "([0-9.]+) ms"),
        ("12.5 ms", "([0-9]+) ms"),
        ("12.5 ms", "^([0-9]+)"),
        ("1,234.5 ms", "([0-9.]+) ms"),
        ("125 ms", ".*([0-9.]+) ms"),
    ] {
        let metric = format!("metric = {{ pattern = '{pattern}' }}");
        let scratch = self_checking(&format!("echo {printed} >&2"), "[1]", &metric);
        scratch.refuses("tune p/p.toml", &["only a part of a number", printed]);
    }
    let column = "metric = { pattern = ',([0-9.]+),' }";
    assert_eq!(tune(&self_checking("echo 64,2.5,3", "[1]", column))["value"], 2.5);
}

#[test]
fn the_last_metric_counts_however_much_is_printed_around_it() {
    let progress = r"head -c 1100000 /dev/zero | tr '\0' '\r'";
    let script = format!("echo took 9 ms; {progress}; echo took 2 ms; {progress}");
    let scratch = self_checking(&script, "[1]", TOOK);
    assert_eq!(scratch.json("tune p/p.toml --budget 0.1")[0]["median_ns"], 2_000_000);
}

#[test]
fn a_rate_of_any_magnitude_is_shown_stored_and_resumed_as_it_was_printed() {
    for (exponent, shown) in
        [("", "49 points"), ("e-12", "4.9e-11 points"), ("e15", "4.9e16 points")]
    {
        let scratch =
            self_checking(&format!(r#"echo "$1{exponent} points""#), "[7, 3, 49, 21]", RATE);
        let value = |x: u32| json!(format!("{x}{exponent}").parse::<f64>().unwrap());
        scratch.json("tune p/p.toml --evaluations 2 --strategy exhaustive");
        let answer = tune(&scratch);
        assert_eq!((&answer["params"]["X"], &answer["value"]), (&json!(49), &value(49)));
        assert_eq!(
            (&trial(&answer, 3)["reused"], &trial(&answer, 3)["value"]),
            (&json!(true), &value(3))
        );
        assert!((answer["gain"]["speedup"].as_f64().unwrap() - 7.0).abs() < 1e-6, "{answer}");
        assert!(answer["median_ns"].is_null());

        assert_eq!(tune(&scratch)["value"], value(49));
        let cached = scratch.run("tune p/p.toml --report r.html --trials t.csv").stdout;
        let page = fs::read_to_string(scratch.path("r.html")).unwrap();
        for text in [cached, page, scratch.run("cache list").stdout] {
            assert!(text.contains(shown), "{text}");
        }
        let table = fs::read_to_string(scratch.path("t.csv")).unwrap();
        let row = format!("\n21,{},,ok", value(21).as_f64().unwrap());
        assert!(table.starts_with("X,value,time_ms") && table.contains(&row), "{table}");
        let said = scratch.run("tune p/p.toml --replay t.csv").stderr;
        assert!(said.contains("only times can be replayed"), "{said}");
    }
}

#[test]
fn the_gate_fails_a_rate_that_falls_and_passes_one_that_rises() {
    let scratch = self_checking(r#"read rate < "$LOG"; echo "$rate points""#, "[1]", RATE);
    let gate = |rate: &str, flags: &str| {
        scratch.write("log", format!("{rate}\n"));
        let results = scratch.json("bench p/p.toml --time 0.01 --output results.json");
        assert_eq!(
            rows_of(&results, &["value", "unit", "better"]),
            [format!("{rate}.0 points higher")]
        );
        let ran = scratch.run(&format!("gate results.json --baselines baselines{flags}"));
        (ran.code, ran.stderr)
    };
    for (rate, flags, code) in [("100", " --update", 0), ("200", "", 0), ("50", "", 1)] {
        let (found, said) = gate(rate, flags);
        assert_eq!(found, Some(code), "{said}");
    }
}

#[test]
fn an_untuned_problem_gets_the_highest_rate_near_it_and_never_a_winner_that_is_wrong_there() {
    // 8 is the best at large problems, but only right at even ones.
    let script = r#"case $1 in 1) rate=10;; 2) rate=$((4000 / $2));; 4) rate=$2;; 8) rate=$(($2 * $2 / 1024));; esac
        echo "$((rate + 1)) points"; [ $1 != 8 ] || [ $(($2 % 2)) = 0 ]"#;
    let keys = format!(
        "command = ['sh', 'run.sh', '{{X}}', '{{n}}']\nverify = 'exit'\n{RATE}
        problem = {{ n = [8, 512, 4096] }}\nparams = {{ X = [1, 2, 4, 8] }}"
    );
    let scratch = program(script, &keys);
    let sweep = scratch.json("tune p/p.toml --report r.html");
    assert_eq!(rows_of(&sweep, &["value"]), ["501.0", "513.0", "16385.0"]);
    let mut row = rows_of(&sweep[0]["travellers"], &["value"]);
    row.sort();
    assert_eq!(row, ["501.0", "9.0"]);
    assert!(fs::read_to_string(scratch.path("r.html")).unwrap().contains("55.67×"));

    let chosen = scratch.json("choose p/p.toml --problem n=9 --problem n=4096 --problem n=4095");
    let winners: Vec<_> = (0..3).map(|at| chosen[at]["params"]["X"].clone()).collect();
    assert_eq!(winners, [2, 8, 4]);
    assert_eq!(rows_of(&chosen, &["origin"]), ["nearby-problem", "cache", "nearby-problem"]);
}
