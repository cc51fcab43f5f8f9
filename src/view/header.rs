use episcope_workspace::Keeping;
use futures::future::{ready, try_join_all};
use leptos::prelude::*;

use super::controls::{FileButton, Menu};
use super::dialogs::{Dialog, dialogs};
use super::parts::{OwnWork, has_own_work, own_work};
use super::workspace;
use crate::examples::{EXAMPLES, Example};
use crate::page::Page;

pub fn open_example(workspace: Page, example: &'static Example) {
    workspace.open_in_background(
        try_join_all(example.files.iter().map(|name| crate::files::example(name))),
        example.prepare,
    );
}

#[component]
pub fn Header() -> impl IntoView {
    let (workspace, dialogs) = (workspace(), dialogs());
    let open = move |files| workspace.open_in_background(ready(Ok(files)), drop);
    view! {
        <header>
            <h1><img src="icon.svg" alt="" width="20" height="20" /> <span class:wide-only=move || !workspace.is_empty()>"Episcope"</span></h1>
            <LoadingSign />
            <Menu title="Open">
                <FileButton label="Files…" on_files=open />
                <FileButton label="A folder…" folder=true on_files=open />
                <button on:click=move |_| dialogs.show(Dialog::Address)>"From the web…" <small>"An address or a Hugging Face model"</small></button>
            </Menu>
            {menu("Examples", OwnWork::Examples)}
            <Show when=move || !workspace.is_empty()>
                {menu("Export", OwnWork::Exports)}
                <button on:click=move |_| dialogs.show(Dialog::Share)>"Share"</button>
            </Show>
            <a href="manual/index.html" target="_blank">"Help"</a>
        </header>
    }
}

/// A visitor with a link fetches its entries only on opening it.
fn menu(title: &'static str, entries: OwnWork) -> impl IntoView {
    let is_wanted = RwSignal::new(false);
    let is_filled = Memo::new(move |_| is_wanted.get() || has_own_work());
    view! {
        <Menu title on:toggle=move |_| is_wanted.set(true)>
            {move || is_filled.get().then(|| own_work(entries.clone()))}
        </Menu>
    }
}

#[component]
pub fn ExamplesMenu() -> impl IntoView {
    let (workspace, dialogs) = (workspace(), dialogs());
    let entry = move |example: &'static Example| {
        view! {
            <button on:click=move |_| open_example(workspace, example)>
                {example.title} <small>{example.description}</small>
            </button>
        }
    };
    view! {
        {EXAMPLES.iter().map(entry).collect_view()}
        <button on:click=move |_| dialogs.show(Dialog::Benchmark)>"Benchmark…" <small>"Time this machine's CPU and GPU"</small></button>
    }
}

/// For work that has no progress to show. The style sheet holds it back for a moment, so that quick work shows none.
#[component]
fn LoadingSign() -> impl IntoView {
    let workspace = workspace();
    let words = Memo::new(move |_| {
        let is_starting = *workspace.keeping.read() == Keeping::Starting
            || (workspace.activity.read().is_none()
                && (workspace.is_evaluating() || workspace.is_studying()));
        let reading = workspace.is_opening().then_some("Reading…");
        let loading = (is_starting || workspace.waits.get() > 0).then_some("Loading…");
        workspace.downloading.get().or(reading.or(loading).map(Into::into))
    });
    view! {
        <div class="busy" role="status">
            <p class="loading" hidden=move || words.read().is_none()>
                <span>{words}</span>
                <button class="small" hidden=move || !workspace.is_opening() on:click=move |_| workspace.cancel_opening()>"Stop"</button>
            </p>
        </div>
    }
}
