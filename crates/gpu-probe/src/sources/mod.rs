//! The places where a probe looks. Each turns a host's text into a [`Report`].

pub(crate) mod amd;
mod amd_smi;
mod cuda;
pub(crate) mod kfd;
mod linux_access;
mod linux_driver;
mod linux_nvidia;
mod linux_soc;
pub(crate) mod nvidia_listing;
mod nvidia_smi;
pub(crate) mod nvml;
#[cfg(feature = "nvml")]
pub(crate) mod nvml_bridge;
mod report;
mod rocm_smi;
mod sysfs;
mod system_profiler;
mod targets;

use hwid_core::{Vendor, text};
pub(crate) use report::{Access, Report, Sighting};
use serde_json::Value;

use crate::host::{Fault, Host, Reply};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Sysfs,
    Nvml,
    NvidiaSmi,
    RocmSmi,
    AmdSmi,
    SystemProfiler,
    Cuda,
    Targets(String),
}

impl Kind {
    /// The source of targets that has this name.
    pub(crate) fn of_targets(name: String) -> Self {
        if name == Self::Cuda.name() { Self::Cuda } else { Self::Targets(name) }
    }

    pub(crate) fn is_tool(&self) -> bool {
        matches!(self, Self::NvidiaSmi | Self::RocmSmi | Self::AmdSmi | Self::SystemProfiler)
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Sysfs => "sysfs",
            Self::Nvml => "nvml",
            Self::NvidiaSmi => "nvidia-smi",
            Self::RocmSmi => "rocm-smi",
            Self::AmdSmi => "amd-smi",
            Self::SystemProfiler => "system_profiler",
            Self::Cuda => "cuda",
            Self::Targets(name) => name,
        }
    }

    /// The one vendor whose GPUs it lists, hidden ones too, if there is only one.
    pub(crate) fn vendor(&self) -> Option<Vendor> {
        match self {
            Self::Nvml | Self::NvidiaSmi => Some(Vendor::Nvidia),
            Self::RocmSmi | Self::AmdSmi => Some(Vendor::Amd),
            _ => None,
        }
    }

    pub(crate) fn read(&self, host: &dyn Host) -> Report {
        match self {
            Self::Sysfs => sysfs::read(host),
            Self::Nvml => nvml::read(host),
            Self::NvidiaSmi => nvidia_smi::read(host),
            Self::RocmSmi => rocm_smi::read(host),
            Self::AmdSmi => amd_smi::read(host),
            Self::SystemProfiler => system_profiler::read(host),
            Self::Cuda => cuda::read(host),
            Self::Targets(name) => Ok(targets::read(host, name)),
        }
        .unwrap_or_else(|fault| Report {
            is_ruled_out: matches!(fault, Fault::Skipped(_)),
            ..fault.into()
        })
    }
}

/// A cell's text, unless it is one of the tools' many ways to say that there is no value.
fn present(cell: &str) -> Option<&str> {
    let cell = cell.trim();
    let is_placeholder = cell.starts_with('[')
        || matches!(cell, "" | "N/A" | "Insufficient Permissions" | "Not Supported");
    (!is_placeholder).then_some(cell)
}

fn text_of(value: &Value) -> Option<&str> {
    present(value.as_str()?)
}

fn hex<T: TryFrom<u64>>(text: &str) -> Option<T> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).ok()?.try_into().ok()
}

/// The value on the line that starts with `key` and then `separator`.
fn field<'a>(text: &'a str, key: &str, separator: char) -> Option<&'a str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once(separator));
    pairs.find(|(name, _)| name.trim() == key).and_then(|(_, value)| present(value))
}

/// Bytes in `amount` of `unit`. Tools write `MB` and `GB` for MiB and GiB. Never 0.
fn bytes(amount: f64, unit: &str) -> Option<u64> {
    let shift = match unit.trim() {
        "B" => 0,
        "kB" | "KB" => 10,
        "MB" | "MiB" => 20,
        "GB" | "GiB" => 30,
        _ => return None,
    };
    Some(amount * f64::from(1 << shift))
        .filter(|bytes| (1.0..1e18).contains(bytes))
        .map(|bytes| bytes as u64)
}

/// The first JSON document that starts a line. Tools print warnings before and after it.
pub(crate) fn find_json(text: &str) -> Option<Value> {
    let starts = text
        .match_indices(['{', '['])
        .map(|(at, _)| at)
        .filter(|&at| at == 0 || text[..at].ends_with('\n'));
    // The bound keeps hostile text from costing quadratic time.
    starts
        .take(16)
        .find_map(|at| serde_json::Deserializer::from_str(&text[at..]).into_iter().next()?.ok())
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    // Should this ever fail, the empty text is reported as an unreadable reply.
    serde_json::to_string(value).unwrap_or_default()
}

/// What a tool said when it should have answered.
pub(crate) fn complaint(reply: &Reply) -> String {
    let words: Vec<_> =
        reply.text.split_whitespace().chain(reply.stderr.split_whitespace()).take(100).collect();
    let said =
        if words.is_empty() { "no output".into() } else { text::excerpt(&words.join(" "), 200) };
    format!("exit {}: {said}", reply.exit)
}
