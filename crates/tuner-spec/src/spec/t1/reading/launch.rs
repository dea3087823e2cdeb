//! A kernel's launch. Kernel Tuner takes it from `ProblemSize`, and KTT from `GlobalSize`.

use gpu_tuner::plan::words;
use regex_lite::{Captures, Regex};

use super::field::{Field, line, list_of, quoted};
use super::space::Parameters;
use crate::Language;

const AXES: [&str; 3] = ["X", "Y", "Z"];
const GRID_DIVS: [&str; 3] = ["GridDivX", "GridDivY", "GridDivZ"];
const BLOCK_SIZES: [&str; 3] = ["block_size_x", "block_size_y", "block_size_z"];
const GRID_SIZES: [&str; 3] = ["grid_size_x", "grid_size_y", "grid_size_z"];

/// An expression for each axis.
type Axes = [String; 3];

pub(super) struct Launch {
    pub toml: String,
    /// The expressions of `ProblemSize`.
    pub problem_size: Vec<String>,
    pub is_for_kernel_tuner: bool,
}

impl Launch {
    pub(super) fn read(
        kernel: &Field,
        parameters: &Parameters,
        language: Language,
    ) -> Result<Self, String> {
        let problem_size: Vec<_> =
            kernel.list("ProblemSize").iter().map(Field::expression).collect::<Result<_, _>>()?;
        if problem_size.len() > 3 {
            return Err(kernel.need("ProblemSize")?.fault("it has more than three axes"));
        }
        let axes = |key| axes(kernel, key, &problem_size);
        let mut workgroup = axes("LocalSize")?;
        let has_divisors = GRID_DIVS.iter().any(|key| !kernel.list(key).is_empty());
        // With no divisors, `ProblemSize` cannot say that an invocation covers several work items.
        let is_for_kernel_tuner = has_divisors
            || (!problem_size.is_empty()
                && !has_other_parameters(&axes("GlobalSize")?, &workgroup, parameters));

        let (key, extent, origin);
        if is_for_kernel_tuner {
            for (length, name) in workgroup.iter_mut().zip(BLOCK_SIZES) {
                if parameters.values_of(name).is_some() {
                    *length = name.into();
                }
            }
            origin = kernel.need("ProblemSize")?;
            (key, extent) = ("groups", grid(kernel, &problem_size, &workgroup)?);
        } else {
            kernel.need("LocalSize")?;
            origin = kernel.need("GlobalSize")?;
            (key, extent) = (key_of_global_size(kernel, language)?, axes("GlobalSize")?);
        }

        let is_used = |&axis: &usize| extent[axis] != "1" || workgroup[axis] != "1";
        let dimensions = (0..3).rfind(is_used).unwrap_or(0) + 1;
        let list = |axes: &Axes| list_of(axes[..dimensions].iter().map(|axis| quoted(axis)));
        let local_size = format!("{}.LocalSize", kernel.path);
        let mut toml = line(format!("workgroup = {}", list(&workgroup)), &local_size);
        toml += &line(format!("{key} = {}", list(&extent)), &origin.path);
        // A CUDA source gets these from any spec that has Kernel Tuner's names.
        if is_for_kernel_tuner && language == Language::OpenCL {
            toml += &line(unasked_macros(&workgroup, &extent, parameters), &origin.path);
        }
        Ok(Self { toml, problem_size, is_for_kernel_tuner })
    }
}

/// Those of `kernel`'s object `key`. An axis that it lacks is 1.
fn axes(kernel: &Field, key: &str, problem_size: &[String]) -> Result<Axes, String> {
    let mut axes = ["1"; 3].map(String::from);
    let Some(field) = kernel.get(key) else { return Ok(axes) };
    field.check_keys(&AXES)?;
    for (axis, name) in axes.iter_mut().zip(AXES) {
        if let Some(length) = field.get(name) {
            *axis = with_problem_size(&length, problem_size)?;
        }
    }
    Ok(axes)
}

/// The expression of `field`, with the values of `ProblemSize` and of `ProblemSize[1]` in their place.
pub(super) fn with_problem_size(field: &Field, problem_size: &[String]) -> Result<String, String> {
    let pattern = Regex::new(r"\bProblemSize\b(?:\s*\[\s*(\d+)\s*\])?");
    let pattern = pattern.map_err(|error| error.to_string())?;
    let value_of = |found: &Captures| {
        let axis = found.get(1).map_or(Ok(0), |axis| axis.as_str().parse::<usize>());
        match axis.ok().and_then(|axis| problem_size.get(axis)) {
            Some(length) => format!("({length})"),
            None => found[0].to_owned(),
        }
    };
    Ok(pattern.replace_all(&field.expression()?, value_of).into_owned())
}

/// Whether `global` follows a parameter that `local` does not.
fn has_other_parameters(global: &Axes, local: &Axes, parameters: &Parameters) -> bool {
    let (global, local) = (global.join(" "), local.join(" "));
    let mut named = words(&global).filter(|word| parameters.values_of(word).is_some());
    named.any(|name| !BLOCK_SIZES.contains(&name) && words(&local).all(|word| word != name))
}

/// The workgroups along each axis, as Kernel Tuner works them out.
fn grid(kernel: &Field, problem_size: &[String], workgroup: &Axes) -> Result<Axes, String> {
    let mut groups = ["1"; 3].map(String::from);
    for (axis, items) in problem_size.iter().enumerate().filter(|(_, items)| *items != "1") {
        let mut divisors = Vec::new();
        for divisor in kernel.list(GRID_DIVS[axis]) {
            divisors.push(format!("int({})", divisor.expression()?));
        }
        let divisor = if divisors.is_empty() { &workgroup[axis] } else { &divisors.join(" * ") };
        groups[axis] = format!("ceil_div(int({items}), {divisor})");
    }
    Ok(groups)
}

/// `GlobalSize` counts workgroups or work items, as the language does unless the file says otherwise.
fn key_of_global_size(kernel: &Field, language: Language) -> Result<&'static str, String> {
    let Some(kind) = kernel.get("GlobalSizeType") else {
        return Ok(if language == Language::Cuda { "groups" } else { "size" });
    };
    match kind.text()? {
        "OpenCL" => Ok("size"),
        "CUDA" | "Vulkan" => Ok("groups"),
        _ => Err(kind.unsupported("OpenCL, CUDA or Vulkan")),
    }
}

/// The key `constants`, with the macros that Kernel Tuner defines beside the parameters.
fn unasked_macros(workgroup: &Axes, groups: &Axes, parameters: &Parameters) -> String {
    let sizes = BLOCK_SIZES.into_iter().zip(workgroup).chain(GRID_SIZES.into_iter().zip(groups));
    let mut entries = Vec::new();
    for (name, value) in sizes.chain([("kernel_tuner", &"1".to_owned())]) {
        if parameters.values_of(name).is_none() && words(value).all(|word| word != name) {
            entries.push(format!("{name} = {{ expr = {} }}", quoted(value)));
        }
    }
    format!("constants = {{ {} }}", entries.join(", "))
}
