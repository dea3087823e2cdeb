//! Checks each crate by itself, because a workspace build merges features and hides coupling.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

/// The dependencies that the architecture rules on, for one library.
struct Rule {
    name: &'static str,
    /// Its direct dependencies with no features, beyond [`ANYWHERE`].
    always: &'static [&'static str],
    /// Those that its default features add, and those that the others add.
    by_default: &'static [&'static str],
    opt_in: &'static [&'static str],
    /// Whether it keeps to [`MOST_PACKAGES`] with no features.
    is_lean: bool,
}

const ANYWHERE: &[&str] = &["serde", "thiserror", "log"];
const GPU_APIS: &[&str] = &["wgpu", "opencl3", "nvml-wrapper"];
const MOST_PACKAGES: usize = 40;
const ON_WGPU_30: [&str; 2] = ["forge-profile", "gpu-tuner"];

/// What an application needs to look up a choice, so it is light and builds for a browser.
pub(crate) const FOR_THE_WEB: &str = "tuner-spec";
/// That library itself and its build dependencies count.
const MOST_PACKAGES_FOR_THE_WEB: usize = 50;

const RULES: &[Rule] = &[
    Rule {
        name: "hwid-core",
        always: &["blake3"],
        by_default: &[],
        opt_in: &["encoding_rs_io"],
        is_lean: true,
    },
    Rule {
        name: "hwid-files",
        always: &["tempfile", "rustix"],
        by_default: &[],
        opt_in: &[],
        is_lean: true,
    },
    Rule {
        name: "hwid-process",
        always: &["shared_child", "rustix"],
        by_default: &[],
        opt_in: &["hwid-core", "serde_json"],
        is_lean: true,
    },
    Rule {
        name: "gpu-probe",
        always: &["hwid-core", "hwid-process", "serde_json", "rustix"],
        by_default: &["nvml-wrapper"],
        opt_in: &["ureq"],
        is_lean: true,
    },
    Rule {
        name: "forge-profile",
        always: &["hwid-core", "serde_json"],
        by_default: &["wgpu", "pollster"],
        opt_in: &[],
        is_lean: true,
    },
    Rule {
        name: "opencl-info",
        always: &["hwid-core"],
        by_default: &["opencl3"],
        opt_in: &[],
        is_lean: true,
    },
    Rule {
        name: "hwid-cuda",
        always: &["hwid-core", "hwid-process", "libloading"],
        by_default: &[],
        opt_in: &[],
        is_lean: true,
    },
    Rule {
        name: "tuner-cache",
        always: &[
            "hwid-core",
            "hwid-files",
            "toml",
            "dirs",
            "rustix",
            "foldhash",
            "humantime",
            "tempfile",
        ],
        by_default: &[],
        opt_in: &["sysinfo"],
        is_lean: true,
    },
    Rule {
        name: "tuner-space",
        always: &["hwid-core", "fastrand", "libm"],
        by_default: &[],
        opt_in: &[],
        is_lean: true,
    },
    Rule {
        name: "tuner-engine",
        always: &["hwid-core", "tuner-cache", "tuner-space", "fastrand"],
        by_default: &[],
        opt_in: &[],
        is_lean: false,
    },
    Rule {
        name: "gpu-tuner",
        always: &["hwid-core", "tuner-cache", "tuner-space", "tuner-engine"],
        by_default: &["half"],
        opt_in: &[
            "forge-profile",
            "wgpu",
            "naga",
            "pollster",
            "opencl-info",
            "opencl3",
            "hwid-cuda",
            "hwid-process",
            "fastrand",
        ],
        is_lean: false,
    },
    Rule {
        name: "tuner-spec",
        always: &[
            "hwid-core",
            "hwid-files",
            "tuner-cache",
            "tuner-space",
            "gpu-tuner",
            "toml",
            "glob",
            "regex-lite",
            "strsim",
        ],
        by_default: &[],
        opt_in: &["gpu-probe", "hwid-process", "csv", "flate2", "serde_json", "tempfile"],
        is_lean: false,
    },
    Rule {
        name: "tuner-report",
        always: &["hwid-core", "tuner-spec", "maud", "plotters"],
        by_default: &[],
        opt_in: &[],
        is_lean: false,
    },
    Rule {
        name: "gpu-fleet",
        always: &[
            "hwid-core",
            "hwid-files",
            "hwid-process",
            "gpu-probe",
            "tuner-cache",
            "base64",
            "serde_json",
            "shlex",
            "tempfile",
            "walkdir",
        ],
        by_default: &[],
        opt_in: &[],
        is_lean: false,
    },
    Rule {
        name: "perf-gate",
        always: &[
            "hwid-core",
            "hwid-files",
            "toml",
            "serde_json",
            "toml_edit",
            "tempfile",
            "comfy-table",
            "console",
            "statrs",
            "strsim",
            "hwid-process",
        ],
        by_default: &[],
        opt_in: &[],
        is_lean: false,
    },
];

pub(crate) fn libraries() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|rule| rule.name)
}

/// Holds each library to its rule. This builds nothing.
pub(crate) fn check_dependencies(sh: &Shell) -> Result<()> {
    for folder in sh.read_dir("crates")? {
        let is_known = libraries().chain(["hwid-cli"]).any(|name| folder.ends_with(name));
        ensure!(is_known, "{} has no rule in {}", folder.display(), file!());
    }
    for rule in RULES {
        let Rule { name, always, by_default, opt_in, .. } = *rule;
        let sets = [
            ("--no-default-features", vec![always]),
            ("--features=", vec![always, by_default]),
            ("--all-features", vec![always, by_default, opt_in]),
        ];
        for (features, allowed) in sets {
            let allowed = [&allowed.concat(), ANYWHERE, &[name]].concat();
            let direct = packages(sh, name, &[features, "--edges=normal", "--depth=1"])?;
            let stray: Vec<_> =
                direct.iter().filter(|package| !allowed.contains(&name_of(package))).collect();
            ensure!(
                stray.is_empty(),
                "{name} with {features} depends on {stray:?}, which docs/architecture.md rules out"
            );
        }
        check_weight(sh, rule)?;
    }
    for name in ON_WGPU_30 {
        let options = ["--no-default-features", "--features=wgpu30", "--edges=normal"];
        let all = packages(sh, name, &options)?;
        ensure!(!all.iter().any(|each| each.starts_with("wgpu v31")), "{name} on wgpu 30 needs 31");
    }
    let count =
        packages(sh, FOR_THE_WEB, &["--no-default-features", "--edges=normal,build"])?.len();
    ensure!(
        count <= MOST_PACKAGES_FOR_THE_WEB,
        "{FOR_THE_WEB} takes {count} packages with no features, which is over {MOST_PACKAGES_FOR_THE_WEB}"
    );
    Ok(())
}

/// Lints each crate with no features, its default ones and all, and the tuners with each API alone.
pub(crate) fn check_builds(sh: &Shell) -> Result<()> {
    let lint = |name: &str, features: &[&str]| {
        cmd!(sh, "cargo clippy --quiet --package {name} {features...} -- -D warnings").run()
    };
    for name in libraries() {
        lint(name, &["--no-default-features"])?;
        lint(name, &[])?;
        lint(name, &["--all-features"])?;
    }
    lint("hwid-cli", &[])?;
    for name in ["gpu-tuner", "tuner-spec"] {
        for api in ["wgpu", "opencl", "cuda"] {
            lint(name, &["--features", api])?;
        }
    }
    lint("tuner-spec", &["--features", "replay"])?;
    for name in ON_WGPU_30 {
        lint(name, &["--no-default-features", "--features=wgpu30"])?;
    }
    Ok(())
}

fn check_weight(sh: &Shell, Rule { name, is_lean, .. }: &Rule) -> Result<()> {
    let bare = packages(sh, name, &["--no-default-features", "--edges=normal,build"])?;
    println!("{name} pulls in {} packages with no features", bare.len() - 1);
    ensure!(
        bare.iter().all(|package| !GPU_APIS.contains(&name_of(package))),
        "{name} pulls in a GPU API with no features"
    );
    ensure!(
        !is_lean || bare.len() - 1 <= MOST_PACKAGES,
        "{name} pulls in more than {MOST_PACKAGES} packages"
    );
    let format = "--format={p}:{f}";
    let features = cmd!(
        sh,
        "cargo tree --package {name} --all-features --edges=normal --prefix=none {format}"
    )
    .read()?;
    for wgpu in features.lines().filter(|line| line.starts_with("wgpu v")) {
        ensure!(
            !["vulkan", "metal", "dx12", "gles"].iter().any(|backend| wgpu.contains(backend)),
            "{name} chooses a back end: {wgpu}"
        );
    }
    Ok(())
}

/// Each as `name version`, the library itself among them.
fn packages(sh: &Shell, name: &str, options: &[&str]) -> Result<BTreeSet<String>> {
    let tree = cmd!(sh, "cargo tree --package {name} --prefix=none {options...}").read()?;
    Ok(tree.lines().map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect())
}

fn name_of(package: &str) -> &str {
    package.split(' ').next().unwrap_or(package)
}
