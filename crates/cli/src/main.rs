//! The `episcope` program: a workspace, from a terminal.
#![warn(clippy::print_stderr, clippy::print_stdout)]

/// As `eprintln!`, which would panic if nobody reads what it says.
macro_rules! tell {
    ($($words:tt)*) => {{
        std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format_args!($($words)*))).ok();
    }};
}

mod arguments;
mod destination;
mod eval;
mod exact;
mod examine;
mod findings;
mod inputs;
mod inspect;
mod output;
mod portrait;
mod questions;
mod report;
mod show;
mod suite;
mod walk;

use std::path::Path;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;
use episcope_native::Native;
use episcope_workspace::Workspace;
use signal_hook::consts::SIGINT;

use crate::arguments::Arguments;

/// Tells whether all went well.
async fn run(arguments: &Arguments) -> Result<bool> {
    let mut host = Native::default();
    host.on_activity = output::progress_bar()?;
    if arguments.command == "eval" {
        // Ctrl-C stops the run and keeps what is finished. A second one ends the program.
        signal_hook::flag::register_conditional_shutdown(SIGINT, 130, host.interrupted.clone())?;
        signal_hook::flag::register(SIGINT, host.interrupted.clone())?;
    }
    let workspace = &Workspace::new(Rc::new(host));
    workspace.set_cover(&arguments.options)?;
    match arguments.command {
        "eval" => eval::run(workspace, arguments).await,
        "report" => report::run(workspace, arguments).await,
        "merge" => suite::merge(workspace, arguments).await,
        "stats" => suite::of_tables(workspace, arguments).await,
        "examine" => examine::run(workspace, arguments).await,
        "tasks" => examine::tasks(workspace, arguments).await,
        "portrait" => portrait::run(workspace, arguments).await,
        "inspect" => inspect::run(workspace, arguments).await,
        "show" => show::run(workspace, arguments).await,
        _ => output::print_environments().map(|()| true),
    }
}

/// When a GPU is looked for, Mesa's drivers try to reach a Wayland display, and print an error if this is not set.
fn excuse_missing_display() {
    const RUNTIME_FOLDER: &str = "XDG_RUNTIME_DIR";
    if cfg!(target_os = "linux")
        && std::env::var_os(RUNTIME_FOLDER).is_none_or(|path| !Path::new(&path).is_absolute())
    {
        // SAFETY: no other thread has been started yet.
        #[expect(unsafe_code)]
        unsafe {
            std::env::set_var(RUNTIME_FOLDER, "/nonexistent");
        }
    }
}

fn main() -> ExitCode {
    excuse_missing_display();
    let is_sound = pollster::block_on(run(&Arguments::parse())).unwrap_or_else(|error| {
        let is_closed_pipe = error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
        if !is_closed_pipe {
            tell!("error: {error:#}");
        }
        false
    });
    if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
