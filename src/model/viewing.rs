//! Settings of the views, which outlive a change of tab. None of them changes a result.

use episcope_core::curves::{Centre, ChartRequest, Overlap, Spread, XAxis};
use episcope_figures::picture::{ColourMap, Planes};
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
        }
    }
}

impl Viewing {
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
