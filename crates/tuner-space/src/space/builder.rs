//! Gathers the parts of a space, and checks them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;

use hwid_core::{Launch, ParamValue, Params, WorkgroupSize};

use super::dispatch::{LaunchFormulas, find_fault};
use super::{FurtherConditions, OpenSpace, Param, Space};
use crate::expression::{self, Meaning, SIZE_NAMES, Scope, is_name};
use crate::{Formula, Place, SpaceError, SpaceErrorKind, limits};

/// The parts of a [`Space`], from [`Space::builder`]. Nothing is checked until [`Self::build`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SpaceBuilder {
    params: Vec<Param>,
    problem: Params,
    constants: Vec<(String, ParamValue)>,
    definitions: Vec<(String, String)>,
    restrictions: Vec<String>,
    launch: Launch,
    sizes: Option<Vec<WorkgroupSize>>,
    default_params: Params,
    default_size: Option<WorkgroupSize>,
    locations: HashMap<Place, String>,
}

impl SpaceBuilder {
    /// Adds a parameter with the values to try. Integers, floats, booleans and strings all work.
    pub fn param(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = impl Into<ParamValue>>,
    ) -> Self {
        // One value past the limit is enough to refuse a list, however long it is.
        let values = values.into_iter().take(limits::VALUES + 1).map(Into::into).collect();
        self.params.push(Param { name: name.into(), values });
        self
    }

    /// Adds a figure of the problem, such as the side of a matrix. Each problem has its own winner.
    pub fn problem(mut self, name: &str, value: impl Into<ParamValue>) -> Self {
        self.problem = self.problem.with(name, value);
        self
    }

    /// Adds a fixed value for expressions to use.
    pub fn constant(mut self, name: &str, value: impl Into<ParamValue>) -> Self {
        self.constants.push((name.into(), value.into()));
        self
    }

    /// Gives an expression a name for other expressions to use.
    pub fn define(mut self, name: &str, expression: &str) -> Self {
        self.definitions.push((name.into(), expression.into()));
        self
    }

    /// Keeps only the configurations in which `expression` is true.
    ///
    /// The order of restrictions does not count. One may divide by zero in a configuration that
    /// another rules out.
    #[doc(alias = "constraint")]
    pub fn restrict(mut self, expression: &str) -> Self {
        self.restrictions.push(expression.into());
        self
    }

    /// Says how a configuration is launched on a GPU. Without a launch or [`Self::sizes`],
    /// configurations have no workgroup size, which suits a loop on the CPU.
    pub fn launch(self, launch: Launch) -> Self {
        Self { launch, ..self }
    }

    /// Lists the workgroup sizes to try. Without a list, the tuner chooses them for the device.
    pub fn sizes(self, sizes: impl IntoIterator<Item = WorkgroupSize>) -> Self {
        Self { sizes: Some(sizes.into_iter().collect()), ..self }
    }

    /// Sets one parameter of the default, which is the configuration to beat. Those that are not
    /// set take the first combination that meets the restrictions.
    pub fn default_value(mut self, name: &str, value: impl Into<ParamValue>) -> Self {
        self.default_params = self.default_params.with(name, value);
        self
    }

    /// Sets the workgroup size of the default.
    pub fn default_size(self, size: WorkgroupSize) -> Self {
        Self { default_size: Some(size), ..self }
    }

    /// Says where a part was written, such as `line 7, column 3`. Errors about it start with that.
    #[doc(hidden)]
    pub fn locate(mut self, place: Place, location: impl Into<String>) -> Self {
        self.locations.insert(place, location.into());
        self
    }

    /// Checks every part and parses every expression, but enumerates nothing.
    ///
    /// # Errors
    ///
    /// The first mistake, with its place and its cause.
    pub fn build(self) -> Result<Space, SpaceError> {
        self.check_params()?;
        self.check_launch()?;
        let scope = self.scope()?;
        for (name, expression) in &self.definitions {
            // A mistake in a definition is reported there, and not where it is first used.
            scope.formula(&self.place(&Place::Name(name.clone())), expression)?;
        }
        let launch_formulas =
            LaunchFormulas::new(&self.launch, &scope, |key| self.place(&Place::Launch(key)))?;

        if self.restrictions.len() > limits::RESTRICTIONS {
            let cause = format!("a space is limited to {} restrictions", limits::RESTRICTIONS);
            let place = Place::Restriction(limits::RESTRICTIONS);
            return Err(self.error(SpaceErrorKind::Limit, &place, cause));
        }
        let restrictions = self.bind_restrictions(&scope)?;

        Ok(Space {
            default_params: self.default_params()?,
            default_place: self.place(&Place::Default),
            params: self.params,
            problem: self.problem,
            scope,
            restrictions,
            launch: self.launch,
            launch_formulas,
            formulas: Vec::new(),
            sizes: self.sizes,
            default_size: self.default_size,
            preferred_size: None,
        })
    }

    /// Like [`Self::build`] for parts that have passed it, but the values of the problem do not count.
    ///
    /// # Errors
    ///
    /// As for [`Self::build`].
    #[doc(hidden)]
    pub fn build_open(self, further: &FurtherConditions) -> Result<OpenSpace, SpaceError> {
        let mut scope = self.scope()?;
        let figures: Vec<_> = self.problem.names().map(String::from).collect();
        for (slot, figure) in (scope.slot_names.len()..).zip(&figures) {
            scope.meanings.insert(figure.clone(), Meaning::Slot(slot));
        }
        scope.slot_names = scope.slot_names.iter().chain(&figures).cloned().collect();

        let bind =
            |launch| LaunchFormulas::new(launch, &scope, |key| Place::Launch(key).to_string());
        let bind_all = |place: &str, texts: &Vec<String>| -> Result<Vec<_>, _> {
            texts.iter().map(|text| scope.formula(place, text)).collect()
        };
        let local_bytes = further.local_bytes.iter().map(|each| bind_all("`local_bytes`", each));

        let has_size =
            !self.launch.is_empty() || further.sizes.is_some() || further.default_size.is_some();
        let searches_size = has_size && self.launch.workgroup.is_empty();
        let default_size = further.default_size.as_ref().filter(|_| searches_size);
        let sizes = further.sizes.as_ref().map(|listed| {
            default_size
                .into_iter()
                .chain(listed)
                .map(|axes| bind_all("`candidates`", axes))
                .collect()
        });
        let default = self.default_params()?;
        Ok(OpenSpace {
            restrictions: self.bind_restrictions(&scope)?,
            launch: bind(&self.launch)?,
            further_steps: further.steps.iter().map(bind).collect::<Result<_, _>>()?,
            local_bytes: local_bytes.collect::<Result<_, _>>()?,
            default_size: default_size.map(|axes| bind_all("`default`", axes)).transpose()?,
            sizes: sizes.transpose()?,
            default: self.params.iter().map(|param| default.get(&param.name).cloned()).collect(),
            params: self.params.clone(),
            is_guarded: further.is_guarded,
            searches_size,
            figures,
            scope,
        })
    }

    fn bind_restrictions(&self, scope: &Scope) -> Result<Vec<Formula>, SpaceError> {
        let mut restrictions = Vec::new();
        for (index, expression) in self.restrictions.iter().enumerate() {
            restrictions.push(scope.formula(&self.place(&Place::Restriction(index)), expression)?);
        }
        Ok(restrictions)
    }

    fn check_params(&self) -> Result<(), SpaceError> {
        for (index, Param { name, values }) in self.params.iter().enumerate() {
            let refuse = |kind, cause| Err(self.error(kind, &Place::Name(name.clone()), cause));
            if index == limits::PARAMS {
                let cause = format!("a space is limited to {} parameters", limits::PARAMS);
                return refuse(SpaceErrorKind::Limit, cause);
            }
            if values.len() > limits::VALUES {
                let cause = format!("a parameter is limited to {} values", limits::VALUES);
                return refuse(SpaceErrorKind::Limit, cause);
            }
            if values.is_empty() {
                return refuse(SpaceErrorKind::Definition, "it has no values".into());
            }
            let mut seen = BTreeSet::new();
            for value in values {
                self.check_value(name, value)?;
                if !seen.insert(value) {
                    return refuse(SpaceErrorKind::Definition, format!("it lists {value} twice"));
                }
            }
        }
        Ok(())
    }

    fn check_value(&self, name: &str, value: &ParamValue) -> Result<(), SpaceError> {
        let cause = match value {
            ParamValue::Float(float) if !float.is_finite() => {
                format!("{value} is not a finite number")
            }
            ParamValue::Text(text) if text.contains(char::is_control) => {
                format!("`{text}` is not one line of text")
            }
            _ => return Ok(()),
        };
        Err(self.error(SpaceErrorKind::Definition, &Place::Name(name.into()), cause))
    }

    fn check_launch(&self) -> Result<(), SpaceError> {
        let refuse =
            |key, cause| Err(self.error(SpaceErrorKind::Definition, &Place::Launch(key), cause));
        if let Some((key, cause)) = find_fault(&self.launch) {
            return refuse(key, cause);
        }
        if !self.launch.workgroup.is_empty() && self.sizes.is_some() {
            return refuse(
                "workgroup",
                "it sets the size, so there can be no list of sizes to try",
            );
        }
        Ok(())
    }

    fn scope(&self) -> Result<Scope, SpaceError> {
        let mut meanings = BTreeMap::new();
        let mut declare = |name: &str, meaning| {
            let cause = if !is_name(name) {
                "a name is letters, digits and `_`, does not start with a digit, and is no keyword"
            } else if SIZE_NAMES.contains(&name) {
                "that name stands for the workgroup's size"
            } else if meanings.insert(name.to_owned(), meaning).is_some() {
                "that name is defined twice among the parameters, the problem and the constants"
            } else {
                return Ok(());
            };
            Err(self.error(SpaceErrorKind::Definition, &Place::Name(name.into()), cause))
        };
        for (slot, param) in self.params.iter().enumerate() {
            declare(&param.name, Meaning::Slot(slot))?;
        }
        let constants = self.constants.iter().map(|(name, value)| (name.as_str(), value));
        for (name, value) in self.problem.iter().chain(constants) {
            self.check_value(name, value)?;
            declare(name, Meaning::Value(value.clone()))?;
        }
        for (name, text) in &self.definitions {
            let parsed = expression::parse(&self.place(&Place::Name(name.clone())), text)?;
            declare(name, Meaning::Expression(parsed))?;
        }

        let has_size =
            !self.launch.is_empty() || self.sizes.is_some() || self.default_size.is_some();
        if has_size {
            for (axis, name) in SIZE_NAMES.into_iter().enumerate() {
                meanings.insert(name.into(), self.meaning_of_axis(axis)?);
            }
        }
        let param_names = self.params.iter().map(|param| param.name.clone());
        Ok(Scope {
            meanings,
            slot_names: param_names.chain(SIZE_NAMES.map(String::from)).collect(),
        })
    }

    fn meaning_of_axis(&self, axis: usize) -> Result<Meaning, SpaceError> {
        if self.launch.workgroup.is_empty() {
            return Ok(Meaning::Slot(self.params.len() + axis));
        }
        let Some(text) = self.launch.workgroup.get(axis) else {
            return Ok(Meaning::Value(1.into()));
        };
        let place = self.place(&Place::Launch("workgroup"));
        // An axis such as `BX / 2` is a float that must be whole, and `wg_x` is that integer.
        Ok(Meaning::Expression(expression::parse(&place, text)?.into_whole()))
    }

    /// The default's values, each as it stands in its parameter's list.
    fn default_params(&self) -> Result<Params, SpaceError> {
        let mut listed = Params::new();
        for (name, value) in self.default_params.iter() {
            let Some(param) = self.params.iter().find(|param| param.name == name) else {
                let cause = format!("`{name}` is not a parameter");
                return Err(self.error(SpaceErrorKind::UnknownName, &Place::Default, cause));
            };
            let Some(position) = param.position_of(value) else {
                let values: Vec<_> = param.values.iter().map(ToString::to_string).collect();
                let cause =
                    format!("{name}={value} is not among its values, {}", values.join(", "));
                return Err(self.error(SpaceErrorKind::DefaultOutside, &Place::Default, cause));
            };
            listed = listed.with(name, param.values[position].clone());
        }
        Ok(listed)
    }

    fn place(&self, place: &Place) -> String {
        match self.locations.get(place) {
            Some(location) => format!("{location}: {place}"),
            None => place.to_string(),
        }
    }

    fn error(&self, kind: SpaceErrorKind, place: &Place, cause: impl Display) -> SpaceError {
        SpaceError::new(kind, &self.place(place), cause)
    }
}
