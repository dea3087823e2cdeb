//! What a look-up asks for.

use std::fmt;
use std::hash::BuildHasher;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use foldhash::quality::FixedState;
use hwid_core::text::without_versions;
use hwid_core::{
    Configuration, Digest, FieldHasher, Params, Target, TopologyHash, WorkgroupLimits,
    WorkgroupSize,
};

use crate::internal::{Family, Inputs};
use crate::keys::tunable::KeyFields;
use crate::{Program, StaticProgramShape, Tunable, TunerProgramKey};

/// One kernel, at one shape, on one device. Build it once: the hashing happens here.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) target: Target,
    /// The device's name, less what changes with its driver's version.
    pub(crate) product: String,
    pub(crate) kernel: String,
    pub(crate) fingerprint: Digest,
    /// The shape in the key, which may be a bucket.
    pub(crate) shape: StaticProgramShape,
    pub(crate) signature: KeyFields,
    pub(crate) key: TunerProgramKey,
    pub(crate) ids: Ids,
    pub(crate) inputs: Option<Inputs>,
    pub(crate) checks: Option<Digest>,
    /// `checks`, or else those that it only [recognizes](Self::recognizing).
    pub(crate) known_checks: Option<Digest>,
    pub(crate) printed: Option<Digest>,
    pub(crate) space: Option<Digest>,
    pub(crate) lists_sizes: bool,
    pub(crate) allows_hints: bool,
    pub(crate) hint_filter: Option<HintFilter>,
    /// The spec that it is of, and all figures of its problem.
    pub(crate) family: Option<(Arc<Family>, Params)>,
    /// Whether figures count as constants of its program, which then differs at each problem.
    pub(crate) has_problem_in_program: bool,
    items: [u32; 3],
    /// Whether `items` means anything. Launch expressions may give each configuration its own.
    pub(crate) knows_items: bool,
    limits: WorkgroupLimits,
    must_divide: bool,
}

type Permits = dyn Fn(&Configuration) -> bool + Send + Sync;

/// The wrapper lets a query cross `catch_unwind`, as it could without a filter.
#[derive(Clone)]
pub(crate) struct HintFilter(Arc<AssertUnwindSafe<Box<Permits>>>);

impl HintFilter {
    pub(crate) fn permits(&self, configuration: &Configuration) -> bool {
        (self.0.0)(configuration)
    }
}

impl fmt::Debug for HintFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("HintFilter")
    }
}

/// All that a repeated look-up reads of a query, in one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(crate) struct Ids {
    pub memo: MemoId,
    /// Stands for everything else that decides whether a record fits and is fresh.
    pub query_digest: u64,
}

/// Stands for a device and a key in memory, and is cheaper than both to hash and compare.
pub(crate) type MemoId = u128;

pub(crate) fn memo_id(topology: TopologyHash, key: &TunerProgramKey) -> MemoId {
    let digest =
        FieldHasher::new("memo").bytes(topology.digest().as_bytes()).bytes(key.as_str()).finish();
    u128::from_le_bytes(digest.as_bytes().as_chunks().0[0])
}

impl Query {
    /// No answer will be past `limits`. Give the open device's, which may be below its adapter's.
    pub fn new(
        target: &Target,
        program: &Program,
        shape: StaticProgramShape,
        limits: WorkgroupLimits,
    ) -> Self {
        let key =
            TunerProgramKey::new(target.api, program.fingerprint(), shape, &KeyFields::default());
        Self {
            target: target.clone(),
            product: without_versions(&target.name),
            kernel: program.name().into(),
            fingerprint: program.fingerprint(),
            shape,
            signature: KeyFields::default(),
            ids: Ids::default(),
            key,
            inputs: None,
            checks: None,
            known_checks: None,
            printed: None,
            space: None,
            lists_sizes: false,
            allows_hints: false,
            hint_filter: None,
            family: None,
            has_problem_in_program: false,
            items: shape.items,
            knows_items: true,
            limits,
            must_divide: false,
        }
        .with_ids()
    }

    /// A query for a kernel with named parameters. `limits` is as for [`Self::new`].
    pub fn for_tunable(target: &Target, tunable: &Tunable, limits: WorkgroupLimits) -> Self {
        let shape = tunable.shape.unwrap_or(StaticProgramShape::new([1; 3]));
        let knows_items = tunable.shape.is_some();
        if tunable.signature.param_names.is_empty() {
            let query = Self::new(target, &tunable.program_with_signature(), shape, limits);
            let has_problem_in_program = !tunable.signature.problem.is_empty();
            return Self { knows_items, has_problem_in_program, ..query }.with_ids();
        }
        let query = Self::new(target, &tunable.program, shape, limits);
        let key = TunerProgramKey::new(target.api, query.fingerprint, shape, &tunable.signature);
        Self { key, signature: tunable.signature.clone(), knows_items, ..query }.with_ids()
    }

    fn with_ids(self) -> Self {
        let Self {
            target,
            inputs,
            checks,
            known_checks,
            printed,
            space,
            lists_sizes,
            items,
            knows_items,
            limits,
            must_divide,
            ..
        } = &self;
        let query_digest = FixedState::default().hash_one((
            &target.name,
            &target.driver,
            inputs,
            checks,
            known_checks,
            printed,
            space,
            lists_sizes,
            items,
            knows_items,
            limits,
            must_divide,
        ));
        Self { ids: Ids { memo: memo_id(target.topology_hash, &self.key), query_digest }, ..self }
    }

    /// Files the answer under the [bucketed](StaticProgramShape::bucketed) shape, while still
    /// checking it against the real one.
    #[must_use]
    pub fn bucketed(self) -> Self {
        let shape = self.shape.bucketed();
        let key = TunerProgramKey::new(self.target.api, self.fingerprint, shape, &self.signature);
        Self { shape, key, ..self }.with_ids()
    }

    /// Accepts only sizes that divide the work items, for a kernel that does not check its bounds.
    #[must_use]
    pub fn unguarded(self) -> Self {
        Self { must_divide: true, ..self }.with_ids()
    }

    /// Lets a look-up fall back on a *hint*: the winner of the same kernel at another problem, or on
    /// a related device. It is a good guess, but was never measured or verified for this query.
    ///
    /// The winner of an unguarded kernel, or of a space with restrictions, may be wrong at another
    /// problem. It is a hint there only for the query of a spec, or for a caller who
    /// [judges it](crate::TunerCache::look_up).
    #[must_use]
    pub fn with_hints(self) -> Self {
        Self { allows_hints: true, ..self }
    }

    /// Passes over a hint that `permits` refuses, which must know every condition on a launch at
    /// this problem. The query of a spec has such a filter already.
    #[must_use]
    #[doc(hidden)]
    pub fn with_hint_filter(
        self,
        permits: impl Fn(&Configuration) -> bool + Send + Sync + 'static,
    ) -> Self {
        let filter = HintFilter(Arc::new(AssertUnwindSafe(Box::new(permits))));
        Self { hint_filter: Some(filter), ..self }
    }

    /// Says that it is the query of this spec at `problem`. A look-up may then answer from the spec's
    /// other problems, and from similar GPUs.
    #[must_use]
    #[doc(hidden)]
    pub fn with_family(self, family: Arc<Family>, problem: Params) -> Self {
        Self { family: Some((family, problem)), ..self }
    }

    /// The same question of another device, within the same limits.
    #[doc(hidden)]
    pub fn on(&self, target: &Target) -> Self {
        let product = without_versions(&target.name);
        Self { target: target.clone(), product, ..self.clone() }.with_ids()
    }

    /// Passes over the records of other inputs, and gives a new record these.
    #[must_use]
    #[doc(hidden)]
    pub fn with_inputs(self, inputs: Inputs) -> Self {
        Self { inputs: Some(inputs), ..self }.with_ids()
    }

    /// Marks a record as stale unless it was checked in the way that `checks` stands for, and gives
    /// a new record these. Where the record or the query has no [inputs](Self::with_inputs), other
    /// checks may mean other inputs, so such a record is passed over.
    #[must_use]
    #[doc(hidden)]
    pub fn with_checks(self, checks: Digest) -> Self {
        Self { checks: Some(checks), ..self }.recognizing(checks)
    }

    /// Picks among records as [`Self::with_checks`] does, for a caller who does not run those checks.
    /// No record is stale for them, and a new one does not get them.
    #[must_use]
    #[doc(hidden)]
    pub fn recognizing(self, checks: Digest) -> Self {
        Self { known_checks: Some(checks), ..self }.with_ids()
    }

    /// Marks a record as stale if its preprocessor printed another source than `printed` stands for.
    /// `None` is for a caller who has not run it.
    #[must_use]
    #[doc(hidden)]
    pub fn with_printed(self, printed: Option<Digest>) -> Self {
        Self { printed, ..self }.with_ids()
    }

    /// Marks a record as stale if it is the best of other configurations than `space` stands for.
    #[must_use]
    #[doc(hidden)]
    pub fn with_space(self, space: Digest) -> Self {
        Self { space: Some(space), lists_sizes: false, ..self }.with_ids()
    }

    /// Like [`Self::with_space`], for a space whose sizes the caller lists. A record that does not
    /// say what was searched is then stale too, unless it is from a bundle or its
    /// [checks](Self::with_checks) match.
    #[must_use]
    #[doc(hidden)]
    pub fn with_listed_space(self, space: Digest) -> Self {
        Self { space: Some(space), lists_sizes: true, ..self }.with_ids()
    }

    /// The device.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The kernel's name for people.
    pub fn kernel(&self) -> &str {
        &self.kernel
    }

    /// The names of the parameters in its key, in alphabetical order.
    #[doc(hidden)]
    pub fn param_names(&self) -> impl Iterator<Item = &str> {
        self.signature.param_names.iter().map(String::as_str)
    }

    /// The key that the answer is filed under.
    pub fn key(&self) -> &TunerProgramKey {
        &self.key
    }

    /// The real work items, even if the key is of a bucket. A [`Tunable`] with no shape has one.
    #[doc(hidden)]
    pub fn items(&self) -> [u32; 3] {
        self.items
    }

    /// The limits that every answer keeps to.
    pub fn limits(&self) -> WorkgroupLimits {
        self.limits
    }

    /// Whether it accepts only sizes that divide the work items.
    #[doc(hidden)]
    pub fn is_unguarded(&self) -> bool {
        self.must_divide
    }

    /// Whether `size` can run this problem on this device.
    #[doc(hidden)]
    pub fn accepts(&self, size: WorkgroupSize) -> bool {
        self.limits.allows_dispatch(size, self.items)
            && (0..3).all(|axis| self.suits(axis, size.get()[axis]))
    }

    /// A size near `size` that the query [accepts](Self::accepts).
    ///
    /// It is cut down until it is within the limits and, if it must, divides the work items. An
    /// axis that would need too many workgroups grows instead. If the problem is too large for any
    /// size, the result is within the limits of one workgroup, but is not accepted.
    pub(crate) fn fit(&self, size: WorkgroupSize) -> WorkgroupSize {
        let cut_down = self.cut_down(size);
        if self.accepts(cut_down) {
            return cut_down;
        }
        self.grown(cut_down).unwrap_or(cut_down)
    }

    fn cut_down(&self, size: WorkgroupSize) -> WorkgroupSize {
        let size = self.limits.clamp(size);
        let longest = |axis: usize| {
            (1..=size.get()[axis]).rfind(|&length| self.suits(axis, length)).unwrap_or(1)
        };
        WorkgroupSize::new(std::array::from_fn(longest)).unwrap_or(size)
    }

    /// The smallest size that needs few enough workgroups, with each axis then raised as far
    /// towards `wanted` as the limits allow.
    fn grown(&self, wanted: WorkgroupSize) -> Option<WorkgroupSize> {
        let accepted = |axes| WorkgroupSize::new(axes).filter(|&size| self.accepts(size));
        let mut axes = [1; 3];
        for (axis, length) in axes.iter_mut().enumerate() {
            let shortest = self.items[axis].div_ceil(self.limits.max_grid()[axis].max(1)).max(1);
            let longest = self.limits.max_size[axis].min(WorkgroupSize::MAX_INVOCATIONS as u32);
            *length = (shortest..=longest).find(|&length| self.suits(axis, length))?;
        }
        let mut size = accepted(axes)?;
        for axis in 0..3 {
            // Kernels often assume a power of two, so an axis that has to grow prefers one.
            let ceiling = wanted.get()[axis].max(size.get()[axis].next_power_of_two());
            let with_length = |length| {
                let mut axes = size.get();
                axes[axis] = length;
                accepted(axes)
            };
            size = (size.get()[axis]..=ceiling).rev().find_map(with_length)?;
        }
        Some(size)
    }

    fn suits(&self, axis: usize, length: u32) -> bool {
        !self.must_divide || !self.knows_items || self.items[axis].is_multiple_of(length)
    }
}
