//! A program that tunes in its own context and stream.
#![allow(unsafe_code)]

use std::process::Command;

use gpu_tuner::compare::Element;
use gpu_tuner::cuda::driver::{Compilation, Event, Module, Nvrtc, devices};
use gpu_tuner::cuda::{self, Context, Grid, KernelRunner, Memory, Stream};
use gpu_tuner::{Error, Launch, Outcome, Program, Space, Status, Tuner, TunerCache};

use super::stand_in::StandIn;

const SOURCE: &str = "template <int MODE> __global__ void k(unsigned *y) {
    y[MODE == 2 ? 1 << 22 : blockIdx.x * blockDim.x + threadIdx.x] += MODE == 1 ? 6 : 7;
}";

/// Runs `program` with the variables of `scratch`. The driver is found through those, and a fault
/// lasts as long as the process.
fn run_on(scratch: &StandIn, program: &mut Command) -> String {
    let variables = scratch.command("");
    let variables = variables.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let output = program.env_remove("CUDA_VISIBLE_DEVICES").envs(variables).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed
}

fn tune_on_a_borrowed_stream() -> Result<Outcome, Error> {
    let device = devices().unwrap()[0];
    let theirs = Stream::new(&Context::primary(&device).unwrap()).unwrap();
    // SAFETY: `theirs` outlives both.
    let (context, stream) = unsafe {
        let context = Context::from_raw(theirs.context().as_raw()).unwrap();
        (context.clone(), Stream::from_raw(&context, theirs.as_raw()))
    };
    let (y, architecture) =
        (Memory::new(&context, 1024).unwrap(), device.info().unwrap().architecture);
    let nvrtc = Nvrtc::find(architecture, None).unwrap();
    let launch = Launch::over([256]).with_workgroup([64]);
    let space =
        Space::builder().param("MODE", [0, 1, 2, 3]).default_value("MODE", 0).launch(launch);
    let space = space.build().unwrap();
    let runner = KernelRunner::on_stream(&stream, &space, |configuration| {
        let name = format!("k<{}>", configuration.params.get("MODE").unwrap());
        let mut compilation = Compilation::new(SOURCE);
        compilation.names.push(name.clone());
        let compiled = nvrtc.compile(&compilation, architecture)?;
        let function =
            Module::load(&context, &compiled)?.function(compiled.lowered_name(&name).unwrap())?;
        let (stream, parameters) = (&stream, [y.address().to_le_bytes()]);
        // SAFETY: the stand-in catches the one stray write.
        Ok(move |grid: Grid| Ok(unsafe { function.launch(stream, grid, 0, &parameters) }?))
    })
    .compare_with_default(&y, Element::U32);
    let job = cuda::job(&context, Program::cuda(SOURCE, "k"), space, runner)?;
    let outcome = Tuner::new(TunerCache::for_user()).tune(job)?;
    // The tuner has destroyed nothing that it borrowed.
    theirs.record(&Event::new(theirs.context()).unwrap()).unwrap();
    Ok(outcome)
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn a_fault_ends_the_tuning_and_the_next_process_goes_on_without_it() {
    const NAME: &str =
        "cuda::runner::a_fault_ends_the_tuning_and_the_next_process_goes_on_without_it";
    match std::env::var("TEST_PROCESS").as_deref() {
        Ok("first") => {
            let error = tune_on_a_borrowed_stream().unwrap_err().to_string();
            assert!(error.contains("killed the context"), "{error}");
        }
        Ok(_) => {
            let mut trials = tune_on_a_borrowed_stream().unwrap().trials;
            trials.sort_by_key(|trial| trial.configuration.params.integer::<i64>("MODE"));
            let statuses: Vec<_> = trials.iter().map(|trial| trial.status).collect();
            assert_eq!(statuses, [Status::Ok, Status::WrongResult, Status::Crashed, Status::Ok]);
        }
        Err(_) => {
            let scratch = StandIn::new();
            for process in ["first", "second"] {
                let mut test = Command::new(std::env::current_exe().unwrap());
                test.args([NAME, "--exact", "--ignored"]).env("TEST_PROCESS", process);
                assert!(run_on(&scratch, &mut test).contains("1 passed"));
            }
        }
    }
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn the_example_tunes_once() {
    let (scratch, example) =
        (StandIn::new(), workspace_tests::hwid().with_file_name("examples/own_stream"));
    let [first, second] = [(); 2].map(|()| run_on(&scratch, &mut Command::new(&example)));
    assert!(
        !first.contains("after 0 launches") && second.contains("after 0 launches"),
        "{first}{second}"
    );
}
