//! Softens a moving picture, frame by frame, resizes it once, and saves the last frame.
//!
//! It uses the bundle that is built into it. On a device that the bundle lacks, it starts with the
//! default, and tunes in the background.

mod filter;

use std::error::Error;
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use filter::{Filter, Pictures, SHADER};
use gpu_tuner::cache::Choice;
use gpu_tuner::compare::{Comparison, Element};
use gpu_tuner::wgpu30::{self, Gpu, PassRunner};
use gpu_tuner::{Executor, Job, Params, Tuner, TunerCache};
use tuner_spec::Sweep;

const SPEC: &str = include_str!("../soften.toml");
const BUNDLE: &str = include_str!("../tuned.toml");
const FRAME: Duration = Duration::from_micros(16_667);
const FIRST_SIZE: [u32; 2] = [320, 180];
/// It stands for a window that the user has dragged to a size that nobody tuned.
const DRAGGED_SIZE: [u32; 2] = [501, 283];
const FRAMES_ONCE_RESIZED: u32 = 30;

struct App {
    instance: wgpu::Instance,
    adapter: wgpu::Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
    gpu: Gpu,
    sweep: Sweep,
    cache: Arc<TunerCache>,
}

/// All that is built for one size and one choice.
struct Scene {
    choice: Choice,
    pictures: Pictures,
    filter: Filter,
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or("softened.png".into());
    if !path.ends_with(".png") {
        return Err("usage: soften [OUT.png]".into());
    }
    App::new()?.play(&path)
}

fn problem([width, height]: [u32; 2]) -> Params {
    Params::new().with("width", width).with("height", height)
}

impl App {
    fn new() -> Result<Self, Box<dyn Error>> {
        let instance = wgpu::Instance::default();
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        // Like most applications, it asks for no more than the default limits.
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let sweep = Sweep::parse(SPEC, "soften.toml", &[("soften.wgsl", SHADER)])?;
        let cache = Arc::new(TunerCache::for_user().with_bundle(BUNDLE));
        let gpu = Gpu::new(&device, &queue);
        Ok(Self { instance, adapter, device, queue, gpu, sweep, cache })
    }

    /// The spec gives it the key that `hwid tune soften.toml` has at this size.
    fn job(&self, size: [u32; 2]) -> Result<Job<impl Executor + Send + use<>>, Box<dyn Error>> {
        let spec = self.sweep.spec(&problem(size))?;
        let space = spec.space().clone();
        let runner = wgpu30::on_own_device(&self.instance, &self.device, move |device, queue| {
            let pictures = Pictures::new(device, size);
            pictures.draw(queue, 0);
            let (output, own_device) = (pictures.output.clone(), device.clone());
            let build = move |each: &_| {
                Ok(Filter::new(&own_device, &pictures, each, space.dispatch(each)?.groups))
            };
            PassRunner::try_new(device, queue, build, |pass, filter| filter.encode(pass))
                .compare_with_default(&output, Comparison::of(Element::U8).within_steps(1))
        });
        let limits = wgpu30::workgroup_limits(&self.device.limits());
        Ok(spec.job_with(&wgpu30::target(&self.adapter), limits, runner)?)
    }

    fn choose(&self, size: [u32; 2]) -> Result<Choice, Box<dyn Error>> {
        let limits = wgpu30::workgroup_limits(&self.device.limits());
        Ok(self.sweep.choose(
            &self.cache,
            &wgpu30::target(&self.adapter),
            limits,
            &problem(size),
        )?)
    }

    fn play(&self, path: &str) -> Result<(), Box<dyn Error>> {
        let tuning = Tuner::new(self.cache.clone()).tune_in_background(self.job(FIRST_SIZE)?)?;
        let mut scene = self.scene(FIRST_SIZE, tuning.choice())?;
        let mut frame = 0;
        let outcome = loop {
            // The outcome is read first, so that the last frame is drawn with the final choice.
            let (outcome, choice) = (tuning.outcome(), tuning.choice());
            if choice != scene.choice {
                scene = self.scene(FIRST_SIZE, choice)?;
            }
            self.draw(&scene, frame)?;
            frame += 1;
            if let Some(outcome) = outcome {
                break outcome;
            }
        };
        match outcome {
            Ok(outcome) => println!("tuned with {} launches", outcome.launches),
            // The application has worked all the same, with the default.
            Err(error) => eprintln!("not tuned: {error}"),
        }

        let resized = self.scene(DRAGGED_SIZE, self.choose(DRAGGED_SIZE)?)?;
        for frame in frame..frame + FRAMES_ONCE_RESIZED {
            self.draw(&resized, frame)?;
        }
        save(&self.gpu.read_resource(&(&resized.pictures.output).into())?, DRAGGED_SIZE, path)
    }

    fn scene(&self, size: [u32; 2], choice: Choice) -> Result<Scene, Box<dyn Error>> {
        println!("{}×{}: {} from {:?}", size[0], size[1], choice.configuration, choice.origin);
        let pictures = Pictures::new(&self.device, size);
        let groups = choice.groups.ok_or("the spec dispatches nothing")?;
        let filter = Filter::new(&self.device, &pictures, &choice.configuration, groups);
        Ok(Scene { choice, pictures, filter })
    }

    fn draw(&self, scene: &Scene, frame: u32) -> Result<(), Box<dyn Error>> {
        let start = Instant::now();
        scene.pictures.draw(&self.queue, frame);
        self.gpu.submit(|encoder| {
            scene.filter.encode(&mut encoder.begin_compute_pass(&Default::default()))
        })?;
        std::thread::sleep(FRAME.saturating_sub(start.elapsed()));
        Ok(())
    }
}

fn save(pixels: &[u8], [width, height]: [u32; 2], path: &str) -> Result<(), Box<dyn Error>> {
    let mut encoder = png::Encoder::new(File::create(path)?, width, height);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    println!("saved {path}");
    Ok(())
}
