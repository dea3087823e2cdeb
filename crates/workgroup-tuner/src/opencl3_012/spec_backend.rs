//! Runs a spec's OpenCL C in a context of its own.

use std::collections::hash_map::{Entry, HashMap};
use std::time::Duration;

use hwid_core::text::memory;
use opencl_info::OpenCLDevice;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::kernel::Kernel;
use tuner_cache::{Timer, WorkgroupSize};

use super::arguments::{self, DeviceBuffer, Held};
use super::build::Recipe;
use super::launch::{self, Range};
use crate::spec::{Backend, Contents, Outputs, Role};
use crate::{Failure, Job, Language, Setup, Spec, TuneError, candidates};

/// Each process that precompiles holds a copy of the data.
const MAX_PRECOMPILED_BYTES: u64 = 256 << 20;

/// A job that tunes an OpenCL spec on `device`. It builds nothing unless the cache misses.
///
/// # Errors
///
/// [`TuneError::Spec`] if a header cannot be followed, or the arguments or the default size are
/// past the device's limits.
///
/// # Safety
///
/// The kernel must stay within the arguments that the spec gives it, at every size that the spec
/// allows.
pub unsafe fn spec_job(spec: &Spec, device: &Device) -> Result<Job<'static>, TuneError> {
    let make = || {
        spec.check_language(Language::OpenCL)?;
        let info = super::describe(device)?;
        check_memory(
            spec,
            &info.device,
            device.max_mem_alloc_size().map_err(|error| error.to_string())?,
        )?;
        let (recipe, kernel) = Recipe::new(spec)?;
        let backend = SpecBackend {
            device: *device,
            recipe,
            range: Range { items: spec.items, dimensions: spec.dimensions },
            open: None,
        };
        spec.job(kernel, &info.target(), info.workgroup_limits(), backend)
    };
    make().map_err(|cause| spec.error(cause))
}

/// Launches every `shares`th candidate once, from the last but `share`, and keeps no result.
///
/// PoCL compiles a kernel anew for each size, on one core, into a cache on disk. So other processes
/// can call this while one tunes, which then finds its later sizes compiled. End them once it has
/// tried every size, before they disturb its timings. It does nothing for a spec with more than
/// 256 MiB of data, and leaves errors to the process that tunes.
///
/// # Safety
///
/// As for [`spec_job`].
#[doc(hidden)]
pub unsafe fn precompile(spec: &Spec, device: &Device, share: usize, shares: usize) {
    let bytes = spec.arguments.iter().map(|argument| argument.bytes()).fold(0, u64::saturating_add);
    if bytes > MAX_PRECOMPILED_BYTES {
        return;
    }
    // SAFETY: the caller vouches for the kernel.
    let job = unsafe { spec_job(&spec.without_verifying(), device) };
    if let Ok(mut job) = job
        && let Ok(setup) = job.runner.set_up()
    {
        let runnable = candidates::list(&job, &setup, &[])
            .into_iter()
            .filter(|(_, obstacle)| obstacle.is_none());
        for (size, _) in runnable.rev().skip(share).step_by(shares.max(1)) {
            let _ = job.runner.check(size);
        }
    }
}

fn check_memory(spec: &Spec, device: &OpenCLDevice, largest_buffer: u64) -> Result<(), String> {
    let sizes = |is_local| {
        spec.arguments
            .iter()
            .filter(move |a| matches!(a.contents, Contents::Local) == is_local)
            .map(|a| a.bytes())
    };
    let needs = [
        (
            "its arguments need",
            sizes(false).fold(0, u64::saturating_add),
            device.global_memory_size,
        ),
        ("its largest argument needs", sizes(false).max().unwrap_or(0), largest_buffer),
        (
            "its `local_bytes` need",
            sizes(true).fold(0, u64::saturating_add),
            device.local_memory_size,
        ),
    ];
    match needs.into_iter().find(|(_, need, limit)| need > limit) {
        Some((what, need, limit)) => Err(format!(
            "{what} {} of memory, past the device's limit of {}",
            memory(need),
            memory(limit)
        )),
        None => Ok(()),
    }
}

struct SpecBackend {
    device: Device,
    recipe: Recipe,
    range: Range,
    open: Option<Open>,
}

struct Open {
    /// By size if the size is compiled in, and else just one under `None`.
    kernels: HashMap<Option<WorkgroupSize>, Kernel>,
    arguments: Vec<Held>,
    queue: CommandQueue,
    context: Context,
}

fn buffer(argument: &mut Held) -> Option<&mut DeviceBuffer> {
    if let Held::Buffer(buffer) = argument { Some(buffer) } else { None }
}

impl SpecBackend {
    fn build_key(&self, size: Option<WorkgroupSize>) -> Option<WorkgroupSize> {
        size.filter(|_| !self.recipe.size_defines.is_empty())
    }

    /// Any build, to learn the kernel's parameters from. Without a default, some sizes may not
    /// build.
    fn first_build(
        &self,
        context: &Context,
        spec: &Spec,
        default: Option<WorkgroupSize>,
    ) -> Result<(Option<WorkgroupSize>, Kernel), String> {
        let build = |size| {
            self.recipe
                .build(context, self.build_key(size))
                .map(|kernel| (self.build_key(size), kernel))
        };
        if default.is_some() || self.recipe.size_defines.is_empty() {
            return build(default);
        }
        let usual = || {
            [[1, 1, 1], [16, 16, 1], [64, 1, 1]]
                .into_iter()
                .filter_map(WorkgroupSize::new)
                .collect()
        };
        let sizes: Vec<_> = spec.candidates.clone().unwrap_or_else(usual);
        sizes
            .iter()
            .find_map(|&size| build(Some(size)).ok())
            .map_or_else(|| build(sizes.first().copied()), Ok)
    }

    fn launch(
        &mut self,
        size: Option<WorkgroupSize>,
        timing: (u32, Timer),
        restores: fn(&DeviceBuffer) -> bool,
    ) -> Result<(Duration, &mut Open), Failure> {
        let key = self.build_key(size);
        let open = self.open.as_mut().ok_or(Failure::Failed("the device is not open".into()))?;
        let kernel = match open.kernels.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let kernel = self.recipe.build(&open.context, key).map_err(Failure::Failed)?;
                arguments::bind(&kernel, &open.arguments).map_err(Failure::Failed)?;
                entry.insert(kernel)
            }
        };
        // Some drivers abort on too much local memory, rather than refuse the launch.
        if let (Ok(need), Ok(limit)) =
            (kernel.get_local_mem_size(self.device.id()), self.device.local_mem_size())
            && need > limit
        {
            return Err(Failure::Failed(format!(
                "it needs {} of local memory, past the device's {}",
                memory(need),
                memory(limit)
            )));
        }
        let mut reset = || {
            open.arguments
                .iter_mut()
                .filter_map(buffer)
                .filter(|b| restores(b))
                .try_for_each(|b| b.restore(&open.queue))
        };
        // SAFETY: the arguments are bound and alive, and the caller of `spec_job` vouched for the
        // kernel.
        let time =
            unsafe { launch::time(&open.queue, kernel, (self.range, size), timing, &mut reset) }?;
        Ok((time, open))
    }
}

impl Backend for SpecBackend {
    fn open(
        &mut self,
        spec: &Spec,
        default: Option<WorkgroupSize>,
        initial: &dyn Fn(usize) -> Result<Vec<u8>, String>,
    ) -> Result<(Setup, Vec<Role>), String> {
        let refused = |error| format!("cannot open the device: {error}");
        let context = Context::from_device(&self.device).map_err(refused)?;
        // The newer call is missing from OpenCL 1.2, which is all that macOS has.
        #[allow(deprecated)]
        let queue =
            CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE).map_err(refused)?;
        let is_size_compiled_in = !self.recipe.size_defines.is_empty();
        let (key, kernel) = self.first_build(&context, spec, default)?;
        let roles = (0..)
            .zip(&spec.arguments)
            .map(|(index, argument)| arguments::role(&kernel, index, argument))
            .collect();
        let arguments = arguments::hold(&context, &kernel, &spec.arguments, initial)?;
        arguments::bind(&kernel, &arguments)?;
        let mut setup = launch::setup(&queue, &kernel).map_err(refused)?;
        if is_size_compiled_in {
            // Those held for this one build only.
            (setup.limits, setup.required_size) = (None, None);
        }
        setup.has_automatic_size = !is_size_compiled_in && setup.required_size.is_none();
        self.open =
            Some(Open { kernels: HashMap::from([(key, kernel)]), arguments, queue, context });
        Ok((setup, roles))
    }

    /// Every buffer is restored and read, because `const` can be cast away.
    fn run(&mut self, size: Option<WorkgroupSize>) -> Result<Outputs, Failure> {
        let (_, open) = self.launch(size, (1, Timer::Wall), |_| true)?;
        let read = |argument| buffer(argument).map(|buffer| buffer.read(&open.queue)).transpose();
        open.arguments.iter_mut().map(read).collect::<Result<_, _>>().map_err(launch::failed)
    }

    fn time(
        &mut self,
        size: Option<WorkgroupSize>,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        Ok(self.launch(size, (repeats, timer), |buffer| buffer.is_written)?.0)
    }
}
