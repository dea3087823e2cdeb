//! Softens a moving picture, frame by frame, and saves the last frame.
//!
//! - `soften [OUT.png]` uses the bundle that is built into it. On a device that the bundle lacks, it
//!   starts with the default, and tunes in the background.
//! - `soften tune tuned.toml` tunes ahead of time, and adds this device to that bundle.

mod filter;

use std::error::Error;
use std::fs::File;
use std::time::{Duration, Instant};

use filter::{Filter, Pictures, SHADER};
use gpu_tuner::cache::Bundle;
use gpu_tuner::compare::{Comparison, Element};
use gpu_tuner::wgpu30::{self, Gpu, PassRunner};
use gpu_tuner::{Executor, Job, Tuner, TunerCache};
use tuner_spec::Spec;

const SPEC: &str = include_str!("../soften.toml");
const BUNDLE: &str = include_str!("../tuned.toml");
const FRAME: Duration = Duration::from_micros(16_667);
const FRAMES_ONCE_TUNED: u32 = 60;

struct App {
    instance: wgpu::Instance,
    adapter: wgpu::Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
    spec: Spec,
    extent: [u32; 2],
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["tune", bundle] => App::new()?.tune_ahead(bundle),
        [] => App::new()?.play("softened.png"),
        [picture] if picture.ends_with(".png") => App::new()?.play(picture),
        _ => Err("usage: soften [OUT.png], or soften tune BUNDLE".into()),
    }
}

impl App {
    fn new() -> Result<Self, Box<dyn Error>> {
        let instance = wgpu::Instance::default();
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        // Like most applications, it asks for no more than the default limits.
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let spec = Spec::parse(SPEC, "soften.toml", &[("soften.wgsl", SHADER)])?;
        let [width, height, _] = spec.space().fixed_size().ok_or("the spec has no fixed size")?;
        Ok(Self { instance, adapter, device, queue, spec, extent: [width, height] })
    }

    /// The spec gives it the key that `hwid tune soften.toml` has.
    fn job(&self) -> Result<Job<impl Executor + Send + use<>>, Box<dyn Error>> {
        let (space, extent) = (self.spec.space().clone(), self.extent);
        let runner = wgpu30::on_own_device(&self.instance, &self.device, move |device, queue| {
            let pictures = Pictures::new(device, extent);
            pictures.draw(queue, 0);
            let (output, own_device) = (pictures.output.clone(), device.clone());
            let build = move |each: &_| Filter::new(&own_device, &pictures, &space, each);
            PassRunner::try_new(device, queue, build, |pass, filter| filter.encode(pass))
                .compare_with_default(&output, Comparison::of(Element::U8).within_steps(1))
        });
        let limits = wgpu30::workgroup_limits(&self.device.limits());
        Ok(self.spec.job_with(&wgpu30::target(&self.adapter), limits, runner)?)
    }

    fn tune_ahead(&self, path: &str) -> Result<(), Box<dyn Error>> {
        let cache = TunerCache::in_memory();
        let outcome = Tuner::new(&cache).tune(self.job()?)?;
        let tuned = cache.export()?;
        Bundle::update_file(path, |bundle| bundle.merge(tuned))?;
        println!("added {} to {path}; build again to ship it", outcome.configuration);
        Ok(())
    }

    fn play(&self, path: &str) -> Result<(), Box<dyn Error>> {
        let cache = TunerCache::for_user().with_bundle(BUNDLE);
        let tuning = Tuner::new(cache).tune_in_background(self.job()?)?;
        let pictures = Pictures::new(&self.device, self.extent);
        let gpu = Gpu::new(&self.device, &self.queue);

        let mut in_use = None;
        let (mut frame, mut frames_left) = (0, FRAMES_ONCE_TUNED);
        while frames_left > 0 {
            let start = Instant::now();
            let choice = tuning.choice();
            if in_use.as_ref().is_none_or(|(used, _)| *used != choice) {
                println!("frame {frame}: {} from {:?}", choice.configuration, choice.origin);
                let filter =
                    Filter::new(&self.device, &pictures, self.spec.space(), &choice.configuration)?;
                in_use = Some((choice, filter));
            }
            if let Some((_, filter)) = &in_use {
                pictures.draw(&self.queue, frame);
                gpu.submit(|encoder| {
                    filter.encode(&mut encoder.begin_compute_pass(&Default::default()))
                })?;
            }
            std::thread::sleep(FRAME.saturating_sub(start.elapsed()));
            frame += 1;
            if tuning.outcome().is_some() {
                frames_left -= 1;
            }
        }
        match tuning.outcome() {
            Some(Ok(outcome)) => println!("tuned with {} launches", outcome.launches),
            // The application has worked all the same, with the default.
            Some(Err(error)) => eprintln!("not tuned: {error}"),
            None => {}
        }
        self.save(&gpu.read_resource(&(&pictures.output).into())?, path)
    }

    fn save(&self, pixels: &[u8], path: &str) -> Result<(), Box<dyn Error>> {
        let mut encoder = png::Encoder::new(File::create(path)?, self.extent[0], self.extent[1]);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels)?;
        writer.finish()?;
        println!("saved {path}");
        Ok(())
    }
}
