//! The settings of a run that the usual case does not need, under the toolbar's More.

use episcope_core::choice::Choice;
use episcope_core::request::{BackendChoice, MAX_HORIZON, MAX_SEED};
use episcope_core::setting::{Setting, choices};
use leptos::prelude::*;

use super::controls::Select;
use super::own_robot::is_robot_setting;
use super::settings::SettingFields;
use super::toolbar::NumberField;
use super::workspace;
use crate::work::Work;

pub fn run_settings() -> AnyView {
    let workspace = workspace();
    let own_horizon = Signal::derive(move || {
        let ids = workspace.environments_in_use();
        let horizons = ids.iter().filter_map(|id| Some(episcope_envs::find(id).ok()?.horizon));
        if let [only] = horizons.collect::<Vec<_>>()[..] { only.to_string() } else { "own".into() }
    });
    let change_scoring =
        Callback::new(move |(name, value): (String, _)| workspace.change_scoring(&name, value));
    let measures = Memo::new(move |_| {
        workspace.scoring_settings().into_iter().filter(|own| !is_robot_setting(&own.name)).collect()
    });
    let change_choice =
        Callback::new(move |(name, value)| workspace.attempt(Work::ChangeChoice(name, value).done()));
    view! {
        <div class="run-settings">
            <fieldset>
                <legend>"Each run"</legend>
                <div class="options">
                    <NumberField label="First seed" range=(0, MAX_SEED)
                        read=|settings| Some(settings.seed)
                        write=|settings, value| settings.seed = value.unwrap_or(0) />
                    <NumberField label="Horizon" range=(1, MAX_HORIZON.into()) placeholder=own_horizon
                        read=|settings| settings.horizon.map(Into::into)
                        write=|settings, value| settings.horizon = value.map(|value| value as u32) />
                    <label class="field">
                        <span>"Backend"</span>
                        <Select label="Backend" options={choices::<BackendChoice>()}
                            value=Signal::derive(move || workspace.settings.read().backend.name().to_owned())
                            on_change=move |name: String| workspace.settings.write().backend = BackendChoice::parse(&name).unwrap_or_default() />
                    </label>
                </div>
            </fieldset>
            {group("Disturbances", Memo::new(move |_| workspace.disturbance_settings()), change_scoring)}
            {group("Measures", measures, change_scoring)}
            {group("Training runs", Memo::new(move |_| workspace.choice_settings()), change_choice)}
        </div>
    }
    .into_any()
}

fn group(
    title: &'static str,
    settings: Memo<Vec<Setting>>,
    on_change: Callback<(String, Option<String>)>,
) -> AnyView {
    view! {
        <fieldset hidden=move || settings.read().is_empty()>
            <legend>{title}</legend>
            <SettingFields settings on_change />
        </fieldset>
    }
    .into_any()
}
