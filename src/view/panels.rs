//! The settings that are out of sight until they are asked for, and whose code is fetched only then.

use leptos::prelude::*;

use super::parts::{Builders, once_loaded};
use crate::page::Subject;

#[derive(Clone)]
pub enum Panel {
    Inspector(Subject),
    RunSettings,
    /// For these policies, or without any for the whole run.
    Environments(Vec<u32>),
}

pub type BuildPanel = fn(Panel) -> AnyView;

pub fn build_panel(panel: Panel) -> AnyView {
    match panel {
        Panel::Inspector(subject) => super::inspector::inspector(subject),
        Panel::RunSettings => super::run_settings::run_settings(),
        Panel::Environments(policies) => super::environment_menu::environment_menu(policies),
    }
}

pub fn panel(panel: Panel) -> AnyView {
    once_loaded(expect_context::<Builders>().panels, crate::on_demand::load_panels(), panel)
}
