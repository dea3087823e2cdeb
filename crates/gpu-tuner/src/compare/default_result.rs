//! The default configuration's outputs, as the right result for a runner on a caller's device.

use tuner_cache::Configuration;

use super::{Comparison, Expected, RightResult};
use crate::repeating::check_repeatable;
use crate::{Failure, Standard, Verification};

#[derive(Default)]
pub(crate) struct DefaultResult(RightResult);

impl DefaultResult {
    /// `outputs` has the comparison and the initial contents of each. `launch` runs a configuration
    /// from those, and reads them all.
    pub(crate) fn learn(
        outputs: &[(Comparison, Vec<u8>)],
        default: Option<&Configuration>,
        found: &mut Verification,
        mut launch: impl FnMut(&Configuration) -> Result<Vec<Vec<u8>>, Failure>,
    ) -> Result<Self, Failure> {
        let Some(default) = default else {
            return Err(Failure::Fatal("there is no default to compare with".into()));
        };
        let mut learned = Self::default();
        for (position, ((how, initial), right)) in outputs.iter().zip(launch(default)?).enumerate()
        {
            learned.0.insert(position, Expected::new(*how, initial, right));
        }
        found.launches += 1;
        let name = format!("the default {default}");
        check_repeatable(&name, found, || Ok(learned.difference(launch(default)?)))?;

        // The caller's inputs cannot be seen from here, so there are taken to be some.
        if let Some(weakness) = learned.0.weaknesses(true).into_iter().find(|each| each.is_fatal())
        {
            return Err(Failure::ProvesNothing(format!(
                "with {name}, {}; fill the inputs with varied data, and clear the output, before \
                 tuning",
                learned.0.describe(weakness)
            )));
        }
        found.is_default_verified = true;
        found.standard = Standard::Default;
        Ok(learned)
    }

    pub(crate) fn check(&self, outputs: Vec<Vec<u8>>) -> Result<(), Failure> {
        match self.difference(outputs) {
            Some(difference) => Err(Failure::WrongResult(difference)),
            None => Ok(()),
        }
    }

    fn difference(&self, outputs: Vec<Vec<u8>>) -> Option<String> {
        self.0.difference(&outputs.into_iter().map(Some).collect::<Vec<_>>())
    }
}
