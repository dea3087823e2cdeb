//! Launches as compute passes, with timestamps that leave out what comes before them.

use std::ops::Range;

use tuner_cache::Timer;

use super::{Gpu, wgpu};
use crate::stopwatch::LARGEST_BATCH;
use crate::{Batch, Failure, Workload};

pub(super) type Encode<'a> = &'a mut dyn FnMut(&mut wgpu::ComputePass<'_>);
pub(super) type Reset<'a> = &'a mut dyn FnMut(&mut wgpu::CommandEncoder);

/// The end of the reset, and the beginning and end of the pass.
const STAMPS_OF_A_PASS: u32 = 3;
/// Metal loses the device past 4,096 command buffers in flight, and wgpu makes several for each
/// pass. This leaves 16 for a launch with its reset.
const MOST_PASSES: u32 = 256;

pub(super) struct Passes<'a, 'r, 'e> {
    pub gpu: &'a Gpu,
    pub reset: Option<Reset<'r>>,
    pub encode: Encode<'e>,
}

impl Workload for Passes<'_, '_, '_> {
    fn has_reset(&self) -> bool {
        self.reset.is_some()
    }

    fn reset(&mut self) -> Result<(), Failure> {
        let Some(reset) = &mut self.reset else { return Ok(()) };
        self.gpu.submit(reset).map(drop)
    }

    fn largest_batch(&self) -> u32 {
        if self.has_reset() { MOST_PASSES } else { LARGEST_BATCH }
    }

    fn run(&mut self, launches: u32, timer: Timer) -> Result<Batch, Failure> {
        // A reset cannot be inside a pass.
        let (passes, each) = if self.has_reset() { (launches, 1) } else { (1, launches) };
        let gpu = self.gpu;
        let mut stamps = None;
        if timer == Timer::Device {
            let (ty, count) = (wgpu::QueryType::Timestamp, STAMPS_OF_A_PASS * passes);
            let descriptor = wgpu::QuerySetDescriptor { label: None, ty, count };
            let created = gpu.scoped(|| gpu.device().create_query_set(&descriptor));
            stamps = Some(created.map_err(|_| Failure::BadClock)?);
        }
        let wall = gpu.submit(|encoder| {
            for index in 0..passes {
                self.encode_pass(encoder, index, each, stamps.as_ref());
            }
        })?;
        let intervals = match &stamps {
            Some(stamps) => read_intervals(gpu, stamps, passes).map_err(|_| Failure::BadClock)?,
            None => Vec::new(),
        };
        Ok(Batch::new(wall, intervals))
    }
}

impl Passes<'_, '_, '_> {
    fn encode_pass(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        index: u32,
        launches: u32,
        stamps: Option<&wgpu::QuerySet>,
    ) {
        if index > 0
            && let Some(reset) = &mut self.reset
        {
            reset(encoder);
        }
        let descriptor = |beginning: Option<u32>, end: u32| wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: stamps.map(|query_set| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: beginning,
                end_of_pass_write_index: Some(end),
            }),
        };
        // The timestamp that begins a pass need not wait for earlier commands, but the one that
        // ends a pass does. So the end of an empty pass tells when the reset was done.
        let first = STAMPS_OF_A_PASS * index;
        if stamps.is_some() {
            drop(encoder.begin_compute_pass(&descriptor(None, first)));
        }
        let mut pass = encoder.begin_compute_pass(&descriptor(Some(first + 1), first + 2));
        for _ in 0..launches {
            (self.encode)(&mut pass);
        }
    }
}

/// Call this only once the work is complete: resolved with it, Metal's timestamps are zeros.
fn read_intervals(
    gpu: &Gpu,
    stamps: &wgpu::QuerySet,
    passes: u32,
) -> Result<Vec<Range<u64>>, Failure> {
    let count = STAMPS_OF_A_PASS * passes;
    let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
    let resolved = gpu.scoped(|| gpu.buffer(u64::from(count) * 8, usage))?;
    gpu.submit(|encoder| encoder.resolve_query_set(stamps, 0..count, &resolved, 0))?;
    let bytes = gpu.read(&resolved)?;
    let ticks: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    Ok(intervals(&ticks, gpu.queue().get_timestamp_period().into()))
}

/// `period` is the nanoseconds of one tick.
fn intervals(ticks: &[u64], period: f64) -> Vec<Range<u64>> {
    // A count since boot has more digits than a float keeps. Zero stays, as it means no reading.
    let origin = ticks.iter().copied().filter(|&tick| tick != 0).min().unwrap_or(0);
    let nanoseconds = |tick: u64| match tick {
        0 => 0,
        _ => (((tick - origin) as f64 * period) as u64).saturating_add(1),
    };
    let interval = |&[reset_done, began, ended]: &[u64; 3]| {
        // Metal gives an empty pass no valid timestamp.
        let is_reset_later = began != 0 && (began..=ended).contains(&reset_done);
        nanoseconds(if is_reset_later { reset_done } else { began })..nanoseconds(ended)
    };
    ticks.as_chunks().0.iter().map(interval).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_begins_no_earlier_than_its_reset_ends() {
        let length = |ticks: [u64; 3]| {
            let interval = intervals(&ticks, 2.0).remove(0);
            interval.end - interval.start
        };
        assert_eq!(length([900, 100, 950]), 100, "the first timestamp did not wait");
        assert_eq!(length([100, 900, 950]), 100);
        assert_eq!([length([0, 900, 950]), length([u64::MAX, 900, 950])], [100; 2]);
        assert_eq!(length([(1 << 62) + 900, 1 << 62, (1 << 62) + 950]), 100);
    }
}
