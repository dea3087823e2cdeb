//! Turns a T1 file into a spec's TOML.

mod arguments;
mod field;
mod kernel;
mod launch;
mod search;
mod space;

use field::{Field, line};
use gpu_tuner::Error;
use hwid_core::Params;
use space::Parameters;

use super::Requests;
use crate::Outline;
use crate::spec::Snapshot;
use crate::spec::raw::Document;

/// `BenchmarkConfig` is the benchmark hub's own, and no tuner reads it.
#[rustfmt::skip]
const KEYS: [&str; 7] = [
    "ConfigurationSpace", "KernelSpecification", "Search", "Budget", "General", "BenchmarkConfig",
    "$schema",
];

pub(super) fn translate(snapshot: Snapshot) -> Result<Snapshot, Error> {
    let document = snapshot.document();
    let json = serde_json::from_str(&snapshot.text).map_err(|error| document.error(error))?;
    let file = Field { path: String::new(), value: &json };
    let Some(space) = file.get("ConfigurationSpace") else {
        let cause = "a spec in JSON is a T1 file, but this has no `ConfigurationSpace`";
        return Err(document.error(cause));
    };
    let mut requests = requests(&file).map_err(|cause| document.error(cause))?;
    let parameters = Parameters::read(&space).map_err(|cause| document.error(cause))?;
    let mut text = space::toml(&space, &parameters).map_err(|cause| document.error(cause))?;
    let outline_of = |text: &str| {
        let document = Document { text, ..document };
        Outline::new(document, &document.parse()?, &Params::new())
    };
    let outline = outline_of(&text)?;

    // No tuner reads `Default`, so files have some that their own conditions rule out.
    if let Some(default) = parameters.default_toml(&mut requests.notes) {
        let with_default = default + &text;
        let is_allowed = match parameters.whole_default() {
            Some(whole) => outline.space().contains(&whole.into()),
            None => outline_of(&with_default)?.space().first_default().is_ok(),
        };
        if is_allowed {
            text = with_default;
        } else {
            requests.notes.push("the `Default`s break its `Conditions`, so none is used".into());
        }
    }

    if let Some(kernel) = file.get("KernelSpecification") {
        let head = kernel::toml(&kernel, &parameters, &snapshot);
        let whole = head.map(|head| head + &text).map_err(|cause| document.error(cause));
        match whole.and_then(|whole| outline_of(&whole).map(|_| whole)) {
            Ok(whole) => text = whole,
            Err(refusal) => {
                requests.refusal = Some(refusal);
                text = line("source = ''", &kernel.path) + &text;
            }
        }
    }
    Ok(Snapshot { text, requests, ..snapshot })
}

fn requests(file: &Field) -> Result<Requests, String> {
    let mut requests = search::read(file)?;
    for key in file.other_keys(&KEYS)? {
        requests.notes.push(format!("`{key}` is no part of T1, and is not read"));
    }
    if let Some(output) = file.get("General").and_then(|general| general.get("OutputFile")) {
        requests.notes.push(output.fault("it is not written; ask for the trials as CSV instead"));
    }
    let Some(kernel) = file.get("KernelSpecification") else { return Ok(requests) };
    if let Some(input) = kernel.get("SimulationInput") {
        requests.simulation_input = Some(input.text()?.into());
    }
    if let Some(device) = kernel.get("Device") {
        device.check_keys(&["Name", "PlatformId", "DeviceId"])?;
        let mut numbers = ["PlatformId", "DeviceId"].iter().filter_map(|key| device.get(key));
        match device.get("Name") {
            Some(name) => requests.device_name = Some(name.text()?.into()),
            None => requests.device_number = numbers.find(|id| *id.value != 0).map(|id| id.path),
        }
    }
    Ok(requests)
}
