//! Runs the selected policies, each on every chosen environment.

use std::sync::Arc;

use episcope_core::protocol::{EngineReply, Progress, ReaderReply, ReaderRequest};
use episcope_core::question::{Question, in_words};
use episcope_core::report::{Evaluation, about, redone_on_cpu};
use episcope_core::request::{Backend, RunSettings};
use episcope_core::suite::CheckpointId;
use episcope_core::text::sentence;
use futures::future::abortable;
use leptos::prelude::*;

use super::backend::Chosen;
use super::task::Task;
use super::{Evaluated, Origin, Policy, RunResult, Workspace};
use crate::workers::{ask_reader, expect_reply};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Activity {
    pub plan: Arc<Plan>,
    pub policy: String,
    /// Which of how many runs this is.
    pub position: (usize, usize),
    pub device: String,
    pub progress: Progress,
    pub episodes: u32,
    /// From 0 to 1.
    pub share: f64,
    pub steps_per_second: f64,
}

/// The cells of a suite. They are run policy by policy, and numbered from 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub policies: Vec<String>,
    pub environments: Vec<String>,
    pub failed: Vec<usize>,
}

#[derive(Default)]
pub struct Outcome {
    pub runs: Vec<Arc<RunResult>>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    /// Each with its policy's path.
    pub questions: Vec<(String, Question)>,
}

/// What came up in one policy's runs.
#[derive(Default)]
struct Problems {
    warnings: Vec<String>,
    errors: Vec<String>,
    questions: Vec<Question>,
}

pub(super) fn seconds_now() -> f64 {
    gloo::utils::window().performance().map_or(0.0, |clock| clock.now() / 1000.0)
}

impl Workspace {
    pub fn run_in_background(self) {
        // Failures are shown beside their sources.
        let started = self.evaluate();
        leptos::task::spawn_local(async move { drop(started.await) });
    }

    pub fn cancel(self) {
        if let Some((_, handle)) = self.running.write_value().take() {
            handle.abort();
        }
        self.activity.set(None);
    }

    /// Takes the place of any run in progress. Fails only if nothing could be run.
    pub fn evaluate(self) -> impl Future<Output = Result<Outcome, String>> {
        self.cancel();
        let batch = self.next_id();
        let (work, handle) =
            abortable(self.evaluate_all(batch, self.selected_policies(), self.settings.get_untracked()));
        self.running.set_value(Some((batch, handle)));
        async move {
            let outcome = work.await.map_err(|_| "The run was cancelled.")?;
            if self.running.read_value().as_ref().is_some_and(|(current, _)| *current == batch) {
                self.cancel();
            }
            outcome
        }
    }

    async fn evaluate_all(
        self,
        batch: u32,
        mut policies: Vec<Policy>,
        settings: RunSettings,
    ) -> Result<Outcome, String> {
        let has_policy =
            if policies.is_empty() { Err("Open or select a policy first.".into()) } else { Ok(()) };
        settings
            .validate()
            .map_err(String::from)
            .and(has_policy)
            .inspect_err(|error| self.notify(error.clone()))?;
        self.playback.playing.set(false);
        for policy in &mut policies {
            policy.scoring = settings.scoring.clone();
            self.edit(policy.id, |policy| policy.scoring = settings.scoring.clone());
        }
        let (environments, mut outcome) = (settings.environments(), Outcome::default());
        let mut plan = Arc::new(Plan {
            policies: policies.iter().map(|policy| policy.name.clone()).collect(),
            environments: environments
                .iter()
                .map(|env| episcope_envs::label(env.as_deref().unwrap_or("Each policy's own")))
                .collect(),
            failed: Vec::new(),
        });
        for (row, policy) in policies.iter().enumerate() {
            let mut problems = Problems::default();
            for (column, env) in environments.iter().enumerate() {
                let position = (row * environments.len() + column + 1, policies.len() * environments.len());
                self.activity.set(Some(Activity {
                    plan: plan.clone(),
                    policy: policy.name.clone(),
                    position,
                    episodes: settings.episodes,
                    ..Activity::default()
                }));
                let result = self.evaluate_one(batch, policy, env.clone(), &settings, &mut problems).await;
                self.runs.update(|runs| {
                    runs.retain(|run| {
                        run.source != policy.id
                            || run.evaluated().is_some_and(|evaluated| evaluated.batch == batch)
                    });
                    runs.extend(result.iter().flatten().cloned());
                });
                if !matches!(result, Ok(Some(_))) {
                    Arc::make_mut(&mut plan).failed.push(position.0);
                }
                match result {
                    Ok(run) => outcome.runs.extend(run),
                    Err(error) => push_new(&mut problems.errors, sentence(&error)),
                }
                // They are shown with the first result, and stay if the rest is cancelled.
                self.edit(policy.id, |policy| {
                    (policy.warnings, policy.errors) = (problems.warnings.clone(), problems.errors.clone());
                    let is_same = |(old, new): (&Question, &Question)| old.text == new.text;
                    // A question that stays keeps the scores of its answers.
                    if policy.questions.len() != problems.questions.len()
                        || !policy.questions.iter().zip(&problems.questions).all(is_same)
                    {
                        policy.questions = problems.questions.clone();
                    }
                });
            }
            self.try_answers(policy, environments[0].clone());
            let path = &policy.files.model;
            outcome.warnings.extend(problems.warnings.iter().map(|warning| about(path, warning)));
            outcome.errors.extend(problems.errors.iter().map(|error| about(path, error)));
            outcome.questions.extend(problems.questions.into_iter().map(|question| (path.clone(), question)));
        }
        let Some(first) = outcome.runs.first() else {
            let asked =
                outcome.questions.into_iter().map(|(path, question)| about(&path, in_words(&[question])));
            return Err(outcome.errors.into_iter().chain(asked).collect::<Vec<_>>().join("\n"));
        };
        self.order.update(|order| order.returns = None);
        self.playback.select(first, first.worst_episode(None));
        Ok(outcome)
    }

    /// Gives no run if there is a question.
    async fn evaluate_one(
        self,
        batch: u32,
        policy: &Policy,
        env: Option<String>,
        settings: &RunSettings,
        Problems { warnings, errors, questions }: &mut Problems,
    ) -> Result<Option<Arc<RunResult>>, String> {
        let (reference, (info, setup)) = (policy.reference(env.clone()), policy.describe(env).await?);
        self.edit(policy.id, |policy| (policy.info, policy.setup) = (Some(info.clone()), setup.clone().ok()));
        let checked = match &setup {
            Ok(setup) => setup.check(settings.actions),
            Err(_) if info.questions.is_empty() => Ok(Vec::new()),
            Err(_) => Err(info.questions.clone()),
        };
        match checked {
            Ok(own) => own.into_iter().for_each(|warning| push_new(warnings, warning)),
            Err(asked) => {
                asked.into_iter().for_each(|question| push_new(questions, question));
                return Ok(None);
            }
        }
        let setup = setup?;
        let env = episcope_envs::find(&setup.env.value)?;
        let mut job = settings.job(env.horizon, &setup);
        env.check(&job)?.into_iter().for_each(|warning| push_new(warnings, warning));
        let Chosen { mut backend, is_software, warning } =
            self.choose_backend(settings.backend, (&reference, &policy.contents), &setup, job).await?;
        warning.into_iter().for_each(|warning| push_new(warnings, warning));

        let task = Task { workspace: self, policy, reference: &reference, job, started: seconds_now() };
        let mut table = None;
        if backend == Backend::Gpu {
            match task.on_gpu(is_software).await? {
                EngineReply::GpuFailed(why) => push_new(warnings, redone_on_cpu(&why)),
                reply => {
                    table = Some(expect_reply!(Ok::<_, String>(reply), EngineReply::Ran(table) => table)?)
                }
            }
        }
        let table = match table {
            Some(table) => table,
            None => {
                backend = Backend::Cpu;
                let (table, interruption) = task.on_cpu(&env, setup.lanes).await?;
                if let Some(why) = interruption {
                    warnings.push(format!(
                        "The run on {} broke off. These are its first {} of {} episodes; any that finished after an unfinished one are left out, since they would favour short episodes.",
                        env.base_id(),
                        table.len(),
                        job.episodes
                    ));
                    push_new(errors, sentence(&why));
                    job.episodes = table.len() as u32;
                }
                table
            }
        };
        let answer = ask_reader(ReaderRequest::Summarise(table.clone(), env.success)).await;
        let summary = expect_reply!(answer, ReaderReply::Summarised(Some(summary)) => summary)?;
        warnings.extend(summary.failure_warning(env.base_id()));
        let seconds = seconds_now() - task.started;
        let place = CheckpointId { step: policy.place.step.or(info.step), ..policy.place.clone() };
        let evaluation = Evaluation {
            policy: policy.files.model.clone(),
            place: place.clone(),
            info,
            setup,
            job,
            backend,
            table,
            summary,
            success: env.success,
            seconds,
        };
        Ok(Some(Arc::new(RunResult {
            id: self.next_id(),
            source: policy.id,
            name: policy.name.clone(),
            colour: policy.colour,
            place,
            origin: Origin::Evaluated(Box::new(Evaluated {
                env: env.clone(),
                reproduction: self.reproduction(policy.id, &evaluation),
                pictures: super::seen::pictures(&env, &evaluation.setup.preprocessing),
                traces: Default::default(),
                evaluation,
                settings: settings.clone(),
                batch,
                policy: reference,
                contents: policy.contents.clone(),
            })),
        })))
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
