//! The settings of a run, the Run button, and progress.

use episcope_core::request::{Actions, BackendChoice, DEFAULT_EPISODES, MAX_EPISODES, RunSettings};
use episcope_core::suite::CHOICE_FLAGS;
use episcope_core::suite::grouping::GROUPING;
use episcope_core::text::{abbreviated, grouped};
use episcope_workspace::Activity;
use leptos::prelude::*;

use super::controls::Select;
use super::dialogs::{Dialog, dialogs};
use super::own_robot::{RobotPart, is_robot_setting, robot_part, runs_robot};
use super::panels::{Panel, panel};
use super::workspace;

const RUN_FORM: &str = "run";

#[component]
pub fn Toolbar() -> impl IntoView {
    let (workspace, dialogs, shows_more) = (workspace(), dialogs(), RwSignal::new(false));
    let run = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        workspace.run_in_background();
    };
    let environments = Memo::new(move |_| workspace.environments_in_use());
    let environment = move || match &environments.read()[..] {
        [] => "Choose an environment".to_owned(),
        [only] => episcope_envs::label(only),
        _ if workspace.settings.read().env.is_empty() => "Each policy's own".to_owned(),
        several => format!("{} environments", several.len()),
    };
    let is_sampled = move || match workspace.settings.read().actions {
        Actions::Usual => {
            environments.read().iter().any(|id| episcope_envs::find(id).is_ok_and(|env| env.usually_sampled))
        }
        chosen => chosen == Actions::Sampled,
    };
    let has_nothing_to_sample = move || {
        let policies = workspace.statuses.read();
        let mut ticked = policies.iter().filter(|policy| policy.selected);
        !is_sampled()
            && ticked.all(|policy| policy.setup.as_ref().is_some_and(|setup| setup.sampling.is_none()))
    };
    let actions = [("false", "Greedy actions"), ("true", "Sampled actions")]
        .map(|(key, text)| (key.into(), text.into()));
    let (changed, runs_robot) = (Memo::new(|_| changed_settings()), runs_robot());

    view! {
        <div class="toolbar">
            <form id=RUN_FORM class="essentials" aria-label="Settings of the run" on:submit=run>
                <button type="button" class="environment chevron" aria-haspopup="dialog" aria-label=move || format!("Environment: {}", environment())
                    on:click=move |_| dialogs.show(Dialog::Environments(Vec::new()))><span>{environment}</span></button>
                <NumberField label="Episodes" range=(1, MAX_EPISODES.into())
                    read=|settings| Some(settings.episodes.into())
                    write=|settings, value| settings.episodes = value.map_or(DEFAULT_EPISODES, |value| value as u32) />
                <span hidden=has_nothing_to_sample>
                    <Select label="Actions" options=actions.to_vec() value=Signal::derive(move || is_sampled().to_string())
                        on_change=move |value: String| workspace.settings.write().actions = Actions::of(Some(value == "true")) />
                </span>
                <button type="button" class="quiet chevron" aria-expanded=move || shows_more.get().to_string() on:click=move |_| shows_more.set(!shows_more.get())>
                    "More" <small class="count" hidden=move || changed.get() == 0>{changed} " changed"</small>
                </button>
                <button type="submit" class="primary">"Run"</button>
                {move || runs_robot.get().then(|| robot_part(RobotPart::Toolbar))}
            </form>
            {move || shows_more.get().then(|| panel(Panel::RunSettings))}
        </div>
    }
}

/// How many of the settings under More are not at their defaults.
fn changed_settings() -> usize {
    let workspace = workspace();
    let (settings, view) = (workspace.settings.read(), workspace.view.read());
    let own = [settings.seed != 0, settings.horizon.is_some(), settings.backend != BackendChoice::Auto];
    let chosen = CHOICE_FLAGS.iter().filter(|flag| flag.name != GROUPING && view.get(flag.name).is_some());
    let scoring = settings.scoring.0.iter().filter(|(name, _)| !is_robot_setting(name));
    own.into_iter().filter(|&is_changed| is_changed).count() + scoring.count() + chosen.count()
}

/// The browser refuses to submit a value outside `range`. A field with a placeholder may be left empty.
#[component]
pub fn NumberField(
    label: &'static str,
    range: (u64, u64),
    #[prop(optional)] placeholder: Option<Signal<String>>,
    read: fn(&RunSettings) -> Option<u64>,
    write: fn(&mut RunSettings, Option<u64>),
) -> impl IntoView {
    let workspace = workspace();
    let value = Memo::new(move |_| read(&workspace.settings.read()));
    let changed = move |event| {
        let input = event_target::<web_sys::HtmlInputElement>(&event);
        if input.check_validity() {
            write(
                &mut workspace.settings.write(),
                Some(input.value_as_number()).filter(|number| number.is_finite()).map(|number| number as u64),
            );
        }
    };
    view! {
        <label class="field">
            <span>{label}</span>
            <input type="number" form=RUN_FORM min=range.0 max=range.1 required=placeholder.is_none() placeholder=move || placeholder.map(|text| text.get())
                prop:value=move || value.get().map(|value| value.to_string()).unwrap_or_default() on:change=changed />
        </label>
    }
}

#[component]
pub fn ProgressLine() -> impl IntoView {
    let workspace = workspace();
    let is_running = Memo::new(move |_| workspace.activity.read().is_some());
    let describe = |activity: Activity| {
        let (policy, index, count) = (activity.policy().to_owned(), activity.cell + 1, activity.cells());
        let Activity { device, progress, episodes, steps_per_second, .. } = activity;
        let parts = [
            Some(format!("{} / {}", grouped(progress.episodes.into()), grouped(episodes.into()))),
            Some(device).filter(|device| !device.is_empty()),
            (progress.steps > 0).then(|| format!("{} steps/s", abbreviated(steps_per_second))),
            (count > 1).then(|| format!("{policy} ({index} of {count})")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    };
    view! {
        <Show when=move || is_running.get()>
            <div class="progress">
                <progress aria-label="Progress" value=move || workspace.activity.read().as_ref().map_or(0.0, |activity| activity.share)></progress>
                <span>{move || workspace.activity.get().map(describe)}</span>
                <button class="small" on:click=move |_| workspace.cancel()>"Cancel"</button>
            </div>
        </Show>
    }
}
