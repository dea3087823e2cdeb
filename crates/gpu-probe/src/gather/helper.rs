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

use hwid_core::TargetList;

use crate::gather::host::{HostAnswer, HostFault, HostReply};
use crate::gather::sources::text::{describe_failure, to_json};

const MARKER: &str = "\nhwid-reply ";

/// What a helper named `nvml` prints. Calling this loads NVML into the process.
#[cfg(feature = "nvml")]
pub fn nvml_reply() -> String {
    format!("{MARKER}{}\n", crate::gather::sources::nvml_bridge::read())
}

/// What a helper of any other name prints.
pub fn survey_reply(survey: &TargetList) -> String {
    format!("{MARKER}{}\n", to_json(survey))
}

/// Drivers can be slow to unload, and can crash doing so, so a reply is the end of a helper.
pub(crate) fn has_replied(stdout: &[u8]) -> bool {
    let Some(whole_lines) = stdout.strip_suffix(b"\n") else { return false };
    let last_line = whole_lines.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    last_line.starts_with(MARKER.trim_start().as_bytes())
}

/// Takes the reply out of all that a helper printed, and logs the rest.
pub(crate) fn extract_reply(output: HostReply) -> HostAnswer {
    let others = output.text.lines().filter(|line| !line.starts_with(MARKER.trim_start()));
    for line in output.stderr.lines().chain(others) {
        if !line.is_empty() {
            log::debug!("driver: {}", hwid_core::text::printable(line));
        }
    }

    if let Some((_, rest)) = output.text.rsplit_once(MARKER)
        && let Some(json) = rest.lines().next()
    {
        return Ok(json.to_owned().into());
    }
    let failure = describe_failure(&output);
    Err(HostFault::Failed(format!("its process ended without an answer ({failure})")))
}
