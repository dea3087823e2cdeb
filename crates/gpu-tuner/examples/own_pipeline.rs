//! An application that tunes its own pipeline on its own device, a little in each frame, and uses
//! the cache's instant answer meanwhile.
//!
//! `cargo run -p gpu-tuner --features wgpu --example own_pipeline`
#![allow(clippy::print_stdout)]

use std::sync::Arc;
use std::time::Duration;

use gpu_tuner::wgpu31::{self, PassRunner};
use gpu_tuner::{
    Configuration, Launch, Params, Program, Runner, Session, Space, Tuner, TunerCache,
    WorkgroupSize,
};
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

/// The session borrows nothing, so it can live beside the cache and move between threads.
struct App {
    tuning: Session<Box<dyn Runner + Send>, Arc<TunerCache>>,
    default: Configuration,
}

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
) -> Built {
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
    let dispatch = space.dispatch(configuration).expect("it is one of the space's configurations");
    Built { pipeline, bindings, groups: dispatch.groups[0] }
}

fn runner(device: &wgpu::Device, queue: &wgpu::Queue, space: &Space) -> Box<dyn Runner + Send> {
    let squares = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::from(COUNT) * 4,
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let (own_device, space) = (device.clone(), space.clone());
    let [to_bind, to_clear, to_read] = [squares.clone(), squares.clone(), squares];
    let runner = PassRunner::new(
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
    Box::new(runner.with_verify(move |gpu| {
        let right: Vec<u8> = (0..COUNT).flat_map(|n| (n * n).to_le_bytes()).collect();
        if gpu.read(&to_read)? == right { Ok(()) } else { Err("a square is wrong".into()) }
    }))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapter = wgpu31::adapters().into_iter().next().ok_or("no wgpu adapter")?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let space = Space::builder()
        .problem("n", COUNT)
        .param("WG", [64, 128, 256])
        .param("EACH", [1, 4, 16])
        .launch(Launch::over(["n"]).with_workgroup(["WG"]).with_per_item(["EACH"]))
        .build()?;

    let runner = runner(&device, &queue, &space);
    let job = wgpu31::job(&adapter, &device, Program::wgsl(SHADER, "main"), space, runner);
    let mut app = App {
        tuning: Tuner::new(Arc::new(TunerCache::for_user())).start(job),
        default: Configuration {
            workgroup_size: WorkgroupSize::try_from([64, 1, 1])?,
            params: Params::new().with("WG", 64).with("EACH", 1),
        },
    };

    println!("first frame: {}", app.tuning.choice(&app.default).configuration);
    let mut frames = 1;
    while app.tuning.step(Duration::from_millis(4))?.is_none() {
        // Draw here, with app.tuning.choice(&app.default).
        frames += 1;
    }
    println!("frame {frames}: {}", app.tuning.choice(&app.default).configuration);
    Ok(())
}
