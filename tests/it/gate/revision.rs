//! `hwid gate --against-rev`, in a scratch repository whose script is the benchmarks.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::support::{Ran, Scratch};

/// It logs its time and where cargo would build, and writes its results to `$1` if there is one.
const SCRIPT: &str = r#"time=$(cat "$(dirname "$0")/time")
echo "$time" >> "$LOG"; echo "$CARGO_TARGET_DIR" >> "$LOG.targets"
if [ "$time" = hang ]; then sleep 600 & echo $! > "$LOG.child"; wait; fi
if [ "$1" = target ]; then mkdir -p "$CARGO_TARGET_DIR"; set -- "$CARGO_TARGET_DIR/out.json"; fi
if [ -n "$1" ]; then exec > "$1"; fi
echo "[{\"name\": \"a\", \"value\": $time, \"unit\": \"ms\"}]""#;

struct Repository(Scratch);

impl Repository {
    /// Its branch `main` takes `base`, and its uncommitted change takes `head`.
    fn new(base: &str, head: &str) -> Self {
        let mut scratch = Scratch::new();
        for (variable, path) in [("LOG", "log"), ("TMPDIR", "tmp"), ("CARGO_TARGET_DIR", "target")]
        {
            scratch.set(variable, scratch.path(path));
        }
        fs::create_dir(scratch.path("tmp")).unwrap();
        scratch.write("repo/.gitignore", "out.json");
        scratch.write("repo/sub/bench.sh", SCRIPT);
        scratch.write("repo/sub/time", base);
        let repository = Self(scratch);
        for command in ["init -b main", "add .", "commit -m base"] {
            repository.git(command);
        }
        repository.0.write("repo/sub/time", head);
        repository
    }

    fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"])
            .args(arguments.split(' '));
        let ran =
            Ran::of(git.current_dir(self.0.path("repo")).env("GIT_CONFIG_GLOBAL", "/dev/null"));
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        ran.stdout
    }

    /// It is run from the subfolder.
    fn gate(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.command("gate");
        command.args(arguments).current_dir(self.0.path("repo/sub"));
        command
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path(name)).unwrap_or_default()
    }

    #[track_caller]
    fn assert_is_as_it_was(&self) {
        assert_eq!(self.git("status --porcelain"), " M sub/time\n");
        assert_eq!(self.git("worktree list").lines().count(), 1);
        assert_eq!(fs::read_dir(self.0.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn the_two_trees_run_in_turns_and_each_builds_on_its_own() {
    let repository = Repository::new("1", "2");
    let ran = Ran::of(&mut repository.gate(&["--against-rev", "main", "--", "sh", "bench.sh"]));
    assert!(ran.code == Some(1) && ran.stdout.contains("+100.0%"), "{}{}", ran.stdout, ran.stderr);
    assert_eq!(repository.read("log"), "2\n1\n".repeat(3));
    let targets = repository.read("log.targets");
    assert_ne!(targets.lines().next(), targets.lines().nth(1));
    repository.assert_is_as_it_was();
}

#[test]
fn each_tree_has_its_own_script_and_results_however_they_are_named() {
    let repository = Repository::new("2", "1");
    let [script, inside, outside, in_target] =
        ["repo/sub/bench.sh", "repo/out.json", "out.json", "target/out.json"]
            .map(|name| repository.0.path(name).display().to_string());
    for (results, argument) in [
        ("out.json", "out.json"),
        (&inside, "../out.json"),
        (&inside, &inside),
        (&outside, &outside),
        (&in_target, "target"),
    ] {
        let arguments =
            ["--against-rev", "main", "--results", results, "--", "sh", &script, argument];
        let ran = Ran::of(&mut repository.gate(&arguments));
        assert!(ran.code == Some(0) && ran.stdout.contains("-50.0%"), "{results}: {}", ran.stderr);
    }
    repository.assert_is_as_it_was();
}

#[test]
fn no_path_leads_the_revision_back_to_the_checkout() {
    let repository = Repository::new("1", "2");
    let folder = repository.0.path("repo/sub");
    let by_path = format!("cd '{}' && sh bench.sh", folder.display());
    for script in [by_path.as_str(), r#"sh "$BENCH_PATH/bench.sh""#] {
        let mut gate = repository.gate(&["--against-rev", "main", "--", "sh", "-c", script]);
        let ran = Ran::of(gate.env("BENCH_PATH", &folder));
        assert!(ran.stdout.contains("+100.0%"), "{script}: {}{}", ran.stdout, ran.stderr);
    }
    repository.0.write("repo/sub/built", SCRIPT);
    let built = folder.join("built").display().to_string();
    let ran = Ran::of(&mut repository.gate(&["--against-rev", "main", "--", &built]));
    assert!(ran.code == Some(2) && ran.stderr.contains("`main` has no"), "{}", ran.stderr);
}

#[test]
#[ignore = "needs Python"]
fn python_must_take_the_revision_s_package_from_its_worktree() {
    const BENCH: &str = "import json, os, sys
sys.path += [os.environ['INSTALLED'], os.environ['DEPENDENCIES']]
import dependency.version, package.version
print(json.dumps([{'name': 'a', 'value': package.TIME, 'unit': 'ms'}]))";
    const PACKAGE: &str = "TIME = int(open(__path__[0] + '/time').read())";
    // An editable install leads to the checkout, and a plain one to a copy that is out of date.
    for installed in ["repo/src", "site-packages"] {
        let mut repository = Repository::new("1", "1");
        let scratch = &mut repository.0;
        scratch.set("INSTALLED", scratch.path(installed));
        scratch.set("DEPENDENCIES", scratch.path("dependencies"));
        scratch.write("repo/sub/bench.py", BENCH);
        let packages = ["repo/src/package", "site-packages/package", "dependencies/dependency"];
        for package in packages {
            for (file, text) in [("__init__.py", PACKAGE), ("version.py", "V = 1"), ("time", "1")] {
                scratch.write(&format!("{package}/{file}"), text);
            }
        }
        repository.git("add .");
        repository.git("commit -m python");
        let scratch = &repository.0;
        scratch.write("repo/src/package/time", "2");
        let gate = |script: &str| {
            let mut gate = repository.gate(&["--against-rev", "main", "--", "sh", "-c", script]);
            Ran::of(gate.env("PYTHONDONTWRITEBYTECODE", "1"))
        };
        let ran = gate("python3 bench.py");
        let is_named = ran.stderr.contains(&format!("{installed}/package/"));
        assert!(ran.code == Some(2) && is_named, "{}{}", ran.stdout, ran.stderr);

        let reinstall = r#"sleep 0.1; cp -R ../src/package "$DEPENDENCIES"; INSTALLED=none"#;
        for remedy in ["PYTHONPATH=../src", reinstall] {
            let ran = gate(&format!("{remedy} python3 bench.py"));
            assert!(ran.stdout.contains("+100.0%"), "{remedy}: {}{}", ran.stdout, ran.stderr);
        }
    }
}

#[test]
fn a_hook_s_variables_do_not_lead_to_the_user_s_index() {
    let repository = Repository::new("1", "1.01");
    repository.git("add .");
    let mut gate = repository.gate(&["--against-rev", "main", "--", "sh", "bench.sh"]);
    let ran = Ran::of(gate.env("GIT_INDEX_FILE", repository.0.path("repo/.git/index")));
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    assert_eq!(repository.git("status --porcelain"), "M  sub/time\n");
}

#[test]
fn an_error_says_which_revision_and_leaves_nothing() {
    let repository = Repository::new("oops", "1");
    for (revision, cause) in [
        ("main", "at `main` gave no usable results"),
        ("absent", "no revision `absent`"),
        ("1111111111111111111111111111111111111111", "no revision `1111"),
        ("--all", "no revision `--all`"),
    ] {
        let flag = format!("--against-rev={revision}");
        let ran = Ran::of(&mut repository.gate(&[&flag, "--", "sh", "bench.sh"]));
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{}", ran.stderr);
        repository.assert_is_as_it_was();
    }
}

#[test]
fn a_signal_ends_the_benchmarks_and_removes_the_worktree() {
    let is_running = |process: &str| {
        let ps = Ran::of(Command::new("ps").args(["-o", "stat=", "-p", process]));
        ps.code == Some(0) && !ps.stdout.trim().starts_with('Z')
    };
    for signal in ["-INT", "-TERM"] {
        let repository = Repository::new("hang", "1");
        let mut command = repository.gate(&["--against-rev", "main", "--", "sh", "bench.sh"]);
        let mut gate = command.stderr(Stdio::piped()).spawn().unwrap();
        while !repository.read("log.child").ends_with('\n') {
            assert!(gate.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(10));
        }
        Ran::of(Command::new("kill").args([signal, &gate.id().to_string()]));
        let output = gate.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("interrupted"));
        assert!(!is_running(repository.read("log.child").trim()));
        repository.assert_is_as_it_was();
    }
}
