//! The buffers of a caller's kernel that are compared with the default's.

use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::ClError;
use opencl3::memory::{self, Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::Owned;
use crate::compare::Comparison;

pub(super) struct Output {
    buffer: Owned<Buffer<u8>>,
    pub comparison: Comparison,
    /// A copy on the device of its initial contents, once they have been saved.
    saved: Option<Owned<Buffer<u8>>>,
}

impl Output {
    pub(super) fn new<T>(buffer: &Buffer<T>, comparison: Comparison) -> Self {
        // SAFETY: the handle is that of a living buffer. If the driver refuses to retain it, the
        // context is dead, and it refuses all later calls too.
        let _ = unsafe { memory::retain_mem_object(buffer.get()) };
        Self { buffer: Owned::new(Buffer::new(buffer.get())), comparison, saved: None }
    }

    /// Takes what it holds now for its initial contents, unless it has those already.
    pub(super) fn save(&mut self, queue: &CommandQueue) -> Result<(), ClError> {
        if self.saved.is_none() {
            let (context, len) = (queue.context()?, self.buffer.size()?);
            // SAFETY: no host pointer is given.
            let made =
                unsafe { memory::create_buffer(context, CL_MEM_READ_WRITE, len, ptr::null_mut()) };
            let mut saved = Owned::new(Buffer::new(made?));
            copy(queue, &self.buffer, &mut saved)?;
            self.saved = Some(saved);
        }
        Ok(())
    }

    pub(super) fn restore(&mut self, queue: &CommandQueue) -> Result<(), ClError> {
        match &self.saved {
            Some(saved) => copy(queue, saved, &mut self.buffer),
            None => Ok(()),
        }
    }

    pub(super) fn read(&self, queue: &CommandQueue) -> Result<Vec<u8>, ClError> {
        let mut bytes = vec![0; self.buffer.size()?];
        // SAFETY: the copy blocks, and both sides have this length.
        let event =
            unsafe { queue.enqueue_read_buffer(&self.buffer, CL_BLOCKING, 0, &mut bytes, &[]) };
        event.map(Owned::new).map(|_| bytes)
    }
}

/// It waits for the copy, because a caller's queue may run commands out of order.
fn copy(queue: &CommandQueue, from: &Buffer<u8>, to: &mut Buffer<u8>) -> Result<(), ClError> {
    // SAFETY: the driver checks the region against both buffers.
    let event = unsafe { queue.enqueue_copy_buffer(from, to, 0, 0, from.size()?, &[]) };
    Owned::new(event?).wait()
}
