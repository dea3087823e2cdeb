use std::path::Path;

use crate::adapter::{Filtered, Reference};
use crate::{Job, TuneError};

/// A kernel, its data and its checks, as `hwid tune` reads them. Make a [`Job`] of it with
/// `wgpu31::spec_job` or `opencl3_012::spec_job`.
///
/// ```toml
/// source = "saxpy.wgsl"   # beside this file; .wgsl runs on wgpu, .cl on OpenCL
/// size = [1048576]        # work items in 1 to 3 dimensions
/// guarded = true          # the kernel checks its bounds
///
/// [[arg]]                 # in binding or argument order
/// type = "f32"
/// len = 1048576           # seeded random values
/// ```
///
/// The manual's page on specs lists every key. A spec with `[params]` needs the `tuner-spec` crate.
#[derive(Clone, Debug)]
pub struct Spec(pub(crate) tuner_spec::Spec);

/// The language of a [`Spec`]'s source, by its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// `.wgsl`, which runs on wgpu.
    Wgsl,
    /// `.cl`.
    OpenCL,
}

impl Spec {
    /// Reads a spec and its source. Its data is neither read nor allocated until it is needed.
    ///
    /// # Errors
    ///
    /// [`TuneError::Spec`], with the file, line and cause. A spec is limited to 1 MiB, and a source
    /// to 16 MiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, TuneError> {
        let spec = tuner_spec::Spec::load(&path).map_err(TuneError::of_engine)?;
        // An outcome here has only a size, which would be of no use without its parameters.
        if spec.space().has_params() {
            return Err(TuneError::Spec(format!(
                "{}: it has [params], which this crate cannot report; use the tuner-spec crate",
                path.as_ref().display()
            )));
        }
        if spec.language() == tuner_spec::Language::Cuda {
            let path = path.as_ref().display();
            return Err(TuneError::Spec(format!(
                "{path}: it is for CUDA; use the tuner-spec crate"
            )));
        }
        Ok(Self(spec))
    }

    /// Which API runs it.
    pub fn language(&self) -> Language {
        match self.0.language() {
            tuner_spec::Language::Wgsl => Language::Wgsl,
            _ => Language::OpenCL,
        }
    }
}

/// Wraps what `tuner-spec` made of a spec.
pub(crate) fn job(
    made: Result<gpu_tuner::Job<tuner_spec::SpecRunner>, gpu_tuner::Error>,
) -> Result<Job<'static>, TuneError> {
    let job = made.map_err(TuneError::of_engine)?;
    let space = job.space();
    // Any other default is found only by enumerating.
    let is_plain = space.searches_size() && !space.has_restrictions();
    let own_default = space.default_size().or(space.preferred_size()).map(Into::into);
    let reference =
        if is_plain { Reference::SpecsDefault(own_default) } else { Reference::JobsDefault };
    Ok(Job(job.map_runner(|runner| Filtered::new(runner, reference))))
}
