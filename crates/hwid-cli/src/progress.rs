//! Shows how far a search has come: as a bar on a terminal, and else as an occasional note.

use std::time::{Duration, Instant};

use gpu_tuner::{Options, Phase, Progress};
use hwid_core::text::printable;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::Output;

const BAR_STEPS: f64 = 1000.0;
/// A log should show that a long search is alive, without being filled by it.
const BETWEEN_NOTES: Duration = Duration::from_secs(10);
/// A shorter wait for the device is not worth a word.
const WAIT_WORTH_A_NOTE: Duration = Duration::from_secs(1);

/// The bar is cleared when this is dropped.
pub(crate) struct ProgressView<'a> {
    spec: &'a str,
    options: Options,
    output: Output,
    bar: ProgressBar,
    last_note: Instant,
    has_noted_waiting: bool,
}

impl<'a> ProgressView<'a> {
    pub(crate) fn new(spec: &'a str, options: Options, output: Output) -> Self {
        let style = ProgressStyle::with_template("{bar:20} {wide_msg}");
        let bar = ProgressBar::new(BAR_STEPS as u64)
            .with_style(style.unwrap_or(ProgressStyle::default_bar()));
        Self { spec, options, output, bar, last_note: Instant::now(), has_noted_waiting: false }
    }

    pub(crate) fn show(&mut self, progress: &Progress) {
        let Some(activity) = activity(progress) else { return };
        if !self.bar.is_hidden() {
            self.bar.set_position((self.fraction(progress) * BAR_STEPS) as u64);
            self.bar.set_message(printable(&activity));
            return;
        }
        let is_due = match progress.phase {
            Phase::Waiting if self.has_noted_waiting => false,
            Phase::Waiting => self.last_note.elapsed() >= WAIT_WORTH_A_NOTE,
            _ => self.last_note.elapsed() >= BETWEEN_NOTES,
        };
        if is_due {
            self.output.note(&format!("note: {}: {activity}", self.spec));
            self.last_note = Instant::now();
            self.has_noted_waiting |= progress.phase == Phase::Waiting;
        }
    }

    /// How near the search is to whichever of its limits it will reach first.
    fn fraction(&self, progress: &Progress) -> f64 {
        let most = progress.configurations.min(self.options.evaluations.unwrap_or(usize::MAX));
        let of_trials = progress.tried as f64 / most.max(1) as f64;
        of_trials.max(progress.spent.div_duration_f64(self.options.budget)).min(1.0)
    }
}

impl Drop for ProgressView<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// `None` while there is nothing to wait for.
fn activity(progress: &Progress) -> Option<String> {
    let doing = match progress.phase {
        Phase::Waiting => {
            "waiting up to five minutes for another process that tunes on this device".into()
        }
        Phase::SettingUp => "building the default, and working out the right result".into(),
        Phase::Exploring if progress.failed > 0 => {
            let Progress { tried, configurations, failed, .. } = progress;
            format!("tried {tried} of {configurations}, and {failed} failed")
        }
        Phase::Exploring => format!("tried {} of {}", progress.tried, progress.configurations),
        Phase::Racing => format!("racing {} finalists", progress.contenders),
        _ => return None,
    };
    Some(match &progress.best {
        Some((best, time)) => format!("{doing}; the best so far takes {time:.2?}: {best}"),
        None => doing,
    })
}
