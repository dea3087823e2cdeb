//! A Kubernetes control plane, and nodes that each have a kubelet and a containerd of their own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use super::{
    H100, LOST, T4, in_folder, printed, start_daemon, start_node, wait_for, write_nvidia_smi,
    write_script,
};
use crate::install;

const VERSION: &str = "1.34";
const IMAGE: &str = "localhost/node:test";
/// It opens nothing outside the namespaces.
const TOKEN: &str = "for-the-tests";

struct Node {
    name: &'static str,
    card: &'static str,
    /// lavapipe is another device at each width of its vectors.
    vector_bits: u32,
}

const NODES: &[Node] = &[
    Node { name: "big1", card: H100, vector_bits: 256 },
    Node { name: "big2", card: H100, vector_bits: 256 },
    Node { name: "small1", card: T4, vector_bits: 128 },
    Node { name: "lost1", card: LOST, vector_bits: 256 },
];

fn prefix(target: &Path) -> PathBuf {
    target.join("cluster/kubernetes")
}

pub(super) fn install(sh: &Shell) -> Result<()> {
    install::ensure(sh, &[install::CONTAINERS])?;
    let prefix = prefix(&crate::target_dir(sh)?);
    if prefix.join("bin/kubelet").exists() {
        return Ok(());
    }
    ensure!(
        install::has_program(sh, "micromamba"),
        "install micromamba, which fetches Kubernetes from conda-forge"
    );
    let packages = ["server", "node", "client"].map(|part| format!("kubernetes-{part}={VERSION}"));
    Ok(cmd!(
        sh,
        "micromamba create --quiet --yes --prefix {prefix} --channel conda-forge etcd {packages...}"
    )
    .run()?)
}

pub(super) fn start(sh: &Shell, target: &Path) -> Result<()> {
    sh.set_var("PATH", format!("{}:{}", prefix(target).join("bin").display(), sh.var("PATH")?));
    sh.set_var("KUBECONFIG", in_folder("kubeconfig"));
    sh.set_var("KUBECACHEDIR", in_folder("kubectl-cache"));
    start_control_plane(sh)?;
    write_shared_files(sh)?;
    for (port, node) in (10301..).zip(NODES) {
        start_kubelet(sh, node, port)?;
    }
    wait_for(sh, "the nodes of Kubernetes", || {
        printed(cmd!(sh, "kubectl get nodes --no-headers")).matches(" Ready ").count()
            == NODES.len()
    })?;

    // A device plugin would add the GPU. A kubelet never reports a loopback address as its own.
    let status = json!({ "status": {
        "capacity": { "nvidia.com/gpu": "1" },
        "allocatable": { "nvidia.com/gpu": "1" },
        "addresses": [{ "type": "InternalIP", "address": "127.0.0.1" }],
    }})
    .to_string();
    for Node { name, .. } in NODES {
        cmd!(sh, "kubectl patch node {name} --subresource=status --type=merge --patch {status}")
            .quiet()
            .ignore_stdout()
            .run()?;
    }
    cmd!(sh, "kubectl taint node small1 nvidia.com/gpu=present:NoSchedule")
        .quiet()
        .ignore_stdout()
        .run()?;
    cmd!(sh, "kubectl create namespace benchmarks").quiet().ignore_stdout().run()?;
    wait_for(sh, "the nodes to lose their first taints", || {
        !printed(cmd!(sh, "kubectl get nodes --output=json"))
            .contains("node.kubernetes.io/not-ready")
    })
}

fn write_json(sh: &Shell, path: &Path, value: &Value) -> Result<()> {
    Ok(sh.write_file(path, serde_json::to_string_pretty(value)?)?)
}

fn start_control_plane(sh: &Shell) -> Result<()> {
    let [key, tokens, certificates, data, kubeconfig, plugins] =
        ["accounts.key", "tokens.csv", "certificates", "etcd-data", "kubeconfig", "plugins"]
            .map(in_folder);
    cmd!(sh, "openssl genrsa -out {key} 2048").quiet().ignore_stderr().run()?;
    sh.write_file(&tokens, format!("{TOKEN},tester,1,system:masters\n"))?;
    let server = json!({ "server": "https://127.0.0.1:6443", "certificate-authority": certificates.join("apiserver.crt") });
    let configuration = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{ "name": "test", "cluster": server }],
        "users": [{ "name": "test", "user": { "token": TOKEN } }],
        "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test" } }],
        "current-context": "test",
    });
    write_json(sh, &kubeconfig, &configuration)?;

    start_daemon("etcd", cmd!(sh, "etcd --data-dir={data}"))?;
    let on_loopback = [
        "--etcd-servers=http://127.0.0.1:2379",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=127.9.0.0/24",
        "--kubelet-preferred-address-types=InternalIP",
    ];
    let api_server = cmd!(
        sh,
        "kube-apiserver {on_loopback...} --cert-dir={certificates} --token-auth-file={tokens}"
    )
    .args([
        "--service-account-issuer=https://localhost",
        "--disable-admission-plugins=ServiceAccount",
    ])
    .arg("--service-account-key-file")
    .arg(&key)
    .arg("--service-account-signing-key-file")
    .arg(&key);
    start_daemon("api-server", api_server)?;
    wait_for(sh, "the API server", || printed(cmd!(sh, "kubectl get --raw=/readyz")) == "ok")?;

    let alone = ["--leader-elect=false", "--secure-port=0"];
    start_daemon("scheduler", cmd!(sh, "kube-scheduler --kubeconfig={kubeconfig} {alone...}"))?;
    let controllers = cmd!(
        sh,
        "kube-controller-manager --kubeconfig={kubeconfig} {alone...} --flex-volume-plugin-dir={plugins}"
    );
    start_daemon("controllers", controllers)
}

fn write_shared_files(sh: &Shell) -> Result<()> {
    let network =
        json!({ "cniVersion": "0.4.0", "name": "none", "plugins": [{ "type": "loopback" }] });
    write_json(sh, &in_folder("cni/none.conflist"), &network)?;
    write_script(
        sh,
        &in_folder("crun"),
        "#!/bin/sh\nexec crun --cgroup-manager=disabled \"$@\"\n",
    )?;

    // The image has only a shell, so a pod borrows the C library and lavapipe from the host.
    let borrowed = [
        ("/usr/lib", "/lib"),
        ("/usr/lib", "/usr/lib"),
        ("/usr/lib64", "/lib64"),
        ("/usr/share/vulkan", "/usr/share/vulkan"),
    ];
    let (mut volumes, mut mounts) = (Vec::new(), Vec::new());
    for (number, (on_host, in_pod)) in
        borrowed.into_iter().filter(|(path, _)| sh.path_exists(path)).enumerate()
    {
        let name = format!("host-{number}");
        volumes.push(json!({ "name": name, "hostPath": { "path": on_host } }));
        mounts.push(json!({ "name": name, "mountPath": in_pod, "readOnly": true }));
    }
    let containers = json!([{ "name": "hwid", "volumeMounts": mounts }]);
    let patch =
        json!({ "spec": { "hostNetwork": true, "volumes": volumes, "containers": containers } });
    write_json(sh, &in_folder("pod-patch.json"), &patch)
}

/// Each node has its own image under the one name, and so its own GPU.
fn write_image(sh: &Shell, node: &Node) -> Result<PathBuf> {
    let folder = in_folder(node.name).join("image");
    let (root, bin) = (folder.join("root"), folder.join("root/bin"));
    sh.create_dir(root.join("tmp"))?;
    write_nvidia_smi(sh, &bin, node.card)?;
    sh.copy_file("/bin/busybox", &bin)?;
    cmd!(sh, "chroot {root} /bin/busybox --install -s /bin").quiet().run()?;

    let _folder = sh.push_dir(&folder);
    cmd!(sh, "tar --create --file=layer.tar --directory=root .").quiet().run()?;
    let sum = cmd!(sh, "sha256sum layer.tar").quiet().read()?;
    let digest = format!("sha256:{}", sum.split(' ').next().context("sha256sum printed nothing")?);
    let variables = [
        "PATH=/bin".into(),
        format!("NODE={}", node.name),
        format!("LP_NATIVE_VECTOR_WIDTH={}", node.vector_bits),
    ];
    let configuration = json!({
        "os": "linux",
        "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
        "rootfs": { "type": "layers", "diff_ids": [digest] },
        // It also serves as the image that holds a pod's namespaces open.
        "config": { "Env": variables, "Cmd": ["sleep", "86400"] },
    });
    write_json(sh, Path::new("image.json"), &configuration)?;
    let manifest =
        json!([{ "RepoTags": [IMAGE], "Config": "image.json", "Layers": ["layer.tar"] }]);
    write_json(sh, Path::new("manifest.json"), &manifest)?;
    cmd!(sh, "tar --create --file=image.tar manifest.json image.json layer.tar").quiet().run()?;
    Ok(folder.join("image.tar"))
}

fn start_kubelet(sh: &Shell, node: &Node, port: u16) -> Result<()> {
    let folder = in_folder(node.name);
    let [own, cni, crun] =
        [&folder, &in_folder("cni"), &in_folder("crun")].map(|path| path.display().to_string());
    let containerd = format!(
        r#"version = 2
state = "{own}/containerd"
grpc.address = "{own}/containerd.sock"
plugins."io.containerd.internal.v1.opt".path = "{own}/opt"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{IMAGE}"
cni.bin_dir = "/usr/lib/cni"
cni.conf_dir = "{cni}"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.BinaryName = "{crun}"
# The namespaces allow none of these.
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
"#
    );
    sh.write_file(folder.join("containerd.toml"), containerd)?;
    let kubelet = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": "127.0.0.1",
        "port": port,
        "healthzPort": 0,
        "containerRuntimeEndpoint": format!("unix://{own}/containerd.sock"),
        "volumePluginDir": format!("{own}/volume-plugins"),
        "authentication": { "anonymous": { "enabled": true }, "webhook": { "enabled": false } },
        "authorization": { "mode": "AlwaysAllow" },
        // The rest keeps it from managing the machine, which is not its own.
        "featureGates": { "KubeletInUserNamespace": true },
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "failSwapOn": false,
        "oomScoreAdj": 0,
        "makeIPTablesUtilChains": false,
        "localStorageCapacityIsolation": false,
        "evictionHard": { "memory.available": "1Mi" },
        "imageGCHighThresholdPercent": 100,
        "resolvConf": "",
    });
    write_json(sh, &folder.join("kubelet.json"), &kubelet)?;

    let (name, image) = (node.name, write_image(sh, node)?);
    let boot = format!(
        r#"{PROTECT_THE_HOST}
        mkdir -p /run/containerd
        for private in /var/lib /var/log /run/containerd; do mount -t tmpfs none $private; done
        mount --make-rshared /
        containerd --config={own}/containerd.toml &
        until ctr --address={own}/containerd.sock --namespace=k8s.io images import {image}; do sleep 0.5; done
        kubelet --config={own}/kubelet.json --kubeconfig="$KUBECONFIG" --hostname-override={name} --node-ip=127.0.0.1
        exit"#,
        image = image.display()
    );
    start_node(sh, name, &boot)
}

/// A kubelet sets some of the kernel's settings and makes cgroups. With both read-only it cannot, and it
/// is content if those settings seem to have its values already.
const PROTECT_THE_HOST: &str = r#"
    mount --bind -o ro /proc/sys /proc/sys
    for setting in vm/overcommit_memory:1 kernel/panic:10 kernel/panic_on_oops:1; do
        file=$(mktemp -p /run)
        echo "${setting#*:}" >"$file"
        mount --bind "$file" "/proc/sys/${setting%:*}"
    done
    if mountpoint -q /sys/fs/cgroup/unified; then umount /sys/fs/cgroup/unified; fi
    for cgroups in $(findmnt --list --noheadings --output TARGET --types cgroup,cgroup2); do
        mount -o remount,bind,ro "$cgroups"
    done"#;
