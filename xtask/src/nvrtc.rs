//! Installs NVIDIA's compiler and headers from PyPI, for the tests of CUDA.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::install;

/// The packages for each major version of CUDA.
const PACKAGES: [(&str, [&str; 2]); 2] = [
    ("12", ["nvidia-cuda-nvrtc-cu12==12.9.86", "nvidia-cuda-runtime-cu12==12.9.79"]),
    ("13", ["nvidia-cuda-nvrtc==13.5.79", "nvidia-cuda-runtime==13.5.76"]),
];

/// Puts them in `target/cuda`. Those tests run only on Linux.
pub(crate) fn install(sh: &Shell) -> Result<()> {
    if !cfg!(target_os = "linux") {
        return Ok(());
    }
    install::ensure(sh, &[install::CXX, install::PYTHON])?;
    let folder = crate::target_dir(sh)?.join("cuda");
    let environment = folder.join("pip");
    for (major, packages) in PACKAGES {
        let own = folder.join(major);
        let (stamp, wanted) = (own.join("installed"), packages.join(" "));
        if sh.read_file(&stamp).is_ok_and(|installed| installed == wanted) {
            continue;
        }
        sh.remove_path(&own)?;
        cmd!(sh, "python3 -m venv {environment}").run()?;
        cmd!(
            sh,
            "{environment}/bin/python -m pip install --quiet --no-deps --target {own} {packages...}"
        )
        .run()?;
        sh.write_file(stamp, wanted)?;
    }
    Ok(())
}
