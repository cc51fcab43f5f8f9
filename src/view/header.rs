use futures::future::{ready, try_join_all};
use leptos::prelude::*;

use super::controls::{FileButton, Menu};
use super::dialogs::{Dialog, dialogs};
use super::export_menu::ExportMenu;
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
    let entry = move |example: &'static Example| {
        view! {
            <button on:click=move |_| open_example(workspace, example)>
                {example.title} <small>{example.description}</small>
            </button>
        }
    };
    view! {
        <header>
            <h1><img src="icon.svg" alt="" width="20" height="20" /> <span class:wide-only=move || !workspace.is_empty()>"Episcope"</span></h1>
            <span class="muted busy" role="status">
                {workspace.downloading}
                <Show when=move || workspace.is_opening()>
                    "Reading… " <button class="small" on:click=move |_| workspace.cancel_opening()>"Stop"</button>
                </Show>
            </span>
            <FileButton label="Open" on_files=open />
            <FileButton label="Open folder" class="wide-only" folder=true on_files=open />

                <Menu title="Examples">
                    {EXAMPLES.iter().map(entry).collect_view()}
                    <button on:click=move |_| dialogs.show(Dialog::Address)>"From the web…" <small>"An address or a Hugging Face model"</small></button>
                    <button on:click=move |_| dialogs.show(Dialog::Benchmark)>"Benchmark…" <small>"Time this machine's CPU and GPU"</small></button>
                </Menu>
            <Show when=move || !workspace.is_empty()>
                <ExportMenu />
                <button on:click=move |_| dialogs.show(Dialog::Share)>"Share"</button>
            </Show>
        </header>
    }
}
