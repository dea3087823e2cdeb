//! ROCr's variables, then HIP's or OpenCL's, which count what ROCr left.

use hwid_core::Vendor;

use super::restriction::{CUDA_VARIABLE, restrict};
use crate::Gpu;
use crate::gather::host::Host;
use crate::gather::sources::kfd;

/// What ROCm takes for one device: a card or a partition.
#[derive(Clone, PartialEq)]
struct Agent {
    gpu: usize,
    partition: Option<usize>,
    node: Option<u32>,
    uuid: Option<String>,
}

/// A variable that is set, and the way in which its runtime reads it.
struct RocmVariable {
    name: &'static str,
    list: String,
    choose: ChooseAgents,
}

type ChooseAgents = fn(&str, &[Agent]) -> Vec<Agent>;

pub(super) fn apply(gpus: &mut [Gpu], host: &dyn Host) {
    let all = agents(gpus);
    if all.is_empty() {
        return;
    }
    let is_order_known = all.len() == 1 || all.iter().all(|agent| agent.node.is_some());

    let mut remaining = all.clone();
    for filter in filters(host) {
        remaining = filter.apply(gpus, &remaining, is_order_known);
    }
    for (index, agent) in remaining.iter().enumerate() {
        let gpu = &mut gpus[agent.gpu];
        match agent.partition {
            Some(at) => gpu.partitions[at].placing.index = Some(index),
            None => gpu.placing.index = Some(index),
        }
    }
    for agent in &all {
        note_override(&mut gpus[agent.gpu], agent.node, host);
    }
}

/// In the order in which they apply. HIP reads CUDA's variable only if its own is not set. AMD's
/// OpenCL reads `GPU_DEVICE_ORDINAL` in place of both, so that never counts what they left.
fn filters(host: &dyn Host) -> Vec<RocmVariable> {
    let filter = |name: &'static str, choose: ChooseAgents| {
        Some(RocmVariable { name, list: host.variable(name)?, choose })
    };
    let of_rocr = filter("ROCR_VISIBLE_DEVICES", rocr);
    let of_hip = ["HIP_VISIBLE_DEVICES", CUDA_VARIABLE, "GPU_DEVICE_ORDINAL"]
        .into_iter()
        .find_map(|name| filter(name, hip));
    of_rocr.into_iter().chain(of_hip).collect()
}

impl RocmVariable {
    /// Hides the agents that the variable leaves out, and returns those that it surely keeps.
    fn apply(&self, gpus: &mut [Gpu], agents: &[Agent], is_order_known: bool) -> Vec<Agent> {
        let Self { name, list, choose } = self;
        let kept = choose(list, agents);

        let is_by_index = !list.to_ascii_uppercase().starts_with("GPU-");
        let keeps_only_some = !kept.is_empty() && kept.len() < agents.len();
        if is_by_index && keeps_only_some && !is_order_known {
            let reason =
                format!("ROCm's order is unknown without KFD, so {name}={list} may mean any");
            for agent in agents {
                restrict(&mut gpus[agent.gpu], None, reason.clone());
                gpus[agent.gpu].notes.dedup();
            }
            return Vec::new();
        }

        for agent in agents.iter().filter(|agent| !kept.contains(agent)) {
            let gpu = &mut gpus[agent.gpu];
            let keeps_other_partitions = kept.iter().any(|other| other.gpu == agent.gpu);
            match agent.partition {
                Some(at) if keeps_other_partitions => gpu.partitions[at].visible = Some(false),
                _ => restrict(gpu, Some(false), format!("hidden by {name}={list}")),
            }
            gpu.notes.dedup();
        }
        kept
    }
}

/// ROCr leaves out what it cannot open, and numbers the rest by KFD node.
fn agents(gpus: &[Gpu]) -> Vec<Agent> {
    let mut agents = Vec::new();
    for (at, gpu) in gpus.iter().enumerate() {
        if gpu.vendor != Some(Vendor::Amd) || gpu.accessible == Some(false) {
            continue;
        }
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
        let by_index = rocr_index(entry).and_then(|index| agents.get(index));
        let with_prefix: Vec<&Agent> =
            agents.iter().filter(|agent| has_uuid(agent, entry)).collect();
        let by_uuid = if with_prefix.len() == 1 { Some(with_prefix[0]) } else { None };
        match by_index.or(by_uuid) {
            Some(agent) if !kept.contains(agent) => kept.push(agent.clone()),
            _ => break,
        }
    }
    kept
}

/// ROCr reads an index as C does, so it may be in hex or octal. `entry` is in upper case.
fn rocr_index(entry: &str) -> Option<usize> {
    if let Some(hex) = entry.strip_prefix("0X") {
        usize::from_str_radix(hex, 16).ok()
    } else if entry.starts_with('0') {
        usize::from_str_radix(entry, 8).ok()
    } else {
        entry.parse().ok()
    }
}

/// An index must be spelled plainly, an ambiguous UUID takes the first match, and a repeat is
/// skipped.
fn hip(list: &str, agents: &[Agent]) -> Vec<Agent> {
    let mut kept = Vec::new();
    for entry in list.split(',') {
        let by_index = match entry.parse::<usize>() {
            Ok(index) if index.to_string() == entry => agents.get(index),
            _ => None,
        };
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
    let arch = kfd::arch_of_version(
        u32::from(major) * 10000 + u32::from(minor) * 100 + u32::from(stepping),
    );
    if let Some(arch) = arch
        && gpu.arch != Some(arch)
        && gpu.effective_arch.is_none()
    {
        gpu.effective_arch = Some(arch);
        gpu.notes.push(format!("{VARIABLE}={version} makes ROCm take it for {arch}"));
    }
}
