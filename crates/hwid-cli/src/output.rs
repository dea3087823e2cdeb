//! Where results, notes and progress go: results to stdout, and the rest to stderr.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use hwid_core::text::printable;
use hwid_core::{Api, Target};
use log::LevelFilter;
use serde::Serialize;

use crate::args::Global;

#[derive(Clone, Copy)]
pub(crate) enum Exit {
    Success = 0,
    No = 1,
    Error = 2,
}

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub is_json: bool,
}

impl Output {
    /// Also routes the libraries' warnings to [`Self::note`].
    pub(crate) fn new(global: &Global) -> Self {
        let output = Self { is_json: global.json };
        let (others, ours) = if global.verbose {
            (LevelFilter::Warn, LevelFilter::Debug)
        } else {
            (LevelFilter::Off, LevelFilter::Warn)
        };
        let mut logger = env_logger::Builder::new();
        logger
            .filter_level(others)
            .filter_module("gpu_probe", ours)
            .filter_module("gpu_tuner", ours)
            .filter_module("hwid_process", ours)
            .filter_module("tuner_cache", ours)
            .filter_module("tuner_spec", ours)
            .format(move |_, record| {
                let label = if record.level() <= log::Level::Warn { "warning: " } else { "" };
                output.note(&format!("{label}{}", record.args()));
                Ok(())
            });
        logger.init();
        output
    }

    /// Prints `value` as JSON under `--json`, and else what `text` makes.
    pub(crate) fn result(
        self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        let text = if self.is_json { to_json(value)? } else { text() };
        self.line(&text)
    }

    /// Prints text that is already safe for a terminal.
    pub(crate) fn line(self, text: &str) -> Result<()> {
        self.part(&format!("{text}\n")).map(drop)
    }

    /// Like [`Self::line`], with no end of line. It returns whether anybody is still reading.
    pub(crate) fn part(self, text: &str) -> Result<bool> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Ok(()) => Ok(true),
            // The reader has seen enough. The exit status still tells the result.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
            Err(error) => Err(error).context("cannot write the result"),
        }
    }

    pub(crate) fn note(self, text: &str) {
        let _ = writeln!(io::stderr().lock(), "{}", printable(text));
    }

    /// Tells `error` after `place`. Scripts rely on an error being one line, so several causes get a
    /// line each only on a terminal.
    pub(crate) fn error(self, place: &str, error: &anyhow::Error) {
        let several = error
            .downcast_ref::<gpu_tuner::Error>()
            .filter(|own| !own.causes().is_empty() && io::stderr().is_terminal());
        let Some(several) = several else {
            return self.note(&format!("error: {place}{}", describe(error)));
        };
        self.note(&format!("error: {place}{}:", several.headline()));
        for (number, cause) in (1..).zip(several.causes()) {
            self.note(&format!("  {number}. {cause}"));
        }
    }

    /// Says that the work runs on the CPU, if it does, since its speed would mislead otherwise.
    pub(crate) fn note_software(self, target: &Target) {
        if target.is_software() && target.api == Api::Other {
            self.note(&format!(
                "note: a program's records here belong to the processor, {}",
                target.name
            ));
        } else if target.is_software() {
            self.note(&format!("note: {} is a software device that runs on the CPU", target.name));
        }
    }
}

/// Indented JSON that is safe for a terminal.
pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    Ok(inert_json(&serde_json::to_string_pretty(value)?))
}

/// JSON escapes only the first 32 control characters, and a terminal obeys more than those.
pub(crate) fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\x7f'.. if hwid_core::text::is_unprintable(c) => {
                inert += &format!("\\u{:04x}", u32::from(c))
            }
            _ => inert.push(c),
        }
    }
    inert
}

/// An error and its causes on one line. A cause that its error has already told is left out. Where a
/// flag would help, it ends with that.
pub(crate) fn describe(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1) {
        let cause = printable(&cause.to_string());
        if !printable(&message).ends_with(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    let refusal = error.chain().find_map(|cause| cause.downcast_ref());
    message + refusal.map_or("", crate::devices::advice)
}
