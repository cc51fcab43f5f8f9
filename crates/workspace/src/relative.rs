//! Names as links and workspace files store them: without the folders above what was opened.

use std::collections::{BTreeMap, BTreeSet};

use episcope_core::seeds::group_name;
use episcope_core::setting::Form;
use episcope_core::suite::{CHOICE_FLAGS, CheckpointId, Score, places, regroup};
use episcope_core::text::{distinct_names, file_name, stem};
use episcope_saved::{self as saved, Renaming, Snapshot, user_folder_end};

use crate::save::{Draft, Purpose};
use crate::{Content, LinkContents, Log, Result, Saved, Workspace};

/// Where the sources came from, on a host whose paths lead beyond what was opened. What is saved through it holds
/// only the ticked sources.
pub struct Origins {
    /// The files and folders that the user named.
    pub given: Vec<String>,
    pub user: Option<String>,
}

impl Origins {
    pub async fn link(&self, workspace: &Workspace, site: &str) -> Result<String> {
        self.link_with(workspace, site, LinkContents::default()).await
    }

    pub async fn link_with(
        &self,
        workspace: &Workspace,
        site: &str,
        contents: LinkContents,
    ) -> Result<String> {
        workspace
            .link_to(
                workspace.draft(Purpose::Link(contents), &|draft| self.rename(draft)).await?,
                site,
                contents,
            )
            .await
    }

    pub async fn html_report(&self, workspace: &Workspace) -> Result<String> {
        let draft =
            workspace.draft(Purpose::Link(LinkContents::default()), &|draft| self.rename(draft)).await?;
        workspace.html_report_of(draft, &|_| Box::pin(async { Ok(None) })).await
    }

    pub async fn save(&self, workspace: &Workspace) -> Result<Saved> {
        workspace
            .file_of(workspace.draft(Purpose::File { only_ticked: true }, &|draft| self.rename(draft)).await?)
    }

    fn rename(&self, draft: &mut Draft) {
        let (mut policies, mut rollouts, mut logs, mut tables) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, source) in draft.sources.iter().enumerate() {
            match &source.content {
                Content::Policy(policy) => policies.push((index, policy.files.model.as_str())),
                Content::Rollout(rollout) => rollouts.push((index, rollout.info.path.as_str())),
                Content::Log(log) => logs.push((index, &**log)),
                Content::Shared(shared) => match shared.table() {
                    Some(table) => tables.push((index, table.file.as_str())),
                    None => policies.push((index, shared.path.as_str())),
                },
                Content::Waiting(_) => {}
            }
        }
        let snapshot = &mut draft.snapshot;
        let [names, runs, methods] = self.rename_policies(snapshot, &policies);
        for summary in &mut draft.summaries {
            let own = draft
                .sources
                .iter()
                .map(|source| &source.name)
                .filter(|name| summary.name.starts_with(*name))
                .max_by_key(|name| name.len());
            if let Some((old, new)) = own.and_then(|old| Some((old, names.get(old)?))) {
                summary.name = summary.name.replacen(old, new, 1);
            }
        }
        let (paths, mut names) = (self.paths(rollouts.iter().map(|(_, path)| *path)), Renaming::default());
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        for ((index, whole), name) in rollouts.iter().zip(distinct_names(&paths)) {
            snapshot.sources[*index].name = names.give(whole, &name);
        }
        for ((index, log), (name, run, group)) in logs.iter().zip(self.logs(&logs)) {
            let source = &mut snapshot.sources[*index];
            let group = methods.get(&log.group).cloned().unwrap_or(group);
            (source.name, source.content) = (name, saved::Content::Log { run: String::new(), group });
            source.set_run_of_log(runs.get(&log.run).unwrap_or(&run));
        }
        for ((index, _), file) in tables.iter().zip(self.paths(tables.iter().map(|(_, file)| *file))) {
            if let saved::Content::Scores(table) = &mut snapshot.sources[*index].content {
                table.file = file;
            }
        }
        // The choice of runs has been made, and its patterns were for the old names.
        snapshot
            .view
            .options
            .retain(|(name, _)| CHOICE_FLAGS.iter().all(|flag| name.strip_prefix("set:") != Some(flag.name)));
        draft.paths.clear();
    }

    /// Names the policies, their runs and their methods anew.
    fn rename_policies(&self, snapshot: &mut Snapshot, policies: &[(usize, &str)]) -> [Renaming; 3] {
        let paths = self.paths(policies.iter().map(|(_, path)| *path));
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let [mut names, mut runs, mut methods]: [Renaming; 3] = Default::default();
        let old_places = policies
            .iter()
            .map(|(index, _)| Score { place: snapshot.sources[*index].place(), ..Score::default() });
        let (mut regrouped, mut is_changed): (Vec<_>, _) = (old_places.collect(), false);
        regroup(&mut regrouped, &mut Form::new(&saved::to_answers(&snapshot.view.options)));
        let mut named_methods = Vec::new();
        for (((&(index, whole), path), new), score) in
            policies.iter().zip(&paths).zip(places(&paths)).zip(regrouped)
        {
            let source = &mut snapshot.sources[index];
            let old = source.place();
            // A source of a workspace has a place that its path does not give.
            let is_cut = whole.contains(&old.run) && !path.contains(&old.run);
            let run = if is_cut { &new.run } else { &old.run };
            let gone = &whole[..whole.len().saturating_sub(path.len())];
            let method =
                if is_cut { without_folders(&old.method, &parts(gone)) } else { Some(old.method.clone()) };
            let method =
                &method.filter(|_| !is_cut || old.method != group_name(&old.run)).unwrap_or(new.method);
            let place = CheckpointId {
                run: runs.give(&old.run, run),
                method: methods.give(&old.method, method),
                ..old.clone()
            };
            let is_kept = path.ends_with(&source.name) || whole == *path;
            source.name = names
                .give(&source.name, &if is_kept { source.name.clone() } else { place.name(path, &paths) });
            is_changed |= place != old;
            source.set_place(&place);
            named_methods.extend(
                (score.place.method != old.method)
                    .then_some((index, CheckpointId { method: score.place.method, ..place })),
            );
        }
        // The patterns of the option `methods` were for the old names, so their outcome is stored in their stead.
        if is_changed {
            snapshot.view.options.retain(|(name, _)| name != "set:methods");
            named_methods.iter().for_each(|(index, place)| snapshot.sources[*index].set_place(place));
        }
        snapshot.view.follow(&names);
        [names, runs, methods]
    }

    /// Each path from the name of what was given on, or from as many folders above that as tell it, and its method,
    /// from the others. It is empty if it is itself a folder above.
    fn paths<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Vec<String> {
        let given: Vec<_> = self.given.iter().map(|path| parts(path)).collect();
        let above: BTreeSet<_> =
            given.iter().flat_map(|parts| (0..parts.len()).map(|end| &parts[..end])).collect();
        let cut = |path| {
            let parts = parts(path);
            let count = (0..=parts.len()).rfind(|&end| above.contains(&parts[..end])).unwrap_or(0);
            let typed = &parts[..parts.len().min(count + 1)];
            let is_private = |part: &&str| ["", ".."].contains(part) || self.user.as_deref() == Some(part);
            let least =
                typed.iter().rposition(is_private).map_or(0, |last| last + 1).max(user_folder_end(typed));
            Cut { count: count.max(least), least, parts }
        };
        let mut cuts: Vec<_> = paths.map(cut).collect();
        while lengthen_namesakes(&mut cuts) {}
        cuts.iter().map(Cut::rest).collect()
    }

    /// The name, the run and the group of each log. Those that shared either still do, and no others.
    fn logs(&self, logs: &[(usize, &Log)]) -> Vec<(String, String, String)> {
        let [mut names, mut runs, mut groups]: [Renaming; 3] = Default::default();
        let rename = |((_, log), rest): (&(usize, &Log), String)| {
            let run = &log.info;
            let cut = parts(&run.name).len() - rest.split_terminator('/').count();
            let name = if rest.is_empty() {
                run.files.first().map_or("run", |file| own_name(file)).into()
            } else {
                rest
            };
            let gone = &parts(&run.name)[..cut];
            let own_run =
                without_folders(&log.run, gone).filter(|_| log.run != run.name).unwrap_or(name.clone());
            let group = without_folders(&log.group, gone).filter(|_| log.group != group_name(&log.run));
            let group = group.unwrap_or_else(|| group_name(&own_run));
            (names.give(&run.name, &name), runs.give(&log.run, &own_run), groups.give(&log.group, &group))
        };
        logs.iter().zip(self.paths(logs.iter().map(|(_, log)| log.info.name.as_str()))).map(rename).collect()
    }
}

struct Cut<'a> {
    parts: Vec<&'a str>,
    /// How many of them go.
    count: usize,
    /// How many must, since they lead to a user's folder or out of the current one.
    least: usize,
}

impl Cut<'_> {
    fn rest(&self) -> String {
        self.parts[self.count..].join("/")
    }
}

/// A name that may have been made from a path, without the folders that are to go, if anything is left of it.
/// A method's name lacks their seeds and dates, and may go on with settings.
fn without_folders(name: &str, gone: &[&str]) -> Option<String> {
    let starts_with = |part: &str, folder: &str| {
        part.strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || (!folder.is_empty() && rest.starts_with(' ')))
    };
    let mut kept = parts(name);
    let mut rest = "";
    while let Some(&first) = kept.first() {
        let mut spellings = gone.iter().flat_map(|&folder| {
            let bare = folder.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches('_');
            [folder.to_owned(), group_name(folder), bare.to_owned()]
        });
        let Some(folder) = spellings.find(|folder| starts_with(first, folder)) else { break };
        rest = first[folder.len()..].trim_start();
        kept.remove(0);
    }
    Some(if kept.is_empty() { rest.into() } else { kept.join("/") }).filter(|name: &String| !name.is_empty())
}

/// An absolute path starts with an empty part.
fn parts(path: &str) -> Vec<&str> {
    let kept =
        path.split('/').enumerate().filter(|&(index, part)| part != "." && (index == 0 || !part.is_empty()));
    kept.map(|(_, part)| part).collect()
}

/// Whether any has changed. What was opened from one folder stays together.
fn lengthen_namesakes(cuts: &mut [Cut]) -> bool {
    let mut folders = BTreeSet::new();
    for key in [str::to_owned, group_name] {
        let mut namesakes: BTreeMap<String, Vec<&Cut>> = BTreeMap::new();
        cuts.iter().for_each(|cut| namesakes.entry(key(&cut.rest())).or_default().push(cut));
        let whole = |cut: &Cut| key(&cut.parts.join("/"));
        let confused =
            namesakes.into_values().filter(|same| same.iter().any(|cut| whole(cut) != whole(same[0])));
        folders.extend(confused.flatten().map(|cut| cut.parts[..cut.count].to_vec()));
    }
    let short =
        cuts.iter_mut().filter(|cut| cut.count > cut.least && folders.contains(&cut.parts[..cut.count]));
    short.map(|cut| cut.count -= 1).count() > 0
}

fn own_name(path: &str) -> &str {
    if file_name(path).contains("tfevents") { "events" } else { stem(path) }
}
