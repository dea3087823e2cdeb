//! Matches a spec's arguments with a kernel's parameters.

use opencl3::kernel::{
    CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_LOCAL,
    CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_CONST, Kernel,
};

use super::declarations::{Declarations, built_in};
use crate::Spec;
use crate::run::Role;
use crate::spec::{Argument, Contents, Element};

/// Where each of the kernel's parameters lives, if the arguments at `positions` fit them.
pub(super) fn address_spaces(
    spec: &Spec,
    kernel: &Kernel,
    positions: &[usize],
) -> Result<Vec<u32>, String> {
    let count = kernel.num_args().map_err(|error| error.to_string())?;
    if count as usize != positions.len() {
        return Err(format!("it has {} [[arg]], but the kernel takes {count}", positions.len()));
    }
    let space = |(index, &position): (u32, &usize)| {
        address_space(kernel, index, &spec.arguments[position])
            .map_err(|cause| mismatch(kernel, index, position, &cause))
    };
    (0..).zip(positions).map(space).collect()
}

fn address_space(kernel: &Kernel, index: u32, argument: &Argument) -> Result<u32, String> {
    let fits: &[u32] = match argument.contents {
        Contents::Local => &[CL_KERNEL_ARG_ADDRESS_LOCAL],
        Contents::Value(_) => &[CL_KERNEL_ARG_ADDRESS_PRIVATE],
        Contents::Values(_) => &[
            CL_KERNEL_ARG_ADDRESS_PRIVATE,
            CL_KERNEL_ARG_ADDRESS_GLOBAL,
            CL_KERNEL_ARG_ADDRESS_CONSTANT,
        ],
        _ => &[CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_CONSTANT],
    };
    // A driver may keep no information on arguments. It still checks their sizes.
    let space = kernel.get_arg_address_qualifier(index).unwrap_or(fits[0]);
    let declared = kernel.get_arg_type_name(index).unwrap_or_default().replace("unsigned ", "u");
    let base = declared.trim_end_matches(|c: char| c.is_ascii_digit() || c == '*' || c == ' ');
    if base.starts_with("image") || base == "sampler_t" {
        return Err("a spec can pass only buffers and numbers; tune images from Rust".into());
    }
    if !fits.contains(&space) {
        return Err(match space {
            CL_KERNEL_ARG_ADDRESS_LOCAL => "it needs `local_bytes`".into(),
            CL_KERNEL_ARG_ADDRESS_PRIVATE => "it needs `value` or `values`".into(),
            _ => "it needs a buffer, with `len`".into(),
        });
    }
    let is_alike = |element: Element| {
        element.width() == argument.element.width()
            && element.integers().is_some() == argument.element.integers().is_some()
    };
    let is_unlike =
        !base.starts_with("atomic_") && built_in(base).is_some_and(|element| !is_alike(element));
    if is_unlike && space != CL_KERNEL_ARG_ADDRESS_LOCAL {
        return Err(format!("its type is {}", argument.element));
    }
    Ok(space)
}

/// Says that the spec's argument at `position` does not suit the kernel's parameter at `index`.
pub(super) fn mismatch(kernel: &Kernel, index: u32, position: usize, cause: &str) -> String {
    let declared = kernel.get_arg_type_name(index).unwrap_or_default();
    let name = kernel.get_arg_name(index).unwrap_or_default();
    format!("argument {} does not match `{declared} {name}`: {cause}", position + 1)
}

/// Where the driver keeps no information on arguments, every buffer counts as an output.
pub(super) fn role(
    kernel: &Kernel,
    index: u32,
    argument: &Argument,
    declarations: &Declarations,
) -> Role {
    let is_global = kernel
        .get_arg_address_qualifier(index)
        .map_or(argument.is_buffer(), |space| space == CL_KERNEL_ARG_ADDRESS_GLOBAL);
    let is_const = kernel
        .get_arg_type_qualifier(index)
        .is_ok_and(|qualifiers| qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0);
    let declared = kernel.get_arg_type_name(index).unwrap_or_default();
    let name = kernel.get_arg_name(index).unwrap_or_default();
    Role {
        is_output: is_global && !is_const,
        has_store: declarations.has_store(&name),
        is_only_written: declarations.is_only_written(&name),
        makeup: declarations.makeup(&declared, argument.element),
    }
}
