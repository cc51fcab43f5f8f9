//! The header's Export menu.

use episcope_figures::table::Table;
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;

use super::controls::Menu;
use super::dialogs::{Dialog, dialogs};
use super::workspace;
use crate::export::{offer, offer_bytes, tables};

#[component]
pub fn ExportMenu() -> impl IntoView {
    let (workspace, dialogs) = (workspace(), dialogs());
    let report = move |outcome| workspace.report(outcome);
    let has_no_runs = move || workspace.shown_runs.read().is_empty();
    let table = move |label: &'static str, extension: &'static str, write: fn(&Table) -> String| {
        let save = move |_| {
            report(offer_bytes(
                &format!("results.{extension}"),
                write(&tables::summaries(&workspace.shown_runs.get())).as_bytes(),
            ))
        };
        view! { <button disabled=has_no_runs on:click=save>{label}</button> }
    };
    let episodes = async move || {
        let (runs, mut parts) = (workspace.shown_runs.get_untracked(), Vec::new());
        for piece in tables::episodes_csv(&runs) {
            parts.push(crate::files::from_bytes("", piece.as_bytes())?);
            TimeoutFuture::new(0).await;
        }
        offer("episodes.csv", &parts)
    };
    let has_no_tables = move || workspace.shown_runs.read().iter().all(|run| run.table().is_empty());
    view! {
        <Menu title="Export">
            <button class="ruled" on:click=move |_| workspace.attempt(crate::work::Work::SaveWorkspace.done())>
                "Save the workspace" <small>"Sources, results and view in one file"</small>
            </button>
            {table("Summary as CSV", "csv", Table::csv)} {table("Summary as Markdown", "md", Table::markdown)} {table("Summary as LaTeX", "tex", Table::latex)}
            <button disabled=has_no_tables on:click=move |_| leptos::task::spawn_local(async move { report(episodes().await) })>"Every return as CSV"</button>
            <button disabled=has_no_runs on:click=move |_| dialogs.show(Dialog::Episodes)>"Episodes as video, GIF or .npz…"</button>
        </Menu>
    }
}
