//! Where a command's words go: to the terminal, or into a transcript for the program that called it.

use std::cell::RefCell;
use std::io::Write;

use episcope_core::question::Question;
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Transcript {
    /// What `--json` prints.
    #[serde(skip)]
    pub json: Option<String>,
    /// What standard error would show.
    pub messages: Vec<String>,
    /// Each with the path of its source.
    pub questions: Vec<(String, Question)>,
    /// The names of a report's files.
    pub written: Vec<String>,
}

thread_local! {
    static TRANSCRIPT: RefCell<Option<Transcript>> = const { RefCell::new(None) };
}

/// `work` must have the thread to itself.
pub async fn recorded<T>(work: impl Future<Output = T>) -> (T, Transcript) {
    TRANSCRIPT.set(Some(Transcript::default()));
    let outcome = work.await;
    (outcome, TRANSCRIPT.take().unwrap_or_default())
}

pub fn is_recorded() -> bool {
    TRANSCRIPT.with_borrow(Option::is_some)
}

/// Does nothing in a terminal.
pub fn record(note: impl FnOnce(&mut Transcript)) {
    TRANSCRIPT.with_borrow_mut(|transcript| transcript.as_mut().map(note));
}

pub fn tell(message: String) {
    if is_recorded() {
        record(|transcript| transcript.messages.push(message));
    } else {
        std::io::stderr().write_all((message + "\n").as_bytes()).ok();
    }
}
