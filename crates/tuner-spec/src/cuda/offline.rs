//! Compiles a spec's configurations with no GPU, to show what each would need.

use gpu_tuner::{Builds, Error, ErrorKind, Options, Status, Strategy};
use hwid_core::{Configuration, Params, WorkgroupSize};
use hwid_cuda::{Architecture, Nvrtc};
use serde::{Deserialize, Serialize};

use super::compiler::{CudaCompiler, CudaKernel};
use super::{fit, sizes};
use crate::Spec;
use crate::c::{Build, Order, Recipe, Recipes, usages};
use crate::spec::{Contents, Step};

/// The result of [`Workers::compile_for`](crate::Workers::compile_for). It is one element of the array
/// that `hwid tune --compile-for … --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CompileReport {
    /// The spec's path.
    pub spec: String,
    /// The spec's `[problem]`.
    pub problem: Params,
    /// What it was compiled for.
    pub architecture: Architecture,
    /// Such as `NVRTC 12.9`.
    pub compiler: String,
    /// How many configurations meet the restrictions.
    pub space: u64,
    /// In the order compiled, with the default first.
    pub trials: Vec<CompiledTrial>,
}

/// One configuration of a [`CompileReport`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CompiledTrial {
    /// Its parameters.
    pub params: Params,
    /// The size of its block.
    pub workgroup_size: WorkgroupSize,
    /// [`Status::Ok`] if it compiled, and takes the spec's arguments.
    pub status: Status,
    /// `None` unless it is `Ok`.
    #[serde(flatten)]
    pub needs: Option<Needs>,
    /// Why it is not, such as the compiler's first error.
    pub detail: Option<String>,
}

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

impl CompileReport {
    pub(crate) fn new(
        spec: &Spec,
        architecture: Architecture,
        compiler: String,
        space: usize,
    ) -> Self {
        let (problem, spec) = (spec.space().problem().clone(), spec.outline().name().into());
        Self { spec, problem, architecture, compiler, space: space as u64, trials: Vec::new() }
    }

    pub(crate) fn add(
        &mut self,
        configuration: Configuration,
        result: Result<Needs, (Status, String)>,
    ) {
        let Configuration { workgroup_size, params } = configuration;
        let (status, needs, detail) = match result {
            Ok(needs) => (Status::Ok, Some(needs), None),
            Err((status, detail)) => (status, None, Some(hwid_core::text::excerpt(&detail, 1000))),
        };
        self.trials.push(CompiledTrial { params, workgroup_size, status, needs, detail });
    }
}

/// The size of the space, and the configurations that `options` allow, with the default first.
pub(crate) fn configurations_to_compile(
    spec: &Spec,
    options: &Options,
) -> Result<(usize, impl Iterator<Item = Configuration> + use<>), Error> {
    let recipes = Recipes::new(spec).map_err(|causes| spec.errors(&causes))?;
    let mut space = spec.space().clone();
    let mut sizes = Vec::new();
    if space.searches_size() {
        space = space.with_preferred_size(sizes::usual(spec));
        if !recipes.tuned.ignores_size(spec) {
            sizes = sizes::common(spec);
        }
    }
    let grid = space.enumerate(&sizes);
    let grid =
        grid.map_err(|error| Error::caused_by(ErrorKind::Space, spec.outline().name(), error))?;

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

/// A worker's side of it.
pub(crate) struct OfflineCompiler {
    spec: Spec,
    recipe: Recipe,
    builds: Builds<Order, Build<CudaKernel>>,
    /// What was built last. The next configuration may differ only in what the source never sees.
    latest: Option<Order>,
    pub name: String,
}

impl OfflineCompiler {
    pub(crate) fn new(
        spec: Spec,
        nvrtc: Nvrtc,
        architecture: Architecture,
    ) -> Result<Self, Vec<String>> {
        let recipe = Recipes::new(&spec)?.tuned;
        let compiler =
            CudaCompiler::new(&spec, nvrtc, architecture).map_err(|cause| vec![cause])?;
        let (name, own_recipe) = (compiler.name(), recipe.clone());
        let builds =
            Builds::new(gpu_tuner::spare_cores(), move |order| compiler.build(&own_recipe, order));
        Ok(Self { spec, recipe, builds, latest: None, name })
    }

    pub(crate) fn compile(
        &mut self,
        configuration: &Configuration,
        upcoming: &[Configuration],
    ) -> Result<Needs, String> {
        let (spec, size) = (&self.spec, configuration.workgroup_size);
        if !sizes::ANY_GPU.allows(size) {
            return Err(format!("no GPU has blocks of {size}"));
        }
        let order = self.recipe.order(spec, configuration)?;
        if let Some(earlier) =
            self.latest.replace(order.clone()).filter(|earlier| *earlier != order)
        {
            self.builds.release(&earlier);
        }
        let possible = upcoming.iter().filter(|each| sizes::ANY_GPU.allows(each.workgroup_size));
        let orders = possible.filter_map(|each| self.recipe.order(spec, each).ok());
        self.builds.start_ahead(orders.filter(|each| *each != order));
        let build = self.builds.get(&order)?;
        usages(spec, build)?;

        let arguments = spec.arguments_at(configuration)?;
        let mut needs = Needs::default();
        for (step, kernel) in build.kernels() {
            let Step { launch, arguments: positions, .. } = &spec.steps[step];
            let own_size =
                launch.workgroup_size(configuration).map_err(|error| error.to_string())?;
            fit::check(spec, kernel, positions, configuration, own_size)?;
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
