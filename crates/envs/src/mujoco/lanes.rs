//! Many episodes on one `mjData`. A lane holds all that MuJoCo integrates, and lends it for each step, so a
//! lane costs a few hundred bytes instead of 14 MB, and nothing is allocated in MuJoCo while episodes run.

use std::rc::Rc;

use episcope_core::episode::End;

use super::fetch::{Fetch, GOAL_RADIUS};
use super::humanoid::Humanoid;
use super::locomotion::Locomotion;
use super::physics::{Array, Function, Physics, provided};
use super::poles::{OnePole, TwoPoles};
use super::pusher::Pusher;
use super::robots::Kind;
use super::{Robot, Task};
use crate::rng::NumpyRng;
use crate::{EnvSpec, Environment};

/// MuJoCo's `mjMAXVAL`. It checks the state before each step, but not after the last.
const LARGEST_SOUND_VALUE: f64 = 1e10;

pub(super) trait Rules {
    fn reset(&self, lane: &mut Lane, rng: &mut NumpyRng);

    /// Gives the reward, and whether the episode terminates.
    fn step(&self, lane: &mut Lane, action: &[f32]) -> (f64, bool);
}

#[derive(Clone)]
pub(super) struct Lane {
    robot: &'static Robot,
    /// Where `qvel` starts in the state.
    first_velocity: usize,
    pub state: Vec<f64>,
    warm_start: Vec<f64>,
    /// The position and rotation of one body, which the next step starts from. MuJoCo leaves them one physics
    /// step behind `qpos`, so they cannot be computed again.
    pub body: ([f64; 3], [f64; 4]),
    pub observation: Vec<f64>,
    has_failed: bool,
}

impl Lane {
    pub fn new(robot: &'static Robot) -> Self {
        let (positions, velocities) = robot.sizes();
        let first_velocity = robot.first_joint() + positions;
        Self {
            robot,
            first_velocity,
            state: vec![0.0; first_velocity + velocities],
            warm_start: vec![0.0; velocities],
            body: Default::default(),
            observation: Vec::new(),
            has_failed: false,
        }
    }

    /// `qpos` and `qvel`.
    pub fn joints(&mut self) -> (&mut [f64], &mut [f64]) {
        let (positions, velocities) = self.state.split_at_mut(self.first_velocity);
        (&mut positions[self.robot.first_joint()..], velocities)
    }

    pub fn lend(&mut self, physics: &dyn Physics) {
        let (positions, velocities) = self.joints();
        physics.write(Array::Positions, 0, positions);
        physics.write(Array::Velocities, 0, velocities);
        physics.write(Array::WarmStart, 0, &self.warm_start);
    }

    pub fn take_back(&mut self, physics: &dyn Physics) {
        let (positions, velocities) = self.joints();
        physics.read(Array::Positions, 0, positions);
        physics.read(Array::Velocities, 0, velocities);
        physics.read(Array::WarmStart, 0, &mut self.warm_start);
    }

    /// Starts from the model's own `qpos` and `qvel`, once `scatter` has changed them.
    pub fn start(&mut self, physics: &dyn Physics, scatter: &mut dyn FnMut(&mut [f64], &mut [f64])) {
        physics.call(Function::Reset, 1);
        self.take_back(physics);
        let (positions, velocities) = self.joints();
        scatter(positions, velocities);
        self.lend(physics);
        physics.call(Function::Forward, 1);
        self.take_back(physics);
    }

    /// Takes a step with the action as the motors' controls.
    pub fn drive(&mut self, physics: &dyn Physics, action: &[f32]) {
        self.lend(physics);
        physics.write(Array::Controls, 0, &action.iter().map(|&control| control.into()).collect::<Vec<_>>());
        physics.call(Function::Step, self.robot.substeps);
        self.take_back(physics);
    }
}

#[derive(Clone)]
struct Lanes {
    physics: Rc<dyn Physics>,
    rules: Rc<dyn Rules>,
    lanes: Vec<Lane>,
    /// A lane as it was before its step, which is how a diverged one is left.
    before: Lane,
}

pub(crate) fn make(spec: &EnvSpec, count: usize) -> Box<dyn Environment> {
    let task: Task = *spec.data();
    let physics = provided(task.model()).expect("`lanes` has checked");
    let rules: Rc<dyn Rules> = match task.robot.kind {
        Kind::Fetch(arena) => Rc::new(Fetch::new(task, arena, physics.clone())),
        Kind::Humanoid | Kind::Standup => Rc::new(Humanoid { task, physics: physics.clone() }),
        Kind::OnePole => Rc::new(OnePole { task, physics: physics.clone() }),
        Kind::TwoPoles => Rc::new(TwoPoles { task, physics: physics.clone() }),
        Kind::Pusher => Rc::new(Pusher::new(physics.clone())),
        _ => Rc::new(Locomotion::new(task, physics.clone())),
    };
    Box::new(Lanes {
        physics,
        rules,
        lanes: vec![Lane::new(task.robot); count],
        before: Lane::new(task.robot),
    })
}

impl Environment for Lanes {
    fn reset(&mut self, lane: usize, seed: u64) {
        self.reset_from(lane, seed, &[]);
    }

    fn margin(&self, lane: usize) -> f64 {
        let Lane { robot, state, .. } = &self.lanes[lane];
        robot.kind.margin(state)
    }

    fn reset_from(&mut self, lane: usize, seed: u64, normals: &[f32]) {
        self.lanes[lane] = Lane::new(self.before.robot);
        self.rules.reset(&mut self.lanes[lane], &mut NumpyRng::guided(seed, normals));
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        let rows = observations.chunks_exact_mut(observations.len() / self.lanes.len());
        for ((lane, row), _) in self.lanes.iter().zip(rows).zip(active).filter(|(_, active)| **active) {
            row.iter_mut().zip(&lane.observation).for_each(|(to, from)| *to = *from as f32);
        }
    }

    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        let actions = actions.chunks_exact(actions.len() / self.lanes.len());
        for (index, (lane, action)) in self.lanes.iter_mut().zip(actions).enumerate() {
            if !active[index] {
                continue;
            }
            self.before.clone_from(lane);
            (rewards[index], terminated[index]) = self.rules.step(lane, action);
            let is_sound = lane.state.iter().all(|value| value.abs() <= LARGEST_SOUND_VALUE);
            if self.physics.has_warned() || !is_sound {
                *lane = Lane { has_failed: true, ..self.before.clone() };
                (rewards[index], terminated[index]) = (0.0, true);
            }
        }
    }

    fn end(&self, lane: usize) -> End {
        if self.lanes[lane].has_failed { End::Failed } else { End::Terminated }
    }

    fn cause(&self, lane: usize) -> u8 {
        let Lane { robot, state, .. } = &self.lanes[lane];
        robot.kind.ailment(state).unwrap_or(0)
    }

    fn success(&self, lane: usize) -> Option<bool> {
        let Lane { robot, state, has_failed, .. } = &self.lanes[lane];
        robot.is_fetch().then(|| {
            !has_failed && length(&[0, 1, 2].map(|axis| state[axis] - state[3 + axis])) < GOAL_RADIUS
        })
    }

    fn state(&self, lane: usize) -> &[f64] {
        &self.lanes[lane].state
    }

    fn adjust(&mut self, lane: usize) -> Option<(&mut [f64], &mut [f64])> {
        Some((&mut self.lanes[lane].state, &mut []))
    }

    fn fork(&self) -> Option<Box<dyn Environment>> {
        Some(Box::new(self.clone()))
    }
}

pub(super) fn sum_of_squares(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}

pub(super) fn length(vector: &[f64]) -> f64 {
    sum_of_squares(vector).sqrt()
}

pub(super) fn difference(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [0, 1, 2].map(|axis| a[axis] - b[axis])
}
