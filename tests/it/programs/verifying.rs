//! A program's output file.

use std::fs;

use super::{TOOK, assert_trial, names_in, program, tune};
use crate::support::Scratch;

/// The script gets `X` and the output's path. All configurations share one build.
fn writing(script: &str, file: &str, more: &str) -> Scratch {
    let keys = format!(
        "build = ['touch', '{{dir}}/built']\ncommand = ['sh', 'run.sh', '{{X}}', '{file}', '{{dir}}']
        output = {{ file = '{file}'{more} }}\n{TOOK}
        default = {{ X = 9 }}\nparams = {{ X = [9, 1, 2, 3, 4] }}"
    );
    program(&format!("{script}\necho \"took $1 ms\""), &keys)
}

/// That of two numbers.
fn npy_header(kind: &str) -> Vec<u8> {
    let fields = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': (2,), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:117}\n").as_bytes()].concat()
}

#[test]
fn a_numpy_file_of_another_type_is_refused() {
    let scratch = writing(r#"cat ../y > "$2""#, "{dir}/y", ", type = 'f32'");
    scratch.write("y", [npy_header("<f8"), [0.1, 0.3].map(f64::to_le_bytes).concat()].concat());
    scratch.refuses("tune p/p.toml", &["it holds f64, but the `type` of `output` is f32"]);
}

#[test]
fn neither_an_earlier_run_s_file_nor_the_user_s_passes_for_a_new_one() {
    let script = r#"case $1 in 1) ;; 2) echo wrong > "$2";; 3) printf r 1<> "$2";; *) echo right > "$2";; esac"#;
    for file in ["{dir}/y.bin", "y.bin"] {
        let scratch = writing(script, file, "");
        scratch.write("p/y.bin", "right\n");
        let answer = tune(&scratch);
        assert!(answer["params"]["X"] == 4 && answer["verified"] == true, "{answer}");
        assert_trial(&answer, 1, "failed", &["did not write", "y.bin"]);
        assert_trial(&answer, 2, "wrong-result", &["byte by byte"]);
        assert_trial(&answer, 3, "wrong-result", &["it has 1 bytes, not 6"]);
        assert_eq!(names_in(&scratch, "p"), ["p.toml", "run.sh", "y.bin"]);
        assert_eq!(fs::read(scratch.path("p/y.bin")).unwrap(), b"right\n");
    }
}

#[test]
fn floats_match_within_a_tolerance_with_or_without_a_numpy_header() {
    let npy = npy_header("<f4");
    for (more, header, winner) in
        [("", &[][..], 9), (", type = 'f32'", &[], 3), (", type = 'f32', rtol = 0.02", &npy, 2)]
    {
        let scratch = writing(r#"cat ../$1 > "$2""#, "{dir}/y", more);
        for (x, last) in [(9, 2.0), (1, f32::NAN), (2, 2.02), (3, 2.000001), (4, 3.0)] {
            scratch.write(
                &x.to_string(),
                [header, &[1.0, last].map(f32::to_le_bytes).concat()].concat(),
            );
        }
        assert_eq!(tune(&scratch)["params"]["X"], winner, "{more}");
    }
}

#[test]
fn an_output_that_proves_nothing_is_refused() {
    for (script, cause) in [
        (r#": > "$2""#, "is empty"),
        (r#"head -c 8 /dev/zero > "$2""#, "all zeros"),
        (r#"printf '\377\377\377\377' > "$2""#, "NaN"),
        (r#"printf 12345 > "$2""#, "no array of f32"),
        (r#"echo abc >> "$LOG"; cat "$LOG" > "$2""#, "disagrees with itself"),
        (r#"mkfifo "$2""#, "did not write"),
    ] {
        writing(script, "{dir}/y", ", type = 'f32'").refuses("tune p/p.toml", &[cause]);
    }
}

#[test]
fn one_that_is_wrong_in_a_single_run_does_not_win() {
    let script = r#"echo right > "$2"; if [ $1 = 1 ]; then
        echo >> "$LOG"; [ $(wc -l < "$LOG") = 4 ] && echo wrong > "$2"; fi"#;
    let answer = tune(&writing(script, "{dir}/y", ""));
    assert_eq!(answer["params"]["X"], 2);
    assert_trial(&answer, 1, "wrong-result", &[]);
}
