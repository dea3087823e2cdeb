//! Asks a spec at a problem that is known only at run time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gpu_tuner::Error;
use hwid_core::{Params, Target, WorkgroupLimits};
use tuner_cache::internal::look_up_untuned;
use tuner_cache::{Choice, Query, TunerCache, named_target};

use super::Sweep;
use super::posed::Posed;

/// Beyond so many queries, those that are remembered are dropped.
const MOST_REMEMBERED: usize = 256;

/// What a sweep keeps from one question to the next, so as not to read its text again.
#[derive(Debug, Default)]
pub(super) struct Prepared {
    /// `None` if the spec's launch cannot be judged without reading it at the problem.
    shortcut: OnceLock<Option<Shortcut>>,
    queries: Mutex<HashMap<Asked, Arc<PosedQuery>>>,
}

type Asked = (Params, Target, WorkgroupLimits);
type PosedQuery = (Arc<Posed>, Query);

/// All that an answer at an untuned problem needs, which is the same at every problem.
#[derive(Debug)]
struct Shortcut {
    posed: Arc<Posed>,
    query: Query,
}

impl Sweep {
    /// What [`Spec::choose`](crate::Spec::choose) gives at `problem`, which may have any value for a
    /// figure that the spec varies. It also answers for a spec that has no source.
    ///
    /// The sweep and the cache remember what they have read, so keep both. A spec that has parameters
    /// is then answered at a new problem with no parsing.
    ///
    /// ```
    /// use tuner_spec::Sweep;
    /// use tuner_spec::tuner::cache::{Params, TunerCache, WorkgroupLimits, named_target};
    /// # const SHADER: &str = "override WG: u32; @compute @workgroup_size(WG) fn main() {}";
    /// # const SPEC: &str = "source = 'blur.wgsl'\nsize = ['width']\nworkgroup = ['WG']\nguarded = true
    /// # params = { WG = [64] }\nproblem = { width = { from = 1, to = 4096 } }";
    /// # const BUNDLE: &str = "version = 2\n[end]\n";
    /// # let (target, limits, width) = (named_target("RTX 3090"), WorkgroupLimits::WEBGPU, 1001);
    ///
    /// let blur = Sweep::parse(SPEC, "blur.toml", &[("blur.wgsl", SHADER)])?;
    /// let cache = TunerCache::in_memory().with_bundle(BUNDLE);
    ///
    /// let choice = blur.choose(&cache, &target, limits, &Params::new().with("width", width))?;
    /// assert_eq!(choice.groups, Some([16, 1, 1]));
    /// # Ok::<(), tuner_spec::tuner::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Self::with_problems`], [`Self::spec`] and [`Spec::choose`](crate::Spec::choose).
    pub fn choose(
        &self,
        cache: &TunerCache,
        target: &Target,
        limits: WorkgroupLimits,
        problem: &Params,
    ) -> Result<Choice, Error> {
        let problem = self.figures.complete(self.snapshot.document(), problem)?;
        if let Some(shortcut) = self.prepared.shortcut.get_or_init(|| Shortcut::new(self))
            && let Some(choice) = shortcut.choose(cache, target, limits, &problem)
        {
            return Ok(choice);
        }
        let (posed, query) = &*self.query((problem.into_owned(), target.clone(), limits))?;
        posed.choose(cache, query)
    }

    fn query(&self, asked: Asked) -> Result<Arc<PosedQuery>, Error> {
        let queries = || self.prepared.queries.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = queries().get(&asked) {
            return Ok(known.clone());
        }
        let (problem, target, limits) = &asked;
        let posed = self.posed(problem)?;
        let made = Arc::new((posed.clone(), posed.query(target, *limits)?));
        let mut queries = queries();
        if queries.len() == MOST_REMEMBERED {
            queries.clear();
        }
        queries.insert(asked, made.clone());
        Ok(made)
    }

    pub(crate) fn posed(&self, problem: &Params) -> Result<Arc<Posed>, Error> {
        Posed::of_snapshot(self.snapshot_at(problem))
    }
}

impl Shortcut {
    /// A fault of the spec is left for the long way to report.
    fn new(sweep: &Sweep) -> Option<Self> {
        let posed = sweep.posed(&sweep.problems()[0]).ok()?;
        // A key without parameters may be that of several problems, which only its query shows.
        if !posed.space().has_params() {
            return None;
        }
        let query = posed.query(&named_target(""), WorkgroupLimits::NONE).ok()?;
        Some(Self { posed, query })
    }

    fn choose(
        &self,
        cache: &TunerCache,
        target: &Target,
        limits: WorkgroupLimits,
        problem: &Params,
    ) -> Option<Choice> {
        match look_up_untuned(cache, &self.query, target, limits, problem)? {
            Ok(choice) => Some(choice),
            Err(reason) => {
                let failed = self.posed.unsafe_defaults(cache, &self.query, problem);
                let (default, groups) = self.posed.default_at(problem, limits, &failed)?;
                Some(Choice::exactly(default, groups, reason))
            }
        }
    }
}
