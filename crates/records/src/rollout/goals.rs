//! Finds a rollout's goals and successes by the names of its keys, and reads them for one episode.

use episcope_core::episode::Channel;
use episcope_core::goal::reported_success;
use episcope_core::rollout::{KeyInfo, Meaning};
use episcope_core::scoring::Scoring;
use episcope_core::text::letters_and_digits;

use super::episodes::Span;
use super::lane::{Held, Lane, field};
use super::{Rollout, components};
use crate::error::{Result, unclear};
use crate::limits::{self, Budget};
use crate::notes::quoted;
use crate::tensor::{self, Matrix};

/// An export keeps the goal statistics under this key, without those of the observations.
pub(crate) const APPLIED_GOAL_STD: &str = "applied_goal_std";

#[derive(Default)]
pub(super) struct GoalKeys {
    pub achieved: Option<String>,
    /// Holds the achieved goal after each step, where `achieved` lacks the last.
    next_achieved: Option<String>,
    pub desired: Option<String>,
    is_success: Option<String>,
    score_success: Option<String>,
    pub achieved_len: Option<usize>,
    /// Whether one desired goal serves the whole file.
    pub is_fixed: bool,
    /// As SMORe divides by them.
    pub deviations: Vec<f64>,
    /// As the file has them.
    pub stds: Vec<f64>,
}

/// One episode. The goals have a row for each state; the last is missing if the file lacks it.
pub(crate) struct Pursuit {
    pub achieved: Option<Matrix>,
    /// May have just one row.
    pub desired: Option<Matrix>,
    /// Empty if the file does not say.
    pub successes: Vec<Option<bool>>,
}

impl GoalKeys {
    pub fn find(keys: &[KeyInfo], lane: &Lane, budget: &Budget) -> Self {
        let named = |is_next: bool, names: &[&str]| {
            let fits = |key: &&KeyInfo| {
                let (whole, last) =
                    (letters_and_digits(&key.key), key.key.rsplit('/').next().unwrap_or_default());
                let last = letters_and_digits(last);
                let last = last.strip_prefix("next").unwrap_or(&last);
                whole.starts_with("next") == is_next
                    && names.iter().any(|name| [last, last.trim_end_matches('s')].contains(name))
            };
            keys.iter().find(fits).map(|key| key.key.clone())
        };
        let achieved = named(false, &["achievedgoal", "ag"]);
        let achieved_len =
            achieved.as_ref().and_then(|key| lane.get(key).ok()?).map(|value| components(&value));
        let achieved_len = achieved_len.filter(|len| (1..=limits::CHANNELS).contains(len));
        let desired = named(false, &["desiredgoal"])
            .or_else(|| named(false, &["goal", "g"]).filter(|_| achieved.is_some()));
        let whole = |key: &str| {
            field(&lane.fields, key)
                .filter(|value| tensor::shape(value).map(|shape| tensor::count(&shape)) == achieved_len)
        };
        // SMORe normalises only if it also has statistics of the observations.
        let has_statistics =
            ["obs_std", "observations/std"].iter().any(|key| field(&lane.fields, key).is_some());
        let stds = ["goal_std", "goals/std"]
            .into_iter()
            .find_map(whole)
            .filter(|_| has_statistics)
            .or_else(|| whole(APPLIED_GOAL_STD));
        let stds = stds.and_then(|value| tensor::numbers(value, budget).ok()).unwrap_or_default();
        let per_step = |key: &String| {
            lane.get(key)
                .ok()
                .flatten()
                .is_some_and(|value| components(&value) == 1 && tensor::len(&value) >= Some(lane.rows))
        };
        let score_success = keys.iter().map(|key| key.key.clone()).find(|key| key.ends_with("score/success"));
        Self {
            next_achieved: named(true, &["achievedgoal"]),
            is_fixed: desired.as_deref().and_then(whole).is_some(),
            is_success: named(false, &["issuccess", "infoissuccess"])
                .or_else(|| named(false, &["success"]))
                .filter(per_step),
            score_success: score_success.filter(per_step),
            deviations: stds.iter().map(|std| std + 1e-6).collect(),
            achieved: achieved.filter(|_| achieved_len.is_some()),
            stds,
            achieved_len,
            desired,
        }
    }

    /// Says what the goal metrics take from keys that have no other meaning.
    pub fn explain(&self, keys: &mut [KeyInfo]) {
        let roles = [
            (&self.achieved, "achieved goal"),
            (&self.next_achieved, "next achieved goal"),
            (&self.desired, "desired goal"),
            (&self.is_success, "success"),
            (&self.score_success, "success"),
        ];
        for key in keys.iter_mut().filter(|key| key.meaning.value == Meaning::Other) {
            if let Some((_, role)) = roles.iter().find(|(name, _)| name.as_ref() == Some(&key.key)) {
                key.meaning.reason = format!("the metrics read it as the {role}");
            }
        }
    }

    pub fn reports_success(&self) -> bool {
        self.is_success.is_some() || self.score_success.is_some()
    }
}

/// The rows of a key that belong to an episode.
fn series(key: &str, (span, lane): (&Span, &Lane), held: &Held, budget: &Budget) -> Result<Option<Matrix>> {
    let Some((rows, value)) = lane.get(key)?.and_then(|value| Some((span.rows_in(&value, lane)?, value)))
    else {
        return Ok(None);
    };
    lane.picked((key, &value), &rows, held, budget).map(Some)
}

impl Rollout {
    pub(crate) fn pursuit(&self, episode: usize, scoring: &Scoring) -> Result<Pursuit> {
        let (place, keys, budget) = (self.span(episode)?, &self.goal_keys, &self.budget());
        let steps = place.0.rows.len();
        let read = |key: &Option<String>| {
            key.as_ref().map_or(Ok(None), |key| series(key, place, &self.held, budget))
        };
        let mut achieved = match scoring.goal_indices.is_empty() {
            true => read(&keys.achieved)?,
            false => Some(picked(&self.own_observation(episode)?, &scoring.goal_indices)?),
        };
        if let Some((achieved, next)) = achieved.as_mut().zip(read(&keys.next_achieved)?)
            && scoring.goal_indices.is_empty()
            && (achieved.rows(), next.width) == (steps, achieved.width)
        {
            achieved.values.extend(next.row(steps - 1));
        }
        let desired = match (&keys.desired, &achieved) {
            _ if !scoring.goal.is_empty() => {
                Some(Matrix { width: scoring.goal.len(), values: scoring.goal.clone() })
            }
            (Some(key), Some(achieved)) => Some(desired(key, achieved.width, place, &self.held, budget)?),
            _ => None,
        };
        // A list with one entry more starts with the verdict on the reset.
        let verdict = |flags: &Option<Matrix>, step: usize| {
            flags.as_ref().map(|flags| flags.at(step + flags.rows() - steps, 0))
        };
        let (flags, scores) = (read(&keys.is_success)?, read(&keys.score_success)?);
        let reported = if keys.reports_success() { steps } else { 0 };
        let successes =
            (0..reported).map(|step| reported_success(verdict(&flags, step), verdict(&scores, step)));
        Ok(Pursuit { achieved, desired, successes: successes.collect() })
    }

    /// Without the goals, which a dictionary observation has beside it.
    pub(super) fn own_observation(&self, episode: usize) -> Result<Vec<Channel>> {
        let mut channels =
            self.channels(episode, episcope_core::rollout::Meaning::Observation, limits::CHANNELS)?;
        let goals = [&self.goal_keys.achieved, &self.goal_keys.desired];
        channels.retain(|channel| {
            !goals.iter().copied().flatten().any(|key| channel.name.split('[').next() == Some(key))
        });
        Ok(channels)
    }
}

fn picked(channels: &[Channel], indices: &[usize]) -> Result<Matrix> {
    let Some(chosen) = indices.iter().map(|&index| channels.get(index)).collect::<Option<Vec<_>>>() else {
        return unclear("an episode's observation lacks the goal's indices");
    };
    let rows = chosen.iter().map(|channel| channel.values.len()).min().unwrap_or(0);
    let values = (0..rows).flat_map(|row| chosen.iter().map(move |channel| channel.values[row])).collect();
    Ok(Matrix { width: indices.len(), values })
}

/// A goal may be stored once, for each episode, or for each step.
fn desired(
    key: &str,
    width: usize,
    (span, lane): (&Span, &Lane),
    held: &Held,
    budget: &Budget,
) -> Result<Matrix> {
    let is_one = |value: &episcope_containers::Value| {
        tensor::shape(value).is_some_and(|shape| tensor::count(&shape) == width)
    };
    let own = lane.get(key)?;
    let found = match (
        field(&lane.fields, key).filter(|value| is_one(value)).or(own.as_ref().filter(|value| is_one(value))),
        &own,
    ) {
        (Some(only), _) => Some(Matrix { width, values: tensor::numbers(only, budget)? }),
        (None, Some(value)) if tensor::len(value) == Some(lane.episodes) && lane.episodes != lane.rows => {
            Some(tensor::rows(value, span.ordinal, 1, budget)?)
        }
        _ => series(key, (span, lane), held, budget)?,
    };
    match found.filter(|goals| goals.width == width) {
        Some(goals) => Ok(goals),
        None => unclear(format!("{} has no goal of length {width} for each episode or step", quoted(key))),
    }
}
