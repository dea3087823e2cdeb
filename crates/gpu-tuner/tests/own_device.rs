//! A tuning in the background through wgpu, beside an application's device.

use std::error::Error;
use std::time::Duration;

use gpu_tuner::cache::Origin;
use gpu_tuner::wgpu31::{self, PassRunner};
use gpu_tuner::{
    BackgroundTuning, Configuration, Launch, Program, Space, Status, Tuner, TunerCache,
};

/// A runner whose pass does nothing, and whose `MODE` says how its build goes wrong.
fn runner(device: &wgpu::Device, queue: &wgpu::Queue) -> PassRunner<'static, ()> {
    let own_device = device.clone();
    let build = move |configuration: &Configuration| -> Result<(), Box<dyn Error>> {
        match configuration.params.text("MODE") {
            Some("error") => return Err("no such variant".into()),
            Some("invalid") => {
                let source = wgpu::ShaderSource::Wgsl("not WGSL".into());
                let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
                drop(own_device.create_shader_module(descriptor));
            }
            Some("loss") => own_device.destroy(),
            _ => {}
        }
        Ok(())
    };
    PassRunner::try_new(device, queue, build, |_, ()| {})
}

fn checked(device: &wgpu::Device, queue: &wgpu::Queue) -> PassRunner<'static, ()> {
    runner(device, queue).with_verify(|_| Ok(()))
}

/// Tunes to the end, while the application's device goes on working.
fn tune(
    modes: [&str; 3],
    make: fn(&wgpu::Device, &wgpu::Queue) -> PassRunner<'static, ()>,
) -> BackgroundTuning {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let launch = Launch::of_groups([1]).with_workgroup([1]);
    let space = Space::builder().param("MODE", modes).launch(launch).build().unwrap();
    let runner = wgpu31::on_own_device(&instance, &device, make);
    let job = wgpu31::job(&adapter, &device, Program::opaque("", "k"), space, runner);
    let tuner = Tuner::new(TunerCache::in_memory()).budget(Duration::from_secs(10));
    let tuning = tuner.tune_in_background(job).unwrap();

    let gpu = wgpu31::Gpu::new(&device, &queue);
    let usage = wgpu::BufferUsages::COPY_SRC;
    let descriptor =
        wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false };
    let buffer = device.create_buffer(&descriptor);
    loop {
        let is_over = tuning.outcome().is_some();
        assert_eq!(gpu.read(&buffer), Ok(vec![0; 4]));
        if is_over {
            return tuning;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_build_that_fails_puts_only_its_configuration_out() {
    let tuning = tune(["plain", "error", "invalid"], checked);
    let outcome = tuning.outcome().unwrap().unwrap();
    let statuses: Vec<_> = outcome.trials.iter().map(|trial| trial.status).collect();
    assert_eq!(statuses, [Status::Ok, Status::Failed, Status::Failed]);
    assert!(format!("{:?}", outcome.trials).contains("no such variant"));
    assert_eq!(tuning.choice().origin, Origin::Cache);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn losing_the_tunings_device_leaves_the_application_its_own() {
    let tuning = tune(["plain", "loss", "other"], checked);
    assert_eq!(tuning.outcome().unwrap().unwrap_err().kind(), gpu_tuner::ErrorKind::Device);
    assert_eq!(tuning.choice().origin, Origin::Default);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_runner_with_no_check_is_refused() {
    let tuning = tune(["plain", "other", "third"], runner);
    let error = tuning.outcome().unwrap().unwrap_err().to_string();
    assert!(error.contains("has no check"), "{error}");
    assert_eq!(tuning.choice().origin, Origin::Default);
}
