//! A hull with four wheels on motorised hinges.

use crate::physics::{Body, Hinge, Linkage, Mass, Rounding, Vector};

pub const ROUNDING: Rounding = Rounding::Nearest;
const LOCK: f32 = 0.4;
const MOTOR_TORQUE: f32 = 64.8;

/// As Box2D derives them from the shapes.
const HULL_MASS: Mass = Mass {
    linear: 1.0 / 7.06,
    angular: 1.0 / (18.260_365 - 7.06 * (HULL_CENTRE.y * HULL_CENTRE.y)),
    centre: HULL_CENTRE,
};
const WHEEL_MASS: Mass =
    Mass { linear: 1.0 / 0.060_480_006, angular: 1.0 / 0.007_459_201, centre: Vector::ZERO };
const HULL_CENTRE: Vector = Vector::new(0.0, -0.082_530_886);
pub const ANCHORS: [[f32; 2]; 4] = [[-1.1, 1.6], [1.1, 1.6], [-1.1, -1.64], [1.1, -1.64]];

/// Its bodies are the wheels, then the hull.
#[derive(Clone, Debug)]
pub struct Chassis(Linkage);

const HULL: usize = ANCHORS.len();

impl Chassis {
    /// The wheels start beside the hull as if it were not turned, and the solver pulls them into place.
    pub fn new(origin: [f64; 2], angle: f32) -> Self {
        let mut linkage = Linkage::new(0.0, ROUNDING);
        for (wheel, [x, y]) in ANCHORS.into_iter().enumerate() {
            let centre = Vector::rounded([origin[0] + f64::from(x), origin[1] + f64::from(y)]);
            linkage.bodies.push(Body { mass: WHEEL_MASS, centre, angle, ..Body::default() });
            let mut hinge = Hinge::new([HULL, wheel], [Vector::new(x, y), Vector::ZERO], 0.0, [-LOCK, LOCK]);
            hinge.motor_torque = MOTOR_TORQUE;
            linkage.hinges.insert(0, hinge);
        }
        let centre = Vector::rounded(origin) + ROUNDING.rotation(angle).apply(HULL_CENTRE);
        linkage.bodies.push(Body { mass: HULL_MASS, centre, angle, ..Body::default() });
        Self(linkage)
    }

    pub fn hull(&self) -> &Body {
        &self.0.bodies[HULL]
    }

    pub fn wheel(&self, wheel: usize) -> &Body {
        &self.0.bodies[wheel]
    }

    pub fn origin(&self) -> [f32; 2] {
        let Vector { x, y } = self.hull().centre - ROUNDING.rotation(self.hull().angle).apply(HULL_CENTRE);
        [x, y]
    }

    pub fn steering(&self, wheel: usize) -> f32 {
        self.wheel(wheel).angle - self.hull().angle
    }

    pub fn step(&mut self, forces: [Vector; 4], motor_speeds: [f32; 4]) {
        self.0.bodies.iter_mut().zip(forces).for_each(|(wheel, force)| wheel.force = force);
        self.0.hinges.iter_mut().rev().zip(motor_speeds).for_each(|(hinge, speed)| hinge.motor_speed = speed);
        self.0.step();
    }
}
