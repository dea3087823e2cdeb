//! Lets naga read a shader that says `enable subgroups;`.
//!
//! The standard demands that line. naga has the operations without it, and refuses the line itself.

use tuner_cache::internal;

use super::consts::span;

/// `code` with spaces in place of that extension, so that all else keeps its place.
pub(super) fn without_subgroups(code: &str) -> String {
    let mut edited = code.to_owned();
    if !code.contains("subgroups") {
        return edited;
    }
    let tokens = internal::wgsl_tokens(code);
    for statement in tokens.split_inclusive(|token| *token == ";") {
        let ["enable", list @ .., ";"] = statement else { continue };
        // Each has its comma. A list may end in one, so those that stay are still a list.
        let extensions = || list.split_inclusive(|token| *token == ",");
        let is_subgroups = |tokens: &&[&str]| matches!(tokens, ["subgroups"] | ["subgroups", ","]);
        let mut needless: Vec<_> = extensions().filter(is_subgroups).collect();
        if !needless.is_empty() && needless.len() == extensions().count() {
            needless = vec![statement];
        }
        for token in needless.concat() {
            edited.replace_range(span(code, &[token]), &" ".repeat(token.len()));
        }
    }
    edited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_that_extension_goes() {
        for (code, wanted) in [
            ("enable subgroups;\nfn", "                 \nfn"),
            ("enable /* é */ subgroups,;", "       /* é */            "),
            ("enable f16, subgroups;", "enable f16,          ;"),
            ("enable f16; enable subgroups, f16;", "enable f16; enable            f16;"),
            ("enable; var subgroups = 1;", "enable; var subgroups = 1;"),
        ] {
            assert_eq!(without_subgroups(code), wanted);
        }
    }
}
