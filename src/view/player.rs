//! Plays the selected episode.

use std::sync::Arc;

use episcope_core::episode::{Channel, End};
use episcope_core::text::brief;
use gloo::render::{AnimationFrame, request_animation_frame};
use leptos::ev::{self, KeyboardEvent};
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::controls::{Select, Swatch, minus};
use super::scene::SceneView;
use super::workspace;
use crate::model::{Playback, Replay, Selection};

const SPEEDS: [f64; 7] = [0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 16.0];

#[component]
pub fn Player() -> impl IntoView {
    let playback = workspace().playback;
    let Playback { step, playing, speed, endless, .. } = playback;
    run_clock(playback);
    let keys = window_event_listener(ev::keydown, move |event| on_key(playback, &event));
    on_cleanup(move || keys.remove());

    let scene = Signal::derive(move || {
        let replay = playback.current()?;
        let at = |channels: &[Channel]| {
            channels.iter().map(|channel| channel.values.get(step.get()).copied()).collect::<Option<Vec<_>>>()
        };
        let run = &replay.selection.run;
        Some(((run.env.draw)(&at(&replay.trace.states)?, at(&replay.trace.actions).as_deref()), run.colour))
    });
    let position = move || {
        let so_far = playback.current().and_then(|replay| replay.cumulative_rewards.get(step.get()).copied());
        so_far.map(|reward| {
            format!("step {} / {} · reward {}", step.get(), playback.last_step(), minus(brief(reward)))
        })
    };
    let failure = move || {
        playback.replay.get()?.err().map(|error| view! { <p class="message error" role="alert">{error}</p> })
    };
    let set_endless = move |event| {
        endless.set(event_target_checked(&event));
        playing.set(playing.get() || endless.get());
    };

    view! {
        <section class="card player">
            <div class="card-head">{move || playback.current().map(title)}</div>
            {failure}
            <SceneView scene label="The environment at the selected step" />
            <div class="transport">
                <button class="play" class:playing=playing aria-label=move || if playing.get() { "Pause" } else { "Play" }
                    on:click=move |_| playback.toggle()></button>
                <input type="range" aria-label="Step" min="0" max=move || playback.last_step()
                    prop:value=move || step.get().min(playback.last_step()) on:input=move |event| playback.seek(event_target_value(&event).parse().unwrap_or(0)) />
                <Select label="Speed" options=SPEEDS.map(|speed| (speed.to_string(), format!("{speed}×"))).to_vec()
                    value=Signal::derive(move || speed.get().to_string())
                    on_change=move |value: String| speed.set(value.parse().unwrap_or(1.0)) />
            </div>
            <div class="transport">
                <span class="muted position">{position}</span>
                <label><input type="checkbox" prop:checked=endless on:change=set_endless /> "Keep playing new episodes"</label>
            </div>
        </section>
    }
}

pub fn ending(end: End, termination: &'static str) -> &'static str {
    if end == End::Terminated { termination } else { "time limit" }
}

fn title(replay: Arc<Replay>) -> impl IntoView {
    let (Selection { run, episode }, total) = (&replay.selection, replay.trace.total_return);
    let kind = match replay.stored_return() {
        None => "New episode",
        Some(stored) if stored == run.summary().min => "Worst episode",
        Some(_) => "Episode",
    };
    let facts = format!(
        "seed {} · return {} · {}",
        run.seed(*episode),
        minus(brief(total)),
        ending(replay.trace.end, run.env.termination)
    );
    let mismatch = replay.stored_return().filter(|stored| *stored != total).map(|stored| {
        view! { <p class="message warning">{format!("Re-simulated: this replay returns {total}, but the run stored {stored}.")}</p> }
    });
    view! {
        <h2>{kind}</h2>
        <span class="muted facts">{facts}</span>
        <span class="muted end"><Swatch colour=run.colour /> {run.name.clone()}</span>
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
        || is_on("select, input[type=number], input[type=search]")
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
