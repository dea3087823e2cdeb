//! What a name stands for in WGSL, where a function's own declaration hides that of the module.

use std::collections::HashSet;

use tuner_cache::internal;

use super::tokens::is_identifier;

/// What a module does with one name.
#[derive(Default)]
pub(super) struct Resolution {
    /// Whether the module declares it as a `const` or an `override`.
    pub is_settable: bool,
    /// Whether anything means that declaration.
    pub is_used: bool,
    pub locals: Vec<Local>,
}

/// A function's own declaration.
pub(super) struct Local {
    /// Where it is in the source, in bytes.
    pub offset: usize,
    pub kind: LocalKind,
    /// Whether its value is made of literals alone, and it is no loop's counter.
    pub is_literal: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LocalKind {
    Const,
    Let,
    Var,
    Parameter,
}

pub(super) struct Scopes<'a> {
    source: &'a str,
    tokens: Vec<&'a str>,
    /// Only these functions are looked into.
    functions: HashSet<String>,
}

impl<'a> Scopes<'a> {
    pub(super) fn new(source: &'a str, functions: HashSet<String>) -> Self {
        Self { source, tokens: internal::wgsl_tokens(source), functions }
    }

    pub(super) fn resolve(&self, name: &str) -> Resolution {
        let tokens = &self.tokens[..];
        let mut resolution = Resolution::default();
        let (mut at, mut depth, mut function) = (0, 0usize, None);
        // The tokens in which a local declaration hides the module's.
        let mut hidden = 0..0;
        while let Some(&token) = tokens.get(at) {
            match (&tokens[..at], token) {
                ([.., "fn"], _) if !self.functions.contains(token) => at = end_of_body(tokens, at),
                ([.., "fn"], _) => function = Some(at..end_of_body(tokens, at)),
                (_, "{") => depth += 1,
                (_, "}") => depth = depth.saturating_sub(1),
                _ if token != name => {}
                ([.., "."] | [.., "@"] | [.., "builtin", "("], _) => {}
                ([.., "const" | "override"], _) if depth == 0 => resolution.is_settable = true,
                _ => {
                    let is_in_function = function.as_ref().is_some_and(|own| own.contains(&at));
                    match self.local_at(at, depth).filter(|_| is_in_function) {
                        Some((local, scope)) => {
                            resolution.locals.push(local);
                            // One that is declared within the scope of another ends no later.
                            if !hidden.contains(&at) {
                                hidden = scope;
                            }
                        }
                        // A struct's member is followed by its type.
                        None if !is_in_function && tokens.get(at + 1) == Some(&":") => {}
                        None => resolution.is_used |= !hidden.contains(&at),
                    }
                }
            }
            at += 1;
        }
        resolution
    }

    /// The declaration whose name is at `at` in a function, and the tokens that can see it.
    fn local_at(&self, at: usize, depth: usize) -> Option<(Local, std::ops::Range<usize>)> {
        let tokens = &self.tokens[..];
        let offset = tokens[at].as_ptr().addr() - self.source.as_ptr().addr();
        let (kind, before) = match &tokens[..at] {
            [before @ .., "const"] => (LocalKind::Const, before),
            [before @ .., "let"] => (LocalKind::Let, before),
            [before @ .., "var"] | [before @ .., "var", "<", _, ">"] => (LocalKind::Var, before),
            _ if depth == 0 && tokens.get(at + 1) == Some(&":") => {
                let local = Local { offset, kind: LocalKind::Parameter, is_literal: false };
                return Some((local, next(tokens, at, "{")..end_of_body(tokens, at)));
            }
            _ => return None,
        };
        let start = next(tokens, at, ";");
        if before.ends_with(&["for", "("]) {
            let local = Local { offset, kind, is_literal: false };
            return Some((local, start..end_of_body(tokens, at)));
        }
        let is_literal_part = |token: &&str| {
            !is_identifier(token)
                || matches!(*token, "true" | "false" | "bool" | "u32" | "i32" | "f32" | "f16")
        };
        let value = tokens[at..start].split(|token| *token == "=").nth(1);
        let is_literal = value.is_some_and(|value| value.iter().all(is_literal_part));
        Some((Local { offset, kind, is_literal }, start..end_of_block(tokens, at)))
    }
}

fn next(tokens: &[&str], from: usize, wanted: &str) -> usize {
    (from..tokens.len()).find(|&at| tokens[at] == wanted).unwrap_or(tokens.len())
}

/// The position of the `}` that ends the first block after `from`.
fn end_of_body(tokens: &[&str], from: usize) -> usize {
    end_of_block(tokens, next(tokens, from, "{") + 1)
}

/// The position of the `}` that ends the block which `from` is in.
fn end_of_block(tokens: &[&str], from: usize) -> usize {
    let mut depth = 0usize;
    for (at, &token) in tokens.iter().enumerate().skip(from) {
        match token {
            "{" => depth += 1,
            "}" if depth == 0 => return at,
            "}" => depth -= 1,
            _ => {}
        }
    }
    tokens.len()
}
