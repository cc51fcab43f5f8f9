//! The entries of the header's Export menu.

use leptos::ev::MouseEvent;
use leptos::prelude::*;

use super::dialogs::{Dialog, dialogs};
use super::workspace;
use crate::export::{Export, TableFormat};

#[component]
pub fn ExportMenu() -> impl IntoView {
    let (workspace, dialogs) = (workspace(), dialogs());
    let has_no_runs = move || workspace.shown_runs.read().is_empty();
    let table = move |label: &'static str, format: TableFormat| {
        view! { <button disabled=has_no_runs on:click=move |_| Export::Summary(format).start()>{label}</button> }
    };
    let has_no_curves =
        move || workspace.selected_logs().is_empty() && workspace.shared_curves.read().is_empty();
    let has_no_methods = move || {
        workspace.shown_runs.read().iter().filter(|run| run.job().is_some()).count() < 2
            && workspace.score_tables().is_empty()
    };
    // A paper takes both, so the menu stays open.
    let for_paper = move |event: MouseEvent, export: Export| {
        event.stop_propagation();
        export.start();
    };
    let has_no_tables = move || workspace.shown_runs.read().iter().all(|run| run.table().is_empty());
    view! {
        <button on:click=move |_| dialogs.show(Dialog::Report)>"Report…" <small>"One HTML file for someone else"</small></button>
        <button class="ruled" on:click=move |_| workspace.attempt(crate::work::Work::SaveWorkspace.done())>
            "Save the workspace" <small>"Sources, results and view in one file"</small>
        </button>
        <button disabled=has_no_curves on:click=move |event| for_paper(event, Export::TrainingPdfs)>"Training curves as PDF"</button>
        <button class="ruled" disabled=has_no_methods on:click=move |event| for_paper(event, Export::MethodsLatex)>"Methods as LaTeX"</button>
        {table("Summary as CSV", TableFormat::Csv)} {table("Summary as Markdown", TableFormat::Markdown)} {table("Summary as LaTeX", TableFormat::Latex)}
        <button disabled=has_no_tables on:click=move |_| Export::Episodes.start()>"Every return as CSV"</button>
        <button disabled=has_no_runs on:click=move |_| dialogs.show(Dialog::Episodes)>"Episodes as video, GIF or .npz…"</button>
    }
}
