//! Asks the compiler what a kernel's parameters are called, and what numbers they hold.

use hwid_core::{Configuration, WorkgroupSize};

use super::declarations::Declarations;
use super::{Build, Kernel, Order, Parameter, Recipe, Recipes, built_in};
use crate::Failure;
use crate::plan::{Declared, Element, Interface, Language, Plan};

/// OpenCL C's types of number. A driver with no `half` or `double` lacks their vectors too.
const NUMBERS: [(&str, Option<&str>); 11] = [
    ("float", None),
    ("int", None),
    ("uint", None),
    ("char", None),
    ("uchar", None),
    ("short", None),
    ("ushort", None),
    ("long", None),
    ("ulong", None),
    ("half", Some("cl_khr_fp16")),
    ("double", Some("cl_khr_fp64")),
];

/// The positions among the plan's arguments of those that `kernel` takes, in its order. `step` is
/// `None` for the reference.
pub(crate) fn positions_for(
    plan: &Plan,
    kernel: &impl Kernel,
    step: Option<usize>,
) -> Result<Vec<usize>, String> {
    if let Some(listed) = listed_for(plan, step) {
        return Ok(listed.clone());
    }
    let signature = kernel.signature()?;
    let names: Vec<_> = signature.parameters.iter().map(|each| each.name.as_str()).collect();
    let mut positions = plan.positions_named(&signature.name, &names)?;
    positions
        .extend((0..plan.arguments.len()).filter(|&at| !plan.is_parameter(&plan.arguments[at])));
    Ok(positions)
}

/// `None` if that kernel goes by its own names.
fn listed_for(plan: &Plan, step: Option<usize>) -> Option<&Vec<usize>> {
    match step {
        Some(step) => {
            let step = &plan.steps[step];
            (!plan.is_step_by_name(step)).then_some(&step.arguments)
        }
        None => {
            let reference = plan.reference.as_ref()?;
            (!plan.is_reference_by_name(reference)).then_some(&reference.arguments)
        }
    }
}

type Compile<'a, K> = dyn Fn(&Recipe, &Order) -> Result<Build<K>, String> + 'a;

/// Builds the kernels of a plan, only to ask what they take.
pub(crate) struct Inquiry<'a, K> {
    pub plan: &'a Plan,
    pub compile: &'a Compile<'a, K>,
    /// The size that a kernel's source requires.
    pub required_size: &'a dyn Fn(&K) -> Option<WorkgroupSize>,
}

impl<K: Kernel> Inquiry<'_, K> {
    /// Those of the tuned kernels in `configuration`, and that of the reference.
    pub(crate) fn interfaces(
        &self,
        recipes: &Recipes,
        configuration: &Configuration,
    ) -> Result<Vec<Interface>, Failure> {
        let order = recipes.tuned.order(self.plan, configuration);
        let tuned = order.and_then(|order| self.read(&recipes.tuned, &order, false));
        let mut all = tuned.map_err(Failure::Failed)?;
        if let Some(recipe) = &recipes.reference {
            let order = recipe.order_of_reference(self.plan, configuration);
            let own = order.and_then(|order| self.read(recipe, &order, true));
            all.extend(
                own.map_err(|cause| Failure::Fatal(format!("the reference cannot run: {cause}")))?,
            );
        }
        Ok(all)
    }

    fn read(
        &self,
        recipe: &Recipe,
        order: &Order,
        is_reference: bool,
    ) -> Result<Vec<Interface>, String> {
        let build = (self.compile)(recipe, order)?;
        let mut interfaces = Vec::new();
        for (step, entries) in order.entries.iter().enumerate() {
            // An `#if` may leave out some variants, but not all.
            if !build.kernels().any(|(own, _)| own == step) {
                build.kernel(step, &entries[0])?;
            }
        }
        for (step, kernel) in build.kernels() {
            let signature = kernel.signature()?;
            let parameters = self.declared(kernel, &signature.parameters, recipe, order);
            let listed = listed_for(self.plan, (!is_reference).then_some(step)).cloned();
            interfaces.push(Interface { entry: signature.name, parameters, listed });
        }
        Ok(interfaces)
    }

    fn declared(
        &self,
        kernel: &K,
        own: &[Parameter],
        recipe: &Recipe,
        order: &Order,
    ) -> Vec<Declared> {
        let declarations = Declarations::new(self.plan.language(), &recipe.source);
        let mut aliases: Vec<_> = own.iter().filter_map(alias_of).collect();
        aliases.sort_unstable();
        aliases.dedup();
        let resolved = self.resolve(&aliases, recipe, order);
        let element_of = |parameter: &Parameter| {
            let alias = alias_of(parameter)?;
            let position = aliases.iter().position(|each| *each == alias)?;
            resolved.get(position).copied().flatten().or_else(|| declarations.only_element(alias))
        };

        let mut parameters = Vec::new();
        for parameter in own {
            let (name, element) = (parameter.name.clone(), parameter.element);
            let element = element.or_else(|| element_of(parameter));
            parameters.push(Declared { name, is_needed: true, element, is_mixed: false });
        }
        for name in self.plan.arguments.iter().filter_map(|argument| argument.symbol.clone()) {
            let element = kernel.element_of_variable(&name);
            parameters.push(Declared { name, is_needed: false, element, is_mixed: false });
        }
        parameters
    }

    /// An OpenCL driver names a `typedef`, and not what it stands for. So the source is built once more
    /// with an empty kernel for each of `aliases`, whose required size is the compiler's answer. The list
    /// is empty if the compiler cannot do that.
    fn resolve(&self, aliases: &[&str], recipe: &Recipe, order: &Order) -> Vec<Option<Element>> {
        if self.plan.language() != Language::OpenCL || aliases.is_empty() {
            return Vec::new();
        }
        let entries: Vec<_> =
            (0..aliases.len()).map(|index| format!("hwid_type_{index}")).collect();
        let mut epilogue = String::from("\n");
        for (entry, alias) in entries.iter().zip(aliases) {
            epilogue += &question(entry, alias);
        }
        let order = Order { entries: vec![entries.clone()], ..order.clone() };
        let Ok(build) = (self.compile)(&recipe.clone().followed_by(epilogue), &order) else {
            return Vec::new();
        };
        let answer = |entry: &String| {
            let size = (self.required_size)(build.kernel(0, entry).ok()?)?;
            let (name, _) = NUMBERS.get((size.get()[0] as usize).checked_sub(2)?)?;
            built_in(name)
        };
        entries.iter().map(answer).collect()
    }
}

/// The name of the type that `parameter` holds or points to, if that is no number as it stands.
fn alias_of(parameter: &Parameter) -> Option<&str> {
    let name = parameter.declared.trim_end_matches(['*', ' ']);
    let is_opaque = parameter.image.is_some() || parameter.is_sampler || name.is_empty();
    (parameter.element.is_none() && !is_opaque).then_some(name)
}

/// A kernel whose size is 2 more than the position in [`NUMBERS`] of the element of `alias`, or else 1.
fn question(entry: &str, alias: &str) -> String {
    let (mut pragmas, mut size) = (String::new(), String::from("1"));
    for (number, (name, extension)) in (1..).zip(NUMBERS) {
        let is_it = |width| format!("__builtin_types_compatible_p({alias}, {name}{width})");
        let term =
            format!("+ {number} * ({})", ["", "2", "3", "4", "8", "16"].map(is_it).join(" || "));
        match extension {
            Some(extension) => {
                pragmas += &format!(
                    "#ifdef {extension}\n#pragma OPENCL EXTENSION {extension} : enable\n#endif\n"
                );
                size += &format!("\n#ifdef {extension}\n{term}\n#endif\n");
            }
            None => size += &term,
        }
    }
    format!(
        "{pragmas}__kernel __attribute__((reqd_work_group_size({size}, 1, 1))) void {entry}() {{}}\n"
    )
}
