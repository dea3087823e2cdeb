//! Where the numbers of a buffer's type lie, and whether an argument fills them.

use naga::{ArraySize, Handle, Module, ScalarKind, Type, TypeInner};

use crate::plan::{Argument, Contents, Element, Number};

/// The scalars of a type, in order.
#[derive(Default)]
pub(super) struct Layout {
    /// The bytes of the type, with one element of any runtime-sized array.
    span: u64,
    /// Each with its offset. `None` for a type that a plan lacks.
    scalars: Vec<(u32, Option<Element>)>,
    /// The stride of a runtime-sized array at the end.
    tail_stride: Option<u32>,
    has_atomics: bool,
}

impl Layout {
    /// As much of the layout of `ty` as it takes to tell whether `argument` fits.
    pub(super) fn of(module: &Module, ty: Handle<Type>, argument: &Argument) -> Self {
        let span = module.types[ty].inner.size(module.to_ctx()).into();
        let mut layout = Self { span, ..Self::default() };
        layout.add(module, ty, 0, argument.numbers().map_or(0, <[_]>::len));
        layout
    }

    pub(super) fn is_mixed(&self) -> bool {
        self.scalars.windows(2).any(|pair| pair[0].1 != pair[1].1)
    }

    /// Returns the bytes of `value` or `values` if they fill a type of fixed size.
    pub(super) fn fill(self, argument: &Argument) -> Result<Option<Vec<u8>>, String> {
        let (given, span) = (argument.element, self.span);
        // Kernels pack narrow numbers into u32, and a plan may give an f16 as its bits.
        let takes = |scalar: Option<Element>| match scalar {
            Some(Element::U32) if given.width() < 4 => argument.numbers().is_none(),
            // Kernels add floats atomically by exchanging their bits.
            Some(Element::U32 | Element::I32) if given == Element::F32 => {
                self.has_atomics && argument.numbers().is_none()
            }
            Some(Element::F16) if given == Element::U16 => true,
            scalar => scalar == Some(given),
        };
        if !self.scalars.iter().any(|(_, scalar)| takes(*scalar)) {
            let holds = self
                .scalars
                .first()
                .and_then(|first| first.1)
                .map_or("another".into(), |element| element.to_string());
            return Err(format!("its type is {given}, but the binding holds {holds}"));
        }
        let bytes = argument.bytes();
        match (argument.numbers(), self.tail_stride) {
            (Some(numbers), None) if numbers.len() == self.scalars.len() => {
                let mut laid_out = vec![0u8; span.next_multiple_of(4) as usize];
                for (&number, (offset, scalar)) in numbers.iter().zip(self.scalars) {
                    let encoded = encode(number, scalar, given)?;
                    laid_out[offset as usize..][..encoded.len()].copy_from_slice(&encoded);
                }
                Ok(Some(laid_out))
            }
            (Some(numbers), None) if numbers.len() < self.scalars.len() => Err(format!(
                "its {} values are too few for the binding's {span} bytes",
                numbers.len()
            )),
            (Some(numbers), None) => Err(format!(
                "it has {} values, but the binding holds {}",
                numbers.len(),
                self.scalars.len()
            )),
            (Some(_), Some(_)) if matches!(argument.contents, Contents::Value(_)) => {
                Err("it is one `value`, but the binding is an array; give `len`".into())
            }
            (_, None) if bytes != span => {
                Err(format!("it has {bytes} bytes, but the binding has {span}"))
            }
            (_, Some(stride))
                if bytes < span || (span == u64::from(stride) && !bytes.is_multiple_of(span)) =>
            {
                Err(format!(
                    "its {bytes} bytes are not a whole number of the binding's {stride}-byte elements"
                ))
            }
            _ if !bytes.is_multiple_of(4) => {
                Err(format!("its {bytes} bytes are not a multiple of 4"))
            }
            _ => Ok(None),
        }
    }

    /// An array stops after `limit` scalars, which is enough to tell whether the numbers fit.
    fn add(&mut self, module: &Module, ty: Handle<Type>, offset: u32, limit: usize) {
        let mut run = |scalar: naga::Scalar, start: u32, count: u32| {
            self.scalars.extend(
                (0..count).map(|index| (start + index * u32::from(scalar.width), element(scalar))),
            );
        };
        match module.types[ty].inner {
            TypeInner::Scalar(scalar) => run(scalar, offset, 1),
            TypeInner::Atomic(scalar) => {
                run(scalar, offset, 1);
                self.has_atomics = true;
            }
            TypeInner::Vector { size, scalar } => run(scalar, offset, size as u32),
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = (rows as u32).next_power_of_two() * u32::from(scalar.width);
                (0..columns as u32)
                    .for_each(|column| run(scalar, offset + column * stride, rows as u32));
            }
            TypeInner::Array { base, size: ArraySize::Constant(count), stride } => {
                for index in 0..count.get() {
                    self.add(module, base, offset + index * stride, limit);
                    if self.scalars.len() > limit {
                        break;
                    }
                }
            }
            TypeInner::Array { base, stride, .. } => {
                self.add(module, base, offset, limit);
                self.tail_stride = Some(stride);
            }
            TypeInner::Struct { ref members, .. } => {
                members
                    .iter()
                    .for_each(|member| self.add(module, member.ty, offset + member.offset, limit));
            }
            _ => {}
        }
    }
}

pub(super) fn element(scalar: naga::Scalar) -> Option<Element> {
    Some(match (scalar.kind, scalar.width) {
        (ScalarKind::Float, 2) => Element::F16,
        (ScalarKind::Float, 4) => Element::F32,
        (ScalarKind::Float, 8) => Element::F64,
        (ScalarKind::Uint, 2) => Element::U16,
        (ScalarKind::Sint, 2) => Element::I16,
        (ScalarKind::Uint, 4) => Element::U32,
        (ScalarKind::Sint, 4) => Element::I32,
        (ScalarKind::Uint, 8) => Element::U64,
        (ScalarKind::Sint, 8) => Element::I64,
        _ => return None,
    })
}

/// `number` as a member of the type `member`, in an argument of the type `given`.
fn encode(number: Number, member: Option<Element>, given: Element) -> Result<Vec<u8>, String> {
    match (member, number) {
        // A plan may give an f16 as its bits.
        (Some(Element::F16), Number::Integer(_)) if given != Element::F16 => {
            number.encode(Element::U16)
        }
        (Some(member), _) => number.encode(member),
        (None, _) => Err("the binding has a member of a type that a spec lacks".into()),
    }
}
