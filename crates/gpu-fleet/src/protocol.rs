//! What a client and the agent in its job say to each other.
//!
//! Each message is one line, because Slurm passes a job's output on by lines. The line has a marker
//! and then JSON, so that a prolog's chatter can be told from it.

use std::io::{BufRead, Read};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gpu_probe::Inventory;
use hwid_core::Digest;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Both ends must have the same.
pub(crate) const VERSION: u32 = 1;
pub(crate) const MARKER: &str = "hwid-fleet-says ";
pub(crate) const MAX_LINE_BYTES: u64 = hwid_process::Dialogue::<AgentReply>::MAX_LINE_BYTES;

/// The most that one job may send back.
pub(crate) const MAX_RETURNED_BYTES: u64 = 1 << 30;
pub(crate) const MAX_RETURNED_FILES: usize = 100_000;

/// Where a command's own files are, among those that come back, and where its two streams are.
pub(crate) const FILES_FOLDER: &str = "files";
pub(crate) const STDOUT_FILE: &str = "stdout.txt";
pub(crate) const STDERR_FILE: &str = "stderr.txt";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AgentRequest {
    /// Answered by [`AgentReply::Inventory`].
    Probe,
    /// Answered by [`AgentReply::Capture`].
    Capture,
    /// Makes the working folder. It has the client's own path, below the job's folder, so that a
    /// path with `..` in it leads to the same file at both ends.
    Enter {
        folder: String,
        allows_software: bool,
    },
    Put(Chunk),
    /// Answered by [`AgentReply::Checked`].
    Check {
        files: Vec<(String, Digest)>,
    },
    /// Answered by [`AgentReply::Tuned`].
    Tune {
        spec: String,
        flags: Vec<String>,
    },
    /// Answered by any number of [`AgentReply::File`], and then [`AgentReply::Ran`].
    Run {
        command: Vec<String>,
        fetch: Vec<String>,
        time_limit: Duration,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AgentReply {
    Ready {
        version: u32,
    },
    Alive,
    Inventory(Inventory),
    Capture(String),
    /// The first file that is missing or has other contents, if there is one.
    Checked {
        differing: Option<String>,
    },
    Tuned(TunedSpec),
    File(Chunk),
    /// Why the command or its files are not what was wanted, if they are not.
    Ran {
        exit: Option<i32>,
        failure: Option<String>,
        /// Whether the failure is that its files are past the limits.
        #[serde(default)]
        wrote_too_much: bool,
    },
    /// The agent could not do its own part, such as writing a file.
    Fault(String),
}

/// What `hwid tune` made of one spec.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct TunedSpec {
    pub bundle: String,
    pub notes: Vec<String>,
    pub error: Option<String>,
    /// Whether the error was the device's, and not the kernel's.
    pub is_device_error: bool,
}

/// A piece of a file. The pieces of one file follow each other.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Chunk {
    pub path: String,
    pub is_first: bool,
    pub is_executable: bool,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub bytes: Vec<u8>,
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
}

pub(crate) fn to_line(message: &impl Serialize) -> String {
    // Should this ever fail, the other end finds the line unreadable and says so.
    format!("{MARKER}{}\n", serde_json::to_string(message).unwrap_or_default())
}

/// The next whole line. `None` at the end, and also for one that is cut short or too long.
pub(crate) fn read_line(reader: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    reader.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok()?;
    line.ends_with(b"\n").then(|| String::from_utf8_lossy(&line).trim_end().into())
}
