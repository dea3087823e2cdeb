// The binary has the arguments and the printing. The logic is in the libraries.
#![doc = include_str!("../README.md")]

mod args;
mod commands;
mod devices;
mod files;
mod notes;
mod output;
mod probing;
mod progress;
mod render;
mod signals;
mod vulkan;

use std::process::ExitCode;

use args::Cli;
use output::{Exit, Output};

fn main() -> ExitCode {
    if hwid_process::worker::is_child() {
        // The parent passes these warnings on under --verbose.
        env_logger::Builder::new().filter_level(log::LevelFilter::Warn).init();
        tuner_spec::serve_if_worker();
        commands::drivers::serve_if_child();
        return ExitCode::from(Exit::Error as u8);
    }
    let cli = Cli::read();
    let output = Output::new(&cli.global);
    let exit = commands::run(&cli, output).unwrap_or_else(|error| {
        output.error("", &error);
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
