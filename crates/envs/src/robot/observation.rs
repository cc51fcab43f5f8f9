//! What the policy is shown: terms, clipped and scaled, with their histories.

use std::f64::consts::TAU;

use episcope_core::problem::Problem;
use episcope_core::robot::Range;
use episcope_core::text::grouped;

use super::binding::{Robot, each, named};
use super::episode::Rotation;
use super::machine::Machine;
use super::task::{Signal, Task, Term};
use crate::mujoco::Array;

const MOST_NUMBERS: usize = 100_000;
/// `mjSENS_CLOCK`. The time is that of the shared `mjData`, not of an episode.
const CLOCK_SENSOR: f64 = 45.0;

/// A term, found in the model.
pub(super) struct Reading {
    signal: Signal,
    /// A site's id, or where a sensor's data start.
    place: usize,
    clip: Range,
    /// One for each number of a frame.
    scale: Vec<f64>,
    pub history: usize,
}

impl Reading {
    pub fn len(&self) -> usize {
        self.scale.len()
    }
}

pub(super) fn bind(machine: &Machine, task: &Task, joints: usize) -> Result<Vec<Reading>, Problem> {
    let model = &machine.model;
    let reading = |Term { signal, clip, scale, history }: &Term| {
        let (place, len) = match signal {
            Signal::Gravity(Some(site)) => (named("site", site, model.sites.iter().map(|own| &own.name))?, 3),
            Signal::Sensor(name) => {
                let id = named("sensor", name, model.sensors.iter().map(|own| &own.name))?;
                if machine.physics.numbers("sensor_type")[id] == CLOCK_SENSOR {
                    return Err(format!("the sensor '{name}' is a clock; use the term 'clock'").into());
                }
                (model.sensors[id].start, model.sensors[id].len)
            }
            Signal::JointPositions | Signal::JointVelocities | Signal::LastAction => (0, joints),
            Signal::Clock { phases, .. } => (0, phases.len()),
            Signal::LinearVelocity | Signal::AngularVelocity | Signal::Gravity(None) | Signal::Command => {
                (0, 3)
            }
        };
        let scale = each(&format!("the 'scale' of the term '{}'", signal.name()), scale, len, "number")?;
        Ok(Reading { signal: signal.clone(), place, clip: *clip, scale, history: *history })
    };
    let readings = task.observation.iter().map(reading).collect::<Result<Vec<_>, Problem>>()?;
    if task.is_by_frame
        && let Some([a, b]) = readings.windows(2).find(|pair| pair[0].history != pair[1].history)
    {
        let [a, b] = [a, b].map(|own| format!("'{}' has {}", own.signal.name(), own.history));
        return Err(
            format!("a history of whole frames must be as long for every term, but {a} and {b}").into()
        );
    }
    match readings.iter().fold(0usize, |sum, own| sum.saturating_add(own.len().saturating_mul(own.history))) {
        0 => Err("the observation has no terms".into()),
        1..=MOST_NUMBERS => Ok(readings),
        _ => Err(format!("an observation may have at most {} numbers", grouped(MOST_NUMBERS as u64)).into()),
    }
}

/// What the terms read besides the sensors and sites, which are MuJoCo's.
pub(super) struct Now<'a> {
    pub positions: &'a [f64],
    pub velocities: &'a [f64],
    pub last_action: &'a [f64],
    pub command: [f64; 3],
    pub step: u32,
}

/// For each term, its frames from the oldest.
#[derive(Clone, Default)]
pub(super) struct History(Vec<Vec<f32>>);

impl History {
    /// The first frame fills it.
    pub fn record(&mut self, robot: &Robot, now: &Now) {
        self.0.resize(robot.readings.len(), Vec::new());
        for (reading, frames) in robot.readings.iter().zip(&mut self.0) {
            let clipped = |value: f64| value.clamp(reading.clip[0], reading.clip[1]);
            let adjust = |(value, scale): (f64, &f64)| {
                (if robot.task.scales_first { clipped(value * scale) } else { clipped(value) * scale }) as f32
            };
            let frame: Vec<_> =
                values(reading, robot, now).into_iter().zip(&reading.scale).map(adjust).collect();
            if frames.is_empty() {
                *frames = frame.repeat(reading.history);
            } else {
                frames.drain(..frame.len());
                frames.extend(frame);
            }
        }
    }

    pub fn write(&self, robot: &Robot, observation: &mut [f32]) {
        let parts = if robot.task.is_by_frame { robot.readings[0].history } else { 1 };
        let part = |at: usize| {
            self.0.iter().flat_map(move |frames| &frames[at * frames.len() / parts..][..frames.len() / parts])
        };
        observation.iter_mut().zip((0..parts).flat_map(part)).for_each(|(to, from)| *to = *from);
    }
}

fn values(reading: &Reading, robot: &Robot, now: &Now) -> Vec<f64> {
    let (rotation, base) =
        (Rotation::of(&now.positions[robot.base.position + 3..]), &now.velocities[robot.base.velocity..]);
    let read = |array: Array, start: usize| {
        let mut values = vec![0.0; reading.len()];
        robot.machine.physics.read(array, start, &mut values);
        values
    };
    match &reading.signal {
        Signal::LinearVelocity => rotation.inverse_of(base).into(),
        Signal::AngularVelocity => base[3..6].into(),
        Signal::Gravity(None) => rotation.inverse_of(&[0.0, 0.0, -1.0]).into(),
        Signal::Gravity(Some(_)) => {
            read(Array::SiteMatrices, 9 * reading.place + 6).iter().map(|up| -up).collect()
        }
        Signal::Sensor(_) => read(Array::SensorData, reading.place),
        Signal::JointPositions => {
            robot.joints.iter().map(|own| now.positions[own.joint.position] - own.rest).collect()
        }
        Signal::JointVelocities => {
            robot.joints.iter().map(|own| now.velocities[own.joint.velocity]).collect()
        }
        Signal::LastAction => now.last_action.into(),
        Signal::Command => now.command.into(),
        Signal::Clock { period, phases } => {
            let turns = f64::from(now.step) * robot.step_seconds() / period;
            phases.iter().map(|phase| libm::sin(TAU * (turns + phase))).collect()
        }
    }
}
