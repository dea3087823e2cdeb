//! The guides for Python and C, run as they are written.

use std::env;

use super::installed;
use crate::manual::commands::scratch_bash;
use crate::manual::page::Page;
use crate::support::{Ran, Scratch};

#[test]
#[ignore = "needs an OpenCL driver, and the tools of `cargo xtask languages`"]
fn the_guides_for_python_and_c_get_right_results_at_an_untuned_size() {
    let [python, c] = ["python", "c"].map(|name| Page::read(format!("docs/guide/{name}.md")));
    let scratch = Scratch::new();
    python.save(&["scale.cl", "scale.toml", "main.py"], &scratch);
    c.save(&["main.c"], &scratch);
    let path = format!("{}:{}", installed("bin").display(), env::var("PATH").unwrap());
    for page in [python, c] {
        let script = page
            .blocks_of("sh")
            .collect::<String>()
            .replace("hwid tune", "hwid tune --evaluations 3");
        let ran = Ran::of(scratch_bash(&scratch, &script).env("PATH", &path));
        assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
        assert!(ran.stdout.contains("n=1001: right, from nearby-problem"), "{}", ran.stdout);
    }
}
