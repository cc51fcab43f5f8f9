//! The workspace as a snapshot and files: for a link, a workspace file or the host's storage.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::slice::from_ref;
use std::sync::Arc;

use episcope_core::policy::PolicyFormat;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{EngineReply, EngineRequest, ReaderReply, ReaderRequest};
use episcope_core::request::RunSettings;
use episcope_core::suite::grouping::RunFacts;
use episcope_saved::{self as saved, Bundle, Snapshot, StoredResult};
use episcope_studies::{StudySummary, thumbnail};

use crate::{
    Content, Dataset, File, Policy, Result, Rollout, RunResult, Selection, Source, Tab, Workspace,
    expect_reply, push_new,
};

const LINKED_APPROACHES: usize = 50;
/// Of the files that are stored as they were dropped: those of one drop, and all policies together.
const MOST_RAW_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkContents {
    pub returns: bool,
    pub episode: bool,
    pub policies: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Link(LinkContents),
    File {
        only_ticked: bool,
    },
    /// Stays on this machine, so files may be kept as they were dropped, unless secrets came with them.
    Storage,
}

/// A workspace file.
pub struct Saved {
    /// To be written one after another.
    pub parts: Vec<File>,
    /// The sources that it lacks, and why.
    pub left_out: Vec<Problem>,
}

#[derive(Default)]
pub(crate) struct Draft {
    pub snapshot: Snapshot,
    /// The live source behind each of the snapshot's.
    pub sources: Vec<Source>,
    /// The paths from which its names were made.
    pub paths: Vec<String>,
    pub summaries: Vec<StudySummary>,
    /// The files of each bundle.
    pub bundles: Vec<Vec<File>>,
    pub left_out: Vec<Problem>,
    raw_policy_bytes: u64,
    /// By dataset, which thousands of sources may share.
    raw_bundles: HashMap<u32, Result<usize>>,
}

impl Draft {
    /// In storage the same files always have the same key, and are added once.
    fn bundle(&mut self, files: &[File], purpose: Purpose) -> usize {
        let (mut hasher, is_keyed) = (DefaultHasher::new(), purpose == Purpose::Storage);
        files.iter().for_each(|file| (&file.path, file.len, file.stamp).hash(&mut hasher));
        let key = if is_keyed { format!("{:016x}", hasher.finish()) } else { String::new() };
        let bundles = &mut self.snapshot.bundles;
        bundles.iter().position(|bundle| is_keyed && bundle.key == key).unwrap_or_else(|| {
            let name = |file: &File| if is_keyed { file.path.clone() } else { String::new() };
            bundles.push(Bundle { key, files: files.iter().map(|file| (name(file), file.len)).collect() });
            self.bundles.push(files.to_vec());
            bundles.len() - 1
        })
    }

    /// A robot's files keep their names, and are added once.
    fn folder(&mut self, files: &[File], purpose: Purpose) -> usize {
        self.bundles.iter().position(|other| other == files).unwrap_or_else(|| {
            let index = self.bundle(files, purpose);
            self.snapshot.bundles[index].files =
                files.iter().map(|file| (file.path.clone(), file.len)).collect();
            index
        })
    }

    fn raw(&mut self, dataset: &Dataset) -> Result<usize> {
        if let Some(bundle) = self.raw_bundles.get(&dataset.id) {
            return bundle.clone();
        }
        let bundle = match dataset.files.iter().map(|file| file.len).sum::<u64>() {
            ..=MOST_RAW_BYTES => Ok(self.bundle(&dataset.files, Purpose::Storage)),
            _ => Err("over 256 MiB".into()),
        };
        self.raw_bundles.entry(dataset.id).or_insert(bundle).clone()
    }
}

impl Workspace {
    /// `rename` sees the draft before its names are made private.
    pub(crate) async fn draft(&self, purpose: Purpose, rename: &dyn Fn(&mut Draft)) -> Result<Draft> {
        let (mut draft, link) =
            (Draft::default(), if let Purpose::Link(contents) = purpose { Some(contents) } else { None });
        let only_ticked = link.is_some() || purpose == Purpose::File { only_ticked: true };
        if purpose != Purpose::Storage {
            self.diagnose_shown().await;
        }
        let (selection, step) = (self.selection(), self.player.step.get());
        let pinned =
            if link.is_none_or(|contents| contents.episode) { self.player.pinned.get() } else { Vec::new() };
        let mut described_runs = HashSet::new();
        for source in self.sources().into_iter().filter(|source| source.selected || !only_ticked) {
            let mut stored = match self.stored_source(&source, purpose, &mut draft).await {
                Ok(Some(stored)) => saved::Source {
                    name: source.name.clone(),
                    colour: source.colour,
                    selected: source.selected,
                    searches: self.stored_searches(source.id, link),
                    ..stored
                },
                Ok(None) => continue,
                Err(problem) if link.is_some() => return Err(problem.about(&source.name)),
                Err(problem) => {
                    draft.left_out.push(problem.about(&source.name));
                    continue;
                }
            };
            if let Content::Log(log) = &source.content {
                stored.set_run_of_log(&log.run);
            }
            saved::set_facts(
                &mut stored.corrections,
                &facts_to_store(&source, only_ticked, &mut described_runs),
            );
            let has_own_episodes = stored.bundle.is_some() && matches!(source.content, Content::Rollout(_));
            for (run, result) in source.results().enumerate() {
                let place = |Selection { episode, .. }: &Selection| saved::Selection {
                    source: draft.sources.len(),
                    run,
                    episode: *episode,
                    step,
                };
                let selected = selection.iter().find(|own| own.run == *result).map(place);
                let pins: Vec<_> = pinned.iter().filter(|own| own.run == *result).map(place).collect();
                if !has_own_episodes {
                    let watched = selected.iter().chain(&pins).map(|place| place.episode).collect();
                    stored.runs.push(self.stored_result(result, watched, purpose).await?);
                }
                draft.snapshot.view.selection = selected.or(draft.snapshot.view.selection);
                draft.snapshot.view.pinned.extend(pins);
            }
            draft.snapshot.sources.push(stored);
            draft.sources.push(source);
        }
        draft.snapshot.view.options = saved::from_answers(&self.view.read());
        if purpose != Purpose::Storage {
            crate::robot_study::keep_studies_of(&mut draft.snapshot.view.options, &draft.sources);
        }
        draft.snapshot.settings = self.settings.get();
        draft.snapshot.set_curves(self.shared_curves.get());
        match link {
            None => draft.snapshot.environments = self.environments.get(),
            Some(contents) => self.add_what_a_link_shows(&mut draft, contents).await?,
        }
        rename(&mut draft);
        if purpose != Purpose::Storage {
            draft.snapshot.make_private(&draft.paths.iter().map(String::as_str).collect::<Vec<_>>());
        }
        self.pack_logs(&mut draft, purpose).await?;
        Ok(draft)
    }

    async fn add_what_a_link_shows(&self, draft: &mut Draft, contents: LinkContents) -> Result<()> {
        let is_study = self.tab() == Tab::Dynamics;
        draft.summaries =
            if is_study && !contents.policies { self.own_study_summaries() } else { Vec::new() };
        // The recipient's Run is to repeat the numbers that they see, whatever the controls have been set to since.
        let mut asked = draft
            .snapshot
            .sources
            .iter()
            .flat_map(|source| &source.runs)
            .filter_map(|result| result.settings.as_ref());
        if let Some(mut settings) = asked.next().cloned().filter(|_| !is_study) {
            asked.flat_map(|other| &other.env).for_each(|env| push_new(&mut settings.env, env.clone()));
            draft.snapshot.settings = settings;
        }
        draft.paths.extend(self.logs().iter().flat_map(|log| log.info.files.clone()));
        let curves = self.reduced_curves().await?;
        if !curves.is_empty() {
            draft.snapshot.set_curves(curves);
        }
        Ok(())
    }

    /// Nothing if such a source has no place in it. A log that is to be packed still lacks its bundle.
    async fn stored_source(
        &self,
        source: &Source,
        purpose: Purpose,
        draft: &mut Draft,
    ) -> Result<Option<saved::Source>> {
        let holding = |content| saved::Source::new("", 0, true, content);
        Ok(Some(match &source.content {
            Content::Policy(policy) => {
                return self.stored_policy(source.holding(policy.clone()), purpose, draft).await;
            }
            Content::Rollout(rollout) => self.stored_rollout(source.id, rollout, purpose, draft).await?,
            Content::Shared(shared) => shared.stored.clone(),
            _ if matches!(purpose, Purpose::Link(_)) => return Ok(None),
            Content::Log(log) => {
                draft.paths.extend(log.info.files.iter().cloned());
                let is_raw = purpose == Purpose::Storage
                    && !log.dataset.has_secrets()
                    && log.dataset.reading.only.is_none();
                let (run, bundle) = if is_raw {
                    (log.info.name.clone(), Some(draft.raw(&log.dataset)?))
                } else {
                    Default::default()
                };
                saved::Source { bundle, ..holding(saved::Content::Log { run, group: log.group.clone() }) }
            }
            // It is kept as a rollout, and asks again when it is restored.
            Content::Waiting(waiting) if purpose == Purpose::Storage && !waiting.dataset.has_secrets() => {
                saved::Source {
                    bundle: Some(draft.raw(&waiting.dataset)?),
                    corrections: saved::from_mapping(&waiting.dataset.reading.mapping),
                    ..holding(saved::Content::Rollout { path: source.name.clone() })
                }
            }
            Content::Waiting(_) => return Err("it awaits an answer, and original files are not kept".into()),
        }))
    }

    async fn stored_policy(
        &self,
        mut source: Source<Arc<Policy>>,
        purpose: Purpose,
        draft: &mut Draft,
    ) -> Result<Option<saved::Source>> {
        let may_be_raw = purpose == Purpose::Storage && !source.has_secrets;
        let is_whole = matches!(purpose, Purpose::Storage | Purpose::File { only_ticked: false });
        if source.hash.is_none() && source.description.is_none() && is_whole && !may_be_raw {
            self.describe(source.id).await;
            source = self.policy(source.id).unwrap_or(source);
        }
        draft.paths.push(source.files.model.clone());
        // The file that it waits for may need what packing leaves out, such as a contract in its metadata.
        let problem = source.description.as_ref().and_then(|described| described.setup.as_ref().err());
        let mut is_unsettled = source.info().is_some_and(|info| info.output_names.is_empty())
            || problem.is_some_and(|problem| matches!(problem.kind, ProblemKind::Lacks(_)));
        let mut robot = Vec::new();
        if source.hash.is_some() && !matches!(purpose, Purpose::Link(_)) {
            match self.robot_files(&source).await {
                Ok(files) => robot = files,
                Err(_) if may_be_raw => is_unsettled = true,
                Err(problem) => return Err(problem),
            }
        }
        let is_left_out = |contents: LinkContents| !contents.policies || source.has_robot();
        let (content, bundle) = match source.hash.clone() {
            Some(hash) if matches!(purpose, Purpose::Link(contents) if is_left_out(contents)) => {
                (saved::Content::Policy { hash }, None)
            }
            Some(hash) if !(is_unsettled && may_be_raw) => {
                (saved::Content::Policy { hash }, Some(draft.bundle(&[self.packed(&source).await?], purpose)))
            }
            _ if may_be_raw => {
                let is_new = draft.bundles.iter().all(|files| *files != source.contents);
                draft.raw_policy_bytes +=
                    source.contents.iter().filter(|_| is_new).map(|file| file.len).sum::<u64>();
                (draft.raw_policy_bytes <= MOST_RAW_BYTES).then_some(()).ok_or("over 256 MiB")?;
                (
                    saved::Content::PolicyFiles(source.files.clone()),
                    Some(draft.bundle(&source.contents, purpose)),
                )
            }
            _ if is_whole => return Err("it could not be read".into()),
            _ => return Ok(None),
        };
        let mut stored = saved::Source {
            bundle,
            robot: (!robot.is_empty() && matches!(content, saved::Content::Policy { .. }))
                .then(|| draft.folder(&robot, purpose)),
            corrections: saved::from_options(&source.options),
            ..saved::Source::new(&source.name, 0, true, content)
        };
        stored.set_place(&source.place);
        stored.corrections.extend(source.is_spare.then(|| ("spare".into(), "true".into())));
        let is_listed = !source.is_named && !matches!(purpose, Purpose::Link(_));
        stored.corrections.extend(is_listed.then(|| ("listed".into(), "true".into())));
        let shown = source
            .all_results
            .iter()
            .filter(|result| result.trial.as_ref().is_none_or(|trial| trial.is_of(&source)));
        shown
            .flat_map(|result| &result.warnings)
            .for_each(|warning| push_new(&mut stored.warnings, warning.clone()));
        Ok(Some(stored))
    }

    /// The policy without what its files may give away.
    pub(crate) async fn packed(&self, source: &Source<Arc<Policy>>) -> Result<File> {
        let own = source
            .contents
            .first()
            .filter(|_| source.files.format == PolicyFormat::Packed && source.contents.len() == 1);
        if let Some(packed) = own.or(source.packed.as_ref()) {
            return Ok(packed.clone());
        }
        let mut policy = source.runnable(&RunSettings::default());
        let mut answer = self.ask(&policy, EngineRequest::Pack).await;
        if answer.is_err() {
            // A mistyped correction must not keep it from being saved.
            policy.reference.options = Default::default();
            answer = self.ask(&policy, EngineRequest::Pack).await;
        }
        let packed = self.host.file_of(
            &format!("policy-{}", source.version),
            &expect_reply!(answer, EngineReply::Packed(bytes) => bytes)?,
        )?;
        for own in self.sources.write_quietly().iter_mut().filter(|own| own.id == source.id) {
            if let Content::Policy(policy) = &mut own.content
                && policy.version == source.version
            {
                Arc::make_mut(policy).packed = Some(packed.clone());
            }
        }
        Ok(packed)
    }

    async fn stored_rollout(
        &self,
        id: u32,
        rollout: &Rollout,
        purpose: Purpose,
        draft: &mut Draft,
    ) -> Result<saved::Source> {
        draft.paths.push(rollout.info.path.clone());
        let is_raw = purpose == Purpose::Storage && !rollout.dataset.has_secrets();
        let path = if is_raw { rollout.info.path.clone() } else { String::new() };
        let mut stored = saved::Source::new("", 0, true, saved::Content::Rollout { path });
        if let Purpose::Link(_) = purpose {
            // The notes themselves may quote the file.
            stored.warnings.extend(
                rollout
                    .info
                    .warnings
                    .first()
                    .map(|_| "Reading its file gave warnings, which the sender can see.".into()),
            );
        } else if is_raw {
            (stored.bundle, stored.corrections) =
                (Some(draft.raw(&rollout.dataset)?), saved::from_mapping(&rollout.info.mapping));
        } else {
            let answer = self
                .host
                .reader(ReaderRequest::ExportRollout(rollout.reference(), None), from_ref(&rollout.dataset))
                .await;
            let (bytes, mapping) =
                expect_reply!(answer, ReaderReply::Npz(bytes, mapping) => (bytes, mapping))?;
            stored.bundle =
                Some(draft.bundle(&[self.host.file_of(&format!("source-{id}"), &bytes)?], purpose));
            stored.corrections = saved::from_mapping(&mapping);
        }
        Ok(stored)
    }

    /// A packed log holds its names too, so this comes after they have been made private.
    async fn pack_logs(&self, draft: &mut Draft, purpose: Purpose) -> Result<()> {
        for index in 0..draft.sources.len() {
            let (source, stored) = (&draft.sources[index], &draft.snapshot.sources[index]);
            let (Content::Log(log), saved::Content::Log { group, .. }, None) =
                (&source.content, &stored.content, stored.bundle)
            else {
                continue;
            };
            let request = ReaderRequest::PackLog {
                log: log.reference(),
                name: stored.name.clone(),
                group: group.clone(),
            };
            let bytes = expect_reply!(self.host.reader(request, from_ref(&log.dataset)).await, ReaderReply::Bytes(bytes) => bytes)?;
            let file = self.host.file_of(&format!("source-{}", source.id), &bytes)?;
            draft.snapshot.sources[index].bundle = Some(draft.bundle(&[file], purpose));
        }
        Ok(())
    }

    /// `watched` are the episodes that are selected or pinned.
    async fn stored_result(
        &self,
        result: &RunResult,
        mut watched: Vec<u32>,
        purpose: Purpose,
    ) -> Result<StoredResult> {
        let mut stored = result.to_stored();
        match purpose {
            Purpose::Link(contents) => {
                stored.traces.clear();
                watched.retain(|_| contents.episode);
                // The curves of many episodes would make a link far longer than their returns do.
                stored.table.iter_mut().for_each(|table| table.approaches.truncate(LINKED_APPROACHES));
            }
            Purpose::File { .. } if result.evaluated().is_some() => {
                drop(watched.splice(..0, [result.worst_episode(None), result.best_episode()]))
            }
            _ => watched.clear(),
        }
        for episode in watched {
            if stored.traces.iter().all(|(other, _)| *other != episode) {
                let (trace, extras) = self.trace(result, episode).await?;
                stored.traces.push((episode, episcope_envs::stow(trace, &extras)));
            }
        }
        Ok(stored)
    }

    /// To the ticked sources and the open view. `site` is the page's address.
    pub async fn link(&self, site: &str, contents: LinkContents) -> Result<String> {
        self.link_to(self.draft(Purpose::Link(contents), &|_| ()).await?, site, contents).await
    }

    pub(crate) async fn link_to(&self, draft: Draft, site: &str, contents: LinkContents) -> Result<String> {
        let Draft { mut snapshot, bundles, summaries, sources, .. } = draft;
        for (stored, source) in snapshot.sources.iter_mut().zip(&sources) {
            if self.policy(source.id).is_some_and(|policy| policy.has_robot()) {
                stored.warnings.insert(0, crate::robot::LEFT_OUT.into());
            }
        }
        self.add_likenesses(&mut snapshot, episcope_core::robot::Detail::Rough).await;
        // They would crowd the findings out of a short link.
        if contents == LinkContents::default() && self.tab() != Tab::Dynamics {
            crate::robot_study::keep_studies_of(&mut snapshot.view.options, &[]);
        }
        if snapshot.runs_mut().next().is_none()
            && snapshot.searches_mut().next().is_none()
            && snapshot.curves.is_none()
            && self.study_summaries().is_empty()
            && self.robot_studies().is_empty()
            && self.score_tables().is_empty()
        {
            return Err("There is nothing to share yet. Run a policy, or open a rollout or a log.".into());
        }
        snapshot.add_histograms();
        snapshot.runs_mut().filter(|_| !contents.returns).for_each(StoredResult::forget_episodes);
        let mut attachments = Vec::new();
        for bundle in bundles {
            attachments.push(vec![self.host.read(&bundle[0]).await?]);
        }
        let link =
            thumbnail::link(&summaries, &snapshot, &|snapshot| match contents == LinkContents::default() {
                true => saved::link::summary(site, snapshot),
                false => saved::link::encode(site, &snapshot, &attachments),
            });
        link.map_err(Problem::invalid)
    }

    pub async fn save(&self) -> Result<Saved> {
        self.file_of(self.draft(Purpose::File { only_ticked: false }, &|_| ()).await?)
    }

    pub(crate) fn file_of(&self, Draft { snapshot, bundles, left_out, .. }: Draft) -> Result<Saved> {
        let sealed = self.host.file_of("snapshot", &seal(&snapshot)?)?;
        Ok(Saved { parts: std::iter::once(sealed).chain(bundles.into_iter().flatten()).collect(), left_out })
    }
}

/// An excerpt, such as a link, holds nothing from files of settings but the seed. Elsewhere a run's settings are
/// stored with one of its sources.
fn facts_to_store(source: &Source, is_excerpt: bool, described_runs: &mut HashSet<String>) -> RunFacts {
    let is_first = |place: episcope_core::suite::CheckpointId| described_runs.insert(place.run);
    let has_settings =
        !is_excerpt && !source.facts.settings.is_empty() && source.place().is_some_and(is_first);
    RunFacts {
        seed: source.facts.seed.filter(|_| !is_excerpt || source.label.is_some()),
        settings: if has_settings { source.facts.settings.clone() } else { Vec::new() },
        doubt: source.facts.doubt.clone().filter(|_| !is_excerpt),
    }
}

pub(crate) fn seal(snapshot: &Snapshot) -> Result<Vec<u8>> {
    saved::envelope::seal(saved::envelope::WORKSPACE, snapshot).map_err(Problem::invalid)
}
