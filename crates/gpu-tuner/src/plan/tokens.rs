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
/// unless all of its definitions have the same names, with no directive among them.
pub(crate) fn declared_parameters(all: Tokens<'_>, name: &str) -> Option<Vec<(String, String)>> {
    let mut definitions = Vec::new();
    for at in (0..all.len()).filter(|&at| all[at] == name) {
        let list = enclosed(all, at + 1);
        if all.get(at + list.len() + 3).is_some_and(|after| after == "{") {
            definitions.push(parameters_in(list)?);
        }
    }
    let mut parameters = definitions.pop()?;
    for other in definitions {
        if !other.iter().map(|(_, name)| name).eq(parameters.iter().map(|(_, name)| name)) {
            return None;
        }
        // Only the compiler knows which of the definitions it has read.
        for ((declared, _), (other, _)) in parameters.iter_mut().zip(other) {
            if *declared != other {
                declared.clear();
            }
        }
    }
    Some(parameters)
}

fn parameters_in(list: Tokens<'_>) -> Option<Vec<(String, String)>> {
    let mut parameters = Vec::new();
    let mut depth = 0usize;
    let ends_one = |token: &String| {
        depth = (depth + usize::from(token == "<")).saturating_sub(token.matches('>').count());
        depth == 0 && token == ","
    };
    for parameter in list.split(ends_one).filter(|tokens| !tokens.is_empty()) {
        if parameter.iter().any(|token| token == "#") {
            return None;
        }
        // The name comes before an array's length, and before a default value.
        let end = parameter.iter().position(|token| token == "[" || token == "=");
        let (parameter, rest) = parameter.split_at(end.unwrap_or(parameter.len()));
        let pointer = if rest.first().is_some_and(|token| token == "[") { "*" } else { "" };
        let is_qualifier =
            |word: &&str| matches!(word.trim_matches('_'), "const" | "restrict" | "volatile");
        let words: Vec<_> =
            parameter.iter().map(String::as_str).filter(|word| !is_qualifier(word)).collect();
        match &words[..] {
            [declared @ .., name] if is_identifier(name) && !declared.is_empty() => {
                parameters.push((declared.join(" ").replace(" *", "*") + pointer, (*name).into()));
            }
            _ => return None,
        }
    }
    Some(parameters)
}
