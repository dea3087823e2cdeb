//! Decides which views are of the same GPU. It goes by evidence, never by index.

use hwid_core::{Api, DeviceKind, MemoryClass, PciAddress, Target, TargetKind, Uuid, Vendor};

use crate::gather::sources::Sighting;

/// What can tell one GPU from another. An absent value matches nothing and contradicts nothing.
#[derive(Clone, PartialEq)]
struct Identifiers {
    uuid: Option<Uuid>,
    address: Option<PciAddress>,
    vendor: Option<Vendor>,
    ids: Option<(u16, u16)>,
    model: Option<String>,
}

impl Identifiers {
    fn of(gpu: &Sighting) -> Self {
        let identity = gpu.identity();
        let own_uuid = gpu.uuid.as_ref().and_then(|uuid| uuid.parse().ok());
        Self {
            uuid: own_uuid.or(gpu.targets.iter().find_map(|target| target.uuid)),
            address: gpu.pci_address,
            vendor: identity.vendor,
            ids: gpu.pci_id.map(|id| (id.vendor, id.device)),
            model: identity.model,
        }
    }

    /// Different UUIDs prove nothing: Intel's differ between APIs.
    fn contradict(&self, other: &Self) -> bool {
        fn differ<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
            a.is_some() && b.is_some() && a != b
        }
        if differ(&self.address, &other.address) || differ(&self.vendor, &other.vendor) {
            return true;
        }
        // The PCI ids are surer than a model, which may come from a name.
        if self.ids.is_some() && other.ids.is_some() {
            self.ids != other.ids
        } else {
            differ(&self.model, &other.model)
        }
    }

    /// The position of the one among `known` that has the same UUID, or else the same address.
    fn proven_match(&self, known: &[Self]) -> Option<usize> {
        let by_uuid = known.iter().position(|old| self.uuid.is_some() && old.uuid == self.uuid);
        let by_address =
            known.iter().position(|old| self.address.is_some() && old.address == self.address);
        by_uuid.or(by_address)
    }
}

/// The identifiers of these GPUs. A UUID or an address that two of them share identifies neither,
/// so it is left out.
fn unique_identifiers(gpus: &[Sighting]) -> Vec<Identifiers> {
    let all: Vec<_> = gpus.iter().map(Identifiers::of).collect();
    let mut unique = all.clone();
    for own in &mut unique {
        if all.iter().filter(|other| other.uuid == own.uuid).count() > 1 {
            own.uuid = None;
        }
        if all.iter().filter(|other| other.address == own.address).count() > 1 {
            own.address = None;
        }
    }
    unique
}

#[derive(Clone, Copy, PartialEq)]
enum Placement {
    Same(usize),
    New,
    Ambiguous,
}

/// Places one source's GPUs, which are all different, among the `known` ones.
fn place(incoming: &[Sighting], known: &[Sighting]) -> Vec<Placement> {
    let incoming = unique_identifiers(incoming);
    let known = unique_identifiers(known);
    let proven: Vec<_> = incoming.iter().map(|new| new.proven_match(&known)).collect();

    // Without proof, two are the same only if neither could be any other.
    let could_be = |new: usize, old: usize| {
        let are_both_free = proven[new].is_none() && !proven.contains(&Some(old));
        are_both_free && !incoming[new].contradict(&known[old])
    };
    let claimants = |old: usize| (0..incoming.len()).filter(|&new| could_be(new, old)).count();

    let mut placements = Vec::new();
    for (new, proof) in proven.iter().enumerate() {
        if let Some(old) = proof {
            placements.push(Placement::Same(*old));
            continue;
        }
        let candidates: Vec<usize> = (0..known.len()).filter(|&old| could_be(new, old)).collect();
        placements.push(match candidates[..] {
            [] => Placement::New,
            [old] if claimants(old) == 1 => Placement::Same(old),
            _ => Placement::Ambiguous,
        });
    }
    placements
}

/// Merges a source's GPUs into `gpus`, and returns the position of each there.
pub(crate) fn add_sightings(
    gpus: &mut Vec<Sighting>,
    incoming: Vec<Sighting>,
) -> Vec<Option<usize>> {
    let mut positions = Vec::new();
    for (placement, sighting) in place(&incoming, gpus).into_iter().zip(incoming) {
        positions.push(match placement {
            Placement::Same(at) => {
                gpus[at].merge(sighting);
                Some(at)
            }
            Placement::New => {
                gpus.push(sighting);
                Some(gpus.len() - 1)
            }
            // It is one of the GPUs that are already listed.
            Placement::Ambiguous => None,
        });
    }
    positions
}

/// Merges CUDA's cards into `gpus`. If one of them could be either of two, it changes nothing and
/// returns `false`, because the others would then pass for all that CUDA has.
pub(crate) fn add_cuda_cards(gpus: &mut Vec<Sighting>, cards: Vec<Sighting>) -> bool {
    let placements = place(&cards, gpus);
    if placements.contains(&Placement::Ambiguous) {
        return false;
    }
    for (placement, card) in placements.into_iter().zip(cards) {
        match placement {
            Placement::Same(at) => gpus[at].merge_from_cuda(card),
            _ => gpus.push(card),
        }
    }
    true
}

/// Attaches hardware targets to `gpus`, and returns those that fit none or several.
pub(crate) fn add_targets(gpus: &mut Vec<Sighting>, targets: Vec<Target>) -> Vec<Target> {
    let mut unmatched = Vec::new();
    let mut whole_gpus = Vec::new();
    for target in targets {
        let address = true_address(&target, gpus);
        let is_no_gpu =
            target.kind == TargetKind::Accelerator || target.identity().kind == DeviceKind::Display;
        match gpus.iter_mut().find(|card| is_partition_of(&target, address, card)) {
            Some(card) => card.targets.push(target),
            None if is_no_gpu => unmatched.push(target),
            None => whole_gpus.push(target),
        }
    }

    for group in group_by_driver(whole_gpus) {
        let incoming: Vec<_> = group.into_iter().map(|target| as_sighting(target, gpus)).collect();
        for (placement, mut sighting) in place(&incoming, gpus).into_iter().zip(incoming) {
            match placement {
                Placement::Same(at) => gpus[at].targets.append(&mut sighting.targets),
                Placement::New => gpus.push(sighting),
                Placement::Ambiguous => unmatched.append(&mut sighting.targets),
            }
        }
    }
    unmatched
}

/// Groups of targets that are all different GPUs, because one driver lists each GPU once. Dozen is
/// the exception, so each of its targets is a group.
fn group_by_driver(targets: Vec<Target>) -> Vec<Vec<Target>> {
    let mut groups: Vec<Vec<Target>> = Vec::new();
    for target in targets {
        let has_same_driver =
            |other: &Target| other.api == target.api && other.driver == target.driver;
        match groups.iter_mut().find(|group| has_same_driver(&group[0])) {
            Some(group) if target.api != Api::Dozen => group.push(target),
            _ => groups.push(vec![target]),
        }
    }
    // Where no other source saw a GPU, the group with the best evidence should be the one to add it.
    groups.sort_by_key(|group| {
        let first = &group[0];
        (first.api == Api::Dozen, first.pci_address.is_none(), first.device_id.is_none())
    });
    groups
}

/// ROCm's OpenCL gives every card the domain 0. Its address is that of the one card on that bus in
/// any domain, and is unknown if there are several.
fn true_address(target: &Target, gpus: &[Sighting]) -> Option<PciAddress> {
    let stated = target.pci_address?;
    let is_amd = |vendor| vendor == Some(Vendor::Amd);
    if target.api != Api::OpenCL || !is_amd(target.identity().vendor) || stated.domain != 0 {
        return Some(stated);
    }
    let mut domains: Vec<u32> = Vec::new();
    for known in gpus.iter().filter(|gpu| is_amd(gpu.vendor)).filter_map(|gpu| gpu.pci_address) {
        if (known.bus, known.device) == (stated.bus, stated.device) {
            domains.push(known.domain);
        }
    }
    domains.dedup();
    match domains[..] {
        [] => Some(stated),
        [domain] => Some(PciAddress { domain, ..stated }),
        _ => None,
    }
}

fn is_partition_of(target: &Target, address: Option<PciAddress>, card: &Sighting) -> bool {
    let on_card = address.map(|address| PciAddress { function: 0, ..address });
    card.partitions.iter().any(|partition| {
        let uuid = partition.uuid.as_ref().and_then(|uuid| uuid.parse().ok());
        (uuid.is_some() && uuid == target.uuid)
            || (on_card.is_some() && on_card == card.pci_address)
    })
}

/// `known` are the GPUs that it may be a view of.
pub(crate) fn as_sighting(target: Target, known: &[Sighting]) -> Sighting {
    Sighting {
        vendor: target.identity().vendor,
        name: Some(target.name.clone()),
        pci_id: target.pci_id(),
        pci_address: true_address(&target, known),
        driver: target.driver.clone(),
        memory_class: (target.kind == TargetKind::Integrated).then_some(MemoryClass::Unified),
        targets: vec![target],
        ..Sighting::default()
    }
}
