//! The sortable list of a run's episodes. Only the rows in sight exist.

use std::sync::Arc;

use episcope_core::episode::{Column, RowOrder, Success};
use episcope_core::measure::Metric;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::statistics::Summary;
use episcope_core::text::{counted, decimals_for, fixed, grouped};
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
    let subset = Memo::new(move |_| workspace.subset(&*run.get()?));
    let sorted = latest(move || {
        let (run, order, subset) = (run.get(), order.get(), subset.get());
        async move {
            let answer =
                crate::page::Page.ask_reader(ReaderRequest::Sort(run.as_ref()?.table().clone(), order)).await;
            let mut rows = expect_reply!(answer, ReaderReply::Sorted(rows) => rows)
                .inspect_err(|error| workspace.notify(error.clone()))
                .ok()?;
            rows.retain(|row| {
                subset.as_ref().is_none_or(|subset| subset.episodes.binary_search(row).is_ok())
            });
            Some::<Sorted>((run?, rows.into()))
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
            workspace.order.set(RowOrder { column, descending: old.column == column && !old.descending });
        };
        view! { <button data-sort=direction on:click=sort>{title}</button> }
    };
    let filter = move || {
        let text = format!("{} ×", subset.get()?.label);
        Some(
            view! { <button class="small filter" title="Show all" on:click=move |_| workspace.list_all_episodes()>{text}</button> },
        )
    };
    let count = move || {
        let (run, rows) = sorted.get()?;
        let all = counted(run.table().len(), "episode");
        Some(if subset.read().is_some() { format!("{} of {all}", grouped(rows.len() as u64)) } else { all })
    };
    let headings = move || {
        let run = run.get()?;
        let heading = |column: Column| {
            let title = match column {
                Column::Index if run.job().is_none() => "Episode",
                Column::Index => "Seed",
                Column::Return => "Return",
                Column::Length => "Steps",
                Column::Success => "Success",
                Column::Distance => "Distance",
                Column::End => "End",
            };
            heading(column, title)
        };
        Some(columns(&run).into_iter().map(heading).collect_view())
    };
    let count_of_figures = move || run.get().map_or(3, |run| columns(&run).len() - 1).to_string();
    view! {
        <section class="card episode-list" style=("--figures", count_of_figures)>
            <RunPicker />
            <div class="card-head"><span class="muted">{count}</span> {filter}</div>
            <div class="list-row headings">{headings}</div>
            <Rows sorted />
        </section>
    }
}

fn columns(run: &RunResult) -> Vec<Column> {
    let success = run.table().measure(Metric::Success).map(|_| Column::Success);
    let distance = run.table().final_distances().map(|_| Column::Distance);
    [Column::Index, Column::Return, Column::Length]
        .into_iter()
        .chain(success)
        .chain(distance)
        .chain([Column::End])
        .collect()
}

fn cell(run: &RunResult, episode: u32, column: Column) -> String {
    let (table, row) = (run.table(), episode as usize);
    let known = |value: f64| Some(value).filter(|value| !value.is_nan());
    let text = match column {
        Column::Index => Some(run.number(episode).to_string()),
        Column::Return => known(table.returns[row])
            .map(|value| minus(fixed(value, run.summary().map_or(2, Summary::decimals)))),
        Column::Length => Some(table.lengths[row].to_string()),
        Column::Success => {
            Success::Reported.of_episode(table, row).map(|own| if own { "yes" } else { "no" }.into())
        }
        Column::Distance => table.final_distances().and_then(|(distances, unit)| {
            let distance = known(distances[row])?;
            Some(format!("{} {unit}", fixed(distance, decimals_for(distance, 3).min(3))))
        }),
        Column::End => Some(run.ending(episode, table.ends[row]).into()),
    };
    text.unwrap_or_else(|| "–".into())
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
        let chosen = runs.get().into_iter().find(|run| run.id.to_string() == id);
        if let Some((run, old)) = chosen.zip(workspace.playback.selection.get()) {
            workspace.list_all_episodes();
            workspace.select(&run, run.counterpart(&old.run, old.episode));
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
        let cells: Vec<_> = columns(&run).into_iter().map(|column| cell(&run, episode, column)).collect();
        let ending = cells.last().cloned();
        view! {
            <div class="list-row" role="option" title=ending aria-selected=move || (selected() == Some(episode)).to_string()
                on:click=move |_| crate::page::Page.select(&run, episode)>
                {cells.into_iter().map(|cell| view! { <span>{cell}</span> }).collect_view()}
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
