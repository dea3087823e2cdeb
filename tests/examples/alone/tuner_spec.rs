use tuner_spec::tuner::{Tuner, TunerCache};
use tuner_spec::{Spec, Workers};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tuner_spec::serve_if_worker();
    let kernel = "kernel void k(global int *y) { y[get_global_id(0)] = VALUE; }";
    let text = "source = 'k.cl'\nsize = [64]\nworkgroup = [8]\nparams = { VALUE = [1, 2] }\n\
                default = { VALUE = 1 }\narg = [{ type = 'i32', len = 64 }]";
    let job = Workers::new().job(&Spec::parse(text, "k.toml", &[("k.cl", kernel)])?)?;
    let outcome = Tuner::new(TunerCache::in_memory()).tune(job)?;
    assert_eq!(outcome.configuration.params.to_string(), "VALUE=1");
    Ok(())
}
