//! The default configuration's outputs, as the right result for a runner on a caller's device.

use std::time::Instant;

use tuner_cache::Configuration;

use super::{Comparison, Evidence, Expected};
use crate::{Failure, Setup, Standard};

/// The default is launched so often, because a data race need not show on every launch.
const LAUNCHES: u32 = 3;

#[derive(Default)]
pub(crate) struct DefaultResult(Vec<Expected>);

impl DefaultResult {
    /// `outputs` has the comparison and the initial contents of each. `launch` runs a configuration
    /// from those, and reads them all.
    pub(crate) fn learn(
        outputs: &[(Comparison, Vec<u8>)],
        default: Option<&Configuration>,
        setup: &mut Setup,
        mut launch: impl FnMut(&Configuration) -> Result<Vec<Vec<u8>>, Failure>,
    ) -> Result<Self, Failure> {
        let Some(default) = default else {
            return Err(Failure::Fatal("there is no default to compare with".into()));
        };
        let first = outputs.iter().zip(launch(default)?);
        let learned = Self(
            first.map(|((how, initial), right)| Expected::new(*how, initial, right)).collect(),
        );
        // The first launch was mostly building.
        let start = Instant::now();
        for _ in 1..LAUNCHES {
            if let Err(difference) = learned.check(&launch(default)?) {
                return Err(Failure::WrongResult(format!(
                    "the default {default} disagrees with itself on another run: {difference}"
                )));
            }
        }
        learned.check_proves_something(default)?;
        setup.is_default_verified = true;
        setup.standard = Standard::Default;
        setup.launches = LAUNCHES;
        setup.launch_time = start.elapsed();
        Ok(learned)
    }

    pub(crate) fn check(&self, outputs: &[Vec<u8>]) -> Result<(), Failure> {
        for (number, (expected, found)) in (1..).zip(self.0.iter().zip(outputs)) {
            if let Some(difference) = expected.difference(found) {
                return Err(Failure::WrongResult(format!("output {number}: {difference}")));
            }
        }
        Ok(())
    }

    fn check_proves_something(&self, default: &Configuration) -> Result<(), Failure> {
        for (number, expected) in (1..).zip(&self.0) {
            let fault = match expected.evidence() {
                Evidence::Unchanged => "leaves it unchanged",
                Evidence::NotFinite => "fills it with NaN or infinity",
                Evidence::WithinTolerance => "changes it by less than the tolerance",
                _ => continue,
            };
            return Err(Failure::ProvesNothing(format!(
                "output {number}: the default {default} {fault}, so a wrong configuration would \
                 match too; fill the inputs with varied data, and clear the output, before tuning"
            )));
        }
        Ok(())
    }
}
