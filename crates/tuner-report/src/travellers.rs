//! Which of a sweep's winners serves where, and what each loses at the other problems.

use hwid_core::text::printable;
use maud::{Markup, html};
use tuner_spec::{Report, ReportedTraveller};

use crate::words::configuration;

/// It is empty unless the winners were compared.
pub(crate) fn travellers(reports: &[Report]) -> Markup {
    let compared: Vec<_> = reports.iter().filter(|each| !each.travellers.is_empty()).collect();
    let Some(first) = compared.first() else { return html! {} };
    let numbers = 0..first.travellers.len();
    let staying: Vec<_> = reports.iter().filter(|each| number_of_winner(each).is_none()).collect();
    html! {
        figure {
            h3 { "Which configuration serves where" }
            figcaption {
                "A tuned problem gets its winner. Any other gets the numbered configuration that loses "
                "least at the tuned problems near it."
            }
            table {
                tr { th {} th { "configuration" } th { "wins at" } }
                @for number in numbers.clone() {
                    @let won = || reports.iter().filter(|each| number_of_winner(each) == Some(number));
                    // A size may follow the problem, so it is shown as it is where it has won.
                    @let shown = &won().next().unwrap_or(first).travellers[number];
                    tr {
                        td { (number + 1) }
                        td { code { (configuration(&shown.params, shown.workgroup_size)) } }
                        td { (problems(won())) }
                    }
                }
                @for report in staying {
                    tr {
                        td {}
                        td { code { (configuration(&report.params, report.workgroup_size)) } }
                        td { (problems([report].into_iter())) span.badge { "serves no other problem" } }
                    }
                }
            }
        }
        figure {
            h3 { "What each loses" }
            figcaption {
                "How many times worse it is than the best of them at each problem. A dash means that it "
                "cannot be launched there."
            }
            table.losses {
                tr { th { "problem" } @for number in numbers.clone() { th { (number + 1) } } }
                @for report in &compared {
                    tr {
                        td { (printable(&report.problem.to_string())) }
                        @for number in numbers.clone() {
                            td.winning[number_of_winner(report) == Some(number)] {
                                @match loss(report, number) {
                                    Some(loss) => (format!("{loss:.2}×")),
                                    None => "–",
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Which of the travellers has won at the problem of `report`, if any has.
fn number_of_winner(report: &Report) -> Option<usize> {
    let winner = (&report.params, report.workgroup_size);
    report.travellers.iter().position(|each| (&each.params, each.workgroup_size) == winner)
}

fn loss(report: &Report, number: usize) -> Option<f64> {
    let score = |each: &ReportedTraveller| Some(report.score(each.median()?));
    let best = report.travellers.iter().filter_map(score).reduce(f64::min)?;
    Some(score(report.travellers.get(number)?)? / best)
}

fn problems<'a>(reports: impl Iterator<Item = &'a Report>) -> String {
    let all: Vec<_> = reports.map(|report| report.problem.to_string()).collect();
    printable(&all.join("; "))
}
