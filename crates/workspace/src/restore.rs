//! Adds the sources of a snapshot to the workspace, and shows what it showed.

use std::collections::HashMap;
use std::sync::Arc;

use episcope_core::policy::{PolicyFiles, PolicyFormat};
use episcope_core::problem::Problem;
use episcope_core::protocol::{Reading, Records, Wanted};
use episcope_core::request::RunSettings;
use episcope_core::setting::SettingValues;
use episcope_saved::envelope::{self, HEADER_BYTES, WORKSPACE};
use episcope_saved::{self as saved, Snapshot, StoredResult};

use crate::graft::Return;
use crate::robot::KeptRobot;
use crate::trial::settings_of;
use crate::{
    Content, Dataset, File, Log, Origin, Policy, Result, Rollout, RunResult, Selection, Trial, Workspace,
    push_new,
};

/// The files of each bundle, and for those that have been read, what they hold.
struct Bundles {
    files: Vec<Vec<File>>,
    opened: HashMap<usize, (Arc<Dataset>, Records)>,
    /// What stands before a source's name in its path.
    prefix: String,
    /// Sources with higher ids came with these bundles.
    last_earlier_id: u32,
}

impl Workspace {
    async fn head(&self, file: &File, len: u64) -> Result<Vec<u8>> {
        self.host.read(&self.host.part(file, 0, len)?).await
    }

    /// A report counts as one.
    pub async fn is_workspace(&self, file: &File) -> bool {
        file.path.ends_with(".episcope")
            || self.head(file, WORKSPACE.len() as u64).await.is_ok_and(|head| head == WORKSPACE)
            || self.workspace_in_report(file).await.is_some()
    }

    /// Takes a whole link or its fragment.
    pub async fn open_link(&self, link: &str) -> Result<()> {
        let (snapshot, attachments) = saved::link::decode(link).map_err(Problem::invalid)?;
        let files = attachments
            .iter()
            .map(|bundle| bundle.iter().map(|bytes| self.host.file_of("", bytes)).collect());
        self.restore(snapshot, files.collect::<Result<_>>()?, true).await;
        Ok(())
    }

    /// The same with far less code, for an empty workspace and a link that holds no files. Tells whether it was one.
    pub async fn open_plain_link(&self, link: &str) -> Result<bool> {
        let (snapshot, attachments) = saved::link::decode(link).map_err(Problem::invalid)?;
        let is_plain = attachments.is_empty()
            && self.is_empty()
            && snapshot.sources.iter().all(|source| source.bundle.is_none());
        if is_plain {
            let add = async |_: &saved::Source, _, _: &mut Bundles| Err("it is damaged".into());
            self.restore_by(snapshot, Vec::new(), true, add, async |id, _| id).await;
        }
        Ok(is_plain)
    }

    /// Unless everything is wanted, the file counts as a folder of its sources, with their corrections.
    pub async fn open_workspace_file(&self, file: &File, wanted: Wanted) -> Result<Vec<u32>> {
        let within = self.workspace_in_report(file).await.transpose()?;
        let file = within.as_ref().unwrap_or(file);
        let explain = |error| Problem::invalid(error).about(&file.path);
        let len =
            envelope::sealed_len(WORKSPACE, &self.head(file, HEADER_BYTES as u64).await?).map_err(explain)?;
        let snapshot = envelope::unseal_snapshot(&self.head(file, len).await?).map_err(explain)?;
        let places = envelope::places(&snapshot, len, file.len).map_err(explain)?;
        let part = |(&(start, len), (path, _)): (&(u64, u64), &(String, u64))| {
            Ok(File { path: path.clone(), ..self.host.part(file, start, len)? })
        };
        let parts = |(places, bundle): (&Vec<_>, &saved::Bundle)| {
            places.iter().zip(&bundle.files).map(part).collect()
        };
        let files = places.iter().zip(&snapshot.bundles).map(parts).collect::<Result<_>>()?;
        if wanted == Wanted::Everything {
            return Ok(self.restore(snapshot, files, true).await.0);
        }
        let (mut bundles, mut ids) = (
            Bundles {
                files,
                opened: HashMap::new(),
                last_earlier_id: self.last_id.get(),
                prefix: format!("{}/", file.path),
            },
            Vec::new(),
        );
        let is_wanted = |source: &saved::Source| {
            source.bundle.is_some()
                && matches!(source.content, saved::Content::Policy { .. }) == (wanted == Wanted::Policies)
        };
        for source in snapshot.sources.into_iter().filter(is_wanted) {
            let source = saved::Source { corrections: source.corrections_to_repeat(), ..source };
            let added = self.add_stored_source(&source, None, &mut bundles).await;
            ids.extend(
                added.map_err(|problem| self.notify_unread(problem.about(&source.name))).unwrap_or_default(),
            );
        }
        self.set_selected(&ids, true);
        self.relabel();
        Ok(ids)
    }

    /// Results `from_elsewhere` are compared with any rerun. Gives the sources, and whether all could be read.
    pub(crate) async fn restore(
        &self,
        snapshot: Snapshot,
        files: Vec<Vec<File>>,
        from_elsewhere: bool,
    ) -> (Vec<u32>, bool) {
        let add = async |source: &saved::Source, colour, bundles: &mut Bundles| {
            self.add_stored_source(source, Some(colour), bundles).await
        };
        let merge = async |id, returns: &mut Vec<Return>| {
            let id = self.merge_policy_with_twin(id, returns).await;
            let id = self.merge_rollout_with_twin(id).await;
            self.merge_shared_with_twin(id, returns)
        };
        self.restore_by(snapshot, files, from_elsewhere, add, merge).await
    }

    /// The two steps that a plain link has no use for come from the caller, so that it does not link them.
    async fn restore_by(
        &self,
        snapshot: Snapshot,
        files: Vec<Vec<File>>,
        from_elsewhere: bool,
        add_from_bundle: impl AsyncFn(&saved::Source, usize, &mut Bundles) -> Result<Vec<u32>>,
        merge_with_twin: impl AsyncFn(u32, &mut Vec<Return>) -> u32,
    ) -> (Vec<u32>, bool) {
        let Snapshot { settings, view, sources, curves, more_curves, environments, .. } = snapshot;
        let _hold = self.sources.hold();
        self.select_only(&[]);
        self.settings.set(settings.clone());
        if let Some(first) = curves {
            self.shared_curves.set([vec![first], more_curves].concat());
        }
        environments.into_iter().for_each(|id| push_new(&mut self.environments.write(), id));
        let options =
            view.options.iter().map(|(name, value)| (name.strip_prefix("set:").unwrap_or(name), value));
        let theirs = options.fold(SettingValues::default(), |all, (name, value)| all.with(name, value));
        self.view.set(self.with_own_cover(theirs));

        let mut bundles = Bundles {
            files,
            opened: HashMap::new(),
            last_earlier_id: self.last_id.get(),
            prefix: String::new(),
        };
        let (had_sources, mut colours, mut ids, mut is_whole) =
            (!self.sources.read().is_empty(), HashMap::new(), Vec::new(), true);
        let (mut pinned, mut returns, mut renaming) = (Vec::new(), Vec::new(), self.renaming());
        for (index, mut source) in sources.into_iter().enumerate() {
            let colour = if had_sources {
                *colours.entry(source.colour).or_insert_with(|| self.free_colour())
            } else {
                source.colour
            };
            source.corrections = source.corrections_to_repeat();
            renaming.apply(&mut source);
            let with_settings = |result: StoredResult| {
                Arc::new(StoredResult { settings: settings_of(&result, &settings), ..result })
            };
            let results: Vec<_> = std::mem::take(&mut source.runs).into_iter().map(with_settings).collect();
            let searches = std::mem::take(&mut source.searches);
            let added = if source.bundle.is_none() {
                Ok(vec![self.add_shared(source.clone(), Some(colour), "", None)])
            } else {
                add_from_bundle(&source, colour, &mut bundles).await
            };
            let mut own = match added {
                Ok(own) => own,
                Err(problem) => {
                    self.notify_unread(problem.about(&source.name));
                    is_whole = false;
                    continue;
                }
            };
            let is_spare = source.corrections.iter().any(|(name, _)| name == "spare");
            self.select_by(&|other| own.contains(&other.id).then_some((source.selected, is_spare)));
            if let [id] = &mut own[..] {
                returns.extend(self.log_return(*id, &source, bundles.last_earlier_id));
                self.edit_policy(*id, |policy| {
                    policy.expected.extend(results.iter().filter(|_| from_elsewhere).cloned())
                });
                self.add_stored_results(*id, &source, results);
                if had_sources {
                    *id = merge_with_twin(*id, &mut returns).await;
                }
                searches.into_iter().for_each(|search| self.hold_search(*id, Arc::new(search)));
                let find = |place: &saved::Selection| {
                    let run = self
                        .with_source(*id, |own| own.results().nth(place.run).cloned())
                        .filter(|_| place.source == index)?;
                    (run.job().is_some()
                        || run.stored().is_some()
                        || (place.episode as usize) < run.table().len())
                    .then_some(Selection { run, episode: place.episode })
                };
                pinned.extend(view.pinned.iter().filter_map(find));
                if let Some((Selection { run, episode }, place)) =
                    view.selection.and_then(|place| Some((find(&place)?, place)))
                {
                    self.go_to(&run, episode, place.step);
                }
            }
            ids.extend(own);
        }
        self.player.pinned.set(pinned);
        self.follow_twins(&returns, bundles.last_earlier_id);
        (ids, is_whole)
    }

    pub(crate) fn add_stored_results(
        &self,
        id: u32,
        source: &saved::Source,
        results: Vec<Arc<StoredResult>>,
    ) {
        results.into_iter().for_each(|result| self.add_stored_result(id, result, &source.warnings));
    }

    pub(crate) fn add_stored_result(&self, id: u32, stored: Arc<StoredResult>, warnings: &[String]) {
        let result_id = self.next_id();
        self.edit(id, |source| {
            let (edition, corrections, place) = match &source.content {
                Content::Policy(policy) => (policy.edition, policy.options.clone(), policy.place.clone()),
                Content::Shared(shared) => {
                    (0, saved::to_options(&shared.stored.corrections), shared.stored.place())
                }
                _ => return,
            };
            let trial = stored.settings.clone().map(|settings| Trial { edition, corrections, settings });
            let as_it_ran = RunSettings {
                env: vec![episcope_envs::exactly(&stored.env)],
                scoring: stored.scoring.clone(),
                ..RunSettings::default()
            };
            let result = RunResult::new(result_id, source, place, trial, Origin::Stored(stored));
            source.all_results.push(Arc::new(match &source.content {
                Content::Policy(policy) => result.playable(policy.runnable(&as_it_ran), warnings.into()),
                _ => result,
            }));
        });
    }

    /// A file that had a question may give several sources, or none.
    async fn add_stored_source(
        &self,
        source: &saved::Source,
        colour: Option<usize>,
        bundles: &mut Bundles,
    ) -> Result<Vec<u32>> {
        let last_earlier_id = bundles.last_earlier_id;
        let bundle = source.bundle.ok_or("it is damaged")?;
        // Outside storage a bundle is one file without a name, unless it is a robot's.
        let path = format!("{}{}", bundles.prefix, source.name);
        bundles.files[bundle]
            .iter_mut()
            .filter(|file| file.path.is_empty())
            .for_each(|file| file.path.clone_from(&path));
        let policy = |files, contents| Policy {
            options: saved::to_options(&source.corrections),
            is_named: source.corrections.iter().all(|(name, _)| name != "listed"),
            ..Policy::new(self.next_id(), source.place(), files, contents)
        };
        let content = match &source.content {
            saved::Content::Scores(_) => return Err("it is damaged".into()),
            saved::Content::Policy { hash } => {
                let (parts, statistics, configs) = Default::default();
                let robot = source.robot.map(|robot| bundles.files[robot].clone()).unwrap_or_default();
                let files = PolicyFiles {
                    format: PolicyFormat::Packed,
                    model: path.clone(),
                    parts,
                    statistics,
                    configs,
                    robot: robot.iter().map(|file| file.path.clone()).collect(),
                };
                let file = File { path, ..bundles.files[bundle][0].clone() };
                let mut own = policy(files, [std::slice::from_ref(&file), &robot].concat());
                (own.hash, own.packed) = (Some(hash.clone()), Some(file));
                own.kept_robot = Some(Arc::new(KeptRobot::new(&own, String::new(), robot)));
                Content::Policy(Arc::new(own))
            }
            saved::Content::PolicyFiles(files) => {
                let is_named = !files.model.contains('/');
                Content::Policy(Arc::new(Policy {
                    is_named,
                    ..policy(files.clone(), bundles.files[bundle].clone())
                }))
            }
            saved::Content::Rollout { path } => {
                let ((dataset, records), mapping) =
                    (self.read_bundle(bundle, bundles).await?, saved::to_mapping(&source.corrections));
                let Some(index) =
                    records.rollouts.iter().position(|info| path.is_empty() || info.path == *path)
                else {
                    // The file has a question, which the corrections may answer.
                    let path = if path.is_empty() { &dataset.files[0].path } else { path };
                    return self.read_alone(dataset, path.clone(), mapping, &[]).await;
                };
                let rollout = Rollout {
                    info: Arc::new(records.rollouts[index].clone()),
                    error: None,
                    dataset: dataset.clone(),
                    index,
                };
                let id = self.add(&source.name, colour, Content::Rollout(Arc::new(rollout)));
                self.remap(id, |own| *own = mapping).await;
                return Ok(vec![id]);
            }
            saved::Content::Log { run, group } => {
                let (dataset, records) = self.read_bundle(bundle, bundles).await?;
                let Some(index) = records.logs.iter().position(|info| run.is_empty() || info.name == *run)
                else {
                    let cause = records
                        .unread
                        .first()
                        .cloned()
                        .unwrap_or_else(|| "its saved file no longer holds it".into());
                    return Some(self.add_questions(dataset, records.questions.clone()))
                        .filter(|ids| !ids.is_empty())
                        .ok_or(cause);
                };
                let info = Arc::new(records.logs[index].clone());
                let is_twin = |old: &&crate::Source| {
                    old.id <= last_earlier_id
                        && matches!(&old.content, Content::Log(log) if log.info.digest == info.digest)
                };
                if let Some(twin) = self.sources.read().iter().find(is_twin) {
                    return Ok(vec![twin.id]);
                }
                Content::Log(Arc::new(Log {
                    group: group.clone(),
                    run: source.run_of_log().into(),
                    info,
                    dataset: dataset.clone(),
                    index,
                }))
            }
        };
        Ok(vec![self.add_with_facts(source, colour, content)])
    }

    async fn read_bundle<'a>(
        &self,
        bundle: usize,
        bundles: &'a mut Bundles,
    ) -> Result<&'a (Arc<Dataset>, Records)> {
        if !bundles.opened.contains_key(&bundle) {
            let (dataset, _, records) =
                self.read_dataset(bundles.files[bundle].clone(), Reading::default()).await?;
            bundles.opened.insert(bundle, (dataset, records));
        }
        Ok(&bundles.opened[&bundle])
    }
}
