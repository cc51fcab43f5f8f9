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
    /// If given, the panels other than pictures zoom together.
    #[prop(optional)]
    zoom: Option<Zoom>,
    /// The x of a vertical line through every panel.
    #[prop(optional, into)]
    cursor: Option<Signal<f64>>,
    /// Called with the position of the panel that was clicked.
    #[prop(optional, into)]
    on_pick: Option<Callback<(usize, Pick)>>,
    /// The panels to export, where those that are drawn leave out points.
    #[prop(optional, into)]
    unthinned: Option<Callback<(), Vec<Panel>>>,
    /// Controls, above the panels.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let dialogs = dialogs();
    let exported = move || unthinned.map_or_else(|| panels.get(), |unthinned| unthinned.run(()));
    let count = Memo::new(move |_| panels.read().len());
    let used_columns =
        move || panels.read().iter().map(|panel| panel.span.0).sum::<usize>().clamp(1, columns);
    let slot = move |index: usize| {
        let panel = Memo::new(move |_| panels.read().get(index).cloned().unwrap_or_default());
        let figure = Signal::derive(move || panel.read().figure.clone());
        let on_pick =
            Callback::new(move |pick| on_pick.iter().for_each(|on_pick| on_pick.run((index, pick))));
        let is_picture = panel.read_untracked().figure.bare;
        let zoom = zoom.filter(|_| !is_picture).unwrap_or_default();
        let on_export = unthinned.filter(|_| !is_picture).map(|_| {
            Callback::new(move |()| {
                let mut whole = exported().into_iter().nth(index).unwrap_or_default().figure;
                whole.x.range = zoom.get().or(whole.x.range);
                dialogs.show(Dialog::Figure(vec![Panel::new("", whole)], 1));
            })
        });
        let span = move || panel.read().span;
        view! {
            <div class="pane" style=("--wide", move || span().0.to_string()) style=("--tall", move || span().1.to_string())>
                <h3 hidden=move || panel.read().title.is_empty()>{move || panel.read().title.clone()}</h3>
                <Chart figure zoom on_pick nostrip:cursor=cursor nostrip:on_export=on_export />
                <p class="note">{move || panel.read().note.clone()}</p>
            </div>
        }
    };
    let export = move |_| dialogs.show(Dialog::Figure(exported(), used_columns()));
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
