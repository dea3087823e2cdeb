//! A selector as a header of C99, which C++ can include too.

use hwid_core::ParamValue;

use super::code::{Code, LastComma, Layout};
use super::syntax::{Syntax, check_compiled, identifier, quoted};
use super::tables::{Data, Field, Function, Kind, architectures};

const RUNTIME: &str = include_str!("runtime/selector.h");
const LAYOUT: Layout = Layout { width: 100, indent: 4 };

pub(super) struct C {
    /// What its functions and their types start with.
    prefix: String,
}

impl C {
    pub(super) fn new(file_stem: &str) -> Self {
        Self { prefix: identifier(file_stem, "hwid") }
    }
}

impl Syntax for C {
    fn comment_mark(&self) -> &'static str {
        "//"
    }

    fn layout(&self) -> Layout {
        LAYOUT
    }

    /// The keywords of C and of C++, and the macros that any program has.
    fn reserved(&self) -> &'static str {
        "alignas alignof and asm auto bitand bitor bool break case catch char class compl concept const
        constexpr continue decltype default delete do double else enum explicit export extern false
        float for friend goto if inline int long mutable namespace new noexcept not nullptr operator or
        private protected public register requires restrict return short signed sizeof static struct
        switch template this throw true try typedef typeid typename typeof union unsigned using virtual
        void volatile while xor
        BUFSIZ EOF NULL linux stderr stdin stdout unix"
    }

    fn check(&self, function: &Function) -> Result<(), String> {
        check_compiled(function, self.reserved())
    }

    fn operand(&self, value: &ParamValue) -> String {
        let (kind, value) = kind_and_literal(value);
        format!("hwid_{kind}({value})")
    }

    fn call(&self, function: &str, arguments: Vec<Code>) -> Code {
        Code::group(format!("hwid_{function}("), arguments, ")").with_last_comma(LastComma::Never)
    }

    fn file(&self, functions: &[Function]) -> String {
        let mut arrays = Arrays::default();
        arrays.architectures =
            arrays.list("architectures", "architecture", &architectures(functions));
        let mut body = std::mem::take(&mut arrays.declarations);
        for function in functions {
            body += &self.function(function, &mut arrays);
        }
        let guard = format!("{}_SELECTOR_H", self.prefix.to_ascii_uppercase());
        let room = functions.iter().map(Function::room).max().unwrap_or(1);
        let [values, problems, gpus] =
            [arrays.most_values, arrays.most_problems, arrays.most_gpus].map(|most| most.max(1));
        format!(
            r#"#ifndef {guard}
#define {guard}

#ifdef HWID_ROOM
#error "A source file can include only one selector. Ship all of its specs together."
#endif
#define HWID_ROOM {room}
#define HWID_MOST_VALUES {values}
#define HWID_MOST_PROBLEMS {problems}
#define HWID_MOST_GPUS {gpus}

{RUNTIME}
{body}
#endif
"#
        )
    }
}

impl C {
    fn function(&self, function: &Function, arrays: &mut Arrays) -> String {
        let Function { name, routine, spec, figures, params, places, .. } = function;
        let public = format!("{}_{name}", self.prefix);
        let mut launch = self.statements(routine, 1, "const hwid_value ", ";");
        if routine.inputs.is_empty() {
            launch += "    (void)slots;\n";
        }
        for (at, term) in routine.results.iter().enumerate() {
            launch += &self.term(term).after(&format!("results[{at}] = ")).lines(LAYOUT, 1, ";");
        }
        arrays.function.clone_from(name);
        let spec =
            arrays.data("", spec).after(&format!("static const hwid_spec hwid_spec_of_{name} = "));
        let tables = std::mem::take(&mut arrays.declarations) + &spec.lines(LAYOUT, 0, ";");

        // C has no empty struct.
        let [mut problem_type, mut problem, mut params_field] = [const { String::new() }; 3];
        if figures.iter().any(|each| each.fixed.is_none()) {
            problem_type = format!(
                "typedef struct {{\n{}}} {public}_problem;\n\n",
                self.fields(figures, "    ")
            );
            problem = format!("{public}_problem problem, ");
        }
        if !params.is_empty() {
            params_field =
                format!("    struct {{\n{}    }} params;\n", self.fields(params, "        "));
        }
        let mut take_figures = String::new();
        for (slot, Field { name, kind, fixed }) in (*places..).zip(figures) {
            let (name, maker) = (identifier(name, self.reserved()), spelling_of(*kind).maker);
            let value = match fixed {
                Some(value) => self.operand(value),
                None => format!("hwid_{maker}(problem.{name})"),
            };
            take_figures += &format!("    question.slots[{slot}] = {value};\n");
        }
        let mut give_params = String::new();
        for (slot, Field { name, kind, .. }) in params.iter().enumerate() {
            let (name, member) = (identifier(name, self.reserved()), spelling_of(*kind).member);
            give_params += &format!("    choice.params.{name} = question.slots[{slot}]{member};\n");
        }
        format!(
            r#"
static inline void hwid_launch_of_{name}(const hwid_value *slots, hwid_value *results) {{
{launch}}}

{tables}
{problem_type}typedef struct {{
    const char *error; /* NULL, or why there is no answer. All else is then zero. */
{params_field}    uint32_t workgroup_size[3]; /* Ones if the spec says nothing of its launch. */
    uint32_t groups[3];
    const char *origin; /* "bundle", "nearby-problem", "similar-gpu" or "default". */
    const char *reason; /* Why it is the default. NULL if it is not. */
    hwid_settings defines; /* The macros of OpenCL or CUDA, or the overrides of WGSL. */
    hwid_settings consts; /* The `const` declarations of WGSL whose values must be replaced. */
    const char *options; /* The spec's `build_options`. */
}} {public}_choice;

/* The configuration for a problem, on the GPU that its API calls `gpu`. `arch`, such as "sm_86",
   finds a similar GPU, and may be NULL. */
static inline {public}_choice {public}(
    const char *gpu, {problem}const char *arch
) {{
    const hwid_spec *spec = &hwid_spec_of_{name};
    {public}_choice choice;
    hwid_question question = {{spec, {{HWID_NONE}}, {{HWID_NONE}}, NULL, NULL}};
    memset(&choice, 0, sizeof choice);
    for (size_t at = 0; at < HWID_ROOM; at++) question.slots[at] = hwid_none();
{take_figures}    choice.error = hwid_choose(&question, gpu, arch);
    if (choice.error) return choice;

{give_params}    hwid_copy_axes(choice.workgroup_size, question.results + 2);
    hwid_copy_axes(choice.groups, question.results + 5);
    choice.origin = question.origin;
    choice.reason = question.reason;
    hwid_copy_settings(&choice.defines, spec->defines, spec->define_count, question.results + 8);
    hwid_copy_settings(&choice.consts, spec->consts, spec->const_count,
                       question.results + 8 + spec->define_count);
    choice.options = spec->options;
    return choice;
}}
"#
        )
    }

    fn fields(&self, fields: &[Field], margin: &str) -> String {
        let declare = |Field { name, kind, .. }: &Field| {
            format!(
                "{margin}{}{};\n",
                spelling_of(*kind).declared,
                identifier(name, self.reserved())
            )
        };
        fields.iter().filter(|each| each.fixed.is_none()).map(declare).collect()
    }
}

/// How a field of some kind is declared, made into a value, and taken out of one.
struct Spelling {
    declared: &'static str,
    maker: &'static str,
    member: &'static str,
}

fn spelling_of(kind: Kind) -> Spelling {
    let (declared, maker, member) = match kind {
        Kind::Count | Kind::Integer => ("int64_t ", "integer", ".integer"),
        Kind::Float => ("double ", "float", ".real"),
        Kind::Boolean => ("bool ", "bool", ".integer != 0"),
        Kind::Text => ("const char *", "text", ".text"),
        Kind::Mixed => ("hwid_value ", "", ""),
    };
    Spelling { declared, maker, member }
}

/// C++ has no compound literals, so each list is an array with a name, declared before its use.
#[derive(Default)]
struct Arrays {
    declarations: String,
    declared: usize,
    function: String,
    /// The pointer to them, and their count.
    architectures: String,
    most_values: usize,
    most_problems: usize,
    most_gpus: usize,
}

impl Arrays {
    fn data(&mut self, field: &str, data: &Data) -> Code {
        let braces = |items| Code::group("{", items, "}");
        let ended = |values: &[ParamValue]| -> Vec<Code> {
            values
                .iter()
                .map(|value| initializer(value).into())
                .chain(["HWID_NONE".into()])
                .collect()
        };
        match data {
            Data::Text(text) => string(text).into(),
            Data::Flag(flag) => flag.to_string().into(),
            Data::Maybe(value) => value.as_ref().map_or("HWID_NONE".into(), initializer).into(),
            Data::Values(values) => {
                self.most_values = self.most_values.max(values.len());
                braces(ended(values))
            }
            Data::Choices(values) => self.declare(field, "value", ended(values)).into(),
            Data::Losses(losses) => {
                braces(losses.iter().map(|loss| loss.to_string().into()).collect())
            }
            Data::List(kind, items) => self.list(field, kind, items).into(),
            Data::Record(_, fields) => {
                braces(fields.iter().map(|(name, value)| self.data(name, value)).collect())
            }
            Data::Launch => format!("hwid_launch_of_{}", self.function).into(),
            Data::Architectures => self.architectures.clone().into(),
        }
    }

    /// The pointer to a list, and its count.
    fn list(&mut self, field: &str, kind: &str, items: &[Data]) -> String {
        match field {
            "gpus" => self.most_gpus = self.most_gpus.max(items.len()),
            "problems" => self.most_problems = self.most_problems.max(items.len()),
            _ => {}
        }
        if items.is_empty() {
            return "NULL, 0".into();
        }
        let codes = items.iter().map(|item| self.data(field, item)).collect();
        format!("{}, {}", self.declare(field, kind, codes), items.len())
    }

    fn declare(&mut self, field: &str, kind: &str, items: Vec<Code>) -> String {
        self.declared += 1;
        let name = format!("hwid_{field}_{}", self.declared);
        let array = Code::group(format!("static const hwid_{kind} {name}[] = {{"), items, "}");
        self.declarations += &array.lines(LAYOUT, 0, ";");
        name
    }
}

fn initializer(value: &ParamValue) -> String {
    let (kind, value) = kind_and_literal(value);
    format!("HWID_{}({value})", kind.to_ascii_uppercase())
}

fn kind_and_literal(value: &ParamValue) -> (&'static str, String) {
    match value {
        ParamValue::Bool(_) => ("bool", value.to_string()),
        // Its digits would be a positive number that is too large.
        ParamValue::Integer(i64::MIN) => ("integer", "INT64_MIN".into()),
        ParamValue::Integer(_) => ("integer", value.to_string()),
        ParamValue::Float(_) => ("float", value.to_string()),
        ParamValue::Text(text) => ("text", string(text)),
    }
}

/// An octal escape ends after three digits, whereas one in hex would swallow a letter that follows. Two
/// question marks could start a trigraph.
fn string(text: &str) -> String {
    let octal = |c: char| c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect();
    quoted(text, octal).replace('?', "\\?")
}
