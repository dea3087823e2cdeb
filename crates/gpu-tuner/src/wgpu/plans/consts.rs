//! Gives a module's `const` declarations other values, by editing its text.
//!
//! An `override` cannot size an array inside a function, so tile sizes are often consts.

use std::ops::Range;

use hwid_core::ParamValue;
use tuner_cache::internal;

use crate::plan::{Element, Number, Setting};

/// A module-level `const NAME = INITIALIZER;`, with or without a type.
struct Declaration<'a> {
    name: &'a str,
    /// The tokens between its `:` and its `=`.
    declared_type: &'a [&'a str],
    initializer: &'a [&'a str],
}

/// `source` with each const that `settings` name replaced, and the settings that name none. Every
/// line keeps its number.
pub(super) fn replace<'a>(
    source: &str,
    settings: &'a [Setting],
) -> Result<(String, Vec<&'a Setting>), String> {
    let tokens = internal::wgsl_tokens(source);
    let mut others: Vec<_> = settings.iter().collect();
    let mut edited = String::with_capacity(source.len());
    let mut copied = 0;
    for declaration in declarations(&tokens) {
        let Some(setting) = settings.iter().find(|setting| setting.name == declaration.name) else {
            continue;
        };
        others.retain(|other| other.name != setting.name);
        let value = spell(&setting.value, &declaration)
            .map_err(|cause| format!("the const `{}`: {cause}", setting.name))?;
        let span = span(source, declaration.initializer);
        edited += &source[copied..span.start];
        edited += &value;
        edited.extend(source[span.clone()].matches('\n'));
        copied = span.end;
    }
    Ok((edited + &source[copied..], others))
}

fn declarations<'a>(tokens: &'a [&'a str]) -> Vec<Declaration<'a>> {
    let mut found = Vec::new();
    let mut depth = 0usize;
    for (at, token) in tokens.iter().enumerate() {
        match *token {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            "const" if depth == 0 => found.extend(declaration(&tokens[at + 1..])),
            _ => {}
        }
    }
    found
}

/// `tokens` follow the word `const`.
fn declaration<'a>(tokens: &'a [&'a str]) -> Option<Declaration<'a>> {
    let statement = &tokens[..tokens.iter().position(|token| *token == ";")?];
    let (left, right) = statement.split_at(statement.iter().position(|token| *token == "=")?);
    let initializer = Some(&right[1..]).filter(|initializer| !initializer.is_empty())?;
    Some(Declaration {
        name: left.first()?,
        declared_type: left.get(2..).unwrap_or_default(),
        initializer,
    })
}

/// Where in `source` the `tokens` lie, which are slices of it.
pub(super) fn span(source: &str, tokens: &[&str]) -> Range<usize> {
    let offset = |token: &str| token.as_ptr().addr() - source.as_ptr().addr();
    let last = tokens[tokens.len() - 1];
    offset(tokens[0])..offset(last) + last.len()
}

/// `value` as WGSL, of the type that the const has in the source. A string is taken for code.
fn spell(value: &ParamValue, declaration: &Declaration) -> Result<String, String> {
    let number = match value {
        ParamValue::Text(code) => return Ok(code.clone()),
        ParamValue::Bool(is_true) => Number::Integer((*is_true).into()),
        ParamValue::Integer(integer) => Number::Integer(*integer),
        ParamValue::Float(float) => Number::Float(*float),
    };
    let (name, element) = match scalar_type(declaration) {
        Some("bool") if [0.0, 1.0].contains(&number.as_f64()) => {
            return Ok((number.as_f64() == 1.0).to_string());
        }
        Some("bool") => return Err(format!("{number} does not fit the type bool")),
        Some("abstract float") => return Ok(Number::Float(number.as_f64()).to_string()),
        Some("u32") => ("u32", Element::U32),
        Some("i32") => ("i32", Element::I32),
        Some(name @ ("f32" | "f16")) => (name, Element::F32),
        _ => return Ok(number.to_string()),
    };
    // A conversion would drop a fraction without a word.
    number.encode(element)?;
    Ok(format!("{name}({number})"))
}

/// The const's type, as far as its own declaration shows it. `None` for an abstract integer too.
fn scalar_type<'a>(declaration: &Declaration<'a>) -> Option<&'a str> {
    match (declaration.declared_type, declaration.initializer) {
        ([name], _) => Some(name),
        ([], [name @ ("u32" | "i32" | "f32" | "f16" | "bool"), "(", .., ")"]) => Some(name),
        ([], ["true" | "false"]) => Some("bool"),
        // In arithmetic on literals, one that has a type gives it to the result.
        ([], tokens) => {
            let types: Vec<_> = tokens.iter().filter_map(|token| literal_type(token)).collect();
            types.iter().find(|name| **name != "abstract float").or(types.first()).copied()
        }
        _ => None,
    }
}

fn literal_type(token: &str) -> Option<&'static str> {
    if !token.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let is_hex = token.starts_with("0x") || token.starts_with("0X");
    match token.chars().last()? {
        'u' => Some("u32"),
        'i' => Some("i32"),
        'h' => Some("f16"),
        'f' if !is_hex => Some("f32"),
        _ if !is_hex && token.contains(['.', 'e', 'E']) => Some("abstract float"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(source: &str, value: impl Into<ParamValue>) -> Result<String, String> {
        let settings = [Setting { name: "T".into(), value: value.into(), is_param: true }];
        replace(source, &settings).map(|(text, _)| text)
    }

    #[test]
    fn a_const_keeps_its_type_and_every_line_its_number() {
        let cases = [
            ("const T = 4;", "const T = 1;"),
            ("const T = 0xf;", "const T = 1;"),
            ("const T = 4u;", "const T = u32(1);"),
            ("const T: i32 = 4;", "const T: i32 = i32(1);"),
            ("const T = 2 *\n 2u; // x", "const T = u32(1)\n; // x"),
            ("const T = f32(4);", "const T = f32(1);"),
            ("const T = -0.5;", "const T = 1.0;"),
            ("const T = false;", "const T = true;"),
            (
                "/* const T = 4; */ fn f() { const T = 4; }",
                "/* const T = 4; */ fn f() { const T = 4; }",
            ),
            ("const TT = 4; const T=4;", "const TT = 4; const T=1;"),
        ];
        for (source, right) in cases {
            assert_eq!(replaced(source, 1).as_deref(), Ok(right));
        }
        assert_eq!(
            replaced("const T = vec2(1, 1);", "vec2(2, 4)").unwrap(),
            "const T = vec2(2, 4);"
        );
    }

    #[test]
    fn a_value_that_does_not_fit_the_type_is_refused() {
        for (source, value) in
            [("const T = 4u;", -1.0), ("const T: u32 = 4;", 2.5), ("const T = true;", 2.0)]
        {
            assert!(replaced(source, value).unwrap_err().contains("does not fit"), "{source}");
        }
    }
}
