//! Learns what a spec leaves to be found out: the source that `preprocess` prints, and the types of
//! `args`.
//!
//! A key is made of the spec as it is written, so that choosing needs no command and no compiler. Only
//! a job finds out the rest, and then reads the spec again with that in its snapshot.

mod printer;

use gpu_tuner::engine::{Reply, Task};
use gpu_tuner::plan::{Language, Plan};
use gpu_tuner::run::{Errand, Findings, Lab};
use gpu_tuner::{Error, ErrorKind, Failure};
use hwid_core::{Configuration, Digest, FieldHasher, WorkgroupSize};
use printer::Printer;

use crate::spec::{Kernel, Snapshot};
use crate::{Spec, Workers};

/// So many configurations are tried for a source that tells its sizes.
const MOST_SAMPLES: usize = 16;

pub(crate) struct Completion {
    written: Kernel,
    printer: Option<Printer>,
}

impl Completion {
    /// Without `workers`, this process runs `preprocess`.
    pub(crate) fn new(written: &Kernel, workers: Option<&Workers>) -> Self {
        Self { written: written.clone(), printer: Printer::of(written, workers) }
    }

    pub(crate) fn is_needed(&self) -> bool {
        self.printer.is_some() || self.written.plan.awaits_types
    }

    /// Stands for the first source that `preprocess` prints, which is the default's unless that fails.
    /// It shows an edit to a file that the command reads, and that nothing names.
    pub(crate) fn digest_of_printed(&mut self) -> Option<Digest> {
        let printer = self.printer.as_mut()?;
        let mut hasher = FieldHasher::new("hwid/printed-source/v1");
        for configuration in samples(&self.written) {
            match printer.source_of(&configuration) {
                Ok(source) => {
                    hasher.bytes(source.program_of_text("").fingerprint().as_bytes());
                    break;
                }
                Err(failure) if failure.timeout().is_some() => break,
                Err(_) => {}
            }
        }
        Some(hasher.finish())
    }

    /// Calls `open` for the facts that a job starts from. They depend on the printed source only where
    /// that tells which sizes a kernel can take.
    pub(crate) fn open_first<T>(
        &mut self,
        open: impl Fn(&Kernel) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let written = self.written.clone();
        let has_sizes_in_source =
            written.space().searches_size() && written.language() != Language::OpenCL;
        if self.printer.is_none() || !has_sizes_in_source {
            return open(&written);
        }
        let mut first_error = None;
        for configuration in samples(&written) {
            // Setting up reports a command that fails.
            let kernel = match self.printed(&configuration) {
                Ok(kernel) => kernel,
                Err(failure) if failure.timeout().is_some() => break,
                Err(_) => continue,
            };
            match open(&kernel) {
                Err(error) if error.kind() == ErrorKind::Input => first_error.get_or_insert(error),
                result => return result,
            };
        }
        first_error.map_or_else(|| open(&written), Err)
    }

    /// The kernel with the source of `configuration`, and with the types that `read_types` finds in it.
    pub(crate) fn complete(
        &mut self,
        configuration: &Configuration,
        read_types: impl FnOnce(&Kernel, &Errand) -> Result<Findings, Failure>,
    ) -> Result<Kernel, Failure> {
        let kernel = self.printed(configuration)?;
        if !kernel.plan.awaits_types {
            return Ok(kernel);
        }
        match read_types(&kernel, &Errand::ReadTypes(configuration.clone()))? {
            Findings::Types(types) => {
                read_again(Snapshot { types: Some(types), ..Snapshot::clone(&kernel.snapshot) })
            }
            other => Err(other.unexpected()),
        }
    }

    /// Makes sure that a worker will find the source of `configuration`.
    pub(crate) fn print(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.printer.as_mut().map_or(Ok(()), |printer| printer.print(configuration).map(drop))
    }

    /// Those of `upcoming` whose sources a worker will find.
    pub(crate) fn print_ahead(
        &mut self,
        upcoming: &[Configuration],
    ) -> Result<Vec<Configuration>, Failure> {
        if let Some(printer) = &mut self.printer {
            printer.print_all(upcoming)?;
        }
        Ok(upcoming.iter().filter(|each| self.print(each).is_ok()).cloned().collect())
    }

    fn printed(&mut self, configuration: &Configuration) -> Result<Kernel, Failure> {
        let Some(printer) = &mut self.printer else { return Ok(self.written.clone()) };
        let printed = Some(printer.print(configuration)?);
        read_again(Snapshot { printed, ..Snapshot::clone(&self.written.snapshot) })
    }

    /// What it means for a configuration if a device refuses the kernel that was completed from it.
    /// Another may have a source that is not refused.
    pub(crate) fn refusals(&self) -> impl Fn(Error) -> Failure + use<> {
        let (name, is_printed) = (self.written.plan.name.clone(), self.printer.is_some());
        move |error| match error.kind() {
            ErrorKind::Input if is_printed => Failure::Failed(without_subject(&error, &name)),
            _ => Failure::Fatal(without_subject(&error, &name)),
        }
    }

    /// A lab that completes the kernel when it is set up, and then has `open` make the real one. That
    /// is `first` if there is nothing to complete.
    pub(crate) fn into_lab<L: Lab>(
        self,
        first: L,
        open: impl Fn(&Kernel) -> Result<L, Error> + Send + 'static,
    ) -> CompletingLab<L> {
        let lab = (!self.is_needed()).then_some(first);
        CompletingLab { lab, completed: None, open: Box::new(open), completion: self }
    }
}

/// The first configurations, at some sizes that most kernels allow.
fn samples(kernel: &Kernel) -> Vec<Configuration> {
    let usual = [[64, 1, 1], [16, 16, 1], [1, 1, 1]].into_iter().filter_map(WorkgroupSize::new);
    let Ok(grid) = kernel.space().enumerate(&usual.collect::<Vec<_>>()) else { return Vec::new() };
    let indices = grid.defaults().take(1).chain(0..grid.len()).take(MOST_SAMPLES);
    indices.map(|index| grid.configuration(index)).collect()
}

fn read_again(snapshot: Snapshot) -> Result<Kernel, Failure> {
    let name = snapshot.name.clone();
    let kernel = Spec::from_snapshot(snapshot).and_then(|spec| spec.kernel().cloned());
    kernel.map_err(|error| Failure::Fatal(without_subject(&error, &name)))
}

/// A search puts the spec's `name` before a failure itself.
fn without_subject(error: &Error, name: &str) -> String {
    if !error.causes().is_empty() {
        return error.causes().join("; ");
    }
    let (message, prefix) = (error.to_string(), hwid_core::text::printable(&format!("{name}: ")));
    message.strip_prefix(&prefix).unwrap_or(&message).into()
}

type Open<L> = dyn Fn(&Kernel) -> Result<L, Error> + Send;

pub(crate) struct CompletingLab<L> {
    lab: Option<L>,
    /// The kernel that the lab has, and the default from which that was completed.
    completed: Option<(Kernel, Option<Configuration>)>,
    open: Box<Open<L>>,
    /// It is dropped last, as the lab may still be reading what was printed.
    completion: Completion,
}

impl<L: Lab> CompletingLab<L> {
    fn set_up(
        &mut self,
        default: &Option<Configuration>,
        errand: &Errand,
    ) -> Result<Findings, Failure> {
        if self.completion.is_needed()
            && self.completed.as_ref().is_none_or(|(_, own)| own != default)
        {
            (self.lab, self.completed) = (None, None);
            let kernel = self.complete(default)?;
            self.lab = Some((self.open)(&kernel).map_err(self.completion.refusals())?);
            self.completed = Some((kernel, default.clone()));
        }
        let mut findings = self.lab()?.carry_out(errand)?;
        if let (Findings::Reply(Reply::SetUp(setup)), Some((kernel, _))) =
            (&mut findings, &self.completed)
            && kernel.preprocess.is_some()
        {
            setup.notes.extend(kernel.notes());
        }
        Ok(findings)
    }

    fn complete(&mut self, default: &Option<Configuration>) -> Result<Kernel, Failure> {
        let configuration = match default {
            Some(default) => default.clone(),
            // The lab then tries these sizes for its first build.
            None => {
                let samples = samples(&self.completion.written);
                self.completion.print_ahead(&samples)?;
                samples.into_iter().next().unwrap_or(WorkgroupSize::ONE.into())
            }
        };
        let refused = self.completion.refusals();
        self.completion.complete(&configuration, |kernel, errand| {
            (self.open)(kernel).map_err(refused)?.carry_out(errand)
        })
    }

    fn lab(&mut self) -> Result<&mut L, Failure> {
        self.lab.as_mut().ok_or_else(|| Failure::Fatal("it is not set up".into()))
    }
}

impl<L: Lab> Lab for CompletingLab<L> {
    fn carry_out(&mut self, errand: &Errand) -> Result<Findings, Failure> {
        match errand {
            Errand::SetUp { default, .. } => return self.set_up(default, errand),
            Errand::Task(Task::BuildAhead(upcoming)) => {
                let printed = self.completion.print_ahead(upcoming)?;
                return self.lab()?.carry_out(&Errand::Task(Task::BuildAhead(printed)));
            }
            Errand::Task(
                Task::Build(configuration)
                | Task::Check(configuration, _)
                | Task::Sample { configuration, .. },
            )
            | Errand::CheckOn(configuration, _) => self.completion.print(configuration)?,
            _ => {}
        }
        self.lab()?.carry_out(errand)
    }

    fn completed_plan(&self) -> Option<&Plan> {
        self.completed.as_ref().map(|(kernel, _)| &*kernel.plan)
    }
}
