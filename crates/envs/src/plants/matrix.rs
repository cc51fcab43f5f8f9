//! Small dense matrices, written in ids as `1 0.02;0 1`.

use std::fmt;

use crate::real::Real;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    /// Row by row.
    pub values: Vec<f64>,
}

impl Matrix {
    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let values = (0..rows * columns).map(|index| entry(index / columns, index % columns)).collect();
        Self { rows, columns, values }
    }

    pub fn identity(size: usize) -> Self {
        Self::from_fn(size, size, |row, column| f64::from(row == column))
    }

    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.values[row * self.columns + column]
    }

    /// Fails unless the rows are equally long and hold finite numbers.
    pub fn parse(text: &str) -> Option<Self> {
        let mut matrix = Self::default();
        for row in text.split(';') {
            for word in row.split_ascii_whitespace() {
                matrix.values.push(word.parse().ok().filter(|number: &f64| number.abs() < 1e30)?);
            }
            matrix.rows += 1;
            if matrix.rows == 1 {
                matrix.columns = matrix.values.len();
            }
            if matrix.columns == 0 || matrix.values.len() != matrix.rows * matrix.columns {
                return None;
            }
        }
        Some(matrix)
    }

    /// `sum` plus one row times a vector. Zeros are skipped, so they are part of a shader's structure.
    #[inline]
    pub(super) fn add_row<R: Real>(&self, sum: R, row: usize, vector: &[R]) -> R {
        let terms = self.values[row * self.columns..][..self.columns].iter().zip(vector);
        terms
            .filter(|(entry, _)| **entry != 0.0)
            .fold(sum, |sum, (entry, value)| sum + *value * R::datum(*entry))
    }
}

impl fmt::Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, value) in self.values.iter().enumerate() {
            let gap = if index % self.columns > 0 { " " } else { &";"[..index.min(1)] };
            write!(f, "{gap}{value}")?;
        }
        Ok(())
    }
}
