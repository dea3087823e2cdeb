//! Parses an expression with Python's precedence. Each method reads one level, loosest first.

use hwid_core::ParamValue;

use super::lexer::{self, Kind, Token};
use super::list::{self, Clause, Expander, List};
use super::tree::{BitOperator, Comparison, Node, Operation, Operator};
use crate::{SpaceErrorKind, limits};

pub(crate) type Parsed = Node<String>;
/// The kind of a mistake, and its cause.
pub(crate) type Mistake = (SpaceErrorKind, String);
type Level<'a, Read = Parsed> = fn(&mut Parser<'a>) -> Result<Read, Mistake>;

pub(crate) fn parse(expression: &str) -> Result<Parsed, Mistake> {
    let mut parser = Parser::new(expression)?;
    let tree = parser.conditional()?;
    parser.finish("an operator")?;
    Ok(tree)
}

/// The values of a list that uses no names, such as `[2**i for i in range(4)] + [3]`.
pub(crate) fn parse_values(text: &str) -> Result<Vec<ParamValue>, Mistake> {
    let mut parser = Parser::new(text)?;
    let list = parser.list()?;
    parser.finish("`+` and another list")?;
    parser.expander.items(&list)?.iter().map(list::constant).collect()
}

const LIST_AS_VALUE: &str = "a list can only follow `in`, or be given to `min` or `max`";

fn syntax(cause: String) -> Mistake {
    (SpaceErrorKind::Syntax, cause)
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    depth: usize,
    expander: Expander,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Result<Self, Mistake> {
        if text.chars().nth(limits::EXPRESSION_LENGTH).is_some() {
            let cause = format!("it is past the limit of {} characters", limits::EXPRESSION_LENGTH);
            return Err((SpaceErrorKind::Limit, cause));
        }
        let tokens = lexer::tokens(text).map_err(syntax)?;
        Ok(Self { tokens, position: 0, depth: 0, expander: Expander::default() })
    }

    fn finish(&self, wanted: &str) -> Result<(), Mistake> {
        if self.position < self.tokens.len() { Err(self.expected(wanted)) } else { Ok(()) }
    }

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
        self.comparison()
    }

    fn comparison(&mut self) -> Result<Parsed, Mistake> {
        let first = self.bit_or()?;
        let is_negated = self.accept("not");
        if !is_negated && !self.is_at("in") {
            let (links, symbol) = (&Comparison::ALL, Comparison::symbol);
            return self.chain_from(first, links, symbol, Operation::Compare, Self::bit_or);
        }
        self.require("in")?;
        let list = self.nested(Self::list)?;
        let test = self.expander.membership(&first, &list)?;
        Ok(if is_negated { Node::Apply(Operation::Not, vec![test]) } else { test })
    }

    fn bit_or(&mut self) -> Result<Parsed, Mistake> {
        self.arithmetic(&[Operator::Bits(BitOperator::Or)], Self::bit_xor)
    }

    fn bit_xor(&mut self) -> Result<Parsed, Mistake> {
        self.arithmetic(&[Operator::Bits(BitOperator::Xor)], Self::bit_and)
    }

    fn bit_and(&mut self) -> Result<Parsed, Mistake> {
        self.arithmetic(&[Operator::Bits(BitOperator::And)], Self::shift)
    }

    fn shift(&mut self) -> Result<Parsed, Mistake> {
        let operators = [BitOperator::ShiftLeft, BitOperator::ShiftRight].map(Operator::Bits);
        self.arithmetic(&operators, Self::sum)
    }

    fn sum(&mut self) -> Result<Parsed, Mistake> {
        self.arithmetic(&[Operator::Add, Operator::Subtract], Self::product)
    }

    fn product(&mut self) -> Result<Parsed, Mistake> {
        let operators =
            [Operator::Multiply, Operator::Divide, Operator::FloorDivide, Operator::Remainder];
        self.arithmetic(&operators, Self::signed)
    }

    fn signed(&mut self) -> Result<Parsed, Mistake> {
        let signs =
            [("-", Operation::Negate), ("+", Operation::Positive), ("~", Operation::Invert)];
        for (sign, operation) in signs {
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
            _ if self.is_at("[") => Err(syntax(LIST_AS_VALUE.into())),
            _ => Err(self.expected("a value")),
        }
    }

    /// Reads the arguments of a call, whose opening bracket has been read.
    fn call(&mut self, function: &str) -> Result<Parsed, Mistake> {
        let (operation, counts, wanted) = match function {
            "min" => (Operation::Min, 2..=usize::MAX, "two or more arguments, or a list"),
            "max" => (Operation::Max, 2..=usize::MAX, "two or more arguments, or a list"),
            "abs" => (Operation::Abs, 1..=1, "one argument"),
            "int" => (Operation::Int, 1..=1, "one argument"),
            "log2" => (Operation::Log2, 1..=1, "one argument"),
            "ceil_div" => (Operation::CeilDiv, 2..=2, "two arguments"),
            "range" | "list" => return Err(syntax(LIST_AS_VALUE.into())),
            _ => {
                let cause = format!(
                    "there is no function `{function}`; there are min, max, abs, int, log2 and ceil_div"
                );
                return Err((SpaceErrorKind::UnknownName, cause));
            }
        };
        let takes_list = matches!(operation, Operation::Min | Operation::Max);
        if takes_list && (self.is_at("[") || self.is_at_call("range") || self.is_at_call("list")) {
            let list = self.nested(Self::list)?;
            self.require(")")?;
            let items = self.expander.items(&list)?;
            if items.is_empty() {
                return Err(syntax(format!("`{function}` is given an empty list")));
            }
            return Ok(Node::Apply(operation, items));
        }
        let arguments = self.items_until(")", Vec::new())?;
        if !counts.contains(&arguments.len()) {
            return Err(syntax(format!("`{function}` takes {wanted}")));
        }
        Ok(Node::Apply(operation, arguments))
    }

    fn list(&mut self) -> Result<List, Mistake> {
        let mut parts = vec![self.part_of_list()?];
        while self.accept("+") {
            parts.push(self.part_of_list()?);
        }
        Ok(List::Joined(parts))
    }

    fn part_of_list(&mut self) -> Result<List, Mistake> {
        if self.is_at_call("range") {
            self.position += 2;
            return Ok(List::Range(self.items_until(")", Vec::new())?));
        }
        if self.is_at_call("list") {
            self.position += 2;
            let list = self.nested(Self::list)?;
            self.require(")")?;
            return Ok(list);
        }
        if self.accept("(") {
            // To Python, one value in brackets is no list.
            let first = self.nested(Self::conditional)?;
            if !self.is_at(",") {
                return Err(self.expected("`,`"));
            }
            return Ok(List::Items(self.items_until(")", vec![first])?));
        }
        if !self.accept("[") {
            return Err(self.expected("a list or a `range`"));
        }
        if self.accept("]") {
            return Ok(List::Items(Vec::new()));
        }
        let first = self.nested(Self::conditional)?;
        if !self.is_at("for") {
            return Ok(List::Items(self.items_until("]", vec![first])?));
        }
        let mut clauses = Vec::new();
        while !self.accept("]") {
            if clauses.len() == limits::LIST_CLAUSES {
                let cause = format!("a list is limited to {} of `for` and `if`", clauses.len());
                return Err((SpaceErrorKind::Limit, cause));
            }
            clauses.push(self.clause()?);
        }
        Ok(List::Comprehension(first, clauses))
    }

    fn clause(&mut self) -> Result<Clause, Mistake> {
        if self.accept("if") {
            return Ok(Clause::If(self.nested(Self::or)?));
        }
        if !self.accept("for") {
            return Err(self.expected("`]`"));
        }
        let Some(&Token { kind: Kind::Name, text }) = self.tokens.get(self.position) else {
            return Err(self.expected("a name"));
        };
        self.position += 1;
        self.require("in")?;
        Ok(Clause::For(text.into(), self.nested(Self::list)?))
    }

    /// Reads values with commas between them, after those in `items`, and then the bracket `end`.
    fn items_until(&mut self, end: &str, mut items: Vec<Parsed>) -> Result<Vec<Parsed>, Mistake> {
        while (items.is_empty() || self.accept(",")) && !self.is_at(end) {
            items.push(self.nested(Self::conditional)?);
        }
        self.require(end)?;
        Ok(items)
    }

    fn arithmetic(
        &mut self,
        operators: &[Operator],
        operand: Level<'a>,
    ) -> Result<Parsed, Mistake> {
        self.chain(operators, Operator::symbol, Operation::Arithmetic, operand)
    }

    /// Reads operands with one of `links` between each two.
    fn chain<Link: Copy>(
        &mut self,
        links: &[Link],
        symbol: fn(Link) -> &'static str,
        operation: fn(Vec<Link>) -> Operation,
        operand: Level<'a>,
    ) -> Result<Parsed, Mistake> {
        let first = operand(self)?;
        self.chain_from(first, links, symbol, operation, operand)
    }

    fn chain_from<Link: Copy>(
        &mut self,
        first: Parsed,
        links: &[Link],
        symbol: fn(Link) -> &'static str,
        operation: fn(Vec<Link>) -> Operation,
        operand: Level<'a>,
    ) -> Result<Parsed, Mistake> {
        let mut operands = vec![first];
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
    fn nested<Read>(&mut self, level: Level<'a, Read>) -> Result<Read, Mistake> {
        if self.depth == limits::EXPRESSION_DEPTH {
            let cause = format!("it nests past the limit of {} levels", limits::EXPRESSION_DEPTH);
            return Err((SpaceErrorKind::Limit, cause));
        }
        self.depth += 1;
        let tree = level(self);
        self.depth -= 1;
        tree
    }

    /// A string's token has its quotes, so it is never taken for a symbol.
    fn is_at(&self, symbol: &str) -> bool {
        self.tokens.get(self.position).is_some_and(|token| token.text == symbol)
    }

    fn is_at_call(&self, function: &str) -> bool {
        let after = self.tokens.get(self.position + 1);
        self.is_at(function) && after.is_some_and(|token| token.text == "(")
    }

    fn accept(&mut self, symbol: &str) -> bool {
        let is_next = self.is_at(symbol);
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
