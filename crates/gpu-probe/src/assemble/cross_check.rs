//! Compares what the sources of a probe say with each other.

use std::collections::BTreeSet;

use hwid_core::text::{self, count, excerpt};
use hwid_core::{Identity, Vendor};
use serde::{Deserialize, Serialize};

use super::{gpu, join};
use crate::SourceStatus;
use crate::gather::sources::{Sighting, SourceKind, SourceReport};

/// Sources differ in whether they count what ECC and the firmware take of the memory.
const MEMORY_AGREES_WITHIN: f64 = 1.15;

/// One row of [`Probe::cross_check`](crate::Probe::cross_check). Its text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CrossCheck {
    /// What was compared: the sources as a whole, or their views of one GPU.
    pub subject: String,
    /// Whether they agree. `None` if there was nothing to compare.
    pub agrees: Option<bool>,
    /// What they agree on, or how they differ.
    pub detail: String,
}

/// One GPU, as each source saw it.
type Views<'a> = Vec<(&'a str, Sighting)>;
pub(crate) fn compare(
    reports: &[(SourceKind, SourceReport)],
    faults: Vec<String>,
) -> Vec<CrossCheck> {
    let mut comparisons = vec![compare_sources(reports, faults)];
    for (index, views) in group(reports).iter().enumerate() {
        comparisons.push(compare_views(index, views));
    }
    for comparison in &mut comparisons {
        comparison.subject = excerpt(&comparison.subject, 100);
        comparison.detail = excerpt(&comparison.detail, 1000);
    }
    comparisons
}

/// No source may fail, and a vendor's own sources must list equally many GPUs.
fn compare_sources(reports: &[(SourceKind, SourceReport)], mut faults: Vec<String>) -> CrossCheck {
    let answered: Vec<_> =
        reports.iter().filter(|(_, report)| report.status == SourceStatus::Ok).collect();
    for (at, (kind, report)) in answered.iter().enumerate() {
        for (other_kind, other_report) in &answered[at + 1..] {
            let is_same_vendor = kind.vendor().is_some() && kind.vendor() == other_kind.vendor();
            let (gpus, other_gpus) = (report.sightings.len(), other_report.sightings.len());
            if is_same_vendor && gpus != other_gpus {
                let (name, other) = (kind.name(), other_kind.name());
                faults
                    .push(format!("{name} lists {}, and {other} {other_gpus}", count(gpus, "GPU")));
            }
        }
    }

    let subject = "the sources".into();
    if !faults.is_empty() {
        return CrossCheck { subject, agrees: Some(false), detail: faults.join("; ") };
    }
    if answered.is_empty() {
        return CrossCheck {
            subject,
            agrees: None,
            detail: "this machine has none of them".into(),
        };
    }
    let names: Vec<_> = answered.iter().map(|(kind, _)| kind.name()).collect();
    let detail = format!("{} answered, and none failed", names.join(", "));
    CrossCheck { subject, agrees: Some(true), detail }
}

fn group(reports: &[(SourceKind, SourceReport)]) -> Vec<Views<'_>> {
    let (mut cards, mut groups) = (Vec::new(), Vec::<Views>::new());
    for (kind, report) in reports {
        let hardware = report.targets.iter().filter(|target| !target.is_software());
        let mut sightings = report.sightings.clone();
        sightings.extend(hardware.map(|target| join::as_sighting(target.clone(), &cards)));
        let places = join::add_sightings(&mut cards, sightings.clone());
        groups.resize_with(cards.len(), Vec::new);
        for (place, sighting) in places.into_iter().zip(sightings) {
            if let Some(at) = place {
                groups[at].push((kind.name(), sighting));
            }
        }
    }
    // The targets of an API that tells no addresses need not be GPUs at all.
    groups.retain(|views| views.iter().any(|(_, view)| view.targets.is_empty()) || views.len() > 1);
    groups
}

fn compare_views(index: usize, views: &Views) -> CrossCheck {
    let mut agreed = Vec::new();
    let mut differences = Vec::new();
    for fact in facts(views) {
        if fact.statements.len() < 2 {
            continue;
        }
        if fact.is_agreed {
            agreed.push(fact.name);
        } else {
            differences.push(format!("its {} is {}", fact.name, fact.statements.join(", ")));
        }
    }

    let mut merged = Sighting::default();
    for (_, view) in views.iter().rev() {
        merged.merge(view.clone());
    }
    let subject = format!("GPU {index}, {}", gpu::name(&merged));
    let sources: Vec<_> = views.iter().map(|(source, _)| *source).collect();
    let sources = sources.join(", ");

    if !differences.is_empty() {
        return CrossCheck { subject, agrees: Some(false), detail: differences.join("; ") };
    }
    if agreed.is_empty() {
        let detail = format!("no two sources give the same fact; it is seen by {sources}");
        return CrossCheck { subject, agrees: None, detail };
    }
    let detail = format!("{sources} agree on its {}", agreed.join(", "));
    CrossCheck { subject, agrees: Some(true), detail }
}

/// What the sources say of one property of a GPU.
struct Fact {
    name: &'static str,
    /// One for each source that has it, such as `sm_90 by nvml`.
    statements: Vec<String>,
    is_agreed: bool,
}

impl Fact {
    fn new(name: &'static str, views: &Views, read: impl Fn(&Sighting) -> Option<String>) -> Self {
        let mut statements = Vec::new();
        let mut distinct = BTreeSet::new();
        for (source, view) in views {
            if let Some(value) = read(view) {
                statements.push(format!("{value} by {source}"));
                distinct.insert(value);
            }
        }
        Self { name, statements, is_agreed: distinct.len() == 1 }
    }
}

fn facts(views: &Views) -> Vec<Fact> {
    // The ids settle what a name leaves open, such as whether the card is a laptop's. A slice
    // rightly has another model than its card.
    let pci_id = views.iter().find_map(|(_, view)| view.pci_id);
    let model = |view: &Sighting| {
        let identity = Identity::of(view.name.as_deref(), pci_id);
        if identity.is_slice { None } else { identity.model }
    };
    // AMD's tools and the APIs each mean something else by the driver's version.
    let is_nvidia = views.iter().any(|(_, view)| view.vendor == Some(Vendor::Nvidia));
    let driver = |view: &Sighting| {
        if is_nvidia && view.targets.is_empty() { view.driver.clone() } else { None }
    };
    let ids =
        |view: &Sighting| view.pci_id.map(|id| format!("{:04x}:{:04x}", id.vendor, id.device));

    vec![
        Fact::new("model", views, model),
        Fact::new("architecture", views, |view| view.identity().arch.map(|arch| arch.to_string())),
        Fact::new("PCI ids", views, ids),
        Fact::new("address", views, |view| view.pci_address.map(|address| address.to_string())),
        Fact::new("UUID", views, |view| view.uuid.as_ref().map(|uuid| uuid.to_lowercase())),
        Fact::new("driver", views, driver),
        memory(views),
    ]
}

fn memory(views: &Views) -> Fact {
    let sizes: Vec<u64> = views.iter().filter_map(|(_, view)| view.memory_bytes).collect();
    let least = sizes.iter().copied().min().unwrap_or(0);
    let most = sizes.iter().copied().max().unwrap_or(0);
    Fact {
        is_agreed: most as f64 <= least as f64 * MEMORY_AGREES_WITHIN,
        ..Fact::new("memory", views, |view| view.memory_bytes.map(text::memory))
    }
}
