//! A plan's arguments on a device.

use crate::queue::Queue;
use crate::{Failure, L2Cache};
use hwid_core::Configuration;

use super::buffer::{Access, Allocator, DeviceBuffer, Memory};
use super::image::DeviceImage;
use super::parameters::{AS_ANOTHER_IMAGE, BY_VALUE_AND_BY_POINTER, Usage, matches, usages};
use super::{AddressSpace, Buffer, Build, Device, ImageType, Opaque, Value, Values, positions_for};
use crate::plan::{Contents, Plan};
use crate::run::{FLUSH_BYTES, Outputs, Outside, Role, out_of_bounds};
use crate::run::{Integers, Substitutes};
use hwid_process::worker::announce;

/// A plan's arguments, in its order.
pub(super) struct Arguments<D: Device> {
    held: Vec<Held<D>>,
    roles: Vec<Role>,
    /// What is cleared to empty the L2 cache and its length, if the plan wants that cold.
    flush: Option<(Buffer<D>, usize)>,
    integers: Integers,
    /// Whether the buffers and their guard zones were last made ready as they are for timing.
    are_as_usual: bool,
}

enum Held<D: Device> {
    Value(Vec<u8>),
    Local(usize),
    /// It may be an image.
    Buffer(HeldBuffer<D>),
    Sampler(Box<dyn Opaque>),
    /// The name of a variable, and its contents.
    Symbol(String, Vec<u8>),
}

struct HeldBuffer<D: Device> {
    data: Box<dyn Memory<D>>,
    image_type: Option<ImageType>,
    changes: Changes,
    /// Whether the kernel may see what it holds.
    is_read: bool,
    /// Whether a launch that leaves it alone shows that every right configuration does.
    is_like_the_reference: bool,
    /// Whether it was last given other contents than its initial ones.
    has_other_data: bool,
}

/// Whether launches change a buffer.
#[derive(Clone, Copy, PartialEq)]
enum Changes {
    /// It is declared `const`, although a kernel can cast that away.
    Never,
    /// It is not `const`, but no launch that was checked has changed it.
    NotSoFar,
    /// It is not `const`, and nothing shows that it is left alone.
    Perhaps,
    Seen,
}

/// What a launch has left behind.
pub(super) enum Aftermath {
    Outputs(Outputs),
    /// It wrote at this index, outside the argument at this position.
    StrayWrite(usize, i64),
    /// A `const` buffer has changed, which an earlier launch may have done. From now on it is
    /// restored, so another launch will tell.
    Unclear,
}

impl<D: Device> Arguments<D> {
    /// Checks the arguments against the kernel, and only then makes their data.
    pub(super) fn new(
        plan: &Plan,
        configuration: &Configuration,
        device: &D,
        build: &Build<D::Kernel>,
        integers: Integers,
    ) -> Result<Self, String> {
        let usages = usages(plan, build)?;
        let allocator = &mut Allocator::new(device, plan.data_bytes())?;
        let mut all =
            Self { held: Vec::new(), roles: Vec::new(), flush: None, integers, are_as_usual: true };
        if plan.l2 == L2Cache::Cold {
            let bytes = FLUSH_BYTES.min(allocator.largest_buffer) as usize;
            if !allocator.reserve(bytes) {
                return Err("the device has too little memory left for `l2 = \"cold\"`".into());
            }
            all.flush = Some((device.queue().allocate(bytes)?, bytes));
        }

        for (index, (argument, Usage { space, role, image_type })) in
            plan.arguments_at(configuration)?.iter().zip(usages).enumerate()
        {
            announce("making its data");
            all.roles.push(role);
            if space == AddressSpace::Local {
                all.held.push(Held::Local(argument.bytes() as usize));
                continue;
            }
            let refused = |error| format!("cannot allocate {}: {error}", plan.label_of(index));
            if let Contents::Sampler(filter) = argument.contents {
                all.held.push(Held::Sampler(device.sampler(filter).map_err(refused)?));
                continue;
            }
            let initial = plan.initial_bytes(index, argument, integers)?;
            if let Some(symbol) = &argument.symbol {
                all.held.push(Held::Symbol(symbol.clone(), initial));
                continue;
            }
            let access = match space {
                AddressSpace::Private => {
                    all.held.push(Held::Value(initial));
                    continue;
                }
                AddressSpace::Constant => Access::Constant,
                _ if role.is_output => Access::Write,
                _ => Access::Read,
            };
            let data: Box<dyn Memory<D>> = match argument.texture.as_ref().zip(image_type) {
                Some((texture, image_type)) => Box::new(
                    DeviceImage::new(allocator, initial, texture, image_type, role.is_output)
                        .map_err(refused)?,
                ),
                None => Box::new(
                    DeviceBuffer::new(allocator, initial, argument.element, access, index as u64)
                        .map_err(refused)?,
                ),
            };
            all.held.push(Held::Buffer(HeldBuffer {
                data,
                image_type,
                changes: if role.is_output { Changes::Perhaps } else { Changes::Never },
                is_read: !role.is_only_written,
                is_like_the_reference: argument.is_compared()
                    && argument.expect.is_none()
                    && !argument.compares_sum,
                has_other_data: false,
            }));
        }
        for (step, kernel) in build.kernels() {
            let positions = positions_for(plan, kernel, Some(step))?;
            device.bind(
                kernel,
                &all.values(plan, configuration, &positions, Substitutes::NONE)?,
                None,
            )?;
        }
        Ok(all)
    }

    pub(super) fn roles(&self) -> Vec<Role> {
        self.roles.clone()
    }

    /// Checks that another kernel takes the arguments at `positions`, as they are held.
    pub(super) fn check_fit(
        &self,
        plan: &Plan,
        kernel: &D::Kernel,
        positions: &[usize],
    ) -> Result<(), String> {
        for each in matches(plan, kernel, positions)? {
            let held = &self.held[each.position];
            if matches!(held, Held::Buffer(buffer) if buffer.image_type != each.image_type) {
                return Err(each.mismatch(AS_ANOTHER_IMAGE));
            }
            let is_value = matches!(held, Held::Value(_) | Held::Sampler(_));
            if is_value != (each.space == AddressSpace::Private) {
                return Err(each.mismatch(BY_VALUE_AND_BY_POINTER));
            }
        }
        Ok(())
    }

    /// Gives the arguments that differ between configurations their values in this one.
    pub(super) fn update(
        &mut self,
        plan: &Plan,
        configuration: &Configuration,
        queue: &D::Queue,
    ) -> Result<(), String> {
        for (index, (held, argument)) in self.held.iter_mut().zip(&plan.arguments).enumerate() {
            if !argument.varies() {
                continue;
            }
            let argument = argument
                .at(configuration)
                .map_err(|cause| format!("{}: {cause}", plan.label_of(index)))?;
            match held {
                Held::Value(bytes) | Held::Symbol(_, bytes) => {
                    *bytes = plan.initial_bytes(index, &argument, self.integers)?
                }
                Held::Local(bytes) => *bytes = argument.bytes() as usize,
                Held::Sampler(_) => {}
                Held::Buffer(buffer) => {
                    let initial = plan.initial_bytes(index, &argument, self.integers)?;
                    buffer.data.refill(queue, initial)?;
                }
            }
        }
        Ok(())
    }

    /// What a kernel is given for the arguments at `positions`, and for every symbol.
    pub(super) fn values<'a>(
        &'a self,
        plan: &Plan,
        configuration: &Configuration,
        positions: &[usize],
        inputs: &'a Substitutes,
    ) -> Result<Values<'a, D>, String> {
        let mut values = Vec::new();
        for &position in positions {
            let value = match &self.held[position] {
                Held::Value(bytes) => Value::Bytes(bytes),
                Held::Local(bytes) => Value::Local(*bytes),
                Held::Buffer(held) => held.data.value(),
                Held::Sampler(sampler) => Value::Bytes(sampler.handle()),
                Held::Symbol(..) => continue,
            };
            values.push((plan.label_of(position), value));
        }
        for (position, held) in self.held.iter().enumerate() {
            if let Held::Symbol(name, bytes) = held {
                let bytes = inputs.get(position).unwrap_or(bytes);
                // The variable's length may follow the configuration, as the argument's does.
                let own_bytes = plan.arguments[position].bytes_at(configuration)?.min(bytes.len());
                values.push((plan.label_of(position), Value::Symbol(name, &bytes[..own_bytes])));
            }
        }
        Ok(values)
    }

    fn buffers(&mut self) -> impl Iterator<Item = &mut HeldBuffer<D>> {
        self.held.iter_mut().filter_map(|held| match held {
            Held::Buffer(buffer) => Some(buffer),
            _ => None,
        })
    }

    pub(super) fn initial_contents(&self, position: usize) -> &[u8] {
        match &self.held[position] {
            Held::Buffer(buffer) => buffer.data.initial(),
            _ => &[],
        }
    }

    /// The position of an output that the device had no room to put guard zones around.
    pub(super) fn unguarded_output(&self) -> Option<usize> {
        self.held.iter().zip(&self.roles).position(|(held, role)| {
            role.is_output && matches!(held, Held::Buffer(buffer) if buffer.data.lacks_guards())
        })
    }

    /// Prepares a launch that will be checked.
    pub(super) fn restore(
        &mut self,
        queue: &D::Queue,
        inputs: &Substitutes,
        outside: Outside,
    ) -> Result<(), String> {
        self.are_as_usual = inputs.is_empty() && outside == Outside::Usual;
        for (position, held) in self.held.iter_mut().enumerate() {
            let Held::Buffer(buffer) = held else { continue };
            let other = inputs.get(position);
            let had_other_data = std::mem::replace(&mut buffer.has_other_data, other.is_some());
            if let Some(contents) = other {
                buffer.data.write(queue, contents)?;
            } else if had_other_data || buffer.changes != Changes::Never {
                buffer.data.restore(queue)?;
            }
            buffer.data.restore_guards(queue, outside)?;
        }
        Ok(())
    }

    /// Brings back the data that is timed, if a check has put other data in its place.
    pub(super) fn return_to_usual(&mut self, queue: &D::Queue) -> Result<(), String> {
        if self.are_as_usual {
            return Ok(());
        }
        self.restore(queue, Substitutes::NONE, Outside::Usual)?;
        queue.finish()
    }

    /// Whether [`Self::reset`] does anything.
    pub(super) fn has_reset(&mut self) -> bool {
        self.flush.is_some() || self.buffers().any(|buffer| buffer.is_in_place())
    }

    /// Whether [`Self::reset`] has to upload a buffer, and wait for that.
    pub(super) fn waits_to_reset(&mut self) -> bool {
        self.buffers().any(|buffer| buffer.is_in_place() && buffer.data.comes_from_the_host())
    }

    /// Queues what prepares a timed launch. What the kernel never reads cannot change its time, so
    /// that is left as the last launch wrote it.
    pub(super) fn reset(&mut self, queue: &D::Queue) -> Result<(), String> {
        for buffer in self.buffers().filter(|buffer| buffer.is_in_place()) {
            buffer.data.restore(queue)?;
        }
        match &mut self.flush {
            Some((flush, len)) => queue.clear(flush, *len),
            None => Ok(()),
        }
    }

    /// A buffer is made for the largest `len` of any configuration, so a write past the `len` of this
    /// one may land within it.
    pub(super) fn check_lengths(
        &self,
        plan: &Plan,
        configuration: &Configuration,
        inputs: &Substitutes,
        outputs: &Outputs,
    ) -> Result<(), Failure> {
        for (position, (argument, output)) in plan.arguments.iter().zip(outputs).enumerate() {
            let Some(output) = output else { continue };
            let width = argument.element.width();
            let own_bytes = argument.bytes_at(configuration).map_err(Failure::Failed)?;
            let initial = inputs.get(position).unwrap_or(self.initial_contents(position));
            if let Some(at) = (own_bytes..output.len()).find(|&at| output[at] != initial[at]) {
                return Err(out_of_bounds(plan, position, (at / width) as i64));
            }
        }
        Ok(())
    }

    /// Reads the buffers among the arguments at `positions`, after a launch from `inputs`.
    pub(super) fn inspect(
        &mut self,
        queue: &D::Queue,
        positions: &[usize],
        inputs: &Substitutes,
        outside: Outside,
    ) -> Result<Aftermath, String> {
        let mut outputs = vec![None; self.held.len()];
        let mut is_unclear = false;
        for &position in positions {
            let Held::Buffer(buffer) = &mut self.held[position] else { continue };
            if let Some(index) = buffer.data.stray_write(queue, outside)? {
                return Ok(Aftermath::StrayWrite(position, index));
            }
            let bytes = buffer.data.read(queue)?;
            if bytes != inputs.get(position).unwrap_or(buffer.data.initial()) {
                is_unclear |= buffer.changes == Changes::Never;
                buffer.changes = Changes::Seen;
            } else if buffer.changes == Changes::Perhaps && buffer.is_like_the_reference {
                buffer.changes = Changes::NotSoFar;
            }
            outputs[position] = Some(bytes);
        }
        Ok(if is_unclear { Aftermath::Unclear } else { Aftermath::Outputs(outputs) })
    }
}

impl<D: Device> HeldBuffer<D> {
    fn is_in_place(&self) -> bool {
        self.is_read && matches!(self.changes, Changes::Perhaps | Changes::Seen)
    }
}
