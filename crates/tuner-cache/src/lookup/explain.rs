//! Why a look-up hits or misses.

use std::collections::BTreeSet;
use std::fmt;

use hwid_core::{WorkgroupSize, text::printable};
use serde::{Deserialize, Serialize};

use crate::error::shown;
use crate::internal::{Demands, Objection};
use crate::internal::{all_records, find, reload};
use crate::{CacheError, Miss, Origin, Query, Record, Staleness, StaticProgramShape, TunerCache};

/// Why a look-up hits or misses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The record that the look-up returns. `None` for a miss.
    pub record: Option<Record>,
    /// For a miss, every cause that was found. For a hit, why tuning would look at it again.
    pub reasons: Vec<Reason>,
}

/// One part of an [`Explanation`]. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "reason", content = "detail", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// Something has changed since the record was measured: what, and from what to what.
    Stale(Staleness, String),
    /// The record's timings were noisy or cut short.
    Provisional,
    /// The record's file is damaged, unreadable or of a newer version, as this says.
    Unusable(String),
    /// The record's size is past the query's limits, or does not divide its work items.
    DoesNotFit(WorkgroupSize),
    /// This device has a record under this kernel's name, but of other code or options.
    SourceChanged,
    /// This kernel was tuned on this device, but only for these shapes.
    OtherShapes(Vec<String>),
    /// This kernel was tuned on these other devices.
    OtherDevices(Vec<String>),
    /// Nothing like it was ever tuned.
    NeverTuned,
    /// The record's configuration, shown here, is not one that the caller would try.
    NotPermitted(String),
    /// The record's winner was never compared with a reference, or only by older rules.
    Unverified,
    /// The record's search left configurations untried, and a new one would reach more.
    Unfinished,
    /// This kernel was tuned on this device, but with other parameters or launch expressions.
    ParamsChanged,
    /// A later tuning has contradicted its record, which is withheld until a tuning passes again.
    Refuted,
    /// It has a record, but that was tuned with other lengths, scalars, ranges or data files.
    OtherInputs,
    /// It has records of several inputs whose winners differ, and the query does not tell them apart.
    SeveralInputs,
    /// The record is from this strategy and seed, and the caller asks for others.
    OtherSearch(String),
    /// The bundle is malformed or from a newer release, as this says.
    BadBundle(String),
    /// A look-up answers with this finalist, as the record's winner does not fit.
    RunnerUp(String),
    /// A look-up answers with this winner of another problem.
    NearbyProblem(String),
    /// A look-up answers with this configuration, which a similar GPU gets.
    SimilarGpu(String),
    /// A look-up answers with this configuration, which is stored under the GPU's name.
    SameName(String),
    /// No winner of the spec's other problems is known to be right at this one.
    NothingTravels,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&match self {
            Self::Stale(staleness, change) => format!("stale since {staleness}{change}"),
            Self::Provisional => "provisional: its timings were noisy or its budget ran out".into(),
            Self::Unusable(cause) => format!("its record is unusable: {cause}"),
            Self::DoesNotFit(size) => {
                format!("the stored size {size} does not fit these limits or this problem")
            }
            Self::SourceChanged => {
                "the source, constants or build options changed since it was tuned".into()
            }
            Self::OtherShapes(shapes) => {
                format!("tuned only for these problems: {}", shapes.join(", "))
            }
            Self::OtherDevices(devices) => {
                format!("tuned on another device: {}", devices.join(", "))
            }
            Self::NeverTuned => "this kernel was never tuned".into(),
            Self::NotPermitted(configuration) => {
                format!("the stored winner {configuration} is not among the configurations to try")
            }
            Self::Unverified => "its winner is not verified by today's rules".into(),
            Self::Unfinished => {
                "its search left configurations untried or timed out, and this one would go further"
                    .into()
            }
            Self::Refuted => "a later tuning refuted its record, and none has passed since".into(),
            Self::OtherInputs => {
                "tuned only with other lengths, scalars, ranges or data files".into()
            }
            Self::SeveralInputs => {
                "tuned with several sets of arguments, and the query does not say which it has"
                    .into()
            }
            Self::OtherSearch(search) => format!("found by another search ({search})"),
            Self::BadBundle(cause) => format!("the bundle is unusable: {cause}"),
            Self::RunnerUp(configuration) => {
                format!("a program gets {configuration}, the best of its finalists that fits")
            }
            Self::NearbyProblem(configuration) => {
                format!("a program gets {configuration}, the best winner of the other problems")
            }
            Self::SimilarGpu(configuration) => {
                format!("a program gets {configuration}, as a GPU of the same architecture does")
            }
            Self::SameName(configuration) => {
                format!("a program gets {configuration}, which is stored under this GPU's name")
            }
            Self::NothingTravels => Miss::NothingTravels.to_string(),
            Self::ParamsChanged => {
                "the parameters' names or the launch expressions changed since it was tuned".into()
            }
        }))
    }
}

impl TunerCache {
    /// Why `query` hits or misses. A miss reads every record.
    ///
    /// # Errors
    ///
    /// If the cache's folders cannot be listed.
    pub fn explain(&self, query: &Query) -> Result<Explanation, CacheError> {
        explain(self, query, &Demands::default())
    }
}

/// Like [`TunerCache::explain`], with every [objection](Record::objections) that `demands` raises.
///
/// # Errors
///
/// If the cache's folders cannot be listed.
pub fn explain(
    cache: &TunerCache,
    query: &Query,
    demands: &Demands,
) -> Result<Explanation, CacheError> {
    reload(cache, query);
    if let Some(record) = find(cache, query, demands) {
        let objections = record.objections(query, demands);
        let mut reasons = objections.map(|each| reason_for(each, &record, query)).collect();
        // That is worth knowing even where tuning again would not help.
        if record.provisional {
            add(&mut reasons, Reason::Provisional);
        }
        return Ok(Explanation { record: Some(Record::clone(&record)), reasons });
    }

    let topology = query.target.topology_hash;
    let mut reasons = Vec::new();
    if let Some(store) = &cache.store
        && let Err(error) = store.try_read(topology, &query.key)
    {
        let path = shown(&store.path(topology, &query.key));
        reasons.push(Reason::Unusable(format!("{path}: {error}")));
    }
    reasons.extend(cache.bundle_error().map(|error| Reason::BadBundle(error.to_string())));
    let all = all_records(cache, query);
    let own: Vec<_> = all.iter().filter(|record| record.may_be_for(query)).collect();
    for record in &own {
        let forbidding = record.objections(query, demands).find(|each| each.forbids_use());
        let reason = forbidding.map(|objection| reason_for(objection, record, query));
        add(&mut reasons, reason.unwrap_or(Reason::SeveralInputs));
    }
    if all.is_empty() && cache.has_any_mark(query) {
        reasons.push(Reason::Refuted);
    } else if own.is_empty() && !all.is_empty() {
        reasons.push(Reason::OtherInputs);
    }
    let mut near = NearMisses::default();
    for record in cache.records()?.iter().chain(cache.bundled_records()) {
        if record.target.topology_hash != topology || record.key != query.key {
            near.note(record, query);
        }
    }
    near.add_to(&mut reasons);
    reasons.extend(what_a_program_gets(cache, query, demands));
    Ok(Explanation { record: None, reasons })
}

/// What a look-up gives although no record's winner answers `query`.
fn what_a_program_gets(cache: &TunerCache, query: &Query, demands: &Demands) -> Option<Reason> {
    let choice = match cache.look_up(query, demands.permits.unwrap_or(&|_| true)) {
        Ok(choice) => choice,
        Err(miss) => return (miss == Miss::NothingTravels).then_some(Reason::NothingTravels),
    };
    let configuration = choice.configuration.to_string();
    match choice.origin {
        Origin::NearbyProblem => Some(Reason::NearbyProblem(configuration)),
        Origin::SimilarGpu => Some(Reason::SimilarGpu(configuration)),
        Origin::Hint(_) | Origin::Default => None,
        _ if choice.is_runner_up => Some(Reason::RunnerUp(configuration)),
        _ => Some(Reason::SameName(configuration)),
    }
}

fn add(reasons: &mut Vec<Reason>, reason: Reason) {
    if !reasons.contains(&reason) {
        reasons.push(reason);
    }
}

fn reason_for(objection: Objection, record: &Record, query: &Query) -> Reason {
    match objection {
        Objection::OtherInputs => Reason::OtherInputs,
        Objection::Refuted | Objection::Disputed => Reason::Refuted,
        Objection::DoesNotFit => Reason::DoesNotFit(record.workgroup_size),
        Objection::NotPermitted => Reason::NotPermitted(record.configuration().to_string()),
        Objection::Stale(staleness) => stale(staleness, record, query),
        Objection::Unverified => Reason::Unverified,
        Objection::Provisional => Reason::Provisional,
        Objection::Unfinished => Reason::Unfinished,
        Objection::OtherSearch => {
            Reason::OtherSearch(record.search.as_deref().unwrap_or("unrecorded").into())
        }
    }
}

/// The records that differ from a query in one respect.
#[derive(Default)]
struct NearMisses {
    /// Each with its shape, by which they sort.
    problems: BTreeSet<(StaticProgramShape, String)>,
    devices: BTreeSet<String>,
    has_other_params: bool,
    has_other_source: bool,
}

impl NearMisses {
    fn note(&mut self, record: &Record, query: &Query) {
        let is_same_program = record.fingerprint == query.fingerprint;
        if record.target.topology_hash != query.target.topology_hash {
            if is_same_program {
                self.devices.insert(format!("{} ({})", record.target.name, record.target.api));
            }
        } else if !is_same_program {
            self.has_other_source |= record.kernel == query.kernel;
        } else if record.signature.param_names != query.signature.param_names {
            self.has_other_params = true;
        } else if record.signature.problem != query.signature.problem {
            self.problems.insert((record.shape, record.signature.problem.to_string()));
        } else if record.shape == query.shape {
            // Only the launch expressions are left to differ.
            self.has_other_params = true;
        } else {
            let shape = record.shape;
            let spelled = match shape.buffer_bytes {
                Some(bytes) if shape.items == query.shape.items => {
                    format!("{shape} with {bytes} bytes of buffers")
                }
                _ => shape.to_string(),
            };
            self.problems.insert((shape, spelled));
        }
    }

    fn add_to(self, reasons: &mut Vec<Reason>) {
        if !self.problems.is_empty() {
            let problems = self.problems.into_iter().map(|(_, spelled)| spelled);
            reasons.push(Reason::OtherShapes(problems.collect()));
        } else if self.has_other_params && reasons.is_empty() {
            reasons.push(Reason::ParamsChanged);
        } else if self.has_other_source && reasons.is_empty() {
            reasons.push(Reason::SourceChanged);
        }
        if !self.devices.is_empty() {
            reasons.push(Reason::OtherDevices(self.devices.into_iter().collect()));
        }
        if reasons.is_empty() {
            reasons.push(Reason::NeverTuned);
        }
    }
}

fn stale(staleness: Staleness, record: &Record, query: &Query) -> Reason {
    let (old, new) = (&record.target, &query.target);
    let change = |old: Option<&String>, new: Option<&String>| {
        let [old, new] = [old, new].map(|text| text.map_or("unknown", String::as_str));
        format!(" from `{old}` to `{new}`")
    };
    let change = match staleness {
        Staleness::Driver => change(old.driver.as_ref(), new.driver.as_ref()),
        Staleness::DeviceName => change(Some(&old.name), Some(&new.name)),
        Staleness::Checks
        | Staleness::Limits
        | Staleness::Space
        | Staleness::Rules
        | Staleness::Printed => String::new(),
    };
    Reason::Stale(staleness, change)
}
