//! Refuses a parameter that could make no difference, since tuning it would only pick noise.

use super::Kernel;
use super::scopes::{Local, LocalKind, Scopes};
use super::tokens::{is_identifier, reached_from};
use crate::Language;
use gpu_tuner::plan::{Constant, Preprocessor, words};

/// What a source does with a name.
enum Use {
    None,
    /// The tuner's value will reach it.
    Settable,
    /// The source gives the name a meaning of its own, for this reason.
    Shadowed(String),
}

/// The name of each parameter or constant that is of no use, and a message that says why.
pub(super) fn find_idle_names(spec: &Kernel) -> Vec<(&str, String)> {
    let source = &spec.plan.source;
    let is_wgsl = source.language == Language::Wgsl;
    let params = spec.space().params().map(|(name, _)| (name, None));
    let constants = spec.plan.constants.iter().map(|each| (each.name.as_str(), Some(each)));
    let mut names: Vec<(_, Option<&Constant>)> = params.chain(constants).collect();
    names.retain(|(name, _)| spec.plan.reaches_source(name));
    let mut idle = Vec::new();
    if names.is_empty() || source.is_unprinted() {
        return idle;
    }
    let tokens = source.language.tokens(&source.text);
    let scopes = is_wgsl.then(|| scopes_of_entries(spec, &tokens));
    for (name, constant) in names {
        let usage = match &scopes {
            Some(scopes) => use_in_wgsl(spec, scopes, name),
            None => use_in_c(spec, &tokens, name),
        };
        // An unused macro is harmless, and a shader checks its literal constants by itself.
        let may_be_unused = constant.is_some_and(|own| !is_wgsl || own.formula().is_none());
        let reason = match usage {
            Use::Shadowed(reason) => reason,
            // Other tuners let a file have such a parameter, and recordings then have it too.
            Use::None if super::t1::is_t1(&spec.snapshot.name) => continue,
            Use::None if may_be_printed(spec, name) => continue,
            Use::None if !may_be_unused && !spec.space().mentions(name) => {
                let lack = match source.language {
                    Language::Wgsl => "has no `override` or module-level `const` of that name",
                    _ => "does not mention it",
                };
                format!("{} {lack}, and no expression uses it", source.name())
            }
            Use::None | Use::Settable => continue,
        };
        let noun = if constant.is_some() { "constant" } else { "parameter" };
        idle.push((name, format!("the {noun} `{name}`: {reason}")));
    }
    idle
}

/// Whether `name` may be in what `preprocess` prints for another configuration.
fn may_be_printed(spec: &Kernel, name: &str) -> bool {
    let Some(preprocess) = &spec.preprocess else { return false };
    let has_name = |path| {
        let bytes = std::fs::read(path).unwrap_or_default();
        words(&String::from_utf8_lossy(&bytes)).any(|word| word == name)
    };
    let settings = spec.space().params().map(|(name, _)| name);
    let mut settings = settings.chain(spec.plan.constants.iter().map(|each| each.name.as_str()));
    settings.any(|setting| preprocess.takes(setting))
        && spec.files.paths(&spec.snapshot).into_iter().any(has_name)
}

/// Those of the functions that the spec's entry points reach.
fn scopes_of_entries<'a>(spec: &'a Kernel, tokens: &[String]) -> Scopes<'a> {
    let mut entries = Vec::new();
    for step in &spec.plan.steps {
        entries.extend(spec.plan.entries_of(step).unwrap_or_default());
    }
    let mut functions = std::collections::HashSet::new();
    for entry in entries {
        let code = reached_from(tokens, &entry);
        functions
            .extend(code.windows(2).filter(|pair| pair[0] == "fn").map(|pair| pair[1].clone()));
    }
    Scopes::new(&spec.plan.source.text, functions)
}

/// A function may reuse a name for something else. That hides the spec's value only if nothing is
/// left that means it, or if a literal stands in place of several values.
fn use_in_wgsl(spec: &Kernel, scopes: &Scopes, name: &str) -> Use {
    let resolution = scopes.resolve(name);
    let hides = |local: &&Local| match resolution.is_settable {
        true if !resolution.is_used => true,
        false if local.kind == LocalKind::Const => true,
        _ => local.is_literal && spec.plan.varies(name),
    };
    let Some(local) = resolution.locals.iter().find(hides) else {
        return if resolution.is_settable { Use::Settable } else { Use::None };
    };
    let declaration = match local.kind {
        LocalKind::Const => "`const`",
        LocalKind::Let => "`let`",
        LocalKind::Var => "`var`",
        LocalKind::Parameter => "parameter",
    };
    let advice = if resolution.is_settable {
        "rename or remove it"
    } else {
        "make it a `const` at the top of the module"
    };
    let cause = format!("this {declaration} of a function hides it; {advice}");
    let source = &spec.plan.source;
    Use::Shadowed(source.origin.locate(&source.text, Some(local.offset), &cause))
}

fn use_in_c(spec: &Kernel, tokens: &[String], name: &str) -> Use {
    if spec.language() == Language::Cuda && is_template_parameter(tokens, name) {
        return Use::Shadowed(format!(
            "{} has a template parameter of that name, which the macro would replace; call it something \
             else in the spec, as in `entry = \"k<{name}_VALUE>\"`",
            spec.plan.source.name()
        ));
    }
    if tokens.iter().any(|token| token == name) {
        return Use::Settable;
    }
    // Other macros may expand to it, and a template's arguments may name it.
    let mut code = spec.build_options.clone();
    for step in &spec.plan.steps {
        code = code + " " + &spec.plan.entries_of(step).unwrap_or_default().join(" ");
    }
    for constant in spec.plan.constants.iter().filter(|constant| constant.formula().is_none()) {
        code = code + " " + &constant.in_key();
    }
    if words(&code).any(|word| word == name) { Use::Settable } else { Use::None }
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
