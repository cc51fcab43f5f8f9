//! The search for rare failures: its button, its answers, the likeliest failure, and the robustness curve.

use episcope_core::problem::Problem;
use episcope_core::setting::Setting;
use episcope_figures::Pick;
use episcope_studies::search::{Shown, about_failure, comparisons, curves, export, failure_panels, share};
use leptos::prelude::*;

use super::board::{Board, FoldedFields};
use super::chart::Zoom;
use super::controls::Swatch;
use super::player::{Player, SPEEDS};
use super::workspace;
use crate::export::{file_stem, offer_bytes};

/// A shorter failure is played in slow motion.
const SHORTEST_SECONDS: f64 = 2.5;

#[derive(Clone, Copy)]
pub struct SearchPart {
    pub view: fn(()) -> AnyView,
    pub start: fn(),
}

pub fn search_part() -> SearchPart {
    SearchPart { view: |()| search(), start }
}

fn start() {
    let workspace = workspace();
    workspace.attempt(async move {
        let problems = workspace.find_failures().await?.outcome.problems;
        problems.into_iter().for_each(|problem| workspace.notify(problem));
        Ok(())
    });
}

fn is_common(setting: &Setting) -> bool {
    match setting.name.as_str() {
        // It says what it would mean to leave it blank only where that is allowed.
        "below" => setting.blank.is_empty(),
        name => name != "budget",
    }
}

fn search() -> AnyView {
    let workspace = workspace();
    workspace.attempt(async move { workspace.reopen_failure().await });
    let (shown, settings) =
        (Memo::new(move |_| workspace.shown_searches()), Memo::new(move |_| workspace.search_settings()));
    let can_start = Memo::new(move |_| workspace.has_selected_policy() && !settings.read().is_empty());
    let is_running = Memo::new(move |_| workspace.is_searching());
    let is_open =
        Memo::new(move |_| workspace.playback.selection.get().is_some_and(|own| own.run.twin.is_some()));
    let on_change =
        Callback::new(move |(name, value): (String, Option<String>)| workspace.change_search(&name, value));
    let ranking = move || {
        comparisons(&shown.read())
            .into_iter()
            .map(|text| view! { <p class="ranking">{text}</p> })
            .collect_view()
    };
    let hint = move || match is_running.get() {
        true => "Searching…",
        false => {
            "Estimates how rarely a policy fails, even where no plain run would see it fail, and plays the likeliest failure."
        }
    };
    let panels = Memo::new(move |_| curves(&shown.read()));
    let has_curves = Memo::new(move |_| !panels.read().is_empty());
    view! {
        <section class="card search" aria-label="Rare failures" hidden=move || !can_start.get() && shown.read().is_empty()>
            <div class="card-head"><h2>"Rare failures"</h2></div>
            <div class="controls" hidden=move || !can_start.get()>
                <button class="primary" on:click=move |_| if is_running.get() { workspace.cancel() } else { start() }>
                    {move || if is_running.get() { "Stop" } else { "Find failures" }}
                </button>
                <FoldedFields settings is_common on_change />
            </div>
            <p class="muted" hidden=move || !shown.read().is_empty()>{hint}</p>
            {ranking}
            <For each=move || 0..shown.read().len() key=|index| *index
                children=move |index| answer(Memo::new(move |_| shown.read().get(index).cloned())) />
        </section>
        {move || is_open.get().then(failure)}
        {move || has_curves.get().then(|| view! { <Board title="Robustness curve".to_owned() panels height=280 /> })}
    }
    .into_any()
}

/// Its buttons outlive each refinement, so that they keep the focus and take a click.
fn answer(shown: Memo<Option<Shown>>) -> AnyView {
    let workspace = workspace();
    let read = move |part: fn(&Shown) -> Option<String>| move || shown.read().as_ref().and_then(part);
    let endings = move || {
        Vec::from_iter(shown.read().iter().flat_map(|own| &own.search.endings).map(|(name, _)| name.clone()))
    };
    let is_outdated = move || shown.read().as_ref().is_some_and(|own| workspace.is_search_outdated(own));
    view! {
        <div class="answer">
            <p class="sentence">{move || shown.get().map(|own| view! { <Swatch colour=own.colour /> })} {read(|own| Some(own.sentence()))}</p>
            <p>{read(Shown::caveat)}</p>
            <ul aria-label="Ways of failing"><For each=endings key=String::clone children=move |ending| way(shown, ending) /></ul>
            <p class="note">{read(|own| Some(own.conditions()))} " " <b class="outdated" hidden=move || !is_outdated()>"other settings"</b></p>
        </div>
    }
    .into_any()
}

fn way(shown: Memo<Option<Shown>>, ending: String) -> AnyView {
    let (workspace, ending) = (workspace(), StoredValue::new(ending));
    let own_share = move || {
        Some(share(shown.get()?.search.endings.iter().find(|(own, _)| *own == ending.get_value())?.1))
    };
    let can_play = move || {
        shown.get().is_some_and(|own| {
            own.search
                .failures
                .iter()
                .any(|one| one.ending == ending.get_value() && workspace.can_play_failure(&own, one))
        })
    };
    let is_playing = move || {
        let is_own = |run: &episcope_workspace::RunResult| {
            shown.get().is_some_and(|own| own.source == run.source && own.search.env == run.env_id())
                && run.twin.is_some()
                && run.endings()[0] == ending.get_value()
        };
        workspace.playback.selection.get().is_some_and(|selection| is_own(&selection.run)).to_string()
    };
    let play = move |_| {
        let (Some(own), ending) = (shown.get(), ending.get_value()) else { return };
        workspace.attempt(async move {
            workspace.wait_for(workspace.play_failure(&own, &ending)).await?;
            gloo::timers::future::TimeoutFuture::new(100).await;
            gloo::utils::document()
                .get_element_by_id("failure")
                .iter()
                .for_each(web_sys::Element::scroll_into_view);
            Ok(())
        });
    };
    let title = move || {
        if can_play() { "Play the likeliest such failure" } else { "No such failure is here to play" }
    };
    view! {
        <li><button class="small" aria-pressed=is_playing disabled=move || !can_play() title=title on:click=play>{ending.get_value()} " " <b>{own_share}</b></button></li>
    }
    .into_any()
}

fn failure() -> AnyView {
    let (workspace, playback) = (workspace(), workspace().playback);
    let open = Memo::new(move |_| workspace.played_failure());
    let seconds = Memo::new(move |_| {
        playback.current().map(|own| own.trace.steps() as f64 * own.selection.run.step_seconds())
    });
    let usual_speed = playback.speed.get_untracked();
    Effect::new(move || {
        let is_slow_enough =
            |speed: &f64| *speed <= 1.0 && seconds.get().is_none_or(|own| own / speed >= SHORTEST_SECONDS);
        playback.speed.set(SPEEDS.into_iter().rfind(is_slow_enough).unwrap_or(SPEEDS[0]));
    });
    on_cleanup(move || playback.speed.set(usual_speed));
    let save = move |_| {
        let write = || {
            let (shown, failure) = open.get().ok_or_else(|| Problem::from("Play a failure first."))?;
            let (ending, text) = export(&shown.search, &failure)?;
            offer_bytes(
                &format!("{}.{ending}", file_stem(&format!("failure {}", failure.ending))),
                text.as_bytes(),
            )
        };
        workspace.report(write());
    };
    let panels = Memo::new(move |_| {
        open.read()
            .iter()
            .flat_map(|(shown, failure)| failure_panels(failure, shown.colour))
            .collect::<Vec<_>>()
    });
    let cursor = Signal::derive(move || playback.step.get() as f64);
    let on_pick = Callback::new(move |(_, Pick { x, .. }): (usize, Pick)| playback.seek(x.round() as usize));
    let last_chance = move || open.read().as_ref()?.1.saved_until;
    view! {
        <div class="stack" id="failure">
            <div class="failure-head">
                <p role="status">{move || open.read().as_ref().map(|(shown, failure)| about_failure(&shown.search, failure))}</p>
                <button class="small" hidden=move || last_chance().is_none() on:click=move |_| playback.seek(last_chance().unwrap_or(0) as usize)>"Go to the last chance"</button>
                <button class="small" on:click=save>"Export for Python"</button>
            </div>
            <Player />
            <Board title="Along the failure".to_owned() panels columns=3 height=150 zoom=Zoom::default() cursor on_pick />
        </div>
    }
    .into_any()
}
