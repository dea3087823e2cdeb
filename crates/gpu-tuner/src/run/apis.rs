//! Finds the API of a plan's language, and has it read the plan for one of its devices.

use hwid_core::TargetList;
use serde::{Deserialize, Serialize};

use super::{Facts, Limits, Verifier};
use crate::plan::{Language, Plan};
use crate::{Error, ErrorKind};

/// The APIs of this process. Each is loaded when it is first needed.
#[derive(Debug, Default)]
pub struct Apis {
    #[cfg(feature = "wgpu")]
    adapters: Option<Vec<wgpu::Adapter>>,
    #[cfg(feature = "opencl")]
    platforms: Option<(opencl_info::Platforms, Vec<opencl3::device::Device>)>,
}

/// All that keeps a plan from running on a device. Unlike an [`Error`], it can cross a pipe.
#[derive(Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub kind: ErrorKind,
    pub causes: Vec<String>,
}

impl Refusal {
    pub fn about(self, plan: &Plan) -> Error {
        Error::with_causes(self.kind, &plan.name, &self.causes)
    }
}

/// The faults of the plan itself.
impl From<Vec<String>> for Refusal {
    fn from(causes: Vec<String>) -> Self {
        Self { kind: ErrorKind::Input, causes }
    }
}

impl Apis {
    /// The devices of the API that runs `language`.
    pub fn survey(&mut self, language: Language) -> TargetList {
        match language {
            #[cfg(feature = "wgpu")]
            Language::Wgsl => forge_profile::wgpu31::survey(
                self.adapters.get_or_insert_with(crate::wgpu31::adapters),
            ),
            #[cfg(feature = "opencl")]
            Language::OpenCL => {
                self.platforms.get_or_insert_with(crate::opencl3_012::enumerate).0.survey()
            }
            #[cfg(feature = "cuda")]
            Language::Cuda => hwid_cuda::survey(),
            #[allow(unreachable_patterns)]
            _ => {
                let mut survey = TargetList::default();
                survey.detail = Some(without_feature(language));
                survey
            }
        }
    }

    /// Reads `plan` for the device at `index` of its [survey](Self::survey). It builds nothing.
    ///
    /// # Safety
    ///
    /// A kernel in C checks no bounds, so this process must exist to contain it.
    #[allow(unsafe_code, unused_variables)]
    pub unsafe fn prepare(
        &self,
        plan: &Plan,
        index: usize,
        limits: Limits,
    ) -> Result<(Facts, Verifier), Refusal> {
        #[cfg(feature = "wgpu")]
        if let (Language::Wgsl, Some(adapters)) = (plan.language(), &self.adapters) {
            return super::wgpu::prepare(plan, &adapters[index], limits);
        }
        #[cfg(feature = "opencl")]
        if let (Language::OpenCL, Some((_, devices))) = (plan.language(), &self.platforms) {
            // SAFETY: the caller contains the kernel.
            return unsafe { super::opencl::prepare(plan, &devices[index], limits) };
        }
        #[cfg(feature = "cuda")]
        if plan.language() == Language::Cuda {
            // SAFETY: the caller contains the kernel.
            return unsafe { super::cuda::prepare(plan, &hwid_cuda::devices()?[index], limits) };
        }
        Err(vec![without_feature(plan.language())].into())
    }
}

fn without_feature(language: Language) -> String {
    format!("this program was built without the feature of tuner-spec that runs {language:?}")
}
