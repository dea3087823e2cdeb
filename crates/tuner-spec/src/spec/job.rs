//! Files a spec's job under its key and its checks.

use gpu_tuner::engine::Scores;
use gpu_tuner::plan::Plan;
use gpu_tuner::run::{Containment, Facts, Lab, Limits, Refusal, Verifier};
use gpu_tuner::{Error, Executor, Job, PlanExecutor};
use hwid_core::{Digest, FieldHasher, Target, WorkgroupLimits};

use super::checks::Digests;
use super::commands::Commands;
use super::family::family;
use super::{Kernel, Spec, Verify, wgsl};
use crate::completion::Completion;

impl Spec {
    /// A job for this spec's `commands`, which `executor` runs on `target`.
    pub(crate) fn program_job<R: Executor>(
        &self,
        commands: &Commands,
        target: &Target,
        executor: R,
    ) -> Result<Job<R>, Error> {
        let (program, space) = (self.program()?, self.space());
        let (family, _) = family(&self.snapshot, space, &program, None)?;
        let digests = commands.digests(space);
        let job = Job::new(target, WorkgroupLimits::NONE, program, space.clone(), executor)
            .with_subject(self.outline().name())
            .with_checks(digests.checks)
            .with_family(family)
            .with_inputs(commands.inputs())
            .with_journal_conditions(digests.conditions)
            .with_notes(self.notes())
            .with_brief(|brief| {
                // A GPU falls idle between two runs whatever is done, and a process's time is coarse.
                brief.is_gpu = false;
                brief.has_given_result =
                    commands.verify == Verify::Exit && commands.output.is_none();
                match &commands.metric {
                    None => {}
                    Some(time) if time.nanoseconds().is_some() => {
                        brief.scores = Scores::ReportedTimes
                    }
                    Some(other) => {
                        (brief.scores, brief.metric) =
                            (Scores::Metric, Some(other.meaning.clone()));
                    }
                }
            });
        Ok(if self.verifies() { job } else { job.unverified() })
    }
}

impl Kernel {
    /// A job that `lab` runs on the device of `facts`. `printed` stands for the output of `preprocess`,
    /// if that has run.
    pub(crate) fn job(
        &self,
        facts: &Facts,
        lab: impl Lab + 'static,
        containment: Option<Containment>,
        printed: Option<Digest>,
    ) -> Result<Job<PlanExecutor>, Error> {
        let program = self.program()?.with_build_options(&facts.driver_options);
        let (family, rules) = family(&self.snapshot, self.space(), &program, Some(&self.plan))?;
        let mut notes = self.notes();
        if let Some(size) = facts.declared_size
            && wgsl::starts_from_own_size(&self.plan)
            && self.space().allows_size(size)
            && rules.own_size != Some(size)
        {
            notes.push(format!(
                "only a compiler can tell that the shader's own size is {size}, so give that as \
                 `default` for `choose` and `ship` to go by"
            ));
        }
        let job = self.plan.job(facts, program, lab, containment)?;
        let mut digests = self.digests_on(facts)?;
        if let Some(printed) = printed {
            // The trials of another source say nothing of this one.
            let mut hasher = FieldHasher::new("hwid/conditions/printed");
            hasher.bytes(digests.conditions.as_bytes()).bytes(printed.as_bytes());
            digests.conditions = hasher.finish();
        }
        Ok(job
            .with_printed(printed)
            .with_checks(digests.checks)
            .with_family(family)
            .with_inputs(self.inputs().map_err(|cause| self.error(cause))?)
            .with_journal_conditions(digests.conditions)
            .with_notes(notes))
    }

    /// A job that runs in this process, on what an API makes of a plan with `prepare`.
    pub(crate) fn job_here(
        &self,
        prepare: impl Fn(&Plan) -> Result<(Facts, Verifier), Refusal> + Send + 'static,
    ) -> Result<Job<PlanExecutor>, Error> {
        let open = move |kernel: &Self| {
            prepare(&kernel.plan).map_err(|refusal| refusal.about(&kernel.plan))
        };
        let mut completion = Completion::new(self, None);
        let (facts, verifier) = completion.open_first(&open)?;
        let printed = completion.digest_of_printed();
        let lab = completion.into_lab(verifier, move |kernel| Ok(open(kernel)?.1));
        self.job(&facts, lab, None, printed)
    }

    /// The spec's digests, and what they depend on where it runs.
    fn digests_on(&self, facts: &Facts) -> Result<Digests, Error> {
        let mut digests = self.digests().map_err(|cause| self.error(cause))?;
        if facts.wanted_limits == Limits::WebGpu {
            // What failed to build within these limits may build within others.
            let mut hasher = FieldHasher::new("hwid/conditions/webgpu");
            digests.conditions = hasher.bytes(digests.conditions.as_bytes()).finish();
        }
        if let Some(compiler) = &facts.compiler {
            // Another compiler makes other code, as another driver does.
            for digest in [&mut digests.checks, &mut digests.conditions] {
                let mut hasher = FieldHasher::new("hwid/compiler/v1");
                *digest = hasher.bytes(digest.as_bytes()).bytes(compiler).finish();
            }
        }
        Ok(digests)
    }
}
