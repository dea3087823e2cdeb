//! A formula as calls of a few functions, which is how generated source spells it.

use hwid_core::ParamValue;

use super::tree::{BitOperator, Comparison, Node, Operation, Operator};

/// An expression in which every operand is worked out first. An operation that fails, such as a
/// division by zero, gives no value, and so does any that needs that.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// A value that stands in the text.
    Literal(ParamValue),
    /// A parameter, a figure, or an axis of a searched size.
    Name(String),
    /// A function by its name, with its arguments.
    Call(&'static str, Vec<Term>),
}

impl Term {
    /// The call of `function`.
    pub fn call<const N: usize>(function: &'static str, arguments: [Self; N]) -> Self {
        Self::Call(function, arguments.into())
    }

    /// All of `operands`, joined by an associative `function` in a tree that stays shallow. There is
    /// at least one.
    pub fn joined(function: &'static str, mut operands: Vec<Self>) -> Self {
        if operands.len() == 1 {
            return operands.remove(0);
        }
        let right = operands.split_off(operands.len().div_ceil(2));
        Self::call(function, [operands, right].map(|half| Self::joined(function, half)))
    }
}

impl<T: Into<ParamValue>> From<T> for Term {
    fn from(value: T) -> Self {
        Self::Literal(value.into())
    }
}

/// The calls that a term may nest. C promises no more than 63 brackets.
const DEEPEST: usize = 50;
/// A chain of comparisons repeats its middle operands, so nested chains would double at each level.
const MOST_CALLS: usize = 20_000;

pub(super) struct Translator<'a> {
    pub slot_names: &'a [String],
    pub calls: usize,
}

impl Translator<'_> {
    /// `None` if it would be too large. `depth` is how many calls may enclose it.
    pub(super) fn term(&mut self, node: &Node<usize>, depth: usize) -> Option<Term> {
        let (operation, operands) = match node {
            Node::Literal(value) => return Some(Term::Literal(value.clone())),
            Node::Variable(slot) => return Some(Term::Name(self.slot_names[*slot].clone())),
            Node::Apply(operation, operands) => (operation, operands),
        };
        let depth = depth
            + match operation {
                Operation::Arithmetic(operators) => operators.len(),
                _ => operands.len().ilog2() as usize + 1,
            };
        self.calls += operands.len();
        if depth > DEEPEST || self.calls > MOST_CALLS {
            return None;
        }
        let mut terms = |operands: &[Node<usize>]| -> Option<Vec<_>> {
            operands.iter().map(|operand| self.term(operand, depth)).collect()
        };
        let with = |function, mut arguments: Vec<Term>, last: i64| {
            arguments.push(last.into());
            Term::Call(function, arguments)
        };
        Some(match operation {
            Operation::Arithmetic(operators) => {
                let mut terms = terms(operands)?.into_iter();
                let mut result = terms.next()?;
                for (operator, right) in operators.iter().zip(terms) {
                    result = Term::call(operator.function(), [result, right]);
                }
                result
            }
            Operation::Compare(comparisons) => {
                let mut tests = Vec::new();
                for (comparison, pair) in comparisons.iter().zip(operands.windows(2)) {
                    tests.push(Term::Call(comparison.function(), terms(pair)?));
                }
                Term::joined("both", tests)
            }
            Operation::And => Term::joined("both", terms(operands)?),
            Operation::Or => Term::joined("either", terms(operands)?),
            Operation::Min => Term::joined("least", terms(operands)?),
            Operation::Max => Term::joined("greatest", terms(operands)?),
            Operation::Negate => with("mul", terms(operands)?, -1),
            Operation::Positive => with("mul", terms(operands)?, 1),
            Operation::Invert => with("bit_xor", terms(operands)?, -1),
            Operation::Not => Term::Call("is_false", terms(operands)?),
            Operation::Conditional => Term::Call("if_else", terms(operands)?),
            Operation::Abs => Term::Call("magnitude", terms(operands)?),
            Operation::CeilDiv => Term::Call("ceil_div", terms(operands)?),
            Operation::Log2 => Term::Call("log2", terms(operands)?),
            Operation::Int => Term::Call("truncate", terms(operands)?),
            Operation::Whole => Term::Call("whole", terms(operands)?),
        })
    }
}

impl Operator {
    fn function(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Subtract => "sub",
            Self::Multiply => "mul",
            Self::Divide => "div",
            Self::FloorDivide => "floor_div",
            Self::Remainder => "modulo",
            Self::Power => "power",
            Self::Bits(operator) => operator.function(),
        }
    }
}

impl BitOperator {
    fn function(self) -> &'static str {
        match self {
            Self::And => "bit_and",
            Self::Or => "bit_or",
            Self::Xor => "bit_xor",
            Self::ShiftLeft => "shift_left",
            Self::ShiftRight => "shift_right",
        }
    }
}

impl Comparison {
    fn function(self) -> &'static str {
        match self {
            Self::Equal => "eq",
            Self::NotEqual => "ne",
            Self::Less => "lt",
            Self::LessOrEqual => "le",
            Self::Greater => "gt",
            Self::GreaterOrEqual => "ge",
        }
    }
}
