//! What one API does for a plan, and the words that it shares with the verifier.

use std::borrow::Cow;
use std::time::Duration;

use hwid_core::Configuration;
use tuner_cache::Timer;

use super::{Integers, Substitutes};
use crate::plan::{Interface, Plan};
use crate::{Failure, Setup};

/// The contents of each argument that the kernel can write. `None` for the others.
pub(crate) type Outputs = Vec<Option<Vec<u8>>>;

/// What a kernel's declaration says of one argument.
#[derive(Clone, Copy, Default)]
pub(crate) struct Role {
    pub is_output: bool,
    /// Whether the kernel is seen to have code that writes it.
    pub has_store: bool,
    /// Whether the kernel is seen never to read it.
    pub is_only_written: bool,
    pub makeup: Makeup,
}

impl Role {
    /// The role of an argument that two kernels take.
    pub(crate) fn with(self, other: Self) -> Self {
        Self {
            is_output: self.is_output || other.is_output,
            has_store: self.has_store || other.has_store,
            is_only_written: self.is_only_written && other.is_only_written,
            makeup: self.makeup.max(other.makeup),
        }
    }
}

/// What the elements of a buffer hold. Integers would pass for tiny floats, so only the first kind
/// is sure to be compared with a tolerance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Makeup {
    /// Only numbers of the argument's type.
    #[default]
    Plain,
    /// That cannot be seen.
    Opaque,
    /// Numbers of another type, at least in part.
    Mixed,
}

/// Writing so many bytes leaves nothing else in any GPU's cache.
pub(crate) const FLUSH_BYTES: u64 = 256 << 20;

/// The failure of a launch that wrote at `index` of the argument at `position`.
pub(crate) fn out_of_bounds(plan: &Plan, position: usize, index: i64) -> Failure {
    let remedy = if plan.is_guarded {
        "the spec says `guarded`, so the kernel must check its bounds"
    } else {
        "check the kernel's indices against `size` and `len`"
    };
    Failure::OutOfBounds(format!(
        "{}: it writes out of bounds, at index {index}; {remedy}",
        plan.label_of(position)
    ))
}

/// Which kernel to launch, and how.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Tuned(&'a Configuration),
    /// The tuned kernel, at a size of the driver's choice.
    Automatic,
    /// The `[reference]`, built with the default's parameters.
    Reference(Option<&'a Configuration>),
}

/// What a kernel finds if it reads outside a buffer. A right result is the same with either.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outside {
    /// What it finds when it is timed.
    Usual,
    /// Other numbers. Where a back end sees such reads, each turn of this count gives different ones.
    Other(u32),
}

/// What a launch with [`Outside::Other`] was seen to do. Only WGSL can be watched so closely.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sightings {
    pub has_read_outside: bool,
    /// Whether an invocation went round its loops so often that a driver may have cut it short.
    pub has_looped_long: bool,
}

/// Runs a plan's kernels on one API.
pub(crate) trait Backend: Send {
    /// Opens the device and makes the buffers, unless an earlier call has. It returns the role of
    /// each argument.
    fn open(&mut self, default: Option<&Configuration>) -> Result<(Setup, Vec<Role>), Failure>;

    /// What the kernels of `configuration` take, and the reference. It makes no data.
    fn interfaces(&mut self, configuration: &Configuration) -> Result<Vec<Interface>, Failure>;

    /// Forgets a device that is lost, so that [`Self::open`] starts afresh.
    fn close(&mut self);

    /// Has [`Self::open`] make the buffers anew, with these integers.
    fn choose_integers(&mut self, integers: Integers);

    fn build(&mut self, subject: Subject) -> Result<(), Failure>;

    fn build_ahead(&mut self, upcoming: &[Configuration]);

    fn release(&mut self, configuration: &Configuration);

    /// The bytes of workgroup memory that a build uses, if that is known.
    fn workgroup_memory(&self, _configuration: &Configuration) -> Option<u32> {
        None
    }

    /// The bytes that the buffer at `index` usually starts from.
    fn initial_contents(&self, index: usize) -> Result<Cow<'_, [u8]>, Failure>;

    /// Launches from `inputs`, and from the initial contents of the other arguments. With
    /// [`Outside::Other`] at the latest, it fails if that writes outside a buffer.
    fn run(
        &mut self,
        subject: Subject,
        inputs: &Substitutes,
        outside: Outside,
    ) -> Result<Outputs, Failure>;

    /// Those of the latest launch with [`Outside::Other`].
    fn sightings(&self) -> Sightings {
        Sightings::default()
    }

    /// It is always the usual data that is timed.
    fn time(&mut self, subject: Subject, repeats: u32, timer: Timer) -> Result<Duration, Failure>;

    /// Does all the compiling that `configuration` needs, for the sake of the driver's cache on
    /// disk, and as little running as that allows.
    fn precompile(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.build(Subject::Tuned(configuration))
    }
}
