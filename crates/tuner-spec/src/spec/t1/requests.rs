//! What a T1 file says that a spec leaves to whoever tunes it: the search, the budget and the device.

use std::time::Duration;

use gpu_tuner::{Error, Options, Strategy};
use hwid_core::{Params, Target};

use crate::Sweep;

/// A spec in TOML has none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Requests {
    /// Why its kernel cannot be run. Its space can still be replayed.
    pub refusal: Option<Error>,
    pub(super) notes: Vec<String>,
    /// The error says why there is no such search here.
    pub(super) strategy: Option<Result<Strategy, String>>,
    pub(super) budget: Option<Duration>,
    pub(super) evaluations: Option<usize>,
    /// The share of all configurations to try.
    pub(super) fraction: Option<f64>,
    pub(super) device_name: Option<String>,
    /// The field that picks another device than the first by its number.
    pub(super) device_number: Option<String>,
    pub(super) simulation_input: Option<String>,
}

/// What `hwid tune` needs for a T1 file.
#[doc(hidden)]
impl Sweep {
    /// What its author should know of the parts that are not used.
    pub fn notes(&self) -> &[String] {
        &self.snapshot.requests.notes
    }

    /// The options that it asks for. `strategy` takes the place of its own.
    pub fn options(&self, strategy: Option<Strategy>) -> Result<Options, Error> {
        let (requests, document) = (&self.snapshot.requests, self.snapshot.document());
        let mut options = Options::default();
        if let Some(strategy) = strategy.map(Ok).or(requests.strategy.clone()) {
            options.strategy = strategy.map_err(|cause| document.error(cause))?;
            options.insists_on_strategy = true;
        }
        options.budget = requests.budget.unwrap_or(options.budget);
        options.evaluations = requests.evaluations;
        if let Some(fraction) = requests.fraction {
            let grid = self.outline(&Params::new())?.space().enumerate(&[]);
            let all = grid.map_err(|error| document.space_error(error))?.len();
            let share = (fraction * all as f64).ceil() as usize;
            options.evaluations = Some(share.min(requests.evaluations.unwrap_or(usize::MAX)));
        }
        Ok(options)
    }

    /// Refuses to measure on `target` if it asks for something else. A device that `is_chosen` by the
    /// user takes the place of its own.
    pub fn check_device(&self, target: &Target, is_chosen: bool) -> Result<(), Error> {
        let requests = &self.snapshot.requests;
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let is_another = |name: &&String| !plain(&target.name).contains(&plain(name));
        let remedy = "choose the device yourself, or remove that field";
        let cause = if let Some(file) = &requests.simulation_input {
            format!(
                "KernelSpecification.SimulationInput: it asks for the times in {file}; replay that \
                 file, or remove the field"
            )
        } else if is_chosen {
            return Ok(());
        } else if let Some(name) = requests.device_name.as_ref().filter(is_another) {
            let own = &target.name;
            format!(
                "KernelSpecification.Device.Name: it asks for {name}, but this is {own}; {remedy}"
            )
        } else if let Some(field) = &requests.device_number {
            format!("{field}: devices have other numbers here; {remedy}")
        } else {
            return Ok(());
        };
        Err(self.snapshot.document().error(cause))
    }
}
