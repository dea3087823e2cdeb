//! Whether a fixed workgroup size can be replaced safely.

use naga::valid::FunctionInfo;
use naga::{AddressSpace, Binding, Block, BuiltIn, Module, Statement, TypeInner};

/// What could make the entry point's result depend on its workgroup size.
pub(super) fn size_dependence(
    module: &Module,
    point: &naga::EntryPoint,
    usage: &FunctionInfo,
) -> Option<&'static str> {
    let mut globals = module.global_variables.iter();
    if globals.any(|(handle, global)| {
        global.space == AddressSpace::WorkGroup && !usage[handle].is_empty()
    }) {
        return Some("workgroup memory");
    }
    let mut inputs = point.function.arguments.iter().flat_map(|argument| {
        match &module.types[argument.ty].inner {
            TypeInner::Struct { members, .. } => {
                members.iter().map(|member| &member.binding).collect()
            }
            _ => vec![&argument.binding],
        }
    });
    if inputs.any(|binding| *binding != Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId))) {
        return Some("a local, workgroup or subgroup builtin");
    }
    let mut is_collective = Vec::new();
    // A function comes after those that it calls.
    for (_, function) in module.functions.iter() {
        is_collective.push(uses_subgroups(&function.body, &is_collective));
    }
    uses_subgroups(&point.function.body, &is_collective).then_some("a subgroup operation")
}

/// `is_collective` has the answer for each function that `block` can call.
fn uses_subgroups(block: &Block, is_collective: &[bool]) -> bool {
    let within = |block| uses_subgroups(block, is_collective);
    block.iter().any(|statement| match statement {
        Statement::SubgroupBallot { .. }
        | Statement::SubgroupGather { .. }
        | Statement::SubgroupCollectiveOperation { .. } => true,
        Statement::Call { function, .. } => is_collective.get(function.index()) != Some(&false),
        Statement::Block(inner) => within(inner),
        Statement::If { accept, reject, .. } => within(accept) || within(reject),
        Statement::Loop { body, continuing, .. } => within(body) || within(continuing),
        Statement::Switch { cases, .. } => cases.iter().any(|case| within(&case.body)),
        _ => false,
    })
}
