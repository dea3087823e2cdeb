//! Whatever decides which text is compiled is in the text that is hashed.

use tuner_cache::internal;
use tuner_cache::{CacheError, Program, inline_includes};

fn inline(source: &str, headers: &[(String, String)]) -> Result<String, CacheError> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("lib")).unwrap();
    for (name, text) in headers {
        std::fs::write(dir.path().join(name), text).unwrap();
    }
    inline_includes(source, "k.cl", &[dir.path()])
}

fn header(name: &str, text: &str) -> (String, String) {
    (name.into(), text.into())
}

/// Headers `h1.h` to `h30.h`, each of which includes all before it. `wrap` adds a guard.
fn diamond(wrap: impl Fn(usize, &str) -> String) -> Vec<(String, String)> {
    let one = |number| {
        let includes: String =
            (1..number).map(|each| format!("#include \"h{each}.h\"\n")).collect();
        (format!("h{number}.h"), wrap(number, &format!("{includes}int in_{number};\n")))
    };
    (1..=30).map(one).collect()
}

fn guard(number: usize, body: &str) -> String {
    format!("// A header.\n#ifndef H{number}\n#define H{number}\n{body}#endif // H{number}\n")
}

#[test]
fn has_include_is_answered_from_the_folders_of_the_headers() {
    let headers = [header("lib/a.h", "#if __has_include(\"b.h\")\n#endif"), header("lib/b.h", "")];
    for (source, expected) in [
        ("#if __has_include(<lib/a.h>) && !__has_include(\"a.h\")", "#if 1 && !0"),
        ("#define HAS(x) __has_include ( \"lib/b.h\" ) // yes\nint a;", "#define HAS(x) 1\nint a;"),
        (
            "#elif defined(__has_include) && __has_include(<c.h>)",
            "#elif defined(__has_include) && 0",
        ),
        ("#define __has_include(x) 0", "#define __has_include(x) 0"),
        ("#include <lib/a.h>", "#if 1\n#endif"),
    ] {
        let inlined = inline(source, &headers).unwrap();
        assert_eq!(
            internal::opencl_tokens(&inlined),
            internal::opencl_tokens(expected),
            "{source}"
        );
    }
}

#[test]
fn a_way_to_a_header_that_cannot_be_followed_is_refused() {
    for source in [
        "#if __has_include(HEADER)",
        "#if __has_include_next(<a.h>)",
        "#define HAS __has_include",
        "%:include \"a.h\"",
        "??=include \"a.h\"",
        "#embed \"a.h\"",
    ] {
        let error = inline(source, &[header("a.h", "")]).unwrap_err().to_string();
        assert!(error.contains(source), "{error}");
    }
}

#[test]
fn guarded_headers_that_include_each_other_count_once() {
    let guards: [fn(usize, &str) -> String; 3] = [
        guard,
        |number, body| format!("#if !defined(H{number})\n#define H{number} 1\n{body}#endif"),
        |_, body| format!("#pragma once\n{body}"),
    ];
    for wrap in guards {
        let inlined = inline("#include \"h30.h\"", &diamond(wrap)).unwrap();
        assert!((1..=30).all(|number| inlined.matches(&format!("in_{number};")).count() == 1));
    }
}

#[test]
fn a_header_comes_again_where_its_guard_may_not_be_defined() {
    for first in ["#if FAST\n#include \"h1.h\"\n#endif", "#include \"h1.h\"\n#undef H1"] {
        let inlined = inline(&format!("{first}\n#include \"h30.h\""), &diamond(guard)).unwrap();
        assert_eq!(inlined.matches("in_1;").count(), 2, "{first}");
    }
}

#[test]
fn a_source_that_repeats_a_header_keeps_the_key_of_its_whole_text() {
    let header = guard(1, "int a;\n");
    let inlined = inline("#include <h.h>\n#include <h.h>", &[("h.h".into(), header.clone())]);
    assert_eq!(Program::opencl(&inlined.unwrap(), "k"), Program::opencl(&header.repeat(2), "k"));
}

#[test]
fn unguarded_headers_that_multiply_are_refused() {
    let almost_guarded = |number, body: &str| guard(number, body) + "int outside;";
    let error = inline("#include \"h30.h\"", &diamond(almost_guarded)).unwrap_err();
    assert!(error.to_string().contains("too deep or too large"), "{error}");
}

#[test]
fn in_cuda_a_header_that_is_not_the_users_is_left_for_the_compiler() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("own.cuh"), "int own;").unwrap();
    let quoted = "R\"(\n#include \"own.cuh\" \\\n)\"";
    let source = format!(
        "#include <own.cuh>\n#if __has_include(\"cuda_fp8.h\")\n#include \"cuda_fp8.h\"\n#endif\n{quoted}"
    );
    let text = tuner_cache::inline_cuda_includes(&source, "k.cu", &[dir.path()]).unwrap();
    assert_eq!(text.matches("int own;").count(), 1);
    for kept in ["__has_include(<cuda_fp8.h>)", "#include <cuda_fp8.h>", quoted] {
        assert!(text.contains(kept), "{kept}: {text}");
    }
}

fn key_of(source: &str, headers: &[(String, String)]) -> Program {
    Program::opencl(&inline(source, headers).unwrap(), "k")
}

#[test]
fn an_include_that_is_split_over_lines_is_read_as_a_compiler_reads_it() {
    let headers = [header("a.h", "int a;")];
    for source in [
        "#inc\\\nlude \"a.h\"",
        "#inc\\ \t\r\nlude \"a.h\"",
        "#inc??/\nlude \"a.h\"",
        "# \\ \ninclude \\ \n\"a.h\"",
        "#/*\n*/include \"a.h\"",
        "#include \"a.h\"\n// no more \\ \n#include \"a.h\"",
    ] {
        assert_eq!(key_of(source, &headers), Program::opencl("int a;", "k"), "{source}");
    }
    let elsewhere = "#define A \\ \n 1\n";
    assert_eq!(key_of(elsewhere, &[]), Program::opencl(elsewhere, "k"));
}

#[test]
fn a_header_that_includes_itself_is_read_again_unless_its_guard_is_defined() {
    let twice =
        |inner: &str| format!("#ifndef AGAIN\n#define AGAIN\n{inner}\n#else\nint a;\n#endif");
    let headers = [header("h.h", &twice("#include \"h.h\""))];
    assert_eq!(key_of("#include <h.h>", &headers), Program::opencl(&twice(&twice("")), "k"));
    let inlined = inline("#include <h.h>", &headers).unwrap();
    assert_eq!(inlined.matches("includes itself more than once").count(), 1);

    let guarded = |inner: &str| format!("#ifndef H\ntypedef int a;\n#define H\n{inner}\n#endif");
    let headers = [header("h.h", &guarded("#include \"h.h\""))];
    assert_eq!(key_of("#include <h.h>", &headers), Program::opencl(&guarded(""), "k"));

    // The source is a first pass of its own file.
    let source = twice("#include \"k.cl\"");
    let key = key_of(&source, &[header("k.cl", &source)]);
    assert_eq!(key, Program::opencl(&twice(&twice("")), "k"));
}

#[test]
fn headers_count_towards_the_limit_before_their_text_is_reached() {
    let padding = format!("//{}", "x".repeat(9 << 20));
    let headers = [header("a.h", &format!("#include <b.h>\n{padding}")), header("b.h", &padding)];
    let error = inline("#include <a.h>", &headers).unwrap_err().to_string();
    assert!(error.contains("past 16 MiB"), "{error}");
}
