//! Parsers for the values of flags.

use std::time::Duration;

use hwid_core::{ParamValue, Params};

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    // The upper bound keeps a deadline within what `Instant` can hold.
    if let Ok(seconds) = text.parse()
        && let Ok(duration) = Duration::try_from_secs_f64(seconds)
        && !duration.is_zero()
        && duration.as_secs() < 1 << 30
    {
        return Ok(duration);
    }
    Err("expected a number of seconds above 0")
}

/// Seconds, or a time with a unit.
pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    match humantime::parse_duration(text) {
        Ok(duration) if !duration.is_zero() => Ok(duration),
        _ => seconds(text).map_err(|_| "expected seconds above 0, or a time such as 10m or 2h"),
    }
}

pub(super) fn fraction(text: &str) -> Result<f64, &'static str> {
    let number = match text.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>().map(|percent| percent / 100.0),
        None => text.parse(),
    };
    number.map_err(|_| "expected a fraction such as 0.05, or a percentage such as 5%")
}

pub(super) fn memory(text: &str) -> Result<u64, String> {
    // `--min-memory 16` would pass on any GPU.
    if !text.ends_with(char::is_alphabetic) {
        return Err("give a unit, as in 16GiB".into());
    }
    text.parse().map(|size: bytesize::ByteSize| size.as_u64())
}

/// Figures such as `m=3,k=1024`.
pub(super) fn problem(text: &str) -> Result<Params, String> {
    let mut problem = Params::new();
    for figure in text.split(',') {
        let pair = figure.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
        let Some((name, value)) =
            pair.filter(|(name, value)| !name.is_empty() && !value.is_empty())
        else {
            return Err(format!("`{figure}` is no figure with a value, such as m=3"));
        };
        if problem.get(name).is_some() {
            return Err(format!("it gives `{name}` twice"));
        }
        let parsed = value.parse().map(ParamValue::Integer).ok();
        let parsed = parsed.or(value.parse().map(ParamValue::Float).ok());
        let parsed = parsed.or(value.parse().map(ParamValue::Bool).ok());
        problem = problem.with(name, parsed.unwrap_or_else(|| value.into()));
    }
    Ok(problem)
}
