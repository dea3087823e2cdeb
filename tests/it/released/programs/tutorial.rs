//! The programs of docs/guide/tutorial.md, with the calls that its text describes.

use std::error::Error;
use std::time::Duration;

use gpu_tuner::compare::{Comparison, Element};
use gpu_tuner::wgpu30::{self, PassRunner};
use gpu_tuner::{Configuration, Job, Space, Tuner, TunerCache};
use tuner_spec::Spec;

use ::wgpu30 as wgpu;

use super::{BUNDLE, SHADER, SPEC};

fn choose(adapter: &wgpu::Adapter, device: &wgpu::Device) -> Result<(), Box<dyn Error>> {
    let spec = Spec::parse(SPEC, "soften.toml", &[("soften.wgsl", SHADER)])?;
    let target = wgpu30::target(adapter);
    let limits = wgpu30::workgroup_limits(&device.limits());
    let cache = TunerCache::in_memory().with_bundle(BUNDLE);

    let choice = spec.choose(&cache, &target, limits)?;
    let rows: Option<u32> = choice.configuration.params.integer("ROWS");
    let [x, y, z] = spec.space().dispatch(&choice.configuration)?.groups;
    println!("ROWS is {rows:?}, in {x}×{y}×{z} workgroups, from {:?}", choice.origin);
    Ok(())
}

struct App {
    adapter: wgpu::Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
    spec: Spec,
    extent: [u32; 2],
}

impl App {
    /// The spec gives it the key that `hwid tune soften.toml` has.
    fn job(&self) -> Result<Job<PassRunner<'_, Filter>>, Box<dyn Error>> {
        // The tuner gets pictures of its own, which stay the same while the frames go on.
        let pictures = Pictures::new(&self.device, self.extent);
        pictures.draw(&self.queue, 0);
        let output = pictures.output.clone();
        let runner = PassRunner::new(
            &self.device,
            &self.queue,
            move |configuration| {
                Filter::new(&self.device, &pictures, self.spec.space(), configuration)
            },
            |pass, filter| filter.encode(pass),
        )
        .compare_with_default(&output, Comparison::of(Element::U8).within_steps(1));
        let limits = wgpu30::workgroup_limits(&self.device.limits());
        Ok(self.spec.job_with(&wgpu30::target(&self.adapter), limits, runner)?)
    }

    fn play(&self, time_left: Duration) -> Result<(), Box<dyn Error>> {
        let cache = TunerCache::for_user().with_bundle(BUNDLE);
        let mut tuning = Tuner::new(cache).start(self.job()?);
        let default = self.spec.default_configuration()?;
        let choice = tuning.choice(&default);
        println!("{} from {:?}", choice.configuration, choice.origin);
        if let Some(outcome) = tuning.step(time_left)? {
            println!("tuned with {} launches", outcome.launches);
        }
        Ok(())
    }
}

/// Has the signatures of the application's own textures.
struct Pictures {
    output: wgpu::Texture,
}

impl Pictures {
    fn new(_: &wgpu::Device, _: [u32; 2]) -> Self {
        unreachable!("this program is only compiled")
    }

    fn draw(&self, _: &wgpu::Queue, _: u32) {}
}

/// Has the signatures of the application's own pipeline.
struct Filter;

impl Filter {
    fn new(_: &wgpu::Device, _: &Pictures, _: &Space, _: &Configuration) -> Self {
        Self
    }

    fn encode(&self, _: &mut wgpu::ComputePass<'_>) {}
}
