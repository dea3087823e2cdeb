//! The Rust on each crate's front page.

fn of_forge_profile() -> Result<(), forge_profile::ForgeError> {
    for adapter in forge_profile::wgpu31::adapters() {
        let profile = forge_profile::wgpu31::profile(&adapter);
        println!("{}: {}", profile.adapter.name, profile.topology_hash()?);
    }
    Ok(())
}

fn of_gpu_fleet() -> Result<(), gpu_fleet::FleetError> {
    use gpu_fleet::{Fleet, Hwid, Run, Slurm, SpecFiles, Tuning};

    let fleet = Fleet::on_slurm(Slurm::new().partition("gpu"), Hwid::Send("bin/hwid".into()));
    let survey = fleet.survey()?;

    // `tuner_spec::Spec::files` lists the files of a spec.
    let tuning = Tuning::new("tuned.toml").spec(SpecFiles::new("gemm.toml", ["gemm.cl"]));
    for row in fleet.tune(&survey, &tuning)? {
        println!("{:?} {}: {}", row.ending.model, row.spec, row.ending.status);
    }

    let run = Run::new(["./bench.sh"], "results").send("bench.sh");
    let is_whole = fleet.run(&survey, &run)?.iter().all(|row| row.ending.status.is_success());
    Ok(())
}

fn of_gpu_probe() {
    use gpu_probe::{ComputeCapability, Requirement};

    let inventory = gpu_probe::detect();
    for gpu in &inventory.gpus {
        println!("{} {:?} {:?}", gpu.name, gpu.compute_capability(), gpu.memory_bytes);
    }

    let needs = Requirement::new()
        .min_compute_capability(ComputeCapability::new(8, 0))
        .min_memory(16 << 30);
    println!("{}", needs.check(&inventory));
}

#[test]
fn of_gpu_tuner() -> Result<(), Box<dyn std::error::Error>> {
    use gpu_tuner::{FnRunner, Job, Program, Provenance, Space, Tuner, TunerCache};

    let numbers: Vec<u64> = (0..4096).collect();
    let space =
        Space::builder().problem("len", numbers.len()).param("CHUNK", [8, 64, 512]).build()?;
    let job = || {
        let runner = FnRunner::new(|configuration| {
            let chunk = configuration.params.integer("CHUNK").unwrap();
            numbers.chunks(chunk).map(|chunk| chunk.iter().sum::<u64>()).sum::<u64>()
        });
        // Change this version when the code changes, so that it is tuned again.
        let program = Program::opaque("version 1", "sum");
        Job::on_host(program, space.clone(), runner.compare_with_default())
    };

    let tuner = Tuner::new(TunerCache::in_memory());
    let first = tuner.tune(job())?;
    println!("the best chunk has {:?} numbers", first.configuration.params.get("CHUNK"));

    let second = tuner.tune(job())?;
    assert_eq!((second.from, second.launches), (Provenance::Cache, 0));
    Ok(())
}

#[test]
fn of_hwid_core() {
    use hwid_core::identify;

    for spelling in ["NVIDIA H100 80GB HBM3", "GH100 [H100 SXM5 80GB]", "pci:0x10de:0x2330"] {
        let identity = identify(spelling);
        assert_eq!(identity.model.as_deref(), Some("h100-sxm"));
        assert_eq!(identity.arch.unwrap().to_string(), "sm_90");
    }
}

fn of_hwid_cuda() -> Result<(), hwid_cuda::Error> {
    match hwid_cuda::devices() {
        Ok(devices) => {
            for device in devices {
                println!("{}", device.info()?.name);
            }
        }
        Err(error) => println!("{error}"),
    }
    Ok(())
}

fn of_opencl_info() {
    let found = opencl_info::platforms();
    for info in found.devices() {
        println!("{}: {} compute units", info.device.name, info.device.compute_units);
    }
    if let Some(reason) = &found.detail {
        eprintln!("{reason}");
    }
}

#[test]
fn of_perf_gate() -> Result<(), Box<dyn std::error::Error>> {
    use perf_gate::{Gate, Machine, Measurement, Results};

    let baselines = tempfile::tempdir()?;
    // With gpu-probe, this is `gpu_probe::detect().machine()?`.
    let gate = Gate::new(&baselines, Machine::new("NVIDIA H100 PCIe"));
    gate.update(&Results::new([Measurement::new("matmul/1024", 1.2, "ms")])?)?;

    // `Results::load` reads what criterion, hyperfine and other tools write.
    let report = gate.check(&Results::new([Measurement::new("matmul/1024", 1400.0, "us")])?)?;
    assert_eq!((report.key.as_str(), report.passed), ("h100-pcie", false));
    println!("{report}");
    Ok(())
}

#[test]
fn of_perf_gate_for_runs() -> Result<(), Box<dyn std::error::Error>> {
    use perf_gate::{Measurement, Policy, Results, Verdict};

    let runs = |times: [f64; 3]| {
        let each = times.map(|time| Results::new([Measurement::new("scan", time, "ms")]).unwrap());
        Results::of_runs(each)
    };
    let base = runs([1.00, 1.10, 0.92])?;

    let report = Policy::new().compare(&base, &runs([1.15, 1.02, 1.09])?)?;
    assert_eq!((report.benchmarks[0].verdict, report.passed), (Verdict::Inconclusive, true));

    let report = Policy::new().compare(&base, &runs([1.55, 1.42, 1.49])?)?;
    assert_eq!((report.benchmarks[0].verdict, report.passed), (Verdict::Regressed, false));
    Ok(())
}

#[test]
fn of_tuner_cache() {
    use tuner_cache::*;
    let hash = FieldHasher::new("").finish().into();
    let target = Target::new(Api::Vulkan, "Example", TargetKind::Discrete, hash);
    const SHADER: &str = "";
    const BUNDLE: &str = "version = 1\n[end]\n";

    let cache = TunerCache::in_memory().with_bundle(BUNDLE);
    let blur = Tunable::new(Program::wgsl(SHADER, "main"))
        .with_params(["WG", "ROWS"])
        .with_launch(Launch::over(["n"]).with_workgroup(["WG"]).with_per_item(["ROWS"]))
        .with_problem("n", 4096);
    let query = Query::for_tunable(&target, &blur, WorkgroupLimits::WEBGPU);
    let default = Configuration {
        workgroup_size: WorkgroupSize::new([64, 1, 1]).unwrap(),
        params: Params::new().with("WG", 64).with("ROWS", 1),
    };

    let choice = cache.choose(&query, &default);
    assert_eq!(choice.configuration.params.integer("ROWS"), Some(1));
    assert_eq!(choice.origin, Origin::Default);
}

#[test]
fn of_tuner_cache_for_a_size() -> Result<(), tuner_cache::CacheError> {
    use tuner_cache::*;
    let hash = FieldHasher::new("").finish().into();
    let target = Target::new(Api::Vulkan, "Example", TargetKind::Discrete, hash);
    const SHADER: &str = "@compute @workgroup_size(64) fn main() {}";
    const BUNDLE: &str = "version = 1\n[end]\n";
    const DEFAULT: WorkgroupSize = WorkgroupSize::new([64, 1, 1]).unwrap();

    // `target` comes from forge-profile or opencl-info, and BUNDLE from include_str!.
    let cache = TunerCache::in_memory().with_bundle(BUNDLE);
    let shape = StaticProgramShape::new([1 << 20, 1, 1]);
    let program = Program::wgsl(SHADER, "main");
    let query = Query::new(&target, &program, shape, WorkgroupLimits::WEBGPU);

    // This never fails and never launches a kernel.
    let answer = cache.answer(&query, DEFAULT);
    assert_eq!((answer.size, answer.origin), (DEFAULT, Origin::Default));

    let tuned = WorkgroupSize::new([256, 1, 1]).unwrap();
    cache.insert(Record::new(&query, tuned))?;
    assert_eq!(cache.answer(&query, DEFAULT).size, tuned);
    Ok(())
}

fn of_tuner_report() -> Result<(), Box<dyn std::error::Error>> {
    use tuner_report::{Page, Report};

    let reports: Vec<Report> = serde_json::from_str(&std::fs::read_to_string("tuned.json")?)?;
    let mut page = Page::new();
    for report in reports {
        page.add(report);
    }
    std::fs::write("report.html", page.to_html())?;
    Ok(())
}

#[test]
fn of_tuner_space() -> Result<(), tuner_space::SpaceError> {
    use tuner_space::{Explorer, Space, Strategy};

    let space = Space::builder()
        .param("ROWS", 1..=64)
        .param("COLUMNS", 1..=64)
        .restrict("ROWS * COLUMNS <= 1024")
        .build()?;
    let grid = space.enumerate(&[])?;
    assert_eq!(grid.len(), 2396);

    // This stands for a measurement. The best tile is 8 by 32.
    let time = |rows: f64, columns: f64| 1.0 + (rows - 8.0).abs() + (columns - 32.0).abs();

    let mut explorer = Explorer::new(grid.clone(), Strategy::Model, 0);
    let mut best = f64::INFINITY;
    for _ in 0..60 {
        let Some(index) = explorer.propose(&mut |_| true) else { break };
        let params = grid.configuration(index).params;
        let taken = time(params.float("ROWS").unwrap(), params.float("COLUMNS").unwrap());
        explorer.tell(index, Some(taken));
        best = best.min(taken);
    }
    assert_eq!(best, 1.0);
    Ok(())
}

fn of_tuner_spec() {
    use tuner_spec::tuner::{Tuner, TunerCache};
    use tuner_spec::{Spec, Workers};

    fn main() -> Result<(), Box<dyn std::error::Error>> {
        // The workers are copies of this program, and this call is all that they run.
        tuner_spec::serve_if_worker();

        let workers = Workers::new();
        let job = workers.job(&Spec::load("matmul.toml")?)?;
        let outcome = Tuner::new(TunerCache::for_user()).environment(workers.clock()).tune(job)?;
        println!("the best is {}", outcome.configuration);
        Ok(())
    }
}
