//! A bound robot as an environment, and the robots that this thread has.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use episcope_core::problem::Problem;
use episcope_core::request::MAX_HORIZON;
use episcope_core::robot::{COMMAND_PARTS, Conditions, Range};
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;
use episcope_core::text::{brief, grouped};

use super::binding::Robot;
use super::lanes::Lanes;
use super::task::{ALL_AROUND, Push};
use super::{CONTRACT, NAME, Outline, steps_in};
use crate::mujoco::{ENGINE_VERSION, Joint, JointKind};
use crate::simulation::OwnRobots;
use crate::{Env, EnvSpec, Environment, Quantity};

thread_local! {
    static KNOWN: RefCell<Vec<Weak<Robot>>> = RefCell::default();
}

/// What an episode draws from, once a run's conditions have changed the task.
#[derive(Clone, Copy)]
pub(super) struct Course {
    pub command: [Range; 3],
    pub push: Option<Push>,
}

fn robot_of(outline: &Outline) -> Option<Rc<Robot>> {
    KNOWN.with_borrow(|all| all.iter().filter_map(Weak::upgrade).find(|robot| robot.digest == outline.digest))
}

/// The whole environment, if its robot is here.
pub(super) fn known(outline: &Outline, id: &str) -> Option<Env> {
    robot_of(outline)?.env(&conditions_of(id).ok()?).ok()
}

/// What the run behind an id has set.
pub fn conditions_of(id: &str) -> Result<Conditions, Problem> {
    conditions_in(id, &SettingValues::default())
}

fn conditions_in(id: &str, overruling: &SettingValues) -> Result<Conditions, Problem> {
    let stated = id.split(':').filter_map(|part| part.split_once('='));
    let answers =
        overruling.or(&stated.fold(SettingValues::default(), |all, (name, value)| all.with(name, value)));
    let mut form = Form::new(&answers);
    let conditions = Conditions::read(&mut form);
    form.check().map(|()| conditions)
}

impl Robot {
    /// From now on, and for as long as it is held, its id finds it.
    pub fn share(self) -> Rc<Self> {
        let robot = Rc::new(self);
        KNOWN.with_borrow_mut(|all| {
            all.retain(|other| other.strong_count() > 0);
            all.push(Rc::downgrade(&robot));
        });
        robot
    }

    /// Under a run's settings, and those of the id that was asked for, which must be its own.
    pub fn env_for(&self, id: Option<&str>, settings: &SettingValues) -> Result<Env, Problem> {
        if let Some(other) =
            id.filter(|id| Outline::of(id).is_none_or(|outline| outline.digest != self.digest))
        {
            let why = "that has another model or contract; run it on its own environment";
            return Err(format!("it does not fit {}: {why}", crate::label(other)).into());
        }
        self.env(&conditions_in(id.unwrap_or_default(), settings)?)
    }

    fn course(&self, conditions: &Conditions) -> Result<Course, Problem> {
        let own = self.task.push;
        let every = conditions.push_every.or(own.map(|push| push.every));
        let push = match (every, conditions.push_speed.or(own.map(|push| push.speed))) {
            (Some(0.0), _) | (None, None) => None,
            (None, Some(_)) => {
                return Err("'push-speed' needs 'push-every', since the task has no pushes".into());
            }
            (Some(_), None) => {
                return Err("'push-every' needs 'push-speed', since the task has no pushes".into());
            }
            (Some(every), _) if steps_in(every, self.step_seconds()) == 0 => {
                return Err(format!(
                    "pushes cannot come more often than control steps, every {} s",
                    brief(self.step_seconds())
                )
                .into());
            }
            (Some(every), Some(speed)) => {
                Some(Push { every, speed, degrees: own.map_or(ALL_AROUND, |push| push.degrees) })
            }
        };
        Ok(Course { command: conditions.command.unwrap_or(self.task.command), push })
    }

    fn env(&self, conditions: &Conditions) -> Result<Env, Problem> {
        let task = &self.task;
        self.course(conditions)?;
        if !(1..=MAX_HORIZON)
            .contains(&steps_in(conditions.seconds.unwrap_or(task.seconds), self.step_seconds()))
        {
            let (most, seconds) = (grouped(MAX_HORIZON.into()), brief(self.step_seconds()));
            return Err(
                format!("'seconds' must come to from 1 to {most} control steps of {seconds} s").into()
            );
        }
        let numbers = [self.timestep(), task.decimation.into(), task.seconds]
            .into_iter()
            .chain(task.command.into_iter().flatten());
        let id = format!(
            "{NAME}{}{CONTRACT}{}_{}{}",
            self.machine.name().map(|name| format!("-{name}")).unwrap_or_default(),
            self.digest,
            numbers.map(|number| number.to_string()).collect::<Vec<_>>().join("_"),
            conditions.in_id(),
        );
        let unbounded = |len: usize| Space::symmetric(&vec![f32::INFINITY; len]);
        let assumed = (!task.assumed.is_empty()).then(|| ("assumed".into(), task.assumed.join("; ")));
        Ok(Env::from(EnvSpec {
            observation_space: unbounded(self.observation_len()),
            action_space: unbounded(self.joints.len()),
            state: self.state(),
            actions: self.joints.iter().map(|own| Quantity::named(own.joint.name.clone(), "")).collect(),
            rewards: vec![Quantity::new("time well tracked", "s")],
            made_with: [("MuJoCo".into(), ENGINE_VERSION.into())].into_iter().chain(assumed).collect(),
            simulation: Some(OwnRobots::get),
            ..Outline::of(&id).ok_or("the task's timing is not valid")?.spec(&id)
        }))
    }

    fn state(&self) -> Vec<Quantity> {
        let mut state = Vec::new();
        for (own, (name, unit)) in
            ["forward speed", "sideways speed", "yaw rate"].into_iter().zip(COMMAND_PARTS)
        {
            state.extend([Quantity::new(own, unit), Quantity::named(format!("commanded {name}"), unit)]);
        }
        for Joint { name, kind, position, .. } in &self.machine.model.joints {
            let name = if *position == self.base.position { "base" } else { name };
            let parts = |parts: &[&str], unit| {
                parts.iter().map(|part| Quantity::named(format!("{name} {part}"), unit)).collect()
            };
            let turned: Vec<_> = parts(&["qw", "qx", "qy", "qz"], "");
            state.extend(match kind {
                JointKind::Free => [parts(&["x", "y", "z"], "m"), turned].concat(),
                JointKind::Ball => turned,
                JointKind::Slide => vec![Quantity::named(name.into(), "m")],
                JointKind::Hinge => vec![Quantity::named(name.into(), "rad")],
            });
        }
        let unit = |joint: &Joint| if joint.kind == JointKind::Slide { "N" } else { "N·m" };
        state.extend(
            self.joints
                .iter()
                .map(|own| Quantity::named(format!("{} torque", own.joint.name), unit(&own.joint))),
        );
        state
    }
}

pub(crate) fn make(env: &EnvSpec, count: usize) -> Box<dyn Environment> {
    Box::new(Lanes::of(env, count).expect("its agent holds the robot"))
}

impl Lanes {
    /// Absent unless `env` is a robot that this thread has.
    pub fn of(env: &EnvSpec, count: usize) -> Option<Self> {
        let robot = robot_of(env.robot()?)?;
        let course = robot.course(&conditions_of(&env.id).ok()?).ok()?;
        Some(Self::new(robot, course, count))
    }
}
