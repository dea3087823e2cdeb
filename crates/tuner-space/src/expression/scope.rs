//! The names that expressions can use, and how they are bound.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hwid_core::ParamValue;
use hwid_core::text::excerpt;

use super::parser::{self, Mistake, Parsed};
use super::tree::Node;
use super::{DEEPEST_TREE, Formula};
use crate::{SpaceError, SpaceErrorKind, limits};

/// The names of the workgroup's axes. Their slots follow those of the parameters.
pub(crate) const SIZE_NAMES: [&str; 3] = hwid_core::WorkgroupSize::AXIS_NAMES;

/// Lists are spelled out, and constants that use each other are copied in, so the result needs a bound
/// of its own.
const MOST_NODES: u64 = 2 * limits::EXPRESSION_LENGTH as u64;

#[derive(Clone, Debug)]
pub(crate) enum Meaning {
    /// It differs between configurations, and is found in this slot.
    Slot(usize),
    Value(ParamValue),
    Expression(Parsed),
}

#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub meanings: BTreeMap<String, Meaning>,
    /// The parameters in their declared order, and then [`SIZE_NAMES`].
    pub slot_names: Arc<[String]>,
}

/// How an error names an expression: its place, and then the start of its text.
pub(crate) fn subject(place: &str, text: &str) -> String {
    format!("{place} (`{}`)", excerpt(text.trim(), 100))
}

pub(crate) fn parse(place: &str, text: &str) -> Result<Parsed, SpaceError> {
    parser::parse(text).map_err(|(kind, cause)| SpaceError::new(kind, &subject(place, text), cause))
}

/// The values of a list as Python writes it, such as `[2**i for i in range(4)] + [3]`. Errors start
/// with `place`.
///
/// # Errors
///
/// If it is no list, uses a name, or takes more steps than the [limit](limits::LIST_STEPS).
pub fn values(place: &str, text: &str) -> Result<Vec<ParamValue>, SpaceError> {
    parser::parse_values(text)
        .map_err(|(kind, cause)| SpaceError::new(kind, &subject(place, text), cause))
}

impl Scope {
    /// Parses `text` and binds its names. `place` is where it stands, for errors.
    pub(crate) fn formula(&self, place: &str, text: &str) -> Result<Formula, SpaceError> {
        let subject = subject(place, text);
        let mut binder = Binder {
            scope: self,
            expanding: Vec::new(),
            slots: BTreeSet::new(),
            names: BTreeSet::new(),
            nodes: 0,
        };
        let tree = binder.bind(&parse(place, text)?, 0);
        let tree = tree.map_err(|(kind, cause)| SpaceError::new(kind, &subject, cause))?;
        Ok(Formula {
            tree: Arc::new(tree),
            subject,
            text: text.trim().into(),
            slots: binder.slots.into_iter().collect(),
            slot_names: self.slot_names.clone(),
            names: binder.names,
            cost: binder.nodes,
            is_count: false,
        })
    }

    fn unknown(&self, name: &str) -> Mistake {
        let known: Vec<_> = self.meanings.keys().map(String::as_str).collect();
        let advice = if SIZE_NAMES.contains(&name) {
            "nothing here has a workgroup size".into()
        } else if known.is_empty() {
            "no names are defined".into()
        } else {
            format!("the names are {}", known.join(", "))
        };
        (SpaceErrorKind::UnknownName, format!("unknown name `{name}`; {advice}"))
    }
}

struct Binder<'a> {
    scope: &'a Scope,
    /// The names whose expressions are being copied in, outermost first.
    expanding: Vec<String>,
    slots: BTreeSet<usize>,
    names: BTreeSet<String>,
    nodes: u64,
}

impl Binder<'_> {
    fn bind(&mut self, node: &Parsed, depth: usize) -> Result<Node<usize>, Mistake> {
        self.nodes += 1;
        if self.nodes > MOST_NODES || depth > DEEPEST_TREE {
            let cause = "with its lists and the constants that it uses, it is past the limit on an expression's size";
            return Err((SpaceErrorKind::Limit, cause.into()));
        }
        match node {
            Node::Literal(value) => Ok(Node::Literal(value.clone())),
            Node::Variable(name) => self.bind_name(name, depth),
            Node::Apply(operation, operands) => {
                let mut bound = Vec::with_capacity(operands.len());
                for operand in operands {
                    bound.push(self.bind(operand, depth + 1)?);
                }
                Ok(Node::Apply(operation.clone(), bound))
            }
        }
    }

    fn bind_name(&mut self, name: &String, depth: usize) -> Result<Node<usize>, Mistake> {
        self.names.insert(name.clone());
        match self.scope.meanings.get(name) {
            None => Err(self.scope.unknown(name)),
            Some(Meaning::Value(value)) => Ok(Node::Literal(value.clone())),
            Some(Meaning::Slot(slot)) => {
                self.slots.insert(*slot);
                Ok(Node::Variable(*slot))
            }
            Some(Meaning::Expression(definition)) => {
                if self.expanding.contains(name) {
                    return Err((
                        SpaceErrorKind::Definition,
                        format!("`{name}` depends on itself"),
                    ));
                }
                self.expanding.push(name.clone());
                let bound = self.bind(definition, depth + 1);
                self.expanding.pop();
                bound
            }
        }
    }
}
