//! Adds the sources of a snapshot to the workspace, and shows what it showed.

use std::collections::HashMap;
use std::sync::Arc;

use episcope_core::policy::{PolicyFiles, PolicyFormat};
use episcope_core::protocol::Records;
use episcope_core::report::about;
use episcope_core::text::sentence;
use episcope_saved::envelope::{self, HEADER_BYTES, WORKSPACE};
use episcope_saved::{self as saved, Content, SavedError, Snapshot, Source};
use leptos::prelude::*;

use super::{Log, Policy, Rollout, Shared, Workspace, unused_name};
use crate::files::{Dropped, bytes_of};
use crate::workers::{Dataset, open_dataset};

/// The files of each bundle, and for those that have been read, what they hold.
struct Bundles {
    files: Vec<Vec<Dropped>>,
    opened: HashMap<usize, (Arc<Dataset>, Records)>,
}

impl Dropped {
    pub async fn is_workspace(&self) -> bool {
        let head = async { bytes_of(&self.part(0, WORKSPACE.len() as u64)?.file).await };
        self.path.ends_with(".episcope") || head.await.is_ok_and(|head| head == WORKSPACE)
    }
}

impl Workspace {
    pub async fn open_link(self, fragment: &str) -> Result<(), String> {
        let (snapshot, attachments) =
            saved::link::decode(fragment).map_err(|error| sentence(&error.to_string()))?;
        let files = attachments
            .iter()
            .map(|bundle| bundle.iter().map(|bytes| Dropped::from_bytes("", bytes)).collect());
        self.restore(snapshot, files.collect::<Result<_, _>>()?, true).await;
        Ok(())
    }

    pub(super) async fn open_workspace_file(self, file: &Dropped) -> Result<(), String> {
        let explain = |error: SavedError| about(&file.path, error.to_string());
        let len = envelope::sealed_len(WORKSPACE, &bytes_of(&file.part(0, HEADER_BYTES as u64)?.file).await?)
            .map_err(explain)?;
        let snapshot =
            envelope::unseal_snapshot(&bytes_of(&file.part(0, len)?.file).await?).map_err(explain)?;
        let places = envelope::places(&snapshot, len, file.file.size() as u64).map_err(explain)?;
        let files =
            places.iter().map(|bundle| bundle.iter().map(|&(start, len)| file.part(start, len)).collect());
        self.restore(snapshot, files.collect::<Result<_, _>>()?, true).await;
        Ok(())
    }

    /// Results `from_elsewhere` are compared with any rerun. Returns whether every source could be read.
    pub async fn restore(self, snapshot: Snapshot, files: Vec<Vec<Dropped>>, from_elsewhere: bool) -> bool {
        self.cancel();
        self.select_only(&[]);
        self.settings.set(snapshot.settings);
        self.shared_curves.update(|curves| *curves = snapshot.curves.or(curves.take()));
        self.viewing.set_from(&snapshot.view.options);
        if let Some(tab) =
            snapshot.view.options.iter().find(|(key, _)| key == "tab").and_then(|(_, tab)| tab.parse().ok())
        {
            self.tab.set(tab);
        }
        let (mut bundles, mut is_whole) = (Bundles { files, opened: HashMap::new() }, true);
        let (had_sources, mut colours) = (!untrack(|| self.is_empty_of_sources()), HashMap::new());
        for (index, mut source) in snapshot.sources.into_iter().enumerate() {
            if had_sources {
                source.colour = *colours.entry(source.colour).or_insert_with(|| self.free_colour());
            }
            source.corrections = source.corrections_to_repeat();
            let (id, runs, name) = (self.next_id(), std::mem::take(&mut source.runs), source.name.clone());
            if let Err(error) = self.add_saved_source(id, &mut source, &mut bundles).await {
                self.notify(about(&name, &error));
                is_whole = false;
                continue;
            }
            for run in runs.into_iter().map(Arc::new) {
                self.expected.write_value().extend(from_elsewhere.then(|| (id, run.clone())));
                self.add_saved_run(id, &source, run);
            }
            if let Some(selection) = snapshot.view.selection.filter(|selection| selection.source == index) {
                let run = self
                    .runs
                    .read_untracked()
                    .iter()
                    .filter(|run| run.source == id)
                    .nth(selection.run)
                    .cloned();
                run.iter().for_each(|run| self.playback.resume(run, selection.episode, selection.step));
            }
        }
        is_whole
    }

    async fn add_saved_source(
        self,
        id: u32,
        source: &mut Source,
        bundles: &mut Bundles,
    ) -> Result<(), String> {
        let Source { colour, selected, .. } = *source;
        let Some(bundle) = source.bundle else {
            self.shared_ids.write_value().extend(selected.then_some(id));
            self.shared.write().push(Shared { id, source: source.clone() });
            return Ok(());
        };
        // Outside browser storage a bundle is one file without a name.
        bundles.files[bundle]
            .iter_mut()
            .filter(|file| file.path.is_empty())
            .for_each(|file| file.path.clone_from(&source.name));
        match source.content.clone() {
            Content::Scores(_) | Content::PolicyFiles(_) => return Err("it is damaged".into()),
            Content::Policy { hash } => {
                source.name = unused_name(&source.name, |name| {
                    self.policies.read_untracked().iter().any(|other| other.name == name)
                });
                let file = Dropped { path: source.name.clone(), ..bundles.files[bundle][0].clone() };
                let files = PolicyFiles {
                    format: PolicyFormat::Packed,
                    model: file.path.clone(),
                    parts: Vec::new(),
                    statistics: None,
                    configs: Vec::new(),
                };

                let mut policy =
                    Policy::new(id, source.name.clone(), colour, source.place(), files, vec![file]);
                policy.scoring = self.settings.read_untracked().scoring.clone();
                let (options, warnings) = (saved::to_options(&source.corrections), source.warnings.clone());
                self.policies.write().push(Policy {
                    selected,
                    is_spare: source.corrections.iter().any(|(name, _)| name == "spare"),
                    hash: Some(hash),
                    options,
                    warnings,
                    ..policy
                });
            }
            Content::Rollout { path } => {
                let (dataset, records) = self.read_bundle(bundle, bundles).await?;
                let Some(index) =
                    records.rollouts.iter().position(|info| path.is_empty() || info.path == path)
                else {
                    // The file has a question, which the corrections may answer.
                    let path = if path.is_empty() { dataset.files[0].path.clone() } else { path };
                    let ids =
                        self.read_alone(dataset, path, saved::to_mapping(&source.corrections), &[]).await?;
                    self.set_selected(&ids, selected);
                    return Ok(());
                };
                let (name, info, dataset) =
                    (source.name.clone(), Arc::new(records.rollouts[index].clone()), dataset.clone());
                self.rollouts.write().push(Rollout {
                    id,
                    name,
                    colour,
                    selected,
                    info,
                    error: None,
                    dataset,
                    index,
                });
                self.remap(id, |mapping| *mapping = saved::to_mapping(&source.corrections)).await;
            }
            Content::Log { run, group } => {
                let (dataset, records) = self.read_bundle(bundle, bundles).await?;
                let Some(index) = records.logs.iter().position(|info| run.is_empty() || info.name == run)
                else {
                    let is_new =
                        self.waiting.read_untracked().iter().all(|waiting| waiting.dataset != *dataset);
                    if is_new {
                        self.add_questions(dataset, records.questions.clone());
                    }
                    return if records.questions.is_empty() { Err(unread(records)) } else { Ok(()) };
                };
                let (info, dataset) = (Arc::new(records.logs[index].clone()), dataset.clone());
                self.logs.write().push(Log { id, group, colour, selected, info, dataset, index });
            }
        }
        Ok(())
    }

    async fn read_bundle(
        self,
        bundle: usize,
        bundles: &mut Bundles,
    ) -> Result<&(Arc<Dataset>, Records), String> {
        if !bundles.opened.contains_key(&bundle) {
            let dataset = Arc::new(Dataset::new(self.next_id(), bundles.files[bundle].clone()));
            let (_, records) = open_dataset(&dataset).await?;
            bundles.opened.insert(bundle, (dataset, records));
        }
        Ok(&bundles.opened[&bundle])
    }
}

fn unread(records: &Records) -> String {
    records
        .errors
        .iter()
        .chain(&records.skipped)
        .next()
        .cloned()
        .unwrap_or_else(|| "its saved file no longer holds it".into())
}
