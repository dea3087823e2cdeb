use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use hwid_core::{Digest, FieldHasher, Target, TopologyHash, WorkgroupLimits, WorkgroupSize};

use crate::{Program, StaticProgramShape, TunerProgramKey};

/// One kernel, at one shape, on one device. Build it once: the hashing happens here.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) target: Target,
    pub(crate) kernel: String,
    pub(crate) fingerprint: Digest,
    /// The shape in the key, which may be a bucket.
    pub(crate) shape: StaticProgramShape,
    pub(crate) key: TunerProgramKey,
    pub(crate) ids: Ids,
    pub(crate) checks: Option<Digest>,
    pub(crate) allows_hints: bool,
    items: [u32; 3],
    limits: WorkgroupLimits,
    must_divide: bool,
}

/// All that a repeated look-up reads of a query, in one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(crate) struct Ids {
    pub slot: SlotId,
    /// Stands for everything else that decides whether a record fits and is fresh.
    pub circumstances: u64,
}

/// Stands for a device and a key in memory, and is cheaper than both to hash and compare.
pub(crate) type SlotId = u128;

pub(crate) fn slot_id(topology: TopologyHash, key: &TunerProgramKey) -> SlotId {
    let digest =
        FieldHasher::new("slot").bytes(topology.digest().as_bytes()).bytes(key.as_str()).finish();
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
        let key = TunerProgramKey::from_program(program, shape);
        Self {
            target: target.clone(),
            kernel: program.name().into(),
            fingerprint: program.fingerprint(),
            shape,
            ids: Ids::default(),
            key,
            checks: None,
            allows_hints: false,
            items: shape.items,
            limits,
            must_divide: false,
        }
        .with_ids()
    }

    fn with_ids(self) -> Self {
        let Self { target, checks, items, limits, must_divide, .. } = &self;
        let circumstances = FixedState::default().hash_one((
            &target.name,
            &target.driver,
            checks,
            items,
            limits,
            must_divide,
        ));
        Self { ids: Ids { slot: slot_id(target.topology_hash, &self.key), circumstances }, ..self }
    }

    /// Files the answer under the [bucketed](StaticProgramShape::bucketed) shape, while still
    /// checking it against the real one.
    #[must_use]
    pub fn bucketed(self) -> Self {
        let shape = self.shape.bucketed();
        let key = TunerProgramKey::from_fingerprint(self.fingerprint, shape);
        Self { shape, key, ..self }.with_ids()
    }

    /// Accepts only sizes that divide the work items, for a kernel that does not check its bounds.
    #[must_use]
    pub fn unguarded(self) -> Self {
        Self { must_divide: true, ..self }.with_ids()
    }

    /// Lets [`TunerCache::answer`](crate::TunerCache::answer) fall back on a [`Hint`](crate::Hint).
    #[must_use]
    pub fn with_hints(self) -> Self {
        Self { allows_hints: true, ..self }
    }

    /// Marks a record as stale unless it was checked in the way that `checks` stands for.
    #[must_use]
    pub fn with_checks(self, checks: Digest) -> Self {
        Self { checks: Some(checks), ..self }.with_ids()
    }

    /// The device.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The kernel's name for people.
    pub fn kernel(&self) -> &str {
        &self.kernel
    }

    /// The key that the answer is filed under.
    pub fn key(&self) -> &TunerProgramKey {
        &self.key
    }

    /// The real work items, even if the key is of a bucket.
    pub fn items(&self) -> [u32; 3] {
        self.items
    }

    /// The limits that every answer keeps to.
    pub fn limits(&self) -> WorkgroupLimits {
        self.limits
    }

    /// Whether it accepts only sizes that divide the work items.
    pub fn is_unguarded(&self) -> bool {
        self.must_divide
    }

    /// Whether `size` can run this problem on this device.
    pub fn accepts(&self, size: WorkgroupSize) -> bool {
        self.limits.allows_dispatch(size, self.items)
            && (!self.must_divide || size.divides(self.items))
    }

    /// `size`, cut down until it is within the limits and, if it must, divides the work items.
    pub fn fit(&self, size: WorkgroupSize) -> WorkgroupSize {
        let size = self.limits.clamp(size);
        if !self.must_divide || size.divides(self.items) {
            return size;
        }
        let divisor =
            |axis: usize| (1..=size.get()[axis]).rfind(|&n| self.items[axis].is_multiple_of(n));
        WorkgroupSize::new(std::array::from_fn(|axis| divisor(axis).unwrap_or(1))).unwrap_or(size)
    }
}
