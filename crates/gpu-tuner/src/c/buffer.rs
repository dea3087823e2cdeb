//! One buffer on a device: how it is restored, and the guard zones that show a write outside it.

use crate::queue::Queue;

use super::{Buffer, Device, Room, Value};
use crate::plan::{Element, Number};
use crate::run::Outside;
use crate::run::randomize;

/// The guard zone on each side of a buffer is as long as the buffer, within these bounds.
const SHORTEST_GUARD: usize = 64 << 10;
const LONGEST_GUARD: usize = 1 << 20;
/// A zone is whole pages, so that the buffer stays aligned as it would be.
const PAGE: usize = 4096;

/// A device, and what is left of its memory.
pub(super) struct Allocator<'a, D> {
    pub device: &'a D,
    /// The bytes beyond what the arguments themselves need.
    spare_bytes: u64,
    pub largest_buffer: u64,
    alignment: usize,
}

impl<'a, D: Device> Allocator<'a, D> {
    pub(super) fn new(device: &'a D, data_bytes: u64) -> Result<Self, String> {
        let Room { available, largest_buffer, alignment } = device.room()?;
        // The driver and the display need some of the memory too.
        let spare_bytes = (available - available / 8).saturating_sub(data_bytes);
        Ok(Self { device, spare_bytes, largest_buffer, alignment })
    }

    /// Takes `bytes` from the spare memory, if there are so many.
    pub(super) fn reserve(&mut self, bytes: usize) -> bool {
        let left = self.spare_bytes.checked_sub(bytes as u64);
        self.spare_bytes = left.unwrap_or(self.spare_bytes);
        left.is_some()
    }
}

/// A buffer or an image, with the contents that it starts from. Only a buffer has guard zones.
pub(super) trait Memory<D: Device>: Send {
    /// What a kernel is given for it.
    fn value(&self) -> Value<'_, Buffer<D>>;

    fn initial(&self) -> &[u8];

    /// Whether [`Self::restore`] has to upload it.
    fn comes_from_the_host(&self) -> bool;

    /// Gives it other initial contents of the same length.
    fn refill(&mut self, queue: &D::Queue, initial: Vec<u8>) -> Result<(), String>;

    /// Queues the return of its initial contents.
    fn restore(&mut self, queue: &D::Queue) -> Result<(), String>;

    /// Gives it `contents` of its own length, until it is restored.
    fn write(&mut self, queue: &D::Queue, contents: &[u8]) -> Result<(), String>;

    fn read(&self, queue: &D::Queue) -> Result<Vec<u8>, String>;

    /// Whether it is a buffer that the device had no room to put guard zones around.
    fn lacks_guards(&self) -> bool {
        false
    }

    fn restore_guards(&mut self, _queue: &D::Queue, _outside: Outside) -> Result<(), String> {
        Ok(())
    }

    /// The index of an element outside it that has been written. It may be negative.
    fn stray_write(&self, _queue: &D::Queue, _outside: Outside) -> Result<Option<i64>, String> {
        Ok(None)
    }
}

/// What a kernel's declaration lets it do with a buffer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// Such a buffer has a low limit on its size, so it gets no guard zone.
    Constant,
    Read,
    Write,
}

pub(super) struct DeviceBuffer<D: Device> {
    /// What the kernel gets: the contents, and the guard zone behind them.
    buffer: Buffer<D>,
    /// The allocation that starts with the zone in front. `None` if there are no zones.
    whole: Option<Buffer<D>>,
    /// What each zone holds with [`Outside::Usual`], and with [`Outside::Other`].
    usual_guard: Vec<u8>,
    other_guard: Vec<u8>,
    initial: Vec<u8>,
    origin: Backup<D>,
    width: usize,
}

/// Where the initial contents come back from.
enum Backup<D: Device> {
    Zeros,
    Copy(Buffer<D>),
    /// The kernel should not change them, or the device has no room for a copy.
    Host,
}

impl<D: Device> DeviceBuffer<D> {
    pub(super) fn new(
        allocator: &mut Allocator<D>,
        initial: Vec<u8>,
        element: Element,
        access: Access,
        seed: u64,
    ) -> Result<Self, String> {
        let len = initial.len();
        let unit = PAGE.max(allocator.alignment);
        let wanted = len.clamp(SHORTEST_GUARD, LONGEST_GUARD).next_multiple_of(unit);
        let has_guards = access != Access::Constant
            && (len + 2 * wanted) as u64 <= allocator.largest_buffer
            && allocator.reserve(2 * wanted);
        let guard = if has_guards { wanted } else { 0 };

        let queue = allocator.device.queue();
        let (mut buffer, mut whole) = (queue.allocate(len + 2 * guard)?, None);
        if has_guards {
            let part = allocator.device.part(&buffer, guard, len + guard)?;
            whole = Some(std::mem::replace(&mut buffer, part));
        }
        queue.write(&mut buffer, 0, &initial)?;
        let origin = if access != Access::Write {
            Backup::Host
        } else if initial.iter().all(|&byte| byte == 0) {
            Backup::Zeros
        } else if allocator.reserve(len) {
            let mut copy = queue.allocate(len)?;
            queue.write(&mut copy, 0, &initial)?;
            Backup::Copy(copy)
        } else {
            Backup::Host
        };

        let mut random = fastrand::Rng::with_seed(!seed);
        let [usual_guard, other_guard] = [Outside::Usual, Outside::Other(0)]
            .map(|outside| guard_contents(element, access, outside, guard, &mut random));
        let width = element.width();
        let mut made = Self { buffer, whole, usual_guard, other_guard, initial, origin, width };
        made.restore_guards(queue, Outside::Usual)?;
        Ok(made)
    }
}

impl<D: Device> Memory<D> for DeviceBuffer<D> {
    fn value(&self) -> Value<'_, Buffer<D>> {
        Value::Buffer(&self.buffer)
    }

    fn initial(&self) -> &[u8] {
        &self.initial
    }

    fn lacks_guards(&self) -> bool {
        self.whole.is_none()
    }

    fn comes_from_the_host(&self) -> bool {
        matches!(self.origin, Backup::Host)
    }

    fn refill(&mut self, queue: &D::Queue, initial: Vec<u8>) -> Result<(), String> {
        if initial == self.initial {
            return Ok(());
        }
        if let Backup::Zeros = self.origin {
            self.origin = Backup::Copy(queue.allocate(initial.len())?);
        }
        if let Backup::Copy(copy) = &mut self.origin {
            queue.write(copy, 0, &initial)?;
        }
        self.initial = initial;
        self.restore(queue)
    }

    fn restore(&mut self, queue: &D::Queue) -> Result<(), String> {
        let len = self.initial.len();
        match &self.origin {
            Backup::Zeros => queue.clear(&mut self.buffer, len),
            Backup::Copy(copy) => queue.copy(copy, &mut self.buffer, len),
            Backup::Host => queue.write(&mut self.buffer, 0, &self.initial),
        }
    }

    fn write(&mut self, queue: &D::Queue, contents: &[u8]) -> Result<(), String> {
        queue.write(&mut self.buffer, 0, contents)
    }

    fn restore_guards(&mut self, queue: &D::Queue, outside: Outside) -> Result<(), String> {
        let Some(whole) = &mut self.whole else { return Ok(()) };
        let guard = if outside == Outside::Usual { &self.usual_guard } else { &self.other_guard };
        queue.write(whole, 0, guard)?;
        queue.write(&mut self.buffer, self.initial.len(), guard)
    }

    fn read(&self, queue: &D::Queue) -> Result<Vec<u8>, String> {
        queue.read(&self.buffer, 0, self.initial.len())
    }

    fn stray_write(&self, queue: &D::Queue, outside: Outside) -> Result<Option<i64>, String> {
        let Some(whole) = &self.whole else { return Ok(None) };
        let guard = if outside == Outside::Usual { &self.usual_guard } else { &self.other_guard };
        let len = self.initial.len();
        let zones = [(&self.buffer, len, len as i64), (whole, 0, -(guard.len() as i64))];
        for (buffer, offset, start) in zones {
            let found = queue.read(buffer, offset, guard.len())?;
            if found != *guard {
                let intact = found.iter().zip(guard).take_while(|(a, b)| a == b).count();
                return Ok(Some((start + intact as i64).div_euclid(self.width as i64)));
            }
        }
        Ok(None)
    }
}

/// A kernel that writes outside its output usually reads outside its inputs too. So their zones
/// hold numbers that change whatever they are added to, and that are safe as indices.
fn guard_contents(
    element: Element,
    access: Access,
    outside: Outside,
    bytes: usize,
    random: &mut fastrand::Rng,
) -> Vec<u8> {
    let range = match element.integers() {
        Some(all) if access == Access::Write => {
            [all.end / 4, all.end / 2 - 1].map(|end| end as i64)
        }
        _ if outside == Outside::Usual => [1, 2],
        Some(_) => [0, 1],
        None => [-2, -1],
    };
    // A short pattern that repeats is as good, and much quicker to make.
    let mut pattern = vec![0; PAGE];
    randomize(element, &mut pattern, range.map(Number::Integer), random);
    // A kernel that works in place may leave some values as they are, as `fabs` does positive ones.
    if access == Access::Write && element.integers().is_none_or(|all| all.start < 0) {
        for every_other in pattern.chunks_exact_mut(element.width()).step_by(2) {
            randomize(element, every_other, [-120, -60].map(Number::Integer), random);
        }
    }
    let mut contents = pattern.repeat(bytes.div_ceil(PAGE));
    contents.truncate(bytes);
    contents
}
