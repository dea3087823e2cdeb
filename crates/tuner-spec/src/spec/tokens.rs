//! The rough structure of a source in either language, from its tokens alone.

pub(super) type Tokens<'a> = &'a [String];

/// A function, or a macro that takes arguments.
pub(super) struct Function<'a> {
    pub name: &'a str,
    /// What stands between its round brackets.
    pub signature: Tokens<'a>,
}

impl<'a> Function<'a> {
    /// The names of its parameters.
    pub(super) fn parameters(&self) -> impl Iterator<Item = &'a str> {
        self.signature.split(|token| token == ",").filter_map(|parameter| {
            // C has the name last, and WGSL has it before the type.
            let end = parameter.iter().position(|token| token == ":").unwrap_or(parameter.len());
            parameter[..end].last().map(String::as_str).filter(|name| is_identifier(name))
        })
    }
}

pub(super) fn is_identifier(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// What lies between the bracket at `at` and its partner. It is empty if there is no bracket there.
pub(super) fn enclosed(all: Tokens<'_>, at: usize) -> Tokens<'_> {
    let mut depth = 0usize;
    for (position, token) in all.iter().enumerate().skip(at) {
        match token.trim_start_matches(' ') {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" if depth == 1 => return &all[at + 1..position],
            _ if depth == 0 => return &[],
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
    }
    all.get(at + 1..).unwrap_or_default()
}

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

/// The functions and macros that the source defines.
pub(super) fn functions(all: Tokens<'_>) -> Vec<Function<'_>> {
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
            let signature = enclosed(all, at + 1);
            functions.push(Function { name: token, signature });
            at += signature.len();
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
