//! `hwid tune --compile-for`.

use gpu_tuner::Configuration;
use hwid_core::text::{count, excerpt, printable};
use tuner_spec::cuda::{CompileReport, CompiledTrial};
use tuner_spec::group_failures;

use super::phrases::{at_problem, or_dash};
use super::table::wide_table;

const MOST_CAUSES: usize = 5;

pub(crate) fn compiled(report: &CompileReport) -> String {
    let CompileReport { spec, problem, architecture, compiler, space, trials, .. } = report;
    let problem = at_problem(problem);
    let mut lines = vec![printable(&format!("{spec}{problem} for {architecture}, by {compiler}"))];
    lines.push(rows(trials));

    let needs = || trials.iter().filter_map(|trial| trial.needs);
    let all = count(*space as usize, "configuration");
    let mut summary = format!("compiled {} of {all}", needs().count());
    let spilling = needs().filter(|needs| needs.spill_store_bytes > 0).count();
    if spilling > 0 {
        let verb = if spilling == 1 { "spills" } else { "spill" };
        summary += &format!(", of which {spilling} {verb} registers");
    }
    lines.push(summary);
    let mut causes = group_failures(trials, |trial| Some((trial.status, trial.detail.as_deref()?)));
    if needs().next().is_none() {
        // The error that follows gives the cause of the first.
        causes.retain(|group| *group[0] != trials[0]);
    }
    for group in causes.iter().take(MOST_CAUSES) {
        let CompiledTrial { params, workgroup_size, status, detail, .. } = group[0].clone();
        let example = printable(&Configuration { workgroup_size, params }.to_string());
        let detail = excerpt(&detail.unwrap_or_default(), 300);
        lines.push(format!("  {} {status}, such as {example}: {detail}", group.len()));
    }
    lines.join("\n")
}

fn rows(trials: &[CompiledTrial]) -> String {
    let names: Vec<_> = trials.first().into_iter().flat_map(|first| first.params.names()).collect();
    let row = |trial: &CompiledTrial| {
        let mut cells: Vec<_> = names.iter().map(|name| or_dash(trial.params.get(name))).collect();
        cells.push(trial.workgroup_size.to_string());
        match trial.needs {
            Some(needs) => cells.extend([
                needs.registers.to_string(),
                format!("{} B", needs.spill_store_bytes),
                format!("{} B", needs.shared_bytes),
            ]),
            None => cells.push(trial.status.to_string()),
        }
        cells
    };
    let header = [&names[..], &["size", "registers", "spills", "shared"]].concat();
    wide_table(&header, trials.iter().map(row))
}
