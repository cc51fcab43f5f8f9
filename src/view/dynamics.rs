//! The Robustness tab: where does it fail?

use episcope_core::choice::Choice;
use episcope_core::setting::Setting;
use episcope_core::text::brief;
use episcope_studies::panels::{panels, picked, title};
use episcope_studies::{AREA, PolicyStudy, View};
use leptos::prelude::*;

use super::board::{Board, FoldedFields};
use super::chart::Zoom;
use super::episode_plots::EpisodePlots;
use super::own_robot::{RobotPart, robot_part, runs_robot, shows_robot};
use super::player::Player;
use super::workspace;

/// A user's robot has studies of its own.
pub fn robustness() -> AnyView {
    let (workspace, runs_robot) = (workspace(), runs_robot());
    let is_for_robot = Memo::new(move |_| {
        let is_shared = || !workspace.robot_studies().is_empty() || shows_robot();
        runs_robot.get() || (!workspace.has_selected_policy() && is_shared())
    });
    (move || {
        if is_for_robot.get() { robot_part(RobotPart::Studies) } else { view! { <Dynamics /> }.into_any() }
    })
    .into_any()
}

#[component]
fn Dynamics() -> impl IntoView {
    let workspace = workspace();
    let (playback, request) = (workspace.playback, Memo::new(move |_| workspace.study_request()));
    let resume = move || workspace.attempt(async move { workspace.study().await });
    Effect::new(move || {
        // A memo that is only tracked is never computed, and so follows nothing.
        request.with(|_| ());
        resume();
    });
    let current = Memo::new(move |_| {
        let usual = workspace.board.read().studies.first().map_or(View::Portrait, |study| study.plan.view);
        workspace.study_settings().get("view").and_then(|name| name.parse().ok()).unwrap_or(usual)
    });
    let takes_starts = Memo::new(move |_| {
        workspace
            .environments_in_use()
            .iter()
            .any(|id| episcope_envs::find(id).is_ok_and(|env| env.dynamics.is_some()))
    });
    let switch = move |&view: &View| {
        let is_idle = move || {
            matches!(view, View::Portrait | View::Map) && !takes_starts.get() && current.get() != view
        };
        let choose = move |_| workspace.change_study("view", Some(view.name().into()));
        view! { <button hidden=is_idle aria-pressed=move || (current.get() == view).to_string() on:click=choose>{view.label()}</button> }
    };
    let is_settled = move || {
        workspace.is_studying() || workspace.board.read().studies.iter().all(PolicyStudy::is_complete)
    };
    let messages = move || {
        let board = workspace.board.read();
        let all = board
            .errors
            .iter()
            .map(|text| (if Some(text) == board.unsuited.as_ref() { "empty" } else { "message error" }, text))
            .chain(board.warnings.iter().map(|text| ("message warning", text)));
        all.map(|(class, text)| view! { <p class=class role="alert">{text.clone()}</p> }).collect_view()
    };
    let is_unsuited = move || {
        let board = workspace.board.read();
        board.unsuited.is_some() && board.errors.len() == 1 && board.studies.is_empty()
    };
    let verdict = move || workspace.guest().and_then(|_| workspace.board.read().verdict.clone());
    let has_guest = Memo::new(move |_| {
        playback
            .selection
            .get()
            .is_some_and(|selection| selection.run.twin.is_none() && Some(selection.run) == workspace.guest())
    });

    view! {
        <div class="stack dynamics">
            {super::parts::search()}
            <section class="card study" hidden=move || !workspace.has_selected_policy()>
                <div class="card-head" hidden=is_unsuited>
                    <div class="switch" role="group" aria-label="View">{View::ALL.iter().map(switch).collect_view()}</div>
                    <button class="small end" hidden=is_settled on:click=move |_| resume()>"Resume"</button>
                </div>
                <FoldedFields settings=Signal::derive(move || workspace.board.read().settings.clone()) is_common
                    on_change=Callback::new(move |(name, value): (String, Option<String>)| workspace.change_study(&name, value))
                    on_reset=Callback::new(move |()| workspace.reset_study()) />
                {messages}
            </section>
            <Figures />
            {move || has_guest.get().then(|| view! { <div class="stack" id="trial"><p class="verdict" role="status">{verdict}</p> <Player full=true /> <EpisodePlots /></div> })}
            <details class="card matrices" hidden=move || workspace.board.read().studies.iter().all(|study| study.controller.is_none())>
                <summary>"Controller matrices"</summary>
                <pre tabindex="0">{move || workspace.board.read().studies.iter().map(matrices).collect::<String>()}</pre>
            </details>
        </div>
    }
}

fn is_common(setting: &Setting) -> bool {
    match setting.name.as_str() {
        // With two components there is nothing to choose but their order.
        "x" | "y" => setting.choices.len() > 2,
        name => [AREA, "show", "sweep", "versus"].contains(&name),
    }
}

fn matrices(study: &PolicyStudy) -> String {
    let mut text = String::new();
    for (name, rows) in study.controller.iter().flat_map(|controller| &controller.matrices) {
        text += &format!("{}: {name}\n", study.name);
        for row in rows {
            text.extend(row.iter().map(|&value| format!("{:>11}", brief(value))).chain(["\n".into()]));
        }
        text.push('\n');
    }
    text
}

#[component]
fn Figures() -> impl IntoView {
    let workspace = workspace();
    let shown = Memo::new_with_compare(
        move |_| {
            let summaries = workspace.study_summaries();
            (panels(&summaries), summaries)
        },
        |_, _| true,
    );
    let on_pick = Callback::new(move |(panel, pick)| {
        let Some(picked) = shown.with(|(panels, summaries)| picked(summaries, panels, panel, pick)) else {
            return;
        };
        leptos::task::spawn_local(async move {
            let is_known = picked.cell.is_some();
            match workspace.open_trial(picked).await {
                Err(why) => workspace.notify(why),
                // A new start is to be seen in the portrait itself.
                Ok(()) if !is_known => {}
                Ok(()) => reveal_trial().await,
            }
        });
    });
    // The zoom starts afresh with each view and pair of axes.
    let frame = Memo::new(move |_| {
        let (panels, summaries) = &*shown.read();
        let plan = &summaries.first()?.plan;
        let (columns, height) = match plan.view {
            View::Comparison => (1, 150),
            _ if panels.len() == 3 => (3, 330),
            _ => (2, 400),
        };
        Some((title(plan), columns, height, plan.study.spans.clone()))
    });
    move || {
        match frame.get() {
        Some((title, columns, height, _)) => {
            let panels = Signal::derive(move || shown.read().0.clone());
            view! { <Board title panels columns height zoom=Zoom::default() on_pick /> }.into_any()
        }
        None => view! {
            <p class="empty" hidden=move || workspace.has_selected_policy() || !workspace.shown_searches().is_empty()>"Open or select a policy to see from which starts it fails, and what it withstands."</p>
        }
        .into_any(),
    }
    }
}

pub async fn reveal_trial() {
    gloo::timers::future::TimeoutFuture::new(100).await;
    gloo::utils::document().get_element_by_id("trial").iter().for_each(web_sys::Element::scroll_into_view);
}
