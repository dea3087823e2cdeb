use tuner_cache::*;

fn main() {
    let hash = FieldHasher::new("outside").finish().into();
    let target = Target::new(Api::Other, "synthetic", TargetKind::Discrete, hash);
    let shape = StaticProgramShape::new([1024, 1, 1]);
    let query = Query::new(&target, &Program::wgsl("", "main"), shape, WorkgroupLimits::WEBGPU);
    let size = WorkgroupSize::new([128, 1, 1]).unwrap();
    TunerCache::for_user().insert(Record::new(&query, size)).unwrap();
    let choice = TunerCache::for_user().look_up(&query, |_| true).unwrap();
    assert_eq!(choice.configuration.workgroup_size, size);
}
