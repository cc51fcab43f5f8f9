//! What the tasks need of MuJoCo, and the models that have been loaded.

use std::cell::RefCell;
use std::rc::Rc;

use episcope_core::problem::Problem;

episcope_core::choice! {
    /// Arrays of doubles in `mjData` and `mjModel`, under their own names. Whoever changes the model's puts them back.
    Array {
        Positions = "qpos", "";
        Velocities = "qvel", "";
        WarmStart = "qacc_warmstart", "";
        Controls = "ctrl", "";
        MocapPositions = "mocap_pos", "";
        MocapRotations = "mocap_quat", "";
        BodyPositions = "xpos", "";
        BodyRotations = "xquat", "";
        SitePositions = "site_xpos", "";
        SiteMatrices = "site_xmat", "";
        ContactForces = "cfrc_ext", "";
        Equalities = "eq_data", "";
        CentresOfMass = "subtree_com", "";
        Inertias = "cinert", "";
        BodyVelocities = "cvel", "";
        MotorForces = "qfrc_actuator", "";
        ConstraintForces = "qfrc_constraint", "";
        Activations = "act", "";
        SensorData = "sensordata", "";
        BodyMatrices = "xmat", "";
        GeomPositions = "geom_xpos", "";
        GeomMatrices = "geom_xmat", "";
        AppliedForces = "xfrc_applied", "";
        JointForces = "qfrc_applied", "";
        GeomFriction = "geom_friction", "";
        PairFriction = "pair_friction", "";
        BodyMasses = "body_mass", "";
        BodyInertias = "body_inertia", "";
        BodyCentres = "body_ipos", "";
        Gains = "actuator_gainprm", "";
        Biases = "actuator_biasprm", "";
        ForceRanges = "actuator_forcerange", "";
        Gears = "actuator_gear", "";
    }
}

episcope_core::choice! {
    Function {
        Reset = "mj_resetData", "";
        Forward = "mj_forward", "";
        Step = "mj_step", "";
        ContactForces = "mj_rnePostConstraint", "";
        /// Follows a change of masses, and overwrites `qpos`.
        Constants = "mj_setConst", "";
    }
}

/// As `mjtObj` numbers them.
#[derive(Clone, Copy)]
pub enum Part {
    Body = 1,
    Joint = 3,
    Geom = 5,
    Site = 6,
    Mesh = 10,
    Actuator = 19,
    Sensor = 20,
    Key = 24,
}

/// One compiled model with one `mjData`, which all lanes use in turn.
pub trait Physics {
    fn read(&self, array: Array, start: usize, values: &mut [f64]);

    fn write(&self, array: Array, start: usize, values: &[f64]);

    fn call(&self, function: Function, times: u32);

    fn id(&self, part: Part, name: &str) -> usize;

    /// Three rows for a site's movement and three for its rotation, each as long as `qvel`.
    fn jacobian(&self, site: usize, rows: &mut [f64]);

    /// Whether MuJoCo has counted a warning, in which case the `mjData` is reset. After a bad number it would
    /// silently start over and carry on.
    fn has_warned(&self) -> bool;

    /// Any size, option or array by MuJoCo's name for it, such as `nq`, `opt.gravity` or `jnt_type`.
    fn numbers(&self, field: &str) -> Vec<f64>;

    fn set_numbers(&self, field: &str, values: &[f64]);

    /// An array as it lies in memory, which suits meshes and textures.
    fn bytes(&self, field: &str) -> Vec<u8>;
}

impl dyn Physics + '_ {
    /// In the order of their ids, and empty for those without one.
    pub fn names(&self, part: Part) -> Vec<String> {
        let starts = self.numbers(match part {
            Part::Body => "name_bodyadr",
            Part::Joint => "name_jntadr",
            Part::Geom => "name_geomadr",
            Part::Site => "name_siteadr",
            Part::Mesh => "name_meshadr",
            Part::Actuator => "name_actuatoradr",
            Part::Sensor => "name_sensoradr",
            Part::Key => "name_keyadr",
        });
        let text = self.bytes("names");
        let name = |start: &f64| text[*start as usize..].split(|&byte| byte == 0).next().unwrap_or_default();
        starts.iter().map(|start| String::from_utf8_lossy(name(start)).into()).collect()
    }

    pub fn name(&self, part: Part, id: usize) -> String {
        self.names(part).swap_remove(id)
    }

    /// One of an array's rows of `N` values.
    pub(super) fn row<const N: usize>(&self, array: Array, index: usize) -> [f64; N] {
        let mut row = [0.0; N];
        self.read(array, index * N, &mut row);
        row
    }
}

/// Users' models may be large. Two are enough to turn from one to another and back.
const MOST_KEPT: usize = 2;

type Models = RefCell<Vec<(String, Rc<dyn Physics>)>>;

thread_local! {
    static BUILT_IN: Models = RefCell::default();
    static KEPT: Models = RefCell::default();
    static FATAL_ERROR: RefCell<Option<String>> = RefCell::default();
}

/// A built-in model is kept for good, since compiling one can take a second.
pub fn provide(model: &str, physics: Rc<dyn Physics>) {
    BUILT_IN.with_borrow_mut(|models| models.push((model.into(), physics)));
}

/// Provides a user's model, in place of the oldest.
pub fn keep(model: &str, physics: Rc<dyn Physics>) {
    KEPT.with_borrow_mut(|models| {
        models.retain(|(name, _)| name != model);
        models.insert(0, (model.into(), physics));
        models.truncate(MOST_KEPT);
    });
}

pub fn is_provided(model: &str) -> bool {
    provided(model).is_some()
}

pub fn provided(model: &str) -> Option<Rc<dyn Physics>> {
    let among = |models: &Models| Some(models.borrow().iter().find(|(name, _)| name == model)?.1.clone());
    BUILT_IN.with(among).or_else(|| KEPT.with(among))
}

/// Notes that MuJoCo gave up. Until the error is taken no model moves, and every one has warned.
pub fn report_fatal_error(message: String) {
    FATAL_ERROR.with_borrow_mut(|error| *error = error.take().or(Some(message)));
}

pub fn has_fatal_error() -> bool {
    FATAL_ERROR.with_borrow(Option::is_some)
}

/// Whatever was computed since such an error is void.
pub fn take_fatal_error() -> Result<(), Problem> {
    FATAL_ERROR.take().map_or(Ok(()), |message| Err(format!("MuJoCo stopped: {}", one_line(&message)).into()))
}

pub(super) fn one_line(message: &str) -> String {
    let lines: Vec<_> = message.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join("; ")
}
