//! Runs a scheduler's own commands. Each has a timeout of its own for a server that is down.

use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};

use hwid_core::text::excerpt;

/// What it prints, or why it failed.
pub(super) fn output(command: &mut Command, input: &str) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let about = |error: std::io::Error| match error.kind() {
        ErrorKind::NotFound => format!("{program} is not installed, or not on PATH"),
        _ => format!("{program}: {error}"),
    };
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(about)?;
    if let Some(mut stdin) = child.stdin.take() {
        // A tool that has already failed takes no input, and says why below.
        let _ = stdin.write_all(input.as_bytes());
    }
    let output = child.wait_with_output().map_err(about)?;
    if !output.status.success() {
        let said = last_words(&String::from_utf8_lossy(&output.stderr));
        return Err(format!("{program} failed: {}", said.unwrap_or(output.status.to_string())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Keeps the terminal's Ctrl-C from `command`. It could otherwise die between making a job and
/// telling of it, or while it removes one.
pub(super) fn shield(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

/// The last few lines of a program's complaints, as one. `None` if it said nothing.
pub(crate) fn last_words(stderr: &str) -> Option<String> {
    const MOST_LINES: usize = 3;
    let mut lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.dedup();
    let last = &lines[lines.len().saturating_sub(MOST_LINES)..];
    (!last.is_empty()).then(|| excerpt(&last.join("; "), 600))
}

/// `command` as it would be typed into a shell.
pub(super) fn spell(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    let quote = |word: &str| {
        // The library would also quote every `--name=value`, which makes a plan hard to read.
        let is_bare = |c: char| c.is_ascii_alphanumeric() || "-_=:.,/+".contains(c);
        match word.chars().all(is_bare) && !word.is_empty() {
            true => word.to_owned(),
            false => shlex::try_quote(word).unwrap_or_default().into_owned(),
        }
    };
    hwid_core::text::printable(&words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "))
}
