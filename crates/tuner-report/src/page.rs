use hwid_core::text::printable;
use maud::{DOCTYPE, PreEscaped, html};
use tuner_spec::Report;

use crate::section::section;
use crate::sweep::sweep;

/// It lets the page load and run nothing, even if some text were ever to get through as markup.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const TITLE: &str = "Tuning report";

/// The results of any number of specs, in the order in which they are added.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// The reports of one spec on one device, each.
    specs: Vec<Vec<Report>>,
    errors: Vec<String>,
}

impl Page {
    /// Whether a file that begins with `start` is such a page.
    #[doc(hidden)]
    pub fn is_start_of_one(start: &str) -> bool {
        start.contains(&format!("<title>{TITLE}</title>"))
    }

    /// A page with nothing on it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one search. Those of one spec and device at several problems are drawn as a sweep.
    pub fn add(&mut self, report: Report) {
        let is_of_its_sweep = |others: &&mut Vec<Report>| {
            (&others[0].spec, &others[0].device) == (&report.spec, &report.device)
                && others.iter().all(|other| other.problem != report.problem)
        };
        match self.specs.iter_mut().find(is_of_its_sweep) {
            Some(others) => others.push(report),
            None => self.specs.push(vec![report]),
        }
    }

    /// Adds the message of a tuning that gave no result, so that the page does not look complete.
    pub fn add_error(&mut self, message: &str) {
        self.errors.push(printable(message));
    }

    /// The whole page. The same results always give the same text.
    pub fn to_html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (TITLE) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (TITLE) }
                    @for error in &self.errors { p.note.error { "Not tuned: " (error) } }
                    @for reports in &self.specs {
                        section {
                            h2 { (printable(&reports[0].spec)) }
                            p.subject { (subject(reports)) }
                            @match &reports[..] {
                                [only] => (section(only)),
                                several => (sweep(several)),
                            }
                        }
                    }
                }
            }
        };
        page.into_string()
    }
}

fn subject(reports: &[Report]) -> String {
    let problem = match reports {
        [only] => Some(only.problem.to_string()).filter(|problem| !problem.is_empty()),
        several => Some(format!("{} problems", several.len())),
    };
    let parts: Vec<_> = problem.into_iter().chain(reports[0].device.clone()).collect();
    printable(&parts.join(" on "))
}
