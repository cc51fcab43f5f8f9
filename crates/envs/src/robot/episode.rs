//! One episode of a robot. It holds all that MuJoCo integrates, and lends that to the shared `mjData` for each step.

use std::collections::VecDeque;
use std::rc::Rc;

use episcope_core::problem::Problem;
use episcope_core::robot::{COMMAND_MEASURES, Case, Changes, Moved};

use super::binding::Robot;
use super::observation::{History, Now};
use super::spec::Course;
use super::steps_in;
use super::tally::{Tally, errors};
use crate::mujoco::{Array, Drive, Function, Physics};
use crate::rng::NumpyRng;
use crate::spec::Change;

/// MuJoCo's `mjMAXVAL`. It checks the state before each step, but not after the last.
const LARGEST_SOUND_VALUE: f64 = 1e10;
/// The squared error at which a step earns 1/e of its worth, as in legged_gym and its heirs.
const TRACKING_WIDTH: f64 = 0.25;

/// In the order of [`super::FALLS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fall {
    Forwards,
    Backwards,
    Left,
    Right,
    TooLow,
    Diverged,
}

/// From the base's frame to the world's, row by row.
pub(super) struct Rotation([[f64; 3]; 3]);

impl Rotation {
    /// A keyframe's quaternion need not have a length of 1.
    pub fn of(quaternion: &[f64]) -> Self {
        let length = quaternion[..4].iter().map(|part| part * part).sum::<f64>().sqrt();
        let [w, x, y, z] = [0, 1, 2, 3].map(|part| quaternion[part] / length);
        Self([
            [w * w + x * x - y * y - z * z, 2.0 * (x * y - w * z), 2.0 * (x * z + w * y)],
            [2.0 * (x * y + w * z), w * w - x * x + y * y - z * z, 2.0 * (y * z - w * x)],
            [2.0 * (x * z - w * y), 2.0 * (y * z + w * x), w * w - x * x - y * y + z * z],
        ])
    }

    /// A vector of the world, as the base sees it.
    pub fn inverse_of(&self, vector: &[f64]) -> [f64; 3] {
        [0, 1, 2].map(|column| self.0.iter().zip(vector).map(|(row, part)| row[column] * part).sum())
    }
}

#[derive(Clone)]
struct Data {
    positions: Vec<f64>,
    velocities: Vec<f64>,
    warm_start: Vec<f64>,
    controls: Vec<f64>,
    activations: Vec<f64>,
    mocap_positions: Vec<f64>,
    mocap_rotations: Vec<f64>,
}

impl Data {
    fn start(robot: &Robot) -> Self {
        let (physics, model) = (&*robot.machine.physics, &robot.machine.model);
        let warm_start = vec![0.0; model.velocities];
        let mut data = match robot.keyframe.map(|at| model.keyframes[at].clone()) {
            Some(key) => Self {
                positions: key.positions,
                velocities: key.velocities,
                warm_start,
                controls: key.controls,
                activations: key.activations,
                mocap_positions: key.mocap_positions,
                mocap_rotations: key.mocap_rotations,
            },
            None => Self {
                positions: model.rest.clone(),
                velocities: warm_start.clone(),
                warm_start,
                controls: vec![0.0; model.controls],
                activations: vec![0.0; model.activations],
                mocap_positions: physics.numbers("mocap_pos"),
                mocap_rotations: physics.numbers("mocap_quat"),
            },
        };
        robot.joints.iter().for_each(|own| data.positions[own.joint.position] = own.rest);
        data
    }

    fn arrays(&mut self) -> impl Iterator<Item = (Array, &mut Vec<f64>)> {
        let all = [
            (Array::Positions, &mut self.positions),
            (Array::Velocities, &mut self.velocities),
            (Array::WarmStart, &mut self.warm_start),
            (Array::Controls, &mut self.controls),
            (Array::Activations, &mut self.activations),
            (Array::MocapPositions, &mut self.mocap_positions),
            (Array::MocapRotations, &mut self.mocap_rotations),
        ];
        all.into_iter().filter(|(_, values)| !values.is_empty())
    }

    fn lend(&mut self, physics: &dyn Physics) {
        self.arrays().for_each(|(array, values)| physics.write(array, 0, values));
    }

    fn take_back(&mut self, physics: &dyn Physics) {
        self.arrays().for_each(|(array, values)| physics.read(array, 0, values));
    }
}

#[derive(Clone)]
pub struct Episode {
    robot: Rc<Robot>,
    course: Course,
    case: Case,
    rng: NumpyRng,
    pub command: [f64; 3],
    step: u32,
    data: Data,
    /// The latest first, as far back as the delay reaches.
    targets: VecDeque<Vec<f64>>,
    last_action: Vec<f64>,
    torques: Vec<f64>,
    history: History,
    pub(super) tally: Tally,
    pub(super) fall: Option<Fall>,
    pub(super) state: Vec<f64>,
}

impl Episode {
    /// `normals`, if there are any, decide the command in place of the seed.
    pub(super) fn new(robot: Rc<Robot>, course: Course, case: Case, normals: &[f32]) -> Self {
        let (mut rng, physics) = (NumpyRng::guided(case.seed, normals), robot.machine.physics.clone());
        let drawn = course.command.map(|[low, high]| rng.uniform(low, high));
        robot.tune(case.changes);
        physics.call(Function::Reset, 1);
        let zeros = vec![0.0; robot.joints.len()];
        let mut episode = Self {
            course,
            case,
            rng,
            command: case.command.unwrap_or(drawn),
            step: 0,
            data: Data::start(&robot),
            targets: VecDeque::new(),
            last_action: zeros.clone(),
            torques: zeros,
            history: History::default(),
            tally: Tally::default(),
            fall: None,
            state: Vec::new(),
            robot,
        };
        episode.look_first();
        episode
    }

    /// One that is steered by hand, from the task's start or from where another has come to.
    pub fn steered(robot: Rc<Robot>, command: [f64; 3], from: Option<&Moved>) -> Result<Self, Problem> {
        let course = Course { command: robot.task.command, push: None };
        let mut episode = Self::new(robot, course, Case { command: Some(command), ..Case::default() }, &[]);
        if let Some(Moved { positions, velocities, step, .. }) = from {
            if (positions.len(), velocities.len())
                != (episode.data.positions.len(), episode.data.velocities.len())
            {
                return Err("the robot has changed; start it again".into());
            }
            (episode.data.positions, episode.data.velocities) = (positions.clone(), velocities.clone());
            (episode.step, episode.history) = (*step, History::default());
            episode.look_first();
            episode.fall = episode.fall.or(episode.has_fallen());
        }
        Ok(episode)
    }

    /// Changes the friction, the payload and the motors' strength before the first step.
    pub(super) fn vary(&mut self, change: &mut Change) {
        let Changes { friction, payload, strength, delay } = self.case.changes;
        let mut values = [friction, payload, strength];
        change(&mut [], &mut values);
        let [friction, payload, strength] = values;
        (self.case.changes, self.history) =
            (Changes { friction, payload, strength, delay }, History::default());
        self.robot.tune(self.case.changes);
        self.look_first();
    }

    fn look_first(&mut self) {
        self.look();
        self.fall = self.robot.machine.physics.has_warned().then_some(Fall::Diverged);
    }

    pub fn observe(&self, observation: &mut [f32]) {
        self.history.write(&self.robot, observation);
    }

    pub fn is_over(&self) -> bool {
        self.fall.is_some()
    }

    /// Adds to the base's velocity along the world's x and y.
    pub fn push(&mut self, change: [f64; 2]) {
        self.data.velocities[self.robot.base.velocity..]
            .iter_mut()
            .zip(change)
            .for_each(|(speed, more)| *speed += more);
    }

    /// Gives the reward. `own` is the policy's output, of which `action` may be a late or noisy copy.
    pub fn step(&mut self, action: &[f32], own: &[f32]) -> f64 {
        let (robot, before) =
            (self.robot.clone(), (self.data.clone(), self.tally.clone(), self.torques.clone()));
        let (physics, step) = (&*robot.machine.physics, self.step);
        self.step += 1;
        self.last_action = own.iter().map(|&value| value.into()).collect();
        robot.tune(self.case.changes);
        self.drive(action);
        let (velocity, fall) = (self.velocity(), self.has_fallen());
        if fall.is_none() {
            self.push_if_due();
        }
        let state = self.state.clone();
        self.look();
        let is_sound = self
            .data
            .positions
            .iter()
            .chain(&self.data.velocities)
            .all(|value| value.abs() <= LARGEST_SOUND_VALUE);
        if physics.has_warned() || !is_sound || self.fall.is_some() {
            ((self.data, self.tally, self.torques), self.state, self.fall) =
                (before, state, Some(Fall::Diverged));
            return 0.0;
        }
        let [x, y] = [0, 1]
            .map(|axis| robot.base.position + axis)
            .map(|at| self.data.positions[at] - before.0.positions[at]);
        self.tally.control_step(&robot, step, (x * x + y * y).sqrt(), velocity, self.command);
        self.fall = fall;
        let [linear, angular] =
            errors(velocity, self.command).map(|error| libm::exp(-error * error / TRACKING_WIDTH));
        if fall.is_some() { 0.0 } else { robot.step_seconds() * (2.0 * linear + angular) / 3.0 }
    }

    fn drive(&mut self, action: &[f32]) {
        let Self { robot, data, targets, tally, torques, case: Case { changes, .. }, .. } = self;
        let (physics, decimation) = (&*robot.machine.physics, robot.task.decimation);
        let target = |(own, &action): (&super::Driven, &f32)| {
            (own.rest + own.scale * f64::from(action)).clamp(own.clip[0], own.clip[1])
        };
        targets.push_front(robot.joints.iter().zip(action).map(target).collect());
        targets.truncate(changes.delay.div_ceil(decimation) as usize + 1);
        data.lend(physics);
        let mut forces = vec![0.0; data.velocities.len()];
        for substep in 0..decimation {
            let arrived = targets.get(changes.delay.saturating_sub(substep).div_ceil(decimation) as usize);
            for (at, own) in robot.joints.iter().enumerate() {
                let target = arrived.map_or(own.rest, |targets| targets[at]);
                let (position, speed) =
                    (data.positions[own.joint.position], data.velocities[own.joint.velocity]);
                data.controls[own.actuator.control] = match own.actuator.drive {
                    Drive::Motor { gain } => {
                        (own.kp * (target - position) - own.kd * speed) / (gain * own.actuator.gear)
                    }
                    _ => target,
                };
            }
            physics.write(Array::Controls, 0, &data.controls);
            physics.call(Function::Step, 1);
            physics.read(Array::MotorForces, 0, &mut forces);
            tally.physics_step(&robot.joints, changes.strength, &forces, &data.velocities);
            physics.read(Array::Positions, 0, &mut data.positions);
            physics.read(Array::Velocities, 0, &mut data.velocities);
        }
        data.take_back(physics);
        *torques = robot.joints.iter().map(|own| forces[own.joint.velocity]).collect();
    }

    fn rotation(&self) -> Rotation {
        Rotation::of(&self.data.positions[self.robot.base.position + 3..])
    }

    /// As a command would give it.
    fn velocity(&self) -> [f64; 3] {
        let base = &self.data.velocities[self.robot.base.velocity..];
        let [forwards, left, _] = self.rotation().inverse_of(base);
        [forwards, left, base[5]]
    }

    fn has_fallen(&self) -> Option<Fall> {
        let (task, [x, y, up]) = (&self.robot.task, self.rotation().0[2]);
        if up >= libm::cos(task.fall_degrees.to_radians()) {
            let height = self.data.positions[self.robot.base.position + 2];
            return task.fall_height.filter(|least| height < *least).map(|_| Fall::TooLow);
        }
        // These are the heights of the tips of the base's x and y axes.
        Some(match x.abs() > y.abs() {
            true if x < 0.0 => Fall::Forwards,
            true => Fall::Backwards,
            false if y < 0.0 => Fall::Left,
            false => Fall::Right,
        })
    }

    /// 0 at the tilt or the height of a fall, and at most 1.
    pub(super) fn margin(&self) -> f64 {
        let (task, up) = (&self.robot.task, self.rotation().0[2][2]);
        let upright = 1.0 - libm::acos(up.clamp(-1.0, 1.0)).to_degrees() / task.fall_degrees;
        let height = self.data.positions[self.robot.base.position + 2];
        task.fall_height
            .filter(|least| *least > 0.0)
            .map_or(upright, |least| upright.min(height / least - 1.0))
    }

    fn push_if_due(&mut self) {
        let steps = |seconds: f64| steps_in(seconds, self.robot.step_seconds());
        let (speed, radians) = match (self.case.shove, self.course.push) {
            (Some(shove), _) if self.step == steps(shove.seconds).max(1) => {
                let Rotation([[x, ..], [y, ..], _]) = self.rotation();
                (shove.speed, libm::atan2(y, x) + shove.degrees.to_radians())
            }
            (None, Some(push)) if self.step.is_multiple_of(steps(push.every)) => {
                let [speed, degrees] =
                    [push.speed, push.degrees].map(|[low, high]| self.rng.uniform(low, high));
                (speed, degrees.to_radians())
            }
            _ => return,
        };
        self.push([speed * libm::cos(radians), speed * libm::sin(radians)]);
    }

    /// After a physics step the sensors and sites are those from before it, so they are computed anew.
    fn look(&mut self) {
        let (velocity, Self { robot, data, last_action, command, step, history, torques, state, .. }) =
            (self.velocity(), self);
        let physics = &*robot.machine.physics;
        data.lend(physics);
        physics.call(Function::Forward, 1);
        physics.read(Array::WarmStart, 0, &mut data.warm_start);
        let Data { positions, velocities, .. } = data;
        history.record(robot, &Now { positions, velocities, last_action, command: *command, step: *step });
        state.clear();
        state.extend(velocity.into_iter().zip(*command).flat_map(<[f64; 2]>::from));
        state.extend(positions.iter().chain(&*torques));
    }

    fn seconds(&self) -> f64 {
        f64::from(self.step) * self.robot.step_seconds()
    }

    pub(super) fn measures(&self) -> Vec<(&'static str, f64)> {
        let mass = self.robot.total_mass() * (1.0 + self.case.changes.payload);
        let mut all = self.tally.measures(&self.robot, mass, self.seconds(), self.fall.is_some());
        all.extend(COMMAND_MEASURES.into_iter().zip(self.command));
        all
    }

    pub fn moved(&self) -> Moved {
        Moved {
            positions: self.data.positions.clone(),
            velocities: self.data.velocities.clone(),
            velocity: self.velocity(),
            step: self.step,
            seconds: self.seconds(),
            fell: self.fall.is_some(),
        }
    }
}
