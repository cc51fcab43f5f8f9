//! The Training tab: how did it learn?

use std::collections::BTreeSet;

use episcope_core::curves::{RETURN_TITLE, XAxis, series_title};
use episcope_figures::Panel;
use episcope_workspace::TrainingChart;
use leptos::html::Div;
use leptos::prelude::*;

use super::canvas::watch_size;
use super::chart::Chart;
use super::controls::{Checkbox, ChoiceField, Select};
use super::dialogs::{Dialog, dialogs};
use super::results::warning_list;
use super::workspace;
use crate::latest::latest;
use crate::page::{Log, Page};
use crate::viewing::{Charting, kept_text};

/// Other series that are shown until more are asked for.
const PAGE: usize = 6;
/// A longer menu of series would be of no use.
const MOST_LISTED: usize = 300;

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
    let (ids, search) = (Memo::new(move |_| workspace.training_chart_ids()), kept_text("search"));
    let first = Memo::new(move |_| ids.read()[0]);
    let shared = Memo::new(move |_| workspace.shared_training_panels());
    let no_logs = move || {
        let text = "Drop or tick training logs to see their curves: files, a folder of runs, or a zip.";
        shared.read().is_empty().then(|| view! { <p class="empty">{text}</p> })
    };
    let shared_chart = |Panel { figure, note, .. }| {
        view! { <div class="card main-curve"><Chart figure=Signal::stored(figure) /> <p class="note">{note}</p></div> }
    };
    let card = move |id: u32| {
        let (viewing, chart) = (Charting::new(id), Memo::new(move |_| workspace.training_chart(id)));
        view! {
            <section class="card main-curve">
                <Options chart viewing logs names is_alone=Signal::derive(move || ids.read().len() == 1) />
                <Curves chart viewing logs />
            </section>
        }
    };
    view! {
        {move || shared.get().into_iter().map(shared_chart).collect_view()}
        <Show when=move || !logs.read().is_empty() fallback=no_logs>
            <div class="warnings">{move || warning_list(logs.read().iter().map(|log| (&log.info.name, &log.info.warnings)))}</div>
            <super::intentions::Intentions logs />
            <For each=move || ids.get() key=|id| *id children=card />
            <div class="options training-options">
                <button on:click=move |_| workspace.report(workspace.add_training_chart(None).map(drop))>"Add a chart"</button>
                <input type="search" class="end" aria-label="Find a series" placeholder="Find a series" prop:value=search
                    on:input=move |event| search.set(event_target_value(&event)) />
            </div>
            {move || view! { <OtherSeries like=first.get() logs names /> }}
        </Show>
    }
}

/// In a menu, where two names may have one title.
fn listed(name: &str) -> String {
    match series_title(name) {
        title if title == name => name.into(),
        title => format!("{title} ({name})"),
    }
}

/// Those that the search finds and no chart shows, with the settings of the chart `like`.
#[component]
fn OtherSeries(like: u32, logs: Logs, names: Memo<Vec<String>>) -> impl IntoView {
    let (workspace, viewing, limit) = (workspace(), Charting::new(like), RwSignal::new(PAGE));
    let found = Memo::new(move |_| {
        let returns: BTreeSet<_> =
            logs.read().iter().filter_map(|log| log.info.return_series.clone()).collect();
        let only_return = returns.first().filter(|_| returns.len() == 1);
        let charts = workspace.training_charts();
        let is_shown = |name: &String| {
            charts.iter().any(|chart| chart.request.series.as_ref().or(only_return) == Some(name))
        };
        names.get().into_iter().filter(|name| workspace.is_found(name) && !is_shown(name)).collect::<Vec<_>>()
    });
    let more = move || {
        let hidden = found.read().len().saturating_sub(limit.get());
        (hidden > 0).then(|| view! { <button class="more" on:click=move |_| *limit.write() += 2 * PAGE>{format!("More series ({hidden} hidden)")}</button> })
    };
    let card = move |name: String| {
        let chart = Memo::new(move |_| workspace.training_chart(like).of(&name));
        view! { <div class="card"><Curves chart viewing logs /></div> }
    };
    let shown = move || found.get().into_iter().take(limit.get());
    view! {
        <div class="curves"><For each=shown key=String::clone children=card /></div>
        <p class="empty" hidden=move || names.read().iter().any(|name| workspace.is_found(name))>"No series has such a name."</p>
        {more}
    }
}

#[component]
fn Options(
    chart: Memo<TrainingChart>,
    viewing: Charting,
    logs: Logs,
    names: Memo<Vec<String>>,
    is_alone: Signal<bool>,
) -> impl IntoView {
    let id = chart.read_untracked().id;
    // No series has an empty name, so that stands for the return.
    let quantity = Signal::derive(move || chart.read().request.series.clone().unwrap_or_default());
    let quantities = Memo::new(move |_| {
        let has_returns = logs.read().iter().any(|log| log.info.return_series.is_some());
        let mut names: Vec<_> = names.read().iter().take(MOST_LISTED).cloned().collect();
        names.extend(Some(quantity.get()).filter(|own| !own.is_empty() && !names.contains(own)));
        let series = names.into_iter().map(|name| (name.clone(), listed(&name)));
        has_returns
            .then(|| (String::new(), RETURN_TITLE.to_owned()))
            .into_iter()
            .chain(series)
            .collect::<Vec<_>>()
    });
    let choose_quantity = move |name: String| {
        workspace().set_training_quantity(id, Some(name.as_str()).filter(|name| !name.is_empty()))
    };
    let axes = Memo::new(move |_| {
        let timed = logs
            .read()
            .iter()
            .any(|log| log.info.has_seconds)
            .then(|| (XAxis::Seconds, "Seconds".to_owned()));
        let usual =
            [Some((XAxis::Steps, "Steps".into())), timed, Some((XAxis::Index, "Point number".into()))];
        let series = names
            .get()
            .into_iter()
            .take(MOST_LISTED)
            .map(|name| (XAxis::Series(name.clone()), listed(&name)));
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
                <span>"Quantity"</span>
                <Select label="Quantity" options=quantities value=quantity on_change=choose_quantity />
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
            <Show when=move || quantity.read().is_empty() && viewing.grouped.get() && !Page.shown_runs.read().is_empty()>
                <Checkbox label="Evaluated checkpoints" value=viewing.checkpoints />
            </Show>
            <button class="icon remove" aria-label="Remove this chart" title="Remove this chart" hidden=is_alone
                on:click=move |_| workspace().remove_training_chart(id)>"×"</button>
        </div>
    }
}

#[component]
fn Curves(chart: Memo<TrainingChart>, viewing: Charting, logs: Logs) -> impl IntoView {
    let node = NodeRef::<Div>::new();
    let size = watch_size(move || node.get().map(Into::into));
    // Rounded up, so that a small change of width asks for nothing.
    let width = Memo::new(move |_| {
        ((size.get().0 * gloo::utils::window().device_pixel_ratio()) as usize).next_multiple_of(200)
    });
    let statistics = Memo::new(move |_| Page.statistics_settings());
    let drawn = latest(move || {
        let (chart, width) = (chart.get(), width.get());
        logs.with(|_| ());
        if chart.request.series.is_none() {
            // Evaluated checkpoints are drawn with the return.
            Page.shown_runs.with(|_| ());
            statistics.with(|_| ());
        }
        async move { Some((width > 0).then(|| Page.training_panel(&chart, width))?.await) }
    });
    let panel = Memo::new(move |_| drawn.get().and_then(Result::ok).unwrap_or_default());
    // The zoom applies at once, while the points for it are on their way.
    let figure = Signal::derive(move || {
        let mut figure = panel.read().figure.clone();
        figure.x.range = None;
        figure
    });
    let failure = move || {
        let error = drawn.read().as_ref()?.as_ref().err()?.sentence();
        Some(view! { <p class="message error" role="alert">{error}</p> })
    };
    let has_restarts = Memo::new(move |seen| seen == Some(&true) || !panel.read().figure.events.is_empty());
    let dialogs = dialogs();
    view! {
        <div node_ref=node>
            {failure}
            <Chart figure zoom=viewing.zoom on_export=Callback::new(move |()| dialogs.show(Dialog::TrainingFigure(chart.get()))) />
            <p class="note">{move || panel.read().note.clone()}</p>
            <Show when=move || has_restarts.get()><div class="options"><ChoiceField label="Where a run restarted" value=viewing.overlap /></div></Show>
        </div>
    }
}
