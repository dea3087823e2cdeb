//! Makes a shader's result change if it depends on an index past the end of an array.
//!
//! WGSL lets a driver answer such a read with zero, or with any element. So a kernel that counts on
//! zeros is right on one GPU, and wrong on the next. Reading there and then discarding the value, as
//! with `select`, is no fault. A copy of the shader therefore takes a bad index to an element that no
//! driver would, and a right kernel's result is the same with it. The copy also counts its loops' rounds.
//!
//! naga's IR has no room for a new index before an expression that exists, so this edits the text.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    AddressSpace, ArraySize, Block, Expression, Function, Handle, Module, Override, Statement,
    TypeInner,
};
use tuner_cache::internal;

use super::log::{self, Log};

/// Mesa's driver for the CPU ends a shader's loops after 65,535 rounds in all.
const MANY_ROUNDS: u32 = 60_000;

/// The functions that the copy calls. With no binding to spare for a `log`, they report nothing.
fn watching_functions(log: Option<&Log>) -> String {
    let flag = |word| log.map_or(String::new(), |_| format!("{}[{word}] = 1u;", log::NAME));
    let (note_stray_read, note_long_loop) = (flag(log::STRAY_READ), flag(log::LONG_LOOP));
    let turn = log.map_or("0u".into(), |_| format!("{}[{}]", log::NAME, log::TURN));
    let declaration = log.map(Log::declaration).unwrap_or_default();
    // A driver that clamps gives the first or the last element. Those just after the first are heavy
    // in the data that looks for one term too many or too few.
    format!(
        "
{declaration}
var<private> hwid_rounds: u32;
fn hwid_redirect(index: u32, len: u32) -> u32 {{
    if index < len {{ return index; }}
    {note_stray_read}
    return (1u + {turn} + index % 7u) % len;
}}
fn hwid_count_round() {{
    hwid_rounds += 1u;
    if hwid_rounds == {MANY_ROUNDS}u {{ {note_long_loop} }}
}}
"
    )
}

/// How many elements an array has.
enum Length {
    Known(u32),
    /// It is as long as the binding allows. This is the array's name, such as `rows` or `table.rows`.
    Of(String),
}

/// `code`, from which `module` was parsed, with each index of an array redirected. Those of stores to
/// storage buffers stay, because [`super::bounds`] tests them.
pub(super) fn rewrite(
    code: &str,
    module: &Module,
    info: &ModuleInfo,
    length_of: &dyn Fn(Handle<Override>) -> Option<u32>,
    log: Option<&Log>,
) -> String {
    let functions = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entries = module.entry_points.iter().enumerate();
    let entries = entries.map(|(index, point)| (&point.function, info.get_entry_point(index)));
    let Landmarks { openings, loop_bodies } = Landmarks::of(code);

    let mut insertions = BTreeMap::new();
    insertions.extend(loop_bodies.into_iter().map(|at| (at, "hwid_count_round();".to_owned())));
    let mut helpers = BTreeSet::new();
    for (function, info) in functions.chain(entries) {
        for (closing, length) in subscripts(module, function, info, length_of) {
            let Some(opening) = openings.get(&closing) else { continue };
            let length = match length {
                Length::Known(count) => format!("{count}u"),
                // A local name could hide the array's where it is indexed through a pointer.
                Length::Of(array) => {
                    let name = format!("hwid_length_of_{}", array.replace('.', "_dot_"));
                    helpers.insert(format!(
                        "fn {name}() -> u32 {{ return arrayLength(&{array}); }}\n"
                    ));
                    format!("{name}()")
                }
            };
            insertions.insert(opening + 1, "hwid_redirect(u32(".to_owned());
            insertions.insert(closing, format!("), {length})"));
        }
    }

    let (mut rewritten, mut copied) = (String::new(), 0);
    for (offset, insertion) in insertions {
        rewritten += &code[copied..offset];
        rewritten += &insertion;
        copied = offset;
    }
    rewritten += &code[copied..];
    rewritten += &watching_functions(log);
    rewritten.extend(helpers);
    rewritten
}

/// Offsets in a shader's text.
#[derive(Default)]
struct Landmarks {
    /// That of each `[`, under that of its `]`.
    openings: HashMap<usize, usize>,
    /// Where the body of each loop begins.
    loop_bodies: Vec<usize>,
}

impl Landmarks {
    fn of(code: &str) -> Self {
        let (mut found, mut open, mut awaits_body) = (Self::default(), Vec::new(), false);
        for token in internal::wgsl_tokens(code) {
            // The tokens are slices of the code.
            let offset = token.as_ptr() as usize - code.as_ptr() as usize;
            match token {
                "[" => open.push(offset),
                "]" => found.openings.extend(open.pop().map(|opening| (offset, opening))),
                "for" | "while" | "loop" => awaits_body = true,
                "{" if std::mem::take(&mut awaits_body) => found.loop_bodies.push(offset + 1),
                _ => {}
            }
        }
        found
    }
}

/// The offset of the `]` of each subscript of `function` that is to be redirected.
fn subscripts(
    module: &Module,
    function: &Function,
    info: &FunctionInfo,
    length_of: &dyn Fn(Handle<Override>) -> Option<u32>,
) -> Vec<(usize, Length)> {
    let mut stored = HashSet::new();
    note_stores(function, &function.body, &mut stored);

    let mut found = Vec::new();
    for (handle, _) in function.expressions.iter() {
        let Some(base) = base_of(function, handle) else { continue };
        let (array, space) = match info[base].ty.inner_with(&module.types) {
            &TypeInner::Pointer { base, space } => (&module.types[base].inner, Some(space)),
            value => (value, None),
        };
        let &TypeInner::Array { size, .. } = array else { continue };
        if matches!(space, Some(AddressSpace::Storage { .. })) && stored.contains(&handle) {
            continue;
        }
        let length = match size {
            ArraySize::Constant(count) => Some(Length::Known(count.get())),
            ArraySize::Pending(len) => length_of(len).map(Length::Known),
            ArraySize::Dynamic => name_of(module, function, base).map(Length::Of),
        };
        let span = function.expressions.get_span(handle).to_range();
        if let (Some(length), Some(span)) = (length, span) {
            found.push((span.end - 1, length));
        }
    }
    found
}

/// Adds each pointer that `block` stores through, and those that it is a part of.
fn note_stores(function: &Function, block: &Block, stored: &mut HashSet<Handle<Expression>>) {
    for statement in block {
        match statement {
            Statement::Store { pointer, .. } | Statement::Atomic { pointer, .. } => {
                stored
                    .extend(std::iter::successors(Some(*pointer), |&part| base_of(function, part)));
            }
            Statement::Block(inner) => note_stores(function, inner, stored),
            Statement::If { accept: first, reject: second, .. }
            | Statement::Loop { body: first, continuing: second, .. } => {
                note_stores(function, first, stored);
                note_stores(function, second, stored);
            }
            Statement::Switch { cases, .. } => {
                for case in cases {
                    note_stores(function, &case.body, stored);
                }
            }
            _ => {}
        }
    }
}

/// What `part` is an element or a member of, if it is one.
fn base_of(function: &Function, part: Handle<Expression>) -> Option<Handle<Expression>> {
    match function.expressions[part] {
        Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => Some(base),
        _ => None,
    }
}

/// An array of no fixed length is a global variable, or the last member of one.
fn name_of(module: &Module, function: &Function, array: Handle<Expression>) -> Option<String> {
    let whole = base_of(function, array).unwrap_or(array);
    let Expression::GlobalVariable(variable) = function.expressions[whole] else { return None };
    let variable = &module.global_variables[variable];
    let name = variable.name.as_ref()?;
    match &module.types[variable.ty].inner {
        TypeInner::Struct { members, .. } => {
            Some(format!("{name}.{}", members.last()?.name.as_ref()?))
        }
        _ => Some(name.clone()),
    }
}
