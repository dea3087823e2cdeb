//! Looks for the drivers and tools that a task needs, and installs those that are missing.

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

pub(crate) struct Need {
    what: &'static str,
    packages: &'static [&'static str],
    /// What to install where there is no apt.
    elsewhere: &'static str,
    is_present: fn(&Shell) -> bool,
}

pub(crate) const VULKAN: Need = Need {
    what: "a Vulkan driver",
    packages: &["mesa-vulkan-drivers", "libvulkan1"],
    elsewhere: "the Vulkan loader, and your GPU's driver or Mesa's lavapipe",
    // Windows and macOS have DX12 and Metal.
    is_present: |sh| {
        let has_driver = sh.var_os("VK_ICD_FILENAMES").is_some()
            || has_file(sh, "/etc/vulkan/icd.d")
            || has_file(sh, "/usr/share/vulkan/icd.d");
        !cfg!(target_os = "linux") || (has_library(sh, "libvulkan.so.1") && has_driver)
    },
};

pub(crate) const OPENCL: Need = Need {
    what: "an OpenCL driver",
    packages: &["pocl-opencl-icd", "ocl-icd-libopencl1"],
    elsewhere: "an OpenCL loader, and your GPU's driver or PoCL",
    is_present: |sh| {
        // Removing a Debian package leaves its .icd file behind, so look for the library that it
        // names.
        let names_a_library =
            |file| sh.read_file(file).is_ok_and(|library| has_library(sh, library.trim()));
        let has_driver = sh.var_os("OCL_ICD_VENDORS").is_some()
            || sh
                .read_dir("/etc/OpenCL/vendors")
                .unwrap_or_default()
                .into_iter()
                .any(names_a_library);
        cfg!(target_os = "macos")
            || sh.path_exists("C:/Windows/System32/OpenCL.dll")
            || (has_library(sh, "libOpenCL.so.1") && has_driver)
    },
};

pub(crate) const CLINFO: Need = Need {
    what: "clinfo",
    packages: &["clinfo"],
    elsewhere: "clinfo",
    is_present: |sh| has_program(sh, "clinfo"),
};

pub(crate) const VULKANINFO: Need = Need {
    what: "vulkaninfo",
    packages: &["vulkan-tools"],
    elsewhere: "the Vulkan tools",
    is_present: |sh| has_program(sh, "vulkaninfo"),
};

pub(crate) const CXX: Need = Need {
    what: "g++ and make",
    packages: &["g++", "make"],
    elsewhere: "g++ 12 or later, and make",
    is_present: |sh| has_program(sh, "g++") && has_program(sh, "make"),
};

pub(crate) const PYTHON: Need = Need {
    what: "Python 3.11 with venv",
    packages: &["python3", "python3-venv"],
    elsewhere: "Python 3.11 or later",
    is_present: |sh| {
        cmd!(sh, "python3 -c 'import ensurepip, tomllib'").quiet().ignore_stderr().run().is_ok()
    },
};

pub(crate) const NODE: Need = Need {
    what: "Node.js with npm",
    packages: &["nodejs", "npm"],
    elsewhere: "Node.js 18.18 or later",
    is_present: |sh| has_program(sh, "node") && has_program(sh, "npm"),
};

pub(crate) const C_TOOLS: Need = Need {
    what: "cppcheck and OpenCL's headers",
    packages: &["cppcheck", "ocl-icd-opencl-dev"],
    elsewhere: "cppcheck, and the development files of the OpenCL loader",
    is_present: |sh| has_program(sh, "cppcheck") && sh.path_exists("/usr/include/CL/cl.h"),
};

pub(crate) const NAMESPACE_TOOLS: Need = Need {
    what: "the tools to run a cluster with",
    packages: &["iproute2", "util-linux", "hostname", "procps"],
    elsewhere: "iproute2, util-linux, hostname and procps",
    is_present: |sh| {
        ["ip", "unshare", "setpriv", "hostname", "pgrep"]
            .iter()
            .all(|name| has_system_program(sh, name))
    },
};

pub(crate) const SLURM: Need = Need {
    what: "Slurm",
    packages: &["slurmctld", "slurmd", "slurm-client", "munge"],
    elsewhere: "Slurm's controller, its node daemon and its commands, and munge",
    is_present: |sh| {
        ["slurmctld", "slurmd", "srun", "munged"].iter().all(|name| has_system_program(sh, name))
    },
};

pub(crate) const CONTAINERS: Need = Need {
    what: "a container runtime",
    packages: &["containerd", "crun", "containernetworking-plugins", "busybox-static", "openssl"],
    elsewhere: "containerd, crun, the CNI plugins in /usr/lib/cni, a static /bin/busybox, and openssl",
    is_present: |sh| {
        ["containerd", "crun", "busybox", "openssl"].iter().all(|name| has_system_program(sh, name))
            && has_file(sh, "/usr/lib/cni")
    },
};

/// Only root has the folder of such a program on its PATH.
fn has_system_program(sh: &Shell, name: &str) -> bool {
    has_program(sh, name) || std::path::Path::new("/usr/sbin").join(name).is_file()
}

pub(crate) fn has_program(sh: &Shell, name: &str) -> bool {
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    std::env::split_paths(&sh.var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(&file).is_file())
}

fn has_file(sh: &Shell, folder: &str) -> bool {
    sh.read_dir(folder).is_ok_and(|files| !files.is_empty())
}

/// `name` is a path, or a file in the linker's usual folders.
fn has_library(sh: &Shell, name: &str) -> bool {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let is_listed = || {
        cmd!(sh, "/sbin/ldconfig -p")
            .read()
            .is_ok_and(|known| known.contains(&format!("\t{name} ")))
    };
    [&multiarch, "/usr/lib64", "/usr/lib"]
        .iter()
        .any(|folder| std::path::Path::new(folder).join(name).is_file())
        || is_listed()
}

pub(crate) fn ensure(sh: &Shell, needs: &[Need]) -> Result<()> {
    let missing: Vec<_> = needs.iter().filter(|need| !(need.is_present)(sh)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let list = |part: fn(&Need) -> &str| {
        missing.iter().map(|need| part(need)).collect::<Vec<_>>().join("; ")
    };
    if !has_program(sh, "apt-get") {
        bail!(
            "this machine lacks {}. Install: {}",
            list(|need| need.what),
            list(|need| need.elsewhere)
        );
    }
    eprintln!("This machine lacks {}. Installing with apt.", list(|need| need.what));
    let packages: Vec<_> = missing.iter().flat_map(|need| need.packages).collect();
    let sudo = (cmd!(sh, "id -u").read()? != "0").then_some("sudo");
    cmd!(sh, "env {sudo...} apt-get update -qq").run()?;
    cmd!(sh, "env {sudo...} env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends {packages...}").run()?;
    Ok(())
}
