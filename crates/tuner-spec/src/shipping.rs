//! Keeps a bundle in step with its specs: what is known of them goes in, and their older versions go out.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use gpu_tuner::{Error, ErrorKind};
use hwid_core::{Params, WorkgroupLimits};
use serde::{Deserialize, Serialize};
use tuner_cache::{Bundle, CacheError, Query, Record, TunerCache, internal, named_target};

use crate::Sweep;
use crate::spec::Posed;

/// What a bundle has for one spec as it is now. It is one element of `hwid ship --json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shipped {
    /// The spec's path.
    pub spec: String,
    /// How many records answer it. With none, every GPU gets its default.
    pub records: usize,
    /// The names of the GPUs that those are of.
    pub gpus: Vec<String>,
    /// Whether any winner may serve a problem that was not tuned. `None` if the spec varies no figure.
    pub travels: Option<bool>,
    /// How many records are of its older versions. [`ship`] removes those.
    pub outdated: usize,
}

impl Sweep {
    /// What `bundle` has for this spec as it is now. It needs no GPU, so a unit test can notice a kernel
    /// that was edited and not tuned again:
    ///
    /// ```no_run
    /// # use tuner_spec::Sweep;
    /// # const SHADER: &str = "";
    /// # const SPEC: &str = "";
    /// # const BUNDLE: &str = "";
    /// let blur = Sweep::parse(SPEC, "blur.toml", &[("blur.wgsl", SHADER)])?;
    /// assert_ne!(blur.shipped_in(&BUNDLE.parse()?)?.records, 0, "tune and ship blur.toml again");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the spec or its source cannot be read.
    pub fn shipped_in(&self, bundle: &Bundle) -> Result<Shipped, Error> {
        Ok(SpecVersion::new(self)?.summary(bundle))
    }
}

/// Writes all that `cache` and its bundle know of `specs` as they are now into the bundle at `path`, and
/// says what that then has for each.
///
/// The file keeps its records of other GPUs and other specs. It loses those of these specs' older
/// versions, and any of theirs that the cache has refuted.
///
/// # Errors
///
/// If a spec cannot be read, nothing is known of one, or the file is no bundle or cannot be written.
/// The file is then as it was.
pub fn ship(
    specs: &[Sweep],
    cache: &TunerCache,
    path: impl AsRef<Path>,
) -> Result<Vec<Shipped>, Error> {
    let path = path.as_ref();
    let mut versions = specs.iter().map(SpecVersion::new).collect::<Result<Vec<_>, _>>()?;
    let mut shipped = Vec::new();
    Bundle::try_update_file(path, |file| {
        let mut known = internal::shippable(cache, file)?;
        known
            .retain(|record| versions.iter_mut().any(|version| version.query_of(record).is_some()));
        let mut others = Bundle::default();
        let mut outdated = vec![0; versions.len()];
        for record in file.records() {
            if versions.iter_mut().any(|version| version.query_of(record).is_some()) {
                continue;
            }
            match versions.iter().position(|version| version.is_named_by(record)) {
                Some(at) => outdated[at] += 1,
                None => others.extend([record.clone()]),
            }
        }
        *file = others;
        file.extend(known);

        for (version, outdated) in versions.iter_mut().zip(outdated) {
            let summary = Shipped { outdated, ..version.summary(file) };
            if summary.records == 0 {
                return Err(Unshipped::NothingKnown(summary.spec));
            }
            shipped.push(summary);
        }
        Ok(())
    })
    .map_err(|refusal| refusal.about(path))?;
    Ok(shipped)
}

/// Removes the older versions of `specs` from the bundle at `path`, as [`ship`] does.
///
/// A node's driver may add build options, and so give a record another key than its spec has here.
/// Records like those in `just_tuned` therefore stay in any case.
#[doc(hidden)]
pub fn remove_older_versions(
    specs: &[Sweep],
    path: &Path,
    just_tuned: &[&Record],
) -> Result<(), Error> {
    let mut versions = specs.iter().map(SpecVersion::new).collect::<Result<Vec<_>, _>>()?;
    let mut stays = |record: &&Record| {
        just_tuned.iter().any(|new| new.key() == record.key() && new.inputs() == record.inputs())
            || !versions.iter().any(|version| version.is_named_by(record))
            || versions.iter_mut().any(|version| version.query_of(record).is_some())
    };
    let update = |file: &mut Bundle| *file = file.records().filter(&mut stays).cloned().collect();
    Bundle::update_file(path, update).map(drop).map_err(|error| Unshipped::from(error).about(path))
}

/// Why a file is left as it was.
enum Unshipped {
    NothingKnown(String),
    Cache(CacheError),
}

impl From<CacheError> for Unshipped {
    fn from(error: CacheError) -> Self {
        Self::Cache(error)
    }
}

impl Unshipped {
    fn about(self, path: &Path) -> Error {
        let subject = format!("{} was not written", path.display());
        match self {
            Self::NothingKnown(spec) => {
                let cause = format!("no record is of {spec} as it is now, so tune it first");
                Error::new(ErrorKind::Input, subject, cause)
            }
            Self::Cache(error) => Error::caused_by(ErrorKind::Input, subject, error),
        }
    }
}

/// A spec as it is now, which tells its records from all others.
struct SpecVersion<'a> {
    sweep: &'a Sweep,
    first: Arc<Posed>,
    kernel: String,
    /// `None` at a problem where the spec cannot be read.
    by_problem: HashMap<Params, Option<(Arc<Posed>, Query)>>,
}

impl<'a> SpecVersion<'a> {
    fn new(sweep: &'a Sweep) -> Result<Self, Error> {
        let mut read = sweep.problems().iter().map(|problem| sweep.posed(problem));
        let first =
            read.find(Result::is_ok).unwrap_or_else(|| sweep.posed(&sweep.problems()[0]))?;
        let kernel = query_on_any_gpu(&first)?.kernel().into();
        Ok(Self { sweep, first, kernel, by_problem: HashMap::new() })
    }

    /// The query of this spec that `record` answers on its own GPU, if there is one.
    fn query_of(&mut self, record: &Record) -> Option<&Query> {
        let (sweep, own) = (self.sweep, record.problem());
        // An earlier release's record without parameters does not say which problem it is of.
        let problems = match record.params.is_empty() && own.is_empty() {
            true => sweep.problems(),
            false if own.names().eq(self.first.problem().names()) => std::slice::from_ref(own),
            false => return None,
        };
        let answered = problems.iter().find(|&problem| {
            let posed = self.by_problem.entry(problem.clone()).or_insert_with(|| {
                let posed = sweep.posed(problem).ok()?;
                Some((posed.clone(), query_on_any_gpu(&posed).ok()?))
            });
            posed.as_ref().is_some_and(|(posed, query)| {
                query.key() == record.key()
                    && record.may_be_for(query)
                    && posed.permits(WorkgroupLimits::NONE, &record.configuration())
            })
        })?;
        self.by_problem[answered].as_ref().map(|(_, query)| query)
    }

    /// Whether `record` is of some version of this spec. One that names no spec goes by its kernel.
    fn is_named_by(&self, record: &Record) -> bool {
        let source_of = |kernel: &str| kernel.split(':').next().map(String::from);
        match &record.spec {
            Some(spec) => {
                *spec == self.first.family.spec
                    && source_of(&record.kernel) == source_of(&self.kernel)
            }
            None => record.kernel == self.kernel,
        }
    }

    fn summary(&mut self, bundle: &Bundle) -> Shipped {
        let (mut records, mut outdated, mut travels) = (0, 0, false);
        let mut gpus = BTreeSet::new();
        for record in bundle.records() {
            if let Some(query) = self.query_of(record) {
                records += 1;
                travels |= record.has_travellers_for(query);
                gpus.insert(record.target().name.clone());
            } else if self.is_named_by(record) {
                outdated += 1;
            }
        }
        Shipped {
            spec: self.sweep.name().into(),
            records,
            gpus: gpus.into_iter().collect(),
            travels: self.first.family.varies.then_some(travels),
            outdated,
        }
    }
}

/// Neither a key nor the inputs depend on the GPU.
fn query_on_any_gpu(posed: &Arc<Posed>) -> Result<Query, Error> {
    posed.query(&named_target(""), WorkgroupLimits::NONE)
}
