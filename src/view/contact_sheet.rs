//! Consecutive steps of the selected episode, in a grid.

use leptos::prelude::*;

use super::controls::{Checkbox, NumberInput};
use super::stage::{Stage, can_be_seen};
use super::workspace;

const USUAL_SIDE: f64 = 5.0;
const LONGEST_SIDE: f64 = 12.0;

#[component]
pub fn ContactSheet() -> impl IntoView {
    let (playback, is_open) = (workspace().playback, workspace().viewing.shows_contact_sheet);
    let is_possible = move || playback.current().is_some_and(|replay| can_be_seen(&replay));
    view! {
        <section class="card" hidden=move || !is_possible()>
            <h2><Checkbox label="Contact sheet" value=is_open /></h2>
            <Show when=move || is_open.get() && is_possible()><Sheet /></Show>
        </section>
    }
}

#[component]
fn Sheet() -> impl IntoView {
    let playback = workspace().playback;
    let [first, columns, rows] = [playback.step.get_untracked() as f64, USUAL_SIDE, USUAL_SIDE]
        .map(|value| RwSignal::new(Some(value)));
    let side =
        |value: RwSignal<Option<f64>>| value.get().unwrap_or(USUAL_SIDE).clamp(1.0, LONGEST_SIDE) as usize;
    let shown =
        Memo::new(move |_| playback.current().map(|replay| (replay.clone(), replay.selection.run.colour)));
    let steps = move || playback.current().map_or(0, |replay| replay.trace.steps());
    let start = Memo::new(move |_| (first.get().unwrap_or(0.0) as usize).min(steps().saturating_sub(1)));
    let count = Memo::new(move |_| (side(columns) * side(rows)).min(steps().saturating_sub(start.get())));
    let cell = move |index: usize| {
        let step = Signal::derive(move || start.get() + index);
        view! {
            <button aria-current=move || (playback.step.get() == step.get()).then_some("step") on:click=move |_| playback.seek(step.get())>
                <Stage shown step small=true />
                <small>"step " {step}</small>
            </button>
        }
    };
    view! {
        <div class="options">
            <NumberInput label="From step" value=first />
            <button on:click=move |_| first.set(Some(playback.step.get() as f64))>"From the cursor"</button>
            <NumberInput label="Columns" value=columns />
            <NumberInput label="Rows" value=rows />
        </div>
        <div class="sheet" style:grid-template-columns=move || format!("repeat({}, minmax(0, 1fr))", side(columns))>
            <For each=move || 0..count.get() key=|index| *index children=cell />
        </div>
    }
}
