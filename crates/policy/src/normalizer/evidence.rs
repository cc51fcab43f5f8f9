//! What the last observations of training show: whether they were normalised, and by which statistics.
//!
//! Stable-Baselines3 saves the observation that the policy saw last, and an original one:
//!
//! | Algorithm | With `VecNormalize` the original is | Without, it is |
//! |---|---|---|
//! | Off-policy | the last one, raw | the one before the last |
//! | On-policy | the first of training, raw | absent |
//! | ARS | the first, which is also the last that it notes | absent |

use episcope_containers::{Element, Value};
use episcope_core::goal::OBSERVATION;

use super::Normalizer;

/// One entry of an observation, with a row for each environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows {
    key: String,
    width: usize,
    element: Element,
    values: Vec<f64>,
}

impl Rows {
    /// From an array, or a dictionary of them.
    pub fn all(value: &Value) -> Vec<Self> {
        let one = |(key, value): (&str, &Value)| {
            let (array, key) = (value.as_array()?, key.into());
            let values = array.to_f64().ok()?;
            let width = values.len().checked_div(*array.shape().first()?).filter(|width| *width > 0)?;
            Some(Self { key, width, element: array.element(), values })
        };
        one((OBSERVATION, value))
            .map_or_else(|| value.entries().into_iter().filter_map(one).collect(), |one| vec![one])
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks_exact(self.width)
    }

    /// Each row beside the other's, which is cut to its newest frame if it is a stack.
    fn beside<'a>(&'a self, seen: &'a Self) -> impl Iterator<Item = (&'a [f64], &'a [f64])> {
        self.rows()
            .zip(seen.rows())
            .filter_map(|(raw, seen)| Some((raw, &seen[seen.len().checked_sub(raw.len())?..])))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Learner {
    OffPolicy,
    #[default]
    OnPolicy,
    Ars,
}

#[derive(Clone, Debug, Default)]
pub struct LastSteps {
    pub learner: Learner,
    pub seen: Vec<Rows>,
    pub original: Vec<Rows>,
    /// Of the saved observation space; empty for a dictionary.
    pub bounds: Vec<(f32, f32)>,
    /// The earliest versions left normalised observations in double precision.
    pub normalises_to_single: bool,
    /// Roughly the mean square of each input, if the optimiser was saved.
    pub input_powers: Vec<f32>,
    pub steps: Option<f64>,
}

/// What a pickled `VecNormalize` tells of the moment at which it was saved.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    pub raw: Vec<Rows>,
    /// The observations behind the statistics.
    pub count: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Match {
    /// They give the policy's last observation.
    Proven,
    /// They are of another run, or of another time in this one.
    Differs,
    /// They were saved at another step, which proves nothing.
    OtherStep,
    Unknown,
}

/// The positions of cosines that are followed by their sines.
fn circles<'a>(raw: &'a [f64], bounds: &'a [(f32, f32)]) -> impl Iterator<Item = usize> + 'a {
    let is_circle = move |&index: &usize| {
        bounds[index..=index + 1] == [(-1.0, 1.0); 2]
            && off_circle(raw, index) < 1e-6
            && raw[index] * raw[index + 1] != 0.0
    };
    (0..raw.len().min(bounds.len()).saturating_sub(1)).step_by(2).filter(is_circle)
}

fn off_circle(row: &[f64], index: usize) -> f64 {
    (row[index].hypot(row[index + 1]) - 1.0).abs()
}

impl LastSteps {
    fn entries(&self) -> impl Iterator<Item = (&Rows, &Rows)> {
        self.original.iter().filter_map(|raw| Some((raw, self.seen.iter().find(|seen| seen.key == raw.key)?)))
    }

    /// Original and seen rows.
    pub fn pairs(&self) -> impl Iterator<Item = (&[f64], &[f64])> {
        self.entries().flat_map(|(raw, seen)| raw.beside(seen))
    }

    fn bounds_of(&self, row: &[f64]) -> &[(f32, f32)] {
        &self.bounds[self.bounds.len().saturating_sub(row.len())..]
    }

    /// `VecFrameStack` repeats each bound in place, although its frames follow each other.
    fn is_within_bounds(&self, row: &[f64]) -> bool {
        const MOST_FRAMES: usize = 64;
        let is_within = |(&value, &(low, high)): (&f64, &(f32, f32))| {
            value >= f64::from(low) - 1e-4 && value <= f64::from(high) + 1e-4
        };
        let fits_as_stack = |frames: usize| {
            self.bounds.chunks(frames).all(|run| run.len() == frames && run.iter().all(|own| *own == run[0]))
                && row.iter().zip(self.bounds.iter().step_by(frames).cycle()).all(is_within)
        };
        row.iter().zip(self.bounds_of(row)).all(is_within) || (2..=MOST_FRAMES).any(fits_as_stack)
    }

    /// Whether the policy saw normalised observations, if its file alone can tell.
    pub fn were_normalised(&self) -> Option<bool> {
        self.pairs().next()?;
        if self.pairs().all(|(raw, seen)| raw == seen) {
            return Some(false);
        }
        let is_impossible = |(raw, seen): (&[f64], &[f64])| {
            circles(raw, self.bounds_of(raw)).any(|index| off_circle(seen, index) > 1e-5)
                || (self.is_within_bounds(raw) && !self.is_within_bounds(seen))
        };
        let has_changed_type = self.entries().any(|(raw, seen)| raw.element != seen.element);
        let has_kept_type =
            self.normalises_to_single && self.entries().all(|(_, seen)| seen.element != Element::F32);
        if has_changed_type || self.learner == Learner::Ars {
            Some(true)
        } else if has_kept_type {
            Some(false)
        } else if self.pairs().any(is_impossible) {
            Some(true)
        } else {
            self.look_raw().then_some(false)
        }
    }

    /// Signs that normalised observations would show only by a rare accident.
    fn look_raw(&self) -> bool {
        /// Normalised inputs have a power near 1; the least among the RL Zoo's agents is 0.07.
        const FAINT: f32 = 0.025;
        let keeps_its_form = |(raw, seen): (&[f64], &[f64])| {
            let is_flag_or_limit = |(&value, &(low, high)): (&f64, &(f32, f32))| {
                value == 1.0 || (value == 0.0 && (low, high) == (0.0, 1.0))
            };
            circles(raw, self.bounds_of(raw)).next().is_some()
                || seen.iter().zip(self.bounds_of(seen)).any(is_flag_or_limit)
        };
        let follows_closely = |(raw, seen): (&[f64], &[f64])| {
            let change: f64 = raw.iter().zip(seen).map(|(raw, seen)| (raw - seen).powi(2)).sum();
            change <= 0.01 * raw.iter().map(|raw| raw * raw).sum::<f64>()
        };
        // An input that is always zero has no power either way.
        self.input_powers.iter().any(|power| (1e-9..FAINT).contains(power))
            || self.pairs().all(keeps_its_form)
            || (self.learner == Learner::OffPolicy && self.pairs().all(follows_closely))
    }

    pub fn compare(&self, statistics: &Normalizer, moment: &Moment) -> Match {
        const EXACT: f64 = 1e-5;
        /// A checkpoint is saved a step before its statistics, and so small a shift changes no score.
        const DRIFT: f64 = 0.02;
        let by_moment = self.error(statistics, &moment.raw);
        let by_original = self.error(statistics, &self.original);
        let has_same_start =
            self.learner == Learner::Ars && !moment.raw.is_empty() && moment.raw == self.original;
        let is_exact = [by_moment, by_original].into_iter().flatten().any(|error| error < EXACT);
        match (self.learner, by_original) {
            _ if is_exact || has_same_start => Match::Proven,
            (Learner::OffPolicy, Some(error)) if error < DRIFT => Match::Proven,
            (Learner::OffPolicy, Some(_)) => Match::Differs,
            (Learner::OnPolicy, _) if self.breaks_circles(statistics, DRIFT) => Match::Differs,
            (Learner::OnPolicy, _) if by_moment.is_some() => Match::OtherStep,
            _ => Match::Unknown,
        }
    }

    /// How far these raw observations, once normalised, lie from those that the policy saw.
    fn error(&self, statistics: &Normalizer, raw: &[Rows]) -> Option<f64> {
        let mut errors = Vec::new();
        for raw in raw {
            let places = if statistics.entries.is_empty() {
                Some(0..statistics.mean.len())
            } else {
                statistics.entry(&raw.key)
            };
            let seen = self.seen.iter().find(|seen| seen.key == raw.key);
            let Some((places, seen)) = places.filter(|places| places.len() == raw.width).zip(seen) else {
                continue;
            };
            for (raw, seen) in raw.beside(seen) {
                errors.extend(places.clone().zip(raw).zip(seen).map(|((place, raw), seen)| {
                    let normalised = (raw - statistics.mean[place]) / statistics.deviation[place];
                    (normalised.clamp(-statistics.clip, statistics.clip) - seen).abs() / (1.0 + seen.abs())
                }));
            }
        }
        errors.into_iter().reduce(f64::max)
    }

    /// Whether undoing the statistics leaves a cosine and sine that belong to no angle.
    fn breaks_circles(&self, statistics: &Normalizer, tolerance: f64) -> bool {
        self.pairs().filter(|(raw, _)| raw.len() == statistics.mean.len()).any(|(raw, seen)| {
            let undone: Vec<_> = (0..seen.len())
                .map(|index| seen[index] * statistics.deviation[index] + statistics.mean[index])
                .collect();
            let is_clipped = seen.iter().any(|value| value.abs() >= statistics.clip);
            !is_clipped
                && circles(raw, self.bounds_of(raw)).any(|index| off_circle(&undone, index) > tolerance)
        })
    }
}
