use std::fmt;

use tuner_cache::{Query, WorkgroupSize};

use crate::Runner;

/// One kernel to tune: what to file the answer under, how to launch it, and which sizes to try.
#[must_use]
pub struct Job<'a> {
    pub(crate) query: Query,
    pub(crate) runner: Box<dyn Runner + 'a>,
    /// What errors are about: the kernel's name, or the spec's path.
    pub(crate) subject: String,
    pub(crate) default: Option<WorkgroupSize>,
    pub(crate) candidates: Option<Vec<WorkgroupSize>>,
    pub(crate) filter: Box<dyn Fn(WorkgroupSize) -> bool + 'a>,
}

impl<'a> Job<'a> {
    /// A job with no default, whose candidates come from the query's limits and work items.
    pub fn new(query: Query, runner: impl Runner + 'a) -> Self {
        Self {
            subject: query.kernel().into(),
            query,
            runner: Box::new(runner),
            default: None,
            candidates: None,
            filter: Box::new(|_| true),
        }
    }

    /// The size to keep unless another clearly beats it.
    pub fn with_default(self, size: WorkgroupSize) -> Self {
        Self { default: Some(size), ..self }
    }

    /// Tries only these sizes, and the default.
    pub fn with_candidates(self, sizes: impl IntoIterator<Item = WorkgroupSize>) -> Self {
        Self { candidates: Some(sizes.into_iter().collect()), ..self }
    }

    /// Tries only the sizes that the kernel `supports`, such as square ones. Filters add up.
    pub fn with_filter(self, supports: impl Fn(WorkgroupSize) -> bool + 'a) -> Self {
        let earlier = self.filter;
        Self { filter: Box::new(move |size| earlier(size) && supports(size)), ..self }
    }

    /// What the answer is filed under.
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// Whether a size from the cache is one that this job could have chosen.
    pub(crate) fn permits(&self, size: WorkgroupSize) -> bool {
        let is_listed = self.candidates.as_ref().is_none_or(|sizes| sizes.contains(&size));
        self.query.accepts(size)
            && (self.default == Some(size) || (is_listed && (self.filter)(size)))
    }
}

impl fmt::Debug for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { query, default, candidates, .. } = self;
        f.debug_struct("Job")
            .field("query", query)
            .field("default", default)
            .field("candidates", candidates)
            .finish_non_exhaustive()
    }
}
