//! The options of the page API, which have the names of the command line's flags.

use episcope_core::choice::Choice;
use episcope_core::policy::{POLICY_FLAGS, PolicyOptions};
use episcope_core::request::{Actions, DEFAULT_EPISODES, RunSettings};
use episcope_core::scoring::SCORING_FLAGS;
use episcope_core::setting::{Flag, SettingValues};
use episcope_core::text::{letters_and_digits, sentence};
use episcope_envs::maze::Map;
use js_sys::{Array, Object, Reflect};
use wasm_bindgen::prelude::*;

use crate::files::{Dropped, field};

const NAMES: &[&str] = &[
    "env",
    "maze",
    "episodes",
    "seed",
    "stochastic",
    "deterministic",
    "horizon",
    "backend",
    "workers",
    "head",
    "outputs",
    "scaling",
    "spread",
    "vecnormalize",
    "normalize",
    "runtime",
];

pub struct Options(JsValue);

impl Options {
    /// Takes the options of a run, and some more.
    pub fn new(object: JsValue, more_names: &[&str]) -> Result<Self, String> {
        let flags: Vec<_> = POLICY_FLAGS.iter().chain(SCORING_FLAGS).map(|flag| flag.name).collect();
        Self::among(object, &[NAMES, &flags[..], more_names].concat())
    }

    /// A misspelt option is refused, because ignoring it would give a wrong result in silence.
    pub fn among(object: JsValue, known: &[&str]) -> Result<Self, String> {
        if object.is_undefined() || object.is_null() {
            return Ok(Self(Object::new().into()));
        }
        let keys = Object::keys(object.dyn_ref::<Object>().ok_or("The options must be an object.")?);

        let named = Object::new();
        for key in keys.iter().filter_map(|key| key.as_string()) {
            // `max-seeds` may be written `maxSeeds` or `max_seeds`.
            let name = known.iter().find(|name| letters_and_digits(name) == letters_and_digits(&key));
            let name =
                name.ok_or_else(|| format!("There is no option '{key}'. Choose from {}.", known.join(", ")))?;
            Reflect::set(&named, &(*name).into(), &field(&object, &key)).ok();
        }
        Ok(Self(named.into()))
    }

    /// `None` if the option is absent or null.
    fn read<T>(
        &self,
        name: &str,
        expected: &str,
        convert: impl Fn(JsValue) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let value = Some(field(&self.0, name)).filter(|value| !value.is_undefined() && !value.is_null());
        value
            .map(|value| convert(value).ok_or_else(|| format!("The option '{name}' must be {expected}.")))
            .transpose()
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, String> {
        self.read(name, "true or false", |value| value.as_bool())
    }

    pub fn count(&self, name: &str) -> Result<Option<f64>, String> {
        self.read(name, "a whole number, not below 0", |value| {
            value.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0)
        })
    }

    pub fn names(&self, name: &str) -> Result<Option<Vec<String>>, String> {
        self.read(name, "a list of names", |value| match value.as_string() {
            Some(text) => Some(text.split(',').map(|name| name.trim().to_owned()).collect()),
            None => value.dyn_into::<Array>().ok()?.iter().map(|item| item.as_string()).collect(),
        })
    }

    fn choice<T: Choice>(&self, name: &str) -> Result<Option<T>, String> {
        let text = self.read(name, "text", |value| value.as_string())?;
        text.map(|text| T::parse(&text).map_err(|error| format!("The option '{name}': {error}."))).transpose()
    }

    /// What is left out takes its default, as on the command line.
    pub fn settings(&self) -> Result<RunSettings, String> {
        let (stochastic, deterministic) = (self.flag("stochastic")?, self.flag("deterministic")?);
        if stochastic.is_some() && stochastic == deterministic {
            return Err("The options 'stochastic' and 'deterministic' contradict each other.".into());
        }
        let mut ids = self.names("env")?.unwrap_or_default();
        if let Some(text) = self.read("maze", "text", |value| value.as_string())? {
            ids.push(Map::parse(&text).map_err(|why| sentence(&why.to_string()))?.id());
        }
        let settings = RunSettings {
            env: ids.iter().map(|id| episcope_envs::requested(id)).collect::<Result<_, _>>()?,
            episodes: self.count("episodes")?.map_or(DEFAULT_EPISODES, |count| count as u32),
            seed: self.count("seed")?.unwrap_or(0.0) as u64,
            actions: Actions::of(stochastic.or(deterministic.map(|deterministic| !deterministic))),
            horizon: self.count("horizon")?.map(|count| count as u32),
            backend: self.choice("backend")?.unwrap_or_default(),
            scoring: self.scoring(),
        };
        Ok(settings.validate().map(|()| settings)?)
    }

    pub fn scoring(&self) -> SettingValues {
        let mut answers = SettingValues::default();
        self.answer(SCORING_FLAGS, &mut answers);
        answers
    }

    pub fn workers(&self) -> Result<Option<usize>, String> {
        let in_range = |count: &f64| count.fract() == 0.0 && (1.0..=64.0).contains(count);
        self.read("workers", "from 1 to 64", |value| {
            value.as_f64().filter(in_range).map(|count| count as usize)
        })
    }

    /// A correction that is left out stays as it is; null takes it back.
    pub fn correct(&self, options: &mut PolicyOptions) -> Result<(), String> {
        fn set<T>(
            all: &Options,
            name: &str,
            option: &mut Option<T>,
            read: fn(&Options, &str) -> Result<Option<T>, String>,
        ) -> Result<(), String> {
            if !field(&all.0, name).is_undefined() {
                *option = read(all, name)?;
            }
            Ok(())
        }
        set(self, "head", &mut options.head, Self::choice)?;
        set(self, "outputs", &mut options.outputs, Self::names)?;
        set(self, "scaling", &mut options.scaling, Self::choice)?;
        set(self, "spread", &mut options.spread, Self::choice)?;
        set(self, "normalize", &mut options.normalize, Self::flag)?;
        set(self, "runtime", &mut options.runtime, Self::choice)?;
        self.answer(POLICY_FLAGS, &mut options.answers);
        Ok(())
    }

    /// Numbers, truth values and lists become the text that the flag would take.
    pub fn answer(&self, flags: &[Flag], answers: &mut SettingValues) {
        self.given(flags).into_iter().for_each(|(name, value)| answers.set(name, value));
    }

    /// The options that are present, with `None` for null.
    pub fn given(&self, flags: &[Flag]) -> Vec<(&'static str, Option<String>)> {
        let present = flags.iter().map(|flag| (flag.name, field(&self.0, flag.name)));
        let text = |value: JsValue| (!value.is_null()).then(|| Array::of1(&value).join("").into());
        present.filter(|(_, value)| !value.is_undefined()).map(|(name, value)| (name, text(value))).collect()
    }

    pub fn statistics(&self, opened: impl Fn(&str) -> Option<Dropped>) -> Result<Option<Dropped>, String> {
        self.read("vecnormalize", "a File, or the name of a statistics file that has been opened", |value| {
            match value.as_string() {
                Some(path) => opened(&path),
                None => value.dyn_into::<web_sys::File>().ok().map(Dropped::from),
            }
        })
    }

    /// A bare number is a row of one.
    pub fn rows(&self, name: &str) -> Result<Vec<Vec<f32>>, String> {
        Ok(self.exact_rows(name)?.iter().map(|row| row.iter().map(|&value| value as f32).collect()).collect())
    }

    pub fn exact_rows(&self, name: &str) -> Result<Vec<Vec<f64>>, String> {
        let row = |row: JsValue| {
            let items = if row.is_object() { Array::from(&row) } else { Array::of1(&row) };
            items.iter().map(|value| value.as_f64()).collect()
        };
        let rows = self.read(name, "a list of lists of numbers", |value| {
            value.dyn_into::<Array>().ok()?.iter().map(row).collect()
        })?;
        Ok(rows.unwrap_or_default())
    }
}
