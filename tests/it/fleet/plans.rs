//! Surveys, and what a dry run says that it would submit.

use serde_json::{Value, json};
use workspace_tests::in_repository;

use super::stand_in::StandIn;
use crate::support::{Scratch, rows_of};

#[test]
fn a_kind_is_what_the_probe_found_and_each_other_node_has_its_reason() {
    let cluster = StandIn::new(&[
        ("a", "h100"),
        ("b", "h100-x8"),
        ("c", "h100-mig"),
        ("d", "mi300x"),
        ("e", "nvidia-version-mismatch"),
        ("f", "nvidia-lost-gpu"),
        ("g", "software-drivers"),
        ("h", "h100"),
    ]);
    cluster.edit(
        "nodes",
        "h|main*|up|2:00:00|idle|gpu:1|(null)|none",
        "h|main*|up|2:00:00|drained|gpu:1|(null)|fan|\x1b[2J",
    );
    let ran = cluster.fleet("survey --json", None);
    let survey: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(ran.code, Some(1));
    assert_eq!(
        rows_of(&survey["kinds"], &["model", "nodes", "drivers"]),
        [
            r#"h100-sxm ["a","b"] ["580.95.05"]"#,
            r#"h100-sxm-mig-2g.20gb ["c"] ["580.95.05"]"#,
            r#"mi300x ["d"] ["6.12.12"]"#
        ]
    );
    let broken = rows_of(&survey["broken"], &["name", "reason"]);
    for (row, words) in
        broken.iter().zip(["mismatch", "one of its GPUs is broken", "--allow-software"])
    {
        assert!(row.contains(words), "{row}");
    }
    assert_eq!(rows_of(&survey["broken"], &["name"]), ["e", "f", "g"]);
    assert_eq!(rows_of(&survey["unreached"], &["name", "reason"]), [r"h drained: fan|\u{1b}[2J"]);
    assert_eq!(cluster.take_jobs().concat(), "abcdefg");

    let table = cluster.fleet("survey --exclude e,f,h --allow-software", None);
    assert!(table.code == Some(0) && table.stdout.contains("llvmpipe"), "{}", table.stdout);
}

#[test]
fn no_more_jobs_run_at_once_than_were_allowed() {
    let nodes = ["a", "b", "c", "d", "e"].map(|name| (name, "h100"));
    let cluster = StandIn::new(&nodes);
    for (name, _) in nodes {
        let count = r#"mkdir -p "$home/now/$node"; ls "$home/now" | wc -l >>"$home/counts"; sleep 0.3; rmdir "$home/now/$node""#;
        cluster.write(&format!("{name}.before"), count);
    }
    assert_eq!(cluster.fleet("survey --jobs 2", None).code, Some(0));
    let counts = std::fs::read_to_string(cluster.path("counts")).unwrap();
    assert!(
        counts.lines().count() == 5 && counts.lines().all(|count| count.trim() <= "2"),
        "{counts}"
    );
}

#[test]
fn a_table_of_ten_thousand_nodes_has_a_line_for_each_reason() {
    let cluster = StandIn::new(&[("a", "h100")]);
    let drained = |number| {
        format!("gpu{number:05}|main*|up|2:00:00|drained|gpu:8|(null)|rack {}\n", number / 5000)
    };
    cluster.write(
        "nodes",
        (0..10_000)
            .map(drained)
            .chain(["a|main*|up|2:00:00|idle|gpu:1|x|none".into()])
            .collect::<String>(),
    );
    let table = cluster.fleet("survey", None).stdout;
    assert!(
        table.lines().count() < 8 && table.contains("gpu[05000-09999]  drained: rack 1"),
        "{table}"
    );
}

#[test]
fn a_dry_run_submits_nothing_and_shows_where_each_job_would_go() {
    let cluster = StandIn::new(&[("a", "h100"), ("b", "mi300x"), ("c", "h100")]).surveyed();
    cluster.write("input.txt", "x");
    let options = "run --survey survey.json --dry-run --account lab --srun-arg=--qos=low --time-limit 10m --send input.txt";
    let plan = cluster.fleet(options, Some("true")).stdout;
    for words in [
        "# h100-sxm: runs `sh -c true`, with input.txt",
        "--partition=main --account=lab --exclude=b --gres=gpu:1 --time=10 --immediate=660",
        "--nodelist=b --gres=gpu:1",
        "--qos=low",
    ] {
        assert!(plan.contains(words), "{words}: {plan}");
    }
    let too_long =
        cluster.fleet("run --survey survey.json --dry-run --time-limit 9h", Some("true")).stdout;
    assert!(too_long.contains("--time=120 "), "{too_long}");
    let without_survey = cluster.fleet("run --dry-run", Some("true"));
    assert_eq!(without_survey.stdout.matches("srun ").count(), 3);
    assert!(cluster.take_jobs().is_empty() && !cluster.path("fleet-results").exists());
}

#[test]
fn a_job_of_kubernetes_has_its_node_its_gpu_and_a_deadline() {
    let scratch = Scratch::bare();
    let resources = json!({ "nvidia.com/mig-1g.10gb": "7" });
    let node = json!({
        "metadata": { "name": "k1" },
        "spec": { "taints": [{ "key": "nvidia.com/gpu", "effect": "NoSchedule" }] },
        "status": { "capacity": resources, "allocatable": resources },
    });
    scratch.tool("kubectl", &format!("echo '{}'", json!({ "items": [node] })));
    let plan =
        scratch.run("fleet survey --on kubernetes --image ubuntu --namespace lab --dry-run").stdout;
    assert!(plan.contains("kubectl --namespace=lab create"), "{plan}");

    let job: Value = serde_json::from_str(plan.lines().nth(2).unwrap()).unwrap();
    let pod = &job["spec"]["template"]["spec"];
    assert_eq!(
        json!([job["spec"]["activeDeadlineSeconds"], job["spec"]["backoffLimit"]]),
        json!([900, 0])
    );
    assert_eq!(
        pod["containers"][0]["resources"],
        json!({ "limits": { "nvidia.com/mig-1g.10gb": 1 } })
    );
    assert_eq!(pod["tolerations"], json!([{ "key": "nvidia.com/gpu", "operator": "Exists" }]));
    assert!(pod["affinity"].to_string().contains(r#""values":["k1"]"#));
}

#[test]
fn the_caller_s_own_job_and_gpus_do_not_leak_into_a_job() {
    let mut scratch = Scratch::bare();
    for name in ["SLURM_JOB_ID", "SRUN_CPUS_PER_TASK", "ROCR_VISIBLE_DEVICES", "SLURM_ACCOUNT"] {
        scratch.set(name, "7");
    }
    let cluster = StandIn::on(scratch, &[("a", "h100")]).surveyed();
    cluster.run_rows("", "env | grep =7$ | cut -d= -f1 >seen");
    let seen = std::fs::read_to_string(cluster.path("fleet-results/h100-sxm/files/seen")).unwrap();
    assert_eq!(seen, "SLURM_ACCOUNT\n");
}

#[test]
fn a_mistake_is_refused_before_it_costs_a_job() {
    let cluster = StandIn::new(&[("a", "h100")]).surveyed();
    cluster.kernel("saxpy", "cl");
    cluster.write("notes.toml", "mine = true");
    cluster.write("newer.json", r#"{"hwid_survey": 2}"#);
    let survey = std::fs::read_to_string(cluster.path("survey.json")).unwrap();
    cluster.write("edited.json", survey.replace("h100-sxm", "../up"));
    cluster.write("fleet-results/h100-sxm/mine.txt", "");
    for (arguments, words) in [
        ("survey --on slurm --image ubuntu", "are for --on kubernetes"),
        ("survey --on kubernetes --image ubuntu", "kubectl is not installed"),
        ("survey --on slurm --output notes.toml", "is no survey"),
        ("survey --on slurm --send-hwid notes.toml", "no program for Linux"),
        ("survey --on slurm --exclude a", "every node with a GPU is excluded"),
        ("tune absent.toml --on slurm --output b.toml", "absent.toml"),
        ("tune saxpy-cl.toml --on slurm --output notes.toml", "is no whole bundle"),
        ("tune saxpy-cl.toml --on slurm --output no/b.toml", "does not exist"),
        ("run --on slurm --send absent -- true", "absent"),
        ("run --on slurm --fetch ../x -- true", "not under the working folder"),
        ("run --on slurm --survey newer.json -- true", "version 2"),
        ("run --on slurm --survey edited.json -- true", "is no model"),
        ("run --on slurm --survey survey.json -- true", "is not from an earlier run"),
        ("run --on kubernetes --image x --survey survey.json -- true", "the survey is of slurm"),
    ] {
        cluster.refuses(&format!("fleet {arguments}"), &[words]);
    }
    assert!(cluster.take_jobs().is_empty());
}

#[test]
fn a_survey_of_the_first_format_opens_whole() {
    let path = in_repository("tests/fixtures/formats/v1-survey/survey.json");
    let saved: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let survey = gpu_fleet::Survey::load(path).unwrap();
    assert_eq!((survey.kinds.len(), survey.broken.len(), json!(survey)), (3, 1, saved));
}
