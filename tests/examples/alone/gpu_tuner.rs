use gpu_tuner::{FnRunner, Job, Program, Space, Tuner, TunerCache};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let space = Space::builder().param("STEP", [1, 7]).default_value("STEP", 1).build()?;
    let runner = FnRunner::new(|configuration| {
        (0..1000).step_by(configuration.params.integer("STEP").unwrap()).count()
    });
    let job = Job::on_host(Program::opaque("", "count"), space, runner.compare_with_default());
    let outcome = Tuner::new(TunerCache::in_memory()).tune(job)?;
    assert_eq!(outcome.configuration.to_string(), "STEP=1");
    Ok(())
}
