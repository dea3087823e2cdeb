//! `cargo xtask bench [probe] [cache] [tune]`: each target, against its peer in the same run.
#![allow(clippy::print_stdout)]

mod cache;
mod measure;
mod probe;
mod tune;

use anyhow::{Result, ensure};
use measure::Targets;

type Group = fn(&mut Targets) -> Result<()>;

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let groups: [(&str, Group); 3] =
        [("probe", probe::run), ("cache", cache::run), ("tune", tune::run)];
    ensure!(
        wanted.iter().all(|name| groups.iter().any(|group| group.0 == name)),
        "the groups are probe, cache and tune"
    );
    let mut targets = Targets::default();
    for (name, run) in groups
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("\n{name}");
        run(&mut targets)?;
    }
    ensure!(targets.missed == 0, "{} targets were missed", targets.missed);
    Ok(())
}
