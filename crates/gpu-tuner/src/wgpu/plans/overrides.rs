//! A shader's `override` declarations, and the values that they are given.

use std::collections::BTreeMap;

use naga::{BinaryOperator, Expression, Handle, Literal, Module, Override, ScalarKind};

use super::layout::element;
use crate::plan::{Number, Setting};

#[derive(Clone, Default)]
pub(super) struct Overrides(BTreeMap<Handle<Override>, f64>);

/// What one axis of `@workgroup_size` is written as.
#[derive(Clone, Copy)]
pub(super) enum SizeAxis {
    Literal(u32),
    Override(Handle<Override>),
    Computed(Handle<Expression>),
}

pub(super) fn size_axes(module: &Module, point: &naga::EntryPoint) -> [SizeAxis; 3] {
    std::array::from_fn(|axis| {
        let Some(mut expression) = point.workgroup_size_overrides.and_then(|all| all[axis]) else {
            return SizeAxis::Literal(point.workgroup_size[axis]);
        };
        while let Expression::As { expr, .. } = module.global_expressions[expression] {
            expression = expr;
        }
        match module.global_expressions[expression] {
            Expression::Override(handle) => SizeAxis::Override(handle),
            _ => SizeAxis::Computed(expression),
        }
    })
}

/// What a pipeline calls an override. One with an `@id` answers only to that.
fn key(declared: &Override) -> Option<String> {
    declared.id.map(|id| id.to_string()).or(declared.name.clone())
}

impl Overrides {
    /// Sets the override that `setting` names, and says whether there is one.
    pub(super) fn set_by_name(
        &mut self,
        module: &Module,
        setting: &Setting,
    ) -> Result<bool, String> {
        let name = Some(&setting.name);
        let is_named =
            |declared: &Override| declared.name.as_ref() == name || key(declared).as_ref() == name;
        let Some((handle, declared)) = module.overrides.iter().find(|(_, each)| is_named(each))
        else {
            return Ok(false);
        };
        let noun = if setting.is_param { "parameter" } else { "constant" };
        let refuse = |cause| format!("the {noun} `{}`: {cause}", setting.name);
        let Some(value) = setting.value.as_f64() else {
            return Err(refuse("an `override` cannot take a string, but a `const` can".into()));
        };
        // wgpu would round a fraction without a word.
        let scalar = module.types[declared.ty].inner.scalar();
        if let Some(kind) = scalar.and_then(element) {
            Number::Float(value).encode(kind).map_err(refuse)?;
        }
        self.set(handle, value);
        Ok(true)
    }

    pub(super) fn set(&mut self, handle: Handle<Override>, value: f64) {
        self.0.insert(handle, value);
    }

    pub(super) fn is_set(&self, handle: Handle<Override>) -> bool {
        self.0.contains_key(&handle)
    }

    /// The values as a pipeline takes them.
    pub(super) fn by_key(&self, module: &Module) -> Vec<(String, f64)> {
        let keyed =
            |(handle, value): (&Handle<_>, &f64)| Some((key(&module.overrides[*handle])?, *value));
        self.0.iter().filter_map(keyed).collect()
    }

    /// `None` if it needs an override that has no value, or is more than plain arithmetic.
    pub(super) fn length_of(&self, module: &Module, axis: SizeAxis) -> Option<u32> {
        match axis {
            SizeAxis::Literal(length) => Some(length),
            SizeAxis::Override(handle) => self.value_of(module, handle),
            SizeAxis::Computed(expression) => self.evaluate(module, expression),
        }
    }

    fn value_of(&self, module: &Module, handle: Handle<Override>) -> Option<u32> {
        match self.0.get(&handle) {
            Some(&value) => (value >= 0.0 && value.fract() == 0.0).then_some(value as u32),
            None => self.evaluate(module, module.overrides[handle].init?),
        }
    }

    fn evaluate(&self, module: &Module, expression: Handle<Expression>) -> Option<u32> {
        let value = |expression| self.evaluate(module, expression);
        match module.global_expressions[expression] {
            Expression::Literal(Literal::U32(number)) => Some(number),
            Expression::Literal(Literal::I32(number)) => number.try_into().ok(),
            Expression::Constant(constant) => value(module.constants[constant].init),
            Expression::Override(handle) => self.value_of(module, handle),
            Expression::As { expr, target }
                if matches!(target.kind, ScalarKind::Uint | ScalarKind::Sint) =>
            {
                value(expr)
            }
            Expression::Binary { op, left, right } => match op {
                BinaryOperator::Add => value(left)?.checked_add(value(right)?),
                BinaryOperator::Subtract => value(left)?.checked_sub(value(right)?),
                BinaryOperator::Multiply => value(left)?.checked_mul(value(right)?),
                BinaryOperator::Divide => value(left)?.checked_div(value(right)?),
                BinaryOperator::ShiftLeft => value(left)?.checked_shl(value(right)?),
                BinaryOperator::ShiftRight => value(left)?.checked_shr(value(right)?),
                _ => None,
            },
            _ => None,
        }
    }
}
