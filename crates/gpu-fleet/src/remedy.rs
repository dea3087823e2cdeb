//! What a user can do about some troubles. Only the caller knows how its user would ask for that.

/// A change to the options of the work that gets past a trouble.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// [`Fleet::allow_software`](crate::Fleet::allow_software).
    AllowSoftware,
    /// [`Slurm::wake_nodes`](crate::Slurm::wake_nodes).
    WakeNodes,
    /// [`Kubernetes::tolerate`](crate::Kubernetes::tolerate), with this key.
    Tolerate(String),
    /// [`Kubernetes::selector`](crate::Kubernetes::selector).
    SelectNodes,
    /// [`Run::fetch`](crate::Run::fetch).
    FetchLess,
    /// Another [`Hwid`](crate::Hwid).
    OtherBinary,
    /// A file with the JSON of [`Fleet::survey`](crate::Fleet::survey).
    SaveSurvey,
}

/// Puts the caller's words for a remedy after a reason.
#[derive(Clone, Copy, Default)]
pub(crate) struct Advisor(pub Option<fn(&Remedy) -> String>);

impl Advisor {
    pub(crate) fn advise(self, reason: &str, remedy: &Remedy) -> String {
        match self.0 {
            Some(words_for) => format!("{reason}; {}", words_for(remedy)),
            None => reason.into(),
        }
    }
}
