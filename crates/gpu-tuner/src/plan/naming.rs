//! Arguments that go by the kernel's own names, and take their types from it.

use super::{Argument, Contents, Element, Language, Plan, Reference, Step};

/// What one kernel takes, as its compiler tells.
pub(crate) struct Interface {
    pub entry: String,
    pub parameters: Vec<Declared>,
    /// The positions of its arguments, if the plan lists them for this kernel.
    pub listed: Option<Vec<usize>>,
}

/// A parameter, a binding, or a variable that `symbol` fills.
pub(crate) struct Declared {
    pub name: String,
    /// A module's binding need not be used by each of its entry points.
    pub is_needed: bool,
    /// The type of its numbers, or of the first of them. `None` if that cannot be told.
    pub element: Option<Element>,
    /// Whether no one type will do for making up its contents.
    pub is_mixed: bool,
}

impl Interface {
    pub(crate) fn needed(&self) -> impl Iterator<Item = &Declared> {
        self.parameters.iter().filter(|parameter| parameter.is_needed)
    }
}

impl Plan {
    /// Whether the kernel of `step` finds its arguments by the names of its own parameters.
    pub(crate) fn is_step_by_name(&self, step: &Step) -> bool {
        self.is_by_name && !step.names_arguments
    }

    pub(crate) fn is_reference_by_name(&self, reference: &Reference) -> bool {
        self.is_by_name && !reference.names_arguments
    }

    /// In CUDA, symbols and dynamic shared memory are no parameters.
    pub(crate) fn is_parameter(&self, argument: &Argument) -> bool {
        let is_dynamic_shared =
            self.language() == Language::Cuda && matches!(argument.contents, Contents::Local);
        argument.symbol.is_none() && !is_dynamic_shared
    }

    pub(crate) fn position_named(&self, name: &str) -> Option<usize> {
        let is_it = |each: &Argument| each.name.as_deref() == Some(name) && self.is_parameter(each);
        self.arguments.iter().position(is_it)
    }

    /// The position of the argument for each of `names`, which are all that `entry` needs.
    pub(crate) fn positions_named(
        &self,
        entry: &str,
        names: &[&str],
    ) -> Result<Vec<usize>, String> {
        if names.contains(&"") {
            return Err(format!(
                "the names of the parameters of `{entry}` cannot be read, so give [[arg]] tables in \
                 place of `args`"
            ));
        }
        let mut missing = names.to_vec();
        missing.retain(|name| self.position_named(name).is_none());
        if !missing.is_empty() {
            return Err(format!(
                "`args` lacks {}; `{entry}` takes {}",
                list(&missing),
                list(names)
            ));
        }
        Ok(names.iter().filter_map(|name| self.position_named(name)).collect())
    }

    /// The type that the kernels give each argument. The error has every name that is missing or unknown.
    pub(crate) fn types_in(&self, kernels: &[Interface]) -> Result<Vec<Option<Element>>, String> {
        let mut types = vec![None; self.arguments.len()];
        let mut is_taken: Vec<_> =
            self.arguments.iter().map(|each| !self.is_parameter(each)).collect();
        let (mut faults, mut seen) = (Vec::new(), Vec::new());
        for kernel in kernels {
            match &kernel.listed {
                Some(listed) => listed.iter().for_each(|&position| is_taken[position] = true),
                None => {
                    let names: Vec<_> = kernel.needed().map(|each| each.name.as_str()).collect();
                    // What several kernels lack is told once.
                    let is_news =
                        |name: &&str| !seen.contains(name) && self.position_named(name).is_none();
                    if names.iter().any(is_news) {
                        faults.extend(self.positions_named(&kernel.entry, &names).err());
                    }
                    seen.extend(names);
                }
            }
            for (position, declared) in self.pairs_in(kernel) {
                is_taken[position] = true;
                // Each of `values` takes the type of its own member.
                if !declared.is_mixed || self.arguments[position].numbers().is_some() {
                    types[position] = types[position].or(declared.element);
                }
            }
        }

        let untaken = self.arguments.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken);
        let unknown: Vec<_> = untaken.filter_map(|(each, _)| each.name.as_deref()).collect();
        if !unknown.is_empty() {
            let mut fault = format!("`args` has {}, which no kernel takes", list(&unknown));
            // A fault about a missing name has listed the kernel's own already.
            for kernel in kernels.iter().filter(|_| faults.is_empty()) {
                let names: Vec<_> = kernel.needed().map(|each| each.name.as_str()).collect();
                fault += &format!("; `{}` takes {}", kernel.entry, list(&names));
            }
            faults.insert(0, fault);
        }
        if faults.is_empty() { Ok(types) } else { Err(faults.join("; ")) }
    }

    /// The position of each argument that `kernel` takes, with what it goes to.
    fn pairs_in<'a>(&self, kernel: &'a Interface) -> Vec<(usize, &'a Declared)> {
        let mut pairs = Vec::new();
        for declared in &kernel.parameters {
            let fills = |each: &Argument| each.symbol.as_ref() == Some(&declared.name);
            let by_name = self.position_named(&declared.name).filter(|_| kernel.listed.is_none());
            let position = by_name.or_else(|| self.arguments.iter().position(fills));
            pairs.extend(position.map(|position| (position, declared)));
        }
        let mut listed = kernel.listed.clone().unwrap_or_default();
        listed.retain(|&position| self.is_parameter(&self.arguments[position]));
        if listed.len() == kernel.needed().count() {
            pairs.extend(listed.into_iter().zip(kernel.needed()));
        } else if listed.len() == kernel.parameters.len() {
            pairs.extend(listed.into_iter().zip(&kernel.parameters));
        }
        pairs
    }

    /// What messages call the argument at `position`.
    pub fn label_of(&self, position: usize) -> String {
        format!("argument {}", self.name_or_number_of(position))
    }

    pub(crate) fn labels(&self) -> Vec<String> {
        (0..self.arguments.len()).map(|position| self.label_of(position)).collect()
    }

    /// A table of arguments has no order, so a number would say nothing there.
    pub(crate) fn name_or_number_of(&self, position: usize) -> String {
        match &self.arguments[position].name {
            Some(name) if self.is_by_name => format!("`{name}`"),
            _ => (position + 1).to_string(),
        }
    }
}

/// Whether a parameter of OpenCL or CUDA that holds `declared` may be given numbers of the type `given`.
pub fn is_alike(declared: Element, given: Element) -> bool {
    match (declared, given) {
        // OpenCL C has no bf16, so a kernel takes its bits, and a plan may give a half as its bits.
        (Element::U16 | Element::I16, Element::Bf16 | Element::F16) => true,
        (Element::F16 | Element::Bf16, _) => given == declared || given.integers().is_some(),
        _ => {
            declared.width() == given.width()
                && declared.integers().is_some() == given.integers().is_some()
        }
    }
}

fn list(names: &[&str]) -> String {
    if names.is_empty() { "none".into() } else { format!("`{}`", names.join("`, `")) }
}
