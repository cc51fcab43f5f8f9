//! The workspace as a snapshot and files: for a link, a workspace file or browser storage.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::policy::PolicyFormat;
use episcope_core::protocol::{EngineReply, EngineRequest, ReaderReply, ReaderRequest};
use episcope_core::report::about;
use episcope_saved::{self as saved, Bundle, Content, Curves, Snapshot, Source};
use episcope_studies::thumbnail;
use leptos::prelude::*;

use super::{Log, Policy, Rollout, RunResult, Waiting, Workspace};
use crate::files::{Dropped, bytes_of};
use crate::workers::{Dataset, ask_engine, ask_records, expect_reply};

/// The width in pixels to which a link's curves are reduced.
const CURVE_WIDTH: usize = 40;
const LINKED_APPROACHES: usize = 50;
/// Larger drops are not copied into browser storage.
const MOST_STORED_BYTES: f64 = (256 << 20) as f64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkContents {
    pub returns: bool,
    pub episode: bool,
    pub policies: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Link(LinkContents),
    File,
    /// Stays on this machine, so rollouts and logs are kept as they were dropped, unless secrets came with them.
    Browser,
}

#[derive(Default)]
pub struct Draft {
    pub snapshot: Snapshot,
    /// The files of each bundle.
    pub bundles: Vec<Vec<Dropped>>,
    /// Sources that could not be included.
    pub left_out: Vec<String>,
}

impl Draft {
    /// With `is_keyed`, the same files always give the same key, and are added once.
    fn bundle(&mut self, files: &[Dropped], is_keyed: bool) -> usize {
        let mut hasher = DefaultHasher::new();
        files.iter().for_each(|one| {
            (&one.path, one.file.size() as u64, one.file.last_modified() as u64).hash(&mut hasher)
        });
        let key = if is_keyed { format!("{:016x}", hasher.finish()) } else { String::new() };
        let bundles = &mut self.snapshot.bundles;
        if let Some(index) = bundles.iter().position(|bundle| is_keyed && bundle.key == key) {
            return index;
        }
        let name = |file: &Dropped| if is_keyed { file.path.clone() } else { String::new() };
        bundles.push(Bundle {
            key,
            files: files.iter().map(|file| (name(file), file.file.size() as u64)).collect(),
        });
        self.bundles.push(files.to_vec());
        self.bundles.len() - 1
    }

    /// A rollout or log as the reader wrote it, without what its original may give away.
    fn rewritten(&mut self, source: u32, bytes: &[u8], purpose: Purpose) -> Result<usize, String> {
        Ok(self
            .bundle(&[Dropped::from_bytes(&format!("source-{source}"), bytes)?], purpose == Purpose::Browser))
    }

    /// A packed log holds its names too, so this comes after they have been made private.
    async fn pack_log(&mut self, source: usize, log: &Log, purpose: Purpose) -> Result<(), String> {
        let Source { name, content: Content::Log { group, .. }, .. } = &self.snapshot.sources[source] else {
            return Ok(());
        };
        let request =
            ReaderRequest::PackLog { log: log.reference(), name: name.clone(), group: group.clone() };
        let answer = ask_records(vec![log.dataset.clone()], request).await;
        let bytes = expect_reply!(answer, ReaderReply::Bytes(bytes) => bytes)?;
        self.snapshot.sources[source].bundle = Some(self.rewritten(log.id, &bytes, purpose)?);
        Ok(())
    }

    fn dataset(&mut self, dataset: &Dataset, name: &str) -> Option<usize> {
        if dataset.files.iter().map(|file| file.file.size()).sum::<f64>() > MOST_STORED_BYTES {
            self.left_out.push(name.into());
            return None;
        }
        Some(self.bundle(&dataset.files, true))
    }
}

impl Workspace {
    pub async fn draft(self, purpose: Purpose) -> Result<Draft, String> {
        let mut draft = Draft::default();
        let is_link = matches!(purpose, Purpose::Link(_));
        let is_included = |selected: bool| selected || !is_link;
        let mut sources = Vec::new();
        for policy in self.policies.get_untracked().into_iter().filter(|policy| is_included(policy.selected))
        {
            sources.extend(
                self.policy_source(&policy, purpose, &mut draft).await?.map(|source| (policy.id, source)),
            );
        }
        for rollout in
            self.rollouts.get_untracked().into_iter().filter(|rollout| is_included(rollout.selected))
        {
            sources.extend(
                rollout_source(&rollout, purpose, &mut draft).await?.map(|source| (rollout.id, source)),
            );
        }
        let (logs, mut to_pack) = (self.logs.get_untracked(), Vec::new());
        for log in logs.iter().filter(|_| !is_link) {
            let is_raw =
                purpose == Purpose::Browser && !log.dataset.has_secrets() && !log.dataset.is_narrowed();
            to_pack.extend((!is_raw).then_some((sources.len(), log)));
            sources.extend(log_source(log, is_raw, &mut draft).map(|source| (log.id, source)));
        }
        let is_kept = |waiting: &Waiting| purpose == Purpose::Browser && !waiting.dataset.has_secrets();
        for waiting in self.waiting.get_untracked().into_iter().filter(is_kept) {
            sources.extend(waiting_source(&waiting, &mut draft).map(|source| (waiting.id, source)));
        }
        sources.extend(
            self.shared
                .get_untracked()
                .into_iter()
                .filter(|shared| is_included(shared.source.selected))
                .map(|shared| (shared.id, shared.source)),
        );

        for (id, mut source) in sources {
            let has_own_episodes =
                source.bundle.is_some() && !matches!(source.content, Content::Policy { .. });
            let runs: Vec<_> =
                self.runs.read_untracked().iter().filter(|run| run.source == id).cloned().collect();
            for (index, run) in runs.iter().enumerate() {
                let selected = self
                    .playback
                    .selection
                    .get_untracked()
                    .filter(|selection| selection.run == *run)
                    .map(|selection| selection.episode);
                if let Some(episode) = selected {
                    let (source, step) = (draft.snapshot.sources.len(), self.playback.step.get_untracked());
                    draft.snapshot.view.selection =
                        Some(saved::Selection { source, run: index, episode, step });
                }
                if !has_own_episodes {
                    source.runs.push(self.saved_run(run, selected, purpose).await?);
                }
            }
            draft.snapshot.sources.push(source);
        }
        draft.snapshot.settings = self.settings.get_untracked();
        draft.snapshot.view.options = untrack(|| self.view_options());
        draft.snapshot.curves = match self.selected_logs() {
            logs if is_link && !logs.is_empty() => self.reduced_curves(&logs).await?,
            _ => self.shared_curves.get_untracked(),
        };
        if purpose != Purpose::Browser {
            let (policies, rollouts) = (self.policies.read_untracked(), self.rollouts.read_untracked());
            let mut paths: Vec<&str> = Vec::new();
            policies.iter().for_each(|policy| paths.push(&policy.files.model));
            rollouts.iter().for_each(|rollout| paths.push(&rollout.info.path));
            logs.iter().flat_map(|log| &log.info.files).for_each(|path| paths.push(path));
            draft.snapshot.make_private(&paths);
        }
        for (index, log) in to_pack {
            draft.pack_log(index, log, purpose).await?;
        }
        Ok(draft)
    }

    pub(super) fn view_options(self) -> saved::Pairs {
        std::iter::once(("tab".into(), self.tab.get().name().into())).chain(self.viewing.to_pairs()).collect()
    }

    /// A policy that could not be read, or awaits an answer, is left out.
    async fn policy_source(
        self,
        policy: &Policy,
        purpose: Purpose,
        draft: &mut Draft,
    ) -> Result<Option<Source>, String> {
        let is_unsettled = policy.info.as_ref().is_some_and(|info| info.output_names.is_empty());
        let Some(hash) = policy.hash.clone().filter(|_| !is_unsettled) else { return Ok(None) };
        let mut source = Source::new(&policy.name, policy.colour, policy.selected, Content::Policy { hash });
        (source.corrections, source.warnings) =
            (saved::from_options(&policy.options), policy.warnings.clone());
        source.set_place(&policy.place);
        source.corrections.extend(policy.is_spare.then(|| ("spare".into(), "true".into())));
        if !matches!(purpose, Purpose::Link(LinkContents { policies: false, .. })) {
            let packed = self.packed(policy).await.map_err(|error| about(&policy.name, &error))?;
            source.bundle = Some(draft.bundle(&[packed], purpose == Purpose::Browser));
        }
        Ok(Some(source))
    }

    async fn packed(self, policy: &Policy) -> Result<Dropped, String> {
        if let (PolicyFormat::Packed, [only]) = (policy.files.format, &policy.contents[..]) {
            return Ok(only.clone());
        }
        if let Some(packed) = self.packs.read_value().get(&policy.version) {
            return Ok(packed.clone());
        }
        let answer = ask_engine(EngineRequest::Pack(policy.reference(None)), &policy.contents, &drop).await;
        let packed = Dropped::from_bytes(
            &format!("policy-{}", policy.version),
            &expect_reply!(answer, EngineReply::Packed(bytes) => bytes)?,
        )?;
        self.packs.write_value().insert(policy.version, packed.clone());
        Ok(packed)
    }

    async fn saved_run(
        self,
        run: &Arc<RunResult>,
        selected: Option<u32>,
        purpose: Purpose,
    ) -> Result<saved::StoredResult, String> {
        let mut saved = run.to_saved();
        let wanted: Vec<u32> = match purpose {
            Purpose::Link(contents) => {
                saved.traces.clear();
                selected.filter(|_| contents.episode).into_iter().collect()
            }
            Purpose::File if run.evaluated().is_some() => {
                [run.worst_episode(None), run.best_episode()].into_iter().chain(selected).collect()
            }
            _ => Vec::new(),
        };
        // The curves of many episodes would make a link far longer than their returns do.
        if let (Purpose::Link(_), Some(table)) = (purpose, &mut saved.table) {
            table.approaches.truncate(LINKED_APPROACHES);
        }
        for episode in wanted {
            if saved.traces.iter().all(|(other, _)| *other != episode) {
                let (trace, extras) = run.trace(episode, self.policy(run.source)).await?;
                saved.traces.push((episode, episcope_envs::stow(trace, &extras)));
            }
        }
        Ok(saved)
    }

    /// The chart that the Training tab shows first.
    async fn reduced_curves(self, logs: &[Log]) -> Result<Option<Curves>, String> {
        let (viewing, first) = (self.viewing, &logs[0].info);
        let found = || first.series.iter().filter(|name| untrack(|| viewing.is_found(name))).min().cloned();
        let has_returns = viewing.search.read_untracked().trim().is_empty() && first.return_series.is_some();
        let series = if has_returns { None } else { found() };
        let label = series.clone().unwrap_or_else(|| "return".into());
        let request = untrack(|| viewing.chart_request(series, CURVE_WIDTH));
        let (centre, spread, smoothing) = (request.centre.label(), request.spread.label(), request.smoothing);
        let chart = Log::sampled_chart(logs, request).await?;
        let band = chart
            .lines
            .iter()
            .any(|line| line.band.is_some())
            .then(|| format!("Line: {centre}. Band: {spread}, over training runs. "));
        let note = format!("{}Smoothing: {smoothing}.", band.unwrap_or_default());
        Ok(Curves::of(&chart, &logs.iter().map(|log| log.colour).collect::<Vec<_>>(), label, note))
    }

    pub async fn link(self, contents: LinkContents) -> Result<String, String> {
        let Draft { mut snapshot, bundles, .. } = self.draft(Purpose::Link(contents)).await?;
        let is_dynamics = self.tab.get_untracked() == super::Tab::Dynamics && !contents.policies;
        let summaries = if is_dynamics { untrack(|| self.own_summaries()) } else { Vec::new() };
        if snapshot.runs_mut().next().is_none()
            && snapshot.curves.is_none()
            && untrack(|| self.summaries()).is_empty()
            && untrack(|| self.score_tables()).is_empty()
        {
            return Err("There is nothing to share yet. Run a policy, or open a rollout or a log.".into());
        }
        let location = gloo::utils::window().location();
        let site = location.origin().unwrap_or_default() + &location.pathname().unwrap_or_default();
        snapshot.add_histograms();
        snapshot.runs_mut().filter(|_| !contents.returns).for_each(|run| run.table = None);
        let mut attachments = Vec::new();
        for bundle in bundles {
            attachments.push(vec![bytes_of(&bundle[0].file).await?]);
        }
        let link = match contents == LinkContents::default() {
            true => thumbnail::link(&summaries, &snapshot, &|snapshot| saved::link::summary(&site, snapshot)),
            false => thumbnail::link(&summaries, &snapshot, &|snapshot| {
                saved::link::encode(&site, &snapshot, &attachments)
            }),
        };
        link.map_err(|error| episcope_core::text::sentence(&error.to_string()))
    }

    /// The parts of a workspace file, in order.
    pub async fn workspace_file(self) -> Result<Vec<Dropped>, String> {
        let Draft { snapshot, bundles, .. } = self.draft(Purpose::File).await?;
        let sealed = saved::envelope::seal(saved::envelope::WORKSPACE, &snapshot);
        let sealed = Dropped::from_bytes("snapshot", &sealed.map_err(|error| error.to_string())?)?;
        Ok(std::iter::once(sealed).chain(bundles.into_iter().flatten()).collect())
    }
}

async fn rollout_source(
    rollout: &Rollout,
    purpose: Purpose,
    draft: &mut Draft,
) -> Result<Option<Source>, String> {
    let is_raw = purpose == Purpose::Browser && !rollout.dataset.has_secrets();
    let path = if is_raw { rollout.info.path.clone() } else { String::new() };
    let mut source = Source::new(&rollout.name, rollout.colour, rollout.selected, Content::Rollout { path });
    match purpose {
        // The notes themselves may quote the file.
        Purpose::Link(_) => source.warnings.extend(
            (!rollout.info.warnings.is_empty())
                .then(|| "Reading its file gave warnings, which the sender can see.".into()),
        ),
        Purpose::Browser if is_raw => {
            let Some(bundle) = draft.dataset(&rollout.dataset, &rollout.name) else { return Ok(None) };
            (source.bundle, source.corrections) = (Some(bundle), saved::from_mapping(&rollout.info.mapping));
        }
        Purpose::File | Purpose::Browser => {
            let answer = ask_records(
                vec![rollout.dataset.clone()],
                ReaderRequest::ExportRollout(rollout.reference(), None),
            )
            .await;
            let (bytes, mapping) =
                expect_reply!(answer, ReaderReply::Npz(bytes, mapping) => (bytes, mapping))
                    .map_err(|error| about(&rollout.name, &error))?;
            (source.bundle, source.corrections) =
                (Some(draft.rewritten(rollout.id, &bytes, purpose)?), saved::from_mapping(&mapping));
        }
    }
    Ok(Some(source))
}

/// It is kept as a rollout, and asks again when it is restored.
fn waiting_source(waiting: &Waiting, draft: &mut Draft) -> Option<Source> {
    Some(Source {
        bundle: Some(draft.dataset(&waiting.dataset, &waiting.path)?),
        corrections: saved::from_mapping(&waiting.dataset.answers()),
        ..Source::new(&waiting.path, 0, waiting.selected, Content::Rollout { path: waiting.path.clone() })
    })
}

/// Unless it `is_raw`, it still lacks its bundle.
fn log_source(log: &Log, is_raw: bool, draft: &mut Draft) -> Option<Source> {
    let (run, bundle) = match is_raw {
        true => (log.info.name.clone(), Some(draft.dataset(&log.dataset, &log.info.name)?)),
        false => (String::new(), None),
    };
    let content = Content::Log { run, group: log.group.clone() };
    Some(Source { bundle, ..Source::new(&log.info.name, log.colour, log.selected, content) })
}
