//! Verification against a reference, the same for every API.

mod launching;
mod other;
mod usual;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::compare::RightResult;
use hwid_core::Configuration;
use other::Lesson;
use tuner_cache::Timer;
use tuner_engine::{Depth, Failure, Reply, Setup, Standard, Task, Verification};

use super::right_result::{check_suits_kernel, doubts};
use super::{Backend, Errand, Findings, Lab, Outputs, Outside, Role, Subject};
use crate::plan::{Language, Plan};
use crate::run::{DataSet, Integers};

/// No configuration is to blame for a crash or a hang at this stage.
pub const RUNNING_THE_REFERENCE: &str = "building and running the reference";

const ADVICE_WITHOUT_DEFAULT: &str = "if the kernel is right in only some configurations, set \
    `default` to one of them, or give `expect` or a [reference]";
const ADVICE_WITH_DEFAULT: &str = "if it should not, the kernel has a fault";
const ADVICE_ON_PARTIAL_SUMS: &str = "only if a buffer holds partial sums, which rightly differ \
    between configurations, give it `compare = \"sum\"` or `scratch = true`";

/// A lab that compares what a back end computes with the right result.
pub struct Verifier {
    plan: Plan,
    backend: Box<dyn Backend>,
    default: Option<Configuration>,
    /// `None` if `expect` alone gives the right result.
    basis: Option<Basis>,
    /// Whether that was seen to go round its loops very often on the usual data.
    usually_loops_long: bool,
    /// The right result on the usual data, and those on other data.
    right: RightResult,
    lessons: HashMap<DataSet, Arc<Lesson>>,
    /// The configurations whose watched copy has passed.
    watched: HashSet<Configuration>,
    integers: Integers,
    roles: Vec<Role>,
    /// Whether the device has to be opened again before the next build or launch.
    is_lost: bool,
}

/// The kernel that gives the right result.
#[derive(Clone)]
enum Basis {
    Tuned(Configuration),
    Automatic,
    Reference(Option<Configuration>),
}

impl Basis {
    fn subject(&self) -> Subject<'_> {
        match self {
            Self::Tuned(configuration) => Subject::Tuned(configuration),
            Self::Automatic => Subject::Automatic,
            Self::Reference(default) => Subject::Reference(default.as_ref()),
        }
    }
}

impl Verifier {
    pub(crate) fn new(plan: &Plan, backend: impl Backend + 'static) -> Self {
        Self {
            plan: plan.clone(),
            backend: Box::new(backend),
            default: None,
            basis: None,
            usually_loops_long: false,
            right: RightResult::new(plan.labels()),
            lessons: HashMap::new(),
            watched: HashSet::new(),
            integers: Integers::default(),
            roles: Vec::new(),
            is_lost: false,
        }
    }

    fn precompile(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.backend.open(Some(configuration))?;
        let result = self.backend.precompile(configuration);
        self.backend.release(configuration);
        result
    }

    /// The failure for a right result that proves nothing, which may be the fault of a default that
    /// nobody chose.
    fn refuse_result(&self, cause: String) -> Failure {
        let space = &self.plan.space;
        let mut message = format!("{cause}, or else set `verify = false`");
        if let Some(first) = &self.default
            && !self.plan.has_given_result()
            && space.has_params()
            && !space.declares_default()
        {
            message += &format!("; that result is of {first}, so if this is wrong, set `default`");
        }
        Failure::ProvesNothing(message)
    }
}

impl Lab for Verifier {
    fn carry_out(&mut self, errand: &Errand) -> Result<Findings, Failure> {
        match errand {
            Errand::Task(task) => return self.execute(task).map(Findings::Reply),
            Errand::SetUp { default, integers } => {
                return Ok(Findings::Reply(Reply::SetUp(
                    self.set_up(default.as_ref(), *integers)?,
                )));
            }
            Errand::ReadTypes(configuration) => {
                let kernels = self.backend.interfaces(configuration)?;
                return self.plan.types_in(&kernels).map(Findings::Types).map_err(Failure::Fatal);
            }
            Errand::ArgumentsRead => {
                let is_read = |&position: &usize| !self.roles[position].is_only_written;
                return Ok(Findings::Positions((0..self.roles.len()).filter(is_read).collect()));
            }
            Errand::Appraise(sets) => return self.appraise(sets).map(Findings::Notes),
            Errand::TryData(set) => self.try_data(set)?,
            Errand::CheckOn(configuration, sets) => self.check_on(configuration, sets)?,
            Errand::Precompile(configuration) => self.precompile(configuration)?,
        }
        Ok(Findings::NOTHING)
    }
}

impl Verifier {
    fn execute(&mut self, task: &Task) -> Result<Reply, Failure> {
        match task {
            Task::Build(configuration) => {
                self.with_build(Subject::Tuned(configuration), None, |_| Ok(()))?;
                let workgroup_memory = self.backend.workgroup_memory(configuration);
                return Ok(Reply::Built { workgroup_memory });
            }
            Task::Sample { configuration, repeats, timer } => {
                return self.sample(Subject::Tuned(configuration), *repeats, *timer);
            }
            Task::SampleAutomatic { repeats, timer } => {
                return self.sample(Subject::Automatic, *repeats, *timer);
            }
            Task::BuildAhead(upcoming) => self.backend.build_ahead(upcoming),
            Task::Release(configuration) => self.backend.release(configuration),
            Task::Check(configuration, Depth::Usual) => self.check(configuration)?,
            Task::Check(_, Depth::Further) | Task::SetUp { .. } | Task::Stop => {
                return Err(Failure::Fatal(format!("{task:?} has an errand of its own")));
            }
        }
        Ok(Reply::Nothing)
    }

    fn sample(&mut self, subject: Subject, repeats: u32, timer: Timer) -> Result<Reply, Failure> {
        let time =
            self.with_build(subject, None, |backend| backend.time(subject, repeats, timer))?;
        Ok(Reply::of_time(time, repeats))
    }

    fn try_data(&mut self, set: &DataSet) -> Result<(), Failure> {
        if set.patterns.iter().any(|(_, pattern)| pattern.is_far()) {
            return self.survive(set);
        }
        self.learn(set).map(drop)
    }

    fn appraise(&mut self, sets: &[DataSet]) -> Result<Vec<String>, Failure> {
        self.lessons.retain(|set, _| sets.contains(set));
        let mut doubts = doubts(&self.plan, &self.roles, &self.right);
        for set in sets {
            if !doubts.is_empty()
                && let Ok(lesson) = self.learn(set)
            {
                doubts.retain(|doubt| !doubt.is_dispelled_by(&lesson.right, &self.right));
            }
        }
        let notes = doubts.into_iter().map(|doubt| doubt.in_words(&self.right));
        notes.collect::<Result<_, _>>().map_err(|cause| self.refuse_result(cause))
    }

    fn check_on(&mut self, configuration: &Configuration, sets: &[DataSet]) -> Result<(), Failure> {
        let subject = Subject::Tuned(configuration);
        // Every set is run with other numbers outside the buffers, so one set covers those too.
        let mut usual = Outputs::new();
        if sets.is_empty() || sets.iter().any(DataSet::changes_only_an_end) {
            usual = self.run(subject, Outside::Other(0))?;
            self.check_ignores_outside(subject, &usual)?;
        }
        sets.iter().try_for_each(|set| self.compare_on(subject, set, &usual))
    }

    fn set_up(
        &mut self,
        default: Option<&Configuration>,
        integers: Integers,
    ) -> Result<Setup, Failure> {
        if integers != self.integers {
            self.integers = integers;
            self.backend.choose_integers(integers);
        }
        if std::mem::take(&mut self.is_lost) {
            self.backend.close();
        }
        self.default = default.cloned();
        self.basis = None;
        self.lessons.clear();
        self.watched.clear();
        let mut setup;
        (setup, self.roles) = self.backend.open(default)?;
        if self.plan.verifies {
            setup.verification = self.find_verification(&setup)?;
        }
        Ok(setup)
    }

    /// Finds the right result on the device that has this `setup`, and makes sure that it covers all.
    fn find_verification(&mut self, setup: &Setup) -> Result<Verification, Failure> {
        let mut arguments = self.plan.arguments.iter().zip(&self.roles);
        if let Some(index) =
            arguments.position(|(argument, role)| role.is_output && argument.is_incomparable())
        {
            return Err(Failure::Fatal(format!(
                "{} can be written, but starts differently in each configuration, so it \
                 cannot be compared; declare it `const`, or set `scratch = true`",
                self.plan.label_of(index)
            )));
        }
        let mut found = Verification::default();
        self.find_right_result(setup, &mut found)?;
        if let Some(index) = self.uncovered_output() {
            let remedy = match self.plan.reference {
                Some(_) => "have the reference write it, or give it `expect` or `scratch = true`",
                None => "set `default` or `expect`, or else `verify = false`",
            };
            return Err(Failure::Fatal(format!(
                "{} can be written, and there is no result to compare it with; {remedy}",
                self.plan.label_of(index)
            )));
        }
        if self.right.iter().next().is_none() {
            let cause = "the kernel has no output to verify; set `verify = false`";
            return Err(Failure::Fatal(cause.into()));
        }
        let mut arguments = self.plan.arguments.iter().zip(&self.roles);
        if arguments.clone().any(|(argument, _)| argument.is_scratch)
            && arguments.all(|(argument, role)| argument.is_scratch || !role.is_output)
        {
            let cause = "every output is `scratch`, so nothing can be compared; give partial sums \
                         `compare = \"sum\"`, or else set `verify = false`";
            return Err(Failure::Fatal(cause.into()));
        }
        let notes = check_suits_kernel(&self.plan, &self.right);
        found.notes = notes.map_err(|cause| self.refuse_result(cause))?;
        let is_declared = found.standard == Standard::Given || self.plan.space.declares_default();
        let advice = if is_declared { ADVICE_WITH_DEFAULT } else { ADVICE_WITHOUT_DEFAULT };
        found.advice = Some(format!("{advice}; {ADVICE_ON_PARTIAL_SUMS}"));
        Ok(found)
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        let subject = Subject::Tuned(configuration);
        // In WGSL only the watched copy shows a stray write. That explains a wrong result, so it is first.
        if self.plan.language() != Language::Wgsl || self.watched.contains(configuration) {
            return self.compare(subject);
        }
        let with_other_outside = self.run(subject, Outside::Other(0))?;
        self.compare(subject)?;
        self.check_ignores_outside(subject, &with_other_outside)?;
        self.watched.insert(configuration.clone());
        Ok(())
    }
}

impl std::fmt::Debug for Verifier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Verifier").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;
    use std::sync::atomic::{AtomicU8, Ordering};
    use std::time::Duration;

    use hwid_core::WorkgroupSize;

    use super::*;
    use crate::plan::{Argument, Contents, Element, Interface};
    use crate::run::{Pattern, Substitutes};

    /// A kernel with one output byte, which loses its device at the size 2.
    #[derive(Default)]
    struct Fake {
        output: u8,
        /// How much the output grows with each launch.
        drift: u8,
        closings: Arc<AtomicU8>,
    }

    impl Backend for Fake {
        fn open(&mut self, _: Option<&Configuration>) -> Result<(Setup, Vec<Role>), Failure> {
            Ok((Setup::default(), vec![Role { is_output: true, ..Role::default() }]))
        }

        fn interfaces(&mut self, _: &Configuration) -> Result<Vec<Interface>, Failure> {
            Ok(Vec::new())
        }

        fn close(&mut self) {
            self.closings.fetch_add(1, Ordering::Relaxed);
        }

        fn choose_integers(&mut self, _: Integers) {}

        fn build(&mut self, _: Subject) -> Result<(), Failure> {
            Ok(())
        }

        fn build_ahead(&mut self, _: &[Configuration]) {}

        fn release(&mut self, _: &Configuration) {}

        fn initial_contents(&self, _: usize) -> Result<Cow<'_, [u8]>, Failure> {
            Ok(vec![99].into())
        }

        fn run(
            &mut self,
            subject: Subject,
            _: &Substitutes,
            _: Outside,
        ) -> Result<Outputs, Failure> {
            if matches!(subject, Subject::Tuned(configuration) if *configuration == size(2)) {
                return Err(Failure::Crashed("lost".into()));
            }
            self.output += self.drift;
            Ok(vec![Some(vec![self.output])])
        }

        fn time(&mut self, _: Subject, _: u32, _: Timer) -> Result<Duration, Failure> {
            Err(Failure::BadClock)
        }
    }

    fn size(x: u32) -> Configuration {
        WorkgroupSize::new([x, 1, 1]).unwrap().into()
    }

    fn verifier(backend: Fake) -> Verifier {
        let arguments = vec![Argument::new(Element::U8, Contents::Random(None), 1)];
        let plain = Plan::of_kernel(Language::OpenCL, "").unwrap();
        Verifier::new(&Plan { arguments, verifies: true, ..plain }, backend)
    }

    #[test]
    fn a_default_that_disagrees_with_itself_is_an_error() {
        let mut drifting = verifier(Fake { drift: 1, ..Fake::default() });
        let error = drifting.set_up(Some(&size(1)), Integers::Indices).unwrap_err().to_string();
        assert!(
            error.contains("disagrees with itself") && error.contains("element 0 is 3, not 2"),
            "{error}"
        );
    }

    #[test]
    fn a_set_of_data_is_not_passed_over_if_its_right_result_is_lost() {
        let mut verifier = verifier(Fake::default());
        verifier.set_up(Some(&size(1)), Integers::Indices).unwrap();
        // From now on the kernel that gives the right result fails.
        verifier.basis = Some(Basis::Tuned(size(2)));
        let set = DataSet { patterns: vec![(0, Pattern::Large)], is_cautious: true };
        let failure = verifier.check_on(&size(4), &[set]).unwrap_err();
        assert!(matches!(&failure, Failure::Fatal(cause) if cause.contains("not a second time")));
    }

    #[test]
    fn a_lost_device_is_opened_again_once() {
        let closings = Arc::new(AtomicU8::new(0));
        let mut runner = verifier(Fake { closings: closings.clone(), ..Fake::default() });
        runner.set_up(Some(&size(1)), Integers::Indices).unwrap();
        assert_eq!(runner.check(&size(2)), Err(Failure::Crashed("lost".into())));
        assert_eq!([runner.check(&size(1)), runner.check(&size(1))], [Ok(()), Ok(())]);
        assert_eq!(closings.load(Ordering::Relaxed), 1);
    }
}
