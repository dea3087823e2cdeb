//! A second device on the application's GPU, for a tuning that runs beside its frames.

use tuner_engine::{Depth, Reply, Task};

use super::{Gpu, wgpu};
use crate::{Executor, Failure};

/// A runner for [`Tuner::tune_in_background`](crate::Tuner::tune_in_background), which works on a
/// device of its own. That has the GPU, the features and the limits of `device`, and timestamp
/// queries if the GPU does.
///
/// `make` gets the new device and its queue. It creates there whatever the kernel binds, and
/// returns a [`PassRunner`](super::PassRunner) that has a check. It is called on the tuning's
/// thread, and only if there is something to tune, so an answer from the bundle opens nothing.
///
/// A thread that tunes on your own device does harm: your frames queue up behind its launches and
/// count in its times, your callbacks run on it when it polls, and `Surface::configure` fails if
/// it submits meanwhile.
pub fn on_own_device<R, F>(
    instance: &wgpu::Instance,
    device: &wgpu::Device,
    make: F,
) -> impl Executor + use<R, F>
where
    R: Executor,
    F: FnOnce(&wgpu::Device, &wgpu::Queue) -> R,
{
    OwnDevice { instance: instance.clone(), model: device.clone(), make: Some(make), runner: None }
}

struct OwnDevice<R, F> {
    instance: wgpu::Instance,
    /// The application's device, which is only asked what it is like.
    model: wgpu::Device,
    make: Option<F>,
    runner: Option<R>,
}

impl<R: Executor, F: FnOnce(&wgpu::Device, &wgpu::Queue) -> R> Executor for OwnDevice<R, F> {
    fn execute(&mut self, task: &Task) -> Result<Reply, Failure> {
        if let Some(make) = self.make.take() {
            let gpu = open_like(&self.instance, &self.model)?;
            let made = gpu.scoped(|| make(gpu.device(), gpu.queue()));
            let runner =
                made.map_err(|cause| Failure::Fatal(format!("making its runner: {cause}")))?;
            self.runner = Some(runner);
        }
        match &mut self.runner {
            Some(runner) if runner.checks().is_some() => runner.execute(task),
            Some(_) => Err(Failure::Fatal(
                "its runner has no check, so nothing shows that a faster configuration is right"
                    .into(),
            )),
            None => Err(Failure::Fatal("its runner could not be made".into())),
        }
    }

    /// A look-up needs this before there is a runner to ask, so the runner is held to it.
    fn checks(&self) -> Option<Depth> {
        Some(Depth::Usual)
    }
}

fn open_like(instance: &wgpu::Instance, model: &wgpu::Device) -> Result<Gpu, Failure> {
    // An adapter may open only one device, so this takes a fresh one.
    let info = model.adapter_info();
    let adapters = pollster::block_on(instance.enumerate_adapters(info.backend.into()));
    let Some(adapter) = adapters.into_iter().find(|adapter| adapter.get_info() == info) else {
        return Err(Failure::Fatal(format!("the instance does not list {}", info.name)));
    };
    // Only unsafe code may ask for an experimental feature.
    let features = model.features().difference(wgpu::Features::all_experimental_mask());
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("gpu-tuner"),
        required_features: features | (adapter.features() & wgpu::Features::TIMESTAMP_QUERY),
        required_limits: model.limits(),
        ..Default::default()
    };
    match pollster::block_on(adapter.request_device(&descriptor)) {
        Ok((device, queue)) => Ok(Gpu::new(&device, &queue)),
        Err(error) => Err(Failure::Fatal(format!("a second device cannot be opened: {error}"))),
    }
}
