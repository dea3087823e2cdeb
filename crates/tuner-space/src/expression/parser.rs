//! Parses an expression with Python's precedence. Each method reads one level, loosest first.

use super::lexer::{self, Kind, Token};
use super::tree::{Comparison, Node, Operation, Operator};
use crate::{SpaceErrorKind, limits};

pub(crate) type Parsed = Node<String>;
/// The kind of a mistake, and its cause.
pub(crate) type Mistake = (SpaceErrorKind, String);
type Level<'a> = fn(&mut Parser<'a>) -> Result<Parsed, Mistake>;

pub(crate) fn parse(expression: &str) -> Result<Parsed, Mistake> {
    if expression.chars().nth(limits::EXPRESSION_LENGTH).is_some() {
        let cause = format!("it is past the limit of {} characters", limits::EXPRESSION_LENGTH);
        return Err((SpaceErrorKind::Limit, cause));
    }
    let tokens = lexer::tokens(expression).map_err(syntax)?;
    let mut parser = Parser { tokens, position: 0, depth: 0 };
    let tree = parser.conditional()?;
    if parser.position < parser.tokens.len() {
        return Err(parser.expected("an operator"));
    }
    Ok(tree)
}

fn syntax(cause: String) -> Mistake {
    (SpaceErrorKind::Syntax, cause)
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn conditional(&mut self) -> Result<Parsed, Mistake> {
        let value = self.or()?;
        if !self.accept("if") {
            return Ok(value);
        }
        let condition = self.or()?;
        self.require("else")?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(Node::Apply(Operation::Conditional, vec![condition, value, otherwise]))
    }

    fn or(&mut self) -> Result<Parsed, Mistake> {
        self.chain(&[()], |()| "or", |_| Operation::Or, Self::and)
    }

    fn and(&mut self) -> Result<Parsed, Mistake> {
        self.chain(&[()], |()| "and", |_| Operation::And, Self::not)
    }

    fn not(&mut self) -> Result<Parsed, Mistake> {
        if self.accept("not") {
            return Ok(Node::Apply(Operation::Not, vec![self.nested(Self::not)?]));
        }
        self.chain(&Comparison::ALL, Comparison::symbol, Operation::Compare, Self::sum)
    }

    fn sum(&mut self) -> Result<Parsed, Mistake> {
        let operators = [Operator::Add, Operator::Subtract];
        self.chain(&operators, Operator::symbol, Operation::Arithmetic, Self::product)
    }

    fn product(&mut self) -> Result<Parsed, Mistake> {
        let operators =
            [Operator::Multiply, Operator::Divide, Operator::FloorDivide, Operator::Remainder];
        self.chain(&operators, Operator::symbol, Operation::Arithmetic, Self::signed)
    }

    fn signed(&mut self) -> Result<Parsed, Mistake> {
        for (sign, operation) in [("-", Operation::Negate), ("+", Operation::Positive)] {
            if self.accept(sign) {
                return Ok(Node::Apply(operation, vec![self.nested(Self::signed)?]));
            }
        }
        self.power()
    }

    fn power(&mut self) -> Result<Parsed, Mistake> {
        let base = self.atom()?;
        if !self.accept("**") {
            return Ok(base);
        }
        let exponent = self.nested(Self::signed)?;
        Ok(Node::Apply(Operation::Arithmetic(vec![Operator::Power]), vec![base, exponent]))
    }

    fn atom(&mut self) -> Result<Parsed, Mistake> {
        if self.accept("(") {
            let inner = self.nested(Self::conditional)?;
            self.require(")")?;
            return Ok(inner);
        }
        match self.tokens.get(self.position).cloned() {
            Some(Token { kind: Kind::Literal(value), .. }) => {
                self.position += 1;
                Ok(Node::Literal(value))
            }
            Some(Token { kind: Kind::Name, text }) => {
                self.position += 1;
                if self.accept("(") { self.call(text) } else { Ok(Node::Variable(text.into())) }
            }
            _ => Err(self.expected("a value")),
        }
    }

    /// Reads the arguments of a call, whose opening bracket has been read.
    fn call(&mut self, function: &str) -> Result<Parsed, Mistake> {
        let (operation, counts, wanted) = match function {
            "min" => (Operation::Min, 2..=usize::MAX, "two or more arguments"),
            "max" => (Operation::Max, 2..=usize::MAX, "two or more arguments"),
            "abs" => (Operation::Abs, 1..=1, "one argument"),
            "ceil_div" => (Operation::CeilDiv, 2..=2, "two arguments"),
            _ => {
                let cause = format!(
                    "there is no function `{function}`; there are min, max, abs and ceil_div"
                );
                return Err((SpaceErrorKind::UnknownName, cause));
            }
        };
        let mut arguments = vec![self.nested(Self::conditional)?];
        while self.accept(",") {
            arguments.push(self.nested(Self::conditional)?);
        }
        self.require(")")?;
        if !counts.contains(&arguments.len()) {
            return Err(syntax(format!("`{function}` takes {wanted}")));
        }
        Ok(Node::Apply(operation, arguments))
    }

    /// Reads operands with one of `links` between each two.
    fn chain<Link: Copy>(
        &mut self,
        links: &[Link],
        symbol: fn(Link) -> &'static str,
        operation: fn(Vec<Link>) -> Operation,
        operand: Level<'a>,
    ) -> Result<Parsed, Mistake> {
        let mut operands = vec![operand(self)?];
        let mut found = Vec::new();
        while let Some(&link) = links.iter().find(|&&link| self.accept(symbol(link))) {
            found.push(link);
            operands.push(operand(self)?);
        }
        if found.is_empty() {
            return Ok(operands.remove(0));
        }
        Ok(Node::Apply(operation(found), operands))
    }

    /// Every recursion passes through here, which is what bounds the stack.
    fn nested(&mut self, level: Level<'a>) -> Result<Parsed, Mistake> {
        if self.depth == limits::EXPRESSION_DEPTH {
            let cause = format!("it nests past the limit of {} levels", limits::EXPRESSION_DEPTH);
            return Err((SpaceErrorKind::Limit, cause));
        }
        self.depth += 1;
        let tree = level(self);
        self.depth -= 1;
        tree
    }

    fn accept(&mut self, symbol: &str) -> bool {
        let next = self.tokens.get(self.position);
        let is_next = next.is_some_and(|token| token.kind == Kind::Symbol && token.text == symbol);
        if is_next {
            self.position += 1;
        }
        is_next
    }

    fn require(&mut self, symbol: &str) -> Result<(), Mistake> {
        if self.accept(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expected(&self, wanted: &str) -> Mistake {
        syntax(match self.tokens.get(self.position) {
            Some(token) => format!("expected {wanted} before `{}`", token.text),
            None => format!("expected {wanted} at its end"),
        })
    }
}
