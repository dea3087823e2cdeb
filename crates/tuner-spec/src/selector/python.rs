//! A selector as a Python module.

use hwid_core::ParamValue;

use super::code::{Code, LastComma, Layout};
use super::syntax::{Syntax, quoted};
use super::tables::{Data, Function, architectures};

const RUNTIME: &str = include_str!("runtime/selector.py");

pub(super) struct Python;

impl Syntax for Python {
    fn comment_mark(&self) -> &'static str {
        "#"
    }

    fn layout(&self) -> Layout {
        Layout { width: 88, indent: 4 }
    }

    /// The keywords, and then the names that the runtime needs.
    fn reserved(&self) -> &'static str {
        "False None True and as assert async await break class continue def del elif else except
        finally for from global if import in is lambda nonlocal not or pass raise return try while
        with yield
        Any ArithmeticError Callable Choice Iterable Iterator Mapping NamedTuple Sequence
        TypeError Value ValueError all annotations any array bool builtins dict float frozenset functools
        int isinstance len list math next numbers object operator re str tuple zip"
    }

    fn operand(&self, value: &ParamValue) -> String {
        match value {
            ParamValue::Bool(true) => "True".into(),
            ParamValue::Bool(false) => "False".into(),
            ParamValue::Text(text) => string(text),
            number => number.to_string(),
        }
    }

    fn call(&self, function: &str, arguments: Vec<Code>) -> Code {
        Code::group(format!("_{function}("), arguments, ")")
    }

    fn file(&self, functions: &[Function]) -> String {
        let list = self.data(&Data::List("", architectures(functions)), "");
        let list = list.after("_ARCHITECTURES: tuple[_Architecture, ...] = ");
        let mut file = format!("{RUNTIME}\n\n{}", list.lines(self.layout(), 0, ""));
        for function in functions {
            file += &self.function(function);
        }
        file
    }
}

impl Python {
    fn function(&self, Function { name, routine, spec, .. }: &Function) -> String {
        let statements = self.statements(routine, 1, "", "");
        let results = routine.results.iter().map(|term| self.term(term)).collect();
        let results = Code::group("return [", results, "]").lines(self.layout(), 1, "");
        let spec = self.data(spec, name).after(&format!("_spec_of_{name} = "));
        let spec = spec.lines(self.layout(), 0, "");
        format!(
            r#"

def _launch_of_{name}(slots: Sequence[_Slot]) -> list[_Slot]:
{statements}{results}

{spec}

def {name}(
    gpu: str, problem: Mapping[str, object] | None = None, arch: str | None = None
) -> Choice:
    """The configuration for `problem`, on the GPU that its API calls `gpu`.

    `arch`, such as "sm_86", finds a similar GPU. A problem that has no answer
    raises ValueError.
    """
    return _choose(_spec_of_{name}, gpu, problem, arch)
"#
        )
    }

    fn data(&self, data: &Data, function: &str) -> Code {
        match data {
            Data::Text(text) => string(text).into(),
            Data::Flag(flag) => self.operand(&(*flag).into()).into(),
            Data::Maybe(value) => {
                value.as_ref().map_or("None".into(), |own| self.operand(own)).into()
            }
            Data::Values(values) | Data::Choices(values) => {
                tuple(values.iter().map(|value| self.operand(value).into()).collect())
            }
            Data::Losses(losses) => {
                tuple(losses.iter().map(|loss| loss.to_string().into()).collect())
            }
            Data::List(_, items) => {
                tuple(items.iter().map(|item| self.data(item, function)).collect())
            }
            Data::Record(kind, fields) => {
                let field = |(name, value): &(&str, Data)| {
                    self.data(value, function).after(&format!("{name}="))
                };
                Code::group(format!("_{kind}("), fields.iter().map(field).collect(), ")")
            }
            Data::Launch => format!("_launch_of_{function}").into(),
            Data::Architectures => "_ARCHITECTURES".into(),
        }
    }
}

fn tuple(items: Vec<Code>) -> Code {
    let last_comma = if items.len() == 1 { LastComma::Always } else { LastComma::IfBroken };
    Code::group("(", items, ")").with_last_comma(last_comma)
}

fn string(text: &str) -> String {
    quoted(text, |c| format!("\\U{:08x}", u32::from(c)))
}
