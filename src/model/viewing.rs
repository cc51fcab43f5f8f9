//! Settings of the views, which outlive a change of tab. None of them changes a result.

use episcope_core::choice::Choice;
use episcope_core::curves::{Centre, ChartRequest, Overlap, Spread, XAxis};
use episcope_core::setting::SettingValues;
use episcope_figures::picture::{ColourMap, Planes};
use episcope_saved::Pairs;
use leptos::prelude::*;

#[derive(Clone, Copy)]
pub struct Viewing {
    /// The key whose pictures are shown, where a rollout has it.
    pub pictures: RwSignal<String>,
    pub planes: RwSignal<Planes>,
    pub colour_map: RwSignal<ColourMap>,
    pub threshold: RwSignal<Option<f64>>,
    /// The lower and upper bound of saved actions, in place of any that their file states.
    pub action_bounds: [RwSignal<Option<f64>>; 2],
    pub shows_contact_sheet: RwSignal<bool>,
    pub x_axis: RwSignal<XAxis>,
    pub smoothing: RwSignal<f64>,
    pub log_scale: RwSignal<bool>,
    pub grouped: RwSignal<bool>,
    pub centre: RwSignal<Centre>,
    pub spread: RwSignal<Spread>,
    pub overlap: RwSignal<Overlap>,
    pub search: RwSignal<String>,
    pub training_zoom: RwSignal<Option<(f64, f64)>>,
    /// The settings of the views that read theirs through a form, which ignores the names of others.
    pub answers: RwSignal<SettingValues>,
}

impl Default for Viewing {
    fn default() -> Self {
        let chart = ChartRequest::default();
        Self {
            pictures: RwSignal::default(),
            planes: RwSignal::default(),
            colour_map: RwSignal::default(),
            threshold: RwSignal::default(),
            action_bounds: Default::default(),
            shows_contact_sheet: RwSignal::default(),
            x_axis: RwSignal::new(chart.x_axis),
            smoothing: RwSignal::new(chart.smoothing),
            log_scale: RwSignal::default(),
            grouped: RwSignal::new(chart.grouped),
            centre: RwSignal::new(chart.centre),
            spread: RwSignal::new(chart.spread),
            overlap: RwSignal::new(chart.overlap),
            search: RwSignal::default(),
            training_zoom: RwSignal::default(),
            answers: RwSignal::default(),
        }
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

/// Declares the settings that are saved under a name, as text.
macro_rules! saved_settings {
    ($($name:literal $field:ident $write:expr;)+) => {
        /// The settings that are not at their defaults.
        pub fn to_pairs(self) -> Pairs {
            let mut pairs: Pairs = vec![$(($name.into(), $write(&self.$field.get()))),+];
            let numbers = self.numbers().into_iter().filter_map(|(name, value)| Some((name.into(), value.get()?.to_string())));
            let axis = match self.x_axis.get() {
                XAxis::Steps => String::new(),
                XAxis::Seconds => "seconds".into(),
                XAxis::Index => "index".into(),
                XAxis::Series(name) => format!("series:{name}"),
            };
            pairs.extend(numbers.chain([("x-axis".into(), axis)]));
            pairs.extend(self.training_zoom.get().map(|(low, high)| ("zoom".into(), format!("{low} {high}"))));
            pairs.extend(episcope_saved::from_answers(&self.answers.read()));
            pairs.retain(|(name, value)| !value.is_empty() && !DEFAULTS.contains(&(name, value)));
            pairs
        }

        pub fn set_from(self, pairs: &Pairs) {
            let all = || pairs.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(DEFAULTS);
            let text = |wanted: &str| all().find(|(name, _)| *name == wanted).map_or("", |(_, value)| value);
            $(text($name).parse().into_iter().for_each(|value| self.$field.set(value));)+
            self.smoothing.update(|smoothing| *smoothing = smoothing.clamp(0.0, 0.99));
            self.numbers().into_iter().for_each(|(name, value)| value.set(text(name).parse().ok()));
            self.x_axis.set(x_axis(text("x-axis")));
            let zoom = text("zoom").split_once(' ').and_then(|(low, high)| low.parse().ok().zip(high.parse().ok()));
            self.answers.set(episcope_saved::to_answers(pairs));
            self.training_zoom.set(zoom.filter(|(low, high)| low < high));
        }
    };
}

/// Part of the saved format: a setting that is left out has this value.
const DEFAULTS: [(&str, &str); 9] = [
    ("planes", "all"),
    ("colour-map", "grey"),
    ("contact-sheet", "false"),
    ("smoothing", "0"),
    ("log-scale", "false"),
    ("grouped", "true"),
    ("line", "mean"),
    ("band", "ci95"),
    ("overlap", "keep"),
];

fn name(choice: &impl Choice) -> String {
    choice.name().into()
}

impl Viewing {
    saved_settings! {
        "pictures" pictures String::clone;
        "planes" planes name;
        "colour-map" colour_map name;
        "contact-sheet" shows_contact_sheet bool::to_string;
        "smoothing" smoothing f64::to_string;
        "log-scale" log_scale bool::to_string;
        "grouped" grouped bool::to_string;
        "line" centre name;
        "band" spread name;
        "overlap" overlap name;
        "search" search String::clone;
    }

    fn numbers(self) -> [(&'static str, RwSignal<Option<f64>>); 3] {
        [
            ("threshold", self.threshold),
            ("action-low", self.action_bounds[0]),
            ("action-high", self.action_bounds[1]),
        ]
    }

    /// Subscribes to all that changes a figure's frames.
    pub fn track_pictures(self) {
        self.pictures.track();
        self.planes.track();
        self.colour_map.track();
        self.answers.track();
    }

    /// For `SettingFields`.
    pub fn on_answer(self) -> Callback<(String, Option<String>)> {
        Callback::new(move |(name, value): (String, Option<String>)| self.answers.write().set(&name, value))
    }

    /// Whether a series' name has every word of the search.
    pub fn is_found(self, name: &str) -> bool {
        self.search.read().to_lowercase().split_whitespace().all(|word| name.to_lowercase().contains(word))
    }

    pub fn chart_request(self, series: Option<String>, width_pixels: usize) -> ChartRequest {
        ChartRequest {
            series,
            x_axis: self.x_axis.get(),
            smoothing: self.smoothing.get(),
            overlap: self.overlap.get(),
            grouped: self.grouped.get(),
            centre: self.centre.get(),
            spread: self.spread.get(),
            x_range: self.training_zoom.get(),
            width_pixels,
        }
    }
}
