//! What a CUDA kernel takes. The driver does not say, and reads whatever it is pointed to.
//!
//! The compiler gives each parameter's type, which is exact. The source's text adds names, for
//! `args`, for messages and for what [`Declarations`](crate::c) can tell by them.

use tuner_cache::internal;

use crate::c::{AddressSpace, Parameter, Signature};
use crate::plan::Element;
use crate::plan::tokens::{bare_name, declared_parameters};

/// It goes before the macros and the source.
pub(super) const PRELUDE: &str = include_str!("signature.cuh");

/// The name whose lowered form [`read`] takes.
pub(super) fn question(entry: &str) -> String {
    format!("&hwid_signature::hwid_variable<decltype(hwid_signature::hwid_of({entry}))>")
}

/// The same for a variable, which is then described like one parameter.
pub(super) fn question_on_variable(symbol: &str) -> String {
    format!("&hwid_signature::hwid_variable<decltype(hwid_signature::hwid_of_variable(&{symbol}))>")
}

/// Whether a lowered name, or a compiler's error, is about one of those questions.
pub(super) fn is_about_a_question(text: &str) -> bool {
    text.contains("hwid_signature")
}

/// What the lowered name of a question says. In it, the integer 8041 is spelled `Lx8041E`.
pub(super) fn numbers(lowered: &str) -> Result<Vec<Parameter>, String> {
    let mut parameters = Vec::new();
    for spelled in lowered.split("Lx").skip(1) {
        let number = spelled.split('E').next().and_then(|digits| digits.parse().ok());
        parameters.push(decode(number.ok_or_else(|| format!("cannot read the name {lowered}"))?));
    }
    Ok(parameters)
}

pub(super) fn read(entry: &str, lowered: &str, source: &str) -> Result<Signature, String> {
    let mut parameters = numbers(lowered)?;
    let tokens = internal::cuda_tokens(source);
    let written = declared_parameters(&tokens, bare_name(entry));
    if let Some(written) = written.filter(|written| written.len() == parameters.len()) {
        for (parameter, (declared, name)) in parameters.iter_mut().zip(written) {
            parameter.name = name;
            if !declared.is_empty() {
                parameter.declared = declared;
            }
        }
    }
    Ok(Signature { name: entry.into(), parameters })
}

fn decode(number: u64) -> Parameter {
    let element = match number % 1000 / 10 {
        2 => Some(Element::F16),
        3 => Some(Element::Bf16),
        4 => Some(Element::F32),
        8 => Some(Element::F64),
        11 => Some(Element::I8),
        12 => Some(Element::I16),
        14 => Some(Element::I32),
        18 => Some(Element::I64),
        21 => Some(Element::U8),
        22 => Some(Element::U16),
        24 => Some(Element::U32),
        28 => Some(Element::U64),
        _ => None,
    };
    let (is_pointer, is_const) = (!number.is_multiple_of(10), number % 10 == 2);
    let held = element.map_or("…".into(), |element| element.to_string());
    Parameter {
        declared: if is_pointer { held + "*" } else { held },
        space: Some(if is_pointer { AddressSpace::Global } else { AddressSpace::Private }),
        is_const,
        element,
        bytes: Some(number / 1000),
        ..Parameter::default()
    }
}
