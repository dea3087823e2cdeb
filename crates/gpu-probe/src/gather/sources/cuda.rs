//! What CUDA's own driver gives to this process: which cards and slices, and in what order.

use hwid_core::{MemoryClass, RuntimeAnswer, Target, TargetFacts, TargetKind, TargetList, Vendor};

use super::{Sighting, SourceReport, targets};
use crate::gather::host::{Host, HostFault};
use crate::{CudaDevice, Partition};

pub(super) fn read(host: &dyn Host) -> Result<SourceReport, HostFault> {
    let survey = targets::ask(host, "cuda")?;
    let is_whole = survey.facts.len() == survey.targets.len();
    let runtime = if is_whole { survey.runtime } else { None };
    let cuda_cards =
        if runtime == Some(RuntimeAnswer::Listed) { cards(&survey) } else { Vec::new() };
    Ok(SourceReport { runtime, cuda_cards, ..targets::report(survey) })
}

/// CUDA lists each slice as a device, at the address of its card.
fn cards(survey: &TargetList) -> Vec<Sighting> {
    let mut cards: Vec<Sighting> = Vec::new();
    for (index, (target, facts)) in survey.targets.iter().zip(&survey.facts).enumerate() {
        let device = CudaDevice {
            index,
            memory_bytes: facts.memory_bytes,
            is_prohibited: facts.is_prohibited,
        };
        if !facts.is_slice {
            let uuid = target.uuid.map(|uuid| format!("GPU-{uuid}"));
            cards.push(Sighting { uuid, cuda: Some(device), ..card(target, facts) });
            continue;
        }
        let slice = Partition {
            profile: target.name.split_once(" MIG ").map(|(_, profile)| profile.into()),
            uuid: target.uuid.map(|uuid| format!("MIG-{uuid}")),
            cuda: Some(device),
            ..Partition::default()
        };
        let is_its_card =
            |card: &&mut Sighting| card.mig_enabled && card.pci_address == target.pci_address;
        match cards.iter_mut().find(is_its_card) {
            Some(card) => card.partitions.push(slice),
            None => cards.push(Sighting {
                mig_enabled: true,
                partitions: vec![slice],
                ..card(target, facts)
            }),
        }
    }
    cards
}

fn card(target: &Target, facts: &TargetFacts) -> Sighting {
    let name = target.name.split_once(" MIG ").map_or(&*target.name, |(card, _)| card);
    let version = target.driver.as_ref().and_then(|driver| driver.strip_prefix("CUDA "));
    Sighting {
        name: Some(name.into()),
        pci_address: target.pci_address,
        arch: facts.arch,
        cuda_version: version.map(Into::into),
        memory_class: (target.kind == TargetKind::Integrated).then_some(MemoryClass::Unified),
        ..Sighting::listed_by(Vendor::Nvidia)
    }
}
