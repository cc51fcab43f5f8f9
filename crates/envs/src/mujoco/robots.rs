//! The robots: their models, joints and constants.

use super::fetch::{Arena, GOALS};
use crate::Quantity;

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Hopper,
    Walker,
    Cheetah,
    Ant,
    Swimmer,
    Reacher,
    Humanoid,
    Standup,
    OnePole,
    TwoPoles,
    Pusher,
    Fetch(Arena),
}

#[derive(Debug)]
pub struct Robot {
    pub name: &'static str,
    pub(super) model: &'static str,
    pub(super) kind: Kind,
    /// In the model's order. A sliding joint's name ends in `-`, and a free one's in `*`.
    joints: &'static str,
    motors: &'static str,
    /// The physics steps in one step, and their length.
    pub(super) substeps: u32,
    pub(super) substep_seconds: f64,
    observation_len: usize,
}

const LEG: &str = "thigh,leg,foot";
const ARM: &str = "base x-,base y-,base z-,torso lift-,head pan,head tilt,shoulder pan,shoulder lift,\
    upper arm roll,elbow flex,forearm roll,wrist flex,wrist roll,right finger-,left finger-,object*";

const fn fetch(name: &'static str, model: &'static str, arena: Arena) -> Robot {
    let has_object = arena.object.is_some();
    Robot {
        name,
        model,
        kind: Kind::Fetch(arena),
        joints: if has_object { ARM } else { ARM.split_at(ARM.len() - ",object*".len()).0 },
        motors: "move x,move y,move z,open fingers",
        substeps: 20,
        substep_seconds: 0.002,
        observation_len: if has_object { 25 } else { 10 },
    }
}

const fn humanoid(name: &'static str, model: &'static str, kind: Kind) -> Robot {
    Robot {
        name,
        model,
        kind,
        joints: "torso*,abdomen z,abdomen y,abdomen x,right hip x,right hip z,right hip y,right knee,left hip x,\
            left hip z,left hip y,left knee,right shoulder 1,right shoulder 2,right elbow,left shoulder 1,\
            left shoulder 2,left elbow",
        motors: "abdomen y,abdomen z,abdomen x,right hip x,right hip z,right hip y,right knee,left hip x,\
            left hip z,left hip y,left knee,right shoulder 1,right shoulder 2,right elbow,left shoulder 1,\
            left shoulder 2,left elbow",
        substeps: 5,
        substep_seconds: 0.003,
        observation_len: 348,
    }
}

pub(super) static ROBOTS: [Robot; 15] = [
    Robot {
        name: "Hopper",
        model: "hopper",
        kind: Kind::Hopper,
        joints: "x-,height-,torso,thigh,leg,foot",
        motors: LEG,
        substeps: 4,
        substep_seconds: 0.002,
        observation_len: 11,
    },
    Robot {
        name: "Walker2d",
        model: "walker2d_v5",
        kind: Kind::Walker,
        joints: "x-,height-,torso,right thigh,right leg,right foot,left thigh,left leg,left foot",
        motors: "right thigh,right leg,right foot,left thigh,left leg,left foot",
        substeps: 4,
        substep_seconds: 0.002,
        observation_len: 17,
    },
    Robot {
        name: "HalfCheetah",
        model: "half_cheetah",
        kind: Kind::Cheetah,
        joints: "x-,z-,torso,back thigh,back shin,back foot,front thigh,front shin,front foot",
        motors: "back thigh,back shin,back foot,front thigh,front shin,front foot",
        substeps: 5,
        substep_seconds: 0.01,
        observation_len: 17,
    },
    Robot {
        name: "Ant",
        model: "ant",
        kind: Kind::Ant,
        joints: "torso*,hip 1,ankle 1,hip 2,ankle 2,hip 3,ankle 3,hip 4,ankle 4",
        motors: "hip 4,ankle 4,hip 1,ankle 1,hip 2,ankle 2,hip 3,ankle 3",
        substeps: 5,
        substep_seconds: 0.01,
        observation_len: 105,
    },
    Robot {
        name: "Swimmer",
        model: "swimmer",
        kind: Kind::Swimmer,
        joints: "x-,y-,heading,front joint,back joint",
        motors: "front joint,back joint",
        substeps: 4,
        substep_seconds: 0.01,
        observation_len: 8,
    },
    Robot {
        name: "Reacher",
        model: "reacher",
        kind: Kind::Reacher,
        joints: "shoulder,elbow,target x-,target y-",
        motors: "shoulder,elbow",
        substeps: 2,
        substep_seconds: 0.01,
        observation_len: 10,
    },
    humanoid("Humanoid", "humanoid", Kind::Humanoid),
    humanoid("HumanoidStandup", "humanoidstandup", Kind::Standup),
    Robot {
        name: "InvertedPendulum",
        model: "inverted_pendulum",
        kind: Kind::OnePole,
        joints: "cart-,pole",
        motors: "cart force",
        substeps: 2,
        substep_seconds: 0.02,
        observation_len: 4,
    },
    Robot {
        name: "InvertedDoublePendulum",
        model: "inverted_double_pendulum",
        kind: Kind::TwoPoles,
        joints: "cart-,lower pole,upper pole",
        motors: "cart force",
        substeps: 5,
        substep_seconds: 0.01,
        observation_len: 9,
    },
    Robot {
        name: "Pusher",
        model: "pusher_v5",
        kind: Kind::Pusher,
        joints: "shoulder pan,shoulder lift,upper arm roll,elbow flex,forearm roll,wrist flex,wrist roll,\
            object y-,object x-,goal y-,goal x-",
        motors: "shoulder pan,shoulder lift,upper arm roll,elbow flex,forearm roll,wrist flex,wrist roll",
        substeps: 5,
        substep_seconds: 0.01,
        observation_len: 23,
    },
    fetch("FetchReach", "fetch/reach", Arena::REACH),
    fetch("FetchPush", "fetch/push", Arena::PUSH),
    fetch("FetchPickAndPlace", "fetch/pick_and_place", Arena::PICK_AND_PLACE),
    fetch("FetchSlide", "fetch/slide", Arena::SLIDE),
];

fn quantity(words: &[&str], unit: &'static str) -> Quantity {
    Quantity::named(words.concat(), unit)
}

impl Robot {
    pub fn is_fetch(&self) -> bool {
        matches!(self.kind, Kind::Fetch(_))
    }

    pub(super) fn step_seconds(&self) -> f64 {
        self.substep_seconds * f64::from(self.substeps)
    }

    /// The lengths of `qpos` and `qvel`.
    pub(super) fn sizes(&self) -> (usize, usize) {
        let (joints, free) = (self.joints.split(',').count(), usize::from(self.joints.contains('*')));
        (joints + 6 * free, joints + 5 * free)
    }

    /// Where `qpos` starts in the state.
    pub(super) fn first_joint(&self) -> usize {
        if self.is_fetch() { GOALS } else { 0 }
    }

    pub(super) fn horizon(&self) -> u32 {
        match self.kind {
            Kind::Reacher | Kind::Fetch(_) => 50,
            Kind::Pusher => 100,
            _ => 1000,
        }
    }

    /// The length of an observation under a version of the rules.
    pub(super) fn observation_len_in(&self, version: u8) -> usize {
        match (self.kind, version) {
            (Kind::Ant, 4) => 27,
            (Kind::Ant, ..4) => 111,
            (Kind::Reacher | Kind::TwoPoles, ..5) => 11,
            (Kind::Humanoid | Kind::Standup, ..5) => 376,
            _ => self.observation_len,
        }
    }

    /// The last version on mujoco-py, if the robot observed contact forces there.
    pub(super) fn numb_version(&self) -> Option<u8> {
        match self.kind {
            Kind::Ant | Kind::Humanoid => Some(3),
            Kind::Standup => Some(2),
            _ => None,
        }
    }

    pub(super) fn action_limit(&self) -> f32 {
        match self.kind {
            Kind::Humanoid | Kind::Standup => 0.4,
            Kind::OnePole => 3.0,
            Kind::Pusher => 2.0,
            _ => 1.0,
        }
    }

    pub(super) fn action_len(&self) -> usize {
        self.motors.split(',').count()
    }

    pub(super) fn actions(&self) -> Vec<Quantity> {
        let suffix = match self.kind {
            Kind::Fetch(_) | Kind::OnePole | Kind::TwoPoles => "",
            _ => " torque",
        };
        self.motors.split(',').map(|motor| quantity(&[motor, suffix], "")).collect()
    }

    /// For Fetch the achieved and the desired goal; then `qpos` and `qvel`.
    pub(super) fn state(&self) -> Vec<Quantity> {
        const AXES: [&str; 3] = [" x", " y", " z"];
        let (mut positions, mut velocities) = (Vec::new(), Vec::new());
        for goal in ["achieved", "goal"].into_iter().filter(|_| self.is_fetch()) {
            positions.extend(AXES.map(|axis| quantity(&[goal, axis], "m")));
        }
        for joint in self.joints.split(',') {
            if let Some(name) = joint.strip_suffix('*') {
                positions.extend(AXES.map(|axis| quantity(&[name, axis], "m")));
                positions
                    .extend([" w", " x", " y", " z"].map(|axis| quantity(&[name, " quaternion", axis], "")));
                velocities.extend(AXES.map(|axis| quantity(&[name, axis, " velocity"], "m/s")));
                velocities.extend(AXES.map(|axis| quantity(&[name, axis, " spin"], "rad/s")));
            } else {
                let (name, units) =
                    joint.strip_suffix('-').map_or((joint, ["rad", "rad/s"]), |name| (name, ["m", "m/s"]));
                positions.push(Quantity::new(name, units[0]));
                velocities.push(quantity(&[name, " velocity"], units[1]));
            }
        }
        positions.extend(velocities);
        positions
    }
}
