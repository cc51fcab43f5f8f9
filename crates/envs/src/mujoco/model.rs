//! What a compiled model consists of, as plain values.

use episcope_core::choice::Choice;

use super::physics::{Part, Physics};

episcope_core::choice! {
    /// In the order of `mjtIntegrator`, and named as in MJCF.
    Integrator {
        Euler = "Euler", "Euler";
        RungeKutta = "RK4", "RK4";
        Implicit = "implicit", "implicit";
        ImplicitFast = "implicitfast", "implicitfast";
        Discrete = "discrete", "discrete";
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The length of `qpos`.
    pub positions: usize,
    pub velocities: usize,
    pub controls: usize,
    pub activations: usize,
    /// `qpos0`.
    pub rest: Vec<f64>,
    pub timestep: f64,
    pub integrator: Integrator,
    pub gravity: [f64; 3],
    pub bodies: Vec<Body>,
    pub joints: Vec<Joint>,
    pub actuators: Vec<Actuator>,
    pub sensors: Vec<Sensor>,
    pub sites: Vec<Site>,
    pub keyframes: Vec<Keyframe>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub name: String,
    pub parent: usize,
    /// The child of the world that it hangs from.
    pub root: usize,
    pub mass: f64,
    pub subtree_mass: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JointKind {
    Free,
    Ball,
    Slide,
    Hinge,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Joint {
    pub name: String,
    pub kind: JointKind,
    pub body: usize,
    /// Where it starts in `qpos`.
    pub position: usize,
    /// Where it starts in `qvel`.
    pub velocity: usize,
    pub range: Option<[f64; 2]>,
    /// On all its actuators together.
    pub force_range: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drive {
    /// The force is the control times the gain.
    Motor {
        gain: f64,
    },
    /// The control is a target.
    Position {
        kp: f64,
        kd: f64,
    },
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Actuator {
    pub name: String,
    /// None if it pulls on a tendon, a site or a body.
    pub joint: Option<usize>,
    /// Where it starts in `ctrl`. An actuator may take several controls, so this need not be its index.
    pub control: usize,
    pub gear: f64,
    pub drive: Drive,
    pub control_range: Option<[f64; 2]>,
    pub force_range: Option<[f64; 2]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sensor {
    pub name: String,
    /// In `sensordata`.
    pub start: usize,
    pub len: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub name: String,
    pub body: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Keyframe {
    pub name: String,
    pub positions: Vec<f64>,
    pub velocities: Vec<f64>,
    pub activations: Vec<f64>,
    pub controls: Vec<f64>,
    pub mocap_positions: Vec<f64>,
    pub mocap_rotations: Vec<f64>,
}

impl Model {
    pub fn of(physics: &dyn Physics) -> Self {
        let count = |field| indices(physics, field)[0];
        let gravity = physics.numbers("opt.gravity");
        let [starts, lens] = ["sensor_adr", "sensor_dim"].map(|field| indices(physics, field));
        let site_bodies = indices(physics, "site_bodyid");
        Self {
            positions: count("nq"),
            velocities: count("nv"),
            controls: count("nu"),
            activations: count("na"),
            rest: physics.numbers("qpos0"),
            timestep: physics.numbers("opt.timestep")[0],
            integrator: Integrator::ALL[count("opt.integrator")],
            gravity: [gravity[0], gravity[1], gravity[2]],
            bodies: bodies(physics),
            joints: joints(physics),
            actuators: actuators(physics),
            sensors: each(physics, Part::Sensor, |id, name| Sensor {
                name,
                start: starts[id],
                len: lens[id],
            }),
            sites: each(physics, Part::Site, |id, name| Site { name, body: site_bodies[id] }),
            keyframes: keyframes(physics),
        }
    }
}

fn indices(physics: &dyn Physics, field: &str) -> Vec<usize> {
    physics.numbers(field).into_iter().map(|value| value as usize).collect()
}

fn each<T>(physics: &dyn Physics, part: Part, make: impl Fn(usize, String) -> T) -> Vec<T> {
    physics.names(part).into_iter().enumerate().map(|(id, name)| make(id, name)).collect()
}

/// The ranges that are in force.
fn limits(physics: &dyn Physics, switches: &str, ranges: &str) -> Vec<Option<[f64; 2]>> {
    let (switches, ranges) = (physics.numbers(switches), physics.numbers(ranges));
    switches.iter().zip(ranges.as_chunks().0).map(|(on, range)| (*on != 0.0).then_some(*range)).collect()
}

/// One of the `count` equal parts of an array.
fn row(values: &[f64], id: usize, count: usize) -> &[f64] {
    let len = values.len() / count;
    &values[id * len..][..len]
}

fn bodies(physics: &dyn Physics) -> Vec<Body> {
    let [parents, roots] = ["body_parentid", "body_rootid"].map(|field| indices(physics, field));
    let [masses, subtrees] = ["body_mass", "body_subtreemass"].map(|field| physics.numbers(field));
    each(physics, Part::Body, |id, name| Body {
        name,
        parent: parents[id],
        root: roots[id],
        mass: masses[id],
        subtree_mass: subtrees[id],
    })
}

fn joints(physics: &dyn Physics) -> Vec<Joint> {
    let [kinds, bodies, positions, velocities] =
        ["jnt_type", "jnt_bodyid", "jnt_qposadr", "jnt_dofadr"].map(|field| indices(physics, field));
    let ranges = limits(physics, "jnt_limited", "jnt_range");
    let force_ranges = limits(physics, "jnt_actfrclimited", "jnt_actfrcrange");
    each(physics, Part::Joint, |id, name| Joint {
        name,
        kind: [JointKind::Free, JointKind::Ball, JointKind::Slide, JointKind::Hinge][kinds[id]],
        body: bodies[id],
        position: positions[id],
        velocity: velocities[id],
        range: ranges[id],
        force_range: force_ranges[id],
    })
}

/// What each actuator makes of its control.
fn drives(physics: &dyn Physics) -> Vec<Drive> {
    const FIXED_GAIN: usize = 0;
    const NO_BIAS: usize = 0;
    const AFFINE_BIAS: usize = 1;
    const INTEGRATOR: usize = 1;
    let [dynamics, gain_kinds, bias_kinds, inputs] =
        ["actuator_dyntype", "actuator_gaintype", "actuator_biastype", "actuator_ctrlnum"]
            .map(|field| indices(physics, field));
    let [gains, biases] = ["actuator_gainprm", "actuator_biasprm"].map(|field| physics.numbers(field));
    let drive = |id: usize| {
        let [gain, bias] = [&gains, &biases].map(|values| row(values, id, inputs.len()));
        let is_plain = inputs[id] == 1 && gain_kinds[id] == FIXED_GAIN && dynamics[id] != INTEGRATOR;
        match bias_kinds[id] {
            NO_BIAS if is_plain => Drive::Motor { gain: gain[0] },
            AFFINE_BIAS if is_plain && bias[1] < 0.0 => Drive::Position { kp: gain[0], kd: 0.0 - bias[2] },
            _ => Drive::Other,
        }
    };
    (0..inputs.len()).map(drive).collect()
}

fn actuators(physics: &dyn Physics) -> Vec<Actuator> {
    /// `mjTRN_JOINT` and `mjTRN_JOINTINPARENT`.
    const ON_A_JOINT: [usize; 2] = [0, 1];
    let [transmissions, targets, controls, outputs] =
        ["actuator_trntype", "actuator_trnid", "actuator_ctrladr", "actuator_outadr"]
            .map(|field| indices(physics, field));
    let (gears, drives) = (physics.numbers("actuator_gear"), drives(physics));
    let control_ranges = limits(physics, "actuator_ctrllimited", "actuator_ctrlrange");
    let force_ranges = limits(physics, "actuator_forcelimited", "actuator_forcerange");
    each(physics, Part::Actuator, |id, name| Actuator {
        name,
        joint: ON_A_JOINT.contains(&transmissions[id]).then_some(targets[2 * id]),
        control: controls[id],
        gear: gears.get(6 * outputs[id]).copied().unwrap_or(1.0),
        drive: drives[id],
        control_range: control_ranges.get(controls[id]).copied().flatten(),
        force_range: force_ranges[id],
    })
}

fn keyframes(physics: &dyn Physics) -> Vec<Keyframe> {
    let count = indices(physics, "nkey")[0];
    let all = ["key_qpos", "key_qvel", "key_act", "key_ctrl", "key_mpos", "key_mquat"]
        .map(|field| physics.numbers(field));
    each(physics, Part::Key, |id, name| {
        let [positions, velocities, activations, controls, mocap_positions, mocap_rotations] =
            all.each_ref().map(|values| row(values, id, count).to_vec());
        Keyframe { name, positions, velocities, activations, controls, mocap_positions, mocap_rotations }
    })
}
