//! Starts a real Slurm or Kubernetes on this machine, and runs the tests of `hwid fleet` against it.
//!
//! All of it lives in new namespaces for processes, mounts and the network. Nothing listens on the
//! host, and the kernel ends every daemon with the tests.

mod kubernetes;
mod slurm;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use xshell::{Shell, cmd};

use crate::install;
use crate::tests::Built;

/// The task that runs inside the namespaces.
pub(crate) const INNER_TASK: &str = "cluster-inside";

/// The cluster's own files, on a file system that only its processes see.
const FOLDER: &str = "/run/hwid-cluster";

/// Cards for the stand-in of nvidia-smi.
const H100: &str = "NVIDIA H100 PCIe,9.0,81559\n";
const L4: &str = "NVIDIA L4,8.9,23034\n";
const T4: &str = "Tesla T4,7.5,15360\n";
const LOST: &str = "NVIDIA H100 PCIe,9.0,[GPU is lost]\n";

/// Runs `command` against the cluster, or else its tests.
pub(crate) fn run(sh: &Shell, engine: &str, command: &[String]) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the clusters run only on Linux");
    install::ensure(sh, &[install::VULKAN, install::NAMESPACE_TOOLS])?;
    match engine {
        "slurm" => install::ensure(sh, &[install::SLURM])?,
        "kubernetes" => kubernetes::install(sh)?,
        _ => bail!("the cluster is `slurm` or `kubernetes`"),
    }
    let mut command = command.to_vec();
    if command.is_empty() {
        let filter = format!("cluster::{engine}::");
        let tests = Built::new(sh)?.cross_crate()?.display().to_string();
        // The tests share the cluster's nodes.
        command = vec![tests, filter, "--ignored".into(), "--test-threads=1".into()];
    }

    let sudo = (cmd!(sh, "id -u").read()? != "0").then_some("sudo");
    let (task, target) = (std::env::current_exe()?, crate::target_dir(sh)?);
    // Process 1 is a shell because that reaps the orphans of the daemons.
    let init = r#""$@"; exit"#;
    let namespaces = ["--pid", "--fork", "--kill-child", "--mount-proc", "--net", "--uts"];
    cmd!(sh, "env {sudo...} setpriv --pdeathsig KILL unshare {namespaces...} sh -c {init} sh {task} {INNER_TASK} {engine} {target} {command...}")
        .quiet()
        .run()
        .map_err(|_| anyhow::anyhow!("the cluster did not start, or what ran on it failed"))
}

pub(crate) fn run_inside(
    sh: &Shell,
    engine: &str,
    target: &Path,
    command: &[String],
) -> Result<()> {
    ensure!(std::process::id() < 10, "this task is only for `cargo xtask cluster`");
    let path = sh.var("PATH")? + ":/usr/sbin:/sbin";
    sh.set_var("PATH", path);
    sh.set_var("TMPDIR", "/tmp");
    sh.set_var("HWID_TEST_CLUSTER", FOLDER);
    cmd!(sh, "mount -t tmpfs -o mode=755 none /run").quiet().run()?;
    sh.create_dir(in_folder("logs"))?;
    cmd!(sh, "ip link set lo up").quiet().run()?;

    let start = Instant::now();
    match engine {
        "slurm" => slurm::start(sh, target)?,
        _ => kubernetes::start(sh, target)?,
    }
    eprintln!("{engine} is up after {:.1} s", start.elapsed().as_secs_f64());
    let (program, arguments) = command.split_first().context("there is no command")?;
    // A command such as a shell needs this process's stdin.
    let status = Command::from(cmd!(sh, "{program} {arguments...}")).status()?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}

fn in_folder(name: impl AsRef<Path>) -> PathBuf {
    Path::new(FOLDER).join(name)
}

/// Starts `command`, with its output in a log. The file `NAME.pid` lets a test kill it.
fn start_daemon(name: &str, command: xshell::Cmd) -> Result<()> {
    let log = File::create(in_folder("logs").join(name))?;
    let mut command = Command::from(command);
    let child =
        command.stdin(File::open("/dev/null")?).stdout(log.try_clone()?).stderr(log).spawn();
    let pid = child.with_context(|| format!("cannot start {name}"))?.id();
    Ok(std::fs::write(in_folder(format!("{name}.pid")), pid.to_string())?)
}

/// Starts a machine of its own, with its own processes and mounts, that runs the shell script `boot`.
/// To kill this daemon is to pull that machine's plug.
fn start_node(sh: &Shell, name: &str, boot: &str) -> Result<()> {
    start_daemon(name, cmd!(sh, "unshare --pid --fork --kill-child --mount-proc sh -ec {boot}"))
}

/// Puts the stand-in for nvidia-smi into `folder`, for a node that has these `cards`.
fn write_nvidia_smi(sh: &Shell, folder: &Path, cards: &str) -> Result<()> {
    sh.write_file(folder.join("cards"), cards)?;
    write_script(sh, &folder.join("nvidia-smi"), include_str!("nvidia-smi"))
}

fn write_script(sh: &Shell, path: &Path, text: &str) -> Result<()> {
    sh.write_file(path, text)?;
    Ok(cmd!(sh, "chmod 755 {path}").quiet().run()?)
}

fn wait_for(sh: &Shell, what: &str, mut is_so: impl FnMut() -> bool) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !is_so() {
        if Instant::now() > deadline {
            let logs = sh.read_dir(in_folder("logs"))?;
            cmd!(sh, "tail -n 8 {logs...}").quiet().run()?;
            bail!("gave up waiting for {what}");
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

/// What `command` prints. It is empty if the command fails.
fn printed(command: xshell::Cmd) -> String {
    command.quiet().ignore_stderr().read().unwrap_or_default()
}
