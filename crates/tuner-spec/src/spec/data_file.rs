//! A file of numbers that a spec names, which is raw and little-endian or else NumPy's `.npy`.

use std::fs;
use std::path::PathBuf;

use gpu_tuner::plan::Element;
use gpu_tuner::plan::{DataFile, about};
use tuner_space::Space;

/// Reads no more than its header.
pub(super) fn open(path: PathBuf) -> Result<DataFile, String> {
    let bytes = fs::metadata(&path).map_err(about(&path))?.len();
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if extension == "npz" {
        let path = path.display();
        return Err(format!("{path} is an archive; save each array by itself with `numpy.save`"));
    }
    let mut file = DataFile { bytes, is_missing: false, ..DataFile::missing(path) };
    if extension == "npy" {
        super::npy::read_header(&mut file).map_err(about(&file.path))?;
    }
    Ok(file)
}

/// The data called `name`, whose element `i` is `expression`. It has no length or type yet.
pub(super) fn generated(name: &str, expression: &str) -> Result<DataFile, String> {
    let space = Space::builder().param(DataFile::INDEX, [0]).build();
    let formula = space.and_then(|mut space| space.add_formula("its generator", expression));
    let generator = Some(formula.map_err(|error| error.to_string())?);
    Ok(DataFile { generator, is_missing: false, ..DataFile::missing(name.into()) })
}

pub(super) fn check_type(file: &DataFile, wanted: Element) -> Result<(), String> {
    match file.element() {
        // NumPy has no such type, so people save its bits.
        Some(Element::U16 | Element::I16) if wanted == Element::Bf16 => Ok(()),
        Some(found) if found != wanted => Err(format!(
            "{} holds {found}, but the argument is {wanted}; convert it with `astype` before saving",
            file.path.display()
        )),
        _ => Ok(()),
    }
}
