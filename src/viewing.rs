//! Signals for the settings of the views, which the workspace keeps by name.

use episcope_core::choice::Choice;
use episcope_core::curves::{Centre, ChartRequest, Overlap, Spread, XAxis};
use episcope_figures::picture::{ColourMap, Planes};
use episcope_workspace::{chart_setting, parse_zoom, x_axis, x_axis_text};
use leptos::prelude::*;

use crate::page::Page;

type Take = Box<dyn Fn(Option<&str>)>;

/// Each side follows the other. A value at its default has no text.
fn bind(name: String, text: Box<dyn Fn() -> Option<String>>, take: Take) {
    if Page::is_installed() {
        take(untrack(|| Page.viewed::<String>(&name)).as_deref());
    }
    let own = name.clone();
    let stored = Memo::new(move |_| Page.viewed::<String>(&own));
    Effect::new(move || take(stored.read().as_deref()));
    Effect::watch(text, move |text, _, _| Page.set_view(&name, text.clone()), false);
}

fn kept<T: Clone + PartialEq + Send + Sync + 'static>(
    name: &str,
    default: T,
    parse: fn(&str) -> Option<T>,
    write: fn(&T) -> String,
) -> RwSignal<T> {
    let (signal, usual) = (RwSignal::new(default.clone()), default.clone());
    let take = move |text: Option<&str>| {
        let value = text.and_then(parse).unwrap_or_else(|| default.clone());
        signal.maybe_update(|old| std::mem::replace(old, value.clone()) != value);
    };
    bind(
        name.into(),
        Box::new(move || signal.with(|value| (*value != usual).then(|| write(value)))),
        Box::new(take),
    );
    signal
}

pub fn kept_text(name: &'static str) -> RwSignal<String> {
    kept(name, String::new(), |text| Some(text.into()), String::clone)
}

pub fn kept_flag(name: &str, default: bool) -> RwSignal<bool> {
    kept(name, default, |text| text.parse().ok(), bool::to_string)
}

pub fn kept_number(name: &str, default: Option<f64>) -> RwSignal<Option<f64>> {
    kept(
        name,
        default,
        |text| Some(text.parse().ok()),
        |number| number.map(|number| number.to_string()).unwrap_or_default(),
    )
}

fn kept_choice<T: Choice + Send + Sync>(name: &str, default: T) -> RwSignal<T> {
    kept(name, default, |text| T::parse(text).ok(), |choice| choice.name().into())
}

/// Those that several views share.
#[derive(Clone, Copy)]
pub struct Viewing {
    /// The key whose pictures are shown, where a rollout has it.
    pub pictures: RwSignal<String>,
    pub planes: RwSignal<Planes>,
    pub colour_map: RwSignal<ColourMap>,
    pub threshold: RwSignal<Option<f64>>,
    /// The lower and upper bound of saved actions, in place of any that their file states.
    pub action_bounds: [RwSignal<Option<f64>>; 2],
}

impl Viewing {
    pub fn new() -> Self {
        Self {
            pictures: kept_text("pictures"),
            planes: kept_choice("planes", Planes::All),
            colour_map: kept_choice("colour-map", ColourMap::Grey),
            threshold: kept_number("threshold", None),
            action_bounds: ["action-low", "action-high"].map(|name| kept_number(name, None)),
        }
    }

    /// For `SettingFields`.
    pub fn on_answer(self) -> Callback<(String, Option<String>)> {
        Callback::new(|(name, value): (String, Option<String>)| Page.set_view(&name, value))
    }
}

/// Those of one training chart.
#[derive(Clone, Copy)]
pub struct Charting {
    pub x_axis: RwSignal<XAxis>,
    pub smoothing: RwSignal<Option<f64>>,
    pub log_scale: RwSignal<bool>,
    pub grouped: RwSignal<bool>,
    pub checkpoints: RwSignal<bool>,
    pub centre: RwSignal<Centre>,
    pub spread: RwSignal<Spread>,
    pub overlap: RwSignal<Overlap>,
    pub zoom: RwSignal<Option<(f64, f64)>>,
}

impl Charting {
    pub fn new(id: u32) -> Self {
        let (usual, name) = (ChartRequest::default(), |name: &str| chart_setting(id, name));
        let span =
            |zoom: &Option<(f64, f64)>| zoom.map(|(low, high)| format!("{low} {high}")).unwrap_or_default();
        Self {
            x_axis: kept(
                &name("x-axis"),
                usual.x_axis,
                |text| Some(x_axis(text)),
                |axis| x_axis_text(axis).unwrap_or_default(),
            ),
            smoothing: kept_number(&name("smoothing"), Some(usual.smoothing)),
            log_scale: kept_flag(&name("log-scale"), false),
            checkpoints: kept_flag(&name("checkpoints"), true),
            grouped: kept_flag(&name("grouped"), usual.grouped),
            centre: kept_choice(&name("line"), usual.centre),
            spread: kept_choice(&name("band"), usual.spread),
            overlap: kept_choice(&name("overlap"), usual.overlap),
            zoom: kept(&name("zoom"), None, |text| Some(parse_zoom(text)), span),
        }
    }
}
