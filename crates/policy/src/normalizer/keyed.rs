//! Statistics that are kept apart for each entry of a dictionary observation.

use episcope_containers::Value;
use episcope_core::goal::{ACHIEVED, DESIRED, OBSERVATION};
use episcope_core::text::counted;

use super::Normalizer;
use crate::{Result, refusal};

/// SMORe's names. Its goal statistics serve both goals.
const OBSERVATIONS: &str = "observations";
const GOALS: &str = "goals";
const SMORE_EPSILON: f64 = 1e-6;

/// Names and lengths, in the order of a flat row.
pub type Entries = Vec<(String, usize)>;

/// An entry's name, and a way to read its lists by their names.
pub(super) type Part<'a> = (&'a str, Box<dyn Fn(&str) -> Option<Vec<f64>> + 'a>);

pub(super) fn pickled_list(owner: &Value, name: &str) -> Option<Vec<f64>> {
    match owner.get(name)? {
        Value::List(items) => items.iter().map(Value::as_f64).collect(),
        other => other.as_array()?.to_f64().ok(),
    }
}

pub(super) fn parts_of_pickle(dictionary: &Value) -> Vec<Part<'_>> {
    let part = |(key, entry)| -> Part<'_> { (key, Box::new(move |name: &str| pickled_list(entry, name))) };
    dictionary.entries().into_iter().filter(|(_, entry)| entry.get("mean").is_some()).map(part).collect()
}

pub(super) fn parts_of_json<'a>(object: &'a serde_json::Value) -> Vec<Part<'a>> {
    let part = |(key, entry): (&'a String, &'a serde_json::Value)| -> Part<'a> {
        (key, Box::new(move |name: &str| entry[name].as_array()?.iter().map(|item| item.as_f64()).collect()))
    };
    object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, entry)| entry.get("mean").is_some())
        .map(part)
        .collect()
}

impl Normalizer {
    /// `None` for SMORe's goal statistics alone, which it does not apply.
    pub(super) fn keyed(parts: &[Part], epsilon: f64, clip: f64) -> Result<Option<Self>> {
        let (mut means, mut deviations, mut entries) = (Vec::new(), Vec::new(), Entries::new());
        for (key, list) in parts {
            let floor = if [OBSERVATIONS, GOALS].contains(key) { SMORE_EPSILON } else { 0.0 };
            let deviation: Option<Vec<f64>> = match list("var") {
                Some(variances) => {
                    Some(variances.iter().map(|variance| (variance + epsilon).sqrt()).collect())
                }
                None => list("std").map(|stds| stds.iter().map(|std| std + floor).collect()),
            };
            let Some((mean, deviation)) = list("mean").zip(deviation).filter(|(a, b)| a.len() == b.len())
            else {
                return Err(refusal!(
                    "the statistics of '{key:.40}' need a 'mean' and a 'var' or 'std' of the same length"
                ));
            };
            entries.push(((*key).into(), mean.len()));
            means.extend(mean);
            deviations.extend(deviation);
        }
        let is_applied = !matches!(&entries[..], [(key, _)] if key == GOALS);
        Ok(is_applied.then_some(Self::checked(means, deviations, clip)?.with_entries(entries)?))
    }

    pub fn with_entries(self, entries: Entries) -> Result<Self> {
        let len = entries.iter().fold(0usize, |sum, (_, len)| sum.saturating_add(*len));
        if !entries.is_empty() && len != self.mean.len() {
            return Err(refusal!("the statistics do not have the length of their entries"));
        }
        Ok(Self { entries, ..self })
    }

    pub(super) fn entry(&self, key: &str) -> Option<std::ops::Range<usize>> {
        let position = self.entries.iter().position(|(other, _)| other == key)?;
        let start: usize = self.entries[..position].iter().map(|(_, len)| len).sum();
        Some(start..start + self.entries[position].1)
    }

    /// Empty unless these are SMORe's statistics, in whose units it reports a distance.
    pub fn goal_deviations(&self) -> Vec<f64> {
        self.entry(GOALS).map(|goals| self.deviation[goals].to_vec()).unwrap_or_default()
    }

    /// The statistics of a policy's input, which is made of `wanted`. Its `entries` are those of them that
    /// are to be left as they are, as `norm_obs_keys` allows; those that are normalised have an empty name.
    pub fn for_input(&self, wanted: &[(String, usize)]) -> Result<Self> {
        let mut input =
            Self { mean: Vec::new(), deviation: Vec::new(), clip: self.clip, entries: Vec::new() };
        for (key, len) in wanted {
            let other_name = match key.as_str() {
                OBSERVATION => OBSERVATIONS,
                ACHIEVED | DESIRED => GOALS,
                other => other,
            };
            let own = self.entry(key).or_else(|| self.entry(other_name));
            match own.clone() {
                Some(own) if own.len() != *len => {
                    return Err(refusal!(
                        "the statistics of '{key}' are for {}, but the policy takes {len}",
                        counted(own.len(), "number")
                    ));
                }
                Some(own) => {
                    input.mean.extend(&self.mean[own.clone()]);
                    input.deviation.extend(&self.deviation[own]);
                }
                None => {
                    input.mean.resize(input.mean.len() + len, 0.0);
                    input.deviation.resize(input.mean.len(), 1.0);
                }
            }
            input.entries.push((if own.is_some() { String::new() } else { key.clone() }, *len));
        }
        if input.entries.iter().all(|(key, _)| !key.is_empty()) {
            let keys: Vec<_> = self.entries.iter().map(|(key, _)| key.as_str()).collect();
            return Err(refusal!(
                "the statistics are for {:.200}, which the policy does not take",
                keys.join(", ")
            ));
        }
        Ok(input)
    }

    /// The places of an input that must not even be clipped; see [`Self::for_input`].
    pub fn exempt(&self) -> Vec<usize> {
        let flags = self.entries.iter().flat_map(|(key, len)| std::iter::repeat_n(!key.is_empty(), *len));
        flags.enumerate().filter(|(_, is_exempt)| *is_exempt).map(|(place, _)| place).collect()
    }
}
