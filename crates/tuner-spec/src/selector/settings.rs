//! The macros, overrides and consts that a spec's kernel must be built with.

use gpu_tuner::plan::tokens::enclosed;
use gpu_tuner::plan::{ConstantValue, Language, Plan};
use hwid_core::ParamValue;
use tuner_space::{Formula, SpaceError};

use crate::spec::Posed;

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
    pub(super) fn new(posed: &Posed) -> Result<Self, SpaceError> {
        let plan = posed.spec().and_then(|spec| spec.plan());
        let mut given = Vec::new();
        for (name, _) in posed.space().params() {
            let source = Source::Formula(posed.rules.space.formula(name, name)?);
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
            // What a preprocessor prints is not known here, so its overrides and consts cannot be told apart.
            Some(plan) if plan.source.is_unprinted() => Self::of_c(plan, given),
            Some(plan) if plan.language() == Language::Wgsl => Self::of_wgsl(plan, given),
            Some(plan) => Self::of_c(plan, given),
            None => Self { defines: given, consts: Vec::new() },
        })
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
    fn of_wgsl(plan: &Plan, mut given: Vec<Setting>) -> Self {
        let tokens = Language::Wgsl.tokens(&plan.source.text);
        let declarations = declarations(&tokens);
        let further = (0..plan.steps.len()).filter(|&step| step != plan.main_step());
        for (launch, step) in [plan.main_step()].into_iter().chain(further).enumerate() {
            for entry in plan.entries_of(&plan.steps[step]).unwrap_or_default() {
                for (axis, name) in size_overrides(&declarations, &entry) {
                    given
                        .push(Setting { name: name.into(), source: Source::Size { launch, axis } });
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
        settings
    }
}

type Declaration<'a> = &'a [String];

/// Each of a module's declarations, up to its body.
fn declarations(tokens: &[String]) -> Vec<Declaration<'_>> {
    let (mut all, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(token) = tokens.get(at) {
        if token == ";" || token == "{" {
            all.push(&tokens[start..at]);
            at += if token == "{" { enclosed(tokens, at).len() + 1 } else { 0 };
            start = at + 1;
        }
        at += 1;
    }
    all
}

fn find<'a>(all: &[Declaration<'a>], keyword: &str, name: &str) -> Option<Declaration<'a>> {
    all.iter().copied().find(|tokens| tokens.windows(2).any(|pair| pair == [keyword, name]))
}

/// What is in the brackets of an attribute.
fn attribute<'a>(declaration: Declaration<'a>, name: &str) -> Option<&'a [String]> {
    let at = declaration.windows(2).position(|pair| pair == ["@", name])?;
    Some(enclosed(declaration, at + 2))
}

/// What a pipeline calls the override `name`. One with an `@id` answers only to that.
fn override_key<'a>(all: &[Declaration<'a>], name: &'a str) -> Option<&'a str> {
    let id =
        |declaration| Some(attribute(declaration, "id")?.first()?.trim_end_matches(['u', 'i']));
    match find(all, "override", name) {
        Some(declaration) => Some(id(declaration).unwrap_or(name)),
        None => all.iter().any(|&declaration| id(declaration) == Some(name)).then_some(name),
    }
}

/// The axes of the size of `entry` that are an override, which may be converted to another type.
fn size_overrides<'a>(all: &[Declaration<'a>], entry: &str) -> Vec<(usize, &'a str)> {
    let size = find(all, "fn", entry).and_then(|function| attribute(function, "workgroup_size"));
    let mut overrides = Vec::new();
    for (axis, tokens) in size.unwrap_or_default().split(|token| token == ",").take(3).enumerate() {
        let mut words =
            tokens.iter().filter(|token| !["u32", "i32", "(", ")"].contains(&token.as_str()));
        if let (Some(name), None) = (words.next(), words.next())
            && find(all, "override", name).is_some()
        {
            overrides.push((axis, name.as_str()));
        }
    }
    overrides
}
