//! Tunes one spec on the node, by running `hwid tune`.

use std::time::Duration;
use std::{fs, io};

use serde::Deserialize;
use tuner_cache::TunerCache;

use super::workplace::{CommandEnd, Workplace};
use crate::protocol::{STDOUT_FILE, TunedSpec};

/// What is needed of one element of `hwid tune --json`.
#[derive(Deserialize)]
struct TuneElement {
    error: Option<String>,
    error_kind: Option<String>,
    not_saved: Option<String>,
    #[serde(default)]
    notes: Vec<String>,
}

pub(super) fn tune(workplace: &Workplace, spec: &str, flags: &[String]) -> io::Result<TunedSpec> {
    // A cache of its own holds this spec's records and no others.
    let cache = tempfile::tempdir_in(&workplace.root)?;
    let mut command = workplace.command(&workplace.hwid, cache.path())?;
    command.args(["tune", "--json"]).args(flags).args(["--", spec]);
    let CommandEnd::Exited(status) = workplace.run(&mut command, Duration::MAX)? else {
        return Err(io::Error::other("the tuning could not be started"));
    };

    let mut tuned = TunedSpec::default();
    let printed = fs::read(workplace.root.join(STDOUT_FILE))?;
    match serde_json::from_slice::<Vec<TuneElement>>(&printed) {
        Ok(elements) => elements.into_iter().try_for_each(|element| add(&mut tuned, element))?,
        Err(_) => tuned.error = Some(format!("the tuning {}", workplace.describe_end(status)?)),
    }
    let bundle = TunerCache::open(cache.path()).export().and_then(|bundle| bundle.to_toml());
    tuned.bundle = bundle.map_err(io::Error::other)?;
    Ok(tuned)
}

fn add(tuned: &mut TunedSpec, element: TuneElement) -> io::Result<()> {
    if let Some(reason) = element.not_saved {
        return Err(io::Error::other(format!("a record could not be saved: {reason}")));
    }
    if tuned.error.is_none() {
        tuned.is_device_error = element.error_kind.as_deref() == Some("device");
        tuned.error = element.error;
    }
    for note in element.notes {
        if !tuned.notes.contains(&note) {
            tuned.notes.push(note);
        }
    }
    Ok(())
}
