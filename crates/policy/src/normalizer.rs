//! Observation statistics, frozen as they were saved.

pub mod evidence;
mod keyed;

use episcope_containers::blob::Blob;
use episcope_containers::sniff::{Kind, sniff};
use episcope_containers::{Value, json, numpy, pickle, torch};

use self::evidence::{Moment, Rows};
pub use self::keyed::Entries;
use crate::{Result, refusal};

const LARGEST_JSON_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Normalizer {
    pub mean: Vec<f64>,
    pub deviation: Vec<f64>,
    pub clip: f64,
    /// Empty unless the statistics are kept by key.
    pub entries: Entries,
}

impl Normalizer {
    /// Reads a pickled `VecNormalize` or running mean, or `mean` with `var` or `std` in JSON, `.npz` or a torch file. A
    /// `VecNormalize` that scaled only rewards gives `None`.
    pub fn read(file: &Blob) -> Result<(Option<Self>, Moment)> {
        match sniff(file)? {
            kind @ (Kind::VecNormalize | Kind::Pickle | Kind::Npz | Kind::TorchSave) => {
                let saved = match kind {
                    Kind::Npz => numpy::load_npz(file)?,
                    Kind::TorchSave => torch::load(file)?,
                    _ => pickle::load(file)?,
                };
                let running = saved.get("obs_rms").unwrap_or(&saved);
                let counts =
                    std::iter::once(running).chain(running.entries().into_iter().map(|(_, own)| own));
                let moment = Moment {
                    raw: saved.get("old_obs").map(Rows::all).unwrap_or_default(),
                    count: { counts }.find_map(|own| own.get("count")?.as_f64()),
                };
                Ok((Self::from_pickle(&saved, running)?, moment))
            }
            Kind::Text => Ok((Self::from_json(file)?, Moment::default())),
            Kind::Npy => Err(refusal!("'mean' and 'var' must be in one file, as np.savez writes it")),
            _ => Err(refusal!("this is neither a pickled VecNormalize nor JSON with 'mean' and 'var'")),
        }
    }

    fn from_pickle(saved: &Value, running: &Value) -> Result<Option<Self>> {
        if saved.get("norm_obs").and_then(Value::as_bool) == Some(false) {
            return Ok(None);
        }
        // The second names are Tianshou's.
        let number = |keys: [&str; 2]| {
            [saved, running].into_iter().find_map(|own| keys.iter().find_map(|key| own.get(key)))
        };
        let epsilon = number(["epsilon", "eps"]).and_then(Value::as_f64).unwrap_or(1e-8);
        let clip = number(["clip_obs", "clip_max"]).map(|limit| limit.as_f64().unwrap_or(f64::INFINITY));
        let parts = keyed::parts_of_pickle(running);
        if !parts.is_empty() {
            return Self::keyed(&parts, epsilon, clip.unwrap_or(f64::INFINITY));
        }
        let list = |key: &str| {
            let mut names = ["", "obs_", "state_"].into_iter().map(|prefix| format!("{prefix}{key}"));
            names.find_map(|name| keyed::pickled_list(running, &name))
        };
        let variances =
            list("var").map(|all| all.iter().map(|variance| (variance + epsilon).sqrt()).collect());
        let Some((mean, deviation)) = list("mean").zip(variances.or_else(|| list("std"))) else {
            return Err(refusal!("this file holds no VecNormalize, and no 'mean' with a 'var' or 'std'"));
        };
        // Gymnasium's wrapper does not clip; Stable-Baselines3's keeps its limit apart from the running mean.
        let is_sb3s = running.class_name().is_some_and(|class| class.starts_with("stable_baselines"));
        Self::checked(mean, deviation, clip.unwrap_or(if is_sb3s { 10.0 } else { f64::INFINITY })).map(Some)
    }

    fn from_json(file: &Blob) -> Result<Option<Self>> {
        if file.len() > LARGEST_JSON_BYTES {
            return Err(refusal!("a statistics file may have at most 16 MiB"));
        }
        let document = json::parse(&crate::text::decode(&file.to_vec()?))?;
        let field = |names: &[&str]| {
            let objects = [&document["obs_rms"], &document].into_iter().filter_map(|value| value.as_object());
            objects
                .flatten()
                .find(|(key, _)| names.contains(&key.to_lowercase().as_str()))
                .map(|(_, value)| value)
        };
        let list = |names: &[&str]| {
            let numbers = |value: &serde_json::Value| {
                let all: Option<Vec<f64>> =
                    value.as_array().and_then(|list| list.iter().map(|item| item.as_f64()).collect());
                all.ok_or_else(|| refusal!("'{}' is not a list of finite numbers", names[0]))
            };
            field(names).map(numbers).transpose()
        };
        let number = |names: &[&str], default: f64| match field(names) {
            Some(value) if !value.is_null() => {
                value.as_f64().ok_or_else(|| refusal!("'{}' is not a number", names[0]))
            }
            _ => Ok(default),
        };
        let (epsilon, clip) = (number(&["epsilon"], 1e-8)?, number(&["clip_obs", "clip"], f64::INFINITY)?);
        let Some(mean) = list(&["mean", "obs_mean"])? else {
            let parts = keyed::parts_of_json(document.get("obs_rms").unwrap_or(&document));
            return if parts.is_empty() {
                Err(refusal!("the statistics have no 'mean'"))
            } else {
                Self::keyed(&parts, epsilon, clip)
            };
        };
        let deviation = match list(&["var", "obs_var", "variance"])? {
            Some(variances) => variances.iter().map(|variance| (variance + epsilon).sqrt()).collect(),
            None => list(&["std", "obs_std"])?
                .ok_or_else(|| refusal!("the statistics have neither 'var' nor 'std'"))?,
        };
        Self::checked(mean, deviation, clip).map(Some)
    }

    pub fn checked(mean: Vec<f64>, deviation: Vec<f64>, clip: f64) -> Result<Self> {
        if mean.len() != deviation.len() {
            return Err(refusal!(
                "the statistics have {} means but {} variances",
                mean.len(),
                deviation.len()
            ));
        }
        let is_positive = |value: &f64| *value > 0.0;
        if !mean.iter().chain(&deviation).all(|value| value.is_finite())
            || !deviation.iter().chain([&clip]).all(is_positive)
        {
            return Err(refusal!(
                "the statistics hold NaN, or a variance or clip limit that is not positive"
            ));
        }
        Ok(Self { mean, deviation, clip, entries: Vec::new() })
    }

    /// Normalises whole rows in place, in double precision as Stable-Baselines3 does.
    #[inline]
    pub fn apply(&self, rows: &mut [f32]) {
        for row in rows.chunks_exact_mut(self.mean.len()) {
            for (value, (mean, deviation)) in row.iter_mut().zip(self.mean.iter().zip(&self.deviation)) {
                *value = ((f64::from(*value) - mean) / deviation).clamp(-self.clip, self.clip) as f32;
            }
        }
    }
}
