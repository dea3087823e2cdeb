//! Reads a WGSL entry point, and works out how its workgroup size can be set.

use std::borrow::Cow;

use hwid_core::text;
use naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use naga::{
    AddressSpace, Binding, BuiltIn, Expression, Handle, Literal, Module, Override, TypeInner,
};
use tuner_cache::{Program, WorkgroupSize};

use super::bindings::{self, Slot};
use super::gpu::describe;
use crate::spec::{Axis, Kernel, Spec};

pub(super) struct Shader {
    module: Module,
    entry: usize,
    /// The key of the override that sets each axis. All `None` if the size is written into the module.
    size_keys: [Option<String>; 3],
    constants: Vec<(String, f64)>,
    pub slots: Vec<Slot>,
}

impl Shader {
    pub(super) fn new(spec: &Spec) -> Result<(Self, Kernel), String> {
        let located = |span: Option<naga::Span>, message: &str| {
            let offset = span.and_then(|span| span.to_range()).map(|range| range.start);
            format!(
                "{}: {}",
                spec.source_path.display(),
                text::locate(&spec.source, offset, message)
            )
        };
        let module = naga::front::wgsl::parse_str(&spec.source).map_err(|error| {
            located(error.labels().next().map(|label| label.0), error.message())
        })?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .map_err(|error| {
                located(error.spans().last().map(|span| span.0), &describe(error.as_inner()))
            })?;
        let is_compute = |point: &&naga::EntryPoint| point.stage == naga::ShaderStage::Compute;
        let names: Vec<_> =
            module.entry_points.iter().filter(is_compute).map(|point| point.name.clone()).collect();
        let name = spec.choose_entry(&names)?;
        let entry =
            module.entry_points.iter().position(|point| is_compute(&point) && point.name == name);
        let entry = entry.ok_or(format!(
            "{} has no compute entry point `{name}`; it has: {}",
            spec.source_name(),
            names.join(", ")
        ))?;
        let (point, usage) = (&module.entry_points[entry], info.get_entry_point(entry));

        let overrides = size_overrides(&module, point).map_err(|cause| located(None, cause))?;
        let is_literal = overrides == [None; 3];
        if let Some(dependence) = size_dependence(&module, point, usage).filter(|_| is_literal) {
            return Err(located(
                None,
                &format!(
                    "`{name}` uses {dependence}, so its fixed workgroup size cannot be replaced safely; declare `override WG: u32 = {};`, then use it in `@workgroup_size(WG)` and wherever the code depends on the size",
                    point.workgroup_size[0]
                ),
            ));
        }
        let axes = std::array::from_fn(|axis| match overrides[axis] {
            Some(handle) => Axis::Tuned(handle.index()),
            None if is_literal => Axis::Tuned(axis),
            None => Axis::Fixed(point.workgroup_size[axis]),
        });
        let length = |axis: usize| {
            overrides[axis].map_or(Some(point.workgroup_size[axis]), |handle| {
                number(&module, module.overrides[handle].init?)
            })
        };
        let declared = (|| WorkgroupSize::new([length(0)?, length(1)?, length(2)?]))();
        let size_keys = overrides.map(|handle| key(&module.overrides[handle?]));
        let constants = spec
            .constants
            .iter()
            .map(|(name, value)| constant(&module, &size_keys, name, value))
            .collect::<Result<_, _>>()?;
        let slots = bindings::match_arguments(&module, usage, &spec.arguments)?;
        let kernel =
            Kernel { program: Program::wgsl(&spec.source, &name), entry: name, axes, declared };
        Ok((Self { module, entry, size_keys, constants, slots }, kernel))
    }

    pub(super) fn pipeline(
        &self,
        device: &wgpu::Device,
        size: WorkgroupSize,
    ) -> wgpu::ComputePipeline {
        let mut module = self.module.clone();
        if self.size_keys.iter().all(Option::is_none) {
            module.entry_points[self.entry].workgroup_size = size.get();
        }
        let lengths = self
            .size_keys
            .iter()
            .zip(size.get())
            .filter_map(|(key, length)| Some((key.as_deref()?, f64::from(length))));
        let constants: Vec<_> = self
            .constants
            .iter()
            .map(|(key, value)| (key.as_str(), *value))
            .chain(lengths)
            .collect();
        let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some(&self.module.entry_points[self.entry].name),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                ..Default::default()
            },
            cache: None,
        })
    }
}

/// An override with an `@id` answers only to that.
fn key(declared: &Override) -> Option<String> {
    declared.id.map(|id| id.to_string()).or(declared.name.clone())
}

fn constant(
    module: &Module,
    size_keys: &[Option<String>],
    name: &str,
    value: &str,
) -> Result<(String, f64), String> {
    let mut overrides = module.overrides.iter().map(|(_, declared)| declared);
    let found = overrides.find(|declared| {
        declared.name.as_deref() == Some(name) || key(declared).as_deref() == Some(name)
    });
    match (found.and_then(key), value.parse()) {
        (key @ Some(_), _) if size_keys.contains(&key) => {
            Err(format!("the constant `{name}` is the workgroup size; set `default` instead"))
        }
        (Some(key), Ok(value)) => Ok((key, value)),
        _ => Err(format!("the constant `{name}` is no `override` of the shader")),
    }
}

fn size_overrides(
    module: &Module,
    point: &naga::EntryPoint,
) -> Result<[Option<Handle<Override>>; 3], &'static str> {
    let mut overrides = [None; 3];
    for (slot, expression) in
        overrides.iter_mut().zip(point.workgroup_size_overrides.unwrap_or_default())
    {
        let Some(mut expression) = expression else { continue };
        while let Expression::As { expr, .. } = module.global_expressions[expression] {
            expression = expr;
        }
        let Expression::Override(handle) = module.global_expressions[expression] else {
            return Err(
                "an axis of `@workgroup_size` is computed from overrides; give it an `override` of its own, and compute the others from that",
            );
        };
        *slot = Some(handle);
    }
    Ok(overrides)
}

fn number(module: &Module, expression: Handle<Expression>) -> Option<u32> {
    match module.global_expressions[expression] {
        Expression::Literal(Literal::U32(number)) => Some(number),
        Expression::Literal(Literal::I32(number)) => number.try_into().ok(),
        Expression::Constant(constant) => number(module, module.constants[constant].init),
        _ => None,
    }
}

/// What could make the entry point's result depend on its workgroup size.
fn size_dependence(
    module: &Module,
    point: &naga::EntryPoint,
    usage: &FunctionInfo,
) -> Option<&'static str> {
    let mut globals = module.global_variables.iter();
    if globals.any(|(handle, global)| {
        global.space == AddressSpace::WorkGroup && !usage[handle].is_empty()
    }) {
        return Some("workgroup memory");
    }
    let mut inputs = point.function.arguments.iter().flat_map(|argument| {
        match &module.types[argument.ty].inner {
            TypeInner::Struct { members, .. } => {
                members.iter().map(|member| &member.binding).collect()
            }
            _ => vec![&argument.binding],
        }
    });
    if inputs.any(|binding| *binding != Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId))) {
        return Some("a local, workgroup or subgroup builtin");
    }
    let functions = module.functions.iter().map(|(_, function)| function).chain([&point.function]);
    let mut expressions = functions.flat_map(|function| function.expressions.iter());
    let is_collective = |expression: &Expression| {
        matches!(
            expression,
            Expression::SubgroupBallotResult | Expression::SubgroupOperationResult { .. }
        )
    };
    expressions.any(|(_, expression)| is_collective(expression)).then_some("a subgroup operation")
}
