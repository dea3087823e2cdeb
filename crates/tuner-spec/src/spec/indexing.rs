//! Whether a kernel may take an index from its data.
//!
//! If it does not, its random integers need not be safe as indices. The text is not preprocessed and
//! names are not scoped, so the answer errs towards "it may".

use std::collections::HashSet;

use super::tokens::{self, Tokens, is_identifier};

/// A source in which data is still spreading after so many passes is not understood.
const MOST_PASSES: usize = 16;
/// Stands for whatever any function of the source returns.
const RETURNED: &str = "return";

pub(super) fn may_index_by_data(all: Tokens) -> bool {
    let statements = tokens::statements(all);
    let mut flow = Flow {
        functions: tokens::functions(all),
        pointers: pointers(all),
        holding_data: lone_storage_values(&statements),
    };
    for _ in 0..MOST_PASSES {
        let known = flow.holding_data.len();
        for statement in &statements {
            flow.follow(statement);
        }
        if flow.holding_data.len() == known {
            return statements.iter().any(|statement| flow.indexes_by_data(statement));
        }
    }
    true
}

struct Flow<'a> {
    functions: Vec<tokens::Function<'a>>,
    pointers: HashSet<&'a str>,
    /// The names whose values may come from a buffer.
    holding_data: HashSet<&'a str>,
}

impl<'a> Flow<'a> {
    /// Notes the names that `statement` passes data on to.
    fn follow(&mut self, statement: Tokens<'a>) {
        let mut receivers = Vec::new();
        for (at, token) in statement.iter().enumerate() {
            for function in self.functions.iter().filter(|function| function.name == token) {
                let arguments = tokens::enclosed(statement, at + 1);
                let is_definition = std::ptr::eq(arguments, function.signature);
                if !is_definition && self.has_data(arguments) {
                    receivers.extend(function.parameters());
                }
            }
        }
        let words: Vec<_> = statement.iter().map(String::as_str).collect();
        match (&words[..], words.iter().position(|word| is_assignment(word))) {
            // The angle brackets in the declaration of a binding compare nothing.
            (["@", ..], _) => {}
            _ if !self.has_data(statement) => {}
            (["#", "define", name, ..], _) => receivers.push(name),
            (["return", ..], _) => receivers.push(RETURNED),
            (_, Some(at)) if self.has_data(&statement[at..]) => {
                // A declaration may give values to several names.
                for (end, _) in words.iter().enumerate().filter(|(_, word)| is_assignment(word)) {
                    receivers.extend(assigned_name(&statement[..end]));
                }
            }
            // A counter that is compared with data may count up to it.
            (_, None)
                if words
                    .iter()
                    .any(|word| matches!(*word, "<" | "<=" | ">" | ">=" | "==" | "!=")) =>
            {
                receivers.extend(variables(statement).into_iter().flatten());
            }
            _ => {}
        }
        self.holding_data.extend(receivers);
    }

    /// Whether the value of `expression` may come from a buffer.
    fn has_data(&self, expression: Tokens) -> bool {
        expression.iter().enumerate().any(|(at, token)| {
            let is_dereferenced =
                at > 0 && expression[at - 1] == "*" && self.pointers.contains(token.as_str());
            let is_result = self.holding_data.contains(RETURNED)
                && self.functions.iter().any(|function| function.name == token);
            let loads =
                ["atom", "vload", "textureLoad", "__ld"].iter().any(|name| token.starts_with(name));
            matches!(token.as_str(), "[" | "->")
                || (token != RETURNED && self.holding_data.contains(token.as_str()))
                || is_dereferenced
                || is_result
                || loads
        })
    }

    fn indexes_by_data(&self, statement: Tokens) -> bool {
        let is_step = |at: usize| {
            statement.get(at).is_some_and(|token| matches!(&**token, "+" | "-" | "+=" | "-="))
        };
        statement.iter().enumerate().any(|(at, token)| {
            if token == "[" {
                return self.has_data(tokens::enclosed(statement, at));
            }
            if token.starts_with("vload") || token.starts_with("vstore") {
                return self.has_data(tokens::enclosed(statement, at + 1));
            }
            let is_subscripted = statement.get(at + 1).is_some_and(|next| next == "[");
            let is_dereferenced = at > 0 && statement[at - 1] == "*";
            let is_moved = self.pointers.contains(token.as_str())
                && !is_subscripted
                && !is_dereferenced
                && (is_step(at + 1) || is_step(at.wrapping_sub(1)));
            is_moved && self.has_data(statement)
        })
    }
}

fn is_assignment(token: &str) -> bool {
    token.ends_with('=') && !matches!(token, "==" | "!=" | "<=" | ">=")
}

/// The variable that an assignment to the end of `target` changes.
fn assigned_name(target: Tokens<'_>) -> Option<&str> {
    // WGSL has the type after the name.
    let end = target.iter().position(|token| token == ":").unwrap_or(target.len());
    variables(&target[..end]).pop().flatten()
}

/// The variables that `expression` names outside square brackets. An array is `None`, because
/// whatever is read from one counts as data anyway.
fn variables(expression: Tokens<'_>) -> Vec<Option<&str>> {
    let (mut names, mut depth) = (Vec::new(), 0usize);
    for (at, token) in expression.iter().enumerate() {
        let is_member = at > 0 && matches!(&*expression[at - 1], "." | "->");
        let next = expression.get(at + 1).map(String::as_str);
        match token.as_str() {
            "[" => depth += 1,
            "]" => depth = depth.saturating_sub(1),
            name if depth == 0 && is_identifier(name) && !is_member && next != Some("(") => {
                names.push((next != Some("[")).then_some(name));
            }
            _ => {}
        }
    }
    names
}

/// In OpenCL C, the names that are declared with an address space.
fn pointers(all: Tokens<'_>) -> HashSet<&str> {
    let mut pointers = HashSet::new();
    let mut is_declaring = false;
    for pair in all.windows(2) {
        is_declaring |= matches!(pair[0].trim_start_matches('_'), "global" | "local" | "constant");
        if is_declaring && matches!(&*pair[1], "," | ")" | "=" | ";" | "[") {
            pointers.insert(pair[0].as_str());
            is_declaring = false;
        }
    }
    pointers
}

/// In WGSL, the storage variables that are read with no subscript.
fn lone_storage_values<'a>(statements: &[Tokens<'a>]) -> HashSet<&'a str> {
    let has = |statement: Tokens, word: &str| statement.iter().any(|token| token == word);
    let declarations = statements.iter().filter(|each| has(each, "storage") && !has(each, "array"));
    declarations.filter_map(|declaration| assigned_name(declaration)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;

    fn in_opencl(body: &str) -> bool {
        let source = format!(
            "#define MAX(a, b) (a > b ? a : b)
            int pick(global const int *table, int place) {{ return table[place]; }}
            kernel void k(global const int *x, global int *y, local int *part) {{
                int i = get_global_id(0); {body}
            }}"
        );
        may_index_by_data(&Language::OpenCL.tokens(&source))
    }

    #[test]
    fn data_that_is_only_computed_with_is_no_index() {
        for body in [
            "if (i < 512) atomic_max(&y[1], x[i]);",
            "int sum = 0; for (int j = i; j < 64; j += 4) sum += x[j]; y[get_group_id(0)] = sum;",
            "part[i] = x[i]; if (i < 4) part[i] = MAX(part[i], part[i + 4]); *y = part[0];",
            "y[i] = y[0] * pick(x, i + 1);",
        ] {
            assert!(!in_opencl(body), "{body}");
        }
    }

    #[test]
    fn data_is_followed_into_every_kind_of_index() {
        for body in [
            "atomic_inc(&y[x[i]]);",
            "int a = 0, bin = x[i]; int next = bin + 1; y[next]++;",
            "atomic_inc(y + x[i]);",
            "y[i + *x] = 1;",
            "y[atomic_inc(y)] = 1;",
            "y[i] = pick(y, x[i]);",
            "y[pick(x, i)] = 1;",
            "for (int j = 0; j < x[i]; j++) y[j] = 1;",
            "int j = 0; while (j != x[i]) j++; y[j] = 1;",
        ] {
            assert!(in_opencl(body), "{body}");
        }
    }

    #[test]
    fn wgsl_is_read_likewise() {
        let in_wgsl = |body: &str| {
            let source = format!(
                "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
                @group(0) @binding(1) var<storage, read> offset: u32;
                fn k(id: vec3u) {{ {body} }}"
            );
            may_index_by_data(&Language::Wgsl.tokens(&source))
        };
        assert!(!in_wgsl(
            "let own: u32 = y[id.x]; if id.x < arrayLength(&y) { y[0] = own * offset; }"
        ));
        assert!(in_wgsl("let own: u32 = y[id.x]; y[own] = 1;"));
        assert!(in_wgsl("y[id.x + offset] = 1;"));
    }
}
