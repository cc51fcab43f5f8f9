//! The results as tables.

use std::rc::Rc;
use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::measure::Metric;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::suite::Analysis;
use episcope_figures::suite::tables;
use episcope_figures::table::{Cell, Table, csv_number, csv_text};

use crate::{Labels, Result, RunResult, Workspace, expect_reply};

/// The name under which the style of [`summary_table`] is kept.
pub const SUMMARY_TABLE: &str = "summary";
/// The same for [`Workspace::methods_table`].
pub const METHODS_TABLE: &str = "methods";
/// The last columns of every CSV of episodes; see [`RunResult::episode_fields`].
pub const EPISODE_COLUMNS: [&str; 5] = ["method", "run", "step", "success", "ending"];

/// The measures that any of the runs has.
fn metrics(runs: &[Arc<RunResult>]) -> Vec<Metric> {
    let has = |metric: &Metric| {
        runs.iter().any(|run| run.summary().is_some_and(|own| own.measure(*metric).is_some()))
    };
    Metric::ALL.iter().copied().filter(has).collect()
}

/// A row for each run, in order. The best are marked for each environment.
pub fn summary_table(runs: &[Arc<RunResult>]) -> Table {
    const TITLES: &str =
        "Source,Environment,Actions,Backend,Episodes,Mean,Std,Q1,Median,Q3,IQM,Worst 5%,Length,Success";
    const RANKED: [&str; 5] = ["Mean", "Median", "IQM", "Worst 5%", "Success"];
    let metrics = metrics(runs);
    let has_failures = runs.iter().filter_map(|run| run.summary()).any(|summary| summary.failed > 0);
    let header = TITLES.split(',').chain(has_failures.then_some("Failed"));
    let header: Vec<String> =
        header.chain(metrics.iter().map(|metric| metric.name())).map(Into::into).collect();
    let row = |run: &Arc<RunResult>| {
        let actions = run.job().map_or("", |(job, _)| if job.stochastic { "sampled" } else { "greedy" });
        let backend = run.job().map_or("", |(_, backend)| backend.label());
        let mut row =
            Vec::from([&run.name, run.env_id(), actions, backend].map(|text| Cell::Text(text.into())));
        if let Some(own) = run.summary() {
            let decimals = own.decimals();
            row.extend([Cell::Number(own.episodes as f64, 0), Cell::Estimate(own.mean, own.ci95, decimals)]);
            let returns = [own.std, own.q1, own.median, own.q3, own.iqm, own.worst_5_percent];
            row.extend(returns.map(|value| Cell::Number(value, decimals)));
            row.push(Cell::Number(own.mean_length, 1));
            row.push(Cell::Number(own.success.map_or(f64::NAN, |success| success.rate), 3));
            row.extend(has_failures.then_some(Cell::Number(own.failed as f64, 0)));
            let mean = |&metric: &Metric| own.measure(metric).map_or(f64::NAN, |measure| measure.mean);
            row.extend(metrics.iter().map(|metric| Cell::Number(mean(metric), 3)));
        }
        row.resize(header.len(), Cell::Number(f64::NAN, 0));
        row
    };
    let mut table = Table { rows: runs.iter().map(row).collect(), header };
    for (column, _) in TITLES.split(',').enumerate().filter(|(_, title)| RANKED.contains(title)) {
        table.mark_best(column, Some(1));
    }
    table
}

impl Workspace {
    /// The statistics of what is ticked. They are kept, since every redrawing of a chart asks for them.
    pub(crate) async fn current_analysis(&self) -> Result<Rc<Analysis>> {
        let suite = self.suite(Labels::Always).0;
        if let Some((_, analysis)) = self.last_analysis.borrow().as_ref().filter(|(known, _)| *known == suite)
        {
            return Ok(analysis.clone());
        }
        let answer = self.host.reader(ReaderRequest::Analyse(suite.clone()), &[]).await;
        let analysis: Rc<Analysis> =
            expect_reply!(answer, ReaderReply::Analysed(analysis) => analysis.into())?;
        self.last_analysis.replace(Some((suite, analysis.clone())));
        Ok(analysis)
    }

    pub async fn methods_table(&self) -> Result<Table> {
        let analysis = self.current_analysis().await?;
        match &analysis.error {
            Some(error) => Err(error.clone().into()),
            None if analysis.cells.is_empty() => Err("there are no scores of methods yet; press Run".into()),
            None => Ok(tables::methods(&analysis, episcope_envs::label)),
        }
    }
}

impl RunResult {
    /// One for each of [`EPISODE_COLUMNS`], and empty where it is not known.
    pub fn episode_fields(&self, episode: usize) -> [String; 5] {
        let success = self.success_rule().and_then(|rule| rule.of_episode(self.table(), episode));
        [
            self.place.method.clone(),
            self.place.run.clone(),
            self.place.step.map(|step| step.to_string()).unwrap_or_default(),
            success.map(|success| success.to_string()).unwrap_or_default(),
            self.ending_of_row(episode as u32).into(),
        ]
    }
}

/// One row for each episode, in pieces, so that a screen can be drawn between them.
pub fn episodes_csv(runs: &[Arc<RunResult>]) -> impl Iterator<Item = String> {
    const ROWS: usize = 10_000;
    let metrics = metrics(runs);
    let names: String = metrics.iter().map(|metric| format!(",{}", metric.name())).collect();
    let header =
        format!("source,env,seed_or_episode,return,length,end{names},{}\n", EPISODE_COLUMNS.join(","));
    let pieces =
        runs.iter().flat_map(|run| (0..run.table().len()).step_by(ROWS).map(move |first| (run, first)));
    std::iter::once(header).chain(pieces.map(move |(run, first)| {
        let table = run.table();
        let columns: Vec<_> = metrics.iter().map(|&metric| table.measure(metric)).collect();
        let row = |index: usize| {
            let last = run.episode_fields(index).map(|field| csv_text(&field));
            let [.., ending] = &last;
            let mut fields = vec![
                csv_text(&run.name),
                csv_text(run.env_id()),
                run.number(index as u32).to_string(),
                csv_number(table.returns[index]),
                table.lengths[index].to_string(),
                ending.clone(),
            ];
            fields.extend(
                columns.iter().map(|column| csv_number(column.map_or(f64::NAN, |values| values[index]))),
            );
            fields.extend(last);
            fields.join(",") + "\n"
        };
        (first..table.len().min(first + ROWS)).map(row).collect()
    }))
}
