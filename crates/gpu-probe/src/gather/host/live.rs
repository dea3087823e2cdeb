//! The machine that this process runs on.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;
use std::{env, fmt};

use hwid_core::text;
use hwid_process::{End, Supervisor, isolate};

use super::{Host, HostAnswer, HostFault, HostReply, Question};
use crate::gather::helper;

/// Where tools are when PATH lacks them: on WSL under root, with ROCm, and on macOS under cron.
const TOOL_FOLDERS: [&str; 3] = ["/usr/lib/wsl/lib", "/opt/rocm/bin", "/usr/sbin"];
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_OUTPUT_MIB: u64 = 4;

/// How a driver library is reached.
#[derive(Clone)]
pub(crate) enum DriverLibrary {
    InProcess(Arc<dyn Fn() -> String + Send + Sync>),
    Helper { program: PathBuf, args: Vec<OsString> },
}

impl fmt::Debug for DriverLibrary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InProcess(_) => f.write_str("InProcess"),
            Self::Helper { program, .. } => f.debug_tuple("Helper").field(program).finish(),
        }
    }
}

pub(crate) struct Live {
    pub root: PathBuf,
    pub deadline: Instant,
    pub is_passive: bool,
    pub loads_drivers: bool,
    pub drivers: Vec<(String, DriverLibrary)>,
}

impl Host for Live {
    fn ask(&self, question: Question) -> HostAnswer {
        match question {
            Question::Read(path) => {
                let file = File::open(self.rooted(path))?;
                Ok(text::read(file, MAX_FILE_BYTES)?.into())
            }
            Question::List(folder) => {
                let entries = fs::read_dir(self.rooted(folder))?.flatten();
                let mut names: Vec<_> =
                    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
                names.sort_unstable();
                Ok(names.join("\n").into())
            }
            Question::Open(path) => {
                check_access(&self.rooted(path))?;
                Ok(HostReply::default())
            }
            Question::Variable(name) => {
                let value = env::var_os(name).ok_or(HostFault::Absent)?;
                Ok(value.to_string_lossy().into_owned().into())
            }
            _ if self.is_passive => {
                Err(HostFault::Skipped("a passive probe reads files only".into()))
            }
            Question::Run { program, args, .. } => self.run_tool(program, args),
            Question::Driver(name) => self.ask_driver(name),
        }
    }
}

impl Live {
    fn rooted(&self, path: &str) -> PathBuf {
        let is_rooted = ["/sys", "/proc", "/dev"].iter().any(|top| path.starts_with(top));
        if is_rooted { self.root.join(&path[1..]) } else { path.into() }
    }

    fn run_tool(&self, program: &str, args: &[&str]) -> HostAnswer {
        // Looking first is far cheaper than a failed spawn, and most machines lack most tools.
        let path = env::var_os("PATH").unwrap_or_default();
        if let Some(tool) = find_program(program, env::split_paths(&path)) {
            return self.run(&tool, args, |_| false);
        }

        let tool =
            find_program(program, TOOL_FOLDERS.map(PathBuf::from)).ok_or(HostFault::Absent)?;
        let mut reply = self.run(&tool, args, |_| false)?;
        reply.found_at = Some(tool.display().to_string());
        Ok(reply)
    }

    fn ask_driver(&self, name: &str) -> HostAnswer {
        match self.drivers.iter().find(|(known, _)| known == name).map(|(_, driver)| driver) {
            Some(DriverLibrary::Helper { program, args }) => {
                let output = self.run(program, args, helper::has_replied)?;
                helper::extract_reply(output)
            }
            Some(DriverLibrary::InProcess(ask)) if self.loads_drivers => Ok(ask().into()),
            Some(DriverLibrary::InProcess(_)) => {
                Err(HostFault::Skipped("this probe loads no driver".into()))
            }
            None => Err(HostFault::Skipped(format!("built without the `{name}` feature"))),
        }
    }

    /// `is_done` says whether the program has printed all that is wanted of it.
    fn run(
        &self,
        program: &Path,
        args: &[impl AsRef<OsStr>],
        is_done: fn(&[u8]) -> bool,
    ) -> HostAnswer {
        let time_left = self.deadline.saturating_duration_since(Instant::now());
        let transcript = Supervisor::new()
            .timeout(time_left)
            .max_output(MAX_OUTPUT_MIB << 20)
            .done_when(is_done)
            .capture(isolate(Command::new(program).args(args)))
            .map_err(|error| {
                HostFault::Failed(format!("cannot start {}: {error}", program.display()))
            })?;
        let exit = match transcript.end {
            End::Exited(status) => {
                status.code().ok_or_else(|| HostFault::Failed(format!("crashed ({status})")))?
            }
            End::Answered => 0,
            End::TimedOut | End::Stopped => return Err(HostFault::TimedOut),
            End::Flooded => {
                return Err(HostFault::Failed(format!("printed more than {MAX_OUTPUT_MIB} MiB")));
            }
        };
        Ok(HostReply { text: transcript.stdout, stderr: transcript.stderr, exit, found_at: None })
    }
}

/// A relative folder is passed over, so that no program in the working directory is run.
fn find_program(name: &str, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let mut candidates = folders.into_iter().map(|folder| folder.join(&file));
    candidates.find(|path| path.is_absolute() && path.is_file())
}

/// Linux applies the device cgroup to `access` too, and it does not reach the driver.
#[cfg(unix)]
fn check_access(path: &Path) -> io::Result<()> {
    use rustix::fs::Access;
    Ok(rustix::fs::access(path, Access::READ_OK | Access::WRITE_OK)?)
}

#[cfg(not(unix))]
fn check_access(path: &Path) -> io::Result<()> {
    fs::metadata(path).map(drop)
}

impl From<io::Error> for HostFault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Self::Absent,
            ErrorKind::PermissionDenied => Self::Denied,
            _ => Self::Failed(error.to_string()),
        }
    }
}
