//! Removing sources, and taking that back.

use episcope_core::request::RunSettings;
use episcope_core::setting::SettingValues;
use episcope_core::text::counted;
use episcope_saved::Curves;

use crate::source::unused_name;
use crate::{Content, Keeping, Source, Workspace};

const MOST_UNDONE: usize = 20;

pub(crate) struct Removal {
    words: String,
    /// Each with its position.
    sources: Vec<(usize, Source)>,
    /// What went besides, if all was cleared.
    rest: Option<(RunSettings, SettingValues, Vec<String>, Vec<Curves>)>,
}

impl Workspace {
    pub(crate) fn discard(&self, ids: &[u32]) -> Vec<(usize, Source)> {
        if ids.is_empty() {
            return Vec::new();
        }
        let ids: std::collections::HashSet<_> = ids.iter().collect();
        let all = std::mem::take(&mut *self.sources.write());
        let (gone, kept): (_, Vec<_>) =
            all.into_iter().enumerate().partition(|(_, source)| ids.contains(&source.id));
        self.sources.set(kept.into_iter().map(|(_, source)| source).collect());
        self.stop_outdated_trial();
        gone
    }

    fn remember(&self, removal: Removal) {
        let mut removals = self.removals.write();
        removals.insert(0, removal);
        removals.truncate(MOST_UNDONE);
    }

    pub fn remove(&self, ids: &[u32]) {
        let sources = self.discard(ids);
        self.relabel();
        let words = match &sources[..] {
            [] => return,
            [(_, only)] => format!("Removed {}.", only.name),
            several => format!("Removed {}.", counted(several.len(), "source")),
        };
        self.remember(Removal { words, sources, rest: None });
    }

    /// Empties the workspace, and with it what is stored.
    pub fn clear(&self) {
        use std::mem::take;
        self.cancel();
        self.cancel_opening();
        let sources = self.discard(&self.sources().iter().map(|source| source.id).collect::<Vec<_>>());
        let rest = (
            take(&mut *self.settings.write()),
            take(&mut *self.view.write()),
            take(&mut *self.environments.write()),
            take(&mut *self.shared_curves.write()),
        );
        self.suggested_episodes.set(RunSettings::default().episodes);
        self.problems.set(Default::default());
        self.remember(Removal { words: "Cleared everything.".into(), sources, rest: Some(rest) });
        if matches!(self.keeping.get(), Keeping::Kept(_)) {
            self.keeping.set(Keeping::Saving);
        }
    }

    /// What [`Self::undo`] would take back.
    pub fn last_removal(&self) -> Option<String> {
        Some(self.removals.read().first()?.words.clone())
    }

    pub fn forget_removals(&self) {
        self.removals.write().clear();
    }

    /// What has been opened since stays.
    pub fn undo(&self) {
        if self.last_removal().is_none() {
            return;
        }
        let Removal { sources, rest, .. } = self.removals.write().remove(0);
        if let Some((settings, view, environments, curves)) = rest {
            self.settings.set(settings);
            self.view.set(view);
            environments.into_iter().for_each(|id| crate::push_new(&mut self.environments.write(), id));
            if self.shared_curves.read().is_empty() {
                self.shared_curves.set(curves);
            }
        }
        let sources: Vec<_> = sources.into_iter().filter(|(_, source)| !self.has_twin(source)).collect();
        let mut all = self.sources.write();
        for (position, mut source) in sources {
            if !matches!(source.content, Content::Log(_) | Content::Waiting(_)) {
                source.name = unused_name(&source.name, &|name| all.iter().any(|other| other.name == name));
            }
            let position = position.min(all.len());
            all.insert(position, source);
        }
        drop(all);
        self.relabel();
    }
}
