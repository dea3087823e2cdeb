//! What the queries of one spec have in common, whatever their problems.

use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use hwid_core::{Configuration, Digest, Params, WorkgroupLimits, WorkgroupSize};

/// One spec at all of its problems.
#[derive(Debug)]
pub struct Family {
    /// Stands for all of the spec that decides where a configuration is right. A table of travellers
    /// serves only the family that it was made for.
    pub hash: Digest,
    /// The name of the spec's file, for people.
    pub spec: String,
    /// Its constants, for people.
    pub constants: Params,
    /// The figures to which it gives one value. It varies all others.
    pub fixed: Params,
    /// Whether there is any such other.
    pub varies: bool,
    /// Whether a workgroup's size is searched, and does not follow from the parameters.
    pub searches_size: bool,
    /// Its conditions on a launch.
    pub rules: Arc<dyn LaunchRules>,
}

/// Knows every condition on a launch, at any problem.
pub trait LaunchRules: Debug + Send + Sync + RefUnwindSafe {
    /// The workgroup's size and any number of workgroups that `configuration` has at `problem`.
    /// `None` if it cannot be launched there, or if a check could not have been made at such a problem.
    fn place(
        &self,
        problem: &Params,
        configuration: &Configuration,
        limits: WorkgroupLimits,
    ) -> Option<(WorkgroupSize, Option<[u32; 3]>)>;
}

impl Family {
    /// Whether these are one configuration, although a size that follows the problem may differ.
    pub fn is_same(&self, one: &Configuration, other: &Configuration) -> bool {
        one.params == other.params
            && (!self.searches_size || one.workgroup_size == other.workgroup_size)
    }

    /// Whether `problem` differs from the spec's own only in figures that the spec varies.
    pub fn covers(&self, problem: &Params) -> bool {
        self.varies && self.fixed.iter().all(|(name, value)| problem.get(name) == Some(value))
    }
}
