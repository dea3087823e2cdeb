//! A spec whose `[problem]` may list several values.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpu_tuner::Error;
use hwid_core::Params;

use super::asking::Prepared;
use super::figures::ProblemFigures;
use super::{Outline, Snapshot, Spec};

/// A spec at each of its problems, of which each has a record of its own. They are the combinations
/// of the lists and ranges in `[problem]`, or the shapes that `problem` lists. A spec with neither
/// is a sweep of one problem.
///
/// ```
/// use tuner_spec::Sweep;
///
/// let kernel = "kernel void fill(global int *y) { y[get_global_id(0)] = 7; }";
/// let text = r#"
///     source = "fill.cl"
///     size = ["n"]
///     problem = { n = [1024, 4096] }
///     arg = [{ type = "i32", len = "n" }]
/// "#;
/// let sweep = Sweep::parse(text, "fill.toml", &[("fill.cl", kernel)])?;
/// for problem in sweep.problems() {
///     assert_eq!(sweep.spec(problem)?.space().problem(), problem);
/// }
/// # Ok::<(), tuner_spec::tuner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sweep {
    pub(super) snapshot: Snapshot,
    pub(crate) figures: ProblemFigures,
    pub(super) prepared: Arc<Prepared>,
    problems: Vec<Params>,
    swept: Vec<String>,
}

impl Sweep {
    /// Reads a spec file, and no other.
    ///
    /// # Errors
    ///
    /// If it is not valid TOML, has an unknown key, or has more than 1,000 problems.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(Snapshot::load(path.as_ref())?)
    }

    /// Like [`Self::load`], from text. The arguments are those of [`Spec::parse`].
    ///
    /// # Errors
    ///
    /// As for [`Self::load`].
    pub fn parse(text: &str, name: &str, sources: &[(&str, &str)]) -> Result<Self, Error> {
        Self::new(Snapshot::of_text(text, name, sources)?)
    }

    fn new(snapshot: Snapshot) -> Result<Self, Error> {
        let document = snapshot.document();
        let figures = ProblemFigures::read(document, &document.parse()?)?;
        let problems = figures.problems(document)?;
        Ok(Self {
            swept: swept(&figures, &problems),
            snapshot,
            figures,
            problems,
            prepared: Arc::default(),
        })
    }

    /// Takes these problems in place of the spec's own, unless there are none. A figure that one
    /// leaves out keeps the spec's one value.
    ///
    /// # Errors
    ///
    /// If a problem has a figure that the spec lacks, leaves out one that it varies, has a value of
    /// the wrong kind, or has 0 where all of the spec's values are above that.
    pub fn with_problems(self, problems: &[Params]) -> Result<Self, Error> {
        if problems.is_empty() {
            return Ok(self);
        }
        let complete =
            |asked| self.figures.complete(self.snapshot.document(), asked).map(Cow::into_owned);
        let problems = problems.iter().map(complete).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { swept: swept(&self.figures, &problems), problems, ..self })
    }

    /// The spec's path, or the name that its text was given.
    pub fn name(&self) -> &str {
        &self.snapshot.name
    }

    /// Its problems. Of combinations, the figure that is written first changes slowest.
    pub fn problems(&self) -> &[Params] {
        &self.problems
    }

    /// The names of the figures that have several values, as they are written.
    pub fn swept(&self) -> &[String] {
        &self.swept
    }

    /// The spec at `problem`, whose values need not be among those that it lists. A figure that
    /// `problem` leaves out keeps the spec's one value.
    ///
    /// # Errors
    ///
    /// As for [`Spec::load`], and if `problem` has a figure that the spec lacks.
    pub fn spec(&self, problem: &Params) -> Result<Spec, Error> {
        Spec::from_snapshot(self.snapshot_at(problem))
    }

    /// Like [`Self::spec`], without the kernel or its data.
    ///
    /// # Errors
    ///
    /// As for [`Self::spec`].
    pub fn outline(&self, problem: &Params) -> Result<Outline, Error> {
        let document = self.snapshot.document();
        Outline::new(document, &document.parse()?, problem)
    }

    /// The [files](Spec::files) of the spec at all of its problems.
    ///
    /// # Errors
    ///
    /// If the spec cannot be read at its first problem. At any other, that is left for its tuning to
    /// report.
    pub fn files(&self) -> Result<Vec<PathBuf>, Error> {
        let mut files = self.spec(&self.problems[0])?.files()?;
        for spec in self.problems[1..].iter().filter_map(|problem| self.spec(problem).ok()) {
            files.extend(spec.files()?);
        }
        files.sort();
        files.dedup();
        Ok(files)
    }

    pub(crate) fn snapshot_at(&self, problem: &Params) -> Snapshot {
        Snapshot { problem: problem.clone(), ..self.snapshot.clone() }
    }
}

fn swept(figures: &ProblemFigures, problems: &[Params]) -> Vec<String> {
    let differs = |name| problems.iter().any(|each| each.get(name) != problems[0].get(name));
    let names = figures.names().filter(|name| figures.varies(name) || differs(name));
    names.map(String::from).collect()
}
