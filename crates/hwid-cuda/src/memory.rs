use std::sync::Arc;

use crate::driver::call;
use crate::{Context, Error, ErrorKind, Module};

/// A range of a device's memory. Its clones are the same range.
#[derive(Clone, Debug)]
pub struct Memory {
    address: u64,
    len: usize,
    _owner: Owner,
}

/// What keeps a range alive.
#[derive(Clone, Debug)]
enum Owner {
    Allocation { _held: Arc<Allocation> },
    Module { _held: Module },
    Caller,
}

#[derive(Debug)]
struct Allocation {
    context: Context,
    address: u64,
}

impl Memory {
    /// Allocates `len` bytes, which hold anything at first.
    ///
    /// # Errors
    ///
    /// If the device has too little memory, or `len` is 0.
    pub fn new(context: &Context, len: usize) -> Result<Self, Error> {
        let mut address = 0;
        // SAFETY: it writes one address.
        context.call(|driver| unsafe { call!(driver, cuMemAlloc_v2(&mut address, len)) })?;
        let allocation = Arc::new(Allocation { context: context.clone(), address });
        Ok(Self { address, len, _owner: Owner::Allocation { _held: allocation } })
    }

    /// Borrows `len` bytes at a `CUdeviceptr` of another binding.
    ///
    /// # Safety
    ///
    /// They must stay allocated for as long as this value and its clones are used.
    pub unsafe fn from_raw(address: u64, len: usize) -> Self {
        Self { address, len, _owner: Owner::Caller }
    }

    pub(crate) fn of_module(module: &Module, address: u64, len: usize) -> Self {
        Self { address, len, _owner: Owner::Module { _held: module.clone() } }
    }

    /// Its `CUdeviceptr`, which is what a kernel takes for a pointer.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its length in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether its length is 0.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The `len` bytes of it that start at `offset`.
    ///
    /// # Errors
    ///
    /// If it does not have them all.
    pub fn part(&self, offset: usize, len: usize) -> Result<Self, Error> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            let message = format!("{len} bytes at {offset} do not fit in {} bytes", self.len);
            return Err(Error::new(ErrorKind::Input, message));
        }
        Ok(Self { address: self.address + offset as u64, len, ..self.clone() })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: nothing refers to it any more.
        let _ = self.context.call(|driver| unsafe { call!(driver, cuMemFree_v2(self.address)) });
    }
}
