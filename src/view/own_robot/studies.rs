//! The Robustness tab for a robot: which commands it follows, and what it withstands.

use episcope_core::choice::Choice;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_studies::robot::{self, VIEW, View};
use leptos::prelude::*;

use crate::view::board::{Board, FoldedFields};
use crate::view::episode_plots::EpisodePlots;
use crate::view::player::Player;
use crate::view::workspace;

pub fn studies() -> AnyView {
    let workspace = workspace();
    let (failure, is_complete) = (RwSignal::new(None::<Problem>), RwSignal::new(true));
    let (request, playback) = (Memo::new(move |_| workspace.study_request()), workspace.playback);
    let resume = move || {
        failure.set(None);
        leptos::task::spawn_local(async move {
            let outcome = workspace.study_robots().await;
            is_complete.try_set(outcome.is_ok());
            failure.try_set(outcome.err().filter(|problem| problem.kind != ProblemKind::Cancelled));
        });
    };
    Effect::new(move || {
        request.with(|_| ());
        resume();
    });
    let settings = Memo::new(move |_| workspace.robot_study_settings());
    let current = Memo::new(move |_| {
        let named = settings.read().first().and_then(|view| View::parse(view.value.as_deref()?).ok());
        named.unwrap_or(View::Tracking)
    });
    let switch = move |&view: &View| {
        let choose = move |_| workspace.change_robot_study(VIEW, Some(view.name().into()));
        view! { <button aria-pressed=move || (current.get() == view).to_string() on:click=choose>{view.label()}</button> }
    };
    let shown = Memo::new_with_compare(move |_| workspace.robot_studies(), |_, _| true);
    let sentences = move || {
        robot::sentences(&shown.read()).into_iter().map(|line| view! { <li>{line}</li> }).collect_view()
    };
    let on_pick = Callback::new(move |(panel, pick)| {
        let Some(picked) = robot::picked(&shown.read_untracked(), panel, pick) else { return };
        workspace.attempt(async move {
            workspace.open_robot_trial(picked).await?;
            crate::view::dynamics::reveal_trial().await;
            Ok(())
        });
    });
    let has_figures = Memo::new(move |_| !shown.read().is_empty());
    let figures = move || {
        let (title, panels) =
            (current.get().label().to_owned(), Signal::derive(move || robot::panels(&shown.read())));
        has_figures.get().then(|| view! {
            <Board title panels height=340 on_pick><ul class="answers" aria-live="polite">{sentences}</ul></Board>
        })
    };
    let has_guest = Memo::new(move |_| {
        playback
            .selection
            .get()
            .is_some_and(|selection| selection.run.twin.is_none() && Some(selection.run) == workspace.guest())
    });
    view! {
        <div class="stack dynamics">
            {crate::view::parts::search()}
            <section class="card study">
                <div class="card-head">
                    <div class="switch" role="group" aria-label="View">{View::ALL.iter().map(switch).collect_view()}</div>
                    <button class="small end" hidden=move || workspace.is_studying() || is_complete.get() on:click=move |_| resume()>"Resume"</button>
                </div>
                <FoldedFields settings=Signal::derive(move || settings.get().into_iter().skip(1).collect::<Vec<_>>()) is_common=|_| true
                    on_change=Callback::new(move |(name, value): (String, Option<String>)| workspace.change_robot_study(&name, value)) />
                {move || failure.get().map(|problem| view! { <p class="message error" role="alert">{problem.sentence()}</p> })}
            </section>
            {figures}
            {move || has_guest.get().then(|| view! { <div class="stack" id="trial"><Player full=true /> <EpisodePlots /></div> })}
        </div>
    }
    .into_any()
}
