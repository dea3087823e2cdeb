//! `completions`.

use anyhow::Result;
use clap_complete::Shell;
use serde::Serialize;

use crate::args;
use crate::output::Output;

#[derive(Serialize)]
struct Completions {
    script: String,
}

pub(super) fn run(shell: Shell, output: Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut args::definition(), "hwid", &mut script);
    let completions = Completions { script: String::from_utf8(script)? };
    output.result(&completions, || completions.script.trim_end().into())
}
