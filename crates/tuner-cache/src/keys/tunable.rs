//! A kernel with named parameters, as its key sees it.

use std::collections::BTreeSet;

use hwid_core::{Digest, FieldHasher, Launch, ParamValue, Params};

use crate::{Program, StaticProgramShape};

/// A kernel with named parameters, at one problem: everything that its key covers.
///
/// The values that each parameter may take are not part of it, so a program that only reads the
/// winner need not know them.
///
/// ```
/// use tuner_cache::{Launch, Program, Tunable};
/// # const SOURCE: &str = "";
///
/// // These lines repeat `[params]`, `size`, `workgroup` and `[problem]` of the kernel's spec.
/// let matmul = Tunable::new(Program::opencl(SOURCE, "matmul"))
///     .with_params(["BX", "BY", "UNROLL"])
///     .with_launch(Launch::over(["n", "n"]).with_workgroup(["BX", "BY"]))
///     .with_problem("n", 1024);
/// ```
///
/// [`Query::for_tunable`](crate::Query::for_tunable) asks for its record.
///
/// # Repeating a spec
///
/// A program that should depend on this crate alone must repeat these parts of its spec. A `Tunable`
/// that differs just misses, so compare its key with that of `tuner_spec::Spec::query` in a test. One
/// that has its `Space` in Rust gets all this from `gpu_tuner::tunable`.
///
/// | in the spec | in the program |
/// | --- | --- |
/// | the source and `entry` | [`Program::wgsl`], [`Program::opencl`] or [`Program::cuda`], after [`inline_includes`](crate::inline_includes) or [`inline_cuda_includes`](crate::inline_cuda_includes) if it has headers |
/// | `[constants]` | [`Program::with_value`], and for `{ expr = "n" }`, [`Program::with_constant`] with `"n"` |
/// | `[[step]]` | [`Program::with_step`] for each |
/// | `build_options` | [`Program::with_build_options`], less the options that name headers. If a driver's variable adds options, give it `opencl_info::opencl3_012::driver_build_options` in a second call |
/// | the names in `[params]` | [`Self::with_params`] |
/// | `size`, `groups`, `workgroup`, `per_item` | [`Self::with_launch`], with the same expressions |
/// | `[problem]` | [`Self::with_problem`] |
///
/// Where only the workgroup's size is searched over a fixed `size`, the key has a
/// [`StaticProgramShape`] in place of the launch, which is `size` over `per_item`. Give that to
/// [`Query::new`](crate::Query::new). If such a spec has figures that are not an axis of `size`, use
/// [`Self::with_shape`], and add just those figures. With `per_item`, add them all.
///
/// # What it cannot know
///
/// - It does not know the spec's arguments. If there are records of several, it gets the fastest
///   configuration that is a finalist in all of them, or else the default.
/// - It gets a hint from another problem only if no restriction or bound of that spec could rule it
///   out, or if the query has [a filter](crate::Query::with_hint_filter).
/// - A record knows only the limits that its main launch needs, so check any step with a `workgroup`
///   of its own yourself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Tunable {
    pub(crate) program: Program,
    pub(crate) shape: Option<StaticProgramShape>,
    pub(crate) signature: KeyFields,
}

/// What a version 2 key covers beyond the program and the shape.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct KeyFields {
    pub param_names: BTreeSet<String>,
    pub launch: Launch,
    pub problem: Params,
}

impl Tunable {
    /// `program`, with no parameters, launch expressions or problem yet.
    pub fn new(program: Program) -> Self {
        Self { program, shape: None, signature: KeyFields::default() }
    }

    /// Adds the names of parameters. Their order does not count.
    pub fn with_params(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.signature.param_names.extend(names.into_iter().map(Into::into));
        self
    }

    /// Sets the launch expressions. The spaces in them do not count.
    pub fn with_launch(mut self, launch: Launch) -> Self {
        self.signature.launch = launch;
        self
    }

    /// Adds one figure of the problem, such as the side of a matrix.
    pub fn with_problem(mut self, name: &str, value: impl Into<ParamValue>) -> Self {
        self.signature.problem = self.signature.problem.with(name, value);
        self
    }

    /// Sets the work items, for a kernel that has the same number in every configuration and no
    /// launch expressions.
    pub fn with_shape(self, shape: StaticProgramShape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    /// The program of a kernel with no parameters. Its key is of version 1, which has no field for
    /// launch expressions or a problem, so they count as constants of the program.
    pub(crate) fn program_with_signature(&self) -> Program {
        let mut program =
            self.program.clone().with_launch_as_constants("launch", &self.signature.launch);
        for (name, value) in self.signature.problem.iter() {
            program = program.with_constant(&format!("problem.{name}"), value);
        }
        program
    }
}

impl KeyFields {
    /// The hash behind a version 2 key. Keys are stored, so these fields never change.
    pub(crate) fn digest(&self, fingerprint: Digest, shape: StaticProgramShape) -> Digest {
        let mut hasher = FieldHasher::new("hwid/key/v2");
        hasher.bytes(fingerprint.as_bytes());
        for count in shape.items {
            hasher.number(count);
        }
        hasher.number(shape.buffer_bytes.is_some()).number(shape.buffer_bytes.unwrap_or(0));

        hasher.number(self.param_names.len() as u64);
        for name in &self.param_names {
            hasher.bytes(name);
        }
        for (_, axes) in self.launch.parts() {
            hasher.number(axes.len() as u64);
            for expression in axes {
                hasher.bytes(without_spaces(expression));
            }
        }
        for (name, value) in self.problem.iter() {
            hasher.bytes(name);
            value.add_to(&mut hasher);
        }
        hasher.finish()
    }
}

/// `expression` less the white space that means nothing: all but what lies within quotes, and one
/// space between two words.
pub fn without_spaces(expression: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut kept = String::new();
    let mut open_quote = None;
    let mut follows_space = false;
    for c in expression.chars() {
        if open_quote.is_none() && c.is_whitespace() {
            follows_space = true;
            continue;
        }
        if follows_space && is_word(c) && kept.ends_with(is_word) {
            kept.push(' ');
        }
        follows_space = false;
        if open_quote == Some(c) {
            open_quote = None;
        } else if open_quote.is_none() && matches!(c, '\'' | '"') {
            open_quote = Some(c);
        }
        kept.push(c);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::without_spaces;

    #[test]
    fn only_spaces_that_mean_nothing_are_dropped() {
        assert_eq!(without_spaces(" n  *\t2 "), "n*2");
        assert_eq!(without_spaces("a  if  m == ' x '  else b"), "a if m==' x 'else b");
    }
}
