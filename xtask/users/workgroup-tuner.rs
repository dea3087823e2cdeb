use workgroup_tuner::{Spec, Tuner, cache::TunerCache, opencl3_012};

fn main() {
    let kernels = std::env::args().nth(1).unwrap();
    let spec = Spec::load(format!("{kernels}/saxpy-cl.toml")).unwrap();
    // SAFETY: the bundled kernel checks its bounds.
    let job = unsafe { opencl3_012::spec_job(&spec, &opencl3_012::enumerate().1[0]) }.unwrap();
    println!("{}", Tuner::new(&TunerCache::for_user()).tune(job).unwrap().workgroup_size);
}
