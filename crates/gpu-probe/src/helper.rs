//! Runs driver libraries in a child process, so that a crash in one costs one source.
//!
//! Give [`Probe::helper`](crate::Probe::helper) a program, usually your own with an argument, that
//! prints one of these replies and exits. Whatever else a driver prints goes to the
//! `log` crate, at debug level.
//!
//! ```no_run
//! if std::env::args().any(|arg| arg == "--ask-nvml") {
//! #   #[cfg(feature = "nvml")]
//!     print!("{}", gpu_probe::helper::nvml_reply());
//!     return Ok(());
//! }
//! let probe = gpu_probe::Probe::new().helper("nvml", std::env::current_exe()?, ["--ask-nvml"]);
//! println!("{} GPUs", probe.detect().gpus.len());
//! # Ok::<(), std::io::Error>(())
//! ```

use hwid_core::Survey;

use crate::host::{Answer, Fault, Reply};
use crate::sources::{complaint, to_json};

const MARKER: &str = "\nhwid-reply ";

/// What a helper named `nvml` prints. Calling this loads NVML into the process.
#[cfg(feature = "nvml")]
pub fn nvml_reply() -> String {
    format!("{MARKER}{}\n", crate::sources::nvml_bridge::read())
}

/// What a helper of any other name prints.
pub fn survey_reply(survey: &Survey) -> String {
    format!("{MARKER}{}\n", to_json(survey))
}

/// Drivers can be slow to unload, and can crash doing so, so a reply is the end of a helper.
pub(crate) fn has_replied(stdout: &[u8]) -> bool {
    let last_line =
        stdout.strip_suffix(b"\n").and_then(|text| text.rsplit(|&byte| byte == b'\n').next());
    last_line.is_some_and(|line| line.starts_with(MARKER.trim_start().as_bytes()))
}

pub(crate) fn unwrap(reply: Reply) -> Answer {
    let chatter = reply
        .stderr
        .lines()
        .chain(reply.text.lines().filter(|line| !line.starts_with(MARKER.trim_start())));
    chatter
        .filter(|line| !line.is_empty())
        .for_each(|line| log::debug!("driver: {}", hwid_core::text::printable(line)));
    match reply.text.rsplit_once(MARKER).and_then(|(_, rest)| rest.lines().next()) {
        Some(json) => Ok(json.to_owned().into()),
        None => Err(Fault::Failed(format!(
            "its process ended without an answer ({})",
            complaint(&reply)
        ))),
    }
}
