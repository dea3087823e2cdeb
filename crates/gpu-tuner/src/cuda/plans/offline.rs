//! Compiles a plan's configurations with no GPU, to show what each would need.

use crate::{Builds, Error, ErrorKind, Failure, Options, Strategy};
use hwid_core::Configuration;
use hwid_cuda::{Architecture, Nvrtc};
use serde::{Deserialize, Serialize};

use super::compiler::{CudaCompiler, CudaKernel};
use super::{fit, sizes};
use crate::c::{Build, Inquiry, Order, Recipe, Recipes, positions_for, usages};
use crate::plan::Plan;
use crate::plan::{Contents, Element};
use crate::run::Refusal;

/// What a configuration needs. Of several steps, each figure is the largest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Needs {
    /// The registers of each thread.
    pub registers: u32,
    /// The bytes that a thread's code stores to memory for want of registers.
    pub spill_store_bytes: u32,
    /// The bytes that it loads back.
    pub spill_load_bytes: u32,
    /// The bytes of a thread's stack frame, which holds its spills and local arrays.
    pub stack_bytes: u32,
    /// The bytes of a block's shared memory, static and dynamic together.
    pub shared_bytes: u64,
}

/// The size of the space, and the configurations that `options` allow, with the default first.
pub fn configurations_to_compile(
    plan: &Plan,
    options: &Options,
) -> Result<(usize, impl Iterator<Item = Configuration> + use<>), Error> {
    let recipes = Recipes::new(plan).map_err(|causes| Refusal::from(causes).about(plan))?;
    let mut space = plan.space.clone();
    let mut sizes = Vec::new();
    if space.searches_size() {
        space = space.with_preferred_size(sizes::usual(plan));
        if !recipes.tuned.ignores_size(plan) {
            sizes = sizes::common(plan);
        }
    }
    let grid = space.enumerate(&sizes);
    let grid = grid.map_err(|error| Error::caused_by(ErrorKind::Space, &plan.name, error))?;

    let mut indices: Vec<_> = (0..grid.len()).collect();
    let count = options.evaluations.unwrap_or(usize::MAX);
    // There are no times for a model to learn from, and the first few in order are all alike.
    let is_in_order = match options.strategy {
        Strategy::Random => false,
        Strategy::Exhaustive => true,
        _ => count >= grid.len(),
    };
    if !is_in_order {
        fastrand::Rng::with_seed(options.seed).shuffle(&mut indices);
    }
    if let Some(default) = grid.defaults().next() {
        indices.retain(|&index| index != default);
        indices.insert(0, default);
    }
    Ok((grid.len(), indices.into_iter().take(count).map(move |index| grid.configuration(index))))
}

/// Compiles one configuration after another, and starts on the next ones meanwhile.
pub struct OfflineCompiler {
    plan: Plan,
    recipes: Recipes,
    compiler: CudaCompiler,
    builds: Builds<Order, Build<CudaKernel>>,
    /// What was built last. The next configuration may differ only in what the source never sees.
    latest: Option<Order>,
    pub name: String,
}

impl OfflineCompiler {
    pub fn new(plan: Plan, architecture: Architecture) -> Result<Self, Refusal> {
        let nvrtc = Nvrtc::find(architecture, None)?;
        let recipes = Recipes::new(&plan)?;
        let compiler =
            CudaCompiler::new(&plan, nvrtc, architecture).map_err(|cause| vec![cause])?;
        let (name, own, recipe) = (compiler.name(), compiler.clone(), recipes.tuned.clone());
        let compile = move |order: &Order| own.build(&*recipe.for_order(order)?, order);
        let builds = Builds::new(crate::spare_cores(), compile);
        Ok(Self { plan, recipes, compiler, builds, latest: None, name })
    }

    /// The type that the kernels of `configuration` give each argument.
    pub fn read_types(
        &self,
        configuration: &Configuration,
    ) -> Result<Vec<Option<Element>>, Failure> {
        let compile = &|recipe: &Recipe, order: &Order| self.compiler.build(recipe, order);
        let inquiry = Inquiry { plan: &self.plan, compile, required_size: &|_| None };
        let kernels = inquiry.interfaces(&self.recipes, configuration)?;
        self.plan.types_in(&kernels).map_err(Failure::Fatal)
    }

    pub fn compile(
        &mut self,
        configuration: &Configuration,
        upcoming: &[Configuration],
    ) -> Result<Needs, String> {
        let (plan, size) = (&self.plan, configuration.workgroup_size);
        if !sizes::ANY_GPU.allows(size) {
            return Err(format!("no GPU has blocks of {size}"));
        }
        let order = self.recipes.tuned.order(plan, configuration)?;
        if let Some(earlier) =
            self.latest.replace(order.clone()).filter(|earlier| *earlier != order)
        {
            self.builds.release(&earlier);
        }
        let possible = upcoming.iter().filter(|each| sizes::ANY_GPU.allows(each.workgroup_size));
        let orders = possible.filter_map(|each| self.recipes.tuned.order(plan, each).ok());
        self.builds.start_ahead(orders.filter(|each| *each != order));
        let build = self.builds.get(&order)?;
        usages(plan, build)?;

        let arguments = plan.arguments_at(configuration)?;
        let mut needs = Needs::default();
        for (step, kernel) in build.kernels() {
            let launch = &plan.steps[step].launch;
            let positions = &positions_for(plan, kernel, Some(step))?;
            let own_size =
                launch.workgroup_size(configuration).map_err(|error| error.to_string())?;
            fit::check(plan, kernel, positions, configuration, own_size)?;
            let own = kernel.resources().ok_or("the compiler gave no figures")?;
            let of_step = positions.iter().map(|&position| &arguments[position]);
            let dynamic = of_step.filter(|each| matches!(each.contents, Contents::Local));
            let shared =
                dynamic.map(|each| each.bytes()).sum::<u64>() + u64::from(own.shared_bytes);
            needs.registers = needs.registers.max(own.registers);
            needs.spill_store_bytes = needs.spill_store_bytes.max(own.spill_store_bytes);
            needs.spill_load_bytes = needs.spill_load_bytes.max(own.spill_load_bytes);
            needs.stack_bytes = needs.stack_bytes.max(own.stack_bytes);
            needs.shared_bytes = needs.shared_bytes.max(shared);
        }
        Ok(needs)
    }
}

impl std::fmt::Debug for OfflineCompiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OfflineCompiler").field("name", &self.name).finish_non_exhaustive()
    }
}
