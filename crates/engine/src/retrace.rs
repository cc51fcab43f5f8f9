//! Plays an episode again from its seed and actions, without its policy, to see any step of it.

use episcope_core::disturbance::Disturbances;
use episcope_core::episode::Trace;
use episcope_core::preprocess::Sight;
use episcope_core::rollout::{Frame, FrameSize};
use episcope_core::space::Space;
use episcope_envs::{Env, Environment};
use episcope_policy::preprocess::Preprocessor;
use episcope_policy::{PolicyError, Result, refusal};

const STEPS_BETWEEN_FORKS: usize = 25;

pub struct Retrace {
    env: Env,
    seed: u64,
    /// One row for each step.
    actions: Vec<f32>,
    /// For each input, the push of each step. Usually there are none.
    pushes: Vec<Vec<f64>>,
    disturbances: Disturbances,
    lane: Box<dyn Environment>,
    step: usize,
    /// Copies of the lane at regular steps, from the first, if the environment offers them.
    forks: Vec<Box<dyn Environment>>,
}

impl Retrace {
    pub fn new(env: Env, seed: u64, actions: Vec<f32>) -> Result<Self> {
        let (lane, (pushes, disturbances, forks)) = (env.lanes(1)?, Default::default());
        let mut retrace = Self { env, seed, actions, pushes, disturbances, forks, lane, step: 0 };
        retrace.restart();
        Ok(retrace)
    }

    /// Gives it the drawn parameters and the pushes that the episode had. Noise and delay are in its actions.
    pub fn disturb(&mut self, disturbances: &Disturbances, trace: &Trace) {
        self.pushes = trace.pushes().map(|channel| channel.values.clone()).collect();
        self.disturbances = disturbances.clone();
        self.restart();
    }

    fn restart(&mut self) {
        let Self { lane, seed, disturbances, .. } = self;
        lane.reset(0, *seed);
        if !disturbances.drawn.is_empty() {
            lane.vary(0, &mut |_, parameters| disturbances.draw_parameters(*seed, &[], parameters));
        }
        (self.step, self.forks) = (0, Vec::from_iter(self.lane.fork()));
    }

    fn steps(&self) -> usize {
        self.actions.len() / self.env.actions.len()
    }

    /// The observation before a step, or after the last.
    pub fn observation(&mut self, step: usize) -> Vec<f32> {
        self.seek(step.min(self.steps()));
        let mut observation = vec![0.0; self.env.observation_space.flat_len()];
        self.lane.observe(&[true], &mut observation);
        observation
    }

    fn seek(&mut self, step: usize) {
        let nearest = (step / STEPS_BETWEEN_FORKS).min(self.forks.len().saturating_sub(1));
        if !(nearest * STEPS_BETWEEN_FORKS..=step).contains(&self.step) {
            self.step = nearest * STEPS_BETWEEN_FORKS;
            match self.forks.get(nearest).and_then(|fork| fork.fork()) {
                Some(fork) => self.lane = fork,
                None => self.restart(),
            }
        }
        let (bounds, mut rewards) = (self.env.action_space.bounds(), vec![0.0; self.env.rewards.len()]);
        for action in self.actions.chunks_exact(bounds.len()).take(step).skip(self.step) {
            let clipped: Vec<_> =
                action.iter().zip(&bounds).map(|(value, (low, high))| value.clamp(*low, *high)).collect();
            let pushes =
                Vec::from_iter(self.pushes.iter().filter_map(|own| Some(*own.get(self.step)? as f32)));
            if !pushes.is_empty() && pushes.len() == self.env.push_channels().len() {
                self.lane.push(&pushes);
            }
            self.lane.step(&[true], &clipped, &mut rewards, &mut [false]);
            self.step += 1;
            if self.step == self.forks.len() * STEPS_BETWEEN_FORKS {
                self.forks.extend(self.lane.fork());
            }
        }
    }
}

/// The episodes that were looked at last, so that scrubbing takes only a few steps for each frame.
#[derive(Default)]
pub struct Sights(Vec<Retrace>);

impl Sights {
    const KEPT: usize = 8;

    /// Under frame skip, a policy's input is the one on which it chose the action that it is holding.
    pub fn frame(&mut self, sight: Sight) -> Result<Frame> {
        let Sight { env, seed, actions, step, preprocessing } = sight;
        let env = episcope_envs::find(&env).map_err(PolicyError::from)?;
        let Space::Image { height, width, channels, channels_first: false } = env.observation_space else {
            return Err(refusal!("{} gives no pictures", env.id));
        };
        let is_same = |kept: &Retrace| kept.env.id == env.id && kept.seed == seed && kept.actions == actions;
        let retrace = match self.0.iter().position(is_same) {
            Some(place) => self.0.remove(place),
            None => Retrace::new(env.clone(), seed, actions)?,
        };
        self.0.truncate(Self::KEPT - 1);
        self.0.insert(0, retrace);

        let retrace = &mut self.0[0];
        let Some(plan) = preprocessing.filter(|plan| plan.pixels.is_some()) else {
            let pixels = retrace.observation(step).into_iter().map(|level| level as u8).collect();
            return Ok(Frame {
                size: FrameSize { width, height, channels, planes: 1 },
                pixels,
                range: (0.0, 255.0),
            });
        };
        let (mut preprocessor, skip) = (Preprocessor::new(plan), plan.skip.max(1) as usize);
        let mut input = vec![0.0; plan.input_len(&env.observation_space).unwrap_or_default()];
        let newest = step.min(retrace.steps()) / skip;
        for (index, turn) in ((newest + 1).saturating_sub(plan.stack)..=newest).enumerate() {
            preprocessor.push_picture(
                &retrace.observation(turn * skip),
                [height, width],
                &mut input,
                index == 0,
            );
        }
        preprocessor.frame(&input).ok_or_else(|| refusal!("the policy does not take pictures"))
    }
}
