//! Whether anything keeps a GPU from its usual speed right now.

use std::fmt;

/// Why times that are taken on a GPU now may not be its usual ones. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GpuDisturbance {
    /// Another job keeps it at work for this percentage of the time, at a working clock.
    Shared(u32),
    /// It is in use for this percentage of the time, but lightly or at an idle clock.
    Busy(u32),
    /// So many other processes have a compute context on it, and it is not known to be idle.
    OtherProcesses(u32),
    /// Its clocks are held down, for this reason.
    Throttled(Throttle),
}

/// What holds a GPU's clocks down. The ordinary power cap, which any heavy kernel reaches, is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Throttle {
    /// It is too hot.
    Heat,
    /// The board or its power supply has pulled a brake.
    Hardware,
    /// Its performance level has been forced to a low one.
    Setting,
}

impl fmt::Display for GpuDisturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shared(percent) | Self::Busy(percent) => {
                write!(f, "another process keeps the GPU {percent}% busy")
            }
            Self::OtherProcesses(1) => f.write_str("another process is using the GPU"),
            Self::OtherProcesses(count) => write!(f, "{count} other processes are using the GPU"),
            Self::Throttled(cause) => f.write_str(match cause {
                Throttle::Heat => "the GPU is throttled because it is too hot",
                Throttle::Hardware => "the GPU is throttled by its board or its power supply",
                Throttle::Setting => "the GPU is throttled by power_dpm_force_performance_level",
            }),
        }
    }
}
