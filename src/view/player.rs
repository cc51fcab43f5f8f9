//! Plays the selected episode, beside any that are pinned, under one cursor.

use std::sync::Arc;

use episcope_core::text::brief;
use gloo::render::{AnimationFrame, request_animation_frame};
use leptos::ev::{self, KeyboardEvent};
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::controls::{Select, Swatch, minus};
use super::stage::{FrameControls, Stage};
use super::workspace;
use crate::playback::Playback;
use episcope_workspace::Replay;
use episcope_workspace::Selection;

pub const SPEEDS: [f64; 7] = [0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 16.0];

#[component]
pub fn Player(
    /// Offers to pin episodes, and the settings of pictures.
    #[prop(optional)]
    full: bool,
) -> impl IntoView {
    let playback = workspace().playback;
    let Playback { step, playing, speed, endless, compared, .. } = playback;
    run_clock(playback);
    let keys = window_event_listener(ev::keydown, move |event| on_key(playback, &event));
    on_cleanup(move || keys.remove());

    let position = move || {
        let replay = playback.current()?;
        let so_far = replay.cumulative_rewards[step.get().min(replay.trace.steps())];
        let reward =
            if so_far.is_finite() { format!(" · reward {}", minus(brief(so_far))) } else { String::new() };
        Some(format!("step {} / {}{reward}", step.get(), playback.last_step()))
    };
    // That a link lacks an episode is no fault.
    let is_saved = move || playback.selection.get().is_some_and(|selection| selection.run.stored().is_some());
    let failure = move || {
        let class = if is_saved() { "empty" } else { "message error" };
        playback.replay.get()?.err().map(|error| view! { <p class=class role="alert">{error.sentence()}</p> })
    };
    let set_endless = move |event| {
        endless.set(event_target_checked(&event));
        workspace().player.playing.set(playing.get() || endless.get());
    };
    let is_imported = move || playback.current().is_some_and(|replay| replay.selection.run.job().is_none());
    let slot = move |index: usize| {
        let shown = Memo::new(move |_| compared.read().get(index).cloned());
        view! {
            <div class="slot">
                <div class="card-head">{move || shown.get().map(|(replay, colour)| title(replay, colour, full))}</div>
                <Stage shown step />
            </div>
        }
    };

    view! {
        <section class="card player">
            {failure}
            <div class="slots"><For each=move || 0..compared.read().len() key=|index| *index children=slot /></div>
            <div class="transport" hidden=move || compared.read().is_empty()>
                <button class="play" class:playing=playing aria-label=move || if playing.get() { "Pause" } else { "Play" }
                    on:click=move |_| playback.toggle()></button>
                <input type="range" aria-label="Step" min="0" max=move || playback.last_step()
                    prop:value=move || step.get().min(playback.last_step())
                    on:input=move |event| playback.seek(event_target_value(&event).parse().unwrap_or(0)) />
                <Select label="Speed" options=SPEEDS.map(|speed| (speed.to_string(), format!("{speed}×"))).to_vec()
                    value=Signal::derive(move || speed.get().to_string())
                    on_change=move |value: String| speed.set(value.parse().unwrap_or(1.0)) />
            </div>
            <div class="transport" hidden=move || compared.read().is_empty()>
                <span class="muted position">{position}</span>
                <label hidden=move || playback.current().is_some_and(|replay| replay.selection.run.heading.is_some())>
                    <input type="checkbox" prop:checked=endless on:change=set_endless />
                    {move || if is_imported() { "Play on to the next episode" } else { "Keep playing new episodes" }}
                </label>
            </div>
            {full.then(|| view! { <FrameControls /> })}
        </section>
    }
}

fn title(replay: Arc<Replay>, colour: usize, can_pin: bool) -> impl IntoView {
    let (Selection { run, episode }, total) = (&replay.selection, replay.trace.total_return);
    let is_worst =
        |stored: f64| run.summary().is_some_and(|summary| summary.episodes > 1 && stored == summary.min);
    let kind = run.heading.unwrap_or(match replay.stored_return() {
        None => "New episode",
        Some(stored) if is_worst(stored) => "Worst episode",
        Some(_) => "Episode",
    });
    let score = if total.is_nan() { String::new() } else { format!(" · return {}", minus(brief(total))) };
    let facts = format!("{}{score} · {}", run.label(*episode).replace("episode", "number"), replay.ending());
    // A failure and its twin have no number, and stay together.
    let is_paired = run.heading.is_some();
    let facts = if is_paired { facts.split_once(" · ").unwrap_or_default().1.to_owned() } else { facts };
    let mismatch = replay.stored_return().filter(|stored| stored.to_bits() != total.to_bits()).map(|stored| {
        let advice = run.remote_env().map_or("", |_| " Python did not reproduce the episode; set the policy's 'Record episodes' to watch it as it was.");
        view! { <p class="message warning">{format!("Re-simulated: this replay returns {total}, but the run stored {stored}.{advice}")}</p> }
    });
    let (name, pinned) = (run.name.clone(), replay.clone());
    let is_pinned = Memo::new(move |_| workspace().pinned().contains(&pinned.selection));
    view! {
        <h2>{kind}</h2>
        <span class="muted facts">{facts}</span>
        <span class="muted end">
            <Swatch colour /> {name}
            <button class="small pin" hidden=move || is_paired || !(is_pinned.get() || (can_pin && workspace().can_pin()))
                title="A pinned episode stays beside the next one that you select" on:click=move |_| workspace().toggle_pin(&replay.selection)>
                {move || if is_pinned.get() { "Unpin" } else { "Pin to compare" }}
            </button>
        </span>
        {mismatch}
    }
}

/// Asks for frames only while playing.
fn run_clock(playback: Playback) {
    let (now, frame) = (RwSignal::new(None::<f64>), StoredValue::new_local(None::<AnimationFrame>));
    Effect::new(move || {
        let (previous, is_playing) = (now.get(), playback.playing.get());
        let tick = move |milliseconds: f64| {
            // A tab that was hidden carries on where it was.
            playback.advance(previous.map_or(0.0, |previous| ((milliseconds - previous) / 1000.0).min(0.1)));
            now.try_set(Some(milliseconds));
        };
        frame.set_value(is_playing.then(|| request_animation_frame(tick)));
    });
}

fn on_key(playback: Playback, event: &KeyboardEvent) {
    let target = event.target().and_then(|target| target.dyn_into::<web_sys::Element>().ok());
    let is_on =
        |selector: &str| target.as_ref().is_some_and(|target| target.matches(selector).unwrap_or(false));
    if event.ctrl_key()
        || event.meta_key()
        || event.alt_key()
        || is_on("select, input[type=number], input[type=search], input[type=text]")
    {
        return;
    }
    let (step, stride) = (playback.step.get_untracked(), if event.shift_key() { 10 } else { 1 });
    match event.key().as_str() {
        " " if !is_on("button, summary, input[type=checkbox]") => playback.toggle(),
        "ArrowLeft" => playback.seek(step.saturating_sub(stride)),
        "ArrowRight" => playback.seek(step + stride),
        "Home" => playback.seek(0),
        "End" => playback.seek(usize::MAX),
        _ => return,
    }
    event.prevent_default();
}
