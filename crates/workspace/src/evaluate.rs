//! The suite: each ticked policy on each chosen environment.

use std::cell::RefCell;
use std::sync::Arc;

use episcope_core::episode::EpisodeTable;
use episcope_core::policy::PolicyFormat;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef, ReaderReply, ReaderRequest};
use episcope_core::question::Question;
use episcope_core::report::{Evaluation, about};
use episcope_core::request::{Backend, Job};
use episcope_core::suite::CheckpointId;

use crate::dispatch::{Batch, Dispatch};
use crate::result::Evaluated;
use crate::tasks::Kind;
use crate::{Origin, Policy, Result, RunResult, Source, Trial, Workspace, expect_reply, joined, push_new};

/// What one run gave. Each warning starts with the path of its policy.
#[derive(Default)]
pub struct Outcome {
    pub results: Vec<Arc<RunResult>>,
    pub warnings: Vec<String>,
    /// Those that ask are among them.
    pub problems: Vec<Problem>,
    /// Whether the host stopped it early.
    pub is_interrupted: bool,
}

impl Outcome {
    pub fn errors(&self) -> Vec<String> {
        self.problems.iter().filter(|problem| problem.questions().is_empty()).map(Problem::sentence).collect()
    }

    /// Each with the path of its policy.
    pub fn questions(&self) -> Vec<(&str, &Question)> {
        let mut all = Vec::new();
        for problem in &self.problems {
            problem.questions().iter().for_each(|question| {
                push_new(&mut all, (problem.source.as_deref().unwrap_or_default(), question))
            });
        }
        all
    }

    /// Fails if nothing could be run.
    pub fn check(self) -> Result<Self> {
        let asking = self
            .questions()
            .into_iter()
            .map(|(path, question)| about(path, Problem::asking(vec![question.clone()])));
        let asking: Vec<_> = asking.collect();
        match self.results.is_empty() {
            true => Err(joined(self.errors().into_iter().chain(asking))),
            false => Ok(self),
        }
    }
}

pub(crate) struct Episodes {
    job: Job,
    table: RefCell<EpisodeTable>,
    is_broken_off: std::cell::Cell<bool>,
}

impl Batch for Episodes {
    fn len(&self) -> u32 {
        self.job.episodes
    }

    fn request(&self, policy: PolicyRef, backend: Backend, first: u32, count: u32) -> EngineRequest {
        EngineRequest::Run(policy, backend, self.job.part(first, count))
    }

    fn record(&self, first: u32, _: u32, reply: EngineReply) -> Result<u64> {
        let (chunk, interruption) = match reply {
            EngineReply::Interrupted(chunk, why) => (chunk, Some(why)),
            reply => (expect_reply!(Ok(reply), EngineReply::Ran(chunk) => chunk)?, None),
        };
        self.table.borrow_mut().paste(first as usize, &chunk);
        self.is_broken_off.set(self.is_broken_off.get() || interruption.is_some());
        interruption.map_or(Ok(chunk.steps()), |why| Err(why.into()))
    }

    fn reports_progress(&self) -> bool {
        true
    }
}

impl Workspace {
    /// Takes the place of any run in progress. One failure does not stop the others, nor discard an earlier result.
    pub async fn evaluate(&self) -> Result<Outcome> {
        self.forget_refusals();
        self.task(Kind::Evaluation, Box::pin(self.evaluate_all())).await
    }

    async fn evaluate_all(&self) -> Result<Outcome> {
        let (policies, settings) = (self.selected_policies(), self.settings.get());
        settings.validate()?;
        policies.first().ok_or("Open or select a policy first.")?;
        self.player.playing.set(false);
        let (environments, mut outcome) = (settings.environments(), Outcome::default());
        self.begin_activity(
            Kind::Evaluation,
            policies.iter().map(|policy| policy.name.clone()).collect(),
            &environments,
        );
        let has_models = policies.iter().any(|policy| policy.files.format != PolicyFormat::Checkpoint);
        for cell in 0..policies.len() * environments.len() {
            // It may have been corrected or removed meanwhile.
            let Some(source) = self.policy(policies[cell / environments.len()].id) else { continue };
            let (trial, path) =
                (source.trials(&settings).swap_remove(cell % environments.len()), &source.files.model);
            self.update_activity(&Kind::Evaluation, &|activity| {
                (activity.cell, activity.episodes, activity.share) = (cell, settings.episodes, 0.0);
                (activity.progress, activity.device) = Default::default();
            });
            let work = Box::pin(self.run_trial(&source, trial.clone(), Kind::Evaluation));
            let (result, problem) =
                match self.task(Kind::Trial(source.id, Box::new(trial.clone())), work).await {
                    Ok((result, problem)) => (Some(result), problem),
                    Err(problem) => (None, Some(problem)),
                };
            let is_cancelled = problem.as_ref().is_some_and(|problem| problem.kind == ProblemKind::Cancelled);
            if is_cancelled && self.policy(source.id).is_some_and(|now| trial.is_of(&now)) {
                outcome.is_interrupted = true;
                break;
            }
            let problem = problem.filter(|_| !is_cancelled);
            self.record(source.id, &trial, &settings, result.as_ref(), problem.as_ref());
            if result.is_none() {
                self.update_activity(&Kind::Evaluation, &|activity| {
                    Arc::make_mut(&mut activity.failed_cells).push(cell)
                });
            }
            for warning in result.iter().flat_map(|result| &result.warnings) {
                push_new(&mut outcome.warnings, about(path, warning));
            }
            outcome.results.extend(result);
            match problem {
                Some(problem) if has_models && is_stray(&source, &problem) => {
                    push_new(&mut outcome.warnings, about(path, format!("it was passed over. {problem}")));
                }
                Some(problem) => push_new(&mut outcome.problems, problem.about(path)),
                None => {}
            }
        }
        if let Some(first) = self.shown_results().into_iter().find(|shown| outcome.results.contains(shown)) {
            self.select(&first, first.worst_episode(None));
        }
        Ok(outcome)
    }

    /// A new result replaces those on its environment, and those on any that is no longer asked for.
    fn record(
        &self,
        id: u32,
        trial: &Trial,
        settings: &episcope_core::request::RunSettings,
        result: Option<&Arc<RunResult>>,
        problem: Option<&Problem>,
    ) {
        self.edit_policy(id, |policy| {
            policy.failures.retain(|(other, _)| other != trial && other.follows(settings));
            policy.failures.extend(problem.map(|problem| (trial.clone(), problem.clone())));
        });
        let Some(result) = result else { return };
        let position = |result: &RunResult| {
            let env = result.trial.as_ref()?.settings.env.first()?;
            settings.env.iter().position(|other| other == env)
        };
        self.edit(id, |source| {
            let stays = |old: &Arc<RunResult>| {
                position(old).is_some_and(|own| Some(own) != position(result))
                    && old.env_id() != result.env_id()
            };
            source.all_results.retain(stays);
            let place = source.all_results.partition_point(|old| position(old) < position(result));
            // Its method may have been renamed meanwhile.
            source.all_results.insert(place, result.following(source).map_or(result.clone(), Arc::new));
        });
    }

    /// With the cause, if it broke off after some episodes.
    pub(crate) async fn run_trial(
        &self,
        source: &Source<Arc<Policy>>,
        trial: Trial,
        task: Kind,
    ) -> Result<(Arc<RunResult>, Option<Problem>)> {
        let settings = &trial.settings;
        let described = self.describe_under(source, settings).await;
        let setup = described.setup.clone().or_else(|_| described.settled())?;
        let mut dispatch = Dispatch::new(source.runnable(settings), setup, settings.actions, task)?;
        let mut job = settings.job(dispatch.env.horizon, &dispatch.setup);
        dispatch.warnings.extend(dispatch.env.check(&job)?);
        self.choose_backend(&mut dispatch, settings.backend, job).await?;
        let started = self.host.seconds();
        let mut played = self.play_episodes(&dispatch, job).await;
        if dispatch.falls_back(&played) {
            played = self.play_episodes(&dispatch, job).await;
        }
        let ((table, interruption), Dispatch { policy, setup, env, backend, mut warnings, .. }) =
            (played?, dispatch);
        if interruption.is_some() {
            warnings.push(format!(
                "The run on {} broke off. These are its first {} of {} episodes; any that finished after an unfinished one are left out, since they would favour short episodes.",
                env.base_id(), table.len(), job.episodes
            ));
            job.episodes = table.len() as u32;
        }
        let answer = self.host.reader(ReaderRequest::Summarise(table.clone(), env.success), &[]).await;
        let summary = expect_reply!(answer, ReaderReply::Summarised(Some(summary)) => summary)?;
        warnings.extend(summary.failure_warning(env.base_id()));
        let exact = self.solve(&policy, &env, settings).await?;
        let info = described.info.as_deref().cloned().unwrap_or_default();
        let evaluation = Evaluation {
            policy: source.files.model.clone(),
            place: CheckpointId { step: source.place.step.or(info.step), ..source.place.clone() },
            info,
            setup: (*setup).clone(),
            job,
            backend,
            table,
            summary,
            success: env.success,
            seconds: self.host.seconds() - started,
            exact,
        };
        let reproduction = crate::shared::reproduction(&source.expected, &evaluation);
        let place = evaluation.place.clone();
        let origin = Origin::Evaluated(Box::new(Evaluated::new(env, evaluation, reproduction)));
        let result = RunResult::new(self.next_id(), source, place, Some(trial), origin);
        Ok((Arc::new(result.playable(policy, warnings)), interruption))
    }

    pub(crate) async fn play_episodes(
        &self,
        dispatch: &Dispatch,
        job: Job,
    ) -> Result<(EpisodeTable, Option<Problem>)> {
        let table = RefCell::new(EpisodeTable::blank(job.episodes as usize, dispatch.env.rewards.len()));
        let batch = Episodes { job, table, is_broken_off: Default::default() };
        let (played, mut table) = (self.play(dispatch, job.horizon, &batch).await, batch.table.take());
        table.keep_first_finished();
        match played {
            Err(problem) if table.is_empty() || !batch.is_broken_off.get() => Err(problem),
            played => Ok((table, played.err())),
        }
    }
}

/// A folder of whole models may also hold some loose weights, which nobody meant to run.
fn is_stray(policy: &Policy, problem: &Problem) -> bool {
    let lacks_activation = problem.questions().iter().any(|question| question.option == "activation");
    policy.is_stored()
        && policy.options.answers.0.is_empty()
        && (problem.kind == ProblemKind::Unsettled || lacks_activation)
}
