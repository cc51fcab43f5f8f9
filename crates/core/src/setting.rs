//! Settings that travel as names and text. Whatever reads them through a [`Form`] thereby describes them, so
//! one control shows those of any importer, environment or view.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::choice::Choice;
use crate::problem::Problem;
use crate::question::Question;
use crate::text::{brief, letters_and_digits};

/// What the user has set, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SettingValues(pub Vec<(String, String)>);

impl SettingValues {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    /// `None` takes the answer back. The names stay in order, so that equal answers compare equal.
    pub fn set(&mut self, name: &str, value: Option<String>) {
        self.0.retain(|(other, _)| other != name);
        let place = self.0.partition_point(|(other, _)| other.as_str() < name);
        if let Some(value) = value {
            self.0.insert(place, (name.into(), value));
        }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.set(name, Some(value.to_string()));
        self
    }

    /// These answers, and those of `others` that they lack.
    pub fn or(&self, others: &Self) -> Self {
        self.0.iter().fold(others.clone(), |all, (name, value)| all.with(name, value))
    }
}

/// A setting as it is shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub name: String,
    pub label: String,
    /// Values and their labels. Without any, the value is typed.
    pub choices: Vec<(String, String)>,
    /// Absent while the user has yet to say.
    pub value: Option<String>,
    /// What holds without an answer.
    pub default: Option<String>,
    /// Why the default is what it is, or what to type.
    pub reason: String,
    /// What an empty field means, in a word or two.
    pub blank: String,
}

impl Setting {
    pub fn is_changed(&self) -> bool {
        self.value != self.default
    }
}

/// Reads settings from answers, and lists those that it was asked for.
///
/// A bad answer reads as the default and is kept in [`Self::problem`], so that every setting is still listed
/// and can be put right. Call [`Self::check`] before using the values.
pub struct Form<'a> {
    answers: &'a SettingValues,
    pub settings: Vec<Setting>,
    pub problem: Option<Problem>,
    pub questions: Vec<Question>,
}

impl<'a> Form<'a> {
    pub fn new(answers: &'a SettingValues) -> Self {
        Self { answers, settings: Vec::new(), problem: None, questions: Vec::new() }
    }

    pub fn check(&self) -> Result<(), Problem> {
        self.problem.clone().map_or(Ok(()), Err)
    }

    /// Refuses the answer to the setting that was read last.
    pub fn refuse(&mut self, expected: &str) {
        if let (None, Some(Setting { name, value, .. })) = (&self.problem, self.settings.last()) {
            let value = value.as_deref().unwrap_or_default();
            self.problem = Some(format!("'{name}' must be {expected}, not '{value:.60}'").into());
        }
    }

    /// Explains the setting that was read last.
    pub fn because(&mut self, reason: &str) {
        self.settings.last_mut().into_iter().for_each(|setting| setting.reason = reason.into());
    }

    /// Makes a question of the setting that was read last, unless it is answered. Its default then only stands in,
    /// so that the policy can be described and kept, and is offered first.
    pub fn question(&mut self, text: &str) -> Option<&mut Question> {
        let setting = self.settings.last_mut().filter(|setting| self.answers.get(&setting.name).is_none())?;
        let (likeliest, mut choices) = (setting.default.take(), setting.choices.clone());
        setting.value = None;
        choices.sort_by_key(|(value, _)| Some(value) != likeliest.as_ref());
        if choices.is_empty() {
            choices.extend(likeliest.map(|value| (value.clone(), value)));
        }
        self.questions.push(Question { choices, ..Question::new(&setting.name, text) });
        self.questions.last_mut()
    }

    pub fn is_answered(&self, name: &str) -> bool {
        self.answers.get(name).is_some()
    }

    /// Says what it means to leave the last setting empty.
    pub fn if_blank(&mut self, meaning: &str) {
        self.settings.last_mut().into_iter().for_each(|setting| setting.blank = meaning.into());
    }

    /// SettingValues that no setting has read.
    pub fn unread(&self) -> Option<&'a str> {
        let names = self.answers.0.iter().map(|(name, _)| name.as_str());
        { names }.find(|name| self.settings.iter().all(|setting| setting.name != *name))
    }

    pub fn text(&mut self, name: &str, label: &str, default: Option<&str>) -> Option<String> {
        let value = self.answers.get(name).map(str::trim).or(default).map(str::to_owned);
        self.settings.push(Setting {
            name: name.into(),
            label: label.into(),
            value: value.clone(),
            default: default.map(Into::into),
            ..Setting::default()
        });
        value
    }

    /// Records how an answer was understood, so that one value has one spelling.
    fn settle(&mut self, value: Option<String>, expected: &str) -> Option<String> {
        if value.is_none() {
            self.refuse(expected);
        }
        let setting = self.settings.last_mut()?;
        setting.value = value.clone().or(setting.value.take());
        value.or(setting.default.clone())
    }

    /// One of `choices`, which are pairs of a value and its label.
    pub fn among(
        &mut self,
        name: &str,
        label: &str,
        choices: Vec<(String, String)>,
        default: Option<&str>,
    ) -> Option<String> {
        let wanted = self.text(name, label, default);
        let names: Vec<_> = choices.iter().map(|(value, _)| value.clone()).collect();
        self.settings.last_mut()?.choices = choices;
        let wanted = wanted?;
        let alike = || names.iter().find(|name| letters_and_digits(name) == letters_and_digits(&wanted));
        let found = names.iter().find(|name| **name == wanted).or_else(alike);
        self.settle(found.cloned(), &format!("one of {}", names.join(", ")))
    }

    /// Without a default, the user must be asked.
    pub fn ask<T: Choice>(&mut self, name: &str, label: &str, default: Option<T>) -> Option<T> {
        T::parse(&self.among(name, label, choices::<T>(), default.map(T::name))?).ok()
    }

    pub fn choice<T: Choice>(&mut self, name: &str, label: &str, default: T) -> T {
        self.ask(name, label, Some(default)).unwrap_or(default)
    }

    pub fn flag(&mut self, name: &str, label: &str, default: bool) -> bool {
        let choices = vec![("true".into(), "Yes".into()), ("false".into(), "No".into())];
        self.among(name, label, choices, Some(&default.to_string())).is_some_and(|value| value == "true")
    }

    fn numeric(
        &mut self,
        (name, label): (&str, &str),
        default: Option<f64>,
        range: RangeInclusive<f64>,
        is_whole: bool,
    ) -> Option<f64> {
        let text = self.text(name, label, default.map(|number| number.to_string()).as_deref())?;
        let fits = |number: &f64| range.contains(number) && (!is_whole || number.fract() == 0.0);
        let number = text.replace('−', "-").parse().ok().filter(fits);
        let kind = if is_whole { "a whole number" } else { "a number" };
        let expected = format!("{kind} from {} to {}", brief(*range.start()), brief(*range.end()));
        self.settle(number.map(|number| number.to_string()), &expected)?.parse().ok()
    }

    pub fn optional_number(&mut self, name: &str, label: &str, range: RangeInclusive<f64>) -> Option<f64> {
        self.numeric((name, label), None, range, false)
    }

    pub fn number(&mut self, name: &str, label: &str, default: f64, range: RangeInclusive<f64>) -> f64 {
        self.numeric((name, label), Some(default), range, false).unwrap_or(default)
    }

    pub fn optional_count(&mut self, name: &str, label: &str, range: RangeInclusive<u32>) -> Option<u32> {
        let range = f64::from(*range.start())..=f64::from(*range.end());
        self.numeric((name, label), None, range, true).map(|number| number as u32)
    }

    pub fn count(&mut self, name: &str, label: &str, default: u32, range: RangeInclusive<u32>) -> u32 {
        let range = f64::from(*range.start())..=f64::from(*range.end());
        self.numeric((name, label), Some(default.into()), range, true).map_or(default, |number| number as u32)
    }
}

pub fn choices<T: Choice>() -> Vec<(String, String)> {
    T::ALL.iter().map(|value| (value.name().into(), value.label().into())).collect()
}

/// Declares an option: a flag of the command line, and an option of the page API.
pub struct Flag {
    pub name: &'static str,
    pub value_name: &'static str,
    pub help: &'static str,
    pub kind: FlagKind,
}

/// What a front end must know of a value to take it in its own way.
#[derive(Clone, Copy)]
pub enum FlagKind {
    Text,
    /// A truth value, which a flag gives by being there.
    Switch,
    Truth,
    Count,
    Names,
    OneOf(fn() -> Vec<(String, String)>),
    File,
}

impl Flag {
    pub const fn new(name: &'static str, value_name: &'static str, help: &'static str) -> Self {
        Self { name, value_name, help, kind: FlagKind::Text }
    }

    pub const fn of(self, kind: FlagKind) -> Self {
        Self { kind, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::Scaling;

    #[test]
    fn a_bad_answer_is_named_and_every_setting_is_still_listed() {
        let answers =
            SettingValues::default().with("size", "2.5").with("scaling", "RESCALE").with("other", 1);
        let mut form = Form::new(&answers);
        assert_eq!(form.count("size", "Size", 7, 1..=9), 7);
        assert_eq!(form.choice("scaling", "Scaling", Scaling::Clip), Scaling::Rescale);
        assert_eq!(form.check(), Err("'size' must be a whole number from 1 to 9, not '2.5'".into()));
        assert_eq!(form.settings[1].value.as_deref(), Some("rescale"));
        assert_eq!(form.unread(), Some("other"));
    }
}
