use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crate::Failure;

/// A search looks no further ahead than this.
const MOST_BUILDERS: usize = 32;
/// Compilers recurse deeply, and expect a stack like that of a main thread.
pub(crate) const STACK_BYTES: usize = 16 << 20;

type Compile<Key, Build> = dyn Fn(&Key) -> Result<Build, String> + Send + Sync;

/// The compiled kernels of a [`Runner`](crate::Runner), made ahead of time on spare cores.
///
/// Forward the runner's `build`, `build_ahead` and `release` to it. The key is whatever decides a
/// build, which is often the whole configuration.
///
/// ```
/// use gpu_tuner::Builds;
///
/// let mut builds = Builds::new(2, |tile: &u32| Ok(format!("code for a tile of {tile}")));
/// builds.start_ahead([8, 16, 32]);
/// assert_eq!(builds.get(&16)?, "code for a tile of 16");
/// builds.release(&16);
/// # Ok::<(), gpu_tuner::Failure>(())
/// ```
pub struct Builds<Key, Build> {
    compile: Arc<Compile<Key, Build>>,
    builders: usize,
    started: HashMap<Key, JoinHandle<Result<Build, String>>>,
    done: HashMap<Key, Result<Build, String>>,
}

/// How many builders suit this machine: one for each core but the one that launches, up to 32.
pub fn spare_cores() -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    (cores - 1).min(MOST_BUILDERS)
}

impl<Key, Build> Builds<Key, Build>
where
    Key: Clone + Eq + Hash + Send + 'static,
    Build: Send + 'static,
{
    /// Up to `builders` calls of `compile` will run in the background at once. With 0, everything
    /// is compiled when it is asked for.
    pub fn new(
        builders: usize,
        compile: impl Fn(&Key) -> Result<Build, String> + Send + Sync + 'static,
    ) -> Self {
        Self { compile: Arc::new(compile), builders, started: HashMap::new(), done: HashMap::new() }
    }

    /// Gives each idle builder the first of `upcoming` that has not been started.
    pub fn start_ahead(&mut self, upcoming: impl IntoIterator<Item = Key>) {
        let mut busy = self.started.values().filter(|thread| !thread.is_finished()).count();
        for key in upcoming {
            if busy >= self.builders {
                return;
            }
            if self.started.contains_key(&key) || self.done.contains_key(&key) {
                continue;
            }
            let (compile, own_key) = (self.compile.clone(), key.clone());
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            // If no thread can be had, the key is compiled when it is asked for.
            if let Ok(thread) = builder.spawn(move || compile(&own_key)) {
                self.started.insert(key, thread);
                busy += 1;
            }
        }
    }

    /// The build of `key`. This waits for it if it has been started, and else compiles it here.
    ///
    /// # Errors
    ///
    /// [`Failure::Failed`] with the compiler's message.
    pub fn get(&mut self, key: &Key) -> Result<&Build, Failure> {
        if !self.done.contains_key(key) {
            let result = match self.started.remove(key) {
                Some(thread) => thread.join().unwrap_or(Err("the compiler panicked".into())),
                None => (self.compile)(key),
            };
            self.done.insert(key.clone(), result);
        }
        self.done[key].as_ref().map_err(|cause| Failure::Failed(cause.clone()))
    }

    /// Frees the build of `key`.
    pub fn release(&mut self, key: &Key) {
        self.done.remove(key);
    }
}

/// A compiler that is still running when its driver is unloaded can crash the process.
impl<Key, Build> Drop for Builds<Key, Build> {
    fn drop(&mut self) {
        for (_, thread) in self.started.drain() {
            let _ = thread.join();
        }
    }
}

impl<Key, Build> fmt::Debug for Builds<Key, Build> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builds")
            .field("builders", &self.builders)
            .field("started", &self.started.len())
            .field("done", &self.done.len())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, Mutex};

    use super::*;

    #[test]
    fn builders_work_side_by_side_and_each_key_is_compiled_once_until_released() {
        let compiled = Arc::new(Mutex::new(Vec::new()));
        let (log, meeting) = (compiled.clone(), Barrier::new(3));
        let mut builds = Builds::new(2, move |key: &u32| {
            // None of the first three can finish unless all three are running.
            if *key < 3 {
                meeting.wait();
            }
            log.lock().unwrap().push(*key);
            if *key == 2 { Err("no".into()) } else { Ok(key * 10) }
        });
        builds.start_ahead([1, 1, 2, 3]);
        assert_eq!(builds.get(&0), Ok(&0));
        assert_eq!(builds.get(&1), Ok(&10));
        assert_eq!(builds.get(&2), Err(Failure::Failed("no".into())));
        assert_eq!(compiled.lock().unwrap().len(), 3);

        for _ in 0..2 {
            assert_eq!(builds.get(&3), Ok(&30));
            assert_eq!(builds.get(&3), Ok(&30));
            builds.release(&3);
        }
        assert_eq!(compiled.lock().unwrap()[3..], [3, 3]);
    }
}
