//! Turns discovered policies, and files that belong to them, into sources.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use episcope_core::policy::Pairing;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{Discovery, Stray, Wanted};
use episcope_core::suite::CheckpointId;
use episcope_core::suite::grouping::{GroupedPolicy, RunFacts};
use episcope_core::text::{distinct_name, file_name};

use crate::graft::{Branch, take};
use crate::{Content, Dataset, File, Policy, Source, Workspace, push_new};

impl Workspace {
    /// Gives the policies that are new or have new files.
    pub(crate) fn add_policies(
        &self,
        discovery: &Discovery,
        branches: &[Branch],
        dataset: &Dataset,
    ) -> Vec<u32> {
        let Discovery { policies, strays, .. } = discovery;
        let files: HashMap<&str, &File> =
            dataset.files.iter().map(|file| (file.path.as_str(), file)).collect();
        let paired = policies.iter().filter_map(|policy| policy.statistics.as_ref()).map(|(path, _)| path);
        let statistics = strays.iter().map(|(path, _)| path).chain(paired);
        self.statistics_files
            .borrow_mut()
            .extend(statistics.filter_map(|path| files.get(path.as_str()).copied().cloned()));

        let given = &dataset.reading.given;
        let is_loose = |(path, _): &&(String, Stray)| given.contains(path) || files.len() == 1;
        let (of_robots, strays): (Vec<_>, Vec<_>) = strays
            .iter()
            .filter(|_| dataset.reading.wanted == Wanted::Everything)
            .partition(|(_, kind)| matches!(kind, Stray::Robot | Stray::Contract));
        let loose = strays.into_iter().filter(is_loose);
        if policies.is_empty() {
            let with_file =
                |(path, kind): &(String, Stray)| Some((File::clone(files.get(path.as_str())?), *kind));
            return loose
                .filter_map(|(path, kind)| Some(self.adopt(files.get(path.as_str())?, *kind)))
                .flatten()
                .chain(self.adopt_robot(&of_robots.into_iter().filter_map(with_file).collect::<Vec<_>>()))
                .collect();
        }
        for (path, _) in loose {
            let cause =
                "it is not clear which policy this belongs to; select that policy alone, and add it again";
            self.notify_unread(Problem::from(cause).about(path));
        }
        // These were meant for other policies.
        let mut settings = self.settings.write();
        (settings.env, settings.scoring) = Default::default();
        drop(settings);

        let (grouped, named) = (&discovery.grouping.policies, given.iter().collect::<HashSet<_>>());
        let mut new = Vec::new();
        for at in in_given_order(discovery, given) {
            let GroupedPolicy { index, run, place, .. } = &grouped[at];
            let (own, Branch { method, run, .. }) = (&policies[*index], &branches[*run]);
            // The file, the archive that holds it, or else what the host finds nearby.
            let holder = |path: &String| {
                let outer = path.match_indices('/').map(|(end, _)| &path[..end]);
                let given = std::iter::once(path.as_str())
                    .chain(outer)
                    .find_map(|path| files.get(path).copied().cloned());
                given.or_else(|| self.host.find(path))
            };
            let mut contents = Vec::new();
            own.paths().filter_map(holder).for_each(|file| push_new(&mut contents, file));
            let place = CheckpointId { method: method.clone(), run: run.clone(), ..place.clone() };
            let mut policy = Policy::new(self.next_id(), place, own.clone(), contents);
            (policy.is_named, policy.has_secrets) = (named.contains(&own.model), dataset.has_secrets());
            new.push((at, policy));
        }
        self.discard_unread_twins(new.iter().map(|(_, policy)| policy));

        let earlier = self.policies();
        let mut names: HashSet<_> = earlier.iter().map(|policy| policy.name.clone()).collect();
        let mut unused = self.unused();
        branches.iter().for_each(|branch| unused.reserve(branch.colour));
        let mut run_counts: HashMap<&str, usize> = HashMap::new();
        branches.iter().for_each(|branch| *run_counts.entry(&branch.method).or_default() += 1);
        let add = |(at, policy): (usize, Policy)| {
            let GroupedPolicy { run, name, .. } = &grouped[at];
            let Branch { method, colour, facts, .. } = &branches[*run];
            let is_last = grouped.get(at + 1).is_none_or(|next| next.run != *run);
            // With a single run, it is the checkpoints that are compared.
            let colour = if branches.len() == 1 && !is_last { unused.colour() } else { *colour };
            let is_named_by_settings =
                run_counts[method.as_str()] == 1 && method.contains('=') && !name.contains(method);
            let name = if is_last && is_named_by_settings { method } else { name };
            let other = names
                .contains(name)
                .then(|| told_apart(name, &policy.files.model, facts, &earlier))
                .flatten();
            let name = take(&mut names, other.as_ref().unwrap_or(name));
            self.push(name, colour, facts.clone(), Content::Policy(Arc::new(policy)))
        };
        new.into_iter().map(add).collect()
    }

    /// Policies from workspaces take their places among the others, by the path that they came under.
    pub(crate) fn order_as_given(&self, given: &[String]) {
        let roots = Roots::of(given);
        let position = |source: &Source| match &source.content {
            Content::Policy(policy) if source.selected => roots.position(&policy.files.model),
            _ => None,
        };
        self.sources.write().sort_by_cached_key(position);
    }

    /// Gives a file that came alone to the policies that lack it.
    pub(crate) fn adopt(&self, file: &File, kind: Stray) -> Vec<u32> {
        let lacks_it = |problem: &Problem| problem.kind == ProblemKind::Lacks(file_name(&file.path).into());
        let mut owners = self.statuses();
        owners.retain(|policy| {
            if kind == Stray::Weights { policy.errors.iter().any(lacks_it) } else { policy.selected }
        });
        let ids: Vec<_> = owners.iter().map(|policy| policy.id).collect();
        for &id in &ids {
            match kind {
                Stray::Statistics => self.attach_statistics(
                    id,
                    file.clone(),
                    if ids.len() == 1 { Pairing::Certain } else { Pairing::Nearby },
                ),
                _ => self.attach_part(id, file.clone(), kind),
            }
        }
        self.set_selected(&ids, true);
        if ids.is_empty() {
            let cause = "this is only part of a policy; open it together with the policy's own file";
            self.notify_unread(Problem::from(cause).about(&file.path));
        }
        ids
    }

    /// Of several critics, the last counts.
    pub(crate) fn attach_part(&self, id: u32, file: File, kind: Stray) {
        let version = self.next_id();
        self.edit_policy(id, |policy| {
            let path = policy.add_file(file, version);
            policy.files.parts.insert(if kind == Stray::Critic { policy.files.parts.len() } else { 0 }, path);
        });
    }
}

/// For a file whose name an earlier one has: the same after its own folder, or else after its algorithm.
fn told_apart(name: &str, path: &str, facts: &RunFacts, earlier: &[Source<Arc<Policy>>]) -> Option<String> {
    let namesakes: Vec<_> = earlier.iter().filter(|old| file_name(&old.files.model) == name).collect();
    (name == file_name(path) && !namesakes.is_empty()).then_some(())?;
    let paths: Vec<_> = namesakes.iter().map(|old| old.files.model.as_str()).collect();
    let by_folder = Some(distinct_name(path, &paths)).filter(|own| own != name && !paths.contains(&path));
    let algorithm = |facts: &RunFacts| {
        facts.settings.iter().find(|(name, _)| name == "algorithm").map(|(_, value)| value.clone())
    };
    let own = algorithm(facts)
        .filter(|own| namesakes.iter().all(|old| algorithm(&old.facts).as_ref() != Some(own)));
    by_folder.or(own.map(|own| format!("{own}/{name}")))
}

/// The positions of the grouping's policies: by the path that they were given under, and then by run.
pub(crate) fn in_given_order(discovery: &Discovery, given: &[String]) -> Vec<usize> {
    let (roots, mut under) = (Roots::of(given), vec![Vec::new(); given.len() + 1]);
    for (at, policy) in discovery.grouping.policies.iter().enumerate() {
        under[roots.position(&discovery.policies[policy.index].model).map_or(0, |root| root + 1)].push(at);
    }
    under.concat()
}

/// The given paths, with their positions.
struct Roots<'a>(HashMap<&'a str, usize>);

impl<'a> Roots<'a> {
    fn of(given: &'a [String]) -> Self {
        Self(given.iter().enumerate().rev().map(|(at, root)| (root.trim_end_matches('/'), at)).collect())
    }

    /// Of the first that leads to this path.
    fn position(&self, path: &str) -> Option<usize> {
        let above = path.match_indices('/').map(|(end, _)| &path[..end]);
        above.chain([path]).filter_map(|root| self.0.get(root).copied()).min()
    }
}
