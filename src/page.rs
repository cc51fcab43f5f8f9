//! The page's one workspace, with what only a screen needs: memos of its lists, and work in the background.

use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use episcope_saved::link::is_link;
use episcope_workspace::{Activity, File, Keeping, PolicyStatus, Result, RunResult, Source, Tab, Workspace};
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::host::Browser;
use crate::latest::latest;
use crate::on_demand::load_start;
use crate::playback::Playback;
use crate::viewing::Viewing;
use crate::work::Work;

pub type Log = Source<Arc<episcope_workspace::Log>>;
pub type Rollout = Source<Arc<episcope_workspace::Rollout>>;

/// Lets a burst of changes pass before they are stored.
const SETTLING_MILLISECONDS: u32 = 100;

thread_local! {
    static STATE: OnceCell<&'static State> = const { OnceCell::new() };
}

/// What the inspector shows. A method or a run is known by one of its sources, so that it can be renamed.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Source(u32),
    Run(u32),
    Method(u32),
}

pub struct State {
    workspace: Workspace,
    pub statuses: Memo<Vec<PolicyStatus>>,
    pub methods: Memo<Vec<episcope_workspace::Method>>,
    pub shown_runs: Memo<Vec<Arc<RunResult>>>,
    pub tab: Memo<Tab>,
    pub activity: RwSignal<Option<Activity>>,
    /// The download in progress, in words.
    pub downloading: RwSignal<Option<String>>,
    /// How many things are being fetched or opened.
    pub waits: RwSignal<u32>,
    pub inspected: RwSignal<Option<Subject>>,
    pub viewing: Viewing,
    pub playback: Playback,
}

impl Deref for State {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

/// Stands for the state, and can be moved into any closure. Whatever is read through it is tracked.
#[derive(Clone, Copy)]
pub struct Page;

impl Deref for Page {
    type Target = State;

    fn deref(&self) -> &State {
        STATE.with(|state| *state.get().expect("the app makes it first"))
    }
}

impl Page {
    pub fn install() -> Self {
        let activity = RwSignal::default();
        let state = State {
            workspace: Workspace::new(Rc::new(Browser { activity })),
            statuses: Memo::new(|_| Self.statuses()),
            methods: Memo::new(|_| Self.methods()),
            shown_runs: Memo::new(|_| Self.shown_results()),
            tab: Memo::new(|_| Self.tab()),
            activity,
            downloading: RwSignal::default(),
            waits: RwSignal::default(),
            inspected: RwSignal::default(),
            viewing: Viewing::new(),
            playback: Playback::new(),
        };
        let stillness = gloo::utils::window().match_media("(prefers-reduced-motion: reduce)").ok().flatten();
        state.player.autoplay.set(!stillness.is_some_and(|query| query.matches()));
        STATE.with(|cell| cell.set(Box::leak(Box::new(state))).ok());
        latest(|| {
            let is_due = Self.policy_to_refresh().is_some();
            async move {
                Self.report(is_due.then(|| Work::Refresh.done())?.await);
                Some(())
            }
        });
        Self.keep_each_change();
        Self
    }

    pub fn is_installed() -> bool {
        STATE.with(|state| state.get().is_some())
    }

    /// Opens the link in the address, or else the stored workspace.
    pub async fn start(self) {
        let fragment = gloo::utils::window().location().hash().unwrap_or_default();
        if !is_link(&fragment) && crate::hosted::requested().is_empty() {
            return match load_start().await {
                Ok(start) => (start.resume)().await,
                Err(problem) => self.keeping.set(Keeping::Suspended(problem.sentence())),
            };
        }
        if is_link(&fragment) {
            let opened = async {
                match self.open_plain_link(&fragment).await? {
                    true => Ok(()),
                    false => (load_start().await?.open_link)(&fragment).await,
                }
            };
            opened.await.unwrap_or_else(|problem| self.notify_unread(problem));
        }
        self.keeping.set(Keeping::Visiting);
    }

    fn keep_each_change(self) {
        let is_on = Memo::new(move |_| self.is_kept() && !self.is_opening());
        latest(move || {
            let (revision, is_due) = (self.kept_revision(), is_on.get());
            if is_due {
                self.keeping.set(Keeping::Saving);
            }
            async move {
                TimeoutFuture::new(SETTLING_MILLISECONDS).await;
                let kept = (is_due && revision == self.kept_revision()).then(|| Work::Keep.done())?.await;
                kept.unwrap_or_else(|problem| self.keeping.set(Keeping::Failed(problem)));
                Some(())
            }
        });
    }

    /// Does something in the background, and shows any failure.
    pub fn attempt(self, work: impl Future<Output = Result<()>> + 'static) {
        spawn_local(async move { self.report(work.await) });
    }

    /// Shows the loading sign for as long as it takes.
    pub async fn wait_for<T>(self, work: impl Future<Output = T>) -> T {
        *self.waits.write() += 1;
        let outcome = work.await;
        *self.waits.write() -= 1;
        outcome
    }

    pub fn report(self, outcome: Result<()>) {
        outcome.unwrap_or_else(|problem| self.notify(problem));
    }

    /// The failures of single policies are shown beside them.
    pub fn run_in_background(self) {
        self.attempt(Work::Evaluate.done());
    }

    /// Opens files that are still being listed or downloaded.
    pub fn open_in_background(
        self,
        files: impl Future<Output = Result<Vec<File>>> + 'static,
        prepare: fn(Self),
    ) {
        spawn_local(self.wait_for(async move {
            let opened = match files.await {
                Ok(files) if !files.is_empty() => Work::Open(files, prepare).done().await,
                outcome => outcome.map(drop),
            };
            opened.unwrap_or_else(|problem| self.notify_unread(problem));
        }));
    }
}

/// This page's address, without a fragment.
pub fn site() -> String {
    let location = gloo::utils::window().location();
    location.origin().unwrap_or_default() + &location.pathname().unwrap_or_default()
}
