//! One unbroken sequence of rows: a flat file, a stored episode, or one environment of several.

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

impl Lane {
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
