//! The `hwid` command: arguments, child processes and printing. The logic is in the libraries.

mod args;
mod commands;
mod devices;
mod output;
mod render;
mod worker;

use std::process::ExitCode;

use args::{Cli, Command};
use output::{Exit, Output};

fn main() -> ExitCode {
    let cli = Cli::read();
    let output = Output::new(&cli.global);
    let result = match (&cli.command, cli.command.worker_timeout().filter(|_| !cli.global.worker)) {
        (Command::Tune(args), Some(timeout)) => {
            commands::tune::supervise(args, &cli.global, timeout, output)
        }
        (_, Some(timeout)) => {
            worker::supervise(&cli.global, &[], timeout, output).map(|(exit, _)| exit)
        }
        (_, None) => commands::run(&cli, output),
    };
    output.finish(result.unwrap_or_else(|error| {
        output.note(&format!("error: {error:#}"));
        Exit::Error
    }))
}
