//! Fits the methods and runs that were just opened into the tree that is there.
//!
//! A name alone pools nothing: a method goes on only where the new runs are its own, or plainly more of its seeds.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use episcope_core::log::RunInfo;
use episcope_core::protocol::Discovery;
use episcope_core::suite::CheckpointId;
use episcope_core::suite::grouping::{GroupedRun, Grouping, RunFacts, UNNAMED, WITHHELD};
use episcope_saved as saved;

use crate::source::unused_name;
use crate::{Content, Dataset, Method, Run, Workspace};

/// Where a run that was opened goes.
#[derive(Clone)]
pub(crate) struct Branch {
    pub method: String,
    pub run: String,
    pub colour: usize,
    pub facts: Arc<RunFacts>,
}

/// A checkpoint that was opened again: where it came in, and where it has been all along.
pub(crate) struct Return {
    pub from: CheckpointId,
    pub to: CheckpointId,
    pub colour: usize,
}

/// Names and colours that nothing in the workspace has yet.
pub(crate) struct Unused {
    methods: HashSet<String>,
    runs: HashSet<String>,
    colours: HashSet<usize>,
    next_colour: usize,
}

pub(crate) fn take(taken: &mut HashSet<String>, name: &str) -> String {
    let name = unused_name(name, &|name| taken.contains(name));
    taken.insert(name.clone());
    name
}

impl Unused {
    pub fn method(&mut self, name: &str) -> String {
        take(&mut self.methods, name)
    }

    pub fn run(&mut self, name: &str) -> String {
        take(&mut self.runs, name)
    }

    pub fn reserve(&mut self, colour: usize) {
        self.colours.insert(colour);
    }

    pub fn colour(&mut self) -> usize {
        while !self.colours.insert(self.next_colour) {
            self.next_colour += 1;
        }
        self.next_colour
    }
}

/// Keeps the methods and runs of a link or a workspace file apart from namesakes that are here already.
pub(crate) struct Renaming {
    unused: Unused,
    methods: HashMap<String, String>,
    runs: HashMap<String, String>,
    /// Logs that state no run are each one, even if they are namesakes.
    lone_logs: HashSet<String>,
}

impl Renaming {
    fn rename(&mut self, method: &mut String, run: &mut String) {
        method.clone_from(self.methods.entry(method.clone()).or_insert_with(|| self.unused.method(method)));
        run.clone_from(self.runs.entry(run.clone()).or_insert_with(|| self.unused.run(run)));
    }

    pub fn apply(&mut self, source: &mut saved::Source) {
        let (mut place, mut run) = (source.place(), source.run_of_log().to_owned());
        match &mut source.content {
            saved::Content::Policy { .. } | saved::Content::PolicyFiles(_) => {
                self.rename(&mut place.method, &mut place.run);
                source.set_place(&place);
            }
            saved::Content::Log { group, .. } => {
                if run == source.name {
                    run = take(&mut self.lone_logs, &run);
                }
                self.rename(group, &mut run);
                source.set_run_of_log(&run);
            }
            saved::Content::Rollout { .. } | saved::Content::Scores(_) => {}
        }
    }
}

/// A run that was opened, and what it brings.
struct Newcomer<'a> {
    run: &'a GroupedRun,
    has_checkpoints: bool,
    has_logs: bool,
    /// One of its files that is here already.
    twin: Option<u32>,
}

/// Whether runs of the method's name are more of its seeds, or the logs or checkpoints that it lacks.
fn goes_on(method: &Method, newcomers: &[&Newcomer]) -> bool {
    let own: HashMap<_, _> = method.runs.iter().map(|run| (&run.name, run)).collect();
    let settings = method.runs.iter().map(|run| &run.facts.settings).find(|settings| !settings.is_empty());
    let has_logs = method.runs.iter().any(|run| !run.logs.is_empty());
    let fits = |new: &&Newcomer| {
        let theirs = &new.run.facts.settings;
        let is_alike = settings.is_none_or(|ours| {
            theirs.is_empty()
                || (ours == theirs && ours.iter().all(|(_, value)| !value.starts_with(WITHHELD)))
        });
        let is_missing = |old: &&Run| {
            (old.checkpoints.is_empty() || !new.has_checkpoints) && (old.logs.is_empty() || !new.has_logs)
        };
        // Two files called progress.csv, dropped one after the other, need not be seeds of one experiment.
        is_alike && (new.has_checkpoints || !has_logs) && own.get(&new.run.name).is_none_or(is_missing)
    };
    method.name != UNNAMED && method.runs.iter().all(|run| run.table.is_none()) && newcomers.iter().all(fits)
}

impl Workspace {
    pub(crate) fn unused(&self) -> Unused {
        let (methods, sources) = (self.methods(), self.sources.read());
        let drawn = sources.iter().filter(|source| !matches!(source.content, Content::Waiting(_)));
        Unused {
            runs: methods.iter().flat_map(|method| &method.runs).map(|run| run.name.clone()).collect(),
            methods: methods.into_iter().map(|method| method.name).collect(),
            colours: drawn.map(|source| source.colour).collect(),
            next_colour: 0,
        }
    }

    pub(crate) fn renaming(&self) -> Renaming {
        Renaming {
            unused: self.unused(),
            methods: HashMap::new(),
            runs: HashMap::new(),
            lone_logs: HashSet::new(),
        }
    }

    pub(crate) fn add_with_facts(
        &self,
        stored: &saved::Source,
        colour: Option<usize>,
        content: Content,
    ) -> u32 {
        let id = self.add(&stored.name, colour, content);
        let facts = Arc::new(saved::to_facts(&stored.corrections));
        self.sources.write().last_mut().into_iter().for_each(|source| source.facts = facts.clone());
        id
    }

    /// If a stored log has turned out to be the earlier source `id`.
    pub(crate) fn log_return(&self, id: u32, stored: &saved::Source, last_earlier_id: u32) -> Option<Return> {
        let saved::Content::Log { group, .. } = &stored.content else { return None };
        let from = CheckpointId {
            method: group.clone(),
            run: stored.run_of_log().into(),
            ..CheckpointId::default()
        };
        let old = |old: &crate::Source| Some(Return { from, to: old.place()?, colour: old.colour });
        (id <= last_earlier_id).then(|| self.with_source(id, old))?
    }

    fn newcomers<'a>(
        &self,
        discovery: &'a Discovery,
        logs: &[RunInfo],
        dataset: &Dataset,
    ) -> Vec<Newcomer<'a>> {
        let Grouping { runs, policies, logs: of_logs } = &discovery.grouping;
        let newcomer = |run| Newcomer { run, has_checkpoints: false, has_logs: false, twin: None };
        let mut newcomers: Vec<_> = runs.iter().map(newcomer).collect();
        let (old_policies, old_logs) = (self.policies(), self.logs());
        let by_path: HashMap<_, _> = old_policies.iter().map(|old| (&old.files.model, old)).collect();
        let files: HashSet<_> = dataset.files.iter().map(|file| (&file.path, file.len, file.stamp)).collect();
        for policy in policies {
            let old = by_path.get(&discovery.policies[policy.index].model).filter(|old| {
                old.is_broken()
                    || old
                        .contents
                        .first()
                        .is_some_and(|file| files.contains(&(&file.path, file.len, file.stamp)))
            });
            let new = &mut newcomers[policy.run];
            (new.has_checkpoints, new.twin) = (true, new.twin.or(old.map(|old| old.id)));
        }
        let by_digest: HashMap<_, _> = old_logs.iter().map(|old| (old.info.digest, old.id)).collect();
        for &(log, run) in of_logs {
            let new = &mut newcomers[run];
            (new.has_logs, new.twin) = (true, new.twin.or(by_digest.get(&logs[log].digest).copied()));
        }
        newcomers
    }

    /// One for each run of the grouping.
    pub(crate) fn graft(&self, discovery: &Discovery, logs: &[RunInfo], dataset: &Dataset) -> Vec<Branch> {
        let (methods, mut unused, newcomers) =
            (self.methods(), self.unused(), self.newcomers(discovery, logs, dataset));
        let by_name: HashMap<_, _> = methods.iter().map(|method| (&method.name, method)).collect();
        let runs = || methods.iter().flat_map(|method| method.runs.iter().map(move |run| (method, run)));
        let homes: HashMap<_, _> =
            runs().flat_map(|home| home.1.sources().map(move |id| (id, home))).collect();
        let run_homes: HashMap<_, _> = runs().map(|(method, run)| (&run.name, &method.name)).collect();
        let mut kin: HashMap<&String, Vec<&Newcomer>> = HashMap::new();
        newcomers.iter().for_each(|new| kin.entry(&new.run.method).or_default().push(new));
        // A file that had a question goes where it would have gone without one.
        let was_asked = dataset.reading.only.is_some();

        // Colours go to the files that were given one by one in that order.
        let mut order = crate::add_policies::in_given_order(discovery, &dataset.reading.given);
        order.iter_mut().for_each(|at| *at = discovery.grouping.policies[*at].run);
        let mut targets = HashMap::new();
        for GroupedRun { method: name, .. } in
            order.into_iter().chain(0..newcomers.len()).map(|at| newcomers[at].run)
        {
            targets.entry(name).or_insert_with(|| {
                let known = kin[name].iter().find_map(|new| Some(homes.get(&new.twin?)?.0));
                let namesake =
                    || by_name.get(name).copied().filter(|method| was_asked || goes_on(method, &kin[name]));
                let old = known.or_else(namesake).map(|method| (method.name.clone(), method.colour));
                old.unwrap_or_else(|| (unused.method(name), unused.colour()))
            });
        }
        let branch = |new: &Newcomer| {
            let GroupedRun { name, method, facts } = new.run;
            let ((method, colour), facts) = (targets[method].clone(), facts.clone());
            match new.twin.and_then(|id| homes.get(&id)) {
                Some((method, run)) => Branch {
                    method: method.name.clone(),
                    run: run.name.clone(),
                    colour: method.colour,
                    facts: Arc::new(RunFacts { doubt: run.facts.doubt.clone(), ..facts }),
                },
                None => {
                    let is_completed = run_homes.get(name) == Some(&&method)
                        && kin[&new.run.method].iter().all(|new| new.twin.is_none());
                    let run = if is_completed { name.clone() } else { unused.run(name) };
                    Branch { method, run, colour, facts: Arc::new(facts) }
                }
            }
        };
        newcomers.iter().map(branch).collect()
    }

    /// Once checkpoints have turned out to be ones that were here before, the rest of their runs go where those are,
    /// and further seeds join them. Sources with ids up to `last_earlier_id` stay.
    pub(crate) fn follow_twins(&self, returns: &[Return], last_earlier_id: u32) {
        let by_run: HashMap<_, _> = returns.iter().map(|own| (&own.from.run, own)).collect();
        let by_method: HashMap<_, _> = returns.iter().rev().map(|own| (&own.from.method, own)).collect();
        for source in self.sources.write().iter_mut().filter(|source| source.id > last_earlier_id) {
            let Some(mut place) = source.place().filter(|_| !returns.is_empty()) else { continue };
            let of_run = by_run.get(&place.run);
            let Some(Return { to, colour, .. }) = of_run.or(by_method.get(&place.method)) else { continue };
            if of_run.is_some() {
                place.run.clone_from(&to.run);
            }
            if place.method != to.method {
                (place.method, source.colour) = (to.method.clone(), *colour);
            }
            source.set_place(place);
        }
        self.relabel();
    }
}
