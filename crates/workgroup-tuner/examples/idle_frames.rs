//! An application that tunes its own pipeline on its own device, a little in each frame, and uses
//! the cache's instant answer meanwhile.
//!
//! `cargo run -p workgroup-tuner --features wgpu --example idle_frames`
#![allow(clippy::print_stdout)]

use std::time::Duration;

use wgpu::BufferUsages;
use workgroup_tuner::cache::{Program, StaticProgramShape, TunerCache, WorkgroupSize};
use workgroup_tuner::{Job, Tuner, wgpu31};

const SHADER: &str = "
    override WG: u32 = 64;
    @group(0) @binding(0) var<storage, read_write> squares: array<u32>;

    @compute @workgroup_size(WG)
    fn main(@builtin(global_invocation_id) id: vec3<u32>) {
        if id.x < arrayLength(&squares) { squares[id.x] += id.x * id.x; }
    }";
const ITEMS: [u32; 3] = [50_000, 1, 1];
const DEFAULT: WorkgroupSize = WorkgroupSize::new([64, 1, 1]).unwrap();

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapter = wgpu31::adapters().into_iter().next().ok_or("no wgpu adapter")?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    let squares = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::from(ITEMS[0]) * 4,
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });

    let build = |size: WorkgroupSize| {
        let constants = &[("WG", size.get()[0].into())];
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                ..Default::default()
            },
            cache: None,
        });
        let entries = &[wgpu::BindGroupEntry { binding: 0, resource: squares.as_entire_binding() }];
        let layout = &pipeline.get_bind_group_layout(0);
        (
            pipeline,
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
        )
    };
    let runner =
        wgpu31::PassRunner::new(&device, &queue, build, |pass, (pipeline, group), size| {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(size.groups(ITEMS)[0], 1, 1);
        })
        .with_reset(|encoder| encoder.clear_buffer(&squares, 0, None))
        .with_verify(|| {
            let right: Vec<u8> = (0..ITEMS[0]).flat_map(|n| (n * n).to_le_bytes()).collect();
            let found = wgpu31::read_buffer(&device, &queue, &squares)?;
            if found == right { Ok(()) } else { Err("a square is wrong".into()) }
        });

    let cache = TunerCache::for_user();
    let query = wgpu31::query(
        &adapter,
        &device,
        &Program::wgsl(SHADER, "main"),
        StaticProgramShape::new(ITEMS),
    );
    let mut session = Tuner::new(&cache).start(Job::new(query, runner).with_default(DEFAULT));
    println!("first frame: {:?}", session.answer(DEFAULT));
    let mut frames = 1;
    while session.step(Duration::from_millis(4))?.is_none() {
        // Draw here, with session.answer(DEFAULT).size.
        frames += 1;
    }
    println!("frame {frames}: {:?}", session.answer(DEFAULT));
    Ok(())
}
