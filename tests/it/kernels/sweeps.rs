//! A spec at several problems, and the page that shows it.

use std::fs;

use serde_json::{Value, json};

use crate::support::Scratch;

fn sweeping(problem: &str) -> Scratch {
    let source = "kernel void k(global int *y) { y[get_global_id(0)] += TERM; }";
    let keys = format!(
        "size = ['n']\nworkgroup = ['WG']\nflops = 'n'\nproblem = {{ {problem} }}\nparams = {{ WG = [4, 8] }}
        constants = {{ TERM = {{ expr = 'term' }} }}\narg = [{{ type = 'i32', len = 'n' }}]"
    );
    Scratch::with_spec("cl", source, &keys)
}

fn column(answers: &Value, field: &str) -> Value {
    answers.as_array().unwrap().iter().map(|answer| answer[field].clone()).collect()
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn each_combination_has_its_own_record_and_its_own_rows() {
    let scratch = sweeping("term = [1, 2], n = [64, 32]");
    let answers = scratch.json("tune k.toml --trials k.csv --report k.html");
    let problems =
        [(1, 64), (1, 32), (2, 64), (2, 32)].map(|(term, n)| json!({ "term": term, "n": n }));
    assert_eq!(column(&answers, "problem"), json!(problems));
    assert_eq!(scratch.json("cache list").as_array().unwrap().len(), 4);
    assert!(fs::read_to_string(scratch.path("k.csv")).unwrap().starts_with("term,n,WG,time_ms"));
    assert!(fs::read_to_string(scratch.path("k.html")).unwrap().contains("The sweep"));

    let replayed = scratch.json("tune k.toml --replay k.csv");
    assert_eq!(column(&replayed, "problem"), json!(problems));

    scratch.edit("k.toml", "[64, 32]", "[64, 16]");
    let explained = scratch.json("cache explain k.toml");
    assert_eq!(explained["hit"], false);
    assert_eq!(column(&explained["problems"], "hit"), json!([true, false, true, false]));
    let from = column(&scratch.json("tune k.toml --report k.html"), "from");
    assert_eq!(from, json!(["cache", "measured", "cache", "measured"]));
    let page = fs::read_to_string(scratch.path("k.html")).unwrap();
    assert_eq!(
        page.matches("<h3>The search</h3>").count(),
        4,
        "a cached answer has its journal's trials"
    );
    for answer in scratch.json("tune k.toml").as_array().unwrap() {
        let is_default = |each: &&Value| each["is_default"] == true;
        let default = answer["candidates"].as_array().unwrap().iter().find(is_default);
        assert_eq!(default.unwrap()["params"]["WG"], 4, "a cached answer knows its default");
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_problem_that_fails_is_named_and_the_others_go_on() {
    let scratch = sweeping("term = [0, 1], n = 64");
    let ran = scratch.run("tune k.toml --json --report k.html");
    let answers: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.code, column(&answers, "from")), (Some(2), json!([null, "measured"])));
    assert_eq!(answers[0]["problem"]["term"], 0);
    assert!(ran.stderr.contains("error: at n=64 term=0: k.toml"), "{}", ran.stderr);
    assert!(
        fs::read_to_string(scratch.path("k.html")).unwrap().contains("Not tuned: at n=64 term=0")
    );
}

#[test]
fn a_sweep_or_a_report_that_makes_no_sense_is_refused_before_any_search() {
    let many = format!("{:?}", (1..=40).collect::<Vec<_>>());
    for (problem, words) in [
        ("term = 1, n = []", "or a list of them"),
        ("term = 1, n = [8, 8]", "lists 8 twice"),
        (&format!("term = {many}, n = {many}"), "limited to 1000 combinations"),
    ] {
        sweeping(problem).refuses("tune k.toml", &[words]);
    }
    let scratch = sweeping("term = 1, n = 8");
    scratch.refuses("tune k.toml --report absent/k.html", &["its folder does not exist"]);
    scratch.refuses("tune k.toml --report k.cl", &["overwrite an input"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_flag_takes_the_place_of_the_problems() {
    let scratch = sweeping("term = 1, n = [64, 32]");
    let problem = json!([{ "term": 1, "n": 24 }]);
    assert_eq!(column(&scratch.json("tune k.toml --problem n=24"), "problem"), problem);
    let benched = scratch.json("bench k.toml --problem n=24 --time 0.01");
    assert_eq!(column(&benched, "name"), json!(["k/n=24/term=1"]));
    assert_eq!(benched[0]["extra"]["tuned"], true);
}

#[test]
fn a_further_problem_starts_from_the_last_winner_and_tries_a_third() {
    let scratch = Scratch::bare();
    let values: Vec<_> = (1..=200).collect();
    scratch.write("k.toml", format!("problem = {{ n = [1, 2] }}\nparams = {{ A = {values:?} }}"));
    let row = |a: &i32| format!("1,{a},{0}\n2,{a},{0}\n", 1 + (a - 150).abs());
    scratch.write("k.csv", format!("n,A,time_ms\n{}", values.iter().map(row).collect::<String>()));

    let answers = scratch.json("tune k.toml --replay k.csv --evaluations 60");
    let trials = [0, 1].map(|at| answers[at]["trials"].as_array().unwrap());
    assert_eq!(trials.map(Vec::len), [60, 20]);
    assert_eq!(trials[1][1]["params"], answers[0]["params"]);
}
