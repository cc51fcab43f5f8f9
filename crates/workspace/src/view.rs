//! The settings of the views that the workspace itself reads or sets.

use std::str::FromStr;

use episcope_core::choice::Choice;
use episcope_core::curves::{ChartRequest, XAxis};
use episcope_core::setting::{Flag, SettingValues};

use crate::Workspace;

episcope_core::choice! {
    Tab {
        Results = "results", "Results";
        Episodes = "episodes", "Episodes";
        Policy = "policy", "Policy";
        Dynamics = "dynamics", "Dynamics";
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

    /// Whether a series' name has every word of the search.
    pub fn is_found(&self, name: &str) -> bool {
        let search = self.view.read().get("search").unwrap_or_default().to_lowercase();
        search.split_whitespace().all(|word| name.to_lowercase().contains(word))
    }

    pub fn training_zoom(&self) -> Option<(f64, f64)> {
        let view = self.view.read();
        let (low, high) = view.get("zoom")?.split_once(' ')?;
        low.parse().ok().zip(high.parse().ok()).filter(|(low, high)| low < high)
    }

    pub fn chart_request(&self, series: Option<String>, width_pixels: usize) -> ChartRequest {
        let usual = ChartRequest::default();
        ChartRequest {
            series,
            x_axis: x_axis(self.view.read().get("x-axis").unwrap_or_default()),
            smoothing: self.viewed("smoothing").unwrap_or(usual.smoothing).clamp(0.0, 0.99),
            overlap: self.viewed("overlap").unwrap_or(usual.overlap),
            grouped: self.viewed("grouped").unwrap_or(usual.grouped),
            centre: self.viewed("line").unwrap_or(usual.centre),
            spread: self.viewed("band").unwrap_or(usual.spread),
            x_range: self.training_zoom(),
            width_pixels,
        }
    }
}
