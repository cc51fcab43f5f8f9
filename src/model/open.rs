//! From a heap of files to sources.

use episcope_core::policy::{Pairing, PolicyFiles, PolicyFormat, PolicyOptions};
use episcope_core::protocol::{Discovery, ReaderReply, ReaderRequest};
use episcope_core::report::about;
use episcope_core::text::{distinct_name, file_name, sentence};
use leptos::prelude::*;

use super::{Policy, Workspace};
use crate::files::Dropped;
use crate::workers::{ask_reader, expect_reply};

impl Workspace {
    /// Opens files that are still being listed or downloaded, and shows any failure.
    pub fn open_in_background(self, files: impl Future<Output = Result<Vec<Dropped>, String>> + 'static) {
        leptos::task::spawn_local(async move {
            match files.await {
                Ok(files) if files.is_empty() => {}
                Ok(files) => drop(self.open(files).await),
                Err(error) => self.notify(error),
            }
        });
    }

    /// Adds the sources among the files, selects just those, and starts to run the policies. Gives the
    /// warnings, and fails only if nothing could be read.
    pub async fn open(self, files: Vec<Dropped>) -> Result<Vec<String>, String> {
        self.notices.set(Vec::new());
        self.opening.update(|count| *count += 1);
        let ids = self.add_sources(files).await;
        for &id in &ids {
            self.refresh(id).await;
        }
        self.opening.update(|count| *count -= 1);

        let policies: Vec<_> = ids.iter().filter_map(|&id| self.policy(id)).collect();
        let problems = |policy: &Policy| {
            policy
                .errors
                .iter()
                .chain(&policy.warnings)
                .map(|text| about(&policy.files.model, text))
                .collect::<Vec<_>>()
        };
        let messages: Vec<_> =
            policies.iter().flat_map(problems).chain(self.notices.get_untracked()).collect();
        if policies.iter().all(|policy| policy.info.is_none()) {
            return Err(messages.join("\n"));
        }
        self.run_in_background();
        Ok(messages)
    }

    /// Returns the policies that are new or have new files.
    async fn add_sources(self, mut files: Vec<Dropped>) -> Vec<u32> {
        files.retain(|file| !file.is_hidden());
        let answer = ask_reader(ReaderRequest::Discover, &files).await;
        let Discovery { policies, strays, others } = match expect_reply!(answer, ReaderReply::Discovered(discovery) => discovery)
        {
            Ok(discovery) => discovery,
            Err(error) => {
                self.notify(sentence(&error));
                return Vec::new();
            }
        };
        let is_statistics = |path: &String| {
            strays.contains(path)
                || policies
                    .iter()
                    .any(|policy| policy.statistics.as_ref().is_some_and(|(used, _)| used == path))
        };
        self.statistics
            .update_value(|seen| seen.extend(files.iter().filter(|file| is_statistics(&file.path)).cloned()));

        let ids: Vec<_> = if policies.is_empty() {
            let strays = files.iter().filter(|file| strays.contains(&file.path));
            strays.flat_map(|file| self.adopt(file)).collect()
        } else {
            self.cancel();
            self.policies.update(|loaded| loaded.iter_mut().for_each(|policy| policy.selected = false));
            self.settings.update(|settings| settings.env.clear());
            let loose = strays.iter().filter(|path| !path.contains('/'));
            loose.for_each(|path| self.notify(about(path, "it is not clear which policy this belongs to; select that policy alone, and add it again")));
            let paths: Vec<_> = policies.iter().map(|policy| policy.model.as_str()).collect();
            policies
                .iter()
                .map(|policy| self.add_policy(policy, distinct_name(&policy.model, &paths), &files))
                .collect()
        };
        // A folder may hold anything, but a file given by itself must not be passed over in silence.
        let worth_a_word = others
            .iter()
            .filter(|(path, reason)| !path.contains('/') || files.len() == 1 || reason.contains("Git LFS"));
        worth_a_word.take(5).for_each(|(path, reason)| self.notify(about(path, reason)));
        if ids.is_empty() && self.notices.read_untracked().is_empty() {
            self.notify("No Stable-Baselines3 zip or ONNX policy was found among these files.".into());
        }
        ids
    }

    fn add_policy(self, files: &PolicyFiles, name: String, dropped: &[Dropped]) -> u32 {
        let contents: Vec<_> = files
            .paths()
            .filter_map(|path| dropped.iter().find(|file| file.path == *path))
            .cloned()
            .collect();
        // Two runs may both be called model.zip. Only the very same file, or one that failed, is replaced.
        let is_superseded = |old: &&Policy| {
            old.files.model == files.model && (old.info.is_none() || old.contents[0].is_same_as(&contents[0]))
        };
        let old = self.policies.read_untracked().iter().find(is_superseded).cloned();
        if let Some(old) = &old {
            self.remove(old.id);
        }
        let id = self.next_id();
        self.policies.update(|policies| {
            let numbered = (2..).map(|number| format!("{name} ({number})"));
            let name = std::iter::once(name.clone())
                .chain(numbered)
                .find(|name| policies.iter().all(|other| other.name != *name));
            let free_colour = (0..).find(|colour| policies.iter().all(|other| other.colour != *colour));
            policies.push(Policy {
                id,
                name: name.unwrap_or_default(),
                colour: old.map(|old| old.colour).or(free_colour).unwrap_or_default(),
                selected: true,
                files: files.clone(),
                contents,
                version: id,
                options: PolicyOptions::default(),
                info: None,
                setup: None,
                errors: Vec::new(),
                warnings: Vec::new(),
            });
        });
        id
    }

    /// Gives a weights or statistics file that came alone to the policies that lack it.
    fn adopt(self, file: &Dropped) -> Vec<u32> {
        let name = file_name(&file.path);
        let is_weights = !name.ends_with(".pkl") && !name.ends_with(".json") && name.contains(".onnx");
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
            if is_weights {
                let version = self.next_id();
                self.edit(id, |policy| {
                    let path = policy.add_file(file.clone(), version);
                    policy.files.parts.insert(0, path);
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
