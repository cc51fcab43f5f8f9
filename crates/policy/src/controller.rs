//! The RNN and REN controllers of Junnarkar et al. (2022). With state ξ, units z and observation y:
//!
//! ```text
//! z  = ψ(C_K2 ξ + D_K3 z + D_K4 y)
//! u  = C_K1 ξ + D_K1 z + D_K2 y
//! ξ⁺ = A_K ξ + B_K1 z + B_K2 y
//! ```

pub mod algebra;
mod recover;

use std::rc::Rc;

use episcope_core::study::ControllerReport;
use episcope_envs::plants::{Design, Matrix};

use self::algebra::{Algebra, beside, stacked};
pub use self::recover::Sizes;
use crate::kernel::Kernel;
use crate::model::Inference;
use crate::network::{Binary, Builder, Id, Implicit, Linear, Recentred};
use crate::{Result, refusal};

const NAMES: [[&str; 3]; 3] = [["A_K", "B_K1", "B_K2"], ["C_K1", "D_K1", "D_K2"], ["C_K2", "D_K3", "D_K4"]];

#[derive(Debug)]
pub struct Controller {
    /// Laid out as [`NAMES`].
    matrices: [[Matrix; 3]; 3],
    activation: Recentred,
}

fn layer(matrix: &Matrix) -> Linear {
    Linear {
        weights: matrix.values.iter().map(|&value| value as f32).collect(),
        bias: vec![0.0; matrix.rows],
    }
}

impl Controller {
    /// Adds one step to a network, and gives z, u and ξ⁺.
    pub fn wire(&self, builder: &mut Builder, state: Id, observation: Id) -> [Id; 3] {
        let [next, output, [c_k2, d_k3, d_k4]] = &self.matrices;
        let (known, inflow) = (builder.concat(&[state, observation]), beside(&[c_k2, d_k4]));
        let drive = builder.dense(known, layer(&inflow));
        let units = if d_k3.values.iter().all(|value| *value == 0.0) {
            builder.unary(self.activation.function(), drive)
        } else {
            // Near the origin, where a good controller spends its time, this guess is already the root.
            let guess = builder.dense(known, layer(&self.units_near_origin()));
            builder.implicit(drive, guess, Implicit { feedback: layer(d_k3), activation: self.activation })
        };
        let rows = [output, next];
        let direct =
            builder.dense(known, layer(&stacked(&rows.map(|row| beside(&[&row[0], &row[2]])).each_ref())));
        let through_units = builder.dense(units, layer(&stacked(&rows.map(|row| &row[1]))));
        let results = builder.binary(Binary::Add, direct, through_units);
        let (inputs, states) = (output[0].rows, next[0].rows);
        [units, builder.slice(results, 0, inputs), builder.slice(results, inputs, states)]
    }

    /// The linearisation of z in (ξ, y). |v| has none, and gets zero.
    fn units_near_origin(&self) -> Matrix {
        let [c_k2, d_k3, d_k4] = &self.matrices[2];
        let slope = f64::from(self.activation == Recentred::Tanh);
        Matrix::identity(d_k3.rows)
            .plus(d_k3, -1.0)
            .pseudo_inverse()
            .times(&beside(&[c_k2, d_k4]))
            .scaled(slope)
    }

    /// The factor by which the linearised loop with a plant grows in each step, in the long run.
    pub fn growth_near_origin(&self, plant: &Design) -> Option<f64> {
        let [next, output] = [0, 1].map(|row| {
            let [from_state, from_units, from_observation] = &self.matrices[row];
            beside(&[from_state, from_observation]).plus(&from_units.times(&self.units_near_origin()), 1.0)
        });
        // In the order ξ, x.
        let (own, states) = (next.rows, plant.a.rows);
        let seen = stacked(&[
            &beside(&[&Matrix::identity(own), &Matrix::zeros(own, states)]),
            &beside(&[&Matrix::zeros(plant.c.rows, own), &plant.c]),
        ]);
        let moved = beside(&[&Matrix::zeros(states, own), &recover::state_matrix(plant)]);
        let closed = stacked(&[&next.times(&seen), &moved.plus(&plant.b.times(&output).times(&seen), 1.0)]);
        (self.activation == Recentred::Tanh).then(|| closed.spectral_radius())
    }

    /// The matrices, and one step on the kernels from each of `probes`, which hold ξ and then y.
    pub fn report(&self, probes: &[Vec<f64>]) -> Result<ControllerReport> {
        let (states, observations) = (self.matrices[0][0].rows, self.matrices[0][2].columns);
        let mut builder = Builder::new(states + observations, 0);
        let (state, observation) =
            (builder.slice(Builder::INPUT, 0, states), builder.slice(Builder::INPUT, states, observations));
        let results = self.wire(&mut builder, state, observation);
        let [units, inputs, _] = results.map(|id| builder.width(id));
        let mut kernel = Kernel::new(Rc::new(builder.finish(&results, &[])), 1);
        let probe = |given: &Vec<f64>| {
            if given.len() != states + observations {
                return Err(refusal!(
                    "a probe needs {} numbers: the controller's state, then the observation",
                    states + observations
                ));
            }
            let (given, mut row) = (
                given.iter().map(|&value| value as f32).collect::<Vec<_>>(),
                vec![0.0; units + inputs + states],
            );
            kernel.run(&[true], &given, &mut row)?;
            if kernel.is_unsolved(0) {
                return Err(refusal!("{}", crate::head::BadOutput::Unsolved));
            }
            let ((xi, y), (z, rest)) = (given.split_at(states), row.split_at(units));
            Ok([xi, y, z, &rest[..inputs], &rest[inputs..]].map(Into::into))
        };
        let named = |(name, matrix): (&&str, &Matrix)| {
            ((*name).into(), matrix.values.chunks(matrix.columns).map(Into::into).collect())
        };
        Ok(ControllerReport {
            matrices: NAMES.as_flattened().iter().zip(self.matrices.as_flattened()).map(named).collect(),
            probes: probes.iter().map(probe).collect::<Result<_>>()?,
        })
    }
}
