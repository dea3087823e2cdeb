use std::fmt;
use std::hint::black_box;
use std::time::{Duration, Instant};

use tuner_cache::{Configuration, Timer};

use crate::repeating::check_repeatable;
use crate::{Failure, Runner, Setup, Standard, WarmUp};

/// Times a closure by the wall clock: a loop on the CPU, or a call into a library.
///
/// The closure does the work once and returns its output, which is what gets verified. The crate's
/// front page has an example.
#[must_use]
pub struct FnRunner<'a, Output> {
    work: Box<dyn FnMut(&Configuration) -> Output + Send + 'a>,
    output_check: OutputCheck<'a, Output>,
    warm_up: WarmUp,
}

type Verify<'a, Output> = Box<dyn FnMut(&Output) -> Result<(), String> + Send + 'a>;

enum OutputCheck<'a, Output> {
    None,
    Closure(Verify<'a, Output>),
    /// The reference is there once the runner is set up.
    AgainstDefault {
        are_equal: fn(&Output, &Output) -> bool,
        reference: Option<Output>,
    },
}

impl<'a, Output> FnRunner<'a, Output> {
    /// A runner that has no check yet. Give it one, or else make its job
    /// [`unverified`](crate::Job::unverified).
    pub fn new(work: impl FnMut(&Configuration) -> Output + Send + 'a) -> Self {
        Self { work: Box::new(work), output_check: OutputCheck::None, warm_up: WarmUp::Launch }
    }

    /// Lets a configuration win only if `verify` accepts its output. An error says what is wrong.
    pub fn with_verify(
        self,
        verify: impl FnMut(&Output) -> Result<(), String> + Send + 'a,
    ) -> Self {
        Self { output_check: OutputCheck::Closure(Box::new(verify)), ..self }
    }

    /// Lets a configuration win only if its output equals that of the default configuration. If
    /// the space declares no default, most configurations must agree with the first.
    pub fn compare_with_default(self) -> Self
    where
        Output: PartialEq,
    {
        let output_check = OutputCheck::AgainstDefault { are_equal: Output::eq, reference: None };
        Self { output_check, ..self }
    }

    /// Times the very first call of each configuration too, so that a slow one costs one call and
    /// not two. Use it only if no first call compiles or loads anything.
    pub fn without_warm_up(self) -> Self {
        Self { warm_up: WarmUp::None, ..self }
    }
}

impl<Output> Runner for FnRunner<'_, Output> {
    fn set_up(&mut self, default: Option<&Configuration>) -> Result<Setup, Failure> {
        let mut setup = Setup::default();
        setup.warm_up = self.warm_up;
        if let OutputCheck::AgainstDefault { are_equal, reference } = &mut self.output_check {
            let Some(default) = default else {
                return Err(Failure::Fatal("there is no default to compare with".into()));
            };
            let found = &mut setup.verification;
            let start = Instant::now();
            let output = (self.work)(default);
            found.launches = 1;
            found.time = start.elapsed();
            check_repeatable(&format!("the default {default}"), found, || {
                let is_same = are_equal(&output, &(self.work)(default));
                Ok((!is_same).then(|| "its outputs are not equal".into()))
            })?;
            *reference = Some(output);
            found.is_default_verified = true;
            found.standard = Standard::Default;
        }
        Ok(setup)
    }

    fn time(
        &mut self,
        configuration: &Configuration,
        repeats: u32,
        _: Timer,
    ) -> Result<Duration, Failure> {
        let start = Instant::now();
        for _ in 0..repeats {
            black_box((self.work)(black_box(configuration)));
        }
        Ok(start.elapsed())
    }

    fn verifies(&self) -> bool {
        !matches!(self.output_check, OutputCheck::None)
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        let output = (self.work)(configuration);
        match &mut self.output_check {
            OutputCheck::None => Ok(()),
            OutputCheck::Closure(verify) => verify(&output).map_err(Failure::WrongResult),
            OutputCheck::AgainstDefault { are_equal, reference } => {
                if reference.as_ref().is_some_and(|reference| are_equal(&output, reference)) {
                    return Ok(());
                }
                Err(Failure::WrongResult("its output differs from that of the default".into()))
            }
        }
    }
}

impl<Output> fmt::Debug for FnRunner<'_, Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FnRunner").field("warm_up", &self.warm_up).finish_non_exhaustive()
    }
}
