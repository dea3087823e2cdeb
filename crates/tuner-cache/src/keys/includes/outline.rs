//! One file of C source, cut at the directives that matter for inlining its headers.

use std::path::{Path, PathBuf};

use super::refusal;
use crate::keys::lex::c::{self, Dialect, as_directive};
use crate::{CacheError, Program};

pub(super) struct FileOutline {
    pub pieces: Vec<Piece>,
    pub guard: Option<Guard>,
    /// The files that `__has_include` asks for.
    pub tested: Vec<Include>,
}

pub(super) enum Piece {
    Text(String),
    Include(Include),
    /// A directive has been replaced, and the file goes on at this line.
    Resume {
        line: usize,
    },
    /// A branch of an `#if`, other than that of the file's guard.
    BranchBegins,
    BranchEnds,
    Undefines(String),
}

pub(super) struct Include {
    /// The file's name with its quotes or angle brackets.
    pub operand: String,
    /// `None` if there is no such file.
    pub path: Option<PathBuf>,
}

/// The macro that keeps a file from being compiled twice.
pub(super) enum Guard {
    /// The file tests and defines it itself.
    Own(String),
    /// It stands in for `#pragma once`, which means nothing in inlined text.
    PragmaOnce(String),
}

impl Guard {
    pub(super) fn name(&self) -> &str {
        let (Self::Own(name) | Self::PragmaOnce(name)) = self;
        name
    }
}

const PRAGMA_ONCE: [&str; 3] = ["#", "pragma", "once"];
const NOT_PLAIN: &str = "cannot be followed; use a plain #include that names the file";

impl FileOutline {
    /// `folders` are where this file's headers are sought.
    pub(super) fn new(
        source: &str,
        folders: &[&Path],
        dialect: Dialect,
    ) -> Result<Self, CacheError> {
        let joined = join_lines(source, dialect);
        let lines = || c::lines(&joined, dialect);
        let own_guard = own_guard(lines().map(|(_, tokens)| tokens));
        let guard = if lines().any(|(_, tokens)| tokens == PRAGMA_ONCE) {
            let fingerprint = Program::opencl(source, "").fingerprint();
            Some(Guard::PragmaOnce(format!("HWID_ONCE_{fingerprint:.16}")))
        } else {
            own_guard.map(|name| Guard::Own(name.into()))
        };

        let mut outline = Self { pieces: Vec::new(), guard, tested: Vec::new() };
        let mut next_line = 1;
        for (line, tokens) in lines() {
            let tokens = &tokens[..];
            next_line += line.matches('\n').count();
            match as_directive(tokens) {
                Some(["include", operand, ..]) if tokens[0] == "#" => {
                    outline.pieces.push(Piece::Include(find(operand, folders)?));
                    outline.pieces.push(Piece::Resume { line: next_line });
                }
                Some(["include" | "include_next" | "import" | "embed", ..]) => {
                    return Err(refusal(line.trim(), NOT_PLAIN));
                }
                Some(["pragma", "once"]) => outline.pieces.push(Piece::Resume { line: next_line }),
                Some(["if" | "elif" | "define", ..]) => {
                    let answered =
                        answer_has_include(line, tokens, folders, dialect, &mut outline.tested)?;
                    outline.add_text(&answered);
                }
                _ => outline.add_text(line),
            }
            outline.note_branch(tokens);
        }
        if own_guard.is_some() {
            outline.forget_outermost_branch();
        }
        Ok(outline)
    }

    fn add_text(&mut self, line: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(text)) => *text += line,
            _ => self.pieces.push(Piece::Text(line.into())),
        }
    }

    fn note_branch(&mut self, tokens: &[&str]) {
        match as_directive(tokens) {
            Some(["if" | "ifdef" | "ifndef", ..]) => self.pieces.push(Piece::BranchBegins),
            Some(["else" | "elif" | "elifdef" | "elifndef", ..]) => {
                self.pieces.extend([Piece::BranchEnds, Piece::BranchBegins]);
            }
            Some(["endif", ..]) => self.pieces.push(Piece::BranchEnds),
            Some(["undef", name, ..]) => self.pieces.push(Piece::Undefines((*name).into())),
            _ => {}
        }
    }

    /// What a guard encloses has been compiled once the file has been included, either just now or
    /// earlier.
    fn forget_outermost_branch(&mut self) {
        let pieces = &mut self.pieces;
        if let Some(last) = pieces.iter().rposition(|piece| matches!(piece, Piece::BranchEnds)) {
            pieces.remove(last);
        }
        if let Some(first) = pieces.iter().position(|piece| matches!(piece, Piece::BranchBegins)) {
            pieces.remove(first);
        }
    }
}

/// Keys go by a stricter rule for continued lines than compilers do. Where the two would reach other
/// headers, the lines are joined here, so that both read the same.
fn join_lines(source: &str, dialect: Dialect) -> String {
    let for_keys = c::join_lines(source, dialect);
    let for_compilers = c::join_as_compilers_do(source, dialect);
    let is_alike = for_keys == for_compilers
        || ways_to_headers(&for_keys, dialect).eq(ways_to_headers(&for_compilers, dialect));
    if is_alike { for_keys } else { for_compilers }
}

fn ways_to_headers(joined: &str, dialect: Dialect) -> impl Iterator<Item = Vec<&str>> {
    c::lines(joined, dialect).map(|(_, tokens)| tokens).filter(|tokens| {
        match as_directive(tokens) {
            Some(["include" | "include_next" | "import" | "embed", ..]) => true,
            Some(rest) => rest.iter().any(|token| token.starts_with("__has_include")),
            None => false,
        }
    })
}

/// The macro of an `#ifndef` that encloses the file, if that defines it before it includes or tests
/// anything.
fn own_guard<'a>(lines: impl Iterator<Item = Vec<&'a str>>) -> Option<&'a str> {
    let mut code = lines.filter(|tokens| !tokens.is_empty() && *tokens != PRAGMA_ONCE);
    let name = match code.next()?[..] {
        ["#", "ifndef", name]
        | ["#", "if", "!", "defined", name]
        | ["#", "if", "!", "defined", "(", name, ")"] => name,
        _ => return None,
    };
    loop {
        match as_directive(&code.next()?) {
            Some(["define", defined, ..]) if *defined == name => break,
            Some(["define" | "pragma", ..]) | None => {}
            Some(_) => return None,
        }
    }
    let mut depth = 1;
    for tokens in code {
        match as_directive(&tokens) {
            _ if depth == 0 => return None,
            Some(["if" | "ifdef" | "ifndef", ..]) => depth += 1,
            Some(["else" | "elif" | "elifdef" | "elifndef", ..]) if depth == 1 => return None,
            Some(["endif", ..]) => depth -= 1,
            _ => {}
        }
    }
    (depth == 0).then_some(name)
}

pub(super) fn file_name(operand: &str) -> &str {
    operand.trim_matches(['"', '<', '>'])
}

fn find(operand: &str, folders: &[&Path]) -> Result<Include, CacheError> {
    if !operand.starts_with(['"', '<']) {
        return Err(refusal(operand, NOT_PLAIN));
    }
    let mut paths =
        folders.iter().filter_map(|folder| folder.join(file_name(operand)).canonicalize().ok());
    Ok(Include { operand: operand.into(), path: paths.find(|path| path.is_file()) })
}

/// `line` with `1` or `0` in place of each `__has_include(…)`. The compiler would look in other
/// folders than those from which headers are inlined.
fn answer_has_include(
    line: &str,
    tokens: &[&str],
    folders: &[&Path],
    dialect: Dialect,
    tested: &mut Vec<Include>,
) -> Result<String, CacheError> {
    if !tokens.iter().any(|token| token.starts_with("__has_include")) {
        return Ok(line.into());
    }
    let unanswerable = || refusal(line.trim(), "cannot be answered; give `__has_include` a file");
    let mut words: Vec<String> = Vec::new();
    let mut rest = tokens;
    let mut has_answered = false;
    while let [token, after @ ..] = rest {
        rest = after;
        // These ask whether the compiler has the operator, or stand in for it where it has not.
        let before = &tokens[..tokens.len() - rest.len() - 1];
        let only_names_it = matches!(before, [.., "defined" | "define"] | [.., "defined", "("]);
        if !matches!(*token, "__has_include" | "__has_include_next") || only_names_it {
            words.push((*token).into());
            continue;
        }
        let end = rest.iter().position(|token| *token == ")").ok_or_else(unanswerable)?;
        let ("__has_include", ["(", operand @ ..]) = (*token, &rest[..end]) else {
            return Err(unanswerable());
        };
        let include = find(&operand.concat(), folders).map_err(|_| unanswerable())?;
        words.push(match (&include.path, dialect) {
            (Some(_), _) => "1".into(),
            (None, Dialect::OpenCL) => "0".into(),
            (None, Dialect::Cuda) => format!("__has_include(<{}>)", file_name(&include.operand)),
        });
        tested.push(include);
        has_answered = true;
        rest = &rest[end + 1..];
    }
    if !has_answered {
        return Ok(line.into());
    }
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    Ok(c::spell(&words) + &"\n".repeat(line.matches('\n').count()))
}
