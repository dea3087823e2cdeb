//! What makes two GPUs of one kind.

use std::collections::{BTreeMap, BTreeSet};

use gpu_probe::{Gpu, Inventory, Vendor};
use hwid_core::text::without_versions;
use serde::{Deserialize, Serialize};

use crate::job::Setback;
use crate::{Fleet, Remedy, names};

/// One product that a job can be given, and where to get it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GpuKind {
    /// What the probe found, such as `h100-sxm` or `h100-sxm-mig-1g.10gb`. For a GPU with no known
    /// model, or a software device, it is made from the name. It is safe as the name of a folder.
    pub model: String,
    /// The driver's name for it, such as `NVIDIA H100 80GB HBM3`.
    pub name: String,
    /// Who designed it. `None` for a software device, or a vendor that this release does not know.
    pub vendor: Option<Vendor>,
    /// Whether it runs on the CPU.
    pub is_software: bool,
    /// The names of its nodes, in order.
    pub nodes: Vec<String>,
    /// The versions of their drivers, the most common first.
    pub drivers: Vec<String>,
    /// How to ask the scheduler for it on each node.
    pub places: Vec<KindPlace>,
}

/// One node's GPUs of a [`GpuKind`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KindPlace {
    /// The node's name.
    pub node: String,
    /// What the job asked for, such as `gpu:h100` or `nvidia.com/gpu`.
    pub resource: String,
    /// The Slurm partition that the job ran in, which later jobs use too. `None` on Kubernetes.
    pub partition: Option<String>,
    /// What the scheduler calls such a GPU, such as `gpu:h100`. `None` if it says nothing of the product.
    pub label: Option<String>,
    /// Its driver's version, such as `580.95.05`. `None` if unreported.
    pub driver: Option<String>,
}

/// The device that one job was given.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FoundGpu {
    pub model: String,
    pub name: String,
    pub vendor: Option<Vendor>,
    pub is_software: bool,
    pub driver: Option<String>,
}

impl FoundGpu {
    pub(crate) fn of(inventory: &Inventory, fleet: &Fleet) -> Result<Self, Setback> {
        Self::on_node(inventory, fleet).map_err(Setback::NodeFault)
    }

    /// The error says why the node is broken.
    fn on_node(inventory: &Inventory, fleet: &Fleet) -> Result<Self, String> {
        let machine = match inventory.machine() {
            Ok(machine) => machine,
            Err(_) if has_only_software(inventory) => return software(inventory, fleet),
            Err(error) => return Err(why_none(inventory, &error.to_string())),
        };
        let devices = inventory.visible_devices();
        let own = devices.first().ok_or("no GPU is visible")?.gpu;
        // The next job could be given that one.
        let is_broken_twin = |gpu: &&Gpu| {
            gpu.broken
                && gpu.vendor == own.vendor
                && (gpu.model.is_none() || gpu.model == own.model)
        };
        if let Some(twin) = inventory.gpus.iter().find(is_broken_twin) {
            return Err(format!("one of its GPUs is broken: {}", twin.notes.join("; ")));
        }
        let model = machine.model.unwrap_or_else(|| {
            // New products can share a name such as `NVIDIA Graphics Device`.
            let arch = own.arch.map(|arch| arch.to_string()).unwrap_or_default();
            let memory = own.memory_bytes.map(|bytes| format!("{}gib", bytes >> 30));
            format!("{} {arch} {}", machine.gpu, memory.unwrap_or_default())
        });
        Ok(Self {
            model: names::slug(&model),
            name: machine.gpu,
            vendor: own.vendor,
            is_software: false,
            driver: machine.driver,
        })
    }
}

/// A machine whose GPU is hidden or broken has software devices too, but is not of their kind.
fn has_only_software(inventory: &Inventory) -> bool {
    inventory.gpus.is_empty()
        && inventory.blind_spots().is_empty()
        && !inventory.software.is_empty()
}

fn software(inventory: &Inventory, fleet: &Fleet) -> Result<FoundGpu, String> {
    let first = inventory.software.first().ok_or("no GPU is visible")?;
    if !fleet.allows_software {
        let reason = format!("the job found only the software device {}", first.name);
        return Err(fleet.advisor.advise(&reason, &Remedy::AllowSoftware));
    }
    let all: Vec<_> = inventory.software.iter().map(|each| without_versions(&each.name)).collect();
    Ok(FoundGpu {
        model: names::slug(&all.join(" ")),
        name: first.name.clone(),
        vendor: None,
        is_software: true,
        driver: first.driver.clone(),
    })
}

fn why_none(inventory: &Inventory, error: &str) -> String {
    let notes: BTreeSet<_> = inventory.gpus.iter().flat_map(|gpu| &gpu.notes).collect();
    let mut reason = error.to_owned();
    for note in notes.into_iter().filter(|note| !error.contains(*note)) {
        reason += &format!("; {note}");
    }
    reason
}

/// The kinds of what was found at each place, in the order of their models.
pub(crate) fn group(findings: Vec<(KindPlace, FoundGpu)>) -> Vec<GpuKind> {
    let mut kinds: BTreeMap<String, GpuKind> = BTreeMap::new();
    for (place, FoundGpu { model, name, vendor, is_software, .. }) in findings {
        let new = GpuKind {
            model: model.clone(),
            name,
            vendor,
            is_software,
            nodes: Vec::new(),
            drivers: Vec::new(),
            places: Vec::new(),
        };
        kinds.entry(model).or_insert(new).places.push(place);
    }
    for kind in kinds.values_mut() {
        let nodes: BTreeSet<_> = kind.places.iter().map(|place| place.node.clone()).collect();
        kind.nodes = nodes.into_iter().collect();
        kind.drivers =
            most_common_first(kind.places.iter().filter_map(|each| each.driver.as_ref()));
    }
    kinds.into_values().collect()
}

fn most_common_first<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
    for text in texts {
        *counts.entry(text).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().map(|(text, _)| text.clone()).collect()
}
