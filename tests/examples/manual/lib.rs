//! The blocks of Rust in the manual that belong to no other example. They are only compiled, and a
//! test checks that the manual shows them as they are here.
#![allow(dead_code, unused_variables, clippy::print_stdout)]

mod changelog;
mod crates;
mod given;
mod pages;
