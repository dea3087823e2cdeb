//! Winners are verified on a device at problems that nobody tunes.

use serde_json::json;

use super::chosen;
use crate::support::{Scratch, notes_of};

/// Mode 1 is far faster than the default, and does only the first `covered` elements.
fn covering(covered: &str, keys: &str) -> Scratch {
    let source = format!(
        "kernel void k(global int *y, uint n) {{
            for (volatile int wait = 0; wait < (MODE == 0 ? 3000 : 0); wait++);
            uint i = get_global_id(0);
            if (i < (MODE == 0 ? n : {covered})) y[i] = i + 1;
        }}"
    );
    let keys = format!(
        "size = ['n']\nworkgroup = [16]\nparams = {{ MODE = [0, 1] }}\ndefault = {{ MODE = 0 }}
        problem = {{ n = [256, 1024] }}\n{keys}
        arg = [{{ type = 'i32', len = 'n', fill = 'zero' }}, {{ type = 'u32', value = 'n' }}]"
    );
    Scratch::with_spec("cl", &source, &keys)
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_winner_that_is_right_only_for_multiples_of_8_stays_at_its_problems() {
    let scratch = covering("n / 8 * 8", "guarded = true");
    let answers = scratch.json("tune k.toml");
    assert!(notes_of(&answers[1]).contains("such as `n % 8 == 0`"), "{answers:#}");
    assert_eq!(chosen(&scratch, "MODE", "", &[1024, 1001]), ["1 cache", "0 default"]);
    let explained = scratch.json("cache explain k.toml --problem n=1001");
    assert!(explained["reasons"].to_string().contains("nothing-travels"), "{explained:#}");

    scratch.edit("k.toml", "guarded", "restrictions = ['MODE == 0 or n % 8 == 0']\nguarded");
    scratch.json("tune k.toml");
    assert_eq!(chosen(&scratch, "MODE", "", &[1000, 1001]), ["1 nearby-problem", "0 default"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn an_unguarded_winner_is_tried_at_odd_multiples_of_its_tile_and_past_the_largest_problem() {
    for (covered, restriction) in [("n / 32 * 32", "n % 32 == 0"), ("min(n, 1024u)", "n <= 1024")] {
        let scratch = covering(covered, "");
        let answers = scratch.json("tune k.toml");
        assert!(notes_of(&answers[1]).contains(restriction), "{answers:#}");
        assert_eq!(chosen(&scratch, "MODE", "", &[2064]), ["0 default"]);
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_right_winner_travels_without_the_files_of_its_tuned_problems() {
    let scratch = covering("n", "guarded = true");
    scratch.edit("k.toml", "fill = 'zero'", "fill = 'zero', expect = 'y_{n}.bin'");
    for n in [256, 1024] {
        scratch
            .write(&format!("y_{n}.bin"), (1..=n).flat_map(i32::to_le_bytes).collect::<Vec<_>>());
    }
    scratch.json("tune k.toml");
    assert_eq!(chosen(&scratch, "MODE", "", &[1001]), ["1 nearby-problem"]);

    let stored = scratch.run("cache export").stdout;
    scratch.json("tune k.toml");
    assert_eq!(scratch.run("cache export").stdout, stored, "the table is made only once");

    scratch.write("y_1001.bin", (1..=1001).flat_map(i32::to_le_bytes).collect::<Vec<_>>());
    let timed = &scratch.json("bench k.toml --problem n=1001 --time 0.01")[0]["extra"];
    assert_eq!(
        (&timed["origin"], &timed["params"]),
        (&json!("nearby-problem"), &json!({ "MODE": 1 }))
    );
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_traveller_that_a_benchmark_shows_wrong_stops_travelling() {
    let scratch = covering("(n == 77 ? 70 : n)", "guarded = true");
    scratch.json("tune k.toml");
    scratch.json("ship k.toml --output tuned.toml");
    assert_eq!(chosen(&scratch, "MODE", "", &[77]), ["1 nearby-problem"]);

    let run = scratch.run("bench k.toml --problem n=77 --time 0.01");
    assert!(run.stderr.contains("now serves only the problems that it won"), "{}", run.stderr);
    scratch.json("tune k.toml");
    assert_eq!(chosen(&scratch, "MODE", "", &[77, 1024]), ["0 default", "1 cache"]);

    scratch.json("ship k.toml --output tuned.toml");
    let shipped = chosen(&scratch, "MODE", "--bundle tuned.toml --cache-dir other", &[77, 1024]);
    assert_eq!(shipped, ["0 default", "1 bundle"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_size_travels_where_nothing_else_is_tuned() {
    let source = "kernel void k(global int *y, uint n, int term) {
        if (get_global_id(0) < n) y[get_global_id(0)] += term;
    }";
    let keys = "size = ['n']\nguarded = true\ndefault = [8]\ncandidates = [16]
        problem = [{ n = 64, term = 1 }, { n = 512, term = 2 }]
        arg = [{ type = 'i32', len = 'n' }, { type = 'u32', value = 'n' }, { type = 'i32', value = 'term' }]";
    let scratch = Scratch::with_spec("cl", source, keys);
    scratch.json("tune k.toml");
    let answers = scratch.json("choose k.toml --problem n=64,term=1 --problem n=99,term=5");
    assert_eq!([&answers[0]["origin"], &answers[1]["origin"]], ["cache", "nearby-problem"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_further_problem_gets_the_nearest_winner_even_if_the_default_uses_up_its_budget() {
    let scratch = covering("n", "");
    scratch.json("tune k.toml --problem n=256");
    let hasty = scratch.json("tune k.toml --problem n=1024 --budget 0.000001");
    assert_eq!(hasty[0]["params"], json!({ "MODE": 1 }));
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_default_that_wins_nowhere_is_checked_against_the_reference_too() {
    let scratch = covering("n", "guarded = true\nentry = 'k'\nreference.entry = 'plain'");
    scratch.edit("k.cl", "MODE == 0 ? n :", "MODE == 0 ? n / 8 * 8 :");
    let plain = "kernel void plain(global int *y, uint n) { uint i = get_global_id(0); if (i < n) y[i] = i + 1; }";
    scratch.edit("k.cl", "kernel void k", &format!("{plain}\nkernel void k"));
    assert!(
        notes_of(&scratch.json("tune k.toml")[1]).contains("MODE=0 (16×1×1) gives a wrong result")
    );
    assert_eq!(chosen(&scratch, "MODE", "", &[1001]), ["1 nearby-problem"]);
    let elsewhere = scratch.run("choose k.toml --gpu H100 --problem n=1001");
    assert!(elsewhere.stderr.contains("has failed at another problem"), "{}", elsewhere.stdout);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_refuted_record_fails_the_check_and_leaves_the_bundle_with_nothing_in_its_place() {
    let scratch = covering("n", "");
    scratch.edit("k.toml", "[256, 1024]", "256");
    scratch.json("tune k.toml");
    scratch.json("ship k.toml --output tuned.toml");
    scratch.json("ship k.toml --output tuned.py");

    scratch.write("y.bin", [7; 1024]);
    scratch.edit("k.toml", "fill = 'zero'", "fill = 'zero', expect = 'y.bin'");
    assert_eq!(scratch.run("tune k.toml").code, Some(2));
    let fails_with = |command: &str, words: &str| {
        let ran = scratch.run(command);
        assert!(ran.code == Some(1) && ran.stdout.contains(words), "{}{}", ran.stdout, ran.stderr);
    };
    fails_with("ship k.toml --output tuned.py --check", "has refuted 1 record");
    fails_with("ship k.toml --output tuned.toml --check", "has refuted 1 record");
    fails_with("ship k.toml --output tuned.toml", "removed 1 refuted record");
    fails_with("ship k.toml --output tuned.toml --check --cache-dir other", "no record");
}
