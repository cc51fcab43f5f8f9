//! The method × environment matrix, with a dot for every run.

use episcope_core::choice::Choice;
use episcope_core::episode::Success;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::setting::Form;
use episcope_core::suite::result_csv::Accumulator;
use episcope_core::suite::{Analysis, Cell};
use episcope_core::text::{brief, counted};
use episcope_envs::Env;
use episcope_figures::suite::{Figures, matrix, notes, tables};
use episcope_figures::table::{self, Table};
use leptos::prelude::*;

use super::{Analysed, Statistics};
use crate::export::{Export, TableFormat, offer_bytes};
use crate::view::canvas::source_variable;
use crate::view::controls::{Menu, Swatch, minus};
use crate::view::dialogs::{Dialog, dialogs};
use crate::view::settings::SettingFields;
use crate::view::sorting::sort_row_header;
use crate::view::workspace;
use episcope_workspace::{METHODS_TABLE, expect_reply};

/// More dots than this cannot be told apart; the result file has them all.
const MOST_DOTS: usize = 200;

#[component]
pub fn Matrix(statistics: Statistics) -> impl IntoView {
    let workspace = workspace();
    let shown = move || {
        let (analysed, answers) = (statistics.get(), crate::page::Page.view.get());
        let is_single = |cell: &Cell| cell.runs.len() == 1 && cell.return_over_episodes.is_some();
        let usual = if analysed.analysis.cells.iter().all(is_single) {
            Figures::MeanOverEpisodes
        } else {
            Figures::MeanOverRuns
        };
        let mut form = Form::new(&answers);
        let figures = form.choice("cells", "Cells show", usual);
        let grouping = analysed
            .analysis
            .settings
            .iter()
            .filter(|setting| ["score", "methods", "episodes-per-run"].contains(&setting.name.as_str()));
        form.settings.extend(grouping.cloned());
        (figures, form.settings)
    };
    let report = move |outcome| workspace.report(outcome);
    let paper_table = move || match (&statistics.get().analysis, shown().0) {
        (analysis, Figures::MeanOverRuns) => tables::methods(analysis, episcope_envs::label),
        (analysis, figures) => matrix(analysis, figures, episcope_envs::label, rate_name),
    };
    let paper = move |label: &'static str, format: TableFormat| {
        view! { <button on:click=move |_| Export::Table(METHODS_TABLE, paper_table(), format).start()>{label}</button> }
    };
    let dialogs = dialogs();
    let results = move |&layout: &Accumulator| {
        let save = async move || {
            let agent = workspace
                .selected_policies()
                .first()
                .and_then(|policy| policy.options.answers.get("agent").map(String::from));
            let request = ReaderRequest::ResultFiles(
                untrack(|| workspace.suite(episcope_workspace::Labels::Always)).0,
                layout,
                agent.unwrap_or("agent".into()),
            );
            let (name, bytes) = expect_reply!(crate::page::Page.ask_reader(request).await, ReaderReply::File(name, bytes) => (name, bytes))?;
            offer_bytes(&name, &bytes)
        };
        view! { <button on:click=move |_| leptos::task::spawn_local(async move { report(save().await) })>"Result CSV" <small>{layout.label()}</small></button> }
    };
    view! {
        <section class="card">
            <div class="card-head">
                <h2>"Methods"</h2>
                <div class="end">
                    <Menu title="Export table">
                        {paper("As LaTeX", TableFormat::Latex)} {paper("As Markdown", TableFormat::Markdown)}
                        <button on:click=move |_| dialogs.show(Dialog::Table(METHODS_TABLE, paper_table()))>"Choose columns and order…"</button>
                        {Accumulator::ALL.iter().map(results).collect_view()}
                    </Menu>
                </div>
            </div>
            <SettingFields settings=Signal::derive(move || shown().1) on_change=workspace.viewing.on_answer() />
            {move || table(&statistics.get(), shown().0)}
        </section>
    }
}

/// Result files come from mazes, whatever their tasks are called.
fn rate_name(task: &str) -> &'static str {
    let is_solved = |env: Env| env.success == Some(Success::Solved);
    if episcope_envs::find(task.split(':').next().unwrap_or(task)).map_or(true, is_solved) {
        "solved"
    } else {
        "success"
    }
}

/// By their means on one task, if its title has been clicked.
fn sorted_methods(analysis: &Analysis) -> Vec<String> {
    let Some(sort) = workspace().table_sort(METHODS_TABLE) else { return analysis.methods.clone() };
    let task = analysis.tasks.iter().find(|task| episcope_envs::label(task) == sort.column);
    let mean = |method: &str| Some(analysis.cell(method, task?)?.over_runs(analysis.is_of_rates).1?.mean);
    let row = |method: &String| vec![table::Cell::Number(mean(method).unwrap_or(f64::NAN), 0)];
    let means = Table { header: vec![sort.column.clone()], rows: analysis.methods.iter().map(row).collect() };
    means.order(Some(&sort)).into_iter().map(|index| analysis.methods[index].clone()).collect()
}

fn table(analysed: &Analysed, figures: Figures) -> AnyView {
    let analysis = &analysed.analysis;
    let methods = sorted_methods(analysis);
    let colours: Vec<_> = methods.iter().map(|method| analysed.method_colour(method)).collect();
    let heading = |(method, &colour): (&String, &usize)| {
        let runs = analysis
            .cells
            .iter()
            .filter(|cell| cell.method == *method)
            .map(|cell| cell.runs.len())
            .max()
            .unwrap_or(0);
        view! { <th scope="col"><Swatch colour /> {method.clone()} " " <small>{counted(runs, "run")}</small></th> }
    };
    let row = |task: &String| {
        let all = || {
            analysis
                .cells
                .iter()
                .filter(|cell| cell.task == *task)
                .flat_map(|cell| cell.returns.iter().copied())
        };
        // Scores from 0 to 1 share that scale in every row.
        let ends = match (all().fold(f64::INFINITY, f64::min), all().fold(f64::NEG_INFINITY, f64::max)) {
            (low, high) if low >= 0.0 && high <= 1.0 => (0.0, 1.0),
            ends => ends,
        };
        let cell = |(method, &colour): (&String, &usize)| {
            let lines = analysis.cell(method, task).map(|cell| {
                let rate = (!cell.rates.is_empty()).then(|| {
                    line(
                        analysed,
                        cell,
                        (rate_name(task), figures.rate(cell), figures.interval(cell, true)),
                        &cell.rates,
                        (0.0, 1.0),
                    )
                });
                (
                    rate,
                    line(
                        analysed,
                        cell,
                        ("return", figures.returns(cell), figures.interval(cell, false)),
                        &cell.returns,
                        ends,
                    ),
                )
            });
            view! { <td style:color=format!("var({})", source_variable(colour))>{lines}</td> }
        };
        let title = sort_row_header(
            METHODS_TABLE,
            &episcope_envs::label(task),
            "Sort the methods by this environment",
        );
        view! { <tr>{title} {methods.iter().zip(&colours).map(cell).collect_view()}</tr> }
    };
    let unit = match figures {
        Figures::MeanOverRuns => notes::METHODS,
        Figures::QuartilesOverRuns => "Quartiles are over training runs.",
        _ => {
            "Spreads and Wilson's 95% intervals are over the episodes of all runs: they measure these checkpoints, not the method."
        }
    };
    let hint = if analysed.runs.is_empty() {
        ""
    } else {
        " Click a figure for the worst run's episodes, or a dot for that run's."
    };
    view! {
        <div class="scroller matrix">
            <table>
                <thead><tr><th scope="col">"Environment"</th> {methods.iter().zip(&colours).map(heading).collect_view()}</tr></thead>
                <tbody>{analysis.tasks.iter().map(row).collect_view()}</tbody>
            </table>
        </div>
        <p class="note">{unit} " Each dot is a run, on a scale from 0 to 1, or else across its row's returns." {hint}</p>
    }
    .into_any()
}

fn line(
    analysed: &Analysed,
    cell: &Cell,
    (measure, text, interval): (&'static str, String, String),
    values: &[f64],
    (low, high): (f64, f64),
) -> AnyView {
    let workspace = workspace();
    let opener = |index: usize| {
        let run = analysed.runs.get(cell.scores[index]).cloned();
        move |_| run.iter().for_each(|run| workspace.open_episodes(run, None))
    };
    let is_idle = cell.scores[0] >= analysed.runs.len();
    let dot = |(index, &value): (usize, &f64)| {
        let (name, share) = (
            format!("{}: {measure} {}", cell.runs[index], brief(value)),
            if high > low { (value - low) / (high - low) } else { 0.5 },
        );
        // Runs are spread upwards, so that equal ones do not hide each other.
        let level = (index as f64 + 0.5) / values.len().min(MOST_DOTS) as f64;
        view! {
            <button title=name.clone() aria-label=name disabled=is_idle on:click=opener(index)
                style:left=format!("{:.1}%", 100.0 * share) style:top=format!("{:.0}%", 10.0 + 80.0 * level)></button>
        }
    };
    let worst = (0..values.len()).min_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0);
    view! {
        <div class="measure">
            <small>{measure}</small>
            <button class="link" disabled=is_idle on:click=opener(worst)>{minus(text)}</button>
            <span class="interval">{minus(interval)}</span>
            <div class="strip">{values.iter().take(MOST_DOTS).enumerate().map(dot).collect_view()}</div>
        </div>
    }
    .into_any()
}
