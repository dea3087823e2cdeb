//! Notices a shader that is not WGSL yet, because its project runs it through a preprocessor.

use hwid_core::text::{count, excerpt};
use tuner_cache::internal;

use gpu_tuner::plan::Source;

/// What is wrong with `source`, if it has such lines.
pub(super) fn find_directives(source: &Source) -> Option<String> {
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
    let number = text[..first].matches('\n').count() + 1;
    let line = excerpt(text[first..].lines().next().unwrap_or_default().trim(), 60);
    Some(format!(
        "{}: line {number}: `{line}` is for a preprocessor, such as Bevy's naga_oil or WESL, and is \
         not WGSL ({} in all); give the shader as that tool puts it out, and turn what you want to \
         tune into a `const` or an `override`",
        source.path.display(),
        count(lines.len(), "such line")
    ))
}
