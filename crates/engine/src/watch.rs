//! Looks at an environment's states from outside the rollout loop.

use std::cell::RefCell;
use std::rc::Rc;

use episcope_core::episode::Channel;
use episcope_core::request::{Job, Played};
use episcope_envs::{EnvSpec, Environment};
use episcope_policy::model::LANES;
use episcope_policy::{Result, refusal};

use crate::{Agent, Simulator};

/// Passes everything on, and shows each state from which a step is taken.
struct Watched<F> {
    env: Box<dyn Environment>,
    watcher: F,
}

impl<F: FnMut(&[f64])> Environment for Watched<F> {
    fn reset(&mut self, lane: usize, seed: u64) {
        self.env.reset(lane, seed);
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        self.env.observe(active, observations);
    }

    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        (0..active.len()).filter(|&lane| active[lane]).for_each(|lane| (self.watcher)(self.env.state(lane)));
        self.env.step(active, actions, rewards, terminated);
    }

    fn state(&self, lane: usize) -> &[f64] {
        self.env.state(lane)
    }
}

/// The steps that a job's episodes spend in each cell of a floor plan, row by row.
pub fn visits(agent: Rc<Agent>, job: &Job) -> Result<Vec<u32>> {
    let plan =
        agent.env.family.floor_plan().ok_or_else(|| refusal!("{} has no cells", agent.env.base_id()))?;
    let counts = Rc::new(RefCell::new(vec![0; plan.walls.len()]));
    let tally = counts.clone();
    let watcher = move |state: &[f64]| {
        if let Some(count) = tally.borrow_mut().get_mut(state[1] as usize * plan.columns + state[0] as usize)
        {
            *count += 1;
        }
    };
    let watched = Box::new(Watched { env: agent.env.lanes(LANES)?, watcher });
    Simulator::new(agent, LANES)?.in_environment(watched).run(job, &mut drop)?;
    Ok(counts.take())
}

/// Each component of the state, at the start of each of a job's episodes.
pub fn starts(env: &EnvSpec, job: &Job) -> Result<Vec<Channel>> {
    crate::bridged::refuse(env)?;
    let (mut lane, mut channels) = (env.lanes(1)?, env.empty_trace().states);
    for seed in job.first_seed..job.first_seed + u64::from(job.episodes) {
        lane.reset(0, seed);
        channels.iter_mut().zip(lane.state(0)).for_each(|(channel, value)| channel.values.push(*value));
    }
    Ok(channels)
}

/// Takes the given actions, with no policy, until they or the episode end. With `states`, each is taken from its own.
pub fn play(env: &EnvSpec, seed: u64, actions: &[Vec<f32>], states: &[Vec<f64>]) -> Result<Played> {
    crate::bridged::refuse(env)?;
    let (mut lane, mut played, bounds) = (env.lanes(1)?, Played::default(), env.action_space.bounds());
    let look = |lane: &dyn Environment, played: &mut Played| {
        let mut observation = vec![0.0; env.observation_space.flat_len()];
        lane.observe(&[true], &mut observation);
        played.observations.push(observation);
        played.states.push(lane.state(0).to_vec());
    };
    lane.reset(0, seed);
    look(&*lane, &mut played);
    for (step, action) in actions.iter().take(env.horizon as usize).enumerate() {
        if let Some(state) = states.get(step) {
            let own =
                lane.adjust(0).ok_or_else(|| refusal!("the state of {} cannot be set", env.base_id()))?.0;
            if own.len() != state.len() || !state.iter().all(|value| value.is_finite()) {
                return Err(refusal!("a state of {} is {} finite numbers", env.base_id(), own.len()));
            }
            own.copy_from_slice(state);
        }
        let is_choice = |value: &f32| {
            env.action_labels.is_empty() || (value.fract() == 0.0 && (0.0..=bounds[0].1).contains(value))
        };
        if action.len() != bounds.len() || !action.iter().all(|value| value.is_finite() && is_choice(value)) {
            return Err(refusal!(
                "{action:?} is not an action of {}, which takes {}",
                env.base_id(),
                env.action_space
            ));
        }
        let (mut rewards, mut terminated) = (vec![0.0; env.rewards.len()], [false]);
        lane.step(&[true], action, &mut rewards, &mut terminated);
        look(&*lane, &mut played);
        played.rewards.push(rewards[0]);
        played.successes.extend(lane.success(0));
        played.terminated = terminated[0];
        if played.terminated {
            break;
        }
    }
    played.truncated = !played.terminated && played.rewards.len() == env.horizon as usize;
    Ok(played)
}
