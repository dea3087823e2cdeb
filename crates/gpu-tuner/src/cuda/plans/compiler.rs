//! Compiles one configuration of a plan to a cubin. It needs no device.

use std::sync::{Arc, OnceLock};

use hwid_core::text;
use hwid_cuda::{Architecture, Compilation, Compiled, Memory, Module, Nvrtc, Resources};

use super::{headers, signature};
use crate::c::{self, Build, Order, Recipe, Signature};
use crate::plan::{Element, Plan};

const ARCHITECTURE_OPTIONS: [&str; 2] = ["-arch", "--gpu-architecture"];

#[derive(Clone)]
pub(super) struct CudaCompiler {
    nvrtc: Nvrtc,
    architecture: Architecture,
    options: Vec<String>,
}

/// One entry point of a cubin.
pub(super) struct CudaKernel {
    pub cubin: Arc<Cubin>,
    pub signature: Signature,
}

pub(super) struct Cubin {
    pub compiled: Compiled,
    /// It is loaded by the thread that launches, because loading can stall a kernel that is timed.
    pub module: OnceLock<Loaded>,
}

pub(super) struct Loaded {
    pub module: Module,
    /// Each `__device__` variable, with its name and what it held at first.
    pub variables: Vec<(String, Memory, Vec<u8>)>,
}

impl CudaCompiler {
    /// The plan's options may add a suffix to `architecture`, as `-arch=sm_90a` does.
    pub(super) fn new(
        plan: &Plan,
        nvrtc: Nvrtc,
        mut architecture: Architecture,
    ) -> Result<Self, String> {
        // Without this, NVRTC refuses any function that is not marked `__device__`, even an unused one.
        let mut options = vec!["--device-as-default-execution-space".to_owned()];
        let mut words = text::options(&plan.compiler_options).map(|word| word.replace('"', ""));
        while let Some(word) = words.next() {
            let (name, value) = word.split_once('=').unwrap_or((&word, ""));
            // The question about a kernel's parameters needs C++14, which also takes the older code.
            if ["-std", "--std", "c++11"].contains(&name) {
                options.push(word.replace("c++11", "c++14"));
                continue;
            }
            if !ARCHITECTURE_OPTIONS.contains(&name) {
                options.push(word);
                continue;
            }
            let value =
                if value.is_empty() { words.next().unwrap_or_default() } else { value.into() };
            match value.parse::<Architecture>() {
                Ok(given) if given.number() == architecture.number() => {
                    architecture = architecture.max(given)
                }
                _ => {
                    return Err(format!(
                        "`build_options` asks for the architecture `{value}`, but this is compiled for \
                         {architecture}; leave that option out"
                    ));
                }
            }
        }
        Ok(Self { nvrtc, architecture, options })
    }

    /// Such as `NVRTC 12.9`.
    pub(super) fn name(&self) -> String {
        format!("NVRTC {}", self.nvrtc.version())
    }

    pub(super) fn build(
        &self,
        recipe: &Recipe,
        order: &Order,
    ) -> Result<Build<CudaKernel>, String> {
        let mut compilation =
            Compilation::new(format!("{}{}", signature::PRELUDE, recipe.text(order)));
        for entry in order.entries.iter().flatten() {
            compilation.names.extend([entry.clone(), signature::question(entry)]);
        }
        for symbol in &recipe.symbols {
            compilation.names.extend([address_of(symbol), signature::question_on_variable(symbol)]);
        }
        // Steps may share an entry point.
        let mut seen = std::collections::HashSet::new();
        compilation.names.retain(|name| seen.insert(name.clone()));
        compilation.headers = headers::stand_ins();
        compilation.options.clone_from(&self.options);

        let compiled = self.nvrtc.compile(&compilation, self.architecture);
        let compiled = compiled.map_err(|error| describe(recipe, &error.to_string()))?;
        let cubin = Arc::new(Cubin { compiled, module: OnceLock::new() });
        Ok(Build::new(order, |entry| {
            let lowered = cubin.compiled.lowered_name(&signature::question(entry));
            let signature = signature::read(entry, lowered.unwrap_or_default(), &recipe.source)?;
            Ok(CudaKernel { cubin: cubin.clone(), signature })
        }))
    }
}

fn describe(recipe: &Recipe, error: &str) -> String {
    if let Some(redefinition) = recipe.explain(error) {
        return redefinition;
    }
    if signature::is_about_a_question(error) {
        return "`entry` names no single kernel; if it is a template, give its arguments, as in \
                `sum<float>`, and if it is overloaded, rename one"
            .into();
    }
    format!("it does not build: {error}")
}

/// How a variable is named to the compiler.
pub(super) fn address_of(symbol: &str) -> String {
    format!("&{symbol}")
}

impl CudaKernel {
    pub(super) fn resources(&self) -> Option<Resources> {
        self.cubin.compiled.resources(&self.signature.name)
    }
}

impl c::Kernel for CudaKernel {
    fn signature(&self) -> Result<Signature, String> {
        Ok(self.signature.clone())
    }

    fn element_of_variable(&self, symbol: &str) -> Option<Element> {
        let answer = self.cubin.compiled.lowered_name(&signature::question_on_variable(symbol))?;
        signature::numbers(answer).ok()?.pop()?.element
    }
}
