//! What a program gets at problems and on GPUs that were never tuned.

mod awkward;
mod defaults;
mod recorded;
mod reported;
mod shipped;

use std::fs;

use serde_json::Value;

use crate::support::Scratch;

const SPEC: &str = "size = ['n']\nworkgroup = ['TILE']\nguarded = true\ndefault = { TILE = 1 }
restrictions = ['TILE < 64 or n % 2 == 0']
problem = { n = [4, 64, 4096], k = 2 }\nparams = { TILE = [1, 4, 16, 64, 512] }\n";
/// 4 wins at the smallest problem, 16 at the next and 512 at the largest.
const TIMES: [(u32, [f64; 5]); 3] = [
    (4, [3.0, 1.0, 2.0, 4.0, 8.0]),
    (64, [9.0, 3.0, 1.0, 2.0, 4.0]),
    (4096, [50.0, 9.0, 3.0, 2.0, 1.0]),
];

/// A spec with no source, and a recording of it.
fn recorded() -> Scratch {
    let scratch = Scratch::bare();
    let mut table = String::from("n,TILE,time_ms,status\n");
    for (n, times) in TIMES {
        for (tile, time) in [1, 4, 16, 64, 512].into_iter().zip(times) {
            table += &format!("{n},{tile},{time},ok\n");
        }
    }
    fs::create_dir(scratch.path("cache")).unwrap();
    scratch.write("k.toml", SPEC);
    scratch.write("k.csv", table);
    scratch
}

fn tuned_on(gpu: &str) -> Scratch {
    let scratch = recorded();
    scratch.json(&format!("tune k.toml --replay k.csv --gpu {gpu}"));
    scratch
}

fn read(scratch: &Scratch, file: &str) -> String {
    fs::read_to_string(scratch.path(file)).unwrap()
}

/// The value of `param` and the origin that `hwid choose` gives at each of `sizes`.
fn chosen(scratch: &Scratch, param: &str, flags: &str, sizes: &[u32]) -> Vec<String> {
    let problems: String = sizes.iter().map(|n| format!(" --problem n={n}")).collect();
    let answers = scratch.json(format!("choose k.toml{problems} {flags}").trim_end());
    let spell = |answer: &Value| {
        format!("{} {}", answer["params"][param], answer["origin"].as_str().unwrap())
    };
    answers.as_array().unwrap().iter().map(spell).collect()
}
