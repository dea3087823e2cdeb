//! Compiles OpenCL C, and asks the driver what its kernels take.

use crate::opencl3_012::Owned;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::{
    CL_KERNEL_ARG_ACCESS_READ_ONLY, CL_KERNEL_ARG_ACCESS_READ_WRITE,
    CL_KERNEL_ARG_ACCESS_WRITE_ONLY, CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_GLOBAL,
    CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_TYPE_CONST, Kernel,
};
use opencl3::program::Program;

use crate::c::{
    self, AddressSpace, Build, ImageAccess, Order, Parameter, Recipe, Signature, built_in,
};

pub(super) fn build(
    context: &Context,
    recipe: &Recipe,
    order: &Order,
) -> Result<Build<Owned<Kernel>>, String> {
    let mut program = Owned::new(Program::create_from_source(context, &recipe.text(order))?);
    let options = format!("-cl-kernel-arg-info {}", recipe.options);
    if let Err(error) = program.build(context.devices(), &options) {
        let log = program.get_build_log(context.default_device()).unwrap_or_default();
        return Err(recipe.explain(&log).unwrap_or_else(|| first_error(&log, error)));
    }
    Ok(Build::new(order, |entry| {
        Kernel::create(&program, entry).map(Owned::new).map_err(|error| {
            format!("no kernel `{entry}` ({error}); the source has: {}", program.kernel_names())
        })
    }))
}

fn first_error(log: &str, error: ClError) -> String {
    if log.trim().is_empty() {
        return format!("it does not build: {error}");
    }
    let line = log.lines().find(|line| line.contains("error")).unwrap_or(log);
    format!("it does not build: {}", line.trim())
}

impl c::Kernel for Owned<Kernel> {
    fn signature(&self) -> Result<Signature, String> {
        let parameters = (0..self.num_args()?).map(|index| parameter(self, index)).collect();
        Ok(Signature { name: self.function_name().unwrap_or_default(), parameters })
    }
}

/// A driver may keep no information on arguments. It still checks their sizes.
fn parameter(kernel: &Kernel, index: u32) -> Parameter {
    let declared = kernel.get_arg_type_name(index).unwrap_or_default();
    let in_one_word = declared.replace("unsigned ", "u");
    let base = in_one_word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '*' || c == ' ');
    let space = kernel.get_arg_address_qualifier(index).ok().map(|space| match space {
        CL_KERNEL_ARG_ADDRESS_GLOBAL => AddressSpace::Global,
        CL_KERNEL_ARG_ADDRESS_CONSTANT => AddressSpace::Constant,
        CL_KERNEL_ARG_ADDRESS_LOCAL => AddressSpace::Local,
        _ => AddressSpace::Private,
    });
    let qualifiers = kernel.get_arg_type_qualifier(index).unwrap_or(0);
    // Only an image has one of these, whatever a `typedef` calls it.
    let image = match kernel.get_arg_access_qualifier(index) {
        Ok(CL_KERNEL_ARG_ACCESS_READ_ONLY) => Some(ImageAccess::Read),
        Ok(CL_KERNEL_ARG_ACCESS_WRITE_ONLY) => Some(ImageAccess::Write),
        Ok(CL_KERNEL_ARG_ACCESS_READ_WRITE) => Some(ImageAccess::Both),
        _ => None,
    };
    Parameter {
        name: kernel.get_arg_name(index).unwrap_or_default(),
        space,
        is_const: qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0,
        // An atomic is often used for the bits of another type.
        element: if base.starts_with("atomic_") { None } else { built_in(base) },
        bytes: None,
        image: image.filter(|_| !declared.ends_with('*') && built_in(base).is_none()),
        is_sampler: base == "sampler_t",
        declared,
    }
}
