//! The components. [`App`] lays them out, and takes files dropped anywhere.

mod canvas;
mod chart;
mod contact_sheet;
mod controls;
mod episode_list;
mod episode_plots;
mod episodes;
mod header;
mod log_groups;
mod player;
mod policy_details;
mod results;
mod returns;
mod rollout_details;
mod scene;
mod sidebar;
mod stage;
mod toolbar;
mod training;
mod welcome;

use leptos::ev;
use leptos::prelude::*;

use crate::model::{Tab, Workspace};

fn workspace() -> Workspace {
    expect_context()
}

#[component]
pub fn App() -> impl IntoView {
    let workspace = Workspace::new();
    provide_context(workspace);
    provide_context(canvas::Appearance::watch());
    crate::api::install(workspace);
    let is_empty = Memo::new(move |_| workspace.is_empty());
    let can_run = Memo::new(move |_| workspace.has_selected_policy() && workspace.tab.get() != Tab::Training);
    let panel = NodeRef::<leptos::html::Div>::new();
    Effect::new(move || {
        workspace.tab.track();
        panel.get_untracked().iter().for_each(|panel| panel.set_scroll_top(0));
    });

    view! {
        <header::Header />
        <Show when=move || !is_empty.get() fallback=|| view! { <welcome::Welcome /> }>
            <div class="workspace">
                <sidebar::Sidebar />
                <main>
                    <Show when=move || can_run.get()><toolbar::Toolbar /></Show>
                    <div class="tab-bar"><Tabs /> <toolbar::ProgressLine /></div>
                    <div class="panel" role="tabpanel" node_ref=panel>
                        <Notices />
                        {move || match workspace.tab.get() {
                            Tab::Results => view! { <results::Results /> }.into_any(),
                            Tab::Episodes => view! { <episodes::Episodes /> }.into_any(),
                            Tab::Training => view! { <training::Training /> }.into_any(),
                        }}
                    </div>
                </main>
            </div>
        </Show>
        <DropCover />
    }
}

#[component]
fn Tabs() -> impl IntoView {
    let current = workspace().tab;
    let tab = move |tab: Tab, title: &'static str| {
        let is_current = move || (current.get() == tab).to_string();
        view! { <button role="tab" aria-selected=is_current on:click=move |_| current.set(tab)>{title}</button> }
    };
    view! { <nav class="tabs" role="tablist">{tab(Tab::Results, "Results")} {tab(Tab::Episodes, "Episodes")} {tab(Tab::Training, "Training")}</nav> }
}

/// Problems that concern no source.
#[component]
fn Notices() -> impl IntoView {
    let notices = workspace().notices;
    let notice = move |text: String| {
        let dismissed = text.clone();
        let dismiss = move |_| notices.update(|all| all.retain(|other| *other != dismissed));
        view! {
            <div class="message error" role="alert">
                <span>{text}</span>
                <button class="icon" aria-label="Dismiss" on:click=dismiss>"×"</button>
            </div>
        }
    };
    move || notices.get().into_iter().map(notice).collect_view()
}

#[component]
fn DropCover() -> impl IntoView {
    let (workspace, is_over) = (workspace(), RwSignal::new(false));
    let carries_files = |event: &ev::DragEvent| {
        event.data_transfer().is_some_and(|data| data.types().includes(&"Files".into(), 0))
    };
    window_event_listener(ev::dragover, move |event| {
        if carries_files(&event) {
            event.prevent_default();
            is_over.set(true);
        }
    });
    window_event_listener(ev::drop, move |event| {
        is_over.set(false);
        if let Some(data) = event.data_transfer().filter(|_| carries_files(&event)) {
            event.prevent_default();
            workspace.open_in_background(crate::files::from_drop(&data));
        }
    });
    view! {
        <div class="drop-cover" hidden=move || !is_over.get() on:dragleave=move |_| is_over.set(false)>"Drop to open"</div>
    }
}
