//! T1 files, as Kernel Tuner and KTT read them. All of them here are synthetic.

use serde_json::{Value, json};

use crate::support::{Scratch, statuses_by};

/// It is wrong with three elements to an invocation.
const SCALING: &str =
    "kernel void scale(global float *y, global const float *x, float factor, int n) {
    for (int i = get_global_id(0) * each; i < min(n, (int)(get_global_id(0) + 1) * each); i++)
        y[i] = x[i] * factor + (each == 3);
}";
const RECORDING: &str = "block_size_x,each,time_ms\n4,1,5\n4,2,3\n4,3,4\n8,1,2\n8,2,1\n";

/// As KTT's users write one.
fn file() -> Value {
    json!({
        "General": { "TimeUnit": "Microseconds" },
        "ConfigurationSpace": {
            "TuningParameters": [
                { "Name": "block_size_x", "Type": "int", "Values": "[2**i for i in range(2, 4)]" },
                { "Name": "each", "Type": "uint", "Values": "[1, 2] + list(range(2, 4))" },
                { "Name": "unused", "Type": "string", "Values": "['a # b']" },
            ],
            "Conditions": [{ "Parameters": ["each"], "Expression": "block_size_x * each <= 16" }],
        },
        "KernelSpecification": {
            "Language": "OpenCL",
            "KernelName": "scale",
            "KernelFile": "scale.opencl",
            "GlobalSize": { "X": "48 // each" },
            "LocalSize": { "X": "block_size_x" },
            "Arguments": [
                { "Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 48, "FillValue": 0 },
                { "Name": "x", "Type": "float4", "MemoryType": "Vector", "Size": 12,
                    "FillType": "Generator", "DataSource": "i / 2" },
                { "Type": "float", "MemoryType": "Scalar", "FillValue": 4 },
                { "Type": "int32", "MemoryType": "Scalar", "FillValue": 48 },
            ],
            "ReferenceArguments": [
                { "Name": "right", "TargetName": "y", "FillType": "Generator", "DataSource": "2 * i" },
            ],
        },
    })
}

/// `edits` sets the field at each path, whose parts `/` divides.
fn scratch_with(edits: Value) -> Scratch {
    let mut file = file();
    for (path, value) in edits.as_object().unwrap() {
        let (parent, key) = path.rsplit_once('/').unwrap();
        file.pointer_mut(parent).unwrap()[key] = value.clone();
    }
    let scratch = Scratch::new();
    scratch.write("scale.opencl", SCALING);
    scratch.write("k.json", file.to_string());
    scratch.write("k.csv", RECORDING);
    scratch
}

/// The same as Kernel Tuner's users write it, whose `GlobalSize` means nothing.
fn for_kernel_tuner() -> Scratch {
    scratch_with(json!({
        "/ConfigurationSpace/TuningParameters/0/Default": 8,
        "/ConfigurationSpace/TuningParameters/1/Default": 1,
        "/KernelSpecification/GlobalSize": { "X": "1" },
        "/KernelSpecification/ProblemSize": [45],
        "/KernelSpecification/GridDivX": ["block_size_x", "each"],
        "/KernelSpecification/Arguments/0/Size": "ProblemSize[0] + max(each)",
        "/KernelSpecification/Arguments/1/FillType": "Random",
        "/KernelSpecification/ReferenceArguments": null,
    }))
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_file_of_either_tuner_is_tuned_and_verified() {
    for scratch in [scratch_with(json!({})), for_kernel_tuner()] {
        let answer = scratch.json("tune k.json")[0].take();
        assert_eq!(
            statuses_by(&answer, "each"),
            ["1 ok", "1 ok", "2 ok", "2 ok", "3 wrong-result"]
        );
        assert_eq!(answer["verified"], true);
        assert_eq!(scratch.json("tune k.json")[0]["from"], "cache");

        // Other data must not get that record.
        scratch.edit("k.json", "\"FillValue\":4,", "\"FillValue\":5,");
        assert_eq!(scratch.json("choose k.json")[0]["origin"], "default");
    }
}

#[test]
fn a_replay_is_stored_shipped_and_chosen() {
    let scratch = for_kernel_tuner();
    let choose = |more: &str| scratch.json(&format!("choose k.json --gpu A100{more}"))[0].take();
    let default = choose("");
    assert_eq!((&default["params"]["each"], &default["groups"]), (&json!(1), &json!([6, 1, 1])));

    scratch.json("tune k.json --replay k.csv --gpu A100");
    scratch.json("ship k.json --output tuned.toml");
    scratch.json("cache prune --all");
    let choice = choose(" --bundle tuned.toml");
    assert_eq!((&choice["origin"], &choice["groups"]), (&json!("bundle"), &json!([3, 1, 1])));
    assert_eq!(choice["workgroup_size"], json!([8, 1, 1]));
}

#[test]
fn a_global_size_may_use_the_problems() {
    let scratch = scratch_with(json!({
        "/KernelSpecification/ProblemSize": [48],
        "/KernelSpecification/GlobalSize/X": "ProblemSize[0] // each",
    }));
    assert_eq!(scratch.json("choose k.json --gpu A100")[0]["groups"], json!([12, 1, 1]));
}

#[test]
fn its_search_and_its_budget_count_unless_flags_are_given() {
    let trials = |edits: Value, flags: &str| {
        let answer = scratch_with(edits).json(&format!("tune k.json --replay k.csv{flags}"));
        answer[0]["trials"].as_array().unwrap().len()
    };
    let budget = |kind, value| json!({ "/Budget": [{ "Type": kind, "BudgetValue": value }] });
    assert_eq!(trials(budget("ConfigurationCount", 2.0), ""), 2);
    assert_eq!(trials(budget("ConfigurationCount", 2.0), " --evaluations 4"), 4);
    assert_eq!(trials(budget("ConfigurationFraction", 0.5), ""), 3);

    let genetic = json!({ "/Search": { "Name": "genetic_algorithm" } });
    scratch_with(genetic.clone())
        .refuses("tune k.json --replay k.csv", &["Search.Name", "genetic_algorithm"]);
    assert_eq!(trials(genetic, " --strategy model"), 5);
}

#[test]
fn a_part_that_cannot_be_honoured_is_named_and_only_the_space_matters_to_a_replay() {
    for (path, value, words) in [
        ("Language", json!("Vulkan"), "Language: \"Vulkan\" is not supported"),
        ("Profiling", json!(true), "KernelSpecification.Profiling"),
        ("Modifiers", json!([]), "`Modifiers`"),
        ("SharedMemory", json!(64), "KernelSpecification.SharedMemory"),
        ("KernelFile", json!("gone.cl"), "KernelSpecification.KernelFile"),
        ("LocalSize/X", json!("threads"), "KernelSpecification.LocalSize"),
        ("Arguments/0/Type", json!("custom"), "Arguments[0].Type"),
        ("Arguments/0/Size", json!("n"), "Arguments[0]"),
        ("Arguments/1/FillType", json!("Script"), "Arguments[1].FillType: \"Script\""),
        ("Arguments/1/DataSource", json!("open(i)"), "Arguments[1]"),
        ("ReferenceArguments/0/TargetName", json!("z"), "ReferenceArguments[0].TargetName"),
        ("ReferenceArguments/0/ValidationMethod", json!("AbsoluteDifference"), "ValidationMethod"),
    ] {
        let scratch = scratch_with(json!({ format!("/KernelSpecification/{path}"): value }));
        scratch.refuses("tune k.json", &["k.json", words]);
        assert!(scratch.run("choose k.json --gpu A100").stderr.contains(words), "{path}");
        assert_eq!(scratch.json("tune k.json --replay k.csv")[0]["params"]["each"], 2, "{path}");
    }
    for (path, value, words) in [
        ("TuningParameters/1/Values", "[1, -1]", "TuningParameters[1].Values: -1 is no uint"),
        ("TuningParameters/1/Values", "__import__('os')", "TuningParameters[1].Values"),
        ("Conditions/0/Expression", "each < most", "Conditions[0].Expression"),
    ] {
        let scratch = scratch_with(json!({ format!("/ConfigurationSpace/{path}"): value }));
        scratch.refuses("tune k.json --replay k.csv", &[words]);
    }
}

#[test]
fn a_default_that_the_conditions_rule_out_is_not_used() {
    let scratch = scratch_with(json!({
        "/ConfigurationSpace/TuningParameters/0/Default": 8,
        "/ConfigurationSpace/TuningParameters/1/Default": 3,
    }));
    let ran = scratch.run("tune k.json --replay k.csv");
    assert!(ran.code == Some(0) && ran.stderr.contains("none is used"), "{}", ran.stderr);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn nothing_is_measured_on_another_device_than_it_asks_for() {
    for (key, value) in [
        ("Device", json!({ "Name": "Imaginary 9000" })),
        ("Device", json!({ "PlatformId": 0, "DeviceId": 3 })),
        ("SimulationInput", json!("k.csv")),
    ] {
        scratch_with(json!({ format!("/KernelSpecification/{key}"): value }))
            .refuses("tune k.json", &[key]);
    }
}
