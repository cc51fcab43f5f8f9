//! Every policy task's return on every task of the environment, all on the same seeds.

use std::sync::Arc;

use episcope_core::examination::{MOST_EXAMINED, TaskMatrix};
use episcope_core::request::RunSettings;
use episcope_core::task::{self, ENV_TASK, POLICY_TASK, TASK};

use crate::tasks::Kind;
use crate::{Policy, Result, RunResult, Source, Workspace};

/// On the screen each cell is a run of its own, which nobody has asked for.
const MOST_SHOWN_EPISODES: u32 = 1_000;

impl Workspace {
    pub fn results_with_tasks(&self) -> Vec<Arc<RunResult>> {
        let has_tasks = |result: &Arc<RunResult>| {
            result.policy.is_some()
                && !result.table().is_empty()
                && result.env().is_some_and(|env| !env.tasks().is_empty())
        };
        self.shown_results().into_iter().filter(has_tasks).take(MOST_EXAMINED).collect()
    }

    /// The table that goes with a result.
    pub async fn task_matrix_of(&self, result: &RunResult) -> Result<TaskMatrix> {
        let (source, trial) =
            self.policy(result.source).zip(result.trial.as_ref()).ok_or("its policy is not here")?;
        let episodes = trial.settings.episodes.min(MOST_SHOWN_EPISODES);
        self.task_matrix(&source, &RunSettings { episodes, ..trial.settings.clone() }, &mut Vec::new()).await
    }

    pub(crate) async fn task_matrix(
        &self,
        source: &Source<Arc<Policy>>,
        settings: &RunSettings,
        warnings: &mut Vec<String>,
    ) -> Result<TaskMatrix> {
        let described = self.describe_under(source, settings).await;
        let setup = described.settled()?;
        warnings.extend(setup.check(settings.actions).map_err(episcope_core::problem::Problem::asking)?);
        let env = episcope_envs::find(&setup.env.value)?;
        let mut matrix = TaskMatrix {
            policy: source.files.model.clone(),
            env: env.id_with(TASK, None),
            policy_tasks: task::names(described.info.map_or(0, |info| info.sub_tasks)).collect(),
            env_tasks: env.tasks().into_iter().map(Into::into).collect(),
            seed: settings.seed,
            episodes: settings.episodes,
            ..TaskMatrix::default()
        };
        if matrix.env_tasks.is_empty() {
            return Err(format!("{} has only one task", env.base_id()).into());
        }
        for acting in &matrix.policy_tasks {
            let mut row = Vec::new();
            for scored in &matrix.env_tasks {
                let mut cell = source.clone();
                let options = &mut Arc::make_mut(&mut cell.content).options;
                options.answers = options.answers.clone().with(POLICY_TASK, acting).with(ENV_TASK, scored);
                options.answers.set("record", None);
                options.outputs = None;
                let (result, interruption) =
                    self.run_trial(&cell, cell.trials(settings).swap_remove(0), Kind::Quiet).await?;
                interruption.map_or(Ok(()), Err)?;
                let summary = result.summary().ok_or("no episodes were run")?;
                let (low, high) = summary.ci95.unwrap_or((f64::NAN, f64::NAN));
                row.push([summary.mean, low, high]);
                matrix.stochastic = result.job().is_some_and(|(job, _)| job.stochastic);
            }
            matrix.returns.push(row);
        }
        Ok(matrix)
    }

    /// Has a policy act for one task, and be scored on another; or else on its own.
    pub fn choose_tasks(&self, id: u32, acting: &str, scored: Option<&str>) {
        self.correct(id, |options| {
            options.answers.set(POLICY_TASK, Some(acting.into()).filter(|_| acting != task::MAIN));
            options.answers.set(ENV_TASK, scored.map(Into::into));
        });
    }
}
