//! Keeping the workspace in the host's storage, without ever overwriting what another workspace has put there.

use episcope_core::problem::Problem;
use episcope_saved::envelope::{HEADER_BYTES, unseal_snapshot};
use episcope_saved::{Snapshot, Source, StoredResult};

use crate::save::{Purpose, seal};
use crate::{Result, Workspace};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Keeping {
    #[default]
    Starting,
    /// It was opened by a link, so the stored workspace is left alone.
    Visiting,
    Saving,
    /// With the sources that could not be, and why.
    Kept(Vec<Problem>),
    /// The last attempt failed; the next change tries again.
    Failed(Problem),
    /// What is stored could not be read or is another tab's work, and must not be overwritten.
    Suspended(String),
}

/// What this workspace knows to be stored. It may replace that, and nothing else.
#[derive(Default)]
pub(crate) struct KnownStore {
    /// Those of the snapshots that it has read or written last. A write may be under way.
    headers: Vec<Vec<u8>>,
    work: Vec<u8>,
    is_to_be_replaced: bool,
}

/// Another tab that only looks at the same sources and results has done no work that could be lost.
fn work_in(snapshot: &Snapshot) -> Vec<u8> {
    let result = |result: &StoredResult| StoredResult {
        env: result.env.clone(),
        job: result.job,
        retest: result.retest,
        scoring: result.scoring.clone(),
        ..StoredResult::default()
    };
    let source = |source: &Source| Source {
        corrections: source.corrections_to_repeat(),
        runs: source.runs.iter().map(result).collect(),
        ..Source::new(&source.name, 0, false, source.content.clone())
    };
    let sources = snapshot.sources.iter().map(source).collect();
    seal(&Snapshot { sources, environments: snapshot.environments.clone(), ..Snapshot::default() })
        .unwrap_or_default()
}

impl KnownStore {
    fn note(&mut self, sealed: &[u8]) {
        const MOST_HEADERS: usize = 16;
        self.headers.insert(0, sealed[..HEADER_BYTES].to_vec());
        self.headers.truncate(MOST_HEADERS);
    }

    fn knows(&self, stored: &[u8]) -> bool {
        self.is_to_be_replaced
            || self.headers.iter().any(|header| stored.starts_with(header))
            || unseal_snapshot(stored).is_ok_and(|snapshot| work_in(&snapshot) == self.work)
    }
}

impl Workspace {
    /// Opens what is stored.
    pub async fn resume(&self) {
        let suspended = |why: Problem| {
            Keeping::Suspended(format!("The stored workspace is left as it is, because {why}."))
        };
        self.keeping.set(self.restore_stored().await.map_or_else(suspended, |()| Keeping::Kept(Vec::new())));
    }

    async fn restore_stored(&self) -> Result<()> {
        let blocked = |why: Problem| why.worded(|why| format!("this browser's storage is blocked ({why})"));
        let Some(bytes) = self.host.stored().await.map_err(blocked)? else { return Ok(()) };
        let snapshot = unseal_snapshot(&bytes).map_err(Problem::invalid)?;
        self.store.borrow_mut().note(&bytes);
        self.store.borrow_mut().work = work_in(&snapshot);
        let files = self.host.stored_files(&snapshot.bundles).await?;
        if self.restore(snapshot, files, false).await.1 {
            Ok(())
        } else {
            Err("part of it could not be opened".into())
        }
    }

    /// Changes whenever something does that is kept. The step does not count, since it changes with every frame.
    pub fn kept_revision(&self) -> u64 {
        let player = &self.player;
        [
            self.sources.revision(),
            self.settings.revision(),
            self.view.revision(),
            self.environments.revision(),
            self.searches.revision(),
        ]
        .into_iter()
        .chain([self.shared_curves.revision(), player.wanted.revision(), player.pinned.revision()])
        .sum()
    }

    pub fn is_kept(&self) -> bool {
        matches!(*self.keeping.read(), Keeping::Saving | Keeping::Kept(_) | Keeping::Failed(_))
    }

    /// Stores the workspace as it is now, unless that is suspended.
    pub async fn keep(&self) {
        let revision = self.kept_revision();
        if self.is_kept() {
            let outcome = self.write_store().await.unwrap_or_else(Keeping::Failed);
            // With a later change waiting, it would be too early to say "kept".
            if revision == self.kept_revision() {
                self.keeping.set(outcome);
            }
        }
    }

    async fn write_store(&self) -> Result<Keeping> {
        let is_empty = self.is_empty();
        let draft = self.draft(Purpose::Storage, &|_| ()).await?;
        let sealed = (!is_empty).then(|| seal(&draft.snapshot)).transpose()?;
        sealed.iter().for_each(|sealed| self.store.borrow_mut().note(sealed));
        let keys = draft.snapshot.bundles.iter().map(|bundle| bundle.key.clone());
        if self
            .host
            .store(sealed, keys.zip(draft.bundles).collect(), &|stored| self.store.borrow().knows(stored))
            .await?
        {
            let mut known = self.store.borrow_mut();
            (known.work, known.is_to_be_replaced) = (work_in(&draft.snapshot), false);
        } else if !is_empty || !self.store.borrow().headers.is_empty() {
            let why = "Another tab has changed the stored workspace, so this one is not kept. Reload to see that one.";
            return Ok(Keeping::Suspended(why.into()));
        }
        Ok(Keeping::Kept(draft.left_out))
    }

    /// Keeps this workspace in the place of whatever is stored.
    pub fn replace_stored(&self) {
        self.store.borrow_mut().is_to_be_replaced = true;
        self.keeping.set(Keeping::Saving);
    }
}
