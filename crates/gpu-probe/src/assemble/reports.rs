//! Questions about the reports of all the sources together.

use hwid_core::{Vendor, text};

use crate::gather::sources::{SourceKind, SourceReport};
use crate::{ProbeSource, SourceStatus};

pub(super) type Reports = [(SourceKind, SourceReport)];

pub(crate) fn source(kind: &SourceKind, report: &SourceReport) -> ProbeSource {
    ProbeSource {
        name: text::excerpt(kind.name(), 40),
        status: report.status,
        detail: text::excerpt(&report.detail, 600),
    }
}

/// Whether some source lists the machine's cards whatever the state of their drivers.
pub(super) fn sees_all_cards(reports: &Reports) -> bool {
    reports.iter().any(|(_, report)| report.sees_all_cards)
}

/// Whether one of this vendor's own libraries or tools answered.
pub(super) fn answered(reports: &Reports, vendor: Vendor) -> bool {
    reports
        .iter()
        .any(|(kind, report)| kind.vendor() == Some(vendor) && report.status == SourceStatus::Ok)
}

pub(super) fn cuda_report(reports: &Reports) -> Option<&SourceReport> {
    reports.iter().find(|(kind, _)| *kind == SourceKind::Cuda).map(|(_, report)| report)
}
