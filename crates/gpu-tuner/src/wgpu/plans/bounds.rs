//! Makes a shader report its writes past the end of an array in a storage buffer.
//!
//! WGSL lets a driver drop such a write, or move it to another element of the buffer. So it leaves
//! no trace on one GPU, and spoils the result on the next. A copy of the shader therefore tests the
//! index before each store, and notes a bad one in a buffer of its own.

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    AddressSpace, Arena, ArraySize, BinaryOperator, Block, Expression, Function, GlobalVariable,
    Handle, Literal, Module, Scalar, Span, Statement, Type, TypeInner, UniqueArena,
};

use super::log::{self, Log};

/// Adds the tests to `module`, whose variable `log` is its [`Log`].
pub(super) fn add_tests(
    module: &mut Module,
    info: &ModuleInfo,
    entry: usize,
    log: Handle<GlobalVariable>,
) {
    let types = &module.types;
    let rewrite = |function: &mut Function, info| {
        let expressions = &mut function.expressions;
        let mut rewriter = Rewriter { expressions, info, types, log };
        rewriter.rewrite(&mut function.body);
    };
    for (handle, function) in module.functions.iter_mut() {
        rewrite(function, &info[handle]);
    }
    let function = &mut module.entry_points[entry].function;
    rewrite(function, info.get_entry_point(entry));

    let mut body = use_of(log, &mut function.expressions);
    body.append(&mut function.body);
    function.body = body;
}

/// A pipeline has a binding only for what its entry point uses, and a value that is merely read may be
/// optimised away. So this is `if log[SPARE] > 1 { log[SPARE] = 1; }`, which never writes.
fn use_of(log: Handle<GlobalVariable>, expressions: &mut Arena<Expression>) -> Block {
    let mut block = Block::new();
    let base = emit(expressions, &mut block, Expression::GlobalVariable(log));
    let pointer =
        emit(expressions, &mut block, Expression::AccessIndex { base, index: log::SPARE });
    let left = emit(expressions, &mut block, Expression::Load { pointer });
    let one = emit(expressions, &mut block, Expression::Literal(Literal::U32(1)));
    let is_above_one = Expression::Binary { op: BinaryOperator::Greater, left, right: one };
    let condition = emit(expressions, &mut block, is_above_one);
    let accept = Block::from_vec(vec![Statement::Store { pointer, value: one }]);
    block.push(Statement::If { condition, accept, reject: Block::new() }, Span::UNDEFINED);
    block
}

/// Adds an expression that is evaluated at the end of `block`.
fn emit(
    expressions: &mut Arena<Expression>,
    block: &mut Block,
    expression: Expression,
) -> Handle<Expression> {
    let (first, is_at_hand) = (expressions.len(), expression.needs_pre_emit());
    let handle = expressions.append(expression, Span::UNDEFINED);
    if !is_at_hand {
        block.push(Statement::Emit(expressions.range_from(first)), Span::UNDEFINED);
    }
    handle
}

/// Rewrites one function.
struct Rewriter<'a> {
    expressions: &'a mut Arena<Expression>,
    info: &'a FunctionInfo,
    types: &'a UniqueArena<Type>,
    log: Handle<GlobalVariable>,
}

/// One step from an array to its element, on the way to what is stored.
struct Subscript {
    array: Handle<Expression>,
    size: ArraySize,
    index: Expression,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, block: &mut Block) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            match &mut statement {
                Statement::Store { pointer, .. } | Statement::Atomic { pointer, .. } => {
                    self.test_pointer(*pointer, block);
                }
                Statement::Block(inner) => self.rewrite(inner),
                Statement::If { accept: first, reject: second, .. }
                | Statement::Loop { body: first, continuing: second, .. } => {
                    self.rewrite(first);
                    self.rewrite(second);
                }
                Statement::Switch { cases, .. } => {
                    for case in cases {
                        self.rewrite(&mut case.body);
                    }
                }
                _ => {}
            }
            block.push(statement, span);
        }
    }

    fn test_pointer(&mut self, mut pointer: Handle<Expression>, block: &mut Block) {
        let mut subscripts = Vec::new();
        let variable = loop {
            let (array, index) = match self.expressions[pointer] {
                Expression::Access { base, index } => {
                    // A negative index becomes a huge one.
                    (base, Expression::As { expr: index, target: Scalar::U32 })
                }
                Expression::AccessIndex { base, index } => {
                    (base, Expression::Literal(Literal::U32(index)))
                }
                Expression::GlobalVariable(variable) => break variable,
                _ => return,
            };
            if let Some(size) = self.size_of_storage_array(array) {
                subscripts.push(Subscript { array, size, index });
            }
            pointer = array;
        };
        for subscript in subscripts {
            self.test_subscript(variable, subscript, block);
        }
    }

    fn size_of_storage_array(&self, pointer: Handle<Expression>) -> Option<ArraySize> {
        let TypeInner::Pointer { base, space: AddressSpace::Storage { .. } } =
            *self.info[pointer].ty.inner_with(self.types)
        else {
            return None;
        };
        match self.types[base].inner {
            TypeInner::Array { size, .. } => Some(size),
            _ => None,
        }
    }

    /// Adds `if index >= length { log[entry] = 1; log[entry + 1] = index; }`.
    fn test_subscript(
        &mut self,
        variable: Handle<GlobalVariable>,
        Subscript { array, size, index }: Subscript,
        block: &mut Block,
    ) {
        let length = match size {
            ArraySize::Constant(length) => Expression::Literal(Literal::U32(length.get())),
            _ => Expression::ArrayLength(array),
        };
        let left = emit(self.expressions, block, index);
        let right = emit(self.expressions, block, length);
        let is_past_end = Expression::Binary { op: BinaryOperator::GreaterEqual, left, right };
        let condition = emit(self.expressions, block, is_past_end);

        let mut accept = Block::new();
        let base = emit(self.expressions, &mut accept, Expression::GlobalVariable(self.log));
        let flag = emit(self.expressions, &mut accept, Expression::Literal(Literal::U32(1)));
        let entry = Log::entry_of(variable);
        for (index, value) in [(entry, flag), (entry + 1, left)] {
            let pointer =
                emit(self.expressions, &mut accept, Expression::AccessIndex { base, index });
            accept.push(Statement::Store { pointer, value }, Span::UNDEFINED);
        }
        block.push(Statement::If { condition, accept, reject: Block::new() }, Span::UNDEFINED);
    }
}
