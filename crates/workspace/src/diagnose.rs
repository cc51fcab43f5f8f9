//! Gathers the evidence for findings. A run keeps no steps, so a few of its episodes are played again.

use std::sync::Arc;

use episcope_core::episode::{Channel, TIME_LIMIT, Trace};
use episcope_core::findings::{
    self, Diagnosis, Evidence, Expectations, FEWEST_STARTS, Filter, Finding, MOST_STARTS, robots,
};
use episcope_core::policy::Runtime;
use episcope_core::protocol::{EngineReply, EngineRequest};
use episcope_core::robot::{RobotReply, RobotRequest};
use episcope_core::space::Space;
use episcope_envs::Env;

use crate::{Comparison, Result, RunResult, Workspace, expect_reply, push_new};

const MOST_SAMPLED: usize = 6;
const MOST_SAMPLED_STEPS: u32 = 20_000;
/// A rollout's starts are read with its whole episodes, so these bound the work.
const MOST_READ_EPISODES: usize = 1_000;
const MOST_READ_VALUES: usize = 4_000_000;
/// With more, the table of policies and environments is the answer.
const MOST_COMPARED_ENVIRONMENTS: usize = 3;

/// `simulates` lets it start an engine even if the policy is not here.
pub(crate) async fn diagnose(
    workspace: &Workspace,
    result: &RunResult,
    simulates: bool,
) -> Option<Diagnosis> {
    let (summary, rows) = (result.summary()?, result.episodes_in(&Filter::default()));
    rows.first()?;
    let starts = workspace.starts(result, &rows, simulates).await;
    let steps = workspace.steps(result, &rows).await;
    let joints = workspace.saturating_joints(result).await;
    let is_whole = starts.is_ok() && steps.is_ok() && joints.is_ok();
    let (sample, expectations) = steps.unwrap_or_default();
    let components = sample.first().map_or(0, |(_, trace)| trace.actions.len());
    let horizon = result.job().map(|(job, _)| job.horizon);
    let mut diagnosis = findings::diagnose(&Evidence {
        table: result.table(),
        summary,
        ending: &|row| result.ending_of_row(row),
        success: result.success_rule().filter(|_| summary.success.is_some()),
        solved_at: usual_task(result, &rows).and_then(|env| env.solved_at),
        course_mark: usual_task(result, &rows).and_then(|env| episcope_envs::foreign::course_mark(&env.id)),
        own_horizon: horizon.filter(|&steps| result.env().is_some_and(|env| env.horizon != steps)),
        starts: starts.unwrap_or_default(),
        bounds: (0..components).map(|component| continuous_bounds(result, &sample, component)).collect(),
        is_sampled: result.job().is_some_and(|(job, _)| job.stochastic),
        rows,
        sample,
        expectations,
    });
    diagnosis.findings.extend(robots::tracking(result.table()).into_iter().chain(joints.unwrap_or_default()));
    // What an engine failed to give is asked for again the next time.
    if !is_whole {
        let mut partial = diagnosis;
        partial.findings.extend(result.other_actions.get().cloned());
        return Some(partial);
    }
    // As an edit of the source, so that the storage learns of it.
    workspace.edit(result.source, |_| _ = result.diagnosed.set(diagnosis));
    result.known_diagnosis()
}

/// Its environment, if the episodes had its usual settings and step limit.
fn usual_task<'a>(result: &'a RunResult, rows: &[u32]) -> Option<&'a Env> {
    let env = result.env().filter(|env| env.id == env.base_id())?;
    let keeps_the_limit = |&row: &u32| match (result.table().lengths[row as usize], result.ending_of_row(row))
    {
        (length, TIME_LIMIT) => length == env.horizon,
        (length, _) => length <= env.horizon,
    };
    let is_usual =
        result.job().map_or_else(|| rows.iter().all(keeps_the_limit), |(job, _)| job.horizon == env.horizon);
    is_usual.then_some(env)
}

fn continuous_bounds(result: &RunResult, sample: &[(u32, Trace)], component: usize) -> Option<(f64, f64)> {
    let channels = sample.iter().filter_map(|(_, trace)| trace.actions.get(component));
    let is_choice = |value: &f64| *value >= 0.0 && value.fract() == 0.0;
    // A rollout need not say that its actions are discrete.
    let may_be_discrete =
        result.job().is_none() && channels.flat_map(|channel| &channel.values).all(is_choice);
    result.action_bounds(component).filter(|_| !may_be_discrete)
}

/// Few enough that playing them again costs little beside the run.
fn sample_size(result: &RunResult, episodes: usize) -> usize {
    let Some(env) = result.played_env().filter(|_| result.has_policy()) else {
        return if result.imported().is_some() { MOST_SAMPLED } else { 0 };
    };
    // tract computes a whole batch, however few of its lanes play.
    let setup = result.evaluated().map(|own| &own.evaluation.setup);
    let batch = setup.filter(|setup| setup.runtime.value == Runtime::Tract).map(|setup| setup.lanes);
    let size = match batch {
        _ if env.is_remote()
            || env.is_robot()
            || result.trial.iter().any(|trial| !trial.disturbances().is_empty()) =>
        {
            0
        }
        _ if matches!(env.observation_space, Space::Image { .. }) => episodes / 32,
        Some(lanes) => episodes / (8 * lanes),
        None if env.is_slow => episodes / 10,
        None => MOST_SAMPLED,
    };
    size.min(MOST_SAMPLED)
}

impl Workspace {
    async fn starts(&self, result: &RunResult, rows: &[u32], simulates: bool) -> Result<Vec<Channel>> {
        match (result.played_env(), result.job()) {
            _ if rows.len() < FEWEST_STARTS => Ok(Vec::new()),
            // A robot's episodes differ in their commands.
            (Some(env), _) if env.is_robot() => Ok(robots::commands(result.table()).unwrap_or_default()),
            (Some(env), Some((job, _)))
                if (simulates || result.has_policy())
                    && !env.is_remote()
                    && rows.len() == result.table().len() =>
            {
                let request =
                    EngineRequest::Starts(env.id.clone(), job.part(0, rows.len().min(MOST_STARTS) as u32));
                expect_reply!(self.host.engine(request, &[], &drop).await, EngineReply::Started(starts) => starts)
            }
            _ if result.imported().is_some() => self.recorded_starts(result, rows).await,
            _ => Ok(Vec::new()),
        }
    }

    async fn saturating_joints(&self, result: &RunResult) -> Result<Option<Finding>> {
        let rows = robots::most_saturated(result.table());
        let (Some(policy), Some((job, _)), false) = (&result.policy, result.job(), rows.is_empty()) else {
            return Ok(None);
        };
        let request = RobotRequest::Saturation(job, rows.iter().map(|&row| result.number(row)).collect());
        let joints =
            expect_reply!(self.ask_robot(policy, request).await, RobotReply::Saturation(own) => own)?;
        Ok(robots::saturating_joints(result.table(), joints, rows))
    }

    async fn recorded_starts(&self, result: &RunResult, rows: &[u32]) -> Result<Vec<Channel>> {
        let (mut starts, mut values) = (Vec::new(), 0);
        for &row in rows.iter().take(MOST_READ_EPISODES) {
            let (Trace { states, .. }, _) = self.trace(result, row).await?;
            if starts.is_empty() {
                starts.extend(states.iter().map(|own| Channel { values: Vec::new(), ..own.clone() }));
            }
            for (start, channel) in starts.iter_mut().zip(&states) {
                start.values.push(channel.values.first().copied().unwrap_or(f64::NAN));
                values += channel.values.len();
            }
            if states.is_empty() || values > MOST_READ_VALUES {
                break;
            }
        }
        Ok(starts)
    }

    /// Some episodes, evenly spread, and what the critic expected of them.
    async fn steps(
        &self,
        result: &RunResult,
        rows: &[u32],
    ) -> Result<(Vec<(u32, Trace)>, Option<Expectations>)> {
        let size = sample_size(result, rows.len()).min(rows.len());
        let mut chosen: Vec<u32> = (0..size).map(|index| rows[index * rows.len() / size]).collect();
        while chosen.iter().map(|&row| u64::from(result.table().lengths[row as usize])).sum::<u64>()
            > MOST_SAMPLED_STEPS.into()
        {
            chosen.pop();
        }
        let mut expectations = None;
        if let Some(policy) =
            result.policy.as_ref().filter(|_| !chosen.is_empty() && usual_task(result, rows).is_some())
        {
            let seeds = chosen.iter().map(|&row| result.number(row)).collect();
            let answer = self.ask(policy, |policy| EngineRequest::Expect(policy, seeds)).await;
            expectations = expect_reply!(answer, EngineReply::Expected(own) => own)?;
        }
        let is_discrete = result.env().is_some_and(|env| !env.action_labels.is_empty());
        let mut sample = Vec::new();
        for row in chosen.into_iter().filter(|_| !is_discrete || expectations.is_some()) {
            sample.push((row, self.trace(result, row).await?.0));
        }
        Ok((sample, expectations))
    }
}

pub(crate) fn comparisons(results: &[Arc<RunResult>]) -> Vec<Comparison> {
    let played = || results.iter().filter(|result| result.job().is_some() && result.summary().is_some());
    let mut environments = Vec::new();
    played().for_each(|result| push_new(&mut environments, result.env_id()));
    let on = |env: &&str| {
        let mut comparison = best_two(played().filter(|result| result.env_id() == *env).collect())?;
        if environments.len() > 1 {
            comparison.finding.text.insert_str(0, &format!("{}: ", episcope_envs::label(env)));
        }
        Some(comparison)
    };
    environments.iter().filter(|_| environments.len() <= MOST_COMPARED_ENVIRONMENTS).filter_map(on).collect()
}

/// Nothing if a method has several training runs: then those are what is to be compared.
fn best_two(mut results: Vec<&Arc<RunResult>>) -> Option<Comparison> {
    let count = results.len();
    let are_seeds =
        |a: &RunResult, b: &RunResult| a.place.method == b.place.method && a.place.run != b.place.run;
    if count > 2 && results.iter().any(|a| results.iter().any(|b| are_seeds(a, b))) {
        return None;
    }
    let mut take_best = || {
        let mean = |index: &usize| results[*index].summary().map_or(f64::NAN, |summary| summary.mean);
        let best = (0..results.len()).min_by(|a, b| mean(b).total_cmp(&mean(a)))?;
        Some(results.remove(best))
    };
    let (better, worse) = (take_best()?, take_best()?);
    let (ours, theirs) = (better.job()?.0, worse.job()?.0);
    if ours.horizon != theirs.horizon {
        return None;
    }
    let (first, second) = (&better.table().returns, &worse.table().returns);
    let mut finding =
        match ours.first_seed == theirs.first_seed && first.len() == second.len() && !first.is_empty() {
            true => findings::compare([(&better.name, first), (&worse.name, second)]),
            false => {
                findings::compare_means([(&better.name, better.summary()?), (&worse.name, worse.summary()?)])
            }
        };
    if count > 2 {
        finding.text += &format!(" These are the best two of {count}.");
    }
    Some(Comparison { finding, result: worse.clone() })
}
