//! An application that has no spec, and tunes its own pipeline in the background on its first run.
//!
//! `cargo run -p gpu-tuner --features wgpu --example own_pipeline`
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::time::Duration;

use gpu_tuner::wgpu31::{self, PassRunner};
use gpu_tuner::{Configuration, Launch, Program, Space, Tuner, TunerCache};
use wgpu::BufferUsages;

const SHADER: &str = "
    override WG: u32;
    override EACH: u32;
    @group(0) @binding(0) var<storage, read_write> squares: array<u32>;

    @compute @workgroup_size(WG)
    fn main(@builtin(global_invocation_id) id: vec3<u32>) {
        let end = min((id.x + 1) * EACH, arrayLength(&squares));
        for (var n = id.x * EACH; n < end; n++) { squares[n] += n * n; }
    }";
const COUNT: u32 = 50_000;

/// All that one dispatch needs.
struct Built {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    groups: u32,
}

fn build(
    device: &wgpu::Device,
    squares: &wgpu::Buffer,
    space: &Space,
    configuration: &Configuration,
) -> Result<Built, Box<dyn Error>> {
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    let values = configuration.params.iter();
    let constants: Vec<_> =
        values.filter_map(|(name, value)| Some((name, value.as_f64()?))).collect();
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &constants,
            ..Default::default()
        },
        cache: None,
    });
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource: squares.as_entire_binding() }],
    });
    Ok(Built { pipeline, bindings, groups: space.dispatch(configuration)?.groups[0] })
}

fn runner(device: &wgpu::Device, queue: &wgpu::Queue, space: Space) -> PassRunner<'static, Built> {
    let squares = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::from(COUNT) * 4,
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let own_device = device.clone();
    let [to_bind, to_clear, to_read] = [squares.clone(), squares.clone(), squares];
    let runner = PassRunner::try_new(
        device,
        queue,
        move |configuration| build(&own_device, &to_bind, &space, configuration),
        |pass, built| {
            pass.set_pipeline(&built.pipeline);
            pass.set_bind_group(0, &built.bindings, &[]);
            pass.dispatch_workgroups(built.groups, 1, 1);
        },
    );
    let runner = runner.with_reset(move |encoder| encoder.clear_buffer(&to_clear, 0, None));
    runner.with_verify(move |gpu| {
        let right: Vec<u8> = (0..COUNT).flat_map(|n| (n * n).to_le_bytes()).collect();
        if gpu.read(&to_read)? == right { Ok(()) } else { Err("a square is wrong".into()) }
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, _queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let space = Space::builder()
        .problem("n", COUNT)
        .param("WG", [64, 128, 256])
        .param("EACH", [1, 4, 16])
        .launch(Launch::over(["n"]).with_workgroup(["WG"]).with_per_item(["EACH"]))
        .build()?;

    let runners_space = space.clone();
    let runner = wgpu31::on_own_device(&instance, &device, |device, queue| {
        runner(device, queue, runners_space)
    });
    let job = wgpu31::job(&adapter, &device, Program::wgsl(SHADER, "main"), space, runner);
    let tuning = Tuner::new(TunerCache::for_user()).tune_in_background(job)?;

    println!("first frame: {}", tuning.choice().configuration);
    let mut frames = 1;
    while tuning.outcome().is_none() {
        // Draw here, with tuning.choice().
        std::thread::sleep(Duration::from_millis(16));
        frames += 1;
    }
    if let Some(Err(error)) = tuning.outcome() {
        println!("not tuned: {error}");
    }
    println!("frame {frames}: {}", tuning.choice().configuration);
    Ok(())
}
