//! The numbers of a result that a requirement can name, under their names in the JSON.

use episcope_core::choice::Choice;
use episcope_core::episode::TIME_LIMIT;
use episcope_core::measure::Metric;
use episcope_core::report::metrics;
use episcope_core::statistics::Rate;
use episcope_core::text::letters_and_digits;

use super::requirement::Amount;
use crate::{Result, RunResult, push_new};

const DIFFERENCE: &str = "difference";

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Plain,
    Share,
    /// A measure, which may be a share.
    Unknown,
}

pub(super) struct Figure {
    name: String,
    aliases: &'static [&'static str],
    unit: Unit,
    /// NaN if no episode has one.
    value: f64,
    ci95: Option<(f64, f64)>,
}

impl Figure {
    fn plain(name: &str, value: f64) -> Self {
        Self { name: name.into(), aliases: &[], unit: Unit::Plain, value, ci95: None }
    }

    fn share(name: &str, share: Rate) -> Self {
        Self { unit: Unit::Share, ci95: Some(share.ci95), ..Self::plain(name, share.rate) }
    }

    pub fn difference(value: f64, ci95: (f64, f64)) -> Self {
        Self { ci95: Some(ci95), ..Self::plain(DIFFERENCE, value) }
    }

    /// `fell <= 5` would hold whatever the policy did.
    pub fn check_bound(&self, bound: Amount) -> Result<()> {
        match self.unit {
            Unit::Share if !(0.0..=1.0).contains(&bound.value) => {
                Err(format!("'{}' is a share, from 0 to 1; write it as in 0.9 or 90%", self.name).into())
            }
            Unit::Plain if bound.is_percentage => {
                Err(format!("'{}' is not a share, so its bound cannot be a percentage", self.name).into())
            }
            _ => Ok(()),
        }
    }

    /// What is left of `key` after this figure's name, under each of its names that fits.
    fn rests<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let names = self.aliases.iter().copied().chain([self.name.as_str()]);
        names.filter_map(|name| key.strip_prefix(&letters_and_digits(name)))
    }
}

pub(super) fn of(result: &RunResult) -> Vec<Figure> {
    let Some(summary) = result.summary() else { return Vec::new() };
    let mean =
        Figure { ci95: summary.ci95, aliases: &["mean_return"], ..Figure::plain("mean", summary.mean) };
    let plain = [
        ("std", summary.std),
        ("min", summary.min),
        ("q1", summary.q1),
        ("median", summary.median),
        ("q3", summary.q3),
        ("max", summary.max),
        ("iqm", summary.iqm),
        ("worst_5_percent", summary.worst_5_percent),
        ("mean_length", summary.mean_length),
        ("episodes", summary.episodes as f64),
        ("failed", summary.failed as f64),
    ];
    let mut figures: Vec<_> =
        [mean].into_iter().chain(plain.map(|(name, value)| Figure::plain(name, value))).collect();
    figures.push(Figure::share("failed_rate", Rate::of(summary.failed, summary.episodes)));
    figures.extend(summary.success.map(|share| Figure {
        aliases: &["success", "solved_rate"],
        ..Figure::share("success_rate", share)
    }));
    figures.extend(result.table().measures.iter().map(|measure| {
        let own = summary.measures.iter().find(|own| own.name == measure.name);
        Figure {
            unit: if Metric::parse(&measure.name).is_ok_and(Metric::is_rate) {
                Unit::Share
            } else {
                Unit::Unknown
            },
            ci95: own.and_then(|own| own.ci95).map(|(low, high)| (low.into(), high.into())),
            ..Figure::plain(&measure.name, own.map_or(f64::NAN, |own| own.mean))
        }
    }));
    for (name, value) in metrics(summary, None) {
        if figures.iter().all(|figure| figure.name != name) {
            figures.push(Figure::plain(name, value));
        }
    }
    figures.extend(endings(result));
    if let Some(exact) = result.evaluated().and_then(|own| own.evaluation.exact.as_ref()) {
        figures.push(Figure::plain("exact.expected_return", exact.expected_return));
        figures.push(Figure { unit: Unit::Share, ..Figure::plain("exact.success_rate", exact.success_rate) });
    }
    figures
}

/// The share of each way to end, including those that never came about.
fn endings(result: &RunResult) -> Vec<Figure> {
    let (endings, mut names) = (result.endings(), vec![TIME_LIMIT]);
    let known = result.env().into_iter().flat_map(|env| env.terminations).copied();
    known.chain(endings.iter().copied()).for_each(|name| push_new(&mut names, name));
    let share =
        |name: &str| Rate::of(endings.iter().filter(|ending| **ending == name).count(), endings.len());
    names
        .into_iter()
        .map(|name| Figure::share(&format!("ends.{}", name.replace(' ', "_")), share(name)))
        .collect()
}

/// Letter case and separators do not count, nor does the group that the JSON has a figure in.
pub(super) fn find<'a>(figures: &'a [Figure], name: &str) -> Result<(&'a Figure, f64)> {
    let whole = letters_and_digits(name);
    let key = ["summary", "metrics", "measures"]
        .iter()
        .find_map(|group| whole.strip_prefix(group))
        .unwrap_or(&whole);
    let key = if key.starts_with("ci95") { format!("mean{key}") } else { key.into() };
    // Separators do not count, but `mean²` must not read as `mean`.
    let is_name = name.chars().all(|letter| letter.is_ascii_alphanumeric() || " _-./[]%,'".contains(letter));
    for figure in figures.iter().filter(|_| is_name) {
        for rest in figure.rests(&key) {
            let end = |pick: fn((f64, f64)) -> f64| figure.ci95.map(pick);
            let value = match rest {
                "" => Some(figure.value),
                "low" | "ci95low" | "ci950" => end(|ends| ends.0),
                "high" | "ci95high" | "ci951" => end(|ends| ends.1),
                "ci95" => {
                    return Err(format!("'{name}' has two ends; name one, as in {}.low", figure.name).into());
                }
                _ => continue,
            };
            return match value {
                _ if figure.value.is_nan() => {
                    Err(format!("no episode has a value of '{}'", figure.name).into())
                }
                None => Err(format!("'{}' has no interval here", figure.name).into()),
                Some(value) if value.is_nan() => Err(format!("'{name}' is not a number").into()),
                Some(value) => Ok((figure, value)),
            };
        }
    }
    if key.starts_with(DIFFERENCE) && figures.iter().all(|figure| figure.name != DIFFERENCE) {
        return Err(format!("'{name}' needs a baseline to compare with").into());
    }
    let names: Vec<_> = figures.iter().map(|figure| figure.name.as_str()).collect();
    Err(format!(
        "it has no figure '{name}'. It has {}. Add .low or .high for an end of a 95% interval",
        names.join(", ")
    )
    .into())
}
