//! Finds the configuration that each row of a recording is about.

use crate::replay::searching::RecordedTrial;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use hwid_core::text::excerpt;
use hwid_core::{Configuration, ParamValue, Params, WorkgroupSize};
use tuner_space::{Grid, Space, limits};

use super::{Recording, Row, SIZE_COLUMNS};

/// The sizes in the recording, in the order of their first rows, if the space searches the size.
pub(super) fn recorded_sizes(
    space: &Space,
    recording: &Recording,
) -> Result<Vec<WorkgroupSize>, String> {
    let (mut sizes, mut seen) = (Vec::new(), HashSet::new());
    if space.searches_size() {
        recording.read(&mut |row| {
            let size = size_of(&row)?;
            if seen.insert(size) {
                sizes.push(size);
            }
            if sizes.len() > limits::SIZES {
                return Err(format!("it has more than {} workgroup sizes", limits::SIZES));
            }
            Ok(())
        })?;
    }
    Ok(sizes)
}

pub(super) fn by_index(
    grid: &Grid,
    recording: &Recording,
) -> Result<HashMap<usize, RecordedTrial>, String> {
    let (mut found, mut count) = (HashMap::new(), 0u64);
    // A key that JSON repeats is one entry, with its last value. Each place is kept as its hash.
    let (mut places, hasher) = (vec![0; grid.len()], RandomState::new());
    recording.read(&mut |row| {
        count += 1;
        let Some(index) = index_of(grid, &row)? else { return Ok(()) };
        let place = hasher.hash_one(&row.place);
        if found.insert(index, row.result).is_some() && places[index] != place {
            let earlier = first_row_of(grid, index, recording);
            return Err(ambiguity(grid, index, earlier.as_ref().unwrap_or(&row), &row));
        }
        places[index] = place;
        Ok(())
    })?;
    if found.is_empty() {
        return Err(format!("none of its {count} rows is a configuration of the spec"));
    }
    Ok(found)
}

fn index_of(grid: &Grid, row: &Row) -> Result<Option<usize>, String> {
    Ok(configuration_of(grid.space(), row)?.and_then(|each| grid.index_of(&each)))
}

fn first_row_of(grid: &Grid, index: usize, recording: &Recording) -> Option<Row> {
    let mut first = None;
    // Only an error ends the reading early.
    let _ = recording.read(&mut |row| {
        if index_of(grid, &row)? != Some(index) {
            return Ok(());
        }
        first = Some(row);
        Err(String::new())
    });
    first
}

/// `None` if the row has a value that the spec does not list, or is of another problem.
pub(super) fn configuration_of(space: &Space, row: &Row) -> Result<Option<Configuration>, String> {
    // Other tuners often have as a parameter what a spec has as a constant.
    for (name, recorded) in row.values.iter() {
        if let Some(fixed) = space.value_of(name).filter(|fixed| !is_same(row, fixed, recorded)) {
            check_readable(row, name, std::slice::from_ref(fixed), recorded)?;
            return Ok(None);
        }
    }
    let mut params = Params::new();
    for (name, values) in space.params() {
        let Some(recorded) = row.values.get(name) else {
            // And a recording may leave out a parameter that has only one value.
            if let [only] = values {
                params = params.with(name, only.clone());
                continue;
            }
            let columns = excerpt(&row.values.names().collect::<Vec<_>>().join(", "), 500);
            return Err(format!("{} has no `{name}`; it has: {columns}", row.place));
        };
        let equal = values.iter().filter(|value| is_same(row, value, recorded));
        // Of equal values, the one that is spelled so is meant.
        let Some(closest) = equal.min_by_key(|value| distance(row, value, recorded)) else {
            check_readable(row, name, values, recorded)?;
            return Ok(None);
        };
        params = params.with(name, closest.clone());
    }
    let workgroup_size = if space.searches_size() { size_of(row)? } else { WorkgroupSize::ONE };
    Ok(Some(Configuration { workgroup_size, params }))
}

/// Takes the figure `name` out of `row`, as a value of the kind of `like`. `None` if it has none.
pub(super) fn take_figure(row: &mut Row, name: &str, like: &ParamValue) -> Option<ParamValue> {
    let recorded = row.values.get(name)?.clone();
    let others = row.values.iter().filter(|(other, _)| *other != name);
    row.values = others.map(|(other, value)| (other, value.clone())).collect();
    Some(match (like, number(&recorded)) {
        (ParamValue::Integer(_), Some(whole)) if whole.fract() == 0.0 => (whole as i64).into(),
        (ParamValue::Integer(_) | ParamValue::Float(_), Some(number)) => number.into(),
        (ParamValue::Bool(_), Some(number)) => (number != 0.0).into(),
        _ => recorded.to_string().trim().into(),
    })
}

/// A cell that should be a number and is none must not pass for a value that is not listed.
fn check_readable(
    row: &Row,
    name: &str,
    values: &[ParamValue],
    recorded: &ParamValue,
) -> Result<(), String> {
    if number(recorded).is_some() || values.iter().any(|value| value.as_f64().is_none()) {
        return Ok(());
    }
    Err(format!("{}: `{name}` is `{recorded}`, which is no number", row.place))
}

fn size_of(row: &Row) -> Result<WorkgroupSize, String> {
    if row.values.get(SIZE_COLUMNS[0]).is_none() {
        return Err(format!(
            "{} has no `wg_x`, which a spec that searches the size needs; if the size is among its \
             parameters, name those in `workgroup`",
            row.place
        ));
    }
    let length = |name| match row.values.get(name) {
        Some(value) => {
            number(value).filter(|length| length.fract() == 0.0).map(|length| length as u32)
        }
        None => Some(1),
    };
    let size = match SIZE_COLUMNS.map(length) {
        [Some(x), Some(y), Some(z)] => WorkgroupSize::new([x, y, z]),
        _ => None,
    };
    size.ok_or_else(|| format!("{}: `wg_x`, `wg_y` and `wg_z` are no workgroup size", row.place))
}

/// A CSV has only text, and each tool spells its numbers and booleans in its own way.
fn number(recorded: &ParamValue) -> Option<f64> {
    let ParamValue::Text(text) = recorded else { return recorded.as_f64() };
    match text.trim() {
        text if text.eq_ignore_ascii_case("true") => Some(1.0),
        text if text.eq_ignore_ascii_case("false") => Some(0.0),
        text => text.parse().ok(),
    }
}

fn is_same(row: &Row, listed: &ParamValue, recorded: &ParamValue) -> bool {
    let ParamValue::Text(text) = listed else { return listed.as_f64() == number(recorded) };
    let recorded = recorded.to_string();
    [text, &(row.spell)(listed)].iter().any(|spelling| spelling.trim() == recorded.trim())
}

/// How far the spelling of an equal value is from the recorded one.
fn distance(row: &Row, listed: &ParamValue, recorded: &ParamValue) -> u8 {
    let recorded = recorded.to_string();
    if (row.spell)(listed) == recorded {
        0
    } else if listed.to_string() == recorded.trim() {
        1
    } else {
        2
    }
}

fn ambiguity(grid: &Grid, index: usize, earlier: &Row, later: &Row) -> String {
    let (space, configuration) = (grid.space(), grid.configuration(index));
    let mut message = format!("{} and {} are both {configuration}", earlier.place, later.place);
    let is_param = |name: &str| space.params().any(|(param, _)| param == name);
    let mut others = earlier.values.iter().filter(|(name, _)| !is_param(name));
    if let Some((name, _)) = others.find(|(name, value)| later.values.get(name) != Some(value)) {
        message += &format!("; they differ in `{name}`, so make that a parameter or a constant");
    }
    message
}
