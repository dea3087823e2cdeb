//! Submits, times and reads back, with wgpu's errors as values.

use std::error::Error;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use tuner_cache::Timer;

use super::passes::{Encode, Passes, Reset};
use super::{profile, wgpu};
use crate::{Failure, Setup, Stopwatch};

const LOST: &str = "the device was lost";

/// A device and its queue, with calls that wait for the device. wgpu's
/// errors come back as values.
#[derive(Clone, Debug)]
pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    stopwatch: Arc<Mutex<Stopwatch>>,
    is_lost: Arc<AtomicBool>,
}

impl Gpu {
    /// Keeps a handle to each.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self {
            device: device.clone(),
            queue: queue.clone(),
            stopwatch: Arc::default(),
            is_lost: Arc::default(),
        }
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
    pub(crate) fn setup(&self) -> Setup {
        let subgroup_size = self.device.adapter_info().subgroup_min_size;
        let mut setup = Setup::default();
        setup.limits = Some(profile::workgroup_limits(&self.device.limits()));
        setup.subgroup_size = (subgroup_size != 0).then_some(subgroup_size);
        setup.has_device_clock = self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        setup.clock_tick = Some(Duration::from_nanos(self.queue.get_timestamp_period() as u64));
        setup
    }

    /// Runs `work` in an error scope. Without one, wgpu panics on an error.
    ///
    /// # Errors
    ///
    /// [`Failure::Failed`] with wgpu's message, on one line.
    pub(crate) fn scoped<T>(&self, work: impl FnOnce() -> T) -> Result<T, Failure> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes =
            [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        let value = work();
        let errors: Vec<_> =
            scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        errors.first().map_or(Ok(value), |error| Err(failed(error)))
    }

    pub(super) fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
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
    /// [`Failure::Failed`] with wgpu's message, if the commands are invalid or the device is lost.
    pub fn submit(
        &self,
        record: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<Duration, Failure> {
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

    fn wait(&self) -> Result<(), Failure> {
        // wgpu has no call that waits and does not panic if it finds the device lost.
        let poll = || self.device.poll(wgpu::PollType::wait_indefinitely());
        match panic::catch_unwind(AssertUnwindSafe(poll)) {
            Ok(result) => result.map(drop).map_err(|error| failed(&error)),
            Err(_) => {
                self.is_lost.store(true, Ordering::Relaxed);
                Err(Failure::Failed(LOST.into()))
            }
        }
    }

    fn map(&self, buffer: &wgpu::Buffer) -> Result<(), Failure> {
        let (sender, mapped) = mpsc::channel();
        self.scoped(|| {
            buffer.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)))
        })?;
        self.wait()?;
        let result = mapped.recv().map_err(|error| failed(&error))?;
        result.map_err(|error| failed(&error))
    }

    /// Copies a buffer to the host, and waits for it. The buffer needs `COPY_SRC` usage.
    ///
    /// # Errors
    ///
    /// [`Failure::Failed`] with wgpu's message, if the copy is invalid or the device is lost.
    pub fn read(&self, buffer: &wgpu::Buffer) -> Result<Vec<u8>, Failure> {
        let staging = self.scoped(|| {
            self.buffer(buffer.size(), wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST)
        })?;
        self.submit(|encoder| {
            encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, buffer.size())
        })?;
        self.map(&staging)?;
        Ok(staging.get_mapped_range(..).map_err(|error| failed(&error))?.to_vec())
    }

    /// The time of `repeats` launches, each of which `encode` records. `reset` comes before each,
    /// outside the time.
    ///
    /// # Errors
    ///
    /// As for [`Runner::time`](crate::Runner::time). It is [`Failure::Crashed`] if the device is lost.
    pub fn time(
        &self,
        repeats: u32,
        timer: Timer,
        reset: Option<Reset>,
        encode: Encode,
    ) -> Result<Duration, Failure> {
        let mut stream = Passes { gpu: self, reset, encode };
        let mut stopwatch = self.stopwatch.lock().unwrap_or_else(PoisonError::into_inner);
        self.minding_loss(|| stopwatch.time(&mut stream, repeats, timer))
    }

    /// Does `work`, and then makes sure that the device is still there. On a lost device wgpu's
    /// calls fail in many ways or not at all, so whatever `work` returned then means nothing.
    ///
    /// # Errors
    ///
    /// [`Failure::Crashed`] if the device was lost during `work`, and [`Failure::Fatal`] if it had
    /// been lost before. Otherwise those of `work`.
    pub(crate) fn minding_loss<T>(
        &self,
        work: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if self.is_lost.load(Ordering::Relaxed) {
            let cause = "an earlier configuration lost the device; open it anew, and tune again";
            return Err(Failure::Fatal(cause.into()));
        }
        let result = work();
        // Error scopes do not see a loss, and the device's one callback belongs to its owner. But
        // only a living device can map a buffer.
        let probe = self.scoped(|| self.buffer(4, wgpu::BufferUsages::MAP_READ));
        if probe.is_ok_and(|buffer| self.map(&buffer).is_err()) {
            self.is_lost.store(true, Ordering::Relaxed);
        }
        if self.is_lost.load(Ordering::Relaxed) {
            return Err(Failure::Crashed(LOST.into()));
        }
        result
    }
}

fn failed(error: &dyn Error) -> Failure {
    Failure::Failed(describe_error(error))
}

/// An error of wgpu or naga on one line. It keeps the innermost two messages of the chain, as the
/// outer ones only name the call.
pub(crate) fn describe_error(error: &dyn Error) -> String {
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
