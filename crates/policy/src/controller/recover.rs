//! From stored tensors to a controller's matrices.

use episcope_envs::plants::{Design, Matrix};

use super::Controller;
use super::algebra::{Algebra, beside, stacked};
use crate::network::Recentred;
use crate::weights::Weights;
use crate::{Result, refusal};

const MOST_UNITS: usize = 512;
const MOST_STATES: usize = 256;

/// What the tensors' shapes say.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// The convex form holds the variables of the design problem rather than the matrices.
    pub is_convex: bool,
    pub is_implicit: bool,
    /// The plant's in the convex form, and else the controller's own.
    pub states: usize,
    pub units: usize,
    pub observations: usize,
    pub inputs: usize,
}

impl Sizes {
    pub fn of(weights: &Weights) -> Result<Self> {
        let shape = |key: &str| match weights.shape(key) {
            Some(&[rows, columns]) if rows > 0 && columns > 0 => Ok((rows, columns)),
            _ => Err(refusal!("the controller has no matrix '{key}'")),
        };
        let is_convex = weights.shape("X_cstor").is_some();
        let ((states, observations), (inputs, units)) = match is_convex {
            true => (shape("N12")?, shape("DK1_t")?),
            false => [shape("BK2_tT")?, shape("DK1_tT")?].map(|(rows, columns)| (columns, rows)).into(),
        };
        if units > MOST_UNITS || states.max(observations).max(inputs) > MOST_STATES {
            return Err(refusal!(
                "a controller may have at most {MOST_UNITS} units, and {MOST_STATES} states, observations or inputs"
            ));
        }
        let is_implicit = weights.shape(if is_convex { "DK3_h" } else { "DK3_tT" }).is_some();
        Ok(Self { is_convex, is_implicit, states, units, observations, inputs })
    }
}

fn take(weights: &mut Weights, key: &str, shape: &[usize]) -> Result<Matrix> {
    if let Some(found) = weights.shape(key).filter(|found| *found != shape) {
        return Err(refusal!("'{key}' has shape {found:?}, but the other tensors call for {shape:?}"));
    }
    let values: Vec<f64> = weights.take(key)?.into_iter().map(Into::into).collect();
    Ok(Matrix { rows: shape[0], columns: values.len() / shape[0], values })
}

/// Ã: a learned plant's units count with a slope of ½.
pub(super) fn state_matrix(plant: &Design) -> Matrix {
    let Some([b1, c2, d3]) = &plant.implicit else { return plant.a.clone() };
    plant.a.plus(&b1.times(&Matrix::identity(d3.rows).plus(d3, -0.5).pseudo_inverse()).times(c2), 0.5)
}

impl Controller {
    /// Each tensor is the transpose of its matrix.
    pub fn direct(weights: &mut Weights, sizes: Sizes, activation: Recentred) -> Result<Self> {
        let Sizes { states, units, observations, inputs, .. } = sizes;
        let mut row = |names: [&str; 3], rows: usize| -> Result<[Matrix; 3]> {
            let mut one = |name: &str, columns| match name {
                "DK3" if !sizes.is_implicit => Ok(Matrix::zeros(units, units)),
                _ => take(weights, &format!("{name}_tT"), &[columns, rows]).map(|matrix| matrix.transposed()),
            };
            Ok([one(names[0], states)?, one(names[1], units)?, one(names[2], observations)?])
        };
        let matrices = [
            row(["AK", "BK1", "BK2"], states)?,
            row(["CK1", "DK1", "DK2"], inputs)?,
            row(["CK2", "DK3", "DK4"], units)?,
        ];
        Ok(Self { matrices, activation })
    }

    /// Undoes the change of variables that made the design problem convex. The plant must fit `sizes`.
    pub fn convex(
        weights: &mut Weights,
        sizes: Sizes,
        activation: Recentred,
        plant: &Design,
        own_states: usize,
    ) -> Result<Self> {
        let Sizes { states: n, units, observations, inputs, .. } = sizes;
        let mut take = |key: &str, shape: &[usize]| take(weights, key, shape);
        let [x, y] = [take("X_cstor", &[n, n])?, take("Y_cstor", &[n, n])?]
            .map(|half| half.plus(&half.transposed(), 1.0));
        let (n11, n12) = (take("N11", &[n, n])?, take("N12", &[n, observations])?);
        let (n21, n22) = (take("N21", &[inputs, n])?, take("N22", &[inputs, observations])?);
        let (n12_h, n21_h) = (take("N12_h", &[n, units])?, take("N21_h", &[units, n])?);
        let (d_k1, dk4_h) = (take("DK1_t", &[inputs, units])?, take("DK4_h", &[units, observations])?);
        let dk3_h =
            if sizes.is_implicit { take("DK3_h", &[units, units])? } else { Matrix::zeros(units, units) };
        let lambda = take("Lambda_c_vec", &[units])?.values;
        let unscaled = |matrix: Matrix| {
            Matrix::from_fn(units, matrix.columns, |row, column| matrix.at(row, column) / lambda[row])
        };

        let u = x.block(0..n, 0..own_states);
        let v_transposed = x.pseudo_inverse().plus(&y, -1.0).block(0..n, 0..own_states).transposed();
        let (xb, cy) = (x.times(&plant.b), plant.c.times(&y));
        let left = stacked(&[
            &beside(&[&u, &xb]),
            &beside(&[&Matrix::zeros(inputs, own_states), &Matrix::identity(inputs)]),
        ]);
        let middle = stacked(&[
            &beside(&[&n11.plus(&x.times(&state_matrix(plant)).times(&y), -1.0), &n12]),
            &beside(&[&n21, &n22]),
        ]);
        let right = stacked(&[
            &beside(&[&v_transposed, &Matrix::zeros(own_states, observations)]),
            &beside(&[&cy, &Matrix::identity(observations)]),
        ]);
        let linear = left.pseudo_inverse().times(&middle).times(&right.pseudo_inverse());
        let (own, lower, later) = (0..own_states, own_states..linear.rows, own_states..linear.columns);

        let b_k1 = u.pseudo_inverse().times(&n12_h.plus(&xb.times(&d_k1), -1.0));
        let c_k2 = unscaled(n21_h.plus(&dk4_h.times(&cy), -1.0).times(&v_transposed.pseudo_inverse()));
        let matrices = [
            [linear.block(own.clone(), own.clone()), b_k1, linear.block(own.clone(), later.clone())],
            [linear.block(lower.clone(), own), d_k1, linear.block(lower, later)],
            [c_k2, unscaled(dk3_h), unscaled(dk4_h)],
        ];
        if !matrices.as_flattened().iter().flat_map(|matrix| &matrix.values).all(|value| value.abs() < 1e30) {
            return Err(refusal!(
                "its matrices cannot be recovered: 'Lambda_c_vec' holds a zero, or the weights are far too large"
            ));
        }
        Ok(Self { matrices, activation })
    }
}
