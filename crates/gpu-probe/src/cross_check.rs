//! Compares what the sources of a probe say with each other.

use std::collections::BTreeSet;

use hwid_core::text::{self, count, excerpt};
use hwid_core::{Identity, Vendor};
use serde::{Deserialize, Serialize};

use crate::SourceStatus;
use crate::assemble::{self, join};
use crate::sources::{Kind, Report, Sighting};

/// Sources differ in whether they count what ECC and the firmware take of the memory.
const MEMORY_AGREES_WITHIN: f64 = 1.15;

/// One row of [`Probe::cross_check`](crate::Probe::cross_check). Its text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// What was compared: the sources as a whole, or their views of one GPU.
    pub subject: String,
    /// Whether they agree. `None` if there was nothing to compare.
    pub agrees: Option<bool>,
    /// What they agree on, or how they differ.
    pub detail: String,
}

/// One GPU, as each source saw it.
type Views<'a> = Vec<(&'a str, Sighting)>;
/// Reads one fact from a source's view, if it has that.
type Fact<'a> = &'a dyn Fn(&Sighting) -> Option<String>;

pub(crate) fn compare(reports: &[(Kind, Report)], faults: Vec<String>) -> Vec<Comparison> {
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
fn compare_sources(reports: &[(Kind, Report)], mut faults: Vec<String>) -> Comparison {
    let answered = || reports.iter().filter(|(_, report)| report.status == SourceStatus::Ok);
    for (at, (kind, report)) in answered().enumerate() {
        for (other, its) in answered().skip(at + 1) {
            let (own, its) = (report.sightings.len(), its.sightings.len());
            if kind.vendor().is_some() && kind.vendor() == other.vendor() && own != its {
                let (name, other) = (kind.name(), other.name());
                faults.push(format!("{name} lists {}, and {other} {its}", count(own, "GPU")));
            }
        }
    }
    let names: Vec<_> = answered().map(|(kind, _)| kind.name()).collect();
    let (agrees, detail) = match (faults.is_empty(), names.is_empty()) {
        (false, _) => (Some(false), faults.join("; ")),
        (true, false) => (Some(true), format!("{} answered, and none failed", names.join(", "))),
        (true, true) => (None, "this machine has none of them".into()),
    };
    Comparison { subject: "the sources".into(), agrees, detail }
}

fn group(reports: &[(Kind, Report)]) -> Vec<Views<'_>> {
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

fn compare_views(index: usize, views: &Views) -> Comparison {
    let pci_id = views.iter().find_map(|(_, view)| view.pci_id);
    let is_nvidia = views.iter().any(|(_, view)| view.vendor == Some(Vendor::Nvidia));
    // The ids settle what a name leaves open, such as whether the card is a laptop's. A slice
    // rightly has another model than its card.
    let model = |view: &Sighting| {
        let identity = Identity::of(view.name.as_deref(), pci_id);
        identity.model.filter(|_| !identity.is_slice)
    };
    // AMD's tools and the APIs each mean something else by the driver's version.
    let driver =
        |view: &Sighting| view.driver.clone().filter(|_| is_nvidia && view.targets.is_empty());
    let facts: [(&str, Fact); 6] = [
        ("model", &model),
        ("architecture", &|view| view.identity().arch.map(|arch| arch.to_string())),
        ("PCI ids", &|view| view.pci_id.map(|id| format!("{:04x}:{:04x}", id.vendor, id.device))),
        ("address", &|view| view.pci_address.map(|address| address.to_string())),
        ("UUID", &|view| view.uuid.as_ref().map(|uuid| uuid.to_lowercase())),
        ("driver", &driver),
    ];

    let (mut agreed, mut differences) = (Vec::new(), Vec::new());
    let mut note = |fact, said: Vec<(&str, String)>, is_same: bool| {
        let each: Vec<_> =
            said.iter().map(|(source, value)| format!("{value} by {source}")).collect();
        match (said.len() > 1, is_same) {
            (true, true) => agreed.push(fact),
            (true, false) => differences.push(format!("its {fact} is {}", each.join(", "))),
            (false, _) => {}
        }
    };
    for (fact, read) in facts {
        let said = statements(views, read);
        let is_same = said.iter().map(|(_, value)| value).collect::<BTreeSet<_>>().len() == 1;
        note(fact, said, is_same);
    }
    let sizes = || views.iter().filter_map(|(_, view)| view.memory_bytes);
    let (least, most) = (sizes().min().unwrap_or(0), sizes().max().unwrap_or(0));
    let said = statements(views, &|view| view.memory_bytes.map(text::memory));
    note("memory", said, most as f64 <= least as f64 * MEMORY_AGREES_WITHIN);

    let sources: Vec<_> = views.iter().map(|(source, _)| *source).collect();
    let sources = sources.join(", ");
    let (agrees, detail) = match (differences.is_empty(), agreed.is_empty()) {
        (false, _) => (Some(false), differences.join("; ")),
        (true, false) => (Some(true), format!("{sources} agree on its {}", agreed.join(", "))),
        (true, true) => {
            (None, format!("no two sources give the same fact; it is seen by {sources}"))
        }
    };
    let mut merged = Sighting::default();
    for (_, view) in views.iter().rev() {
        merged.absorb(view.clone());
    }
    Comparison { subject: format!("GPU {index}, {}", assemble::name(&merged)), agrees, detail }
}

fn statements<'a>(views: &Views<'a>, read: Fact) -> Vec<(&'a str, String)> {
    views.iter().filter_map(|(source, view)| Some((*source, read(view)?))).collect()
}
