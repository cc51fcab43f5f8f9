//! Turns discovered policies, and files that belong to them, into sources.

use episcope_core::policy::{Pairing, PolicyFiles, PolicyFormat};
use episcope_core::protocol::Discovery;
use episcope_core::report::about;
use episcope_core::suite::{CheckpointId, places};
use episcope_core::text::{file_name, natural_order};
use leptos::prelude::*;

use super::{Policy, Workspace, unused_name};
use crate::files::Dropped;

impl Workspace {
    /// Returns the policies that are new or have new files.
    pub(super) fn add_policies(self, discovery: &Discovery, files: &[Dropped]) -> Vec<u32> {
        let Discovery { policies, strays, .. } = discovery;
        let strays: Vec<_> = strays.iter().map(|(path, _)| path.clone()).collect();
        let paired = || policies.iter().filter_map(|policy| policy.statistics.as_ref()).map(|(path, _)| path);
        let statistics =
            files.iter().filter(|file| strays.iter().chain(paired()).any(|path| *path == file.path));
        self.statistics.write_value().extend(statistics.cloned());

        let loose = strays.iter().filter(|path| !path.contains('/') || files.len() == 1);
        if policies.is_empty() {
            return loose
                .flat_map(|path| files.iter().find(|file| file.path == *path))
                .flat_map(|file| self.adopt(file))
                .collect();
        }
        self.settings.update(|settings| settings.env.clear());
        for path in loose {
            self.notify(about(
                path,
                "it is not clear which policy this belongs to; select that policy alone, and add it again",
            ));
        }
        let paths: Vec<_> = policies.iter().map(|policy| policy.model.as_str()).collect();
        let places = places(&paths);
        let mut order: Vec<usize> = Vec::new();
        for (index, place) in places.iter().enumerate() {
            let is_earlier = |&other: &usize| {
                natural_order(&places[other].run, &place.run)
                    .then(places[other].rank().cmp(&place.rank()))
                    .is_le()
            };
            // Files that were picked one by one stay in that order.
            order.insert(
                if paths[index].contains('/') { order.partition_point(is_earlier) } else { index },
                index,
            );
        }
        // Methods are told apart by colour once there are several, and one has several runs.
        let has_seeds = |place: &CheckpointId| {
            places.iter().any(|other| other.method == place.method && other.run != place.run)
        };
        let by_method =
            places.iter().any(has_seeds) && places.iter().any(|place| place.method != places[0].method);
        let mut ids = Vec::new();
        for index in order {
            let is_kin = |other: &&Policy| {
                by_method && ids.contains(&other.id) && other.place.method == places[index].method
            };
            let colour = self.policies.read_untracked().iter().find(is_kin).map(|kin| kin.colour);
            ids.push(self.add_policy(
                &policies[index],
                &places[index].name(paths[index], &paths),
                (&places[index], colour),
                files,
            ));
        }
        ids
    }

    fn add_policy(
        self,
        files: &PolicyFiles,
        name: &str,
        (place, colour): (&CheckpointId, Option<usize>),
        dropped: &[Dropped],
    ) -> u32 {
        let contents: Vec<_> = files
            .paths()
            .filter_map(|path| dropped.iter().find(|file| file.path == *path))
            .cloned()
            .collect();
        // Two runs may both be called model.zip. Only the very same file, or one that failed, is replaced.
        let is_superseded = |old: &&Policy| {
            old.files.model == files.model && (old.hash.is_none() || old.contents[0].is_same_as(&contents[0]))
        };
        let old = self.policies.read_untracked().iter().find(is_superseded).cloned();
        if let Some(old) = &old {
            self.remove(old.id);
        }
        let (id, colour) =
            (self.next_id(), colour.or(old.map(|old| old.colour)).unwrap_or_else(|| self.free_colour()));
        self.policies.update(|policies| {
            let name = unused_name(name, |name| policies.iter().any(|other| other.name == name));
            policies.push(Policy::new(id, name, colour, place.clone(), files.clone(), contents));
        });
        id
    }

    /// Gives a weights or statistics file that came alone to the policies that lack it.
    fn adopt(self, file: &Dropped) -> Vec<u32> {
        let name = file_name(&file.path);
        let is_critic = name.to_lowercase().ends_with(".onnx");
        let is_weights =
            !is_critic && !name.ends_with(".pkl") && !name.ends_with(".json") && name.contains(".onnx");
        let owners: Vec<u32> = if is_weights {
            let asks_for_it = |policy: &&Policy| {
                policy.files.format == PolicyFormat::Onnx
                    && policy.errors.iter().any(|error| error.contains(name))
            };
            self.policies.read_untracked().iter().filter(asks_for_it).map(|policy| policy.id).collect()
        } else {
            self.selected_policies().iter().map(|policy| policy.id).collect()
        };
        for &id in &owners {
            if is_weights || is_critic {
                let version = self.next_id();
                self.edit(id, |policy| {
                    let path = policy.add_file(file.clone(), version);
                    policy.files.parts.insert(if is_critic { policy.files.parts.len() } else { 0 }, path);
                    policy.selected = true;
                });
            } else {
                self.attach_statistics(
                    id,
                    file.clone(),
                    if owners.len() == 1 { Pairing::Certain } else { Pairing::Nearby },
                );
            }
        }
        if owners.is_empty() {
            self.notify(about(
                &file.path,
                "this is only part of a policy; open it together with the policy's own file",
            ));
        }
        owners
    }
}
