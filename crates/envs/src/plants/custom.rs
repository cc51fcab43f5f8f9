//! Plants whose matrices are settings: the user's own linear plant, and a learned pendulum.

use episcope_core::problem::Problem;
use episcope_core::setting::Form;

use super::motion::Motion;
use super::{MOST_INPUTS, MOST_STATES, Matrix, Plant, Reward, drawing};
use crate::Quantity;

pub const LINEAR: &str = "LinearPlant-v0";

/// The network that Junnarkar et al. fitted to the pendulum.
pub const LEARNED_MATRICES: [(&str, &str); 5] = [
    ("A", "0.928001225 0.0200403854;-0.41857487 0.973299146"),
    ("B1", "-0.188222378 -0.326648712;-1.39565229 0.33747226"),
    ("B2", "-0.00000153868632;0.533319712"),
    ("C2", "-0.743270576 -0.000032211432;-0.223994613 0.000124110156"),
    ("D3", "-0.256949782 0.378688514;-0.585554719 -0.0137876859"),
];

/// `shape` gives the rows and columns, or 0 where any number up to the limit will do.
fn matrix(form: &mut Form, name: &str, default: &str, shape: [usize; 2]) -> Result<Matrix, Problem> {
    let text = form.text(name, name, Some(default)).unwrap_or_default();
    form.because("numbers apart by spaces, rows by semicolons");
    let matrix =
        Matrix::parse(&text).ok_or_else(|| format!("'{name}' must be equal rows of finite numbers"))?;
    for (wanted, found, what) in [(shape[0], matrix.rows, "rows"), (shape[1], matrix.columns, "columns")] {
        if found > MOST_STATES {
            return Err(format!("'{name}' has {found} {what}, but may have at most {MOST_STATES}").into());
        }
        if wanted > 0 && found != wanted {
            return Err(format!("'{name}' has {found} {what}, but needs {wanted}").into());
        }
    }
    Ok(matrix)
}

/// One number for each component, or one for all.
fn sizes(form: &mut Form, name: &str, default: &str, count: usize, least: f64) -> Result<Vec<f64>, Problem> {
    let values = matrix(form, name, default, [1, 0])?.values;
    if ![1, count].contains(&values.len()) || values.iter().any(|value| *value < least) {
        return Err(format!("'{name}' needs one positive number, or {count}").into());
    }
    Ok(values.repeat(count / values.len()))
}

fn names(form: &mut Form, setting: &str, letter: char, count: usize) -> Result<Vec<Quantity>, Problem> {
    let names: Vec<String> = match form.text(setting, setting, None) {
        Some(text) => text.split(';').map(|name| name.trim().into()).collect(),
        None => (1..=count).map(|number| format!("{letter}{number}")).collect(),
    };
    form.because("names, apart by semicolons");
    if names.len() != count || names.iter().any(|name| name.is_empty() || name.len() > 60) {
        return Err(format!("'{setting}' needs {count} names of up to 60 characters").into());
    }
    Ok(names.into_iter().map(|name| Quantity::named(name, "")).collect())
}

/// A double integrator, unless the settings say otherwise.
pub(super) fn linear(form: &mut Form) -> Result<Plant, Problem> {
    let a = matrix(form, "A", "1 0.1;0 1", [0, 0])?;
    let states = a.rows;
    if a.columns != states {
        return Err("'A' must be square".into());
    }
    let b = matrix(form, "B", "0.005;0.1", [states, 0])?;
    let inputs = b.columns;
    if inputs > MOST_INPUTS {
        return Err(format!("a plant may have at most {MOST_INPUTS} inputs").into());
    }
    let sensor = matrix(form, "C", &Matrix::identity(states).to_string(), [0, states])?;
    let dt = form.number("dt", "Step (s)", 0.1, 1e-9..=1e9);
    let limits = sizes(form, "x_max", "1", states, 1e-30)?;
    let input_limits = sizes(form, "u_max", "1", inputs, 1e-30)?;
    let halves = Matrix::from_fn(1, states, |_, column| limits[column] / 2.0);
    let plant = Plant {
        motion: Motion::Linear { a, b },
        reset: sizes(form, "reset", &halves.to_string(), states, 0.0)?,
        last_step: form.count("steps", "Steps", 200, 1..=1_000_000) - 1,
        // Positive within the limits, so that leaving them early never pays.
        reward: Reward {
            bonus: 1.0,
            states: limits.iter().map(|limit| 1.0 / (limit * limit * states as f64)).collect(),
            ..Reward::default()
        },
        state: names(form, "states", 'x', states)?,
        inputs: names(form, "inputs", 'u', inputs)?,
        factor: 1.0,
        plane: [0, 1.min(states - 1)],
        picture: drawing::gauges,
        dt,
        limits,
        input_limits,
        sensor,
    };
    Ok(plant.observed(form, Some(false)))
}

pub(super) fn learned(form: &mut Form) -> Result<Motion, Problem> {
    let mut read =
        |index: usize, shape| matrix(form, LEARNED_MATRICES[index].0, LEARNED_MATRICES[index].1, shape);
    let (a, b1) = (read(0, [2, 2])?, read(1, [2, 0])?);
    let units = b1.columns;
    let (b2, c2, d3) = (read(2, [2, 1])?, read(3, [units, 2])?, read(4, [units, units])?);
    let sweeps = sweeps_to_settle(&d3).ok_or("the implicit units of this learned plant do not settle")?;
    Ok(Motion::Learned { matrices: Box::new([a, b1, b2, c2, d3]), sweeps })
}

/// A bound for any state: each unit's error is at most |D3| times the others', since tanh's slope is at most 1.
fn sweeps_to_settle(d3: &Matrix) -> Option<usize> {
    let mut errors = vec![1.0; d3.rows];
    (1..=200).find(|_| {
        for row in 0..d3.rows {
            errors[row] = (0..d3.rows).map(|column| d3.at(row, column).abs() * errors[column]).sum();
        }
        errors.iter().all(|error| *error < 1e-10)
    })
}
