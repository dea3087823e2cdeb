//! The devices that an API such as Vulkan or OpenCL sees.

use hwid_core::{Survey, text};

use super::Report;
use crate::SourceStatus;
use crate::host::{Fault, Host, Question};

pub(super) fn read(host: &dyn Host, name: &str) -> Report {
    let survey = host.ask(Question::Driver(name)).and_then(|reply| {
        serde_json::from_str::<Survey>(&reply.text)
            .map_err(|error| Fault::Failed(format!("unreadable reply: {error}")))
    });
    let mut report = survey.map_or_else(Report::from, |survey| {
        let status = match survey.failed {
            true => SourceStatus::Failed,
            false if survey.targets.is_empty() => SourceStatus::Absent,
            false => SourceStatus::Ok,
        };
        let detail = survey.detail.unwrap_or_else(|| text::count(survey.targets.len(), "target"));
        Report { targets: survey.targets, ..Report::ended(status, detail) }
    });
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
