//! The `episcope` program.

use std::path::Path;
use std::process::ExitCode;

use episcope_native::Native;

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
    let words = std::env::args_os().skip(1).collect();
    pollster::block_on(episcope_cli::run_in_terminal(words, Native::default())).into()
}
