//! One unbroken sequence of rows: a flat file, a stored episode, or one environment of several.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use episcope_containers::Value;

use crate::error::{RecordError, Result, unclear};
use crate::limits::Budget;
use crate::notes::quoted;
use crate::structure::Fields;
use crate::tensor::{self, Matrix};

pub(super) struct Lane {
    pub fields: Rc<Fields>,
    /// Where the lane lies, if its fields hold several.
    pub slot: Option<Slot>,
    pub rows: usize,
    /// The number of episodes found in it.
    pub episodes: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub axis: usize,
    pub position: usize,
    /// The length of that axis.
    pub lanes: usize,
}

/// Whole keys, by the address of their fields. While every episode is being read, one of many interleaved
/// environments would otherwise cost a pass over them all.
#[derive(Default)]
pub(super) struct Held(RefCell<Option<Matrices>>);

/// A key that is too large or irregular has none.
type Matrices = HashMap<(usize, String), Option<Rc<Matrix>>>;

impl Held {
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        self.0.replace(Some(HashMap::new()));
        let outcome = work();
        self.0.take();
        outcome
    }

    fn whole(&self, fields: &Rc<Fields>, key: &str, budget: &Budget) -> Option<Rc<Matrix>> {
        let read = || {
            let value = field(fields, key)?;
            tensor::rows(value, 0, tensor::len(value)?, budget).ok().map(Rc::new)
        };
        self.0
            .borrow_mut()
            .as_mut()?
            .entry((Rc::as_ptr(fields).addr(), key.into()))
            .or_insert_with(read)
            .clone()
    }
}

impl Lane {
    /// Some rows, in rising order, of what [`Self::get`] gave for a key.
    pub fn picked(
        &self,
        (key, value): (&str, &Value),
        rows: &[usize],
        held: &Held,
        budget: &Budget,
    ) -> Result<Matrix> {
        let (first, count) = (rows[0], rows[rows.len() - 1] + 1 - rows[0]);
        let across = self.slot.filter(|slot| slot.axis == 1);
        let is_interleaved = across.is_some() || (self.slot.is_none() && count > 2 * rows.len());
        let (all, first, (lane, lanes)) =
            match is_interleaved.then(|| held.whole(&self.fields, key, budget)).flatten() {
                Some(whole) => (whole, 0, across.map_or((0, 1), |slot| (slot.position, slot.lanes))),
                None => (Rc::new(tensor::rows(value, first, count, budget)?), first, (0, 1)),
            };
        let width = all.width / lanes;
        let values = rows.iter().flat_map(|row| &all.row(row - first)[lane * width..][..width]);
        Ok(Matrix { width, values: values.copied().collect() })
    }

    /// This lane's part of a key, with time as its first axis.
    pub fn get(&self, key: &str) -> Result<Option<Value>> {
        let Some(value) = field(&self.fields, key) else { return Ok(None) };
        let Some(slot) = self.slot else { return Ok(Some(value.clone())) };
        if tensor::shape(value).is_none_or(|shape| shape.get(slot.axis) != Some(&slot.lanes)) {
            return Ok(None);
        }
        tensor::select(value, slot.axis, slot.position).map(Some).map_err(|error| about(key, error))
    }

    /// A key's numbers for each row. A key that lacks a value per row is an error.
    pub fn matrix(&self, key: &str, budget: &Budget) -> Result<Option<Matrix>> {
        if field(&self.fields, key).is_none() {
            return Ok(None);
        }
        match self.get(key)?.filter(|value| tensor::len(value) == Some(self.rows)) {
            Some(value) => {
                tensor::rows(&value, 0, self.rows, budget).map(Some).map_err(|error| about(key, error))
            }
            None => {
                unclear(format!("{} does not have a value for each of the {} rows", quoted(key), self.rows))
            }
        }
    }

    /// Whether a key has a value for each row, and nothing more.
    pub fn is_per_row(&self, key: &str) -> bool {
        self.get(key).ok().flatten().is_some_and(|value| tensor::len(&value) == Some(self.rows))
    }
}

pub(super) fn field<'a>(fields: &'a Fields, key: &str) -> Option<&'a Value> {
    fields.iter().find(|(name, _)| name == key).map(|(_, value)| value)
}

pub(super) fn about(key: &str, error: RecordError) -> RecordError {
    match error {
        RecordError::Unclear(cause) => RecordError::Unclear(format!("{}: {cause}", quoted(key))),
        other => other,
    }
}
