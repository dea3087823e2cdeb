//! The tools that run and check Python, JavaScript and C: the selectors, the guides and the scripts.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::install;

const FROM_PIP: [&str; 5] =
    ["ruff==0.17.8", "mypy==2.5.0", "jsonschema==4.26.0", "pyopencl==2026.1.5", "numpy==2.4.6"];
const FROM_NPM: [&str; 3] = ["eslint@9.39.1", "@eslint/js@9.39.1", "typescript@5.9.3"];

/// Puts them in `target/languages`. Their tests run only on Linux.
pub(crate) fn install(sh: &Shell) -> Result<()> {
    if !cfg!(target_os = "linux") {
        return Ok(());
    }
    install::ensure(sh, &[install::CXX, install::C_TOOLS, install::PYTHON, install::NODE])?;
    let folder = crate::target_dir(sh)?.join("languages");
    let (stamp, wanted) = (folder.join("installed"), [&FROM_PIP[..], &FROM_NPM].concat().join(" "));
    if sh.read_file(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    sh.remove_path(&folder)?;
    cmd!(sh, "python3 -m venv {folder}").run()?;
    cmd!(sh, "{folder}/bin/python -m pip install --quiet {FROM_PIP...}").run()?;
    cmd!(sh, "npm install --silent --no-audit --no-fund --prefix {folder} {FROM_NPM...}").run()?;
    Ok(sh.write_file(stamp, wanted)?)
}

/// Lints the repository's Python and C. The tests of selectors check all four languages again, with their
/// types, in the files that `hwid ship` writes.
pub(crate) fn lint_scripts(sh: &Shell) -> Result<()> {
    if !cfg!(target_os = "linux") {
        return Ok(());
    }
    install(sh)?;
    let tools = crate::target_dir(sh)?.join("languages/bin");
    let (python, c) = (tracked(sh, "*.py")?, tracked(sh, "*.c")?);
    cmd!(sh, "{tools}/ruff check --no-cache {python...}").run()?;
    if !c.is_empty() {
        let checks = "--enable=warning,portability";
        cmd!(sh, "cppcheck --quiet --error-exitcode=1 {checks} {c...}").run()?;
    }
    Ok(())
}

fn tracked(sh: &Shell, pattern: &str) -> Result<Vec<String>> {
    Ok(cmd!(sh, "git ls-files {pattern}").read()?.lines().map(String::from).collect())
}
