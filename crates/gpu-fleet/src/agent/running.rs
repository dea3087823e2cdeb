//! Runs the user's command on the node, and sends back what it wrote.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::WalkDir;

use super::say;
use super::workplace::{CommandEnd, Workplace};
use crate::files;
use crate::protocol::{
    AgentReply, Chunk, FILES_FOLDER, MAX_RETURNED_BYTES, MAX_RETURNED_FILES, STDERR_FILE,
    STDOUT_FILE,
};

/// A file to send, and the name that it gets at the client.
struct Outgoing {
    path: PathBuf,
    name: String,
}

pub(super) fn run(
    workplace: &Workplace,
    words: &[String],
    fetch: &[String],
    time_limit: Duration,
) -> io::Result<()> {
    let (program, arguments) =
        words.split_first().ok_or(io::Error::other("there is no command"))?;
    let cache = tempfile::tempdir_in(&workplace.root)?;
    let mut command = workplace.command(program, cache.path())?;
    let (exit, failure) = match workplace.run(command.args(arguments), time_limit)? {
        CommandEnd::Exited(status) if status.success() => (Some(0), None),
        CommandEnd::Exited(status) => {
            (status.code(), Some(format!("the command {}", workplace.describe_end(status)?)))
        }
        CommandEnd::OutOfTime => {
            (None, Some("the command was ended at the job's time limit".into()))
        }
        CommandEnd::NotStarted(error) => {
            (None, Some(format!("cannot run {program} on the node: {error}")))
        }
    };

    let log = |name: &str| Outgoing { path: workplace.root.join(name), name: name.into() };
    let mut outgoing = vec![log(STDOUT_FILE), log(STDERR_FILE)];
    outgoing.extend(written_files(workplace, fetch)?);
    let mut failure = failure.or_else(|| first_missing(fetch, &outgoing));
    let mut wrote_too_much = false;
    if let Some(too_much) = excess(&outgoing)? {
        wrote_too_much = failure.is_none();
        failure.get_or_insert(too_much);
        outgoing.retain(|file| !file.name.starts_with(FILES_FOLDER));
        if excess(&outgoing)?.is_some() {
            outgoing.clear();
        }
    }
    outgoing.iter().try_for_each(send)?;
    say(&AgentReply::Ran { exit, failure, wrote_too_much })
}

/// The plain files that the command made or changed. Links are neither followed nor sent.
fn written_files(workplace: &Workplace, fetch: &[String]) -> io::Result<Vec<Outgoing>> {
    let mut written = Vec::new();
    for entry in WalkDir::new(&workplace.folder).sort_by_file_name() {
        let entry = entry?;
        let Ok(relative) = entry.path().strip_prefix(&workplace.folder) else { continue };
        let is_wanted = fetch.is_empty() || fetch.iter().any(|wanted| relative.starts_with(wanted));
        if is_wanted && entry.file_type().is_file() && !workplace.is_as_received(entry.path()) {
            let name = format!("{FILES_FOLDER}/{}", relative.to_string_lossy());
            written.push(Outgoing { path: entry.into_path(), name });
        }
    }
    Ok(written)
}

fn first_missing(fetch: &[String], outgoing: &[Outgoing]) -> Option<String> {
    let is_written = |wanted: &&String| {
        let name = Path::new(FILES_FOLDER).join(wanted);
        outgoing.iter().any(|file| Path::new(&file.name).starts_with(&name))
    };
    let missing = fetch.iter().find(|wanted| !is_written(wanted))?;
    Some(format!("the command wrote no plain file at {missing}"))
}

fn excess(outgoing: &[Outgoing]) -> io::Result<Option<String>> {
    let mut bytes = 0;
    for file in outgoing {
        bytes += file.path.metadata()?.len();
    }
    let is_too_much = bytes > MAX_RETURNED_BYTES || outgoing.len() > MAX_RETURNED_FILES;
    Ok(is_too_much.then(|| {
        format!(
            "the command wrote more than {} GiB or {MAX_RETURNED_FILES} files",
            MAX_RETURNED_BYTES >> 30
        )
    }))
}

fn send(file: &Outgoing) -> io::Result<()> {
    let mut is_first = true;
    let send_chunk = |bytes| {
        let is_first = std::mem::take(&mut is_first);
        say(&AgentReply::File(Chunk {
            path: file.name.clone(),
            is_first,
            is_executable: false,
            bytes,
        }))
    };
    files::for_each_chunk(&file.path, |error| error, send_chunk)
}
