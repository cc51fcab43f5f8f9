//! The commands of `episcope`: a workspace, from a terminal or from the Python package.
#![warn(clippy::print_stderr, clippy::print_stdout)]

/// As `eprintln!`, which would panic if nobody reads what it says.
macro_rules! tell {
    ($($words:tt)*) => {{
        $crate::console::tell(format!($($words)*));
    }};
}

pub mod arguments;
mod check;
mod console;
mod destination;
pub mod embedded;
mod eval;
mod exact;
mod examine;
mod findings;
mod gpu;
mod inputs;
mod inspect;
mod output;
mod portrait;
mod questions;
mod report;
mod robot;
mod show;
mod stress;
mod suite;
mod walk;

use std::ffi::OsString;
use std::rc::Rc;

use anyhow::Result;
use episcope_native::Native;
use episcope_workspace::Workspace;
use signal_hook::consts::SIGINT;

use crate::arguments::Arguments;

/// Runs the command in `words`, which lack the program's name, and gives its exit status.
pub async fn run_in_terminal(words: Vec<OsString>, mut host: Native) -> u8 {
    let arguments = match Arguments::parse(words) {
        Ok(arguments) => arguments,
        Err(usage) => {
            usage.print().ok();
            return usage.exit_code() as u8;
        }
    };
    match attach_terminal(&mut host, &arguments) {
        Ok(()) => perform(&Workspace::new(Rc::new(host)), &arguments).await,
        Err(error) => fail(&error),
    }
}

fn attach_terminal(host: &mut Native, arguments: &Arguments) -> Result<()> {
    host.on_activity = output::progress_bar()?;
    if matches!(arguments.command, "eval" | "check") {
        // Ctrl-C stops the run and keeps what is finished. A second one ends the program.
        signal_hook::flag::register_conditional_shutdown(SIGINT, 130, host.interrupted.clone())?;
        signal_hook::flag::register(SIGINT, host.interrupted.clone())?;
    }
    Ok(())
}

/// Tells whether all went well.
async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    workspace.set_cover(&arguments.options)?;
    match arguments.command {
        "eval" => eval::run(workspace, arguments).await,
        "report" => report::run(workspace, arguments).await,
        "merge" => suite::merge(workspace, arguments).await,
        "stats" => suite::of_tables(workspace, arguments).await,
        "examine" => examine::run(workspace, arguments).await,
        "tasks" => examine::tasks(workspace, arguments).await,
        "portrait" => portrait::run(workspace, arguments).await,
        "stress" => stress::run(workspace, arguments).await,
        "robot" => robot::run(workspace, arguments).await,
        "inspect" => inspect::run(workspace, arguments).await,
        "show" => show::run(workspace, arguments).await,
        "gpu" => gpu::run(workspace).await,
        _ => output::print_environments().map(|()| true),
    }
}

/// Gives the exit status.
async fn perform(workspace: &Workspace, arguments: &Arguments) -> u8 {
    let status = match arguments.command {
        "check" => check::run(workspace, arguments).await,
        _ => run(workspace, arguments).await.map(|is_sound| u8::from(!is_sound)),
    };
    status.unwrap_or_else(|error| fail(&error))
}

fn fail(error: &anyhow::Error) -> u8 {
    let is_closed_pipe = error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
    if !is_closed_pipe {
        tell!("error: {error:#}");
    }
    1
}
