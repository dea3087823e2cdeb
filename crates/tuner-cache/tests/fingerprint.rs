//! What changes a fingerprint and a key, and what never does.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use tuner_cache::internal;
use tuner_cache::{Program, StaticProgramShape, TunerProgramKey};

fn wgsl(source: &str) -> String {
    Program::wgsl(source, "main").fingerprint().to_string()
}

fn opencl(source: &str) -> String {
    Program::opencl(source, "main").fingerprint().to_string()
}

#[test]
fn known_answers() {
    let shader = "var<private> a: array<vec2<f32>>; fn main() { let b = 1.5e-3 >> 0xe-1; }";
    assert_eq!(wgsl(shader), "e875346ab6d6027c8c2f70997708f21f876df8e46ee52dd5f449eb369ea7d42a");
    let program = Program::opencl("#define F(x) x\nkernel void k() { F(\"a\"); }", "k")
        .with_constant("N", 4)
        .with_build_options("-cl-mad-enable");
    assert_eq!(
        program.fingerprint().to_string(),
        "df8a3b705853bdcca6c3e5f671d4febaf7026bae23dd1984be8d13e8c8dd96ad"
    );
    let shape = StaticProgramShape::new([1024, 2, 1]);
    let key = |shape| TunerProgramKey::from_program(&program, shape).to_string();
    assert_eq!(key(shape), "v1-df8a3b705853bdcc8d15e4082c7c803b52e2b30a22ad637708ad64e43831d496");
    assert_eq!(
        key(shape.with_buffer_bytes(4096)),
        "v1-df8a3b705853bdcc87de8737e9e73537099af51a329ff712030efcab70fa6880"
    );
}

#[test]
fn layout_that_means_something_counts() {
    for (a, b) in [
        ("a - -b", "a --b"),
        ("a >> b", "a > > b"),
        ("1e-3", "1e - 3"),
        ("a b", "ab"),
        ("a", "a /* b"),
    ] {
        assert_ne!(wgsl(a), wgsl(b), "{a}");
        assert_ne!(opencl(a), opencl(b), "{a}");
    }
    for (a, b) in [
        ("#define F(x) x", "#define F (x) x"),
        ("#define F(x) x", "#define F/**/(x) x"),
        ("#define A 1\nb", "#define A 1 b"),
        ("a\n#define B", "a #define B"),
        (r#"f("a b")"#, r#"f("a  b")"#),
        (r#"f("/* a */")"#, r#"f("/* b */")"#),
        (r#"f("\"// a")"#, r#"f("\"// b")"#),
        ("'\"' \"a b\"", "'\"' \"a  b\""),
        ("#include <a//b>", "#include <a//c>"),
        ("/* /* */ a /* */", "/* /* */ b /* */"),
    ] {
        assert_ne!(opencl(a), opencl(b), "{a}");
    }
}

#[test]
fn layout_that_means_nothing_does_not() {
    for (a, b) in [
        ("a /* x /* y */ z */ b", "a b"),
        ("array<vec2<f32>>", "array< vec2<f32> >"),
        ("let a: vec2<f32>= b;", "let a: vec2<f32> = b;"),
        ("0xe-1", "0xe - 1"),
        ("\u{feff}a // b\r\nc", "a c"),
    ] {
        assert_eq!(wgsl(a), wgsl(b), "{a}");
    }
    for (a, b) in [
        ("#define A \\\r\n 1", "  #  define A 1 // one\n\n"),
        ("#define A /* \n */ 1", "#define A 1"),
        ("#define F/**/(x)", "#define F (x)"),
        ("a // b \\\n c\nd", "a d"),
    ] {
        assert_eq!(opencl(a), opencl(b), "{a}");
    }
}

#[test]
fn entry_constants_options_and_language_count_but_not_the_name() {
    let base = || Program::opencl("a", "k");
    let different = [
        base(),
        Program::opencl("a", "j"),
        Program::wgsl("a", "k"),
        Program::opaque("a", "k"),
        base().with_constant("N", 1),
        base().with_constant("N", 2),
        base().with_build_options("N 1"),
        base().with_build_options("-DS=\"a b\""),
        base().with_build_options("-DS=\"a  b\""),
    ];
    let fingerprints: std::collections::HashSet<_> =
        different.iter().map(Program::fingerprint).collect();
    assert_eq!(fingerprints.len(), different.len());
    let a = base().with_constant("A", 1).with_constant("B", 2).with_build_options("-a -b");
    let b = base()
        .with_constant("B", 2)
        .with_constant("A", 1)
        .with_build_options(" -a  -b")
        .with_name("x");
    assert_eq!(a.fingerprint(), b.fingerprint());
}

#[test]
fn included_files_count_at_any_depth() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("lib")).unwrap();
    std::fs::write(dir.path().join("lib/a.h"), "#include \"b.h\"").unwrap();
    let inlined = |source: &str, header: &str| {
        std::fs::write(dir.path().join("lib/b.h"), header).unwrap();
        tuner_cache::inline_includes(source, "k.cl", &[dir.path()])
    };
    let with_header = |header| opencl(&inlined("#include <lib/a.h>", header).unwrap());
    assert_eq!(with_header("int a;"), opencl("int a;"));
    assert_eq!(
        with_header("#pragma once\nint a;"),
        with_header("\n#pragma once // same\n\nint a;")
    );
    assert_ne!(with_header("int a;"), with_header("int b;"));
    assert!(inlined("#include HEADER", "").unwrap_err().to_string().contains("HEADER"));
    let source = "a \\\nb\n/*\n#include \"lib/b.h\"\n*/\n#include \"absent.h\"\nc";
    let ending = "#include \"lib/b.h\"\n*/\n#error cannot find the header \"absent.h\"\n#line 7 \"k.cl\"\nc\n";
    assert!(inlined(source, "int a;").unwrap().ends_with(ending));
}

fn tokens() -> impl Strategy<Value = Vec<&'static str>> {
    let all = "a b ab é 1 1u 2.5e-3 - -- -= -> + ++ * / < << <= > = == & && ( ) { } ; . ,";
    prop::collection::vec(select(all.split(' ').collect::<Vec<_>>()), 1..30)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn layout_and_comments_never_change_a_fingerprint(
        tokens in tokens(),
        gaps in prop::collection::vec(select(&[" ", "\t\n", "\r\n", " /* * é */", " // \"x\n"][..]), 30),
    ) {
        let spaced: String = tokens.iter().zip(gaps).flat_map(|(&token, gap)| [token, gap]).collect();
        prop_assert_eq!(wgsl(&spaced), wgsl(&tokens.join(" ")));
        prop_assert_eq!(opencl(&spaced), opencl(&tokens.join(" ")));
    }

    #[test]
    fn a_changed_token_always_does(before in tokens(), replacement in tokens(), at: Index) {
        let mut after = before.clone();
        let at = at.index(before.len());
        after.splice(at..=at, replacement.into_iter().take(2));
        prop_assume!(after != before);
        prop_assert_ne!(wgsl(&before.join(" ")), wgsl(&after.join(" ")));
        prop_assert_ne!(opencl(&before.join(" ")), opencl(&after.join(" ")));
    }

    #[test]
    fn any_text_has_a_fingerprint(text in r#"([/*\\"'<>#\n ]|define|include|(?s:.)){0,40}"#) {
        prop_assert_ne!(wgsl(&text), opencl(&text));
    }
}

fn cuda(source: &str) -> String {
    Program::cuda(source, "k<float>").fingerprint().to_string()
}

#[test]
fn cuda_has_a_fingerprint_of_its_own() {
    let source = "__global__ void k() { a::f(1'000, R\"x(\")\")x\"); }";
    assert_eq!(cuda(source), "42bf6e3e0015b6a9b963894004ab1834ccac235269168f42c31b30d475a8f34c");
    assert_eq!(Program::cuda(source, "k< float >").fingerprint().to_string(), cuda(source));
    assert_ne!(Program::cuda("a", "main").fingerprint().to_string(), opencl("a"));
}

#[test]
fn raw_strings_and_digit_separators_hide_no_code_and_no_comment() {
    for (a, b) in [
        ("R\"(\" /* a */)\"", "R\"(\" /* b */)\""),
        ("R\"(\n// a\n)\"", "R\"(\n// b\n)\""),
        ("u8R\"end()\" // a)end\"", "u8R\"end()\" // b)end\""),
        ("R\"(\n a)\"", "R\"(\n  a)\""),
        ("R\"(a\\\nb)\"", "R\"(ab)\""),
        ("R\"(\n#line 1\n)\"", "R\"(\n#line 2\n)\""),
        ("R\"(\" /*)\"; a; R\"(*/)\"", "R\"(\" /*)\"; b; R\"(*/)\""),
        ("n = 1'0; c = '\"'; s = \"// a\";", "n = 1'0; c = '\"'; s = \"// b\";"),
        ("a ? b : ::c", "a ? b :: : c"),
    ] {
        assert_ne!(cuda(a), cuda(b), "{a}");
    }
    for (a, b) in [
        ("n = 1'000; // a", "n = 1'000;"),
        ("n = 0xff'ff /* it's */ + 1", "n = 0xff'ff+1"),
        ("// R\"(\na  b", "a b"),
        ("FOR\"(\" // a", "FOR\"(\""),
        ("R\"(a\r\nb)\"  c", "R\"(a\nb)\" c"),
    ] {
        assert_eq!(cuda(a), cuda(b), "{a}");
    }
}

#[test]
fn cuda_kernels_are_found_among_their_attributes() {
    let source = "extern \"C\" __global__ void plain(int *y);
        template <int N> __global__ void __launch_bounds__(f(N), 2) bounded(float *y) {}
        __global__ static __attribute__((used)) void plain(int *y) { __device__ int no(); }
        namespace a::b { namespace { extern \"C\" { __global__ void inner() {} } } }
        const char *text = R\"(\n__global__ void quoted() {})\";";
    assert_eq!(internal::cuda_entries(source), ["plain", "bounded", "a::b::inner"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_text_makes_the_cuda_lexer_panic_or_depend_on_line_ends(source in "[Ru8\"'()\\\\\n/*1é# x]{0,40}") {
        prop_assert_eq!(cuda(&source), cuda(&source.replace('\n', "\r\n")));
    }
}
