//! The shell script that a job starts with. It takes the binary from stdin, and runs it as the agent.

use std::sync::Arc;

use crate::{FleetError, Hwid, Remedy};

/// The script's first line of output. Under Slurm, the node's name follows it.
pub(super) const STARTED: &str = "hwid-fleet-started ";
/// Its last line, which the agent's exit status follows.
pub(super) const EXITED: &str = "hwid-fleet-exited ";

pub(super) struct Script {
    pub text: String,
    /// Its `$1`. A path from the user is passed this way so that it stays text.
    pub argument: String,
    /// What to send once it has started.
    pub binary: Option<Arc<[u8]>>,
}

impl Script {
    pub(super) fn new(hwid: &Hwid) -> Result<Self, FleetError> {
        let (receive, argument, binary) = match hwid {
            Hwid::Remote(path) => (String::new(), path.clone(), None),
            Hwid::Send(path) => {
                let binary = std::fs::read(path).map_err(|error| FleetError::file(path, error))?;
                if !binary.starts_with(b"\x7fELF") {
                    let error = FleetError::file(path, "that is no program for Linux");
                    return Err(error.with_remedy(Remedy::OtherBinary));
                }
                // Nothing else is sent until the agent answers, so `head` cannot read too far.
                let receive = format!("head -c {} >hwid && chmod +x hwid && ", binary.len());
                (receive, "./hwid".into(), Some(binary.into()))
            }
        };
        let text = [
            &format!("echo {STARTED}${{SLURMD_NODENAME:--}}"),
            "folder=$(mktemp -d)",
            // What a command has left running is in the script's process group. Not every Slurm can
            // track such an orphan.
            r#"finish() { trap "" TERM; kill -TERM -$$ 2>/dev/null; rm -rf "$folder"; : >"${HWID_FLEET_DONE:-/dev/null}"; }"#,
            "trap finish EXIT",
            "trap exit HUP INT PIPE TERM",
            &format!(r#"[ -d "$folder" ] && cd "$folder" && {receive}"$1" fleet agent"#),
            &format!("echo {EXITED}$?"),
        ];
        Ok(Self { text: text.join("; "), argument, binary })
    }
}
