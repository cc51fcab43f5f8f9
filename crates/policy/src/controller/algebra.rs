//! The little linear algebra that loading a controller needs, in double precision.

use episcope_envs::plants::Matrix;

pub fn beside(parts: &[&Matrix]) -> Matrix {
    stacked(&parts.iter().map(|part| part.transposed()).collect::<Vec<_>>().iter().collect::<Vec<_>>())
        .transposed()
}

pub fn stacked(parts: &[&Matrix]) -> Matrix {
    let values = parts.iter().flat_map(|part| part.values.iter().copied()).collect();
    Matrix { rows: parts.iter().map(|part| part.rows).sum(), columns: parts[0].columns, values }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Shapes must agree.
pub trait Algebra {
    fn zeros(rows: usize, columns: usize) -> Matrix {
        Matrix::from_fn(rows, columns, |_, _| 0.0)
    }

    fn transposed(&self) -> Matrix;
    fn scaled(&self, factor: f64) -> Matrix;
    /// This plus `factor` times the other.
    fn plus(&self, other: &Matrix, factor: f64) -> Matrix;
    fn times(&self, other: &Matrix) -> Matrix;
    fn block(&self, rows: std::ops::Range<usize>, columns: std::ops::Range<usize>) -> Matrix;
    fn pseudo_inverse(&self) -> Matrix;
    fn spectral_radius(&self) -> f64;
    fn exponential(&self) -> Matrix;
}

impl Algebra for Matrix {
    fn transposed(&self) -> Matrix {
        Self::from_fn(self.columns, self.rows, |row, column| self.at(column, row))
    }

    fn scaled(&self, factor: f64) -> Matrix {
        Self::from_fn(self.rows, self.columns, |row, column| self.at(row, column) * factor)
    }

    fn plus(&self, other: &Matrix, factor: f64) -> Matrix {
        Self::from_fn(self.rows, self.columns, |row, column| {
            self.at(row, column) + factor * other.at(row, column)
        })
    }

    fn times(&self, other: &Matrix) -> Matrix {
        let entry =
            |row, column| (0..self.columns).map(|inner| self.at(row, inner) * other.at(inner, column)).sum();
        Self::from_fn(self.rows, other.columns, entry)
    }

    fn block(&self, rows: std::ops::Range<usize>, columns: std::ops::Range<usize>) -> Matrix {
        Self::from_fn(rows.len(), columns.len(), |row, column| {
            self.at(rows.start + row, columns.start + column)
        })
    }

    /// By a one-sided Jacobi SVD: rotations make the columns of A V orthogonal.
    fn pseudo_inverse(&self) -> Matrix {
        if self.rows < self.columns {
            return self.transposed().pseudo_inverse().transposed();
        }
        let (m, n) = (self.rows, self.columns);
        // Each holds a column of A V, then the same column of V.
        let joined = beside(&[&self.transposed(), &Self::identity(n)]);
        let mut columns: Vec<Vec<f64>> = joined.values.chunks(m + n).map(Into::into).collect();
        for _ in 0..40 {
            let mut is_orthogonal = true;
            for (first, second) in (0..n).flat_map(|second| (0..second).map(move |first| (first, second))) {
                let (before, after) = columns.split_at_mut(second);
                let (p, q) = (&mut before[first], &mut after[0]);
                let (pp, qq, pq) = (dot(&p[..m], &p[..m]), dot(&q[..m], &q[..m]), dot(&p[..m], &q[..m]));
                if pq.abs() > 1e-15 * (pp * qq).sqrt() {
                    is_orthogonal = false;
                    let ratio = (qq - pp) / (2.0 * pq);
                    let tangent = ratio.signum() / (ratio.abs() + (1.0 + ratio * ratio).sqrt());
                    let cosine = 1.0 / (1.0 + tangent * tangent).sqrt();
                    for (p, q) in p.iter_mut().zip(q) {
                        (*p, *q) = (cosine * (*p - tangent * *q), cosine * (tangent * *p + *q));
                    }
                }
            }
            if is_orthogonal {
                break;
            }
        }
        let squares: Vec<_> = columns.iter().map(|column| dot(&column[..m], &column[..m])).collect();
        let negligible = squares.iter().copied().fold(0.0, f64::max) * 1e-28;
        let kept = || columns.iter().zip(&squares).filter(|(_, square)| **square > negligible);
        Self::from_fn(n, m, |row, column| {
            kept().map(|(own, square)| own[m + row] * own[column] / square).sum()
        })
    }

    /// Gelfand's formula, by repeated squaring.
    fn spectral_radius(&self) -> f64 {
        let (mut power, mut logarithm) = (self.clone(), 0.0);
        for squarings in 0..30 {
            let norm = dot(&power.values, &power.values).sqrt().max(1e-300);
            logarithm += libm::log(norm) / f64::from(1 << squarings);
            power = power.scaled(1.0 / norm);
            power = power.times(&power);
        }
        libm::exp(logarithm)
    }

    /// A Taylor series of the matrix made small, squared back up.
    fn exponential(&self) -> Matrix {
        let halvings = libm::log2(dot(&self.values, &self.values).sqrt()).ceil().clamp(0.0, 200.0) as i32;
        let (small, identity) = (self.scaled(libm::ldexp(1.0, -halvings)), Self::identity(self.rows));
        let series = (1..=18)
            .rev()
            .fold(identity.clone(), |sum, order| identity.plus(&small.times(&sum), 1.0 / f64::from(order)));
        (0..halvings).fold(series, |power, _| power.times(&power))
    }
}
