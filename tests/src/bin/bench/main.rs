//! `cargo xtask bench [GROUP]... [SPACES]`: each target, against its peer in the same run.
#![allow(clippy::print_stdout)]

mod cache;
mod choose;
mod fleet;
mod matmul;
mod measure;
mod probe;
mod scale;
mod search;
mod selector;
mod timing;
mod tune;

use std::path::Path;

use anyhow::{Result, ensure};
use measure::Targets;

const GROUPS: [&str; 9] =
    ["probe", "cache", "choose", "fleet", "search", "timing", "matmul", "selector", "tune"];

fn main() -> Result<()> {
    hwid_process::worker::serve(scale::ROLE, scale::explore_a_million);
    hwid_process::worker::serve(cache::ROLE, cache::import_alone);

    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (wanted, folders): (Vec<_>, Vec<_>) =
        arguments.iter().map(String::as_str).partition(|argument| GROUPS.contains(argument));
    let spaces = folders.first().map(Path::new);
    ensure!(
        folders.len() <= 1 && spaces.is_none_or(Path::is_dir),
        "give any of the groups {}, and at most one folder of recorded spaces",
        GROUPS.join(", ")
    );

    let mut targets = Targets::default();
    for group in GROUPS.into_iter().filter(|group| wanted.is_empty() || wanted.contains(group)) {
        println!("\n{group}");
        match group {
            "probe" => probe::run(&mut targets)?,
            "cache" => cache::run(&mut targets)?,
            "choose" => choose::run(&mut targets)?,
            "fleet" => fleet::run(&mut targets)?,
            "search" => {
                scale::run(&mut targets, spaces)?;
                search::run(&mut targets, spaces)?;
            }
            "timing" => timing::run(&mut targets),
            "matmul" => matmul::run(&mut targets)?,
            "selector" => selector::run(&mut targets)?,
            _ => tune::run(&mut targets)?,
        }
    }
    ensure!(targets.missed == 0, "{} targets were missed", targets.missed);
    Ok(())
}
