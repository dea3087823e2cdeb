//! A file that holds the numbers of an argument.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tuner_space::Formula;

use super::Element;

#[derive(Clone, Debug)]
pub struct DataFile {
    pub path: PathBuf,
    /// The length of its numbers, which follow any header.
    pub bytes: u64,
    pub header_bytes: u64,
    /// `None` for a raw file.
    pub stated: Option<Stated>,
    /// Whether it is not there, as in a program that ships no data. Reading it then fails.
    pub is_missing: bool,
    /// What gives each element, if there is no real file. `path` is then only a name.
    pub generator: Option<Formula>,
}

/// What the header of a `.npy` file says of its numbers.
#[derive(Clone, Copy, Debug)]
pub struct Stated {
    pub element: Element,
    pub is_big_endian: bool,
}

pub fn about(file: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("{}: {error}", file.display())
}

impl DataFile {
    /// What a generator calls the number of an element.
    pub const INDEX: &str = "i";

    pub fn missing(path: PathBuf) -> Self {
        Self { path, bytes: 0, header_bytes: 0, stated: None, is_missing: true, generator: None }
    }

    /// The bytes that decide its numbers, for a digest.
    pub fn definition(&self) -> io::Result<Box<dyn Read>> {
        Ok(match &self.generator {
            Some(formula) => Box::new(io::Cursor::new(formula.digest().as_bytes().to_vec())),
            None => Box::new(File::open(&self.path)?),
        })
    }

    /// The type of its numbers, if it says.
    pub fn element(&self) -> Option<Element> {
        self.stated.map(|stated| stated.element)
    }

    /// Its numbers, in little-endian order.
    pub fn read(&self) -> Result<Vec<u8>, String> {
        let len = self.header_bytes + self.bytes;
        let read = || {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(usize::try_from(len).unwrap_or(usize::MAX))?;
            // A device such as /dev/zero has no length, and no end either.
            File::open(&self.path)?.take(len + 1).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        let mut bytes = read().map_err(about(&self.path))?;
        if bytes.len() as u64 != len {
            return Err(format!("{} changed its size", self.path.display()));
        }
        bytes.drain(..self.header_bytes as usize);
        if let Some(Stated { element, is_big_endian: true }) = self.stated {
            bytes.chunks_exact_mut(element.width()).for_each(<[u8]>::reverse);
        }
        Ok(bytes)
    }
}
