//! A policy that looks its outputs up. It has no small form: a table over bins may have millions of rows.

use std::rc::Rc;

use episcope_core::space::Space;
use episcope_core::text::letters_and_digits;

use crate::Result;
use crate::model::Inference;

/// How one number of an observation becomes an index.
#[derive(Clone, Debug, PartialEq)]
pub enum Binning {
    /// It is one already.
    Index,
    /// The table does not depend on it.
    Skip,
    /// Bins of equal width.
    Floor { low: f64, high: f64, count: usize },
    /// The nearest of evenly spaced points, the first at `low` and the last at `high`.
    Round { low: f64, high: f64, count: usize },
    /// `numpy.digitize`, less `shift`.
    Digitize { edges: Vec<f64>, shift: usize },
}

impl Binning {
    fn index(&self, value: f64) -> usize {
        match *self {
            Self::Index => value as usize,
            Self::Skip => 0,
            Self::Floor { low, high, count } => {
                (((value - low) / ((high - low) / count as f64)) as usize).min(count - 1)
            }
            Self::Round { low, high, count } => (((value - low) / (high - low) * (count - 1) as f64)
                .round_ties_even() as usize)
                .min(count - 1),
            Self::Digitize { ref edges, shift } => {
                edges.partition_point(|edge| *edge <= value).saturating_sub(shift)
            }
        }
    }
}

#[derive(Debug)]
pub struct Table {
    /// For each number of the observation, with the length of its axis; 1 if it is skipped.
    pub axes: Vec<(Binning, usize)>,
    pub actions: usize,
    /// The names of the actions, if the file has any, in letters and digits.
    pub columns: Vec<String>,
    pub values: Vec<f32>,
    /// It came as a dict, so there may be states beyond its last. Their values are 0.
    pub is_sparse: bool,
}

impl Table {
    pub fn takes(&self, space: &Space) -> bool {
        let fits = |((_, len), &options): (&(Binning, usize), &usize)| {
            *len == options || (*len < options && (self.is_sparse || self.axes.len() > 1))
        };
        match self.axes.first() {
            Some((Binning::Index, _)) => {
                self.axes.len() == space.options().len() && self.axes.iter().zip(space.options()).all(fits)
            }
            _ => matches!(space, Space::Box { .. }) && self.axes.len() == space.flat_len(),
        }
    }

    /// Columns that bear the names of all the actions are taken by name, and any others in order.
    pub fn lookup(self: &Rc<Self>, labels: &[String]) -> Box<dyn Inference> {
        let column = |label: &String| self.columns.iter().position(|name| *name == letters_and_digits(label));
        let named: Option<Vec<_>> = labels.iter().map(column).collect();
        let named = named.filter(|named| named.len() == self.actions && self.columns.len() == self.actions);
        Box::new(Lookup { table: self.clone(), order: named.unwrap_or_else(|| (0..self.actions).collect()) })
    }

    fn row(&self, observation: &[f32]) -> Option<&[f32]> {
        let mut row = 0;
        for ((binning, len), &value) in self.axes.iter().zip(observation) {
            let index = binning.index(value.into());
            if index >= *len && (self.is_sparse || *binning == Binning::Index) {
                return None;
            }
            row = row * len + index.min(len - 1);
        }
        Some(&self.values[row * self.actions..][..self.actions])
    }
}

struct Lookup {
    table: Rc<Table>,
    /// The column of each action.
    order: Vec<usize>,
}

impl Inference for Lookup {
    fn reset(&mut self, _: usize) {}

    fn run(&mut self, _: &[bool], inputs: &[f32], outputs: &mut [f32]) -> Result<()> {
        let inputs = inputs.chunks_exact(self.table.axes.len());
        for (input, output) in inputs.zip(outputs.chunks_exact_mut(self.order.len())) {
            let row = self.table.row(input);
            for (value, &column) in output.iter_mut().zip(&self.order) {
                *value = row.map_or(0.0, |row| row[column]);
            }
        }
        Ok(())
    }
}
