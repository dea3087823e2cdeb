//! Decides which views are of the same GPU. It goes by evidence, never by index.

use hwid_core::{Api, DeviceKind, MemoryClass, PciAddress, Target, TargetKind, Uuid, Vendor};

use crate::sources::Sighting;

/// What can tell one GPU from another. An absent value matches nothing and contradicts nothing.
#[derive(Clone, PartialEq)]
struct Marks {
    uuid: Option<Uuid>,
    address: Option<PciAddress>,
    vendor: Option<Vendor>,
    ids: Option<(u16, u16)>,
    model: Option<String>,
}

impl Marks {
    fn of(gpu: &Sighting) -> Self {
        let identity = gpu.identity();
        Self {
            uuid: gpu
                .uuid
                .as_ref()
                .and_then(|uuid| uuid.parse().ok())
                .or(gpu.targets.iter().find_map(|target| target.uuid)),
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
        let has_ids = self.ids.is_some() && other.ids.is_some();
        differ(&self.address, &other.address)
            || differ(&self.vendor, &other.vendor)
            || if has_ids { self.ids != other.ids } else { differ(&self.model, &other.model) }
    }
}

/// The marks of one source's GPUs, less any identifier that two of them share.
fn distinct_marks(gpus: &[Sighting]) -> Vec<Marks> {
    let all: Vec<_> = gpus.iter().map(Marks::of).collect();
    let unique = |marks: &Marks| Marks {
        uuid: marks
            .uuid
            .filter(|_| all.iter().filter(|other| other.uuid == marks.uuid).count() == 1),
        address: marks
            .address
            .filter(|_| all.iter().filter(|other| other.address == marks.address).count() == 1),
        ..marks.clone()
    };
    all.iter().map(unique).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Placement {
    Same(usize),
    New,
    Ambiguous,
}

/// Places one source's GPUs, which are all different, among the `known` ones.
fn place(incoming: &[Sighting], known: &[Sighting]) -> Vec<Placement> {
    let (incoming, known) = (distinct_marks(incoming), distinct_marks(known));
    let proven: Vec<_> = incoming
        .iter()
        .map(|new| {
            let by_uuid = known.iter().position(|old| new.uuid.is_some() && old.uuid == new.uuid);
            by_uuid.or(known
                .iter()
                .position(|old| new.address.is_some() && old.address == new.address))
        })
        .collect();
    let could_be = |new: usize, old: usize| {
        proven[new].is_none()
            && !proven.contains(&Some(old))
            && !incoming[new].contradict(&known[old])
    };
    let placement = |new: usize| {
        let mut candidates = (0..known.len()).filter(|&old| could_be(new, old));
        match (proven[new], candidates.next(), candidates.next()) {
            (Some(old), ..) => Placement::Same(old),
            (None, None, _) => Placement::New,
            (None, Some(old), None)
                if (0..incoming.len()).all(|rival| rival == new || !could_be(rival, old)) =>
            {
                Placement::Same(old)
            }
            _ => Placement::Ambiguous,
        }
    };
    (0..incoming.len()).map(placement).collect()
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
                gpus[at].absorb(sighting);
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
            Placement::Same(at) => gpus[at].absorb_from_cuda(card),
            _ => gpus.push(card),
        }
    }
    true
}

/// Attaches hardware targets to `gpus`, and returns those that fit none or several.
pub(crate) fn add_targets(gpus: &mut Vec<Sighting>, targets: Vec<Target>) -> Vec<Target> {
    let mut unmatched = Vec::new();
    let mut views: Vec<Vec<Target>> = Vec::new();
    for target in targets {
        let address = true_address(&target, gpus);
        if let Some(card) = gpus.iter_mut().find(|card| is_partition_of(&target, address, card)) {
            card.targets.push(target);
        } else if target.kind == TargetKind::Accelerator
            || target.identity().kind == DeviceKind::Display
        {
            unmatched.push(target);
        } else {
            // One driver lists each GPU once, except Dozen.
            let is_same_view = |other: &Target| {
                (other.api, &other.driver) == (target.api, &target.driver)
                    && target.api != Api::Dozen
            };
            match views.iter_mut().find(|view| is_same_view(&view[0])) {
                Some(view) => view.push(target),
                None => views.push(vec![target]),
            }
        }
    }
    // Where no other source saw a GPU, the view with the best evidence should be the one to add it.
    views.sort_by_key(|view| {
        (view[0].api == Api::Dozen, view[0].pci_address.is_none(), view[0].device_id.is_none())
    });
    for view in views {
        let incoming: Vec<_> = view.into_iter().map(|target| as_sighting(target, gpus)).collect();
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
