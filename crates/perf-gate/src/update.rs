//! Writes results into a baseline file, and leaves all else in it as it is.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use hwid_core::Machine;
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use crate::baseline::DEFAULT_TOLERANCE;
use crate::compare::needs_direction;
use crate::{Comparison, Verdict};

/// `old` is the file's text, or empty if there is none yet.
pub(crate) fn edit(
    old: &str,
    machine: &Machine,
    comparisons: &[Comparison],
) -> Result<String, String> {
    let mut document: DocumentMut = if old.is_empty() { "version = 1\n" } else { old }
        .parse()
        .map_err(|error| format!("{error}"))?;
    if !machine.gpu.is_empty() {
        let hardware = child(document.as_table_mut(), "hardware")?;
        set(hardware, "gpu", Some(&machine.gpu));
        set(hardware, "model", machine.model.as_ref());
        set(hardware, "driver", machine.driver.as_ref());
        // An uncounted machine must not lift the guard on the count.
        if let Some(count) = machine.gpu_count {
            set(hardware, "gpu_count", Some(i64::from(count)));
        }
    }
    let benchmarks = child(document.as_table_mut(), "benchmarks")?;
    for comparison in comparisons {
        let Some(value) = comparison.value else { continue };
        let entry = child(benchmarks, &comparison.name)?;
        // Converting units leaves noise in the last digits.
        set(entry, "value", format!("{value:.11e}").parse::<f64>().ok());
        if comparison.verdict == Verdict::New {
            let better = comparison.better.ok_or_else(|| {
                format!("benchmark `{}`: {}", comparison.name, needs_direction(&comparison.unit))
            })?;
            set(entry, "unit", Some(&comparison.unit));
            set(entry, "better", Some(better.to_string()));
            set(entry, "tolerance", Some(DEFAULT_TOLERANCE));
        }
    }
    let text = document.to_string();
    Ok(if old.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
}

fn child<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).ok_or(format!("`{key}` is not a table"))
}

/// Keeps the comments around a value that is there. `None` removes it.
fn set(table: &mut dyn TableLike, key: &str, value: Option<impl Into<Value>>) {
    match (value.map(Into::into), table.get_mut(key).and_then(Item::as_value_mut)) {
        (Some(mut new), Some(old)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (Some(new), None) => drop(table.insert(key, Item::Value(new))),
        (None, _) => drop(table.remove(key)),
    }
}

/// A reader sees the old file or the new one, whenever this is killed.
pub(crate) fn write(path: &Path, text: &str) -> io::Result<()> {
    // Two keys may share one file through a link, which a rename would cut.
    let path = &fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
