//! Notices a kernel that is written for a fixed number of workgroups, such as one for each row.
//!
//! With `size`, a larger workgroup means fewer of them. Such a kernel then does less work, or its
//! spare workgroups do none, and either way the times are not those of its real launch.

use std::collections::HashSet;

use super::Kernel;
use super::tokens::{self, Tokens};

const GROUP_IDS: [&str; 3] = ["get_group_id", "workgroup_id", "blockIdx"];
const GROUP_SIZES: [&str; 5] =
    ["get_local_size", "blockDim", "block_size_x", "block_size_y", "block_size_z"];
/// A kernel that reads any of these follows the launch that it is given.
const ADAPTIVE: [&str; 7] = [
    "gridDim",
    "get_global_id",
    "get_global_linear_id",
    "get_global_size",
    "get_num_groups",
    "global_invocation_id",
    "num_workgroups",
];
/// Names are seldom derived through more steps than this.
const PASSES: usize = 4;

type Names<'a> = HashSet<&'a str>;

impl Kernel {
    pub(crate) fn notes(&self) -> Vec<String> {
        let all = self.language().tokens(&self.plan.source.text);
        let mut notes = Vec::new();
        for (index, step) in self.plan.steps.iter().enumerate() {
            if step.written.size.is_empty() || step.launch.is_fixed() {
                continue;
            }
            for entry in self.plan.entries_of(step).unwrap_or_default() {
                if self.is_placed_by_group_alone(&tokens::reached_from(
                    &all,
                    tokens::bare_name(&entry),
                )) {
                    notes.push(hwid_core::text::printable(&format!(
                        "{}`{entry}` finds its place by its workgroup's id alone, so it may want a \
                         fixed number of workgroups, such as one for each row; `size` launches fewer \
                         as they grow, so give `groups` in its place if it does",
                        self.plan.step_label(index)
                    )));
                }
            }
        }
        notes.extend(self.notes_on_unset_figures(&all));
        notes
    }

    /// A shader's own `n` keeps its value at every problem, which a sweep's author seldom means.
    fn notes_on_unset_figures(&self, all: Tokens) -> Vec<String> {
        let mut notes = Vec::new();
        for pair in
            all.windows(2).filter(|pair| pair[0] == "override" && !self.plan.defines(&pair[1]))
        {
            let name = &pair[1];
            let mut figures = self.space().problem().names();
            if let Some(figure) = figures.find(|figure| figure.eq_ignore_ascii_case(name)) {
                notes.push(hwid_core::text::printable(&format!(
                    "`override {name}` keeps its own value, because [problem] does not reach the \
                     source; to set it, put `{name} = {{ expr = \"{figure}\" }}` under [constants]"
                )));
            }
        }
        notes
    }

    /// `code` is an entry point and all that it uses.
    fn is_placed_by_group_alone(&self, code: Tokens) -> bool {
        let has_any = |names: &[&str]| code.iter().any(|token| names.contains(&token.as_str()));
        if !has_any(&GROUP_IDS) || has_any(&ADAPTIVE) {
            return false;
        }
        let mut ids = Names::from(GROUP_IDS);
        let mut sizes = self.names_of_tuned_values();
        for (at, token) in code.iter().enumerate() {
            match token.as_str() {
                // The parameter's name follows `@builtin(workgroup_id)`.
                "workgroup_id" => ids.extend(code.get(at + 2).map(String::as_str)),
                "workgroup_size" => {
                    sizes.extend(tokens::identifiers(tokens::enclosed(code, at + 1)))
                }
                _ => {}
            }
        }
        let statements = tokens::statements(code);
        add_derived_names(&mut ids, &statements);
        add_derived_names(&mut sizes, &statements);

        // A tiled kernel multiplies its id by the size of its tile, and so does follow the size.
        !statements.iter().any(|statement| has_product_of(statement, &ids, &sizes))
    }

    /// The names whose values can differ from one configuration to the next.
    fn names_of_tuned_values(&self) -> Names<'_> {
        let mut names = Names::from(GROUP_SIZES);
        names.extend(self.space().params().map(|(name, _)| name));
        names.extend(self.plan.size_defines.iter().map(String::as_str));
        for constant in &self.plan.constants {
            if constant.formula().is_some_and(|formula| !formula.is_fixed()) {
                names.insert(&constant.name);
            }
        }
        names
    }
}

/// Whether some term of `statement` multiplies one of `left` by one of `right`.
fn has_product_of(statement: Tokens, left: &Names, right: &Names) -> bool {
    let ends_a_term = |token: &String| matches!(&**token, "+" | "-" | "," | "=" | "[" | "]" | "<");
    statement.split(ends_a_term).any(|term| {
        let is_product = term.iter().any(|token| token == "*");
        is_product && mentions(term, left) && mentions(term, right)
    })
}

fn mentions(expression: Tokens, names: &Names) -> bool {
    tokens::identifiers(expression).any(|name| names.contains(name))
}

/// Adds the names that are defined in terms of `names`, but not through a buffer.
fn add_derived_names<'a>(names: &mut Names<'a>, statements: &[Tokens<'a>]) {
    for _ in 0..PASSES {
        for (name, value) in statements.iter().flat_map(|statement| tokens::definitions(statement))
        {
            if mentions(value, names) && !value.iter().any(|token| token == "[") {
                names.insert(name);
            }
        }
    }
}
