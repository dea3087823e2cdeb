//! What the text of a source shows of a kernel's parameters, beyond what the driver reports.
//!
//! The text is not preprocessed. So every declaration and use of a name counts, whichever `#if` it
//! is under, and whatever is not understood gets the answer that is safe.

use crate::plan::Element;
use crate::plan::Language;
use crate::run::Makeup;

const SCALARS: [(&str, Element); 12] = [
    ("half", Element::F16),
    ("float", Element::F32),
    ("double", Element::F64),
    ("uchar", Element::U8),
    ("char", Element::I8),
    ("ushort", Element::U16),
    ("short", Element::I16),
    ("uint", Element::U32),
    ("int", Element::I32),
    ("unsigned", Element::U32),
    ("ulong", Element::U64),
    ("long", Element::I64),
];
/// Types that are nested deeper than this are not looked into.
const MAX_DEPTH: usize = 4;
/// A type with more definitions or members than this is not looked into either.
const MAX_PARTS: usize = 32;

/// The element of a built-in scalar or vector type, such as `float4` or `atomic_int`.
pub(crate) fn built_in(name: &str) -> Option<Element> {
    let scalar = name.trim_start_matches("atomic_").trim_end_matches(|c: char| c.is_ascii_digit());
    SCALARS.iter().find(|(known, _)| *known == scalar).map(|&(_, element)| element)
}

pub(super) struct Declarations {
    tokens: Vec<String>,
}

impl Declarations {
    pub(super) fn new(language: Language, source: &str) -> Self {
        Self { tokens: language.tokens(source) }
    }

    /// What a buffer of `element` holds, if the driver calls its type `declared`, such as `real*`.
    pub(super) fn makeup(&self, declared: &str, element: Element) -> Makeup {
        match declared.trim_end_matches(['*', ' ']).rsplit(' ').next() {
            Some(name) if !name.is_empty() => self.makeup_of(name, element, 0),
            _ => Makeup::Opaque,
        }
    }

    fn makeup_of(&self, name: &str, element: Element, depth: usize) -> Makeup {
        if let Some(own) = built_in(name) {
            let is_as_bits = own.width() == 2 && element.width() == 2;
            return if own == element || is_as_bits { Makeup::Plain } else { Makeup::Mixed };
        }
        let mut parts = self.parts_of(name);
        parts.sort_unstable();
        parts.dedup();
        if parts.is_empty() || parts.len() > MAX_PARTS || depth == MAX_DEPTH {
            return Makeup::Opaque;
        }
        // A `real` may be `float` under one `#if` and `double` under another. The plan's type tells
        // which of them is compiled.
        let is_other_precision = |part: &&str| {
            built_in(part).is_some_and(|own| own != element && own.integers().is_none())
        };
        if !self.is_struct(name) && !parts.iter().all(is_other_precision) {
            parts.retain(|part| !is_other_precision(part));
        }
        let makeups = parts.into_iter().map(|part| self.makeup_of(part, element, depth + 1));
        makeups.max().unwrap_or(Makeup::Opaque)
    }

    /// The one type that all numbers of the type `declared` have, under any `#if`.
    pub(super) fn only_element(&self, declared: &str) -> Option<Element> {
        self.only_element_of(declared.rsplit(' ').next()?, 0)
    }

    fn only_element_of(&self, name: &str, depth: usize) -> Option<Element> {
        if let Some(element) = built_in(name) {
            return Some(element);
        }
        let mut parts = self.parts_of(name);
        parts.sort_unstable();
        parts.dedup();
        // The second word of `unsigned char` or `long double` is not among the parts.
        let is_unclear = |part: &&str| matches!(*part, "unsigned" | "long");
        if parts.len() > MAX_PARTS || depth == MAX_DEPTH || parts.iter().any(is_unclear) {
            return None;
        }
        let mut elements = parts.into_iter().map(|part| self.only_element_of(part, depth + 1));
        let first = elements.next()??;
        elements.all(|other| other == Some(first)).then_some(first)
    }

    fn is_struct(&self, name: &str) -> bool {
        self.definitions_of(name).any(|tokens| tokens.iter().any(|token| token == "{"))
    }

    /// The names of the types that `name` stands for, or that its members have.
    fn parts_of(&self, name: &str) -> Vec<&str> {
        let mut parts = Vec::new();
        for definition in self.definitions_of(name) {
            let opening = definition.iter().position(|token| token == "{");
            let closing = definition.iter().rposition(|token| token == "}");
            let members = match (opening, closing) {
                (Some(opening), Some(closing)) if opening < closing => {
                    &definition[opening + 1..closing]
                }
                _ => definition,
            };
            for member in members.split(|token| token == ";" || token == "{") {
                let mut words = member.iter().map(String::as_str);
                let type_name = words.find(|word| !is_qualifier(word));
                // `typedef struct point point;` says nothing new.
                parts.extend(type_name.filter(|part| *part != name && *part != "}"));
            }
        }
        parts
    }

    /// The tokens after each `typedef` or `struct` that defines `name`, up to its semicolon.
    fn definitions_of<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a [String]> {
        let definition_at = move |start: usize| {
            let keyword = self.tokens[start].as_str();
            if !matches!(keyword, "typedef" | "struct" | "union") {
                return None;
            }
            let rest = &self.tokens[start + 1..];
            let is_tag = matches!(rest, [tag, brace, ..] if tag == name && brace == "{");
            if keyword != "typedef" && !is_tag {
                return None;
            }
            let tokens = &rest[..end_of(rest, ["{", "}"], ";")?];
            (is_tag || tokens.last().is_some_and(|last| last == name)).then_some(tokens)
        };
        (0..self.tokens.len()).filter_map(definition_at)
    }

    /// Whether every use of the pointer `name` is a plain assignment, such as `name[i] = x`.
    pub(super) fn is_only_written(&self, name: &str) -> bool {
        let mut uses = (0..self.tokens.len()).filter(|&at| self.tokens[at] == name).peekable();
        uses.peek().is_some() && uses.all(|at| self.declares_parameter(at) || self.is_assigned(at))
    }

    /// Whether the pointer `name` is assigned through, or given to an atomic function.
    pub(super) fn has_store(&self, name: &str) -> bool {
        let is_atomic = |at: usize| {
            let mut before = self.tokens[..at].iter().rev().skip_while(|token| *token == "&");
            before.next().is_some_and(|token| token == "(")
                && before.next().is_some_and(|token| token.starts_with("atom"))
        };
        let mut uses = (0..self.tokens.len()).filter(|&at| self.tokens[at] == name);
        uses.any(|at| self.is_assigned(at) || is_atomic(at))
    }

    fn declares_parameter(&self, at: usize) -> bool {
        let mut before = self.tokens[..at].iter().rev().skip_while(|token| is_qualifier(token));
        let is_type = |token: &String| {
            token.starts_with(|c: char| c.is_alphabetic() || c == '_') && token != "return"
        };
        before.next().is_some_and(|token| token == "*")
            && before.next().is_some_and(is_type)
            && self.tokens.get(at + 1).is_some_and(|token| token == "," || token == ")")
    }

    fn is_assigned(&self, at: usize) -> bool {
        let [bracket, rest @ ..] = &self.tokens[at + 1..] else { return false };
        if bracket != "[" {
            return false;
        }
        let Some(end) = end_of(rest, ["[", "]"], "]") else {
            return false;
        };
        match &rest[end + 1..] {
            [dot, _member, operator, ..] if dot == "." => operator == "=",
            [operator, ..] => operator == "=",
            [] => false,
        }
    }
}

fn is_qualifier(word: &str) -> bool {
    let keywords = ["const", "volatile", "restrict", "struct", "union", "signed"];
    keywords.contains(&word.trim_matches('_'))
}

/// The position of the first `end` that is not between a pair of the `brackets`.
fn end_of(tokens: &[String], [open, close]: [&str; 2], end: &str) -> Option<usize> {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        if token == end && depth == 0 {
            return Some(at);
        }
        depth += i32::from(token == open) - i32::from(token == close);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_plain_only_if_all_of_it_is_seen_to_be_the_specs_floats() {
        let source = "
            #if SINGLE\ntypedef float real;\n#else\ntypedef double real;\n#endif
            typedef struct { real x, y; const float4 more[2]; } Point;
            struct Line { Point from, to; };
            typedef struct Line Line;
            typedef struct { float distance; unsigned int index; } Hit;
            typedef struct { float low; double high; } Pair;
            typedef union { float value; int bits; } Bits;
            typedef struct { float distance; struct { int index; } inner; } Nested;
            typedef int Index;
            typedef ELEMENT Unknown;
            typedef Again Round; typedef Round Again;";
        let makeup = |name| Declarations::new(Language::OpenCL, source).makeup(name, Element::F32);
        for name in ["float4*", "atomic_float*", "real*", "Point*", "struct Line*", "Line *"] {
            assert_eq!(makeup(name), Makeup::Plain, "{name}");
        }
        for name in ["Hit*", "Pair*", "Bits*", "Nested*", "Index*"] {
            assert_eq!(makeup(name), Makeup::Mixed, "{name}");
        }
        for name in ["Unknown*", "Round*", "void*", ""] {
            assert_eq!(makeup(name), Makeup::Opaque, "{name}");
        }
    }

    #[test]
    fn a_buffer_is_only_written_if_no_use_could_read_it() {
        let is_only_written = |body: &str| {
            let source = format!("kernel void k(global float *restrict y, int n) {{ {body} }}");
            Declarations::new(Language::OpenCL, &source).is_only_written("y")
        };
        assert!(is_only_written("y[x[0] + 1] = 2; y[1].x = 3;"));
        for body in
            ["y[0] += 1;", "y[y[0]] = 1;", "if (y[0] == 1) {}", "f(y);", "f(*y);", "f(n * *y, 1);"]
        {
            assert!(!is_only_written(body), "{body}");
        }
    }
}
