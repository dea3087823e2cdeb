//! A CUDA stream as a [`Queue`].

use std::ops::Range;
use std::time::{Duration, Instant};

use hwid_cuda::{Event, Grid, Latch, Memory, Stream};

use crate::queue::{NdRange, Queue};
use crate::{Setup, WarmUp};

/// The host queues the largest batch of launches in less than this.
const LONGEST_HOLD: Duration = Duration::from_millis(20);

/// The blocks and threads of `range`.
pub(super) fn grid_of(range: NdRange) -> Result<Grid, String> {
    let size = range.size.ok_or("CUDA cannot choose the size of a block")?;
    Ok(Grid { blocks: range.groups, threads: size.get() })
}

/// The events that time launches.
#[derive(Debug, Default)]
pub struct Marks {
    events: Vec<Event>,
    /// How many of them have been recorded.
    marks: usize,
    latch: Option<Latch>,
}

impl Queue for Stream {
    type Buffer = Memory;
    type Timeline = Marks;

    const TIMES_EACH_LAUNCH: bool = false;
    const IS_ALWAYS_IN_ORDER: bool = true;

    fn setup(&self) -> Result<Setup, String> {
        let mut setup = Setup::default();
        if std::env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|value| value != "0") {
            let note = "CUDA_LAUNCH_BLOCKING is set, which makes every time too long; unset it";
            setup.notes.push(note.into());
        }
        setup.has_device_clock = true;
        setup.clock_tick = Some(Event::RESOLUTION);
        setup.subgroup_size = Some(self.context().device()?.info()?.warp_size);
        // The first launch may load the kernel and allocate its stacks, between the two events.
        setup.warm_up = WarmUp::Launch;
        Ok(setup)
    }

    fn finish(&self) -> Result<(), String> {
        Ok(self.synchronize()?)
    }

    fn round_trip(&self) -> Result<(), String> {
        self.record(&Event::new(self.context())?)?;
        self.finish()
    }

    fn allocate(&self, len: usize) -> Result<Memory, String> {
        Ok(Memory::new(self.context(), len)?)
    }

    fn len_of(&self, buffer: &Memory) -> Result<usize, String> {
        Ok(buffer.len())
    }

    fn write(&self, buffer: &mut Memory, offset: usize, bytes: &[u8]) -> Result<(), String> {
        Ok(Stream::write(self, &buffer.part(offset, bytes.len())?, bytes)?)
    }

    fn read(&self, buffer: &Memory, offset: usize, len: usize) -> Result<Vec<u8>, String> {
        Ok(Stream::read(self, &buffer.part(offset, len)?)?)
    }

    fn copy(&self, from: &Memory, to: &mut Memory, len: usize) -> Result<(), String> {
        Ok(Stream::copy(self, &from.part(0, len)?, to)?)
    }

    fn clear(&self, buffer: &mut Memory, len: usize) -> Result<(), String> {
        Ok(Stream::clear(self, &buffer.part(0, len)?)?)
    }

    /// The events are made now, so that the device need not wait for that between launches.
    fn prepare(&self, timeline: &mut Marks, marks: usize) -> Result<(), String> {
        timeline.marks = 0;
        while timeline.events.len() < marks {
            timeline.events.push(Event::new(self.context())?);
        }
        Ok(())
    }

    /// A driver may not support this, and its times are then only a little longer.
    fn hold(&self, timeline: &mut Marks) {
        timeline.latch = Latch::new(self, LONGEST_HOLD).ok();
    }

    fn let_go(&self, timeline: &mut Marks) -> Option<Instant> {
        timeline.latch.take().map(Latch::open)
    }

    fn mark(&self, timeline: &mut Marks) -> Result<(), String> {
        self.record(timeline.events.get(timeline.marks).ok_or("no event is left")?)?;
        timeline.marks += 1;
        Ok(())
    }

    fn wait(&self, _: &Marks) -> Result<(), String> {
        self.finish()
    }

    fn intervals(&self, timeline: &Marks) -> Option<Vec<Range<u64>>> {
        let events = &timeline.events[..timeline.marks];
        let first = events.first()?;
        let nanoseconds = |to: &Event, from: &Event| Some(to.since(from).ok()?.as_nanos() as u64);
        // The driver gives single floats, so each length is asked for by itself. A reading of 0
        // would mean a broken clock.
        let interval = |[begin, end]: &[Event; 2]| {
            let start = 1 + nanoseconds(begin, first)?;
            Some(start..start + nanoseconds(end, begin)?)
        };
        events.as_chunks().0.iter().map(interval).collect()
    }
}
