//! What a shader declares, as far as that can be read with no compiler.

use gpu_tuner::plan::tokens::enclosed;
use gpu_tuner::plan::{Language, Plan};
use hwid_core::WorkgroupSize;

pub(crate) type Declaration<'a> = &'a [String];

/// Each of a module's declarations, up to its body.
pub(crate) fn declarations(tokens: &[String]) -> Vec<Declaration<'_>> {
    let (mut all, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(token) = tokens.get(at) {
        if token == ";" || token == "{" {
            all.push(&tokens[start..at]);
            at += if token == "{" { enclosed(tokens, at).len() + 1 } else { 0 };
            start = at + 1;
        }
        at += 1;
    }
    all
}

pub(crate) fn find<'a>(
    all: &[Declaration<'a>],
    keyword: &str,
    name: &str,
) -> Option<Declaration<'a>> {
    all.iter().copied().find(|tokens| tokens.windows(2).any(|pair| pair == [keyword, name]))
}

/// What is in the brackets of an attribute.
fn attribute<'a>(declaration: Declaration<'a>, name: &str) -> Option<&'a [String]> {
    let at = declaration.windows(2).position(|pair| pair == ["@", name])?;
    Some(enclosed(declaration, at + 2))
}

/// What a pipeline calls the override `name`. One with an `@id` answers only to that.
pub(crate) fn override_key<'a>(all: &[Declaration<'a>], name: &'a str) -> Option<&'a str> {
    let id =
        |declaration| Some(attribute(declaration, "id")?.first()?.trim_end_matches(['u', 'i']));
    match find(all, "override", name) {
        Some(declaration) => Some(id(declaration).unwrap_or(name)),
        None => all.iter().any(|&declaration| id(declaration) == Some(name)).then_some(name),
    }
}

/// The tokens of each axis of the size of `entry`, less any conversion to another type.
pub(crate) fn size_axes<'a>(all: &[Declaration<'a>], entry: &str) -> [Vec<&'a str>; 3] {
    let size = find(all, "fn", entry).and_then(|function| attribute(function, "workgroup_size"));
    let mut axes = size.unwrap_or_default().split(|token| token == ",");
    [(); 3].map(|()| {
        let tokens = axes.next().unwrap_or_default().iter().map(String::as_str);
        tokens.filter(|token| !["u32", "i32", "(", ")"].contains(token)).collect()
    })
}

/// Whether the size is searched from the one that the shader declares.
pub(crate) fn starts_from_own_size(plan: &Plan) -> bool {
    let space = &plan.space;
    plan.language() == Language::Wgsl && space.searches_size() && space.default_size().is_none()
}

/// That size, if each axis is a number, or an override or a const with one.
pub(crate) fn own_size(plan: &Plan) -> Option<WorkgroupSize> {
    if !starts_from_own_size(plan) {
        return None;
    }
    let tokens = Language::Wgsl.tokens(&plan.source.text);
    let all = declarations(&tokens);
    let number = |token: &str| token.trim_end_matches(['u', 'i']).parse().ok();
    let value_of = |name: &str| {
        let declaration = find(&all, "override", name).or_else(|| find(&all, "const", name))?;
        match declaration {
            [.., equals, value] if equals == "=" && !plan.defines(name) => number(value),
            _ => None,
        }
    };
    let length = |axis: Vec<&str>| match axis[..] {
        [] => Some(1),
        [token] => number(token).or_else(|| value_of(token)),
        _ => None,
    };
    let size_of = |entry: &String| {
        attribute(find(&all, "fn", entry)?, "workgroup_size")?;
        let [x, y, z] = size_axes(&all, entry).map(length);
        WorkgroupSize::new([x?, y?, z?])
    };
    let variants = plan.entries_of(&plan.steps[plan.main_step()]).ok()?;
    let size = size_of(variants.first()?)?;
    let is_shared = variants.iter().all(|entry| size_of(entry) == Some(size));
    (is_shared && plan.space.allows_size(size)).then_some(size)
}
