//! Consecutive steps of the selected episode, in a grid.

use episcope_core::setting::Form;
use episcope_figures::{Figure, Panel};
use leptos::prelude::*;

use super::controls::{Checkbox, NumberInput};
use super::dialogs::{Dialog, dialogs};
use super::settings::SettingFields;
use super::stage::{Stage, can_be_seen};
use super::{Appearance, workspace};
use crate::export::stills;
use crate::viewing::{kept_flag, kept_number};

const USUAL_SIDE: f64 = 5.0;
const LONGEST_SIDE: f64 = 12.0;

#[component]
pub fn ContactSheet() -> impl IntoView {
    let (playback, is_open) = (workspace().playback, kept_flag("contact-sheet", false));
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
    let first = kept_number("sheet-from", Some(playback.step.get_untracked() as f64));
    let [columns, rows] = ["sheet-columns", "sheet-rows"].map(|name| kept_number(name, Some(USUAL_SIDE)));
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
    let (workspace, appearance, dialogs) = (workspace(), expect_context::<Appearance>(), dialogs());
    let has_axes = kept_flag("sheet-axes", false);
    let export = move |_| {
        let (Some(replay), steps) = (playback.current(), start.get()..start.get() + count.get()) else {
            return;
        };
        let (columns, bare) = (side(columns), !has_axes.get());
        let panel = move |(step, picture)| {
            Panel::new(format!("step {step}"), Figure { bare, ..Figure::of_picture(picture) })
        };
        leptos::task::spawn_local(async move {
            match stills(workspace, appearance, replay, steps.clone()).await {
                Ok(pictures) => {
                    dialogs.show(Dialog::Figure(steps.zip(pictures).map(panel).collect(), columns))
                }
                Err(error) => workspace.notify(error.clone()),
            }
        });
    };
    let settings = Signal::derive(move || {
        let answers = crate::page::Page.view.get();
        let mut form = Form::new(&answers);
        super::side_by_side::stretches(&mut form);
        form.settings
    });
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
        <div class="options">
            <SettingFields settings on_change=workspace.viewing.on_answer() />
            <Checkbox label="Pixel axes" value=has_axes />
            <button on:click=export>"Export the sheet"</button>
        </div>
    }
}
