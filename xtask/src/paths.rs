//! Checks that Windows can check out every path.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

/// Leaves room for the checkout's own folder within Windows' 260 characters.
const LONGEST: usize = 180;

pub(crate) fn check(sh: &Shell) -> Result<()> {
    let mut seen = HashSet::new();
    for path in cmd!(sh, "git ls-files -z").read()?.split_terminator('\0') {
        ensure!(
            path.len() <= LONGEST && path.split('/').all(is_portable),
            "Windows cannot check out {path}"
        );
        ensure!(seen.insert(path.to_lowercase()), "{path} differs from another path only in case");
        ensure!(
            !sh.current_dir().join(path).is_symlink(),
            "{path} is a link, which Windows may not create"
        );
    }
    Ok(())
}

fn is_portable(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    let is_device = matches!(
        stem.trim_end_matches(|c: char| c.is_ascii_digit()),
        "con" | "prn" | "aux" | "nul" | "com" | "lpt"
    );
    !is_device
        && !name.ends_with(['.', ' '])
        && !name.contains(|c: char| c.is_control() || r#"<>:"\|?*"#.contains(c))
}
