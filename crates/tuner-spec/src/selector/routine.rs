//! A spec's conditions on a launch as straight-line code, which follows [`OpenSpace::place`].

use std::collections::BTreeMap;

use hwid_core::{ParamValue, WorkgroupLimits, WorkgroupSize};
use tuner_space::{Formula, LaunchFormulas, OpenSpace, SpaceError, Term};

use super::settings::{Setting, Source};

const AXES: [&str; 3] = ["x", "y", "z"];

/// It takes a configuration and then the figures.
#[derive(Default)]
pub(super) struct Routine {
    /// The variable of each slot that is read.
    pub inputs: BTreeMap<usize, String>,
    pub statements: Vec<Statement>,
    /// Whether the spec allows the configuration, whether the limits do, its size, its groups, and then
    /// the values of the settings.
    pub results: Vec<Term>,
    /// An expression whose exponent may be a fraction.
    pub fractional_power: Option<String>,
}

pub(super) struct Statement {
    pub comment: Option<String>,
    pub name: String,
    pub term: Term,
}

/// A parameter, an axis of a searched size, or a figure.
pub(super) struct Slot {
    pub name: String,
    pub may_be_fraction: bool,
}

pub(super) struct RoutineWriter<'a> {
    space: &'a OpenSpace,
    slots: &'a [Slot],
    limits: WorkgroupLimits,
    routine: Routine,
    of_spec: Vec<Term>,
    of_limits: Vec<Term>,
}

impl<'a> RoutineWriter<'a> {
    pub(super) fn write(
        space: &'a OpenSpace,
        slots: &'a [Slot],
        settings: &[&Setting],
        limits: WorkgroupLimits,
    ) -> Result<Routine, SpaceError> {
        let (of_spec, of_limits) = (Vec::new(), Vec::new());
        let mut writer =
            Self { space, slots, limits, routine: Routine::default(), of_spec, of_limits };
        for (number, restriction) in (1..).zip(&space.restrictions) {
            let term = writer.term(restriction)?;
            let met = writer.declare(format!("restriction_{number}"), Some(restriction), term);
            writer.of_spec.push(met);
        }
        let searched = WorkgroupSize::AXIS_NAMES.map(|axis| writer.input(axis).unwrap_or(1.into()));
        let (size, groups) = writer.step(&space.launch, &searched, "")?;
        let mut sizes = vec![size.clone()];
        for (number, step) in (2..).zip(&space.further_steps) {
            sizes.push(writer.step(step, &size, &format!("_{number}"))?.0);
        }
        writer.local_memory()?;

        let mut values = Vec::new();
        for setting in settings {
            values.push(match &setting.source {
                Source::Value(value) => Term::Literal(value.clone()),
                Source::Formula(formula) => writer.term(formula)?,
                Source::Size { launch, axis } => sizes[*launch][*axis].clone(),
                Source::Groups { axis } => groups[*axis].clone(),
            });
        }
        let verdicts =
            [writer.of_spec, writer.of_limits].map(|conditions| match conditions.len() {
                0 => true.into(),
                _ => Term::joined("require", conditions),
            });
        let results = verdicts.into_iter().chain(size).chain(groups).chain(values).collect();
        Ok(Routine { results, ..writer.routine })
    }

    /// The size and the groups of one launch. Without a `workgroup`, it has the size `inherited`.
    fn step(
        &mut self,
        launch: &LaunchFormulas,
        inherited: &[Term; 3],
        suffix: &str,
    ) -> Result<([Term; 3], [Term; 3]), SpaceError> {
        let size = match launch.workgroup.is_empty() {
            true => inherited.clone(),
            false => self.axes(&launch.workgroup, "workgroup", suffix)?,
        };
        let invocations = size.clone().into_iter().fold(1.into(), product);
        let most = WorkgroupSize::MAX_INVOCATIONS as i64;
        self.of_spec.extend(at_most(&invocations, most));
        self.limit(&invocations, self.limits.max_invocations);

        let mut groups = self.axes(&launch.groups, "groups", suffix)?;
        let items = self.axes(&launch.size, "size", suffix)?;
        let per_item = self.axes(&launch.per_item, "per_item", suffix)?;
        for (axis, letter) in AXES.into_iter().enumerate() {
            let (items, span) =
                (items[axis].clone(), product(size[axis].clone(), per_item[axis].clone()));
            if !launch.size.is_empty() && span == 1.into() {
                groups[axis] = items;
            } else if !launch.size.is_empty() {
                let count = Term::call("ceil_div", [items.clone(), span.clone()]);
                groups[axis] = self.declare(format!("groups_{letter}{suffix}"), None, count);
                if !self.space.is_guarded {
                    self.of_spec
                        .push(Term::call("eq", [Term::call("modulo", [items, span]), 0.into()]));
                }
            }
            self.require_value(&groups[axis]);
            self.limit(&size[axis], self.limits.max_size[axis]);
            self.limit(&groups[axis], self.limits.max_grid()[axis]);
        }
        Ok((size, groups))
    }

    fn local_memory(&mut self) -> Result<(), SpaceError> {
        for (step, lengths) in (1..).zip(&self.space.local_bytes) {
            let mut terms = Vec::new();
            for (number, length) in (1..).zip(lengths) {
                terms.push(self.count(format!("local_bytes_{step}_{number}"), length)?);
            }
            let bytes = Term::joined("add", terms);
            self.require_value(&bytes);
            self.limit(&bytes, self.limits.max_memory);
        }
        Ok(())
    }

    /// A count has no value unless it is a whole number above 0.
    fn require_value(&mut self, count: &Term) {
        if !matches!(count, Term::Literal(_)) {
            self.of_spec.push(Term::call("gt", [count.clone(), 0.into()]));
        }
    }

    fn limit(&mut self, amount: &Term, most: u32) {
        if most != u32::MAX {
            self.of_limits.extend(at_most(amount, most.into()));
        }
    }

    fn axes(
        &mut self,
        formulas: &[Formula],
        key: &str,
        suffix: &str,
    ) -> Result<[Term; 3], SpaceError> {
        let mut axes = [1; 3].map(Term::from);
        for ((axis, letter), formula) in axes.iter_mut().zip(AXES).zip(formulas) {
            *axis = self.count(format!("{key}_{letter}{suffix}"), formula)?;
        }
        Ok(axes)
    }

    fn count(&mut self, name: String, formula: &Formula) -> Result<Term, SpaceError> {
        if formula.is_fixed() {
            return Ok((formula.fixed_count(u32::MAX.into())? as i64).into());
        }
        let term = Term::call("count", [self.term(formula)?]);
        Ok(self.declare(name, Some(formula), term))
    }

    fn declare(&mut self, name: String, written: Option<&Formula>, term: Term) -> Term {
        let comment = written.map(|formula| format!("`{}`", formula.text()));
        self.routine.statements.push(Statement { comment, name: name.clone(), term });
        Term::Name(name)
    }

    fn term(&mut self, formula: &Formula) -> Result<Term, SpaceError> {
        if formula.is_fixed()
            && let Ok(value) = formula.fixed_value()
        {
            return Ok(Term::Literal(value));
        }
        let mut term = formula.term()?;
        if self.has_fractional_power(&term) {
            self.routine.fractional_power = Some(formula.text().into());
        }
        self.use_variables(&mut term);
        Ok(term)
    }

    fn use_variables(&mut self, term: &mut Term) {
        match term {
            Term::Literal(_) => {}
            // Only a size that is not searched has no slot, and no expression reads that.
            Term::Name(name) => *term = self.input(name).unwrap_or(1.into()),
            Term::Call(_, arguments) => {
                arguments.iter_mut().for_each(|each| self.use_variables(each))
            }
        }
    }

    /// The variable of the slot `name`. A prefix keeps it apart from all words of any language.
    fn input(&mut self, name: &str) -> Option<Term> {
        let slot = self.slots.iter().position(|slot| slot.name == name)?;
        let variable = if name.is_ascii() { format!("v_{name}") } else { format!("v{slot}") };
        self.routine.inputs.insert(slot, variable.clone());
        Some(Term::Name(variable))
    }

    fn has_fractional_power(&self, term: &Term) -> bool {
        let Term::Call(function, arguments) = term else { return false };
        (*function == "power" && self.may_be_fraction(&arguments[1]))
            || arguments.iter().any(|each| self.has_fractional_power(each))
    }

    fn may_be_fraction(&self, term: &Term) -> bool {
        match term {
            Term::Literal(value) => is_fraction(value),
            Term::Name(name) => {
                self.slots.iter().any(|slot| slot.name == *name && slot.may_be_fraction)
            }
            Term::Call("div" | "log2" | "power", _) => true,
            Term::Call("truncate" | "floor_div" | "ceil_div", _) => false,
            Term::Call(_, arguments) => arguments.iter().any(|each| self.may_be_fraction(each)),
        }
    }
}

pub(super) fn is_fraction(value: &ParamValue) -> bool {
    matches!(value, ParamValue::Float(float) if float.fract() != 0.0)
}

fn product(left: Term, right: Term) -> Term {
    match (left, right) {
        (Term::Literal(ParamValue::Integer(1)), other)
        | (other, Term::Literal(ParamValue::Integer(1))) => other,
        (left, right) => Term::call("mul", [left, right]),
    }
}

/// `None` if it plainly holds.
fn at_most(amount: &Term, most: i64) -> Option<Term> {
    match amount {
        Term::Literal(ParamValue::Integer(fixed)) if *fixed <= most => None,
        _ => Some(Term::call("le", [amount.clone(), most.into()])),
    }
}
