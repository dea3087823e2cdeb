//! Matches a plan's arguments with a kernel's parameters.

use super::declarations::Declarations;
use super::{Build, ImageType, positions_for};
use crate::plan::{Argument, Contents, Element, Plan, is_alike};
use crate::run::{Makeup, Role};

pub(super) const BY_VALUE_AND_BY_POINTER: &str =
    "one kernel takes it by value, and the other through a pointer";
pub(super) const AS_ANOTHER_IMAGE: &str = "two kernels take it as different types of image";

/// A kernel that has been built.
pub(crate) trait Kernel: Send + 'static {
    fn signature(&self) -> Result<Signature, String>;

    /// The numbers that the module's variable `symbol` holds, if they are of a built-in type.
    fn element_of_variable(&self, _symbol: &str) -> Option<Element> {
        None
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
}

/// What is known of one parameter. An OpenCL driver may tell nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parameter {
    pub name: String,
    /// Its type as it is written, such as `real*`.
    pub declared: String,
    pub space: Option<AddressSpace>,
    /// Whether what it points to is `const`.
    pub is_const: bool,
    /// The numbers that it holds or points to, if they are of a built-in type.
    pub element: Option<Element>,
    /// Its size, if the driver would not check that of the argument.
    pub bytes: Option<u64>,
    /// `None` unless it is an image.
    pub image: Option<ImageAccess>,
    pub is_sampler: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ImageAccess {
    Read,
    Write,
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AddressSpace {
    Global,
    Constant,
    Local,
    /// It is passed by value.
    Private,
}

/// Where the tuned kernels keep one argument, and what they do with it between them.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub(super) space: AddressSpace,
    pub(super) role: Role,
    pub(super) image_type: Option<ImageType>,
}

/// One parameter, with the argument that it takes.
pub(super) struct Match {
    /// The position of the argument among the plan's.
    pub position: usize,
    pub space: AddressSpace,
    pub image_type: Option<ImageType>,
    label: String,
    parameter: Parameter,
}

impl Match {
    pub(super) fn mismatch(&self, cause: &str) -> String {
        self.parameter.mismatch(&self.label, cause)
    }
}

impl Parameter {
    /// Says that the argument with this `label` does not suit it.
    pub(crate) fn mismatch(&self, label: &str, cause: &str) -> String {
        let text = format!("{} {}", self.declared, self.name);
        format!("{label} does not match `{}`: {cause}", text.trim())
    }
}

/// The kernel's parameters, if the arguments at `positions` fit them.
pub(super) fn matches(
    plan: &Plan,
    kernel: &impl Kernel,
    positions: &[usize],
) -> Result<Vec<Match>, String> {
    let Signature { name, parameters } = kernel.signature()?;
    let passed: Vec<_> = positions
        .iter()
        .filter(|&&position| plan.is_parameter(&plan.arguments[position]))
        .collect();
    if parameters.len() != passed.len() {
        let has_several = plan.steps.len() > 1 || plan.has_variants();
        let name = if has_several { format!("`{name}`") } else { "the kernel".into() };
        let others =
            if passed.len() < positions.len() { " beside `symbol` and `local_bytes`" } else { "" };
        let (given, taken) = (passed.len(), parameters.len());
        return Err(format!("it has {given} [[arg]]{others}, but {name} takes {taken}"));
    }
    let (mut matches, mut faults) = (Vec::new(), Vec::new());
    for (parameter, &position) in parameters.into_iter().zip(passed) {
        let (argument, label) = (&plan.arguments[position], plan.label_of(position));
        let fit = address_space(&parameter, argument)
            .and_then(|space| Ok((space, image_type(&parameter.declared, argument)?)));
        match fit {
            Ok((space, image_type)) => {
                matches.push(Match { position, space, image_type, label, parameter });
            }
            Err(cause) => faults.push(parameter.mismatch(&label, &cause)),
        }
    }
    if faults.is_empty() { Ok(matches) } else { Err(faults.join("; ")) }
}

/// The usage of each of the plan's arguments. The error has every mismatch of every kernel.
pub(crate) fn usages(plan: &Plan, build: &Build<impl Kernel>) -> Result<Vec<Usage>, String> {
    let declarations = Declarations::new(plan.language(), &plan.source.text);
    let mut usages: Vec<Option<Usage>> = vec![None; plan.arguments.len()];
    let mut faults = Vec::new();
    for (step, kernel) in build.kernels() {
        let found =
            positions_for(plan, kernel, Some(step)).and_then(|own| matches(plan, kernel, &own));
        for each in
            found.map_err(|cause| faults.push(plan.step_label(step) + &cause)).unwrap_or_default()
        {
            let (space, argument) = (each.space, &plan.arguments[each.position]);
            let role = role(&each.parameter, argument, &declarations);
            faults.extend(check_members(&each, argument, &declarations).err());
            let usage = usages[each.position].get_or_insert(Usage {
                space,
                role,
                image_type: each.image_type,
            });
            usage.role = usage.role.with(role);
            if usage.image_type != each.image_type {
                faults.push(each.mismatch(AS_ANOTHER_IMAGE));
            } else if (usage.space == AddressSpace::Private) != (space == AddressSpace::Private) {
                faults.push(each.mismatch(BY_VALUE_AND_BY_POINTER));
            } else if space == AddressSpace::Constant {
                // Its limit on the size holds, whatever other kernels do with it.
                usage.space = space;
            }
        }
    }
    let unused = |argument| Usage {
        space: fitting_spaces(argument)[0],
        role: Role::default(),
        image_type: image_type("", argument).ok().flatten(),
    };
    let mut all = Vec::new();
    for (position, (usage, argument)) in usages.into_iter().zip(&plan.arguments).enumerate() {
        if argument.expect.is_some()
            && usage.is_some_and(|own| {
                !own.role.is_output
                    && (own.space != AddressSpace::Global || own.image_type.is_some())
            })
        {
            let label = plan.label_of(position);
            faults.push(format!("{label} has `expect`, but the kernel cannot write it"));
        }
        all.push(usage.unwrap_or_else(|| unused(argument)));
    }
    faults.dedup();
    if faults.is_empty() { Ok(all) } else { Err(faults.join("; ")) }
}

/// A struct that CUDA takes by value gets the argument's bytes as they are.
fn check_members(
    own: &Match,
    argument: &Argument,
    declarations: &Declarations,
) -> Result<(), String> {
    let Parameter { declared, element: None, bytes: Some(_), .. } = &own.parameter else {
        return Ok(());
    };
    let makeup = |element| declarations.makeup(declared, element);
    let is_unlike = match argument.element.integers() {
        Some(_) => makeup(Element::F32) == Makeup::Plain,
        None => makeup(argument.element) == Makeup::Mixed,
    };
    if own.space == AddressSpace::Private && is_unlike {
        let cause =
            "not all of its members have that `type`; if they differ, give the bits of each as u32";
        return Err(own.mismatch(cause));
    }
    Ok(())
}

/// The address spaces that `argument` can be in, the likeliest first.
fn fitting_spaces(argument: &Argument) -> &'static [AddressSpace] {
    use AddressSpace::{Constant, Global, Local, Private};
    match argument.contents {
        Contents::Local => &[Local],
        Contents::Value(_) | Contents::Sampler(_) => &[Private],
        Contents::Values(_) => &[Private, Global, Constant],
        _ => &[Global, Constant],
    }
}

fn address_space(parameter: &Parameter, argument: &Argument) -> Result<AddressSpace, String> {
    let fits = fitting_spaces(argument);
    let space = parameter.space.unwrap_or(fits[0]);
    let is_sampler = matches!(argument.contents, Contents::Sampler(_));
    match (parameter.image, &argument.texture) {
        (Some(_), Some(_)) => return Ok(AddressSpace::Global),
        (Some(_), None) => {
            return Err("it needs `texture` and `extent`, as in `texture = \"rgba32float\"`".into());
        }
        _ if parameter.is_sampler && is_sampler => return Ok(AddressSpace::Private),
        _ if parameter.is_sampler => {
            return Err("it needs `sampler = \"linear\"` or `\"nearest\"`".into());
        }
        (None, Some(_)) if parameter.space.is_some() => return Err("it is no image".into()),
        _ if is_sampler && parameter.element.is_some() => return Err("it is no sampler".into()),
        _ => {}
    }
    if !fits.contains(&space) {
        return Err(match space {
            AddressSpace::Local => "it needs `local_bytes`".into(),
            AddressSpace::Private => "it needs `value` or `values`".into(),
            _ => "it needs a buffer, with `len`".into(),
        });
    }
    let is_unlike = parameter.element.is_some_and(|declared| !is_alike(declared, argument.element));
    if is_unlike && space != AddressSpace::Local {
        return Err(format!("its type is {}", argument.element));
    }
    match parameter.bytes {
        Some(bytes) if space == AddressSpace::Private && bytes != argument.bytes() => {
            Err(format!("it has {} bytes, and not {bytes}", argument.bytes()))
        }
        _ => Ok(space),
    }
}

fn image_type(declared: &str, argument: &Argument) -> Result<Option<ImageType>, String> {
    argument.texture.as_ref().map(|texture| ImageType::of(declared, texture)).transpose()
}

/// Where the driver keeps no information on arguments, every buffer counts as an output.
fn role(parameter: &Parameter, argument: &Argument, declarations: &Declarations) -> Role {
    if argument.texture.is_some() {
        let is_output = parameter.image != Some(ImageAccess::Read);
        return Role {
            is_output,
            has_store: is_output && parameter.image.is_some(),
            is_only_written: parameter.image == Some(ImageAccess::Write),
            makeup: Makeup::Plain,
        };
    }
    let is_global =
        parameter.space.map_or(argument.is_buffer(), |space| space == AddressSpace::Global);
    let makeup = match parameter.element {
        Some(_) => Makeup::Plain,
        None => declarations.makeup(&parameter.declared, argument.element),
    };
    Role {
        is_output: is_global && !parameter.is_const,
        has_store: declarations.has_store(&parameter.name),
        is_only_written: declarations.is_only_written(&parameter.name),
        makeup,
    }
}
