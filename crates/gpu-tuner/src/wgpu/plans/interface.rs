//! What naga tells of the variables that a plan's arguments fill: their names and their numbers.

use naga::valid::FunctionInfo;
use naga::{AddressSpace, Handle, Module, Type, TypeInner};

use super::layout::element;
use crate::plan::{Declared, Element};

/// The bindings in the order of group and binding, and then the immediate data.
pub(super) fn declared(module: &Module, usage: &FunctionInfo) -> Vec<Declared> {
    let mut globals: Vec<_> = module.global_variables.iter().collect();
    globals.retain(|(_, each)| each.binding.is_some() || each.space == AddressSpace::Immediate);
    globals.sort_by_key(|(_, each)| (each.binding.is_none(), each.binding));
    let mut all = Vec::new();
    for (handle, global) in globals {
        let mut elements = Vec::new();
        add_elements(module, global.ty, &mut elements);
        all.push(Declared {
            name: global.name.clone().unwrap_or_default(),
            is_needed: !usage[handle].is_empty(),
            element: elements.first().copied(),
            is_mixed: elements.windows(2).any(|pair| !can_share_a_type(pair[0], pair[1])),
        });
    }
    all
}

/// The small integers that the tuner makes up are the same with a sign and without.
fn can_share_a_type(one: Element, other: Element) -> bool {
    let are_integers = one.integers().is_some() && other.integers().is_some();
    one == other || (are_integers && one.width() == other.width())
}

/// Adds each type of number in `ty` that `elements` lacks.
fn add_elements(module: &Module, ty: Handle<Type>, elements: &mut Vec<Element>) {
    match module.types[ty].inner {
        TypeInner::Scalar(scalar)
        | TypeInner::Atomic(scalar)
        | TypeInner::Vector { scalar, .. }
        | TypeInner::Matrix { scalar, .. } => {
            elements.extend(element(scalar).filter(|own| !elements.contains(own)));
        }
        TypeInner::Array { base, .. } => add_elements(module, base, elements),
        TypeInner::Struct { ref members, .. } => {
            members.iter().for_each(|member| add_elements(module, member.ty, elements));
        }
        _ => {}
    }
}
