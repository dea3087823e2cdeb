//! Chooses the nodes that a job may go to.

use std::collections::{BTreeMap, HashMap};

use super::{Setback, Wanted, WorkOrder};
use crate::scheduler::{GpuPlace, SlurmPartition};

/// The scheduler's places at one moment.
pub(super) struct Listing {
    pub places: Vec<GpuPlace>,
    positions_by_node: HashMap<String, Vec<usize>>,
}

/// A job that gave no result.
pub(super) struct Letdown {
    pub node: Option<String>,
    pub partition: Option<String>,
    pub setback: Setback,
}

/// Places that one job can ask for any of.
pub(super) struct PlaceGroup<'a> {
    pub places: Vec<&'a GpuPlace>,
    pub partition: Option<&'a SlurmPartition>,
}

impl Listing {
    pub(super) fn new(places: Vec<GpuPlace>) -> Self {
        let mut positions_by_node: HashMap<_, Vec<_>> = HashMap::new();
        for (position, place) in places.iter().enumerate() {
            positions_by_node.entry(place.node.clone()).or_default().push(position);
        }
        Self { places, positions_by_node }
    }

    pub(super) fn has_node(&self, node: &str) -> bool {
        self.positions_by_node.contains_key(node)
    }

    /// Where the next job of `order` goes. The error says why it can go nowhere.
    pub(super) fn choose(
        &self,
        order: &WorkOrder,
        letdowns: &[Letdown],
    ) -> Result<PlaceGroup<'_>, Setback> {
        let listed: Vec<_> =
            order.places.iter().filter_map(|wanted| Some((wanted, self.find(wanted)?))).collect();
        let open: Vec<_> =
            listed.iter().copied().filter(|(_, place)| place.obstacle.is_none()).collect();
        if open.is_empty() {
            return Err(Setback::Unreached(why_closed(order, &listed)));
        }

        let setback_at = |place: &GpuPlace| {
            let own = letdowns.iter().rfind(|letdown| letdown.node.as_ref() == Some(&place.node));
            own.map(|letdown| &letdown.setback)
        };
        let mut usable: Vec<_> =
            open.iter().copied().filter(|(_, place)| setback_at(place).is_none()).collect();
        if usable.is_empty() {
            // A node where a job was only pre-empted is better than none.
            usable = open;
            usable.retain(|(_, place)| matches!(setback_at(place), Some(Setback::Interrupted(_))));
        }

        // One job asks for one resource in one partition.
        let mut groups: BTreeMap<_, PlaceGroup> = BTreeMap::new();
        for (wanted, place) in usable {
            let partition = partition_for(wanted, place, letdowns);
            if partition.is_some() || place.partitions.is_empty() {
                let key = (&place.resource, partition.map(|own| &own.name));
                groups
                    .entry(key)
                    .or_insert(PlaceGroup { places: Vec::new(), partition })
                    .places
                    .push(place);
            }
        }
        groups
            .into_values()
            .max_by_key(PlaceGroup::room)
            .ok_or_else(|| Setback::Unreached("every node has been tried".into()))
    }

    fn find(&self, wanted: &Wanted) -> Option<&GpuPlace> {
        let positions = self.positions_by_node.get(wanted.node)?;
        let mut own = positions.iter().map(|&position| &self.places[position]);
        own.find(|place| place.resource == wanted.resource)
    }
}

impl PlaceGroup<'_> {
    /// The greater this is, the likelier a job is to start soon.
    fn room(&self) -> (usize, usize) {
        (self.places.iter().filter(|place| !place.is_busy).count(), self.places.len())
    }
}

impl Letdown {
    pub(super) fn told(&self) -> String {
        match &self.node {
            Some(node) => format!("on {node}, {}", self.setback.reason()),
            None => self.setback.reason(),
        }
    }
}

/// The one that the survey used, or else the node's first, of those that have not shut the user out.
fn partition_for<'a>(
    wanted: &Wanted,
    place: &'a GpuPlace,
    letdowns: &[Letdown],
) -> Option<&'a SlurmPartition> {
    let has_refused = |partition: &SlurmPartition| {
        let refusals = letdowns.iter().filter(|own| matches!(own.setback, Setback::ShutOut(_)));
        refusals.filter_map(|own| own.partition.as_ref()).any(|name| *name == partition.name)
    };
    let usable = || place.partitions.iter().filter(|partition| !has_refused(partition));
    usable().find(|partition| Some(partition.name.as_str()) == wanted.partition).or(usable().next())
}

/// Why none of an order's places takes a job. `listed` are those that the scheduler still has.
fn why_closed(order: &WorkOrder, listed: &[(&Wanted, &GpuPlace)]) -> String {
    let Some((_, GpuPlace { node, obstacle: Some(obstacle), .. })) = listed.first() else {
        return "none of its nodes is in the scheduler's list".into();
    };
    match listed.len() {
        _ if node == order.subject => obstacle.clone(),
        1 => format!("{node}: {obstacle}"),
        count => format!("none of its {count} nodes takes a job; {node}: {obstacle}"),
    }
}
