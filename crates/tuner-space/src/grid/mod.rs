//! The configurations of a space, each held as one number.

mod enumerate;
mod verdicts;

use std::sync::Arc;

use hwid_core::{Configuration, WorkgroupSize};

use crate::expression::Scalar;
use crate::space::Param;
use crate::{Space, SpaceError, SpaceErrorKind, limits};

/// The configurations of a [`Space`] that meet its restrictions, numbered from 0.
///
/// Their order is that of nested loops over the lists of values, with the first parameter
/// outermost and a searched size innermost. Each takes eight bytes, and clones share them.
#[derive(Clone, Debug)]
pub struct Grid(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    space: Space,
    layout: Layout,
    codes: Vec<u64>,
}

/// How a combination is written as one number, called its code.
///
/// Each parameter is a dimension, and a searched size is one more. A code has one digit for each
/// dimension, which is the position of the value in its list.
#[derive(Debug)]
pub(crate) struct Layout {
    /// How many values each dimension has.
    pub radices: Vec<usize>,
    /// What one step along each dimension adds to a code.
    strides: Vec<u64>,
    /// The values of the last dimension, if that is the size.
    pub sizes: Option<Vec<WorkgroupSize>>,
}

impl Layout {
    fn new(space: &Space, sizes: Option<Vec<WorkgroupSize>>) -> Result<Self, SpaceError> {
        let mut radices: Vec<_> = space.params.iter().map(|param| param.values.len()).collect();
        radices.extend(sizes.as_ref().map(Vec::len));
        if sizes.as_ref().is_some_and(|sizes| sizes.len() > limits::SIZES) {
            let cause = format!("it has more than the limit of {} sizes", limits::SIZES);
            return Err(enumerate::too_large(cause));
        }
        let mut strides = vec![0; radices.len()];
        let mut combinations = 1u64;
        for (stride, &radix) in strides.iter_mut().zip(&radices).rev() {
            *stride = combinations;
            combinations = combinations.checked_mul(radix as u64).ok_or_else(|| {
                enumerate::too_large(
                    "its lists have more than the limit of 2^64 combinations".into(),
                )
            })?;
        }
        Ok(Self { radices, strides, sizes })
    }

    fn digit(&self, code: u64, dimension: usize) -> usize {
        (code / self.strides[dimension] % self.radices[dimension] as u64) as usize
    }

    /// Gives expressions the value of one dimension.
    fn fill<'a>(&self, space: &'a Space, dimension: usize, digit: usize, slots: &mut [Scalar<'a>]) {
        if let Some(param) = space.params.get(dimension) {
            slots[dimension] = Scalar::from(&param.values[digit]);
        } else if let Some(sizes) = &self.sizes {
            for (slot, length) in slots[dimension..].iter_mut().zip(sizes[digit].get()) {
                *slot = Scalar::Integer(length.into());
            }
        }
    }
}

/// The first configuration that agrees with the space's default. `sizes` has the default's size first.
pub(crate) fn first_default(
    space: &Space,
    sizes: Option<Vec<WorkgroupSize>>,
) -> Result<Configuration, SpaceError> {
    let layout = Layout::new(space, sizes)?;
    let declared = |param: &Param| param.position_of(space.default_params().get(&param.name)?);
    let mut pinned: Vec<_> = space.params.iter().map(declared).collect();
    pinned.extend(layout.sizes.as_ref().map(|_| space.default_size().map(|_| 0)));
    let Some(digits) = enumerate::first(space, &layout, pinned)? else {
        return Err(match enumerate::is_possible(space, &layout, &[])? {
            true => default_outside(space),
            false => enumerate::blame_a_restriction(space, &layout),
        });
    };

    let values =
        space.params.iter().zip(&digits).map(|(param, &digit)| (param, &param.values[digit]));
    let workgroup_size = match &layout.sizes {
        Some(sizes) => sizes[digits[space.params.len()]],
        None => {
            let slots: Vec<_> = values.clone().map(|(_, value)| Scalar::from(value)).collect();
            space.launch_formulas.workgroup_at(&slots)?
        }
    };
    let params = values.map(|(param, value)| (param.name.as_str(), value.clone())).collect();
    Ok(Configuration { workgroup_size, params })
}

impl Grid {
    pub(crate) fn new(space: Space, sizes: Option<Vec<WorkgroupSize>>) -> Result<Self, SpaceError> {
        let layout = Layout::new(&space, sizes)?;
        let codes = enumerate::codes(&space, &layout)?;
        let grid = Self(Arc::new(Shared { space, layout, codes }));
        if grid.defaults().next().is_none() {
            return Err(default_outside(grid.space()));
        }
        Ok(grid)
    }

    /// The space that was enumerated.
    pub fn space(&self) -> &Space {
        &self.0.space
    }

    /// How many configurations there are. There is always at least one.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.0.codes.len()
    }

    /// The configuration with this number.
    ///
    /// # Panics
    ///
    /// If `index` is not below [`Self::len`].
    pub fn configuration(&self, index: usize) -> Configuration {
        let params = self.space().params.iter().enumerate().map(|(dimension, param)| {
            (param.name.as_str(), param.values[self.digit(index, dimension)].clone())
        });
        Configuration { workgroup_size: self.size(index), params: params.collect() }
    }

    /// The number of the configuration with these values. `None` if the grid has none.
    ///
    /// A number matches an equal one of another kind, so 16.0 finds 16. The size counts only if it
    /// is searched.
    pub fn index_of(&self, configuration: &Configuration) -> Option<usize> {
        if configuration.params.names().len() != self.space().params.len() {
            return None;
        }
        let mut digits = Vec::new();
        for param in &self.space().params {
            digits.push(param.position_of(configuration.params.get(&param.name)?)?);
        }
        if let Some(sizes) = &self.layout().sizes {
            digits.push(sizes.iter().position(|&size| size == configuration.workgroup_size)?);
        }
        self.index_of_digits(&digits)
    }

    /// The numbers of the configurations that agree with all that the default sets, in order. The
    /// first that a device can launch is the default. There is always at least one.
    pub fn defaults(&self) -> impl Iterator<Item = usize> + '_ {
        let space = self.space();
        let mut pinned = Vec::new();
        for (dimension, param) in space.params.iter().enumerate() {
            let value = space.default_params().get(&param.name);
            if let Some(digit) = value.and_then(|value| param.position_of(value)) {
                pinned.push((dimension, digit));
            }
        }
        (0..self.len()).filter(move |&index| {
            pinned.iter().all(|&(dimension, digit)| self.digit(index, dimension) == digit)
                && space.default_size().is_none_or(|size| self.size(index) == size)
        })
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.0.layout
    }

    pub(crate) fn digit(&self, index: usize, dimension: usize) -> usize {
        self.layout().digit(self.0.codes[index], dimension)
    }

    pub(crate) fn index_of_digits(&self, digits: &[usize]) -> Option<usize> {
        let strides = &self.layout().strides;
        let code = digits.iter().zip(strides).map(|(&digit, stride)| digit as u64 * stride).sum();
        self.0.codes.binary_search(&code).ok()
    }

    fn size(&self, index: usize) -> WorkgroupSize {
        let space = self.space();
        if let Some(sizes) = &self.layout().sizes {
            return sizes[self.digit(index, space.params.len())];
        }
        let params = space.params.iter().enumerate();
        let slots: Vec<_> = params
            .map(|(dimension, param)| Scalar::from(&param.values[self.digit(index, dimension)]))
            .collect();
        // Enumerating has shown that the formulas give a size.
        space.launch_formulas.workgroup_at(&slots).unwrap_or(WorkgroupSize::ONE)
    }
}

fn default_outside(space: &Space) -> SpaceError {
    let default = Configuration {
        workgroup_size: space.default_size().unwrap_or(WorkgroupSize::ONE),
        params: space.default_params().clone(),
    };
    // A restriction that reads something which the default leaves open has no verdict on it.
    let is_broken = |restriction: &&crate::Formula| {
        let is_settled = !restriction.uses_size() || space.default_size().is_some();
        let value = restriction.value(&default);
        is_settled && value.is_ok_and(|value| !Scalar::from(&value).is_true())
    };
    let cause = match space.restrictions.iter().find(is_broken) {
        Some(restriction) => format!("{default} breaks {}", restriction.subject),
        None => format!("no configuration that meets the restrictions has {default}"),
    };
    SpaceError::new(SpaceErrorKind::DefaultOutside, &space.default_place, cause)
}
