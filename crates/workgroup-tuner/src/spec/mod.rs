//! Tuning specs: a kernel, its data and its checks, in a TOML file.

mod argument;
mod element;
mod parse;
mod runner;

use std::path::{Path, PathBuf};

pub(crate) use argument::{Argument, Contents};
pub(crate) use element::Element;
#[cfg(feature = "wgpu")]
pub(crate) use element::Number;
use hwid_core::{Digest, FieldHasher};
use runner::SpecRunner;
pub(crate) use runner::{Backend, Outputs, Role};
use tuner_cache::{Program, Query, StaticProgramShape, Target, WorkgroupLimits, WorkgroupSize};

use crate::{Job, Setup, TuneError, candidates};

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
/// The tuning page of the manual lists every key.
#[derive(Clone, Debug)]
pub struct Spec {
    path: PathBuf,
    language: Language,
    pub(crate) source_path: PathBuf,
    pub(crate) source: String,
    entry: Option<String>,
    /// The invocations along each axis: `size` over `per_item`.
    pub(crate) items: [u32; 3],
    pub(crate) dimensions: usize,
    is_guarded: bool,
    pub(crate) default: Option<WorkgroupSize>,
    pub(crate) candidates: Option<Vec<WorkgroupSize>>,
    pub(crate) constants: Vec<(String, String)>,
    pub(crate) build_options: String,
    pub(crate) size_defines: Vec<String>,
    verifies: bool,
    pub(crate) arguments: Vec<Argument>,
}

/// The language of a [`Spec`]'s source, by its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// `.wgsl`, which runs on wgpu.
    Wgsl,
    /// `.cl`.
    OpenCL,
}

/// What decides a workgroup's length along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Axis {
    #[cfg_attr(not(feature = "wgpu"), allow(dead_code))]
    Fixed(u32),
    /// Axes with the same number are tied.
    Tuned(usize),
}

/// What a language's bridge knows of the kernel before any device is touched.
pub(crate) struct Kernel {
    pub program: Program,
    pub entry: String,
    pub axes: [Axis; 3],
    /// The size that the source itself gives.
    pub declared: Option<WorkgroupSize>,
}

impl Spec {
    /// Reads a spec and its source. Its data is neither read nor allocated until it is needed.
    ///
    /// # Errors
    ///
    /// [`TuneError::Spec`], with the file, line and cause. A spec is limited to 1 MiB, and a source
    /// to 16 MiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, TuneError> {
        let path = path.as_ref();
        parse::load(path).map_err(|cause| TuneError::Spec(format!("{}: {cause}", path.display())))
    }

    /// Which API runs it.
    pub fn language(&self) -> Language {
        self.language
    }

    #[cfg(feature = "opencl")]
    pub(crate) fn without_verifying(&self) -> Self {
        Self { verifies: false, ..self.clone() }
    }

    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> TuneError {
        TuneError::Spec(format!("{}: {cause}", self.path.display()))
    }

    pub(crate) fn check_language(&self, wanted: Language) -> Result<(), String> {
        (self.language == wanted)
            .then_some(())
            .ok_or(format!("its source is {:?}, not {wanted:?}", self.language))
    }

    pub(crate) fn source_name(&self) -> String {
        self.source_path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The spec's `entry`, or the only one that the source has.
    pub(crate) fn choose_entry(&self, declared: &[String]) -> Result<String, String> {
        match (&self.entry, declared) {
            (Some(entry), _) | (None, [entry]) => Ok(entry.clone()),
            (None, []) => Err(format!(
                "found no kernel in {}; if it has one, set `entry`",
                self.source_name()
            )),
            (None, _) => Err(format!("set `entry` to one of {}", declared.join(", "))),
        }
    }

    /// Puts together what every language needs. The device's memory must have been checked.
    pub(crate) fn job<'a>(
        &self,
        kernel: Kernel,
        target: &Target,
        limits: WorkgroupLimits,
        backend: impl Backend + 'a,
    ) -> Result<Job<'a>, String> {
        let Kernel { program, entry, axes, declared } = kernel;
        let program = self
            .constants
            .iter()
            .fold(program, |program, (name, value)| program.with_constant(name, value));
        let program = program
            .with_build_options(&self.build_options)
            .with_name(format!("{}:{entry}", self.source_name()));
        let query = Query::new(target, &program, StaticProgramShape::new(self.items), limits)
            .with_checks(self.checks()?);
        let default = self.default.or(declared.and_then(|size| self.made_to_divide(size, axes)));
        let runner = SpecRunner::new(self.clone(), default, backend);
        let dimensions = self.dimensions;
        let supports = move |size: WorkgroupSize| {
            let (lengths, unsearched) = (size.get(), default.map_or([1; 3], WorkgroupSize::get));
            (0..3).all(|axis| match axes[axis] {
                Axis::Fixed(length) => lengths[axis] == length,
                _ if axis >= dimensions => lengths[axis] == unsearched[axis],
                tuned => {
                    (0..axis).all(|other| axes[other] != tuned || lengths[other] == lengths[axis])
                }
            })
        };
        let mut job = Job::new(if self.is_guarded { query } else { query.unguarded() }, runner)
            .with_filter(supports);
        (job.subject, job.default, job.candidates) =
            (self.path.display().to_string(), default, self.candidates.clone());
        match default
            .and_then(|size| Some((size, candidates::obstacle(&job, &Setup::default(), size)?)))
        {
            Some((size, obstacle)) => Err(format!(
                "the default size {size} cannot run: {obstacle}; change `size` or `default`"
            )),
            None => Ok(job),
        }
    }

    /// For an unguarded kernel, the largest factor of the source's own size that divides the work
    /// items.
    fn made_to_divide(&self, size: WorkgroupSize, axes: [Axis; 3]) -> Option<WorkgroupSize> {
        WorkgroupSize::new(std::array::from_fn(|axis| {
            let length = size.get()[axis];
            let divides_tied = |factor| {
                (0..3).all(|other| {
                    axes[other] != axes[axis] || self.items[other].is_multiple_of(factor)
                })
            };
            let is_free = !self.is_guarded && matches!(axes[axis], Axis::Tuned(_));
            (1..=length)
                .rfind(|&factor| {
                    !is_free || (length.is_multiple_of(factor) && divides_tied(factor))
                })
                .unwrap_or(length)
        }))
    }

    /// Stands for everything outside the key that decides which size wins. Records store it.
    fn checks(&self) -> Result<Digest, String> {
        let mut hasher = FieldHasher::new("hwid/checks/v1");
        hasher
            .number(self.verifies)
            .number(self.is_guarded)
            .number(self.dimensions as u64)
            .bytes(self.size_defines.join(","));
        for sizes in [self.default.as_slice(), self.candidates.as_deref().unwrap_or_default()] {
            hasher.bytes(
                sizes
                    .iter()
                    .flat_map(|size| size.get())
                    .flat_map(u32::to_le_bytes)
                    .collect::<Vec<_>>(),
            );
        }
        self.arguments.iter().try_for_each(|argument| argument.hash(&mut hasher))?;
        Ok(hasher.finish())
    }
}
