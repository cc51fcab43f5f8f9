//! The settings of a suite's statistics.

use glob::Pattern;

use super::Score;
use super::choose::matches;
use crate::choice;
use crate::problem::Problem;
use crate::setting::{Flag, Form};

pub const STATISTICS_FLAGS: &[Flag] = &[
    Flag::new(
        "methods",
        "NAME=PATTERN,…",
        "Group the runs that match a shell pattern [default: by name, without the seed]",
    ),
    Flag::new("episodes-per-run", "N", "Splits a result file of single episodes into runs"),
    Flag::new("score", "KIND", "What is compared and aggregated: return or rate"),
    Flag::new("score-scale", "KIND", "How scores are normalised: none, range or min-max"),
    Flag::new(
        "score-range",
        "LOW:HIGH,TASK=LOW:HIGH",
        "The scores that become 0 and 1, for all tasks or for some",
    ),
    Flag::new("resamples", "N", "Of rliable's bootstrap [default: 20,000]"),
    Flag::new("compare", "POLICY", "The first policy of the paired comparison"),
    Flag::new("against", "POLICY", "The second policy of the paired comparison"),
];

choice! {
    Measure {
        Return = "return", "Return";
        Rate = "rate", "Solved or success rate";
    }
}

choice! {
    Scale {
        None = "none", "None";
        Range = "range", "By a range";
        MinMax = "min-max", "Worst to best run";
    }
}

pub struct Options {
    pub measure: Measure,
    pub scale: Scale,
    /// For the tasks that match, or for all.
    ranges: Vec<(Option<Pattern>, (f64, f64))>,
    pub resamples: usize,
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Gives the runs the methods that the user named.
pub fn regroup(scores: &mut [Score], form: &mut Form) {
    let text = form.text("methods", "Methods", None).unwrap_or_default();
    form.if_blank("by name, or A=ppo_*, B=sac_*");
    form.because("runs are grouped by their names without the seed; regroup them as in PPO=ppo_*, SAC=sac*");
    let rule = |item: &str| {
        item.split_once('=')
            .and_then(|(name, runs)| Some((name.trim().to_owned(), Pattern::new(runs.trim()).ok()?)))
    };
    let Some(rules) = items(&text).map(rule).collect::<Option<Vec<_>>>() else {
        return form.refuse("a list of NAME=PATTERN");
    };
    for place in scores.iter_mut().map(|score| &mut score.place) {
        if let Some((name, _)) =
            rules.iter().find(|(_, runs)| matches(runs, &place.run) || runs.matches(&place.method))
        {
            place.method.clone_from(name);
        }
    }
}

impl Options {
    pub fn read(form: &mut Form) -> Self {
        let measure = form.choice("score", "Score", Measure::Return);
        let usual_scale = if form.is_answered("score-range") { Scale::Range } else { Scale::None };
        let scale = form.choice("score-scale", "Normalisation", usual_scale);
        let mut ranges = Vec::new();
        if scale == Scale::Range {
            let text = form.text("score-range", "Range", Some("0:1")).unwrap_or_default();
            form.because("the scores that become 0 and 1, such as 0:1000, or for each task CartPole*=0:500, Pendulum*=-1600:0");
            match items(&text.replace('−', "-")).map(range).collect() {
                Some(read) => ranges = read,
                None => form.refuse("LOW:HIGH, or a list of TASK=LOW:HIGH"),
            }
        }
        Self {
            measure,
            scale,
            ranges,
            resamples: form.count("resamples", "Resamples", 20_000, 100..=200_000) as usize,
        }
    }

    /// The scores that become 0 and 1.
    pub fn range(
        &self,
        task: &str,
        values: impl Iterator<Item = f64> + Clone,
    ) -> Result<(f64, f64), Problem> {
        match self.scale {
            Scale::None => Ok((0.0, 1.0)),
            Scale::MinMax => {
                match (values.clone().fold(f64::INFINITY, f64::min), values.fold(f64::NEG_INFINITY, f64::max))
                {
                    (low, high) if low < high => Ok((low, high)),
                    _ => Err(format!(
                        "every run has the same score on {task:.80}, so it has no worst and best; normalise by a range"
                    ).into()),
                }
            }
            Scale::Range => {
                let own = self
                    .ranges
                    .iter()
                    .find(|(tasks, _)| tasks.as_ref().is_some_and(|tasks| tasks.matches(task)));
                let found = own.or(self.ranges.iter().find(|(tasks, _)| tasks.is_none()));
                Ok(found
                    .map(|(_, range)| *range)
                    .ok_or_else(|| format!("'score-range' gives no range for {task:.80}"))?)
            }
        }
    }
}

fn range(item: &str) -> Option<(Option<Pattern>, (f64, f64))> {
    let (tasks, ends) =
        item.rsplit_once('=').map_or((None, item), |(tasks, ends)| (Some(tasks.trim()), ends));
    let (low, high) = ends.split_once(':')?;
    let (low, high): (f64, f64) = (low.trim().parse().ok()?, high.trim().parse().ok()?);
    ((high - low).is_finite() && low != high)
        .then_some((tasks.map(Pattern::new).transpose().ok()?, (low, high)))
}
