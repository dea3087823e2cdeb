//! Submits, times and reads back, with wgpu's errors as values.

use std::error::Error;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use tuner_cache::Timer;

use crate::runner::ticks_between;
use crate::{Failure, Setup};

type Encode<'a> = &'a mut dyn FnMut(&mut wgpu::ComputePass<'_>);
type Reset<'a> = &'a mut dyn FnMut(&mut wgpu::CommandEncoder);

/// A device and its queue, with the blocking calls that a [`Runner`](crate::Runner) needs. wgpu's
/// errors come back as values.
#[derive(Clone, Debug)]
pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Gpu {
    /// Keeps a handle to each.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self { device: device.clone(), queue: queue.clone() }
    }

    /// The device.
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// The queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue
    }

    /// The device's limits, subgroup size and clock.
    pub fn setup(&self) -> Setup {
        let subgroup_size = self.device.adapter_info().subgroup_min_size;
        Setup {
            limits: Some(forge_profile::wgpu31::workgroup_limits(&self.device.limits())),
            subgroup_size: (subgroup_size != 0).then_some(subgroup_size),
            has_device_clock: self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY),
            ..Setup::default()
        }
    }

    /// Runs `work` in an error scope. Without one, wgpu panics on an error.
    ///
    /// # Errors
    ///
    /// wgpu's message, on one line.
    pub fn scoped<T>(&self, work: impl FnOnce() -> T) -> Result<T, String> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes =
            [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        let value = work();
        let errors: Vec<_> =
            scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        errors.first().map_or(Ok(value), |error| Err(describe_error(error)))
    }

    fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Submits what `record` encodes and waits for it. Returns the time from submitting to the end.
    ///
    /// # Errors
    ///
    /// wgpu's message, if the commands are invalid or the device is lost.
    pub fn submit(
        &self,
        record: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<Duration, String> {
        let commands = self.scoped(|| {
            let mut encoder =
                self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
            record(&mut encoder);
            encoder.finish()
        })?;
        let start = Instant::now();
        self.scoped(|| self.queue.submit([commands]))?;
        self.wait()?;
        Ok(start.elapsed())
    }

    fn wait(&self) -> Result<(), String> {
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .map(drop)
            .map_err(|error| describe_error(&error))
    }

    /// Copies a buffer to the host, and waits for it. The buffer needs `COPY_SRC` usage.
    ///
    /// # Errors
    ///
    /// wgpu's message, if the copy is invalid or the device is lost.
    pub fn read(&self, buffer: &wgpu::Buffer) -> Result<Vec<u8>, String> {
        let staging = self.scoped(|| {
            self.buffer(buffer.size(), wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST)
        })?;
        self.submit(|encoder| {
            encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, buffer.size())
        })?;
        let (sender, mapped) = mpsc::channel();
        self.scoped(|| {
            staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)))
        })?;
        self.wait()?;
        mapped
            .recv()
            .map_err(|error| describe_error(&error))?
            .map_err(|error| describe_error(&error))?;
        Ok(staging.get_mapped_range(..).map_err(|error| describe_error(&error))?.to_vec())
    }

    /// The time of `repeats` launches, each of which `encode` records. With a `reset`, each launch
    /// has a pass of its own, so that the resets between them go untimed.
    ///
    /// # Errors
    ///
    /// As for [`Runner::time`](crate::Runner::time).
    pub fn time(
        &self,
        repeats: u32,
        timer: Timer,
        mut reset: Option<Reset>,
        encode: Encode,
    ) -> Result<Duration, Failure> {
        let (passes, launches) = if reset.is_some() { (repeats, 1) } else { (1, repeats) };
        let mut reset =
            |encoder: &mut wgpu::CommandEncoder| reset.iter_mut().for_each(|reset| reset(encoder));
        let mut pass =
            |encoder: &mut wgpu::CommandEncoder,
             timestamp_writes: Option<wgpu::ComputePassTimestampWrites<'_>>| {
                let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                    label: None,
                    timestamp_writes,
                });
                (0..launches).for_each(|_| encode(&mut pass));
            };
        if timer != Timer::Device {
            let time_pass = |_| {
                self.submit(&mut reset).and_then(|_| self.submit(|encoder| pass(encoder, None)))
            };
            return (0..passes).map(time_pass).sum::<Result<_, _>>().map_err(Failure::Failed);
        }
        let descriptor = wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2 * passes,
        };
        let query_set = &self
            .scoped(|| self.device.create_query_set(&descriptor))
            .map_err(|_| Failure::BadClock)?;
        let record = |encoder: &mut wgpu::CommandEncoder| {
            for start in (0..passes).map(|index| 2 * index) {
                reset(encoder);
                let (beginning_of_pass_write_index, end_of_pass_write_index) =
                    (Some(start), Some(start + 1));
                pass(
                    encoder,
                    Some(wgpu::ComputePassTimestampWrites {
                        query_set,
                        beginning_of_pass_write_index,
                        end_of_pass_write_index,
                    }),
                );
            }
        };
        self.submit(record).map_err(Failure::Failed)?;
        self.read_timestamps(query_set, descriptor.count)
    }

    /// Only once the work is complete: resolved with it, Metal's timestamps come back as zeros.
    fn read_timestamps(&self, query_set: &wgpu::QuerySet, count: u32) -> Result<Duration, Failure> {
        let read = || {
            let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
            let resolved = self.scoped(|| self.buffer(u64::from(count) * 8, usage))?;
            self.submit(|encoder| encoder.resolve_query_set(query_set, 0..count, &resolved, 0))?;
            self.read(&resolved)
        };
        let stamps: Vec<_> = read()
            .map_err(|_| Failure::BadClock)?
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u64::from_le_bytes)
            .collect();
        let ticks: f64 = stamps
            .chunks_exact(2)
            .map(|pair| Ok(ticks_between(pair[0], pair[1])? as f64))
            .sum::<Result<_, Failure>>()?;
        Ok(Duration::from_nanos((ticks * f64::from(self.queue.get_timestamp_period())) as u64))
    }
}

/// An error of wgpu or naga on one line. It keeps the innermost two messages of the chain, as the
/// outer ones only name the call.
pub fn describe_error(error: &dyn Error) -> String {
    let chain: Vec<_> = std::iter::successors(Some(error), |&error| error.source())
        .map(ToString::to_string)
        .collect();
    let telling: Vec<_> = chain
        .iter()
        .filter(|message| chain.len() == 1 || !message.contains("Validation Error"))
        .collect();
    // wgpu leads some messages with a dump of its stage flags.
    let innermost = telling[telling.len().saturating_sub(2)..].iter();
    innermost
        .map(|message| {
            message
                .rsplit_once("} shader: ")
                .map_or(message.as_str(), |(_, rest)| rest)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect::<Vec<_>>()
        .join(": ")
}
