//! For `#[serde(with)]`: a long list of numbers in a binary message, copied whole rather than one by one.

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<S: Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    match serializer.is_human_readable() {
        true => values.serialize(serializer),
        false => serializer.serialize_bytes(bytemuck::cast_slice(values)),
    }
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
    match deserializer.is_human_readable() {
        true => Vec::deserialize(deserializer),
        false => deserializer.deserialize_bytes(Numbers),
    }
}

struct Numbers;

impl Visitor<'_> for Numbers {
    type Value = Vec<f64>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("the bytes of numbers")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Vec<f64>, E> {
        Ok(bytemuck::pod_collect_to_vec(bytes))
    }
}
