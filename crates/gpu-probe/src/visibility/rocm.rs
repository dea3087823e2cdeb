//! ROCr's variables, then HIP's, which count what ROCr left.

use hwid_core::{Arch, Vendor};

use super::{only, restrict};
use crate::Gpu;
use crate::host::Host;

/// What ROCm takes for one device: a card or a partition.
#[derive(Clone, PartialEq)]
struct Agent {
    gpu: usize,
    partition: Option<usize>,
    node: Option<u32>,
    uuid: Option<String>,
}

type Filter = fn(&str, &[Agent]) -> Vec<Agent>;

pub(super) fn apply(gpus: &mut [Gpu], host: &dyn Host) {
    let all = agents(gpus);
    if all.is_empty() {
        return;
    }
    let is_order_known = all.len() == 1 || all.iter().all(|agent| agent.node.is_some());
    let setting = |name: &'static str| Some((name, host.variable(name)?));
    let filters: [(_, Filter); 2] = [
        (setting("ROCR_VISIBLE_DEVICES"), rocr),
        (setting("HIP_VISIBLE_DEVICES").or_else(|| setting("CUDA_VISIBLE_DEVICES")), hip),
    ];
    let mut left = all.clone();
    for (setting, filter) in filters {
        let Some((name, list)) = setting else { continue };
        let kept = filter(&list, &left);
        let is_guess = !is_order_known
            && !list.to_ascii_uppercase().starts_with("GPU-")
            && (1..left.len()).contains(&kept.len());
        for agent in left.iter().filter(|agent| is_guess || !kept.contains(agent)) {
            let gpu = &mut gpus[agent.gpu];
            let keeps_others = kept.iter().any(|other| other.gpu == agent.gpu);
            match agent.partition {
                _ if is_guess => restrict(
                    gpu,
                    None,
                    format!("ROCm's order is unknown without KFD, so {name}={list} may mean any"),
                ),
                Some(at) if keeps_others => gpu.partitions[at].visible = Some(false),
                _ => restrict(gpu, Some(false), format!("hidden by {name}={list}")),
            }
            gpu.notes.dedup();
        }
        left = if is_guess { Vec::new() } else { kept };
    }
    for (index, agent) in left.iter().enumerate() {
        let gpu = &mut gpus[agent.gpu];
        agent.partition.map_or(&mut gpu.placing, |at| &mut gpu.partitions[at].placing).index =
            Some(index);
    }
    all.iter().for_each(|agent| note_override(&mut gpus[agent.gpu], agent.node, host));
}

/// ROCr leaves out what it cannot open, and numbers the rest by KFD node.
fn agents(gpus: &[Gpu]) -> Vec<Agent> {
    let mut agents = Vec::new();
    for (at, gpu) in gpus
        .iter()
        .enumerate()
        .filter(|(_, gpu)| gpu.vendor == Some(Vendor::Amd) && gpu.accessible != Some(false))
    {
        let agent = |partition, node, own_uuid: Option<&String>| Agent {
            gpu: at,
            partition,
            node,
            uuid: own_uuid.or(gpu.uuid.as_ref()).map(|uuid| uuid.to_ascii_uppercase()),
        };
        if gpu.partitions.is_empty() {
            agents.push(agent(None, gpu.placing.node, None));
        }
        for (index, partition) in gpu.partitions.iter().enumerate() {
            if partition.accessible != Some(false) {
                agents.push(agent(Some(index), partition.placing.node, partition.uuid.as_ref()));
            }
        }
    }
    // Where KFD is there, a card that it lacks is unknown to ROCm, and no variable applies to it.
    if agents.iter().any(|agent| agent.node.is_some()) {
        agents.retain(|agent| agent.node.is_some());
    }
    agents.sort_by_key(|agent| agent.node);
    agents
}

fn has_uuid(agent: &Agent, prefix: &str) -> bool {
    prefix.len() > "GPU-".len()
        && agent.uuid.as_ref().is_some_and(|uuid| uuid.starts_with(&prefix.to_ascii_uppercase()))
}

/// An entry that is invalid, ambiguous or repeated ends the list.
fn rocr(list: &str, agents: &[Agent]) -> Vec<Agent> {
    let mut kept = Vec::new();
    for entry in list.to_ascii_uppercase().split(',').map(str::trim) {
        let (digits, radix) = entry
            .strip_prefix("0X")
            .map_or((entry, if entry.starts_with('0') { 8 } else { 10 }), |hex| (hex, 16));
        let by_index =
            usize::from_str_radix(digits, radix).ok().and_then(|index| agents.get(index));
        match by_index.or(only(agents.iter(), |agent| has_uuid(agent, entry))) {
            Some(agent) if !kept.contains(agent) => kept.push(agent.clone()),
            _ => break,
        }
    }
    kept
}

/// An index must be spelled plainly, an ambiguous UUID takes the first match, and a repeat is
/// skipped.
fn hip(list: &str, agents: &[Agent]) -> Vec<Agent> {
    let mut kept = Vec::new();
    for entry in list.split(',') {
        let by_index = entry
            .parse::<usize>()
            .ok()
            .filter(|index| index.to_string() == entry)
            .and_then(|index| agents.get(index));
        match by_index.or(agents.iter().find(|agent| has_uuid(agent, entry))) {
            Some(agent) if kept.contains(agent) => {}
            Some(agent) => kept.push(agent.clone()),
            None => break,
        }
    }
    kept
}

fn note_override(gpu: &mut Gpu, node: Option<u32>, host: &dyn Host) {
    const VARIABLE: &str = "HSA_OVERRIDE_GFX_VERSION";
    let for_node = node.and_then(|node| host.variable(&format!("{VARIABLE}_{node}")));
    let Some(version) = for_node.or_else(|| host.variable(VARIABLE)) else { return };
    let numbers: Option<Vec<u8>> = version.split('.').map(|number| number.parse().ok()).collect();
    let Some(&[major, minor @ ..16, stepping @ ..16]) = numbers.as_deref() else { return };
    let arch = Arch::from_gfx_target_version(
        u32::from(major) * 10000 + u32::from(minor) * 100 + u32::from(stepping),
    );
    if let Some(arch) = arch.filter(|_| arch != gpu.arch && gpu.effective_arch.is_none()) {
        gpu.effective_arch = Some(arch);
        gpu.notes.push(format!("{VARIABLE}={version} makes ROCm take it for {arch}"));
    }
}
