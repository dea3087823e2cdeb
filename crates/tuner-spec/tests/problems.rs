//! The problems of a sweep, as a spec gives them and as a caller asks for them.

use tuner_spec::Sweep;
use tuner_spec::tuner::Params;

fn sweep(problem: &str) -> Result<Sweep, String> {
    let text = format!("problem = {problem}\nparams = {{ A = [1] }}");
    Sweep::parse(&text, "k.toml", &[]).map_err(|error| error.to_string())
}

fn problems(sweep: &Sweep) -> String {
    sweep.problems().iter().map(Params::to_string).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_range_has_its_ends_and_powers_of_two_between_them() {
    for (range, points) in [
        ("from = 1, to = 4096", "m=1, m=4, m=16, m=64, m=256, m=1024, m=4096"),
        ("from = 100, to = 1000", "m=100, m=256, m=1000"),
        ("from = 100, to = 120", "m=100, m=120"),
        ("from = 7, to = 7", "m=7"),
    ] {
        assert_eq!(problems(&sweep(&format!("{{ m = {{ {range} }} }}")).unwrap()), points);
    }
    let widest = format!("{{ from = 1, to = {} }}", i64::MAX);
    assert_eq!(sweep(&format!("{{ m = {widest}, n = {widest} }}")).unwrap().problems().len(), 16);
}

#[test]
fn shapes_are_not_combined_and_vary_only_what_differs() {
    let shapes = sweep("[{ m = 1, k = 8, n = 4 }, { m = 512, k = 2, n = 4 }]").unwrap();
    assert_eq!(problems(&shapes), "k=8 m=1 n=4, k=2 m=512 n=4");
    assert_eq!(shapes.swept(), ["m", "k"]);
}

#[test]
fn a_problem_that_is_written_wrongly_is_named() {
    for (problem, words) in [
        ("{ m = { from = 0, to = 8 } }", "column 17: the range of `m`"),
        ("{ m = { from = 9, to = 8 } }", "the range of `m`"),
        ("{ m = { from = 1, to = 8, by = 2 } }", "the range of `m`"),
        ("[]", "must list 1 to 1000 problems"),
        ("[{ m = 1 }, { k = 1 }]", "each problem needs the first's figures: m"),
        ("[{ m = 1 }, { m = 1 }]", "lists m=1 twice"),
        ("[{ m = [1, 2] }]", "`m` of a listed problem"),
        ("4", "a table of figures, or a list"),
    ] {
        let error = sweep(problem).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_problem_that_is_asked_for_is_completed_or_refused() {
    let ask = |asked: Params| {
        let sweep = sweep("{ m = [1, 8], pad = 0, scale = 0.5 }").unwrap().with_problems(&[asked]);
        sweep.map_or_else(|error| error.to_string(), |sweep| problems(&sweep))
    };
    let m = |value: i64| Params::new().with("m", value);
    assert_eq!(ask(m(3).with("scale", 2).with("pad", -1)), "m=3 pad=-1 scale=2.0");
    assert_eq!(ask(m(0)), "k.toml: `m` must be a whole number above 0, and not 0");
    assert_eq!(ask(m(3).with("pad", "x")), "k.toml: `pad` must be a whole number, and not x");
    assert_eq!(ask(Params::new()), "k.toml: the problem needs a value for `m`");
    assert_eq!(ask(m(3).with("q", 1)), "k.toml: its [problem] has no `q`; it has: m, pad, scale");
}

#[test]
fn a_data_file_follows_the_problem() {
    let text = "source = 'k.cl'\nsize = ['n']\nproblem = { n = [2, 4] }
        arg = [{ type = 'u8', file = 'x_{n}.bin', expect = 'y_{n}.bin' }]";
    let sweep = Sweep::parse(text, "k.toml", &[("k.cl", "kernel void k(global uchar *x) {}")]);
    let files = sweep.unwrap().files().unwrap();
    let names: Vec<_> = files.iter().map(|file| file.to_str().unwrap()).collect();
    assert_eq!(names, ["x_2.bin", "x_4.bin", "y_2.bin", "y_4.bin"]);
}
