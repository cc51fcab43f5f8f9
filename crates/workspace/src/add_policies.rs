//! Turns discovered policies, and files that belong to them, into sources.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use episcope_core::policy::Pairing;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{Discovery, Stray, Wanted};
use episcope_core::suite::places;
use episcope_core::text::{file_name, natural_order};

use crate::{Content, Dataset, File, Policy, Source, Workspace, push_new};

impl Workspace {
    /// Gives the policies that are new or have new files.
    pub(crate) fn add_policies(&self, discovery: &Discovery, dataset: &Dataset) -> Vec<u32> {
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
        let loose = strays.iter().filter(is_loose).filter(|_| dataset.reading.wanted == Wanted::Everything);
        if policies.is_empty() {
            return loose
                .filter_map(|(path, kind)| Some(self.adopt(files.get(path.as_str())?, *kind)))
                .flatten()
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

        let paths: Vec<_> = policies.iter().map(|policy| policy.model.as_str()).collect();
        let places = places(&paths);
        let mut order: Vec<usize> = Vec::new();
        for (index, place) in places.iter().enumerate() {
            let is_earlier = |&other: &usize| {
                natural_order(&places[other].run, &place.run)
                    .then(places[other].rank().cmp(&place.rank()))
                    .is_le()
            };
            order.insert(order.partition_point(is_earlier), index);
        }
        // Methods are told apart by colour once there are several, and one has several runs.
        let runs: BTreeSet<_> = places.iter().map(|place| (&place.method, &place.run)).collect();
        let methods: BTreeSet<_> = runs.iter().map(|(method, _)| method).collect();
        let (by_method, mut colours) = (methods.len() > 1 && runs.len() > methods.len(), BTreeMap::new());
        // Files that were given one by one get their colours in that order.
        order.sort_by_key(|&index| position(given, paths[index]));
        let add = |index: usize| {
            // The file, the archive that holds it, or else what the host finds nearby.
            let holder = |path: &String| {
                let outer = path.match_indices('/').map(|(end, _)| &path[..end]);
                let given = std::iter::once(path.as_str())
                    .chain(outer)
                    .find_map(|path| files.get(path).copied().cloned());
                given.or_else(|| self.host.find(path))
            };
            let mut contents = Vec::new();
            policies[index].paths().filter_map(holder).for_each(|file| push_new(&mut contents, file));
            let mut policy =
                Policy::new(self.next_id(), places[index].clone(), policies[index].clone(), contents);
            (policy.is_named, policy.has_secrets) =
                (given.iter().any(|path| path == paths[index]), dataset.has_secrets());
            let replaced = self.discard_unread_twin(&policy);
            let colour = by_method
                .then(|| *colours.entry(&places[index].method).or_insert_with(|| self.free_colour()));
            self.add(
                &places[index].name(paths[index], &paths),
                colour.or(replaced),
                Content::Policy(Arc::new(policy)),
            )
        };
        order.into_iter().map(add).collect()
    }

    /// Policies from workspaces take their places among the others, by the path that they came under.
    pub(crate) fn order_as_given(&self, given: &[String]) {
        let position = |source: &Source| match &source.content {
            Content::Policy(policy) if source.selected => position(given, &policy.files.model),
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

/// Which of the given paths leads to this one.
fn position(given: &[String], path: &str) -> Option<usize> {
    let leads_to_it = |root: &String| {
        path.strip_prefix(root.trim_end_matches('/'))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    given.iter().position(leads_to_it)
}
