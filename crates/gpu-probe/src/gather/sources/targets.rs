//! The devices that an API such as Vulkan or OpenCL sees.

use hwid_core::{TargetList, text};

use super::SourceReport;
use crate::SourceStatus;
use crate::gather::host::{Host, HostFault, Question};

pub(super) fn read(host: &dyn Host, name: &str) -> SourceReport {
    let mut report = ask(host, name).map_or_else(SourceReport::from, report);
    // One bad driver takes the whole loader down, so name the suspects.
    let drivers = match name {
        "opencl" => "/etc/OpenCL/vendors",
        "wgpu" => "/usr/share/vulkan/icd.d",
        _ => return report,
    };
    if report.status.is_fault()
        && let Ok(files) = host.list(drivers)
    {
        report.detail +=
            &format!("; try without each of the drivers in {drivers}: {}", files.join(", "));
    }
    report
}

pub(super) fn ask(host: &dyn Host, name: &str) -> Result<TargetList, HostFault> {
    serde_json::from_str(&host.ask(Question::Driver(name))?.text)
        .map_err(|error| HostFault::Failed(format!("unreadable reply: {error}")))
}

pub(super) fn report(survey: TargetList) -> SourceReport {
    let status = if survey.failed {
        SourceStatus::Failed
    } else if survey.targets.is_empty() {
        SourceStatus::Absent
    } else {
        SourceStatus::Ok
    };
    let mut memory_by_target = Vec::new();
    for (target, facts) in survey.targets.iter().zip(&survey.facts) {
        if let Some(bytes) = facts.memory_bytes {
            memory_by_target.push((target.clone(), bytes));
        }
    }
    let detail = survey.detail.unwrap_or_else(|| text::count(survey.targets.len(), "target"));
    SourceReport {
        targets: survey.targets,
        memory_by_target,
        ..SourceReport::ended(status, detail)
    }
}
