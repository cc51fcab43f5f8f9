//! Portraits, maps, comparisons and sweeps: their settings, their trials coarse to fine, and one trial opened.

use std::cell::Cell;
use std::sync::Arc;

use episcope_core::episode::{End, EpisodeTable};
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef};
use episcope_core::report::about;
use episcope_core::request::{Backend, RunSettings};
use episcope_core::setting::{Form, Setting, SettingValues};
use episcope_core::study::Study;
use episcope_core::text::{brief, counted};
use episcope_saved::StoredResult;
use episcope_studies::panels::Picked;
use episcope_studies::{AREA, PREFIX, Plan, PolicyStudy, StudySummary, thumbnail};
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::Shared;

use crate::dispatch::{Batch, Dispatch};
use crate::tasks::Kind;
use crate::trial::Runnable;
use crate::{Origin, Policy, Result, RunResult, Source, Trial, Workspace, expect_reply, push_new};

/// Among the settings: the environment that they were given for.
const MEANT_FOR: &str = "for";
const SECONDS_BETWEEN_DRAWINGS: f64 = 0.4;
/// Every policy gets this many trials before any gets the rest.
const FIRST_LOOK: usize = 1_024;

/// Each trial with its source's id and name, and the study's settings.
type Request = (Vec<(u32, String, Trial)>, SettingValues);

#[derive(Default)]
pub struct Board {
    pub studies: Vec<PolicyStudy>,
    pub settings: Vec<Setting>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    /// The error that says which environments these views do not apply to.
    pub unsuited: Option<String>,
    /// Of the trial that was opened last.
    pub verdict: Option<String>,
    /// Behind each study.
    pub(crate) trials: Vec<(u32, Trial, Runnable)>,
    /// What was asked for last, and a signal that comes when that work ends.
    asked: Option<(Request, Shared<oneshot::Receiver<()>>)>,
}

enum Planned {
    Ready(Box<Dispatch>),
    /// An environment without equations.
    Unsuited(String),
}

/// The first two, and the number of the rest.
fn some_of(names: &[String]) -> String {
    match names {
        [first, second, rest @ ..] if !rest.is_empty() => {
            format!("{first}, {second} and {}", counted(rest.len(), "other"))
        }
        _ => names.join(" and "),
    }
}

/// What is missing of one study's first trials.
struct Trials<'a> {
    workspace: &'a Workspace,
    index: usize,
    study: Box<Study>,
    missing: Vec<u32>,
    drawn: Cell<f64>,
}

impl Batch for Trials<'_> {
    fn len(&self) -> u32 {
        self.missing.len() as u32
    }

    fn request(&self, policy: PolicyRef, backend: Backend, first: u32, count: u32) -> EngineRequest {
        EngineRequest::Study(
            policy,
            backend,
            self.study.clone(),
            self.missing[first as usize..][..count as usize].into(),
        )
    }

    fn record(&self, first: u32, count: u32, reply: EngineReply) -> Result<u64> {
        let outcomes = expect_reply!(Ok(reply), EngineReply::Studied(outcomes) => outcomes)?;
        let (steps, now) =
            (outcomes.iter().map(|outcome| u64::from(outcome.length)).sum(), self.workspace.host.seconds());
        let is_due = now - self.drawn.get() > SECONDS_BETWEEN_DRAWINGS;
        self.drawn.set(if is_due { now } else { self.drawn.get() });
        let mut board =
            if is_due { self.workspace.board.write() } else { self.workspace.board.write_quietly() };
        board.studies[self.index].record(&self.missing[first as usize..][..count as usize], outcomes);
        Ok(steps)
    }

    fn reports_progress(&self) -> bool {
        false
    }
}

impl Workspace {
    /// The study's own settings, under their plain names.
    pub fn study_settings(&self) -> SettingValues {
        let all = self.view.read();
        let own = all.0.iter().filter(|(name, _)| name != thumbnail::NAME);
        SettingValues(
            own.filter_map(|(name, value)| Some((name.strip_prefix(PREFIX)?.into(), value.clone())))
                .collect(),
        )
    }

    pub(crate) fn set_study_settings(&self, settings: &SettingValues) {
        let mut all = self.view.write();
        all.0.retain(|(name, _)| !name.starts_with(PREFIX));
        settings.0.iter().for_each(|(name, value)| all.set(&format!("{PREFIX}{name}"), Some(value.clone())));
    }

    /// A range, or a start, was meant for the quantity that lay on its axis.
    pub fn change_study(&self, name: &str, value: Option<String>) {
        if name == "view" {
            self.player.guest.set(None);
        }
        let mut settings = self.study_settings();
        settings.set(name, value);
        settings.set(&format!("{name}-range"), None);
        if ["x", "y"].contains(&name) {
            settings.set("starts", None);
        }
        if name == AREA {
            ["x-range", "y-range"].into_iter().for_each(|range| settings.set(range, None));
        }
        if let Some(first) = self.board.read().studies.first() {
            settings.set(MEANT_FOR, Some(first.plan.env.base_id().into()));
        }
        self.set_study_settings(&settings);
    }

    /// Keeps only the choice of view.
    pub fn reset_study(&self) {
        let mut settings = self.study_settings();
        settings.0.retain(|(name, _)| name == "view");
        self.set_study_settings(&settings);
    }

    /// Those of the ticked policies, or else those that came in a link.
    pub fn study_summaries(&self) -> Vec<StudySummary> {
        match self.view.read().get(thumbnail::NAME) {
            Some(text) if !self.has_selected_policy() => thumbnail::decode(text, &self.study_settings()),
            _ => self.own_study_summaries(),
        }
    }

    /// A study of a policy that has since been corrected, unticked or removed is no longer shown.
    pub(crate) fn own_study_summaries(&self) -> Vec<StudySummary> {
        let board = self.board.read();
        let holds = |(id, trial, _): &(u32, Trial, _)| {
            self.policy(*id).is_some_and(|now| now.selected && trial.is_of(&now))
        };
        let shown = board.trials.iter().all(holds).then_some(&board.studies);
        shown.into_iter().flatten().map(PolicyStudy::summary).collect()
    }

    /// All that [`Self::study`] depends on.
    pub fn study_request(&self) -> Request {
        // A study has episodes, seeds and a length of its own.
        let RunSettings { env, actions, backend, scoring, .. } = self.settings.get();
        let settings = RunSettings { env, actions, backend, scoring, ..RunSettings::default() };
        let trials = |source: Source<Arc<Policy>>| {
            source.trials(&settings).into_iter().map(move |trial| (source.id, source.name.clone(), trial))
        };
        (self.selected_policies().into_iter().flat_map(trials).collect(), self.study_settings())
    }

    /// Brings the board up to date. The same request joins the work in progress, or carries on where it stopped.
    pub async fn study(&self) -> Result<()> {
        let request = self.study_request();
        let same =
            self.board.read().asked.clone().filter(|(asked, _)| *asked == request && self.is_studying());
        if let Some((_, ended)) = same {
            return ended.await.map_err(|_| Problem::new(ProblemKind::Cancelled, "The run was cancelled."));
        }
        let (on_end, ended) = oneshot::channel();
        self.board.write_quietly().asked = Some((request.clone(), ended.shared()));
        self.task(Kind::Study, Box::pin(self.fill_board(request))).await?;
        on_end.send(()).ok();
        Ok(())
    }

    async fn fill_board(&self, (trials, settings): Request) -> Result<()> {
        let (mut board, mut dispatches) = (Board::default(), Vec::new());
        let mut unsuited = Vec::new();
        for (id, _, trial) in trials {
            let Some(source) = self.policy(id) else { continue };
            match self.plan_study(&mut board, &source, trial, &settings).await {
                Ok(Planned::Ready(dispatch)) => dispatches.push(Some(*dispatch)),
                Ok(Planned::Unsuited(env)) => push_new(&mut unsuited, env),
                Err(problem) => push_new(&mut board.errors, about(&source.files.model, problem)),
            }
        }
        board.unsuited = (!unsuited.is_empty()).then(|| {
            format!("These views vary starts and physics, which Episcope can do for classic control tasks, plants, landers and walkers, but not for {}.", some_of(&unsuited))
        });
        board.errors.extend(board.unsuited.clone());
        self.begin_activity(
            Kind::Study,
            board.studies.iter().map(|study| study.name.clone()).collect(),
            &[None],
        );
        board.asked = self.board.write().asked.take();
        board.verdict = self.board.write_quietly().verdict.take();
        self.board.set(board);
        for most in [FIRST_LOOK, usize::MAX] {
            for (index, slot) in dispatches.iter_mut().enumerate() {
                let Some(dispatch) = slot else { continue };
                self.update_activity(&Kind::Study, &|activity| activity.cell = index);
                let mut played = self.play_trials(dispatch, index, most).await;
                if dispatch.falls_back(&played) {
                    self.board.write().studies[index].outcomes.fill(None);
                    played = self.play_trials(dispatch, index, most).await;
                }
                if let Err(problem) = played {
                    let Board { studies, errors, .. } = &mut *self.board.write();
                    errors.push(about(&studies[index].policy, problem));
                    *slot = None;
                }
            }
        }
        let Board { studies, trials, warnings, .. } = &mut *self.board.write();
        for (study, dispatch) in
            studies.iter().zip(&dispatches).filter_map(|(study, slot)| Some((study, slot.as_ref()?)))
        {
            dispatch
                .warnings
                .iter()
                .chain(&study.warnings())
                .for_each(|text| push_new(warnings, about(&study.policy, text)));
        }
        for index in (0..dispatches.len()).rev().filter(|&index| dispatches[index].is_none()) {
            studies.remove(index);
            trials.remove(index);
        }
        Ok(())
    }

    async fn plan_study(
        &self,
        board: &mut Board,
        source: &Source<Arc<Policy>>,
        trial: Trial,
        settings: &SettingValues,
    ) -> Result<Planned> {
        let described = self.describe_under(source, &trial.settings).await;
        let setup = described.setup.clone().or_else(|_| described.settled())?;
        let (env, mut form) = (episcope_envs::find(&setup.env.value)?, Form::new(settings));
        if env.dynamics.is_none() && env.parameters().is_empty() {
            return Ok(Planned::Unsuited(env.base_id().into()));
        }
        let plan = Plan::read(env.clone(), &mut form, trial.settings.job(1, &setup).stochastic);
        if board.settings.is_empty() {
            if settings.get(MEANT_FOR).is_some_and(|meant| meant != env.base_id()) {
                self.reset_study();
            }
            board.settings = form.settings.split_off(1);
        }
        let mut dispatch =
            Dispatch::new(source.runnable(&trial.settings), setup, trial.settings.actions, Kind::Study)?;
        let name = match self.settings.read().env.len() > 1 {
            true => format!(
                "{} on {}",
                trial.name(&source.name, &dispatch.setup.made_with),
                episcope_envs::label(&env.id)
            ),
            false => trial.name(&source.name, &dispatch.setup.made_with),
        };
        let mut study = PolicyStudy::new(&source.files.model, &name, source.colour, plan?, &dispatch.setup);
        self.choose_backend(&mut dispatch, trial.settings.backend, study.plan.workload()).await?;
        let answer = self.ask(&dispatch.policy, |policy| EngineRequest::Controller(policy, Vec::new())).await;
        study.controller = expect_reply!(answer, EngineReply::Controller(report) => report)?;
        let before = self.board.read();
        // Not by `==`, since a target may hold NaN.
        let grid = |study: &PolicyStudy| serde_json::to_string(&study.plan.study).ok();
        let is_same = |(old, (_, other, _)): &(&PolicyStudy, &(u32, Trial, _))| {
            *other == trial && grid(old) == grid(&study)
        };
        if let Some((old, _)) = before.studies.iter().zip(&before.trials).find(is_same) {
            (study.outcomes, study.seconds, dispatch.backend) =
                (old.outcomes.clone(), old.seconds, old.backend);
        }
        study.backend = dispatch.backend;
        board.studies.push(study);
        board.trials.push((source.id, trial, dispatch.policy.clone()));
        Ok(Planned::Ready(Box::new(dispatch)))
    }

    async fn play_trials(&self, dispatch: &Dispatch, index: usize, most: usize) -> Result<()> {
        let (started, study) =
            (self.host.seconds(), Box::new(self.board.read().studies[index].plan.study.clone()));
        let mut missing = study.coarse_to_fine();
        missing.truncate(most);
        {
            let own = &mut self.board.write_quietly().studies[index];
            missing.retain(|&trial| own.outcomes[trial as usize].is_none());
            own.backend = dispatch.backend;
        }
        let horizon = study.job.horizon;
        let played = self
            .play(
                dispatch,
                horizon,
                &Trials { workspace: self, index, study, missing, drawn: Cell::new(started) },
            )
            .await;
        self.board.write().studies[index].seconds += self.host.seconds() - started;
        played
    }

    /// Plays one trial again and selects it. A new place in a portrait becomes a start of all.
    pub async fn open_trial(&self, mut picked: Picked) -> Result<()> {
        if picked.cell.is_none() {
            let words = picked.place.map(|value| brief(value).replace(',', ""));
            picked.place = [0, 1].map(|side| words[side].parse().unwrap_or(picked.place[side]));
            let earlier = self.study_settings().get("starts").map(|starts| format!("{starts}; "));
            self.change_study("starts", Some(earlier.unwrap_or_default() + &words.join(", ")));
        }
        let (request, (id, trial, policy), name, env, seed) = {
            let board = self.board.read();
            let Some((own, behind)) = board.studies.iter().zip(&board.trials).nth(picked.summary) else {
                return Err("The link holds only the picture. Drop the policy to watch its episodes.".into());
            };
            let seed = picked.episode.map(|episode| own.plan.study.seed(episode));
            let seed = seed.unwrap_or_else(|| own.worst_seed(picked.cell.unwrap_or(0)));
            let ((study, trial), mut name) = (own.plan.episode(picked.place, seed), own.name.clone());
            for (span, value) in study.spans.iter().zip(picked.place) {
                name += &format!(", {} {}", own.plan.quantity(span).name, brief(value));
            }
            name.extend(study.start.is_none().then(|| format!(", seed {seed}")));
            let request =
                EngineRequest::Study(behind.2.reference.clone(), own.backend, Box::new(study), vec![trial]);
            (request, behind.clone(), name, own.plan.env.id.clone(), seed)
        };
        let answer = self.host.engine(request, &policy.files, &drop).await;
        let outcome = expect_reply!(answer, EngineReply::Studied(mut outcomes) => outcomes.pop())
            .map_err(|why| why.about(&name))?;
        let Some((outcome, source)) = outcome.zip(self.policy(id)) else { return Ok(()) };
        let verdict = self.board.read().studies.get(picked.summary).and_then(|own| own.verdict(&outcome));
        self.board.write_quietly().verdict = verdict;
        let (returns, lengths, ends) =
            (vec![outcome.total_return], vec![outcome.length], vec![outcome.end.unwrap_or(End::Terminated)]);
        let table = Some(EpisodeTable { returns, lengths, ends, ..EpisodeTable::default() });
        let traces = Vec::from_iter(outcome.trace.map(|trace| (0, *trace)));
        let origin = Origin::Stored(Arc::new(StoredResult { env, table, traces, ..StoredResult::default() }));
        let mut result = RunResult::new(self.next_id(), &source, source.place.clone(), Some(trial), origin);
        (result.name, result.study_seed) = (name, Some(seed));
        let result = Arc::new(result);
        self.player.guest.set(Some(result.clone()));
        self.select(&result, 0);
        Ok(())
    }
}
