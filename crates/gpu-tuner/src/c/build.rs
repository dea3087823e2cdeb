//! What a compiler is given for one configuration, and what it gives back.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use hwid_core::Configuration;

use super::kernel_tuner;
use super::macros::{self, Macros};
use super::redefinitions::{BuiltFor, Redefinitions};
use crate::plan::{Language, Plan};
use crate::plan::{Source, as_code};

/// What goes into every build of one source.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub source: String,
    pub options: String,
    /// The `symbol` of each argument that this source mentions.
    pub symbols: Vec<String>,
    /// The macros that it expects because it was written for Kernel Tuner.
    expected_macros: Vec<&'static str>,
    redefinitions: Redefinitions,
    /// What follows the source.
    epilogue: String,
    /// Set if each order has a source of its own.
    printing: Option<Arc<Printing>>,
}

/// What it takes to make the recipe for another text.
struct Printing {
    plan: Plan,
    source: Source,
    built_for: BuiltFor,
}

#[derive(Clone)]
pub(crate) struct Recipes {
    pub tuned: Recipe,
    pub reference: Option<Recipe>,
}

/// What differs between builds. Configurations with the same order share one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Order {
    pub macros: Macros,
    /// For each step, the entry points to build.
    pub entries: Vec<Vec<String>>,
    /// The file with what a preprocessor has printed for it.
    pub printed: Option<PathBuf>,
}

impl Recipes {
    /// The error has every fault.
    pub(crate) fn new(plan: &Plan) -> Result<Self, Vec<String>> {
        let mut faults = macros::find_overridden_options(plan);
        let entries: Result<Vec<_>, _> =
            plan.steps.iter().map(|step| plan.entries_of(step)).collect();
        let tuned = entries
            .and_then(|entries| Recipe::new(plan, &plan.source, &entries.concat(), BuiltFor::Each));
        let tuned = tuned.map_err(|cause| faults.push(cause)).ok();
        let mut reference = None;
        if let Some(own) = &plan.reference {
            let entry = own.entry().map_err(|cause| format!("[reference]: {cause}"));
            let recipe =
                entry.and_then(|entry| Recipe::new(plan, &own.source, &[entry], BuiltFor::One));
            reference = recipe.map_err(|cause| faults.push(cause)).ok();
        }
        match tuned {
            Some(tuned) if faults.is_empty() => Ok(Self { tuned, reference }),
            _ => Err(faults),
        }
    }
}

impl Recipe {
    fn new(
        plan: &Plan,
        source: &Source,
        entries: &[String],
        built_for: BuiltFor,
    ) -> Result<Self, String> {
        if source.text.contains('\0') || entries.iter().any(|entry| entry.contains('\0')) {
            return Err(format!("{} or `entry` holds a NUL character", source.name()));
        }
        let (mut symbols, mut expected_macros) = (Vec::new(), Vec::new());
        if source.language == Language::Cuda {
            symbols = plan.symbols_in(source);
            expected_macros = plan.expected_macros(source);
        }
        let redefinitions = Redefinitions::new(plan, source, built_for);
        let printing = || Printing { plan: plan.clone(), source: source.clone(), built_for };
        Ok(Self {
            source: source.text.clone(),
            options: plan.compiler_options.clone(),
            symbols,
            expected_macros,
            redefinitions,
            epilogue: String::new(),
            printing: source.preprocessor.as_ref().map(|_| Arc::new(printing())),
        })
    }

    /// The recipe to give a compiler with `order`.
    pub(crate) fn for_order(&self, order: &Order) -> Result<Cow<'_, Self>, String> {
        let (Some(printing), Some(file)) = (&self.printing, &order.printed) else {
            return Ok(Cow::Borrowed(self));
        };
        let Printing { plan, source, built_for } = &**printing;
        Self::new(plan, &source.with_text_of(file)?, &[], *built_for).map(Cow::Owned)
    }

    pub(super) fn followed_by(self, epilogue: String) -> Self {
        Self { epilogue, ..self }
    }

    /// What the compiler is given for `order`. It does not build if the source overrides a macro.
    pub(crate) fn text(&self, order: &Order) -> String {
        self.redefinitions.text_with(&order.macros) + &self.epilogue
    }

    /// Which line overrides a macro, if that is why the compiler wrote this `log`.
    pub(crate) fn explain(&self, log: &str) -> Option<String> {
        self.redefinitions.explain(log)
    }

    /// Whether every configuration gives it the same macros, although its size may differ.
    pub(crate) fn ignores_size(&self, plan: &Plan) -> bool {
        plan.size_defines.is_empty()
            && !plan.has_size_in_constants()
            && !kernel_tuner::follow_the_launch(&self.expected_macros)
    }

    /// The order for the tuned kernels of `configuration`.
    ///
    /// OpenCL compiles all kernels of a source anyway, so its variants share a build. In CUDA, naming
    /// a variant instantiates it, and fails if an `#if` has left it out.
    pub(crate) fn order(
        &self,
        plan: &Plan,
        configuration: &Configuration,
    ) -> Result<Order, String> {
        let mut entries = Vec::new();
        for step in &plan.steps {
            entries.push(match plan.language() {
                Language::Cuda => vec![plan.entry_of(step, configuration)?],
                _ => plan.entries_of(step)?,
            });
        }
        self.order_of(plan, configuration, entries)
    }

    /// The order for the reference, which has the parameters of `default`.
    pub(super) fn order_of_reference(
        &self,
        plan: &Plan,
        default: &Configuration,
    ) -> Result<Order, String> {
        let reference = plan.reference.as_ref().ok_or("there is no reference")?;
        let workgroup_size = reference.workgroup.unwrap_or(default.workgroup_size);
        let own = Configuration { workgroup_size, params: default.params.clone() };
        let order = self.order_of(plan, &own, vec![vec![reference.entry()?]])?;
        // The recipe has the default's source already.
        Ok(Order { printed: None, ..order })
    }

    /// `entries` are those of each step.
    fn order_of(
        &self,
        plan: &Plan,
        configuration: &Configuration,
        entries: Vec<Vec<String>>,
    ) -> Result<Order, String> {
        let printed = match &self.printing {
            Some(printing) => printing.source.file_of(configuration)?,
            None => None,
        };
        Ok(Order { macros: self.macros(plan, configuration)?, entries, printed })
    }

    fn macros(&self, plan: &Plan, configuration: &Configuration) -> Result<Macros, String> {
        let mut macros = Macros::default();
        for (name, length) in plan.size_defines.iter().zip(configuration.workgroup_size.get()) {
            macros.add(name, length);
        }
        for setting in plan.settings(configuration)? {
            macros.add(&setting.name, as_code(&setting.value));
        }
        for name in &self.expected_macros {
            macros.add(name, kernel_tuner::value(name, plan, configuration)?);
        }
        Ok(macros)
    }
}

/// For each step, a kernel of each entry point that was ordered. Steps share none, because an OpenCL
/// kernel holds its arguments. A variant may be missing, as an `#if` can leave it out.
pub(crate) struct Build<Kernel>(Vec<BTreeMap<String, Result<Kernel, String>>>);

impl<Kernel> Build<Kernel> {
    /// `find` gives the kernel of one entry point.
    pub(crate) fn new(order: &Order, find: impl Fn(&str) -> Result<Kernel, String>) -> Self {
        let of_step = |entries: &Vec<String>| {
            entries.iter().map(|entry| (entry.clone(), find(entry))).collect()
        };
        Self(order.entries.iter().map(of_step).collect())
    }

    pub(super) fn kernel(&self, step: usize, entry: &str) -> Result<&Kernel, String> {
        match self.0[step].get(entry) {
            Some(Ok(kernel)) => Ok(kernel),
            Some(Err(cause)) => Err(cause.clone()),
            None => Err(format!("`{entry}` is not among its entry points")),
        }
    }

    /// Each kernel that there is, after the position of its step.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = (usize, &Kernel)> {
        let steps = self.0.iter().enumerate();
        steps.flat_map(|(step, kernels)| {
            kernels.values().flatten().map(move |kernel| (step, kernel))
        })
    }
}
