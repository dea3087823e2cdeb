//! Tunes a CUDA kernel in this program's own context and stream. It needs a GPU and NVRTC.
#![allow(clippy::print_stdout, unsafe_code)]

use gpu_tuner::compare::Element;
use gpu_tuner::cuda::driver::{Compilation, Module, Nvrtc, devices};
use gpu_tuner::cuda::{self, Context, Grid, KernelRunner, Memory, Stream};
use gpu_tuner::{Launch, Program, Space, Tuner, TunerCache};

const SOURCE: &str = "
    template <int EACH> __global__ void square(float *y) {
        unsigned first = blockIdx.x * blockDim.x * EACH + threadIdx.x;
        for (int turn = 0; turn < EACH; turn++) {
            y[first + turn * blockDim.x] *= y[first + turn * blockDim.x];
        }
    }";
const LEN: usize = 1 << 16;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = devices()?[0];
    let (info, context) = (device.info()?, Context::primary(&device)?);
    let nvrtc = Nvrtc::find(info.architecture, Some(info.driver_version))?;
    let (stream, y) = (Stream::new(&context)?, Memory::new(&context, LEN * size_of::<f32>())?);
    let numbers: Vec<_> = (0..LEN).flat_map(|index| (index as f32 + 2.0).to_le_bytes()).collect();
    stream.write(&y, &numbers)?;

    let space = Space::builder()
        .problem("len", LEN)
        .param("THREADS", [64, 256])
        .param("EACH", [1, 4])
        .launch(Launch::over(["len"]).with_workgroup(["THREADS"]).with_per_item(["EACH"]))
        .default_value("EACH", 1)
        .build()?;
    let runner = KernelRunner::on_stream(&stream, &space, |configuration| {
        let each: u32 = configuration.params.integer("EACH").ok_or("there is no EACH")?;
        let name = format!("square<{each}>");
        let mut compilation = Compilation::new(SOURCE);
        compilation.names.push(name.clone());
        let compiled = nvrtc.compile(&compilation, info.architecture)?;
        let lowered = compiled.lowered_name(&name).ok_or("it has no lowered name")?;
        let function = Module::load(&context, &compiled)?.function(lowered)?;
        let (stream, parameters) = (&stream, [y.address().to_le_bytes()]);
        // SAFETY: the kernel takes one pointer, and the job launches only grids that cover `y` exactly.
        Ok(move |grid: Grid| Ok(unsafe { function.launch(stream, grid, 0, &parameters) }?))
    })
    .compare_with_default(&y, Element::F32);

    let job = cuda::job(&context, Program::cuda(SOURCE, "square"), space, runner)?.unguarded();
    let outcome = Tuner::new(TunerCache::for_user()).tune(job)?;
    println!("the best is {}, after {} launches", outcome.configuration, outcome.launches);
    Ok(())
}
