//! The settings of the views that the workspace itself reads or sets.

use std::str::FromStr;

use episcope_core::choice::Choice;
use episcope_core::curves::{XAxis, series_title};
use episcope_core::setting::{Flag, SettingValues};

use crate::Workspace;

episcope_core::choice! {
    Tab {
        Results = "results", "Results";
        Episodes = "episodes", "Episodes";
        Policy = "policy", "Policy";
        Dynamics = "dynamics", "Robustness";
        Training = "training", "Training";
    }
}

/// From the text that a workspace stores.
pub fn x_axis(stored: &str) -> XAxis {
    match stored {
        "seconds" => XAxis::Seconds,
        "index" => XAxis::Index,
        other => other.strip_prefix("series:").map_or(XAxis::Steps, |name| XAxis::Series(name.into())),
    }
}

pub fn x_axis_text(axis: &XAxis) -> Option<String> {
    match axis {
        XAxis::Steps => None,
        XAxis::Seconds => Some("seconds".into()),
        XAxis::Index => Some("index".into()),
        XAxis::Series(name) => Some(format!("series:{name}")),
    }
}

impl Workspace {
    pub fn viewed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.view.read().get(name)?.parse().ok()
    }

    /// `None` puts a setting back at its default.
    pub fn set_view(&self, name: &str, value: Option<String>) {
        if self.view.write_quietly().get(name) != value.as_deref() {
            self.view.write().set(name, value);
        }
    }

    pub(crate) fn view_among(&self, flags: &[Flag]) -> SettingValues {
        let all = self.view.read();
        SettingValues(
            all.0.iter().filter(|(name, _)| flags.iter().any(|flag| flag.name == name)).cloned().collect(),
        )
    }

    pub fn tab(&self) -> Tab {
        self.viewed("tab").unwrap_or(Tab::Results)
    }

    pub fn set_tab(&self, tab: Tab) {
        self.set_view("tab", (tab != Tab::Results).then(|| tab.name().into()));
    }

    /// Whether a series' name or title has every word of the search.
    pub fn is_found(&self, name: &str) -> bool {
        let search = self.view.read().get("search").unwrap_or_default().to_lowercase();
        let name = format!("{name} {}", series_title(name)).to_lowercase();
        search.split_whitespace().all(|word| name.contains(word))
    }
}
