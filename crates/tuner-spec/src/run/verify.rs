//! Verification against a reference, the same for every API.

use std::time::{Duration, Instant};

use gpu_tuner::{Failure, Runner, Setup, Standard};
use hwid_core::Configuration;
use tuner_cache::Timer;

use super::right_result::RightResult;
use super::{Backend, Outputs, Role, Subject};
use crate::Spec;
use crate::process::announce;

/// No configuration is to blame for a crash or a hang at this stage.
pub(crate) const RUNNING_THE_REFERENCE: &str = "building and running the reference";

/// What gives the right result is launched at least twice, because a data race need not show on
/// every launch. It gets up to so many launches for as long as they are quick.
const MOST_LAUNCHES: u32 = 5;
const TIME_FOR_LAUNCHES: Duration = Duration::from_millis(50);

const ADVICE_WITHOUT_DEFAULT: &str = "if the kernel is right in only some configurations, set \
    `default` to one of them, or give `expect` or a [reference]";
const ADVICE_WITH_DEFAULT: &str = "if it should not, the kernel has a fault";
const ADVICE_ON_PARTIAL_SUMS: &str = "only if a buffer holds partial sums, which rightly differ \
    between configurations, give it `compare = \"sum\"` or `scratch = true`";

/// A runner that compares what a back end computes with the right result.
pub(crate) struct Verifier {
    spec: Spec,
    backend: Box<dyn Backend>,
    default: Option<Configuration>,
    right: RightResult,
    roles: Vec<Role>,
    /// Whether the device has to be opened again before the next build or launch.
    is_lost: bool,
}

impl Verifier {
    pub(crate) fn new(spec: &Spec, backend: impl Backend + 'static) -> Self {
        Self {
            spec: spec.clone(),
            backend: Box::new(backend),
            default: None,
            right: RightResult::default(),
            roles: Vec::new(),
            is_lost: false,
        }
    }

    /// Opens the device and builds `configuration` for the driver's cache, but verifies nothing.
    pub(crate) fn precompile(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.backend.open(Some(configuration))?;
        let result = self.backend.precompile(configuration);
        self.backend.release(configuration);
        result
    }

    /// Builds `subject` if need be, and then does `work`. Each has a whole timeout to itself.
    fn with_build<T>(
        &mut self,
        subject: Subject,
        work: impl FnOnce(&mut dyn Backend) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let [building, running] = match subject {
            Subject::Reference(_) => [RUNNING_THE_REFERENCE; 2],
            _ => ["building", "running"],
        };
        announce(building);
        if self.is_lost {
            self.backend.close();
            let reopened = self.backend.open(self.default.as_ref());
            reopened.map_err(|cause| Failure::Fatal(format!("the device stays lost: {cause}")))?;
        }
        let result = self.backend.build(subject).and_then(|()| {
            announce(running);
            work(&mut *self.backend)
        });
        self.is_lost = matches!(result, Err(Failure::Crashed(_)));
        result
    }

    /// Launches `subject` for the sake of the right result.
    fn run_counted(&mut self, subject: Subject, setup: &mut Setup) -> Result<Outputs, Failure> {
        self.with_build(subject, |backend| {
            let start = Instant::now();
            let outputs = backend.run(subject)?;
            setup.launches += 1;
            setup.launch_time += start.elapsed();
            Ok(outputs)
        })
    }

    /// Takes the result of `subject` for right wherever there is no `expect`, and returns whether
    /// that added any buffer which it changes. `name` is what messages call it.
    fn trust(&mut self, subject: Subject, name: &str, setup: &mut Setup) -> Result<bool, Failure> {
        let named = |failure| match failure {
            Failure::OutOfBounds(cause) => Failure::OutOfBounds(format!("{name}: {cause}")),
            other => other,
        };
        let first = self.run_counted(subject, setup).map_err(named)?;
        if let Some(difference) = self.right.difference(&first) {
            return Err(Failure::WrongResult(format!("{name} fails `expect`: {difference}")));
        }
        let has_added = self.right.adopt(&self.spec, &self.roles, &*self.backend, first)?;

        // The first launch may have been mostly the driver's compiling.
        let deadline = setup.launch_time + TIME_FOR_LAUNCHES;
        for _ in 1..MOST_LAUNCHES {
            let again = self.run_counted(subject, setup).map_err(named)?;
            if let Some(difference) = self.right.difference(&again) {
                return Err(Failure::WrongResult(format!(
                    "{name} disagrees with itself on another run: {difference}; fix the race, \
                     raise `rtol` if its `type` is a float, or set `verify = false`"
                )));
            }
            if setup.launch_time >= deadline {
                break;
            }
        }
        Ok(has_added)
    }

    /// The failure for a right result that proves nothing, which may be the fault of a default that
    /// nobody chose.
    fn refuse_result(&self, cause: String) -> Failure {
        let space = self.spec.space();
        let is_given = self.spec.reference.is_some()
            || self.spec.arguments.iter().any(|argument| argument.expect.is_some());
        let mut message = format!("{cause}, or else set `verify = false`");
        if let Some(first) = &self.default
            && !is_given
            && space.has_params()
            && !space.declares_default()
        {
            message += &format!("; that result is of {first}, so if this is wrong, set `default`");
        }
        Failure::ProvesNothing(message)
    }

    /// The first argument that the kernel can write, and that has no right result yet.
    fn uncovered_output(&self) -> Option<usize> {
        let is_uncovered = |&index: &usize| {
            self.roles[index].is_output
                && self.spec.arguments[index].is_compared()
                && !self.right.covers(index)
        };
        (0..self.roles.len()).find(is_uncovered)
    }

    /// Works out the right result: from `expect`, else the reference, else the default.
    fn find_right_result(&mut self, setup: &mut Setup) -> Result<(), Failure> {
        let mut files = Vec::new();
        for argument in &self.spec.arguments {
            let bytes = argument.expect.as_ref().map(|file| file.read()).transpose();
            files.push(bytes.map_err(Failure::Fatal)?);
        }
        self.right = RightResult::default();
        self.right.adopt(&self.spec, &self.roles, &*self.backend, files)?;

        let default = self.default.clone();
        if self.spec.reference.is_some() {
            let trusted = self.trust(Subject::Reference(default.as_ref()), "the reference", setup);
            return trusted.map(drop).map_err(|failure| match failure {
                Failure::Fatal(_) => failure,
                _ if failure.is_wrong_result() => Failure::Fatal(failure.to_string()),
                _ => Failure::Fatal(format!("the reference cannot run: {failure}")),
            });
        }
        // A default that nobody chose is just one more configuration if `expect` covers everything.
        let space = self.spec.space();
        let is_chosen = space.declares_default() || (default.is_some() && !space.has_params());
        if !is_chosen && self.uncovered_output().is_none() {
            return Ok(());
        }
        if let Some(basis) = default.clone().or(setup.required_size.map(Configuration::from)) {
            let noun = if basis.params.is_empty() { "the default size" } else { "the default" };
            let is_source =
                self.trust(Subject::Tuned(&basis), &format!("{noun} {basis}"), setup)?;
            setup.is_default_verified = default.is_some();
            if is_source && default.is_some() {
                setup.standard = Standard::Default;
            }
        } else if setup.has_automatic_size
            && self.trust(Subject::Automatic, "the driver's choice of size", setup)?
        {
            setup.standard = Standard::Undeclared;
        }
        Ok(())
    }
}

impl Runner for Verifier {
    fn set_up(&mut self, default: Option<&Configuration>) -> Result<Setup, Failure> {
        if std::mem::take(&mut self.is_lost) {
            self.backend.close();
        }
        self.default = default.cloned();
        let mut setup;
        (setup, self.roles) = self.backend.open(default)?;
        setup.l2 = Some(self.spec.l2);
        if !self.spec.verifies {
            return Ok(setup);
        }
        let mut arguments = self.spec.arguments.iter().zip(&self.roles);
        if let Some(index) =
            arguments.position(|(argument, role)| role.is_output && argument.is_incomparable())
        {
            return Err(Failure::Fatal(format!(
                "argument {} can be written, but starts differently in each configuration, so it \
                 cannot be compared; declare it `const`, or set `scratch = true`",
                index + 1
            )));
        }
        self.find_right_result(&mut setup)?;
        if let Some(index) = self.uncovered_output() {
            let remedy = match self.spec.reference {
                Some(_) => "have the reference write it, or give it `expect` or `scratch = true`",
                None => "set `default` or `expect`, or else `verify = false`",
            };
            return Err(Failure::Fatal(format!(
                "argument {} can be written, and there is no result to compare it with; {remedy}",
                index + 1
            )));
        }
        if self.right.is_empty() {
            let cause = "the kernel has no output to verify; set `verify = false`";
            return Err(Failure::Fatal(cause.into()));
        }
        let mut arguments = self.spec.arguments.iter().zip(&self.roles);
        if arguments.clone().any(|(argument, _)| argument.is_scratch)
            && arguments.all(|(argument, role)| argument.is_scratch || !role.is_output)
        {
            let cause = "every output is `scratch`, so nothing can be compared; give partial sums `compare = \"sum\"`, \
 or else set `verify = false`";
            return Err(Failure::Fatal(cause.into()));
        }
        setup.notes.extend(
            self.right
                .check_proves_something(&self.spec, &self.roles)
                .map_err(|cause| self.refuse_result(cause))?,
        );
        setup.notes.extend(self.spec.note_on_few_values());
        let is_declared = setup.standard == Standard::Given || self.spec.space().declares_default();
        let advice = if is_declared { ADVICE_WITH_DEFAULT } else { ADVICE_WITHOUT_DEFAULT };
        setup.advice = Some(format!("{advice}; {ADVICE_ON_PARTIAL_SUMS}"));
        Ok(setup)
    }

    fn build(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.with_build(Subject::Tuned(configuration), |_| Ok(()))
    }

    fn build_ahead(&mut self, upcoming: &[Configuration]) {
        self.backend.build_ahead(upcoming);
    }

    fn release(&mut self, configuration: &Configuration) {
        self.backend.release(configuration);
    }

    fn workgroup_memory(&self, configuration: &Configuration) -> Option<u32> {
        self.backend.workgroup_memory(configuration)
    }

    fn verifies(&self) -> bool {
        self.spec.verifies
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        if !self.spec.verifies {
            return self.time(configuration, 1, Timer::Wall).map(drop);
        }
        let subject = Subject::Tuned(configuration);
        let outputs = self.with_build(subject, |backend| backend.run(subject))?;
        match self.right.difference(&outputs) {
            Some(difference) => Err(Failure::WrongResult(difference)),
            None => Ok(()),
        }
    }

    fn time(
        &mut self,
        configuration: &Configuration,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        let subject = Subject::Tuned(configuration);
        self.with_build(subject, |backend| backend.time(subject, repeats, timer))
    }

    fn time_automatic(&mut self, repeats: u32, timer: Timer) -> Result<Duration, Failure> {
        let subject = Subject::Automatic;
        self.with_build(subject, |backend| backend.time(subject, repeats, timer))
    }
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU8, Ordering};

    use hwid_core::WorkgroupSize;

    use super::*;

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

        fn close(&mut self) {
            self.closings.fetch_add(1, Ordering::Relaxed);
        }

        fn build(&mut self, _: Subject) -> Result<(), Failure> {
            Ok(())
        }

        fn build_ahead(&mut self, _: &[Configuration]) {}

        fn release(&mut self, _: &Configuration) {}

        fn initial_contents(&self, _: usize) -> Result<Cow<'_, [u8]>, Failure> {
            Ok(vec![99].into())
        }

        fn run(&mut self, subject: Subject) -> Result<Outputs, Failure> {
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
        let text = "source = 'k.cl'\nsize = [2]\n[[arg]]\ntype = 'u8'\nlen = 1";
        Verifier::new(&Spec::parse(text, "k.toml", &[("k.cl", "")]).unwrap(), backend)
    }

    #[test]
    fn a_default_that_disagrees_with_itself_is_an_error() {
        let mut drifting = verifier(Fake { drift: 1, ..Fake::default() });
        let error = drifting.set_up(Some(&size(1))).unwrap_err().to_string();
        assert!(
            error.contains("disagrees with itself") && error.contains("element 0 is 2, not 1"),
            "{error}"
        );
    }

    #[test]
    fn a_lost_device_is_opened_again_once() {
        let closings = Arc::new(AtomicU8::new(0));
        let mut runner = verifier(Fake { closings: closings.clone(), ..Fake::default() });
        runner.set_up(Some(&size(1))).unwrap();
        assert_eq!(runner.check(&size(2)), Err(Failure::Crashed("lost".into())));
        assert_eq!([runner.check(&size(1)), runner.check(&size(1))], [Ok(()), Ok(())]);
        assert_eq!(closings.load(Ordering::Relaxed), 1);
    }
}
