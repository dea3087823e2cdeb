//! Puts into words what a search has seen that bears on how far its result can be trusted.

use hwid_core::text::{count, excerpt};
use tuner_cache::Timer;

use super::Contest;
use crate::Standard;
use crate::sampling::{Attempt, Checked, detail};

const MEASURE_AGAIN: &str = "so the result is provisional; force a new tuning once that has passed";

impl Contest {
    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes = self.start.notes();
        notes.extend(self.note_on_lone_result());
        notes.extend(self.note_on_varying_result());
        if self.lacks_second_opinion() {
            notes.push(format!(
                "the search ended before anything was compared with {}, so nothing is verified",
                self.name_of_standard()
            ));
        }
        if self.start.setup.has_device_clock && self.meter.timer == Timer::Wall {
            let note = "the device's clock failed or disagreed with the wall clock, so the wall \
                        clock was used";
            notes.push(note.into());
        }
        if let Some(drift) = self.drift() {
            notes.push(format!(
                "the device's speed changed, as one configuration took {drift:.2}× as long at the \
                 end as at the start, {MEASURE_AGAIN}"
            ));
        }
        for disturbance in self.causes_of_doubt() {
            notes.push(format!("{}, {MEASURE_AGAIN}", disturbance.cause()));
        }
        notes.iter().map(|note| excerpt(note, 1000)).collect()
    }

    /// Why a reference that nobody declared is not trusted.
    pub(super) fn describe_distrust(&self) -> String {
        let (agree, disagree) = self.field.tally().map_or((0, 0), |all| (all.agree, all.disagree));
        let mut text = format!(
            "the right result is unknown: nobody declared one, and {disagree} of the {} that were \
             compared disagree with {}",
            count(agree + disagree, "configuration"),
            self.name_of_standard()
        );
        if let Some(Attempt { configuration, failure: Some(failure), .. }) =
            self.dissenters().next()
        {
            text += &format!(" ({configuration}: {})", detail(failure));
        }
        format!("{text}; {}", self.start.advice())
    }

    fn dissenters(&self) -> impl Iterator<Item = &Attempt> {
        self.field.attempts.iter().filter(|attempt| attempt.agrees() == Some(false))
    }

    fn name_of_standard(&self) -> String {
        let default = self.start.default.filter(|&index| self.start.has_verified(index));
        let default = default.map(|index| self.start.grid.configuration(index));
        match (self.start.setup.verification.standard, default) {
            (Standard::Undeclared, Some(first)) => format!("{first}, which merely came first"),
            (Standard::Undeclared, None) => "the driver's choice of size".into(),
            (Standard::Default, Some(default)) => format!("the default {default}"),
            _ => "the right result".into(),
        }
    }

    /// That only the default is right is more often a fault of the check than of all the others.
    fn note_on_lone_result(&self) -> Option<String> {
        let is_another = |attempt: &&Attempt| self.start.default != Some(attempt.index);
        let mut others = self.field.attempts.iter().filter(is_another);
        if self.dissenters().next().is_none() || others.any(|each| each.agrees() == Some(true)) {
            return None;
        }
        let space = self.start.grid.space();
        let cause = if space.has_params() { "the size or a parameter" } else { "the size" };
        let mut note = format!(
            "every other configuration that was compared disagrees with {}, so the output may \
             depend on {cause}",
            self.name_of_standard()
        );
        if self.field.has_lone_default() {
            note += ", and the default stays but is not verified";
        }
        if let Some(advice) = &self.start.setup.verification.advice {
            note += &format!("; {advice}");
        }
        Some(note)
    }

    fn note_on_varying_result(&self) -> Option<String> {
        let has_passed = |each: &&Attempt| matches!(each.checked, Checked::Partly | Checked::Fully);
        let varying = self.dissenters().find(has_passed)?;
        Some(format!(
            "{} was right in one launch and wrong in another, so the kernel may have a data race \
             that other configurations have too",
            varying.configuration
        ))
    }
}
