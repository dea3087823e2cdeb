//! What a spec is filed under, for `hwid tune` and for a program that ships its winner alike.

use gpu_tuner::{Error, Executor, Job};
use hwid_core::{Configuration, FieldHasher, Target, WorkgroupLimits};
use tuner_cache::{Choice, Program, Query, TunerCache};

use super::input_files::InputFiles;
use super::posed::Posed;
use super::{Kernel, Spec, Tuned};

impl Spec {
    /// What `hwid tune` stored for this spec, or else its default. It needs no feature, no
    /// driver and no data file, so a program on any version of wgpu can use it.
    ///
    /// It is [`TunerCache::look_up`], so it may answer from the spec's other problems or from a
    /// similar GPU. Every answer meets the restrictions and `limits` in each step, and covers an
    /// unguarded kernel's work exactly. [`Sweep::choose`](crate::Sweep::choose) gives the same at a
    /// problem that is known only at run time.
    ///
    /// ```
    /// use tuner_spec::Spec;
    /// use tuner_spec::tuner::cache::{TunerCache, WorkgroupLimits};
    /// # use tuner_spec::tuner::cache::{Api, FieldHasher, Target, TargetKind};
    /// # let target = Target::new(Api::Vulkan, "", TargetKind::Discrete, FieldHasher::new("").finish().into());
    /// # const SHADER: &str = "override WG: u32; @compute @workgroup_size(WG) fn main() {}";
    /// # const SPEC: &str = "source = 'blur.wgsl'\nsize = [256]\nworkgroup = ['WG']\nparams = { WG = [64] }";
    /// # const BUNDLE: &str = "version = 1\n[end]\n";
    ///
    /// // SPEC, SHADER and BUNDLE come from include_str!, and `target` from forge-profile.
    /// let spec = Spec::parse(SPEC, "blur.toml", &[("blur.wgsl", SHADER)])?;
    /// let cache = TunerCache::in_memory().with_bundle(BUNDLE);
    /// let choice = spec.choose(&cache, &target, WorkgroupLimits::WEBGPU)?;
    /// # Ok::<(), tuner_spec::tuner::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Self::query`], and if nothing stored answers and no default can be launched.
    pub fn choose(
        &self,
        cache: &TunerCache,
        target: &Target,
        limits: WorkgroupLimits,
    ) -> Result<Choice, Error> {
        let posed = Posed::of_spec(self.clone())?;
        posed.choose(cache, &posed.query(target, limits)?)
    }

    /// The query that finds what `hwid tune` stored for this spec, and not for one with other
    /// lengths, scalars, ranges or data files. A hint that it gets meets all of the spec's conditions.
    ///
    /// It reads the data files if they are there. Otherwise it knows them by their names.
    ///
    /// # Errors
    ///
    /// If the source has several entry points, and the spec does not say which it means.
    pub fn query(&self, target: &Target, limits: WorkgroupLimits) -> Result<Query, Error> {
        Posed::of_spec(self.clone())?.query(target, limits)
    }

    /// A job with this spec's key and space, that `runner` launches with data of its own. A bundle
    /// from `hwid tune` answers it.
    ///
    /// # Errors
    ///
    /// As for [`Self::query`].
    pub fn job_with<R: Executor>(
        &self,
        target: &Target,
        limits: WorkgroupLimits,
        runner: R,
    ) -> Result<Job<R>, Error> {
        let job = Job::with_query(self.query(target, limits)?, self.space().clone(), runner);
        let mut job = job.with_subject(self.outline().name());
        if let Some(plan) = self.plan().cloned() {
            job = job.rule_out(move |configuration| plan.obstacle(limits, configuration));
        }
        Ok(if self.verifies() { job } else { job.unverified() })
    }

    /// Its `default`, with the first possible value wherever that says nothing.
    ///
    /// # Errors
    ///
    /// If no configuration meets the restrictions, or the size is searched and the spec gives none.
    pub fn default_configuration(&self) -> Result<Configuration, Error> {
        self.outline.default(self.outline.name())
    }

    /// The kernel as its key has it: the source, the entry points, the constants and the options.
    /// Of a program, that is its commands and the files that they read.
    ///
    /// # Errors
    ///
    /// As for [`Self::query`].
    pub fn program(&self) -> Result<Program, Error> {
        match &self.tuned {
            Tuned::Kernel(kernel) => kernel.program(),
            Tuned::Program(commands) => Ok(commands.program(self.outline.name())),
        }
    }
}

impl Kernel {
    pub(super) fn program(&self) -> Result<Program, Error> {
        let mut names = Vec::new();
        for step in &self.plan.steps {
            names.push(self.plan.entries_of(step).map_err(|cause| self.error(cause))?.join("|"));
        }
        // One source may have several sets of variants, which do different jobs. The first of a set
        // stands for it, so that adding another keeps the key and the journal.
        let in_key = |names: &str| names.split('|').next().unwrap_or_default().to_owned();
        let mut program = match &self.plan.steps[..] {
            [_] => self.plan.source.program(&in_key(&names[0])),
            several => {
                let mut program = self.plan.source.program("");
                for (step, name) in several.iter().zip(&names) {
                    program = program.with_step(&in_key(name), &step.written);
                }
                program
            }
        };
        for constant in &self.plan.constants {
            program = program.with_constant(&constant.name, constant.in_key());
        }
        // No constant of a spec has a name with a dot.
        if let Some(preprocess) = &self.preprocess {
            let mut command = FieldHasher::new("hwid/preprocess/v1");
            preprocess.command.add_to(&mut command);
            program = program.with_constant(".preprocess", command.finish());
        }
        if self.files.digest() != InputFiles::default().digest() {
            program = program.with_constant(".inputs", self.files.digest());
        }
        let name = match names.join("+") {
            unknown if unknown.is_empty() => self.plan.source.name(),
            entries => format!("{}:{entries}", self.plan.source.name()),
        };
        Ok(program.with_build_options(&self.build_options).with_name(name))
    }
}
