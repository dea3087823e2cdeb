//! A C compiler's options, and the headers that they reach.

use hwid_core::text;

/// The options that name a folder of headers.
const FOLDER_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
/// The beginnings of other options that can make a compiler read a file.
#[rustfmt::skip]
const FILE_OPTIONS: [&str; 12] = [
    "@", "-imacros", "-include", "--include", "--imacros", "-Wp,", "-fmodule",
    "--pre-include", "-use-pch", "--use-pch", "-pch", "--pch",
];

/// Headers are inlined, so that they are in the key. No compiler is told of them.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Options {
    pub folders: Vec<String>,
    /// The headers of `-include`, which come before the source.
    pub headers: Vec<String>,
    pub for_compiler: String,
}

impl Options {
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

/// Refuses options through which a file that is not in the key could change what is compiled.
pub(crate) fn check_reads_no_file(options: &str) -> Result<(), String> {
    let reads_file = |word: &&str| {
        FILE_OPTIONS.iter().any(|option| word.starts_with(option)) || word.contains("__has_include")
    };
    match text::options(options).find(reads_file) {
        Some(word) => Err(format!(
            "`{word}` can read a file that the key would not cover; use an #include in the source, \
             or `-include FILE` in `build_options`"
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_a_header_is_followed_or_refused() {
        let options = Options::new("-Ia -D X -isystem \"b c\" -include d.h -iquotee -w").unwrap();
        assert_eq!(options.folders, ["a", "b c", "e"]);
        assert_eq!((options.headers, &*options.for_compiler), (vec!["d.h".into()], "-D X -w"));
        for hidden in ["-imacros a.h", "@flags", "-Wp,-include,a.h", "-DA=__has_include(<a.h>)"] {
            assert!(Options::new(hidden).unwrap_err().contains("the key would not"), "{hidden}");
        }
    }
}
