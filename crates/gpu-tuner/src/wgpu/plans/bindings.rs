//! Matches a plan's arguments with a shader's bindings.

use naga::valid::{FunctionInfo, GlobalUse};
use naga::{AddressSpace, GlobalVariable, Module, ResourceBinding, StorageAccess, TypeInner};

use super::layout::Layout;
use super::textures::Image;
use crate::plan::{Argument, Contents, Plan};
use crate::run::Integers;
use crate::run::{Makeup, Role};

/// Immediate data is in no group. It counts as a binding of this one, which comes after all others.
const GROUP_OF_IMMEDIATES: u32 = u32::MAX;

/// A binding that the entry point uses, and the argument that fills it.
pub(super) struct Slot {
    pub argument: usize,
    pub group: u32,
    pub binding: u32,
    pub kind: Kind,
    pub role: Role,
    pub bytes: u64,
    /// The argument's numbers, each at its member's offset and in its member's type.
    pub laid_out: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Uniform,
    Immediate,
    Storage { is_writable: bool },
    Texture(Image),
    Sampler,
}

impl Slot {
    /// What its buffer starts with. `arguments` are the plan's, as they are in some configuration.
    pub(super) fn initial_bytes(
        &self,
        plan: &Plan,
        arguments: &[Argument],
        integers: Integers,
    ) -> Result<Vec<u8>, String> {
        match &self.laid_out {
            Some(bytes) => Ok(bytes.clone()),
            None => plan.initial_bytes(self.argument, &arguments[self.argument], integers),
        }
    }
}

impl Kind {
    /// The error says what it is, if a plan cannot fill it.
    fn of(module: &Module, global: &GlobalVariable) -> Result<Self, &'static str> {
        match (&module.types[global.ty].inner, global.space) {
            (TypeInner::BindingArray { .. }, _) => Err("an array of bindings"),
            (_, AddressSpace::Uniform) => Ok(Self::Uniform),
            (_, AddressSpace::Storage { access }) => {
                Ok(Self::Storage { is_writable: access.contains(StorageAccess::STORE) })
            }
            (&TypeInner::Image { dim, arrayed, class }, _) => {
                let image = Image { dimension: dim, is_array: arrayed, class };
                image.unsupported().map_or(Ok(Self::Texture(image)), Err)
            }
            (TypeInner::Sampler { comparison: false }, _) => Ok(Self::Sampler),
            (TypeInner::Sampler { .. }, _) => Err("a comparison sampler"),
            (_, AddressSpace::Immediate) => Ok(Self::Immediate),
            _ => Err("an acceleration structure"),
        }
    }

    /// The keys that its argument needs.
    fn keys(self) -> String {
        match self {
            Self::Uniform | Self::Immediate => "`values`".into(),
            Self::Storage { .. } => "`len`".into(),
            Self::Texture(image) => {
                format!("`texture = \"{}\"` and `extent`", image.example_format())
            }
            Self::Sampler => "`sampler = \"linear\"` or `\"nearest\"`".into(),
        }
    }
}

fn name(global: &GlobalVariable) -> String {
    format!("`{}`", global.name.as_deref().unwrap_or("?"))
}

/// What the entry point uses that no plan can give it.
pub(super) fn find_unbindable(module: &Module, usage: &FunctionInfo) -> Vec<String> {
    let mut faults = Vec::new();
    for (handle, global) in module.global_variables.iter() {
        if global.binding.is_some()
            && !usage[handle].is_empty()
            && let Err(what) = Kind::of(module, global)
        {
            faults.push(format!(
                "{} is {what}, which a spec cannot give; tune this kernel from Rust, with `PassRunner`",
                name(global)
            ));
        }
    }
    faults
}

struct Binding<'a> {
    place: ResourceBinding,
    global: &'a GlobalVariable,
    uses: GlobalUse,
}

impl Binding<'_> {
    fn is_immediate(&self) -> bool {
        self.global.space == AddressSpace::Immediate
    }

    fn in_words(&self) -> String {
        let ResourceBinding { group, binding } = self.place;
        if self.is_immediate() {
            return format!("the immediate {}", name(self.global));
        }
        format!("{} at @group({group}) @binding({binding})", name(self.global))
    }
}

/// `arguments` in the order of `bindings`. Immediate data has no place among those, so it takes the
/// argument of its name, or else the last one that lists its numbers.
fn in_order_of<'a>(
    bindings: &[Binding],
    arguments: &[(usize, &'a Argument)],
) -> Vec<(usize, &'a Argument)> {
    let (mut others, mut immediates) = (arguments.to_vec(), Vec::new());
    for Binding { global, .. } in bindings.iter().rev().filter(|each| each.is_immediate()) {
        let named = others.iter().position(|(_, argument)| argument.name == global.name);
        let last = others.iter().rposition(|(_, argument)| argument.numbers().is_some());
        immediates.insert(0, others.remove(named.or(last).unwrap_or(others.len() - 1)));
    }
    [others, immediates].concat()
}

/// The arguments stand for all of the module's bindings, or else for those that `usage` and its
/// `siblings` use between them, or else for those of `usage` alone. Each comes with its position in
/// the plan. The error has every mismatch.
pub(super) fn match_arguments(
    plan: &Plan,
    module: &Module,
    usage: &FunctionInfo,
    siblings: &[&FunctionInfo],
    arguments: &[(usize, &Argument)],
) -> Result<Vec<Slot>, Vec<String>> {
    let mut bindings = Vec::new();
    let mut shared_places = Vec::new();
    for (handle, global) in module.global_variables.iter() {
        let immediate = (global.space == AddressSpace::Immediate).then_some(ResourceBinding {
            group: GROUP_OF_IMMEDIATES,
            binding: handle.index() as u32,
        });
        let Some(place) = global.binding.or(immediate) else { continue };
        bindings.push(Binding { place, global, uses: usage[handle] });
        if siblings.iter().chain([&usage]).any(|each| !each[handle].is_empty()) {
            shared_places.push(place);
        }
    }
    bindings.sort_by_key(|binding| (binding.place, binding.uses.is_empty()));
    shared_places.sort();
    shared_places.dedup();
    if bindings.len() != arguments.len() {
        bindings.retain(|each| !each.is_immediate() || shared_places.contains(&each.place));
    }
    if bindings.len() != arguments.len() {
        // Entry points may each declare a variable of their own at one place.
        bindings.dedup_by_key(|binding| binding.place);
        bindings.retain(|binding| shared_places.contains(&binding.place));
    }
    if bindings.len() > arguments.len() {
        let used = bindings.iter().filter(|binding| !binding.uses.is_empty()).count();
        bindings.retain(|binding| used != arguments.len() || !binding.uses.is_empty());
    }
    if bindings.len() != arguments.len() {
        return Err(vec![describe_miscount(module, &bindings, arguments.len())]);
    }

    let (mut slots, mut faults) = (Vec::new(), Vec::new());
    for (binding, (index, argument)) in bindings.iter().zip(in_order_of(&bindings, arguments)) {
        // What cannot be bound at all has a message of its own.
        let Ok(kind) = Kind::of(module, binding.global) else { continue };
        if binding.uses.is_empty() {
            continue;
        }
        match fit(module, binding, kind, index, argument) {
            Ok(slot) => slots.push(slot),
            Err(cause) => faults.push(format!(
                "{} does not match {}: {cause}",
                plan.label_of(index),
                binding.in_words()
            )),
        }
    }
    if faults.is_empty() { Ok(slots) } else { Err(faults) }
}

fn describe_miscount(module: &Module, bindings: &[Binding], arguments: usize) -> String {
    let describe = |Binding { global, .. }: &Binding| match Kind::of(module, global) {
        Ok(kind @ (Kind::Texture(_) | Kind::Sampler | Kind::Immediate)) => {
            format!("{} (give it {})", name(global), kind.keys())
        }
        _ => name(global),
    };
    let names: Vec<_> = bindings.iter().map(describe).collect();
    let (count, names) = (names.len(), names.join(", "));
    format!("it has {arguments} [[arg]], but the entry point uses {count} bindings: {names}")
}

fn fit(
    module: &Module,
    &Binding { place, global, uses }: &Binding,
    kind: Kind,
    index: usize,
    argument: &Argument,
) -> Result<Slot, String> {
    let (mut makeup, mut laid_out) = (Makeup::Plain, None);
    let is_sampler = matches!(argument.contents, Contents::Sampler(_));
    match (kind, &argument.texture) {
        _ if matches!(argument.contents, Contents::Local) => {
            return Err("`local_bytes` is for OpenCL only".into());
        }
        (Kind::Texture(image), Some(texture)) => image.check_fit(texture)?,
        (Kind::Sampler, _) if is_sampler => {}
        (Kind::Immediate, _) if argument.numbers().is_some() => {
            laid_out = Layout::of(module, global.ty, argument).fill(argument)?;
        }
        (Kind::Uniform | Kind::Storage { .. }, None) if !is_sampler => {
            let layout = Layout::of(module, global.ty, argument);
            if layout.is_mixed() {
                makeup = Makeup::Mixed;
            }
            laid_out = layout.fill(argument)?;
        }
        _ => return Err(format!("it needs {}", kind.keys())),
    }
    let is_output = match kind {
        Kind::Storage { is_writable } => is_writable,
        Kind::Texture(image) => image.is_writable(),
        Kind::Uniform | Kind::Immediate | Kind::Sampler => false,
    };
    let role = Role {
        is_output,
        has_store: uses.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC),
        is_only_written: !uses.intersects(GlobalUse::READ | GlobalUse::ATOMIC),
        makeup,
    };
    let bytes = laid_out.as_ref().map_or(argument.bytes(), |bytes: &Vec<u8>| bytes.len() as u64);
    Ok(Slot {
        argument: index,
        group: place.group,
        binding: place.binding,
        kind,
        role,
        bytes,
        laid_out,
    })
}
