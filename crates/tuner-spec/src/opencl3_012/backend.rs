//! Runs a spec's OpenCL C in a context of its own.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use gpu_tuner::opencl3_012::{Launcher, NdRange, Owned, Reset, kernel_setup};
use gpu_tuner::{Builds, Failure, Setup};
use hwid_core::text::memory;
use hwid_core::{Configuration, WorkgroupSize};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use tuner_cache::Timer;

use super::arguments::{Aftermath, Arguments};
use super::buffer::Allocator;
use super::build::{Build, Recipe, macros};
use crate::Spec;
use crate::process::announce;
use crate::run::{Backend, Facts, Outputs, Role, Subject, out_of_bounds};
use crate::spec::{Extent, Step};

/// PoCL compiles one version of a kernel for ranges whose axes are all below this, and another for
/// the rest.
const LARGE_RANGE: u32 = 65536;

pub(super) struct OpenClBackend {
    spec: Spec,
    device: Device,
    recipe: Recipe,
    reference_recipe: Option<Recipe>,
    builders: usize,
    notes: Vec<String>,
    open: Option<Open>,
}

struct Open {
    /// By their macros.
    builds: Builds<String, Build>,
    /// The macros of each configuration that is built and not released.
    in_use: HashMap<Configuration, String>,
    reference: Option<Build>,
    /// `None` until a build has shown what the kernel takes.
    arguments: Option<Arguments>,
    launcher: Launcher,
    queue: Owned<CommandQueue>,
    context: Arc<Owned<Context>>,
}

#[derive(Clone, Copy)]
enum Purpose {
    /// One launch, whose results will be read.
    Check,
    /// So many launches, timed by this clock.
    Sample(u32, Timer),
}

impl Open {
    /// The failure of a call that the driver refused, which may be because the context is dead.
    fn refused(&mut self, cause: impl ToString) -> Failure {
        self.launcher.blame(&self.queue, Failure::Failed(cause.to_string()))
    }
}

fn silent(error: ClError) -> Failure {
    Failure::Fatal(format!("the device does not answer: {error}"))
}

fn not_open() -> Failure {
    Failure::Fatal("the device is not open".into())
}

impl OpenClBackend {
    pub(super) fn new(
        spec: &Spec,
        device: Device,
        facts: &Facts,
        recipe: Recipe,
        reference_recipe: Option<Recipe>,
        notes: Vec<String>,
    ) -> Self {
        // On a CPU device, threads that compile would take the cores that are being timed.
        let builders = if facts.target.is_software() { 0 } else { gpu_tuner::spare_cores() };
        Self { spec: spec.clone(), device, recipe, reference_recipe, builders, notes, open: None }
    }

    fn open_context(&self) -> Result<Open, Failure> {
        let refused = |error| Failure::Fatal(format!("cannot open the device: {error}"));
        let context = Arc::new(Owned::new(Context::from_device(&self.device).map_err(refused)?));
        // The newer call is missing from OpenCL 1.2, which is all that macOS has.
        #[allow(deprecated)]
        let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)
            .map(Owned::new)
            .map_err(refused)?;
        let (recipe, own_context) = (self.recipe.clone(), context.clone());
        let builds =
            Builds::new(self.builders, move |macros: &String| recipe.build(&own_context, macros));
        Ok(Open {
            builds,
            in_use: HashMap::new(),
            reference: None,
            arguments: None,
            launcher: Launcher::default(),
            queue,
            context,
        })
    }

    /// Whether every configuration has the same build.
    fn has_one_build(&self) -> bool {
        let spec = &self.spec;
        !spec.space().has_params() && spec.size_defines.is_empty() && !spec.has_size_in_constants()
    }

    /// Builds any configuration, to learn the kernel's arguments from, and returns it. Without a
    /// default, some sizes may not build.
    fn first_build(&mut self, default: Option<&Configuration>) -> Result<Configuration, Failure> {
        let usual = [[1, 1, 1], [16, 16, 1], [64, 1, 1]].into_iter().filter_map(WorkgroupSize::new);
        let choices: Vec<Configuration> = match (default, self.spec.space().listed_sizes()) {
            (Some(default), _) => vec![default.clone()],
            (None, Some(sizes)) => sizes.iter().map(|&size| size.into()).collect(),
            (None, None) => usual.map(Into::into).collect(),
        };
        let mut first_failure = None;
        for configuration in choices {
            announce("building");
            match self.build(Subject::Tuned(&configuration)) {
                Ok(()) => return Ok(configuration),
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        Err(first_failure.unwrap_or_else(not_open))
    }

    /// The configuration whose values the macros and arguments of `subject` get.
    fn configuration_of(&self, subject: Subject) -> Configuration {
        let mut configuration = match subject {
            Subject::Tuned(given) | Subject::Reference(Some(given)) => given.clone(),
            Subject::Automatic | Subject::Reference(None) => WorkgroupSize::ONE.into(),
        };
        if let (Subject::Reference(_), Some(reference)) = (subject, &self.spec.reference) {
            configuration.workgroup_size =
                reference.workgroup.unwrap_or(configuration.workgroup_size);
        }
        configuration
    }

    /// The range of each step.
    fn ranges_of(&self, subject: Subject) -> Result<Vec<NdRange>, String> {
        let space = self.spec.space();
        match subject {
            Subject::Tuned(configuration) => self.tuned_ranges(configuration, |groups, _| groups),
            Subject::Automatic => {
                let items = space.fixed_invocations().ok_or("the driver cannot choose a size")?;
                Ok(vec![NdRange::automatic(items, space.dimensions())])
            }
            Subject::Reference(_) => {
                Ok(vec![self.range_of_reference(subject).ok_or("there is no reference")??])
            }
        }
    }

    /// `adjust` gets each step's workgroups and their size, and returns those to launch.
    fn tuned_ranges(
        &self,
        configuration: &Configuration,
        adjust: impl Fn([u32; 3], WorkgroupSize) -> [u32; 3],
    ) -> Result<Vec<NdRange>, String> {
        let mut ranges = Vec::new();
        for Step { launch, .. } in &self.spec.steps {
            let size = launch.workgroup_size(configuration).map_err(|error| error.to_string())?;
            let groups = launch.dispatch(configuration).map_err(|error| error.to_string())?.groups;
            ranges.push(NdRange::of_groups(adjust(groups, size), size, launch.dimensions()));
        }
        Ok(ranges)
    }

    fn range_of_reference(&self, subject: Subject) -> Option<Result<NdRange, String>> {
        let (reference, open) = (self.spec.reference.as_ref()?, self.open.as_ref()?);
        let required = kernel_setup(&open.queue, open.reference.as_ref()?.kernels().next()?.1)
            .ok()?
            .required_size;
        let size = match (reference.workgroup.or(required), reference.extent) {
            (Some(size), _) => size,
            (None, Extent::Items(items)) if self.spec.size_defines.is_empty() => {
                return Some(Ok(NdRange::automatic(items, reference.dimensions)));
            }
            (None, _) => self.configuration_of(subject).workgroup_size,
        };
        let groups = reference.groups(size);
        Some(groups.map(|groups| NdRange::of_groups(groups, size, reference.dimensions)))
    }

    /// The position among the spec's arguments of each one that `subject` takes.
    fn positions_of(&self, subject: Subject) -> Vec<usize> {
        match (subject, &self.spec.reference) {
            (Subject::Reference(_), Some(reference)) => reference.arguments.clone(),
            _ => (0..self.spec.arguments.len()).collect(),
        }
    }

    fn launch(
        &mut self,
        subject: Subject,
        ranges: &[NdRange],
        purpose: Purpose,
    ) -> Result<Duration, Failure> {
        let configuration = self.configuration_of(subject);
        let Open { builds, reference, arguments, launcher, queue, .. } =
            self.open.as_mut().ok_or_else(not_open)?;
        let arguments = arguments.as_mut().ok_or_else(not_open)?;
        let build = match subject {
            Subject::Reference(_) => reference.as_ref().ok_or_else(not_open)?,
            _ => {
                let macros = macros(&self.spec, &configuration).map_err(Failure::Failed)?;
                builds.get(&macros).map_err(Failure::Failed)?
            }
        };
        let mut refused = |cause: String| launcher.blame(queue, Failure::Failed(cause));
        arguments.update(&self.spec, &configuration, queue).map_err(&mut refused)?;
        let mut steps = Vec::new();
        let kernels =
            kernels_of(&self.spec, build, subject, &configuration).map_err(Failure::Failed)?;
        for ((kernel, positions), &range) in kernels.into_iter().zip(ranges) {
            arguments.bind(kernel, positions).map_err(&mut refused)?;
            check_local_memory(kernel, self.device)?;
            steps.push((kernel, range));
        }

        let (repeats, timer, has_reset) = match purpose {
            Purpose::Check => {
                arguments.restore(queue).map_err(|error| refused(error.to_string()))?;
                (1, Timer::Wall, false)
            }
            Purpose::Sample(repeats, timer) => (repeats, timer, arguments.has_reset()),
        };
        let mut reset = || arguments.reset(queue).map_err(|error| error.to_string());
        let reset = if has_reset { Reset::Queued(&mut reset) } else { Reset::None };
        // SAFETY: the arguments are bound and alive, and whoever made this back end vouched for the
        // kernel.
        unsafe { launcher.time(queue, &steps, repeats, timer, reset) }
    }
}

/// The kernel of each step of `subject`, and the positions of its arguments among the spec's.
fn kernels_of<'a>(
    spec: &'a Spec,
    build: &'a Build,
    subject: Subject,
    configuration: &Configuration,
) -> Result<Vec<(&'a Kernel, &'a [usize])>, String> {
    if let (Subject::Reference(_), Some(reference)) = (subject, &spec.reference) {
        return Ok(vec![(build.kernel(0, &reference.entry()?)?, &reference.arguments)]);
    }
    let mut kernels = Vec::new();
    for (index, step) in spec.steps.iter().enumerate() {
        kernels.push((
            build.kernel(index, &spec.entry_of(step, configuration)?)?,
            &step.arguments[..],
        ));
    }
    Ok(kernels)
}

/// Some drivers abort on too much local memory, rather than refuse the launch.
fn check_local_memory(kernel: &Kernel, device: Device) -> Result<(), Failure> {
    match (kernel.get_local_mem_size(device.id()), device.local_mem_size()) {
        (Ok(need), Ok(limit)) if need > limit => Err(Failure::Failed(format!(
            "it needs {} of local memory, past the device's {}",
            memory(need),
            memory(limit)
        ))),
        _ => Ok(()),
    }
}

/// The fewest workgroups that PoCL compiles the same code for as for all of `groups`.
fn fewest_like(groups: [u32; 3], size: WorkgroupSize) -> [u32; 3] {
    let mut fewest = [1; 3];
    for (axis, length) in size.get().into_iter().enumerate() {
        if u64::from(groups[axis]) * u64::from(length) >= LARGE_RANGE.into() {
            fewest[axis] = LARGE_RANGE.div_ceil(length);
            break;
        }
    }
    fewest
}

impl Backend for OpenClBackend {
    fn open(&mut self, default: Option<&Configuration>) -> Result<(Setup, Vec<Role>), Failure> {
        if self.open.is_none() {
            announce("opening the device");
            self.open = Some(self.open_context()?);
        }
        let built = self.first_build(default)?;
        let has_one_build = self.has_one_build();
        let (spec, open) = (&self.spec, self.open.as_mut().ok_or_else(not_open)?);
        let build = open.builds.get(&open.in_use[&built]).map_err(Failure::Failed)?;
        let kernels =
            kernels_of(spec, build, Subject::Tuned(&built), &built).map_err(Failure::Failed)?;
        let (kernel, _) = kernels[spec.main_step()];
        let arguments = match open.arguments.take() {
            Some(arguments) => arguments,
            None => {
                let memory = self.device.global_mem_size().map_err(silent)?;
                let mut allocator = Allocator {
                    context: &open.context,
                    queue: &open.queue,
                    // The driver and the display need some of the memory too.
                    spare_bytes: (memory - memory / 8).saturating_sub(spec.data_bytes()),
                    largest_buffer: self.device.max_mem_alloc_size().map_err(silent)?,
                    alignment: self.device.mem_base_addr_align().map_err(silent)? as usize / 8,
                };
                Arguments::new(spec, &built, &mut allocator, build).map_err(Failure::Fatal)?
            }
        };
        let arguments = open.arguments.insert(arguments);
        let roles = arguments.roles();

        let mut setup = kernel_setup(&open.queue, kernel).map_err(silent)?;
        setup.notes.clone_from(&self.notes);
        if let Some(position) = arguments.unguarded_output().filter(|_| spec.verifies) {
            setup.notes.push(format!(
                "argument {} leaves no room on the device to catch writes out of its bounds",
                position + 1
            ));
        }
        if !has_one_build {
            // Those hold for this one build only.
            (setup.limits, setup.required_size) = (None, None);
        }
        setup.builders = if has_one_build { 0 } else { self.builders };
        setup.has_automatic_size = has_one_build
            && setup.required_size.is_none()
            && spec.space().fixed_invocations().is_some()
            && spec.steps.len() == 1
            && spec.arguments.iter().all(|argument| argument.is_fixed());
        Ok((setup, roles))
    }

    fn close(&mut self) {
        self.open = None;
    }

    fn build(&mut self, subject: Subject) -> Result<(), Failure> {
        let configuration = self.configuration_of(subject);
        let macros = macros(&self.spec, &configuration).map_err(Failure::Failed)?;
        let (spec, open) = (&self.spec, self.open.as_mut().ok_or_else(not_open)?);
        if let (Subject::Reference(_), Some(recipe)) = (subject, &self.reference_recipe) {
            if open.reference.is_none() {
                let build =
                    recipe.build(&open.context, &macros).map_err(|cause| open.refused(cause))?;
                let arguments = open.arguments.as_ref().ok_or_else(not_open)?;
                let kernels = kernels_of(spec, &build, subject, &configuration);
                let (kernel, positions) = kernels.map_err(Failure::Failed)?[0];
                arguments.check_fit(spec, kernel, positions).map_err(Failure::Failed)?;
                open.reference = Some(build);
            }
            return Ok(());
        }
        open.in_use.insert(configuration.clone(), macros.clone());
        let build = open.builds.get(&macros);
        let found =
            build.and_then(|build| kernels_of(spec, build, subject, &configuration).map(drop));
        found.map_err(|cause| open.refused(cause))
    }

    fn build_ahead(&mut self, upcoming: &[Configuration]) {
        let Some(open) = &mut self.open else { return };
        open.builds.start_ahead(upcoming.iter().filter_map(|each| macros(&self.spec, each).ok()));
    }

    fn release(&mut self, configuration: &Configuration) {
        let has_one_build = self.has_one_build();
        let Some(open) = &mut self.open else { return };
        if let Some(macros) = open.in_use.remove(configuration)
            && !has_one_build
            && !open.in_use.values().any(|other| *other == macros)
        {
            open.builds.release(&macros);
        }
    }

    fn initial_contents(&self, index: usize) -> Result<Cow<'_, [u8]>, Failure> {
        let arguments = self.open.as_ref().and_then(|open| open.arguments.as_ref());
        Ok(arguments.ok_or_else(not_open)?.initial_contents(index).into())
    }

    /// Every buffer is read, because `const` can be cast away.
    fn run(&mut self, subject: Subject) -> Result<Outputs, Failure> {
        let ranges = self.ranges_of(subject).map_err(Failure::Failed)?;
        let positions = self.positions_of(subject);
        loop {
            self.launch(subject, &ranges, Purpose::Check)?;
            let open = self.open.as_mut().ok_or_else(not_open)?;
            let arguments = open.arguments.as_mut().ok_or_else(not_open)?;
            let aftermath = arguments.inspect(&open.queue, &positions).map_err(|error| {
                Failure::Crashed(format!("the device failed while its output was read: {error}"))
            })?;
            match aftermath {
                Aftermath::Outputs(outputs) => {
                    if let Subject::Tuned(configuration) = subject {
                        arguments.check_lengths(&self.spec, configuration, &outputs)?;
                    }
                    return Ok(outputs);
                }
                Aftermath::StrayWrite(position, index) => {
                    return Err(out_of_bounds(&self.spec, position, index));
                }
                Aftermath::Unclear => {}
            }
        }
    }

    fn time(&mut self, subject: Subject, repeats: u32, timer: Timer) -> Result<Duration, Failure> {
        let ranges = self.ranges_of(subject).map_err(Failure::Failed)?;
        self.launch(subject, &ranges, Purpose::Sample(repeats, timer))
    }

    /// PoCL compiles for each work-group size at its first launch, so this launches the fewest
    /// groups that need the same code as the whole range.
    fn precompile(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        let ranges = self.tuned_ranges(configuration, fewest_like).map_err(Failure::Failed)?;
        self.launch(Subject::Tuned(configuration), &ranges, Purpose::Sample(1, Timer::Wall))
            .map(drop)
    }
}
