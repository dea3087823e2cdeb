//! One way to run a kernel, and the formulas that say how it is launched.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Params, WorkgroupSize};

/// A workgroup size, and a value for each named parameter. Tuning looks for the fastest one.
///
/// It displays as `BX=16 BY=8 (16×8×1)`, less whichever part it lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[doc(alias = "config", alias = "launch configuration")]
pub struct Configuration {
    /// The size to launch with. It is [`WorkgroupSize::ONE`] for work that has no workgroups, such
    /// as a loop on the CPU.
    pub workgroup_size: WorkgroupSize,
    /// The parameters. There are none if only the size is tuned.
    #[serde(default)]
    pub params: Params,
}

impl From<WorkgroupSize> for Configuration {
    fn from(workgroup_size: WorkgroupSize) -> Self {
        Self { workgroup_size, params: Params::new() }
    }
}

impl From<Params> for Configuration {
    fn from(params: Params) -> Self {
        Self { workgroup_size: WorkgroupSize::ONE, params }
    }
}

impl fmt::Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.params.is_empty() {
            self.workgroup_size.fmt(f)
        } else if self.workgroup_size == WorkgroupSize::ONE {
            self.params.fmt(f)
        } else {
            f.pad(&format!("{} ({})", self.params, self.workgroup_size))
        }
    }
}

/// The expressions that turn a configuration into a launch, with one for each axis, as text.
///
/// `tuner-space` evaluates them, and `tuner-cache` hashes them into a key.
///
/// ```
/// use hwid_core::Launch;
///
/// let launch = Launch::over(["n", "n"]).with_workgroup(["BX", "BY"]).with_per_item(["TX", "1"]);
/// assert_eq!(launch.size, ["n", "n"]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[doc(alias = "NDRange", alias = "global size", alias = "grid", alias = "problem_size")]
pub struct Launch {
    /// The work items to cover. It is empty if `groups` is given, or if nothing is dispatched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub size: Vec<String>,
    /// The number of workgroups, in place of `size`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// The workgroup's size. If it is empty, the size is searched like one more parameter.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workgroup: Vec<String>,
    /// The work items that one invocation covers. If it is empty, each covers one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub per_item: Vec<String>,
}

fn texts(axes: impl IntoIterator<Item = impl fmt::Display>) -> Vec<String> {
    axes.into_iter().map(|axis| axis.to_string()).collect()
}

impl Launch {
    /// A launch of as many workgroups as it takes to cover `size` work items.
    pub fn over(size: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        Self { size: texts(size), ..Self::default() }
    }

    /// A launch of so many workgroups, whatever their size.
    pub fn of_groups(groups: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        Self { groups: texts(groups), ..Self::default() }
    }

    /// Computes the workgroup's size from the parameters, so that it is not searched by itself.
    #[must_use]
    pub fn with_workgroup(self, axes: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        Self { workgroup: texts(axes), ..self }
    }

    /// Sets how many work items one invocation covers along each axis.
    #[must_use]
    pub fn with_per_item(self, axes: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        Self { per_item: texts(axes), ..self }
    }

    /// Each list of expressions, after the key that it has in a spec.
    #[doc(hidden)]
    pub fn parts(&self) -> [(&'static str, &[String]); 4] {
        [
            ("size", &self.size),
            ("groups", &self.groups),
            ("workgroup", &self.workgroup),
            ("per_item", &self.per_item),
        ]
    }

    /// Whether it has no expressions.
    pub fn is_empty(&self) -> bool {
        self.parts().iter().all(|(_, axes)| axes.is_empty())
    }
}
