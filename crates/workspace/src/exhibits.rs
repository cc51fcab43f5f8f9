//! The findings, tables and figures of all that is ticked, for a reader who does not have the page.

use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::histogram::{Histogram, RETURN_BINS};
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::suite::{Analysis, Paired};
use episcope_core::text::{decimals_for, fixed, grouped};
use episcope_figures::starts::outcome_by_start;
use episcope_figures::suite::{self, Content as Shown};
use episcope_figures::table::{Cell, Table};
use episcope_figures::{Axis, Colour, Figure, Panel, returns};

use crate::findings::MOST_DIAGNOSED;
use crate::{
    Differences, Labels, PRINTED_WIDTH, Result, RunResult, SUMMARY_TABLE, Workspace, expect_reply, push_new,
    summary_table,
};

/// With more results on one environment, their histograms would hide each other.
const MOST_OVERLAID: usize = 8;
const MOST_HISTOGRAMS: usize = 6;
const OVER_EPISODES: &str =
    "Intervals are 95% and over episodes: they compare checkpoints, not their training algorithms.";

pub struct Exhibit {
    /// For a file, without its ending. A table's style is kept under it.
    pub name: String,
    pub title: String,
    pub note: String,
    pub content: Shown,
}

impl Exhibit {
    pub(crate) fn new(name: &str, title: &str, note: &str, content: Shown) -> Self {
        Self { name: name.into(), title: title.into(), note: note.into(), content }
    }
}

/// A histogram, and the results behind its samples.
pub type Binned = (Histogram, Vec<Arc<RunResult>>);

impl Workspace {
    /// The answer first, and then the evidence. Tables are in their stored styles.
    pub async fn exhibits(&self) -> Result<Vec<Exhibit>> {
        let mut results = self.shown_results();
        results.retain(|result| result.summary().is_some());
        let mut all = self.exhibits_over_runs().await?;
        let curves = self.exhibits_of_training().await?;
        let after_answer =
            all.iter().take_while(|own| !matches!(own.content, Shown::Figures(_))).count().min(3);
        all.splice(after_answer..after_answer, curves);
        // Where training runs are compared, that is the answer, and single results come after it.
        let is_suite = all.iter().any(|own| own.name == "findings");
        let place = if is_suite { all.len() } else { 0 };
        all.splice(place..place, self.exhibits_of_findings(&results, is_suite).await?);
        if !results.is_empty() {
            let note =
                "Intervals are over episodes: they measure one checkpoint, not its training algorithm.";
            all.push(Exhibit::new(SUMMARY_TABLE, "Each result", note, Shown::Table(summary_table(&results))));
        }
        all.extend(self.exhibits_of_searches());
        all.extend(self.exhibits_of_robots());
        all.extend(self.exhibit_of_settings());
        let histograms = self.histograms(&results).await?;
        all.extend(
            (!histograms.is_empty())
                .then(|| Exhibit::new("returns", "Returns", "", Shown::Figures(histograms))),
        );
        for Exhibit { name, content, .. } in &mut all {
            if let Shown::Table(table) = content {
                *table = table.styled(&self.table_style(name));
            }
        }
        Ok(all)
    }

    async fn exhibits_over_runs(&self) -> Result<Vec<Exhibit>> {
        let (scores, results) = self.suite(Labels::Always);
        if scores.scores.is_empty() && scores.tables.is_empty() {
            return Ok(Vec::new());
        }
        let analysis = self.current_analysis().await?;
        analysis.error.clone().map_or(Ok(()), Err)?;
        let methods = self.methods();
        let colour = |name: &str| {
            Colour::Source(
                methods.iter().find(|method| method.name == name).map_or(0, |method| method.colour),
            )
        };
        let own = |one: suite::Exhibit| Exhibit::new(one.name, one.title, &one.note, one.content);
        let mut all: Vec<_> =
            suite::exhibits(&analysis, &colour, episcope_envs::label).into_iter().map(own).collect();
        all.retain(|one| analysis.is_suite || one.name.contains("checkpoints"));
        let Analysis { paired, is_suite, .. } = &*analysis;
        let is_chosen = ["compare", "against"].iter().any(|name| self.view.read().get(name).is_some());
        if !is_suite && is_chosen && !paired.is_empty() {
            let sentences = paired.iter().map(|pair| paired_sentence(pair, &results)).collect();
            all.insert(
                0,
                Exhibit::new("paired", "Paired difference", OVER_EPISODES, Shown::Sentences(sentences)),
            );
        }
        Ok(all)
    }

    async fn exhibits_of_findings(&self, results: &[Arc<RunResult>], is_suite: bool) -> Result<Vec<Exhibit>> {
        let mut sentences: Vec<_> =
            self.comparisons(results).await?.into_iter().map(|own| own.finding.text).collect();
        let note = if sentences.is_empty() { "" } else { OVER_EPISODES };
        let (mut endings, mut plots) = (Vec::new(), Vec::new());
        for result in results.iter().filter(|_| results.len() <= MOST_DIAGNOSED) {
            let Some(diagnosis) = self.diagnosis(result).await? else { continue };
            let prefix = if results.len() > 1 { format!("{}: ", result.title()) } else { String::new() };
            sentences.extend(diagnosis.findings.iter().map(|finding| format!("{prefix}{}", finding.text)));
            let row = |(ending, count): &(String, u32)| {
                vec![Cell::Text(result.title()), Cell::Text(ending.clone()), Cell::Number((*count).into(), 0)]
            };
            endings.extend(diagnosis.endings.iter().filter(|_| diagnosis.endings.len() > 1).map(row));
            let figure = diagnosis.plot.map(|plot| outcome_by_start(&plot, Colour::Source(result.colour)));
            plots.extend(figure.map(|figure| Panel::new(result.title(), figure)));
        }
        let (name, title) =
            if is_suite { ("result-findings", "Findings on each result") } else { ("findings", "Findings") };
        let endings =
            Table { header: ["Result", "Ending", "Episodes"].map(Into::into).into(), rows: endings };
        let all = [
            (!sentences.is_empty()).then(|| Exhibit::new(name, title, note, Shown::Sentences(sentences))),
            (!endings.rows.is_empty())
                .then(|| Exhibit::new("endings", "How the episodes ended", "", Shown::Table(endings))),
            (!plots.is_empty())
                .then(|| Exhibit::new("starts", "Outcome against start", "", Shown::Figures(plots))),
        ];
        Ok(all.into_iter().flatten().collect())
    }

    fn exhibit_of_settings(&self) -> Option<Exhibit> {
        let Differences { methods, settings } = self.differences();
        let header =
            ["Setting".into()].into_iter().chain(methods.into_iter().map(|(name, _)| name)).collect();
        let row = |(name, values): (String, Vec<String>)| {
            [name].into_iter().chain(values).map(Cell::Text).collect()
        };
        let table = Table { header, rows: settings.into_iter().map(row).collect() };
        (!table.rows.is_empty())
            .then(|| Exhibit::new("settings", "Where the methods differ", "", Shown::Table(table)))
    }

    async fn exhibits_of_training(&self) -> Result<Vec<Exhibit>> {
        let has_logs = !self.selected_logs().is_empty();
        let mut panels = if has_logs { Vec::new() } else { self.shared_training_panels() };
        for chart in self.training_charts().iter().filter(|_| has_logs) {
            panels.push(self.training_panel(chart, PRINTED_WIDTH).await?);
        }
        panels.retain(|panel| !panel.figure.series.is_empty());
        let exhibit = |(index, panel): (usize, Panel)| Exhibit {
            name: if index == 0 { "training".into() } else { format!("training-{}", index + 1) },
            title: format!("Training: {}", panel.figure.y.label),
            note: panel.note.clone(),
            content: Shown::Figures(vec![panel]),
        };
        Ok(panels.into_iter().enumerate().map(exhibit).collect())
    }

    async fn histograms(&self, results: &[Arc<RunResult>]) -> Result<Vec<Panel>> {
        let (mut environments, mut panels) = (Vec::new(), Vec::new());
        results.iter().for_each(|result| push_new(&mut environments, result.env_id()));
        for env in environments.iter().filter(|_| environments.len() <= MOST_HISTOGRAMS) {
            let own: Vec<_> = results.iter().filter(|result| result.env_id() == *env).cloned().collect();
            if own.len() <= MOST_OVERLAID {
                panels.push(Panel::new(
                    episcope_envs::label(env),
                    returns_figure(&self.bin_returns(own).await?),
                ));
            }
        }
        Ok(panels)
    }

    /// Those that have their episodes share bins. Those of a link that holds only summaries bring their own.
    pub async fn bin_returns(&self, results: Vec<Arc<RunResult>>) -> Result<Vec<Binned>> {
        let (listed, summarised): (Vec<_>, Vec<_>) =
            results.into_iter().partition(|own| !own.table().is_empty());
        let stored = |own: Arc<RunResult>| Some((own.stored()?.bins.as_ref()?.histogram(), vec![own]));
        let mut parts: Vec<_> = summarised.into_iter().filter_map(stored).collect();
        if !listed.is_empty() {
            let request =
                ReaderRequest::Bin(listed.iter().map(|own| own.scored_returns()).collect(), RETURN_BINS);
            let histogram =
                expect_reply!(self.ask_reader(request).await, ReaderReply::Binned(histogram) => histogram)?;
            parts.splice(..0, histogram.map(|histogram| (histogram, listed)));
        }
        Ok(parts)
    }

    /// A row for each evaluated result, with all that made it.
    pub fn trials_table(&self) -> Table {
        let row = |result: &Arc<RunResult>| {
            let ((job, backend), trial) = result.job().zip(result.trial.as_ref())?;
            let hash = self.with_source(result.source, |source| source.hash().map(String::from));
            let mut others = Vec::new();
            let corrections = episcope_saved::from_options(&trial.corrections);
            for (name, value) in corrections.iter().chain(&result.scoring().0).chain(&result.made_with()) {
                push_new(&mut others, format!("{} {value}", name.trim_start_matches("set:")));
            }
            let texts = [
                result.name.clone(),
                hash.unwrap_or_default(),
                episcope_envs::label(result.env_id()),
                format!("{}–{}", job.first_seed, result.number(job.episodes - 1)),
                if job.stochastic { "sampled" } else { "greedy" }.into(),
                grouped(job.horizon.into()),
                backend.label().into(),
                others.join(", "),
            ];
            Some(texts.map(Cell::Text).into())
        };
        let header =
            ["Result", "SHA-256", "Environment", "Seeds", "Actions", "Horizon", "Backend", "Other settings"];
        Table {
            header: header.map(Into::into).into(),
            rows: self.shown_results().iter().filter_map(row).collect(),
        }
    }
}

pub fn returns_figure(parts: &[Binned]) -> Figure {
    let figures = parts.iter().map(|(histogram, results)| {
        let names: Vec<_> =
            results.iter().map(|own| (own.name.clone(), Colour::Source(own.colour))).collect();
        returns::histogram(histogram, &names, Axis::new("return", ""), "episodes")
    });
    figures
        .reduce(|all, next| Figure { series: [all.series, next.series].concat(), ..next })
        .unwrap_or_default()
}

fn paired_sentence(pair: &Paired, results: &[Arc<RunResult>]) -> String {
    let (difference, [first, second]) = (pair.difference, pair.scores.map(|score| &results[score].name));
    let margin = difference.ci95.map_or(0.0, |(_, high)| high - difference.value);
    let number =
        |value| fixed(value, decimals_for(margin, 2).max(decimals_for(difference.value, 2)).clamp(1, 4));
    let interval =
        difference.ci95.map(|(low, high)| format!(" (95% CI {} to {})", number(low), number(high)));
    format!(
        "{}: the return of {first} less that of {second} is {}{}. It is higher on {} of the same {} seeds.",
        episcope_envs::label(&pair.env),
        number(difference.value),
        interval.unwrap_or_default(),
        grouped(pair.higher as u64),
        grouped(pair.episodes as u64),
    )
}
