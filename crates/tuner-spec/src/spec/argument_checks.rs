//! Refuses an argument whose numbers or files do not fit it.

use gpu_tuner::plan::{Argument, Contents, DataFile, Number};

pub(super) fn check(argument: &Argument) -> Result<(), String> {
    if argument.expect.is_some() && argument.varies() {
        return Err("its values differ between configurations, so it takes no `expect`".into());
    }
    check_numbers(argument)?;
    if let Contents::File(file) = &argument.contents {
        check_file(argument, file, false)?;
    }
    // The right sum may be given in any number of parts.
    argument
        .expect
        .as_ref()
        .map_or(Ok(()), |file| check_file(argument, file, argument.compares_sum))
}

fn check_file(argument: &Argument, file: &DataFile, may_have_any_len: bool) -> Result<(), String> {
    let Argument { len, element, .. } = *argument;
    if argument.files().any(|file| file.is_missing) {
        return Ok(());
    }
    super::data_file::check_type(file, element)?;
    let is_whole = file.bytes > 0 && file.bytes.is_multiple_of(element.width() as u64);
    if file.bytes == argument.bytes() || (may_have_any_len && is_whole) {
        return Ok(());
    }
    let (path, found, wanted) = (file.path.display(), file.bytes, argument.bytes());
    Err(format!("{path} has {found} bytes, but {len} of {element} are {wanted}"))
}

fn check_numbers(argument: &Argument) -> Result<(), String> {
    if argument.len == 0 {
        return Err("it is empty".into());
    }
    if ![argument.rtol, argument.atol]
        .iter()
        .flatten()
        .all(|bound| bound.is_finite() && *bound >= 0.0)
    {
        return Err("`rtol` and `atol` must be finite and not negative".into());
    }
    if let Contents::Random(Some([low, high])) = argument.contents {
        let last = if argument.element.integers().is_some() {
            Number::Float(high.as_f64() - 1.0)
        } else {
            high
        };
        if !(low.as_f64() < high.as_f64() && (high.as_f64() - low.as_f64()).is_finite()) {
            return Err(format!("`range` must rise between finite bounds, unlike [{low}, {high}]"));
        }
        low.check_fits(argument.element)
            .and(last.check_fits(argument.element))
            .map_err(|cause| format!("`range`: {cause}"))?;
    }
    Ok(())
}
