//! A scratch machine to run `hwid` on, and edits to recorded machines.

#[cfg(target_os = "linux")]
pub(crate) mod languages;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use gpu_probe::{Inventory, Probe};
use serde_json::Value;
use workspace_tests::{in_repository, machines};

pub(crate) struct Scratch {
    dir: tempfile::TempDir,
    env: HashMap<&'static str, OsString>,
}

pub(crate) struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Scratch {
    /// This machine's drivers, with a cache of its own.
    pub(crate) fn new() -> Self {
        // The space is on purpose: people's paths have them.
        let dir = tempfile::Builder::new().prefix("hwid test ").tempdir().unwrap();
        Self { env: [("HWID_CACHE_DIR", dir.path().join("cache").into())].into(), dir }
    }

    /// No driver, and only the tools and the `root` folder that a test adds.
    pub(crate) fn bare() -> Self {
        let mut scratch = Self::new();
        fs::create_dir_all(scratch.path("root/sys/bus/pci/devices")).unwrap();
        for (variable, path) in
            [("PATH", "bin"), ("VK_ICD_FILENAMES", "none"), ("OCL_ICD_VENDORS", "none")]
        {
            scratch.set(variable, scratch.path(path));
        }
        scratch
    }

    /// This machine's drivers and `k.toml`, whose source has this extension and this text.
    pub(crate) fn with_spec(extension: &str, source: &str, keys: &str) -> Self {
        let scratch = Self::new();
        scratch.write(&format!("k.{extension}"), source);
        scratch.write("k.toml", format!("source = 'k.{extension}'\n{keys}"));
        scratch
    }

    pub(crate) fn set(&mut self, variable: &'static str, value: impl Into<OsString>) {
        self.env.insert(variable, value.into());
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[cfg(unix)]
    pub(crate) fn tool(&self, name: &str, script: &str) {
        // Written by another process, because a descriptor that a sibling test's child inherited
        // would make the file busy.
        self.write("bin/.keep", "");
        let install = r#"printf '#!/bin/sh\nPATH=/usr/bin:/bin\n%s\n' "$1" > "$0"; chmod +x "$0""#;
        assert!(
            Command::new("sh")
                .args(["-c", install])
                .arg(self.path(&format!("bin/{name}")))
                .arg(script)
                .status()
                .unwrap()
                .success()
        );
    }

    #[cfg(unix)]
    pub(crate) fn pci_card(&self, address: &str, vendor: &str, device: &str, driver: &str) {
        for (file, text) in [
            ("class", "0x030200"),
            ("vendor", vendor),
            ("device", device),
            ("uevent", &format!("DRIVER={driver}")),
        ] {
            self.write(&format!("root/sys/bus/pci/devices/{address}/{file}"), text);
        }
    }

    /// Builds `source`, which is beside this file, as the shared library `name`.
    #[cfg(target_os = "linux")]
    fn build_library(&self, source: &str, name: &str, options: &[&str]) {
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--crate-type=cdylib"]).args(options);
        rustc.arg(in_repository("tests/it/support").join(source)).arg("-o").arg(self.path(name));
        assert!(rustc.status().unwrap().success());
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn use_nvml_stub(&mut self) {
        self.build_library("nvml_stub.rs", "libnvidia-ml.so.1", &[]);
        self.set("LD_LIBRARY_PATH", self.path(""));
    }

    /// Leaves PoCL as the only OpenCL driver, behind a shim that gives it `quirk`.
    #[cfg(target_os = "linux")]
    pub(crate) fn use_opencl_shim(&mut self, quirk: &str) {
        let link_the_loader = "-Clink-args=-Wl,--no-as-needed -l:libOpenCL.so.1";
        self.build_library("opencl_shim.rs", "shim.so", &[link_the_loader]);
        self.set("OPENCL_DYLIB_PATH", self.path("shim.so"));
        self.set("OPENCL_QUIRK", quirk);
        self.set("OCL_ICD_VENDORS", "pocl.icd");
    }

    /// Copies a bundled kernel and its spec in.
    pub(crate) fn kernel(&self, name: &str, language: &str) {
        for file in [format!("{name}.{language}"), format!("{name}-{language}.toml")] {
            fs::copy(
                in_repository("crates/tuner-spec/kernels/size-only").join(&file),
                self.path(&file),
            )
            .unwrap();
        }
    }

    pub(crate) fn edit(&self, name: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(from), "{name} has no {from}");
        self.write(name, text.replace(from, to));
    }

    /// `arguments` are split at spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        self.with_arguments(Command::new(workspace_tests::hwid()), arguments)
    }

    /// The same as `command`, with the words of `launcher` in front.
    #[cfg(target_os = "linux")]
    pub(crate) fn command_through(&self, launcher: &[&str], arguments: &str) -> Command {
        let mut command = Command::new(launcher[0]);
        command.args(&launcher[1..]).arg(workspace_tests::hwid());
        self.with_arguments(command, arguments)
    }

    fn with_arguments(&self, mut command: Command, arguments: &str) -> Command {
        command
            .args(arguments.split(' '))
            .current_dir(&self.dir)
            .envs(&self.env)
            .env_remove("CUDA_VISIBLE_DEVICES");
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &str) -> Value {
        let ran = self.run(&format!("{arguments} --json"));
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        serde_json::from_str(&ran.stdout).unwrap()
    }

    /// Expects exit 2, one error that holds each of `words`, and no record.
    #[track_caller]
    pub(crate) fn refuses(&self, arguments: &str, words: &[&str]) {
        let Ran { code, stdout, stderr } = self.run(arguments);
        let errors: Vec<_> = stderr.lines().filter(|line| !line.starts_with("note: ")).collect();
        assert_eq!((code, stdout.as_str(), errors.len()), (Some(2), "", 1), "{words:?}: {stderr}");
        assert!(words.iter().all(|word| errors[0].contains(word)), "{words:?}: {stderr}");
        assert_eq!(self.json("cache list"), serde_json::json!([]));
    }

    /// Copies a recorded machine in, as `NAME.json`.
    pub(crate) fn machine(&self, name: &str) {
        fs::copy(machines::folder(name).join("capture.json"), self.path(&format!("{name}.json")))
            .unwrap();
    }
}

pub(crate) fn detect(machine: &str) -> Inventory {
    machines::replay(machine).unwrap().detect()
}

pub(crate) fn capture_of(machine: &str) -> Value {
    serde_json::from_slice(&fs::read(machines::folder(machine).join("capture.json")).unwrap())
        .unwrap()
}

pub(crate) fn replay(capture: &Value) -> Probe {
    Probe::new().replay(capture.to_string().parse().unwrap())
}

/// The machine with these variables set.
pub(crate) fn with_variables(machine: &str, variables: &[(&str, &str)]) -> Probe {
    let mut capture = capture_of(machine);
    for (name, value) in variables {
        capture["evidence"][format!("env {name}")] = (*value).into();
    }
    replay(&capture)
}

/// `status: detail` of one source in an inventory's JSON.
pub(crate) fn source(inventory: &Value, name: &str) -> String {
    let source = inventory["sources"]
        .as_array()
        .unwrap()
        .iter()
        .find(|source| source["name"] == name)
        .unwrap();
    format!("{}: {}", source["status"].as_str().unwrap(), source["detail"].as_str().unwrap())
}

/// The value of `param` and the status of each of an answer's trials, sorted.
pub(crate) fn statuses_by(answer: &Value, param: &str) -> Vec<String> {
    let describe =
        |trial: &Value| format!("{} {}", trial["params"][param], trial["status"].as_str().unwrap());
    let mut statuses: Vec<_> = answer["trials"].as_array().unwrap().iter().map(describe).collect();
    statuses.sort();
    statuses
}

/// All the notes of an answer, as one text.
pub(crate) fn notes_of(answer: &Value) -> String {
    answer["notes"].to_string()
}

/// For each element of an array, these of its fields on one line.
#[cfg(target_os = "linux")]
#[track_caller]
pub(crate) fn rows_of(array: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let row = |element: &Value| {
        fields.iter().map(|field| cell(&element[field])).collect::<Vec<_>>().join(" ")
    };
    array.as_array().expect("an array").iter().map(row).collect()
}
