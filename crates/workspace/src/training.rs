//! The charts of the Training tab: their settings, and their figures.

use episcope_core::curves::{Chart, ChartRequest, EVERY_POINT, Line, RETURN_TITLE, XAxis, series_title};
use episcope_core::protocol::ReaderRequest;
use episcope_core::text::counted;
use episcope_figures::{Axis, Colour, Figure, Mark, Panel, Series, suite, training};
use episcope_saved::Curves;

use crate::{Result, Workspace, x_axis};

const MOST_CHARTS: usize = 24;
/// The width in pixels to which an exported chart is reduced, whatever the screen's.
pub const PRINTED_WIDTH: usize = 1_200;
/// The width in pixels to which a link's curves are reduced.
const LINKED_WIDTH: usize = 40;
/// Those that each chart has for itself.
const SETTINGS: [&str; 10] = [
    "quantity",
    "x-axis",
    "smoothing",
    "overlap",
    "grouped",
    "line",
    "band",
    "log-scale",
    "zoom",
    "checkpoints",
];

#[derive(Clone, Debug, PartialEq)]
pub struct TrainingChart {
    pub id: u32,
    pub request: ChartRequest,
    pub log_scale: bool,
    /// Whether a chart of the return also has the evaluated checkpoints.
    pub checkpoints: bool,
}

impl TrainingChart {
    /// The same, of another quantity.
    pub fn of(mut self, series: &str) -> Self {
        self.request.series = Some(series.into());
        self
    }
}

/// The name under which the view keeps a chart's setting.
pub fn chart_setting(id: u32, name: &str) -> String {
    if id == 0 { name.into() } else { format!("chart-{id}:{name}") }
}

/// From the text that a workspace stores.
pub fn parse_zoom(stored: &str) -> Option<(f64, f64)> {
    let (low, high) = stored.split_once(' ')?;
    low.parse().ok().zip(high.parse().ok()).filter(|(low, high)| low < high)
}

impl Workspace {
    /// There is always one.
    pub fn training_chart_ids(&self) -> Vec<u32> {
        let mut ids = Vec::new();
        let view = self.view.read();
        let listed = view.get("charts").unwrap_or_default().split(' ').filter_map(|id| id.parse().ok());
        listed.take(MOST_CHARTS).for_each(|id| crate::push_new(&mut ids, id));
        if ids.is_empty() { vec![0] } else { ids }
    }

    pub fn training_charts(&self) -> Vec<TrainingChart> {
        self.training_chart_ids().into_iter().map(|id| self.training_chart(id)).collect()
    }

    pub fn training_chart(&self, id: u32) -> TrainingChart {
        let (usual, name) = (ChartRequest::default(), |name: &str| chart_setting(id, name));
        let request = ChartRequest {
            series: match self.viewed::<String>(&name("quantity")) {
                Some(chosen) => chosen.strip_prefix("series:").map(Into::into),
                None => self.first_quantity(),
            },
            x_axis: x_axis(self.view.read().get(&name("x-axis")).unwrap_or_default()),
            smoothing: self.viewed(&name("smoothing")).unwrap_or(usual.smoothing).clamp(0.0, 0.99),
            overlap: self.viewed(&name("overlap")).unwrap_or(usual.overlap),
            grouped: self.viewed(&name("grouped")).unwrap_or(usual.grouped),
            centre: self.viewed(&name("line")).unwrap_or(usual.centre),
            spread: self.viewed(&name("band")).unwrap_or(usual.spread),
            x_range: self.view.read().get(&name("zoom")).and_then(parse_zoom),
            ..usual
        };
        TrainingChart {
            id,
            request,
            log_scale: self.viewed(&name("log-scale")) == Some(true),
            checkpoints: self.viewed(&name("checkpoints")) != Some(false),
        }
    }

    pub(crate) fn reset_training_zoom(&self) {
        self.training_chart_ids().into_iter().for_each(|id| self.set_view(&chart_setting(id, "zoom"), None));
    }

    /// Until one is chosen, a chart shows the return, or else the first series that the search finds.
    fn first_quantity(&self) -> Option<String> {
        let logs = self.selected_logs();
        let is_searching = self.view.read().get("search").is_some_and(|words| !words.trim().is_empty());
        let shows_returns = !is_searching && logs.iter().any(|log| log.info.return_series.is_some());
        let names = logs.iter().filter(|_| !shows_returns).flat_map(|log| &log.info.series);
        names.filter(|name| self.is_found(name)).min().cloned()
    }

    /// `None` stands for each run's own return curve.
    pub fn set_training_quantity(&self, id: u32, series: Option<&str>) {
        let text = series.map_or("return".into(), |name| format!("series:{name}"));
        self.set_view(&chart_setting(id, "quantity"), Some(text));
    }

    fn list_training_charts(&self, ids: &[u32]) {
        let texts: Vec<_> = ids.iter().map(u32::to_string).collect();
        self.set_view("charts", (ids != [0]).then(|| texts.join(" ")));
    }

    /// It starts with the settings of the first. Without a series, it shows one that no chart does yet.
    pub fn add_training_chart(&self, series: Option<&str>) -> Result<u32> {
        let (charts, mut ids) = (self.training_charts(), self.training_chart_ids());
        let id = (1..).find(|id| !ids.contains(id)).filter(|_| ids.len() < MOST_CHARTS);
        let id = id.ok_or_else(|| format!("there can be at most {MOST_CHARTS} charts"))?;
        for name in SETTINGS {
            self.set_view(&chart_setting(id, name), self.viewed(&chart_setting(ids[0], name)));
        }
        // From here on, a search leaves the charts as they are.
        charts.iter().for_each(|chart| self.set_training_quantity(chart.id, chart.request.series.as_deref()));
        let logs = self.selected_logs();
        let unshown = logs.first().and_then(|log| {
            let own = |chart: &TrainingChart| chart.request.series.clone().or(log.info.return_series.clone());
            log.info
                .series
                .iter()
                .filter(|name| charts.iter().all(|chart| own(chart).as_ref() != Some(name)))
                .min()
        });
        self.set_training_quantity(id, series.or(unshown.map(String::as_str)));
        ids.push(id);
        self.list_training_charts(&ids);
        Ok(id)
    }

    /// The last one stays.
    pub fn remove_training_chart(&self, id: u32) {
        let mut ids = self.training_chart_ids();
        ids.retain(|other| *other != id);
        if !ids.is_empty() {
            self.list_training_charts(&ids);
            SETTINGS.iter().for_each(|name| self.set_view(&chart_setting(id, name), None));
        }
    }

    /// The return keeps the title of the series that it is read from, where the runs agree on a known one.
    fn quantity_title(&self, chart: &TrainingChart) -> String {
        let logs = self.selected_logs();
        let drawn = crate::log_of_each_run(&logs, &chart.request).into_iter().map(|index| &logs[index]);
        let mut names = drawn.filter_map(|log| log.info.return_series.as_deref());
        let known = names.next().filter(|name| series_title(name) != *name).map(series_title);
        let shared = known.filter(|title| names.all(|name| series_title(name) == *title));
        chart.request.series.as_deref().map(series_title).or(shared).unwrap_or(RETURN_TITLE).into()
    }

    /// The chart of the ticked logs, reduced to a width in pixels. Its note says what it leaves out.
    pub async fn training_panel(&self, chart: &TrainingChart, width_pixels: usize) -> Result<Panel> {
        let (logs, title) = (self.selected_logs(), self.quantity_title(chart));
        let lines = self.chart(&logs, ChartRequest { width_pixels, ..chart.request.clone() }).await?;
        let colours: Vec<_> = logs.iter().map(|log| log.colour).collect();
        let mut figure =
            training::curves(&lines, Axis { log: chart.log_scale, ..Axis::new(&title, "") }, &colours);
        (figure.caption, figure.x.range) = (training::caption(&lines, &chart.request), chart.request.x_range);
        let mut evaluated =
            if chart.checkpoints { self.evaluated_checkpoints(&chart.request).await? } else { Vec::new() };
        // One checkpoint makes no line, so its ring stands for it in the legend.
        evaluated.retain(|series| !matches!(&series.mark, Mark::Line(points) if points.len() < 2));
        if !evaluated.is_empty() {
            figure.caption = format!("{} {}", figure.caption, suite::notes::EVALUATED).trim_start().into();
            training::add_evaluated(&mut figure, evaluated);
        }
        Ok(Panel::new("", figure).noted(caveats(&lines, chart.log_scale)))
    }

    /// What a chart of the methods' returns gains from their evaluated checkpoints.
    async fn evaluated_checkpoints(&self, request: &ChartRequest) -> Result<Vec<Series>> {
        let results = self.shown_results();
        if request.series.is_some()
            || request.x_axis != XAxis::Steps
            || !request.grouped
            || results.is_empty()
        {
            return Ok(Vec::new());
        }
        let (analysis, logs) = (self.current_analysis().await?, self.selected_logs());
        let colour = |method: &str| Some(Colour::Source(logs.iter().find(|log| log.group == method)?.colour));
        Ok(suite::on_training_curves(&analysis, &colour, episcope_envs::label))
    }

    /// With every point of the logs, whatever part of them is in view.
    pub async fn whole_training_panel(&self, chart: &TrainingChart) -> Result<Panel> {
        let request = ChartRequest { x_range: None, ..chart.request.clone() };
        self.training_panel(&TrainingChart { request, ..chart.clone() }, EVERY_POINT).await
    }

    /// The charts that came with a link.
    pub fn shared_training_panels(&self) -> Vec<Panel> {
        let panel = |curves: &Curves| {
            let (lines, colours) = curves.chart();
            let log = self.viewed(&chart_setting(curves.chart_id, "log-scale")) == Some(true);
            let title = if curves.y_label == "return" { RETURN_TITLE } else { series_title(&curves.y_label) };
            let caption = format!("{} Reduced for a link.", curves.note).trim_start().into();
            let figure = training::curves(&lines, Axis { log, ..Axis::new(title, "") }, &colours);
            Panel::new("", Figure { caption, ..figure })
                .noted("The points are few, and rounded to a thousandth of each axis.")
        };
        self.shared_curves.read().iter().map(panel).collect()
    }

    /// The charts as a link holds them.
    pub(crate) async fn reduced_curves(&self) -> Result<Vec<Curves>> {
        let (logs, mut reduced) = (self.selected_logs(), Vec::new());
        let colours: Vec<_> = logs.iter().map(|log| log.colour).collect();
        for TrainingChart { id, request, .. } in
            self.training_charts().into_iter().filter(|_| !logs.is_empty())
        {
            let request = ChartRequest { width_pixels: LINKED_WIDTH, ..request };
            let lines = self.ask_for_chart(&logs, ReaderRequest::SampledChart, request.clone()).await?;
            let caption = training::caption(&lines, &request);
            if let Some(mut curves) =
                Curves::of(&lines, &colours, request.series.unwrap_or("return".into()), caption)
            {
                curves.chart_id = id;
                reduced.push(curves);
            }
        }
        Ok(reduced)
    }
}

fn caveats(chart: &Chart, log_scale: bool) -> String {
    let is_ragged = |line: &Line| {
        let (first, last) =
            (line.curve.x.first().copied().unwrap_or(0.0), line.curve.x.last().copied().unwrap_or(0.0));
        line.band.is_some()
            && line
                .shared_range
                .is_none_or(|(low, high)| (low - first).max(last - high) > 0.02 * (last - first))
    };
    let hides_values =
        log_scale && chart.lines.iter().flat_map(|line| &line.curve.y).any(|value| *value <= 0.0);
    let notes = [
        (!chart.missing.is_empty()).then(|| {
            format!("Not shown: {} without this series or x axis.", counted(chart.missing.len(), "run"))
        }),
        chart
            .lines
            .iter()
            .any(is_ragged)
            .then(|| "The runs of a group differ in length, so its ends rest on fewer runs.".into()),
        hides_values.then(|| "Values of zero or less cannot be shown on a log scale.".into()),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
