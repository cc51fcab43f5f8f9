//! The choice of runs, and `episcope.statistics`.

use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::setting::{Flag, SettingValues};
use episcope_core::suite::{CHOICE_FLAGS, STATISTICS_FLAGS};
use episcope_core::text::sentence;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::{Options, Reply, json_reply};
use crate::model::{Tab, Workspace};
use crate::workers::{ask_reader, expect_reply};

/// What is left out takes its default, as on the command line.
fn put_on_screen(workspace: Workspace, options: &Options, flags: &[Flag]) {
    let answers: &mut SettingValues = &mut workspace.viewing.answers.write();
    flags.iter().for_each(|flag| answers.set(flag.name, None));
    options.answer(flags, answers);
}

/// Ticks that the user has set stay, unless the choice has been or is now made by settings.
pub async fn choose(workspace: Workspace, options: &Options) -> Result<Option<String>, String> {
    let is_set = || !untrack(|| workspace.choice()).0.is_empty();
    let was_set = is_set();
    put_on_screen(workspace, options, CHOICE_FLAGS);
    if was_set || is_set() { workspace.choose_runs().await } else { Ok(None) }
}

pub async fn statistics(workspace: Workspace, options: JsValue) -> Reply {
    let names: Vec<_> = STATISTICS_FLAGS.iter().map(|flag| flag.name).collect();
    put_on_screen(workspace, &Options::among(options, &names)?, STATISTICS_FLAGS);
    let (suite, _) = untrack(|| workspace.suite());
    if suite.scores.is_empty() && suite.tables.is_empty() {
        return Err("Run some policies, or open a table of scores, first.".into());
    }
    workspace.tab.set(Tab::Results);
    let answer = ask_reader(ReaderRequest::Report(suite)).await.map_err(|error| sentence(&error));
    json_reply(&expect_reply!(answer, ReaderReply::Json(text) => text)?)
}
