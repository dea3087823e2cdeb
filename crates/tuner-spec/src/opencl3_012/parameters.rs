//! Matches a spec's arguments with a kernel's parameters.

use opencl3::kernel::{
    CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_LOCAL,
    CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_CONST, Kernel,
};

use super::build::Build;
use super::declarations::{Declarations, built_in};
use crate::Spec;
use crate::run::Role;
use crate::spec::{Argument, Contents, Element};

pub(super) const BY_VALUE_AND_BY_POINTER: &str =
    "one kernel takes it by value, and the other through a pointer";

/// Where each of the kernel's parameters lives, if the arguments at `positions` fit them.
pub(super) fn address_spaces(
    spec: &Spec,
    kernel: &Kernel,
    positions: &[usize],
) -> Result<Vec<u32>, String> {
    let count = kernel.num_args().map_err(|error| error.to_string())?;
    if count as usize != positions.len() {
        let has_several = spec.steps.len() > 1 || spec.has_variants();
        let name = kernel.function_name().ok().filter(|_| has_several);
        let name = name.map_or("the kernel".into(), |name| format!("`{name}`"));
        return Err(format!("it has {} [[arg]], but {name} takes {count}", positions.len()));
    }
    let (mut spaces, mut faults) = (Vec::new(), Vec::new());
    for (index, &position) in (0..).zip(positions) {
        match address_space(kernel, index, &spec.arguments[position]) {
            Ok(space) => spaces.push(space),
            Err(cause) => faults.push(mismatch(kernel, index, position, &cause)),
        }
    }
    if faults.is_empty() { Ok(spaces) } else { Err(faults.join("; ")) }
}

/// Where the tuned kernels keep one argument, and what they do with it between them.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub space: u32,
    pub role: Role,
}

/// The usage of each of the spec's arguments. The error has every mismatch of every kernel.
pub(super) fn usages(spec: &Spec, build: &Build) -> Result<Vec<Usage>, String> {
    let declarations = Declarations::new(&spec.source.text);
    let mut usages: Vec<Option<Usage>> = vec![None; spec.arguments.len()];
    let mut faults = Vec::new();
    for (step, kernel) in build.kernels() {
        let positions = &spec.steps[step].arguments;
        let spaces = address_spaces(spec, kernel, positions);
        let spaces = spaces.map_err(|cause| faults.push(spec.step_label(step) + &cause));
        for ((index, &position), space) in (0..).zip(positions).zip(spaces.unwrap_or_default()) {
            let role = role(kernel, index, &spec.arguments[position], &declarations);
            let usage = usages[position].get_or_insert(Usage { space, role });
            usage.role = usage.role.with(role);
            if (usage.space == CL_KERNEL_ARG_ADDRESS_PRIVATE)
                != (space == CL_KERNEL_ARG_ADDRESS_PRIVATE)
            {
                faults.push(mismatch(kernel, index, position, BY_VALUE_AND_BY_POINTER));
            } else if space == CL_KERNEL_ARG_ADDRESS_CONSTANT {
                // Its limit on the size holds, whatever other kernels do with it.
                usage.space = space;
            }
        }
    }
    let unused = |argument| Usage { space: fitting_spaces(argument)[0], role: Role::default() };
    let mut all = Vec::new();
    for (number, (usage, argument)) in (1..).zip(usages.into_iter().zip(&spec.arguments)) {
        if argument.expect.is_some()
            && usage
                .is_some_and(|own| own.space != CL_KERNEL_ARG_ADDRESS_GLOBAL && !own.role.is_output)
        {
            faults.push(format!("argument {number} has `expect`, but the kernel cannot write it"));
        }
        all.push(usage.unwrap_or_else(|| unused(argument)));
    }
    faults.dedup();
    if faults.is_empty() { Ok(all) } else { Err(faults.join("; ")) }
}

/// The address spaces that `argument` can be in, the likeliest first.
fn fitting_spaces(argument: &Argument) -> &'static [u32] {
    match argument.contents {
        Contents::Local => &[CL_KERNEL_ARG_ADDRESS_LOCAL],
        Contents::Value(_) => &[CL_KERNEL_ARG_ADDRESS_PRIVATE],
        Contents::Values(_) => &[
            CL_KERNEL_ARG_ADDRESS_PRIVATE,
            CL_KERNEL_ARG_ADDRESS_GLOBAL,
            CL_KERNEL_ARG_ADDRESS_CONSTANT,
        ],
        _ => &[CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_CONSTANT],
    }
}

fn address_space(kernel: &Kernel, index: u32, argument: &Argument) -> Result<u32, String> {
    let fits = fitting_spaces(argument);
    // A driver may keep no information on arguments. It still checks their sizes.
    let space = kernel.get_arg_address_qualifier(index).unwrap_or(fits[0]);
    let declared = kernel.get_arg_type_name(index).unwrap_or_default().replace("unsigned ", "u");
    let base = declared.trim_end_matches(|c: char| c.is_ascii_digit() || c == '*' || c == ' ');
    if base.starts_with("image") || base == "sampler_t" {
        return Err(
            "in OpenCL a spec can pass only buffers and numbers; tune images from Rust".into()
        );
    }
    if !fits.contains(&space) {
        return Err(match space {
            CL_KERNEL_ARG_ADDRESS_LOCAL => "it needs `local_bytes`".into(),
            CL_KERNEL_ARG_ADDRESS_PRIVATE => "it needs `value` or `values`".into(),
            _ => "it needs a buffer, with `len`".into(),
        });
    }
    let is_alike = |element: Element| {
        // OpenCL C has no bf16, so a kernel takes its bits, and a spec may give a half as its bits.
        let is_as_bits = match (element, argument.element) {
            (Element::U16 | Element::I16, Element::Bf16 | Element::F16) => true,
            (Element::F16, given) => given.integers().is_some(),
            _ => false,
        };
        if is_as_bits || element == Element::F16 {
            return is_as_bits || argument.element == Element::F16;
        }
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
fn role(kernel: &Kernel, index: u32, argument: &Argument, declarations: &Declarations) -> Role {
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
