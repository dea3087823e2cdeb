//! The commands that the pages show.

use std::fs;
use std::process::Command;

use forge_profile::wgpu31;
use tuner_cache::{Origin, Params, TunerCache, WorkgroupLimits};
use tuner_spec::Sweep;
use workspace_tests::in_repository;

use super::page::Page;
use crate::support::{Ran, Scratch};

/// Bash, with `hwid` on its path. A gate stops after three runs, as a noisy machine would need all.
pub(crate) fn scratch_bash(scratch: &Scratch, script: &str) -> Command {
    let wrapper = r#"if [ "$1" = gate ]; then shift; set -- gate --max-runs 3 "$@"; fi
        PATH=$PWD/bin:$PATH exec "$HWID" "$@""#;
    scratch.tool("hwid", wrapper);
    let mut bash = Command::new("bash");
    bash.args(["-eo", "pipefail", "-c", &format!("PATH=$PWD/bin:$PATH\n{script}")]);
    bash.current_dir(scratch.path(""));
    bash.env("HWID", workspace_tests::hwid()).env("HWID_CACHE_DIR", scratch.path("cache"));
    bash
}

fn run_script(scratch: &Scratch, script: &str) -> Ran {
    Ran::of(&mut scratch_bash(scratch, script))
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_readme_tunes_ships_uses_and_gates_a_kernel() {
    let (readme, scratch) = (Page::read("README.md"), Scratch::new());
    readme.save(&["scale.wgsl", "scale.toml"], &scratch);
    let steps: Vec<_> = readme.blocks_of("sh").filter(|step| !step.contains("cargo ")).collect();
    // No figure matters here, so the kernel is timed only briefly.
    let shorten = |step: &str| {
        step.replace("hwid tune", "hwid tune --budget 2")
            .replace("hwid bench", "hwid bench --time 0.05")
    };
    let steps: Vec<_> = steps.into_iter().map(shorten).collect();
    let [tune, ship, record, check] = &steps[..] else { panic!("{steps:?}") };
    for step in [tune, ship, record] {
        let ran = run_script(&scratch, step);
        assert_eq!(ran.code, Some(0), "{step}{}", ran.stderr);
    }

    // CI starts with an empty cache. Its verdict depends on the machine's load, so any will do.
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    let ran = run_script(&scratch, check);
    assert!(matches!(ran.code, Some(0 | 1)), "{}", ran.stderr);
    assert!(!ran.stdout.contains("no stored winner"), "{}", ran.stdout);
    assert!(
        ran.stdout.contains("noise margin") && ran.stdout.contains("in 3 runs"),
        "{}",
        ran.stdout
    );

    // The README's program has its bundle built in, so its calls are repeated here with the new one.
    let run = readme.blocks_of("sh").find_map(|step| step.split_once("cargo run -- ")).unwrap();
    let problem = Params::new().with("n", run.1.trim().parse::<u32>().unwrap());
    let shader = ("scale.wgsl", readme.file("scale.wgsl"));
    let sweep = Sweep::parse(readme.file("scale.toml"), "scale.toml", &[shader]).unwrap();
    let bundle = fs::read_to_string(scratch.path("tuned.toml")).unwrap();
    let cache = TunerCache::in_memory().with_bundle(bundle);
    let gets_a_winner = |adapter: &wgpu::Adapter| {
        let target = wgpu31::target(adapter);
        let choice = sweep.choose(&cache, &target, WorkgroupLimits::WEBGPU, &problem);
        choice.unwrap().origin == Origin::NearbyProblem
    };
    assert!(wgpu31::adapters().iter().any(gets_a_winner));
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn the_guide_tunes_its_spec_and_replays_the_trials() {
    let (page, scratch) = (Page::read("docs/guide/tuning.md"), Scratch::new());
    page.save(&["scale.cl", "scale.toml"], &scratch);
    let ran = run_script(&scratch, &page.blocks_of("sh").collect::<String>());
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    assert!(ran.stdout.contains("verified against"), "{}", ran.stdout);
    assert!(ran.stdout.contains("replayed from scale.csv"), "{}", ran.stdout);
}

#[test]
fn commands_that_need_no_hardware_print_what_is_shown() {
    let scratch = Scratch::new();
    let mut checked = 0;
    for page in Page::all() {
        for block in page.blocks_of("console") {
            let (command, shown) = block.split_once('\n').unwrap();
            if !command.contains("--replay tests/") && !command.contains("hwid identify") {
                continue;
            }
            let tests = format!(" '{}'/", in_repository("tests").display());
            let ran = run_script(&scratch, &command.replace("$ ", "").replace(" tests/", &tests));
            let start = shown.trim_end().trim_end_matches('…');
            assert!(ran.stdout.starts_with(start), "{command}\n{}{}", ran.stdout, ran.stderr);
            checked += 1;
        }
    }
    assert!(checked >= 3);
}

#[test]
fn every_flag_in_a_command_exists() {
    let scratch = Scratch::bare();
    for page in Page::all() {
        let blocks =
            ["sh", "console", "yaml"].map(|language| page.blocks_of(language).collect::<String>());
        for line in blocks.concat().replace("\\\n", " ").lines() {
            for call in line.split("hwid ").skip(1) {
                check_flags(&scratch, call);
            }
        }
    }
}

/// `call` is the rest of a line after `hwid`.
fn check_flags(scratch: &Scratch, call: &str) {
    let own_part = call.split([';', '|', ')']).next().unwrap();
    let words: Vec<_> = own_part.split_whitespace().take_while(|word| *word != "--").collect();
    let flags: Vec<_> = words.iter().filter(|word| word.starts_with("--")).collect();
    if flags.is_empty() || words[0].starts_with('-') {
        return;
    }
    let depth = if matches!(words[0], "cache" | "fleet") { 2 } else { 1 };
    let help = scratch.run(&format!("{} --help", words[..depth].join(" "))).stdout;
    for flag in flags {
        assert!(help.split_whitespace().any(|word| word == *flag), "{flag} in `hwid {call}`");
    }
}
