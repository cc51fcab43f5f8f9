//! Statistics over training runs, at the head of the Results tab.

mod best;
mod findings;
mod matrix;
mod paired;
mod progress;

use std::sync::Arc;

use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::suite::Analysis;
use episcope_core::text::sentence;
use episcope_figures::{Colour, Panel, Pick, suite};
use episcope_workspace::Labels;
use leptos::prelude::*;

pub use self::best::best_checkpoints;
pub use self::paired::PairedDifference;
pub use self::progress::CellProgress;
use super::board::Board;
use super::parts::{Part, on_demand};
use super::settings::SettingFields;
use super::workspace;
use crate::latest::latest;
use episcope_workspace::RunResult;
use episcope_workspace::expect_reply;

type Drawing = fn(&Analysis, &dyn Fn(&str) -> Colour) -> Vec<Panel>;

#[derive(Default)]
pub struct Analysed {
    pub analysis: Analysis,
    /// Behind each score that was evaluated; those of tables follow them.
    pub runs: Vec<Arc<RunResult>>,
}

/// Follows the selected results and score tables.
#[derive(Clone, Copy)]
pub struct Statistics(ReadSignal<Option<Arc<Analysed>>>);

impl Statistics {
    pub fn follow() -> Self {
        let workspace = workspace();
        let settings = Memo::new(move |_| workspace.statistics_settings());
        let tables = Memo::new(move |_| workspace.shared());
        let retests =
            Memo::new(move |_| workspace.shown_results().iter().filter_map(|run| run.retest()).count());
        Self(latest(move || {
            retests.with(|_| ());
            settings.with(|_| ());
            tables.with(|_| ());
            // The summaries in a link need no worker, unless they make a suite.
            let runs = workspace.shown_runs.get();
            let is_comparable = |(index, run): (usize, &Arc<RunResult>)| {
                runs[..index]
                    .iter()
                    .any(|other| other.place.method == run.place.method || !run.table().is_empty())
            };
            let is_needed = runs.iter().enumerate().any(is_comparable)
                || untrack(|| !workspace.score_tables().is_empty());
            let suite = is_needed.then(|| untrack(|| workspace.suite(Labels::Always)));
            async move {
                let (suite, runs) = suite?;
                let answer = expect_reply!(crate::page::Page.ask_reader(ReaderRequest::Analyse(suite)).await, ReaderReply::Analysed(analysis) => *analysis);
                let analysis = answer
                    .unwrap_or_else(|error| Analysis { error: Some(error.cause), ..Analysis::default() });
                Some(Arc::new(Analysed { analysis, runs }))
            }
        }))
    }

    pub fn is_there(self) -> bool {
        self.0.read().is_some()
    }

    fn get(self) -> Arc<Analysed> {
        self.0.get().unwrap_or_default()
    }

    /// The controls for some of the settings.
    fn fields(self, names: &'static [&'static str]) -> AnyView {
        let own = move || {
            self.get()
                .analysis
                .settings
                .iter()
                .filter(|setting| names.contains(&setting.name.as_str()))
                .cloned()
                .collect::<Vec<_>>()
        };
        view! { <SettingFields settings=Signal::derive(own) on_change=workspace().viewing.on_answer() /> }
            .into_any()
    }
}

impl Analysed {
    /// That of the method's first run, or of its table.
    fn method_colour(&self, method: &str) -> usize {
        let first = self.analysis.cells.iter().find(|cell| cell.method == method);
        let run = first.and_then(|cell| self.runs.get(cell.scores[0]));
        let is_its_table = |name: &str| {
            first.is_some_and(|cell| {
                cell.runs[0].rsplit_once(' ').is_some_and(|(own, _)| own == name) || method == name
            })
        };
        let of_table = || {
            untrack(|| workspace().score_tables()).into_iter().find(|(table, _)| is_its_table(&table.method))
        };
        run.map(|run| run.colour).or_else(|| Some(of_table()?.1)).unwrap_or_default()
    }
}

#[component]
pub fn Suite(statistics: Statistics) -> impl IntoView {
    let workspace = workspace();
    let shown = Memo::new(move |_| statistics.get().analysis.is_suite);
    let messages = move || {
        let analysis = &statistics.get().analysis;
        let warnings = analysis.warnings.iter().map(|text| ("message warning", text));
        let all = analysis.error.iter().map(|text| ("message error", text)).chain(warnings);
        all.map(|(class, text)| view! { <p class=class>{sentence(text)}</p> }).collect_view()
    };
    let panels = move |draw: Drawing| {
        Memo::new(move |_| {
            let analysed = statistics.get();
            draw(&analysed.analysis, &|method| Colour::Source(analysed.method_colour(method)))
        })
    };
    let (aggregates, comparisons) = (panels(suite::aggregates), panels(suite::comparisons));
    let curves = panels(|analysis, colour| suite::learning_curves(analysis, colour, episcope_envs::label));
    let open_checkpoint = Callback::new(move |(panel, pick): (usize, Pick)| {
        let Analysed { analysis, runs } = &*statistics.get();
        let score = pick.point.and_then(|point| suite::score_at(analysis, panel, point));
        score.into_iter().for_each(|score| workspace.open_episodes(&runs[score], None));
    });
    let has_best = Memo::new(move |_| !statistics.get().analysis.best.is_empty());
    let rows = move || format!("{}px", 64 + 24 * statistics.get().analysis.methods.len().min(30));

    view! {
        <div class="warnings">{messages}</div>
        <findings::Findings statistics />
        <Show when=move || shown.get()><matrix::Matrix statistics /></Show>
        <div hidden=move || curves.read().is_empty()>
            <Board title="Score against training time" panels=curves on_pick=open_checkpoint>
                <p class="note">{suite::notes::CURVES} " Click a checkpoint for its episodes."</p>
            </Board>
        </div>
        {move || has_best.get().then(|| on_demand(Part::BestCheckpoints(statistics)))}
        <Show when=move || shown.get()>
            <div class="aggregates" style=("--rows", rows)>
                <Board title="Aggregates" panels=aggregates columns=4>
                    {statistics.fields(&["score-scale", "score-range"])}
                    <p class="note">{move || suite::notes::aggregates(&statistics.get().analysis)}</p>
                </Board>
            </div>
            <div hidden=move || comparisons.read().is_empty()>
                <Board title="Comparisons" panels=comparisons height=240><p class="note">{suite::notes::COMPARISONS}</p></Board>
            </div>
        </Show>
    }
}
