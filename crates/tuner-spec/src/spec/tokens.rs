//! The rough structure of a source in any language, from its tokens alone.

use std::collections::HashMap;

pub(super) use gpu_tuner::plan::tokens::{Tokens, bare_name, enclosed, is_identifier};

/// The simple statements and directives. The condition of an `if` or a loop is one by itself.
pub(super) fn statements(all: Tokens<'_>) -> Vec<Tokens<'_>> {
    let mut statements = Vec::new();
    let mut start = 0;
    // For each open round bracket, whether it is that of a condition.
    let mut open = Vec::new();
    for (at, token) in all.iter().enumerate() {
        let is_end = match token.trim_start_matches(' ') {
            "(" => {
                open.push(at > 0 && matches!(&*all[at - 1], "if" | "for" | "while" | "switch"));
                false
            }
            ")" => open.pop() == Some(true),
            ";" | "{" | "}" | "\n" | "else" => true,
            _ => false,
        };
        if is_end {
            statements.push(&all[start..at]);
            start = at + 1;
        }
    }
    statements.retain(|statement| !statement.is_empty());
    statements
}

/// The names of the functions and macros that the source defines.
fn functions(all: Tokens<'_>) -> Vec<&str> {
    let (mut functions, mut depth) = (Vec::new(), 0usize);
    let mut at = 0;
    while let Some(token) = all.get(at) {
        let opening = all.get(at + 1).map(String::as_str);
        let is_attribute = at > 0 && all[at - 1] == "@";
        // The lexer marks the bracket that opens a macro's parameters with a space.
        let is_macro = opening == Some(" (");
        let is_function =
            depth == 0 && opening == Some("(") && is_identifier(token) && !is_attribute;
        if is_macro || is_function {
            functions.push(token.as_str());
            at += enclosed(all, at + 1).len();
        }
        match token.as_str() {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    functions
}

pub(super) fn identifiers(all: Tokens<'_>) -> impl Iterator<Item = &str> {
    all.iter().map(String::as_str).filter(|token| is_identifier(token))
}

/// Each name that `statement` gives a value by `=` or `#define`, with that value.
pub(super) fn definitions(statement: Tokens<'_>) -> Vec<(&str, Tokens<'_>)> {
    if let [hash, define, name, value @ ..] = statement
        && hash == "#"
        && define == "define"
    {
        return vec![(name, value)];
    }
    let parts: Vec<_> = statement.split(|token| token == "=").collect();
    let mut definitions = Vec::new();
    for (index, pair) in parts.windows(2).enumerate() {
        // WGSL has the type after the name.
        let end = pair[0].iter().position(|token| token == ":").unwrap_or(pair[0].len());
        let name = pair[0][..end].last().filter(|name| is_identifier(name));
        // In `int a = 1, b = 2`, the name `b` is no part of the value of `a`.
        let is_last = index + 2 == parts.len();
        let value = match pair[1] {
            [value @ .., comma, _next_name] if comma == "," && !is_last => value,
            whole => whole,
        };
        definitions.extend(name.map(|name| (name.as_str(), value)));
    }
    definitions
}

/// The tokens of the function `entry`, and of whatever it uses at the top level of the source.
pub(super) fn reached_from(all: Tokens, entry: &str) -> Vec<String> {
    let mut by_name: HashMap<&str, Vec<Tokens>> = HashMap::new();
    for item in items(all) {
        by_name.entry(name_of(item).unwrap_or_default()).or_default().push(item);
    }
    let (mut reached, mut wanted) = (Vec::new(), vec![entry]);
    while let Some(name) = wanted.pop() {
        for item in by_name.remove(name).unwrap_or_default() {
            reached.extend_from_slice(item);
            wanted.extend(identifiers(item));
        }
    }
    reached
}

/// The declarations and directives at the top level.
fn items(all: Tokens<'_>) -> impl Iterator<Item = Tokens<'_>> {
    let mut depth = 0usize;
    all.split_inclusive(move |token| {
        depth = (depth + usize::from(token == "{")).saturating_sub((token == "}").into());
        depth == 0 && matches!(token.as_str(), ";" | "}" | "\n")
    })
}

fn name_of(item: Tokens<'_>) -> Option<&str> {
    let head = &item[..item.iter().position(|token| token == "{").unwrap_or(item.len())];
    let after = |keywords: &[&str]| {
        let at = head.iter().position(|token| keywords.contains(&token.as_str()))?;
        head.get(at + 1).map(String::as_str)
    };
    let of_function = || {
        let mut functions = functions(head).into_iter();
        functions.rfind(|&name| !matches!(name, "__attribute__" | "__launch_bounds__"))
    };
    let of_constant = || Some(definitions(head).first()?.0);
    after(&["fn", "define"])
        .or_else(of_constant)
        .or_else(of_function)
        .or_else(|| after(&["struct"]))
}
