//! A value within a contract, which knows its name for messages.

use std::ops::RangeInclusive;

use episcope_core::problem::Problem;
use episcope_core::robot::{FASTEST, Range};
use episcope_core::text::brief;
use episcope_envs::robot::task::UNBOUNDED;
use serde_json::Value as Json;
use yaml_rust2::Yaml;

use crate::zoo_config::{self, LARGEST_BYTES};

pub(super) type Result<T> = std::result::Result<T, Problem>;
type Limits = RangeInclusive<f64>;

pub(super) const ANY: Limits = -1e9..=1e9;
pub(super) const GAINS: Limits = 0.0..=1e9;
pub(super) const SPEEDS: Limits = -FASTEST..=FASTEST;
/// Of a physics step, a control step or a clock.
pub(super) const PERIODS: Limits = 1e-6..=1_000.0;

const INFINITIES: [&str; 2] = ["-Infinity", "Infinity"];

pub(super) fn of_json(bytes: &[u8]) -> Result<Json> {
    if bytes.len() > LARGEST_BYTES {
        return Err("it has over 256 KiB".into());
    }
    episcope_containers::json::parse_keeping_words(&episcope_policy::text::decode(bytes))
        .map_err(Problem::invalid)
}

pub(super) fn of_yaml(bytes: &[u8]) -> Result<Json> {
    Ok(object(zoo_config::entries(bytes)?))
}

fn object(pairs: Vec<(String, Yaml)>) -> Json {
    Json::Object(pairs.into_iter().map(|(key, value)| (key, converted(&value))).collect())
}

/// A number that is not finite becomes the word that Python's JSON has for it.
fn converted(value: &Yaml) -> Json {
    match value {
        Yaml::Real(_) => match value.as_f64().unwrap_or(f64::NAN) {
            f64::INFINITY => INFINITIES[1].into(),
            f64::NEG_INFINITY => INFINITIES[0].into(),
            number if number.is_nan() => "NaN".into(),
            number => number.into(),
        },
        Yaml::Integer(number) => (*number).into(),
        Yaml::String(text) => text.as_str().into(),
        Yaml::Boolean(truth) => (*truth).into(),
        Yaml::Array(items) => items.iter().map(converted).collect(),
        Yaml::Hash(_) => object(zoo_config::pairs(value)),
        _ => Json::Null,
    }
}

#[derive(Clone)]
pub(super) struct Field<'a> {
    pub value: &'a Json,
    /// As in `observation[2].scale`.
    name: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Json) -> Self {
        Self { value, name: String::new() }
    }

    fn child(&self, key: &str, value: &'a Json) -> Self {
        Self {
            value,
            name: if self.name.is_empty() {
                format!("{key:.60}")
            } else {
                format!("{}.{key:.60}", self.name)
            },
        }
    }

    pub fn refusal(&self, expected: &str) -> Problem {
        let subject = if self.name.is_empty() { "the whole".into() } else { format!("'{}'", self.name) };
        format!("{subject} must be {expected}, not {:.60}", self.value.to_string()).into()
    }

    /// Null counts as absent.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).filter(|value| !value.is_null()).map(|value| self.child(key, value))
    }

    pub fn optional<T>(&self, key: &str, read: impl Fn(&Self) -> Result<T>) -> Result<Option<T>> {
        self.get(key).as_ref().map(read).transpose()
    }

    pub fn required(&self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| format!("'{}' is missing", self.child(key, self.value).name).into())
    }

    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        let fields = self.value.as_object().ok_or_else(|| self.refusal("a set of named fields"))?;
        Ok(fields.iter().map(|(key, value)| (key.as_str(), self.child(key, value))).collect())
    }

    /// Refuses any field but these, which are apart by spaces.
    pub fn only(&self, keys: &str) -> Result<()> {
        match self.entries()?.iter().find(|(key, _)| keys.split(' ').all(|known| known != *key)) {
            Some((_, field)) => {
                Err(format!("the field '{}' is not known, only {}", field.name, keys.replace(' ', ", "))
                    .into())
            }
            None => Ok(()),
        }
    }

    pub fn list<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<Vec<T>> {
        let items = self.value.as_array().ok_or_else(|| self.refusal("a list"))?;
        let item = |(at, value)| read(&Self { value, name: format!("{}[{at}]", self.name) });
        items.iter().enumerate().map(item).collect()
    }

    pub fn text(&self) -> Result<String> {
        Ok(self.value.as_str().ok_or_else(|| self.refusal("text"))?.into())
    }

    pub fn truth(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.refusal("true or false"))
    }

    /// Adding zero turns −0 into 0, so that equal contracts read alike.
    pub fn number(&self, limits: Limits) -> Result<f64> {
        let number = self.value.as_f64().filter(|number| limits.contains(number)).map(|number| number + 0.0);
        number.ok_or_else(|| {
            self.refusal(&format!("a number from {} to {}", brief(*limits.start()), brief(*limits.end())))
        })
    }

    pub fn count(&self, limits: RangeInclusive<usize>) -> Result<usize> {
        let whole = self.value.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0);
        let count = whole.map(|number| number as usize).filter(|count| limits.contains(count));
        count.ok_or_else(|| {
            self.refusal(&format!("a whole number from {} to {}", limits.start(), limits.end()))
        })
    }

    /// One, or a list.
    pub fn numbers(&self, limits: Limits) -> Result<Vec<f64>> {
        if self.value.is_array() {
            self.list(|item| item.number(limits.clone()))
        } else {
            Ok(vec![self.number(limits)?])
        }
    }

    pub fn range(&self, limits: Limits) -> Result<Range> {
        match self.numbers(limits)?[..] {
            [only] => Ok([only; 2]),
            [low, high] if low <= high => Ok([low, high]),
            _ => Err(self.refusal("[low, high] or one number")),
        }
    }

    /// One number limits both sides, and null or an infinity leaves a side open.
    pub fn clip(&self) -> Result<Range> {
        let refusal = || self.refusal("[low, high] or one limit above 0");
        let end = |value: &Json, side: usize| {
            if value.is_null() || value == INFINITIES[side] { Some(UNBOUNDED[side]) } else { value.as_f64() }
        };
        let range = match self.value.as_array().map(Vec::as_slice) {
            Some([low, high]) => end(low, 0).zip(end(high, 1)),
            _ => end(self.value, 1).filter(|limit| *limit > 0.0).map(|limit| (-limit, limit)),
        };
        range.filter(|(low, high)| low <= high).map(Into::into).ok_or_else(refusal)
    }

    /// One for all, or a list of them.
    pub fn clips(&self) -> Result<Vec<Range>> {
        if self.value[0].is_array() { self.list(Self::clip) } else { Ok(vec![self.clip()?]) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_that_is_not_finite_is_never_taken_for_an_absent_one() {
        let json = of_json(br#"{"scale": NaN, "seconds": Infinity, "clip": [-Infinity, 2]}"#);
        for contract in [json, of_yaml(b"scale: .nan\nseconds: .inf\nclip: [-.inf, 2]")] {
            let contract = contract.unwrap();
            let root = Field::root(&contract);
            for key in ["scale", "seconds"] {
                assert!(root.optional(key, |own| own.numbers(ANY)).unwrap_err().cause.contains(key));
            }
            assert_eq!(root.optional("clip", Field::clip).unwrap(), Some([UNBOUNDED[0], 2.0]));
        }
    }
}
