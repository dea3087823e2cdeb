//! Matches a spec's arguments with a shader's bindings.

use naga::valid::{FunctionInfo, GlobalUse};
use naga::{
    AddressSpace, ArraySize, GlobalVariable, Handle, Module, ScalarKind, StorageAccess, Type,
    TypeInner,
};

use crate::Spec;
use crate::run::{Makeup, Role};
use crate::spec::{Argument, Contents, Element};

/// A buffer that the entry point uses, and the argument that fills it.
pub(super) struct Slot {
    pub argument: usize,
    pub group: u32,
    pub binding: u32,
    pub is_uniform: bool,
    pub role: Role,
    pub bytes: u64,
    /// The argument's numbers, each at its member's offset and in its member's type.
    pub laid_out: Option<Vec<u8>>,
}

impl Slot {
    /// What its buffer starts with. `arguments` are the spec's, as they are in some configuration.
    pub(super) fn initial_bytes(
        &self,
        spec: &Spec,
        arguments: &[Argument],
    ) -> Result<Vec<u8>, String> {
        match &self.laid_out {
            Some(bytes) => Ok(bytes.clone()),
            None => spec.initial_bytes(self.argument, &arguments[self.argument]),
        }
    }
}

/// The arguments stand for the bindings that the entry point uses, or else for all of the module's.
/// Each comes with its position in the spec.
pub(super) fn match_arguments(
    module: &Module,
    usage: &FunctionInfo,
    arguments: &[(usize, &Argument)],
) -> Result<Vec<Slot>, String> {
    let bound = module
        .global_variables
        .iter()
        .filter_map(|(handle, global)| Some((global.binding?, global, usage[handle])));
    let mut bindings: Vec<_> = bound.collect();
    bindings.sort_by_key(|(place, ..)| (place.group, place.binding));
    if bindings.len() != arguments.len() {
        bindings.retain(|(_, _, uses)| !uses.is_empty());
    }
    let name = |global: &GlobalVariable| format!("`{}`", global.name.as_deref().unwrap_or("?"));
    if bindings.len() != arguments.len() {
        let names: Vec<_> = bindings.iter().map(|(_, global, _)| name(global)).collect();
        return Err(format!(
            "it has {} [[arg]], but the entry point uses {} bindings: {}",
            arguments.len(),
            names.len(),
            names.join(", ")
        ));
    }
    let used = bindings.into_iter().zip(arguments).filter(|((.., uses), _)| !uses.is_empty());
    used.map(|((place, global, uses), &(index, argument))| {
        let fit = || {
            let is_writable = match global.space {
                AddressSpace::Uniform => false,
                AddressSpace::Storage { access } => access.contains(StorageAccess::STORE),
                _ => return Err("a spec can bind only buffers; tune textures from Rust".to_owned()),
            };
            if argument.expect.is_some() && !is_writable {
                return Err("it has `expect`, but the binding is read-only".into());
            }
            let mut layout = Layout::default();
            layout.add(module, global.ty, 0, argument.numbers().map_or(0, |numbers| numbers.len()));
            let is_mixed = layout.scalars.windows(2).any(|pair| pair[0].1 != pair[1].1);
            let makeup = if is_mixed { Makeup::Mixed } else { Makeup::Plain };
            let is_only_written = !uses.intersects(GlobalUse::READ | GlobalUse::ATOMIC);
            let has_store = uses.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC);
            let role = Role { is_output: is_writable, has_store, is_only_written, makeup };
            let laid_out = check_layout(
                layout,
                module.types[global.ty].inner.size(module.to_ctx()).into(),
                argument,
            )?;
            let bytes = laid_out.as_ref().map_or(argument.bytes(), |bytes| bytes.len() as u64);
            let is_uniform = global.space == AddressSpace::Uniform;
            Ok(Slot {
                argument: index,
                group: place.group,
                binding: place.binding,
                is_uniform,
                role,
                bytes,
                laid_out,
            })
        };
        fit().map_err(|cause| {
            format!(
                "argument {} does not match {} at @group({}) @binding({}): {cause}",
                index + 1,
                name(global),
                place.group,
                place.binding
            )
        })
    })
    .collect()
}

/// The scalars of a type, in order.
#[derive(Default)]
struct Layout {
    /// Each with its offset. `None` for a type that a spec lacks, such as `f16`.
    scalars: Vec<(u32, Option<Element>)>,
    /// The stride of a runtime-sized array at the end.
    tail_stride: Option<u32>,
    has_atomics: bool,
}

impl Layout {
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

/// Returns the bytes of `value` or `values` if they fill a type of fixed size.
fn check_layout(layout: Layout, span: u64, argument: &Argument) -> Result<Option<Vec<u8>>, String> {
    let given = argument.element;
    // WGSL has no narrow integers, so kernels pack them into u32, and a spec gives f16 as its bits.
    let takes = |scalar: Option<Element>| match scalar {
        Some(Element::U32) if given.width() < 4 => argument.numbers().is_none(),
        // Kernels add floats atomically by exchanging their bits.
        Some(Element::U32 | Element::I32) if given == Element::F32 => {
            layout.has_atomics && argument.numbers().is_none()
        }
        scalar => scalar.unwrap_or(Element::U16) == given,
    };
    if matches!(argument.contents, Contents::Local) {
        return Err("`local_bytes` is for OpenCL only".into());
    }
    if !layout.scalars.iter().any(|(_, scalar)| takes(*scalar)) {
        let holds = layout
            .scalars
            .first()
            .and_then(|first| first.1)
            .map_or("f16".into(), |element| element.to_string());
        return Err(format!("its type is {given}, but the binding holds {holds}"));
    }
    let bytes = argument.bytes();
    match (argument.numbers(), layout.tail_stride) {
        (Some(numbers), None) if numbers.len() == layout.scalars.len() => {
            let mut laid_out = vec![0u8; span.next_multiple_of(4) as usize];
            for (&number, (offset, scalar)) in numbers.iter().zip(layout.scalars) {
                let encoded = scalar.unwrap_or(Element::U16).encode(number)?;
                laid_out[offset as usize..][..encoded.len()].copy_from_slice(&encoded);
            }
            Ok(Some(laid_out))
        }
        (Some(numbers), None) if numbers.len() < layout.scalars.len() => {
            Err(format!("its {} values are too few for the binding's {span} bytes", numbers.len()))
        }
        (Some(numbers), None) => Err(format!(
            "it has {} values, but the binding holds {}",
            numbers.len(),
            layout.scalars.len()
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
        _ if !bytes.is_multiple_of(4) => Err(format!("its {bytes} bytes are not a multiple of 4")),
        _ => Ok(None),
    }
}
