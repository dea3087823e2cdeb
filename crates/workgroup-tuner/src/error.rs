use gpu_tuner::ErrorKind;
use hwid_core::text::excerpt;

/// Why tuning gave no size. Each message is one printable line that names the file or kernel.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TuneError {
    /// A spec or its source is missing or malformed, or asks for more than the device has.
    #[error("{}", excerpt(.0, 2000))]
    Spec(String),
    /// The kernel does not build or take its arguments, or its reference result cannot be trusted.
    #[error("{}", excerpt(.0, 2000))]
    Setup(String),
    /// Every candidate failed or was wrong, or none fits the device.
    #[error("{}", excerpt(.0, 2000))]
    NoCandidate(String),
}

impl TuneError {
    pub(crate) fn of_engine(error: gpu_tuner::Error) -> Self {
        match error.kind() {
            ErrorKind::Input | ErrorKind::Space => Self::Spec(error.to_string()),
            ErrorKind::NothingWorked => Self::NoCandidate(error.to_string()),
            _ => Self::Setup(error.to_string()),
        }
    }
}
