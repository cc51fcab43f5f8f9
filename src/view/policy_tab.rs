//! The Policy tab: what would it do here?

mod settings;

use std::sync::Arc;

use episcope_core::examination::{MOST_EXAMINED, StateMaps, StepReport};
use episcope_core::setting::Form;
use episcope_core::text::{brief, sentence};
use episcope_figures::picture::Picture;
use episcope_figures::policy::{self, Grid, NamedReport};
use episcope_figures::{Colour, Pick};
use leptos::prelude::*;

use self::settings::{Look, all_settings, change, is_common};
use super::board::{Board, FoldedFields};
use super::chart::Zoom;
use super::controls::minus;
use super::player::Player;
use super::workspace;
use crate::latest::latest;
use crate::page::Page;
use crate::playback::Playback;

/// A policy's name and colour, and what was found of it.
type Found<T> = Arc<Vec<(String, usize, std::result::Result<T, String>)>>;

fn subjects<T>(found: &Found<T>) -> Vec<NamedReport<'_, T>> {
    let sound = found.iter().filter_map(|(name, colour, found)| Some((name, colour, found.as_ref().ok()?)));
    sound.map(|(name, colour, found)| NamedReport { name, colour: Colour::Source(*colour), found }).collect()
}

#[component]
pub fn PolicyTab() -> impl IntoView {
    let workspace = workspace();
    let (playback, viewing) = (workspace.playback, workspace.viewing);
    let policies = Memo::new(move |_| {
        workspace.examinable_policies().into_iter().take(MOST_EXAMINED).collect::<Vec<_>>()
    });
    let (examined, run_settings) =
        (Memo::new(move |_| workspace.examination_settings()), Memo::new(move |_| workspace.settings.get()));
    let is_loading = move || playback.selection.read().is_some() && playback.replay.read().is_none();
    let is_busy = RwSignal::new(false);
    let findings = latest(move || {
        let (policies, replay, step, answers) =
            (policies.get(), playback.current(), playback.step.get(), examined.get());
        let is_ready = !is_loading();
        async move {
            is_ready.then(|| is_busy.try_set(true))?;
            let mut found = Vec::new();
            for policy in policies {
                let finding = workspace.examine(&policy, replay.as_deref(), step, &answers).await;
                found.push((policy.name.clone(), policy.colour, finding.map_err(|problem| problem.cause)));
            }
            is_busy.try_set(false);
            Some(Arc::new(found))
        }
    });
    // The state maps take longer, so they wait while an episode plays.
    let resting_step =
        Memo::new(
            move |last: Option<&usize>| {
                if playback.playing.get() { last.copied().unwrap_or(0) } else { playback.step.get() }
            },
        );
    let held_step = Memo::new(move |_| {
        playback.current().filter(|replay| replay.trace.states.len() > 2).map_or(0, |_| resting_step.get())
    });
    let maps = latest(move || {
        let (policies, replay, step, answers) =
            (policies.get(), playback.current(), held_step.get(), examined.get());
        let settings = run_settings.get();
        async move {
            let mut found = Vec::new();
            for policy in policies {
                let maps = workspace.map_states(&policy, replay.as_deref(), step, &answers, &settings).await;
                found.push((policy.name.clone(), policy.colour, maps.map_err(|problem| problem.cause)));
            }
            Some(Arc::new(found))
        }
    });
    let (findings, maps) =
        (move || findings.get().unwrap_or_default(), move || maps.get().unwrap_or_default());

    let settings = Signal::derive(move || all_settings(workspace, &findings(), &maps()));
    let messages = Memo::new(move |_| messages(workspace, &findings(), &maps()));
    let message = |(class, text): (&'static str, String)| view! { <p class=class>{text}</p> };
    let place = move || match subjects(&findings()).first().map(|subject| subject.found.step) {
        Some(Some(step)) => format!("at step {step}"),
        _ => "at the typed observation".into(),
    };
    let actions = move || {
        let (answers, map) = (crate::page::Page.view.get(), viewing.colour_map.get());
        let look = Look::read(&mut Form::new(&answers), true, true);
        let picture = |found: &StepReport| {
            Some(Picture::of(&found.frame.clone()?.stretched_if(look.stretches), look.planes?, map))
        };
        policy::actions(&subjects(&findings()), &picture, look.limit)
    };
    let state_maps = move || {
        let replay = playback.current().filter(|replay| {
            replay.selection.run.env().is_some_and(|env| env.state.len() == replay.trace.states.len())
        });
        policy::state_maps(
            &subjects(&maps()),
            replay.as_ref().map(|replay| &replay.trace),
            resting_step.get(),
        )
    };
    let policy_maps = move || {
        let start = playback.current().and_then(|replay| replay.trace.state_at(0)?.first().copied());
        let card = |own: NamedReport<StateMaps>| super::exact::policy_map(own.name, own.found, start);
        subjects(&maps()).into_iter().filter_map(card).collect_view()
    };
    let titled = move |title: &'static str| Signal::derive(move || format!("{title} {}", place()));
    view! {
        <div class="policy-tab stack" aria-busy=move || is_busy.get().to_string()>
            <div class="playhead" hidden=move || playback.selection.read().is_none()><Player /></div>
            <section class="card">
                <FoldedFields settings is_common on_change=Callback::new(move |(name, value): (String, Option<String>)| change(workspace, &name, value)) />
                {move || messages.get().into_iter().map(message).collect_view()}
                <p class="note readings">{move || readings(&findings())}</p>
            </section>
            {policy_maps}
            {grid(titled("Action"), Box::new(actions), 170, None)}
            {grid(titled("Q maps"), Box::new(move || policy::q_maps(&subjects(&findings()))), 270, None)}
            {grid("Along the episode".into(), Box::new(move || (policy::courses(&subjects(&findings())), 2)), 165, Some(playback))}
            {grid("Estimate against return".into(), Box::new(move || (policy::calibration(&subjects(&findings())), 2)), 200, None)}
            {grid("Value and action maps".into(), Box::new(state_maps), 270, None)}
        </div>
    }
}

/// A board that is shown only while it has panels. With `playback`, they lie along the episode.
pub fn grid(
    title: Signal<String>,
    content: Box<dyn Fn() -> Grid + Send + Sync>,
    height: u32,
    playback: Option<Playback>,
) -> AnyView {
    let content = Memo::new(move |_| content());
    let columns =
        Memo::new(move |_| content.with(|(panels, columns)| (!panels.is_empty()).then_some(*columns)));
    let panels = Signal::derive(move || content.read().0.clone());
    let board = move |columns: usize| match playback {
        Some(playback) => {
            let cursor = Signal::derive(move || playback.step.get() as f64);
            let on_pick =
                Callback::new(move |(_, pick): (usize, Pick)| playback.seek(pick.x.round() as usize));
            view! { <Board title panels columns height cursor on_pick zoom=Zoom::default() /> }.into_any()
        }
        None => view! { <Board title panels columns height /> }.into_any(),
    };
    (move || columns.get().map(board)).into_any()
}

/// Each with its class.
fn messages(
    workspace: Page,
    findings: &Found<StepReport>,
    maps: &Found<StateMaps>,
) -> Vec<(&'static str, String)> {
    let selected = workspace.examinable_policies().len();
    let mut messages = match selected {
        0 => vec![("empty", "Open or tick a policy to see what it would do.".to_owned())],
        _ if findings.is_empty() => vec![("empty", "Going through the episode…".into())],
        _ if selected > MOST_EXAMINED => {
            vec![("note", format!("The first {MOST_EXAMINED} of the ticked policies are shown."))]
        }
        _ => Vec::new(),
    };
    let mut add = |class: &'static str, name: &str, texts: &[String]| {
        for text in texts.iter().map(|text| format!("{name}: {}", sentence(text))) {
            if messages.iter().all(|(_, other)| *other != text) {
                messages.push((class, text));
            }
        }
    };
    let of_findings = findings
        .iter()
        .map(|(name, _, found)| (name, found.as_ref().map(|found| (&found.refusal, &found.notes))));
    for (name, found) in of_findings.chain(
        maps.iter()
            .map(|(name, _, found)| (name, found.as_ref().map(|found| (&found.refusal, &found.notes)))),
    ) {
        add(
            "message error",
            name,
            found.map_or_else(std::slice::from_ref, |(refusal, _)| refusal.as_slice()),
        );
        add("note", name, found.map_or(&[], |(_, notes)| notes));
    }
    messages
}

/// The observation, and each policy's value and entropy.
fn readings(findings: &Found<StepReport>) -> String {
    const MOST_NUMBERS: usize = 12;
    let subjects = subjects(findings);
    let observation = subjects
        .first()
        .map(|subject| &subject.found.observation)
        .filter(|numbers| (1..=MOST_NUMBERS).contains(&numbers.len()));
    let listed = |numbers: &Vec<f32>| {
        numbers.iter().map(|&number| minus(brief(number.into()))).collect::<Vec<_>>().join(", ")
    };
    let mut lines = Vec::from_iter(observation.map(|numbers| format!("Observation {}", listed(numbers))));
    for NamedReport { name, found, .. } in subjects {
        let part = |(label, value): (&str, Option<f64>)| Some(format!("{label} {}", minus(brief(value?))));
        let parts: Vec<_> =
            [("value", found.value), ("entropy", found.entropy)].into_iter().filter_map(part).collect();
        lines.extend((!parts.is_empty()).then(|| format!("{name}: {}", parts.join(", "))));
    }
    lines.join("\n")
}
