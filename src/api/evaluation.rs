//! The report of `episcope.evaluate`. Its columns bypass the JSON text, which for a million episodes takes 200 MB.

use std::collections::BTreeMap;

use episcope_workspace::{EpisodeColumns, EvalReport};
use js_sys::{Array, Reflect};
use wasm_bindgen::prelude::*;

use super::{Reply, to_js};
use crate::files::{field, problem};

pub fn report_to_js(mut report: EvalReport) -> Reply {
    let columns = report.take_columns();
    let object = to_js(&report)?;
    for (result, columns) in Array::from(&field(&object, "results")).iter().zip(columns) {
        let EpisodeColumns { returns, lengths, ends, terminated, failed } = columns;
        // Episodes that end alike share one string.
        let mut words = BTreeMap::new();
        let arrays = [
            (
                "returns",
                array(returns, |&value| if value.is_finite() { value.into() } else { JsValue::NULL }),
            ),
            ("lengths", array(lengths, |&length| length.into())),
            ("ends", array(&ends, |&end| words.entry(end).or_insert_with(|| JsValue::from(end)).clone())),
            ("terminated", array(&terminated, |&flag| flag.into())),
            ("failed", array(&failed, |&flag| flag.into())),
        ];
        for (name, array) in arrays {
            Reflect::set(&result, &name.into(), &array).map_err(problem)?;
        }
    }
    Ok(object)
}

fn array<T>(values: &[T], mut convert: impl FnMut(&T) -> JsValue) -> Array {
    let array = Array::new_with_length(values.len() as u32);
    (0..).zip(values).for_each(|(index, value)| array.set(index, convert(value)));
    array
}
