//! The layout of formats 1 and 2, where it differs from today's, and its conversion.

use episcope_core::episode::{self, End, Trace};
use episcope_core::request::{self, Actions, Backend, BackendChoice, Job};
use episcope_core::statistics::{self, Rate};
use serde::Deserialize;

use crate::{Bins, Bundle, Content, Curves, Pairs, View};

#[derive(Deserialize)]
pub struct Snapshot {
    settings: RunSettings,
    view: View,
    sources: Vec<Source>,
    bundles: Vec<Bundle>,
    curves: Option<Curves>,
}

#[derive(Deserialize)]
struct RunSettings {
    env: Vec<String>,
    episodes: u32,
    seed: u64,
    actions: Actions,
    horizon: Option<u32>,
    backend: BackendChoice,
}

#[derive(Deserialize)]
struct Source {
    name: String,
    colour: usize,
    selected: bool,
    content: Content,
    bundle: Option<usize>,
    corrections: Pairs,
    warnings: Vec<String>,
    runs: Vec<StoredResult>,
}

#[derive(Deserialize)]
struct StoredResult {
    env: String,
    job: Option<(Job, Backend)>,
    summary: Option<Summary>,
    bins: Option<Bins>,
    table: Option<EpisodeTable>,
    traces: Vec<(u32, Trace)>,
}

#[derive(Deserialize)]
struct Summary {
    episodes: usize,
    mean: f64,
    ci95: Option<(f64, f64)>,
    figures: [f64; 9],
    success: Option<Rate>,
}

#[derive(Deserialize)]
struct EpisodeTable {
    returns: Vec<f64>,
    lengths: Vec<u32>,
    ends: Vec<End>,
    component_returns: Vec<Vec<f64>>,
}

impl From<Snapshot> for crate::Snapshot {
    fn from(Snapshot { settings, view, sources, bundles, curves }: Snapshot) -> Self {
        let RunSettings { env, episodes, seed, actions, horizon, backend } = settings;
        let settings =
            request::RunSettings { env, episodes, seed, actions, horizon, backend, ..Default::default() };
        Self {
            settings,
            view,
            sources: sources.into_iter().map(Into::into).collect(),
            bundles,
            curves,
            environments: Vec::new(),
        }
    }
}

impl From<Source> for crate::Source {
    fn from(Source { name, colour, selected, content, bundle, corrections, warnings, runs }: Source) -> Self {
        let runs = runs.into_iter().map(Into::into).collect();
        Self { name, colour, selected, content, bundle, corrections, warnings, runs }
    }
}

impl From<StoredResult> for crate::StoredResult {
    fn from(StoredResult { env, job, summary, bins, table, traces }: StoredResult) -> Self {
        Self {
            env,
            job,
            summary: summary.map(Into::into),
            bins,
            table: table.map(Into::into),
            traces,
            ..Self::default()
        }
    }
}

impl From<Summary> for statistics::Summary {
    fn from(Summary { episodes, mean, ci95, figures, success }: Summary) -> Self {
        let [std, min, q1, median, q3, max, iqm, worst_5_percent, mean_length] = figures;
        let (failed, measures) = Default::default();
        Self {
            episodes,
            mean,
            ci95,
            std,
            min,
            q1,
            median,
            q3,
            max,
            iqm,
            worst_5_percent,
            mean_length,
            success,
            failed,
            measures,
        }
    }
}

impl From<EpisodeTable> for episode::EpisodeTable {
    fn from(EpisodeTable { returns, lengths, ends, component_returns }: EpisodeTable) -> Self {
        Self { returns, lengths, ends, component_returns, ..Self::default() }
    }
}
