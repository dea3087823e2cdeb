//! The answer to a spec that has no record of its own: from other problems, or from a similar GPU.

use hwid_core::{Configuration, Params, Target, WorkgroupLimits};

use super::kin::{Kin, TunedGpu};
use crate::internal::Family;
use crate::{Choice, Miss, Origin, Query, TunerCache};

type Accepts<'a> = &'a dyn Fn(&Configuration) -> bool;

struct SpecQuestion<'a> {
    family: &'a Family,
    problem: &'a Params,
    limits: WorkgroupLimits,
    permits: Accepts<'a>,
}

impl TunerCache {
    /// The answer to `query`, given that its own device has no record under its key that fits.
    pub(crate) fn choice_from_elsewhere(
        &self,
        query: &Query,
        permits: Accepts,
    ) -> Result<Choice, Miss> {
        let Some((family, problem)) = &query.family else { return Err(Miss::Untuned) };
        let permits = |configuration: &Configuration| {
            permits(configuration)
                && query.hint_filter.as_ref().is_none_or(|filter| filter.permits(configuration))
        };
        let question = SpecQuestion { family, problem, limits: query.limits(), permits: &permits };
        let recorded_on = |target: &Target| self.recorded_choice(&query.on(target), Some(&permits));
        question.answer(&self.kin(family, query, &query.target), &recorded_on)
    }
}

/// What a look-up of a spec with parameters gives at `problem`, without that problem's query. `like` is
/// the spec's query at any problem and on any device.
///
/// It is `None` if the problem may have a record, which only its own query finds.
pub fn look_up_untuned(
    cache: &TunerCache,
    like: &Query,
    target: &Target,
    limits: WorkgroupLimits,
    problem: &Params,
) -> Option<Result<Choice, Miss>> {
    let (family, _) = like.family.as_ref()?;
    let kin = cache.kin(family, like, target);
    let may_have_record = |gpu: &TunedGpu| gpu.problems.contains(problem);
    if kin.own.iter().chain(&kin.similar).any(may_have_record) {
        return None;
    }
    if cache.bundle_error().is_some() {
        return Some(Err(Miss::BadBundle));
    }
    let question = SpecQuestion { family, problem, limits, permits: &|_| true };
    Some(question.answer(&kin, &|_| Err(Miss::Untuned)))
}

/// The winner or a finalist of a record under the key and the device of `query`, and nothing else.
///
/// # Errors
///
/// Why there is none.
pub fn recorded_choice(
    cache: &TunerCache,
    query: &Query,
    permits: Accepts,
) -> Result<Choice, Miss> {
    cache.recorded_choice(query, Some(permits))
}

/// Gives the answer of one device's record at the problem.
type RecordedOn<'a> = &'a dyn Fn(&Target) -> Result<Choice, Miss>;

impl SpecQuestion<'_> {
    fn answer(&self, kin: &Kin, recorded_on: RecordedOn) -> Result<Choice, Miss> {
        let reason = match self.answer_of(&kin.own, recorded_on) {
            Err(reason @ (Miss::Untuned | Miss::OtherInputs)) => reason,
            own => return own,
        };
        // What is wrong with another GPU's record is no news to the caller, but its table's verdict is.
        let choice = self.answer_of(&kin.similar, recorded_on).map_err(|miss| match miss {
            Miss::NothingTravels => miss,
            _ => reason,
        })?;
        Ok(Choice { origin: Origin::SimilarGpu, staleness: None, ..choice })
    }

    fn answer_of(&self, gpus: &[TunedGpu], recorded_on: RecordedOn) -> Result<Choice, Miss> {
        let mut reason = Miss::Untuned;
        for gpu in gpus {
            match recorded_on(&gpu.target) {
                Ok(choice) => return Ok(choice),
                Err(miss) => reason = reason.max(miss),
            }
        }
        let Self { family, problem, limits, permits } = *self;
        let mut tables = gpus.iter().flat_map(|gpu| gpu.tables(limits)).peekable();
        if reason.casts_doubt() || tables.peek().is_none() || !family.covers(problem) {
            return Err(reason);
        }
        let permits = |each: &Configuration| {
            let mut excluded = gpus.iter().flat_map(|gpu| &gpu.excluded);
            !excluded.any(|other| family.is_same(other, each)) && permits(each)
        };
        tables
            .find_map(|table| table.choose(family, problem, limits, &permits))
            .ok_or(Miss::NothingTravels)
    }
}
