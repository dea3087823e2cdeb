//! What a program's PTX declares, which neither the cubin's loader nor the log tells.

/// A variable outside any function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its lowered name.
    pub name: String,
    /// Where it lives.
    pub space: VariableSpace,
    /// Whether the source gives it any value but zeros.
    pub is_initialized: bool,
}

/// The memory that a [`Variable`] is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VariableSpace {
    /// `__constant__`.
    Constant,
    /// `__device__`.
    Device,
    /// `extern __shared__`.
    DynamicShared,
}

pub(super) fn variables(ptx: &str) -> impl Iterator<Item = Variable> {
    // Whatever is within a function is indented.
    ptx.lines().filter(|line| line.starts_with('.')).filter_map(|line| {
        let (declaration, value) = line.split_once(['=', ';'])?;
        let words: Vec<_> = declaration.split_whitespace().collect();
        let space = if words.contains(&".const") {
            VariableSpace::Constant
        } else if words.contains(&".global") {
            VariableSpace::Device
        } else if words.starts_with(&[".extern", ".shared"]) {
            VariableSpace::DynamicShared
        } else {
            return None;
        };
        let name = words.last()?.split('[').next()?.into();
        Some(Variable { name, space, is_initialized: !value.trim().is_empty() })
    })
}

/// The heading and the body of the kernel with this lowered name.
fn kernel<'a>(ptx: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = ptx.split_once(&format!(".entry {name}("))?;
    rest.split("\n}").next()
}

pub(super) fn is_used_by(ptx: &str, variable: &str, kernel_name: &str) -> bool {
    let body = kernel(ptx, kernel_name).unwrap_or_default();
    // A word that follows a dot or a percent sign is part of an instruction or a register.
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '$' | '.' | '%');
    let operands =
        body.lines().filter_map(|line| Some(line.trim().split_once(char::is_whitespace)?.1));
    operands.flat_map(|operands| operands.split(is_separator)).any(|word| word == variable)
}

pub(super) fn launch_bound(ptx: &str, kernel_name: &str) -> Option<u32> {
    let (_, rest) = kernel(ptx, kernel_name)?.split_once("\n.maxntid ")?;
    rest.split([',', '\n']).next()?.trim().parse().ok()
}
