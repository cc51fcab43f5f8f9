//! What is loaded, set, computed and selected, and all that can be done with it. A front end gives a [`Host`],
//! calls the methods of a [`Workspace`], and shows what it then holds.
//!
//! Whatever is derived keeps what it was derived from: a result its [`Trial`], a description its request. It is
//! shown only while that still holds, so no action has to remember to discard it.

mod add_policies;
mod benchmark;
mod charts;
mod commands;
mod cover;
mod diagnose;
mod dispatch;
mod edit_tree;
mod evaluate;
mod exact;
mod examine;
mod exhibits;
mod findings;
mod gate;
mod gpu_check;
mod graft;
mod grid_study;
mod host;
mod html_report;
mod inspect;
mod keeping;
mod likeness;
mod merge;
mod open;
mod options;
mod policy;
mod records;
mod relative;
mod removal;
mod report;
mod restore;
mod result;
mod retest;
mod robot;
mod robot_study;
mod save;
mod search;
mod selection;
mod settings;
mod shared;
mod source;
mod steps;
mod styles;
mod suite;
mod tables;
mod task_matrix;
mod tasks;
mod training;
mod tree;
mod trial;
mod twins;
mod view;
mod watched;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use episcope_core::episode::RowOrder;
use episcope_core::problem::Problem;
use episcope_core::protocol::Suite;
use episcope_core::request::RunSettings;
use episcope_core::setting::SettingValues;
use episcope_core::suite::Analysis;

pub use crate::benchmark::{BENCHMARK_HEADER, BENCHMARK_REPEATS};
pub use crate::charts::log_of_each_run;
pub use crate::commands::Portraits;
pub use crate::cover::{MOST_NOTE_LETTERS, MOST_TITLE_LETTERS, NOTE, TITLE};
pub use crate::evaluate::Outcome;
pub use crate::exact::{EXACT_COLUMNS, WORSE_COLUMNS, exact_cells, worse_cells};
pub use crate::exhibits::{Exhibit, returns_figure};
pub use crate::findings::{Comparison, Explainer, ReportedFinding};
pub use crate::gate::{Baseline, Gate, MARKDOWN_HEADING, Status, Verdict};
pub use crate::gpu_check::{GPU_CHECK_HEADER, GpuCheck};
pub use crate::grid_study::Board;
pub use crate::host::{Dataset, File, Host, Observer, Pending};
pub use crate::html_report::Film;
pub use crate::keeping::Keeping;
pub use crate::merge::Merged;
pub use crate::open::{Opened, Opening};
pub use crate::options::{OptionValue, Options, flags};
pub use crate::policy::{Policy, PolicyStatus};
pub use crate::records::{Log, Rollout, Waiting};
pub use crate::relative::Origins;
pub use crate::report::{EpisodeColumns, EvalReport, Shard};
pub use crate::result::{Origin, RunResult};
pub use crate::save::{LinkContents, Saved};
pub use crate::search::{Searched, search_json};
pub use crate::selection::{Selection, Subset};
pub use crate::shared::Shared;
pub use crate::source::{Content, Source};
pub use crate::steps::Replay;
pub use crate::suite::Labels;
pub use crate::tables::{EPISODE_COLUMNS, METHODS_TABLE, SUMMARY_TABLE, episodes_csv, summary_table};
pub use crate::tasks::Activity;
pub use crate::training::{PRINTED_WIDTH, TrainingChart, chart_setting, parse_zoom};
pub use crate::tree::{Differences, Method, Run};
pub use crate::trial::Trial;
pub use crate::view::{Tab, x_axis, x_axis_text};
pub use crate::watched::Watched;

pub type Result<T> = std::result::Result<T, Problem>;

pub struct Workspace {
    host: Rc<dyn Host>,
    sources: Watched<Vec<Source>>,
    /// What the next run will use. Results hold their own.
    pub settings: Watched<RunSettings>,
    /// The settings of the views, by name. All are saved, and none changes a result of a run.
    pub view: Watched<SettingValues>,
    /// The ids of the environments that the user has made.
    pub environments: Watched<Vec<String>>,
    /// The reduced training charts of a link.
    pub shared_curves: Watched<Vec<episcope_saved::Curves>>,
    pub order: Watched<RowOrder>,
    pub board: Watched<Board>,
    pub keeping: Watched<Keeping>,
    pub player: selection::Player,
    /// CPU workers, if not one for each core.
    pub workers: Cell<Option<usize>>,
    searches: Watched<Vec<search::Held>>,
    problems: Watched<source::Problems>,
    removals: Watched<Vec<removal::Removal>>,
    tasks: tasks::Tasks,
    store: RefCell<keeping::KnownStore>,
    /// Statistics files seen so far, which an option can name.
    statistics_files: RefCell<Vec<File>>,
    /// Any other number of episodes is the user's own.
    suggested_episodes: Cell<u32>,
    last_analysis: RefCell<Option<(Suite, Rc<Analysis>)>>,
    last_id: Cell<u32>,
}

impl Workspace {
    pub fn new(host: Rc<dyn Host>) -> Self {
        let observed = &*host;
        Self {
            sources: Watched::new(observed),
            settings: Watched::new(observed),
            view: Watched::new(observed),
            environments: Watched::new(observed),
            shared_curves: Watched::new(observed),
            order: Watched::new(observed),
            board: Watched::new(observed),
            keeping: Watched::new(observed),
            player: selection::Player::new(observed),
            workers: Cell::default(),
            searches: Watched::new(observed),
            problems: Watched::new(observed),
            removals: Watched::new(observed),
            tasks: tasks::Tasks::new(observed),
            store: RefCell::default(),
            statistics_files: RefCell::default(),
            suggested_episodes: Cell::new(RunSettings::default().episodes),
            last_analysis: RefCell::default(),
            last_id: Cell::default(),
            host,
        }
    }

    fn next_id(&self) -> u32 {
        self.last_id.set(self.last_id.get() + 1);
        self.last_id.get()
    }
}

/// Takes the reply of the expected kind out of a host's answer.
#[macro_export]
macro_rules! expect_reply {
    ($answer:expr, $pattern:pat => $value:expr) => {
        match $answer {
            Ok($pattern) => Ok($value),
            Ok(_) => Err(episcope_core::problem::Problem::from("a worker gave an unexpected reply")),
            Err(problem) => Err(problem),
        }
    };
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// One problem for several, each on a line.
fn joined(lines: impl IntoIterator<Item = String>) -> Problem {
    lines.into_iter().collect::<Vec<_>>().join("\n").into()
}
