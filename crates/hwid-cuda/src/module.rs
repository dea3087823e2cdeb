//! Compiled code that is loaded into a context.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;

use crate::driver::call;
use crate::error::c_string;
use crate::sys::{self, RawHandle};
use crate::{Compiled, Context, Error, Memory, Stream};

/// A cubin in a context. Its clones are the same module.
#[derive(Clone, Debug)]
pub struct Module(Arc<LoadedModule>);

#[derive(Debug)]
struct LoadedModule {
    context: Context,
    handle: RawHandle,
}

/// A kernel of a [`Module`].
#[derive(Clone, Debug)]
pub struct Function {
    module: Module,
    handle: RawHandle,
}

/// The shape of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    /// The blocks along x, y and z.
    pub blocks: [u32; 3],
    /// The threads of one block along x, y and z.
    pub threads: [u32; 3],
}

impl Module {
    /// Loads what NVRTC has compiled.
    ///
    /// # Errors
    ///
    /// If it is for another architecture, or the context is dead.
    pub fn load(context: &Context, compiled: &Compiled) -> Result<Self, Error> {
        let (mut handle, image) = (ptr::null_mut(), compiled.cubin().as_ptr().cast());
        // SAFETY: the image is a whole cubin, and the call writes one handle.
        context.call(|driver| unsafe { call!(driver, cuModuleLoadData(&mut handle, image)) })?;
        Ok(Self(Arc::new(LoadedModule { context: context.clone(), handle: RawHandle(handle) })))
    }

    /// The kernel with this [lowered name](Compiled::lowered_name).
    ///
    /// # Errors
    ///
    /// If it has none.
    pub fn function(&self, name: &str) -> Result<Function, Error> {
        let (mut handle, name) = (ptr::null_mut(), c_string(name)?);
        // SAFETY: the module is loaded, and the call writes one handle.
        self.0.context.call(|driver| unsafe {
            call!(driver, cuModuleGetFunction(&mut handle, self.0.handle.0, name.as_ptr()))
        })?;
        Ok(Function { module: self.clone(), handle: RawHandle(handle) })
    }

    /// The `__constant__` or `__device__` variable with this lowered name.
    ///
    /// # Errors
    ///
    /// If it has none.
    pub fn variable(&self, name: &str) -> Result<Memory, Error> {
        let (mut address, mut len, name) = (0, 0, c_string(name)?);
        // SAFETY: the module is loaded, and the call writes an address and a size.
        self.0.context.call(|driver| unsafe {
            call!(
                driver,
                cuModuleGetGlobal_v2(&mut address, &mut len, self.0.handle.0, name.as_ptr())
            )
        })?;
        Ok(Memory::of_module(self, address, len))
    }
}

impl Drop for LoadedModule {
    fn drop(&mut self) {
        // SAFETY: none of its functions or variables is left.
        let _ = self.context.call(|driver| unsafe { call!(driver, cuModuleUnload(self.handle.0)) });
    }
}

impl Function {
    /// The most threads that a block may have, given its registers and its `__launch_bounds__`.
    ///
    /// # Errors
    ///
    /// If the context is dead.
    pub fn max_threads(&self) -> Result<u32, Error> {
        self.attribute(sys::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
    }

    /// The bytes of its `__shared__` variables.
    ///
    /// # Errors
    ///
    /// If the context is dead.
    pub fn static_shared_bytes(&self) -> Result<u32, Error> {
        self.attribute(sys::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
    }

    /// Lets it be launched with so much dynamic shared memory. Without this, a block gets 48 KiB in
    /// all. It never lowers the limit, which other launches of the same kernel share.
    ///
    /// # Errors
    ///
    /// If that and its static shared memory together are past the device's limit.
    pub fn allow_dynamic_shared_bytes(&self, bytes: u32) -> Result<(), Error> {
        let which = sys::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        if bytes <= self.attribute(which)? {
            return Ok(());
        }
        let bytes = c_int::try_from(bytes).unwrap_or(c_int::MAX);
        // SAFETY: its module is loaded.
        self.context().call(|driver| unsafe {
            call!(driver, cuFuncSetAttribute(self.handle.0, which, bytes))
        })
    }

    /// Queues one launch. Each of `parameters` has the bytes of one, which for a pointer are those of
    /// its [address](Memory::address).
    ///
    /// # Errors
    ///
    /// If the driver refuses it. A fault of the kernel shows only when the stream is waited for.
    ///
    /// # Safety
    ///
    /// The parameters must match the kernel's in number and size, and it must stay within its memory.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        grid: Grid,
        dynamic_shared_bytes: u32,
        parameters: &[impl AsRef<[u8]>],
    ) -> Result<(), Error> {
        let mut pointers: Vec<*mut c_void> =
            parameters.iter().map(|bytes| bytes.as_ref().as_ptr().cast_mut().cast()).collect();
        let Grid { blocks: [x, y, z], threads: [width, height, depth] } = grid;
        let pointers = if pointers.is_empty() { ptr::null_mut() } else { pointers.as_mut_ptr() };
        // SAFETY: the driver only reads the parameters, and copies them before it returns.
        stream.context().call(|driver| unsafe {
            call!(
                driver,
                cuLaunchKernel(
                    self.handle.0,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    dynamic_shared_bytes,
                    stream.as_raw(),
                    pointers,
                    ptr::null_mut(),
                )
            )
        })
    }

    fn context(&self) -> &Context {
        &self.module.0.context
    }

    fn attribute(&self, which: c_int) -> Result<u32, Error> {
        let mut value = 0;
        // SAFETY: its module is loaded, and the call writes one integer.
        self.context().call(|driver| unsafe {
            call!(driver, cuFuncGetAttribute(&mut value, which, self.handle.0))
        })?;
        Ok(value.cast_unsigned())
    }
}
