//! What the tokens of a kernel's source tell without a compiler.

use crate::keys::lex;
use crate::keys::lex::c::Dialect;

/// The tokens of WGSL source, as slices of it. Comments and white space are none.
pub fn wgsl_tokens(source: &str) -> Vec<&str> {
    lex::wgsl::tokens(source)
}

/// The preprocessing tokens of OpenCL C source. A line break stands on each side of a directive.
pub fn opencl_tokens(source: &str) -> Vec<String> {
    with_c_tokens(source, Dialect::OpenCL, owned)
}

/// Like [`opencl_tokens`], for CUDA C++.
pub fn cuda_tokens(source: &str) -> Vec<String> {
    with_c_tokens(source, Dialect::Cuda, owned)
}

/// The names of the compute entry points that WGSL source declares.
pub fn wgsl_entries(source: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut is_compute = false;
    for pair in wgsl_tokens(source).windows(2) {
        if pair == ["@", "compute"] {
            is_compute = true;
        } else if is_compute && pair[0] == "fn" {
            names.push(pair[1].into());
            is_compute = false;
        }
    }
    names
}

/// The names of the kernels that OpenCL C source declares.
pub fn opencl_entries(source: &str) -> Vec<String> {
    with_c_tokens(source, Dialect::OpenCL, lex::c::kernel_names)
}

/// The names of the `__global__` functions that CUDA C++ source declares, with their namespaces but
/// without template arguments.
pub fn cuda_entries(source: &str) -> Vec<String> {
    with_c_tokens(source, Dialect::Cuda, lex::cpp::kernel_names)
}

pub(super) fn with_c_tokens<T>(
    source: &str,
    dialect: Dialect,
    work: impl FnOnce(&[&str]) -> T,
) -> T {
    work(&lex::c::tokens(&lex::c::join_lines(source, dialect), dialect))
}

fn owned(tokens: &[&str]) -> Vec<String> {
    tokens.iter().map(|&token| token.into()).collect()
}
