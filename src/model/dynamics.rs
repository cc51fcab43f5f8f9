//! The Dynamics tab's state: its settings, the study in progress, and the episode that a click opened.

mod trials;

use std::sync::Arc;

use episcope_core::episode::{End, EpisodeTable};
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef};
use episcope_core::report::about;
use episcope_core::setting::{Setting, SettingValues};
use episcope_core::text::brief;
use episcope_studies::panels::Picked;
use episcope_studies::{PREFIX, PolicyStudy, StudySummary, thumbnail};
use futures::FutureExt;
use futures::future::{AbortHandle, LocalBoxFuture, Shared, abortable};
use leptos::prelude::*;

use super::{Origin, Policy, RunResult, Workspace};
use crate::files::Dropped;
use crate::workers::{ask_engine, expect_reply};

/// Among the answers: the environment that they were given for.
const MEANT_FOR: &str = "for";

/// Gives whether it ran to its end.
type Work = Shared<LocalBoxFuture<'static, bool>>;

/// Where a subject's trials are played.
#[derive(Clone)]
pub struct Source {
    id: u32,
    pub reference: PolicyRef,
    pub contents: Vec<Dropped>,
    /// Equal keys mean equal outcomes.
    key: Vec<u8>,
}

#[derive(Default)]
pub struct Board {
    pub subjects: Vec<PolicyStudy>,
    pub sources: Vec<Source>,
    pub settings: Vec<Setting>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    pub is_running: bool,
}

#[derive(Clone, Copy)]
pub struct Dynamics {
    pub board: RwSignal<Board>,
    /// With what it was asked.
    work: StoredValue<Option<(Vec<u8>, AbortHandle, Work)>, LocalStorage>,
}

impl Default for Dynamics {
    fn default() -> Self {
        Self { board: RwSignal::default(), work: StoredValue::new_local(None) }
    }
}

impl Policy {
    pub(super) fn is_on_plant(&self) -> bool {
        let env = self.setup.as_ref().and_then(|setup| episcope_envs::find(&setup.env.value).ok());
        !self.selected || env.is_some_and(|env| env.is_studied_first())
    }
}

impl Workspace {
    /// The tab's own settings, under their plain names.
    pub fn study_answers(self) -> SettingValues {
        let all = self.viewing.answers.read();
        let own = all.0.iter().filter(|(name, _)| name != thumbnail::NAME);
        SettingValues(
            own.filter_map(|(name, value)| Some((name.strip_prefix(PREFIX)?.into(), value.clone())))
                .collect(),
        )
    }

    pub fn set_study_answers(self, answers: &SettingValues) {
        let mut all = self.viewing.answers.write();
        all.0.retain(|(name, _)| !name.starts_with(PREFIX));
        answers.0.iter().for_each(|(name, value)| all.set(&format!("{PREFIX}{name}"), Some(value.clone())));
    }

    pub fn answer_study(self, name: &str, value: Option<String>) {
        if name == "view" {
            self.playback.guest.set(None);
        }
        let mut answers = untrack(|| self.study_answers());
        answers.set(name, value);
        if let Some(first) = self.dynamics.board.read_untracked().subjects.first() {
            answers.set(MEANT_FOR, Some(first.plan.env.base_id().into()));
        }
        self.set_study_answers(&answers);
    }

    /// Puts the selected policies on the plants in dropped files. Tells whether that changed anything.
    pub(super) fn choose_plants(
        self,
        plants: &[(String, Result<String, episcope_core::problem::Problem>)],
    ) -> bool {
        let (mut ids, policies) = (Vec::new(), self.selected_policies());
        for (path, read) in plants {
            match read.clone().and_then(|id| episcope_envs::find(&id)) {
                Ok(_) if policies.is_empty() => {
                    self.notify(about(path, "this is a plant; open it together with a policy, or after one"))
                }
                Ok(env) => ids.push(env.id.clone()),
                Err(why) => self.notify(about(path, &why)),
            }
        }
        let Some(first) = ids.first().cloned() else { return false };
        policies
            .iter()
            .for_each(|policy| self.correct(policy.id, |options| options.env = Some(first.clone())));
        self.settings.write().env = if ids.len() > 1 { ids } else { Vec::new() };
        true
    }

    /// Keeps only the choice of view.
    pub fn reset_study(self) {
        let mut answers = untrack(|| self.study_answers());
        answers.0.retain(|(name, _)| name == "view");
        self.set_study_answers(&answers);
    }

    /// Those of the selected policies, or else those that came in a link.
    pub fn summaries(self) -> Vec<StudySummary> {
        match self.viewing.answers.read().get(thumbnail::NAME) {
            Some(text) if !self.has_selected_policy() => thumbnail::decode(text, &self.study_answers()),
            _ => self.own_summaries(),
        }
    }

    pub(super) fn own_summaries(self) -> Vec<StudySummary> {
        self.dynamics.board.read().subjects.iter().map(PolicyStudy::summary).collect()
    }

    pub fn stop_study(self) {
        self.dynamics.work.write_value().take().iter().for_each(|(_, handle, _)| handle.abort());
        self.dynamics.board.write().is_running = false;
    }

    /// Brings the board up to date with the signals that this reads. The same request joins the work in progress.
    pub fn study(self) -> Work {
        self.policies.track();
        let (policies, answers, settings) =
            (self.selected_policies(), self.study_answers(), self.settings.get());
        let references: Vec<_> = policies.iter().map(|policy| policy.reference(None)).collect();
        let key = postcard::to_stdvec(&(references, &answers, &settings)).unwrap_or_default();
        if let Some((_, _, work)) =
            self.dynamics.work.read_value().as_ref().filter(|(other, ..)| *other == key)
        {
            return work.clone();
        }
        self.stop_study();
        let (work, handle) = abortable(self.fill_board(policies, answers, settings).boxed_local());
        let work = work.map(|outcome| outcome.is_ok()).boxed_local().shared();
        self.dynamics.work.set_value(Some((key, handle, work.clone())));
        leptos::task::spawn_local(work.clone().map(drop));
        work
    }

    /// Plays one trial again and selects it. A new place in a portrait becomes a start of all.
    pub async fn open_trial(self, mut picked: Picked) -> Result<(), String> {
        if picked.cell.is_none() {
            let words = picked.place.map(|value| brief(value).replace(',', ""));
            picked.place = [0, 1].map(|side| words[side].parse().unwrap_or(picked.place[side]));
            let earlier = untrack(|| self.study_answers()).get("starts").map(|starts| format!("{starts}; "));
            self.answer_study("starts", Some(earlier.unwrap_or_default() + &words.join(", ")));
        }
        let (request, source, mut run) = {
            let board = self.dynamics.board.read_untracked();
            let Some((subject, source)) = board.subjects.iter().zip(&board.sources).nth(picked.summary)
            else {
                return Err("The link holds only the picture. Drop the policy to watch its episodes.".into());
            };
            let plan = &subject.plan;
            let own = picked.episode.map(|episode| plan.study.seed(episode));
            let seed = own.unwrap_or_else(|| subject.worst_seed(picked.cell.unwrap_or(0)));
            let (study, trial) = plan.episode(picked.place, seed);
            let mut name = subject.name.clone();
            for (span, value) in study.spans.iter().zip(picked.place) {
                name += &format!(", {} {}", plan.quantity(span).name, brief(value));
            }
            name.extend(study.start.is_none().then(|| format!(", seed {seed}")));
            let origin = Origin::Saved(Arc::new(episcope_saved::StoredResult {
                env: plan.env.id.clone(),
                ..Default::default()
            }));
            (
                EngineRequest::Study(source.reference.clone(), subject.backend, Box::new(study), vec![trial]),
                source.clone(),
                RunResult {
                    id: self.next_id(),
                    source: source.id,
                    place: Default::default(),
                    name,
                    colour: subject.colour,
                    origin,
                },
            )
        };
        let answer = ask_engine(request, &source.contents, &drop).await;
        let outcome = expect_reply!(answer, EngineReply::Studied(mut outcomes) => outcomes.pop())
            .map_err(|why| about(&run.name, &why))?;
        if let (Some(outcome), Origin::Saved(saved)) = (outcome, &mut run.origin) {
            let saved = Arc::make_mut(saved);
            let (returns, lengths, ends) = (
                vec![outcome.total_return],
                vec![outcome.length],
                vec![outcome.end.unwrap_or(End::Terminated)],
            );
            saved.table = Some(EpisodeTable { returns, lengths, ends, ..EpisodeTable::default() });
            saved.traces.extend(outcome.trace.map(|trace| (0, *trace)));
        }
        let run = Arc::new(run);
        self.playback.guest.set(Some(run.clone()));
        self.playback.select(&run, 0);
        Ok(())
    }
}
