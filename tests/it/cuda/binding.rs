//! The binding's declarations are those of NVIDIA's headers.

use std::fs;
use std::process::Command;

use workspace_tests::in_repository;

use super::packages;
use crate::support::Scratch;

/// A Rust type of the binding, as C++ spells it.
fn in_cpp(rust: &str) -> String {
    if let Some(pointee) = rust.strip_prefix("*mut ") {
        return format!("{}*", in_cpp(pointee));
    }
    if let Some(pointee) = rust.strip_prefix("*const ") {
        return format!("{} const*", in_cpp(pointee));
    }
    let known = [
        ("c_int", "int"),
        ("c_uint", "unsigned"),
        ("c_char", "char"),
        ("c_uchar", "unsigned char"),
        ("c_void", "void"),
        ("usize", "size_t"),
        ("u64", "uint64_t"),
        ("f32", "float"),
        ("[u8; 16]", "char[16]"),
        ("unsafe extern \"C\" fn(*mut c_void)", "void (*)(void*)"),
    ];
    known.iter().find(|(own, _)| *own == rust).map_or(rust, |(_, cpp)| cpp).into()
}

/// What a line of the binding claims, as a condition in C++.
fn claim(line: &str) -> Option<String> {
    let line = line.trim().strip_suffix(';')?;
    if let Some(function) = line.strip_prefix("fn ") {
        let (name, parameters) = function.strip_suffix(')')?.split_once('(')?;
        let result = if name.starts_with("nvrtc") { "nvrtcResult" } else { "CUresult" };
        let parameters: Vec<_> = parameters.split(", ").map(in_cpp).collect();
        return Some(format!(
            "std::is_same_v<decltype({name}), {result}({})>",
            parameters.join(", ")
        ));
    }
    if let Some(constant) = line.strip_prefix("pub(crate) const ") {
        return Some(format!(
            "{} == {}",
            constant.split_once(':')?.0,
            constant.split_once(" = ")?.1
        ));
    }
    let (name, rust) = line.strip_prefix("pub(crate) type ")?.split_once(" = ")?;
    let own = in_cpp(rust);
    Some(format!(
        "sizeof({name}) == sizeof({own}) && std::is_pointer_v<{name}> == std::is_pointer_v<{own}>"
    ))
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn every_function_constant_and_type_is_as_the_headers_have_it() {
    let binding = fs::read_to_string(in_repository("crates/hwid-cuda/src/sys.rs")).unwrap();
    let claims: Vec<_> = binding.lines().filter_map(claim).collect();
    let declared =
        [" fn cu", " fn nvrtc", ") const ", ") type "].map(|start| binding.matches(start).count());
    assert_eq!(claims.len(), declared.iter().sum::<usize>(), "a declaration is not on one line");

    // The header of CUDA 13 gives these names to later versions of the functions.
    let is_renamed = |claim: &&String| {
        claim.contains("(cuDeviceGetUuid)") || claim.contains("(cuEventElapsedTime)")
    };
    for (major, folders) in [(12, &["cuda_runtime", "cuda_nvrtc"][..]), (13, &["cu13"])] {
        let mut program =
            "#include <cuda.h>\n#include <nvrtc.h>\n#include <type_traits>\n".to_owned();
        for claim in claims.iter().filter(|claim| major == 12 || !is_renamed(claim)) {
            program += &format!("static_assert({claim});\n");
        }
        let scratch = Scratch::bare();
        scratch.write("claims.cpp", program);
        let mut compiler = Command::new("g++");
        compiler.args(["-std=c++17", "-fsyntax-only"]).arg(scratch.path("claims.cpp"));
        for folder in folders {
            compiler.arg("-I").arg(packages(major).join(format!("nvidia/{folder}/include")));
        }
        let output = compiler.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
