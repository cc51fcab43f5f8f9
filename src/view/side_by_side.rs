//! The selected episode beside the pinned ones, and a composed policy's mixing weights along it.

use episcope_core::setting::{Form, SettingValues};
use episcope_figures::episode::{self, Action, InView};
use episcope_figures::{Colour, Figure, Panel, Pick, policy};
use leptos::prelude::*;

use super::board::Board;
use super::chart::Zoom;
use super::episode_plots::{action, drawn_in_view, line_name};
use super::policy_tab::grid;
use super::settings::SettingFields;
use super::workspace;
use crate::export::still;
use crate::latest::latest;

/// Whether figures stretch each grey frame to its own darkest and lightest value.
pub fn stretches(form: &mut Form) -> bool {
    form.flag("stretch", "Stretch contrast", false)
}

#[component]
pub fn SideBySide() -> impl IntoView {
    let (playback, viewing) = (workspace().playback, workspace().viewing);
    let compared =
        move || Some(playback.compared.get()).filter(|compared| compared.len() > 1).unwrap_or_default();
    let read = move || {
        let answers = crate::page::Page.view.get();
        let (mut form, compared) = (Form::new(&answers), compared());
        let (first, _) = compared.first()?;
        let names = first
            .trace
            .actions
            .iter()
            .enumerate()
            .map(|(index, channel)| (index.to_string(), channel.name.clone()));
        let component = form.among("compared-action", "Action", names.collect(), Some("0"));
        let clips = form.flag("clipped", "Only the clipped action", false);
        stretches(&mut form);
        Some((component.and_then(|index| index.parse::<usize>().ok()).unwrap_or(0), clips, form.settings))
    };
    let stills = latest(move || {
        let (compared, step) = (compared(), playback.step.get());
        let _ =
            (viewing.pictures.get(), viewing.planes.get(), viewing.colour_map.get(), workspace().view.read());
        async move {
            let mut panels = Vec::new();
            for (replay, _) in &compared {
                let step = step.min(replay.trace.steps().saturating_sub(1));
                let picture = still(replay, step, viewing).await.ok().flatten();
                let title = format!("{}, step {step}", line_name(replay, &compared));
                panels.extend(picture.map(|picture| Panel::new(title, Figure::of_picture(picture))));
            }
            Some(panels)
        }
    });
    let has_stills = Memo::new(move |_| stills.read().as_ref().is_some_and(|stills| !stills.is_empty()));
    let chosen = Memo::new(move |_| read().map(|(component, clips, _)| (component, clips)));
    let race = move |view: InView| {
        let compared = Some(compared()).filter(|_| has_stills.get())?;
        let lines: Vec<_> = compared
            .iter()
            .map(|(replay, colour)| {
                (line_name(replay, &compared), Colour::Source(*colour), &replay.cumulative_rewards[..])
            })
            .collect();
        Some(Panel::new("Scores", episode::race(&lines, viewing.threshold.get(), view)))
    };
    let with_stills = move |race: Option<Panel>| {
        race.into_iter().chain(stills.get().unwrap_or_default()).collect::<Vec<_>>()
    };
    let actions = move |view: InView| {
        let (compared, (component, clips)) = (compared(), chosen.get()?);
        let having = compared.iter().filter(|(replay, _)| component < replay.trace.actions.len());
        let plot = |action: Action| if clips { action.clipped(view) } else { action.trace(view) };
        let panels = having.map(|(replay, colour)| {
            Panel::new(line_name(replay, &compared), plot(action(replay, component, *colour, viewing)))
        });
        Some(panels.collect::<Vec<_>>()).filter(|panels| !panels.is_empty())
    };

    let (race_zoom, action_zoom) = (Zoom::default(), Zoom::default());
    let drawn_race = drawn_in_view(Some(race_zoom), move || has_stills.with(|_| ()), race);
    let drawn_actions = drawn_in_view(Some(action_zoom), move || chosen.with(|_| ()), actions);
    let score_columns = Memo::new(move |_| {
        let stills = stills.read().as_ref().map_or(0, Vec::len);
        (stills > 0 && drawn_race.read().is_some()).then_some(stills.min(3) + 1)
    });
    let score_board = move |columns: usize| {
        race_zoom.set(None);
        let panels = Signal::derive(move || with_stills(drawn_race.get()));
        let unthinned = Callback::new(move |()| with_stills(race(InView::EveryStep)));
        view! { <Board title="Scores and frames".to_owned() panels columns zoom=race_zoom unthinned /> }
    };
    let action_board = move || {
        action_zoom.set(None);
        let panels = Signal::derive(move || drawn_actions.get().unwrap_or_default());
        let unthinned = Callback::new(move |()| actions(InView::EveryStep).unwrap_or_default());
        let cursor = Signal::derive(move || playback.step.get() as f64);
        let on_pick = Callback::new(move |(_, pick): (usize, Pick)| playback.seek(pick.x.round() as usize));
        view! {
            <Board title="Actions side by side".to_owned() panels columns=1 height=130 zoom=action_zoom cursor on_pick unthinned />
        }
    };
    let has_actions = Memo::new(move |_| drawn_actions.read().is_some());
    let settings = Signal::derive(move || read().unwrap_or_default().2);
    view! {
        <SettingFields settings on_change=viewing.on_answer() />
        {move || score_columns.get().map(score_board)}
        {move || has_actions.get().then(action_board)}
    }
}

#[component]
pub fn MixingWeights() -> impl IntoView {
    let (workspace, playback) = (workspace(), workspace().playback);
    let panels = latest(move || {
        let replay = playback.current();
        let policy = replay.as_ref().and_then(|replay| {
            workspace
                .statuses
                .read_untracked()
                .iter()
                .find(|policy| policy.id == replay.selection.run.source)
                .cloned()
        });
        async move {
            // A restored policy has not been read, but its environment tells.
            let has_tasks = replay.as_ref()?.selection.run.env().is_some_and(|env| !env.tasks().is_empty());
            let policy =
                policy.filter(|policy| policy.info.as_ref().map_or(has_tasks, |info| info.sub_tasks > 0))?;
            let finding =
                workspace.examine(&policy, replay.as_deref(), 0, &SettingValues::default()).await.ok()?;
            Some(policy::weights(&policy.name, &finding.course.weights))
        }
    });
    grid(
        "How the main policy mixes its sub-policies".into(),
        Box::new(move || (panels.get().unwrap_or_default(), 2)),
        130,
        Some(playback),
    )
}
