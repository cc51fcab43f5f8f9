//! Treats arrays and nested lists alike, as numbers along axes.

use episcope_containers::blob::Blob;
use episcope_containers::{Array, ByteOrder, Element, Value};

use crate::error::{Result, unclear};
use crate::limits::Budget;

pub(crate) fn from_numbers(numbers: &[f64]) -> Result<Value> {
    shaped(numbers, &[numbers.len() as u64])
}

pub(crate) fn from_rows(numbers: &[f64], width: usize) -> Result<Value> {
    shaped(numbers, &[(numbers.len() / width) as u64, width as u64])
}

fn shaped(numbers: &[f64], shape: &[u64]) -> Result<Value> {
    let bytes = Blob::from_bytes(numbers.iter().flat_map(|number| number.to_le_bytes()).collect());
    Ok(Array::packed(bytes, Element::F64, ByteOrder::Little, shape)?.into())
}

/// The first item that is not a gap. Only a few are tried, so that this stays cheap on shared lists.
pub(crate) fn first_present(items: &[Value]) -> Option<&Value> {
    items.iter().take(1024).find(|item| !matches!(item, Value::None))
}

/// The shape, going by the first item of each list. Anything that is not numbers has none.
pub(crate) fn shape(value: &Value) -> Option<Vec<usize>> {
    match value {
        Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => Some(Vec::new()),
        Value::Array(array) => Some(array.shape().to_vec()),
        Value::List(items) => {
            let inner = first_present(items).map_or(Some(Vec::new()), shape)?;
            Some([vec![items.len()], inner].concat())
        }
        _ => None,
    }
}

/// The shape without its trailing axes of size 1, but for the first axis.
pub(crate) fn squeezed_shape(value: &Value) -> Option<Vec<usize>> {
    let mut shape = shape(value)?;
    while shape.len() > 1 && shape.last() == Some(&1) {
        shape.pop();
    }
    Some(shape)
}

/// The number of elements, which saturates.
pub(crate) fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &len| count.saturating_mul(len))
}

/// The length of the first axis.
pub(crate) fn len(value: &Value) -> Option<usize> {
    match value {
        Value::Array(array) => array.shape().first().copied(),
        Value::List(items) => Some(items.len()),
        _ => None,
    }
}

/// The type of the first element, where it is stored in an array.
pub(crate) fn element(value: &Value) -> Option<Element> {
    match value {
        Value::Array(array) => Some(array.element()),
        Value::List(items) => element(first_present(items)?),
        _ => None,
    }
}

/// What lies at one position of the first or second axis.
pub(crate) fn select(value: &Value, axis: usize, position: usize) -> Result<Value> {
    match value {
        Value::Array(array) => Ok(array.select(axis, position)?.into()),
        Value::List(items) if axis > 0 => {
            Ok(Value::List(items.iter().map(|item| select(item, axis - 1, position)).collect::<Result<_>>()?))
        }
        Value::List(items) if position < items.len() => Ok(items[position].clone()),
        Value::None => Ok(Value::None),
        _ => unclear("its rows differ in length"),
    }
}

/// All the numbers, in C order. `None` reads as NaN.
pub(crate) fn numbers(value: &Value, budget: &Budget) -> Result<Vec<f64>> {
    let mut output = Vec::new();
    append(value, &mut output, budget)?;
    Ok(output)
}

fn append(value: &Value, output: &mut Vec<f64>, budget: &Budget) -> Result<()> {
    let limit = episcope_containers::limits::VALUES_PER_READ;
    if output.len() > limit {
        return crate::error::over_limit("the number of values in one list", limit);
    }
    match value {
        Value::None => output.push(f64::NAN),
        Value::Array(array) => {
            budget.spend(array.count())?;
            output.append(&mut array.to_f64()?);
        }
        Value::List(items) => {
            budget.visit(items.len())?;
            for item in items.iter() {
                append(item, output, budget)?;
            }
        }
        Value::Cycle => return cyclic(),
        other => match other.as_f64() {
            Some(number) => output.push(number),
            None => return unclear("it holds something other than numbers"),
        },
    }
    Ok(())
}

pub(crate) fn cyclic<T>() -> Result<T> {
    unclear("a list or dict in it contains itself")
}

/// Numbers with a row per step.
pub(crate) struct Matrix {
    pub width: usize,
    pub values: Vec<f64>,
}

impl Matrix {
    pub fn rows(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }

    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.values[row * self.width + column]
    }
}

/// Reads `len` rows from `start`, each flattened.
pub(crate) fn rows(value: &Value, start: usize, len: usize, budget: &Budget) -> Result<Matrix> {
    match value {
        Value::Array(array) => {
            let values = numbers(&array.narrow(0, start, len)?.into(), budget)?;
            Ok(Matrix { width: count(&array.shape()[1..]), values })
        }
        Value::List(items) if start + len <= items.len() => {
            let first = items.iter().find(|item| !matches!(item, Value::None));
            let width = first.and_then(shape).map_or(1, |shape| count(&shape));
            let mut values = Vec::new();
            budget.visit(len)?;
            for (row, item) in items[start..start + len].iter().enumerate() {
                if matches!(item, Value::None) {
                    budget.spend(width as u64)?;
                    values.resize(values.len() + width, f64::NAN);
                } else {
                    append(item, &mut values, budget)?;
                }
                if values.len() != (row + 1).saturating_mul(width) {
                    return unclear(format!("row {} differs in size from the first", start + row));
                }
            }
            Ok(Matrix { width, values })
        }
        _ => unclear("it does not have a row for each step"),
    }
}
