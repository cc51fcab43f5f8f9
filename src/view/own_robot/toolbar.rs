//! The toolbar's second row: what a robot is told to do, and how it is pushed.

use episcope_core::setting::Setting;
use leptos::prelude::*;

use super::is_robot_setting;
use crate::view::dialogs::{Dialog, dialogs};
use crate::view::settings::SettingFields;
use crate::view::workspace;

pub fn toolbar() -> AnyView {
    let (workspace, dialogs) = (workspace(), dialogs());
    let settings = Memo::new(move |_| {
        workspace
            .scoring_settings()
            .into_iter()
            .filter(|own| is_robot_setting(&own.name))
            .collect::<Vec<Setting>>()
    });
    let on_change = Callback::new(move |(name, value): (String, _)| workspace.change_scoring(&name, value));
    view! {
        <div class="robot-settings">
            <SettingFields settings on_change />
            <button type="button" aria-haspopup="dialog" hidden=move || super::drive::drivable().is_empty()
                on:click=move |_| dialogs.show(Dialog::Drive)>"Drive"</button>
        </div>
    }
    .into_any()
}
