//! The definition of a space, and what can be told from it without enumerating.

mod builder;
mod dispatch;
mod largest;
mod open;

pub use builder::SpaceBuilder;
pub use dispatch::{BoundLaunch, Dispatch, LaunchFormulas};
use hwid_core::{Configuration, Digest, FieldHasher, Launch, ParamValue, Params, WorkgroupSize};
pub use open::{FurtherConditions, OpenSpace, Placement, Unlaunchable};

use crate::expression::{Meaning, SIZE_NAMES, Scalar, Scope, is_name};
use crate::{Formula, Grid, SpaceError};

/// The parameters of a kernel, the restrictions on them, and how they make a launch.
///
/// Building one is cheap however many configurations it has, because they are listed only by
/// [`Self::enumerate`].
///
/// ```
/// use tuner_space::{Launch, Space};
///
/// let space = Space::builder()
///     .problem("n", 1024)
///     .param("BX", [16, 32, 64])
///     .param("ROWS", [1, 2, 4])
///     .restrict("BX * ROWS <= 128")
///     .launch(Launch::over(["n"]).with_workgroup(["BX"]).with_per_item(["ROWS"]))
///     .build()?;
///
/// let last = space.enumerate(&[])?.configuration(7);
/// assert_eq!(last.to_string(), "BX=64 ROWS=2 (64×1×1)");
/// assert_eq!(space.dispatch(&last)?.groups, [8, 1, 1]);
/// # Ok::<(), tuner_space::SpaceError>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "tune_params", alias = "search space")]
pub struct Space {
    pub(crate) params: Vec<Param>,
    problem: Params,
    scope: Scope,
    pub(crate) restrictions: Vec<Formula>,
    launch: Launch,
    pub(crate) launch_formulas: LaunchFormulas,
    /// Those from [`Self::add_formula`].
    pub(crate) formulas: Vec<Formula>,
    sizes: Option<Vec<WorkgroupSize>>,
    default_params: Params,
    default_size: Option<WorkgroupSize>,
    preferred_size: Option<WorkgroupSize>,
    /// How errors name the default.
    pub(crate) default_place: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Param {
    pub name: String,
    pub values: Vec<ParamValue>,
}

impl Param {
    /// Where `value` stands in the list, or else an equal number of another kind.
    pub(crate) fn position_of(&self, value: &ParamValue) -> Option<usize> {
        if let Some(position) = self.values.iter().position(|listed| listed == value) {
            return Some(position);
        }
        let number = value.as_f64()?;
        let is_other_kind =
            |listed| std::mem::discriminant(listed) != std::mem::discriminant(value);
        self.values
            .iter()
            .position(|listed| is_other_kind(listed) && listed.as_f64() == Some(number))
    }
}

impl Space {
    /// Starts a space with no parameters.
    pub fn builder() -> SpaceBuilder {
        SpaceBuilder::default()
    }

    /// Lists the configurations that meet the restrictions.
    ///
    /// `sizes` are the workgroup sizes to try if the space [searches](Self::searches_size) the size
    /// and lists none itself. Otherwise they are ignored.
    ///
    /// # Errors
    ///
    /// If no configuration meets the restrictions, an expression fails in one that does, the
    /// default is not among them, or the space is past a [limit](crate::limits).
    pub fn enumerate(&self, sizes: &[WorkgroupSize]) -> Result<Grid, SpaceError> {
        Grid::new(self.clone(), self.sizes_to_try(sizes))
    }

    /// The first of the grid's [defaults](Grid::defaults), found without enumerating. Where the size is
    /// searched, only the default's and the listed ones count.
    ///
    /// # Errors
    ///
    /// If no configuration both agrees with the default and meets the restrictions.
    pub fn first_default(&self) -> Result<Configuration, SpaceError> {
        let default = crate::grid::first_default(self, self.sizes_to_try(&[]))?;
        if self.contains(&default) && self.dispatch(&default).is_ok() {
            return Ok(default);
        }
        // A restriction or a formula has no value there, and enumerating words that error.
        let grid = self.enumerate(&[])?;
        Ok(grid.configuration(grid.defaults().next().unwrap_or_default()))
    }

    /// Each parameter's name and values, in the order in which they were declared.
    pub fn params(&self) -> impl ExactSizeIterator<Item = (&str, &[ParamValue])> {
        self.params.iter().map(|param| (param.name.as_str(), param.values.as_slice()))
    }

    /// Whether it has any named parameter.
    pub fn has_params(&self) -> bool {
        !self.params.is_empty()
    }

    /// Whether it has any restriction.
    #[doc(hidden)]
    pub fn has_restrictions(&self) -> bool {
        !self.restrictions.is_empty()
    }

    /// The figures of the problem.
    pub fn problem(&self) -> &Params {
        &self.problem
    }

    /// The launch expressions, as they were given.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// Whether its configurations have a workgroup size that means something.
    #[doc(hidden)]
    pub fn has_size(&self) -> bool {
        !self.launch.is_empty() || self.sizes.is_some() || self.default_size.is_some()
    }

    /// Whether the workgroup size is searched like one more parameter.
    pub fn searches_size(&self) -> bool {
        self.has_size() && self.launch.workgroup.is_empty()
    }

    /// The sizes to try, if it lists them.
    pub fn listed_sizes(&self) -> Option<&[WorkgroupSize]> {
        self.sizes.as_deref()
    }

    /// Lists the sizes to try, in place of any others. It has no effect where `workgroup` is given.
    #[must_use]
    pub fn with_sizes(self, sizes: impl IntoIterator<Item = WorkgroupSize>) -> Self {
        if !self.launch.workgroup.is_empty() {
            return self;
        }
        Self { sizes: Some(sizes.into_iter().collect()), ..self }
    }

    /// The parameters that the default sets. It may leave some or all of them open.
    pub fn default_params(&self) -> &Params {
        &self.default_params
    }

    /// The size that the default must have, if one was set.
    pub fn default_size(&self) -> Option<WorkgroupSize> {
        self.default_size
    }

    /// Whether any part of the default was set. If not, it is merely the first configuration.
    #[doc(hidden)]
    pub fn declares_default(&self) -> bool {
        self.default_size.is_some() || !self.default_params.is_empty()
    }

    /// Sets the size that the default must have.
    #[must_use]
    pub fn with_default_size(self, size: WorkgroupSize) -> Self {
        Self { default_size: Some(size), ..self }
    }

    /// The size from [`Self::with_preferred_size`].
    #[doc(hidden)]
    pub fn preferred_size(&self) -> Option<WorkgroupSize> {
        self.preferred_size
    }

    /// Puts a size before all others that are searched, such as the one that a shader declares.
    /// It is then the default's size, unless a restriction or [`Self::with_default_size`] says no.
    #[must_use]
    #[doc(hidden)]
    pub fn with_preferred_size(self, size: WorkgroupSize) -> Self {
        Self { preferred_size: Some(size), ..self }
    }

    /// Binds one more expression to this space's names, such as the value of a kernel's argument.
    /// Enumerating checks that it has a value in every configuration. Errors start with `place`.
    ///
    /// # Errors
    ///
    /// If it cannot be parsed or uses an unknown name, or if it is fixed and has no value.
    #[doc(hidden)]
    pub fn add_formula(&mut self, place: &str, expression: &str) -> Result<Formula, SpaceError> {
        let formula = self.scope.formula(place, expression)?;
        if formula.is_fixed() {
            formula.scalar(&[])?;
        }
        self.formulas.push(formula.clone());
        Ok(formula)
    }

    /// Like [`Self::add_formula`] for a length, which must be a whole number above 0 in every
    /// configuration. It returns a length that is enough for them all: the largest over every
    /// combination of the parameters that it uses, whether or not that meets the restrictions.
    ///
    /// If it depends on a searched size, that is over the listed sizes, or else over the powers of
    /// two up to 1,024 invocations. A configuration of any other size may need more.
    ///
    /// # Errors
    ///
    /// As for [`Self::add_formula`], and if it depends on more than a million combinations.
    #[doc(hidden)]
    pub fn add_largest_count(&mut self, place: &str, expression: &str) -> Result<u64, SpaceError> {
        let formula = self.scope.formula(place, expression)?;
        let largest = largest::largest_count(
            &self.params,
            &self.sizes_to_try(&largest::usual_sizes()).unwrap_or_default(),
            &formula,
        )?;
        self.formulas.push(formula.into_count());
        Ok(largest)
    }

    /// Whether a restriction, a launch expression or an added formula uses this name.
    #[doc(hidden)]
    pub fn mentions(&self, name: &str) -> bool {
        let mut all =
            self.restrictions.iter().chain(self.launch_formulas.all()).chain(&self.formulas);
        all.any(|formula| formula.names.contains(name))
    }

    /// The value of a constant, or of a figure of the problem.
    #[doc(hidden)]
    pub fn value_of(&self, name: &str) -> Option<&ParamValue> {
        match self.scope.meanings.get(name)? {
            Meaning::Value(value) if Self::can_name(name) => Some(value),
            _ => None,
        }
    }

    /// Whether a parameter, constant or figure can have this name.
    #[doc(hidden)]
    pub fn can_name(name: &str) -> bool {
        is_name(name) && !SIZE_NAMES.contains(&name)
    }

    /// Whether `configuration` has listed values and meets the restrictions. Where the size is
    /// searched and no sizes are listed, it may have any.
    pub fn contains(&self, configuration: &Configuration) -> bool {
        let Configuration { workgroup_size: size, params } = configuration;
        if params.names().len() != self.params.len() {
            return false;
        }
        let mut slots = Vec::new();
        for param in &self.params {
            match params.get(&param.name) {
                Some(value) if param.values.contains(value) => slots.push(Scalar::from(value)),
                _ => return false,
            }
        }
        slots.extend(size.get().map(|length| Scalar::Integer(length.into())));

        let has_its_size = if self.searches_size() {
            self.sizes.is_none() || self.sizes_to_try(&[]).unwrap_or_default().contains(size)
        } else {
            self.launch_formulas.workgroup_at(&slots) == Ok(*size)
        };
        let holds = |restriction: &Formula| restriction.evaluate(&slots).is_ok_and(Scalar::is_true);
        has_its_size && self.restrictions.iter().all(holds)
    }

    /// Whether `size` meets the restrictions that depend on a searched size and on nothing else.
    #[doc(hidden)]
    pub fn allows_size(&self, size: WorkgroupSize) -> bool {
        let mut slots = vec![Scalar::Integer(0); self.params.len()];
        slots.extend(size.get().map(|length| Scalar::Integer(length.into())));
        // A size at which a restriction fails to evaluate is kept, so that enumerating reports it.
        let rules_out = |restriction: &Formula| {
            restriction.uses_size()
                && restriction.params().next().is_none()
                && restriction.evaluate(&slots).is_ok_and(|value| !value.is_true())
        };
        !self.restrictions.iter().any(rules_out)
    }

    /// Stands for the values, the listed sizes and the restrictions. Records store it, so that
    /// another space makes them stale.
    ///
    /// The order of parameters and values counts, because the first combination may be the default,
    /// and so set the standard for a right result.
    #[doc(hidden)]
    pub fn digest(&self) -> Digest {
        let mut hasher = FieldHasher::new("hwid/space/v1");
        hasher.number(self.params.len() as u64);
        for param in &self.params {
            hasher.bytes(&param.name).number(param.values.len() as u64);
            for value in &param.values {
                value.add_to(&mut hasher);
            }
        }

        let mut sizes = self.sizes.clone().unwrap_or_default();
        if !self.has_params() {
            sizes.sort();
            sizes.dedup();
        }
        hasher.number(self.sizes.is_some()).number(sizes.len() as u64);
        for length in sizes.into_iter().flat_map(WorkgroupSize::get) {
            hasher.number(length);
        }

        let mut restrictions: Vec<_> = self.restrictions.iter().map(Formula::digest).collect();
        restrictions.sort();
        for restriction in restrictions {
            hasher.bytes(restriction.as_bytes());
        }
        hasher.finish()
    }

    /// The default's size and then the others, each once. `None` if the size is not searched.
    fn sizes_to_try(&self, unless_listed: &[WorkgroupSize]) -> Option<Vec<WorkgroupSize>> {
        if !self.searches_size() {
            return None;
        }
        let first = self.default_size.or(self.preferred_size);
        let others = self.sizes.as_deref().unwrap_or(unless_listed);
        let mut seen = std::collections::HashSet::new();
        Some(first.iter().chain(others).copied().filter(|&size| seen.insert(size)).collect())
    }
}
