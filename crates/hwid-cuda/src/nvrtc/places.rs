//! Where people have NVRTC and its headers.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hwid_process::{End, Supervisor};

pub(super) const OLDEST_MAJOR: u32 = 12;
/// Python can be slow to start from a network's file system.
const PYTHON_TIMEOUT: Duration = Duration::from_secs(60);

/// Where a toolkit, a conda environment or a pip package keeps libraries, on any system.
const LIBRARY_FOLDERS: [&str; 7] =
    ["lib64", "lib", "bin", "bin/x64", "bin/x86_64", "Library/bin", "Library/bin/x64"];
/// Where headers are, from the folder of a library. The packages of CUDA 12 on PyPI each have their
/// own folder.
const HEADER_FOLDERS: [&str; 7] = [
    "../include",
    "../../include",
    "../include/cccl",
    "../../include/cccl",
    "../../cuda_runtime/include",
    "../../cuda_cccl/include",
    "../../cuda_nvcc/include",
];
/// A folder with any of these has CUDA's headers.
const TELLING_HEADERS: [&str; 3] = ["cuda_fp16.h", "nv/target", "crt/host_defines.h"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Installation {
    pub library: PathBuf,
    /// The major version of CUDA, as the library's name has it.
    pub major: u32,
}

impl Installation {
    fn at(library: PathBuf) -> Option<Self> {
        let name = library.file_name()?.to_str()?;
        let digits = match name.strip_prefix("nvrtc64_") {
            Some(rest) => rest.strip_suffix("0_0.dll")?,
            None => name.strip_prefix("libnvrtc.so.")?.split('.').next()?,
        };
        let major = digits.parse().ok().filter(|&major| major >= OLDEST_MAJOR)?;
        Some(Self { library, major })
    }

    /// The folder that the library is really in. conda links to it from another.
    fn folder(&self) -> PathBuf {
        let library = self.library.canonicalize().unwrap_or_else(|_| self.library.clone());
        library.parent().unwrap_or(Path::new("")).into()
    }

    /// The libraries beside it that it loads as it compiles.
    pub(super) fn builtins(&self) -> Vec<PathBuf> {
        let starts = [
            format!("libnvrtc-builtins.so.{}.", self.major),
            format!("nvrtc-builtins64_{}", self.major),
        ];
        starts.iter().flat_map(|start| entries(&self.folder(), start)).collect()
    }

    pub(super) fn header_folders(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for relative in HEADER_FOLDERS {
            // The path is shortened by hand, because Windows follows no `..` in a canonical one.
            let rest = relative.trim_start_matches("../");
            let levels = (relative.len() - rest.len()) / "../".len();
            let Some(mut folder) = self.folder().ancestors().nth(levels).map(PathBuf::from) else {
                continue;
            };
            folder.extend(rest.split('/'));
            if TELLING_HEADERS.iter().any(|header| has_file(&folder, header)) {
                folders.push(folder);
            }
        }
        folders
    }
}

fn has_file(folder: &Path, relative: &str) -> bool {
    relative.split('/').fold(folder.to_owned(), |path, name| path.join(name)).is_file()
}

/// What the user has named as the only place.
pub(super) fn chosen() -> Option<PathBuf> {
    variable("HWID_NVRTC")
}

/// Every NVRTC, in the order that [`Nvrtc::find`](super::Nvrtc::find) documents. Python is run only
/// if the iterator gets that far.
pub(super) fn installations() -> Box<dyn Iterator<Item = Installation>> {
    if let Some(path) = chosen() {
        if path.is_file() {
            return Box::new(Installation::at(path.canonicalize().unwrap_or(path)).into_iter());
        }
        return Box::new(
            [vec![path.clone()], in_prefix(&path)].concat().into_iter().flat_map(in_folder),
        );
    }
    let of_python =
        std::iter::once_with(|| python_folders().into_iter().flat_map(|each| in_packages(&each)));
    Box::new(usual_folders().into_iter().chain(of_python.flatten()).flat_map(in_folder))
}

fn usual_folders() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"];
    let mut folders = Vec::new();
    for prefix in named.into_iter().filter_map(variable) {
        folders.extend(in_prefix(&prefix));
    }
    folders.extend(search_path("LD_LIBRARY_PATH"));
    for folder in search_path("PATH") {
        let nvcc = folder.join(format!("nvcc{}", env::consts::EXE_SUFFIX)).canonicalize();
        if let Some(toolkit) = nvcc.ok().as_deref().and_then(|nvcc| nvcc.ancestors().nth(2)) {
            folders.extend(in_prefix(toolkit));
        }
    }
    let mut toolkits = vec!["/usr/local/cuda".into(), "/opt/cuda".into()];
    toolkits.extend(entries(Path::new("/usr/local"), "cuda-").into_iter().rev());
    folders.extend(toolkits.iter().flat_map(|toolkit| in_prefix(toolkit)));
    folders.push(format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into());
    folders.push("/usr/lib64".into());
    folders
}

/// The folders that may have the library, in a toolkit or in an environment of Python or conda.
fn in_prefix(prefix: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::from(LIBRARY_FOLDERS.map(|folder| prefix.join(folder)));
    folders.extend(entries(&prefix.join("targets"), "").iter().map(|target| target.join("lib")));
    let mut pythons = entries(&prefix.join("lib"), "python3");
    pythons.push(prefix.join("Lib"));
    folders.extend(pythons.iter().flat_map(|python| in_packages(&python.join("site-packages"))));
    folders
}

/// The same in a folder of Python's packages, where it is under `cuda_nvrtc` or such as `cu13`.
fn in_packages(packages: &Path) -> Vec<PathBuf> {
    let own = entries(&packages.join("nvidia"), "cu");
    own.iter().flat_map(|package| LIBRARY_FOLDERS.map(|folder| package.join(folder))).collect()
}

/// Only Python itself knows where its packages are, under pyenv for one.
fn python_folders() -> Vec<PathBuf> {
    let ask = |python: &str| {
        let mut command = Command::new(python);
        command.args(["-c", "import sys; print(*sys.path, sep='\\n')"]);
        let answer = Supervisor::new().timeout(PYTHON_TIMEOUT).capture(&mut command).ok()?;
        matches!(answer.end, End::Exited(status) if status.success()).then_some(answer.stdout)
    };
    let listed = ask("python3").or_else(|| ask("python")).unwrap_or_default();
    listed.lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
}

/// The latest version comes first.
fn in_folder(folder: PathBuf) -> Vec<Installation> {
    let files = [entries(&folder, "libnvrtc.so."), entries(&folder, "nvrtc64_")].concat();
    let mut found: Vec<_> = files.into_iter().filter_map(Installation::at).collect();
    found.sort_by_key(|installation| std::cmp::Reverse(installation.major));
    found.dedup_by_key(|installation| installation.major);
    found
}

/// What `folder` has whose name begins with `start`, by name.
fn entries(folder: &Path, start: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let wanted = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    let mut paths: Vec<_> = wanted.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// An empty entry stands for the working folder, from which no library should be loaded by accident.
fn search_path(name: &str) -> Vec<PathBuf> {
    let list = env::var_os(name).unwrap_or_default();
    env::split_paths(&list).filter(|folder| folder.is_absolute()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_install_it_gives_the_library_and_its_headers() {
        let pip = "lib/python3.12/site-packages/nvidia";
        let layouts = [
            ("lib64/libnvrtc.so.12".into(), "include".into(), 12),
            (
                "targets/sbsa-linux/lib/libnvrtc.so.13.0.88".into(),
                "targets/sbsa-linux/include".into(),
                13,
            ),
            (
                format!("{pip}/cuda_nvrtc/lib/libnvrtc.so.12"),
                format!("{pip}/cuda_runtime/include"),
                12,
            ),
            (format!("{pip}/cu13/lib/libnvrtc.so.13"), format!("{pip}/cu13/include"), 13),
            ("bin/nvrtc64_120_0.dll".into(), "include".into(), 12),
            ("bin/x64/nvrtc64_130_0.dll".into(), "include".into(), 13),
            ("Library/bin/nvrtc64_120_0.dll".into(), "Library/include".into(), 12),
        ];
        for (library, headers, major) in layouts {
            let folder = tempfile::tempdir().unwrap();
            let prefix = folder.path().canonicalize().unwrap();
            let header = format!("{headers}/cuda_fp16.h");
            for file in [&library, &header, "lib64/libnvrtc.so.11.2", "lib64/libnvrtc.alt.so.12"] {
                fs::create_dir_all(prefix.join(file).parent().unwrap()).unwrap();
                fs::write(prefix.join(file), "").unwrap();
            }
            let found: Vec<_> = in_prefix(&prefix).into_iter().flat_map(in_folder).collect();
            assert_eq!(found, [Installation { library: prefix.join(&library), major }]);
            assert_eq!(found[0].header_folders(), [prefix.join(headers)], "{library}");
        }
    }
}
