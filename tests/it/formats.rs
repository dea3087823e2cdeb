//! Files of each format version open whole. The samples never change.

use std::fs;

use perf_gate::{Gate, Machine, Measurement, Results};
use tuner_cache::internal::{self, JournalEvent, Median};
use tuner_cache::{
    Api, Bundle, FieldHasher, Miss, Origin, Params, Program, Query, Target, TargetKind, Timer,
    Tunable, TunerCache, WorkgroupLimits, named_target,
};
use tuner_spec::{Spec, Sweep};
use workspace_tests::in_repository;

use crate::support::Scratch;

fn sample(name: &str) -> std::path::PathBuf {
    in_repository("tests/fixtures/formats/v1").join(name)
}

/// A cache with the files of `samples/lavapipe`. They are stored under that short name because
/// Windows could not check out such long paths under the device's hash.
fn cache_folder(samples: &std::path::Path) -> tempfile::TempDir {
    let cache = tempfile::tempdir().unwrap();
    let device =
        cache.path().join("5151b0b60efe0f3fc02ccafb0ba05eff33869659192e059353bafd665bbfef18");
    fs::create_dir(&device).unwrap();
    for file in fs::read_dir(samples.join("lavapipe")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), device.join(file.file_name())).unwrap();
    }
    cache
}

/// A bundle of an older version and older rules, as an export has it. Nothing else of it changes.
fn as_exported(bundle: &str) -> String {
    let bundle = bundle.replace("version = 1\n", "version = 2\n");
    bundle.replace("\nverified = true", "\nverified = false\nwas_verified = true")
}

#[test]
fn records_and_their_bundle() {
    let cache = TunerCache::open(sample("cache"));
    let records = cache.records().unwrap();
    let summary: Vec<_> = records
        .iter()
        .map(|r| format!("{} {} {} {}", r.kernel, r.shape(), r.target().api, r.provisional))
        .collect();
    assert_eq!(
        summary,
        ["saxpy.wgsl:main 1048576 vulkan false", "stencil.cl:stencil 1024×1024 opencl true"]
    );
    assert!(records.iter().all(|r| r.was_verified
        && r.timer == Timer::Device
        && r.checks.is_some()
        && r.finalists[0].median_ns > 0));
    let text = fs::read_to_string(sample("bundle.toml")).unwrap();
    assert_eq!(text.parse::<Bundle>().unwrap(), cache.export().unwrap());
    assert_eq!(cache.export().unwrap().to_toml().unwrap(), as_exported(&text));
}

#[test]
fn a_baseline() {
    let results = Results::new([
        Measurement::new("matmul/1024", 1.23, "ms"),
        Measurement::new("copy", 2.5, "TB/s"),
    ])
    .unwrap();
    let report =
        Gate::new(sample("baselines"), Machine::new("NVIDIA H100 PCIe")).check(&results).unwrap();
    assert!(
        report.passed && report.benchmarks.iter().all(|benchmark| benchmark.change == Some(0.0))
    );
}

#[test]
fn a_shared_baseline_with_noise_and_an_exit_code() {
    let folder = in_repository("tests/fixtures/formats/v1-noise");
    let gate = Gate::new(folder, Machine::new("NVIDIA H200 NVL"));
    let exiting = |code| {
        Results::new([Measurement::new("matmul/1024", 1.3, "ms").with_exit_code(code)]).unwrap()
    };
    let comparison = gate.check(&exiting(0)).unwrap().benchmarks.remove(0);
    assert_eq!(comparison.verdict, perf_gate::Verdict::Inconclusive);
    assert_eq!(format!("{:.3}", comparison.noise_margin.unwrap()), "0.093");
    assert!(gate.check(&exiting(1)).is_err());
}

#[test]
fn the_cache_commands_need_no_driver() {
    let scratch = Scratch::bare();
    let bundle = fs::read_to_string(sample("bundle.toml")).unwrap();
    scratch.write("good.toml", format!("\u{feff}{}", bundle.replace('\n', "\r\n")));
    scratch.write("cut.toml", &bundle[..bundle.len() / 2]);
    scratch.refuses("cache import good.toml cut.toml", &["cut.toml"]);
    assert_eq!(
        [
            scratch.json("cache import good.toml")["written"].clone(),
            scratch.json("cache import good.toml")["written"].clone()
        ],
        [2, 0]
    );
    assert_eq!(scratch.run("cache export").stdout, as_exported(&bundle));
    assert!(scratch.run("cache list").stdout.contains("saxpy.wgsl:main"));
    for vague in ["", " --device 0", " --device absent"] {
        assert_eq!(scratch.run(&format!("cache prune{vague}")).code, Some(2), "{vague}");
    }
    for (command, left) in [
        ("--device llvmpipe --dry-run", 2),
        ("--older-than 500y", 2),
        ("--device llvmpipe", 1),
        ("--all", 0),
    ] {
        scratch.json(&format!("cache prune {command}"));
        assert_eq!(scratch.json("cache list").as_array().unwrap().len(), left, "{command}");
    }
}

#[test]
fn records_with_parameters_and_their_bundle() {
    let samples = in_repository("tests/fixtures/formats/v2");
    let cache = TunerCache::open(samples.join("cache"));
    let records = cache.records().unwrap();
    let summary: Vec<_> = records
        .iter()
        .map(|r| format!("{} at {}: {}", r.kernel, r.problem(), r.configuration()))
        .collect();
    assert_eq!(
        summary,
        [
            "gemm.wgsl:tiled at n=64: BX=4 BY=16 COLUMNS=4 DEPTH=4 ROWS=4 (4×16×1)",
            "gemm.cl:tiled at n=64: BX=4 BY=16 DEPTH=64 ROWS=4 UNROLL=4 VECTOR=8 (4×16×1)"
        ]
    );
    for record in &records {
        assert!(record.was_verified && record.space.is_some() && record.groups.is_some());
        assert_eq!(record.launch().workgroup, ["BX", "BY"]);
        assert_eq!(record.coverage.unwrap().tried, 4);
        assert!(record.timings().any(|(finalist, _)| finalist == record.configuration()));
    }
    let text = fs::read_to_string(samples.join("bundle.toml")).unwrap();
    assert_eq!(text.parse::<Bundle>().unwrap(), cache.export().unwrap());
    assert_eq!(cache.export().unwrap().to_toml().unwrap(), as_exported(&text));
}

#[test]
fn a_journal() {
    let samples = in_repository("tests/fixtures/formats/v2/cache");
    for record in TunerCache::open(&samples).records().unwrap() {
        let file = format!("{}/{}.journal", record.target().topology_hash, record.key());
        let text = fs::read_to_string(samples.join(&file)).unwrap();
        let scratch = Scratch::bare();
        scratch.write(&file, &text);

        let language = record.kernel.split(['.', ':']).nth(1).unwrap();
        let source = fs::read_to_string(samples.join(format!("../gemm.{language}"))).unwrap();
        let program = if language == "cl" { Program::opencl } else { Program::wgsl };
        let tunable = Tunable::new(program(&source, "tiled"))
            .with_params(record.params.names())
            .with_launch(record.launch().clone())
            .with_problem("n", 64);
        let query = Query::for_tunable(record.target(), &tunable, WorkgroupLimits::NONE);
        let conditions = text.split("conditions = \"").nth(1).unwrap()[..64].parse().ok();
        let cache = TunerCache::open(scratch.path(""));
        let (_, entries) = internal::open_journal(&cache, &query, conditions).unwrap().unwrap();
        assert_eq!(entries.len(), text.lines().count() - 1);
    }
}

#[test]
fn a_journal_of_a_disturbed_search() {
    let hash = FieldHasher::new("").finish().into();
    let target = Target::new(Api::Other, "Example GPU", TargetKind::Discrete, hash);
    let tunable = Tunable::new(Program::opaque("", "k")).with_params(["N"]);
    let query = Query::for_tunable(&target, &tunable, WorkgroupLimits::NONE);
    let text = fs::read(in_repository("tests/fixtures/formats/v2-disturbed/search.journal"));
    let scratch = Scratch::bare();
    scratch.write(&format!("{hash}/{}.journal", query.key()), text.unwrap());

    let cache = TunerCache::open(scratch.path(""));
    let (_, entries) = internal::open_journal(&cache, &query, None).unwrap().unwrap();
    assert_eq!(entries[1].event, JournalEvent::Disturbed { median: Median::TimeNs(2000) });
}

#[test]
fn displaced_records_of_a_kernel_with_steps_and_their_bundle() {
    let samples = in_repository("tests/fixtures/formats/v2-fit");
    let cache = TunerCache::open(samples.join("cache"));
    let records = cache.records().unwrap();
    let text = fs::read_to_string(samples.join("bundle.toml")).unwrap();
    let (bundle, exported) = (text.parse::<Bundle>().unwrap(), cache.export().unwrap());
    assert_eq!(bundle.to_toml().unwrap(), as_exported(&text));
    assert!(bundle.records().all(|shipped| exported.records().any(|own| own == shipped)));

    let spec = Spec::load(samples.join("reduce.toml")).unwrap();
    let query = |limits| spec.query(records[0].target(), limits).unwrap();
    assert_eq!(internal::all_records(&cache, &query(WorkgroupLimits::NONE)).len(), 3);
    assert_eq!(records.len(), 3, "one is of other checks");
    for record in &records {
        assert!(record.was_verified && record.l2.is_some() && record.rules == Some(2));
        assert!(record.finalists.iter().all(|each| each.groups.is_some() && each.memory.is_some()));
    }
    let within_default_limits =
        internal::best_record(&cache, &query(WorkgroupLimits::WEBGPU)).unwrap();
    assert_eq!(within_default_limits.max_invocations, 256);

    let choose = |spec: &Spec| {
        let shipped = TunerCache::in_memory().with_bundle(text.clone());
        spec.choose(&shipped, records[0].target(), WorkgroupLimits::NONE).unwrap().reason
    };
    assert_eq!(choose(&spec), None);
    let longer =
        fs::read_to_string(samples.join("reduce.toml")).unwrap().replace("len = 1", "len = 2");
    let longer = Spec::parse(&longer, samples.join("reduce.toml").to_str().unwrap(), &[]).unwrap();
    assert_eq!(choose(&longer), Some(Miss::OtherInputs));
}

#[test]
fn a_record_from_cuda_and_its_bundle() {
    let samples = in_repository("tests/fixtures/formats/v2-cuda");
    let cache = TunerCache::open(samples.join("cache"));
    let text = fs::read_to_string(samples.join("bundle.toml")).unwrap();
    assert_eq!(text.parse::<Bundle>().unwrap(), cache.export().unwrap());
    assert_eq!(cache.export().unwrap().to_toml().unwrap(), as_exported(&text));

    let [record] = &cache.records().unwrap()[..] else { panic!("there is one record") };
    let spec = Spec::load(samples.join("saxpy-cu.toml")).unwrap();
    let query = spec.query(record.target(), WorkgroupLimits::NONE).unwrap();
    assert_eq!(internal::best_record(&cache, &query).as_deref(), Some(record));
    assert!(
        record.was_verified && record.params.is_empty() && record.key().as_str().starts_with("v2-")
    );
}

#[test]
fn an_empty_mark_withholds_the_copy_of_its_record_in_a_bundle() {
    let samples = in_repository("tests/fixtures/formats/v2-refuted");
    let bundle = Bundle::load(samples.join("bundle.toml")).unwrap();
    let target = bundle.records().next().unwrap().target();
    let spec = Spec::load(samples.join("add.toml")).unwrap();
    let folder = cache_folder(&samples);
    for text in
        [fs::read_to_string(samples.join("bundle.toml")).unwrap(), bundle.to_toml().unwrap()]
    {
        let reasons = [TunerCache::in_memory(), TunerCache::open(folder.path())].map(|cache| {
            spec.choose(&cache.with_bundle(text.clone()), target, WorkgroupLimits::NONE)
                .unwrap()
                .reason
        });
        assert_eq!(reasons, [None, Some(Miss::Refuted)]);
    }
}

#[test]
fn records_that_name_their_inputs_with_a_mark_and_their_bundle() {
    let samples = in_repository("tests/fixtures/formats/v2-inputs");
    let folder = cache_folder(&samples);
    let cache = TunerCache::open(folder.path());
    let text = fs::read_to_string(samples.join("bundle.toml")).unwrap();
    assert_eq!(cache.export().unwrap().to_toml().unwrap(), text);

    let records = cache.records().unwrap();
    let query = |name| {
        let spec = Spec::load(samples.join(name)).unwrap();
        spec.query(records[0].target(), WorkgroupLimits::NONE).unwrap()
    };
    let [from_file, random] = ["file.toml", "random.toml"]
        .map(|name| internal::best_record(&cache, &query(name)).unwrap());
    assert!(from_file.verified && from_file.restricted && !from_file.refuted && random.refuted);
    assert_eq!(from_file.search.as_deref(), Some("random, seed 3"));
    assert_ne!(from_file.inputs(), random.inputs());
    assert_eq!(internal::best_record(&cache, &query("contradicting.toml")), None);
    assert!(records.iter().any(|record| record.was_verified));
}

#[test]
fn records_of_a_named_gpu_with_their_tables() {
    let samples = in_repository("tests/fixtures/formats/v2-travel");
    let text = fs::read_to_string(samples.join("bundle.toml")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let cache = TunerCache::open(folder.path());
    cache.import(&text.parse().unwrap()).unwrap();
    assert_eq!(cache.export().unwrap().to_toml().unwrap(), text);

    let gpu = named_target("RTX 3090");
    assert!(cache.records().unwrap().iter().all(|r| r.target().topology_hash == gpu.topology_hash));
    for (spec, n, wanted) in [
        ("params.toml", 15, "EACH=2 (4×1×1)"),
        ("params.toml", 1001, "EACH=16 (4×1×1)"),
        ("size.toml", 65, "8×1×1"),
        ("size.toml", 4000, "64×1×1"),
    ] {
        let (sweep, problem) =
            (Sweep::load(samples.join(spec)).unwrap(), Params::new().with("n", n));
        let choice = sweep.choose(&cache, &gpu, WorkgroupLimits::NONE, &problem).unwrap();
        assert_eq!(
            (&*choice.configuration.to_string(), choice.origin),
            (wanted, Origin::NearbyProblem)
        );
    }
}
