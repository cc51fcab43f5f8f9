//! The commands that run policies. Each changes the workspace as the same steps by hand would.

use std::sync::Arc;

use episcope_core::examination::{EXAMINATION_FLAGS, ExaminationReport, LOOK_FLAGS, TasksReport};
use episcope_core::policy::Pairing;
use episcope_core::problem::ProblemKind;
use episcope_core::protocol::{EngineReply, EngineRequest, Stray};
use episcope_core::report::about;
use episcope_core::request::{Actions, Backend, BackendChoice, Probe, RunSettings};
use episcope_core::setting::{Flag, Form};
use episcope_core::suite::{CHOICE_FLAGS, STATISTICS_FLAGS};
use episcope_studies::{FLAGS, Plan, PolicyStudy, report};
use serde_json::{Value, json};

use crate::dispatch::Dispatch;
use crate::tasks::Kind;
use crate::{
    File, OptionValue, Options, Outcome, Policy, Result, Source, Tab, Workspace, expect_reply, flags,
    push_new,
};

#[derive(Default)]
pub struct Portraits {
    pub studies: Vec<PolicyStudy>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
}

impl Workspace {
    /// What is left out takes its default.
    fn put_in_view(&self, options: &Options, flags: &[Flag]) {
        flags.iter().for_each(|flag| self.set_view(flag.name, options.text(flag.name)));
    }

    pub fn set_statistics(&self, options: &Options) {
        self.put_in_view(options, STATISTICS_FLAGS);
    }

    fn files_given(&self, options: &Options, name: &str) -> Result<Vec<File>> {
        match options.get(name) {
            Some(OptionValue::Files(files)) => Ok(files.clone()),
            Some(OptionValue::Null) | None => Ok(Vec::new()),
            _ => {
                let (seen, path) = (self.statistics_files.borrow(), options.text(name).unwrap_or_default());
                let found =
                    seen.iter().rfind(|file| file.path == path || file.path.ends_with(&format!("/{path}")));
                let refusal = || {
                    format!(
                        "The option '{name}' must be a File, or the name of a statistics file that has been opened."
                    )
                };
                Ok(vec![found.ok_or_else(refusal)?.clone()])
            }
        }
    }

    /// Sets the run's settings, corrects the ticked policies, and chooses among their runs. Gives any warning.
    pub async fn apply(&self, options: &Options) -> Result<Option<String>> {
        self.apply_with(options, options.run_settings()?).await
    }

    pub(crate) async fn apply_with(
        &self,
        options: &Options,
        settings: RunSettings,
    ) -> Result<Option<String>> {
        let (statistics, critic) =
            (self.files_given(options, "vecnormalize")?, self.files_given(options, "critic")?);
        if critic.last().is_some_and(|file| !file.path.to_lowercase().ends_with(".onnx")) {
            return Err("The option 'critic' takes a file whose name ends in .onnx.".into());
        }
        options.correct(&mut Default::default())?;
        self.workers.set(options.workers()?);
        self.apply_grouping(options)?;
        for policy in self.candidates() {
            statistics
                .iter()
                .for_each(|file| self.attach_statistics(policy.id, file.clone(), Pairing::Certain));
            critic.iter().for_each(|file| self.attach_part(policy.id, file.clone(), Stray::Critic));
            self.correct(policy.id, |corrections| drop(options.correct(corrections)));
        }
        self.settings.set(settings);
        // Ticks that the user has set stay, unless the choice has been or is now made by settings.
        let was_set = !self.view_among(CHOICE_FLAGS).0.is_empty();
        self.put_in_view(options, CHOICE_FLAGS);
        if was_set || !self.view_among(CHOICE_FLAGS).0.is_empty() {
            self.choose_runs().await
        } else {
            Ok(None)
        }
    }

    pub async fn evaluate_with(&self, options: &Options) -> Result<Outcome> {
        let lacking = self.apply(&options.with_checkpoints_to_retest()?).await?;
        self.set_tab(Tab::Results);
        let mut outcome = self.evaluate().await?;
        self.retest_if_asked(options, &mut outcome).await;
        outcome.warnings.splice(..0, lacking);
        let asking = |(run, question): (String, _)| {
            episcope_core::problem::Problem::asking(vec![question]).about(&run)
        };
        outcome.problems.extend(self.grouping_question().map(asking));
        Ok(outcome)
    }

    /// Results that came with a workspace stand, with its settings, unless an option asks for other episodes.
    pub async fn complete_results(&self, options: &Options) -> Result<Outcome> {
        options.given(STATISTICS_FLAGS).for_each(|(name, value)| self.set_view(name, value));
        let groups = flags::POLICIES.iter().chain([&flags::EPISODES, &flags::RETEST]);
        let is_given = |flag: &Flag| match options.get(flag.name) {
            Some(OptionValue::List(items)) => !items.is_empty(),
            value => value.is_some() && flag.name != "workers",
        };
        let (policies, is_asked) = (self.selected_policies(), groups.flat_map(|(_, own)| *own).any(is_given));
        match policies.iter().filter(|policy| policy.all_results.is_empty()).count() {
            _ if policies.is_empty() && is_asked => {
                Err("There is no policy to run with these options.".into())
            }
            lacking if is_asked || (lacking > 0 && lacking == policies.len()) => {
                self.evaluate_with(options).await
            }
            0 => Ok(Outcome::default()),
            _ => self.evaluate().await,
        }
    }

    /// Plays a few episodes with each answer to the outcome's questions, where that helps to choose.
    pub async fn score_answers(&self, outcome: &mut Outcome) {
        self.refresh().await;
        let statuses = self.selected_statuses();
        for problem in &mut outcome.problems {
            let policy = statuses.iter().find(|policy| Some(&policy.files.model) == problem.source.as_ref());
            let (ProblemKind::Asks(questions), Some(policy)) = (&mut problem.kind, policy) else { continue };
            for question in questions {
                *question = policy
                    .questions
                    .iter()
                    .find(|tried| tried.text == question.text)
                    .unwrap_or(question)
                    .clone();
            }
        }
    }

    /// Of each ticked policy on each environment. Gives also whether all could be made.
    pub async fn task_matrices(&self) -> Result<(TasksReport, bool)> {
        let work = async {
            let (mut report, mut is_whole) = (TasksReport::default(), true);
            for policy in self.selected_policies() {
                for trial in policy.trials(&self.settings.get()) {
                    let (path, mut warnings) = (&policy.files.model, Vec::new());
                    match self.task_matrix(&policy, &trial.settings, &mut warnings).await {
                        Ok(matrix) => report.results.push(matrix),
                        Err(problem) => {
                            warnings.push(problem.cause);
                            is_whole = false;
                        }
                    }
                    warnings.iter().for_each(|warning| push_new(&mut report.warnings, about(path, warning)));
                }
            }
            Ok((report, is_whole))
        };
        self.task(Kind::Evaluation, Box::pin(work)).await
    }

    /// Plays and selects one episode of the first ticked policy.
    pub async fn play_one(&self, seed: Option<u64>) -> Result<()> {
        let (first, mut settings) = (
            self.selected_policies().into_iter().next().ok_or("Open or select a policy first.")?,
            self.settings.get(),
        );
        (settings.episodes, settings.seed) = (1, seed.unwrap_or(settings.seed));
        let played = self.run_trial(&first, first.trials(&settings).swap_remove(0), Kind::Quiet).await;
        let (result, _) = played.map_err(|problem| problem.about(&first.files.model))?;
        self.select(&result, 0);
        self.edit(first.id, |source| source.all_results.push(result));
        Ok(())
    }

    /// What is left out takes its default; the source, episode and step stay as they are.
    pub async fn examine_with(&self, options: &Options) -> Result<ExaminationReport> {
        let (selection, results) = (self.selection(), self.listed_results());
        let named = |name: String| {
            let found = results.iter().find(|result| result.source_name == name || result.name == name);
            found.ok_or_else(|| format!("No selected source with episodes is called '{name}'."))
        };
        let step = options.count("step")?.map_or(self.player.step.get(), |step| step as usize);
        if let Some(result) = options
            .text("source")
            .map(named)
            .transpose()?
            .or(selection.as_ref().map(|selection| &selection.run))
        {
            let current = selection
                .as_ref()
                .filter(|selection| selection.run == *result)
                .map(|selection| selection.episode);
            let usual = result.number(current.unwrap_or_else(|| result.worst_episode(None)));
            self.show(result, options.count("episode")?.unwrap_or(usual), step)?;
        }
        let replay = match self.selection() {
            Some(selection) => Some(self.replay(selection).await?),
            None => None,
        };
        let (mut report, settings, answers) =
            (ExaminationReport::default(), self.settings.get(), options.among(EXAMINATION_FLAGS));
        let policies = self.examinable_policies();
        self.describe_selected().await;
        for policy in self
            .selected_statuses()
            .iter()
            .filter(|policy| policies.iter().any(|other| other.id == policy.id))
        {
            let found = async {
                let at_step = self.examine(policy, replay.as_deref(), step, &answers).await?;
                Ok((at_step, self.map_states(policy, replay.as_deref(), step, &answers, &settings).await?))
            };
            report.add(&policy.files.model, found.await);
        }
        report.check()?;
        [EXAMINATION_FLAGS, LOOK_FLAGS].into_iter().for_each(|flags| self.put_in_view(options, flags));
        self.set_tab(Tab::Policy);
        Ok(report)
    }

    pub async fn portrait_with(&self, options: &Options) -> Result<Portraits> {
        let (view, probes) =
            (options.among(FLAGS), report::probes(&options.text("probes").unwrap_or_default())?);
        if options.get("horizon").is_some() {
            return Err("These views take the option 'length', not 'horizon'.".into());
        }
        self.has_selected_policy().then_some(()).ok_or("Open or select a policy first.")?;
        // The episodes and seed of the other tabs are not this one's.
        let RunSettings { episodes, seed, horizon, .. } = self.settings.get();
        let lacking = self
            .apply_with(options, RunSettings { episodes, seed, horizon, ..options.run_settings()? })
            .await?;
        self.describe_selected().await;
        for setup in self.selected_statuses().iter().filter_map(|policy| policy.setup.clone()) {
            let (env, stochastic) =
                (episcope_envs::find(&setup.env.value)?, self.settings.read().job(1, &setup).stochastic);
            if Plan::read(env.clone(), &mut Form::new(&view), stochastic).is_ok() {
                Plan::strictly(env, &view, stochastic)?;
            }
        }
        self.player.guest.set(None);
        self.set_study_settings(&view);
        self.set_tab(Tab::Dynamics);
        self.study().await?;
        let (mut portraits, trials) = {
            let board = self.board.read();
            let warnings = lacking.into_iter().chain(board.warnings.clone()).collect();
            (
                Portraits { studies: board.studies.clone(), warnings, errors: board.errors.clone() },
                board.trials.clone(),
            )
        };
        for (study, (.., policy)) in portraits.studies.iter_mut().zip(trials).filter(|_| !probes.is_empty()) {
            let answer = self.ask(&policy, |policy| EngineRequest::Controller(policy, probes.clone())).await;
            study.controller = expect_reply!(answer, EngineReply::Controller(report) => report)
                .map_err(|why| why.about(&study.policy))?;
        }
        Ok(portraits)
    }

    /// A refusal of the whole study, as an error of each policy.
    pub fn no_portraits(&self, why: &episcope_core::problem::Problem) -> Portraits {
        let error = |policy: &Source<Arc<Policy>>| about(&policy.files.model, why);
        Portraits { errors: self.selected_policies().iter().map(error).collect(), ..Portraits::default() }
    }

    /// Shows raw observations to the ticked policies, and changes nothing.
    pub async fn probe(&self, options: &Options, observations: Vec<Vec<f32>>) -> Result<Value> {
        let (settings, sequential) = (options.run_settings()?, options.truth("sequential")?.unwrap_or(false));
        let probe = Probe {
            observations,
            sequential,
            stochastic: settings.actions == Actions::Sampled,
            seed: settings.seed,
        };
        let backend = if settings.backend == BackendChoice::Gpu { Backend::Gpu } else { Backend::Cpu };
        let (mut results, mut warnings) = (Vec::new(), Vec::new());
        for mut source in self.selected_policies() {
            options.correct(&mut Arc::make_mut(&mut source.content).options)?;
            let probed = async {
                let setup = self.describe_under(&source, &settings).await.setup?;
                let dispatch =
                    Dispatch::new(source.runnable(&settings), setup, settings.actions, Kind::Quiet)?;
                let answer = self
                    .ask(&dispatch.policy, |policy| EngineRequest::Probe(policy, backend, probe.clone()))
                    .await;
                expect_reply!(answer, EngineReply::Probed(reply) => (dispatch, reply))
            };
            let path = &source.files.model;
            let (Dispatch { setup, warnings: own, .. }, reply) =
                probed.await.map_err(|problem| problem.about(path))?;
            warnings.extend(own.iter().map(|warning| about(path, warning)));
            results.push(json!({ "policy": path, "head": setup.head.value, "output_names": setup.outputs, "outputs": reply.outputs, "actions": reply.actions }));
        }
        Ok(json!({ "results": results, "warnings": warnings }))
    }

    /// The JSON of an episode with given actions, to check an environment against its original.
    pub async fn play_actions(
        &self,
        options: &Options,
        actions: Vec<Vec<f32>>,
        states: Vec<Vec<f64>>,
    ) -> Result<String> {
        let settings = options.run_settings()?;
        let [env] = &settings.env[..] else { return Err("play takes one environment.".into()) };
        let answer = self
            .host
            .engine(EngineRequest::Play(env.clone(), settings.seed, actions, states), &[], &drop)
            .await;
        expect_reply!(answer, EngineReply::Json(text) => text)
    }
}
