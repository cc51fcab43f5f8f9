//! The workspace: what is loaded, the settings, the results and the selection. Views read its signals and
//! change it through its methods, as the page API does.

mod evaluate;
mod open;
mod playback;
mod policy;
mod run;

use std::sync::Arc;

use episcope_core::episode::RowOrder;
use episcope_core::request::RunSettings;
use futures::future::AbortHandle;
use leptos::prelude::*;

pub use evaluate::{Activity, Outcome};
pub use playback::{Playback, Replay, Selection};
pub use policy::Policy;
pub use run::Run;

use crate::files::Dropped;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Results,
    Episodes,
}

#[derive(Clone, Copy)]
pub struct Workspace {
    pub policies: RwSignal<Vec<Policy>>,
    pub settings: RwSignal<RunSettings>,
    /// CPU workers, if not one for each core.
    pub workers: RwSignal<Option<usize>>,
    runs: RwSignal<Vec<Arc<Run>>>,
    /// The runs of the selected sources.
    pub shown_runs: Memo<Vec<Arc<Run>>>,
    pub activity: RwSignal<Option<Activity>>,
    /// How many sets of files are being read.
    pub opening: RwSignal<u32>,
    /// Problems that concern no source.
    pub notices: RwSignal<Vec<String>>,
    pub tab: RwSignal<Tab>,
    pub order: RwSignal<RowOrder>,
    pub playback: Playback,
    /// Statistics files seen so far, which the page API can name.
    statistics: StoredValue<Vec<Dropped>>,
    running: StoredValue<Option<(u32, AbortHandle)>>,
    last_id: StoredValue<u32>,
}

impl Workspace {
    pub fn new() -> Self {
        let (policies, runs) = (RwSignal::new(Vec::<Policy>::new()), RwSignal::new(Vec::<Arc<Run>>::new()));
        let shown_runs = Memo::new(move |_| {
            let (policies, runs) = (policies.read(), runs.read());
            let of = |policy: &Policy| {
                runs.iter().filter(|run| run.source == policy.id).cloned().collect::<Vec<_>>()
            };
            policies.iter().filter(|policy| policy.selected).flat_map(of).collect()
        });
        Self {
            policies,
            settings: RwSignal::default(),
            workers: RwSignal::default(),
            runs,
            shown_runs,
            activity: RwSignal::default(),
            opening: RwSignal::default(),
            notices: RwSignal::default(),
            tab: RwSignal::new(Tab::Results),
            order: RwSignal::default(),
            playback: Playback::new(shown_runs),
            statistics: StoredValue::default(),
            running: StoredValue::new(None),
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

    pub fn remove(self, id: u32) {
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
    pub fn open_episodes(self, run: &Arc<Run>, returns: Option<(f64, f64)>) {
        self.order.set(RowOrder { returns, ..RowOrder::default() });
        self.playback.select(run, run.worst_episode(returns));
        self.tab.set(Tab::Episodes);
    }
}
