//! What a spec is at all of its problems: its conditions on a launch, and the hash that its table of
//! travellers is filed under.

use std::path::Path;
use std::sync::Arc;

use gpu_tuner::Error;
use gpu_tuner::plan::{Constant, ConstantValue, Plan, Reference, Step};
use hwid_core::{Configuration, Digest, FieldHasher, Params, WorkgroupLimits, WorkgroupSize};
use toml::Value;
use tuner_cache::Program;
use tuner_cache::internal::{Family, LaunchRules, without_spaces};
use tuner_space::{FurtherConditions, OpenSpace, Space};

use super::figures::ProblemFigures;
use super::outline::{axes, conditions, scalar, written_launch};
use super::raw::{Document, RawSpec, as_expression};
use super::{Snapshot, wgsl};

/// The keys that the program's hash covers, or that cannot make a right configuration wrong.
#[rustfmt::skip]
const KEYS_LEFT_OUT: [&str; 10] = [
    "source", "entry", "constants", "build_options", "problem", "params", "default", "candidates",
    "flops", "bytes",
];

#[derive(Debug)]
pub(crate) struct SpecRules {
    pub space: OpenSpace,
    #[cfg_attr(not(feature = "replay"), allow(dead_code))]
    pub verifies: bool,
    /// Whether only the default can say what is right.
    pub is_judged_by_default: bool,
    /// The shader's own size, if that is the default's.
    pub own_size: Option<WorkgroupSize>,
    /// Their formulas are those of `space`.
    pub constants: Vec<Constant>,
}

impl LaunchRules for SpecRules {
    fn place(
        &self,
        problem: &Params,
        configuration: &Configuration,
        limits: WorkgroupLimits,
    ) -> Option<(WorkgroupSize, Option<[u32; 3]>)> {
        let placed = self.space.place(problem, configuration, limits).ok()?;
        // It was checked only where the default runs, which says nothing of any other kind of problem.
        let is_unchecked =
            self.is_judged_by_default && !self.space.can_launch_default(problem, configuration);
        (!is_unchecked).then_some(placed)
    }
}

/// The family of a spec that has been read without error.
pub(super) fn family(
    snapshot: &Snapshot,
    own_space: &Space,
    program: &Program,
    plan: Option<&Plan>,
) -> Result<(Arc<Family>, Arc<SpecRules>), Error> {
    let document = snapshot.document();
    let raw = document.parse()?;
    let figures = ProblemFigures::read(document, &raw)?;
    let problem = figures.one_problem(document, &raw, &snapshot.problem)?;

    let reference = plan.and_then(|plan| plan.reference.as_ref());
    let own_size = plan.and_then(wgsl::own_size);
    let space = open_space(document, &raw, &problem, plan, own_size)?;
    let has_default = own_space.declares_default() || own_size.is_some();
    let rules = Arc::new(SpecRules {
        constants: open_constants(document, &raw, &space)?,
        space,
        verifies: raw.verifies(),
        // With no `default`, whatever can be launched at a problem could be the default there.
        is_judged_by_default: has_default && raw.can_run() && reference.is_none(),
        own_size,
    });

    let fixed = figures.fixed();
    let varies = figures.names().any(|name| figures.varies(name));
    let family = Family {
        hash: hash(document, program, reference, &problem, &fixed)?,
        spec: file_name(&snapshot.name),
        constants: constants(&raw),
        varies,
        fixed,
        searches_size: rules.space.searches_size,
        rules: rules.clone(),
    };
    Ok((Arc::new(family), rules))
}

fn open_space(
    document: Document,
    raw: &RawSpec,
    problem: &Params,
    plan: Option<&Plan>,
    own_size: Option<WorkgroupSize>,
) -> Result<OpenSpace, Error> {
    let (builder, default_size) = conditions(document, raw, problem)?;
    let mut further = FurtherConditions { is_guarded: raw.guarded, ..Default::default() };
    for step in (0..raw.step.len()).filter(|&step| step != raw.main_step()) {
        further.steps.push(written_launch(document, &raw.launch_of(step))?);
    }
    further.default_size = match &default_size {
        Some(size) => Some(axes(document, size, "default")?),
        None => own_size.map(|size| size.get().map(|length| length.to_string()).into()),
    };
    if let Some(list) = &raw.candidates {
        let sizes = list.get_ref().iter().map(|size| axes(document, size, "candidates"));
        further.sizes = Some(sizes.collect::<Result<_, _>>()?);
    }
    if let Some(Plan { steps, arguments, .. }) = plan {
        let lengths = |step: &Step| -> Vec<_> {
            step.arguments.iter().filter_map(|&at| arguments[at].local_bytes.clone()).collect()
        };
        further.local_bytes = steps.iter().map(lengths).filter(|each| !each.is_empty()).collect();
    }
    builder.build_open(&further).map_err(|error| document.space_error(error))
}

fn open_constants(
    document: Document,
    raw: &RawSpec,
    space: &OpenSpace,
) -> Result<Vec<Constant>, Error> {
    let mut constants = Vec::new();
    for (name, written) in &raw.constants {
        let value = match (as_expression(written.get_ref()), scalar(written.get_ref())) {
            (Some(text), _) => {
                let formula =
                    space.formula(name, text).map_err(|error| document.space_error(error))?;
                ConstantValue::Computed(formula, text.into())
            }
            (None, Some(value)) => ConstantValue::Literal(value),
            (None, None) => continue,
        };
        constants.push(Constant { name: name.clone(), value });
    }
    Ok(constants)
}

/// A spec with no source stands for a kernel that is elsewhere, and is known by its name and constants.
pub(super) fn program_without_source(snapshot: &Snapshot) -> Result<Program, Error> {
    let stem = Path::new(&snapshot.name).file_stem().unwrap_or_default().to_string_lossy();
    let mut program = Program::opaque("", &stem);
    for (name, value) in constants(&snapshot.document().parse()?).iter() {
        program = program.with_value(name, value.clone());
    }
    Ok(program)
}

/// A record may be published, so it does not say which folder its spec was in.
fn file_name(path: &str) -> String {
    Path::new(path).file_name().unwrap_or_default().to_string_lossy().into()
}

fn constants(raw: &RawSpec) -> Params {
    let value_of =
        |value: &Value| scalar(value).or(as_expression(value).map(|text| text.trim().into()));
    let all = raw.constants.iter();
    all.filter_map(|(name, value)| Some((name.as_str(), value_of(value.get_ref())?))).collect()
}

/// Records store it, so for any spec that was ever valid its fields never change.
fn hash(
    document: Document,
    program: &Program,
    reference: Option<&Reference>,
    problem: &Params,
    fixed: &Params,
) -> Result<Digest, Error> {
    let mut hasher = FieldHasher::new("hwid/family/v1");
    hasher.bytes(program.fingerprint().as_bytes()).number(reference.is_some());
    if let Some(reference) = reference {
        hasher.bytes(reference.source.program("").fingerprint().as_bytes());
    }
    hasher.number(problem.names().len() as u64);
    for name in problem.names() {
        hasher.bytes(name).number(fixed.get(name).is_some());
        if let Some(value) = fixed.get(name) {
            value.add_to(&mut hasher);
        }
    }
    let mut keys: toml::Table = document.text.parse().map_err(|error| document.error(error))?;
    keys.retain(|key, _| !KEYS_LEFT_OUT.contains(&key));
    add_value(&Value::Table(keys), &mut hasher);
    Ok(hasher.finish())
}

/// Neither the order of a table's keys counts, nor the spaces in an expression.
fn add_value(value: &Value, hasher: &mut FieldHasher) {
    match value {
        Value::Table(table) => {
            let mut entries: Vec<_> = table.iter().collect();
            entries.sort_by_key(|(key, _)| *key);
            hasher.bytes("table").number(entries.len() as u64);
            for (key, value) in entries {
                add_value(value, hasher.bytes(key));
            }
        }
        Value::Array(items) => {
            hasher.bytes("list").number(items.len() as u64);
            for item in items {
                add_value(item, hasher);
            }
        }
        Value::String(text) => {
            hasher.bytes("text").bytes(without_spaces(text));
        }
        other => {
            if let Some(value) = scalar(other) {
                value.add_to(hasher);
            }
        }
    }
}
