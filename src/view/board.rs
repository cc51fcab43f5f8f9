//! Figures side by side, which are exported together.

mod fields;

use episcope_figures::{Panel, Pick};
use leptos::prelude::*;

pub use self::fields::FoldedFields;
use super::chart::{Chart, Zoom};
use super::dialogs::{Dialog, dialogs};

#[component]
pub fn Board(
    #[prop(into)] title: Signal<String>,
    #[prop(into)] panels: Signal<Vec<Panel>>,
    /// The most panels in a row. A narrow screen has fewer.
    #[prop(default = 2)]
    columns: usize,
    /// Of each plot, in pixels.
    #[prop(default = 220)]
    height: u32,
    /// If given, the panels zoom together.
    #[prop(optional)]
    zoom: Option<Zoom>,
    /// The x of a vertical line through every panel.
    #[prop(optional, into)]
    cursor: Option<Signal<f64>>,
    /// Called with the position of the panel that was clicked.
    #[prop(optional, into)]
    on_pick: Option<Callback<(usize, Pick)>>,
    /// Controls, above the panels.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let count = Memo::new(move |_| panels.read().len());
    let used_columns =
        move || panels.read().iter().map(|panel| panel.span.0).sum::<usize>().clamp(1, columns);
    let slot = move |index: usize| {
        let panel = Memo::new(move |_| panels.read().get(index).cloned().unwrap_or_default());
        let figure = Signal::derive(move || panel.read().figure.clone());
        let on_pick =
            Callback::new(move |pick| on_pick.iter().for_each(|on_pick| on_pick.run((index, pick))));
        let (zoom, span) = (zoom.unwrap_or_default(), move || panel.read().span);
        let chart = match cursor {
            Some(cursor) => view! { <Chart figure zoom on_pick cursor /> }.into_any(),
            None => view! { <Chart figure zoom on_pick /> }.into_any(),
        };
        view! {
            <div class="pane" style=("--wide", move || span().0.to_string()) style=("--tall", move || span().1.to_string())>
                <h3 hidden=move || panel.read().title.is_empty()>{move || panel.read().title.clone()}</h3>
                {chart}
                <p class="note">{move || panel.read().note.clone()}</p>
            </div>
        }
    };
    let dialogs = dialogs();
    let export = move |_| dialogs.show(Dialog::Figure(panels.get(), used_columns()));
    view! {
        <section class="card board">
            <div class="card-head">
                <h2>{title}</h2>
                <button class="small end" hidden=move || { count.get() < 2 } on:click=export>"Export all"</button>
            </div>
            {children.map(|children| children())}
            <div class="panes" style=("--columns", move || used_columns().to_string()) style=("--height", format!("{height}px"))>
                <For each=move || 0..count.get() key=|index| *index children=slot />
            </div>
        </section>
    }
}
