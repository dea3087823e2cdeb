//! Matches a spec's arguments with a kernel's parameters, and holds them on the device.

use std::ptr;

use hwid_core::Configuration;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::{
    CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_LOCAL,
    CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_CONST, Kernel, set_kernel_arg,
};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use crate::Spec;
use crate::process::announce;
use crate::run::{Outputs, Role};
use crate::spec::{Argument, Contents, Element};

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

/// A spec's arguments, in its order.
pub(super) struct Arguments {
    held: Vec<Held>,
    roles: Vec<Role>,
}

enum Held {
    Value(Vec<u8>),
    Local(usize),
    Buffer(DeviceBuffer),
}

struct DeviceBuffer {
    buffer: Buffer<u8>,
    initial: Vec<u8>,
    /// Whether it has had its initial contents yet.
    is_filled: bool,
    /// Whether a kernel may change it. Only those are restored between timed launches.
    is_written: bool,
}

impl Arguments {
    /// Checks the arguments against the kernel, and only then makes their data.
    pub(super) fn new(
        spec: &Spec,
        configuration: &Configuration,
        context: &Context,
        kernel: &Kernel,
    ) -> Result<Self, String> {
        let positions: Vec<_> = (0..spec.arguments.len()).collect();
        let spaces = address_spaces(spec, kernel, &positions)?;
        let arguments = spec.arguments_at(configuration)?;
        let roles: Vec<_> =
            (0..).zip(&arguments).map(|(index, each)| role(kernel, index, each)).collect();
        let mut held = Vec::new();
        for (index, (argument, space)) in arguments.iter().zip(spaces).enumerate() {
            announce("making its data");
            if argument.expect.is_some() && space != CL_KERNEL_ARG_ADDRESS_GLOBAL {
                return Err(mismatch(
                    kernel,
                    index as u32,
                    index,
                    "it has `expect`, but the kernel cannot write it",
                ));
            }
            held.push(match space {
                CL_KERNEL_ARG_ADDRESS_PRIVATE => Held::Value(spec.initial_bytes(index, argument)?),
                CL_KERNEL_ARG_ADDRESS_LOCAL => Held::Local(argument.bytes() as usize),
                _ => {
                    let initial = spec.initial_bytes(index, argument)?;
                    // SAFETY: no host pointer is given.
                    let buffer = unsafe {
                        Buffer::create(context, CL_MEM_READ_WRITE, initial.len(), ptr::null_mut())
                    };
                    let buffer = buffer.map_err(|error| {
                        format!("cannot allocate argument {}: {error}", index + 1)
                    })?;
                    let is_written = roles[index].is_output;
                    Held::Buffer(DeviceBuffer { buffer, initial, is_filled: false, is_written })
                }
            });
        }
        let arguments = Self { held, roles };
        arguments.bind(kernel, &positions)?;
        Ok(arguments)
    }

    pub(super) fn roles(&self) -> Vec<Role> {
        self.roles.clone()
    }

    /// Checks that another kernel takes the arguments at `positions`, as they are held.
    pub(super) fn check_fit(
        &self,
        spec: &Spec,
        kernel: &Kernel,
        positions: &[usize],
    ) -> Result<(), String> {
        let spaces = address_spaces(spec, kernel, positions)?;
        for ((index, &position), space) in (0..).zip(positions).zip(spaces) {
            let is_value = matches!(self.held[position], Held::Value(_));
            if is_value != (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) {
                let cause = "one kernel takes it by value, and the other through a pointer";
                return Err(mismatch(kernel, index, position, cause));
            }
        }
        Ok(())
    }

    /// Gives the arguments that differ between configurations their values in this one.
    pub(super) fn update(
        &mut self,
        spec: &Spec,
        configuration: &Configuration,
    ) -> Result<(), String> {
        for (index, (held, argument)) in self.held.iter_mut().zip(&spec.arguments).enumerate() {
            if !argument.varies() {
                continue;
            }
            let argument = argument
                .at(configuration)
                .map_err(|cause| format!("argument {}: {cause}", index + 1))?;
            match held {
                Held::Value(bytes) => *bytes = spec.initial_bytes(index, &argument)?,
                Held::Local(bytes) => *bytes = argument.bytes() as usize,
                Held::Buffer(buffer) => {
                    buffer.initial = spec.initial_bytes(index, &argument)?;
                    buffer.is_filled = false;
                }
            }
        }
        Ok(())
    }

    /// Sets the kernel's parameters to the arguments at `positions`.
    pub(super) fn bind(&self, kernel: &Kernel, positions: &[usize]) -> Result<(), String> {
        for (index, &position) in (0..).zip(positions) {
            // SAFETY: each pointer is to as many bytes as is stated, and the driver copies them at
            // once.
            let result = unsafe {
                match &self.held[position] {
                    Held::Value(bytes) => {
                        set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast())
                            .map_err(ClError)
                    }
                    Held::Local(bytes) => kernel.set_arg_local_buffer(index, *bytes),
                    Held::Buffer(held) => kernel.set_arg(index, &held.buffer.get()),
                }
            };
            result.map_err(|error| {
                format!("argument {} does not match its parameter: {error}", position + 1)
            })?;
        }
        Ok(())
    }

    /// Gives buffers their initial contents: all of them, or those that may have lost them.
    pub(super) fn restore(&mut self, queue: &CommandQueue, all: bool) -> Result<(), String> {
        for held in &mut self.held {
            if let Held::Buffer(held) = held
                && (all || held.is_written || !held.is_filled)
            {
                // SAFETY: the write blocks, and the buffer was made with this length.
                unsafe {
                    queue.enqueue_write_buffer(&mut held.buffer, CL_BLOCKING, 0, &held.initial, &[])
                }
                .map_err(|error| error.to_string())?;
                held.is_filled = true;
            }
        }
        Ok(())
    }

    /// The contents of the buffers among the arguments at `positions`.
    pub(super) fn read(
        &mut self,
        queue: &CommandQueue,
        positions: &[usize],
    ) -> Result<Outputs, ClError> {
        let mut outputs = vec![None; self.held.len()];
        for &position in positions {
            let Held::Buffer(held) = &mut self.held[position] else { continue };
            let mut bytes = vec![0; held.initial.len()];
            // SAFETY: the read blocks, and the buffer was made with this length.
            unsafe { queue.enqueue_read_buffer(&held.buffer, CL_BLOCKING, 0, &mut bytes, &[]) }?;
            held.is_written |= bytes != held.initial;
            outputs[position] = Some(bytes);
        }
        Ok(outputs)
    }
}

/// Where each of the kernel's parameters lives, if the arguments at `positions` fit them.
fn address_spaces(spec: &Spec, kernel: &Kernel, positions: &[usize]) -> Result<Vec<u32>, String> {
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
    let is_unlike = TYPES.iter().any(|&(name, element)| name == base && !is_alike(element));
    if is_unlike && space != CL_KERNEL_ARG_ADDRESS_LOCAL {
        return Err(format!("its type is {}", argument.element));
    }
    Ok(space)
}

/// Says that the spec's argument at `position` does not suit the kernel's parameter at `index`.
fn mismatch(kernel: &Kernel, index: u32, position: usize, cause: &str) -> String {
    let declared = kernel.get_arg_type_name(index).unwrap_or_default();
    let name = kernel.get_arg_name(index).unwrap_or_default();
    format!("argument {} does not match `{declared} {name}`: {cause}", position + 1)
}

/// Where the driver keeps no information on arguments, every buffer counts as an output.
fn role(kernel: &Kernel, index: u32, argument: &Argument) -> Role {
    let is_global = kernel
        .get_arg_address_qualifier(index)
        .map_or(argument.is_buffer(), |space| space == CL_KERNEL_ARG_ADDRESS_GLOBAL);
    let is_const = kernel
        .get_arg_type_qualifier(index)
        .is_ok_and(|qualifiers| qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0);
    let is_struct = kernel.get_arg_type_name(index).is_ok_and(|name| name.starts_with("struct "));
    Role { is_output: is_global && !is_const, is_mixed: is_struct }
}
