//! Tries the tuner on kernels whose answers are known, to see whether a driver can be trusted.

mod machine;
mod timing;

use std::time::Duration;

use gpu_tuner::{ErrorKind, Status, Tuner, TunerCache};
use hwid_core::Vendor;
use hwid_core::text::excerpt;
pub use machine::selftest_machine;
use serde::{Deserialize, Serialize};

use crate::{Language, Spec, Workers};

/// One thing that [`selftest`] looked at. Its text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// What it is about, such as `OpenCL`.
    pub subject: String,
    /// What should be true, such as `a wrong result is caught`.
    pub name: String,
    /// Whether it is.
    pub verdict: CheckResult,
    /// What was found.
    pub detail: String,
}

/// How a [`Check`] ended. It is spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CheckResult {
    /// It holds.
    Passed,
    /// It does not hold, or an error kept it from being tried.
    Failed,
    /// This machine has nothing to try it on.
    Skipped,
}

hwid_core::display_as_serialized!(CheckResult);

impl Check {
    /// A check with these fields, made printable.
    pub fn new(subject: &str, name: &str, verdict: CheckResult, detail: &str) -> Self {
        let [subject, name, detail] = [subject, name, detail].map(|text| excerpt(text, 1000));
        Self { subject, name, verdict, detail }
    }
}

/// What was found, as `Ok` if the check passed.
type Observation = Result<String, String>;

/// Checks verification and timing on the device that `workers` would tune `language` on. It takes a
/// few seconds, and reads and writes no cache.
///
/// The first check is that there is such a device. If it does not pass, it is the only one.
pub fn selftest(workers: &Workers, language: Language) -> Vec<Check> {
    let check = |name: &str, finding: Observation| match finding {
        Ok(detail) => Check::new(language.api(), name, CheckResult::Passed, &detail),
        Err(detail) => Check::new(language.api(), name, CheckResult::Failed, &detail),
    };
    let device = "it has a device";
    match workers.survey(language) {
        Ok(survey) if !survey.failed => {
            if let Err(cause) = workers.choose(&survey, language) {
                return vec![Check::new(
                    language.api(),
                    device,
                    CheckResult::Skipped,
                    &cause.to_string(),
                )];
            }
        }
        Ok(_) => {}
        Err(error) => return vec![check(device, Err(format!("the worker {error}")))],
    }
    let job = faulty_spec(language).and_then(|spec| workers.job(&spec));
    let job = match job {
        Ok(job) => job,
        // Most machines with NVIDIA's driver have no NVRTC, and need none.
        Err(error) if error.kind() == ErrorKind::Compiler => {
            return vec![Check::new(
                language.api(),
                device,
                CheckResult::Skipped,
                &error.to_string(),
            )];
        }
        Err(error) => return vec![check(device, Err(error.to_string()))],
    };
    let target = job.query().target().clone();
    let largest = job.query().limits().max_invocations;
    let kind = if target.is_software() { ", which runs on the CPU" } else { "" };
    let mut checks = vec![check(device, Ok(format!("{} ({}){kind}", target.name, target.api)))];

    let tuner = Tuner::new(TunerCache::in_memory()).budget(Duration::from_secs(20));
    let outcome = tuner.environment(workers.clock()).tune(job).map_err(|error| error.to_string());
    let faults = [
        (1, "a wrong result is caught", "element 1000"),
        (2, "a write past a buffer is caught", "out of bounds"),
    ];
    for (fault, name, sign) in faults {
        checks.push(check(name, outcome.clone().and_then(|outcome| judge(&outcome, fault, sign))));
    }
    for (name, finding) in timing::findings(workers, language, target.is_software()) {
        checks.push(check(name, finding));
    }
    if language == Language::OpenCL && target.identity().vendor == Some(Vendor::Nvidia) {
        checks.push(check("groups above 256 are tried", try_large_group(workers, largest)));
    }
    checks
}

/// Runs one small kernel on the device that `workers` would tune `language` on.
fn run_test_kernel(workers: &Workers, language: Language) -> Result<(), gpu_tuner::Error> {
    let job = workers.job(&faulty_spec(language)?)?;
    let tuner = Tuner::new(TunerCache::in_memory()).environment(workers.clock());
    tuner.measure(job, Duration::ZERO).map(drop)
}

/// NVIDIA's OpenCL reports 256 as the limit of many kernels. It may refuse a larger group, but must
/// not run one wrongly.
fn try_large_group(workers: &Workers, size: u32) -> Observation {
    let keys = format!(
        "source = 'spin.cl'
        size = [65536]
        default = 64
        candidates = [{size}]
        arg = [{{ type = 'u32', len = 65536 }}, {{ type = 'u32', value = 16 }}]"
    );
    let tuner = Tuner::new(TunerCache::in_memory()).environment(workers.clock());
    let outcome = Spec::parse(&keys, "the self-test", &[("spin.cl", include_str!("spin.cl"))])
        .and_then(|spec| tuner.tune(workers.job(&spec)?))
        .map_err(|error| error.to_string())?;
    let mut trials = outcome.trials.iter();
    let trial = trials.find(|each| each.configuration.workgroup_size.get()[0] == size);
    let trial = trial.ok_or("the large group was never tried")?;
    let detail = trial.detail.as_deref().unwrap_or_default();
    match trial.status {
        Status::Ok => Ok(format!("the driver launches groups of {size}")),
        Status::Failed => Ok(format!("the driver refuses groups of {size}: {detail}")),
        status => Err(format!("a group of {size} ended as {status}: {detail}")),
    }
}

/// `keys` are those of the spec but for its source, which is one of these three.
fn spec(
    language: Language,
    [cl, cu, wgsl]: [&str; 3],
    keys: &str,
) -> Result<Spec, gpu_tuner::Error> {
    let (file, source) = match language {
        Language::Wgsl => ("selftest.wgsl", wgsl),
        Language::OpenCL => ("selftest.cl", cl),
        _ => ("selftest.cu", cu),
    };
    let text = format!("source = '{file}'\nworkgroup = [64]\n{keys}");
    Spec::parse(&text, "the self-test", &[(file, source)])
}

fn faulty_spec(language: Language) -> Result<Spec, gpu_tuner::Error> {
    let keys = "size = [4096]
        params = { FAULT = [0, 1, 2] }
        default = { FAULT = 0 }
        arg = [{ type = 'f32', len = 4096, range = [1, 2] }, { type = 'f32', len = 4096 }]";
    spec(
        language,
        [include_str!("faulty.cl"), include_str!("faulty.cu"), include_str!("faulty.wgsl")],
        keys,
    )
}

/// Whether the configuration with `fault` was found wrong, in words that have `sign`.
fn judge(outcome: &gpu_tuner::Outcome, fault: i64, sign: &str) -> Observation {
    let mut trials = outcome.trials.iter();
    let trial = trials.find(|trial| trial.configuration.params.integer("FAULT") == Some(fault));
    let trial = trial.ok_or("the faulty kernel was never tried")?;
    match trial.detail.as_deref() {
        Some(detail) if trial.status == Status::WrongResult && detail.contains(sign) => {
            // The remedy after it is for the author of a spec.
            Ok(detail.split(';').next().unwrap_or(detail).into())
        }
        Some(detail) => Err(format!("it ended as {}: {detail}", trial.status)),
        None => Err(format!("it ended as {}", trial.status)),
    }
}
