//! Builds and launches on a back end, and opens its device again once that is lost.

use crate::Failure;

use super::{RUNNING_THE_REFERENCE, Verifier};
use crate::run::{Backend, Outputs, Outside, Subject};
use crate::run::{DataSet, Substitutes};
use hwid_process::worker::announce;

impl Verifier {
    /// Builds `subject` if need be, and then does `work`. Each has a whole timeout to itself. `set` is
    /// the data that the work is on, unless that is the usual.
    pub(super) fn with_build<T>(
        &mut self,
        subject: Subject,
        set: Option<&DataSet>,
        work: impl FnOnce(&mut dyn Backend) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (building, running) = match (subject, set) {
            (_, Some(set)) => ("building", format!("running with {}", set.in_words(&self.plan))),
            (Subject::Reference(_), None) => (RUNNING_THE_REFERENCE, RUNNING_THE_REFERENCE.into()),
            (_, None) => ("building", "running".into()),
        };
        announce(building);
        if self.is_lost {
            self.backend.close();
            let reopened = self.backend.open(self.default.as_ref());
            reopened.map_err(|cause| Failure::Fatal(format!("the device stays lost: {cause}")))?;
        }
        let result = self.backend.build(subject).and_then(|()| {
            announce(&running);
            work(&mut *self.backend)
        });
        self.is_lost = matches!(result, Err(Failure::Crashed(_)));
        result
    }

    /// Launches `subject` once on the usual data.
    pub(super) fn run(&mut self, subject: Subject, outside: Outside) -> Result<Outputs, Failure> {
        self.with_build(subject, None, |backend| backend.run(subject, Substitutes::NONE, outside))
    }

    /// Launches `subject` once on `inputs`, which are those of `set` or near them.
    pub(super) fn run_on(
        &mut self,
        subject: Subject,
        set: &DataSet,
        inputs: &Substitutes,
        outside: Outside,
    ) -> Result<Outputs, Failure> {
        self.with_build(subject, Some(set), |backend| backend.run(subject, inputs, outside))
    }
}
