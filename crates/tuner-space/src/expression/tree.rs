//! An expression as a tree.

use hwid_core::{FieldHasher, ParamValue};

/// A variable is a name when it has been parsed, and the number of a slot once it is bound.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node<Variable> {
    Literal(ParamValue),
    Variable(Variable),
    Apply(Operation, Vec<Node<Variable>>),
}

/// A chain of operators is one node, so that a long sum does not make the tree deep.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operation {
    /// One operator between each two operands, applied from the left.
    Arithmetic(Vec<Operator>),
    /// One comparison between each two operands, all of which must hold.
    Compare(Vec<Comparison>),
    And,
    Or,
    Not,
    Negate,
    Positive,
    /// Its operands are the condition, the value if that holds, and the value otherwise.
    Conditional,
    Min,
    Max,
    Abs,
    CeilDiv,
    Invert,
    Log2,
    Int,
    /// Makes an integer of a float that is whole. It has no syntax.
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Bits(BitOperator),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum BitOperator {
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Operator {
    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Remainder => "%",
            Self::Power => "**",
            Self::Bits(BitOperator::And) => "&",
            Self::Bits(BitOperator::Or) => "|",
            Self::Bits(BitOperator::Xor) => "^",
            Self::Bits(BitOperator::ShiftLeft) => "<<",
            Self::Bits(BitOperator::ShiftRight) => ">>",
        }
    }
}

impl Comparison {
    pub(crate) const ALL: [Self; 6] = [
        Self::Equal,
        Self::NotEqual,
        Self::Less,
        Self::LessOrEqual,
        Self::Greater,
        Self::GreaterOrEqual,
    ];

    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        }
    }
}

impl Operation {
    fn symbols(&self) -> Vec<&'static str> {
        match self {
            Self::Arithmetic(operators) => operators.iter().map(|each| each.symbol()).collect(),
            Self::Compare(comparisons) => comparisons.iter().map(|each| each.symbol()).collect(),
            Self::And => vec!["and"],
            Self::Or => vec!["or"],
            Self::Not => vec!["not"],
            Self::Negate => vec!["negate"],
            Self::Positive => vec!["positive"],
            Self::Conditional => vec!["if"],
            Self::Min => vec!["min"],
            Self::Max => vec!["max"],
            Self::Abs => vec!["abs"],
            Self::CeilDiv => vec!["ceil_div"],
            Self::Invert => vec!["invert"],
            Self::Log2 => vec!["log2"],
            Self::Int => vec!["int"],
            Self::Whole => vec!["whole"],
        }
    }
}

impl Node<String> {
    pub(crate) fn into_whole(self) -> Self {
        Self::Apply(Operation::Whole, vec![self])
    }
}

impl Node<usize> {
    /// Adds the tree to a hash, with the name of each slot. Records store the result.
    pub(crate) fn add_to(&self, hasher: &mut FieldHasher, slot_names: &[String]) {
        match self {
            Self::Literal(value) => value.add_to(hasher),
            Self::Variable(slot) => {
                hasher.bytes("name").bytes(&slot_names[*slot]);
            }
            Self::Apply(operation, operands) => {
                hasher.bytes("apply").bytes(operation.symbols().join(" "));
                hasher.number(operands.len() as u64);
                for operand in operands {
                    operand.add_to(hasher, slot_names);
                }
            }
        }
    }
}
