//! The page, from synthetic searches whose truth is known.

use serde_json::{Value, json};
use tuner_report::{Page, Report, importance};

/// A search that tried these parameters. `time` gives each one's microseconds, or else it fails.
fn search(tried: &[Value], mut time: impl FnMut(&Value) -> Option<f64>) -> Report {
    let trial = |params: &Value| {
        let median = time(params).map(|time| (time * 1e3) as u64);
        json!({
            "params": params, "median_ns": median, "spread_ns": 10, "samples": 8, "verified": true,
            "reused": false, "status": if median.is_some() { "ok" } else { "failed" },
            "detail": median.is_none().then(|| format!("it fails with {params}")),
        })
    };
    let trials: Vec<_> = tried.iter().map(trial).collect();
    let report = json!({
        "spec": "k.toml", "device": "GPU", "params": tried[0], "problem": { "n": 8 }, "from": "measured",
        "median_ns": trials[0]["median_ns"], "launches": 1, "timer": "device", "verified": true,
        "provisional": false, "under_load": false, "candidates": trials, "trials": trials,
    });
    serde_json::from_value(report).unwrap()
}

fn html(reports: impl IntoIterator<Item = Report>) -> String {
    let mut page = Page::new();
    reports.into_iter().for_each(|report| page.add(report));
    page.to_html()
}

fn number(params: &Value, name: &str) -> f64 {
    params[name].as_f64().unwrap()
}

#[test]
fn a_parameter_gets_no_credit_for_being_tried_together_with_one_that_matters() {
    let mut random = fastrand::Rng::with_seed(1);
    let tried: Vec<_> = (0..120)
        .map(|_| {
            let much = random.u32(1..=4);
            let along = if random.f64() < 0.6 { much } else { random.u32(1..=4) };
            json!({ "MUCH": much, "ALONG": along, "LITTLE": random.u32(1..=4), "NOT": random.u32(1..=20) })
        })
        .collect();
    let time = |params: &Value| {
        Some(
            2f64.powf(number(params, "MUCH") + number(params, "LITTLE") / 3.0 + random.f64() / 5.0),
        )
    };
    let shares = importance(&search(&tried, time));
    assert_eq!([&shares[0].0, &shares[1].0], ["MUCH", "LITTLE"], "{shares:?}");
    assert!(shares[0].1 > 0.4 && shares[1].1 > 0.04 && shares[2].1 < 0.005, "{shares:?}");
}

#[test]
fn a_parameter_whose_best_value_depends_on_another_matters_in_a_space_that_was_tried_in_full() {
    let tried: Vec<_> =
        (0..18).map(|at| json!({ "TILE": at % 3, "KIND": at / 3 % 3, "NOT": at / 9 })).collect();
    let mut report =
        search(&tried, |params| Some(if params["TILE"] == params["KIND"] { 1.0 } else { 2.0 }));
    report.space = Some(18);
    let shares = importance(&report);
    assert!(shares[..2].iter().all(|(_, share)| (share - 0.5).abs() < 0.01), "{shares:?}");
    assert_eq!(shares[2], ("NOT".into(), 0.0));
}

#[test]
fn too_few_trials_rank_nothing() {
    let tried = [json!({ "A": 1, "B": 1, "C": 1 }), json!({ "A": 2, "B": 2, "C": 2 })];
    let report = search(&tried, |params| Some(number(params, "A")));
    assert_eq!(importance(&report), []);
    assert!(html([report]).contains("too few trials"));
}

#[test]
fn every_chart_is_drawn_and_names_stay_text() {
    const NAME: &str = "</text></svg><script>alert(1)</script>\u{1b}\"&";
    let tried: Vec<_> = (0..12)
        .map(|at| json!({ NAME: at % 4 + 1, "KIND": format!("<img src=x>{}", at / 4) }))
        .collect();
    let at_problem = |(n, other): (u32, &str)| {
        let mut report =
            search(&tried, |params| Some(number(params, NAME)).filter(|&time| time < 4.0));
        (report.spec, report.device, report.notes) =
            (NAME.into(), Some(NAME.into()), vec![NAME.into()]);
        report.problem = serde_json::from_value(json!({ NAME: n, "other": other })).unwrap();
        report
    };
    let page = html([(8, NAME), (16, NAME), (64, NAME), (8, "b")].map(at_problem));
    for title in
        ["The sweep", "The search", "How much each", "The two that", "The finalists", "Failures by"]
    {
        assert!(page.contains(&format!("<h3>{title}")), "{title}");
    }
    assert_eq!(page.matches("<svg").count(), 1 + 4 * 5);
    for markup in ["<script", "<img", "\u{1b}", "could not be drawn", "NaN", "href", "url("] {
        assert!(!page.contains(markup), "{markup}");
    }
    assert!(page.contains("&lt;script&gt;alert(1)"));
}

#[test]
fn the_theme_has_every_colour_that_text_and_lines_are_drawn_in() {
    let tried = [1, 2, 3].map(|value| json!({ "A": value }));
    let page =
        html([search(&tried, |params| Some(number(params, "A")).filter(|&time| time < 3.0))]);
    let (style, body) = page.split_once("</style>").unwrap();
    for attribute in ["fill=\"#", "stroke=\"#"] {
        for (at, _) in body.match_indices(attribute) {
            let selector = format!("[{}]", &body[at..at + attribute.len() + 7]);
            assert!(style.contains(&selector), "{selector}");
        }
    }
}

#[test]
fn one_trial_or_equal_times_still_make_a_page() {
    for count in [1, 5] {
        let tried: Vec<_> = (0..count).map(|value| json!({ "A": value })).collect();
        let page = html([search(&tried, |_| Some(0.0))]);
        assert!(page.contains("The finalists") && !page.contains("NaN"));
    }
}

#[test]
fn no_parameter_is_cut_off_however_many_there_are() {
    let with_all_at = |value: u32| {
        Value::Object((10..30).map(|at| (format!("PARAMETER_{at}"), json!(value))).collect())
    };
    let page = html([search(&[with_all_at(1), with_all_at(2)], |_| Some(1.0))]);
    let in_full: Vec<_> = (10..30).map(|at| format!("PARAMETER_{at}=2")).collect();
    assert!(page.contains(&in_full.join(" ")) && !page.contains('…'), "{page}");
}

#[test]
fn a_gain_that_is_very_uncertain_is_a_range() {
    let mut report = search(&[json!({ "A": 1 })], |_| Some(1.0));
    let gain = json!({ "over_params": {}, "speedup": 4.0, "uncertainty": 2.0, "is_real": true });
    report.gain = serde_json::from_value(gain).unwrap();
    assert!(html([report]).contains("2.4× to 6.6×"));
}
