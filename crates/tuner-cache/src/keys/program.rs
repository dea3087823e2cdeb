//! A kernel's fingerprint.

use std::collections::BTreeMap;
use std::fmt::Display;

use hwid_core::{Digest, FieldHasher, Launch, ParamValue};

use crate::keys::lex;
use crate::keys::lex::c::Dialect;
use crate::keys::source::with_c_tokens;
use crate::keys::tunable::without_spaces;

/// A kernel, reduced to what decides its behaviour.
///
/// Comments and layout do not change its [fingerprint](Self::fingerprint). Any change of tokens,
/// entry point, constants or build options does.
///
/// ```
/// use tuner_cache::Program;
///
/// let fingerprint = |source| Program::wgsl(source, "main").fingerprint();
/// assert_eq!(fingerprint("a - -b"), fingerprint("a /* minus */ -\n-b"));
/// assert_ne!(fingerprint("a - -b"), fingerprint("a --b"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias = "shader", alias = "kernel source")]
pub struct Program {
    name: String,
    entry: String,
    source: Digest,
    constants: BTreeMap<String, String>,
    build_options: Vec<String>,
}

impl Program {
    /// A WGSL module and its entry point. It need not compile.
    pub fn wgsl(source: &str, entry: &str) -> Self {
        Self::new(hash_tokens("wgsl", &lex::wgsl::tokens(source)), entry)
    }

    /// OpenCL C source and the name of its kernel.
    ///
    /// If the source has `#include` lines, pass it through
    /// [`inline_includes`](crate::inline_includes) first, or an edit to a header goes unnoticed.
    pub fn opencl(source: &str, entry: &str) -> Self {
        Self::new(with_c_tokens(source, Dialect::OpenCL, |all| hash_tokens("opencl", all)), entry)
    }

    /// CUDA C++ source and its kernel as C++ spells that, such as `sum<float>`.
    ///
    /// If the source has headers of its own, pass it through
    /// [`inline_cuda_includes`](crate::inline_cuda_includes) first, or an edit to one goes unnoticed.
    ///
    /// ```
    /// use tuner_cache::Program;
    ///
    /// let fingerprint = |source| Program::cuda(source, "k").fingerprint();
    /// assert_eq!(fingerprint("n = 1'000; // one"), fingerprint("n = 1'000; // another"));
    /// assert_ne!(fingerprint(r#"R"(" // one)""#), fingerprint(r#"R"(" // another)""#));
    /// ```
    pub fn cuda(source: &str, entry: &str) -> Self {
        let source = with_c_tokens(source, Dialect::Cuda, |all| hash_tokens("cuda", all));
        Self::new(source, &without_spaces(entry)).with_name(entry)
    }

    /// Code in any other language, such as PTX or a CPU loop. Every byte of `code` counts, so it
    /// may also be a version that you change with the code.
    pub fn opaque(code: impl AsRef<[u8]>, entry: &str) -> Self {
        Self::new(hash_tokens("opaque", &[code]), entry)
    }

    fn new(source: Digest, entry: &str) -> Self {
        Self {
            name: entry.into(),
            entry: entry.into(),
            source,
            constants: BTreeMap::new(),
            build_options: Vec::new(),
        }
    }

    /// Adds a fixed `override` or macro. The order in which constants are added does not count.
    #[must_use]
    pub fn with_constant(mut self, name: &str, value: impl Display) -> Self {
        self.constants.insert(name.into(), value.to_string());
        self
    }

    /// Adds a constant as a spec's `[constants]` does, which writes a boolean as `1` or `0`, and a
    /// float with its point. [`Self::with_constant`] takes the text as it is.
    #[must_use]
    pub fn with_value(self, name: &str, value: impl Into<ParamValue>) -> Self {
        match value.into() {
            ParamValue::Bool(is_true) => self.with_constant(name, u8::from(is_true)),
            other => self.with_constant(name, other),
        }
    }

    /// Adds one of several launches that are timed together, as a spec's `[[step]]` does. The
    /// program's own entry point is then empty. Of a step with variants, `entry` is the first.
    #[must_use]
    pub fn with_step(self, entry: &str, launch: &Launch) -> Self {
        let has_step = |number: &usize| self.constants.contains_key(&format!("step.{number}"));
        let name = format!("step.{}", (0..).take_while(has_step).count());
        self.with_constant(&name, entry).with_launch_as_constants(&name, launch)
    }

    pub(crate) fn with_launch_as_constants(mut self, prefix: &str, launch: &Launch) -> Self {
        for (key, axes) in launch.parts() {
            for (axis, expression) in axes.iter().enumerate() {
                self = self
                    .with_constant(&format!("{prefix}.{key}.{axis}"), without_spaces(expression));
            }
        }
        self
    }

    /// Adds compiler options. Their order counts; the spaces between them do not.
    #[must_use]
    pub fn with_build_options(mut self, options: &str) -> Self {
        self.build_options.extend(hwid_core::text::options(options).map(Into::into));
        self
    }

    /// Sets the name that records show, which is otherwise the entry point. It is not hashed.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// The name that records show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The hash of everything that decides the kernel's behaviour. The same in every release.
    pub fn fingerprint(&self) -> Digest {
        let mut hasher = FieldHasher::new("hwid/program/v1");
        hasher.bytes(self.source.as_bytes()).bytes(&self.entry).number(self.constants.len() as u64);
        for (name, value) in &self.constants {
            hasher.bytes(name).bytes(value);
        }
        hasher.number(self.build_options.len() as u64);
        for option in &self.build_options {
            hasher.bytes(option);
        }

        hasher.finish()
    }
}

fn hash_tokens(language: &str, tokens: &[impl AsRef<[u8]>]) -> Digest {
    let mut hasher = FieldHasher::new("hwid/tokens/v1");
    hasher.bytes(language);
    for token in tokens {
        hasher.bytes(token);
    }
    hasher.finish()
}
