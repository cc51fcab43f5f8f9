//! Policies that act for several tasks, each through some of the model's outputs.

use episcope_core::setting::{Form, SettingValues};
use episcope_core::task::{self, ENV_TASK, MAIN, POLICY_TASK};

use crate::model::Model;
use crate::{Result, refusal};

#[derive(Clone, Debug, Default)]
pub struct Tasks {
    /// The outputs that the head reads for each of [`task::names`]. Empty for an ordinary policy.
    pub outputs: Vec<Vec<usize>>,
    /// The output with the weight of each sub-task in each action component, sub-task by sub-task.
    pub weights: Option<usize>,
}

impl Tasks {
    pub fn names(&self) -> Vec<String> {
        task::names(self.outputs.len().saturating_sub(1)).collect()
    }

    /// The outputs of the task that the answers choose.
    pub fn acting(&self, answers: &SettingValues) -> Result<Option<&Vec<usize>>> {
        let (names, wanted) = (self.names(), task::acting(answers));
        match names.iter().position(|name| name == wanted) {
            Some(index) => Ok(self.outputs.get(index)),
            None if names.len() == 1 => Err(refusal!("it has no sub-tasks, so '{POLICY_TASK}' must be main")),
            None => Err(refusal!("'{POLICY_TASK}' must be one of {}, not '{wanted:.40}'", names.join(", "))),
        }
    }
}

/// Lists the choice of tasks among a model's settings. `env_tasks` counts its environment's sub-tasks.
pub fn describe(model: &mut Model, answers: &SettingValues, env_tasks: usize) {
    let spelt = |(name, value): &(String, String)| (name.clone(), task::canonical(value).to_owned());
    let answers = SettingValues(answers.0.iter().map(spelt).collect());
    let mut form = Form::new(&answers);
    let sub_tasks = model.declared.tasks.outputs.len().saturating_sub(1);
    if sub_tasks > 0 {
        form.task(POLICY_TASK, "Policy task", sub_tasks, Some(MAIN));
        form.because("which policy acts");
    }
    if env_tasks > 0 {
        let trained = model.declared.env.iter().flat_map(|id| id.split(':'));
        let trained = trained.filter_map(|part| part.strip_prefix("task=")).next_back();
        let own = Some(task::acting(&answers)).filter(|name| *name != MAIN);
        form.task(ENV_TASK, "Environment task", env_tasks, own.or(trained).or(Some(MAIN)));
        form.because("whose reward is summed, and whose goal ends an episode");
    }
    model.info.sub_tasks = sub_tasks;
    model.info.settings.splice(..0, form.settings);
}
