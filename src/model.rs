//! The workspace: what is loaded, the settings, the results and the selection. Views read its signals and
//! change it through its methods, as the page API does.

mod add_policies;
mod backend;
mod benchmark;
mod dynamics;
mod evaluate;
mod examine;
mod keeping;
mod logs;
mod open;
mod playback;
mod policy;
mod questions;
mod restore;
mod rollouts;
mod run;
mod seen;
mod shared;
mod snapshot;
mod suite;
mod task;
mod viewing;
mod waiting;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use episcope_core::episode::RowOrder;
use episcope_core::request::RunSettings;
use futures::future::AbortHandle;
use leptos::prelude::*;

pub use benchmark::{BENCHMARK_HEADER, Benchmark};
pub use evaluate::{Activity, Outcome};
pub use keeping::Keeping;
pub use logs::Log;
pub use playback::{Playback, Replay, Selection};
pub use policy::Policy;
pub use rollouts::Rollout;
pub use run::{Evaluated, Imported, Origin, RunResult};
pub use shared::Shared;
pub use snapshot::{LinkContents, Purpose};
pub use viewing::{Viewing, x_axis};
pub use waiting::Waiting;

use crate::files::Dropped;

episcope_core::choice! {
    Tab {
        Results = "results", "Results";
        Episodes = "episodes", "Episodes";
        Policy = "policy", "Policy";
        Dynamics = "dynamics", "Dynamics";
        Training = "training", "Training";
    }
}

#[derive(Clone, Copy)]
pub struct Workspace {
    pub policies: RwSignal<Vec<Policy>>,
    pub rollouts: RwSignal<Vec<Rollout>>,
    pub logs: RwSignal<Vec<Log>>,
    /// Files that await an answer.
    pub waiting: RwSignal<Vec<Waiting>>,
    /// Why each file of the last drop that gave no source was passed over.
    pub skipped: RwSignal<Vec<String>>,
    pub shared: RwSignal<Vec<Shared>>,
    /// The reduced training chart of a link.
    pub shared_curves: RwSignal<Option<episcope_saved::Curves>>,
    /// The shared sources that were ticked when they came.
    shared_ids: StoredValue<Vec<u32>>,
    /// Results from a link or a file, by source, against which reruns are checked.
    expected: StoredValue<Vec<(u32, Arc<episcope_saved::StoredResult>)>>,
    /// Packed policies, by version.
    packs: StoredValue<HashMap<u32, Dropped>>,
    pub keeping: RwSignal<Keeping>,
    known_store: StoredValue<keeping::KnownStore>,
    /// The download in progress, in words.
    pub downloading: RwSignal<Option<String>>,
    pub viewing: Viewing,
    pub settings: RwSignal<RunSettings>,
    /// CPU workers, if not one for each core.
    pub workers: RwSignal<Option<usize>>,
    runs: RwSignal<Vec<Arc<RunResult>>>,
    /// The runs of the selected sources.
    pub shown_runs: Memo<Vec<Arc<RunResult>>>,
    pub activity: RwSignal<Option<Activity>>,
    /// The sets of files that are being read.
    opening: RwSignal<Vec<(u32, AbortHandle)>>,
    /// Problems that concern no source.
    pub notices: RwSignal<Vec<String>>,
    pub tab: RwSignal<Tab>,
    pub order: RwSignal<RowOrder>,
    pub playback: Playback,
    pub dynamics: dynamics::Dynamics,
    /// Statistics files seen so far, which the page API can name.
    statistics: StoredValue<Vec<Dropped>>,
    running: StoredValue<Option<(u32, AbortHandle)>>,
    /// Any other number of episodes is the user's own.
    suggested_episodes: StoredValue<u32>,
    last_id: StoredValue<u32>,
}

impl Workspace {
    pub fn new() -> Self {
        let (policies, runs) =
            (RwSignal::new(Vec::<Policy>::new()), RwSignal::new(Vec::<Arc<RunResult>>::new()));
        let (rollouts, shared) = (RwSignal::new(Vec::<Rollout>::new()), RwSignal::new(Vec::<Shared>::new()));
        let shown_runs = Memo::new(move |_| {
            let (policies, rollouts, runs) = (policies.read(), rollouts.read(), runs.read());
            let of = |source: u32| runs.iter().filter(move |run| run.source == source).cloned();
            let evaluated = policies.iter().filter(|policy| policy.selected).map(|policy| policy.id);
            let imported = rollouts.iter().filter(|rollout| rollout.selected).map(|rollout| rollout.id);
            let shared: Vec<_> = shared
                .read()
                .iter()
                .filter(|shared| shared.source.selected)
                .map(|shared| shared.id)
                .collect();
            evaluated.chain(imported).chain(shared).flat_map(of).collect()
        });
        Self {
            policies,
            rollouts,
            logs: RwSignal::default(),
            waiting: RwSignal::default(),
            skipped: RwSignal::default(),
            shared,
            shared_curves: RwSignal::default(),
            shared_ids: StoredValue::default(),
            expected: StoredValue::default(),
            packs: StoredValue::default(),
            keeping: RwSignal::new(Keeping::Starting),
            known_store: StoredValue::default(),
            downloading: RwSignal::default(),
            viewing: Viewing::default(),
            settings: RwSignal::default(),
            workers: RwSignal::default(),
            runs,
            shown_runs,
            activity: RwSignal::default(),
            opening: RwSignal::default(),
            notices: RwSignal::default(),
            tab: RwSignal::new(Tab::Results),
            order: RwSignal::default(),
            playback: Playback::new(shown_runs, policies),
            dynamics: dynamics::Dynamics::default(),
            statistics: StoredValue::default(),
            running: StoredValue::new(None),
            suggested_episodes: StoredValue::new(RunSettings::default().episodes),
            last_id: StoredValue::default(),
        }
    }

    fn next_id(self) -> u32 {
        self.last_id.update_value(|id| *id += 1);
        self.last_id.get_value()
    }

    pub fn policy(self, id: u32) -> Option<Policy> {
        self.policies.read_untracked().iter().find(|policy| policy.id == id).cloned()
    }

    pub fn selected_policies(self) -> Vec<Policy> {
        self.policies.read_untracked().iter().filter(|policy| policy.selected).cloned().collect()
    }

    pub fn edit(self, id: u32, change: impl FnOnce(&mut Policy)) {
        self.policies
            .update(|policies| policies.iter_mut().find(|policy| policy.id == id).map_or((), change));
    }

    pub fn is_empty(self) -> bool {
        self.is_empty_of_sources() && self.shared_curves.read().is_none()
    }

    fn is_empty_of_sources(self) -> bool {
        self.policies.read().is_empty()
            && self.rollouts.read().is_empty()
            && self.logs.read().is_empty()
            && self.waiting.read().is_empty()
            && self.shared.read().is_empty()
    }

    /// The first place in the palette that no source has.
    fn free_colour(self) -> usize {
        let (policies, rollouts, logs) =
            (self.policies.read_untracked(), self.rollouts.read_untracked(), self.logs.read_untracked());
        let policies = policies.iter().map(|policy| policy.colour);
        let taken: HashSet<_> = policies
            .chain(rollouts.iter().map(|rollout| rollout.colour))
            .chain(logs.iter().map(|log| log.colour))
            .chain(self.shared.read_untracked().iter().map(|shared| shared.source.colour))
            .collect();
        (0..).find(|colour| !taken.contains(colour)).unwrap_or_default()
    }

    pub fn set_selected(self, ids: &[u32], selected: bool) {
        self.select_by(|id, was| if ids.contains(&id) { selected } else { was });
    }

    /// The spare checkpoints of an earlier suite are no part of the next.
    fn select_only(self, ids: &[u32]) {
        self.policies.write().iter_mut().for_each(|policy| policy.is_spare = false);
        self.select_by(|id, _| ids.contains(&id));
    }

    fn select_by(self, choose: impl Fn(u32, bool) -> bool) {
        self.policies.write().iter_mut().for_each(|policy| {
            policy.selected = choose(policy.id, policy.selected);
            policy.is_spare &= !policy.selected;
        });
        self.rollouts
            .write()
            .iter_mut()
            .for_each(|rollout| rollout.selected = choose(rollout.id, rollout.selected));
        self.shared
            .write()
            .iter_mut()
            .for_each(|shared| shared.source.selected = choose(shared.id, shared.source.selected));
        self.logs.write().iter_mut().for_each(|log| log.selected = choose(log.id, log.selected));
        self.waiting
            .write()
            .iter_mut()
            .for_each(|waiting| waiting.selected = choose(waiting.id, waiting.selected));
    }

    pub fn remove(self, id: u32) {
        self.rollouts.write().retain(|rollout| rollout.id != id);
        self.shared.write().retain(|shared| shared.id != id);
        self.logs.write().retain(|log| log.id != id);
        self.waiting.write().retain(|waiting| waiting.id != id);
        self.policies.update(|policies| policies.retain(|policy| policy.id != id));
        self.forget_runs(id);
    }

    fn forget_runs(self, source: u32) {
        self.runs.update(|runs| runs.retain(|run| run.source != source));
    }

    pub fn notify(self, notice: String) {
        self.notices.update(|notices| {
            notices.retain(|other| *other != notice);
            notices.push(notice);
        });
    }

    /// Shows a run's episodes, worst first, or just those whose return lies in a range.
    pub fn open_episodes(self, run: &Arc<RunResult>, returns: Option<(f64, f64)>) {
        self.order.set(RowOrder { returns, ..RowOrder::default() });
        self.playback.select(run, run.worst_episode(returns));
        self.tab.set(Tab::Episodes);
    }
}

/// `name`, or the first of `name (2)`, `name (3)`, … that is not taken.
fn unused_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name} ({number})"));
    std::iter::once(name.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}
