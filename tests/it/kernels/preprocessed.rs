//! Sources that a command prints.
#![cfg(unix)]

use std::fs;

use gpu_tuner::{Status, Tuner};
use tuner_cache::{Origin, TunerCache, WorkgroupLimits};
use tuner_spec::{Spec, wgpu31};

use crate::support::{Ran, Scratch, statuses_by};

const TEMPLATE: &str = "#import twice
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(%WG%) fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = twice(y[id.x]);
}";
const EXPAND: &str = r#"echo "$1" >> runs.log
case $1 in
    4) echo "no such size" >&2; exit 3 ;;
    8) sleep 600 & echo $! > sleeper.pid; wait ;;
    16) yes ;;
    32) echo "nonsense" ;;
esac
cat shared/*.wgsl
sed -e '/^#import/d' -e "s/%WG%/$1/" "$2""#;

fn template(keys: &str) -> Scratch {
    let scratch = Scratch::new();
    let common = "inputs = ['shared/*.wgsl']\nsize = [64]\nargs = { y = { len = 64 } }";
    scratch.write("k.toml", format!("{common}\n{keys}"));
    scratch.write("k.wgsl", TEMPLATE);
    scratch.write("expand.sh", EXPAND);
    scratch.write("shared/twice.wgsl", "fn twice(x: f32) -> f32 { return 2 * x; }\n");
    scratch
}

fn at_sizes(sizes: &str) -> Scratch {
    template(&format!(
        "preprocess = ['sh', 'expand.sh', '{{WG}}', 'k.wgsl']\nworkgroup = ['WG']\nparams = {{ WG = {sizes} }}"
    ))
}

fn runs(scratch: &Scratch) -> usize {
    fs::read_to_string(scratch.path("runs.log")).unwrap_or_default().lines().count()
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_command_that_fails_hangs_or_floods_costs_one_trial() {
    let scratch = at_sizes("[4, 1, 2, 8, 16, 32]");
    let answer = scratch.json("tune k.toml --timeout 3 --strategy exhaustive")[0].take();
    let failed = ["1 ok", "16 failed", "2 ok", "32 failed", "4 failed", "8 timed-out"];
    assert_eq!(statuses_by(&answer, "WG"), failed);
    for detail in ["no such size", "timed out", "over 16 MiB", "line 1, column 1", "in `nonsense`"]
    {
        assert!(answer["trials"].to_string().contains(detail), "{detail}: {answer:#}");
    }
    assert_eq!(runs(&scratch), 6);
    let sleeper = fs::read_to_string(scratch.path("sleeper.pid")).unwrap();
    let command = fs::read(format!("/proc/{}/cmdline", sleeper.trim())).unwrap_or_default();
    assert!(command.is_empty());
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_key_covers_the_command_and_its_inputs_and_only_measuring_runs_it() {
    let scratch = at_sizes("[1, 2]");
    assert_eq!(scratch.json("tune k.toml")[0]["verified"], true);
    assert_eq!(scratch.json("tune k.toml")[0]["from"], "cache");
    assert_eq!(scratch.json("choose k.toml")[0]["origin"], "cache");
    scratch.json("ship k.toml --output tuned.toml");
    assert_eq!(scratch.json("cache explain k.toml")["hit"], true);
    assert_eq!(runs(&scratch), 3, "a hit prints only the default");
    scratch.json("bench k.toml");
    assert!(runs(&scratch) > 3);

    for (file, from, to) in [
        ("k.toml", "'sh', ", "'sh', '-e', "),
        ("expand.sh", "cat ", "cat -- "),
        ("k.wgsl", "= twice", "= -twice"),
        ("shared/twice.wgsl", "2 * x", "x + x"),
    ] {
        scratch.edit(file, from, to);
        assert_eq!(scratch.run("ship k.toml --output tuned.toml --check").code, Some(1), "{file}");
        scratch.edit(file, to, from);
    }
    assert_eq!(scratch.run("ship k.toml --output tuned.toml --check").code, Some(0));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn an_edit_to_a_file_that_nothing_names_is_no_hit_and_voids_the_journal() {
    let scratch = at_sizes("[1, 2]");
    scratch.edit("k.toml", "inputs = ['shared/*.wgsl']", "default = { WG = 1 }");
    scratch.edit("expand.sh", "cat shared/*.wgsl", "sed s/%WG%/$1/ shared/*; echo \"// $$\"");
    let tune = || scratch.json("tune k.toml")[0].take();
    assert_eq!(statuses_by(&tune(), "WG"), ["1 ok", "2 ok"]);
    assert_eq!(tune()["from"], "cache");

    scratch.edit("shared/twice.wgsl", "2 * x", "2 * x + %WG%");
    let answer = tune();
    assert_eq!(statuses_by(&answer, "WG"), ["1 ok", "2 wrong-result"]);
    assert!(answer["notes"].to_string().contains("add what it reads to `inputs`"), "{answer:#}");
    assert_eq!(tune()["from"], "cache");
    assert_eq!(scratch.json("choose k.toml")[0]["params"]["WG"], 1);
    assert_eq!(scratch.json("cache explain k.toml")["would_measure"], false);

    scratch.write("shared/twice.wgsl", "#error\n");
    assert!(scratch.run("tune k.toml").stderr.contains("`#error` is for a preprocessor"));
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn what_a_command_says_of_its_own_arguments_is_not_about_the_kernels() {
    let keys = "preprocess = ['sh', '-c', 'echo replace: argument 1 is no text >&2; exit 1']
        language = 'opencl'\nsize = [8]\nargs = { y = { len = 8 } }";
    let scratch = Scratch::new();
    scratch.write("k.toml", keys);
    scratch.refuses("tune k.toml", &["replace: argument 1 is no text"]);
}

#[test]
fn a_byte_order_mark_and_line_ends_are_not_in_the_key() {
    let scratch = at_sizes("[1, 2]");
    let key = || Spec::load(scratch.path("k.toml")).unwrap().program().unwrap().fingerprint();
    let plain = key();
    scratch.write("k.wgsl", format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n")));
    assert_eq!(key(), plain);
    scratch.write("k.wgsl", TEMPLATE.replace('\n', " "));
    assert_ne!(key(), plain);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_searched_size_starts_from_the_one_that_is_printed() {
    // The listed size does not divide the work, so the printed one wins.
    let scratch = template("preprocess = ['sh', 'expand.sh', '2', 'k.wgsl']\ncandidates = [3]");
    scratch.edit("k.wgsl", "#import twice\n", "\u{feff}");
    assert_eq!(scratch.json("cache explain k.toml")["hit"], false);
    assert_eq!(runs(&scratch), 0);
    let Ran { stdout: text, stderr: notes, .. } = scratch.run("tune k.toml");
    assert!(
        text.lines().any(|line| line.starts_with("2×1×1") && line.contains("default")),
        "{text}"
    );
    assert!(notes.contains("own size is 2×1×1, so give that as `default`"), "{notes}");
    assert_eq!(runs(&scratch), 1);
    scratch.edit("k.toml", "candidates", "default = 2\ncandidates");
    scratch.json("tune k.toml");
    assert_eq!(scratch.json("cache explain k.toml")["hit"], true);
    // Its program would dispatch for the winner's size, with a shader that still has its own.
    assert!(scratch.run("ship k.toml --output tuned.py").stderr.contains("a searched size"));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn an_input_that_is_edited_during_the_search_ends_it() {
    let scratch = at_sizes("[1, 2]");
    scratch.edit("expand.sh", "case $1 in", "case $1 in 2) echo >> shared/twice.wgsl ;;");
    scratch.refuses("tune k.toml", &["shared/twice.wgsl has changed"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_name_that_the_command_is_not_given_is_a_macro_as_ever() {
    let source = "R\"(\n#include \"offset.h\"\nkernel void k(global int *y) {
        const int STEP = @STEP@;
        y[get_global_id(0)] = get_global_id(0) + OFFSET + STEP / 4 + UNROLL / 4;\n}\n)\"";
    let keys = r#"language = 'opencl'
        preprocess = ['sed', '-e', '/^R"(/d', '-e', '/^)"/d', '-e', 's/@STEP@/{STEP}/', 'k.opencl']
        size = [8]
        workgroup = [8]
        params = { STEP = [1, 4], UNROLL = [1, 4] }
        arg = [{ type = 'i32', len = 8 }]
        default = { STEP = 1, UNROLL = 1 }"#;
    let scratch = Scratch::with_spec("opencl", source, keys);
    scratch.write("offset.h", "#define OFFSET 1");
    scratch.refuses("tune k.toml", &["offset.h", "add it to `inputs`"]);
    scratch.edit("k.toml", "size =", "inputs = ['offset.h']\nsize =");
    scratch.edit("k.toml", "UNROLL = [", "UNROL = [1, 2], UNROLL = [");
    scratch.refuses("tune k.toml", &["`UNROL`", "does not mention it"]);
    scratch.edit("k.toml", "UNROL = [1, 2], UNROLL = [1, 4]", "UNROLL = [1, 2, 4]");
    scratch.edit("k.toml", "STEP = [1, 4]", "STEP = [1, 2, 4]");
    let answer = scratch.json("tune k.toml --strategy exhaustive")[0].take();
    let mut right = statuses_by(&answer, "STEP");
    right.retain(|status| !status.ends_with("wrong-result"));
    assert_eq!(right, ["1 ok", "1 ok", "2 ok", "2 ok"]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_sweep_is_printed_at_each_problem_and_its_winners_travel() {
    let scratch = at_sizes("[1, 2]");
    scratch.edit("k.toml", "size = [64]", "size = ['n']\nproblem = { n = [16, 64] }");
    scratch.edit("k.toml", "len = 64", "len = 'n'");
    scratch.edit("k.toml", "'k.wgsl']", "'k.wgsl', '{n}']");
    scratch.edit("expand.sh", "cat shared", "echo \"const N = $3;\"; cat shared");
    scratch.edit("k.wgsl", "y[id.x] = twice", "y[N - 1 - id.x] = f32(id.x) + 0 * twice");
    scratch.edit("k.wgsl", "twice(y[id.x])", "twice(1)");
    scratch.json("tune k.toml");
    assert_eq!(scratch.json("choose k.toml --problem n=30")[0]["origin"], "nearby-problem");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs a Vulkan driver"]
fn a_tuner_that_is_killed_leaves_neither_the_command_nor_its_output() {
    let mut scratch = at_sizes("[8]");
    scratch.write("temporary/.keep", "");
    scratch.set("TMPDIR", scratch.path("temporary"));
    let wait_until = |is_so: &dyn Fn() -> bool| {
        let mut turns =
            (0..3000).inspect(|_| std::thread::sleep(std::time::Duration::from_millis(10)));
        assert!(turns.any(|_| is_so()));
    };
    let sleeper = || fs::read_to_string(scratch.path("sleeper.pid")).unwrap_or_default();
    let mut tuner =
        scratch.command("tune k.toml").stderr(std::process::Stdio::null()).spawn().unwrap();
    wait_until(&|| sleeper().ends_with('\n'));
    tuner.kill().unwrap();
    tuner.wait().unwrap();
    wait_until(&|| fs::read(format!("/proc/{}/cmdline", sleeper().trim())).is_err());
    wait_until(&|| fs::read_dir(scratch.path("temporary")).unwrap().count() == 1);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn it_is_tuned_in_this_process_too_and_chosen_from_the_files_as_text() {
    let (scratch, cache) = (at_sizes("[1, 4]"), TunerCache::in_memory());
    let spec = Spec::load(scratch.path("k.toml")).unwrap();
    let job = wgpu31::job(&spec, &wgpu31::adapters()[0]).unwrap();
    let target = job.query().target().clone();
    let outcome = Tuner::new(&cache).tune(job).unwrap();
    assert!(outcome.verified && outcome.trials.iter().any(|trial| trial.status == Status::Failed));

    let text_of = |name| fs::read_to_string(scratch.path(name)).unwrap();
    let files = ["k.wgsl", "expand.sh", "shared/twice.wgsl"].map(|name| (name, text_of(name)));
    let files: Vec<_> = files.iter().map(|(name, text)| (*name, text.as_str())).collect();
    let shipped = Spec::parse(&text_of("k.toml"), "elsewhere/k.toml", &files).unwrap();
    let choice = shipped.choose(&cache, &target, WorkgroupLimits::WEBGPU).unwrap();
    assert_eq!((choice.origin, runs(&scratch)), (Origin::Cache, 2));
}
