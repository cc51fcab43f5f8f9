//! The components. [`App`] lays them out, and takes files dropped anywhere.

mod board;
mod canvas;
mod chart;
mod contact_sheet;
mod controls;
mod cover;
mod dialogs;
mod dynamics;
mod environment_menu;
mod episode_list;
mod episode_plots;
mod episodes;
mod exact;
mod export_menu;
mod file_questions;
mod findings;
mod header;
mod inspector;
mod intentions;
mod keeping;
mod measures;
mod own_robot;
mod panels;
mod parts;
mod player;
mod policy_tab;
mod question;
mod results;
mod returns;
mod robot;
mod run_settings;
mod scene;
mod search;
mod settings;
mod side_by_side;
mod sidebar;
mod sorting;
mod source_row;
mod stage;
mod suite;
mod task_matrix;
mod toolbar;
mod track_maps;
mod training;
mod tree;
mod visits;
mod welcome;

use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use futures::FutureExt;
use leptos::ev;
use leptos::prelude::*;

pub use self::canvas::{Appearance, paint_picture};
pub use self::dialogs::{BuildDialog, Dialogs, modal, open_hosted, sharing_modal, styling_modal};
pub use self::findings::{BuildFindings, findings};
pub use self::own_robot::{BuildRobotPart, build_robot_part};
pub use self::panels::{BuildPanel, build_panel};
use self::panels::{Panel, panel};
pub use self::parts::{
    BuildComparison, BuildEvidence, BuildOwnWork, BuildPart, BuildTab, build_comparison, build_evidence,
    build_own_work, build_part, build_policy_tab, build_robustness_tab,
};
use self::parts::{OwnWork, Part};
pub use self::robot::{film_robot, pose};
pub use self::scene::paint_scene;
pub use self::search::{SearchPart, search_part};
pub use self::stage::picture_source;
pub use self::tree::{BuildTree, build_tree};
use self::tree::{TreePart, tree_part_if};
use crate::page::Page;
use episcope_workspace::Keeping;
use episcope_workspace::Tab;

fn workspace() -> Page {
    Page
}

#[component]
pub fn App() -> impl IntoView {
    let connected = crate::bridge::install();
    let workspace = Page::install();
    connected.unwrap_or_else(|why| workspace.notify_unread(why));
    provide_context(canvas::Appearance::watch());
    let dialogs = Dialogs::default();
    provide_context(dialogs);
    provide_context(parts::Builders::default());
    let started = workspace.start().boxed_local().shared();
    crate::api::install(started.clone());
    leptos::task::spawn_local(async move {
        started.await;
        let targets = crate::hosted::requested();
        if !targets.is_empty() {
            match crate::on_demand::load_start().await {
                Ok(start) => (start.open_hosted)(workspace, dialogs, targets),
                Err(problem) => workspace.notify_unread(problem),
            }
        }
    });
    // Pasting another link changes only the fragment, which by itself loads nothing.
    window_event_listener(ev::hashchange, |_| drop(gloo::utils::window().location().reload()));
    let has_started = Memo::new(move |_| *workspace.keeping.read() != Keeping::Starting);
    let is_empty = Memo::new(move |_| workspace.is_empty());
    let can_run = Memo::new(move |_| workspace.has_selected_policy());
    let has_questions = Memo::new(move |_| {
        workspace.tab.get() != Tab::Training
            && workspace.statuses.read().iter().any(|policy| policy.selected && !policy.questions.is_empty())
    });
    let has_waiting_files = Memo::new(move |_| workspace.waiting().iter().any(|file| file.selected));
    let inspected = Memo::new(move |_| workspace.inspected.get());
    let tab_panel = NodeRef::<leptos::html::Div>::new();
    Effect::new(move || {
        workspace.tab.track();
        tab_panel.get_untracked().iter().for_each(|panel| panel.set_scroll_top(0));
    });

    view! {
        <header::Header />
        <Show when=move || !is_empty.get() fallback=move || has_started.get().then(|| view! { <main class="welcome"><Notices /> {parts::own_work(OwnWork::Welcome)}</main> })>
            <div class="workspace">
                <sidebar::Sidebar />
                {move || inspected.get().map(|subject| panel(Panel::Inspector(subject)))}
                <main>
                    {move || can_run.get().then(|| parts::own_work(OwnWork::Toolbar))}
                    <div class="tab-bar"><Tabs /> <toolbar::ProgressLine /></div>
                    <div class="panel" role="tabpanel" tabindex="0" aria-label=move || workspace.tab.get().label() node_ref=tab_panel>
                        <Notices />
                        <cover::Cover />
                        {move || has_questions.get().then(|| parts::on_demand(Part::Questions))}
                        {move || has_waiting_files.get().then(|| parts::on_demand(Part::FileQuestions))}
                        {tree_part_if(TreePart::Question, |run| run.facts.doubt.is_some())}
                        {move || match workspace.tab.get() {
                            Tab::Results => view! { <results::Results /> }.into_any(),
                            tab => parts::on_demand(Part::Tab(tab)),
                        }}
                        {move || matches!(workspace.tab.get(), Tab::Results | Tab::Training).then(|| tree_part_if(TreePart::Differences, |run| !run.facts.settings.is_empty()))}
                    </div>
                </main>
            </div>
        </Show>
        <DropCover />
        <dialogs::OpenDialog />
    }
}

#[component]
fn Tabs() -> impl IntoView {
    let current = workspace().tab;
    let tab = move |&tab: &Tab| {
        let is_current = move || (current.get() == tab).to_string();
        view! { <button role="tab" aria-selected=is_current on:click=move |_| workspace().set_tab(tab)>{tab.label()}</button> }
    };
    view! { <div class="tabs" role="tablist" aria-label="Views">{Tab::ALL.iter().map(tab).collect_view()}</div> }
}

/// Problems that concern no source.
#[component]
fn Notices() -> impl IntoView {
    let workspace = workspace();
    let notices = Memo::new(move |_| workspace.notices().0);
    let notice = move |problem: Problem| {
        view! {
            <div class="message error" role="alert">
                <span>{problem.sentence()}</span>
                <button class="icon" aria-label="Dismiss" on:click=move |_| workspace.dismiss(&problem)>"×"</button>
            </div>
        }
    };
    let removal = move |words: String| {
        view! {
            <div class="message quiet" role="status">
                <span>{words}</span>
                <button class="small" on:click=move |_| workspace.undo()>"Undo"</button>
                <button class="icon" aria-label="Dismiss" on:click=move |_| workspace.forget_removals()>"×"</button>
            </div>
        }
    };
    view! {
        <keeping::KeepingNotice />
        {move || workspace.last_removal().map(removal)}
        {move || notices.get().into_iter().map(notice).collect_view()}
    }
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
            if !is_over.get_untracked() {
                is_over.set(true);
                leptos::task::spawn_local(crate::workers::expect_files());
            }
        }
    });
    window_event_listener(ev::drop, move |event| {
        is_over.set(false);
        if let Some(data) = event.data_transfer().filter(|_| carries_files(&event)) {
            event.prevent_default();
            workspace.open_in_background(crate::files::from_drop(&data), drop);
        }
    });
    view! {
        <div class="drop-cover" hidden=move || !is_over.get() on:dragleave=move |_| is_over.set(false)>"Drop to open"</div>
    }
}
