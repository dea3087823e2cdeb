use hwid_core::text::excerpt;

/// Why a profile could not be hashed or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ForgeError {
    /// `memory_class` has a third spelling, which would give the same hardware a second hash.
    #[error("memory_class is `{}`, not `unified` or `discrete`", excerpt(.0, 40))]
    MemoryClass(String),
    /// JSON could not be written, for this reason.
    #[error("cannot write the profile as JSON: {0}")]
    Json(String),
}
