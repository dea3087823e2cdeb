//! One entry point of a WGSL module, and how its workgroup size can be set.

use std::borrow::Cow;

use super::super::common::describe_error;
use hwid_core::WorkgroupSize;
use naga::valid::{Capabilities, FunctionInfo, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, ArraySize, Module, ShaderStage, TypeInner};

use super::bindings::{self, Slot};
use super::dependence::size_dependence;
use super::log::Log;
use super::overrides::{Overrides, SizeAxis, size_axes};
use super::{bounds, consts, interface, redirect};
use crate::plan::{Argument, Interface, Origin, Plan, Setting, Source};
use tuner_engine::Axis;

/// A module with its consts replaced and its overrides chosen.
#[derive(Clone)]
pub(super) struct Unit {
    code: String,
    module: Module,
    info: ModuleInfo,
    overrides: Overrides,
    origin: Origin,
}

/// A [`Unit`], and one of its entry points.
pub(super) struct Shader {
    /// What the module was parsed from.
    code: String,
    module: Module,
    info: ModuleInfo,
    entry: usize,
    overrides: Overrides,
    origin: Origin,
}

/// How an entry point is given its arguments.
pub(super) enum Passing {
    ByName,
    /// Those at `positions` in the plan. It may share that list with the entry points `siblings`.
    InOrder {
        positions: Vec<usize>,
        siblings: Vec<String>,
    },
}

/// How a searched size can vary, and the size that the source gives.
pub(super) struct Sizing {
    pub axes: [Axis; 3],
    pub declared: Option<WorkgroupSize>,
}

impl Unit {
    /// It comes with the settings that name neither a const nor an override of it.
    pub(super) fn new<'a>(
        source: &Source,
        settings: &'a [Setting],
    ) -> Result<(Self, Vec<&'a Setting>), String> {
        let origin = source.origin.clone();
        let (code, not_consts) = consts::replace(&source.text, settings)?;
        let (module, info) = parse(&code, &origin)?;

        let mut overrides = Overrides::default();
        let mut unknown = Vec::new();
        for setting in not_consts {
            if !overrides.set_by_name(&module, setting)? {
                unknown.push(setting);
            }
        }
        Ok((Self { code, module, info, overrides, origin }, unknown))
    }

    pub(super) fn entry(self, name: &str) -> Result<Shader, String> {
        let Self { code, module, info, overrides, origin } = self;
        let Some(entry) = position_of(&module, name) else {
            let points =
                module.entry_points.iter().filter(|point| point.stage == ShaderStage::Compute);
            let names = points.map(|point| point.name.as_str()).collect::<Vec<_>>().join(", ");
            return Err(format!("{origin} has no compute entry point `{name}`; it has: {names}"));
        };
        Ok(Shader { code, module, info, entry, overrides, origin })
    }
}

fn parse(code: &str, origin: &Origin) -> Result<(Module, ModuleInfo), String> {
    let located = |span: Option<naga::Span>, message: &str| {
        let offset = span.and_then(|span| span.to_range()).map(|range| range.start);
        origin.locate(code, offset, message)
    };
    let module = naga::front::wgsl::parse_str(&super::directives::without_subgroups(code))
        .map_err(|error| located(error.labels().next().map(|label| label.0), error.message()))?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).map_err(|error| {
        located(error.spans().last().map(|span| span.0), &describe_error(error.as_inner()))
    })?;
    Ok((module, info))
}

fn position_of(module: &Module, entry: &str) -> Option<usize> {
    let mut points = module.entry_points.iter();
    points.position(|point| point.stage == ShaderStage::Compute && point.name == entry)
}

impl Shader {
    pub(super) fn entry_name(&self) -> &str {
        &self.point().name
    }

    /// `arguments` are all of the plan's, as they are in some configuration.
    pub(super) fn slots(
        &self,
        plan: &Plan,
        passing: &Passing,
        arguments: &[Argument],
    ) -> Result<Vec<Slot>, Vec<String>> {
        let (positions, siblings) = match passing {
            Passing::InOrder { positions, siblings } => (positions.clone(), &siblings[..]),
            Passing::ByName => {
                let interface = self.interface(passing);
                let names: Vec<_> = interface.needed().map(|each| each.name.as_str()).collect();
                let positions = plan.positions_named(self.entry_name(), &names);
                (positions.map_err(|cause| vec![cause])?, &[][..])
            }
        };
        let entries = siblings.iter().filter_map(|name| position_of(&self.module, name));
        let siblings: Vec<_> = entries.map(|entry| self.info.get_entry_point(entry)).collect();
        let arguments = Plan::arguments_of(&positions, arguments);
        bindings::match_arguments(plan, &self.module, self.usage(), &siblings, &arguments)
    }

    pub(super) fn interface(&self, passing: &Passing) -> Interface {
        let listed = match passing {
            Passing::InOrder { positions, .. } => Some(positions.clone()),
            Passing::ByName => None,
        };
        let parameters = interface::declared(&self.module, self.usage());
        Interface { entry: self.entry_name().into(), parameters, listed }
    }

    pub(super) fn find_unbindable(&self) -> Vec<String> {
        bindings::find_unbindable(&self.module, self.usage())
    }

    /// The bytes of workgroup memory that it uses, as WebGPU counts them.
    pub(super) fn workgroup_memory(&self) -> u32 {
        let module = &self.module;
        let mut total = 0u32;
        for (handle, global) in module.global_variables.iter() {
            if global.space != AddressSpace::WorkGroup || self.usage()[handle].is_empty() {
                continue;
            }
            let bytes = match module.types[global.ty].inner {
                TypeInner::Array { size: ArraySize::Pending(len), stride, .. } => {
                    let len = self.overrides.length_of(module, SizeAxis::Override(len));
                    len.unwrap_or(1).saturating_mul(stride)
                }
                ref other => other.size(module.to_ctx()),
            };
            total = total.saturating_add(bytes.checked_next_multiple_of(16).unwrap_or(u32::MAX));
        }
        total
    }

    /// The name of the override that each axis of its size is, if it is one.
    pub(super) fn size_overrides(&self) -> [Option<String>; 3] {
        self.size_axes().map(|axis| match axis {
            SizeAxis::Override(handle) => self.module.overrides[handle].name.clone(),
            _ => None,
        })
    }

    pub(super) fn set_unless_set(&mut self, name: &str, value: u32) {
        for (handle, declared) in self.module.overrides.iter() {
            if declared.name.as_deref() == Some(name) && !self.overrides.is_set(handle) {
                self.overrides.set(handle, value.into());
            }
        }
    }

    /// The size that the source gives, with the overrides that are set. `None` if one of its axes
    /// has no value, or is more than plain arithmetic.
    pub(super) fn declared_size(&self) -> Option<WorkgroupSize> {
        let [x, y, z] = self.size_axes().map(|axis| self.overrides.length_of(&self.module, axis));
        WorkgroupSize::new([x?, y?, z?])
    }

    /// How the size can be searched, or why it cannot be. `is_set` tells whether the plan gives a
    /// name a value.
    pub(super) fn sizing(&self, is_set: impl Fn(&str) -> bool) -> Result<Sizing, String> {
        let refuse = |cause: String| Err(format!("{}: {cause}", self.origin));
        if self.has_literal_size() {
            if let Some(dependence) = size_dependence(&self.module, self.point(), self.usage()) {
                return refuse(format!(
                    "`{}` uses {dependence}, so its fixed workgroup size cannot be replaced safely; \
                     declare `override WG: u32 = {};`, then use it in `@workgroup_size(WG)` and \
                     wherever the code depends on the size, or else give the size as `workgroup`",
                    self.entry_name(),
                    self.point().workgroup_size[0]
                ));
            }
            return Ok(Sizing { axes: [0, 1, 2].map(Axis::Tuned), declared: self.declared_size() });
        }

        let mut axes = [Axis::Fixed(1); 3];
        for (axis, source) in axes.iter_mut().zip(self.size_axes()) {
            *axis = match source {
                SizeAxis::Literal(length) => Axis::Fixed(length),
                SizeAxis::Override(handle) => {
                    let name = self.module.overrides[handle].name.as_deref().unwrap_or_default();
                    if is_set(name) || self.overrides.is_set(handle) {
                        return refuse(format!(
                            "`{name}` is the workgroup size; set `default` in place of a constant, \
                             or name a parameter in `workgroup`"
                        ));
                    }
                    Axis::Tuned(handle.index())
                }
                SizeAxis::Computed(_) => {
                    return refuse(
                        "an axis of `@workgroup_size` is computed from overrides; give it an \
                         `override` of its own and compute the others from that, or else give the \
                         size as `workgroup`"
                            .into(),
                    );
                }
            };
        }
        Ok(Sizing { axes, declared: self.declared_size() })
    }

    /// Makes `size` the entry point's size. It fails unless the shader then really has that size,
    /// since a launch with any other would cover the wrong number of work items.
    pub(super) fn set_size(&mut self, size: WorkgroupSize) -> Result<(), String> {
        if self.has_literal_size()
            && size_dependence(&self.module, self.point(), self.usage()).is_none()
        {
            self.module.entry_points[self.entry].workgroup_size = size.get();
        }
        for (axis, length) in self.size_axes().into_iter().zip(size.get()) {
            if let SizeAxis::Override(handle) = axis
                && !self.overrides.is_set(handle)
            {
                self.overrides.set(handle, length.into());
            }
        }
        match self.declared_size() {
            Some(declared) if declared == size => Ok(()),
            Some(declared) => {
                Err(format!("its `@workgroup_size` is {declared}, but the spec launches {size}"))
            }
            None => {
                Err("its `@workgroup_size` is more than plain arithmetic on the parameters".into())
            }
        }
    }

    /// Makes an index past the end of an array reach another element than a driver would give it. If
    /// the device `has_spare_binding`, the shader also reports to the log that is returned.
    pub(super) fn watch(&mut self, has_spare_binding: bool) -> Result<Option<Log>, String> {
        let mut log = has_spare_binding.then(|| Log::for_copy_of(&self.module));
        let length_of = |len| self.overrides.length_of(&self.module, SizeAxis::Override(len));
        self.code =
            redirect::rewrite(&self.code, &self.module, &self.info, &length_of, log.as_ref());
        let size = self.point().workgroup_size;
        // No override or entry point is added, so those keep their numbers.
        (self.module, self.info) = parse(&self.code, &self.origin)?;
        self.module.entry_points[self.entry].workgroup_size = size;
        if let Some(variable) = log.as_mut().and_then(|log| log.find_in(&self.module)) {
            bounds::add_tests(&mut self.module, &self.info, self.entry, variable);
        }
        Ok(log)
    }

    pub(super) fn into_pipeline(self, device: &wgpu::Device) -> wgpu::ComputePipeline {
        let entry = self.entry_name().to_owned();
        let values = self.overrides.by_key(&self.module);
        let constants: Vec<_> = values.iter().map(|(key, value)| (key.as_str(), *value)).collect();
        let source = wgpu::ShaderSource::Naga(Cow::Owned(self.module));
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some(&entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                ..Default::default()
            },
            cache: None,
        })
    }

    /// Whether no override takes part in the size. A const counts as a literal.
    pub(super) fn has_literal_size(&self) -> bool {
        self.size_axes().iter().all(|axis| matches!(axis, SizeAxis::Literal(_)))
    }

    fn size_axes(&self) -> [SizeAxis; 3] {
        size_axes(&self.module, self.point())
    }

    fn point(&self) -> &naga::EntryPoint {
        &self.module.entry_points[self.entry]
    }

    fn usage(&self) -> &FunctionInfo {
        self.info.get_entry_point(self.entry)
    }
}
