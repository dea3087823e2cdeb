//! Writes a selector: one source file that answers as [`Sweep::choose`] does, with no dependency.
//!
//! A file has three parts. Its [`heading`] says what it was made from. The rule for choosing is the same
//! in every file, and is kept in `runtime`. Then come each spec's [`tables`] and its [`routine`], which
//! each language spells in its own way.

mod c;
mod code;
mod heading;
mod javascript;
mod python;
mod routine;
mod rust;
mod settings;
mod syntax;
mod tables;

// It is text to this crate, but this way the compiler, rustfmt and clippy read it too.
#[cfg(test)]
#[allow(dead_code, unreachable_pub)]
#[path = "runtime/selector.rs"]
mod runtime;

use std::fmt::Display;
use std::io;
use std::path::Path;

use gpu_tuner::{Error, ErrorKind};
use heading::{Entry, Heading};
use hwid_core::{WorkgroupLimits, text};
use syntax::{Syntax, identifiers};
use tables::Function;
use tuner_cache::{Bundle, TunerCache, internal};

use crate::shipping::SpecVersion;
use crate::{Shipped, Sweep};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// Writes a source file with a function for each of `specs`, which answers as [`Sweep::choose`] does
/// within `limits`. It has all that `cache` and its bundle know of them. The end of `path` tells the
/// language: `.rs`, `.h`, `.py` or `.js`.
///
/// # Errors
///
/// If a spec cannot be read, or nothing is known of one. A file that is there already is replaced only if
/// it is a selector, and has no spec, record or limit that the new one would lack.
pub fn ship_selector(
    specs: &[Sweep],
    cache: &TunerCache,
    limits: WorkgroupLimits,
    path: impl AsRef<Path>,
) -> Result<Vec<Shipped>, Error> {
    let path = path.as_ref();
    let refuse = |cause: &dyn Display| {
        Error::new(ErrorKind::Input, format!("{} was not written", path.display()), cause)
    };
    let syntax = syntax_of(path).ok_or_else(|| {
        refuse(&"a bundle's name ends in .toml, and a selector's in .rs, .h, .py or .js")
    })?;
    let stems: Vec<_> = specs.iter().map(stem).collect();
    let names = identifiers(&stems, syntax.reserved()).map_err(|cause| refuse(&cause))?;
    let records = internal::shippable(cache, &Bundle::default()).map_err(|cause| refuse(&cause))?;

    let (mut functions, mut shipped, mut heading) = (Vec::new(), Vec::new(), Heading::new(limits));
    for (sweep, name) in specs.iter().zip(names) {
        let mut version = SpecVersion::new(sweep)?;
        let mut bundle = Bundle::default();
        bundle.extend(records.iter().filter(|each| version.query_of(each).is_some()).cloned());
        let summary = version.summary(&bundle);
        if summary.records == 0 {
            return Err(refuse(&crate::shipping::nothing_known(sweep.name())));
        }
        let cache = TunerCache::in_memory().with_loaded_bundle(bundle);
        let function = Function::new(name, sweep, version.posed(), &cache, limits)?;
        syntax
            .check(&function)
            .map_err(|cause| Error::new(ErrorKind::Input, sweep.name(), cause))?;
        heading.entries.push(Entry::new(sweep, version.posed(), &summary));
        functions.push(function);
        shipped.push(summary);
    }

    match std::fs::File::open(path).and_then(|file| text::read(file, MAX_FILE_BYTES)) {
        Ok(old) if old.trim().is_empty() => {}
        Ok(old) => {
            let old = Heading::parse(&old).ok_or_else(|| refuse(&NO_SELECTOR))?;
            heading.check_keeps_all_of(&old).map_err(|cause| refuse(&cause))?;
            for (summary, gpus) in shipped.iter_mut().zip(heading.lost_gpus(&old)) {
                summary.outdated_gpus = gpus;
            }
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(refuse(&error)),
    }
    let source = heading.to_comment(syntax.comment_mark()) + &syntax.file(&functions);
    hwid_files::replace(path, source.as_bytes()).map_err(|error| refuse(&error))?;
    Ok(shipped)
}

const NO_SELECTOR: &str = "it does not start as a selector does";

impl Sweep {
    /// Like [`Self::shipped_in`], for the text of a selector. A selector has the spec's restrictions and
    /// values written into it, so an edit to those outdates it too. So do other `limits` than it keeps to,
    /// unless they are none.
    ///
    /// # Errors
    ///
    /// If the spec or its source cannot be read, or `selector` is none.
    pub fn shipped_in_selector(
        &self,
        selector: &str,
        limits: WorkgroupLimits,
    ) -> Result<Shipped, Error> {
        let heading = Heading::parse(selector)
            .ok_or_else(|| Error::new(ErrorKind::Input, "the file to check", NO_SELECTOR))?;
        Ok(heading.summary(self, SpecVersion::new(self)?.posed(), limits))
    }
}

fn stem(sweep: &Sweep) -> String {
    Path::new(sweep.name()).file_stem().unwrap_or_default().to_string_lossy().into()
}

fn syntax_of(path: &Path) -> Option<Box<dyn Syntax>> {
    Some(match path.extension()?.to_ascii_lowercase().to_str()? {
        "rs" => Box::new(rust::Rust),
        "h" => Box::new(c::C::new(&path.file_stem()?.to_string_lossy())),
        "py" => Box::new(python::Python),
        "js" | "mjs" => Box::new(javascript::JavaScript),
        _ => return None,
    })
}
