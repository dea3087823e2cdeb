//! Recognizes an AMD card that ROCm has named differently.

use hwid_core::{Target, identify, opencl_topology_hash};

/// Whether `recorded` is the AMD card `own` under another board name, and so under another hash.
///
/// ROCm takes the name from a file of its image, and has only a generic one for a card that
/// the file lacks. All else must be the same, and the names must not be of two models.
pub(crate) fn is_renamed(own: &Target, recorded: &Target) -> bool {
    if own.rocm_figures.is_empty() || own.topology_hash == recorded.topology_hash {
        return false;
    }
    let (own_board, own_target) = board_and_target(&own.name);
    let (board, target) = board_and_target(&recorded.name);
    let are_two_models = || match (identify(own_board).model, identify(board).model) {
        (Some(one), Some(other)) => one != other,
        _ => false,
    };
    own_target == target
        && opencl_topology_hash("GPU", board, &own.rocm_figures) == recorded.topology_hash
        && !are_two_models()
}

/// The two parts of `AMD Instinct MI210 (gfx90a)`. With no board name, both are AMD's target.
fn board_and_target(name: &str) -> (&str, &str) {
    name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).unwrap_or((name, name))
}
