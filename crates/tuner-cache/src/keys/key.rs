//! The name that a record is filed under.

use std::{fmt, str::FromStr};

use hwid_core::{Api, Digest, FieldHasher, ParseError};

use crate::Program;
use crate::keys::tunable::KeyFields;

/// The size of the problem that a kernel is tuned for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StaticProgramShape {
    pub(crate) items: [u32; 3],
    pub(crate) buffer_bytes: Option<u64>,
}

impl StaticProgramShape {
    /// The work items of one dispatch along x, y and z. An unused axis is 1.
    pub const fn new(items: [u32; 3]) -> Self {
        Self { items, buffer_bytes: None }
    }

    /// Adds the total size of the kernel's buffers, where the work items alone do not decide it.
    #[must_use]
    pub const fn with_buffer_bytes(self, bytes: u64) -> Self {
        Self { buffer_bytes: Some(bytes), ..self }
    }

    /// Rounds everything up to a power of two, so that sizes that vary at run time share a record.
    ///
    /// ```
    /// # use tuner_cache::StaticProgramShape;
    /// assert_eq!(StaticProgramShape::new([1920, 1080, 1]).bucketed().items(), [2048, 2048, 1]);
    /// ```
    #[must_use]
    pub fn bucketed(self) -> Self {
        Self {
            items: self.items.map(|count| count.min(1 << 31).next_power_of_two()),
            buffer_bytes: self.buffer_bytes.map(|bytes| bytes.min(1 << 62).next_power_of_two()),
        }
    }

    /// The work items along x, y and z.
    pub const fn items(self) -> [u32; 3] {
        self.items
    }

    /// The total size of the buffers, if it was given.
    pub const fn buffer_bytes(self) -> Option<u64> {
        self.buffer_bytes
    }
}

/// The work items, less unused axes: `1920×1080`.
impl fmt::Display for StaticProgramShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.items {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x}×{y}"),
            [x, y, z] => write!(f, "{x}×{y}×{z}"),
        }
    }
}

/// Names one kernel at one problem, the same in every release. It is `v1-` and 64 hex digits, or
/// `v2-` and as many for a kernel with named parameters, and for any on CUDA.
///
/// The first 16 digits are of the program's [fingerprint](Program::fingerprint). The others are of a hash
/// of that and the shape. In `v2`, it also has the parameters' names, the launch expressions and the problem.
///
/// ```
/// use tuner_cache::{Program, StaticProgramShape, TunerProgramKey};
///
/// let program = Program::wgsl("@compute @workgroup_size(64) fn main() {}", "main");
/// let key = TunerProgramKey::from_program(&program, StaticProgramShape::new([1024, 1, 1]));
/// assert_eq!(key.as_str().parse(), Ok(key));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TunerProgramKey(Box<str>);

impl TunerProgramKey {
    /// Keys start with digits of the fingerprint, so file names show a kernel's other shapes.
    const PROGRAM_DIGITS: usize = 16;

    /// The key of `program` at `shape`, on any API but CUDA. [`Query::key`](crate::Query::key) is right
    /// on all.
    pub fn from_program(program: &Program, shape: StaticProgramShape) -> Self {
        Self::from_fingerprint(program.fingerprint(), shape)
    }

    pub(crate) fn from_fingerprint(fingerprint: Digest, shape: StaticProgramShape) -> Self {
        let [x, y, z] = shape.items;
        let mut hasher = FieldHasher::new("hwid/key/v1");
        hasher.bytes(fingerprint.as_bytes()).number(x).number(y).number(z);
        if let Some(bytes) = shape.buffer_bytes {
            hasher.number(bytes);
        }
        Self::spell("v1", fingerprint, hasher.finish())
    }

    /// Keys are stored, so which kernels have which form never changes.
    pub(crate) fn new(
        api: Api,
        fingerprint: Digest,
        shape: StaticProgramShape,
        signature: &KeyFields,
    ) -> Self {
        if signature.param_names.is_empty() && api != Api::Cuda {
            Self::from_fingerprint(fingerprint, shape)
        } else {
            Self::spell("v2", fingerprint, signature.digest(fingerprint, shape))
        }
    }

    fn spell(version: &str, fingerprint: Digest, digest: Digest) -> Self {
        let (head, tail) = (Self::PROGRAM_DIGITS, 64 - Self::PROGRAM_DIGITS);
        Self(format!("{version}-{fingerprint:.head$}{digest:.tail$}").into())
    }

    /// The number after its `v`.
    pub(crate) fn version(&self) -> u64 {
        if self.0.starts_with("v1-") { 1 } else { 2 }
    }

    /// Its form in the cache.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What the keys of one program have in common.
    pub(crate) fn program_prefix(&self) -> &str {
        &self.0[.."v1-".len() + Self::PROGRAM_DIGITS]
    }
}

impl AsRef<str> for TunerProgramKey {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TunerProgramKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl FromStr for TunerProgramKey {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let digits = text.strip_prefix("v1-").or(text.strip_prefix("v2-"));
        match digits.map(str::parse::<Digest>) {
            Some(Ok(_)) => Ok(Self(text.into())),
            _ => Err(ParseError::new(text, "a key: `v1-` or `v2-`, and 64 lower-case hex digits")),
        }
    }
}

hwid_core::serde_as_text!(TunerProgramKey);
