//! How a rollout was read and why, with the means to correct it.

use episcope_core::choice::Choice;
use episcope_core::policy::Decided;
use episcope_core::rollout::{Mapping, RolloutInfo};
use episcope_core::setting::choices;
use leptos::prelude::*;

use crate::page::Rollout;
use crate::view::controls::{Correctable, folded};
use crate::view::settings::SettingFields;
use crate::view::source_row::follow;
use crate::view::workspace;

/// Keys that are listed until more are asked for.
const PAGE: usize = 20;

pub fn details(id: u32) -> Option<AnyView> {
    let (workspace, limit) = (workspace(), RwSignal::new(PAGE));
    let rollout = follow(Memo::new(move |_| workspace.rollouts()), move |rollout| rollout.id == id)?;
    let info = move || rollout.read().info.clone();
    let keys = move || {
        info()
            .keys
            .iter()
            .take(limit.get())
            .map(|key| (key.key.clone(), key.shape.clone()))
            .collect::<Vec<_>>()
    };
    let meaning = move |(key, shape): (String, Vec<usize>)| {
        let wanted = key.clone();
        let read = move |info: &RolloutInfo| {
            Some(info.keys.iter().find(|other| other.key == wanted)?.meaning.clone())
        };
        guess(rollout, format!("{key} {shape:?}"), read, move |mapping, meaning| {
            mapping.set_meaning(&key, meaning)
        })
    };
    let pictures = move || info().frames.iter().map(|source| source.key.clone()).collect::<Vec<_>>();
    let layout = move |key: String| {
        let wanted = key.clone();
        let read = move |info: &RolloutInfo| {
            Some(info.frames.iter().find(|source| source.key == wanted)?.layout.clone())
        };
        guess(rollout, format!("Axes of {key}"), read, move |mapping, layout| {
            mapping.set_frame_layout(&key, layout)
        })
    };
    let reset_rows = |info: &RolloutInfo| {
        let Decided { value, reason } = &info.drop_reset_rows;
        Some(Decided::new(if *value { ResetRows::Dropped } else { ResetRows::Kept }, reason))
    };
    let has_more = move || info().keys.len() > limit.get();
    let undo = move |_| {
        leptos::task::spawn_local(async move {
            workspace.remap(id, |mapping| *mapping = Mapping::default()).await
        })
    };

    let rescore = move |(name, value): (String, Option<String>)| {
        leptos::task::spawn_local(async move {
            workspace.remap(id, move |mapping| mapping.scoring.set(&name, value)).await
        })
    };

    let measures = view! { <SettingFields settings=Signal::derive(move || info().scoring.settings.clone()) on_change=rescore stacked=true /> };
    let more = view! {
        {guess(rollout, "Time axis".into(), |info| Some(info.time_axis.clone()), |mapping, value| mapping.time_axis = Some(value))}
        {guess(rollout, "The row after each end".into(), reset_rows, |mapping, value| mapping.drop_reset_rows = Some(value == ResetRows::Dropped))}
        <For each=pictures key=String::clone children=layout />
    };
    let fields = view! {
        {guess(rollout, "Episodes".into(), |info| Some(info.boundaries.clone()), |mapping, value| mapping.boundaries = Some(value))}
        <For each=keys key=|(key, _)| key.clone() children=meaning />
        <button class="small" hidden=move || !has_more() on:click=move |_| *limit.write() += 5 * PAGE>"More keys"</button>
        <button class="small" hidden=move || info().mapping == Mapping::default() on:click=undo>"Undo corrections"</button>
        {folded("Measures", measures.into_any())}
        {folded("More", more.into_any())}
    };
    Some(fields.into_any())
}

episcope_core::choice! {
    ResetRows {
        Kept = "kept", "Is a step";
        Dropped = "dropped", "Is a reset, and dropped";
    }
}

fn guess<T: Choice + Send + Sync>(
    rollout: Memo<Rollout>,
    label: String,
    read: impl Fn(&RolloutInfo) -> Option<Decided<T>> + Send + Sync + 'static,
    correct: impl Fn(&mut Mapping, T) + Clone + Send + Sync + 'static,
) -> AnyView {
    let (workspace, id) = (workspace(), rollout.read_untracked().id);
    // Not a memo: after a refused correction the menu must go back to the value that is still in force.
    let in_force = Signal::derive(move || read(&rollout.read().info));
    let value =
        Signal::derive(move || in_force.get().map(|guess| guess.value.name().to_owned()).unwrap_or_default());
    let reason = Signal::derive(move || in_force.get().map(|guess| guess.reason).unwrap_or_default());
    let on_change = move |name: String| {
        if let (Ok(value), correct) = (T::parse(&name), correct.clone()) {
            leptos::task::spawn_local(async move {
                workspace.remap(id, move |mapping| correct(mapping, value)).await
            });
        }
    };
    view! { <Correctable label options={choices::<T>()} value reason on_change /> }.into_any()
}
