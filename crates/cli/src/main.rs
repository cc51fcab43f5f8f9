//! The `episcope` program: the page's engine, from a terminal.

mod answer_flags;
mod arguments;
mod destination;
mod eval;
mod eval_files;
mod evaluator;
mod examine;
mod inputs;
mod inspect;
mod merge;
mod output;
mod pool;
mod portrait;
mod questions;
mod relative;
mod show;
mod suite;
mod trials;
mod walk;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command};

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Portrait(arguments) => portrait::run(&arguments),
        Command::Inspect { paths, json, save, horizon, mut scoring, reading, curves } => {
            scoring.flags.answers.set("horizon", horizon.map(|steps| steps.to_string()));
            inspect::run(&paths, json, save.as_deref(), &scoring.flags.answers, &reading, &curves)
        }
        Command::Show { target, json } => show::run(&target, json),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Stats { paths, json, decimal_mark, suite } => {
            suite::of_tables(&paths, json, decimal_mark, &suite)
        }
        Command::Examine(arguments) => examine::run(&arguments),
        Command::Tasks(arguments) => examine::tasks(&arguments),
        Command::Envs => output::print_environments().map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        let is_closed_pipe = error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
        if !is_closed_pipe {
            eprintln!("error: {error:#}");
        }
        ExitCode::FAILURE
    })
}
