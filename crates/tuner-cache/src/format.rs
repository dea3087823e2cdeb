//! Format version 1 of a record, which bundles repeat.

use std::time::{Duration, SystemTime};

use hwid_core::{Api, Digest, Target, TargetKind, TopologyHash, WorkgroupSize, text};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{CacheError, Finalist, Record, StaticProgramShape, Timer, TunerProgramKey};

pub(crate) const HEADER: &str = "version = 1\n";
/// The last second that RFC 3339 can spell.
const LATEST: Duration = Duration::from_secs(253_402_300_799);

/// A record's fields as they are stored. Any field added later needs a default.
#[derive(Serialize, Deserialize)]
pub(crate) struct Flat {
    kernel: String,
    items: [u32; 3],
    buffer_bytes: Option<u64>,
    device: String,
    api: Api,
    device_kind: TargetKind,
    vendor_id: Option<u32>,
    device_id: Option<u32>,
    driver: Option<String>,
    workgroup_size: WorkgroupSize,
    verified: bool,
    provisional: bool,
    budget_ms: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    imported: bool,
    timer: Timer,
    measured_at: String,
    max_invocations: u32,
    key: TunerProgramKey,
    topology_hash: TopologyHash,
    fingerprint: Digest,
    checks: Option<Digest>,
    /// Required and written last, so that a file cut short anywhere does not parse.
    finalists: Vec<Finalist>,
}

impl From<Record> for Flat {
    fn from(record: Record) -> Self {
        let age = record.measured_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self {
            kernel: record.kernel,
            items: record.shape.items,
            buffer_bytes: record.shape.buffer_bytes,
            device: record.target.name,
            api: record.target.api,
            device_kind: record.target.kind,
            vendor_id: record.target.vendor_id,
            device_id: record.target.device_id,
            driver: record.target.driver,
            workgroup_size: record.workgroup_size,
            verified: record.verified,
            provisional: record.provisional,
            budget_ms: record
                .budget
                .map(|budget| budget.as_millis().try_into().unwrap_or(u32::MAX)),
            imported: record.imported,
            timer: record.timer,
            measured_at: humantime::format_rfc3339_seconds(
                SystemTime::UNIX_EPOCH + age.min(LATEST),
            )
            .to_string(),
            max_invocations: record.max_invocations,
            key: record.key,
            topology_hash: record.target.topology_hash,
            fingerprint: record.fingerprint,
            checks: record.checks,
            finalists: record.finalists,
        }
    }
}

impl TryFrom<Flat> for Record {
    type Error = CacheError;

    fn try_from(flat: Flat) -> Result<Self, CacheError> {
        let malformed =
            |cause: &str| CacheError::Malformed(format!("record {}: {cause}", flat.key));
        let shape = StaticProgramShape { items: flat.items, buffer_bytes: flat.buffer_bytes };
        if flat.key != TunerProgramKey::from_fingerprint(flat.fingerprint, shape) {
            return Err(malformed("its key is not that of its fingerprint and shape"));
        }
        let measured_at = humantime::parse_rfc3339(&flat.measured_at)
            .map_err(|error| malformed(&format!("measured_at: {error}")))?;
        let mut target = Target::new(flat.api, flat.device, flat.device_kind, flat.topology_hash);
        (target.vendor_id, target.device_id, target.driver) =
            (flat.vendor_id, flat.device_id, flat.driver);
        Ok(Self {
            key: flat.key,
            fingerprint: flat.fingerprint,
            shape,
            target,
            kernel: flat.kernel,
            workgroup_size: flat.workgroup_size,
            finalists: flat.finalists,
            timer: flat.timer,
            verified: flat.verified,
            provisional: flat.provisional,
            budget: flat.budget_ms.map(|ms| Duration::from_millis(ms.into())),
            checks: flat.checks,
            max_invocations: flat.max_invocations,
            measured_at,
            imported: flat.imported,
        })
    }
}

/// A record's lines, without the header.
pub(crate) fn body(record: &Record) -> Result<String, CacheError> {
    let malformed = |error: toml::ser::Error| CacheError::Malformed(error.to_string());
    let mut flat = Flat::from(record.clone());
    // One line for each finalist reads better than the tables that toml would write.
    let finalists = std::mem::take(&mut flat.finalists);
    let mut text = toml::to_string(&flat).map_err(malformed)?;
    text.truncate(text.len() - "]\n".len());
    for finalist in &finalists {
        text.push_str("\n  ");
        finalist.serialize(toml::ser::ValueSerializer::new(&mut text)).map_err(malformed)?;
        text.push(',');
    }
    Ok(text + if finalists.is_empty() { "]\n" } else { "\n]\n" })
}

/// Parses a whole file, once its version is known to be this one.
pub(crate) fn parse<T: DeserializeOwned>(file: &str) -> Result<T, CacheError> {
    check_version(file)?;
    toml::from_str(file).map_err(|error| {
        CacheError::Malformed(text::locate(
            file,
            error.span().map(|span| span.start),
            error.message(),
        ))
    })
}

/// Reads the version from its line alone, because a newer file may be anything around it.
pub(crate) fn check_version(file: &str) -> Result<(), CacheError> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    let mut lines = file.lines().filter(|line| line.contains("version"));
    match lines.find_map(|line| toml::from_str::<Header>(line).ok()) {
        Some(Header { version: 1 }) => Ok(()),
        Some(Header { version: newer @ 2.. }) => Err(CacheError::NewerVersion(newer)),
        _ => Err(CacheError::Malformed("it has no `version = 1` line".into())),
    }
}
