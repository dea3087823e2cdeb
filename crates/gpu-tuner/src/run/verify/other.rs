//! The right results on other data than the timed, and comparing with them.
//!
//! Before a configuration is refused, the right result is worked out again with each input float nudged.
//! A result that then moves is at the mercy of rounding, as where a sum cancels or meets a threshold, and
//! may be off by more.

use std::sync::Arc;

use crate::Failure;
use crate::compare::{RightResult, Weakness};

use super::{Basis, Verifier};
use crate::run::{DataSet, Substitutes};
use crate::run::{Outputs, Outside, Subject};

/// The host's memory that lessons may take. Past that, one is worked out again when it is needed.
const MOST_BYTES_KEPT: u64 = 512 << 20;

/// A nudge moves the inputs at random, and may by chance leave a result where it was.
const MOST_NUDGES: u32 = 8;

/// The inputs of a [`DataSet`], and the right result on them.
pub(super) struct Lesson {
    inputs: Substitutes,
    pub right: RightResult,
}

impl Verifier {
    /// Launches whatever gives the right result on `set`, unless that has been done.
    pub(super) fn learn(&mut self, set: &DataSet) -> Result<Arc<Lesson>, Failure> {
        if let Some(lesson) = self.lessons.get(set) {
            return Ok(lesson.clone());
        }
        let (basis, inputs) = (self.basis()?, set.inputs(&self.plan));
        let outputs = self.run_on(basis.subject(), set, &inputs, Outside::Other(0))?;
        // Mesa's driver for the CPU silently ends a loop after 65,535 rounds, where a GPU would hang.
        if self.backend.sightings().has_looped_long && !self.usually_loops_long {
            return Err(Failure::ProvesNothing("the kernel loops for too long".into()));
        }
        let right = self.right.on_other_data(outputs, |position| match inputs.get(position) {
            Some(own) => Ok(own.into()),
            None => self.backend.initial_contents(position),
        })?;
        let is_not_finite =
            |each: &Weakness| matches!(each, Weakness::NotFinite(_) | Weakness::MostlyNotFinite(_));
        if let Some(weakness) = right.weaknesses(false).into_iter().find(is_not_finite) {
            return Err(Failure::ProvesNothing(right.describe(weakness)));
        }
        // They differ if it reads out of bounds or has a data race on such data.
        let again = self.run_on(basis.subject(), set, &inputs, Outside::Usual)?;
        if let Some(difference) = right.difference(&again) {
            return Err(Failure::WrongResult(difference));
        }

        let lesson = Arc::new(Lesson { inputs, right });
        let bytes_of_each = self.plan.data_bytes().saturating_mul(2);
        if bytes_of_each <= MOST_BYTES_KEPT / (self.lessons.len() as u64 + 1) {
            self.lessons.insert(set.clone(), lesson.clone());
        }
        Ok(lesson)
    }

    /// Launches whatever gives the right result on `set`, and looks at no output.
    pub(super) fn survive(&mut self, set: &DataSet) -> Result<(), Failure> {
        let (basis, inputs) = (self.basis()?, set.inputs(&self.plan));
        self.run_on(basis.subject(), set, &inputs, Outside::Other(0)).map(drop)
    }

    /// Launches `subject` on `set`, and compares. `usual` are its outputs on the usual data.
    pub(super) fn compare_on(
        &mut self,
        subject: Subject,
        set: &DataSet,
        usual: &Outputs,
    ) -> Result<(), Failure> {
        // Passing this set over would verify the configuration on less than the others.
        let lesson = self.learn(set).map_err(|failure| {
            Failure::Fatal(format!(
                "with {}, there was a right result at first, but not a second time, so the kernel \
                 that gives it may have a data race: {failure}",
                set.in_words(&self.plan)
            ))
        })?;
        let data = set.in_words(&self.plan);
        let in_context = |cause: String| {
            let remedy = match set.leaves_the_usual_range() {
                true => "; if the kernel never gets such numbers, give that data a `range`",
                false => "",
            };
            format!("with {data}, {cause}{remedy}")
        };
        let launched = self.run_on(subject, set, &lesson.inputs, Outside::Other(0));
        let mut found = launched.map_err(|failure| match failure {
            Failure::OutOfBounds(cause) => Failure::OutOfBounds(in_context(cause)),
            other => other,
        })?;
        if set.changes_only_an_end()
            && let Some(position) =
                lesson.right.outputs_apart_from(&self.right).find(|&at| found[at] == usual[at])
        {
            return Err(Failure::WrongResult(in_context(format!(
                "{} comes out the same to the last bit, although the right result changes",
                self.plan.label_of(position)
            ))));
        }
        match self.difference_beyond_rounding(set, &lesson, &mut found)? {
            Some(difference) => Err(Failure::WrongResult(in_context(difference))),
            None => Ok(()),
        }
    }

    /// Where nudging the inputs moves the right result, a right kernel that only rounds in another way
    /// may differ from it too.
    fn difference_beyond_rounding(
        &mut self,
        set: &DataSet,
        lesson: &Lesson,
        found: &mut Outputs,
    ) -> Result<Option<String>, Failure> {
        let basis = self.basis()?;
        for turn in 0..MOST_NUDGES {
            if lesson.right.difference(found).is_none() {
                return Ok(None);
            }
            let nudged = set.nudged(&self.plan, &lesson.inputs, turn);
            match self.run_on(basis.subject(), set, &nudged, Outside::Other(0)) {
                Ok(nearby) => lesson.right.excuse(found, &nearby),
                Err(failure @ Failure::Fatal(_)) => return Err(failure),
                Err(_) => {}
            }
        }
        Ok(lesson.right.difference(found))
    }

    fn basis(&self) -> Result<Basis, Failure> {
        let lack = || Failure::ProvesNothing("`expect` holds only for the timed data".into());
        self.basis.clone().ok_or_else(lack)
    }
}
