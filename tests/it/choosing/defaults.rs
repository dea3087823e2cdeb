//! Specs that give no `default`, or none with a size.

use serde_json::json;

use super::{chosen, read};
use crate::support::{Scratch, notes_of};

/// A sweep of an unguarded shader with these declarations.
fn shader(declarations: &str, candidates: &str) -> Scratch {
    let source = format!(
        "{declarations}
        @group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(WG) fn main(@builtin(global_invocation_id) id: vec3u) {{ y[id.x] *= 2; }}"
    );
    let keys = "size = ['n']\nproblem = { n = [64, 256] }\nargs = { y = { len = 'n' } }";
    let scratch =
        Scratch::with_spec("wgsl", &source, &format!("{keys}\ncandidates = {candidates}"));
    std::fs::create_dir(scratch.path("cache")).unwrap();
    scratch
}

#[test]
fn a_shader_s_own_size_is_the_default() {
    for declarations in ["override WG: u32 = 32;", "@id(3) override WG = 32u;", "const WG = 32;"] {
        let scratch = shader(declarations, "[2]");
        let answer = scratch.json("choose k.toml --problem n=96 --gpu RTX3090")[0].take();
        assert_eq!(answer["workgroup_size"], json!([32, 1, 1]), "{declarations}");
        scratch
            .refuses("choose k.toml --problem n=50 --gpu RTX3090", &["default 32×1×1 cannot run"]);
    }
    for declarations in ["override WG: u32;", "override WG = 4 * 8;"] {
        let scratch = shader(declarations, "[2]");
        scratch.refuses("choose k.toml --problem n=96 --gpu RTX3090", &["`default` gives none"]);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_shader_s_own_size_is_chosen_and_shipped_although_it_is_not_listed() {
    // No listed size divides a problem, so the shader's own wins.
    let scratch = shader("override WG: u32 = 32;", "[48]");
    scratch.json("tune k.toml --budget 0.2");
    scratch.edit("k.toml", "[48]", "[48, 24]");
    for (n, origin) in [(64, "cache"), (128, "nearby-problem")] {
        let answer = scratch.json(&format!("choose k.toml --problem n={n}"))[0].take();
        assert_eq!(answer["workgroup_size"], json!([32, 1, 1]));
        assert_eq!(answer["origin"], origin);
    }
    scratch.json("ship k.toml --output tuned.toml");
    scratch.json("ship k.toml --output tuned.py");
    assert!(read(&scratch, "tuned.py").contains("(32, 1, 1)"));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn no_winner_serves_where_the_shader_s_own_size_cannot_check_it() {
    for (own, is_plain) in [("32", true), ("4 * 8", false)] {
        let scratch = shader(&format!("override WG: u32 = {own};"), "[2]");
        scratch.edit("k.wgsl", "y[id.x] *= 2;", SLOW_AT_32);
        let answers = scratch.json("tune k.toml");
        assert_eq!(notes_of(&answers[0]).contains("own size is 32×1×1"), !is_plain);
        let ran = scratch.run("choose k.toml --problem n=50");
        assert!(ran.code == Some(2) && ran.stderr.contains("default"), "{}", ran.stdout);
    }
}

const SLOW_AT_32: &str = "var sum = y[id.x];
    for (var turn = 0u; turn < WG * WG * 8; turn++) { sum = sin(sum); }
    y[id.x] = select(y[id.x] * 2, 0.0, sum > 9);";

#[test]
#[cfg(unix)]
fn a_first_combination_that_fails_is_never_chosen() {
    for failing in ["$1 -le 2", "$1 -le 2 -a $2 = 128"] {
        let scratch = Scratch::new();
        scratch.write(
            "run.sh",
            format!("[ {failing} ] && exit 1; echo $2 > \"$3\"; echo took $((9 - $1))"),
        );
        scratch.write(
            "k.toml",
            "command = ['sh', 'run.sh', '{A}', '{n}', '{dir}/o']\noutput = { file = '{dir}/o' }
            metric = { pattern = 'took (.+)', unit = 'ms' }\nrestrictions = ['A < 4 or n % 2 == 0']
            params = { A = [1, 2, 3, 4] }\nproblem = { n = [64, 128] }",
        );
        scratch.json("tune k.toml");
        let answers = chosen(&scratch, "A", "", &[96, 97]);
        assert_eq!(answers, ["4 nearby-problem", "3 default"], "{failing}");
    }
}
