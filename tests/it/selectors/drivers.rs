//! Programs that put the same questions to a selector in each language, and print a line for each.

use hwid_core::{ParamValue, Params};

use super::{installed, output_of};
use crate::support::Scratch;

pub(super) struct Question {
    pub spec: String,
    pub gpu: &'static str,
    pub arch: &'static str,
    pub problem: Params,
}

pub(super) type Driver = fn(&Scratch, &[Question]) -> String;

/// Each file's extension, with what lints and asks it.
pub(super) const DRIVERS: [(&str, Driver); 4] =
    [("py", python), ("js", javascript), ("h", c), ("rs", rust)];

/// The figures, each as `spell` gives it from its name and a literal that all four languages share.
fn figures(question: &Question, spell: impl Fn(&str, String) -> String) -> String {
    let literal = |value: &ParamValue| match value {
        ParamValue::Text(text) => format!("{text:?}"),
        other => other.to_string(),
    };
    let all: Vec<_> =
        question.problem.iter().map(|(name, value)| spell(name, literal(value))).collect();
    all.join(", ")
}

fn as_json(questions: &[Question]) -> String {
    let rows = questions
        .iter()
        .map(|each| serde_json::json!([each.spec, each.gpu, each.problem, each.arch]));
    serde_json::Value::from_iter(rows).to_string()
}

fn python(scratch: &Scratch, questions: &[Question]) -> String {
    output_of(scratch, installed("bin/ruff"), "check --no-cache --extend-select W tuned.py");
    output_of(scratch, installed("bin/mypy"), "--strict --cache-dir /dev/null tuned.py");
    scratch.write("questions.json", as_json(questions));
    let script = r#"
import json
for spec, gpu, problem, arch in json.load(open("questions.json")):
    try:
        c = getattr(tuned, spec)(gpu, problem, arch=arch or None)
    except ValueError:
        print("error")
        continue
    launch = (c.workgroup_size or (1, 1, 1)) + (c.groups or (1, 1, 1))
    print(c.origin, c.reason or "-", *launch, *c.prelude().split())"#;
    super::python(scratch, script)
}

fn javascript(scratch: &Scratch, questions: &[Question]) -> String {
    let rules = installed("node_modules/@eslint/js");
    scratch.write("package.json", r#"{ "type": "module" }"#);
    scratch.write(
        "eslint.config.cjs",
        format!("module.exports = [require({rules:?}).configs.recommended];"),
    );
    output_of(scratch, installed("node_modules/.bin/eslint"), "--max-warnings 0 tuned.js");
    let options = "--allowJs --checkJs --strict --noEmit --target es2022 --lib es2022 --skipLibCheck tuned.js";
    output_of(scratch, installed("node_modules/.bin/tsc"), options);
    let script = r#"
import * as tuned from "./tuned.js";
for (const [spec, gpu, problem, arch] of QUESTIONS) {
  try {
    const c = tuned[spec](gpu, problem, arch);
    const launch = [...(c.workgroup_size ?? [1, 1, 1]), ...(c.groups ?? [1, 1, 1])];
    console.log([c.origin, c.reason ?? "-", ...launch, c.prelude().replaceAll("\n", " ")].join(" "));
  } catch (error) {
    console.log(error instanceof RangeError ? "error" : error);
  }
}"#;
    scratch.write("ask.js", script.replace("QUESTIONS", &as_json(questions)));
    output_of(scratch, "node", "ask.js")
}

/// The questions of each spec, which follow each other.
fn by_spec(questions: &[Question]) -> impl Iterator<Item = (&str, &[Question])> {
    questions.chunk_by(|a, b| a.spec == b.spec).map(|own| (own[0].spec.as_str(), own))
}

fn c(scratch: &Scratch, questions: &[Question]) -> String {
    let mut main = String::new();
    for (spec, questions) in by_spec(questions) {
        let row = |each: &Question| {
            format!(
                "{{{:?}, {:?}, {{{}}}}},\n",
                each.gpu,
                each.arch,
                figures(each, |_, value| value)
            )
        };
        main += &format!(
            r#"{{
    static const struct {{ const char *gpu, *arch; tuned_{spec}_problem problem; }} all[] = {{{}}};
    for (size_t at = 0; at < sizeof all / sizeof *all; at++) {{
        tuned_{spec}_choice c = tuned_{spec}(all[at].gpu, all[at].problem, all[at].arch);
        show(c.error, c.origin, c.reason, c.workgroup_size, c.groups, &c.defines);
    }}
}}
"#,
            questions.iter().map(row).collect::<String>()
        );
    }
    let show = r#"#include "tuned.h"
static void show(const char *error, const char *origin, const char *reason, const uint32_t *size,
                 const uint32_t *groups, const hwid_settings *defines) {
    char prelude[4096];
    if (error || !hwid_prelude(defines, prelude, sizeof prelude)) {
        puts("error");
        return;
    }
    for (char *end = strchr(prelude, '\n'); end; end = strchr(end, '\n')) *end = ' ';
    printf("%s %s %u %u %u %u %u %u %s\n", origin, reason ? reason : "-", size[0], size[1], size[2],
           groups[0], groups[1], groups[2], prelude);
}
"#;
    let main = main.replace("??", "?\\?");
    scratch.write("ask.c", format!("{show}int main(void) {{\n{main}return 0;\n}}\n"));
    let warnings = "-Wall -Wextra -Wconversion -Wshadow -Werror";
    let sanitizers = "-fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all";
    output_of(scratch, "gcc", &format!("-std=c99 -pedantic {warnings} {sanitizers} ask.c -o ask"));
    output_of(
        scratch,
        "g++",
        &format!("-std=c++17 -pedantic {warnings} -fsyntax-only -x c++ ask.c"),
    );
    let checks = "--enable=warning,portability --language=c -UHWID_ROOM";
    output_of(scratch, "cppcheck", &format!("--quiet --error-exitcode=1 {checks} tuned.h"));
    output_of(scratch, scratch.path("ask"), "")
}

fn rust(scratch: &Scratch, questions: &[Question]) -> String {
    let mut main = String::new();
    for (spec, questions) in by_spec(questions) {
        let row = |each: &Question| {
            let fields = figures(each, |name, value| format!("{name}: {value}"));
            format!("({:?}, {:?}, tuned::{spec}::Problem {{ {fields} }}),\n", each.gpu, each.arch)
        };
        let rows: String = questions.iter().map(row).collect();
        main += &format!(
            "for &(gpu, arch, problem) in &[{rows}] {{ show(tuned::{spec}(gpu, problem, Some(arch))); }}\n"
        );
    }
    let show = r#"mod tuned;
fn show<P, const D: usize, const C: usize>(choice: Result<tuned::Choice<P, D, C>, tuned::Error>) {
    let Ok(c) = choice else { return println!("error") };
    let launch = [c.workgroup_size, c.groups].map(|axes| axes.unwrap_or([1; 3])).concat();
    let launch: Vec<_> = launch.iter().map(u32::to_string).collect();
    let prelude = c.prelude().to_string().replace('\n', " ");
    println!("{} {} {} {prelude}", c.origin, c.reason.unwrap_or("-"), launch.join(" "));
}
"#;
    scratch.write("ask.rs", format!("{show}fn main() {{\n{main}}}\n"));
    scratch.write("bare.rs", "#![no_std]\ninclude!(\"tuned.rs\");\n");
    output_of(scratch, "rustfmt", "--check --edition 2021 tuned.rs");
    output_of(
        scratch,
        "clippy-driver",
        "--edition 2021 --crate-type lib --emit metadata -D warnings bare.rs",
    );
    output_of(scratch, "rustc", "--edition 2024 -D warnings ask.rs -o ask");
    output_of(scratch, scratch.path("ask"), "")
}
