//! What a program's spec may say, and what its key covers.

use std::fs;

use tuner_spec::Spec;

use super::{TOOK, log, program, tune};

#[test]
fn a_faulty_spec_is_refused_with_its_cause() {
    let checked = |keys: &str| format!("command = ['a']\nverify = 'exit'\n{keys}");
    for (text, cause) in [
        ("command = ['a']".into(), "give `output`, or `verify = \"exit\"`"),
        ("command = 'a b'\nverify = false".into(), "must be a list of texts"),
        ("command = []\nverify = false".into(), "must be a list of texts"),
        ("command = ['a', '{TIEL}']\nverify = false".into(), "`{TIEL}` is no parameter"),
        ("command = ['a']\nverify = 'yes'".into(), "`verify` must be a boolean"),
        ("source = 'k.cl'\nbuild = ['a']".into(), "`build` is for a program"),
        ("source = 'k.cl'\nverify = 'exit'".into(), "is for a program"),
        (checked("source = 'k.cl'"), "`source` is for a kernel"),
        (checked("params = { X = [1, 2] }"), "`X` never reaches the program"),
        (checked("inputs = ['none/*.h']"), "matches no file"),
        (checked("inputs = ['[']"), "`inputs` has `[`"),
        (checked("metric = { pattern = '(' }"), "no regular expression"),
        (checked("metric = { pattern = 'took' }"), "needs parentheses"),
        (checked("metric = { pattern = '(.)', better = 'more' }"), "`higher`"),
        (checked("output = { file = 'y', rtol = 0.1 }"), "need a `type` of floats"),
        (checked("env = { 'A=B' = '1' }"), "with no `=`"),
    ] {
        let error = Spec::parse(&text, "p.toml", &[]).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn the_key_covers_each_file_that_is_listed_or_named_wherever_the_folder_is() {
    let keys = "build = ['sh', '-c', 'cc ./a.c -o made', '-o', 'made', '--flags=f.txt', 'v_{X}.c']
        command = ['sh', 'run.sh', 'y.bin']\noutput = { file = 'y.bin' }
        inputs = ['include/*.h', 'lib', '../common/*.h']\nparams = { X = [1, 2] }";
    let scratch = program("", keys);
    let covered =
        ["../common/c.h", "a.c", "f.txt", "include/i.h", "lib/deep/l.py", "run.sh", "v_2.c"];
    let others = ["made", "y.bin", "include/.i.h", "include/notes.txt", "v_3.c"];
    for name in covered.iter().chain(&others) {
        scratch.write(&format!("p/{name}"), "old");
    }
    let load = |folder: &str| Spec::load(scratch.path(folder).join("p.toml")).unwrap();
    let key = || load("p").program().unwrap().fingerprint();
    assert_eq!(load("p").files().unwrap(), covered.map(|name| scratch.path("p").join(name)));
    for name in covered.iter().chain(&others) {
        let before = key();
        scratch.write(&format!("p/{name}"), "new");
        assert_eq!(key() != before, covered.contains(name), "{name}");
    }

    let before = key();
    let given = Spec::parse(keys, "nowhere/p.toml", &covered.map(|name| (name, "new"))).unwrap();
    assert_eq!(given.program().unwrap().fingerprint(), before);
    fs::rename(scratch.path("p"), scratch.path("[q]*")).unwrap();
    assert_eq!(load("[q]*").program().unwrap().fingerprint(), before);
}

#[test]
fn only_tuning_and_timing_run_a_command_and_an_edit_is_never_a_hit() {
    let keys = format!(
        "command = ['sh', 'run.sh', '{{X}}', 'data_{{n}}']\nverify = 'exit'\n{TOOK}
        problem = {{ n = 1 }}\nparams = {{ X = [2, 1] }}"
    );
    let scratch = program(r#"echo ran >> "$LOG"; echo "took $1 ms""#, &keys);
    scratch.write("p/data_1", "old");
    let origin = || scratch.json("choose p/p.toml")[0]["origin"].clone();
    let hits = || scratch.json("cache explain p/p.toml")["hit"] == true;
    assert!(origin() == "default" && !hits() && log(&scratch).is_empty());

    for edited in ["p/run.sh", "p/data_1"] {
        assert_ne!(tune(&scratch)["from"], "cache");
        let runs = log(&scratch).len();
        assert!(origin() == "cache" && hits() && tune(&scratch)["from"] == "cache");
        scratch.json("ship p/p.toml --output tuned.toml");
        let text = fs::read_to_string(scratch.path(edited)).unwrap();
        scratch.write(edited, text + "\n");
        assert!(origin() == "default" && !hits(), "{edited}");
        assert_eq!(scratch.run("ship p/p.toml --output tuned.toml --check").code, Some(1));
        assert_eq!(log(&scratch).len(), runs);
    }
}

#[test]
fn a_file_of_the_key_that_changes_meanwhile_ends_the_tuning() {
    let keys =
        "command = ['sh', 'run.sh', '{X}', 'table']\nverify = 'exit'\nparams = { X = [1, 2] }";
    let scratch = program("[ $1 = 1 ] || echo more >> table", keys);
    scratch.write("p/table", "");
    scratch.refuses("tune p/p.toml", &["table is in the key, and has changed"]);
}
