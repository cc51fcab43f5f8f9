//! A control for each of any list of settings.

use episcope_core::setting::Setting;
use episcope_core::text::sentence;
use leptos::prelude::*;

use super::controls::Select;

#[component]
pub fn SettingFields(
    #[prop(into)] settings: Signal<Vec<Setting>>,
    /// Gets a setting's name and its answer; `None` if it is back at its default.
    #[prop(into)]
    on_change: Callback<(String, Option<String>)>,
    /// Fields one under another, each with its reason, as in the inspector. Otherwise they are a row.
    #[prop(optional)]
    stacked: bool,
) -> impl IntoView {
    // A field lives as long as its name and kind do, so that it keeps the focus.
    let keys = move || {
        settings
            .read()
            .iter()
            .map(|setting| (setting.name.clone(), setting.choices.is_empty()))
            .collect::<Vec<_>>()
    };
    let field = move |(name, is_typed): (String, bool)| {
        let setting = Memo::new(move |_| {
            settings.read().iter().find(|setting| setting.name == name).cloned().unwrap_or_default()
        });
        let label = setting.read_untracked().label.clone();
        let value = Signal::derive(move || setting.read().value.clone().unwrap_or_default());
        let answer = move |text: String| {
            let Setting { name, default, .. } = setting.get();
            on_change.run((
                name,
                Some(text).filter(|text| !text.trim().is_empty() && Some(text) != default.as_ref()),
            ));
        };
        let reason = move || {
            Some(setting.get().reason).filter(|reason| !reason.is_empty()).map(|reason| sentence(&reason))
        };
        let control = if is_typed {
            view! { <input type="text" spellcheck="false" placeholder=setting.read_untracked().blank.clone() aria-label=label.clone() prop:value=value on:change=move |event| answer(event_target_value(&event)) /> }.into_any()
        } else {
            let options = Signal::derive(move || {
                let Setting { choices, value, .. } = setting.get();
                let is_open = choices.iter().all(|(name, _)| Some(name) != value.as_ref());
                is_open
                    .then(|| (value.unwrap_or_default(), "Choose…".into()))
                    .into_iter()
                    .chain(choices)
                    .collect::<Vec<_>>()
            });
            view! { <Select label=label.clone() options value on_change=answer /> }.into_any()
        };
        view! {
            <label class=if stacked { "guess" } else { "field" } title=reason>
                <span>{label}</span> {control} {stacked.then(|| view! { <small>{reason}</small> })}
            </label>
        }
    };
    view! { <div class=if stacked { "settings stacked" } else { "settings options" }><For each=keys key=Clone::clone children=field /></div> }
}
