//! The tag and the stored type of every field. The compiler asks for a change here when a live type changes.
//!
//! A new field takes its record's next tag, and is zero, empty or `None` in what was stored before. A field that
//! goes leaves its tag unused. Anything else, such as another type or variant, needs a new version.

use episcope_core::episode::{Channel, End, EpisodeTable, Trace};
use episcope_core::findings::{Diagnosis, Filter, Finding, StartPlot};
use episcope_core::goal::Approach;
use episcope_core::log::{Block, Series, TrainingRun};
use episcope_core::measure::{Measure, MeasureSummary};
use episcope_core::policy::{Pairing, PolicyFiles, PolicyFormat};
use episcope_core::request::{Actions, Backend, BackendChoice, Job, RunSettings};
use episcope_core::search::{Edit, Estimate, Failure, PlayedFailure, Recipe, Search, Terms};
use episcope_core::setting::SettingValues;
use episcope_core::statistics::{Rate, Summary};
use episcope_core::suite::{Retest, ScoreTable};

use crate::curves::ReducedLine;
use crate::packed::{Policy, Statistics, Tensor, Weights};
use crate::thumbnail::{Levels, Thumbnail};
use crate::wire::{Input, Wire, record, untagged, variants};
use crate::{Bins, Bundle, Content, Curves, Selection, Snapshot, Source, StoredResult, View};

type Pairs = Vec<(String, String)>;
type Points = Vec<(u16, u16)>;

record!(Snapshot {
    1 => settings: RunSettings;
    2 => view: View;
    3 => sources: Vec<Source>;
    4 => bundles: Vec<Bundle>;
    5 => curves: Option<Curves>;
    6 => environments: Vec<String>;
    60 => more_curves: Vec<Curves>;
});
record!(RunSettings {
    1 => env: Vec<String>;
    2 => episodes: u32, seed: u64, actions: Actions, horizon: Option<u32>, backend: BackendChoice;
    3 => scoring: SettingValues;
});
variants!(Actions { 0 => Greedy; 1 => Sampled; 2 => Usual; });
variants!(BackendChoice { 0 => Auto; 1 => Cpu; 2 => Gpu; });
record!(View { 1 => selection: Option<Selection>; 2 => options: Pairs; 3 => pinned: Vec<Selection>; });
record!(Selection { 1 => source: usize, run: usize, episode: u32, step: usize; });
record!(Bundle { 1 => key: String; 2 => files: Vec<(String, u64)>; });
record!(Curves {
    1 => x_label: String, y_label: String, note: String, x_range: (f64, f64), y_range: (f64, f64);
    2 => lines: Vec<ReducedLine>;
    60 => chart_id: u32;
});
record!(ReducedLine {
    1 => name: String, colour: usize, runs: u16, centre: Points, band: Option<(Points, Points)>;
});

record!(Source {
    1 => name: String, colour: usize, selected: bool, content: Content;
    2 => bundle: Option<usize>;
    3 => corrections: Pairs;
    4 => warnings: Vec<String>;
    5 => runs: Vec<StoredResult>;
    50 => searches: Vec<Search>;
    60 => robot: Option<usize>;
});
variants!(Content {
    0 => Policy { hash: String };
    1 => Rollout { path: String };
    2 => Log { run: String, group: String };
    3 => Scores(table: ScoreTable);
    4 => PolicyFiles(files: PolicyFiles);
});
record!(ScoreTable {
    1 => method: String;
    2 => file: String;
    3 => runs: Vec<String>;
    4 => tasks: Vec<(String, Vec<f64>, Vec<f64>)>;
});
record!(PolicyFiles {
    1 => format: PolicyFormat;
    2 => model: String;
    3 => parts: Vec<String>;
    4 => statistics: Option<(String, Pairing)>;
    5 => configs: Vec<String>;
    60 => robot: Vec<String>;
});
variants!(PolicyFormat { 0 => Sb3Zip; 1 => Sb3Unpacked; 2 => Onnx; 3 => Checkpoint; 4 => Packed; });
variants!(Pairing { 0 => Certain; 1 => Nearby; 2 => Unlikely; });

record!(StoredResult {
    1 => env: String;
    2 => job: Option<(Job, Backend)>;
    3 => summary: Option<Summary>;
    4 => bins: Option<Bins>;
    5 => table: Option<EpisodeTable>;
    6 => traces: Vec<(u32, Trace)>;
    7 => scoring: SettingValues;
    8 => made_with: Pairs;
    // These mostly repeat the snapshot's, which deflating a link takes out.
    9 => settings: Option<RunSettings>;
    50 => retest: Option<Retest>;
    69 => likeness: Option<String>;
    70 => diagnosis: Option<Diagnosis>;
});
record!(Diagnosis {
    1 => findings: Vec<Finding>;
    2 => endings: Vec<(String, u32)>;
    3 => plot: Option<StartPlot>;
});
record!(Finding { 1 => kind: String, text: String; 2 => episodes: Filter; });
record!(Filter {
    1 => label: String;
    2 => ending: Option<String>;
    3 => returns: Option<(f64, f64)>;
    4 => rows: Option<Vec<u32>>;
});
record!(StartPlot {
    1 => quantity: String, unit: String, outcome: String;
    2 => edges: Vec<f64>, counts: Vec<(u32, u32)>, rule: Vec<(f64, f64)>;
    3 => bins: Vec<u8>;
});
record!(Retest { 1 => first_seed: u64, episodes: u32, mean: f64, ci95: Option<(f64, f64)>; });
record!(Job { 1 => first_seed: u64, episodes: u32, horizon: u32, stochastic: bool; });
variants!(Backend { 0 => Cpu; 1 => Gpu; });
record!(Summary {
    1 => episodes: usize, mean: f64, ci95: Option<(f64, f64)>, std: f64, min: f64, q1: f64, median: f64, q3: f64,
        max: f64, iqm: f64, worst_5_percent: f64, mean_length: f64;
    2 => success: Option<Rate>;
    3 => failed: usize;
    4 => measures: Vec<MeasureSummary>;
});
untagged!(Rate { rate: f64, ci95: (f64, f64) });
record!(MeasureSummary { 1 => name: String, episodes: usize, mean: f64, ci95: Option<(f32, f32)>; });
untagged!(Bins { range: (f64, f64), counts: Vec<u32> });
record!(EpisodeTable {
    1 => returns: Vec<f64>;
    2 => lengths: Vec<u32>;
    3 => ends: Vec<End>;
    4 => component_returns: Vec<Vec<f64>>;
    5 => measures: Vec<Measure>;
    6 => approaches: Vec<Approach>;
    70 => causes: Vec<u8>, cause_names: Vec<String>;
});
variants!(End { 0 => Terminated; 1 => Truncated; 2 => Failed; });
record!(Measure { 1 => name: String, values: Vec<f64>; });
record!(Approach { 1 => goal: Vec<f32>, thinning: u8, distances: Vec<f32>; });
record!(Trace {
    1 => total_return: f64, end: End;
    2 => rewards: Vec<Channel>;
    3 => actions: Vec<Channel>;
    4 => states: Vec<Channel>;
    50 => disturbances: Vec<Channel>;
});
record!(Channel { 1 => name: String, unit: String, values: Vec<f64>; });

record!(Search {
    1 => env: String, settings: RunSettings, terms: Terms, estimate: Estimate, episodes: u32, is_complete: bool;
    2 => made_with: Pairs;
    3 => endings: Vec<(String, f64)>;
    4 => failures: Vec<Failure>;
    5 => curve_of: String, curve: Vec<(f64, Estimate)>;
});
record!(Terms { 1 => seed: u64, horizon: u32, stochastic: bool, below: Option<f64>; });
record!(Estimate {
    1 => probability: Option<f64>, ci95: (f64, f64), relative_error: f64, is_plain: bool, sampled: u32;
});
record!(Failure {
    1 => ending: String, steps: u32, total_return: f64, distance: f64, saved_until: Option<u32>;
    2 => recipe: Option<Recipe>;
    3 => played: Option<PlayedFailure>;
});
record!(PlayedFailure { 1 => seed: u64, parameters: Vec<f64>, trace: Trace, twin: Trace, twin_ending: String; });
record!(Recipe { 1 => round: u32, first: u32, moves: Vec<(u32, u8)>, edits: Vec<Edit>; });
variants!(Edit {
    0 => Start { from: u32, to: u32, sixteenths: u8 };
    1 => Steps { from: u32, to: u32, sixteenths: u8 };
    2 => Columns { from: u32, to: u32, sixteenths: u8 };
    3 => Smooth { from: u32, to: u32 };
    4 => Skip { steps: u32 };
});

impl Wire for SettingValues {
    fn write(&self, out: &mut Vec<u8>) {
        Pairs::write(&self.0, out);
    }

    fn read(input: &mut Input) -> Option<Self> {
        Pairs::read(input).map(Self)
    }
}

record!(Policy {
    1 => hash: String;
    2 => name_hints: String;
    3 => weights: Weights;
    4 => statistics: Option<Statistics>;
    5 => config: (Option<String>, Option<bool>, Vec<String>);
});
variants!(Weights {
    0 => Onnx(file: Vec<u8>);
    1 => Sb3 { data: String, version: String, tensors: Vec<Tensor> };
    2 => Checkpoint { family: String, facts: Pairs, tensors: Vec<Tensor> };
    3 => WithCritic { policy: Vec<u8>, critic: Vec<u8> };
});
record!(Tensor { 1 => name: String, shape: Vec<u64>, values: Vec<f32>; });
record!(Statistics {
    1 => name: String;
    2 => pairing: Pairing;
    3 => values: Option<(Vec<f64>, Vec<f64>, f64)>;
});

record!(TrainingRun {
    1 => name: String;
    2 => group: String;
    3 => files: Vec<String>;
    4 => writer: String;
    5 => return_series: Option<String>;
    6 => blocks: Vec<Block>;
    7 => warnings: Vec<String>;
});
record!(Block { 1 => steps: Option<Series>; 2 => seconds: Option<Vec<f64>>; 3 => series: Vec<Series>; });
record!(Series { 1 => name: String, values: Vec<f64>; });

// Thumbnails travel as the text of a setting, which has no version, so they keep format 3's layout.
untagged!(Thumbnail {
    name: String,
    env: String,
    headline: String,
    note: String,
    colour: u8,
    columns: u16,
    values: Levels,
    extras: Levels,
    lines: Vec<(Levels, Levels)>,
});
untagged!(Levels { low: f32, step: f32, levels: Vec<u8> });
