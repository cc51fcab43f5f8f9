//! A task checked against a model, with its names turned into places.

use std::rc::Rc;

use episcope_core::problem::Problem;
use episcope_core::robot::{Changes, Range};
use episcope_core::text::{brief, counted};

use super::machine::{Machine, Tuning};
use super::observation::{self, Reading};
use super::task::{Task, UNBOUNDED};
use crate::mujoco::{Actuator, Drive, Joint, JointKind, Model};

/// How far a position actuator's gains may be from the task's.
const GAIN_TOLERANCE: f64 = 0.01;

pub struct Robot {
    pub machine: Rc<Machine>,
    /// With all that the model supplied filled in.
    pub task: Task,
    /// Of the model and the task. Whoever has the files sets it.
    pub digest: String,
    pub joints: Vec<Driven>,
    /// The free joint.
    pub base: Joint,
    pub warnings: Vec<String>,
    pub(super) keyframe: Option<usize>,
    pub(super) readings: Vec<Reading>,
    tuning: Tuning,
}

/// A joint that the policy drives.
#[derive(Clone, Debug)]
pub struct Driven {
    pub joint: Joint,
    pub actuator: Actuator,
    pub rest: f64,
    pub scale: f64,
    /// The model's for a position actuator, and the task's for a motor.
    pub kp: f64,
    pub kd: f64,
    pub clip: Range,
    /// Of its torque.
    pub limit: Range,
}

impl Driven {
    /// As the model alone has it, at rest in `positions`.
    pub fn new(joint: &Joint, actuator: &Actuator, positions: &[f64]) -> Self {
        let times = |range: Option<Range>, factor: f64| {
            range.map(|[low, high]| {
                if factor < 0.0 { [high * factor, low * factor] } else { [low * factor, high * factor] }
            })
        };
        let (of_control, kp, kd) = match actuator.drive {
            Drive::Motor { gain } => {
                (times(actuator.control_range, gain * actuator.gear), f64::NAN, f64::NAN)
            }
            Drive::Position { kp, kd } => (None, kp, kd),
            Drive::Other => (None, f64::NAN, f64::NAN),
        };
        let limits = [joint.force_range, times(actuator.force_range, actuator.gear), of_control];
        let limit =
            limits.into_iter().flatten().fold(UNBOUNDED, |all, one| [all[0].max(one[0]), all[1].min(one[1])]);
        let (joint, actuator) = (joint.clone(), actuator.clone());
        Self { rest: positions[joint.position], joint, actuator, scale: 1.0, kp, kd, clip: UNBOUNDED, limit }
    }

    pub fn is_motor(&self) -> bool {
        matches!(self.actuator.drive, Drive::Motor { .. })
    }

    /// Each joint that has an actuator, in the order of those.
    pub fn all(model: &Model, positions: &[f64]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for (joint, actuator) in
            model.actuators.iter().filter_map(|own| Some((&model.joints[own.joint?], own)))
        {
            match all.iter_mut().find(|own| own.joint.position == joint.position) {
                None => all.push(Self::new(joint, actuator, positions)),
                Some(own) if own.actuator.drive == Drive::Other => {
                    *own = Self::new(joint, actuator, positions)
                }
                Some(_) => {}
            }
        }
        all
    }
}

/// The position of the thing with a name.
pub(super) fn named<'a>(
    kind: &str,
    name: &str,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Result<usize, Problem> {
    const MOST_LISTED: usize = 40;
    names.clone().position(|own| own == name).ok_or_else(|| {
        let listed: Vec<_> =
            names.filter(|own| !own.is_empty()).take(MOST_LISTED).map(String::as_str).collect();
        let others =
            if listed.is_empty() { String::new() } else { format!("; it has {}", listed.join(", ")) };
        format!("the model has no {kind} '{name:.60}'{others}").into()
    })
}

/// One value for each of `count` things.
pub(super) fn each<T: Copy>(field: &str, values: &[T], count: usize, noun: &str) -> Result<Vec<T>, Problem> {
    match values {
        [only] => Ok(vec![*only; count]),
        _ if values.len() == count => Ok(values.into()),
        _ => {
            Err(format!("{field} has {} for {}", counted(values.len(), "value"), counted(count, noun)).into())
        }
    }
}

impl Robot {
    pub fn new(machine: Rc<Machine>, task: &Task) -> Result<Self, Problem> {
        let model = &machine.model;
        let keyframe = match &task.start {
            Some(name) => Some(named("keyframe", name, model.keyframes.iter().map(|own| &own.name))?),
            None => model.keyframes.first().map(|_| 0),
        };
        let mut joints =
            chosen_joints(model, task, keyframe.map_or(&model.rest, |at| &model.keyframes[at].positions))?;
        let base = base_of(model, &joints)?;
        check_floor(&machine, &base)?;
        let mut warnings = Vec::from_iter(take_numbers(&mut joints, task)?);
        if !machine.missing.is_empty() {
            warnings.push(missing_in_words(&machine.missing));
        }
        warnings.extend(machine.moved.first().map(|(wanted, taken)| {
            let count = counted(machine.moved.len(), "file");
            format!("For {count} that the model names, a namesake in another folder is used, such as {taken} for {wanted}.")
        }));
        let readings = observation::bind(&machine, task, joints.len())?;
        let tuning = Tuning {
            timestep: task.timestep.unwrap_or(model.timestep),
            integrator: task.integrator.unwrap_or(model.integrator),
            base: base.body,
            changes: Changes::default(),
        };
        let column = |value: fn(&Driven) -> f64| joints.iter().map(value).collect::<Vec<_>>();
        let has_motors = joints.iter().any(Driven::is_motor);
        let task = Task {
            timestep: Some(tuning.timestep),
            integrator: Some(tuning.integrator),
            joints: Some(joints.iter().map(|own| own.joint.name.clone()).collect()),
            start: keyframe.map(|at| model.keyframes[at].name.clone()).filter(|name| !name.is_empty()),
            rest: Some(column(|own| own.rest)),
            kp: has_motors.then(|| column(|own| own.kp)),
            kd: has_motors.then(|| column(|own| own.kd)),
            ..task.clone()
        };
        Ok(Self { machine, task, digest: String::new(), joints, base, warnings, keyframe, readings, tuning })
    }

    pub fn timestep(&self) -> f64 {
        self.tuning.timestep
    }

    pub fn step_seconds(&self) -> f64 {
        self.timestep() * f64::from(self.task.decimation)
    }

    pub fn total_mass(&self) -> f64 {
        self.machine.model.bodies[self.base.body].subtree_mass
    }

    /// The numbers that each term has in one frame.
    pub fn term_sizes(&self) -> Vec<usize> {
        self.readings.iter().map(Reading::len).collect()
    }

    pub fn observation_len(&self) -> usize {
        self.readings.iter().map(|own| own.len() * own.history).sum()
    }

    pub(super) fn tune(&self, changes: Changes) {
        self.machine.tune(Tuning { changes: Changes { delay: 0, ..changes }, ..self.tuning });
    }
}

fn chosen_joints(model: &Model, task: &Task, positions: &[f64]) -> Result<Vec<Driven>, Problem> {
    let all = Driven::all(model, positions);
    if all.is_empty() {
        return Err("the model has no actuator on a joint".into());
    }
    let find = |(at, name): (usize, &String)| {
        named("joint", name, model.joints.iter().map(|own| &own.name))?;
        if task.joints.iter().any(|names| names[..at].contains(name)) {
            return Err(format!("the joint '{name}' is listed twice").into());
        }
        let found = all.iter().find(|own| own.joint.name == *name).cloned();
        found.ok_or_else(|| Problem::from(format!("the joint '{name}' has no actuator")))
    };
    let joints = match &task.joints {
        Some(names) => names.iter().enumerate().map(find).collect::<Result<_, _>>()?,
        None => all.clone(),
    };
    for Driven { joint, actuator, .. } in &joints {
        let gain = if let Drive::Motor { gain } = actuator.drive { gain } else { 1.0 };
        let fault = match () {
            () if !matches!(joint.kind, JointKind::Hinge | JointKind::Slide) => {
                "is neither a hinge nor a slide"
            }
            () if actuator.drive == Drive::Other => {
                "has an actuator that is neither a motor nor a position actuator"
            }
            () if gain * actuator.gear == 0.0 => "has an actuator whose gear or gain is 0",
            () => continue,
        };
        return Err(format!("the joint '{}' {fault}", joint.name).into());
    }
    Ok(joints)
}

fn base_of(model: &Model, joints: &[Driven]) -> Result<Joint, Problem> {
    let root = |joint: &Joint| model.bodies[joint.body].root;
    let first = &joints.first().ok_or("'joints' is empty")?.joint;
    if let Some(other) = joints.iter().find(|own| root(&own.joint) != root(first)) {
        return Err(format!(
            "the joints '{}' and '{}' belong to different robots",
            first.name, other.joint.name
        )
        .into());
    }
    let free = model.joints.iter().find(|joint| joint.kind == JointKind::Free && root(joint) == root(first));
    Ok(free
        .cloned()
        .ok_or_else(|| format!("no free joint carries '{}', so the robot cannot walk", first.name))?)
}

/// A robot in free fall stays upright, and so would pass for one that stands.
fn check_floor(machine: &Machine, base: &Joint) -> Result<(), Problem> {
    let root = |body: usize| machine.model.bodies[body].root;
    match machine.physics.numbers("geom_bodyid").iter().any(|&body| root(body as usize) != root(base.body)) {
        true => Ok(()),
        false => Err("the model has no floor; add the scene that includes it".into()),
    }
}

/// Gives a warning if a position actuator keeps gains other than the task's.
fn take_numbers(joints: &mut [Driven], task: &Task) -> Result<Option<String>, Problem> {
    let count = joints.len();
    let stated = |field, values: &Option<Vec<f64>>| {
        values.as_ref().map(|own| each(field, own, count, "joint")).transpose()
    };
    let (rest, kp, kd) =
        (stated("'default'", &task.rest)?, stated("'kp'", &task.kp)?, stated("'kd'", &task.kd)?);
    let (scale, clip) = (
        each("the action's 'scale'", &task.scale, count, "joint")?,
        each("the action's 'clip'", &task.clip, count, "joint")?,
    );
    let mut differences = Vec::new();
    for (at, own) in joints.iter_mut().enumerate() {
        (own.rest, own.scale, own.clip) =
            (rest.as_ref().map_or(own.rest, |rest| rest[at]), scale[at], clip[at]);
        let (name, is_motor) = (&own.joint.name, own.is_motor());
        for (field, wanted, gain) in [("kp", &kp, &mut own.kp), ("kd", &kd, &mut own.kd)] {
            match wanted.as_ref().map(|values| values[at]) {
                Some(wanted) if is_motor => *gain = wanted,
                None if is_motor => {
                    return Err(
                        format!("the joint '{name}' has a motor, so the action needs '{field}'").into()
                    );
                }
                Some(wanted) if (wanted - *gain).abs() > GAIN_TOLERANCE * wanted.abs().max(gain.abs()) => {
                    differences.push(format!(
                        "{field} of '{name}' is {}, not {}",
                        brief(*gain),
                        brief(wanted)
                    ))
                }
                _ => {}
            }
        }
    }
    let others = Some(differences.len().saturating_sub(1)).filter(|count| *count > 0);
    let others =
        others.map(|count| format!(", and so for {}", counted(count, "other gain"))).unwrap_or_default();
    Ok(differences.first().map(|first| {
        format!("Position actuators keep the model's gains, which differ from the task's: {first}{others}.")
    }))
}

fn missing_in_words(missing: &[String]) -> String {
    const MOST_NAMED: usize = 5;
    let names: Vec<_> =
        missing.iter().take(MOST_NAMED).map(|path| episcope_core::text::file_name(path)).collect();
    let others = Some(missing.len() - names.len()).filter(|count| *count > 0);
    let others = others.map(|count| format!(" and {}", counted(count, "other"))).unwrap_or_default();
    format!(
        "These missing files neither collide nor give mass, so they are only left out of the picture: {}{others}.",
        names.join(", ")
    )
}
