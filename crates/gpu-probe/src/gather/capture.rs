//! The file that holds the evidence of one machine.

use std::fmt;
use std::fs::File;
use std::path::Path;
use std::str::FromStr;

use hwid_core::text;
use serde::{Deserialize, Serialize};

use crate::gather::host::{RecordedHost, copy_first_answer};
use crate::gather::sources::kfd;

const MAX_BYTES: u64 = 32 << 20;
const MAX_TARGET_SOURCES: usize = 16;

/// A machine's raw evidence, from [`Probe::capture`](crate::Probe::capture), for
/// [`Probe::replay`](crate::Probe::replay). It displays and parses as JSON.
///
/// ```
/// use gpu_probe::{Capture, Probe};
///
/// let text = Probe::new().passive(true).capture().to_string();
/// let inventory = Probe::new().replay(text.parse::<Capture>()?).detect();
/// assert_eq!(inventory.sources[0].name, "sysfs");
/// # Ok::<(), gpu_probe::CaptureError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capture {
    #[serde(rename = "hwid_capture")]
    version: u32,
    /// `captured`, or `synthetic` for one that was written or edited.
    origin: String,
    #[serde(default)]
    pub(crate) target_sources: Vec<String>,
    evidence: RecordedHost,
}

/// Why a capture cannot be read. The message has the line and column where there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", text::excerpt(.cause, 500))]
pub struct CaptureError {
    cause: String,
    is_malformed: bool,
}

impl CaptureError {
    /// Whether the text is no capture at all, as opposed to unreadable, too large or too new.
    pub fn is_malformed(&self) -> bool {
        self.is_malformed
    }

    fn new(cause: impl fmt::Display) -> Self {
        Self { cause: cause.to_string(), is_malformed: false }
    }
}

impl Capture {
    pub(crate) fn new(target_sources: Vec<String>, evidence: RecordedHost) -> Self {
        Self { version: 1, origin: "captured".into(), target_sources, evidence }
    }

    /// The machine to replay. A stored capture may ask about the render node of a card's first partition
    /// alone, and took its answer for all of them.
    pub(crate) fn host(&self) -> RecordedHost {
        let mut evidence = self.evidence.clone();
        for render_nodes in kfd::render_nodes_by_card(&self.evidence) {
            copy_first_answer(&mut evidence, &render_nodes);
        }
        evidence
    }

    /// Reads a capture from a file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is past 32 MiB or a million values, is no capture, or is of a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, CaptureError> {
        let path = path.as_ref();
        let text = File::open(path).and_then(|file| text::read(file, MAX_BYTES));
        text.map_err(CaptureError::new).and_then(|text| text.parse()).map_err(|error| {
            CaptureError { cause: format!("{}: {}", path.display(), error.cause), ..error }
        })
    }
}

impl FromStr for Capture {
    type Err = CaptureError;

    fn from_str(text: &str) -> Result<Self, CaptureError> {
        #[derive(Deserialize)]
        struct CaptureHeader {
            hwid_capture: u32,
        }
        text::check_few_values(text).map_err(CaptureError::new)?;
        let malformed =
            |error| CaptureError { cause: format!("not a capture: {error}"), is_malformed: true };
        let version = serde_json::from_str::<CaptureHeader>(text).map_err(malformed)?.hwid_capture;
        if version != 1 {
            return Err(CaptureError::new(format!(
                "written in format version {version}; this release reads version 1"
            )));
        }
        let capture: Self = serde_json::from_str(text).map_err(malformed)?;
        if capture.target_sources.len() > MAX_TARGET_SOURCES {
            return Err(CaptureError::new(format!(
                "it has more than {MAX_TARGET_SOURCES} sources of targets"
            )));
        }
        Ok(capture)
    }
}

impl fmt::Display for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string_pretty(self).map_err(|_| fmt::Error)?)
    }
}
