//! A CUDA device, as the back end for C uses it.

use std::sync::Arc;

use crate::Setup;
use crate::cuda::{Marks, grid_of};
use crate::queue::{Enqueue, NdRange, Queue};
use hwid_core::text::memory;
use hwid_core::{Configuration, WorkgroupLimits, WorkgroupSize};
use hwid_cuda::{Context, Function, Memory, Module, Stream, Variable, VariableSpace};

use super::compiler::{Cubin, CudaCompiler, CudaKernel, Loaded, address_of};
use super::{fit, signature};
use crate::c::{AddressSpace, Bound, Compiler, Device, Parameter, Room, Value, Values};
use crate::plan::Plan;

/// What the driver aligns every allocation to.
const ALIGNMENT: usize = 256;

/// A stream of the tuner's own, in the device's primary context.
pub(super) struct OwnStream {
    stream: Stream,
    compiler: CudaCompiler,
    /// The bytes of shared memory that a block can have in all.
    most_shared: u32,
}

struct BoundFunction {
    function: Function,
    parameters: Vec<Vec<u8>>,
    dynamic_shared: u32,
}

impl OwnStream {
    pub(super) fn open(
        device: &hwid_cuda::DeviceHandle,
        compiler: CudaCompiler,
        most_shared: u32,
    ) -> Result<Self, String> {
        Ok(Self { stream: Stream::new(&Context::primary(device)?)?, compiler, most_shared })
    }

    fn load<'a>(&self, kernel: &'a CudaKernel) -> Result<&'a Loaded, String> {
        let Cubin { compiled, module: loaded } = &*kernel.cubin;
        if let Some(loaded) = loaded.get() {
            return Ok(loaded);
        }
        let (module, mut variables) = (Module::load(self.stream.context(), compiled)?, Vec::new());
        for Variable { name, space, .. } in compiled.variables() {
            // The assembler leaves out some that nothing uses.
            if space == VariableSpace::Device
                && !signature::is_about_a_question(&name)
                && let Ok(memory) = module.variable(&name)
            {
                let initial = self.stream.read(&memory)?;
                variables.push((name, memory, initial));
            }
        }
        Ok(loaded.get_or_init(|| Loaded { module, variables }))
    }

    fn function(&self, kernel: &CudaKernel) -> Result<Function, String> {
        let lowered = kernel.cubin.compiled.lowered_name(&kernel.signature.name);
        Ok(self.load(kernel)?.module.function(lowered.unwrap_or_default())?)
    }

    /// A reference in a source of its own need not have the variable.
    fn fill(&self, kernel: &CudaKernel, symbol: &str, bytes: &[u8]) -> Result<(), String> {
        let Some(lowered) = kernel.cubin.compiled.lowered_name(&address_of(symbol)) else {
            return Ok(());
        };
        Ok(self.stream.write(&self.load(kernel)?.module.variable(lowered)?, bytes)?)
    }

    fn check_launch(
        &self,
        function: &Function,
        range: NdRange,
        dynamic: u64,
    ) -> Result<(), String> {
        let (threads, most_threads) =
            (range.size().map_or(1, |size| size.invocations()), function.max_threads()?);
        if threads > most_threads.into() {
            return Err(format!(
                "its block has {threads} threads, but its registers allow only {most_threads}"
            ));
        }
        let shared = dynamic + u64::from(function.static_shared_bytes()?);
        if shared > self.most_shared.into() {
            let (need, limit) = (memory(shared), memory(self.most_shared.into()));
            return Err(format!("it needs {need} of shared memory, past the device's {limit}"));
        }
        Ok(())
    }
}

/// The types of a kernel's parameters can change with its configuration, and the driver checks none.
fn check_passing(
    parameter: &Parameter,
    is_pointer: bool,
    bytes: usize,
) -> Result<(), &'static str> {
    if is_pointer != (parameter.space == Some(AddressSpace::Global)) {
        return Err("only one of them is a pointer");
    }
    if parameter.bytes != Some(bytes as u64) {
        return Err("their sizes differ");
    }
    Ok(())
}

impl Device for OwnStream {
    type Queue = Stream;
    type Kernel = CudaKernel;

    const CHOOSES_SIZE: bool = false;

    fn queue(&self) -> &Stream {
        &self.stream
    }

    fn compiler(&self) -> Compiler<CudaKernel> {
        let compiler = self.compiler.clone();
        Arc::new(move |recipe, order| compiler.build(recipe, order))
    }

    fn room(&self) -> Result<Room, String> {
        let available = self.stream.context().free_memory()?;
        Ok(Room { available, largest_buffer: available, alignment: ALIGNMENT })
    }

    fn part(&self, whole: &Memory, offset: usize, len: usize) -> Result<Memory, String> {
        Ok(whole.part(offset, len)?)
    }

    fn setup(&self, kernel: &CudaKernel) -> Result<Setup, String> {
        let mut setup = self.stream.setup()?;
        setup.limits =
            Some(WorkgroupLimits::new([u32::MAX; 3], self.function(kernel)?.max_threads()?));
        Ok(setup)
    }

    fn check_fit(
        plan: &Plan,
        kernel: &CudaKernel,
        positions: &[usize],
        configuration: &Configuration,
        range: NdRange,
    ) -> Result<(), String> {
        fit::check(
            plan,
            kernel,
            positions,
            configuration,
            range.size().unwrap_or(WorkgroupSize::ONE),
        )
    }

    fn check_leaves_no_state(&self, kernel: &CudaKernel) -> Result<(), String> {
        for (name, memory, initial) in &self.load(kernel)?.variables {
            if self.stream.read(memory)? != *initial {
                self.stream.write(memory, initial)?;
                return Err(format!(
                    "it changes the `__device__` variable `{name}`, which the next launch would find; \
                     make that a parameter, so that it is restored and compared"
                ));
            }
        }
        Ok(())
    }

    fn bind<'a>(
        &'a self,
        kernel: &'a CudaKernel,
        values: &Values<Self>,
        range: Option<NdRange>,
    ) -> Result<Bound<'a, Self>, String> {
        let mut declared = kernel.signature.parameters.iter();
        let (mut parameters, mut dynamic_shared) = (Vec::new(), 0);
        for (label, value) in values {
            let (is_pointer, bytes) = match value {
                Value::Bytes(bytes) => (false, bytes.to_vec()),
                Value::Buffer(buffer) => (true, buffer.address().to_le_bytes().to_vec()),
                Value::Local(bytes) => {
                    dynamic_shared += *bytes as u64;
                    continue;
                }
                // With no range nothing is launched, and the symbol's size has not been checked yet.
                Value::Symbol(..) if range.is_none() => continue,
                Value::Symbol(symbol, bytes) => {
                    let filled = self.fill(kernel, symbol, bytes);
                    filled.map_err(|cause| format!("{label}: {cause}"))?;
                    continue;
                }
            };
            let parameter = declared.next().ok_or("it takes fewer arguments than the spec has")?;
            check_passing(parameter, is_pointer, bytes.len())
                .map_err(|cause| parameter.mismatch(label, cause))?;
            parameters.push(bytes);
        }
        if declared.next().is_some() {
            return Err("it takes more arguments than the spec has".into());
        }

        let function = self.function(kernel)?;
        if let Some(range) = range {
            self.check_launch(&function, range, dynamic_shared)?;
            function.allow_dynamic_shared_bytes(dynamic_shared as u32)?;
        }
        Ok(Box::new(BoundFunction { function, parameters, dynamic_shared: dynamic_shared as u32 }))
    }
}

impl Enqueue<Stream> for BoundFunction {
    unsafe fn enqueue(&self, stream: &Stream, range: NdRange, _: &mut Marks) -> Result<(), String> {
        // SAFETY: the parameters have been checked against the kernel's, and the caller vouches for it.
        Ok(unsafe {
            self.function.launch(stream, grid_of(range)?, self.dynamic_shared, &self.parameters)
        }?)
    }
}
