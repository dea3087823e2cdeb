//! A C compiler's options, and the headers that they reach.

use gpu_tuner::plan::check_reads_no_file;
use hwid_core::text;

/// The options that name a folder of headers.
const FOLDER_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
/// Headers are inlined, so that they are in the key. No compiler is told of them.
#[derive(Debug, Default, PartialEq)]
pub(super) struct BuildOptions {
    pub folders: Vec<String>,
    /// The headers of `-include`, which come before the source.
    pub headers: Vec<String>,
    pub for_compiler: String,
}

impl BuildOptions {
    pub(super) fn new(written: &str) -> Result<Self, String> {
        let mut options = Self::default();
        let mut others = Vec::new();
        let mut words = text::options(written);
        while let Some(word) = words.next() {
            let mut operand = |rest: &str| {
                let operand = if rest.is_empty() { words.next() } else { Some(rest) };
                operand.map(|path| path.trim_matches('"').to_owned())
            };
            if let Some(rest) = FOLDER_OPTIONS.iter().find_map(|option| word.strip_prefix(option)) {
                options.folders.extend(operand(rest));
            } else if word == "-include" {
                options.headers.extend(operand(""));
            } else {
                others.push(word);
            }
        }
        options.for_compiler = others.join(" ");
        check_reads_no_file(&options.for_compiler)?;
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_a_header_is_followed_or_refused() {
        let options =
            BuildOptions::new("-Ia -D X -isystem \"b c\" -include d.h -iquotee -w").unwrap();
        assert_eq!(options.folders, ["a", "b c", "e"]);
        assert_eq!((options.headers, &*options.for_compiler), (vec!["d.h".into()], "-D X -w"));
        for hidden in ["-imacros a.h", "@flags", "-Wp,-include,a.h", "-DA=__has_include(<a.h>)"] {
            assert!(
                BuildOptions::new(hidden).unwrap_err().contains("the key would not"),
                "{hidden}"
            );
        }
    }
}
