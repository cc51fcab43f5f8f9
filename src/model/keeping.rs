//! What the page starts with, and keeping the workspace in the browser from then on.

use episcope_saved::Snapshot;
use episcope_saved::envelope::{HEADER_BYTES, WORKSPACE, seal, unseal_snapshot};
use episcope_saved::link::is_link;
use gloo::timers::future::TimeoutFuture;
use js_sys::Uint8Array;
use leptos::prelude::*;

use super::{Purpose, Workspace};
use crate::latest::latest;
use crate::storage;

/// Lets a burst of changes pass.
const SETTLING_MILLISECONDS: u32 = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Keeping {
    Starting,
    /// The page was opened by a link, so the stored workspace is left alone.
    Visiting,
    Saving,
    /// With the sources that were too large.
    Kept(Vec<String>),
    /// The last attempt failed; the next change tries again.
    Failed(String),
    /// What is stored could not be read or is another tab's work, and must not be overwritten.
    Suspended(String),
}

/// What this tab knows to be stored. It may replace that, and nothing else.
#[derive(Clone, Default)]
pub struct KnownStore {
    /// Those of the snapshots that it has read or written last. A write may be under way.
    headers: Vec<Vec<u8>>,
    /// Another tab that only looks at the same sources and results has done no work that could be lost.
    work: Vec<u8>,
    is_to_be_replaced: bool,
}

impl KnownStore {
    fn work_in(snapshot: &Snapshot) -> Vec<u8> {
        let sources = snapshot.sources.iter().map(|source| {
            let runs: Vec<_> = source.runs.iter().map(|run| (&run.env, run.job, &run.scoring)).collect();
            (&source.name, &source.content, runs)
        });
        postcard::to_stdvec(&sources.collect::<Vec<_>>()).unwrap_or_default()
    }

    fn note(&mut self, sealed: &[u8]) {
        const MOST_HEADERS: usize = 16;
        self.headers.insert(0, sealed[..HEADER_BYTES].to_vec());
        self.headers.truncate(MOST_HEADERS);
    }

    fn knows(&self, stored: &Uint8Array) -> bool {
        self.is_to_be_replaced
            || self.headers.contains(&stored.slice(0, HEADER_BYTES as u32).to_vec())
            || unseal_snapshot(&stored.to_vec()).is_ok_and(|snapshot| Self::work_in(&snapshot) == self.work)
    }
}

impl Workspace {
    /// Opens the link in the address, or else the stored workspace.
    pub async fn start(self) {
        let fragment = gloo::utils::window().location().hash().unwrap_or_default();
        if !is_link(&fragment) && crate::hosted::requested().is_empty() {
            return self.keeping.set(self.restore_stored().await);
        }
        self.keeping.set(Keeping::Visiting);
        if is_link(&fragment) {
            self.open_link(&fragment).await.unwrap_or_else(|error| self.notify(error));
        }
    }

    async fn restore_stored(self) -> Keeping {
        let suspended =
            |why: &str| Keeping::Suspended(format!("The stored workspace is left as it is, because {why}."));
        let snapshot = match storage::read_snapshot().await {
            Ok(Some(bytes)) => unseal_snapshot(&bytes).inspect(|snapshot| {
                let mut known = self.known_store.write_value();
                known.note(&bytes);
                known.work = KnownStore::work_in(snapshot);
            }),
            Ok(None) => return Keeping::Kept(Vec::new()),
            Err(error) => return suspended(&format!("this browser's storage is blocked ({error})")),
        };
        let snapshot = match snapshot {
            Ok(snapshot) => snapshot,
            Err(error) => return suspended(&error.to_string()),
        };
        match storage::read_bundles(&snapshot.bundles).await {
            Ok(files) if self.restore(snapshot, files.clone(), false).await => Keeping::Kept(Vec::new()),
            Ok(_) => suspended("part of it could not be opened"),
            Err(error) => suspended(&error),
        }
    }

    /// Stores the workspace after each change.
    pub fn keep(self) {
        let is_on = Memo::new(move |_| {
            matches!(*self.keeping.read(), Keeping::Saving | Keeping::Kept(_) | Keeping::Failed(_))
        });
        let changes = StoredValue::new(0u64);
        latest(move || {
            *changes.write_value() += 1;
            let change = changes.get_value();
            let is_due = is_on.get() && !self.is_opening();
            self.track_what_is_kept();
            if is_due {
                self.keeping.set(Keeping::Saving);
            }
            async move {
                TimeoutFuture::new(SETTLING_MILLISECONDS).await;
                if is_due && is_on.get_untracked() && change == changes.get_value() {
                    let outcome = self.store().await.unwrap_or_else(Keeping::Failed);
                    // With a later change waiting, it would be too early to say "kept".
                    if change == changes.get_value() {
                        self.keeping.set(outcome);
                    }
                }
                Some(())
            }
        });
    }

    fn track_what_is_kept(self) {
        let signals: [&dyn Track; 9] = [
            &self.policies,
            &self.rollouts,
            &self.logs,
            &self.waiting,
            &self.shared,
            &self.shared_curves,
            &self.runs,
            &self.settings,
            &self.playback.selection,
        ];
        signals.into_iter().for_each(Track::track);
        self.view_options();
    }

    async fn store(self) -> Result<Keeping, String> {
        let draft = self.draft(Purpose::Browser).await?;
        let sealed = (!untrack(|| self.is_empty())).then(|| seal(WORKSPACE, &draft.snapshot));
        let sealed = sealed.transpose().map_err(|error| error.to_string())?;
        let keys = draft.snapshot.bundles.iter().map(|bundle| bundle.key.clone());
        sealed.iter().for_each(|sealed| self.known_store.write_value().note(sealed));
        let (work, is_empty) = (KnownStore::work_in(&draft.snapshot), sealed.is_none());
        let is_known = |stored: &Uint8Array| self.known_store.read_value().knows(stored);
        if storage::write(sealed, keys.zip(draft.bundles).collect(), &is_known).await? {
            self.known_store.update_value(|known| (known.work, known.is_to_be_replaced) = (work, false));
        } else if !is_empty || !self.known_store.read_value().headers.is_empty() {
            return Ok(Keeping::Suspended("Another tab has changed the stored workspace, so this one is not kept. Reload to see that one.".into()));
        }
        Ok(Keeping::Kept(draft.left_out))
    }

    /// Keeps this workspace in the place of whatever is stored.
    pub fn replace_stored(self) {
        self.known_store.write_value().is_to_be_replaced = true;
        self.keeping.set(Keeping::Saving);
    }

    /// Empties the page, and with it what is stored.
    pub fn clear(self) {
        self.cancel();
        self.policies.set(Vec::new());
        self.rollouts.set(Vec::new());
        self.logs.set(Vec::new());
        self.waiting.set(Vec::new());
        self.shared.set(Vec::new());
        self.shared_curves.set(None);
        self.runs.set(Vec::new());
        self.skipped.set(Vec::new());
        self.keeping.set(Keeping::Saving);
    }
}
