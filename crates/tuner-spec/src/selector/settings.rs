//! The macros, overrides and consts that a spec's kernel must be built with.

use gpu_tuner::plan::{ConstantValue, Language, Plan};
use hwid_core::ParamValue;
use tuner_space::{Formula, OpenSpace};

use crate::spec::Posed;
use crate::spec::wgsl::{Declaration, declarations, find, override_key, size_axes};

pub(super) struct Setting {
    pub name: String,
    pub source: Source,
}

/// Where a setting's value comes from.
pub(super) enum Source {
    Value(ParamValue),
    Formula(Formula),
    /// The main launch is the first, and the further steps follow it.
    Size {
        launch: usize,
        axis: usize,
    },
    Groups {
        axis: usize,
    },
}

#[derive(Default)]
pub(super) struct Settings {
    pub defines: Vec<Setting>,
    pub consts: Vec<Setting>,
}

impl Settings {
    pub(super) fn new(posed: &Posed) -> Result<Self, String> {
        let plan = posed.spec().and_then(|spec| spec.plan());
        let mut given = Vec::new();
        for (name, _) in posed.space().params() {
            let formula = posed.rules.space.formula(name, name);
            let source = Source::Formula(formula.map_err(|error| error.to_string())?);
            given.push(Setting { name: name.into(), source });
        }
        for constant in &posed.rules.constants {
            let source = match &constant.value {
                ConstantValue::Literal(value) => Source::Value(value.clone()),
                ConstantValue::Computed(formula, _) => Source::Formula(formula.clone()),
            };
            given.push(Setting { name: constant.name.clone(), source });
        }
        given.retain(|setting| plan.is_none_or(|plan| plan.reaches_source(&setting.name)));
        Ok(match plan {
            Some(plan) if plan.source.is_unprinted() => Self::of_unprinted(plan, given)?,
            Some(plan) if plan.language() == Language::Wgsl => {
                Self::of_wgsl(plan, &posed.rules.space, given)?
            }
            Some(plan) => Self::of_c(plan, given),
            None => Self { defines: given, consts: Vec::new() },
        })
    }

    /// What a preprocessor prints is not known here, so its overrides and consts cannot be told apart.
    fn of_unprinted(plan: &Plan, given: Vec<Setting>) -> Result<Self, String> {
        if plan.language() == Language::Wgsl && plan.space.searches_size() {
            let cause = "a selector cannot tell how what `preprocess` prints takes a searched size; \
                         make that size a parameter, name it in `workgroup`, and tune again";
            return Err(cause.into());
        }
        Ok(Self::of_c(plan, given))
    }

    fn of_c(plan: &Plan, mut defines: Vec<Setting>) -> Self {
        for (axis, name) in plan.size_defines.iter().enumerate() {
            defines.push(Setting { name: name.clone(), source: Source::Size { launch: 0, axis } });
        }
        let expected = plan.expected_macros(&plan.source);
        for (position, name) in Plan::KERNEL_TUNER_MACROS.into_iter().enumerate() {
            let source = match position {
                0..3 => Source::Size { launch: 0, axis: position },
                3..6 => Source::Groups { axis: position - 3 },
                _ => Source::Value(1.into()),
            };
            if expected.contains(&name) {
                defines.push(Setting { name: name.into(), source });
            }
        }
        Self { defines, consts: Vec::new() }
    }

    /// A pipeline refuses a name that is no override, so one that only expressions use is left out.
    fn of_wgsl(plan: &Plan, space: &OpenSpace, mut given: Vec<Setting>) -> Result<Self, String> {
        let tokens = Language::Wgsl.tokens(&plan.source.text);
        let declarations = declarations(&tokens);
        let further = (0..plan.steps.len()).filter(|&step| step != plan.main_step());
        let steps = [plan.main_step()].into_iter().chain(further);
        let launches = [&space.launch].into_iter().chain(&space.further_steps);
        for (launch, (step, formulas)) in steps.zip(launches).enumerate() {
            let written = if formulas.workgroup.is_empty() { &space.launch } else { formulas };
            for entry in plan.entries_of(&plan.steps[step]).unwrap_or_default() {
                let axes = size_axes(&declarations, &entry);
                if !follows_launch(&declarations, &axes, &written.workgroup, plan) {
                    return Err(format!(
                        "the tuning has replaced the `@workgroup_size` of `{entry}`, which a selector \
                         cannot do for your program; make that size an `override`, and tune again"
                    ));
                }
                for (axis, tokens) in axes.iter().enumerate() {
                    if let [name] = &tokens[..]
                        && find(&declarations, "override", name).is_some()
                    {
                        given.push(Setting {
                            name: (*name).into(),
                            source: Source::Size { launch, axis },
                        });
                    }
                }
            }
        }

        let mut settings = Self::default();
        for Setting { name, source } in given {
            let (list, key) = match override_key(&declarations, &name) {
                Some(key) => (&mut settings.defines, key),
                None if find(&declarations, "const", &name).is_some() => {
                    (&mut settings.consts, &*name)
                }
                None => continue,
            };
            if list.iter().all(|earlier| earlier.name != key) {
                list.push(Setting { name: key.into(), source });
            }
        }
        Ok(settings)
    }
}

/// Whether a shader with these `axes` has the size of its launch once it has its settings. The tuner can
/// also replace a size that is fixed in the source. `workgroup` is empty if the size is searched.
fn follows_launch(
    all: &[Declaration],
    axes: &[Vec<&str>; 3],
    workgroup: &[Formula],
    plan: &Plan,
) -> bool {
    let is_override = |name: &str| find(all, "override", name).is_some();
    if axes.iter().flatten().any(|name| is_override(name)) {
        return true;
    }
    let follows = |(axis, tokens): (usize, &Vec<&str>)| {
        let length = workgroup.get(axis).map_or(Ok(1), |formula| formula.fixed_count(u64::MAX));
        let text = if tokens.is_empty() { "1".into() } else { tokens.join(" ") };
        match text.trim_end_matches(['u', 'i']).parse() {
            Ok(number) => length == Ok(number),
            Err(_) => {
                length.is_ok() || tokens.iter().any(|name| depends_on_setting(all, name, plan, 0))
            }
        }
    };
    !workgroup.is_empty() && axes.iter().enumerate().all(follows)
}

/// Whether the spec sets the const `name`, or one that it is worked out from.
fn depends_on_setting(all: &[Declaration], name: &str, plan: &Plan, depth: usize) -> bool {
    const LONGEST_CHAIN: usize = 4;
    let used = find(all, "const", name).filter(|_| depth < LONGEST_CHAIN).unwrap_or_default();
    plan.defines(name)
        || used.iter().skip(2).any(|other| depends_on_setting(all, other, plan, depth + 1))
}
