//! Verification against a reference, the same for every API.

use std::time::Duration;

use tuner_cache::{Timer, WorkgroupSize};

use super::Spec;
use crate::{Failure, Runner, Setup};

/// The contents of each argument that the kernel can write. `None` for the others.
pub(crate) type Outputs = Vec<Option<Vec<u8>>>;

/// What a kernel's declaration says of one argument.
#[derive(Clone, Copy, Default)]
pub(crate) struct Role {
    pub is_output: bool,
    /// Whether it may hold several types. Integers would pass for tiny floats, so it compares
    /// exactly.
    pub is_mixed: bool,
}

/// Runs a spec's kernel on one API. A size of `None` is the driver's choice.
pub(crate) trait Backend {
    /// Builds the kernel and its buffers. `initial` makes an argument's bytes.
    fn open(
        &mut self,
        spec: &Spec,
        default: Option<WorkgroupSize>,
        initial: &dyn Fn(usize) -> Result<Vec<u8>, String>,
    ) -> Result<(Setup, Vec<Role>), String>;

    /// Launches once from the initial contents.
    fn run(&mut self, size: Option<WorkgroupSize>) -> Result<Outputs, Failure>;

    fn time(
        &mut self,
        size: Option<WorkgroupSize>,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure>;
}

pub(super) struct SpecRunner<B> {
    spec: Spec,
    default: Option<WorkgroupSize>,
    backend: B,
    reference: Outputs,
    roles: Vec<Role>,
}

impl<B: Backend> SpecRunner<B> {
    pub(super) fn new(spec: Spec, default: Option<WorkgroupSize>, backend: B) -> Self {
        Self { spec, default, backend, reference: Vec::new(), roles: Vec::new() }
    }

    fn difference(&self, found: &Outputs, expected: &Outputs) -> Option<String> {
        self.spec.arguments.iter().zip(found.iter().zip(expected)).enumerate().find_map(
            |(index, (argument, (found, expected)))| {
                let tolerance = Some(argument.tolerance).filter(|_| !self.roles[index].is_mixed);
                let difference =
                    argument.element.difference(found.as_ref()?, expected.as_ref()?, tolerance)?;
                Some(format!("argument {}: {difference}", index + 1))
            },
        )
    }

    /// Runs the default twice, and takes its result wherever there is no `expect`.
    fn trust_default(&mut self) -> Result<(), String> {
        let default = self.default.map_or("the driver's choice of size".into(), |size| {
            format!("the default size {size}")
        });
        let mut run = || {
            self.backend
                .run(self.default)
                .map_err(|failure| format!("{default} cannot run: {failure}"))
        };
        let (first, second) = (run()?, run()?);
        if let Some(difference) = self.difference(&first, &self.reference) {
            return Err(format!("{default} fails `expect`: {difference}"));
        }
        if let Some(difference) = self.difference(&second, &first) {
            return Err(format!(
                "{default} disagrees with itself on a second run: {difference}; fix the race, raise `rtol`, or set `verify = false`"
            ));
        }
        for (reference, result) in self.reference.iter_mut().zip(first) {
            *reference = reference.take().or(result);
        }
        Ok(())
    }
}

impl<B: Backend> Runner for SpecRunner<B> {
    fn set_up(&mut self) -> Result<Setup, String> {
        let arguments = &self.spec.arguments;
        let shortest = arguments
            .iter()
            .filter(|argument| argument.is_buffer())
            .map(|argument| argument.len)
            .min();
        let initial = |index: usize| {
            let bytes = arguments[index].initial(index as u64 + 1, shortest.unwrap_or(1));
            bytes.map_err(|cause| format!("argument {}: {cause}", index + 1))
        };
        let mut setup;
        (setup, self.roles) = self.backend.open(&self.spec, self.default, &initial)?;
        if !self.spec.verifies {
            return Ok(setup);
        }
        let expected = arguments
            .iter()
            .map(|argument| argument.expect.as_ref().map(|file| argument.read(file)).transpose());
        self.reference = expected.collect::<Result<_, _>>()?;
        self.default = self.default.or(setup.required_size);
        if self.default.is_some() || setup.has_automatic_size {
            self.trust_default()?;
            setup.launches += 2;
        }
        if let Some(index) = self
            .roles
            .iter()
            .zip(&self.reference)
            .position(|(role, reference)| role.is_output && reference.is_none())
        {
            let remedy = "set `default` or `expect`, or else `verify = false`";
            return Err(format!(
                "argument {} can be written, and there is no result to compare it with; {remedy}",
                index + 1
            ));
        }
        if self.reference.iter().all(Option::is_none) {
            return Err("the kernel has no output to verify; set `verify = false`".into());
        }
        Ok(setup)
    }

    fn check(&mut self, size: WorkgroupSize) -> Result<(), Failure> {
        let outputs = self.backend.run(Some(size))?;
        self.difference(&outputs, &self.reference)
            .map_or(Ok(()), |difference| Err(Failure::WrongResult(difference)))
    }

    fn verifies(&self) -> bool {
        self.spec.verifies
    }

    fn time(
        &mut self,
        size: WorkgroupSize,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        self.backend.time(Some(size), repeats, timer)
    }

    fn time_automatic(&mut self, repeats: u32, timer: Timer) -> Result<Duration, Failure> {
        self.backend.time(None, repeats, timer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A kernel whose one output byte counts its launches.
    struct Drifting(u8);

    impl Backend for Drifting {
        fn open(
            &mut self,
            _: &Spec,
            _: Option<WorkgroupSize>,
            _: &dyn Fn(usize) -> Result<Vec<u8>, String>,
        ) -> Result<(Setup, Vec<Role>), String> {
            Ok((Setup::default(), vec![Role { is_output: true, is_mixed: false }]))
        }

        fn run(&mut self, _: Option<WorkgroupSize>) -> Result<Outputs, Failure> {
            self.0 += 1;
            Ok(vec![Some(vec![self.0])])
        }

        fn time(
            &mut self,
            _: Option<WorkgroupSize>,
            _: u32,
            _: Timer,
        ) -> Result<Duration, Failure> {
            Err(Failure::BadClock)
        }
    }

    #[test]
    fn a_default_that_disagrees_with_itself_is_an_error() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("k.cl"), "").unwrap();
        std::fs::write(
            dir.path().join("k.toml"),
            "source = 'k.cl'\nsize = [1]\n[[arg]]\ntype = 'u8'\nlen = 1",
        )
        .unwrap();
        let spec = Spec::load(dir.path().join("k.toml")).unwrap();
        let error =
            SpecRunner::new(spec, WorkgroupSize::new([1; 3]), Drifting(0)).set_up().unwrap_err();
        assert!(
            error.contains("disagrees with itself") && error.contains("element 0 is 2, not 1"),
            "{error}"
        );
    }
}
