//! Cuts an expression into tokens.

use hwid_core::ParamValue;

/// Longest first, so that `**` is not taken for two `*`.
#[rustfmt::skip]
const SYMBOLS: [&str; 24] = [
    "**", "//", "==", "!=", "<=", ">=", "<<", ">>", "<", ">", "+", "-", "*", "/", "%", "&", "|", "^",
    "~", "(", ")", "[", "]", ",",
];
/// `for` is none, so that it can stay the name of a parameter.
const KEYWORDS: [&str; 6] = ["and", "or", "not", "if", "else", "in"];

/// What people write out of habit from C, each with what to write here.
const ADVICE: [(&str, &str); 5] = [
    ("&&", "write `and` in place of `&&`"),
    ("||", "write `or` in place of `||`"),
    ("?", "write `a if condition else b` in place of `?:`"),
    ("!", "write `not` in place of `!`"),
    ("=", "write `==` to compare"),
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Literal(ParamValue),
    Name,
    /// An operator, a bracket, a comma or a keyword.
    Symbol,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether an expression can refer to `name`.
pub(crate) fn is_name(name: &str) -> bool {
    matches!(tokens(name).as_deref(), Ok([Token { kind: Kind::Name, text }]) if *text == name)
}

pub(super) fn tokens(expression: &str) -> Result<Vec<Token<'_>>, String> {
    let mut tokens = Vec::new();
    let mut rest = expression.trim_start();
    while let Some(first) = rest.chars().next() {
        let starts_number =
            rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit());
        let token = if starts_number {
            number(rest)?
        } else if is_word(first) {
            word(rest)?
        } else if matches!(first, '\'' | '"') {
            string(rest, first)?
        } else {
            symbol(rest, first)?
        };
        rest = rest[token.text.len()..].trim_start();
        tokens.push(token);
    }
    Ok(tokens)
}

fn word(rest: &str) -> Result<Token<'_>, String> {
    let text = &rest[..rest.find(|c| !is_word(c)).unwrap_or(rest.len())];
    let kind = match text {
        // The lower-case spellings are those of the TOML around an expression.
        "True" | "true" => Kind::Literal(true.into()),
        "False" | "false" => Kind::Literal(false.into()),
        _ if KEYWORDS.contains(&text) => Kind::Symbol,
        _ => Kind::Name,
    };
    Ok(Token { kind, text })
}

fn number(rest: &str) -> Result<Token<'_>, String> {
    let is_hex = rest.starts_with("0x") || rest.starts_with("0X");
    let mut length = 0;
    for c in rest.chars() {
        let is_exponent_sign =
            !is_hex && matches!(c, '+' | '-') && rest[..length].ends_with(['e', 'E']);
        if !is_word(c) && c != '.' && !is_exponent_sign {
            break;
        }
        length += c.len_utf8();
    }
    let text = &rest[..length];
    let digits = text.replace('_', "");

    let value = if is_hex {
        i64::from_str_radix(&digits[2..], 16).ok().map(ParamValue::Integer)
    } else if digits.bytes().all(|byte| byte.is_ascii_digit()) {
        if digits.starts_with('0') && !digits.trim_start_matches('0').is_empty() {
            return Err(format!("`{text}` could be octal; write it without the leading 0"));
        }
        digits.parse().ok().map(ParamValue::Integer)
    } else {
        digits.parse().ok().filter(|float: &f64| float.is_finite()).map(ParamValue::Float)
    };
    match value {
        Some(value) => Ok(Token { kind: Kind::Literal(value), text }),
        None => Err(format!("`{text}` is not a number that fits 64 bits")),
    }
}

fn string(rest: &str, quote: char) -> Result<Token<'_>, String> {
    let Some((contents, _)) = rest[1..].split_once(quote) else {
        return Err("a string is never closed".into());
    };
    if contents.contains('\\') {
        return Err("a string cannot hold a backslash".into());
    }
    Ok(Token { kind: Kind::Literal(contents.into()), text: &rest[..contents.len() + 2] })
}

fn symbol(rest: &str, first: char) -> Result<Token<'_>, String> {
    let symbol = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)).unwrap_or_default();
    for (habit, advice) in ADVICE {
        if rest.starts_with(habit) && habit.len() > symbol.len() {
            return Err(advice.into());
        }
    }
    if symbol.is_empty() {
        return Err(format!("`{first}` cannot be used in an expression"));
    }
    Ok(Token { kind: Kind::Symbol, text: symbol })
}
