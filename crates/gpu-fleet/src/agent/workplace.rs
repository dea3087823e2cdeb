//! The job's folder on the node: the files that were sent, and the commands that run among them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, SystemTime};

use hwid_core::Digest;
use hwid_process::{End, Supervisor};

use crate::files;
use crate::names::last_words;
use crate::protocol::{Chunk, STDERR_FILE, STDOUT_FILE};

/// A scheduler that ends a job signals its processes one after another. This wait lets the signal reach
/// the agent too, so that the end of a command which got it first never passes for a result.
const TIME_FOR_SIGNALS: Duration = Duration::from_millis(500);

pub(super) enum CommandEnd {
    NotStarted(io::Error),
    Exited(ExitStatus),
    OutOfTime,
}

pub(super) struct Workplace {
    /// The job's own folder, which the script removes.
    pub root: PathBuf,
    /// Where commands run.
    pub folder: PathBuf,
    pub hwid: PathBuf,
    allows_software: bool,
    has_client_gone: Arc<AtomicBool>,
    /// The real paths of the files that were sent.
    received: HashSet<PathBuf>,
    /// Their time of modification. It is in the past, so any write to one shows.
    received_at: SystemTime,
}

impl Workplace {
    pub(super) fn new(root: PathBuf, hwid: PathBuf, has_client_gone: Arc<AtomicBool>) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Self {
            folder: root.clone(),
            root,
            hwid,
            allows_software: false,
            has_client_gone,
            received: HashSet::new(),
            // Whole seconds are kept exactly by every file system.
            received_at: SystemTime::UNIX_EPOCH + Duration::from_secs(now.saturating_sub(60)),
        }
    }

    pub(super) fn enter(&mut self, folder: &str, allows_software: bool) -> io::Result<()> {
        self.allows_software = allows_software;
        self.folder = self.root.join("work").join(folder);
        fs::create_dir_all(&self.folder)?;
        fs::create_dir_all(self.root.join("bin"))?;
        link(&self.hwid, &self.root.join("bin/hwid"))
    }

    pub(super) fn put(&mut self, chunk: &Chunk) -> io::Result<()> {
        let path = self.folder.join(&chunk.path);
        let mut options = OpenOptions::new();
        if chunk.is_first {
            fs::create_dir_all(hwid_files::folder_of(&path))?;
            options.write(true).create(true).truncate(true);
        } else {
            options.append(true);
        }
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if chunk.is_executable { 0o777 } else { 0o666 },
        );
        let mut file = options.open(&path)?;
        file.write_all(&chunk.bytes)?;
        file.set_modified(self.received_at)?;
        self.received.insert(path.canonicalize()?);
        Ok(())
    }

    pub(super) fn first_differing(&self, expected: Vec<(String, Digest)>) -> Option<String> {
        let differs = |(path, digest): &(String, Digest)| {
            files::digest(&self.folder.join(path)).ok().as_ref() != Some(digest)
        };
        expected.into_iter().find(differs).map(|(path, _)| path)
    }

    /// Whether `path` was sent, and has not been written since.
    pub(super) fn is_as_received(&self, path: &Path) -> bool {
        path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time == self.received_at)
            && path.canonicalize().is_ok_and(|real| self.received.contains(&real))
    }

    /// A command that has `hwid` on its `PATH`, and an empty cache in `cache`.
    pub(super) fn command(&self, program: impl AsRef<OsStr>, cache: &Path) -> io::Result<Command> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = [self.root.join("bin")].into_iter().chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command.env("PATH", std::env::join_paths(folders).map_err(io::Error::other)?);
        command.env("HWID_CACHE_DIR", cache).env("PWD", &self.folder).current_dir(&self.folder);
        command.env("HWID_REQUIRE_GPU", if self.allows_software { "0" } else { "1" });
        Ok(command)
    }

    /// Runs `command` to its end or to `time_limit`, with files for its output.
    pub(super) fn run(
        &self,
        command: &mut Command,
        time_limit: Duration,
    ) -> io::Result<CommandEnd> {
        let stdout = File::create(self.root.join(STDOUT_FILE))?;
        let stderr = File::create(self.root.join(STDERR_FILE))?;
        let has_client_gone = || self.has_client_gone.load(Ordering::Relaxed);
        let supervisor = Supervisor::new().timeout(time_limit).stop_when(&has_client_gone);
        match supervisor.run_into(command, &stdout, &stderr) {
            Ok(End::Exited(status)) => {
                thread::sleep(TIME_FOR_SIGNALS);
                Ok(CommandEnd::Exited(status))
            }
            Ok(End::Stopped) => Err(io::Error::other("the client has gone")),
            Ok(_) => Ok(CommandEnd::OutOfTime),
            Err(error) => Ok(CommandEnd::NotStarted(error)),
        }
    }

    /// How the last command ended, and what it last said on stderr.
    pub(super) fn describe_end(&self, status: ExitStatus) -> io::Result<String> {
        const TAIL_BYTES: u64 = 8 << 10;
        let stderr = File::open(self.root.join(STDERR_FILE))?;
        Ok(match last_words(&hwid_process::tail(&stderr, TAIL_BYTES)?) {
            Some(said) => format!("ended with {status}: {said}"),
            None => format!("ended with {status}"),
        })
    }
}

#[cfg(unix)]
fn link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

#[cfg(not(unix))]
fn link(original: &Path, link: &Path) -> io::Result<()> {
    fs::copy(original, link).map(drop)
}
