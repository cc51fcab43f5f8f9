//! The sortable list of a run's episodes. Only the rows in sight exist.

use std::sync::Arc;

use episcope_core::episode::{Column, RowOrder};
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::statistics::Summary;
use episcope_core::text::{brief, counted, fixed};
use leptos::ev::KeyboardEvent;
use leptos::html::Div;
use leptos::prelude::*;

use super::canvas::watch_size;
use super::controls::{Select, minus};

use super::workspace;
use crate::latest::latest;
use episcope_workspace::RunResult;
use episcope_workspace::expect_reply;

/// As in the style sheet.
const ROW_HEIGHT: f64 = 26.0;
/// Browsers limit an element's height, so beyond this a pixel of scrolling moves the rows further.
const TALLEST: f64 = 8e6;

type Sorted = (Arc<RunResult>, Arc<[u32]>);

#[component]
pub fn EpisodeList() -> impl IntoView {
    let workspace = workspace();
    let (order, selection) = (Memo::new(move |_| workspace.order.get()), workspace.playback.selection);
    let run = Memo::new(move |_| selection.get().map(|selection| selection.run));
    let sorted = latest(move || {
        let (run, order) = (run.get(), order.get());
        async move {
            let answer =
                crate::page::Page.ask_reader(ReaderRequest::Sort(run.as_ref()?.table().clone(), order)).await;
            let rows = expect_reply!(answer, ReaderReply::Sorted(rows) => rows)
                .inspect_err(|error| workspace.notify(error.clone()));
            Some::<Sorted>((run?, rows.ok()?.into()))
        }
    });

    let heading = move |column: Column, title: &'static str| {
        let direction = move || {
            order.with(|order| {
                (order.column == column).then_some(if order.descending { "descending" } else { "ascending" })
            })
        };
        let sort = move |_| {
            let old = order.get();
            workspace.order.set(RowOrder {
                column,
                descending: old.column == column && !old.descending,
                ..old
            });
        };
        view! { <button data-sort=direction on:click=sort>{title}</button> }
    };
    let filter = move || {
        let (low, high) = order.get().returns?;
        let text = minus(format!("returns {} to {} ×", brief(low), brief(high)));
        Some(
            view! { <button class="small" title="Show all" on:click=move |_| workspace.order.write().returns = None>{text}</button> },
        )
    };
    view! {
        <section class="card episode-list">
            <RunPicker />
            <div class="card-head"><span class="muted">{move || sorted.get().map(|(_, rows)| counted(rows.len(), "episode"))}</span> {filter}</div>
            <div class="list-row headings">
                {move || heading(Column::Index, if run.get().is_some_and(|run| run.job().is_none()) { "Episode" } else { "Seed" })} {heading(Column::Return, "Return")} {heading(Column::Length, "Steps")} {heading(Column::End, "End")}
            </div>
            <Rows sorted />
        </section>
    }
}

#[component]
fn RunPicker() -> impl IntoView {
    let workspace = workspace();
    let runs = Memo::new(move |_| workspace.listed_results());
    let options = Signal::derive(move || {
        runs.read().iter().map(|run| (run.id.to_string(), run.title())).collect::<Vec<_>>()
    });
    let value = Signal::derive(move || {
        workspace.playback.selection.get().map(|selection| selection.run.id.to_string()).unwrap_or_default()
    });
    let on_change = move |id: String| {
        if let Some(run) = runs.get().iter().find(|run| run.id.to_string() == id) {
            workspace.open_episodes(run, None);
        }
    };
    view! { <div class="run-picker" hidden=move || runs.read().len() < 2><Select label="Run" options value on_change /></div> }
}

#[component]
fn Rows(sorted: ReadSignal<Option<Sorted>>) -> impl IntoView {
    let playback = workspace().playback;
    let node = NodeRef::<Div>::new();
    let (size, scrolled) = (watch_size(move || node.get().map(Into::into)), RwSignal::new(0.0));
    let full_height = move || sorted.get().map_or(0.0, |(_, rows)| rows.len() as f64 * ROW_HEIGHT);
    let stretch = move || {
        if full_height() > TALLEST { (full_height() - size.get().1) / (TALLEST - size.get().1) } else { 1.0 }
    };
    let top = move || scrolled.get() * stretch();
    let first = Memo::new(move |_| (top() / ROW_HEIGHT) as usize);
    let selected = move || playback.selection.read().as_ref().map(|selection| selection.episode);
    let scroll_to = move |top: f64| {
        node.get_untracked()
            .iter()
            .for_each(|list| list.set_scroll_top((top / untrack(stretch)).ceil() as i32))
    };
    Effect::new(move || {
        sorted.track();
        scroll_to(0.0);
    });

    let on_key = move |event: KeyboardEvent| {
        let (Some((run, rows)), page) = (sorted.get(), (size.get().1 / ROW_HEIGHT) as isize) else { return };
        let moves = [("ArrowUp", -1), ("ArrowDown", 1), ("PageUp", -page), ("PageDown", page)];
        let Some((_, by)) = moves.into_iter().find(|(key, _)| *key == event.key() && !rows.is_empty()) else {
            return;
        };
        event.prevent_default();
        let current = selected();
        let position = rows
            .iter()
            .position(|&row| Some(row) == current)
            .map_or(0, |position| position.saturating_add_signed(by).min(rows.len() - 1));
        crate::page::Page.select(&run, rows[position]);
        let row_top = position as f64 * ROW_HEIGHT;
        scroll_to(top().max(row_top + ROW_HEIGHT - size.get().1).min(row_top));
    };
    let row = move |run: Arc<RunResult>, episode: u32| {
        let (table, index) = (run.table(), episode as usize);
        let cells = [
            run.number(episode).to_string(),
            if table.returns[index].is_nan() {
                "–".into()
            } else {
                minus(fixed(table.returns[index], run.summary().map_or(2, Summary::decimals)))
            },
            table.lengths[index].to_string(),
            run.ending(episode, table.ends[index]),
        ];
        view! {
            <div class="list-row" role="option" aria-selected=move || (selected() == Some(episode)).to_string()
                on:click=move |_| crate::page::Page.select(&run, episode)>
                {cells.map(|cell| view! { <span>{cell}</span> })}
            </div>
        }
    };
    let in_sight = move || {
        let ((run, rows), count) = (sorted.get()?, (size.get().1 / ROW_HEIGHT) as usize + 2);
        Some(
            rows.iter()
                .skip(first.get())
                .take(count)
                .map(|&episode| row(run.clone(), episode))
                .collect_view(),
        )
    };
    view! {
        <div class="list" role="listbox" aria-label="Episodes" tabindex="0" node_ref=node on:keydown=on_key
            on:scroll=move |event| scrolled.set(event_target::<web_sys::Element>(&event).scroll_top().into())>
            <div style:height=move || format!("{}px", full_height().min(TALLEST))>
                <div class="in-sight" style:height=move || format!("{}px", size.get().1.min(full_height()))>
                    <div style:transform=move || format!("translateY({}px)", -(top() % ROW_HEIGHT))>{in_sight}</div>
                </div>
            </div>
        </div>
    }
}
