//! Refuses a parameter that could make no difference, since tuning it would only pick noise.

use super::tokens::is_identifier;
use super::{Language, Source, Spec};

const CONSTANT: &str = "constant";

/// What a source does with a name.
enum Use {
    None,
    /// The tuner's value will reach it.
    Settable,
    /// The source gives the name a value of its own, for this reason.
    Shadowed(String),
}

/// The name of each parameter or constant that is of no use, and a message that says why.
pub(super) fn find_idle_names(spec: &Spec) -> Vec<(&str, String)> {
    let source = &spec.source;
    let is_wgsl = source.language == Language::Wgsl;
    let params = spec.space().params().filter(|(name, _)| spec.reaches_source(name));
    let params = params.map(|(name, _)| ("parameter", name));
    // A shader checks its literal constants by itself. In OpenCL, release 0.2 took any constant.
    let constants = spec.constants.iter().filter(|constant| match source.language {
        Language::Wgsl => constant.formula().is_some(),
        Language::OpenCL => false,
        Language::Cuda => true,
    });
    let names: Vec<_> =
        params.chain(constants.map(|each| (CONSTANT, each.name.as_str()))).collect();
    let mut idle = Vec::new();
    if names.is_empty() {
        return idle;
    }
    let tokens = source.language.tokens(&source.text);
    for (noun, name) in names {
        let usage = if is_wgsl {
            use_in_wgsl(source, &tokens, name)
        } else {
            use_in_c(spec, &tokens, name)
        };
        let reason = match usage {
            Use::Shadowed(reason) => reason,
            // An unused macro is harmless, and CUDA's own headers may read it.
            Use::None if noun == CONSTANT && !is_wgsl => continue,
            Use::None if !spec.space().mentions(name) => {
                let lack = match source.language {
                    Language::Wgsl => "has no `override` or module-level `const` of that name",
                    Language::OpenCL | Language::Cuda => "does not mention it",
                };
                format!("{} {lack}, and no expression uses it", source.name())
            }
            Use::None | Use::Settable => continue,
        };
        idle.push((name, format!("the {noun} `{name}`: {reason}")));
    }
    idle
}

fn use_in_wgsl(source: &Source, tokens: &[String], name: &str) -> Use {
    let mut depth = 0usize;
    let mut usage = Use::None;
    for pair in tokens.windows(2) {
        match (pair[0].as_str(), pair[1] == name) {
            ("{", _) => depth += 1,
            ("}", _) => depth = depth.saturating_sub(1),
            ("const" | "override", true) if depth == 0 => return Use::Settable,
            ("const", true) => {
                usage = Use::Shadowed(format!(
                    "{} declares it inside a function, where it cannot be set; move that `const` \
                     to the top of the module",
                    source.name()
                ));
            }
            _ => {}
        }
    }
    usage
}

fn use_in_c(spec: &Spec, tokens: &[String], name: &str) -> Use {
    if spec.language() == Language::Cuda && is_template_parameter(tokens, name) {
        return Use::Shadowed(format!(
            "{} has a template parameter of that name, which the macro would replace; call it something \
             else in the spec, as in `entry = \"k<{name}_VALUE>\"`",
            spec.source.name()
        ));
    }
    if let Some(first) = tokens.iter().position(|token| token == name) {
        // A definition that an `#ifndef` guards is not the name's first mention, unless that guard is
        // Kernel Tuner's.
        let is_guarded = spec.is_for_kernel_tuner()
            && tokens[..first].iter().any(|token| token == "kernel_tuner");
        if tokens[..first].ends_with(&["#".into(), "define".into()]) && !is_guarded {
            return Use::Shadowed(format!(
                "{} defines it too, which would override every value; put that `#define` inside \
                 `#ifndef {name}`",
                spec.source.name()
            ));
        }
        let directive = |word| tokens.windows(3).rposition(|three| three == ["#", word, name]);
        if directive("undef").is_some_and(|undefined| directive("define") > Some(undefined)) {
            return Use::Shadowed(format!("{} replaces it after an `#undef`", spec.source.name()));
        }
        return Use::Settable;
    }
    // Other macros may expand to it, and a template's arguments may name it.
    let mut code = spec.build_options.clone();
    for step in &spec.steps {
        code = code + " " + &spec.entries_of(step).unwrap_or_default().join(" ");
    }
    for constant in spec.constants.iter().filter(|constant| constant.formula().is_none()) {
        code = code + " " + &constant.in_key();
    }
    let mut words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    if words.any(|word| word == name) { Use::Settable } else { Use::None }
}

fn is_template_parameter(tokens: &[String], name: &str) -> bool {
    tokens.split(|token| token == "template").skip(1).any(|rest| {
        let list = rest.split_inclusive(|token| token == ">").next().unwrap_or_default();
        // A name that follows `=` is a default value, and a parameter's follows its type.
        rest.first().is_some_and(|first| first == "<")
            && list.windows(3).any(|three| {
                is_identifier(&three[0])
                    && three[1] == name
                    && matches!(&*three[2], "," | ">" | "=")
            })
    })
}
