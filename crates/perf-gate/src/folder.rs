//! Which file in the folder of baselines belongs to a machine.
//!
//! A product's model can also be the key of its class: `h200.toml` is the H200's own file, and the
//! name under which an H200 NVL looks for its class. So a file is one product's own if that product
//! would have written it unasked, and only other files serve a class.

use std::fs;
use std::path::{Path, PathBuf};

use hwid_core::Machine;

use crate::baseline::Baseline;
use crate::correction::corrects;
use crate::error::GateError;
use crate::words::about;

#[derive(Clone, Debug)]
pub(crate) struct Folder(PathBuf);

/// Where a machine's baseline is read from, and where an update goes.
pub(crate) struct FoundBaseline {
    /// The key of the file that was read, or of the one that is missing.
    pub key: String,
    pub baseline: Option<Baseline>,
    /// The key that an update writes. It differs from `key` after a model has been corrected.
    pub update_key: String,
    /// Why files that look as if they might serve do not.
    pub passed_over: Vec<String>,
    /// Why the file may be another product's, so that an update must not write it.
    pub doubt: Option<String>,
}

impl FoundBaseline {
    fn at(key: &str, baseline: Option<Baseline>) -> Self {
        Self {
            key: key.into(),
            baseline,
            update_key: key.into(),
            passed_over: Vec::new(),
            doubt: None,
        }
    }
}

impl Folder {
    pub(crate) fn new(path: &Path) -> Self {
        Self(path.into())
    }

    pub(crate) fn root(&self) -> &Path {
        &self.0
    }

    pub(crate) fn path(&self, key: &str) -> PathBuf {
        self.0.join(format!("{key}.toml"))
    }

    /// The keys that have a file, in order.
    pub(crate) fn keys(&self) -> Vec<String> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut keys: Vec<_> = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned()))
            .collect();
        keys.sort();
        keys
    }

    /// The file of a key that the user chose, whoever recorded it.
    pub(crate) fn find_key(&self, key: &str) -> Result<FoundBaseline, GateError> {
        Ok(FoundBaseline::at(key, Baseline::read(&self.path(key))?))
    }

    /// The machine's own file, else the one from before its model was corrected, else its class's.
    /// `keys` are the machine's, of which there is at least one.
    pub(crate) fn find(
        &self,
        machine: &Machine,
        keys: &[String],
    ) -> Result<FoundBaseline, GateError> {
        let own_key = &keys[0];
        if let Some(baseline) = Baseline::read(&self.path(own_key))? {
            // A GPU of an unknown product has only the key of its class.
            if let Some(owner) = owner(own_key, &baseline).and_then(|owner| owner.model.as_ref())
                && machine.model.is_none()
            {
                let cause = format!(
                    "it is the {owner}'s own, and this GPU's product is not known, so it needs a baseline of its own"
                );
                return Err(GateError::Hardware(about(&self.path(own_key), cause)));
            }
            let doubt =
                if machine.model.is_some() { doubt_about(own_key, &baseline) } else { None };
            return Ok(FoundBaseline { doubt, ..FoundBaseline::at(own_key, Some(baseline)) });
        }

        let mut passed_over = Vec::new();
        for key in self.keys() {
            // A fault in another machine's file must not fail this machine's job.
            let Ok(Some(baseline)) = Baseline::read(&self.path(&key)) else { continue };
            let Some(owner) = owner(&key, &baseline) else { continue };
            if corrects(machine, owner) {
                return Ok(FoundBaseline {
                    update_key: own_key.clone(),
                    ..FoundBaseline::at(&key, Some(baseline))
                });
            }
            if owner.gpu == machine.gpu && !keys.contains(&key) {
                passed_over.push(format!(
                    "{key}.toml was recorded on a GPU of this name but of another model; if it is this very product, rename it to {own_key}.toml"
                ));
            }
        }

        for class_key in &keys[1..] {
            let Some(baseline) = Baseline::read(&self.path(class_key))? else { continue };
            match owner(class_key, &baseline) {
                None => return Ok(FoundBaseline::at(class_key, Some(baseline))),
                Some(owner) => passed_over.push(format!(
                    "{class_key}.toml is the {}'s own, which is another product; to use it for the whole class, put `shared = true` at its top",
                    owner.gpu
                )),
            }
        }
        Ok(FoundBaseline { passed_over, ..FoundBaseline::at(own_key, None) })
    }
}

/// The machine whose own file this is. `None` for a file that serves a class.
fn owner<'a>(key: &str, baseline: &'a Baseline) -> Option<&'a Machine> {
    let recorder = unshared_recorder(baseline)?;
    is_first_key(key, recorder).then_some(recorder)
}

/// Another product may have overwritten the file of a product whose model is its class. Such a
/// file looks just like one that was recorded for the whole class on purpose.
fn doubt_about(key: &str, baseline: &Baseline) -> Option<String> {
    let recorder = unshared_recorder(baseline)?;
    let model = recorder.model.as_ref().filter(|&model| model != key)?;
    if !recorder.keys().iter().any(|own| own == key) {
        return None;
    }
    Some(format!(
        "{key}.toml was recorded on another product; rename it to {model}.toml, or put `shared = true` at its top if it is for the whole class"
    ))
}

/// The machine that recorded a file, unless the user has said that the file is for a whole class.
fn unshared_recorder(baseline: &Baseline) -> Option<&Machine> {
    if baseline.is_shared { None } else { baseline.hardware.as_ref() }
}

/// Whether `machine` writes this key when nobody names one.
fn is_first_key(key: &str, machine: &Machine) -> bool {
    machine.keys().first().is_some_and(|first| first == key)
}

/// Refuses a key that does not name one file inside the folder, on every system.
pub(crate) fn check_key(key: &str) -> Result<(), GateError> {
    let stem = key.split('.').next().unwrap_or(key).to_ascii_lowercase();
    let is_windows_device = matches!(
        stem.as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'0'..=b'9']
            | [b'l', b'p', b't', b'0'..=b'9']
    );
    let is_key = key.len() <= 100
        && key.starts_with(|c: char| c.is_ascii_alphanumeric())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        && !key.eq_ignore_ascii_case("unknown")
        && !is_windows_device;
    if !is_key {
        return Err(GateError::Hardware(format!(
            "`{key}` cannot be a baseline's name: use up to 100 letters, digits, `-`, `_` and `.`, starting with a letter or digit, and not `unknown`"
        )));
    }
    Ok(())
}
