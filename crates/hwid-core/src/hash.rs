use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::ParseError;

/// BLAKE3 over a versioned domain and length-prefixed fields. Its results never change.
///
/// Each field is its length as a little-endian `u64`, then its bytes. The domain is the first
/// field.
///
/// ```
/// use hwid_core::FieldHasher;
///
/// let digest = |a, b| FieldHasher::new("example/v1").bytes(a).bytes(b).finish();
/// assert_ne!(digest("ab", "c"), digest("a", "bc"));
/// ```
#[derive(Clone, Debug)]
pub struct FieldHasher(blake3::Hasher);

impl FieldHasher {
    /// Starts a hash. `domain` says what is hashed, and in which version: `hwid/program/v1`.
    pub fn new(domain: &str) -> Self {
        let mut hasher = Self(blake3::Hasher::new());
        hasher.bytes(domain);
        hasher
    }

    /// Adds a field of bytes or UTF-8 text.
    pub fn bytes(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        let field = field.as_ref();
        self.0.update(&(field.len() as u64).to_le_bytes()).update(field);
        self
    }

    /// Adds a number, as a field of eight little-endian bytes.
    pub fn number(&mut self, field: impl Into<u64>) -> &mut Self {
        self.bytes(field.into().to_le_bytes())
    }

    /// The hash of the fields so far.
    pub fn finish(&self) -> Digest {
        Digest(self.0.finalize().into())
    }
}

/// A 256-bit hash, written as 64 lower-case hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The 32 bytes of the hash.
    pub const fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&blake3::Hash::from(self.0).to_hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        // One spelling only, because digests name files.
        let is_lower_case = !text.bytes().any(|byte| byte.is_ascii_uppercase());
        match blake3::Hash::from_hex(text) {
            Ok(hash) if is_lower_case => Ok(Self(hash.into())),
            _ => Err(ParseError::new(text, "64 lower-case hex digits")),
        }
    }
}

crate::serde_as_text!(Digest);

/// Names one kind of device through one API. Tuning records are filed under it.
///
/// It leaves out whatever changes with software on the same hardware: drivers, addresses, binding sizes,
/// alignments, subgroup sizes, timestamp support, global memory and extensions. Dozen counts as an API of
/// its own, so Vulkan that is translated to Direct3D never shares records with native Vulkan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
#[doc(alias = "device fingerprint", alias = "device hash")]
pub struct TopologyHash(Digest);

impl TopologyHash {
    /// The hash itself.
    pub const fn digest(&self) -> &Digest {
        &self.0
    }
}

impl From<Digest> for TopologyHash {
    fn from(digest: Digest) -> Self {
        Self(digest)
    }
}

impl fmt::Display for TopologyHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for TopologyHash {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.parse().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_hashed_are_as_documented() {
        let bytes = b"\x01\0\0\0\0\0\0\0d\x02\0\0\0\0\0\0\0ab\x08\0\0\0\0\0\0\0\x07\0\0\0\0\0\0\0";
        let digest = FieldHasher::new("d").bytes("ab").number(7u32).finish();
        assert_eq!(digest.as_bytes(), blake3::hash(bytes).as_bytes());
    }

    #[test]
    fn only_the_one_spelling_parses() {
        let text = FieldHasher::new("d").finish().to_string();
        assert_eq!(text.parse::<Digest>().unwrap().to_string(), text);
        for bad in [&text.to_uppercase(), &text[1..], "../../etc", ""] {
            assert!(bad.parse::<Digest>().is_err(), "{bad}");
        }
    }
}
