//! A selector as an ES module, with its types in JSDoc.

use hwid_core::ParamValue;

use super::code::{Code, Layout};
use super::syntax::{Syntax, quoted};
use super::tables::{Data, Function, architectures};

const RUNTIME: &str = include_str!("runtime/selector.js");

pub(super) struct JavaScript;

impl Syntax for JavaScript {
    fn comment_mark(&self) -> &'static str {
        "//"
    }

    fn layout(&self) -> Layout {
        Layout { width: 100, indent: 2 }
    }

    /// An export may have any name, but `await import()` would call one named `then`.
    fn reserved(&self) -> &'static str {
        "then"
    }

    fn operand(&self, value: &ParamValue) -> String {
        match value {
            ParamValue::Integer(integer) => format!("{integer}n"),
            ParamValue::Text(text) => string(text),
            other => other.to_string(),
        }
    }

    fn call(&self, function: &str, arguments: Vec<Code>) -> Code {
        Code::group(format!("op.{function}("), arguments, ")")
    }

    fn file(&self, functions: &[Function]) -> String {
        let list = self.data(&Data::List("", architectures(functions)), "");
        let list = list.after("const ARCHITECTURES = ").lines(self.layout(), 0, ";");
        let mut file = format!("{RUNTIME}\n/** @type {{Architecture[]}} */\n{list}");
        for function in functions {
            file += &self.function(function);
        }
        file
    }
}

impl JavaScript {
    fn function(&self, Function { name, routine, spec, .. }: &Function) -> String {
        let slots = if routine.inputs.is_empty() { "" } else { "slots" };
        let statements = self.statements(routine, 1, "const ", ";");
        let results = routine.results.iter().map(|term| self.term(term)).collect();
        let results = Code::group("return [", results, "]").lines(self.layout(), 1, ";");
        let spec = self.data(spec, name).after(&format!("const selectorOf_{name} = selectorOf("));
        let spec = spec.lines(self.layout(), 0, ");");
        format!(
            r#"
/** @type {{(slots: Slot[]) => Slot[]}} */
const launchOf_{name} = ({slots}) => {{
{statements}{results}}};

/**
 * The configuration for `problem`, on the GPU that its API calls `gpu`. `arch`, such as "ampere",
 * finds a similar GPU. A problem that has no answer throws a RangeError.
 */
{spec}
export {{ selectorOf_{name} as {name} }};
"#
        )
    }

    fn data(&self, data: &Data, function: &str) -> Code {
        let array = |items| Code::group("[", items, "]");
        match data {
            Data::Text(text) => string(text).into(),
            Data::Flag(flag) => flag.to_string().into(),
            Data::Maybe(value) => {
                value.as_ref().map_or("null".into(), |own| self.operand(own)).into()
            }
            Data::Values(values) | Data::Choices(values) => {
                array(values.iter().map(|value| self.operand(value).into()).collect())
            }
            Data::Losses(losses) => {
                array(losses.iter().map(|loss| loss.to_string().into()).collect())
            }
            Data::List(_, items) => {
                array(items.iter().map(|item| self.data(item, function)).collect())
            }
            Data::Record(_, fields) => {
                let field = |(name, value): &(&str, Data)| {
                    self.data(value, function).after(&format!("{name}: "))
                };
                Code::group("{ ", fields.iter().map(field).collect(), " }")
            }
            Data::Launch => format!("launchOf_{function}").into(),
            Data::Architectures => "ARCHITECTURES".into(),
        }
    }
}

fn string(text: &str) -> String {
    quoted(text, |c| c.escape_unicode().to_string())
}
