//! The constants of the paper's plants. The powers of the factor are those of its authors' code.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_6, PI, TAU};

use episcope_core::problem::Problem;
use episcope_core::setting::Form;

use super::motion::{GENERATORS, Motion};
use super::{Matrix, Plant, Reward, custom, drawing};
use crate::Quantity;

pub const INVERTED_PENDULUM: &str = "InvertedPendulumPlant-v0";
pub const LEARNED_PENDULUM: &str = "LearnedPendulumPlant-v0";
const LINEARISED_PENDULUM: &str = "LinearizedPendulumPlant-v0";
const OTHER_PENDULUM: &str = "OtherPendulumPlant-v0";
const CARTPOLE: &str = "CartpolePlant-v0";
const PENDUBOT: &str = "PendubotPlant-v0";
const VEHICLE: &str = "VehicleLateralPlant-v0";
const POWER_GRID: &str = "PowerGridPlant-v0";

/// Each plant's class in `params.json`, and its id.
pub const RESEARCH_CLASSES: [(&str, &str); 8] = [
    ("InvertedPendulumEnv", INVERTED_PENDULUM),
    ("LinearizedInvertedPendulumEnv", LINEARISED_PENDULUM),
    ("OtherInvertedPendulumEnv", OTHER_PENDULUM),
    ("LearnedInvertedPendulumEnv", LEARNED_PENDULUM),
    ("CartpoleEnv", CARTPOLE),
    ("PendubotEnv", PENDUBOT),
    ("VehicleLateralEnv", VEHICLE),
    ("PowergridEnv", POWER_GRID),
];

macro_rules! quantities {
    ($($name:expr, $unit:literal);+) => { vec![$(Quantity::new($name, $unit)),+] };
}

macro_rules! for_each_generator {
    ($($name:literal, $unit:literal);+) => {
        quantities!($(
            concat!($name, " 1"), $unit; concat!($name, " 2"), $unit; concat!($name, " 3"), $unit;
            concat!($name, " 4"), $unit; concat!($name, " 5"), $unit; concat!($name, " 6"), $unit;
            concat!($name, " 7"), $unit; concat!($name, " 8"), $unit; concat!($name, " 9"), $unit;
            concat!($name, " 10"), $unit
        );+)
    };
}

fn scaled(values: &[f64], factor: f64) -> Vec<f64> {
    values.iter().map(|value| value * factor).collect()
}

fn reading(components: &[usize], states: usize) -> Matrix {
    Matrix::from_fn(components.len(), states, |row, column| f64::from(components[row] == column))
}

pub(super) fn plant(id: &str, form: &mut Form) -> Result<Plant, Problem> {
    let f = form.number("factor", "Factor", 1.0, 0.001..=1000.0);
    let pendulum = pendulum(f);
    let effort = Reward { bonus: 20.0 * f, excess: 10.0, ..Reward::default() };
    let column = |values: &[f64]| Matrix { rows: values.len(), columns: 1, values: scaled(values, f) };
    let square = |text| Matrix::parse(text).unwrap_or_default();
    let mut plant = match id {
        INVERTED_PENDULUM => pendulum,
        LEARNED_PENDULUM => Plant { motion: custom::learned(form)?, ..pendulum },
        OTHER_PENDULUM => Plant {
            motion: Motion::Pendulum { gain: f * f, slope: 0.795, is_linear: false },
            reward: Reward { bonus: 4.0, input: 1.0, ..Reward::default() },
            reset: scaled(&[0.3 * PI, 0.8], f * f),
            ..pendulum
        },
        LINEARISED_PENDULUM => Plant {
            motion: Motion::Pendulum { gain: f, slope: 1.0, is_linear: true },
            reward: Reward { bonus: 7.54 + 8.65 * f * f, excess: 5.0, ..pendulum.reward },
            last_step: 30,
            limits: scaled(&[1.5, 8.0], f),
            reset: scaled(&[PI / 30.0, PI / 20.0], f),
            ..pendulum
        },
        CARTPOLE => Plant {
            motion: Motion::Linear {
                a: square("1 -0.001 0.02 0;0 1.005 0 0.02;0 -0.079 1 -0.001;0 0.55 0 1.005"),
                b: column(&[0.0, 0.0, 0.04, -0.04]),
            },
            reward: effort,
            last_step: 30,
            limits: scaled(&[1.0, FRAC_PI_2, 5.0, TAU], f),
            reset: vec![0.05, 0.05, 0.25, 0.15],
            sensor: reading(&[0, 1], 4),
            state: quantities!("cart position", "m"; "pole angle", "rad"; "cart velocity", "m/s"; "pole angular velocity", "rad/s"),
            inputs: quantities!("force", "N"),
            plane: [1, 3],
            picture: drawing::cartpole,
            ..pendulum
        },
        PENDUBOT => Plant {
            motion: Motion::Linear {
                a: square("1 0.01 0 0;0.6738 1 -0.2483 0;0 0 1 0.01;-0.6953 0 1.0532 1"),
                b: column(&[0.0, 0.4487, 0.0, -0.8509]),
            },
            reward: effort,
            dt: 0.01,
            last_step: 30,
            limits: scaled(&[1.0, 20.0, 1.0, 20.0], f),
            reset: scaled(&[0.05, 0.1, 0.05, 0.1], f),
            sensor: reading(&[0, 2], 4),
            state: quantities!("first angle", "rad"; "first rate", "rad/s"; "second angle", "rad"; "second rate", "rad/s"),
            picture: drawing::pendulum,
            ..pendulum
        },
        VEHICLE => Plant {
            motion: Motion::Vehicle { gain: f },
            reward: Reward {
                bonus: 106.0 * f * f + 0.01 * FRAC_PI_6 * FRAC_PI_6,
                states: vec![1.0, 0.1, 1.0, 0.1],
                ..pendulum.reward
            },
            last_step: 50,
            limits: scaled(&[10.0, 5.0, 1.0, 5.0], f),
            input_limits: vec![FRAC_PI_6],
            reset: scaled(&[5.0, 2.5, 0.5, 2.5], f),
            sensor: reading(&[0, 2], 4),
            state: quantities!("lateral error", "m"; "lateral rate", "m/s"; "heading error", "rad"; "heading rate", "rad/s"),
            inputs: quantities!("steering", "rad"),
            picture: drawing::vehicle,
            ..pendulum
        },
        _ => {
            let limits = scaled(&[[0.5; GENERATORS], [1.2; GENERATORS]].concat(), f);
            Plant {
                motion: Motion::Grid { gain: f },
                reward: effort,
                dt: 0.2,
                last_step: 30,
                reset: scaled(&limits, f / 10.0),
                limits,
                input_limits: vec![2.0; GENERATORS],
                sensor: reading(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], 2 * GENERATORS),
                state: for_each_generator!("angle", "rad"; "frequency", "rad/s"),
                inputs: for_each_generator!("power", ""),
                plane: [0, GENERATORS],
                picture: drawing::gauges,
                ..pendulum
            }
        }
    };
    if matches!(plant.motion, Motion::Pendulum { .. }) {
        plant.dt = form.number("dt", "Step (s)", plant.dt, 1e-6..=10.0);
    }
    Ok(plant.observed(form, (id != OTHER_PENDULUM).then_some(true)))
}

fn pendulum(f: f64) -> Plant {
    Plant {
        motion: Motion::Pendulum { gain: f * f * f, slope: 0.5, is_linear: false },
        reward: Reward { bonus: 5.0, states: vec![1.0, 0.1], input: 0.01, excess: 0.0 },
        factor: f,
        dt: 0.02,
        last_step: 200,
        limits: scaled(&[PI, 8.0], f),
        input_limits: vec![2.0],
        reset: scaled(&[0.6 * PI, 2.0], f * f),
        sensor: reading(&[0], 2),
        state: quantities!("angle", "rad"; "angular velocity", "rad/s"),
        inputs: quantities!("torque", "N·m"),
        plane: [0, 1],
        picture: drawing::pendulum,
    }
}
