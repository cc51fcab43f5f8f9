//! Workspace files and links: writing them after a run, and reading them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use episcope_containers::blob::{Blob, InputFile};
use episcope_core::setting::{Form, SettingValues};
use episcope_core::suite::{CheckpointId, Score, ScoreTable, places, regroup};
use episcope_core::text::distinct_name;
use episcope_records::Opened;
use episcope_saved::envelope::{self, HEADER_BYTES, WORKSPACE};
use episcope_saved::{Bundle, Content, Renaming, Snapshot, Source, link};

use crate::destination::{Destination, Kind};
use crate::relative;

pub const WORKSPACE_FILE: Kind = Kind { flag: "--save", noun: "a workspace", recognises: is_workspace };

/// A snapshot being put together, with the one file of each of its bundles.
#[derive(Default)]
pub struct Draft {
    pub snapshot: Snapshot,
    files: Vec<Vec<u8>>,
    /// The path of each source, if they are policies.
    policies: Vec<String>,
}

impl Draft {
    fn bundle(&mut self, file: Vec<u8>) -> usize {
        let index = self.files.len();
        let files = vec![(format!("{index}.bin"), file.len() as u64)];
        self.snapshot.bundles.push(Bundle { key: String::new(), files });
        self.files.push(file);
        index
    }

    fn add(&mut self, name: &str, content: Content, file: Option<Vec<u8>>) -> &mut Source {
        let (bundle, colour) = (file.map(|file| self.bundle(file)), self.snapshot.sources.len());
        self.snapshot.sources.push(Source { bundle, ..Source::new(name, colour, true, content) });
        &mut self.snapshot.sources[colour]
    }

    pub fn add_policy(&mut self, path: &str, name: &str, hash: &str, packed: Option<Vec<u8>>) -> &mut Source {
        self.policies.push(path.into());
        self.add(name, Content::Policy { hash: hash.into() }, packed)
    }

    /// Names the policies, their runs and their methods anew, by their paths within what was `given`.
    pub fn name_policies_within(&mut self, given: &[PathBuf]) -> Renaming {
        let whole: Vec<_> = self.policies.iter().map(String::as_str).collect();
        let paths = relative::paths(&whole, given);
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let [mut names, mut runs, mut methods]: [Renaming; 3] = Default::default();
        let (mut kept, mut is_changed) = (Vec::new(), false);
        for (index, (source, new)) in self.snapshot.sources.iter_mut().zip(places(&paths)).enumerate() {
            let old = source.place();
            // A source of a workspace has a place that its path does not give.
            let is_cut = whole[index].contains(&old.run) && !paths[index].contains(&old.run);
            let CheckpointId { run, method, .. } = if is_cut { &new } else { &old };
            let place = CheckpointId {
                run: runs.give(&old.run, run),
                method: methods.give(&old.method, method),
                ..old.clone()
            };
            if !paths[index].ends_with(&source.name) && whole[index] != paths[index] {
                source.name = names.give(&source.name, &place.name(paths[index], &paths));
            } else {
                source.name = names.give(&source.name, &source.name);
            }
            is_changed |= place != old;
            source.set_place(&place);
            kept.push(old);
        }
        if is_changed {
            self.fix_methods(kept);
        }
        self.snapshot.view.follow(&names);
        names
    }

    /// The patterns of `--methods` were for the old names, so their outcome is stored in their stead.
    fn fix_methods(&mut self, old: Vec<CheckpointId>) {
        let Snapshot { view, sources, .. } = &mut self.snapshot;
        let mut scores: Vec<_> =
            old.iter().map(|place| Score { place: place.clone(), ..Score::default() }).collect();
        regroup(&mut scores, &mut Form::new(&episcope_saved::to_answers(&view.options)));
        view.options.retain(|(name, _)| name != "set:methods");
        for ((source, old), Score { place, .. }) in sources.iter_mut().zip(old).zip(scores) {
            if place.method != old.method {
                source.set_place(&CheckpointId { method: place.method, ..source.place() });
            }
        }
    }

    pub fn add_records(&mut self, opened: &Opened, given: &[PathBuf]) -> Result<()> {
        let within = |paths: Vec<&str>| relative::paths(&paths, given);
        let paths = within(opened.rollouts.iter().map(|rollout| rollout.info().path.as_str()).collect());
        let (paths, mut names): (Vec<_>, _) =
            (paths.iter().map(String::as_str).collect(), Renaming::default());
        for (rollout, path) in opened.rollouts.iter().zip(&paths) {
            let whole = &rollout.info().path;
            let (bytes, mapping) =
                episcope_records::export::rollout_npz(rollout, None).with_context(|| whole.clone())?;
            let content = Content::Rollout { path: String::new() };
            self.add(&names.give(whole, &distinct_name(path, &paths)), content, Some(bytes)).corrections =
                episcope_saved::from_mapping(&mapping);
        }
        for (run, (name, group)) in opened.logs.iter().zip(relative::logs(&opened.logs, given)) {
            let colour =
                paths.len() + opened.logs.iter().position(|other| other.group == run.group).unwrap_or(0);
            self.add(&name, Content::Log { run: String::new(), group }, None).colour = colour;
        }
        let files = within(opened.scores.iter().map(|table| table.file.as_str()).collect());
        for (table, file) in opened.scores.iter().zip(files) {
            self.add(&table.method, Content::Scores(ScoreTable { file, ..table.clone() }), None);
        }
        // A packed log holds its names too, so they must be private by then.
        self.snapshot.make_private(&[]);
        for (index, run) in (paths.len()..).zip(&opened.logs) {
            if let Source { name, content: Content::Log { group, .. }, .. } = &self.snapshot.sources[index] {
                let packed = episcope_saved::packed::seal_log(run, name, group)?;
                self.snapshot.sources[index].bundle = Some(self.bundle(packed));
            }
        }
        if opened.rollouts.is_empty() && opened.scores.is_empty() {
            self.snapshot.view.options.push(("tab".into(), "training".into()));
        }
        Ok(())
    }

    pub fn show_statistics(&mut self, answers: &SettingValues) {
        self.snapshot.view.options.extend(episcope_saved::from_answers(answers));
    }

    pub fn link(&mut self, site: &str) -> Result<String> {
        self.snapshot.make_private(&[]);
        self.snapshot.add_histograms();
        Ok(link::summary(site, self.snapshot.clone())?)
    }

    pub fn save(&mut self, destination: &Destination, is_whole: bool) -> Result<()> {
        self.snapshot.make_private(&[]);
        let sealed = envelope::seal(WORKSPACE, &self.snapshot)?;
        destination.write(is_whole, &|sink| {
            Ok(std::iter::once(&sealed).chain(&self.files).try_for_each(|bytes| sink.write_all(bytes))?)
        })
    }
}

pub fn is_workspace(file: &Blob) -> bool {
    file.head(WORKSPACE.len()).is_ok_and(|head| head == WORKSPACE)
}

pub fn read(file: &InputFile) -> Result<(Snapshot, u64)> {
    let read = || {
        let len = envelope::sealed_len(WORKSPACE, &file.data.head(HEADER_BYTES)?)?;
        anyhow::Ok((envelope::unseal_snapshot(&file.data.head(len as usize)?)?, len))
    };
    read().with_context(|| file.path.clone())
}

/// Each source of a workspace that has a file, with that file under the workspace's path.
pub fn members(file: &InputFile) -> Result<Vec<(Source, InputFile)>> {
    let (snapshot, len) = read(file)?;
    let places = envelope::places(&snapshot, len, file.data.len()).with_context(|| file.path.clone())?;
    let with_file = |source: Source| {
        let (start, len) = places[source.bundle?][0];
        let path = format!("{}/{}", file.path, source.name);
        Some((source, InputFile { path, data: file.data.slice(start, len).ok()? }))
    };
    Ok(snapshot.sources.into_iter().filter_map(with_file).collect())
}
