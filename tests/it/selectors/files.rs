//! Writing and checking a selector's file, and the text that goes into it.

use hwid_core::Params;

use super::drivers::{DRIVERS, Question};
use super::{python, tune};
use crate::support::Scratch;

const SPEC: &str = "size = ['n']\nworkgroup = ['T']\nguarded = true
problem = { n = [4, 64] }\nparams = { T = [1, 4] }\n";

fn tuned() -> Scratch {
    let scratch = Scratch::bare();
    scratch.write("k.toml", SPEC);
    scratch.write("k.csv", "T,time_ms,status\n1,2,ok\n4,1,ok\n");
    tune(&scratch, "k.toml", "RTX 3090");
    scratch
}

#[track_caller]
fn assert_refused(scratch: &Scratch, arguments: &str, cause: &str) {
    let ran = scratch.run(arguments);
    assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn the_check_fails_after_any_edit_that_the_selector_does_not_follow() {
    let scratch = tuned();
    for (extension, _) in DRIVERS {
        scratch.json(&format!("ship k.toml --output tuned.{extension}"));
        let check = format!("ship k.toml --output tuned.{extension} --check --cache-dir none");
        assert_eq!(scratch.json(&check)[0]["gpus"][0], "RTX 3090");
        for (from, to, code) in [
            ("[4, 64]", "{ from = 2, to = 99 }", 0),
            ("['n']", "[ ' n' ]", 0),
            ("guarded = true", "", 1),
            ("[1, 4]", "[1, 2]", 1),
            ("guarded", "default.T = 4\nguarded", 1),
            ("guarded", "constants.C = 1\nguarded", 1),
        ] {
            scratch.edit("k.toml", from, to);
            assert_eq!(scratch.run(&check).code, Some(code), "{to}");
            scratch.write("k.toml", SPEC);
        }
    }
}

#[test]
fn shipping_loses_neither_a_file_nor_what_only_the_selector_knows() {
    let scratch = tuned();
    scratch.write("main.py", "print('mine')\n");
    assert_refused(&scratch, "ship k.toml --output main.py", "does not start as a selector");
    assert_refused(
        &scratch,
        "ship k.toml --output main.py --check",
        "does not start as a selector",
    );

    scratch.json("tune k.toml --replay k.csv --gpu H100 --cache-dir other");
    scratch.json("ship k.toml --output all.toml --cache-dir other");
    scratch.json("ship k.toml --bundle all.toml --output tuned.py");
    assert_refused(&scratch, "ship k.toml --output tuned.py", "answers k.toml on H100");
    scratch.edit("k.toml", "[1, 4]", "[1, 4, 8]");
    assert_refused(&scratch, "ship k.toml --output tuned.py", "answers k.toml on H100");
    scratch.write("k.toml", SPEC);
    scratch.json("tune k.toml --replay k.csv --gpu H100 --problem n=4");
    assert_refused(
        &scratch,
        "ship k.toml --output tuned.py",
        "it has 4 records of k.toml, and only 3",
    );
    scratch.write("new.toml", SPEC);
    assert_refused(&scratch, "ship new.toml --output tuned.py", "tune it first");
    tune(&scratch, "new.toml", "H100");
    assert_refused(&scratch, "ship new.toml --output tuned.py", "also answers k.toml");
    assert_eq!(scratch.json("ship k.toml --output tuned.py --check")[0]["records"], 4);
}

#[test]
fn shipping_warns_of_records_that_are_not_verified() {
    let scratch = tuned();
    assert_eq!(scratch.run("ship k.toml --output tuned.py").stderr, "");
    scratch.write("raw.toml", format!("verify = false\n{SPEC}"));
    tune(&scratch, "raw.toml", "RTX 3090");
    let notes = scratch.run("ship raw.toml --output raw.py").stderr;
    assert!(notes.contains("2 provisional or unverified records of raw.toml"), "{notes}");
}

#[test]
fn limits_are_never_dropped_unasked() {
    let scratch = tuned();
    let check = || scratch.run("ship k.toml --output tuned.js --limits webgpu --check").code;
    scratch.json("ship k.toml --output tuned.js");
    assert_eq!(check(), Some(1));
    scratch.json("ship k.toml --output tuned.js --limits webgpu");
    assert_eq!(check(), Some(0));
    assert_refused(&scratch, "ship k.toml --output tuned.js", "within other limits");
}

#[test]
#[ignore = "needs Python"]
fn another_value_of_a_fixed_figure_gets_the_default() {
    let scratch = tuned();
    scratch.edit("k.toml", "n = [4, 64]", "n = [4, 64], k = 2");
    tune(&scratch, "k.toml", "RTX 3090");
    scratch.json("ship k.toml --output tuned.py");
    let script = "for k in 2, 3: print(tuned.k('RTX 3090', {'n': 5, 'k': k}).origin)";
    assert_eq!(python(&scratch, script), "nearby-problem\ndefault\n");
}

#[test]
fn what_a_selector_cannot_do_is_an_error_that_names_it() {
    for (from, to, extension, cause) in [
        ("['n']", "['int(n ** 0.5)']", "h", "`int(n ** 0.5)` may raise a number to a fraction"),
        ("n = [4, 64]", "n = [4, 64], s = [1, 0.5]", "py", "the values of `s` must be of one kind"),
        ("n = [4, 64]", "n = [4, 64], 'é' = 1, 'ü' = 2", "rs", "would both be called `x_`"),
    ] {
        let scratch = tuned();
        scratch.edit("k.toml", from, to);
        tune(&scratch, "k.toml", "RTX 3090");
        assert_refused(&scratch, &format!("ship k.toml --output tuned.{extension}"), cause);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_bad_problem_raises_an_error_that_names_the_figure() {
    let scratch = tuned();
    scratch.json("ship k.toml --output tuned.py");
    let script =
        "for problem in [{}, {'n': 0}, {'n': 2.0}, {'n': True}, {'n': 2, 'q': 1}, {'n': 2**40}]:
    try: tuned.k('RTX 3090', problem)
    except ValueError as error: print(error)";
    let mut right: Vec<_> = ["None", "0", "2.0", "True"]
        .map(|value| format!("`n` must be a whole number above 0, and not {value}"))
        .into();
    right.push("the problem has no `q`; it has: ['n']".into());
    right.push("k: nothing stored answers, and the default cannot run here or has failed elsewhere: n=1099511627776".into());
    assert_eq!(python(&scratch, script).lines().collect::<Vec<_>>(), right);
}

#[test]
#[ignore = "needs the tools of `cargo xtask languages`"]
fn names_and_values_stay_text() {
    const GPU: &str = "x\"\"\" */ '\\ `${1}` %s é ??/";
    let value = "\"\\\"'*/`${1}`%s??/é😀";
    let scratch = Scratch::bare();
    let spec = format!(
        "problem = {{ n = [4, 64] }}\nrestrictions = [\"\"\"n > 0 or\n'*/??/\u{2028}'\"\"\"]
        params = {{ class = [{value:?}], type = [true], 'é' = [1.5], mixed = [-9223372036854775808, 'b'] }}"
    );
    let row = format!("\"{}\",true,1.5", value.replace('"', "\"\""));
    let times = format!(
        "class,type,é,mixed,time_ms,status\n{row},-9223372036854775808,1,ok\n{row},b,2,ok\n"
    );
    scratch.write("k.csv", times);
    // Each is a word of some language, or one that a runtime could have used.
    let names = ["k", "for", "3d-blur", "max", "len", "add", "op", "core", "hwid", "sum", "range"];
    for name in names {
        scratch.write(&format!("{name}.toml"), &spec);
        tune(&scratch, &format!("{name}.toml"), &format!("{GPU}\n\\"));
    }
    let problem = Params::new().with("n", 5);
    let questions = [Question { spec: "k".into(), gpu: GPU, arch: "", problem }];
    for (extension, driver) in DRIVERS {
        let files = names.map(|name| format!("{name}.toml")).join(" ");
        scratch.json(&format!("ship {files} --output tuned.{extension}"));
        scratch.json(&format!("ship {files} --output tuned.{extension} --check"));
        let printed = driver(&scratch, &questions);
        let start = format!(
            "nearby-problem - 1 1 1 1 1 1 #define class {value} #define type 1 #define é 1.5"
        );
        assert!(printed.starts_with(&start), "{extension}: {printed}");
    }
}
