//! Names and brackets among a source's tokens.

pub type Tokens<'a> = &'a [String];

pub fn is_identifier(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// What lies between the bracket at `at` and its partner. It is empty if there is no bracket there.
pub fn enclosed(all: Tokens<'_>, at: usize) -> Tokens<'_> {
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

/// A C++ name without its namespaces and template arguments.
pub fn bare_name(name: &str) -> &str {
    let qualified = name.split('<').next().unwrap_or(name);
    qualified.rsplit("::").next().unwrap_or(qualified).trim()
}

/// The type and the name of each parameter of the C++ function `name`, less any qualifiers. `None`
/// unless it is defined just once, with no directive among its parameters.
pub(crate) fn declared_parameters(all: Tokens<'_>, name: &str) -> Option<Vec<(String, String)>> {
    let mut lists = Vec::new();
    for at in (0..all.len()).filter(|&at| all[at] == name) {
        let list = enclosed(all, at + 1);
        if all.get(at + list.len() + 3).is_some_and(|after| after == "{") {
            lists.push(list);
        }
    }
    let [list] = lists[..] else { return None };
    let mut parameters = Vec::new();
    for parameter in list.split(|token| token == ",").filter(|tokens| !tokens.is_empty()) {
        let is_qualifier =
            |word: &&str| matches!(word.trim_matches('_'), "const" | "restrict" | "volatile");
        let words: Vec<_> =
            parameter.iter().map(String::as_str).filter(|word| !is_qualifier(word)).collect();
        match &words[..] {
            [declared @ .., name]
                if is_identifier(name) && !declared.is_empty() && !words.contains(&"#") =>
            {
                parameters.push((declared.join(" ").replace(" *", "*"), (*name).into()));
            }
            _ => return None,
        }
    }
    Some(parameters)
}
