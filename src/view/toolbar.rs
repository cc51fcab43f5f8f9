//! The settings of a run, the Run button, and progress.

use episcope_core::choice::Choice;
use episcope_core::request::{
    Actions, BackendChoice, DEFAULT_EPISODES, MAX_EPISODES, MAX_HORIZON, MAX_SEED, RunSettings,
};
use episcope_core::text::{abbreviated, grouped};
use leptos::prelude::*;

use super::controls::Select;
use super::environment_menu::EnvironmentMenu;
use super::parts::{Part, on_demand};
use super::settings::SettingFields;
use super::workspace;
use episcope_workspace::Activity;

#[component]
pub fn Toolbar() -> impl IntoView {
    let workspace = workspace();
    let run = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        workspace.run_in_background();
    };
    let pair = |key: &str, text: &str| (key.to_owned(), text.to_owned());
    let backends: Vec<_> =
        BackendChoice::ALL.iter().map(|backend| pair(backend.name(), backend.label())).collect();
    let is_sampled = move || match workspace.settings.read().actions {
        Actions::Usual => workspace
            .environments_in_use()
            .iter()
            .any(|id| episcope_envs::find(id).is_ok_and(|env| env.usually_sampled)),
        chosen => chosen == Actions::Sampled,
    };
    let change_choice = Callback::new(move |(name, value): (String, _)| {
        workspace.attempt(crate::work::Work::ChangeChoice(name, value).done())
    });
    let own_horizon = Signal::derive(move || {
        let horizons = workspace
            .environments_in_use()
            .into_iter()
            .filter_map(|id| Some(episcope_envs::find(&id).ok()?.horizon));
        if let [only] = horizons.collect::<Vec<_>>()[..] { only.to_string() } else { "own".into() }
    });

    let is_opened = RwSignal::new(None);
    let has_goal = |id: &String| episcope_envs::find(id).is_ok_and(|env| env.scored().has_desired);
    let shows_scoring = Memo::new(move |_| {
        is_opened.get().unwrap_or_else(|| {
            !workspace.settings.read().scoring.0.is_empty()
                || workspace.environments_in_use().iter().any(has_goal)
        })
    });

    view! {
        <form class="toolbar" on:submit=run>
            <div class="field"><span>"Environment"</span> <EnvironmentMenu /></div>
            <NumberField label="Episodes" range=(1, MAX_EPISODES.into())
                read=|settings| Some(settings.episodes.into())
                write=|settings, value| settings.episodes = value.map_or(DEFAULT_EPISODES, |value| value as u32) />
            <NumberField label="First seed" range=(0, MAX_SEED)
                read=|settings| Some(settings.seed)
                write=|settings, value| settings.seed = value.unwrap_or(0) />
            <NumberField label="Horizon" range=(1, MAX_HORIZON.into()) placeholder=own_horizon
                read=|settings| settings.horizon.map(Into::into)
                write=|settings, value| settings.horizon = value.map(|value| value as u32) />
            <label class="field">
                <span>"Actions"</span>
                <Select label="Actions" options=vec![pair("false", "Greedy"), pair("true", "Sampled")]
                    value=Signal::derive(move || is_sampled().to_string())
                    on_change=move |value: String| workspace.settings.write().actions = Actions::of(Some(value == "true")) />
            </label>
            <label class="field">
                <span>"Backend"</span>
                <Select label="Backend" options=backends
                    value=Signal::derive(move || workspace.settings.read().backend.name().to_owned())
                    on_change=move |name: String| workspace.settings.write().backend = BackendChoice::parse(&name).unwrap_or_default() />
            </label>
            <button type="button" aria-expanded=move || shows_scoring.get().to_string() on:click=move |_| is_opened.set(Some(!shows_scoring.get()))>"Metrics"</button>
            <button type="submit" class="primary" >"Run"</button>
        </form>
        <div class="choice">{move || shows_scoring.get().then(|| on_demand(Part::Scoring))}</div>
        <div class="choice">
            <SettingFields settings=Signal::derive(move || workspace.choice_settings()) on_change=change_choice />
        </div>
    }
}

/// The browser refuses to submit a value outside `range`. A field with a placeholder may be left empty.
#[component]
fn NumberField(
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
            <input type="number" min=range.0 max=range.1 required=placeholder.is_none() placeholder=move || placeholder.map(|text| text.get())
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
