//! The implicit layer of a recurrent equilibrium network: z = ψ(drive + D z).

use super::{Builder, Id, Linear, Op, Unary};

episcope_core::choice! {
    /// An activation, recentred so that its slopes run from −1 to 1.
    Recentred {
        /// 2 tanh v − v.
        Tanh = "tanh", "Tanh";
        /// |v|, whatever the leak.
        LeakyRelu = "leaky-relu", "LeakyReLU";
    }
}

impl Recentred {
    pub fn function(self) -> Unary {
        if self == Self::Tanh { Unary::RecentredTanh } else { Unary::Abs }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Implicit {
    /// D, with a bias of zero.
    pub feedback: Linear,
    pub activation: Recentred,
}

/// What the kernel and the shader agree on. Both sweep over the units, four at a time, in Gauss–Seidel fashion.
impl Implicit {
    /// A sweep that changes z by less than this share of ψ's argument, in the 1-norm, is the last.
    pub const TOLERANCE: f32 = 1e-5;
    /// Below this, single precision has too few digits left for a relative test.
    pub const SMALLEST: f32 = 1e-35;
    /// Above this, the loop around the layer has already diverged, and nothing is solved.
    pub const LARGEST: f32 = 1e30;
    pub const MOST_SWEEPS: usize = 384;
    /// The sweeps have stalled unless this many of them shrink the change by the factor.
    pub const PATIENCE: (usize, f32) = (16, 0.7);

    const NEWTON_STEPS: usize = 60;

    /// Newton's method with backtracking, for when the sweeps stall.
    pub fn newton(&self, drive: &[f64]) -> Option<Vec<f64>> {
        let n = drive.len();
        let rows = || self.feedback.weights.chunks_exact(n);
        let norm = |values: &[f64]| values.iter().map(|value| value.abs()).sum::<f64>();
        // The residual and the slopes.
        let evaluate = |z: &[f64]| -> (Vec<f64>, Vec<f64>) {
            let unit = |((row, drive), own): ((&[f32], &f64), &f64)| {
                let v = row.iter().zip(z).fold(*drive, |sum, (weight, z)| sum + f64::from(*weight) * z);
                match self.activation {
                    Recentred::Tanh => {
                        let tanh = libm::tanh(v);
                        (2.0 * tanh - v - own, 1.0 - 2.0 * tanh * tanh)
                    }
                    Recentred::LeakyRelu => (v.abs() - own, v.signum()),
                }
            };
            rows().zip(drive).zip(z).map(unit).unzip()
        };
        let mut z = vec![0.0; n];
        let (mut residual, mut slopes) = evaluate(&z);
        for _ in 0..Self::NEWTON_STEPS {
            if norm(&residual) <= 1e-9 * (norm(drive) + norm(&z)) {
                return Some(z);
            }
            let equation = |(index, row): (usize, &[f32])| {
                let entry =
                    |column: usize| f64::from(column == index) - slopes[index] * f64::from(row[column]);
                (0..n).map(entry).chain([residual[index]]).collect()
            };
            let step = eliminate(rows().enumerate().map(equation).collect())?;
            let moved =
                |share: f64| z.iter().zip(&step).map(|(z, step)| z + share * step).collect::<Vec<_>>();
            // Where no share helps, a full step may yet leave the hollow.
            let mut tries = [1.0, 0.5, 0.25, 0.1, 0.01].into_iter().map(moved);
            z = tries.find(|next| norm(&evaluate(next).0) < norm(&residual)).unwrap_or_else(|| moved(1.0));
            (residual, slopes) = evaluate(&z);
        }
        None
    }
}

/// Gauss–Jordan elimination with partial pivoting. Each row ends in its right-hand side.
fn eliminate(mut rows: Vec<Vec<f64>>) -> Option<Vec<f64>> {
    let n = rows.len();
    for column in 0..n {
        let best = (column..n).max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs()))?;
        rows.swap(column, best);
        let pivot = std::mem::take(&mut rows[column]);
        for row in rows.iter_mut().filter(|row| !row.is_empty()) {
            let factor = row[column] / pivot[column];
            row[column..]
                .iter_mut()
                .zip(&pivot[column..])
                .for_each(|(entry, above)| *entry -= factor * above);
        }
        rows[column] = pivot;
    }
    rows.iter().enumerate().map(|(index, row)| Some(row[n] / row[index]).filter(|x| x.is_finite())).collect()
}

impl Builder {
    /// `guess` is where the solver starts.
    pub fn implicit(&mut self, drive: Id, guess: Id, layer: Implicit) -> Id {
        let width = self.width(drive);
        assert!(self.width(guess) == width && layer.feedback.weights.len() == width * width);
        self.push(Op::Implicit(drive, guess, layer), width)
    }
}
