//! WGSL's tokens.

use super::{number_len, operator_len, prefix_len, starts_number};

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(c: char) -> bool {
    is_line_break(c) || matches!(c, ' ' | '\t' | '\u{200e}' | '\u{200f}')
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || (!c.is_ascii() && !is_blank(c))
}

pub(crate) fn tokens(source: &str) -> Vec<&str> {
    let mut rest = source.trim_start_matches('\u{feff}');
    let mut tokens = Vec::new();
    let mut templates = Templates::default();
    loop {
        rest = rest.trim_start_matches(is_blank);
        if rest.starts_with("//") {
            rest = rest.trim_start_matches(|c| !is_line_break(c));
        } else if let Some(after) = after_block_comment(rest) {
            rest = after;
        } else if rest.is_empty() {
            return tokens;
        } else {
            let token;
            (token, rest) = rest.split_at(token_len(rest, &templates));
            templates.note(token, tokens.last().copied());
            tokens.push(token);
        }
    }
}

fn token_len(text: &str, templates: &Templates) -> usize {
    if starts_number(text) {
        let is_hex = text.starts_with("0x") || text.starts_with("0X");
        number_len(text, if is_hex { "pP" } else { "eE" })
    } else if text.starts_with(is_word) {
        prefix_len(text, |_, c| is_word(c))
    } else if text.starts_with("/*") {
        // A comment that never ends is an error, so it must not hash like no comment.
        text.len()
    } else if text.starts_with('>') && templates.is_open() {
        1
    } else {
        operator_len(text)
    }
}

fn after_block_comment(text: &str) -> Option<&str> {
    let mut rest = text.strip_prefix("/*")?;
    let mut depth = 1;
    while depth > 0 {
        if let Some(after) = rest.strip_prefix("*/") {
            rest = after;
            depth -= 1;
        } else if let Some(after) = rest.strip_prefix("/*") {
            rest = after;
            depth += 1;
        } else {
            rest = &rest[rest.chars().next()?.len_utf8()..];
        }
    }
    Some(rest)
}

/// WGSL's template list discovery, by which `>>` is two tokens in `array<vec2<f32>>` and one in a
/// shift.
#[derive(Default)]
struct Templates {
    depth: usize,
    /// The bracket depth of each `<` that may still be closed.
    open: Vec<usize>,
}

impl Templates {
    fn is_open(&self) -> bool {
        self.open.last() == Some(&self.depth)
    }

    fn note(&mut self, token: &str, previous: Option<&str>) {
        match token {
            "<" if previous
                .is_some_and(|word| word.starts_with(is_word) && !starts_number(word)) =>
            {
                self.open.push(self.depth);
            }
            ">" if self.is_open() => self.open.truncate(self.open.len() - 1),
            "(" | "[" => self.depth += 1,
            ")" | "]" | "&&" | "||" => {
                while self.open.pop_if(|depth| *depth >= self.depth).is_some() {}
                if matches!(token, ")" | "]") {
                    self.depth = self.depth.saturating_sub(1);
                }
            }
            "=" | ";" | "{" | ":" => *self = Self::default(),
            _ => {}
        }
    }
}
