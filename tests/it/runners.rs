//! The runners on a caller's own device, queue and kernel.

use std::ptr;
use std::sync::Mutex;

use gpu_tuner::{
    Configuration, ErrorKind, Launch, Program, Space, Status, Timer, Tuner, TunerCache,
    WorkgroupSize, opencl3_012, wgpu31,
};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

fn size(x: u32, y: u32) -> WorkgroupSize {
    WorkgroupSize::new([x, y, 1]).unwrap()
}

fn status_of(outcome: &gpu_tuner::Outcome, size: WorkgroupSize) -> Status {
    let mut trials = outcome.trials.iter().chain(&outcome.untried);
    trials.find(|trial| trial.configuration.workgroup_size == size).unwrap().status
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_texture_on_a_device_with_default_limits_and_no_timestamps() {
    let adapter = wgpu31::adapters().remove(0);
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 64, height: 64, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R32Uint,
        usage: wgpu::TextureUsages::STORAGE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let view = texture.create_view(&Default::default());
    let source = |size: WorkgroupSize| {
        let [x, y, _] = size.get();
        let body = if x == 4 { "not WGSL" } else { "textureStore(image, id.xy, vec4(id.x));" };
        format!(
            "@group(0) @binding(0) var image: texture_storage_2d<r32uint, write>;
            @compute @workgroup_size({x}, {y}) fn main(@builtin(global_invocation_id) id: vec3u) {{ {body} }}"
        )
    };
    let build = |configuration: &Configuration| {
        let size = configuration.workgroup_size;
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source(size).into()),
        });
        let descriptor = wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        };
        let pipeline = device.create_compute_pipeline(&descriptor);
        let (layout, entries) = (
            &pipeline.get_bind_group_layout(0),
            &[wgpu::BindGroupEntry {
                binding: 0,
                resource: wgpu::BindingResource::TextureView(&view),
            }],
        );
        (
            pipeline,
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
            size.groups([64, 64, 1]),
        )
    };
    let runner =
        wgpu31::PassRunner::new(&device, &queue, build, |pass, (pipeline, group, [x, y, z])| {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(*x, *y, *z);
        });
    let program = Program::wgsl(&source(size(8, 8)), "main");
    let sizes = [size(4, 4), size(8, 8), size(32, 32)];
    let space = Space::builder().launch(Launch::over([64, 64])).sizes(sizes).build().unwrap();
    let job = wgpu31::job(&adapter, &device, program, space, runner);
    let outcome = Tuner::new(TunerCache::in_memory()).tune(job.unverified()).unwrap();
    assert_eq!(
        (outcome.configuration.workgroup_size, outcome.timer, outcome.verified),
        (size(8, 8), Timer::Wall, false)
    );
    assert_eq!(
        [size(4, 4), size(32, 32)].map(|size| status_of(&outcome, size)),
        [Status::Failed; 2]
    );
}

#[test]
#[ignore = "needs an OpenCL driver"]
#[allow(unsafe_code, deprecated)]
fn an_in_place_kernel_on_a_queue_without_profiling() {
    const SOURCE: &str = "kernel void k(global int *data) { if (get_local_id(0) < 16) data[get_global_id(0)] += 1; }";
    let device = opencl3_012::enumerate().1[0];
    let context = Context::from_device(&device).unwrap();
    let queue = CommandQueue::create_default(&context, 0).unwrap();
    let program =
        opencl3::program::Program::create_and_build_from_source(&context, SOURCE, "").unwrap();
    let space = Space::builder().launch(Launch::over([256])).build().unwrap();
    // SAFETY: the buffer, every copy and the launch all have 256 elements, and every copy blocks.
    let outcome = unsafe {
        let buffer = Buffer::<i32>::create(&context, CL_MEM_READ_WRITE, 256, ptr::null_mut());
        let data = Mutex::new(buffer.unwrap());
        let build = |_: &Configuration| {
            let kernel = Kernel::create(&program, "k")?;
            kernel.set_arg(0, &data.lock().unwrap().get())?;
            Ok(kernel)
        };
        let runner = opencl3_012::KernelRunner::new(&queue, &space, build)
            .with_reset(|queue| {
                let data = &mut data.lock().unwrap();
                queue.enqueue_write_buffer(data, CL_BLOCKING, 0, &[6; 256], &[])?;
                Ok(())
            })
            .with_verify(|queue| {
                let (data, mut found) = (&data.lock().unwrap(), [0; 256]);
                queue.enqueue_read_buffer(data, CL_BLOCKING, 0, &mut found, &[])?;
                if found == [7; 256] { Ok(()) } else { Err("not all sevens".into()) }
            });
        let space = space.with_sizes([size(32, 1), size(16, 1)]);
        let job = opencl3_012::job(&device, Program::opencl(SOURCE, "k"), space, runner).unwrap();
        let job = job.unguarded();
        Tuner::new(TunerCache::in_memory()).tune(job).unwrap()
    };
    assert_eq!(
        (outcome.configuration.workgroup_size, outcome.timer, outcome.verified),
        (size(16, 1), Timer::Wall, true)
    );
    assert_eq!(status_of(&outcome, size(32, 1)), Status::WrongResult);
}

#[test]
#[ignore = "needs an OpenCL driver"]
#[allow(unsafe_code, deprecated)]
fn a_kernel_of_ones_own_is_built_for_each_configuration() {
    use gpu_tuner::opencl3_012::{KernelRunner, job};

    const SOURCE: &str = "kernel void k(global int *y) { for (int n = 0; n < min(EACH, 2); n++) y[get_global_id(0) * EACH + n] += 1; }";
    let device = opencl3_012::enumerate().1[0];
    let context = Context::from_device(&device).unwrap();
    let queue = CommandQueue::create_default(&context, 0).unwrap();
    let launch = Launch::over([256]).with_workgroup([8]).with_per_item(["EACH"]);
    let space = Space::builder().param("EACH", [4, 2, 3]).launch(launch).build().unwrap();
    // SAFETY: the buffer, every copy and every launch have 256 elements, and every copy blocks.
    let outcome = unsafe {
        let buffer = Buffer::<i32>::create(&context, CL_MEM_READ_WRITE, 256, ptr::null_mut());
        let data = Mutex::new(buffer.unwrap());
        let build = |configuration: &Configuration| {
            let options = format!("-D {}", configuration.params);
            let program = opencl3::program::Program::create_and_build_from_source(
                &context, SOURCE, &options,
            )?;
            let kernel = Kernel::create(&program, "k")?;
            kernel.set_arg(0, &data.lock().unwrap().get())?;
            Ok(kernel)
        };
        let runner = KernelRunner::new(&queue, &space, build)
            .with_reset(|queue| {
                queue.enqueue_write_buffer(
                    &mut data.lock().unwrap(),
                    CL_BLOCKING,
                    0,
                    &[6; 256],
                    &[],
                )?;
                Ok(())
            })
            .with_verify(|queue| {
                let mut found = [0; 256];
                queue.enqueue_read_buffer(
                    &data.lock().unwrap(),
                    CL_BLOCKING,
                    0,
                    &mut found,
                    &[],
                )?;
                if found == [7; 256] { Ok(()) } else { Err("not all sevens".into()) }
            });
        let job = job(&device, Program::opencl(SOURCE, "k"), space, runner).unwrap();
        Tuner::new(TunerCache::in_memory()).tune(job.unguarded()).unwrap()
    };
    let statuses: Vec<_> = outcome.trials.iter().map(|trial| trial.status.to_string()).collect();
    assert_eq!(statuses, ["wrong-result", "ok", "failed"]);
    assert_eq!(outcome.configuration.to_string(), "EACH=2 (8×1×1)");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_pass_of_ones_own_is_built_for_each_configuration() {
    use gpu_tuner::wgpu31::{PassRunner, job};

    let adapter = wgpu31::adapters().remove(0);
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let usage =
        wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 4,
        usage,
        mapped_at_creation: false,
    });
    let build = |configuration: &Configuration| {
        let source = format!(
            "@group(0) @binding(0) var<storage, read_write> y: u32; @compute @workgroup_size(1) fn k() {{ y += {}; }}",
            configuration.params.text("TERM").unwrap()
        );
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }],
        });
        (pipeline, bindings)
    };
    let runner = PassRunner::new(&device, &queue, build, |pass, (pipeline, bindings)| {
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, bindings, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    })
    .with_reset(|encoder| encoder.clear_buffer(&buffer, 0, None))
    .with_verify(|gpu| {
        if gpu.read(&buffer)? == [7, 0, 0, 0] { Ok(()) } else { Err("not 7".into()) }
    });

    let builder = Space::builder().param("TERM", ["6", "3 + 4", "not WGSL"]);
    let space = builder.launch(Launch::of_groups([1]).with_workgroup([1])).build().unwrap();
    let job = job(&adapter, &device, Program::opaque("", "k"), space, runner);
    let outcome = Tuner::new(TunerCache::in_memory()).tune(job).unwrap();
    let statuses: Vec<_> = outcome.trials.iter().map(|trial| trial.status.to_string()).collect();
    assert_eq!(statuses, ["wrong-result", "ok", "failed"]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_lost_device_is_an_error_and_no_verdict_on_later_configurations() {
    use gpu_tuner::wgpu31::{PassRunner, job};

    let adapter = wgpu31::adapters().remove(0);
    let folder = tempfile::tempdir().unwrap();
    let tune = || {
        let (device, queue) =
            pollster::block_on(adapter.request_device(&Default::default())).unwrap();
        let build = |configuration: &Configuration| configuration.params.integer("MODE");
        let runner = PassRunner::new(&device, &queue, build, |_, &mode| {
            if mode == Some(1) {
                device.destroy();
            }
        });
        let builder = Space::builder().param("MODE", [0, 1, 2]);
        let space = builder.launch(Launch::of_groups([1]).with_workgroup([1])).build().unwrap();
        let job = job(&adapter, &device, Program::opaque("", "k"), space, runner).unverified();
        Tuner::new(TunerCache::open(folder.path())).tune(job)
    };
    let error = tune().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device, "{error}");

    // On a new device, the journal spares the search that one configuration.
    let outcome = tune().unwrap();
    let statuses: Vec<_> = outcome.trials.iter().map(|trial| trial.status.to_string()).collect();
    assert_eq!(statuses, ["ok", "crashed", "ok"]);
}
