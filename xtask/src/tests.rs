//! Builds every test once, and runs the cross-crate ones side by side with the rest.

use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

/// With any other packages or features, cargo would build the dependencies a second time.
const EVERYTHING: [&str; 3] = ["--locked", "--workspace", "--all-features"];

/// Most cross-crate tests wait for a budget or a timeout to pass, so several share a core. Many more
/// than this would let a driver's compiler run into those timeouts.
const THREADS_FOR_EACH_CORE: usize = 3;
/// Each test may start a driver, which has threads and memory of its own.
const MOST_THREADS: usize = 16;

/// The programs that `cargo test` builds.
pub(crate) struct Built(Vec<Program>);

struct Program {
    name: String,
    path: PathBuf,
    /// Its package's folder, in which cargo would run it.
    folder: PathBuf,
    has_tests: bool,
}

impl Built {
    pub(crate) fn new(sh: &Shell) -> Result<Self> {
        let format = "--message-format=json-render-diagnostics";
        let messages = cmd!(sh, "cargo test {EVERYTHING...} --no-run {format}").read()?;
        let messages = messages.lines().filter_map(|line| serde_json::from_str(line).ok());
        Ok(Self(messages.filter_map(|message| Program::of(&message)).collect()))
    }

    /// The program with the tests in `tests/it`.
    pub(crate) fn cross_crate(&self) -> Result<&Path> {
        Ok(&self.named("it")?.path)
    }

    /// Runs all but the tests that need a cluster.
    pub(crate) fn run(&self, sh: &Shell) -> Result<()> {
        let (cross_crate, others) = thread::scope(|scope| {
            let own_shell = sh.clone();
            let others = scope.spawn(move || self.run_others(&own_shell));
            (self.run_cross_crate(sh), others.join().expect("running a command does not panic"))
        });
        let others = others?;
        print!("{}", others.output);
        cross_crate?;
        ensure!(others.failed.is_empty(), "these failed: {}", others.failed.join(", "));
        Ok(())
    }

    fn run_cross_crate(&self, sh: &Shell) -> Result<()> {
        let Program { path, folder, .. } = self.named("it")?;
        let threads = match sh.var("RUST_TEST_THREADS") {
            Ok(chosen) => chosen,
            Err(_) => {
                let cores = thread::available_parallelism()?.get();
                (cores * THREADS_FOR_EACH_CORE).min(MOST_THREADS).to_string()
            }
        };
        let _folder = sh.push_dir(folder);
        Ok(cmd!(sh, "{path} --include-ignored --skip cluster:: --test-threads {threads}").run()?)
    }

    fn run_others(&self, sh: &Shell) -> Result<Transcript> {
        let mut transcript = Transcript::default();
        for Program { name, path, folder, has_tests } in &self.0 {
            if *has_tests && name != "it" {
                let _folder = sh.push_dir(folder);
                transcript.add(cmd!(sh, "{path} --include-ignored"))?;
            }
        }
        transcript.add(cmd!(sh, "cargo test {EVERYTHING...} --doc --no-fail-fast"))?;
        let stress = &self.named("stress")?.path;
        transcript.add(cmd!(sh, "{stress} --short"))?;
        Ok(transcript)
    }

    fn named(&self, name: &str) -> Result<&Program> {
        let program = self.0.iter().find(|program| program.name == name);
        program.with_context(|| format!("cargo built no `{name}`"))
    }
}

impl Program {
    /// `None` if this message of cargo's is about anything else.
    fn of(message: &Value) -> Option<Self> {
        Some(Self {
            name: message["target"]["name"].as_str()?.into(),
            path: message["executable"].as_str()?.into(),
            folder: Path::new(message["manifest_path"].as_str()?).parent()?.into(),
            has_tests: message["profile"]["test"] == true,
        })
    }
}

/// What some commands printed, held back so that it does not mix with the output of others.
#[derive(Default)]
struct Transcript {
    output: String,
    failed: Vec<String>,
}

impl Transcript {
    fn add(&mut self, command: Cmd) -> Result<()> {
        let line = command.to_string();
        let ran = command.ignore_status().output()?;
        self.output += &format!("$ {line}\n");
        self.output += &String::from_utf8_lossy(&ran.stderr);
        self.output += &String::from_utf8_lossy(&ran.stdout);
        if !ran.status.success() {
            self.failed.push(line);
        }
        Ok(())
    }
}
