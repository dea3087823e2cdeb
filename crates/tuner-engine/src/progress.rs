use std::time::Duration;

use hwid_core::Configuration;

/// How far a tuning has come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing.
    pub phase: Phase,
    /// How many configurations meet the restrictions. It is 0 except during a search.
    pub configurations: usize,
    /// How many of them have been tried, the journal's among them.
    pub tried: usize,
    /// How many of those have failed, in whichever way.
    pub failed: usize,
    /// How many could still win.
    pub contenders: usize,
    /// How much of the budget is used.
    pub spent: Duration,
    /// The configuration that the next step works on, if that is known.
    pub next: Option<Configuration>,
    /// The fastest configuration so far that has passed its check, and the time of one launch. It
    /// is `None` where the scores are no times.
    pub best: Option<(Configuration, Duration)>,
}

/// The stages of a tuning, in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// The cache has not been read yet.
    #[default]
    LookingUp,
    /// Another thread or process is tuning on this device.
    Waiting,
    /// The cache has missed, and the runner is making its data and its reference result.
    SettingUp,
    /// Configurations are being tried one after another.
    Exploring,
    /// The finalists are being timed against each other.
    Racing,
    /// There is an outcome or an error.
    Over,
}
