//! A selector as Rust that needs only `core`. It serves as a module, and in an `include!`.

use hwid_core::ParamValue;

use super::code::{Code, Layout};
use super::syntax::{Syntax, check_compiled, identifier, quoted};
use super::tables::{Data, Field, Function, Kind, architectures};

const RUNTIME: &str = include_str!("runtime/selector.rs");
/// A program need not use all of a selector, and its names and numbers are the spec's.
const ATTRIBUTES: &str = "#[rustfmt::skip]
#[allow(dead_code, non_snake_case, unreachable_pub, clippy::approx_constant, clippy::pedantic)]";

pub(super) struct Rust;

impl Syntax for Rust {
    fn comment_mark(&self) -> &'static str {
        "//"
    }

    fn layout(&self) -> Layout {
        Layout { width: 100, indent: 4 }
    }

    fn reserved(&self) -> &'static str {
        "Self abstract as async await become box break const continue crate do dyn else enum extern
        false final fn for gen if impl in let loop macro match mod move mut override priv pub ref
        return self static struct super trait true try type typeof unsafe unsized use virtual where
        while yield
        Choice Error Value hwid"
    }

    fn check(&self, function: &Function) -> Result<(), String> {
        check_compiled(function, self.reserved())
    }

    fn operand(&self, value: &ParamValue) -> String {
        format!("Some({})", literal(value))
    }

    fn call(&self, function: &str, arguments: Vec<Code>) -> Code {
        Code::group(format!("{function}("), arguments, ")")
    }

    fn file(&self, functions: &[Function]) -> String {
        let indent = |line: &str| format!("    {line}").trim_end().to_owned() + "\n";
        let runtime: String = RUNTIME.lines().map(indent).collect();
        let list = self.data(&Data::List("", architectures(functions)));
        let list = list.after("pub(super) const ARCHITECTURES: &[Architecture] = ");
        let list = list.lines(self.layout(), 1, ";");
        let mut file = format!(
            "#[allow(unused_imports, unreachable_pub)]\npub use self::hwid::{{Choice, Error, Value}};\n\n\
             {ATTRIBUTES}\nmod hwid {{\n{runtime}\n{list}}}\n"
        );
        for function in functions {
            file += &self.function(function);
        }
        file
    }
}

impl Rust {
    fn function(&self, function: &Function) -> String {
        let Function { name, routine, spec, figures, params, defines, consts, .. } = function;
        let (layout, room) = (self.layout(), function.room());
        let slots = if routine.inputs.is_empty() { "_" } else { "slots" };
        let mut body = self.statements(routine, 2, "let ", ";");
        for (at, term) in routine.results.iter().enumerate() {
            body += &self.term(term).after(&format!("results[{at}] = ")).lines(layout, 2, ";");
        }
        let spec = self.data(spec).after("static SPEC: Spec = ").lines(layout, 1, ";");

        let figure = |Field { name, kind, fixed }: &Field| {
            if let Some(value) = fixed {
                return literal(value).into();
            }
            let variant = match kind {
                Kind::Float => "Float",
                Kind::Boolean => "Bool",
                Kind::Text => "Text",
                _ => "Integer",
            };
            format!("{variant}(problem.{})", identifier(name, self.reserved())).into()
        };
        let values = Code::group("let figures = [", figures.iter().map(figure).collect(), "]");
        let param = |(slot, Field { name, kind, .. }): (usize, &Field)| {
            let conversion = match kind {
                Kind::Count | Kind::Integer => ".as_i64()?",
                Kind::Float => ".as_f64()?",
                Kind::Boolean => ".is_true()",
                Kind::Text => ".as_str()?",
                Kind::Mixed => "",
            };
            format!("{}: slots[{slot}]?{conversion}", identifier(name, self.reserved())).into()
        };
        let reading = if params.is_empty() { "_" } else { "slots" };
        let open = format!("let params = |{reading}: [Slot; {room}]| Some(Params {{ ");
        let params_of = Code::group(open, params.iter().enumerate().map(param).collect(), " })");
        let [values, params_of] = [values, params_of].map(|code| code.lines(layout, 2, ";"));
        let problem = if figures.iter().all(|each| each.fixed.is_some()) { "_" } else { "problem" };
        let [figures, params] = [figures, params].map(|fields| self.fields(fields));
        format!(
            r#"
#[allow(unused_imports, unreachable_pub)]
pub use self::{name}::select as {name};

/// The types of the function of this name.
{ATTRIBUTES}
pub mod {name} {{
    use super::hwid::{{Value::*, *}};

    /// The figures that the spec varies.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Problem {{
{figures}    }}

    /// The values of the parameters.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Params {{
{params}    }}

    /// The configuration for `problem`, on the GPU that its API calls `gpu`. `arch`, such as `sm_86`,
    /// finds a similar GPU.
    ///
    /// # Errors
    ///
    /// If a figure is out of its range, or no configuration can serve the problem.
    pub fn select(
        gpu: &str,
        {problem}: Problem,
        arch: Option<&str>,
    ) -> Result<Choice<Params, {defines}, {consts}>, Error> {{
{values}{params_of}        choose(&SPEC, gpu, &figures, arch, params)
    }}

    fn launch({slots}: &[Slot], results: &mut [Slot]) {{
{body}    }}

{spec}}}
"#
        )
    }

    fn fields(&self, fields: &[Field]) -> String {
        let declare = |Field { name, kind, .. }: &Field| {
            let spelled = match kind {
                Kind::Count | Kind::Integer => "i64",
                Kind::Float => "f64",
                Kind::Boolean => "bool",
                Kind::Text => "&'static str",
                Kind::Mixed => "Value",
            };
            let (name, description) = (identifier(name, self.reserved()), kind.description());
            format!("        /// It is {description}.\n        pub {name}: {spelled},\n")
        };
        fields.iter().filter(|each| each.fixed.is_none()).map(declare).collect()
    }

    fn data(&self, data: &Data) -> Code {
        let slice = |items| Code::group("&[", items, "]");
        match data {
            Data::Text(text) => string(text).into(),
            Data::Flag(flag) => flag.to_string().into(),
            Data::Maybe(value) => {
                value.as_ref().map_or("None".into(), |own| self.operand(own)).into()
            }
            Data::Values(values) | Data::Choices(values) => {
                slice(values.iter().map(|value| literal(value).into()).collect())
            }
            Data::Losses(losses) => {
                slice(losses.iter().map(|loss| loss.to_string().into()).collect())
            }
            Data::List(_, items) => slice(items.iter().map(|item| self.data(item)).collect()),
            Data::Record(kind, fields) => {
                let field = |(name, value): &(&str, Data)| match value {
                    Data::Launch => self.data(value),
                    _ => self.data(value).after(&format!("{name}: ")),
                };
                Code::group(format!("{kind} {{ "), fields.iter().map(field).collect(), " }")
            }
            Data::Launch => "launch".into(),
            Data::Architectures => "ARCHITECTURES".into(),
        }
    }
}

fn literal(value: &ParamValue) -> String {
    match value {
        ParamValue::Bool(_) => format!("Bool({value})"),
        ParamValue::Integer(_) => format!("Integer({value})"),
        ParamValue::Float(_) => format!("Float({value})"),
        ParamValue::Text(text) => format!("Text({})", string(text)),
    }
}

fn string(text: &str) -> String {
    quoted(text, |c| c.escape_unicode().to_string())
}
