//! The Training tab: how did it learn?

use std::collections::BTreeSet;

use episcope_core::choice::Choice;
use episcope_core::curves::{self, Spread, XAxis};
use episcope_core::text::counted;
use episcope_figures::{Axis, Figure, training};
use episcope_saved::Curves;
use leptos::html::Div;
use leptos::prelude::*;

use super::canvas::watch_size;
use super::chart::Chart;
use super::controls::{Checkbox, ChoiceField, Select};
use super::results::warning_list;
use super::workspace;
use crate::latest::latest;
use crate::page::Log;
use crate::viewing::Charting;

/// Charts that are shown until more are asked for.
const PAGE: usize = 6;
/// A longer menu of x axes would be of no use.
const MOST_AXES: usize = 300;

type Logs = Memo<Vec<Log>>;

#[component]
pub fn Training() -> impl IntoView {
    let workspace = workspace();
    let logs: Logs = Memo::new(move |_| workspace.selected_logs());
    let names = Memo::new(move |_| {
        Vec::from_iter(
            logs.read().iter().flat_map(|log| log.info.series.iter().cloned()).collect::<BTreeSet<_>>(),
        )
    });
    let return_names = Memo::new(move |_| {
        Vec::from_iter(
            logs.read().iter().filter_map(|log| log.info.return_series.clone()).collect::<BTreeSet<_>>(),
        )
    });
    let viewing = Charting::new();
    let (search, limit) = (viewing.search, RwSignal::new(PAGE));
    let shows_returns = move || search.read().trim().is_empty() && !return_names.read().is_empty();
    let found = Memo::new(move |_| {
        let is_shown_above =
            |name: &String| shows_returns() && return_names.read()[..] == *std::slice::from_ref(name);
        let is_found = |name: &String| workspace.is_found(name) && !is_shown_above(name);
        names.get().into_iter().filter(is_found).collect::<Vec<_>>()
    });
    let more = move || {
        let hidden = found.read().len().saturating_sub(limit.get());
        (hidden > 0).then(|| view! { <button class="more" on:click=move |_| *limit.write() += 2 * PAGE>{format!("More series ({hidden} hidden)")}</button> })
    };
    let no_logs = move || {
        let text = "Drop or tick training logs to see their curves: files, a folder of runs, or a zip.";
        workspace.shared_curves.read().is_none().then(|| view! { <p class="empty">{text}</p> })
    };
    let chart =
        move |name: String| view! { <SeriesChart viewing logs series=Some(name.clone()) title=name /> };
    let shown = move || found.get().into_iter().take(limit.get());

    view! {
        {move || workspace.shared_curves.get().map(shared_chart)}
        <Show when=move || !logs.read().is_empty() fallback=no_logs>
            <div class="warnings">{move || warning_list(logs.read().iter().map(|log| (&log.info.name, &log.info.warnings)))}</div>
            <super::intentions::Intentions logs />
            <Options viewing logs names />
            <Show when=shows_returns>
                <div class="main-curve">
                    <SeriesChart viewing logs series=None title=Signal::derive(move || format!("return ({})", return_names.read().join(", "))) />
                </div>
            </Show>
            <div class="curves"><For each=shown key=String::clone children=chart /></div>
            <p class="empty" hidden=move || shows_returns() || !found.read().is_empty()>"No series has such a name."</p>
            {more}
        </Show>
    }
}

fn shared_chart(curves: Curves) -> impl IntoView {
    let ((chart, colours), log) = (curves.chart(), untrack(|| workspace().viewed("log-scale")) == Some(true));
    let figure = training::curves(&chart, Axis { log, ..Axis::new(&curves.y_label, "reduced") }, &colours);
    view! {
        <div class="card main-curve">
            <Chart figure=Signal::stored(figure) />
            <p class="note">"Reduced for a link: the points are few, and rounded to a thousandth of each axis. " {curves.note}</p>
        </div>
    }
}

#[component]
fn Options(viewing: Charting, logs: Logs, names: Memo<Vec<String>>) -> impl IntoView {
    let axes = Memo::new(move |_| {
        let timed = logs
            .read()
            .iter()
            .any(|log| log.info.has_seconds)
            .then(|| (XAxis::Seconds, "Seconds".to_owned()));
        let usual =
            [Some((XAxis::Steps, "Steps".into())), timed, Some((XAxis::Index, "Point number".into()))];
        let series = names.get().into_iter().take(MOST_AXES).map(|name| (XAxis::Series(name.clone()), name));
        usual.into_iter().flatten().chain(series).collect::<Vec<_>>()
    });
    let position = move || axes.read().iter().position(|(axis, _)| *axis == *viewing.x_axis.read());
    Effect::new(move || {
        if position().is_none() {
            viewing.x_axis.set(XAxis::Steps);
        }
    });
    let choose_axis = move |index: String| {
        viewing.zoom.set(None);
        viewing.x_axis.set(
            index
                .parse()
                .ok()
                .and_then(|index: usize| Some(axes.read().get(index)?.0.clone()))
                .unwrap_or_default(),
        );
    };
    Effect::watch(
        move || viewing.centre.get(),
        move |centre, _, _| viewing.spread.set(centre.usual_spread()),
        false,
    );
    let has_groups = move || {
        logs.with(|logs| logs.iter().map(|log| &log.group).collect::<BTreeSet<_>>().len() < logs.len())
    };
    let options = Signal::derive(move || {
        axes.get()
            .into_iter()
            .enumerate()
            .map(|(index, (_, label))| (index.to_string(), label))
            .collect::<Vec<_>>()
    });

    view! {
        <div class="options training-options">
            <label class="field">
                <span>"Find a series"</span>
                <input type="search" prop:value=viewing.search on:input=move |event| viewing.search.set(event_target_value(&event)) />
            </label>
            <label class="field">
                <span>"X axis"</span>
                <Select label="X axis" options value=Signal::derive(move || position().unwrap_or(0).to_string()) on_change=choose_axis />
            </label>
            <label class="field">
                <span>"Smoothing " {move || format!("{:.2}", viewing.smoothing.get().unwrap_or(0.0))}</span>
                <input type="range" aria-label="Smoothing" min="0" max="0.99" step="0.01" prop:value=move || viewing.smoothing.get()
                    on:input=move |event| viewing.smoothing.set(event_target_value(&event).parse().ok())  />
            </label>
            <Checkbox label="Log scale" value=viewing.log_scale />
            <Show when=has_groups>
                <Checkbox label="Group seeds" value=viewing.grouped />
                <Show when=move || viewing.grouped.get()>
                    <ChoiceField label="Line" value=viewing.centre />
                    <ChoiceField label="Band" value=viewing.spread />
                </Show>
            </Show>
        </div>
    }
}

#[component]
fn SeriesChart(
    viewing: Charting,
    logs: Logs,
    /// `None` stands for each run's own return curve.
    series: Option<String>,
    #[prop(into)] title: Signal<String>,
) -> impl IntoView {
    let node = NodeRef::<Div>::new();
    let is_main = series.is_none();
    let size = watch_size(move || node.get().map(Into::into));
    // Rounded up, so that a small change of width asks for nothing.
    let width = Memo::new(move |_| {
        ((size.get().0 * gloo::utils::window().device_pixel_ratio()) as usize).next_multiple_of(200)
    });
    let request = Memo::new(move |_| workspace().chart_request(series.clone(), width.get()));
    let reduced = latest(move || {
        let (logs, request) = (logs.get(), request.get());
        async move {
            let colours: Vec<_> = logs.iter().map(|log| log.colour).collect();
            if request.width_pixels == 0 {
                None
            } else {
                Some(
                    workspace()
                        .chart(&logs, request)
                        .await
                        .map(|chart| std::sync::Arc::new((chart, colours))),
                )
            }
        }
    });
    let chart = move || reduced.get()?.ok();
    let evaluated = super::suite::evaluated_checkpoints(is_main, viewing, logs);
    let figure = Memo::new(move |_| {
        let y = Axis { log: viewing.log_scale.get(), ..Axis::new(&title.read(), "") };
        let mut figure =
            chart().map_or_else(Figure::default, |chart| training::curves(&chart.0, y, &chart.1));
        figure.series.extend(evaluated.get());
        figure
    });
    let failure = move || {
        reduced
            .get()?
            .err()
            .map(|error| view! { <p class="message error" role="alert">{error.sentence()}</p> })
    };
    let has_restarts = Memo::new(move |seen| seen == Some(&true) || !figure.read().events.is_empty());
    view! {
        <div class="card" node_ref=node>
            {failure}
            <Chart figure zoom=viewing.zoom />
            <p class="note">{move || chart().map(|chart| caveats(&chart.0, viewing.log_scale.get(), is_main.then(|| viewing.spread.get())))}</p>
            <p class="note" hidden=move || evaluated.read().is_empty()>{episcope_figures::suite::notes::EVALUATED}</p>
            <Show when=move || has_restarts.get()><div class="options"><ChoiceField label="Where a run restarted" value=viewing.overlap /></div></Show>
        </div>
    }
}

/// What the band means, if it is to be explained, and what the chart leaves out.
fn caveats(chart: &curves::Chart, log_scale: bool, band: Option<Spread>) -> String {
    let is_ragged = |line: &curves::Line| {
        let (first, last) =
            (line.curve.x.first().copied().unwrap_or(0.0), line.curve.x.last().copied().unwrap_or(0.0));
        line.band.is_some()
            && line
                .shared_range
                .is_none_or(|(low, high)| (low - first).max(last - high) > 0.02 * (last - first))
    };
    let hides_values =
        log_scale && chart.lines.iter().flat_map(|line| &line.curve.y).any(|value| *value <= 0.0);
    let has_band = chart.lines.iter().any(|line| line.band.is_some());
    let notes = [
        band.filter(|_| has_band).map(|band| format!("Band: {}, over training runs.", band.label())),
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
