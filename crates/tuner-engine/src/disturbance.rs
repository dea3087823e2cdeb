/// Why a GPU's times may not be its usual ones. Each holds a sentence for the user.
///
/// Only [`Self::OtherProgram`] makes a result provisional. The others explain timings that leave a
/// doubt.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Disturbance {
    /// Another program keeps it at work. That looks like a slower device, so the timings alone
    /// cannot show it.
    OtherProgram(String),
    /// Its clocks are held down.
    Throttled(String),
    /// Other programs have it open or use it lightly, as on any desktop.
    Background(String),
}

impl Disturbance {
    pub(crate) fn cause(&self) -> &str {
        let (Self::OtherProgram(cause) | Self::Throttled(cause) | Self::Background(cause)) = self;
        cause
    }
}
