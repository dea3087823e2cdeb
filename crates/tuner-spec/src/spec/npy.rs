//! The header of a file in NumPy's `.npy` format.
//!
//! Every build reads it, because a spec's checks depend on it. The crates that do so parse any Python
//! literal and bring twenty packages, where a plain array has three fixed keys.

use std::fs::File;
use std::io::{self, Read};

use gpu_tuner::plan::{DataFile, Element, Stated};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a longer header.
const LONGEST_HEADER: u64 = 10_000;

/// Fills in what the header of `data` says.
pub(super) fn read_header(data: &mut DataFile) -> io::Result<()> {
    let mut start = Vec::new();
    File::open(&data.path)?.take(LONGEST_HEADER).read_to_end(&mut start)?;
    let (header_bytes, dictionary) = split(&start).map_err(io::Error::other)?;
    let (stated, parts, shape) = describe(&dictionary).map_err(io::Error::other)?;
    data.header_bytes = header_bytes as u64;
    data.bytes = data.bytes.saturating_sub(data.header_bytes);
    let width = stated.element.width() as u64 * parts;
    if shape.iter().try_fold(width, |bytes, &axis| bytes.checked_mul(axis)) != Some(data.bytes) {
        return Err(io::Error::other(format!(
            "its header gives the shape {shape:?}, but {} bytes follow, so it is cut short or damaged",
            data.bytes
        )));
    }
    data.stated = Some(stated);
    Ok(())
}

/// The bytes of the whole header, and its dictionary with no spaces and one kind of quote.
fn split(start: &[u8]) -> Result<(usize, String), String> {
    let (len, rest) = match start.strip_prefix(MAGIC) {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([2 | 3, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return Err("it does not begin as a file of `numpy.save` does".into()),
    };
    let Some(header) = rest.get(..len as usize) else {
        return Err(format!("its header claims {len} bytes, so it is damaged"));
    };
    let dictionary = String::from_utf8_lossy(header).replace(char::is_whitespace, "");
    Ok((start.len() - rest.len() + header.len(), dictionary.replace('"', "'")))
}

/// What a dictionary such as `{'descr':'<f4','fortran_order':False,'shape':(2,4),}` says: the
/// type, the numbers in each element, and the shape.
fn describe(dictionary: &str) -> Result<(Stated, u64, Vec<u64>), String> {
    let between = |before: &str, after: char| {
        let (_, rest) = dictionary.split_once(before)?;
        Some(rest.split_once(after)?.0)
    };
    // A structured type is a list, and not a string.
    let name = between("'descr':'", '\'').ok_or("its type is none that a spec has")?;
    let element = name.get(1..).filter(|_| name.starts_with(['<', '>', '|'])).and_then(element_of);
    let element = element.ok_or_else(|| format!("its type '{name}' is none that a spec has"))?;
    // A complex number is its real part and then its imaginary one, as in a `float2`.
    let parts = if name.contains('c') { 2 } else { 1 };

    let damaged = "its header is damaged";
    let axes = between("'shape':(", ')').ok_or(damaged)?.split_terminator(',');
    // Python 2 wrote an `L` after each length.
    let shape: Result<Vec<u64>, _> = axes.map(|axis| axis.trim_end_matches('L').parse()).collect();
    let shape = shape.map_err(|_| damaged)?;
    let long_axes = shape.iter().filter(|&&length| length > 1).count();
    if dictionary.contains("'fortran_order':True") && long_axes > 1 {
        return Err("it is in Fortran order, so which order the kernel wants is unclear; save \
                    `numpy.ascontiguousarray` of it, or of its transpose"
            .into());
    }
    Ok((Stated { element, is_big_endian: name.starts_with('>') }, parts, shape))
}

fn element_of(name: &str) -> Option<Element> {
    Some(match name {
        "f2" => Element::F16,
        "f4" | "c8" => Element::F32,
        "f8" | "c16" => Element::F64,
        "u1" | "b1" => Element::U8,
        "u2" => Element::U16,
        "u4" => Element::U32,
        "u8" => Element::U64,
        "i1" => Element::I8,
        "i2" => Element::I16,
        "i4" => Element::I32,
        "i8" => Element::I64,
        // This is how NumPy saves the `bfloat16` of ml_dtypes.
        "V2" => Element::Bf16,
        _ => return None,
    })
}
