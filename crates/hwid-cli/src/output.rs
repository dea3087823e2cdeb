//! Where results, notes and progress go: to the terminal, or from a worker to its parent.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use hwid_core::text::printable;
use log::LevelFilter;
use serde::{Deserialize, Serialize};

use crate::args::Global;
use crate::worker::{self, Event};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Exit {
    Success = 0,
    No = 1,
    Error = 2,
}

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub is_json: bool,
    is_worker: bool,
}

impl Output {
    /// Also routes the libraries' warnings to [`Self::note`].
    pub(crate) fn new(global: &Global) -> Self {
        let output = Self { is_json: global.json, is_worker: global.worker };
        if global.worker {
            console::set_colors_enabled(global.worker_colour);
            worker::die_with_parent();
        }
        let (others, ours) = if global.verbose {
            (LevelFilter::Warn, LevelFilter::Debug)
        } else {
            (LevelFilter::Off, LevelFilter::Warn)
        };
        let mut logger = env_logger::Builder::new();
        logger
            .filter_level(others)
            .filter_module("gpu_probe", ours)
            .filter_module("tuner_cache", ours)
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
        self.line(&if self.is_json {
            inert_json(&serde_json::to_string_pretty(value)?)
        } else {
            text()
        })
    }

    /// Prints text that is already safe for a terminal.
    pub(crate) fn line(self, text: &str) -> Result<()> {
        if self.is_worker {
            worker::send(&Event::Line(text.into()));
            return Ok(());
        }
        match writeln!(io::stdout().lock(), "{text}") {
            // The reader has seen enough. The exit status still tells the result.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write the result"),
        }
    }

    pub(crate) fn note(self, text: &str) {
        if self.is_worker {
            worker::send(&Event::Note(text.into()));
        } else {
            let _ = writeln!(io::stderr().lock(), "{}", printable(text));
        }
    }

    pub(crate) fn finish(self, exit: Exit) -> ExitCode {
        if self.is_worker {
            worker::send(&Event::Done(exit));
        }
        ExitCode::from(exit as u8)
    }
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
