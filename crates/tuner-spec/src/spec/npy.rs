//! The header of a file in NumPy's `.npy` format.

use std::fs::File;
use std::io::{self, Read, Seek};

use gpu_tuner::plan::Element;
use gpu_tuner::plan::{DataFile, Stated};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

/// NumPy itself refuses a longer header.
const LONGEST_HEADER: u64 = 10_000;
/// The header of a plain array has two.
const MOST_BRACKETS: usize = 8;

/// Fills in what the header of `data` says.
pub(super) fn read_header(data: &mut DataFile) -> io::Result<()> {
    let mut file = File::open(&data.path)?;
    check_header_is_small(&mut file)?;
    let header = NpyHeader::from_reader((&mut file).take(LONGEST_HEADER))?;
    let stated = stated_by(&header).map_err(io::Error::other)?;
    data.header_bytes = file.stream_position()?;
    data.bytes = data.bytes.saturating_sub(data.header_bytes);
    if header.len().checked_mul(stated.element.width() as u64) != Some(data.bytes) {
        let (shape, bytes) = (header.shape(), data.bytes);
        return Err(io::Error::other(format!(
            "its header gives the shape {shape:?}, but {bytes} bytes follow, so it is cut short or \
             damaged"
        )));
    }
    data.stated = Some(stated);
    Ok(())
}

/// The parser allocates the length that a header claims, and its time doubles with each bracket that
/// is nested.
fn check_header_is_small(file: &mut File) -> io::Result<()> {
    let mut start = Vec::new();
    file.take(LONGEST_HEADER).read_to_end(&mut start)?;
    file.rewind()?;
    let (len, rest) = match start.strip_prefix(b"\x93NUMPY") {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([_, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return Ok(()),
    };
    let Some(header) = rest.get(..len as usize) else {
        return Err(io::Error::other(format!("its header claims {len} bytes, so it is damaged")));
    };
    if header.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
        return Err(io::Error::other("its type is none that a spec has"));
    }
    Ok(())
}

fn stated_by(header: &NpyHeader) -> Result<Stated, String> {
    let long_axes = header.shape().iter().filter(|&&length| length > 1).count();
    if header.order() == Order::Fortran && long_axes > 1 {
        return Err("it is in Fortran order, so which order the kernel wants is unclear; save \
                    `numpy.ascontiguousarray` of it, or of its transpose"
            .into());
    }
    let unknown = || format!("its type {} is none that a spec has", header.dtype().descr());
    let DType::Plain(scalar) = header.dtype() else { return Err(unknown()) };
    let element = match (scalar.type_char(), scalar.size_field()) {
        (TypeChar::Float, 2) => Element::F16,
        (TypeChar::Float, 4) => Element::F32,
        (TypeChar::Float, 8) => Element::F64,
        (TypeChar::Uint | TypeChar::Bool, 1) => Element::U8,
        (TypeChar::Uint, 2) => Element::U16,
        (TypeChar::Uint, 4) => Element::U32,
        (TypeChar::Uint, 8) => Element::U64,
        (TypeChar::Int, 1) => Element::I8,
        (TypeChar::Int, 2) => Element::I16,
        (TypeChar::Int, 4) => Element::I32,
        (TypeChar::Int, 8) => Element::I64,
        // This is how NumPy saves the `bfloat16` of ml_dtypes.
        (TypeChar::RawData, 2) => Element::Bf16,
        _ => return Err(unknown()),
    };
    Ok(Stated { element, is_big_endian: scalar.endianness() == Endianness::Big })
}
