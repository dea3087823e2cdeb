//! Runs a plan's kernels on a [`Device`].

mod launch_cost;
mod subjects;

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Duration;

use crate::queue::{NdRange, QueueTimer, Reset};
use crate::{Builds, Failure, Setup};
use hwid_core::{Configuration, WorkgroupSize};
use subjects::{fewest_like, kernels_of};
use tuner_cache::Timer;

use super::arguments::{Aftermath, Arguments};
use super::{Build, Device, Inquiry, Order, Recipes};
use crate::plan::{Interface, Plan};
use crate::run::{Backend, Facts, Outputs, Outside, Role, Subject, out_of_bounds};
use crate::run::{Integers, Substitutes};
use hwid_process::worker::announce;

pub(crate) struct CBackend<D: Device> {
    plan: Plan,
    recipes: Recipes,
    is_gpu: bool,
    launch_cost: Option<Duration>,
    notes: Vec<String>,
    integers: Integers,
    open_device: Box<dyn Fn() -> Result<D, String> + Send>,
    open: Option<Open<D>>,
}

struct Open<D: Device> {
    builds: Builds<Order, Build<D::Kernel>>,
    /// The order of each configuration that is built and not released.
    in_use: HashMap<Configuration, Order>,
    reference: Option<Build<D::Kernel>>,
    /// `None` until a build has shown what the kernel takes.
    arguments: Option<Arguments<D>>,
    launcher: QueueTimer,
    /// It is dropped last, after all that was made on it.
    device: D,
}

#[derive(Clone, Copy)]
enum Purpose<'a> {
    /// One launch from these inputs, whose results will be read.
    Check(&'a Substitutes, Outside),
    /// So many launches, timed by this clock.
    Sample(u32, Timer),
}

impl<D: Device> Open<D> {
    /// The failure of a call that the driver refused, which may be because the context is dead.
    fn refused(&mut self, cause: String) -> Failure {
        self.launcher.blame(self.device.queue(), Failure::Failed(cause))
    }
}

fn not_open() -> Failure {
    Failure::Fatal("the device is not open".into())
}

impl<D: Device> CBackend<D> {
    /// `open_device` is called when the first kernel is needed, and again after the device is lost.
    pub(crate) fn new(
        plan: &Plan,
        facts: &Facts,
        recipes: Recipes,
        notes: Vec<String>,
        open_device: impl Fn() -> Result<D, String> + Send + 'static,
    ) -> Self {
        let is_gpu = !facts.target.is_software();
        let open_device = Box::new(open_device);
        let integers = Integers::default();
        Self {
            plan: plan.clone(),
            recipes,
            is_gpu,
            launch_cost: None,
            notes,
            integers,
            open_device,
            open: None,
        }
    }

    /// On a CPU device, threads that compile would take the cores that are being timed.
    fn builders(&self) -> usize {
        if self.is_gpu { crate::spare_cores() } else { 0 }
    }

    fn open_context(&self) -> Result<Open<D>, Failure> {
        let device = (self.open_device)()
            .map_err(|cause| Failure::Fatal(format!("cannot open the device: {cause}")))?;
        let (recipe, compile) = (self.recipes.tuned.clone(), device.compiler());
        Ok(Open {
            builds: Builds::new(self.builders(), move |order| {
                compile(&*recipe.for_order(order)?, order)
            }),
            in_use: HashMap::new(),
            reference: None,
            arguments: None,
            launcher: QueueTimer::default(),
            device,
        })
    }

    /// Whether every configuration has the same build.
    fn has_one_build(&self) -> bool {
        !self.plan.space.has_params() && self.recipes.tuned.ignores_size(&self.plan)
    }

    fn order(&self, configuration: &Configuration) -> Result<Order, Failure> {
        self.recipes.tuned.order(&self.plan, configuration).map_err(Failure::Failed)
    }

    fn build_reference(&mut self, subject: Subject) -> Result<(), Failure> {
        let configuration = self.configuration_of(subject);
        let (plan, open) = (&self.plan, self.open.as_mut().ok_or_else(not_open)?);
        let (Some(recipe), None) = (&self.recipes.reference, &open.reference) else {
            return Ok(());
        };
        let order = recipe.order_of_reference(plan, &configuration).map_err(Failure::Failed)?;
        let build = open.device.compiler()(recipe, &order).map_err(|cause| open.refused(cause))?;
        let arguments = open.arguments.as_ref().ok_or_else(not_open)?;
        let kernels = kernels_of(plan, &build, subject, &configuration).map_err(Failure::Failed)?;
        for (kernel, positions) in kernels {
            arguments.check_fit(plan, kernel, &positions).map_err(Failure::Failed)?;
        }
        open.reference = Some(build);
        Ok(())
    }

    /// Builds any configuration, to learn the kernel's arguments from, and returns it. Without a
    /// default, some sizes may not build.
    fn first_build(&mut self, default: Option<&Configuration>) -> Result<Configuration, Failure> {
        let usual = [[1, 1, 1], [16, 16, 1], [64, 1, 1]].into_iter().filter_map(WorkgroupSize::new);
        let choices: Vec<Configuration> = match (default, self.plan.space.listed_sizes()) {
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

    fn launch(
        &mut self,
        subject: Subject,
        ranges: &[NdRange],
        purpose: Purpose,
    ) -> Result<Duration, Failure> {
        let configuration = self.configuration_of(subject);
        let (plan, order) = (&self.plan, self.order(&configuration));
        let Open { builds, reference, arguments, launcher, device, .. } =
            self.open.as_mut().ok_or_else(not_open)?;
        let (arguments, queue) = (arguments.as_mut().ok_or_else(not_open)?, device.queue());
        let build = match subject {
            Subject::Reference(_) => reference.as_ref().ok_or_else(not_open)?,
            _ => builds.get(&order?)?,
        };
        let mut refused = |cause: String| launcher.blame(queue, Failure::Failed(cause));
        arguments.update(plan, &configuration, queue).map_err(&mut refused)?;
        let inputs = match purpose {
            Purpose::Check(inputs, _) => inputs,
            Purpose::Sample(..) => Substitutes::NONE,
        };
        let mut bound = Vec::new();
        let kernels = kernels_of(plan, build, subject, &configuration).map_err(Failure::Failed)?;
        for (&(kernel, ref positions), &range) in kernels.iter().zip(ranges) {
            D::check_fit(plan, kernel, positions, &configuration, range)
                .map_err(Failure::Failed)?;
            let values = arguments
                .values(plan, &configuration, positions, inputs)
                .map_err(Failure::Failed)?;
            bound.push(device.bind(kernel, &values, Some(range)).map_err(&mut refused)?);
        }
        let steps: Vec<_> =
            bound.iter().map(|kernel| &**kernel).zip(ranges.iter().copied()).collect();

        let (repeats, timer, has_reset) = match purpose {
            Purpose::Check(inputs, outside) => {
                arguments.restore(queue, inputs, outside).map_err(refused)?;
                (1, Timer::Wall, false)
            }
            Purpose::Sample(repeats, timer) => {
                arguments.return_to_usual(queue).map_err(refused)?;
                (repeats, timer, arguments.has_reset())
            }
        };
        let waits_to_reset = arguments.waits_to_reset();
        let mut reset = || arguments.reset(queue);
        let reset = match (has_reset, waits_to_reset) {
            (false, _) => Reset::None,
            (true, false) => Reset::Queued(&mut reset),
            (true, true) => Reset::Blocking(&mut reset),
        };
        // SAFETY: the arguments are bound and alive, and whoever made this back end vouched for the
        // kernel.
        let time = unsafe { launcher.time(queue, &steps, repeats, timer, reset) }?;
        if matches!(purpose, Purpose::Check(..)) {
            for (kernel, _) in kernels {
                device.check_leaves_no_state(kernel).map_err(Failure::Failed)?;
            }
        }
        Ok(time)
    }
}

impl<D: Device> Backend for CBackend<D> {
    fn open(&mut self, default: Option<&Configuration>) -> Result<(Setup, Vec<Role>), Failure> {
        if self.open.is_none() {
            announce("opening the device");
            self.open = Some(self.open_context()?);
        }
        let built = self.first_build(default)?;
        let (has_one_build, builders) = (self.has_one_build(), self.builders());
        let (plan, open) = (&self.plan, self.open.as_mut().ok_or_else(not_open)?);
        let build = open.builds.get(&open.in_use[&built])?;
        let kernels =
            kernels_of(plan, build, Subject::Tuned(&built), &built).map_err(Failure::Failed)?;
        let (kernel, _) = kernels[plan.main_step()];
        let arguments = match open.arguments.take() {
            Some(arguments) => arguments,
            None => Arguments::new(plan, &built, &open.device, build, self.integers)
                .map_err(Failure::Fatal)?,
        };
        let arguments = open.arguments.insert(arguments);
        let roles = arguments.roles();

        let silent = |cause| Failure::Fatal(format!("the device does not answer: {cause}"));
        let mut setup = open.device.setup(kernel).map_err(silent)?;
        setup.notes.extend_from_slice(&self.notes);
        if self.is_gpu && self.launch_cost.is_none() {
            // Without a measurement, the search assumes a usual cost.
            self.launch_cost =
                launch_cost::measure(&open.device, plan.language(), arguments.has_reset()).ok();
        }
        setup.launch_cost = self.launch_cost;
        setup.l2 = Some(plan.l2);
        if plan.verifies
            && let Some(position) = arguments.unguarded_output()
        {
            setup.notes.push(format!(
                "{} leaves no room on the device to catch writes out of its bounds",
                plan.label_of(position)
            ));
        }
        if !has_one_build {
            // Those hold for this one build only.
            (setup.limits, setup.required_size) = (None, None);
        }
        setup.builders = if has_one_build { 0 } else { builders };
        setup.has_automatic_size = D::CHOOSES_SIZE
            && has_one_build
            && setup.required_size.is_none()
            && plan.space.fixed_invocations().is_some()
            && plan.steps.len() == 1
            && plan.arguments.iter().all(|argument| argument.is_fixed());
        Ok((setup, roles))
    }

    fn interfaces(&mut self, configuration: &Configuration) -> Result<Vec<Interface>, Failure> {
        announce("opening the device");
        let Open { device, .. } = &self.open_context()?;
        announce("building");
        let required_size = &|kernel: &D::Kernel| device.setup(kernel).ok()?.required_size;
        let inquiry = Inquiry { plan: &self.plan, compile: &*device.compiler(), required_size };
        inquiry.interfaces(&self.recipes, configuration)
    }

    fn close(&mut self) {
        self.open = None;
    }

    fn choose_integers(&mut self, integers: Integers) {
        self.integers = integers;
        if let Some(open) = &mut self.open {
            open.arguments = None;
        }
    }

    fn build(&mut self, subject: Subject) -> Result<(), Failure> {
        if let Subject::Reference(_) = subject {
            return self.build_reference(subject);
        }
        let configuration = self.configuration_of(subject);
        let order = self.order(&configuration)?;
        let (plan, open) = (&self.plan, self.open.as_mut().ok_or_else(not_open)?);
        open.in_use.insert(configuration.clone(), order.clone());
        let build = open.builds.get(&order).map_err(String::from);
        let found =
            build.and_then(|build| kernels_of(plan, build, subject, &configuration).map(drop));
        found.map_err(|cause| open.refused(cause))
    }

    fn build_ahead(&mut self, upcoming: &[Configuration]) {
        let orders: Vec<_> = upcoming.iter().filter_map(|each| self.order(each).ok()).collect();
        if let Some(open) = &mut self.open {
            open.builds.start_ahead(orders);
        }
    }

    fn release(&mut self, configuration: &Configuration) {
        let has_one_build = self.has_one_build();
        let Some(open) = &mut self.open else { return };
        if let Some(order) = open.in_use.remove(configuration)
            && !has_one_build
            && !open.in_use.values().any(|other| *other == order)
        {
            open.builds.release(&order);
        }
    }

    fn initial_contents(&self, index: usize) -> Result<Cow<'_, [u8]>, Failure> {
        let arguments = self.open.as_ref().and_then(|open| open.arguments.as_ref());
        Ok(arguments.ok_or_else(not_open)?.initial_contents(index).into())
    }

    /// Every buffer is read, because `const` can be cast away.
    fn run(
        &mut self,
        subject: Subject,
        inputs: &Substitutes,
        outside: Outside,
    ) -> Result<Outputs, Failure> {
        let ranges = self.ranges_of(subject).map_err(Failure::Failed)?;
        let positions = self.positions_of(subject).map_err(Failure::Failed)?;
        loop {
            self.launch(subject, &ranges, Purpose::Check(inputs, outside))?;
            let open = self.open.as_mut().ok_or_else(not_open)?;
            let arguments = open.arguments.as_mut().ok_or_else(not_open)?;
            let aftermath = arguments
                .inspect(open.device.queue(), &positions, inputs, outside)
                .map_err(|error| {
                    Failure::Crashed(format!(
                        "the device failed while its output was read: {error}"
                    ))
                })?;
            match aftermath {
                Aftermath::Outputs(outputs) => {
                    if let Subject::Tuned(configuration) = subject {
                        arguments.check_lengths(&self.plan, configuration, inputs, &outputs)?;
                    }
                    return Ok(outputs);
                }
                Aftermath::StrayWrite(position, index) => {
                    return Err(out_of_bounds(&self.plan, position, index));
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
