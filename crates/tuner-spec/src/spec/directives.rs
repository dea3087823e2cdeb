//! Notices a shader that is not WGSL yet, because its project runs it through a preprocessor.

use hwid_core::text::{count, excerpt};
use tuner_cache::internal;

use gpu_tuner::plan::{Origin, Source};

/// What is wrong with `source`, if it has such lines.
pub(crate) fn find_directives(source: &Source) -> Option<String> {
    let text = &source.text;
    let tokens = internal::wgsl_tokens(text);
    // The tokens are slices of the text.
    let offset_of = |token: &str| token.as_ptr() as usize - text.as_ptr() as usize;
    let mut lines = Vec::new();
    let mut depth = 0usize;
    for pair in tokens.windows(2) {
        let is_template =
            pair == ["{", "{"] && depth == 0 && offset_of(pair[0]) + 1 == offset_of(pair[1]);
        let is_import = pair[0] == "import" && depth == 0;
        if pair[0] == "#" || is_import || is_template {
            let start = text[..offset_of(pair[0])].rfind('\n').map_or(0, |end| end + 1);
            lines.push(start);
        }
        depth = (depth + usize::from(pair[0] == "{")).saturating_sub((pair[0] == "}").into());
    }
    lines.dedup();
    let first = *lines.first()?;
    let line = excerpt(text[first..].lines().next().unwrap_or_default().trim(), 60);
    let advice = match source.origin {
        Origin::Printed => "the command must leave none",
        Origin::Files(_) => {
            "give the command that prints the WGSL as `preprocess`; if this is another language, set \
             `language`, or give a `command` that runs it"
        }
    };
    let all = count(lines.len(), "such line");
    let cause = format!("`{line}` is for a preprocessor, and is not WGSL ({all} in all); {advice}");
    Some(source.origin.locate(text, Some(first), &cause))
}
