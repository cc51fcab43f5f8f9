//! Stands in for MuJoCo, which this crate cannot load. Like MuJoCo it has one set of arrays for all lanes, so a lane
//! that fails to bring its own state shows.

use std::cell::RefCell;
use std::rc::Rc;

use episcope_core::choice::Choice;
use episcope_envs::EnvSpec;
use episcope_envs::mujoco::{Array, Function, Part, Physics, provide};

const LEN: usize = 160;
const DERIVED: [Array; 9] = [
    Array::BodyPositions,
    Array::BodyRotations,
    Array::SitePositions,
    Array::SiteMatrices,
    Array::CentresOfMass,
    Array::Inertias,
    Array::BodyVelocities,
    Array::MotorForces,
    Array::ConstraintForces,
];

struct Toy {
    /// The start of `qpos`, at which the robot is healthy.
    rest: [f64; 3],
    arrays: RefCell<Vec<[f64; LEN]>>,
}

pub fn provide_for(env: &EnvSpec) {
    let Some(model) = env.missing_physics() else { return };
    let rest = match model {
        "hopper" | "walker2d" | "walker2d_v5" => [0.0, 1.25, 0.0],
        "ant" => [0.0, 0.0, 0.75],
        "humanoid" => [0.0, 0.0, 1.4],
        _ => [0.0; 3],
    };
    provide(model, Rc::new(Toy { rest, arrays: RefCell::new(vec![[0.0; LEN]; Array::ALL.len()]) }));
}

impl Toy {
    fn all(&self, array: Array) -> [f64; LEN] {
        self.arrays.borrow()[array as usize]
    }
}

impl Physics for Toy {
    fn read(&self, array: Array, start: usize, values: &mut [f64]) {
        values.copy_from_slice(&self.all(array)[start..][..values.len()]);
    }

    fn write(&self, array: Array, start: usize, values: &[f64]) {
        self.arrays.borrow_mut()[array as usize][start..][..values.len()].copy_from_slice(values);
    }

    fn call(&self, function: Function, _times: u32) {
        let [positions, velocities, warm_start] =
            [Array::Positions, Array::Velocities, Array::WarmStart].map(|array| self.all(array));
        match function {
            Function::Reset => {
                self.arrays.borrow_mut().fill([0.0; LEN]);
                return self.write(Array::Positions, 0, &self.rest);
            }
            Function::ContactForces => return self.write(Array::ContactForces, 0, &[velocities[0]; LEN]),
            Function::Step => {
                let push = self.all(Array::Controls)[0] + self.all(Array::MocapPositions)[0] + warm_start[0];
                self.write(Array::Positions, 0, &positions.map(|position| position + 0.1 * velocities[0]));
                self.write(Array::Velocities, 0, &velocities.map(|velocity| velocity + 0.01 * push));
                self.write(Array::WarmStart, 0, &velocities);
            }
            Function::Forward | Function::Constants => {}
        }
        let value = 1.2 + self.all(Array::Positions)[0];
        DERIVED.into_iter().for_each(|array| self.write(array, 0, &[value; LEN]));
    }

    fn id(&self, _part: Part, name: &str) -> usize {
        name.len() % 4
    }

    fn jacobian(&self, _site: usize, rows: &mut [f64]) {
        rows.fill(0.5);
    }

    fn has_warned(&self) -> bool {
        false
    }

    fn numbers(&self, _field: &str) -> Vec<f64> {
        Vec::new()
    }

    fn set_numbers(&self, _field: &str, _values: &[f64]) {}

    fn bytes(&self, _field: &str) -> Vec<u8> {
        Vec::new()
    }
}
