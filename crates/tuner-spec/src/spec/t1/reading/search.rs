//! `Search` and `Budget`.

use std::time::Duration;

use gpu_tuner::Strategy;

use super::field::Field;
use crate::spec::t1::Requests;

const REMEDY: &str = "or else choose the strategy yourself";

pub(super) fn read(file: &Field) -> Result<Requests, String> {
    let mut requests = Requests::default();
    for budget in file.list("Budget") {
        budget.check_keys(&["Type", "BudgetValue"])?;
        let kind = budget.need("Type")?;
        if !add_limit(&mut requests, kind.text()?, &budget.need("BudgetValue")?)? {
            let known = "TuningDuration, ConfigurationCount or ConfigurationFraction";
            return Err(kind.unsupported(known));
        }
    }
    let Some(search) = file.get("Search") else { return Ok(requests) };
    search.check_keys(&["Name", "Attributes"])?;
    if let Some(name) = search.get("Name") {
        requests.strategy = Some(match name.text()?.to_lowercase().as_str() {
            "brute_force" | "deterministic" => Ok(Strategy::Exhaustive),
            "random_sample" | "random" => Ok(Strategy::Random),
            _ => Err(name.unsupported(&format!(
                "brute_force, Deterministic, random_sample or Random, {REMEDY}"
            ))),
        });
    }
    for attribute in search.list("Attributes") {
        let name = attribute.need("Name")?;
        let is_known = add_limit(&mut requests, name.text()?, &attribute.need("Value")?)?;
        if !is_known && !matches!(requests.strategy, Some(Err(_))) {
            let known = format!("time_limit, max_fevals or fraction, {REMEDY}");
            requests.strategy = Some(Err(name.unsupported(&known)));
        }
    }
    Ok(requests)
}

/// It returns whether there is such a `kind` of limit. Of several, the first that is reached counts.
fn add_limit(requests: &mut Requests, kind: &str, value: &Field) -> Result<bool, String> {
    let amount = |most: f64| {
        // KTT's attributes are all strings.
        let amount = value.expression()?.parse().ok().filter(|&own: &f64| own > 0.0 && own <= most);
        amount.ok_or_else(|| value.fault(format!("it must be a number above 0, and up to {most}")))
    };
    match kind {
        "TuningDuration" | "time_limit" => {
            let time = Duration::from_secs_f64(amount(1e9)?);
            requests.budget = Some(requests.budget.map_or(time, |other| other.min(time)));
        }
        "ConfigurationCount" | "max_fevals" => {
            let count = amount(u32::MAX.into())?.ceil() as usize;
            requests.evaluations = Some(requests.evaluations.unwrap_or(count).min(count));
        }
        "ConfigurationFraction" | "fraction" => {
            requests.fraction = Some(requests.fraction.unwrap_or(1.0).min(amount(1.0)?));
        }
        _ => return Ok(false),
    }
    Ok(true)
}
