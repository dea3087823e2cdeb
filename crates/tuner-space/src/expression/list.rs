//! Lists, ranges and comprehensions. They are spelled out while parsing, so no value is ever a list.

use hwid_core::ParamValue;

use super::Scalar;
use super::parser::{Mistake, Parsed};
use super::tree::{Comparison, Node, Operation, Operator};
use crate::{SpaceErrorKind, limits};

pub(super) enum List {
    Items(Vec<Parsed>),
    /// The one to three arguments of `range`.
    Range(Vec<Parsed>),
    Joined(Vec<List>),
    Comprehension(Parsed, Vec<Clause>),
}

pub(super) enum Clause {
    For(String, List),
    If(Parsed),
}

/// Spells out the lists of one expression, within the limit on that work.
#[derive(Default)]
pub(super) struct Expander {
    steps: usize,
    /// The variables of the comprehensions that are being spelled out, outermost first.
    variables: Vec<(String, Parsed)>,
}

impl Expander {
    pub(super) fn items(&mut self, list: &List) -> Result<Vec<Parsed>, Mistake> {
        let mut items = Vec::new();
        self.add_items(list, &mut items)?;
        Ok(items)
    }

    /// `value in list`, as `value == first or value == second`. A range becomes a test of its bounds.
    pub(super) fn membership(&mut self, value: &Parsed, list: &List) -> Result<Parsed, Mistake> {
        let mut tests = Vec::new();
        match list {
            List::Joined(parts) => {
                for part in parts {
                    tests.push(self.membership(value, part)?);
                }
            }
            List::Range(arguments) => return self.is_in_range(value, arguments),
            _ => {
                for item in self.items(list)? {
                    let operands = vec![self.copy(value, 0)?, item];
                    tests.push(Node::Apply(Operation::Compare(vec![Comparison::Equal]), operands));
                }
            }
        }
        Ok(match tests.len() {
            // It is false, but a mistake in the value must still show.
            0 => {
                let operands = vec![self.copy(value, 0)?, self.copy(value, 0)?];
                Node::Apply(Operation::Compare(vec![Comparison::NotEqual]), operands)
            }
            1 => tests.remove(0),
            _ => Node::Apply(Operation::Or, tests),
        })
    }

    /// `start <= value < stop and (value - start) % step == 0`, so the bounds may use names.
    fn is_in_range(&mut self, value: &Parsed, arguments: &[Parsed]) -> Result<Parsed, Mistake> {
        let (start, stop, step) = self.parts_of_range(arguments)?;
        let bounds = match step > 0 {
            true => vec![Comparison::LessOrEqual, Comparison::Less],
            false => vec![Comparison::GreaterOrEqual, Comparison::Greater],
        };
        let (value, again) = (self.copy(value, 0)?, self.copy(value, 0)?);
        let is_within =
            Node::Apply(Operation::Compare(bounds), vec![self.copy(&start, 0)?, value, stop]);
        let operators = vec![Operator::Subtract, Operator::Remainder];
        let rest = Node::Apply(
            Operation::Arithmetic(operators),
            vec![again, start, Node::Literal(step.into())],
        );
        Ok(Node::Apply(Operation::And, vec![is_within, Node::Apply(Operation::Not, vec![rest])]))
    }

    fn parts_of_range(&mut self, arguments: &[Parsed]) -> Result<(Parsed, Parsed, i64), Mistake> {
        let (zero, one) = (Node::Literal(0.into()), Node::Literal(1.into()));
        let (start, stop, step) = match arguments {
            [stop] => (&zero, stop, &one),
            [start, stop] => (start, stop, &one),
            [start, stop, step] => (start, stop, step),
            _ => return Err((SpaceErrorKind::Syntax, "`range` takes one to three numbers".into())),
        };
        match integer(&self.copy(step, 0)?)? {
            0 => Err(no_value("the step of a `range` cannot be 0".into())),
            step => Ok((self.copy(start, 0)?, self.copy(stop, 0)?, step)),
        }
    }

    fn add_items(&mut self, list: &List, items: &mut Vec<Parsed>) -> Result<(), Mistake> {
        self.take_step()?;
        match list {
            List::Items(written) => {
                for item in written {
                    items.push(self.copy(item, 0)?);
                }
            }
            List::Range(arguments) => self.add_range(arguments, items)?,
            List::Joined(parts) => {
                for part in parts {
                    self.add_items(part, items)?;
                }
            }
            List::Comprehension(element, clauses) => self.add_each(element, clauses, items)?,
        }
        Ok(())
    }

    fn add_range(&mut self, arguments: &[Parsed], items: &mut Vec<Parsed>) -> Result<(), Mistake> {
        let (start, stop, step) = self.parts_of_range(arguments)?;
        let (start, stop) = (integer(&start)?, integer(&stop)?);
        let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
        for number in numbers.take_while(|&at| if step > 0 { at < stop } else { at > stop }) {
            self.take_step()?;
            items.push(Node::Literal(number.into()));
        }
        Ok(())
    }

    fn add_each(
        &mut self,
        element: &Parsed,
        clauses: &[Clause],
        items: &mut Vec<Parsed>,
    ) -> Result<(), Mistake> {
        match clauses.split_first() {
            None => items.push(self.copy(element, 0)?),
            Some((Clause::If(condition), rest)) => {
                if Scalar::from(&constant(&self.copy(condition, 0)?)?).is_true() {
                    self.add_each(element, rest, items)?;
                }
            }
            Some((Clause::For(name, list), rest)) => {
                for value in self.items(list)? {
                    self.variables.push((name.clone(), value));
                    let added = self.add_each(element, rest, items);
                    self.variables.pop();
                    added?;
                }
            }
        }
        Ok(())
    }

    /// `node`, with its value in place of each variable of a comprehension.
    fn copy(&mut self, node: &Parsed, depth: usize) -> Result<Parsed, Mistake> {
        self.take_step()?;
        if depth > super::DEEPEST_TREE {
            return Err((SpaceErrorKind::Limit, "its lists nest past the limit".into()));
        }
        match node {
            Node::Literal(_) => Ok(node.clone()),
            Node::Variable(name) => match self.variables.iter().rfind(|(own, _)| own == name) {
                // A value has had its own variables replaced, so any name in it is the spec's.
                Some((_, value)) => {
                    let (value, variables) = (value.clone(), std::mem::take(&mut self.variables));
                    let copy = self.copy(&value, depth);
                    self.variables = variables;
                    copy
                }
                None => Ok(node.clone()),
            },
            Node::Apply(operation, operands) => {
                let operands = operands.iter().map(|operand| self.copy(operand, depth + 1));
                Ok(Node::Apply(operation.clone(), operands.collect::<Result<_, _>>()?))
            }
        }
    }

    fn take_step(&mut self) -> Result<(), Mistake> {
        self.steps += 1;
        if self.steps <= limits::LIST_STEPS {
            return Ok(());
        }
        let cause = format!("its lists take more than the limit of {} steps", limits::LIST_STEPS);
        Err((SpaceErrorKind::Limit, cause))
    }
}

/// The value of an expression that may use no name.
pub(super) fn constant(node: &Parsed) -> Result<ParamValue, Mistake> {
    let tree = without_names(node)?;
    tree.evaluate(&[]).map(ParamValue::from).map_err(|fault| no_value(fault.to_string()))
}

fn integer(node: &Parsed) -> Result<i64, Mistake> {
    match constant(node)? {
        ParamValue::Integer(number) => Ok(number),
        other => Err(no_value(format!("`range` takes integers, and not {other}"))),
    }
}

fn without_names(node: &Parsed) -> Result<Node<usize>, Mistake> {
    match node {
        Node::Literal(value) => Ok(Node::Literal(value.clone())),
        Node::Variable(name) => {
            let cause = format!(
                "neither a parameter's values nor the length of a list can depend on `{name}`"
            );
            Err((SpaceErrorKind::UnknownName, cause))
        }
        Node::Apply(operation, operands) => {
            let operands = operands.iter().map(without_names).collect::<Result<_, _>>()?;
            Ok(Node::Apply(operation.clone(), operands))
        }
    }
}

fn no_value(cause: String) -> Mistake {
    (SpaceErrorKind::Evaluation, cause)
}
