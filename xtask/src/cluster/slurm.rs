//! A Slurm controller and its nodes. No node can see the checkout or another's `/tmp`.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use super::{
    FOLDER, H100, L4, LOST, T4, in_folder, printed, start_daemon, start_node, wait_for,
    write_nvidia_smi, write_script,
};

struct Node {
    name: &'static str,
    /// For each GPU, its type in Slurm, which may be empty, and what nvidia-smi says of it.
    gpus: &'static [(&'static str, &'static str)],
    /// lavapipe is another device at each width of its vectors.
    vector_bits: u32,
}

const NODES: &[Node] = &[
    Node { name: "big1", gpus: &[("big", H100), ("big", H100)], vector_bits: 256 },
    Node { name: "big2", gpus: &[("big", H100)], vector_bits: 256 },
    // Slurm takes this one for the same as those.
    Node { name: "big3", gpus: &[("big", L4)], vector_bits: 128 },
    Node { name: "mixed1", gpus: &[("old", T4), ("new", L4)], vector_bits: 128 },
    Node { name: "lost1", gpus: &[("big", LOST)], vector_bits: 256 },
    Node { name: "doomed1", gpus: &[("", L4)], vector_bits: 128 },
    Node { name: "doomed2", gpus: &[("", L4)], vector_bits: 128 },
    Node { name: "cpu1", gpus: &[], vector_bits: 128 },
    Node { name: "cpu2", gpus: &[], vector_bits: 256 },
];

const PARTITIONS: &str = "\
PartitionName=main Nodes=big[1-3],mixed1,lost1,cpu1 Default=YES
PartitionName=pair Nodes=big[1-2]
PartitionName=urgent Nodes=big[1-2] PriorityTier=10
PartitionName=doomed Nodes=doomed[1-2]
PartitionName=cpu Nodes=cpu[1-2]
";

const SETTINGS: &[(&str, &str)] = &[
    ("ClusterName", "hwid"),
    ("SlurmUser", "root"),
    ("SlurmctldHost", "localhost(127.0.0.1)"),
    ("CommunicationParameters", "NoInAddrAny,NoCtldInAddrAny"),
    // The machine has no cgroups to spare, no mail and no MPI.
    ("ProctrackType", "proctrack/linuxproc"),
    ("TaskPlugin", "task/none"),
    ("MailProg", "/bin/true"),
    ("MpiDefault", "none"),
    // Nodes have the processors that they are said to have, and jobs can share one.
    ("SlurmdParameters", "config_overrides"),
    ("SelectType", "select/cons_tres"),
    ("SelectTypeParameters", "CR_CPU"),
    ("GresTypes", "gpu"),
    ("PreemptType", "preempt/partition_prio"),
    ("PreemptMode", "CANCEL"),
    // These keep the tests short.
    ("KillWait", "2"),
    ("SchedulerParameters", "sched_interval=1,sched_min_interval=0"),
];

pub(super) fn start(sh: &Shell, target: &Path) -> Result<()> {
    // Slurm looks its host up, and the resolver gives no IPv4 address to a machine that has only the
    // usual one of the loopback.
    cmd!(sh, "hostname localhost").quiet().run()?;
    cmd!(sh, "ip address add 127.0.0.2/8 dev lo").quiet().run()?;
    start_munge(sh)?;
    write_configuration(sh)?;
    start_daemon("slurmctld", cmd!(sh, "slurmctld -D -c"))?;

    for Node { name, gpus, vector_bits } in NODES {
        let folder = in_folder(name);
        let mut variables = format!("export LP_NATIVE_VECTOR_WIDTH={vector_bits}\n");
        if !gpus.is_empty() {
            write_nvidia_smi(sh, &folder, &gpus.iter().map(|(_, card)| *card).collect::<String>())?;
            writeln!(variables, "export PATH={}:/usr/bin:/bin", folder.display())?;
        }
        sh.write_file(folder.join("variables"), variables)?;
        let _target = sh.push_env("HIDDEN_TARGET", target);
        let _checkout = sh.push_env("HIDDEN_CHECKOUT", sh.current_dir());
        let hide = r#"cd /; for hidden in "$HIDDEN_TARGET" "$HIDDEN_CHECKOUT" /tmp; do mount -t tmpfs none "$hidden"; done"#;
        start_node(sh, name, &format!("{hide}; slurmd -D -N {name}; exit"))?;
    }
    wait_for(sh, "Slurm's nodes", || {
        let states = printed(cmd!(sh, "sinfo --noheader --Node --format=%T"));
        !states.is_empty() && states.lines().all(|state| state == "idle")
    })
}

fn start_munge(sh: &Shell) -> Result<()> {
    let key = in_folder("munge.key");
    sh.create_dir("/run/munge")?;
    cmd!(sh, "mungekey --create --keyfile={key}").quiet().run()?;
    let seed = in_folder("munge.seed");
    start_daemon(
        "munged",
        cmd!(sh, "munged --foreground --force --key-file={key} --seed-file={seed}"),
    )?;
    wait_for(sh, "munged", || !printed(cmd!(sh, "munge --no-input")).is_empty())
}

fn write_configuration(sh: &Shell) -> Result<()> {
    // Slurm adds each variable that this script exports to the job's own.
    let prolog = in_folder("task-prolog");
    write_script(
        sh,
        &prolog,
        &format!(
            "#!/bin/sh\necho print a greeting from the prolog\ncat {FOLDER}/$SLURMD_NODENAME/variables\n"
        ),
    )?;

    let mut settings = String::new();
    for (name, value) in SETTINGS {
        writeln!(settings, "{name}={value}")?;
    }
    writeln!(settings, "TaskProlog={}", prolog.display())?;
    writeln!(settings, "StateSaveLocation={FOLDER}/state\nSlurmctldPidFile={FOLDER}/state/pid")?;
    writeln!(settings, "SlurmdSpoolDir={FOLDER}/%n/spool\nSlurmdPidFile={FOLDER}/%n/pid")?;
    sh.create_dir(in_folder("state"))?;

    let mut devices = String::new();
    for (port, Node { name, gpus, .. }) in (7001..).zip(NODES) {
        sh.create_dir(in_folder(name).join("spool"))?;
        write!(
            settings,
            "NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} CPUs=2"
        )?;
        let mut resources = Vec::new();
        for (number, (kind, _)) in gpus.iter().enumerate() {
            // Slurm wants a device file for each GPU, and numbers it by the end of that name.
            let file = in_folder(name).join(format!("gpu{number}"));
            cmd!(sh, "mknod {file} c 1 3").quiet().run()?;
            let kind = Some(kind).filter(|kind| !kind.is_empty());
            let typed = kind.map(|kind| format!("Type={kind}")).unwrap_or_default();
            writeln!(devices, "NodeName={name} Name=gpu {typed} File={}", file.display())?;
            resources.push(kind.map_or("gpu:1".into(), |kind| format!("gpu:{kind}:1")));
        }
        if !resources.is_empty() {
            write!(settings, " Gres={}", resources.join(","))?;
        }
        settings.push('\n');
    }
    sh.write_file(in_folder("gres.conf"), devices)?;
    sh.write_file(in_folder("slurm.conf"), settings + PARTITIONS)?;
    sh.set_var("SLURM_CONF", in_folder("slurm.conf"));
    Ok(())
}
