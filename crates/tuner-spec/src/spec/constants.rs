//! A spec's `[constants]`.

use gpu_tuner::Error;
use gpu_tuner::plan::{Constant, ConstantValue};
use hwid_core::ParamValue;
use toml::{Spanned, Value};
use tuner_space::Space;

use super::outline::scalar;
use super::raw::{Document, as_expression};

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

pub(super) fn constant(
    document: Document,
    space: &mut Space,
    may_be_text: bool,
    name: &str,
    written: &Spanned<Value>,
) -> Result<Constant, Error> {
    if !is_name(name) {
        return Err(document.error_at(written, format!("the constant `{name}` has no valid name")));
    }
    if let Some(expression) = as_expression(written.get_ref()) {
        let place = format!("{}: `{name}`", document.location(written));
        let formula = space.add_formula(&place, expression);
        let formula = formula.map_err(|error| document.space_error(error))?;
        let value = ConstantValue::Computed(formula, expression.trim().into());
        return Ok(Constant { name: name.into(), value });
    }
    let is_valid = |value: &ParamValue| match value {
        ParamValue::Float(float) => float.is_finite(),
        ParamValue::Text(code) => may_be_text && !code.contains(char::is_control),
        _ => true,
    };
    match scalar(written.get_ref()).filter(is_valid) {
        Some(value) => Ok(Constant { name: name.into(), value: ConstantValue::Literal(value) }),
        None => Err(document.error_at(
            written,
            format!(
                "the constant `{name}` must be a finite number, a boolean, {{ expr = \"…\" }} \
                     or, in OpenCL, CUDA and for `preprocess`, one line of code"
            ),
        )),
    }
}
