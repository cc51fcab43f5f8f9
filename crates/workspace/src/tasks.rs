//! The work in progress: what it is, how far it has come, and how it is stopped.

use std::cell::RefCell;
use std::sync::Arc;

use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::Progress;
use futures::future::{AbortHandle, LocalBoxFuture, abortable};

use crate::{Host, Result, Trial, Watched, Workspace};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Activity {
    pub policies: Arc<[String]>,
    pub environments: Arc<[String]>,
    /// Each policy on each environment is a cell. They are run policy by policy, and counted from 0.
    pub cell: usize,
    pub failed_cells: Arc<Vec<usize>>,
    pub device: String,
    pub progress: Progress,
    pub episodes: u32,
    /// Of this cell, from 0 to 1.
    pub share: f64,
    pub steps_per_second: f64,
}

impl Activity {
    pub fn cells(&self) -> usize {
        self.policies.len() * self.environments.len()
    }

    pub fn policy(&self) -> &str {
        &self.policies[self.cell / self.environments.len()]
    }
}

#[derive(Clone, PartialEq)]
pub(crate) enum Kind {
    Evaluation,
    /// The trial that an evaluation is at, with its source.
    Trial(u32, Box<Trial>),
    Study,
    Search,
    Opening,
    /// Work that a view asked for by itself, and that shows no progress.
    Quiet,
}

struct Task {
    id: u32,
    kind: Kind,
    handle: AbortHandle,
}

pub(crate) struct Tasks {
    running: Watched<Vec<Task>>,
    activities: RefCell<Vec<(Kind, Activity)>>,
}

impl Tasks {
    pub fn new(host: &dyn Host) -> Self {
        Self { running: Watched::new(host), activities: RefCell::default() }
    }
}

/// Takes a task off the list, even if its future is dropped.
struct Listed<'a>(&'a Workspace, u32);

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.stop(&|task| task.id == self.1);
    }
}

impl Workspace {
    /// Runs work that can be cancelled. An evaluation or a study takes the place of an earlier one.
    pub(crate) async fn task<T>(&self, kind: Kind, work: LocalBoxFuture<'_, Result<T>>) -> Result<T> {
        if matches!(kind, Kind::Evaluation | Kind::Study | Kind::Search) {
            self.stop(&|task| task.kind == kind);
        }
        let words = if kind == Kind::Opening { "Reading was stopped." } else { "The run was cancelled." };
        let ((work, handle), listed) = (abortable(work), Listed(self, self.next_id()));
        self.tasks.running.write().push(Task { id: listed.1, kind, handle });
        work.await.unwrap_or_else(|_| Err(Problem::new(ProblemKind::Cancelled, words)))
    }

    fn stop(&self, is_meant: &dyn Fn(&Task) -> bool) {
        if !self.tasks.running.write_quietly().iter().any(is_meant) {
            return;
        }
        let mut running = self.tasks.running.write();
        running.extract_if(.., |task| is_meant(task)).for_each(|task| task.handle.abort());
        self.tasks.activities.borrow_mut().retain(|(kind, _)| running.iter().any(|task| task.kind == *kind));
        drop(running);
        self.report_activity();
    }

    /// Stops the evaluation, the study and the search. What they have finished stays.
    pub fn cancel(&self) {
        self.stop(&|task| matches!(task.kind, Kind::Evaluation | Kind::Study | Kind::Search));
    }

    pub fn cancel_opening(&self) {
        self.stop(&|task| task.kind == Kind::Opening);
    }

    /// Nobody would see the result of a policy that has been corrected or removed.
    pub(crate) fn stop_outdated_trial(&self) {
        self.stop(&|task| match &task.kind {
            Kind::Trial(id, trial) => self.policy(*id).is_none_or(|policy| !trial.is_of(&policy)),
            _ => false,
        });
    }

    fn is_running(&self, kind: &Kind) -> bool {
        self.tasks.running.read().iter().any(|task| task.kind == *kind)
    }

    pub fn is_opening(&self) -> bool {
        self.is_running(&Kind::Opening)
    }

    pub fn is_evaluating(&self) -> bool {
        self.is_running(&Kind::Evaluation)
    }

    pub fn is_studying(&self) -> bool {
        self.is_running(&Kind::Study)
    }

    pub fn is_searching(&self) -> bool {
        self.is_running(&Kind::Search)
    }

    pub(crate) fn update_activity(&self, kind: &Kind, change: &dyn Fn(&mut Activity)) {
        self.tasks
            .activities
            .borrow_mut()
            .iter_mut()
            .filter(|(own, _)| own == kind)
            .for_each(|(_, own)| change(own));
        self.report_activity();
    }

    /// Announces a run of each of the named policies on each environment of the settings.
    pub(crate) fn begin_activity(&self, kind: Kind, policies: Vec<String>, environments: &[Option<String>]) {
        let label =
            |env: &Option<String>| episcope_envs::label(env.as_deref().unwrap_or("Each policy's own"));
        let environments = environments.iter().map(label).collect();
        if !policies.is_empty() {
            let activity = Activity { policies: policies.into(), environments, ..Activity::default() };
            self.tasks.activities.borrow_mut().push((kind, activity));
        }
    }

    fn report_activity(&self) {
        self.host.report(self.tasks.activities.borrow().first().map(|(_, activity)| activity));
    }
}
