//! `cargo xtask fixtures [--bless]`.
#![allow(clippy::print_stdout)]

use workspace_tests::machines;

fn main() -> anyhow::Result<()> {
    let bless = std::env::args().any(|argument| argument == "--bless");
    let names = machines::names()?;
    let mut differing = 0;
    for name in &names {
        if let Some(diff) = machines::check(name, bless)? {
            println!("{diff}");
            differing += 1;
        }
    }
    println!(
        "{} machines replayed, {differing} {}",
        names.len(),
        if bless { "refreshed" } else { "differ" }
    );
    anyhow::ensure!(
        bless || differing == 0,
        "if the differences are right, run `cargo xtask fixtures --bless`"
    );
    Ok(())
}
