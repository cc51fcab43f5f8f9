//! The few settings of a view that most users want, and the rest behind "More".

use episcope_core::setting::Setting;
use leptos::prelude::*;

use crate::view::settings::SettingFields;

#[component]
pub fn FoldedFields(
    #[prop(into)] settings: Signal<Vec<Setting>>,
    is_common: fn(&Setting) -> bool,
    on_change: Callback<(String, Option<String>)>,
    /// Offered once a setting has been changed.
    #[prop(optional)]
    on_reset: Option<Callback<()>>,
) -> impl IntoView {
    let part = move |common: bool| {
        Signal::derive(move || {
            settings.get().into_iter().filter(|own| is_common(own) == common).collect::<Vec<_>>()
        })
    };
    let (common, rest) = (part(true), part(false));
    // What shapes the picture from behind the fold must not go unnoticed.
    let changed = move || {
        let count = rest.read().iter().filter(|setting| setting.is_changed()).count();
        (count > 0).then(|| format!(" ({count} changed)"))
    };
    let can_reset = move || on_reset.is_some() && settings.read().iter().any(Setting::is_changed);
    view! {
        <div class="view-fields">
            <SettingFields settings=common on_change />
            <button class="small" hidden=move || !can_reset() on:click=move |_| on_reset.iter().for_each(|reset| reset.run(()))>"Reset settings"</button>
            <details class="more" hidden=move || rest.read().is_empty()>
                <summary>"More" {changed}</summary>
                <SettingFields settings=rest on_change />
            </details>
        </div>
    }
}
