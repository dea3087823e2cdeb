use std::path::PathBuf;

use hwid_core::text::excerpt;

use crate::words::inert;

/// Why nothing could be compared or recorded. Each message names the file, the benchmark or the
/// command. It is one printable line, which only a failed command's output follows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GateError {
    /// Results are unreadable or malformed, or do not fit their baselines.
    #[error("{}", line(.0))]
    Results(String),
    /// Two files that were given as parts of one run have the same benchmark.
    #[error(
        "benchmark `{}`: it appears twice, in {} and in {}",
        line(.name),
        line(&.first.to_string_lossy()),
        line(&.second.to_string_lossy())
    )]
    Overlap {
        /// The benchmark.
        name: String,
        /// The file that had it first.
        first: PathBuf,
        /// The other file.
        second: PathBuf,
    },
    /// A baseline file is unreadable, malformed, of a newer version, or cannot be written.
    #[error("{}", line(.0))]
    Baseline(String),
    /// Neither the machine nor the results say what they were measured on.
    #[error("the hardware is unknown, so there is no name to file the results under")]
    Unidentified,
    /// Results that belong together were measured on different kinds of device.
    #[error("some results are from {} and some from {}", line(.first), line(.second))]
    Devices {
        /// The name of one device.
        first: String,
        /// The name of another.
        second: String,
    },
    /// The hardware's key is no safe file name or is another product's, or its GPU count is not
    /// the baseline's.
    #[error("{}", line(.0))]
    Hardware(String),
    /// A setting makes no sense.
    #[error("{}", line(.0))]
    Policy(String),
    /// The benchmarks' command, or git, did not start, failed, or gave no results.
    #[error("`{}` {}{}", line(.command), line(.cause), quoted(.output))]
    Command {
        /// Its words.
        command: String,
        /// Such as `failed (exit status: 101)`.
        cause: String,
        /// The last lines of its stdout, and then those of its stderr.
        output: Vec<String>,
    },
    /// The revision to compare with is unknown, lacks the program, or has no place to be checked out.
    #[error("{}", line(.0))]
    Revision(String),
    /// The job was told to stop.
    #[error("interrupted, so nothing was judged or recorded")]
    Interrupted,
}

fn line(text: &str) -> String {
    inert(&excerpt(text, 1000))
}

fn quoted(output: &[String]) -> String {
    if output.is_empty() {
        return String::new();
    }
    let lines: String = output.iter().map(|own| format!("\n  | {}", line(own))).collect();
    format!("; its output ends:{lines}")
}
