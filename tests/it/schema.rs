//! The JSON Schema of a spec, as a validator reads it.

use std::fs;

use walkdir::WalkDir;
use workspace_tests::in_repository;

use crate::support::Scratch;
use crate::support::languages::{installed, output_of};

const VALIDATE: &str = r#"
import json, pathlib, tomllib, jsonschema
schema = json.load(open("schema.json"))
jsonschema.Draft7Validator.check_schema(schema)
for path in sorted(pathlib.Path().glob("*.toml")):
    if not jsonschema.Draft7Validator(schema).is_valid(tomllib.loads(path.read_text())):
        print(path.stem)
"#;

#[test]
#[ignore = "needs the tools of `cargo xtask languages`"]
fn it_takes_every_bundled_spec_and_refuses_mistakes() {
    let scratch = Scratch::bare();
    scratch.write("schema.json", scratch.json("schema").to_string());
    let folders =
        ["crates/tuner-spec/kernels", "crates/tuner-spec/programs", "tests/it/released/specs"];
    for (number, entry) in
        folders.iter().flat_map(|each| WalkDir::new(in_repository(each))).enumerate()
    {
        let entry = entry.unwrap();
        if entry.path().extension().is_some_and(|own| own == "toml") {
            let name = format!("{number}-{}", entry.file_name().display());
            scratch.write(&name, fs::read(entry.path()).unwrap());
        }
    }
    let newer = "source = ['a', 'b']\nlanguage = 'opencl'\nparams.V = 'range(1, 4)'
        problem.n = { from = 1, to = 9 }\nargs = { y = { len = 'n', fill = 7 }, s = { sampler = 'linear' } }";
    scratch.write("newer.toml", newer);
    let mistakes = [
        "sorce = 'k.cl'",
        "size = [1, 2, 3, 4]",
        "size = [0]",
        "language = 'hip'",
        "arg = [{ type = 'float' }]",
        "args.y.lenght = 4",
        "problem.n = { from = 1 }",
        "command = 'make run'",
        "verify = 'no'",
    ];
    for (number, mistake) in mistakes.iter().enumerate() {
        scratch.write(&format!("mistake-{number}.toml"), mistake);
    }
    scratch.write("validate.py", VALIDATE);
    let refused: String = (0..mistakes.len()).map(|number| format!("mistake-{number}\n")).collect();
    assert_eq!(output_of(&scratch, installed("bin/python"), "validate.py"), refused);
}
