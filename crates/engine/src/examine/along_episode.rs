//! One pass over every step of an episode, from which any step can then be shown at once.

use episcope_core::episode::{Channel, End, Trace};
use episcope_core::examination::{EpisodeEstimates, MOST_FRAME_BYTES, Recording, StepReport};
use episcope_core::rollout::Frame;
use episcope_core::task;
use episcope_core::text::{counted, grouped};
use episcope_policy::model::LANES;
use episcope_policy::{PolicyError, Result, refusal};

use super::rows::Order;
use super::settings::Settings;
use super::{Examiner, bad_output};
use crate::{InputPipeline, Retrace};

const MOST_STEPS: usize = 20_000;

/// What the policy had, and gave, when it acted.
#[derive(Default)]
struct Turn {
    observation: Vec<f32>,
    /// Not kept for a picture, which has a frame instead.
    input: Vec<f32>,
    frame: Option<Frame>,
    output: Vec<f32>,
}

pub struct Followed {
    /// The episode, and the one setting that changes what is kept here.
    pub key: (u64, bool),
    /// The steps for which each action is held.
    skip: usize,
    turns: Vec<Turn>,
    rewards: Vec<f64>,
    estimates: EpisodeEstimates,
}

enum Observed<'a> {
    Numbers(Vec<f32>),
    Picture(&'a Frame),
}

impl Followed {
    /// Fills in what does not depend on the head, and gives the network's input and output.
    pub fn report(&self, step: usize, settings: &Settings, report: &mut StepReport) -> (Vec<f32>, Vec<f32>) {
        let step = step.min(self.turns.len() * self.skip - 1);
        let turn = &self.turns[step / self.skip];
        (report.step, report.value) = (Some(step), self.estimates.value.get(step).copied());
        (report.observation, report.frame) = (turn.observation.clone(), turn.frame.clone());
        // A policy discounts once for each action that it takes.
        let discounted = self.rewards.iter().enumerate().rev().scan(0.0, |sum, (step, reward)| {
            *sum = reward + *sum * if (step + 1) % self.skip == 0 { settings.discount } else { 1.0 };
            Some(*sum)
        });
        let mut followed: Vec<f64> = discounted.collect();
        followed.reverse();
        followed.truncate(self.estimates.value.len());
        report.course = EpisodeEstimates { followed, ..self.estimates.clone() };
        (turn.input.clone(), turn.output.clone())
    }
}

impl Examiner {
    pub(super) fn follow(
        &mut self,
        recording: &Recording,
        key: (u64, bool),
        settings: &Settings,
    ) -> Result<Followed> {
        // A rollout has a row only for each action.
        let skip = recording.seed.map_or(1, |_| self.loaded.adaptation.preprocessing.skip.max(1) as usize);
        let most = (MOST_STEPS / skip).min(MOST_FRAME_BYTES / self.actor.input_len).max(1);
        let (mut observed, mut pipeline) = (
            self.observed(recording, skip)?.take(most),
            self.agent.as_ref().map(|agent| InputPipeline::new(agent, 1)),
        );
        let (mut turns, mut estimates) = (Vec::new(), EpisodeEstimates::default());
        loop {
            let (first, mut inputs) = (turns.len(), Vec::new());
            for observed in observed.by_ref().take(LANES) {
                turns.push(self.turn(observed, pipeline.as_mut(), turns.is_empty(), &mut inputs)?);
            }
            let order = match (self.loaded.model.recurrent, first) {
                _ if inputs.is_empty() => break,
                (false, _) => Order::Apart,
                (true, 0) => Order::Beginning,
                (true, _) => Order::Continuing,
            };
            let outputs = self.actor.run(&inputs, order)?;
            let values = self.estimates(&inputs, &outputs, order, settings)?;
            estimates.value.extend(values.into_iter().flat_map(|value| std::iter::repeat_n(value, skip)));
            for (turn, output) in turns[first..].iter_mut().zip(outputs.chunks_exact(self.actor.width)) {
                let entropy = self.head.entropy(&output[..self.head.width]).map_err(bad_output)?;
                estimates
                    .entropy
                    .extend(entropy.into_iter().flat_map(|entropy| std::iter::repeat_n(entropy, skip)));
                turn.output = output.to_vec();
            }
        }
        if turns.is_empty() {
            let wanted = if self.takes_pictures() { "pictures" } else { "observations" };
            return Err(refusal!("the episode holds no {wanted} to give it"));
        }
        estimates.weights = self.weights(&turns, skip);
        estimates.caveats = self.caveats(&recording.trace, turns.len() * skip);

        // A critic counts the reward of its own task, whichever was scored.
        let (trace, own) = (&recording.trace, task::label(self.task()).to_lowercase());
        let rewards =
            trace.rewards.iter().find(|rewards| rewards.name.starts_with(&own)).or(trace.rewards.first());
        let rewards =
            rewards.filter(|_| trace.total_return.is_finite()).map(|rewards| rewards.values.clone());
        Ok(Followed { key, skip, turns, rewards: rewards.unwrap_or_default(), estimates })
    }

    /// Adds the network's input to `inputs`.
    fn turn(
        &self,
        observed: Observed,
        pipeline: Option<&mut InputPipeline>,
        is_first: bool,
        inputs: &mut Vec<f32>,
    ) -> Result<Turn> {
        let (len, mut turn) = (self.observation_len(), Turn::default());
        let pipeline = match (observed, pipeline) {
            (Observed::Picture(frame), Some(pipeline)) => {
                pipeline.show(0, frame, is_first)?;
                pipeline
            }
            (Observed::Numbers(numbers), Some(pipeline))
                if [len, self.actor.input_len].contains(&numbers.len()) =>
            {
                if numbers.len() == len {
                    pipeline.push(0, &numbers, is_first)
                } else {
                    pipeline.set(0, &numbers)
                }
                turn.observation = if self.takes_pictures() { Vec::new() } else { numbers };
                pipeline
            }
            (Observed::Numbers(numbers), None) if numbers.len() == len => {
                let input = self.prepared(&numbers);
                inputs.extend(&input);
                return Ok(Turn { observation: numbers, input, ..turn });
            }
            (observed, _) => {
                let given = if let Observed::Numbers(numbers) = observed {
                    counted(numbers.len(), "number")
                } else {
                    "pictures".into()
                };
                let taken = if self.takes_pictures() { "pictures".into() } else { counted(len, "number") };
                return Err(refusal!(
                    "the episode's observations have {given}, but the policy takes {taken}"
                ));
            }
        };
        inputs.extend(pipeline.inputs());
        turn.frame = pipeline.frame(0);
        turn.input = if turn.frame.is_none() { pipeline.inputs().to_vec() } else { Vec::new() };
        Ok(turn)
    }

    /// What the environment showed before every `skip`-th step, and after the last.
    fn observed<'a>(
        &self,
        recording: &'a Recording,
        skip: usize,
    ) -> Result<Box<dyn Iterator<Item = Observed<'a>> + 'a>> {
        let Recording { env, seed, trace, frames, observations } = recording;
        if let Some(env) = episcope_envs::find(env).ok().filter(|env| env.is_remote() && seed.is_some()) {
            let rows = observations.chunks_exact(env.observation_space.flat_len()).step_by(skip);
            return Ok(Box::new(rows.map(|row| Observed::Numbers(row.to_vec()))));
        }
        if self.takes_pictures() && !frames.is_empty() {
            return Ok(Box::new(frames.iter().map(Observed::Picture)));
        }
        let rows = trace.states.iter().map(|channel| channel.values.len()).min().unwrap_or(0);
        let states = (0..rows).step_by(skip).filter_map(|step| trace.state_at(step));
        let holds_states = seed.is_some() || trace.states.len() != self.observation_len();
        Ok(match (episcope_envs::find(env).map_err(PolicyError::from), seed) {
            (Ok(env), _)
                if holds_states && env.dynamics.is_some() && env.state.len() == trace.states.len() =>
            {
                env.check_runnable()?;
                Box::new(states.map_while(move |state| env.observation_of(&state)).map(Observed::Numbers))
            }
            (env, Some(seed)) => {
                let actions = (0..trace.steps()).flat_map(|step| {
                    trace.actions.iter().filter_map(move |channel| channel.values.get(step))
                });
                let mut retrace = Retrace::new(env?, *seed, actions.map(|&value| value as f32).collect())?;
                if let Some(agent) = self.agent.as_ref().filter(|agent| agent.env.id == recording.env) {
                    retrace.disturb(&agent.setup.scoring.disturbances, trace);
                }
                Box::new(
                    (0..=trace.steps())
                        .step_by(skip)
                        .map(move |step| Observed::Numbers(retrace.observation(step))),
                )
            }
            (_, None) => Box::new(
                states.map(|state| Observed::Numbers(state.into_iter().map(|value| value as f32).collect())),
            ),
        })
    }

    fn caveats(&self, trace: &Trace, examined: usize) -> String {
        let caveats = [
            (trace.end == End::Truncated)
                .then(|| "The return stops where the episode was cut off; the estimate looks beyond.".into()),
            self.critic
                .as_ref()
                .is_some_and(|critic| critic.is_soft)
                .then(|| "The estimate includes a bonus for entropy.".into()),
            (self.normalizer.is_some() || self.takes_pictures())
                .then(|| "If training scaled the rewards, the estimate is on that scale.".into()),
            (examined < trace.steps())
                .then(|| format!("Only the first {} steps are examined.", grouped(examined as u64))),
        ];
        caveats.into_iter().flatten().collect::<Vec<String>>().join(" ")
    }

    fn weights(&self, turns: &[Turn], skip: usize) -> Vec<Channel> {
        let (first, names) = (self.head.width + usize::from(self.gives_value), self.action_names());
        let channel = |column: usize| Channel {
            name: task::label(&((column - first) / names.len()).to_string()),
            unit: names[(column - first) % names.len()].0.clone(),
            values: turns
                .iter()
                .flat_map(|turn| std::iter::repeat_n(turn.output[column].into(), skip))
                .collect(),
        };
        (first..self.actor.width).map(channel).collect()
    }
}
