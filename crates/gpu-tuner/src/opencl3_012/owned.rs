use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use opencl3::command_queue::{self, CommandQueue};
use opencl3::context::{self, Context};
use opencl3::event::{self, Event};
use opencl3::kernel::{self, Kernel};
use opencl3::memory::{self, Buffer, ClMem, Image, Sampler};
use opencl3::program::{self, Program};

/// An OpenCL object that can be dropped in a dead context. opencl3's own types panic if the driver
/// fails to release them.
#[derive(Debug)]
pub struct Owned<T: Object>(ManuallyDrop<T>);

/// The types that an [`Owned`] can hold.
pub trait Object: sealed::Release {}

mod sealed {
    pub trait Release {
        /// # Safety
        ///
        /// The object must be neither used nor dropped afterwards.
        unsafe fn release(&self);
    }
}

macro_rules! objects {
    ($($object:ty => $release:path),+) => {$(
        impl Object for $object {}

        impl sealed::Release for $object {
            unsafe fn release(&self) {
                // SAFETY: the object holds one reference, which nothing else gives up.
                let _ = unsafe { $release(self.get()) };
            }
        }
    )+};
}

objects! {
    Buffer<u8> => memory::release_mem_object,
    CommandQueue => command_queue::release_command_queue,
    Context => context::context::release_context,
    Event => event::release_event,
    Image => memory::release_mem_object,
    Kernel => kernel::release_kernel,
    Program => program::release_program
}

impl Object for Sampler {}

impl sealed::Release for Sampler {
    unsafe fn release(&self) {
        // opencl3 exports no call for this but its own `drop`.
        let twin = Sampler::new(self.get());
        let _ = std::panic::catch_unwind(move || drop(twin));
    }
}

impl<T: Object> Owned<T> {
    /// Takes over the releasing of `object`.
    pub fn new(object: T) -> Self {
        Self(ManuallyDrop::new(object))
    }
}

impl<T: Object> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Object> DerefMut for Owned<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the object's own `drop` never runs, and this is its last use.
        unsafe { self.0.release() }
    }
}
