//! Synthetic cache records, for the `stress` and `bench` tasks.

use hwid_core::{Api, FieldHasher, TargetKind};
use tuner_cache::{
    Finalist, Program, Query, Record, StaticProgramShape, Target, Timer, WorkgroupLimits,
    WorkgroupSize,
};

/// The query of record `number`.
pub fn query(number: u32) -> Query {
    let mut target = Target::new(
        Api::Other,
        "synthetic device",
        TargetKind::Discrete,
        FieldHasher::new("synthetic").finish().into(),
    );
    target.driver = Some("synthetic driver 1.0".into());
    let program = Program::opaque(number.to_le_bytes(), "kernel");
    Query::new(
        &target,
        &program,
        StaticProgramShape::new([1 << 20, 1, 1]),
        WorkgroupLimits::new([1024; 3], 1024),
    )
}

/// The size that record `number` holds, so that a reader can tell a right one.
pub fn size(number: u32) -> WorkgroupSize {
    WorkgroupSize::new([number % 1024 + 1, 1, 1]).expect("1 to 1024 is a size")
}

/// A record as large as a tuner writes.
pub fn record(number: u32) -> Record {
    let mut record = Record::new(&query(number), size(number));
    record.finalists = (0..4)
        .map(|rank| Finalist::new(size(number + rank), 400_000 + u64::from(rank), 9000, 24))
        .collect();
    (record.timer, record.verified) = (Timer::Device, true);
    record
}
