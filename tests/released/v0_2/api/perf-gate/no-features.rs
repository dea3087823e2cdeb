//! The public API of `perf-gate` 0.2.0 with no features.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// perf_gate::Better
const _: perf_gate::Better = perf_gate::Better::Lower;
const _: perf_gate::Better = perf_gate::Better::Higher;
fn better_is_exhaustive(value: perf_gate::Better) {
    match value {
        perf_gate::Better::Lower => {}
        perf_gate::Better::Higher => {}
    }
}
fn better_traits(
    value: perf_gate::Better,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// perf_gate::Comparison
fn comparison_fields(value: perf_gate::Comparison) {
    let _: String = value.name;
    let _: perf_gate::Verdict = value.verdict;
    let _: Option<f64> = value.value;
    let _: Option<f64> = value.baseline;
    let _: String = value.unit;
    let _: Option<perf_gate::Better> = value.better;
    let _: Option<f64> = value.change;
    let _: Option<f64> = value.tolerance;
}
fn comparison_traits(
    value: perf_gate::Comparison,
) -> impl Clone
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// perf_gate::Gate
fn gate_new(folder: impl AsRef<std::path::Path>, machine: hwid_core::Machine) -> perf_gate::Gate {
    perf_gate::Gate::new(folder, machine)
}
fn gate_with_key(this: perf_gate::Gate, key: impl Into<String>) -> perf_gate::Gate {
    perf_gate::Gate::with_key(this, key)
}
fn gate_with_update_command(this: perf_gate::Gate, command: impl Into<String>) -> perf_gate::Gate {
    perf_gate::Gate::with_update_command(this, command)
}
const _: fn(
    &perf_gate::Gate,
    &perf_gate::Results,
) -> Result<perf_gate::Report, perf_gate::GateError> = perf_gate::Gate::check;
const _: fn(
    &perf_gate::Gate,
    &perf_gate::Results,
) -> Result<perf_gate::Report, perf_gate::GateError> = perf_gate::Gate::update;
fn gate_traits(
    value: perf_gate::Gate,
) -> impl Clone
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// perf_gate::GateError
const _: fn(String) -> perf_gate::GateError = perf_gate::GateError::Results;
const _: fn(String) -> perf_gate::GateError = perf_gate::GateError::Baseline;
const _: fn(String) -> perf_gate::GateError = perf_gate::GateError::Hardware;
fn gate_error_traits(
    value: perf_gate::GateError,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::error::Error
+ std::fmt::Debug
+ std::fmt::Display
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// perf_gate::Machine
const _: fn(perf_gate::Machine) -> hwid_core::Machine = std::convert::identity;

// perf_gate::Measurement
fn measurement_fields(value: perf_gate::Measurement) {
    let _: String = value.name;
    let _: f64 = value.value;
    let _: String = value.unit;
    let _: Option<perf_gate::Better> = value.better;
}
fn measurement_new(
    name: impl Into<String>,
    value: f64,
    unit: impl Into<String>,
) -> perf_gate::Measurement {
    perf_gate::Measurement::new(name, value, unit)
}
const _: fn(perf_gate::Measurement, perf_gate::Better) -> perf_gate::Measurement =
    perf_gate::Measurement::better;
fn measurement_traits(
    value: perf_gate::Measurement,
) -> impl Clone
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// perf_gate::Report
fn report_fields(value: perf_gate::Report) {
    let _: String = value.key;
    let _: bool = value.passed;
    let _: bool = value.updated;
    let _: Vec<perf_gate::Comparison> = value.benchmarks;
    let _: Vec<String> = value.notes;
}
const _: fn(&perf_gate::Report) -> String = perf_gate::Report::to_markdown;
fn report_traits(
    value: perf_gate::Report,
) -> impl Clone
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::fmt::Display
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// perf_gate::Results
fn results_new(
    measurements: impl IntoIterator<Item = perf_gate::Measurement>,
) -> Result<perf_gate::Results, perf_gate::GateError> {
    perf_gate::Results::new(measurements)
}
fn results_load(
    paths: impl IntoIterator<Item = impl AsRef<std::path::Path>>,
) -> Result<perf_gate::Results, perf_gate::GateError> {
    perf_gate::Results::load(paths)
}
const _: fn(&perf_gate::Results) -> &[perf_gate::Measurement] = perf_gate::Results::measurements;
fn results_traits(
    value: perf_gate::Results,
) -> impl Clone
+ Default
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// perf_gate::Verdict
const _: perf_gate::Verdict = perf_gate::Verdict::Ok;
const _: perf_gate::Verdict = perf_gate::Verdict::Improved;
const _: perf_gate::Verdict = perf_gate::Verdict::Regressed;
const _: perf_gate::Verdict = perf_gate::Verdict::New;
const _: perf_gate::Verdict = perf_gate::Verdict::Missing;
fn verdict_traits(
    value: perf_gate::Verdict,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}
