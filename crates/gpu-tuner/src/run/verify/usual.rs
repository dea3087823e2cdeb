//! The right result on the data that is timed, and comparing with it.

use std::time::Instant;

use crate::compare::{Evidence, Expected, RightResult};
use crate::repeating::check_repeatable;
use crate::{Failure, Setup, Standard, Verification};
use hwid_core::Configuration;
use tuner_space::Space;

use super::{Basis, Verifier};
use crate::run::right_result::comparison;
use crate::run::{Outputs, Outside, Subject};

/// One other number may act just like the usual one, as where it is only compared with a constant. So a
/// kernel that is seen to read outside its buffers gets so many.
const TURNS_OUTSIDE: u32 = 8;

/// Whether `default` is what the space declares, or the one size of a kernel without parameters.
fn is_chosen(space: &Space, default: &Configuration) -> bool {
    if !space.declares_default() {
        return !space.has_params();
    }
    space.default_size().is_none_or(|size| size == default.workgroup_size)
        && space
            .default_params()
            .iter()
            .all(|(name, value)| default.params.get(name) == Some(value))
}

impl Verifier {
    /// Works out the right result: from `expect`, else the reference, else the default.
    pub(super) fn find_right_result(
        &mut self,
        setup: &Setup,
        found: &mut Verification,
    ) -> Result<(), Failure> {
        let mut files = Vec::new();
        for argument in &self.plan.arguments {
            let bytes = argument.expect.as_ref().map(|file| file.numbers()).transpose();
            files.push(bytes.map_err(Failure::Fatal)?);
        }
        self.right = RightResult::new(self.plan.labels());
        self.adopt(files)?;

        let default = self.default.clone();
        if self.plan.reference.is_some() {
            let trusted = self.trust(Basis::Reference(default.clone()), "the reference", found);
            // It has the default's parameters, so it may fail just because the default does.
            if let (Err(Failure::Failed(_)), Some(default)) = (&trusted, &default)
                && let Err(own @ Failure::Failed(_)) =
                    self.run(Subject::Tuned(default), Outside::Usual)
            {
                return Err(own);
            }
            return trusted.map(drop).map_err(|failure| match failure {
                Failure::Fatal(_) => failure,
                _ if failure.is_wrong_result() => Failure::Fatal(failure.to_string()),
                _ => Failure::Fatal(format!("the reference cannot run: {failure}")),
            });
        }
        // A default that nobody chose is just one more configuration if `expect` covers everything.
        let is_chosen =
            default.as_ref().is_some_and(|default| is_chosen(&self.plan.space, default));
        if !is_chosen && self.uncovered_output().is_none() {
            return Ok(());
        }
        if let Some(basis) = default.clone().or(setup.required_size.map(Configuration::from)) {
            let noun = if basis.params.is_empty() { "the default size" } else { "the default" };
            let name = format!("{noun} {basis}");
            let is_source = self.trust(Basis::Tuned(basis), &name, found)?;
            found.is_default_verified = default.is_some();
            if is_source && default.is_some() {
                found.standard = Standard::Default;
            }
        } else if setup.has_automatic_size
            && self.trust(Basis::Automatic, "the driver's choice of size", found)?
        {
            found.standard = Standard::Undeclared;
        }
        Ok(())
    }

    /// The first argument that the kernel can write, and that has no right result yet.
    pub(super) fn uncovered_output(&self) -> Option<usize> {
        let is_uncovered = |&index: &usize| {
            self.roles[index].is_output
                && self.plan.arguments[index].is_compared()
                && self.right.get(index).is_none()
        };
        (0..self.roles.len()).find(is_uncovered)
    }

    /// Launches `subject` as it is timed, and compares.
    pub(super) fn compare(&mut self, subject: Subject) -> Result<(), Failure> {
        let outputs = self.run(subject, Outside::Usual)?;
        match self.right.difference(&outputs) {
            Some(difference) => Err(Failure::WrongResult(difference)),
            None => Ok(()),
        }
    }

    /// Fails if `subject`, which is right as it is timed, stops being so with other numbers outside its
    /// buffers. `outputs` are from the latest such launch.
    pub(super) fn check_ignores_outside(
        &mut self,
        subject: Subject,
        outputs: &Outputs,
    ) -> Result<(), Failure> {
        let (mut turn, mut difference) = (0, self.right.difference(outputs));
        while difference.is_none()
            && self.backend.sightings().has_read_outside
            && turn + 1 < TURNS_OUTSIDE
        {
            turn += 1;
            let outputs = self.run(subject, Outside::Other(turn))?;
            difference = self.right.difference(&outputs);
        }
        let Some(difference) = difference else { return Ok(()) };
        // A data race that shows only now and then would seldom do so twice.
        let again = self.run(subject, Outside::Other(turn))?;
        Err(match self.right.difference(&again) {
            None => Failure::WrongResult(difference),
            Some(_) => Failure::OutOfBounds(format!(
                "its result depends on what lies out of bounds, which differs between devices; \
                 check the kernel's indices against `size` and `len`; with other numbers there, \
                 {difference}"
            )),
        })
    }

    /// Takes the result of `basis` for right wherever there is no `expect`, and returns whether
    /// that added any buffer which it changes. `name` is what messages call it.
    fn trust(
        &mut self,
        basis: Basis,
        name: &str,
        found: &mut Verification,
    ) -> Result<bool, Failure> {
        let named = |failure| match failure {
            Failure::OutOfBounds(cause) => Failure::OutOfBounds(format!("{name}: {cause}")),
            other => other,
        };
        self.basis = Some(basis.clone());
        let subject = basis.subject();
        // A stray write explains a wrong result, so that is looked for first.
        let with_other_outside = self.run(subject, Outside::Other(0)).map_err(named)?;
        self.usually_loops_long = self.backend.sightings().has_looped_long;
        let start = Instant::now();
        let first = self.run(subject, Outside::Usual).map_err(named)?;
        found.launches += 2;
        found.time += start.elapsed();
        if let Some(difference) = self.right.difference(&first) {
            return Err(Failure::WrongResult(format!("{name} fails `expect`: {difference}")));
        }
        let has_added = self.adopt(first)?;
        check_repeatable(name, found, || {
            let again = self.run(subject, Outside::Usual).map_err(named)?;
            Ok(self.right.difference(&again))
        })?;
        self.check_ignores_outside(subject, &with_other_outside).map_err(
            |failure| match failure {
                Failure::WrongResult(difference) => Failure::WrongResult(format!(
                    "{name} disagrees with itself on another run: {difference}"
                )),
                other => named(other),
            },
        )?;
        Ok(has_added)
    }

    /// Takes `outputs` for right, wherever nothing is known yet. It returns whether that added any
    /// buffer that a launch changes.
    fn adopt(&mut self, outputs: Outputs) -> Result<bool, Failure> {
        let mut has_added_a_change = false;
        for (index, bytes) in outputs.into_iter().enumerate() {
            let argument = &self.plan.arguments[index];
            let Some(bytes) = bytes else { continue };
            if !argument.is_compared() || self.right.get(index).is_some() {
                continue;
            }
            let how = comparison(&self.plan, argument, self.roles[index].makeup);
            let expected = Expected::new(how, &self.backend.initial_contents(index)?, bytes);
            has_added_a_change |= expected.evidence() != Evidence::Unchanged;
            self.right.insert(index, expected);
        }
        Ok(has_added_a_change)
    }
}
