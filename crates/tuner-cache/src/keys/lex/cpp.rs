//! What the tokens of CUDA C++ have beyond those of C.

use std::ops::Range;

use super::c::{self, Dialect, is_word};
use super::{number_len, prefix_len, starts_number};

const OPERATORS: [&str; 5] = ["<=>", "->*", "<<<", "::", ".*"];
const RAW_PREFIXES: [&str; 5] = ["R\"", "LR\"", "uR\"", "UR\"", "u8R\""];
const LONGEST_DELIMITER: usize = 16;

/// The length of the token that `text` starts with, if C would read it in another way.
pub(super) fn token_len(text: &str) -> Option<usize> {
    if starts_number(text) {
        return Some(separated_number_len(text));
    }
    let operator = OPERATORS.iter().find(|operator| text.starts_with(**operator));
    operator.map(|operator| operator.len()).or_else(|| raw_string_len(text))
}

/// C would take the `'` in `1'000` for the start of a character, and miss a comment after it.
fn separated_number_len(text: &str) -> usize {
    let mut len = number_len(text, "eEpP");
    while let Some(digits) = text[len..].strip_prefix('\'')
        && digits.starts_with(|c: char| c.is_ascii_alphanumeric())
    {
        len += 1 + number_len(digits, "eEpP");
    }
    len
}

/// One that never ends takes all of `text`.
fn raw_string_len(text: &str) -> Option<usize> {
    let rest = RAW_PREFIXES.iter().find_map(|prefix| text.strip_prefix(prefix))?;
    let opening = rest.bytes().take(LONGEST_DELIMITER + 1).position(|byte| byte == b'(')?;
    let closer = format!("){}\"", &rest[..opening]);
    let len = rest.find(&closer).map_or(rest.len(), |at| at + closer.len());
    Some(text.len() - rest.len() + len)
}

/// Where the raw strings are in a source whose lines have not been joined yet.
pub(super) fn raw_strings(source: &str) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < source.len() {
        let rest = &source[at..];
        let len = if let Some(len) = raw_string_len(rest) {
            found.push(at..at + len);
            len
        } else if rest.starts_with("//") {
            prefix_len(rest, |previous, c| c != '\n' || previous == '\\')
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").map_or(rest.len(), |end| end + "/**/".len())
        } else {
            c::token_len(rest, Dialect::Cuda, false)
        };
        at += len;
    }
    found
}

/// The distinct names in `__global__ void NAME(`, each after its namespaces.
pub(crate) fn kernel_names(tokens: &[&str]) -> Vec<String> {
    // What each open brace adds to the names within it.
    let (mut names, mut prefixes) = (Vec::new(), Vec::new());
    for (at, &token) in tokens.iter().enumerate() {
        match token {
            "{" => prefixes.push(namespace_before(&tokens[..at])),
            "}" => drop(prefixes.pop()),
            "__global__" => {
                let name = function_name(&tokens[at + 1..]).map(|name| prefixes.concat() + name);
                names.extend(name.filter(|name| !names.contains(name)));
            }
            _ => {}
        }
    }
    names
}

/// Such as `a::b::`, if `tokens` end with `namespace a::b`.
fn namespace_before(tokens: &[&str]) -> String {
    let is_part =
        |token: &str| token != "namespace" && (token == "::" || token.starts_with(is_word));
    let start = tokens.len() - tokens.iter().rev().take_while(|token| is_part(token)).count();
    let is_named_namespace = start < tokens.len() && tokens[..start].last() == Some(&"namespace");
    if is_named_namespace { tokens[start..].concat() + "::" } else { String::new() }
}

/// The first word before a bracket that is no attribute.
fn function_name<'a>(declaration: &[&'a str]) -> Option<&'a str> {
    let is_attribute = |word: &str| word.starts_with("__") && word.ends_with("__");
    let mut depth = 0;
    for pair in declaration.windows(2) {
        match pair[0] {
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        if depth == 0 && pair[1] == "(" && pair[0].starts_with(is_word) && !is_attribute(pair[0]) {
            return Some(pair[0]);
        }
    }
    None
}
