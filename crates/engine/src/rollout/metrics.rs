//! What a run's scoring asks of the rollout loop: measures, and ends that do not count.
//! A run that asks for none has no recorder.

use std::rc::Rc;

use episcope_core::episode::{End, EpisodeTable};
use episcope_core::goal::GoalLayout;
use episcope_core::measure::Metric;
use episcope_core::scoring::{Gap, Protocol, Tally};
use episcope_envs::Environment;

use crate::Agent;

pub(crate) struct MetricRecorder {
    agent: Rc<Agent>,
    metrics: Vec<Metric>,
    /// Places in an observation. `desired` is empty for a goal of the user's own.
    achieved: Vec<usize>,
    desired: Vec<usize>,
    lanes: Vec<Lane>,
    observations: Vec<f32>,
}

#[derive(Clone, Default)]
struct Lane {
    step: u32,
    tally: Tally,
}

impl MetricRecorder {
    pub fn new(agent: &Rc<Agent>, lanes: usize) -> Option<Self> {
        let (scoring, space) = (&agent.setup.scoring, &agent.env.observation_space);
        let metrics = scoring.metrics();
        if metrics.is_empty() {
            return None;
        }
        let layout = GoalLayout::of(space).filter(|_| scoring.protocol != Protocol::Plain);
        let first = layout.as_ref().map_or(0, |layout| layout.observation.start);
        let achieved: Vec<_> = match &layout {
            Some(layout) if scoring.goal_indices.is_empty() => layout.achieved.clone().collect(),
            _ => scoring.goal_indices.iter().map(|index| first + index).collect(),
        };
        Some(Self {
            desired: layout
                .filter(|_| scoring.goal.is_empty())
                .into_iter()
                .flat_map(|layout| layout.desired)
                .collect(),
            observations: vec![0.0; if achieved.is_empty() { 0 } else { lanes * space.flat_len() }],
            lanes: vec![Lane::default(); lanes],
            agent: agent.clone(),
            metrics,
            achieved,
        })
    }

    pub fn start(&mut self, lane: usize) {
        self.lanes[lane] = Lane { step: 0, tally: Tally::start(None) };
    }

    fn observe(&mut self, env: &dyn Environment, active: &[bool]) {
        if !self.achieved.is_empty() {
            env.observe(active, &mut self.observations);
        }
    }

    fn gap(&self, lane: usize) -> Option<Gap> {
        self.achieved.first()?;
        let row = &self.observations[lane * (self.observations.len() / self.lanes.len())..];
        let at = |&place: &usize| f64::from(row[place]);
        let desired = self.desired.iter().map(at).chain(self.agent.setup.scoring.goal.iter().copied());
        Some(Gap::of(self.achieved.iter().map(at).zip(desired), &self.agent.goal_deviations))
    }

    /// Once the policy has chosen.
    pub fn after_decision(&mut self, env: &dyn Environment, active: &[bool]) {
        let is_new = |(lane, active): (&Lane, &bool)| *active && lane.step == 0;
        if !self.achieved.is_empty() && self.lanes.iter().zip(active).any(is_new) {
            self.observe(env, active);
            for (lane, active) in active.iter().enumerate() {
                if is_new((&self.lanes[lane], active)) {
                    self.lanes[lane].tally = Tally::start(self.gap(lane));
                }
            }
        }
    }

    /// Once the environment has stepped. It clears `terminated` where the protocol plays on.
    pub fn after_step(
        &mut self,
        env: &dyn Environment,
        active: &[bool],
        rewards: &[f64],
        terminated: &mut [bool],
    ) {
        self.observe(env, active);
        let (scoring, reward_len) = (&self.agent.setup.scoring, self.agent.env.rewards.len());
        for lane in (0..active.len()).filter(|&lane| active[lane]) {
            let end = terminated[lane].then(|| env.end(lane));
            let (gap, success) =
                if end == Some(End::Failed) { (None, None) } else { (self.gap(lane), env.success(lane)) };
            self.lanes[lane].step += 1;
            self.lanes[lane].tally.step(scoring, rewards[lane * reward_len], gap, success);
            terminated[lane] = end.is_some_and(|end| match scoring.protocol {
                Protocol::Goal if scoring.compatible => end == End::Failed,
                Protocol::FixedGoal => end != End::Truncated,
                _ => true,
            });
        }
    }

    /// Once the episode's end is in the table.
    pub fn finish(&mut self, lane: usize, table: &mut EpisodeTable, row: usize) {
        if table.measures.is_empty() {
            table.measures = self.agent.setup.scoring.blank_measures(table.len());
        }
        std::mem::take(&mut self.lanes[lane].tally).finish(
            &self.agent.setup.scoring,
            &self.metrics,
            table,
            row,
        );
    }
}
