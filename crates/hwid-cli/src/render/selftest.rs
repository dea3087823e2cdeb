//! `hwid selftest`.

use console::style;
use hwid_core::text::count;
use tuner_spec::{Check, CheckResult};

use super::table::table;

pub(crate) fn selftest(checks: &[Check]) -> String {
    let row = |check: &Check| {
        let verdict = match check.verdict {
            CheckResult::Failed => "FAILED".into(),
            other => other.to_string(),
        };
        vec![check.subject.clone(), check.name.clone(), verdict, check.detail.clone()]
    };
    let with = |verdict| checks.iter().filter(|check| check.verdict == verdict).count();
    let summary = match with(CheckResult::Failed) {
        0 => style(format!("passed {}", count(with(CheckResult::Passed), "check"))).green(),
        failed => style(format!(
            "{} failed; `hwid selftest --output FILE` writes an anonymized file for a bug report",
            count(failed, "check")
        ))
        .red(),
    };
    format!("{}\n\n{summary}", table(&["", "check", "result", "found"], checks.iter().map(row)))
}
