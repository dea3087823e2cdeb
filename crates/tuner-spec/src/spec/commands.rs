//! What a spec with `command` says: how to build and run a program, and how to read its results.

use std::collections::BTreeMap;
use std::path::Path;

use gpu_tuner::plan::Element;
use gpu_tuner::{Error, Standard};
use hwid_core::{FieldHasher, Params};
use regex_lite::{Regex, RegexBuilder};
use serde::de::IgnoredAny;
use toml::Spanned;
use tuner_cache::internal::Inputs;
use tuner_cache::{Metric, Program, Record};
use tuner_space::Space;

use super::checks::Digests;
use super::command::{CommandLine, Placeholders, Template};
use super::input_files::InputFiles;
use super::outline::scalar;
use super::raw::{Document, RawSpec, as_expression};
use super::raw_program::{Better, RawMetric, RawOutput, Verify};
use super::{Outline, Snapshot};

const KEYS_OF_PROGRAMS: [&str; 5] = ["command", "build", "env", "output", "metric"];
#[rustfmt::skip]
const KEYS_OF_ANY_SPEC: [&str; 9] = [
    "inputs", "verify", "default", "restrictions", "flops", "bytes", "problem", "params", "constants",
];

#[derive(Clone, Debug)]
pub(crate) struct Commands {
    pub build: Option<CommandLine>,
    pub run: CommandLine,
    pub env: Vec<Variable>,
    pub output: Option<Output>,
    pub metric: Option<PrintedMetric>,
    pub verify: Verify,
    pub files: InputFiles,
    /// As they were written, for the key.
    constants: Params,
}

/// The file that is compared with the default's.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub file: Template,
    /// Without it, the bytes must be equal.
    pub element: Option<Element>,
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
}

/// The number that a program prints, which counts in place of its wall time.
#[derive(Clone, Debug)]
pub(crate) struct PrintedMetric {
    pub pattern: Regex,
    pub meaning: Metric,
}

/// `^` and `$` match at each line, however it ends.
pub(crate) fn metric_pattern(pattern: &str) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).build()
}

/// One entry of `env`.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub value: Template,
}

#[cfg(feature = "run")]
impl Variable {
    /// Nothing tells which variables a build reads, as a Makefile may read any. So it gets them all,
    /// and is shared only where they agree. OpenMP defines this one for the run alone.
    pub(crate) fn reaches_build(&self) -> bool {
        self.name != "OMP_NUM_THREADS"
    }
}

#[cfg(feature = "run")]
impl Output {
    /// What is compared of the file at `path`.
    pub(crate) fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        const MOST_BYTES: u64 = 1 << 30;
        let describe = |error: std::io::Error| error.to_string();
        let bytes = path.metadata().map_err(describe)?.len();
        if bytes > MOST_BYTES {
            return Err("it is past the limit of 1 GiB".into());
        }
        let contents = std::fs::read(path).map_err(describe)?;
        let Some(wanted) = self.element.filter(|_| contents.starts_with(super::npy::MAGIC)) else {
            return Ok(contents);
        };
        let mut file = gpu_tuner::plan::DataFile::missing(path.into());
        (file.bytes, file.is_missing) = (bytes, false);
        super::npy::read_header(&mut file).map_err(describe)?;
        match file.element() {
            Some(found) if super::data_file::check_type(&file, wanted).is_err() => {
                Err(format!("it holds {found}, but the `type` of `output` is {wanted}"))
            }
            _ => file.read(),
        }
    }
}

#[cfg(feature = "run")]
impl PrintedMetric {
    /// How many nanoseconds its unit has, if it is a time like any other.
    pub(crate) fn nanoseconds(&self) -> Option<f64> {
        let scale = match self.meaning.unit.as_str() {
            "ns" => 1.0,
            "us" | "µs" | "μs" => 1e3,
            "ms" => 1e6,
            "s" => 1e9,
            _ => return None,
        };
        (!self.meaning.higher_is_better).then_some(scale)
    }

    pub(crate) fn score(&self, value: f64) -> f64 {
        self.meaning.score(value) * self.nanoseconds().unwrap_or(1.0)
    }
}

/// Refuses a key of a kernel in a program's spec, and a key of a program in any other.
pub(super) fn check_keys(document: Document, raw: &RawSpec) -> Result<(), Error> {
    let keys: BTreeMap<Spanned<String>, IgnoredAny> =
        toml::from_str(document.text).map_err(|error| document.error(error.message()))?;
    for key in keys.keys() {
        let name = key.get_ref().as_str();
        let is_of_programs = KEYS_OF_PROGRAMS.contains(&name);
        let cause = if raw.command.is_some() {
            if is_of_programs || KEYS_OF_ANY_SPEC.contains(&name) {
                continue;
            }
            format!("`{name}` is for a kernel, and a spec with `command` is for a program")
        } else if is_of_programs {
            format!("`{name}` is for a program, and this spec has no `command`")
        } else if name == "verify" && raw.verify == Verify::Exit {
            "`verify = \"exit\"` is for a program, and this spec has no `command`".into()
        } else {
            continue;
        };
        return Err(document.error_at(key, cause));
    }
    Ok(())
}

impl Commands {
    /// `command` is that of `raw`.
    pub(super) fn read(
        snapshot: &Snapshot,
        raw: &RawSpec,
        command: &Spanned<toml::Value>,
    ) -> Result<(Self, Outline), Error> {
        let document = snapshot.document();
        let mut outline = Outline::new(document, raw, &snapshot.problem)?;
        let mut names = Placeholders { document, raw, space: &mut outline.space, has_dir: true };
        let build = raw.build.as_ref().map(|list| names.command_line("build", list)).transpose()?;
        let run = names.command_line("command", command)?;
        let env = environment(&mut names)?;
        let output = raw.output.as_ref().map(|table| output(&mut names, table)).transpose()?;
        let metric = raw.metric.as_ref().map(|table| metric(document, table)).transpose()?;
        if output.is_none() && raw.verify == Verify::Results {
            return Err(document.error(
                "nothing tells a right result from a wrong one; give `output`, or `verify = \"exit\"` \
                 if the program checks itself, or `verify = false`",
            ));
        }
        let space = &outline.space;
        if let Some((name, list)) = raw.params.iter().find(|(name, _)| !space.mentions(name)) {
            let cause = format!(
                "the parameter `{name}` never reaches the program; put `{{{name}}}` in `build`, \
                 `command` or `env`"
            );
            return Err(document.error_at(list, cause));
        }

        let lines: Vec<_> = build.iter().chain([&run]).collect();
        let products: Vec<_> = output.iter().map(|output| &output.file).collect();
        let files = InputFiles::find(snapshot, raw.inputs.as_ref(), &lines, &products, space)?;
        let constants = constants(document, raw)?;
        let verify = raw.verify;
        Ok((Self { build, run, env, output, metric, verify, files, constants }, outline))
    }

    /// Whether each build has a folder of its own, so that several can be kept.
    pub(crate) fn builds_apart(&self) -> bool {
        let is_in_env = self.env.iter().any(|variable| variable.value.uses_dir());
        let knows_dir = |line: &CommandLine| is_in_env || line.uses_dir();
        self.build.as_ref().is_some_and(knows_dir) && knows_dir(&self.run)
    }

    #[cfg(feature = "run")]
    pub(crate) fn compared_output(&self) -> Option<&Output> {
        self.output.as_ref().filter(|_| self.verify != Verify::Nothing)
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let note = "`build` and `command` do not both use `{dir}`, so each build is taken to replace \
                    the last; build into `{dir}` to save that time, and to leave nothing behind";
        (self.build.is_some() && !self.builds_apart()).then(|| note.into()).into_iter().collect()
    }

    /// What was trusted to tell a right result, in words.
    pub(super) fn name_standard(&self, standard: Standard) -> &'static str {
        match standard {
            Standard::Given => "its own check",
            Standard::Undeclared => "the first configuration, with which most agree",
            _ => "the default",
        }
    }

    /// The program as its key has it. Records show it by the name of the spec at `path`. They store
    /// its hash, so for any spec that was ever valid these fields never change.
    pub(super) fn program(&self, path: &str) -> Program {
        let mut hasher = FieldHasher::new("hwid/commands/v1");
        hasher.number(self.build.is_some());
        for line in self.build.iter().chain([&self.run]) {
            line.add_to(&mut hasher);
        }
        hasher.number(self.env.len() as u64);
        for Variable { name, value } in &self.env {
            hasher.bytes(name).bytes(&value.written);
        }
        hasher.bytes(self.files.digest().as_bytes());
        // The best by one metric is not the best by another.
        if let Some(PrintedMetric { pattern, meaning }) = &self.metric {
            hasher.bytes(pattern.as_str()).bytes(&meaning.unit).number(meaning.higher_is_better);
        }
        let mut program = Program::opaque(hasher.finish().as_bytes(), "");
        for (name, value) in self.constants.iter() {
            program = program.with_constant(name, value);
        }
        program.with_name(Path::new(path).file_stem().unwrap_or_default().to_string_lossy())
    }

    pub(super) fn inputs(&self) -> Inputs {
        Inputs::new(FieldHasher::new("hwid/inputs/v1").finish(), self.files.digest_of_problem())
    }

    /// Records store `checks`, so for any spec that was ever valid its fields never change.
    pub(super) fn digests(&self, space: &Space) -> Digests {
        let mut checks = FieldHasher::new("hwid/program-checks/v1");
        checks
            .number(self.verify != Verify::Nothing)
            .number(self.verify == Verify::Exit)
            .number(self.output.is_some());
        if let Some(Output { file, element, rtol, atol }) = &self.output {
            checks
                .bytes(&file.written)
                .bytes(element.map(|each| each.to_string()).unwrap_or_default());
            for tolerance in [rtol, atol] {
                checks.number(tolerance.is_some()).number(tolerance.unwrap_or(0.0).to_bits());
            }
        }
        if let Some(data) = self.files.digest_of_problem() {
            checks.bytes("data").bytes(data.as_bytes());
        }
        let mut conditions = FieldHasher::new("hwid/conditions/v1");
        conditions.number(Record::RULES).bytes(checks.finish().as_bytes());
        for (name, value) in space.default_params().iter() {
            value.add_to(checks.bytes("default").bytes(name));
        }
        Digests { checks: checks.finish(), conditions: conditions.finish() }
    }
}

fn environment(names: &mut Placeholders) -> Result<Vec<Variable>, Error> {
    let (document, mut env) = (names.document, Vec::new());
    for (name, written) in &names.raw.env {
        let is_valid = !name.is_empty() && !name.contains(['=', '\0']);
        let Some(value) = scalar(written.get_ref()).filter(|_| is_valid) else {
            let cause = "each entry of `env` needs a name with no `=`, and one text or number";
            return Err(document.error_at(written, cause));
        };
        let place = format!("{}: `env`", document.location(written));
        let value = names.template(&place, &value.to_string())?;
        env.push(Variable { name: name.clone(), value });
    }
    Ok(env)
}

fn output(names: &mut Placeholders, table: &Spanned<RawOutput>) -> Result<Output, Error> {
    let RawOutput { ref file, element, rtol, atol } = *table.get_ref();
    let document = names.document;
    for tolerance in [rtol, atol].into_iter().flatten() {
        if element.is_none_or(|element| element.integers().is_some()) {
            return Err(document.error_at(table, "`rtol` and `atol` need a `type` of floats"));
        }
        if !tolerance.is_finite() || tolerance < 0.0 {
            return Err(document.error_at(table, "`rtol` and `atol` must be finite, and 0 or more"));
        }
    }
    if file.is_empty() {
        return Err(document.error_at(table, "`output` needs the name of a `file`"));
    }
    let file = names.template(&format!("{}: `output`", document.location(table)), file)?;
    Ok(Output { file, element, rtol, atol })
}

fn metric(document: Document, table: &Spanned<RawMetric>) -> Result<PrintedMetric, Error> {
    let RawMetric { pattern, unit, better } = table.get_ref();
    let refuse = |cause| document.error_at(table, format!("the `pattern` of `metric` {cause}"));
    let pattern = metric_pattern(pattern);
    let pattern = pattern.map_err(|error| refuse(format!("is no regular expression: {error}")))?;
    if pattern.captures_len() < 2 {
        return Err(refuse("needs parentheses around the number, as in 'took (\\S+) ms'".into()));
    }
    let meaning = Metric::new(unit.clone().unwrap_or_default(), *better == Better::Higher);
    Ok(PrintedMetric { pattern, meaning })
}

fn constants(document: Document, raw: &RawSpec) -> Result<Params, Error> {
    let mut constants = Params::new();
    for (name, written) in &raw.constants {
        let expression = as_expression(written.get_ref()).map(|text| format!("={}", text.trim()));
        let Some(value) = scalar(written.get_ref()).or(expression.map(Into::into)) else {
            let cause = format!("the constant `{name}` must be one value, or {{ expr = \"…\" }}");
            return Err(document.error_at(written, cause));
        };
        constants = constants.with(name, value);
    }
    Ok(constants)
}
