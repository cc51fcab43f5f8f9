//! The Policy tab's fields.

use episcope_core::examination::{StateMaps, StepReport};
use episcope_core::setting::{Form, Setting};
use episcope_figures::picture::Planes;
use leptos::prelude::*;

use super::{Found, subjects};
use crate::page::Page;

/// The settings that change only how a finding is drawn.
pub struct Look {
    pub planes: Option<Planes>,
    pub stretches: bool,
    pub limit: Option<f64>,
}

impl Look {
    pub fn read(form: &mut Form, has_frames: bool, has_histograms: bool) -> Self {
        let limit = has_histograms
            .then(|| form.optional_number("action-range", "Axis limit (±)", 1e-6..=1e9))
            .flatten();
        form.if_blank("all");
        let choices = [("last", "The newest"), ("all", "The whole stack"), ("none", "Hidden")];
        let choices = choices.map(|(name, label)| (name.into(), label.into())).into();
        let planes =
            has_frames.then(|| form.among("frame", "Frame", choices, Some("last"))?.parse().ok()).flatten();
        Self { planes, stretches: has_frames && crate::view::side_by_side::stretches(form), limit }
    }
}

/// Where to look, and the one guess that changes the numbers.
pub fn is_common(setting: &Setting) -> bool {
    ["source", "episode", "step", "observation", "critic-actions"].contains(&setting.name.as_str())
}

/// The choice of episode and step, then every setting that some policy has.
pub fn all_settings(workspace: Page, findings: &Found<StepReport>, maps: &Found<StateMaps>) -> Vec<Setting> {
    let (answers, findings, maps) = (crate::page::Page.view.get(), subjects(findings), subjects(maps));
    let mut settings: Vec<Setting> = Vec::new();
    if let Some(selection) = workspace.playback.selection.get() {
        let setting = |name: &str, label: &str, value: u64| Setting {
            name: name.into(),
            label: label.into(),
            value: Some(value.to_string()),
            ..Setting::default()
        };
        let choices: Vec<_> =
            workspace.listed_results().iter().map(|run| (run.id.to_string(), run.title())).collect();
        if choices.len() > 1 {
            settings.push(Setting { choices, ..setting("source", "Episode of", selection.run.id.into()) });
        }
        settings.extend([
            setting(
                "episode",
                if selection.run.job().is_some() { "Seed" } else { "Episode" },
                selection.run.number(selection.episode),
            ),
            setting("step", "Step", workspace.playback.step.get() as u64),
        ]);
    }
    let mut form = Form::new(&answers);
    let has = |is: fn(&StepReport) -> bool| findings.iter().any(|subject| is(subject.found));
    Look::read(&mut form, has(|found| found.frame.is_some()), has(|found| !found.components.is_empty()));
    let own = findings
        .iter()
        .map(|subject| &subject.found.settings)
        .chain(maps.iter().map(|subject| &subject.found.settings));
    for setting in own.chain([&form.settings]).flatten() {
        if settings.iter().all(|other| other.name != setting.name) {
            settings.push(setting.clone());
        }
    }
    settings
}

pub fn change(workspace: Page, name: &str, value: Option<String>) {
    let (playback, number) =
        (workspace.playback, value.as_ref().and_then(|text| text.trim().parse::<u64>().ok()));
    let (step, selection) = (playback.step.get_untracked(), playback.selection.get_untracked());
    let runs = workspace.listed_results();
    let outcome = match (name, number.zip(selection)) {
        ("step", Some((step, _))) => {
            playback.seek(step as usize);
            Ok(())
        }
        ("episode", Some((number, selection))) => crate::page::Page.show(&selection.run, number, step),
        ("source", Some((id, old))) => {
            runs.iter().find(|run| u64::from(run.id) == id).map_or(Ok(()), |run| {
                crate::page::Page.show(run, run.number(run.counterpart(&old.run, old.episode)), step)
            })
        }
        ("step" | "episode", None) => Err(format!("The {name} must be a whole number.").into()),
        _ => {
            workspace.set_view(name, value);
            Ok(())
        }
    };
    outcome.unwrap_or_else(|error| workspace.notify(error));
}
