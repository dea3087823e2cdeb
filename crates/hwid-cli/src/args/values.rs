//! Parsers for the values of flags.

use std::time::Duration;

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
