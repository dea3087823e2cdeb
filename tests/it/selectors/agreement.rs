//! Random specs, times and questions, which every selector must answer as `Sweep::choose` does.

use std::collections::BTreeSet;

use fastrand::Rng;
use hwid_core::{ParamValue, Params, WorkgroupLimits};
use tuner_cache::{Bundle, Choice, TunerCache, named_target};
use tuner_space::Space;
use tuner_spec::Sweep;

use super::drivers::{DRIVERS, Question};
use super::tune;
use crate::support::Scratch;

const TUNED_GPUS: [&str; 5] = [
    "NVIDIA GeForce RTX 3090",
    "RTX A4000",
    "NVIDIA H100 80GB HBM3",
    "AMD Instinct MI250X",
    "llvmpipe (LLVM 15.0.6, 256 bits)",
];
/// A name and an `arch` for a selector, and then the name that means the same to `hwid choose`.
const ASKING_GPUS: [(&str, &str, &str); 15] = [
    ("NVIDIA RTX A5000 Laptop GPU", "", ""),
    ("NVIDIA GeForce RTX 3090", "", ""),
    ("NVIDIA GeForce RTX 3090 Ti", "", ""),
    ("NVIDIA RTX A4000", "sm_86", ""),
    ("NVIDIA GeForce RTX 3070 Laptop GPU", "", ""),
    ("NVIDIA GeForce RTX 4090", "sm_89", ""),
    ("NVIDIA H100 SXM5 80GB", "", ""),
    ("NVIDIA H100 PCIe", "", ""),
    ("AMD Instinct MI250X (RADV ALDEBARAN)", "", ""),
    ("gfx90a:sramecc+:xnack-", "", "AMD Instinct MI210"),
    ("llvmpipe (LLVM 19.1.7, 256 bits)", "", ""),
    ("llvmpipe (LLVM 19.1.7, 128 bits)", "", ""),
    ("", "ampere", "NVIDIA A40"),
    ("a card of next year", "SM_90a", "NVIDIA H200"),
    ("", "", ""),
];
const RESTRICTIONS: [&str; 7] = [
    "m % A == 0",
    "A == 1 or k % (A * 2) == 0",
    "B in [1, 3] or m / k > alpha",
    "A * B <= max(m, 4) < 3000 or A == 1",
    "mode == 'row' or A & 4 == 0",
    "(m - 70) // -A % 3 != 1 or A == 1",
    "B == 1 or k in range(0, 100 * m, 2)",
];
const TUNED_M: [i64; 3] = [4, 64, 1024];
const TUNED_K: [i64; 2] = [16, 256];

/// A spec's file, and what its kernel is built with beyond its parameters.
struct Made {
    name: String,
    constant: Option<String>,
}

/// The default, in which all parameters are 1, can run at every tuned problem.
fn random_spec(random: &mut Rng, number: usize) -> String {
    let launch = match number % 4 {
        0 => {
            "size = ['m', 'k']\nworkgroup = ['A', 'B * 1.0']\nper_item = [1, 'ceil_div(A, 4)']\ndefault = { A = 1 }"
        }
        1 => "size = ['m * 64']\ncandidates = [64, 512]\ndefault = { A = 1, B = 1, wg_x = 4 }",
        2 => "workgroup = ['A * 64']\nstep = [{ groups = ['m', 'B'] }, { size = ['k * 64'] }]",
        _ => {
            "source = 'k.cl'\nsize = ['m']\nworkgroup = ['A']\ndefault = { A = 2, B = 1 }\narg = [{ local_bytes = 'm * A * B' }]"
        }
    };
    let restrictions = random.choose_multiple(RESTRICTIONS, number % 3 + 1);
    // Specs of one kernel would share their records.
    let launch = launch.replace("source", &format!("build_options = '-DSPEC={number}'\nsource"));
    format!(
        "{launch}\nguarded = {}\nrestrictions = {restrictions:?}
        problem = {{ m = {TUNED_M:?}, k = {TUNED_K:?}, mode = ['row', 'column'], alpha = 0.5 }}
        params = {{ A = [8, 1, 2, 4], B = '[1] + list(range(2, 4))' }}",
        random.bool()
    )
}

/// Times with many ties, and a few failures at a problem that is not tuned.
fn random_times(random: &mut Rng, searches_size: bool) -> String {
    let sizes: &[&str] = if searches_size { &["4,1,1,", "64,1,1,", "512,1,1,"] } else { &[""] };
    let mut table = format!(
        "m,k,mode,A,B,{}time_ms,status\n",
        if searches_size { "wg_x,wg_y,wg_z," } else { "" }
    );
    for (a, b, size) in [1, 2, 4, 8]
        .into_iter()
        .flat_map(|a| (1..4).flat_map(move |b| sizes.iter().map(move |size| (a, b, size))))
    {
        for (m, k) in TUNED_M.into_iter().flat_map(|m| TUNED_K.map(|k| (m, k))) {
            for mode in ["row", "column"] {
                table += &format!("{m},{k},{mode},{a},{b},{size}{},ok\n", random.u32(1..12));
            }
        }
        if random.u8(..5) == 0 {
            table += &format!("96,96,row,{a},{b},{size},runtime\n");
        }
    }
    table
}

fn random_problem(random: &mut Rng) -> Params {
    let mut figure = |tuned: &[i64]| match random.u8(..8) {
        0..3 => tuned[random.usize(..tuned.len())],
        3..5 => 1 << random.u32(..18),
        5 => 24 * random.i64(1..200),
        6 => random.i64(0..100),
        _ => random.i64(1..5_000_000_000) >> random.u32(..20),
    };
    let problem = Params::new().with("m", figure(&TUNED_M)).with("k", figure(&TUNED_K));
    let mode = ["row", "column", "row", "column", "other"][random.usize(..5)];
    problem.with("mode", mode)
}

fn random_expression(random: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        let leaves = [
            "a",
            "a",
            "b",
            "b",
            "0",
            "2",
            "7",
            "0.25",
            "2.5",
            "True",
            "'x'",
            "4611686018427387904",
        ];
        let common = if random.u8(..8) == 0 { leaves.len() } else { 10 };
        return leaves[random.usize(..common)].into();
    }
    let [x, y, z] = [(); 3].map(|()| {
        let depth = random.u32(..depth);
        random_expression(random, depth)
    });
    let infixes = "+ - * / // // % % & | ^ << >> == != < <= > >= and or";
    match random.u8(..12) {
        0 => format!("{}({x})", random.choice(["abs", "int", "-", "~", "+", "1 - 2 * "]).unwrap()),
        1 => format!("{}({x}, {y})", random.choice(["min", "max", "ceil_div"]).unwrap()),
        2 => format!("({x} if {y} else {z})"),
        3 => format!("({x} < {y} != {z})"),
        4 => format!("({x} ** {})", random.i32(-2..4)),
        5 => random.choice([format!("log2({x})"), format!("({x} not in [{y}, {z}])")]).unwrap(),
        _ => {
            format!("({x} {} {y})", random.choice(infixes.split(' ').collect::<Vec<_>>()).unwrap())
        }
    }
}

/// The line that a driver should print.
fn expected(made: &Made, choice: Option<Choice>, problem: &Params) -> Option<String> {
    let Choice { configuration, groups, origin, reason, .. } = choice?;
    let word = |json: serde_json::Value| json.as_str().unwrap_or("-").to_owned();
    let mut words = vec![word(serde_json::json!(origin)), word(serde_json::json!(reason))];
    let launch = [configuration.workgroup_size.get(), groups.unwrap_or([1; 3])].concat();
    words.extend(launch.iter().map(u32::to_string));
    words
        .extend(configuration.params.iter().map(|(name, value)| format!("#define {name} {value}")));
    if let Some(expression) = &made.constant {
        let builder = problem
            .iter()
            .fold(Space::builder(), |space, (name, value)| space.problem(name, value.clone()));
        let value =
            match builder.build().unwrap().add_formula("", expression).ok()?.fixed_value().unwrap()
            {
                ParamValue::Bool(is_true) => i64::from(is_true).into(),
                other => other,
            };
        words.push(format!("#define V {value}"));
    }
    Some(words.join(" "))
}

/// Floats may be spelled in other ways, and differ in their last digit.
fn is_same_word(one: &str, other: &str) -> bool {
    let float = |word: &str| word.parse::<f64>().ok().filter(|_| word.contains(['.', 'e']));
    match (float(one), float(other)) {
        (Some(one), Some(other)) => (one - other).abs() <= 1e-14 * one.abs(),
        _ => one == other,
    }
}

/// Ships every spec in `scratch`, and compares. It returns the first two words of all right answers.
fn check(
    scratch: &Scratch,
    specs: &[Made],
    questions: &[Question],
    limits: &str,
) -> BTreeSet<String> {
    let files: Vec<_> = specs.iter().map(|made| format!("{}.toml", made.name)).collect();
    let ship = format!("ship {} --output tuned", files.join(" "));
    scratch.json(&format!("{ship}.toml"));
    let cache = TunerCache::in_memory()
        .with_loaded_bundle(Bundle::load(scratch.path("tuned.toml")).unwrap());
    let sweeps: Vec<_> =
        files.iter().map(|file| Sweep::load(scratch.path(file)).unwrap()).collect();
    let within = if limits == "webgpu" { WorkgroupLimits::WEBGPU } else { WorkgroupLimits::NONE };
    let answer = |Question { spec, gpu, arch, problem }: &Question| {
        let at = specs.iter().position(|made| made.name == *spec).unwrap();
        let stand_in =
            ASKING_GPUS.iter().find(|each| (each.0, each.1) == (*gpu, *arch) && !each.2.is_empty());
        let target = named_target(stand_in.map_or(gpu, |each| each.2));
        expected(&specs[at], sweeps[at].choose(&cache, &target, within, problem).ok(), problem)
            .unwrap_or("error".into())
    };
    let right: Vec<_> = questions.iter().map(answer).collect();

    for (extension, driver) in DRIVERS {
        scratch.json(&format!("{ship}.{extension} --limits {limits}"));
        let printed = driver(scratch, questions);
        assert_eq!(printed.lines().count(), right.len(), "{extension}: {printed}");
        for ((line, right), Question { spec, gpu, arch, problem }) in
            printed.lines().zip(&right).zip(questions)
        {
            let [found, wanted] =
                [line, right].map(|line| line.split_whitespace().collect::<Vec<_>>());
            let agrees = found.len() == wanted.len()
                && found.iter().zip(&wanted).all(|(a, b)| is_same_word(a, b));
            let text = || std::fs::read_to_string(scratch.path(&format!("{spec}.toml"))).unwrap();
            assert!(agrees, "{extension}, {gpu} {arch}, {problem}:\n{line}\n{right}\n{}", text());
        }
    }
    right.iter().map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect()
}

fn check_random_specs(seed: u64, limits: &str) -> BTreeSet<String> {
    let (scratch, mut random) = (Scratch::bare(), Rng::with_seed(seed));
    scratch.write("k.cl", "kernel void k(local int *y) { y[0] = A * B; }");
    let (mut specs, mut questions) = (Vec::new(), Vec::new());
    for number in 0..8 {
        let name = format!("s{number}");
        scratch.write(&format!("{name}.toml"), random_spec(&mut random, number));
        for gpu in random.choose_multiple(TUNED_GPUS, 3) {
            scratch.write("k.csv", random_times(&mut random, number % 4 == 1));
            tune(&scratch, &format!("{name}.toml"), gpu);
        }
        for (gpu, arch, _) in ASKING_GPUS.into_iter().cycle().take(280) {
            questions.push(Question {
                spec: name.clone(),
                gpu,
                arch,
                problem: random_problem(&mut random),
            });
        }
        specs.push(Made { name, constant: None });
    }
    check(&scratch, &specs, &questions, limits)
}

#[test]
#[ignore = "needs the tools of `cargo xtask languages`"]
fn each_language_chooses_as_hwid_does() {
    let seen = check_random_specs(1, "adapter");
    for outcome in [
        "bundle -",
        "nearby-problem -",
        "similar-gpu -",
        "default untuned",
        "default nothing-travels",
        "error",
    ] {
        assert!(seen.contains(outcome), "no question had the answer {outcome}");
    }
}

#[test]
#[ignore = "needs the tools of `cargo xtask languages`"]
fn each_language_keeps_to_the_limits_that_it_was_shipped_with() {
    assert!(check_random_specs(2, "webgpu").contains("nearby-problem -"));
}

#[test]
#[ignore = "needs the tools of `cargo xtask languages`"]
fn each_language_has_python_s_arithmetic() {
    const IN_EACH_SPEC: i64 = 20;
    let (scratch, mut random) = (Scratch::bare(), Rng::with_seed(3));
    scratch.write("k.csv", "P,time_ms,status\n1,1,ok\n");
    let (mut specs, mut questions) = (Vec::new(), Vec::new());
    for number in 0..20 {
        let name = format!("s{number}");
        let cases = (1..=IN_EACH_SPEC).map(|which| {
            format!("{} if which == {which} else ", random_expression(&mut random, 3))
        });
        let expression = cases.collect::<String>() + "0";
        let problem = "problem = [{ a = -1, b = -1, which = 1 }, { a = 1, b = 1, which = 2 }]";
        scratch.write(
            &format!("{name}.toml"),
            format!("{problem}\nparams.P = [1]\nconstants.V.expr = {expression:?}"),
        );
        tune(&scratch, &format!("{name}.toml"), "RTX 3090");
        for which in (1..=IN_EACH_SPEC).cycle().take(100) {
            let problem = Params::new().with("a", random.i64(-70..70)).with("b", random.i64(-4..5));
            questions.push(Question {
                spec: name.clone(),
                gpu: "",
                arch: "",
                problem: problem.with("which", which),
            });
        }
        specs.push(Made { name, constant: Some(expression) });
    }
    assert_eq!(
        check(&scratch, &specs, &questions, "adapter"),
        ["default untuned".into(), "error".into()].into()
    );
}
