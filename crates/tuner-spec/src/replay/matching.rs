//! Finds the configuration that each row of a recording is about.

use std::collections::{HashMap, HashSet};

use gpu_tuner::Recorded;
use hwid_core::{Configuration, ParamValue, Params, WorkgroupSize};
use tuner_space::{Grid, Space};

use super::{Row, SIZE_COLUMNS};

/// The sizes in the recording, in the order of their first rows, if the space searches the size.
pub(super) fn recorded_sizes(space: &Space, rows: &[Row]) -> Result<Vec<WorkgroupSize>, String> {
    let (mut sizes, mut seen) = (Vec::new(), HashSet::new());
    if space.searches_size() {
        for row in rows {
            let size = size_of(row)?;
            if seen.insert(size) {
                sizes.push(size);
            }
        }
    }
    Ok(sizes)
}

pub(super) fn by_index(grid: &Grid, rows: &[Row]) -> Result<HashMap<usize, Recorded>, String> {
    let mut found: HashMap<usize, &Row> = HashMap::new();
    for row in rows {
        let Some(configuration) = configuration_of(grid.space(), row)? else { continue };
        let Some(index) = grid.index_of(&configuration) else { continue };
        if let Some(earlier) = found.insert(index, row) {
            return Err(ambiguity(grid.space(), earlier, row, &configuration));
        }
    }
    if found.is_empty() {
        return Err(format!("none of its {} rows is a configuration of the spec", rows.len()));
    }
    Ok(found.into_iter().map(|(index, row)| (index, row.result)).collect())
}

/// `None` if the row has a value that the spec does not list, or is of another problem.
fn configuration_of(space: &Space, row: &Row) -> Result<Option<Configuration>, String> {
    // Other tuners often have as a parameter what a spec has as a constant.
    for (name, recorded) in row.values.iter() {
        if let Some(fixed) = space.value_of(name).filter(|fixed| !is_same(fixed, recorded)) {
            check_readable(row, name, std::slice::from_ref(fixed), recorded)?;
            return Ok(None);
        }
    }
    let mut params = Params::new();
    for (name, values) in space.params() {
        let Some(recorded) = row.values.get(name) else {
            let columns: Vec<_> = row.values.names().collect();
            return Err(format!("{} has no `{name}`; it has: {}", row.place, columns.join(", ")));
        };
        let is_spelled_alike = |value: &&ParamValue| value.to_string() == recorded.to_string();
        let mut equal = values.iter().filter(|value| is_same(value, recorded));
        let Some(first) = equal.clone().next() else {
            check_readable(row, name, values, recorded)?;
            return Ok(None);
        };
        params = params.with(name, equal.find(is_spelled_alike).unwrap_or(first).clone());
    }
    let workgroup_size = if space.searches_size() { size_of(row)? } else { WorkgroupSize::ONE };
    Ok(Some(Configuration { workgroup_size, params }))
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
    match recorded {
        ParamValue::Text(text) if text.eq_ignore_ascii_case("true") => Some(1.0),
        ParamValue::Text(text) if text.eq_ignore_ascii_case("false") => Some(0.0),
        ParamValue::Text(text) => text.parse().ok(),
        other => other.as_f64(),
    }
}

fn is_same(listed: &ParamValue, recorded: &ParamValue) -> bool {
    match listed {
        ParamValue::Text(text) => *text == recorded.to_string(),
        _ => listed.as_f64() == number(recorded),
    }
}

fn ambiguity(space: &Space, earlier: &Row, later: &Row, configuration: &Configuration) -> String {
    let mut message = format!("{} and {} are both {configuration}", earlier.place, later.place);
    let is_param = |name: &str| space.params().any(|(param, _)| param == name);
    let mut others = earlier.values.iter().filter(|(name, _)| !is_param(name));
    if let Some((name, _)) = others.find(|(name, value)| later.values.get(name) != Some(value)) {
        message += &format!("; they differ in `{name}`, so make that a parameter or a constant");
    }
    message
}
