//! Whether a plan gives a compiled kernel what it needs beside its parameters. It needs no device.

use hwid_core::{Configuration, WorkgroupSize};
use hwid_cuda::VariableSpace;

use super::compiler::{CudaKernel, address_of};
use super::signature;
use crate::plan::Contents;
use crate::plan::Plan;
use crate::plan::is_alike;

/// `positions` are those of the kernel's arguments, and `size` is that of its block.
pub(super) fn check(
    plan: &Plan,
    kernel: &CudaKernel,
    positions: &[usize],
    configuration: &Configuration,
    size: WorkgroupSize,
) -> Result<(), String> {
    let (compiled, entry) = (&kernel.cubin.compiled, &kernel.signature.name);
    if let Some(bound) =
        compiled.launch_bound(entry).filter(|&bound| size.invocations() > bound.into())
    {
        let threads = size.invocations();
        return Err(format!(
            "its block has {threads} threads, but its `__launch_bounds__` allow only {bound}"
        ));
    }
    let filled = check_symbols(plan, kernel, configuration)?;
    let has_local =
        positions.iter().any(|&at| matches!(plan.arguments[at].contents, Contents::Local));
    for variable in compiled.variables().filter(|variable| compiled.uses(entry, variable)) {
        let name = &variable.name;
        match variable.space {
            VariableSpace::Constant
                if !variable.is_initialized && !filled.contains(&name.as_str()) =>
            {
                return Err(format!(
                    "it reads the `__constant__` variable `{name}`, which would be all zeros; fill it \
                     by an [[arg]] with `symbol`"
                ));
            }
            VariableSpace::DynamicShared if !has_local => {
                return Err(format!(
                    "it uses the `extern __shared__` array `{name}`; give its size by an [[arg]] with \
                     `local_bytes`"
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns the lowered names of the variables that the plan fills.
fn check_symbols<'a>(
    plan: &Plan,
    kernel: &'a CudaKernel,
    configuration: &Configuration,
) -> Result<Vec<&'a str>, String> {
    let (compiled, mut filled) = (&kernel.cubin.compiled, Vec::new());
    for (position, argument) in plan.arguments.iter().enumerate() {
        let Some(symbol) = &argument.symbol else { continue };
        // A reference in a source of its own need not have it.
        let Some(lowered) = compiled.lowered_name(&address_of(symbol)) else { continue };
        let answer = compiled.lowered_name(&signature::question_on_variable(symbol));
        let declared = signature::numbers(answer.unwrap_or_default())?.pop().unwrap_or_default();
        let (given, room) = (argument.bytes_at(configuration)? as u64, declared.bytes.unwrap_or(0));
        let is_constant =
            |own: hwid_cuda::Variable| own.name == lowered && own.space == VariableSpace::Constant;
        let fault = if !compiled.variables().any(is_constant) {
            format!("`{symbol}` is not `__constant__`; make it that, or else a parameter")
        } else if declared.element.is_some_and(|element| !is_alike(element, argument.element)) {
            format!("its type is {}, but `{symbol}` holds {}", argument.element, declared.declared)
        } else if given > room {
            format!("it has {given} bytes, but `{symbol}` holds only {room}")
        } else {
            filled.push(lowered);
            continue;
        };
        return Err(format!("{}: {fault}", plan.label_of(position)));
    }
    Ok(filled)
}
