//! Every subcommand and flag in `flags.txt` is still accepted.

use super::{listing, releases};
use crate::support::Scratch;

/// Arguments are parsed in order, so a final `--help` succeeds only if all before it are valid, and
/// the command itself never runs.
#[test]
fn every_command_line_is_still_accepted() {
    let scratch = Scratch::bare();
    for wrong in ["absent", "tune --absent", "tune --force=1", "tune --budget", "tune --budget=x"] {
        let code = scratch.run(&format!("{wrong} --help")).code;
        assert_eq!(code, Some(2), "`--help` hides the mistake in `{wrong}`, so this test is blind");
    }

    let mut refused = Vec::new();
    for release in releases() {
        for line in listing(&release, "flags.txt") {
            let ran = scratch.run(&format!("{line} --help"));
            if ran.code != Some(0) {
                refused.push(format!("hwid {line}\n{}", ran.stderr));
            }
        }
    }
    assert!(refused.is_empty(), "{}", refused.join("\n"));
}
