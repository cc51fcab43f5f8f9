//! The one list of sources, and the problems that concern none of them.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::Arc;

use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::suite::grouping::RunFacts;

use crate::{Log, Policy, Rollout, RunResult, Shared, Waiting, Workspace};

#[derive(Clone, Debug)]
pub struct Source<T = Content> {
    pub id: u32,
    pub name: String,
    /// A place in the palette.
    pub colour: usize,
    pub selected: bool,
    pub content: T,
    /// By method and run, where its method has several.
    pub label: Option<String>,
    /// Of its run.
    pub(crate) facts: Arc<RunFacts>,
    /// Some may be from before a correction; see [`Source::results`].
    pub(crate) all_results: Vec<Arc<RunResult>>,
}

impl<T> Deref for Source<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.content
    }
}

/// Content that is shared is copied before it is changed, so its address tells whether it is the same.
impl<T> PartialEq for Source<Arc<T>> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.content, &other.content)
            && (&self.name, self.colour, self.selected) == (&other.name, other.colour, other.selected)
            && self.label == other.label
    }
}

macro_rules! contents {
    ($($kind:ident $list:ident),+) => {
        #[derive(Clone, Debug)]
        pub enum Content {
            $($kind(Arc<$kind>)),+
        }

        impl Workspace {
            $(pub fn $list(&self) -> Vec<Source<Arc<$kind>>> {
                let own = |source: &Source| match &source.content {
                    Content::$kind(content) => Some(source.holding(content.clone())),
                    _ => None,
                };
                self.sources.read().iter().filter_map(own).collect()
            })+
        }
    };
}

contents!(Policy policies, Rollout rollouts, Log logs, Waiting waiting, Shared shared);

impl Source {
    pub(crate) fn holding<T>(&self, content: T) -> Source<T> {
        let Self { id, colour, selected, .. } = *self;
        Source {
            id,
            name: self.name.clone(),
            colour,
            selected,
            content,
            label: self.label.clone(),
            facts: self.facts.clone(),
            all_results: self.all_results.clone(),
        }
    }

    /// That of the policy, here or behind shared results.
    pub(crate) fn hash(&self) -> Option<&str> {
        match &self.content {
            Content::Policy(policy) => policy.hash.as_deref(),
            Content::Shared(shared) => shared.hash(),
            _ => None,
        }
    }

    /// Those that describe the source as it is now.
    pub fn results(&self) -> impl Iterator<Item = &Arc<RunResult>> {
        self.all_results.iter().filter(|result| self.is_described_by(result))
    }

    pub(crate) fn is_described_by(&self, result: &RunResult) -> bool {
        match (&self.content, &result.trial) {
            (Content::Policy(policy), Some(trial)) => trial.is_of(policy),
            _ => true,
        }
    }
}

pub(crate) fn ticked<T>(mut sources: Vec<Source<T>>) -> Vec<Source<T>> {
    sources.retain(|source| source.selected);
    sources
}

#[derive(Default)]
pub(crate) struct Problems {
    /// Of the files that were opened last and gave no source.
    pub unread: Vec<Problem>,
    /// Why the last action failed, and the revision of the settings at the time.
    pub refusals: (u64, Vec<Problem>),
}

/// More than this would bury the results; the rest join the skipped files.
const MOST_NOTICES: usize = 5;

impl Workspace {
    pub fn sources(&self) -> Vec<Source> {
        self.sources.get()
    }

    pub fn is_empty(&self) -> bool {
        self.sources.read().is_empty() && self.shared_curves.read().is_empty()
    }

    /// The results of the ticked sources: those of policies, then of rollouts, then those that were shared.
    pub fn shown_results(&self) -> Vec<Arc<RunResult>> {
        let rank = |source: &Source| match source.content {
            Content::Policy(_) => 0,
            Content::Rollout(_) => 1,
            _ => 2,
        };
        let sources = self.sources.read();
        let of_rank = |wanted| sources.iter().filter(move |source| source.selected && rank(source) == wanted);
        (0..3).flat_map(of_rank).flat_map(Source::results).cloned().collect()
    }

    pub(crate) fn with_source<T>(&self, id: u32, look: impl FnOnce(&Source) -> Option<T>) -> Option<T> {
        look(self.sources.read().iter().find(|source| source.id == id)?)
    }

    pub(crate) fn edit(&self, id: u32, change: impl FnOnce(&mut Source)) {
        if let Some(source) = self.sources.write().iter_mut().find(|source| source.id == id) {
            change(source);
        }
        self.stop_outdated_trial();
    }

    /// Without a colour, it gets a free one.
    pub(crate) fn add(&self, name: &str, colour: Option<usize>, content: Content) -> u32 {
        let colour = colour.unwrap_or_else(|| self.free_colour());
        let name = match content {
            Content::Log(_) | Content::Waiting(_) => name.into(),
            _ => {
                let sources = self.sources.read();
                let is_alike = |other: &&Source| {
                    std::mem::discriminant(&other.content) == std::mem::discriminant(&content)
                };
                unused_name(name, &|name| sources.iter().filter(is_alike).any(|other| other.name == name))
            }
        };
        self.push(name, colour, Arc::default(), content)
    }

    /// Under a name that is known to be free.
    pub(crate) fn push(&self, name: String, colour: usize, facts: Arc<RunFacts>, content: Content) -> u32 {
        let (id, label, all_results) = (self.next_id(), None, Vec::new());
        self.sources.write().push(Source {
            id,
            name,
            colour,
            selected: true,
            content,
            label,
            facts,
            all_results,
        });
        id
    }

    pub(crate) fn free_colour(&self) -> usize {
        let sources = self.sources.read();
        let drawn = sources.iter().filter(|source| !matches!(source.content, Content::Waiting(_)));
        let mut is_taken = vec![false; sources.len() + 1];
        drawn.for_each(|source| is_taken[source.colour.min(sources.len())] = true);
        is_taken[..sources.len()].iter().position(|is_taken| !is_taken).unwrap_or(sources.len())
    }

    pub fn set_selected(&self, ids: &[u32], selected: bool) {
        let ids: HashSet<_> = ids.iter().collect();
        self.select_by(&|source| ids.contains(&source.id).then_some((selected, false)));
    }

    /// The spare checkpoints of an earlier suite are no part of the next.
    pub(crate) fn select_only(&self, ids: &[u32]) {
        let ids: HashSet<_> = ids.iter().collect();
        self.select_by(&|source| Some((ids.contains(&source.id), false)));
    }

    /// `choose` tells whether a source is to be ticked, and whether a policy is to be spare.
    pub(crate) fn select_by(&self, choose: &dyn Fn(&Source) -> Option<(bool, bool)>) {
        for source in self.sources.write().iter_mut() {
            let Some((selected, is_spare)) = choose(source) else { continue };
            source.selected = selected;
            if let Content::Policy(policy) = &mut source.content
                && policy.is_spare != is_spare
            {
                Arc::make_mut(policy).is_spare = is_spare;
            }
        }
    }

    fn revision(&self) -> u64 {
        self.settings.revision() + self.view.revision()
    }

    /// Shows why an action failed, until the user changes a setting or starts something else.
    pub fn notify(&self, problem: Problem) {
        let now = self.revision();
        let (revision, refusals) = &mut self.problems.write().refusals;
        refusals.retain(|other| *revision == now && *other != problem);
        *revision = now;
        refusals.extend((problem.kind != ProblemKind::Cancelled).then_some(problem));
    }

    pub(crate) fn forget_refusals(&self) {
        self.problems.write().refusals.1.clear();
    }

    /// Shows why something could not be opened, until something else is.
    pub fn notify_unread(&self, problem: Problem) {
        self.problems.write().unread.push(problem);
    }

    pub fn dismiss(&self, problem: &Problem) {
        let Problems { unread, refusals: (_, refusals) } = &mut *self.problems.write();
        [unread, refusals].into_iter().for_each(|list| list.retain(|other| other != problem));
    }

    /// The files of the last opening that gave no source. Those of kind `Foreign` are mere bystanders.
    pub fn unread(&self) -> Vec<Problem> {
        self.problems.read().unread.clone()
    }

    /// The problems that deserve attention, and then the files that were merely skipped.
    pub fn notices(&self) -> (Vec<Problem>, Vec<Problem>) {
        let Problems { unread, refusals: (revision, refusals) } = &*self.problems.read();
        let (mut notices, mut skipped): (Vec<_>, Vec<_>) =
            unread.iter().cloned().partition(|problem| problem.kind != ProblemKind::Foreign);
        skipped.splice(..0, notices.split_off(notices.len().min(MOST_NOTICES)));
        notices.extend(refusals.iter().filter(|_| *revision == self.revision()).cloned());
        (notices, skipped)
    }
}

/// `name`, or the first of `name (2)`, `name (3)`, … that is not taken.
pub(crate) fn unused_name(name: &str, is_taken: &dyn Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name} ({number})"));
    std::iter::once(name.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}
