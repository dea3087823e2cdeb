//! `hwid fleet tune`, and the files of a spec.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tuner_cache::Bundle;
use tuner_spec::Spec;

use super::stand_in::StandIn;
use crate::support::{Scratch, rows_of};

const KERNEL: &str = r#"
#include "one.h"
#if __has_include("flag.h")
#define EXTRA 1
#endif
kernel void add(global const int *x, global int *y) { y[get_global_id(0)] = x[get_global_id(0)] + TWO + EXTRA + FORCED; }
"#;

const SPEC: &str = r#"
source = "add.cl"
size = [64]
build_options = "-I ../include -include forced.h"
[[arg]]
type = "i32"
file = "../data/x.bin"
[[arg]]
type = "i32"
len = 64
"#;

/// A spec whose files are in three folders, one of which is behind a link.
fn write_spec(scratch: &Scratch) {
    scratch.write("kernels/add.cl", KERNEL);
    scratch.write("kernels/add.toml", SPEC);
    scratch.write("kernels/flag.h", "");
    scratch.write("elsewhere/one.h", "#include \"deep/two.h\"\n");
    scratch.write("elsewhere/deep/two.h", "#pragma once\n#include \"../one.h\"\n#define TWO 2\n");
    scratch.write("elsewhere/forced.h", "#define FORCED 3\n");
    std::os::unix::fs::symlink("elsewhere", scratch.path("include")).unwrap();
    scratch.write("data/x.bin", (0..64u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
}

fn tune(cluster: &StandIn, specs_and_options: &str) -> (i32, Value) {
    let words = format!(
        "tune {specs_and_options} --survey survey.json --output tuned.toml --evaluations 2 --json"
    );
    let ran = cluster.fleet(&words, None);
    (
        ran.code.unwrap(),
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr)),
    )
}

#[test]
fn a_spec_lists_each_file_by_the_path_that_reaches_it() {
    let scratch = Scratch::bare();
    write_spec(&scratch);
    let files = Spec::load(scratch.path("kernels/add.toml")).unwrap().files().unwrap();
    let within: Vec<_> =
        files.iter().map(|file| file.strip_prefix(scratch.path("kernels")).unwrap()).collect();
    let expected = [
        "../data/x.bin",
        "../include/deep/../one.h",
        "../include/deep/two.h",
        "../include/forced.h",
        "../include/one.h",
        "add.cl",
        "flag.h",
    ];
    assert_eq!(within, expected.map(PathBuf::from));
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_record_from_a_node_answers_the_same_spec_here_and_is_kept_until_a_file_changes() {
    let cluster = StandIn::on(Scratch::new(), &[("a", "h100")]).surveyed();
    write_spec(&cluster);
    let status =
        || rows_of(&tune(&cluster, "kernels/add.toml --allow-software").1, &["status", "reason"]);
    assert_eq!([status(), status()].concat(), ["done null", "kept null"]);
    assert_eq!(cluster.take_jobs(), ["a"]);
    cluster.json("cache import tuned.toml");
    assert_eq!(cluster.json("cache explain kernels/add.toml")["hit"], true);

    cluster.edit("elsewhere/deep/two.h", "TWO 2", "TWO 4");
    assert_eq!(status(), ["done null"]);
    let records = Bundle::load(cluster.path("tuned.toml")).unwrap().records().len();
    assert_eq!(records, 1, "that of the older version is gone");
    fs::remove_file(cluster.path("tuned.toml")).unwrap();
    assert_eq!(status(), ["done null"]);

    // A forced tuning that fails leaves its work to the next plain one.
    cluster.write("a.before", r#"rm "$home/a.before"; exit 1"#);
    assert_eq!(tune(&cluster, "kernels/add.toml --allow-software --force").0, 1);
    assert_eq!(status(), ["done null"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_kernel_s_own_error_costs_one_job_and_no_other_spec() {
    let cluster = StandIn::on(Scratch::new(), &[("a", "mi300x"), ("b", "mi300x")]).surveyed();
    write_spec(&cluster);
    cluster.kernel("saxpy", "cu");
    cluster.write("bad.cl", "kernel void bad(global int *y) { y[0] = undeclared; }");
    cluster.write("bad.toml", "source = 'bad.cl'\nsize = [1]\narg = [{ type = 'i32', len = 1 }]");
    let (code, rows) = tune(&cluster, "bad.toml kernels/add.toml saxpy-cu.toml --allow-software");
    assert_eq!(
        (code, rows_of(&rows, &["spec", "status", "attempts"])),
        (
            1,
            ["bad.toml failed 1", "kernels/add.toml done 1", "saxpy-cu.toml skipped 0"]
                .map(String::from)
                .into()
        )
    );
    assert!(rows[0]["reason"].as_str().unwrap().contains("undeclared"), "{rows}");
    assert_eq!(cluster.take_jobs(), ["a"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_job_that_has_only_a_software_device_for_its_api_fails() {
    let cluster = StandIn::on(Scratch::new(), &[("a", "h100")]).surveyed();
    write_spec(&cluster);
    let (code, rows) = tune(&cluster, "kernels/add.toml");
    assert!(
        code == 1 && rows[0]["reason"].as_str().unwrap().contains("--allow-software"),
        "{rows}"
    );
    assert!(!cluster.path("tuned.toml").exists());

    let (code, rows) = cluster.run_rows("--send kernels/add.toml", "hwid bench kernels/add.toml");
    assert!(code == 1 && rows[0]["reason"].as_str().unwrap().contains("software device"), "{rows}");
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn joined_and_printed_sources_and_a_t1_file_travel_with_all_that_they_read() {
    let cluster = StandIn::on(Scratch::new(), &[("a", "h100")]).surveyed();
    cluster.write("common/real.h", "typedef float real;\n");
    cluster.write("k.opencl", "kernel void k(global float *y) { y[get_global_id(0)] += 1; }");
    cluster.tool("join", r#"cat common/*.h "$1""#);
    let keys = "language = 'opencl'\nsize = [8]\nworkgroup = ['WG']\nparams = { WG = [1, 2] }
        args = { y = { len = 8 } }";
    cluster.write("joined.toml", format!("source = ['common/real.h', 'k.opencl']\n{keys}"));
    let printed = "preprocess = ['bin/join', 'k.opencl']\ninputs = ['common']";
    cluster.write("printed.toml", format!("{printed}\n{keys}"));
    let t1 = serde_json::json!({
        "ConfigurationSpace": {
            "TuningParameters": [{ "Name": "WG", "Type": "int", "Values": "[1, 2]" }],
        },
        "KernelSpecification": {
            "Language": "OpenCL", "KernelName": "k", "KernelFile": "k.opencl",
            "GlobalSize": { "X": "8" }, "LocalSize": { "X": "WG" },
            "Arguments": [{ "Type": "float", "MemoryType": "Vector", "Size": 8 }],
        },
    });
    cluster.write("t1/k.json", t1.to_string());

    let specs = ["joined.toml", "printed.toml", "t1/k.json"];
    let (code, rows) = tune(&cluster, &format!("{} --allow-software", specs.join(" ")));
    assert_eq!((code, rows_of(&rows, &["status"])), (0, vec!["done".into(); 3]), "{rows}");
    for spec in specs {
        let chosen = cluster.json(&format!("choose {spec} --bundle tuned.toml"));
        assert_eq!(chosen[0]["origin"], "bundle", "{spec}");
    }
}

#[test]
fn a_program_travels_with_its_files_and_its_record_answers_here() {
    let cluster = StandIn::new(&[("a", "h100")]).surveyed();
    cluster.tool("rate", r#". ./factor.sh; echo "$(($1 * FACTOR)) GB/s""#);
    cluster.write("factor.sh", "FACTOR=100");
    let spec = "command = ['bin/rate', '{X}']\ninputs = ['*.sh']\nverify = 'exit'
        metric = { pattern = '(\\d+) GB/s', unit = 'GB/s', better = 'higher' }\nparams = { X = [1, 2] }";
    cluster.write("p.toml", spec);
    // The job's own probe sees this machine, which has no GPU that could be the node's.
    let (code, rows) = tune(&cluster, "p.toml --allow-software");
    assert_eq!((code, rows_of(&rows, &["status"])), (0, vec!["done".into()]), "{rows}");
    let chosen = cluster.json("choose p.toml --bundle tuned.toml");
    assert!(chosen[0]["params"]["X"] == 2 && chosen[0]["origin"] == "bundle", "{chosen}");
}
