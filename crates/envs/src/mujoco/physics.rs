//! What the tasks need of MuJoCo, and the models that have been loaded.

use std::cell::RefCell;
use std::rc::Rc;

episcope_core::choice! {
    /// Arrays of `mjData`, and one of `mjModel`, under their own names.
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
    }
}

episcope_core::choice! {
    Function {
        Reset = "mj_resetData", "";
        Forward = "mj_forward", "";
        Step = "mj_step", "";
        ContactForces = "mj_rnePostConstraint", "";
    }
}

/// As `mjtObj` numbers them.
#[derive(Clone, Copy)]
pub enum Part {
    Body = 1,
    Site = 6,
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
}

impl dyn Physics {
    /// One of an array's rows of `N` values.
    pub(super) fn row<const N: usize>(&self, array: Array, index: usize) -> [f64; N] {
        let mut row = [0.0; N];
        self.read(array, index * N, &mut row);
        row
    }
}

thread_local! {
    static MODELS: RefCell<Vec<(String, Rc<dyn Physics>)>> = RefCell::default();
}

/// A model is kept for good, since compiling one can take a second.
pub fn provide(model: &str, physics: Rc<dyn Physics>) {
    MODELS.with_borrow_mut(|models| models.push((model.into(), physics)));
}

pub fn is_provided(model: &str) -> bool {
    provided(model).is_some()
}

pub(super) fn provided(model: &str) -> Option<Rc<dyn Physics>> {
    MODELS.with_borrow(|models| Some(models.iter().find(|(name, _)| name == model)?.1.clone()))
}
