//! Reads text within a bound, in the encodings that users save it in.

use std::io::{self, Read};

use super::locate;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// `reader` as UTF-8. UTF-16 is known by its byte-order mark.
#[cfg(feature = "utf16")]
pub fn decoded(reader: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(reader)
}

/// `reader` itself, since only the feature `utf16` decodes anything.
#[cfg(not(feature = "utf16"))]
pub fn decoded(reader: impl Read) -> impl Read {
    reader
}

/// Reads [`decoded`] text of at most `limit` bytes, less any byte-order mark.
///
/// # Errors
///
/// The reader's own, or [`io::ErrorKind::FileTooLarge`] as soon as the limit is passed, or
/// [`io::ErrorKind::InvalidData`] for another encoding.
pub fn read(reader: impl Read, limit: u64) -> io::Result<String> {
    String::from_utf8(read_bytes(reader, limit)?).map_err(|error| {
        let text = error.as_bytes().utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let message = locate(text, Some(text.len()), "not UTF-8 text, so save it as UTF-8");
        io::Error::new(io::ErrorKind::InvalidData, message)
    })
}

/// Like [`read`], for a kernel's source. Bytes of another encoding are replaced, since they are in
/// comments or else fail to compile.
///
/// # Errors
///
/// The reader's own, or [`io::ErrorKind::FileTooLarge`] as soon as the limit is passed.
pub fn read_source(reader: impl Read, limit: u64) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(reader, limit)?).into_owned())
}

fn read_bytes(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    decoded(reader).take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let message = format!("larger than the limit of {limit} bytes");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = bytes[..] {
        let message = "it is UTF-16, which this program does not decode, so save it as UTF-8";
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    if bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(bytes)
}

/// Refuses JSON that has over a million commas and opening brackets. A parsed value can be a hundred
/// times the size of its text, so a limit on the text alone does not bound the memory. Those in
/// strings count too, since a string may hold more JSON.
///
/// # Errors
///
/// [`io::ErrorKind::FileTooLarge`].
pub fn check_few_values(json: &str) -> io::Result<()> {
    let mut starts = json.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{'));
    match starts.nth(1_000_000) {
        Some(_) => Err(io::Error::new(io::ErrorKind::FileTooLarge, "it has over a million values")),
        None => Ok(()),
    }
}
