//! How each kind of plant moves.

use super::{MOST_STATES, Matrix, Plant};
use crate::Quantity;
use crate::analytic::unpack;
use crate::real::Real;

pub(super) const GENERATORS: usize = 10;
const INERTIAS: [f64; GENERATORS] = [4.0, 3.0, 2.5, 4.0, 2.0, 3.5, 3.0, 2.5, 2.0, 6.0];
const DAMPINGS: [f64; GENERATORS] = [5.0, 4.0, 4.0, 6.0, 3.5, 3.0, 7.5, 4.0, 6.5, 5.0];
/// The upper triangle of the symmetric coupling matrix L, row by row.
#[rustfmt::skip]
#[expect(clippy::approx_constant, reason = "1.0471 is a measured coupling")]
const COUPLINGS: [f64; 55] = [
    33.1348, -2.5425, -2.8928, -2.0816, -0.9371, -2.1775, -1.2132, -10.3953, -3.1871, -7.7078,
    26.4495, -10.5043, -1.6747, -0.7539, -1.7518, -0.976, -1.3576, -0.8933, -5.9955,
    28.2182, -2.3262, -1.0471, -2.4333, -1.3557, -1.5863, -1.1153, -4.9572,
    34.5327, -16.1015, -5.1567, -2.873, -1.4638, -1.5682, -1.2871,
    24.3984, -2.3213, -1.2933, -0.6589, -0.7059, -0.5794,
    32.5848, -14.2263, -1.5312, -1.6404, -1.3463,
    24.4547, -0.8531, -0.9139, -0.7501,
    25.7938, -4.4344, -3.5132,
    15.736, -1.2775,
    27.414,
];

/// `gain` multiplies the input.
pub(super) enum Motion {
    Linear {
        a: Matrix,
        b: Matrix,
    },
    /// Gravity acts through `slope` × θ if `is_linear`, and else through sin θ, which a design models so.
    Pendulum {
        gain: f64,
        slope: f64,
        is_linear: bool,
    },
    Vehicle {
        gain: f64,
    },
    Grid {
        gain: f64,
    },
    /// x⁺ = A x + B1 q + B2 u, where q = tanh(C2 x + D3 q) is found by `sweeps` substitutions.
    Learned {
        matrices: Box<[Matrix; 5]>,
        sweeps: usize,
    },
}

/// x⁺ = A x + B u and y = C x.
pub struct Design {
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
    /// A learned plant's B1, C2 and D3, which a design folds into A.
    pub implicit: Option<[Matrix; 3]>,
}

impl Motion {
    pub fn parameters(&self) -> &'static [(Quantity, f64)] {
        const PENDULUM: &[(Quantity, f64)] = &[
            (Quantity::new("mass", "kg"), 0.15),
            (Quantity::new("length", "m"), 0.5),
            (Quantity::new("gravity", "m/s²"), 10.0),
            (Quantity::new("friction", "N·m·s"), 0.05),
        ];
        const VEHICLE: &[(Quantity, f64)] = &[
            (Quantity::new("speed", "m/s"), 28.0),
            (Quantity::new("mass", "kg"), 1670.0),
            (Quantity::new("inertia", "kg·m²"), 2100.0),
            (Quantity::new("front stiffness", "N/rad"), 123_190.0),
            (Quantity::new("rear stiffness", "N/rad"), 104_190.0),
        ];
        const GRID: &[(Quantity, f64)] = &[
            (Quantity::new("inertia", "× nominal"), 1.0),
            (Quantity::new("damping", "× nominal"), 1.0),
            (Quantity::new("coupling", "× nominal"), 1.0),
        ];
        const GAIN: &[(Quantity, f64)] = &[(Quantity::new("input gain", "× nominal"), 1.0)];
        match self {
            Self::Pendulum { .. } => PENDULUM,
            Self::Vehicle { .. } => VEHICLE,
            Self::Grid { .. } => GRID,
            Self::Linear { .. } | Self::Learned { .. } => GAIN,
        }
    }

    #[inline]
    pub fn advance<R: Real>(&self, dt: R, parameters: &[R], state: &mut [R], input: &[R]) {
        match self {
            Self::Pendulum { gain, slope, is_linear } => {
                let [mass, length, gravity, friction] = unpack(parameters);
                let [angle, spin] = unpack(state);
                let lean = if *is_linear { angle * R::datum(*slope) } else { angle.quick_sine() };
                let torque = input[0] * R::datum(*gain) - friction * spin + mass * gravity * length * lean;
                state[0] = angle + dt * spin;
                state[1] = spin + dt * torque / (mass * length.squared());
            }
            Self::Vehicle { gain } => vehicle(dt, parameters, state, input[0] * R::datum(*gain)),
            Self::Grid { gain } => grid(dt, parameters, state, input, R::datum(*gain)),
            Self::Linear { a, b } => linear([a, b], parameters[0], state, input),
            Self::Learned { matrices, sweeps } => {
                let [a, b1, b2, c2, d3] = &**matrices;
                let zero = R::from(0.0);
                let (drives, units) =
                    (&mut [zero; MOST_STATES][..d3.rows], &mut [zero; MOST_STATES][..d3.rows]);
                drives.iter_mut().enumerate().for_each(|(row, drive)| *drive = c2.add_row(zero, row, state));
                for row in (0..sweeps * d3.rows).map(|turn| turn % d3.rows) {
                    units[row] = d3.add_row(drives[row], row, units).hyperbolic_tangent();
                }
                linear([a, b2], parameters[0], state, input);
                state.iter_mut().enumerate().for_each(|(row, value)| *value = b1.add_row(*value, row, units));
            }
        }
    }
}

fn linear<R: Real>([a, b]: [&Matrix; 2], gain: R, state: &mut [R], input: &[R]) {
    let zero = R::from(0.0);
    let next = &mut [zero; MOST_STATES][..state.len()];
    for (row, value) in next.iter_mut().enumerate() {
        *value = a.add_row(b.add_row(zero, row, input) * gain, row, state);
    }
    state.copy_from_slice(next);
}

/// The bicycle model, in the errors from a straight lane.
fn vehicle<R: Real>(dt: R, parameters: &[R], state: &mut [R], steering: R) {
    const TO_FRONT_AXLE: f64 = 0.99;
    const TO_REAR_AXLE: f64 = 1.7;
    let [speed, mass, inertia, front_stiffness, rear_stiffness] = unpack(parameters);
    let [offset, drift, heading, yaw] = unpack(state);
    let front = front_stiffness * (steering + heading - (drift + yaw * TO_FRONT_AXLE) / speed);
    let rear = rear_stiffness * (heading - (drift - yaw * TO_REAR_AXLE) / speed);
    state[0] = offset + dt * drift;
    state[1] = drift + dt * (front + rear) / mass;
    state[2] = heading + dt * yaw;
    state[3] = yaw + dt * (front * TO_FRONT_AXLE - rear * TO_REAR_AXLE) / inertia;
}

fn grid<R: Real>(dt: R, parameters: &[R], state: &mut [R], input: &[R], gain: R) {
    let [inertia, damping, coupling] = unpack(parameters);
    let angles: [R; GENERATORS] = unpack(state);
    for row in 0..GENERATORS {
        let pull = (0..GENERATORS).fold(R::from(0.0), |sum, column| {
            let (low, high) = (row.min(column), row.max(column));
            sum + angles[column] * COUPLINGS[low * (2 * GENERATORS - low - 1) / 2 + high]
        });
        let frequency = state[GENERATORS + row];
        let power = input[row] * gain - coupling * pull - damping * DAMPINGS[row] * frequency;
        state[row] = angles[row] + dt * frequency;
        state[GENERATORS + row] = frequency + dt * power / (inertia * INERTIAS[row]);
    }
}

impl Plant {
    pub(super) fn design(&self, parameters: &[f64]) -> Design {
        let (modelled, implicit) = match &self.motion {
            Motion::Pendulum { slope, .. } => {
                (&Motion::Pendulum { gain: self.factor, slope: *slope, is_linear: true }, None)
            }
            Motion::Learned { matrices, .. } => {
                let [a, b1, b, c2, d3] = (**matrices).clone();
                (&Motion::Linear { a, b }, Some([b1, c2, d3]))
            }
            linear => (linear, None),
        };
        // A linear step's matrices are what it makes of unit vectors.
        let (states, inputs) = (self.limits.len(), self.input_limits.len());
        let response = |row: usize, column: usize| {
            let mut unit: Vec<_> = (0..states + inputs).map(|index| f64::from(index == column)).collect();
            let (state, input) = unit.split_at_mut(states);
            modelled.advance(self.dt, parameters, state, input);
            state[row]
        };
        Design {
            a: Matrix::from_fn(states, states, response),
            b: Matrix::from_fn(states, inputs, |row, column| response(row, states + column)),
            c: self.sensor.clone(),
            implicit,
        }
    }
}
