//! A shader's `override` declarations.

use naga::{BinaryOperator, Expression, Handle, Literal, Module, Override};

use super::bindings::element;
use crate::spec::Number;

/// An override with an `@id` answers only to that.
pub(super) fn key(declared: &Override) -> Option<String> {
    declared.id.map(|id| id.to_string()).or(declared.name.clone())
}

/// A spec's constant as a pipeline takes it.
pub(super) fn constant(
    module: &Module,
    size_keys: &[Option<String>],
    name: &str,
    value: &str,
) -> Result<(String, f64), String> {
    let mut overrides =
        module.overrides.iter().filter_map(|(_, declared)| Some((declared, key(declared)?)));
    let found =
        overrides.find(|(declared, key)| declared.name.as_deref() == Some(name) || key == name);
    let ((declared, key), value) = found
        .zip(value.parse().ok())
        .ok_or(format!("the constant `{name}` is no `override` of the shader"))?;
    if size_keys.iter().flatten().any(|size_key| *size_key == key) {
        return Err(format!("the constant `{name}` is the workgroup size; set `default` instead"));
    }
    // wgpu would round a fraction without a word.
    let kind = module.types[declared.ty].inner.scalar().and_then(element);
    kind.map(|kind| kind.encode(Number::Float(value)))
        .transpose()
        .map_err(|cause| format!("the constant `{name}`: {cause}"))?;
    Ok((key, value))
}

/// The override that each axis of `@workgroup_size` names.
pub(super) fn size_overrides(
    module: &Module,
    point: &naga::EntryPoint,
) -> Result<[Option<Handle<Override>>; 3], &'static str> {
    let mut overrides = [None; 3];
    for (slot, expression) in
        overrides.iter_mut().zip(point.workgroup_size_overrides.unwrap_or_default())
    {
        let Some(mut expression) = expression else { continue };
        while let Expression::As { expr, .. } = module.global_expressions[expression] {
            expression = expr;
        }
        let Expression::Override(handle) = module.global_expressions[expression] else {
            return Err(
                "an axis of `@workgroup_size` is computed from overrides; give it an `override` of its own, and compute the others from that",
            );
        };
        *slot = Some(handle);
    }
    Ok(overrides)
}

/// What an integer override is, given `constants`. `None` if it has no initializer, or one that is
/// more than plain arithmetic.
pub(super) fn initial_value(
    module: &Module,
    constants: &[(String, f64)],
    handle: Handle<Override>,
) -> Option<u32> {
    let declared = &module.overrides[handle];
    match constants.iter().find(|(given, _)| Some(given) == key(declared).as_ref()) {
        Some((_, value)) => (*value >= 0.0).then_some(*value as u32),
        None => evaluate(module, constants, declared.init?),
    }
}

fn evaluate(
    module: &Module,
    constants: &[(String, f64)],
    expression: Handle<Expression>,
) -> Option<u32> {
    let value = |expression| evaluate(module, constants, expression);
    match module.global_expressions[expression] {
        Expression::Literal(Literal::U32(number)) => Some(number),
        Expression::Literal(Literal::I32(number)) => number.try_into().ok(),
        Expression::Constant(constant) => value(module.constants[constant].init),
        Expression::Override(handle) => initial_value(module, constants, handle),
        Expression::Binary { op, left, right } => match op {
            BinaryOperator::Add => value(left)?.checked_add(value(right)?),
            BinaryOperator::Subtract => value(left)?.checked_sub(value(right)?),
            BinaryOperator::Multiply => value(left)?.checked_mul(value(right)?),
            BinaryOperator::Divide => value(left)?.checked_div(value(right)?),
            BinaryOperator::ShiftLeft => value(left)?.checked_shl(value(right)?),
            _ => None,
        },
        _ => None,
    }
}
