//! A workspace, or the part of one that is shared. These are all the fields that are ever stored.

use episcope_core::choice::Choice;
use episcope_core::episode::{EpisodeTable, Trace};
use episcope_core::findings::{Diagnosis, StartPlot};
use episcope_core::histogram::{Histogram, RETURN_BINS};
use episcope_core::policy::{ARITHMETIC, Arithmetic, PolicyFiles};
use episcope_core::report::Evaluation;
use episcope_core::request::{Backend, Job, MAX_HORIZON, MAX_SEED, RunSettings};
use episcope_core::search::Search;
use episcope_core::setting::SettingValues;
use episcope_core::statistics::Summary;
use episcope_core::suite::{CheckpointId, Retest, ScoreTable, places};

use crate::migration::{Layout, Stored};
use crate::{Curves, Pairs, format_3};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub settings: RunSettings,
    pub view: View,
    pub sources: Vec<Source>,
    pub bundles: Vec<Bundle>,
    /// In a link, these stand for the logs.
    pub curves: Option<Curves>,
    /// The training charts after the first.
    pub more_curves: Vec<Curves>,
    /// The ids of the environments that the user made, such as drawn mazes.
    pub environments: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub selection: Option<Selection>,
    /// The tab, and the other settings of the views that are not at their defaults.
    pub options: Pairs,
    pub pinned: Vec<Selection>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Selection {
    pub source: usize,
    /// Among that source's runs.
    pub run: usize,
    pub episode: u32,
    pub step: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub name: String,
    pub colour: usize,
    pub selected: bool,
    pub content: Content,
    /// Absent if only the results were kept.
    pub bundle: Option<usize>,
    /// The bundle of a policy's robot: a folder, which checkpoints share.
    pub robot: Option<usize>,
    pub corrections: Pairs,
    pub warnings: Vec<String>,
    pub runs: Vec<StoredResult>,
    pub searches: Vec<Search>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub enum Content {
    Policy {
        hash: String,
    },
    /// The path is that of the rollout in its bundle.
    Rollout {
        path: String,
    },
    /// The run is named as in its bundle.
    Log {
        run: String,
        group: String,
    },
    Scores(ScoreTable),
    /// A policy that could not be packed, as it was dropped. Only browser storage holds these.
    PolicyFiles(PolicyFiles),
}

impl Source {
    pub fn new(name: &str, colour: usize, selected: bool, content: Content) -> Self {
        let (corrections, warnings, runs, searches) = Default::default();
        Self {
            name: name.into(),
            colour,
            selected,
            content,
            bundle: None,
            robot: None,
            corrections,
            warnings,
            runs,
            searches,
        }
    }

    pub fn place(&self) -> CheckpointId {
        crate::to_place(&self.corrections).unwrap_or_else(|| places(&[&self.name]).remove(0))
    }

    /// The run that a log is of.
    pub fn run_of_log(&self) -> &str {
        self.corrections.iter().find(|(name, _)| name == "run").map_or(&self.name, |(_, run)| run)
    }

    pub fn set_run_of_log(&mut self, run: &str) {
        self.corrections.retain(|(name, _)| name != "run");
        self.corrections.extend((run != self.name).then(|| ("run".into(), run.into())));
    }

    /// A policy's corrections, with the arithmetic of its saved runs if that was plain, as all were before format 3.
    pub fn corrections_to_repeat(&self) -> Pairs {
        let (key, plain) = (format!("set:{ARITHMETIC}"), Arithmetic::Plain.name());
        let was_plain = |run: &StoredResult| {
            run.job.is_some_and(|(_, backend)| backend == Backend::Cpu)
                && run.made_with.iter().all(|(name, value)| name != ARITHMETIC || value == plain)
        };
        let mut corrections = self.corrections.clone();
        if self.runs.iter().any(was_plain) && corrections.iter().all(|(name, _)| *name != key) {
            corrections.push((key, plain.into()));
        }
        corrections
    }

    /// A place that the name gives anyway is left out, which keeps links short.
    pub fn set_place(&mut self, place: &CheckpointId) {
        self.corrections
            .retain(|(name, _)| !["method", "run", "checkpoint", "step"].contains(&name.as_str()));
        if *place != self.place() {
            self.corrections.extend(crate::corrections::from_place(place));
        }
    }
}

/// Files that are read together. They are stored beside the snapshot.
#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    /// Where browser storage keeps the files; otherwise empty.
    pub key: String,
    /// Paths and lengths.
    pub files: Vec<(String, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredResult {
    pub env: String,
    /// Absent for a rollout.
    pub job: Option<(Job, Backend)>,
    pub summary: Option<Summary>,
    pub bins: Option<Bins>,
    /// An unfinished episode has a return of NaN.
    pub table: Option<EpisodeTable>,
    pub traces: Vec<(u32, Trace)>,
    /// The settings of the measures, defaults included.
    pub scoring: SettingValues,
    pub made_with: Pairs,
    /// What was asked for, with at most one environment. Absent for a rollout, and before format 4.
    pub settings: Option<RunSettings>,
    pub retest: Option<Retest>,
    /// Kept since it takes the policy or the rollout to make.
    pub diagnosis: Option<Diagnosis>,
    /// What a user's robot looks like, where its episodes come without its files.
    pub likeness: Option<String>,
}

/// A histogram of equal bins.
#[derive(Clone, Debug, PartialEq)]
pub struct Bins {
    pub range: (f64, f64),
    pub counts: Vec<u32>,
}

impl Bins {
    pub fn histogram(&self) -> Histogram {
        let ((low, high), count) = (self.range, self.counts.len());
        let edges = (0..=count).map(|index| low + (high - low) * index as f64 / count as f64).collect();
        Histogram { edges, counts: vec![self.counts.clone()] }
    }

    pub(crate) fn halve(&mut self) {
        let ((low, high), count) = (self.range, self.counts.len());
        self.counts = self.counts.chunks(2).map(|pair| pair.iter().sum()).collect();
        self.range.1 = low + (high - low) * (2 * self.counts.len()) as f64 / count as f64;
    }
}

impl From<&Evaluation> for StoredResult {
    fn from(evaluation: &Evaluation) -> Self {
        Self {
            env: evaluation.setup.env.value.clone(),
            job: Some((evaluation.job, evaluation.backend)),
            summary: Some(evaluation.summary.clone()),
            table: Some(evaluation.table.clone()),
            scoring: evaluation.setup.scoring.answers.clone(),
            made_with: evaluation.made_with(),
            ..Self::default()
        }
    }
}

impl StoredResult {
    /// Keeps only what is said of all episodes together.
    pub fn forget_episodes(&mut self) {
        self.table = None;
        self.diagnosis.iter_mut().for_each(Diagnosis::forget_episodes);
    }

    fn is_consistent(&self) -> bool {
        let job_holds = |(job, _): (Job, Backend)| {
            job.episodes > 0 && job.first_seed <= MAX_SEED && (1..=MAX_HORIZON).contains(&job.horizon)
        };
        let bins_hold = |bins: &Bins| !bins.counts.is_empty() && bins.range.0 < bins.range.1;
        let table_holds = |table: &EpisodeTable| {
            let measures = table.measures.iter().map(|measure| measure.values.len());
            measures.chain([table.lengths.len(), table.ends.len()]).all(|len| len == table.len())
                && table.approaches.len() <= table.len()
                && [0, table.len()].contains(&table.causes.len())
        };
        let plot_holds = |StartPlot { edges, counts, .. }: &StartPlot| {
            edges.len() == counts.len() + 1
                && edges.windows(2).all(|pair| (f64::MIN_POSITIVE..f64::MAX).contains(&(pair[1] - pair[0])))
        };
        let settings_hold = |settings: &RunSettings| settings.env.len() <= 1 && settings.validate().is_ok();
        self.job.is_none_or(job_holds)
            && self.settings.as_ref().is_none_or(settings_hold)
            && self.bins.as_ref().is_none_or(bins_hold)
            && self.table.as_ref().is_none_or(table_holds)
            && self.diagnosis.iter().flat_map(|own| &own.plot).all(plot_holds)
    }
}

impl Stored for Snapshot {
    const BEFORE_FORMAT_4: Layout = format_3::SNAPSHOT;

    fn is_consistent(&self) -> bool {
        let source_holds = |source: &Source| {
            let has_files =
                |bundle: usize| self.bundles.get(bundle).is_some_and(|bundle| !bundle.files.is_empty());
            let search_holds = |Search { settings, terms, failures, .. }: &Search| {
                let is_short =
                    |recipe: &episcope_core::search::Recipe| recipe.moves.len() + recipe.edits.len() <= 1_000;
                settings.validate().is_ok()
                    && (1..=MAX_HORIZON).contains(&terms.horizon)
                    && failures.iter().flat_map(|failure| &failure.recipe).all(is_short)
            };
            source.searches.iter().all(search_holds)
                && [source.bundle, source.robot].into_iter().flatten().all(has_files)
                && source.runs.iter().all(StoredResult::is_consistent)
        };
        // A rollout that comes with its file stores no result, but has one.
        let selection_holds = |&Selection { source, run, .. }: &Selection| {
            self.sources.get(source).is_some_and(|source| {
                run < source.runs.len() || (run == 0 && matches!(source.content, Content::Rollout { .. }))
            })
        };
        self.settings.validate().is_ok()
            && self.sources.iter().all(source_holds)
            && self.view.selection.iter().chain(&self.view.pinned).all(selection_holds)
    }
}

impl Snapshot {
    pub fn set_curves(&mut self, charts: Vec<Curves>) {
        let mut charts = charts.into_iter();
        (self.curves, self.more_curves) = (charts.next(), charts.collect());
    }

    pub(crate) fn curves_mut(&mut self) -> impl Iterator<Item = &mut Curves> {
        self.curves.iter_mut().chain(&mut self.more_curves)
    }

    pub fn runs_mut(&mut self) -> impl Iterator<Item = &mut StoredResult> {
        self.sources.iter_mut().flat_map(|source| &mut source.runs)
    }

    pub fn searches_mut(&mut self) -> impl Iterator<Item = &mut Search> {
        self.sources.iter_mut().flat_map(|source| &mut source.searches)
    }

    /// Gives the runs of each environment the bins that the page would draw.
    pub fn add_histograms(&mut self) {
        let mut runs: Vec<_> = self.runs_mut().filter(|run| run.table.is_some()).collect();
        runs.sort_by(|a, b| a.env.cmp(&b.env));
        for group in runs.chunk_by_mut(|a, b| a.env == b.env) {
            let samples: Vec<_> =
                group.iter().flat_map(|run| &run.table).map(|table| table.returns.as_slice()).collect();
            let Some(Histogram { edges, counts }) = Histogram::of(&samples, RETURN_BINS) else { continue };
            for (run, counts) in group.iter_mut().zip(counts) {
                run.bins = Some(Bins { range: (edges[0], edges[edges.len() - 1]), counts });
            }
        }
    }
}
