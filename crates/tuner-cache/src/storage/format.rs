//! The format of a record, which bundles repeat. Version 2 is version 1 with named parameters.

use std::time::{Duration, SystemTime};

use hwid_core::{
    Api, Configuration, Digest, Launch, Params, Target, TargetKind, TopologyHash, WorkgroupSize,
    text,
};
use serde::{Deserialize, Serialize};

use crate::internal::{Inputs, Traveller};
use crate::keys::tunable::KeyFields;
use crate::records::travel::{TableId, TravelRow};
use crate::storage::escape::escape_controls;
use crate::upkeep::refutation::Mark;
use crate::{
    CacheError, Coverage, Finalist, L2Cache, Metric, Record, StaticProgramShape, Timer,
    TunerProgramKey,
};

/// The version that is written. Earlier ones are read too.
const VERSION: u64 = 2;
pub(crate) const MAX_RECORD_BYTES: usize = 64 << 10;
/// The last second that RFC 3339 can spell.
const LATEST: Duration = Duration::from_secs(253_402_300_799);

/// A record's fields as they are stored. Any field added later needs a default.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredRecord {
    kernel: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    spec: Option<String>,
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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    was_verified: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    refuted: bool,
    provisional: bool,
    budget_ms: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    imported: bool,
    timer: Timer,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    metric: Option<Metric>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    l2: Option<L2Cache>,
    measured_at: String,
    max_invocations: u32,
    key: TunerProgramKey,
    topology_hash: TopologyHash,
    fingerprint: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inputs: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    input_files: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    printed: Option<Digest>,
    checks: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rules: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    space: Option<Digest>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unguarded: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    restricted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    search: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    groups: Option<[u32; 3]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    coverage: Option<Coverage>,
    #[serde(default, skip_serializing_if = "Params::is_empty")]
    params: Params,
    #[serde(default, skip_serializing_if = "Params::is_empty")]
    problem: Params,
    #[serde(default, skip_serializing_if = "Launch::is_empty")]
    launch: Launch,
    #[serde(default, skip_serializing_if = "Params::is_empty")]
    figures: Params,
    #[serde(default, skip_serializing_if = "Params::is_empty")]
    constants: Params,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    table: Option<StoredTable>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    travellers: Vec<StoredTraveller>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    excluded: Vec<StoredConfiguration>,
    /// Required and written last, so that a file cut short anywhere does not parse.
    finalists: Vec<StoredFinalist>,
}

#[derive(Serialize, Deserialize)]
struct StoredFinalist {
    size: WorkgroupSize,
    #[serde(default, skip_serializing_if = "Params::is_empty")]
    params: Params,
    median_ns: u64,
    spread_ns: u64,
    samples: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    groups: Option<[u32; 3]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    memory: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct StoredTable {
    family: Digest,
    compared_at: String,
}

#[derive(Serialize, Deserialize)]
struct StoredTraveller {
    size: WorkgroupSize,
    #[serde(default, skip_serializing_if = "Params::is_empty")]
    params: Params,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    median_ns: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    memory: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct StoredConfiguration {
    size: WorkgroupSize,
    #[serde(default, skip_serializing_if = "Params::is_empty")]
    params: Params,
}

impl From<Configuration> for StoredConfiguration {
    fn from(Configuration { workgroup_size, params }: Configuration) -> Self {
        Self { size: workgroup_size, params }
    }
}

impl From<StoredConfiguration> for Configuration {
    fn from(StoredConfiguration { size, params }: StoredConfiguration) -> Self {
        Self { workgroup_size: size, params }
    }
}

impl From<TableId> for StoredTable {
    fn from(TableId { compared_at, family }: TableId) -> Self {
        let compared_at = compared_at.min(SystemTime::UNIX_EPOCH + LATEST);
        Self { family, compared_at: humantime::format_rfc3339_millis(compared_at).to_string() }
    }
}

impl From<Traveller> for StoredTraveller {
    fn from(Traveller { configuration, median_ns, memory, score }: Traveller) -> Self {
        Self {
            size: configuration.workgroup_size,
            params: configuration.params,
            median_ns,
            memory,
            score,
        }
    }
}

impl From<StoredTraveller> for Traveller {
    fn from(StoredTraveller { size, params, median_ns, memory, score }: StoredTraveller) -> Self {
        let (configuration, score) =
            (Configuration { workgroup_size: size, params }, usable(score));
        Self { configuration, median_ns, memory, score }
    }
}

/// Scores are compared by their ratios.
fn usable(score: Option<f64>) -> Option<f64> {
    score.filter(|score| score.is_normal() && *score > 0.0)
}

impl From<Record> for StoredRecord {
    fn from(record: Record) -> Self {
        let finalists = record.timings().map(|(configuration, finalist)| StoredFinalist {
            size: finalist.size,
            params: configuration.params,
            median_ns: finalist.median_ns,
            spread_ns: finalist.spread_ns,
            samples: finalist.samples,
            groups: finalist.groups,
            memory: finalist.memory,
            score: finalist.score,
        });
        let finalists = finalists.collect();
        let table = record.table().map(StoredTable::from);
        let (travellers, excluded) =
            record.row.map(|row| (row.travellers, row.excluded)).unwrap_or_default();
        Self {
            kernel: record.kernel,
            spec: record.spec,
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
            was_verified: record.was_verified,
            refuted: record.refuted,
            provisional: record.provisional,
            budget_ms: record
                .budget
                .map(|budget| budget.as_millis().try_into().unwrap_or(u32::MAX)),
            imported: record.imported,
            timer: record.timer,
            metric: record.metric,
            l2: record.l2,
            measured_at: date(record.measured_at),
            max_invocations: record.max_invocations,
            key: record.key,
            topology_hash: record.target.topology_hash,
            fingerprint: record.fingerprint,
            inputs: record.inputs.map(|inputs| inputs.described),
            input_files: record.inputs.and_then(|inputs| inputs.files),
            printed: record.printed,
            checks: record.checks,
            rules: record.rules,
            space: record.space,
            unguarded: record.unguarded,
            restricted: record.restricted,
            search: record.search,
            groups: record.groups,
            coverage: record.coverage,
            params: record.params,
            problem: record.signature.problem,
            launch: record.signature.launch,
            figures: record.figures,
            constants: record.constants,
            table,
            travellers: travellers.into_iter().map(Into::into).collect(),
            excluded: excluded.into_iter().map(Into::into).collect(),
            finalists,
        }
    }
}

impl TryFrom<StoredRecord> for Record {
    type Error = CacheError;

    fn try_from(stored: StoredRecord) -> Result<Self, CacheError> {
        let malformed =
            |cause: &str| CacheError::Malformed(format!("record {}: {cause}", stored.key));
        let shape = StaticProgramShape { items: stored.items, buffer_bytes: stored.buffer_bytes };
        let signature = KeyFields {
            param_names: stored.params.names().map(String::from).collect(),
            launch: stored.launch,
            problem: stored.problem,
        };
        if stored.key != TunerProgramKey::new(stored.api, stored.fingerprint, shape, &signature) {
            return Err(malformed(match stored.key.version() {
                1 => "its key is not that of its `fingerprint` and `items`",
                _ => "its key is not that of its `fingerprint`, parameters, launch and problem",
            }));
        }
        let measured_at = humantime::parse_rfc3339(&stored.measured_at)
            .map_err(|error| malformed(&format!("measured_at: {error}")))?;
        let mut row = None;
        if let Some(StoredTable { family, compared_at }) = stored.table {
            let compared_at = humantime::parse_rfc3339(&compared_at)
                .map_err(|error| malformed(&format!("compared_at: {error}")))?;
            let travellers = stored.travellers.into_iter().map(Into::into).collect();
            let excluded = stored.excluded.into_iter().map(Into::into).collect();
            row = Some(TravelRow { table: TableId { compared_at, family }, travellers, excluded });
        }
        let mut target =
            Target::new(stored.api, stored.device, stored.device_kind, stored.topology_hash);
        target.vendor_id = stored.vendor_id;
        target.device_id = stored.device_id;
        target.driver = stored.driver;
        let mut finalists = Vec::with_capacity(stored.finalists.len());
        let mut finalist_params = Vec::new();
        for StoredFinalist { size, params, median_ns, spread_ns, samples, groups, memory, score } in
            stored.finalists
        {
            let score = usable(score);
            finalists.push(Finalist { size, median_ns, spread_ns, samples, groups, memory, score });
            if !stored.params.is_empty() {
                finalist_params.push(params);
            }
        }
        let is_of_older_rules = stored.rules < Some(Self::RULES);
        Ok(Self {
            key: stored.key,
            fingerprint: stored.fingerprint,
            shape,
            signature,
            product: text::without_versions(&target.name),
            target,
            inputs: stored.inputs.map(|described| Inputs::new(described, stored.input_files)),
            unguarded: stored.unguarded,
            refuted_by: Mark::new(),
            figures: stored.figures,
            row,
            kernel: stored.kernel,
            spec: stored.spec,
            constants: stored.constants,
            workgroup_size: stored.workgroup_size,
            params: stored.params,
            groups: stored.groups,
            finalists,
            finalist_params,
            timer: stored.timer,
            metric: stored.metric,
            l2: stored.l2,
            verified: stored.verified && !is_of_older_rules,
            was_verified: stored.was_verified || (stored.verified && is_of_older_rules),
            refuted: stored.refuted,
            provisional: stored.provisional,
            budget: stored.budget_ms.map(|ms| Duration::from_millis(ms.into())),
            printed: stored.printed,
            checks: stored.checks,
            rules: stored.rules,
            space: stored.space,
            restricted: stored.restricted,
            search: stored.search,
            coverage: stored.coverage,
            max_invocations: stored.max_invocations,
            measured_at,
            imported: stored.imported,
        })
    }
}

pub(crate) fn date(time: SystemTime) -> String {
    let age = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + age.min(LATEST)).to_string()
}

/// The text of a record's own file.
pub(crate) fn file(record: &Record) -> Result<String, CacheError> {
    let text = format!("version = {VERSION}\n{}", body(record)?);
    if text.len() > MAX_RECORD_BYTES {
        let cause =
            format!("record {}: a record is limited to {MAX_RECORD_BYTES} bytes", record.key);
        return Err(CacheError::Malformed(cause));
    }
    Ok(text)
}

/// The text of a file of many records. `adapt` gives each as it is to be written.
pub(crate) fn file_of_many<'a>(
    records: impl Iterator<Item = &'a Record>,
    adapt: impl Fn(&Record) -> Record,
) -> Result<String, CacheError> {
    let mut text = format!("version = {VERSION}\n");
    for record in records {
        text += "\n[[record]]\n";
        text += &body(&adapt(record))?;
    }
    Ok(text + "\n[end]\n")
}

/// A record's lines, without the header.
pub(crate) fn body(record: &Record) -> Result<String, CacheError> {
    record.check_params()?;
    // toml would give each table a section of its own. On one line they read better, and they stay
    // with their record in a bundle.
    let mut stored = StoredRecord { refuted: false, ..record.clone().into() };
    let metric = stored.metric.take();
    let coverage = stored.coverage.take();
    let params = std::mem::take(&mut stored.params);
    let problem = std::mem::take(&mut stored.problem);
    let launch = std::mem::take(&mut stored.launch);
    let figures = std::mem::take(&mut stored.figures);
    let constants = std::mem::take(&mut stored.constants);
    let table = stored.table.take();
    let travellers = std::mem::take(&mut stored.travellers);
    let excluded = std::mem::take(&mut stored.excluded);
    let finalists = std::mem::take(&mut stored.finalists);

    let mut text = toml::to_string(&stored).map_err(unwritable)?;
    text.truncate(text.len() - "finalists = []\n".len());
    if let Some(metric) = metric {
        text += &format!("metric = {}\n", inline(&metric)?);
    }
    if let Some(coverage) = coverage {
        text += &format!("coverage = {}\n", inline(&coverage)?);
    }
    let named =
        [("params", params), ("problem", problem), ("figures", figures), ("constants", constants)];
    for (key, values) in named {
        if !values.is_empty() {
            text += &format!("{key} = {}\n", inline(&values)?);
        }
    }
    if !launch.is_empty() {
        text += &format!("launch = {}\n", inline(&launch)?);
    }
    if let Some(table) = table {
        text += &format!("table = {}\n", inline(&table)?);
        text += &format!("travellers = {}\n", one_a_line(&travellers)?);
    }
    if !excluded.is_empty() {
        text += &format!("excluded = {}\n", one_a_line(&excluded)?);
    }
    text += &format!("finalists = {}\n", one_a_line(&finalists)?);
    Ok(escape_controls(text))
}

/// An array of inline tables.
fn one_a_line(items: &[impl Serialize]) -> Result<String, CacheError> {
    let mut text = String::from("[");
    for item in items {
        text += &format!("\n  {},", inline(item)?);
    }
    Ok(text + if items.is_empty() { "]" } else { "\n]" })
}

/// `value` as an inline table.
pub(crate) fn inline(value: &impl Serialize) -> Result<String, CacheError> {
    let mut text = String::new();
    value.serialize(toml::ser::ValueSerializer::new(&mut text)).map_err(unwritable)?;
    Ok(text)
}

fn unwritable(error: toml::ser::Error) -> CacheError {
    CacheError::Malformed(error.to_string())
}

/// Parses a record's own file, once its version has been [checked](check_version).
pub(crate) fn parse(file: &str) -> Result<StoredRecord, CacheError> {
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
    struct VersionLine {
        version: u64,
    }
    let mut lines = file.lines().filter(|line| line.contains("version"));
    match lines.find_map(|line| toml::from_str::<VersionLine>(line).ok()) {
        Some(VersionLine { version }) if version > VERSION => {
            Err(CacheError::NewerVersion(version))
        }
        Some(VersionLine { version: 1.. }) => Ok(()),
        _ => Err(CacheError::Malformed("it has no `version = 1` or `version = 2` line".into())),
    }
}
