//! A GPU that is known by its name alone.

use hwid_core::text::without_versions;
use hwid_core::{Api, DeviceKind, FieldHasher, Target, TargetKind, TopologyHash, identify};

/// The GPU of this name, for a caller who has no driver to ask.
///
/// A spec's look-up matches it by its model: it gets the records of that model through any API, and
/// what is stored under it answers every such GPU. A name with no known model matches only itself.
pub fn named_target(name: &str) -> Target {
    let is_software = identify(name).kind == DeviceKind::Software;
    let kind = if is_software { TargetKind::Software } else { TargetKind::Discrete };
    Target::new(Api::Other, name, kind, hash_of(name))
}

fn hash_of(name: &str) -> TopologyHash {
    let model = identify(name).model.unwrap_or_else(|| without_versions(name));
    FieldHasher::new("hwid/topology/named/v1").bytes(model).finish().into()
}

/// Whether either is [known by name alone](named_target), and both are the same model.
pub(crate) fn is_same_by_name(one: &Target, other: &Target) -> bool {
    let is_name_of = |named: &Target, target: &Target| {
        // A device's id may tell a model that its name does not.
        let has_its_model = match target.identity().model {
            Some(model) => identify(&named.name).model == Some(model),
            None => without_versions(&named.name) == without_versions(&target.name),
        };
        has_its_model && named.topology_hash == hash_of(&named.name)
    };
    is_name_of(one, other) || is_name_of(other, one)
}
