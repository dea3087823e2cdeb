//! The Rust that the user docs of commit b61dd3c show, which must keep compiling and behaving.
//!
//! Never edit these programs to suit a change. Those that assert something and need no device are
//! run, and the others are only compiled.
#![allow(dead_code, unused_must_use, unused_variables, clippy::print_stdout, clippy::print_stderr)]

mod build_script;
mod ci_checks;
mod crate_readmes;
mod front_pages;
mod pages;
mod readme;
mod tutorial;

use hwid_core::WorkgroupSize;

// What the programs take for granted. These texts stand for the files that they include.
type Outcome = Result<(), Box<dyn std::error::Error>>;
const SHADER: &str = "";
const SOURCE: &str = "";
const SPEC: &str = "";
const BUNDLE: &str = "";
const DEFAULT: WorkgroupSize = WorkgroupSize::new([64, 1, 1]).unwrap();
