//! Matches a spec's arguments with a kernel's parameters, and holds them on the device.

use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::{
    CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_LOCAL,
    CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_CONST, Kernel, set_kernel_arg,
};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use crate::spec::{Argument, Contents, Element, Role};

const TYPES: [(&str, Element); 10] = [
    ("float", Element::F32),
    ("double", Element::F64),
    ("uchar", Element::U8),
    ("char", Element::I8),
    ("ushort", Element::U16),
    ("short", Element::I16),
    ("uint", Element::U32),
    ("int", Element::I32),
    ("ulong", Element::U64),
    ("long", Element::I64),
];

pub(super) enum Held {
    Value(Vec<u8>),
    Local(usize),
    Buffer(DeviceBuffer),
}

pub(super) struct DeviceBuffer {
    buffer: Buffer<u8>,
    initial: Vec<u8>,
    /// Whether any launch was seen to change it. Only those are restored between timed launches.
    pub is_written: bool,
}

/// Checks the arguments against the kernel, and only then makes their data.
pub(super) fn hold(
    context: &Context,
    kernel: &Kernel,
    arguments: &[Argument],
    initial: &dyn Fn(usize) -> Result<Vec<u8>, String>,
) -> Result<Vec<Held>, String> {
    let count = kernel.num_args().map_err(|error| error.to_string())?;
    if count as usize != arguments.len() {
        return Err(format!("it has {} [[arg]], but the kernel takes {count}", arguments.len()));
    }
    let spaces: Vec<_> = (0..count)
        .zip(arguments)
        .map(|(index, argument)| address_space(kernel, index, argument))
        .collect::<Result<_, _>>()?;
    let hold = |(index, space)| match space {
        CL_KERNEL_ARG_ADDRESS_PRIVATE => initial(index).map(Held::Value),
        CL_KERNEL_ARG_ADDRESS_LOCAL => Ok(Held::Local(arguments[index].bytes() as usize)),
        _ => {
            let initial = initial(index)?;
            // SAFETY: no host pointer is given.
            let buffer = unsafe {
                Buffer::create(context, CL_MEM_READ_WRITE, initial.len(), ptr::null_mut())
            };
            let buffer = buffer
                .map_err(|error| format!("cannot allocate argument {}: {error}", index + 1))?;
            Ok(Held::Buffer(DeviceBuffer { buffer, initial, is_written: false }))
        }
    };
    spaces.into_iter().enumerate().map(hold).collect()
}

/// Where the parameter lives, if the argument fits it.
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
    let declared = kernel.get_arg_type_name(index).unwrap_or_default();
    let base = declared.replace("unsigned ", "u");
    let base = base.trim_end_matches(|c: char| c.is_ascii_digit() || c == '*' || c == ' ');
    let is_alike = |element: Element| {
        element.width() == argument.element.width()
            && element.integers().is_some() == argument.element.integers().is_some()
    };
    let cause = if base.starts_with("image") || base == "sampler_t" {
        "a spec can pass only buffers and numbers; tune images from Rust".into()
    } else if !fits.contains(&space) {
        match space {
            CL_KERNEL_ARG_ADDRESS_LOCAL => "it needs `local_bytes`",
            CL_KERNEL_ARG_ADDRESS_PRIVATE => "it needs `value` or `values`",
            _ => "it needs a buffer, with `len`",
        }
        .into()
    } else if space != CL_KERNEL_ARG_ADDRESS_LOCAL
        && TYPES.iter().any(|&(name, element)| name == base && !is_alike(element))
    {
        format!("its type is {}", argument.element)
    } else if argument.expect.is_some() && space != CL_KERNEL_ARG_ADDRESS_GLOBAL {
        "it has `expect`, but the kernel cannot write it".to_owned()
    } else {
        return Ok(space);
    };
    Err(format!(
        "argument {} does not match `{declared} {}`: {cause}",
        index + 1,
        kernel.get_arg_name(index).unwrap_or_default()
    ))
}

/// Where the driver keeps no information on arguments, every buffer counts as an output.
pub(super) fn role(kernel: &Kernel, index: u32, argument: &Argument) -> Role {
    let is_global = kernel
        .get_arg_address_qualifier(index)
        .map_or(argument.is_buffer(), |space| space == CL_KERNEL_ARG_ADDRESS_GLOBAL);
    let is_const = kernel
        .get_arg_type_qualifier(index)
        .is_ok_and(|qualifiers| qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0);
    let is_struct = kernel.get_arg_type_name(index).is_ok_and(|name| name.starts_with("struct "));
    Role { is_output: is_global && !is_const, is_mixed: is_struct }
}

pub(super) fn bind(kernel: &Kernel, arguments: &[Held]) -> Result<(), String> {
    (0..).zip(arguments).try_for_each(|(index, argument)| {
        // SAFETY: each pointer is to as many bytes as is stated, and the driver copies them at
        // once.
        let result = unsafe {
            match argument {
                Held::Value(bytes) => {
                    set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast())
                        .map_err(ClError)
                }
                Held::Local(bytes) => kernel.set_arg_local_buffer(index, *bytes),
                Held::Buffer(held) => kernel.set_arg(index, &held.buffer.get()),
            }
        };
        result.map_err(|error| {
            format!("argument {} does not match its parameter: {error}", index + 1)
        })
    })
}

impl DeviceBuffer {
    pub(super) fn restore(&mut self, queue: &CommandQueue) -> Result<(), String> {
        // SAFETY: the write blocks, and the buffer was made with this length.
        let written = unsafe {
            queue.enqueue_write_buffer(&mut self.buffer, CL_BLOCKING, 0, &self.initial, &[])
        };
        written.map(drop).map_err(|error| error.to_string())
    }

    pub(super) fn read(&mut self, queue: &CommandQueue) -> Result<Vec<u8>, ClError> {
        let mut bytes = vec![0; self.initial.len()];
        // SAFETY: the read blocks, and the buffer was made with this length.
        unsafe { queue.enqueue_read_buffer(&self.buffer, CL_BLOCKING, 0, &mut bytes, &[]) }?;
        self.is_written |= bytes != self.initial;
        Ok(bytes)
    }
}
