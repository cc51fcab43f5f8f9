//! The one selection of result, episode and step that links the views.

use std::cell::Cell;
use std::sync::Arc;

use episcope_core::episode::RowOrder;
use episcope_core::findings::Filter;

use crate::{Host, Result, RunResult, Tab, Watched, Workspace};

const MOST_PINNED: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub run: Arc<RunResult>,
    pub episode: u32,
}

/// The episodes of a result to which its list is narrowed.
#[derive(Clone, Debug, PartialEq)]
pub struct Subset {
    result: u32,
    pub label: String,
    /// In rising order.
    pub episodes: Arc<[u32]>,
}

pub struct Player {
    /// The result and episode asked for; [`Workspace::selection`] falls back from it to what is shown.
    pub(crate) wanted: Watched<Option<(u32, u32)>>,
    /// An episode that belongs to no run, such as a pixel of a map.
    pub(crate) guest: Watched<Option<Arc<RunResult>>>,
    pub(crate) pinned: Watched<Vec<Selection>>,
    subset: Watched<Option<Subset>>,
    /// It may lie beyond the end of the episode.
    pub step: Watched<usize>,
    pub playing: Watched<bool>,
    /// Whether an episode starts to play when it is selected.
    pub autoplay: Cell<bool>,
}

impl Player {
    pub(crate) fn new(host: &dyn Host) -> Self {
        Self {
            wanted: Watched::new(host),
            guest: Watched::new(host),
            pinned: Watched::new(host),
            subset: Watched::new(host),
            step: Watched::new(host),
            playing: Watched::new(host),
            autoplay: Cell::default(),
        }
    }
}

impl Workspace {
    /// Whether its source is ticked, and still as it was when this was played.
    fn holds(&self, result: &Arc<RunResult>) -> bool {
        let is_guest = result.trial.is_some() && result.job().is_none();
        let holds = self.with_source(result.source, |source| {
            Some(
                source.selected
                    && source.is_described_by(result)
                    && (is_guest || source.all_results.contains(result)),
            )
        });
        holds.unwrap_or(false)
    }

    pub fn guest(&self) -> Option<Arc<RunResult>> {
        self.player.guest.get().filter(|guest| self.holds(guest))
    }

    /// Those whose episodes can be selected.
    pub fn listed_results(&self) -> Vec<Arc<RunResult>> {
        self.shown_results().into_iter().chain(self.guest()).collect()
    }

    pub fn selection(&self) -> Option<Selection> {
        let results = self.listed_results();
        let chosen = self
            .player
            .wanted
            .get()
            .and_then(|(id, episode)| Some((results.iter().find(|result| result.id == id)?, episode)));
        let (run, episode) =
            chosen.or_else(|| results.first().map(|first| (first, first.worst_episode(None))))?;
        Some(Selection { run: run.clone(), episode })
    }

    pub fn select(&self, result: &RunResult, episode: u32) {
        self.go_to(result, episode, 0);
        let is_playing = self.player.playing.get() || self.player.autoplay.get();
        self.player.playing.set(is_playing);
    }

    pub fn go_to(&self, result: &RunResult, episode: u32, step: usize) {
        self.player.wanted.set(Some((result.id, episode)));
        self.player.step.set(step);
    }

    /// Goes to a step of the episode with this seed or number, without playing.
    pub fn show(&self, result: &RunResult, number: u64, step: usize) -> Result<()> {
        let count = if result.job().is_some() { u32::MAX } else { result.table().len() as u32 };
        let episode = number.checked_sub(result.number(0)).filter(|episode| *episode < count.into());
        let episode = episode.ok_or_else(|| {
            format!("{} has no such episode; its first is {}.", result.name, result.label(0))
        })?;
        self.player.playing.set(false);
        self.go_to(result, episode as u32, step);
        Ok(())
    }

    /// Shows a result's episodes, worst first, or just those whose return lies in a range.
    pub fn open_episodes(&self, result: &RunResult, returns: Option<(f64, f64)>) {
        self.open_filtered(
            result,
            &returns.map(|(low, high)| Filter::of_returns(low, high)).unwrap_or_default(),
        );
    }

    /// Shows just some of a result's episodes, worst first.
    pub fn open_filtered(&self, result: &RunResult, filter: &Filter) {
        let (episodes, returns) = (result.episodes_in(filter), &result.table().returns);
        let worst = episodes.iter().min_by(|&&a, &&b| returns[a as usize].total_cmp(&returns[b as usize]));
        self.select(result, worst.copied().unwrap_or(0));
        let subset = || Subset { result: result.id, label: filter.label.clone(), episodes: episodes.into() };
        self.player.subset.set((!filter.label.is_empty()).then(subset));
        self.order.set(RowOrder::default());
        self.set_tab(Tab::Episodes);
    }

    pub fn subset(&self, result: &RunResult) -> Option<Subset> {
        self.player.subset.get().filter(|subset| subset.result == result.id)
    }

    pub fn list_all_episodes(&self) {
        self.player.subset.set(None);
    }

    /// Plays one seed of two results side by side.
    pub fn compare_episodes(&self, results: [Arc<RunResult>; 2], seed: u64) {
        let [first, second] = results.map(|run| Selection { episode: (seed - run.number(0)) as u32, run });
        self.player.pinned.set(vec![first]);
        self.list_all_episodes();
        self.select(&second.run, second.episode);
        self.set_tab(Tab::Episodes);
    }

    /// The episodes that stay beside the selected one.
    pub fn pinned(&self) -> Vec<Selection> {
        let is_selected =
            |guest: &Arc<RunResult>| self.player.wanted.get().is_some_and(|(id, _)| id == guest.id);
        if let Some(twin) = self.guest().filter(is_selected).and_then(|guest| guest.twin.clone()) {
            return vec![Selection { run: twin, episode: 0 }];
        }
        self.player
            .pinned
            .read()
            .iter()
            .filter(|pinned| self.holds(&pinned.run))
            .take(MOST_PINNED)
            .cloned()
            .collect()
    }

    pub fn can_pin(&self) -> bool {
        self.pinned().len() < MOST_PINNED
    }

    pub fn toggle_pin(&self, selection: &Selection) {
        let mut pinned = self.pinned();
        match pinned.iter().position(|other| other == selection) {
            Some(position) => drop(pinned.remove(position)),
            None => pinned.push(selection.clone()),
        }
        self.player.pinned.set(pinned);
    }
}
