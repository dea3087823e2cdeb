//! `hwid probe`.

use console::style;
use gpu_probe::{Gpu, Inventory, Partition, Target};
use hwid_core::text::memory;

use super::phrases::or_dash;
use super::table::table;

pub(crate) fn inventory(inventory: &Inventory) -> String {
    let sections =
        [gpus(inventory), notes(inventory), other_targets(inventory), sources(inventory)];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn gpus(inventory: &Inventory) -> String {
    if inventory.gpus.is_empty() {
        return no_gpu(inventory);
    }
    let mut rows = Vec::new();
    for (index, gpu) in inventory.gpus.iter().enumerate() {
        rows.push(card_row(index, gpu));
        // Partitions that would look the same share a row.
        for alike in gpu.partitions.chunk_by(|a, b| partition_row(a, 1) == partition_row(b, 1)) {
            rows.push(partition_row(&alike[0], alike.len()));
        }
    }
    table(&["#", "GPU", "arch", "memory", "PCI address", "driver", "state"], rows)
}

fn no_gpu(inventory: &Inventory) -> String {
    let doubt = if inventory.sources.iter().any(|source| source.status.is_fault()) {
        "a source below did not work".into()
    } else if let Some(spot) = inventory.blind_spots().pop() {
        spot.reason
    } else {
        return "No GPU was found.".into();
    };
    // A table of one cell wraps the sentence.
    let wrapped = table(&[], [vec![format!("No GPU was found, but {doubt}.")]]);
    style(wrapped).yellow().to_string()
}

fn card_row(index: usize, gpu: &Gpu) -> Vec<String> {
    let name = match &gpu.model {
        Some(model) if is_nameless(gpu) => model,
        _ => &gpu.name,
    };
    vec![
        index.to_string(),
        name.clone(),
        or_dash(gpu.arch),
        gpu_memory(gpu),
        or_dash(gpu.pci_address),
        or_dash(gpu.driver.as_ref()),
        state(gpu).into(),
    ]
}

/// Sysfs may know a card only by its ids. Its model then stands in for its name.
fn is_nameless(gpu: &Gpu) -> bool {
    gpu.name.starts_with("pci:")
}

fn partition_row(partition: &Partition, count: usize) -> Vec<String> {
    let name = format!("└ {count} × {}", partition.profile.as_deref().unwrap_or("slice"));
    let bytes = partition.memory_bytes.or(partition.cuda.and_then(|cuda| cuda.memory_bytes));
    let state = if partition.accessible == Some(false) {
        "no access"
    } else {
        visibility(partition.visible)
    };
    let blank = String::new;
    vec![blank(), name, blank(), or_dash(bytes.map(memory)), blank(), blank(), state.into()]
}

fn gpu_memory(gpu: &Gpu) -> String {
    match gpu.memory_class {
        Some(gpu_probe::MemoryClass::Unified) => "unified".into(),
        _ => or_dash(gpu.memory_bytes.map(memory)),
    }
}

fn state(gpu: &Gpu) -> &'static str {
    if gpu.broken {
        "BROKEN"
    } else if gpu.accessible == Some(false) {
        "no access"
    } else {
        visibility(gpu.visible)
    }
}

fn visibility(visible: Option<bool>) -> &'static str {
    match visible {
        Some(true) => "visible",
        Some(false) => "hidden",
        None => "unknown",
    }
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
    let mut facts = Vec::new();
    if let Some(model) = &gpu.model
        && !is_nameless(gpu)
    {
        facts.push(format!("model {model}"));
    }
    if let Some(version) = &gpu.cuda_version {
        facts.push(format!("CUDA {version}"));
    }
    let mut apis: Vec<_> = gpu.targets.iter().map(|target| target.api.to_string()).collect();
    apis.dedup();
    if !apis.is_empty() {
        facts.push(format!("through {}", apis.join(", ")));
    }

    // A card's own figure is in the table, so CUDA's is shown only where there is none.
    if gpu.memory_bytes.is_none()
        && let Some(bytes) = gpu.cuda.and_then(|cuda| cuda.memory_bytes)
    {
        facts.push(format!("CUDA can use {}", memory(bytes)));
    }
    let pools = [
        ("host RAM", gpu.host_memory_bytes),
        ("carve-out", gpu.carve_out_bytes),
        ("GTT", gpu.gtt_bytes),
    ];
    for (label, bytes) in pools {
        if let Some(bytes) = bytes {
            facts.push(format!("{label} {}", memory(bytes)));
        }
    }
    facts.join(" · ")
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
