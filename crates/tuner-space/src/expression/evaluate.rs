//! Evaluates a tree as Python would. Nothing here allocates, as it runs millions of times.

use std::cmp::Ordering;

use hwid_core::ParamValue;

use super::tree::{BitOperator, Comparison, Node, Operation, Operator};

/// A [`ParamValue`] that borrows its text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar<'a> {
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("division by zero")]
    DivisionByZero,
    #[error("a result does not fit 64 bits")]
    Overflow,
    #[error("a negative number is raised to a fraction")]
    NotReal,
    #[error("a string is used as a number")]
    NotANumber,
    #[error("a bit operator is given a float")]
    NotAnInteger,
    #[error("a shift is by a negative count")]
    NegativeShift,
    #[error("`log2` is given a number that is not above 0")]
    NoLogarithm,
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i64),
    Float(f64),
}

impl<'a> From<&'a ParamValue> for Scalar<'a> {
    fn from(value: &'a ParamValue) -> Self {
        match value {
            ParamValue::Bool(is_true) => Self::Bool(*is_true),
            ParamValue::Integer(integer) => Self::Integer(*integer),
            ParamValue::Float(float) => Self::Float(*float),
            ParamValue::Text(text) => Self::Text(text),
        }
    }
}

impl From<Scalar<'_>> for ParamValue {
    fn from(scalar: Scalar<'_>) -> Self {
        match scalar {
            Scalar::Bool(is_true) => is_true.into(),
            Scalar::Integer(integer) => integer.into(),
            Scalar::Float(float) => float.into(),
            Scalar::Text(text) => text.into(),
        }
    }
}

impl Scalar<'_> {
    pub(crate) fn is_true(self) -> bool {
        match self {
            Self::Bool(is_true) => is_true,
            Self::Integer(integer) => integer != 0,
            Self::Float(float) => float != 0.0,
            Self::Text(text) => !text.is_empty(),
        }
    }

    /// The value as an integer, if it is a whole number of whichever kind.
    pub(crate) fn whole(self) -> Option<i64> {
        match self.number().ok()? {
            Number::Integer(integer) => Some(integer),
            Number::Float(float) => {
                let is_whole = float.fract() == 0.0 && float.abs() < i64::MAX as f64;
                is_whole.then_some(float as i64)
            }
        }
    }

    fn number(self) -> Result<Number, Fault> {
        match self {
            Self::Bool(is_true) => Ok(Number::Integer(is_true.into())),
            Self::Integer(integer) => Ok(Number::Integer(integer)),
            Self::Float(float) => Ok(Number::Float(float)),
            Self::Text(_) => Err(Fault::NotANumber),
        }
    }
}

impl Number {
    fn as_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }
}

impl Node<usize> {
    /// Most nodes are leaves, and this keeps them from costing a call.
    #[inline(always)]
    pub(crate) fn evaluate<'a>(&'a self, slots: &[Scalar<'a>]) -> Result<Scalar<'a>, Fault> {
        match self {
            Self::Literal(value) => Ok(value.into()),
            Self::Variable(slot) => Ok(slots[*slot]),
            Self::Apply(operation, operands) => apply(operation, operands, slots),
        }
    }
}

/// The parser has checked the number of operands.
fn apply<'a>(
    operation: &Operation,
    operands: &'a [Node<usize>],
    slots: &[Scalar<'a>],
) -> Result<Scalar<'a>, Fault> {
    let mut value = operands[0].evaluate(slots)?;
    let rest = &operands[1..];
    match operation {
        Operation::Arithmetic(operators) => {
            for (&operator, operand) in operators.iter().zip(rest) {
                value = arithmetic(operator, value, operand.evaluate(slots)?)?;
            }
            Ok(value)
        }
        Operation::Compare(comparisons) => {
            for (&comparison, operand) in comparisons.iter().zip(rest) {
                let right = operand.evaluate(slots)?;
                if !compare(comparison, value, right)? {
                    return Ok(Scalar::Bool(false));
                }
                value = right;
            }
            Ok(Scalar::Bool(true))
        }
        Operation::And | Operation::Or => {
            // The result is the first operand that settles it, or else the last.
            let settles = *operation == Operation::Or;
            for operand in rest {
                if value.is_true() == settles {
                    break;
                }
                value = operand.evaluate(slots)?;
            }
            Ok(value)
        }
        Operation::Min | Operation::Max => {
            let better =
                if *operation == Operation::Min { Comparison::Less } else { Comparison::Greater };
            for operand in rest {
                let rival = operand.evaluate(slots)?;
                if compare(better, rival, value)? {
                    value = rival;
                }
            }
            Ok(value)
        }
        Operation::Conditional => rest[if value.is_true() { 0 } else { 1 }].evaluate(slots),
        Operation::Not => Ok(Scalar::Bool(!value.is_true())),
        Operation::Whole => Ok(value.whole().map_or(value, Scalar::Integer)),
        Operation::Negate => negate(value),
        Operation::Positive => arithmetic(Operator::Multiply, value, Scalar::Integer(1)),
        Operation::Abs => match value.number()? {
            Number::Integer(integer) => checked(integer.checked_abs()),
            Number::Float(float) => Ok(Scalar::Float(float.abs())),
        },
        Operation::Invert => on_bits(BitOperator::Xor, value, Scalar::Integer(-1)),
        Operation::Log2 => match value.number()?.as_f64() {
            number if number > 0.0 => Ok(Scalar::Float(libm::log2(number))),
            _ => Err(Fault::NoLogarithm),
        },
        Operation::Int => match value.number()? {
            Number::Integer(integer) => Ok(Scalar::Integer(integer)),
            Number::Float(float) => checked(Scalar::Float(float.trunc()).whole()),
        },
        Operation::CeilDiv => {
            let divisor = rest[0].evaluate(slots)?;
            negate(arithmetic(Operator::FloorDivide, negate(value)?, divisor)?)
        }
    }
}

fn checked(result: Option<i64>) -> Result<Scalar<'static>, Fault> {
    result.map(Scalar::Integer).ok_or(Fault::Overflow)
}

fn negate(value: Scalar) -> Result<Scalar<'static>, Fault> {
    arithmetic(Operator::Multiply, value, Scalar::Integer(-1))
}

#[inline(always)]
fn arithmetic(operator: Operator, left: Scalar, right: Scalar) -> Result<Scalar<'static>, Fault> {
    match (operator, left.number()?, right.number()?) {
        (Operator::Bits(operator), ..) => on_bits(operator, left, right),
        (_, Number::Integer(left), Number::Integer(right)) => on_integers(operator, left, right),
        (_, left, right) => on_floats(operator, left.as_f64(), right.as_f64()),
    }
}

fn on_bits(operator: BitOperator, left: Scalar, right: Scalar) -> Result<Scalar<'static>, Fault> {
    let are_booleans = matches!((left, right), (Scalar::Bool(_), Scalar::Bool(_)));
    let (Number::Integer(left), Number::Integer(right)) = (left.number()?, right.number()?) else {
        return Err(Fault::NotAnInteger);
    };
    let bits = match operator {
        BitOperator::And => left & right,
        BitOperator::Or => left | right,
        BitOperator::Xor => left ^ right,
        _ if right < 0 => return Err(Fault::NegativeShift),
        BitOperator::ShiftLeft => {
            return checked((i128::from(left) << right.min(64)).try_into().ok());
        }
        BitOperator::ShiftRight => return Ok(Scalar::Integer(left >> right.min(63))),
    };
    Ok(if are_booleans { Scalar::Bool(bits != 0) } else { Scalar::Integer(bits) })
}

#[inline(always)]
fn on_integers(operator: Operator, left: i64, right: i64) -> Result<Scalar<'static>, Fault> {
    match operator {
        Operator::Add => checked(left.checked_add(right)),
        Operator::Subtract => checked(left.checked_sub(right)),
        Operator::Multiply => checked(left.checked_mul(right)),
        Operator::FloorDivide | Operator::Remainder => {
            if right == 0 {
                return Err(Fault::DivisionByZero);
            }
            // Rust rounds a quotient towards zero, and Python rounds it down.
            let mut quotient = left.checked_div(right).ok_or(Fault::Overflow)?;
            let mut remainder = left % right;
            if remainder != 0 && (remainder < 0) != (right < 0) {
                quotient -= 1;
                remainder += right;
            }
            Ok(Scalar::Integer(if operator == Operator::Remainder { remainder } else { quotient }))
        }
        Operator::Power if right >= 0 => {
            checked(u32::try_from(right).ok().and_then(|exponent| left.checked_pow(exponent)))
        }
        Operator::Divide | Operator::Power | Operator::Bits(_) => {
            on_floats(operator, left as f64, right as f64)
        }
    }
}

fn on_floats(operator: Operator, left: f64, right: f64) -> Result<Scalar<'static>, Fault> {
    let result = match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide | Operator::FloorDivide | Operator::Remainder if right == 0.0 => {
            return Err(Fault::DivisionByZero);
        }
        Operator::Divide => left / right,
        // Going through the remainder makes `1 // 0.1` 9, as in Python, where rounding the
        // quotient down would make it 10.
        Operator::FloorDivide => ((left - float_remainder(left, right)) / right).round(),
        Operator::Remainder => float_remainder(left, right),
        Operator::Power if left == 0.0 && right < 0.0 => return Err(Fault::DivisionByZero),
        Operator::Power if left < 0.0 && right.fract() != 0.0 => return Err(Fault::NotReal),
        Operator::Power => left.powf(right),
        Operator::Bits(_) => return Err(Fault::NotAnInteger),
    };
    if result.is_finite() { Ok(Scalar::Float(result)) } else { Err(Fault::Overflow) }
}

/// The remainder that has the sign of the divisor.
fn float_remainder(left: f64, right: f64) -> f64 {
    let remainder = left % right;
    if remainder != 0.0 && (remainder < 0.0) != (right < 0.0) {
        remainder + right
    } else {
        remainder
    }
}

fn compare(comparison: Comparison, left: Scalar, right: Scalar) -> Result<bool, Fault> {
    let order = match (left, right) {
        (Scalar::Text(left), Scalar::Text(right)) => left.cmp(right),
        (Scalar::Text(_), _) | (_, Scalar::Text(_)) => {
            return match comparison {
                Comparison::Equal => Ok(false),
                Comparison::NotEqual => Ok(true),
                _ => Err(Fault::NotANumber),
            };
        }
        _ => match (left.number()?, right.number()?) {
            (Number::Integer(left), Number::Integer(right)) => left.cmp(&right),
            // No value is ever NaN, so floats always have an order.
            (left, right) => left.as_f64().partial_cmp(&right.as_f64()).unwrap_or(Ordering::Equal),
        },
    };
    Ok(match comparison {
        Comparison::Equal => order.is_eq(),
        Comparison::NotEqual => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::LessOrEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::GreaterOrEqual => order.is_ge(),
    })
}
