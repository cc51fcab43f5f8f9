//! The selected episode beside the pinned ones, and a composed policy's mixing weights along it.

use episcope_core::setting::{Form, SettingValues};
use episcope_figures::episode::{self, Action};
use episcope_figures::{Colour, Figure, Panel, policy};
use leptos::prelude::*;

use super::episode_plots::{action, line_name};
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
    let scores = move || {
        let (compared, stills) = (compared(), stills.get().unwrap_or_default());
        if stills.is_empty() {
            return (Vec::new(), 1);
        }
        let lines: Vec<_> = compared
            .iter()
            .map(|(replay, colour)| {
                (line_name(replay, &compared), Colour::Source(*colour), &replay.cumulative_rewards[..])
            })
            .collect();
        let columns = stills.len().min(3) + 1;
        (
            [vec![Panel::new("Scores", episode::race(&lines, viewing.threshold.get()))], stills].concat(),
            columns,
        )
    };
    let actions = move || {
        let (compared, (component, clips, _)) = (compared(), read().unwrap_or_default());
        let having = compared.iter().filter(|(replay, _)| component < replay.trace.actions.len());
        let plot =
            |action: Action| if clips { action.clipped() } else { action.trace(episode::InView::EveryStep) };
        let panels = having.map(|(replay, colour)| {
            Panel::new(line_name(replay, &compared), plot(action(replay, component, *colour, viewing)))
        });
        (panels.collect(), 1)
    };
    let settings = Signal::derive(move || read().unwrap_or_default().2);
    view! {
        <SettingFields settings on_change=viewing.on_answer() />
        {grid("Scores and frames".into(), Box::new(scores), 220, None)}
        {grid("Actions side by side".into(), Box::new(actions), 130, Some(playback))}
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
