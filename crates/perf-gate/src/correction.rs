//! Recognizes a baseline whose machine a later release names differently.

use hwid_core::{Machine, identify, lists_model};

/// Whether `earlier` describes the same product as `machine`, under a model that has since been
/// corrected or was not known yet.
///
/// The GPU must have the same name, or one that now gives this model. Several products can have
/// one name and differ in their PCI ids, so a model that a PCI id stands for is never taken for
/// a mistake.
pub(crate) fn corrects(machine: &Machine, earlier: &Machine) -> bool {
    let Some(model) = &machine.model else { return false };
    let is_named_alike = identify(&earlier.gpu).model == machine.model;
    // A name that gave no model, such as `NVIDIA Graphics Device`, may be any product's.
    let Some(earlier_model) = &earlier.model else { return is_named_alike };
    let has_same_name = earlier.gpu == machine.gpu || is_named_alike;
    if !has_same_name || earlier_model == model {
        return false;
    }
    if !machine.is_slice {
        return !lists_model(earlier_model);
    }
    // A slice's model is its card's, and then its share of the card.
    let has_same_share = earlier_model.rsplit('-').next() == model.rsplit('-').next();
    let mut cards = earlier_model.match_indices('-').map(|(end, _)| &earlier_model[..end]);
    has_same_share && !lists_model(earlier_model) && !cards.any(lists_model)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_that_has_a_pci_id_of_its_own_is_no_mistake() {
        let named = |model: &str| {
            let mut machine = Machine::new("AMD Instinct MI350 OAM");
            machine.model = Some(model.into());
            machine
        };
        assert!(corrects(&named("mi350x"), &named("mi350")));
        assert!(!corrects(&named("mi350x"), &named("mi355x")));
    }
}
