//! `hwid probe`.

use console::style;
use gpu_probe::{Gpu, Inventory, Partition, Target};
use hwid_core::text::memory;

use super::{or_dash, table};

pub(crate) fn inventory(inventory: &Inventory) -> String {
    let sections =
        [gpus(inventory), notes(inventory), other_targets(inventory), sources(inventory)];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn gpus(inventory: &Inventory) -> String {
    if inventory.gpus.is_empty() {
        let doubt = if inventory.sources.iter().any(|source| source.status.is_fault()) {
            Some("a source below did not work".into())
        } else {
            inventory.blind_spots().pop().map(|spot| spot.reason)
        };
        let Some(doubt) = doubt else { return "No GPU was found.".into() };
        return style(table(&[], [vec![format!("No GPU was found, but {doubt}.")]]))
            .yellow()
            .to_string();
    }
    let rows = inventory.gpus.iter().enumerate().flat_map(|(index, gpu)| {
        let name = gpu.model.as_ref().filter(|_| is_nameless(gpu)).unwrap_or(&gpu.name);
        let card = [
            index.to_string(),
            name.clone(),
            or_dash(gpu.arch),
            gpu_memory(gpu),
            or_dash(gpu.pci_address),
            or_dash(gpu.driver.as_ref()),
            state(gpu).into(),
        ];
        let alike = gpu.partitions.chunk_by(|a, b| {
            partitions(std::slice::from_ref(a)) == partitions(std::slice::from_ref(b))
        });
        [card.into()].into_iter().chain(alike.map(partitions))
    });
    table(&["#", "GPU", "arch", "memory", "PCI address", "driver", "state"], rows)
}

/// Sysfs may know a card only by its ids. Its model then stands in for its name.
fn is_nameless(gpu: &Gpu) -> bool {
    gpu.name.starts_with("pci:")
}

fn partitions(alike: &[Partition]) -> Vec<String> {
    let first = &alike[0];
    let name = format!("└ {} × {}", alike.len(), first.profile.as_deref().unwrap_or("partition"));
    let blank = String::new;
    vec![
        blank(),
        name,
        blank(),
        or_dash(first.memory_bytes.or(first.cuda.and_then(|cuda| cuda.memory_bytes)).map(memory)),
        blank(),
        blank(),
        if first.accessible == Some(false) { "no access" } else { visibility(first.visible) }
            .into(),
    ]
}

fn gpu_memory(gpu: &Gpu) -> String {
    match gpu.memory_class {
        Some(gpu_probe::MemoryClass::Unified) => "unified".into(),
        _ => or_dash(gpu.memory_bytes.map(memory)),
    }
}

fn state(gpu: &Gpu) -> &'static str {
    match gpu.accessible {
        _ if gpu.broken => "BROKEN",
        Some(false) => "no access",
        _ => visibility(gpu.visible),
    }
}

fn visibility(visible: Option<bool>) -> &'static str {
    visible.map_or("unknown", |is_visible| if is_visible { "visible" } else { "hidden" })
}

/// What the table has no room for, with the GPUs that each line is true of.
fn notes(inventory: &Inventory) -> String {
    let mut lines: Vec<(String, Vec<usize>)> = Vec::new();
    for (index, gpu) in inventory.gpus.iter().enumerate() {
        for note in [facts(gpu)].iter().chain(&gpu.notes).filter(|note| !note.is_empty()) {
            match lines.iter_mut().find(|(known, _)| known == note) {
                Some((_, gpus)) => gpus.push(index),
                None => lines.push((note.clone(), vec![index])),
            }
        }
    }
    table(&[], lines.into_iter().map(|(note, gpus)| vec![format!("GPU {}", ranges(&gpus)), note]))
}

fn facts(gpu: &Gpu) -> String {
    let mut apis: Vec<_> = gpu.targets.iter().map(|target| target.api.to_string()).collect();
    apis.dedup();
    // A card's own figure is in the table.
    let offered =
        gpu.cuda.and_then(|cuda| cuda.memory_bytes).filter(|_| gpu.memory_bytes.is_none());
    let facts = [
        gpu.model.as_ref().filter(|_| !is_nameless(gpu)).map(|model| format!("model {model}")),
        gpu.cuda_version.as_ref().map(|version| format!("CUDA {version}")),
        (!apis.is_empty()).then(|| format!("through {}", apis.join(", "))),
        offered.map(|bytes| format!("CUDA can use {}", memory(bytes))),
        gpu.host_memory_bytes.map(|bytes| format!("host RAM {}", memory(bytes))),
        gpu.carve_out_bytes.map(|bytes| format!("carve-out {}", memory(bytes))),
        gpu.gtt_bytes.map(|bytes| format!("GTT {}", memory(bytes))),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// `0-2,5`
fn ranges(indices: &[usize]) -> String {
    let spell = |run: &[usize]| {
        if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() }
    };
    indices.chunk_by(|a, b| a + 1 == *b).map(spell).collect::<Vec<_>>().join(",")
}

fn other_targets(inventory: &Inventory) -> String {
    let row = |label: &str, target: &Target| {
        vec![
            label.into(),
            target.api.to_string(),
            target.name.clone(),
            or_dash(target.driver.as_ref()),
        ]
    };
    let software = inventory.software.iter().map(|target| row("software", target));
    table(&[], software.chain(inventory.unmatched.iter().map(|target| row("unmatched", target))))
}

fn sources(inventory: &Inventory) -> String {
    let rows = inventory
        .sources
        .iter()
        .map(|source| vec![source.name.clone(), source.status.to_string(), source.detail.clone()]);
    table(&["source", "status", "detail"], rows)
}
