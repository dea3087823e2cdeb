//! The Rust in the README of each crate.

use hwid_core::{Configuration, Target, WorkgroupLimits};

use super::{BUNDLE, Outcome, SHADER};

fn of_forge_profile() -> Outcome {
    for adapter in forge_profile::wgpu31::adapters() {
        println!("{}", forge_profile::wgpu31::profile(&adapter).topology_hash()?);
    }
    Ok(())
}

fn of_gpu_fleet() -> Outcome {
    use gpu_fleet::{Fleet, Hwid, Slurm};

    let fleet = Fleet::on_slurm(Slurm::new().partition("gpu"), Hwid::Send("bin/hwid".into()));
    for kind in fleet.survey()?.kinds {
        println!("{}: {} nodes", kind.model, kind.nodes.len());
    }
    Ok(())
}

fn of_gpu_probe() -> Outcome {
    for gpu in gpu_probe::detect().gpus {
        println!("{} {:?} {:?}", gpu.name, gpu.compute_capability(), gpu.memory_bytes);
    }
    Ok(())
}

fn of_gpu_tuner(transpose: fn(usize) -> Vec<f32>) -> Outcome {
    use gpu_tuner::{FnRunner, Job, Program, Space, Tuner, TunerCache};

    let space = Space::builder().param("BLOCK", [8, 16, 32, 64]).build()?;
    let runner = FnRunner::new(|configuration| {
        let block = configuration.params.integer("BLOCK").unwrap();
        transpose(block)
    });
    let program = Program::opaque("version 1", "transpose");
    let job = Job::on_host(program, space, runner.compare_with_default());
    let best = Tuner::new(TunerCache::for_user()).tune(job)?.configuration;
    Ok(())
}

fn of_hwid_core() -> Outcome {
    let identity = hwid_core::identify("NVIDIA-H100-80GB-HBM3");
    assert_eq!(identity.model.as_deref(), Some("h100-sxm"));
    Ok(())
}

fn of_hwid_cuda() -> Outcome {
    for device in hwid_cuda::devices()? {
        let info = device.info()?;
        println!(
            "{} is {}, and its records go under {}",
            info.name,
            info.architecture,
            info.topology_hash()
        );
    }
    Ok(())
}

fn of_opencl_info() -> Outcome {
    for info in opencl_info::platforms().devices() {
        println!("{}: {} compute units", info.device.name, info.device.compute_units);
    }
    Ok(())
}

fn of_perf_gate() -> Outcome {
    use perf_gate::{Gate, Results};

    let gate = Gate::new("baselines", gpu_probe::detect().machine()?);
    let report = gate.check(&Results::load(["target/criterion"])?)?;
    assert!(report.passed, "{report}");
    Ok(())
}

fn of_tuner_cache(target: Target, limits: WorkgroupLimits, default: Configuration) -> Outcome {
    use tuner_cache::{Launch, Program, Query, Tunable, TunerCache};

    let cache = TunerCache::for_user().with_bundle(BUNDLE);
    let blur = Tunable::new(Program::wgsl(SHADER, "main"))
        .with_params(["WG", "ROWS"])
        .with_launch(Launch::over(["n"]).with_workgroup(["WG"]).with_per_item(["ROWS"]))
        .with_problem("n", 4096);
    let best = cache.choose(&Query::for_tunable(&target, &blur, limits), &default).configuration;
    Ok(())
}

fn of_tuner_report(spec: tuner_spec::Spec, target: Target, outcome: gpu_tuner::Outcome) -> Outcome {
    use tuner_report::Page;
    use tuner_spec::Report;

    let mut page = Page::new();
    page.add(Report::new(spec.outline(), Some(&target), &outcome));
    std::fs::write("report.html", page.to_html())?;
    Ok(())
}

fn of_tuner_space(measure: impl Fn(&Configuration) -> f64) -> Outcome {
    use tuner_space::{Explorer, Space, Strategy};

    let space = Space::builder().param("TILE", [8, 16, 32]).restrict("TILE <= 16").build()?;
    let grid = space.enumerate(&[])?;
    let mut explorer = Explorer::new(grid.clone(), Strategy::Model, 0);
    while let Some(index) = explorer.propose(&mut |_| true) {
        explorer.tell(index, Some(measure(&grid.configuration(index))));
    }
    Ok(())
}

fn of_tuner_spec() -> Outcome {
    use gpu_tuner::{Tuner, TunerCache};
    use tuner_spec::{Spec, Workers};

    tuner_spec::serve_if_worker(); // This is the first line of `main`.
    let job = Workers::new().job(&Spec::load("gemm-cl.toml")?)?;
    let best = Tuner::new(TunerCache::for_user()).tune(job)?.configuration;
    Ok(())
}
