//! Plots along episodes.

mod in_view;

use episcope_core::episode::Channel;
use episcope_core::histogram::Histogram;
use episcope_core::text::{brief, percent};

pub use self::in_view::{InView, MOST_PLAIN_STEPS};
use crate::{Axis, Colour, Figure, Mark, Rule, Series, returns};

const ACTION_BINS: usize = 30;
pub(crate) const BOUNDS: &str = "bounds of the action";

pub(crate) fn by_step(values: &[f64]) -> Vec<[f64; 2]> {
    values.iter().enumerate().map(|(step, &value)| [step as f64, value]).collect()
}

fn line(values: &[f64], view: InView) -> Mark {
    Mark::Line(view.steps(values, false).into_iter().map(|step| [step as f64, values[step]]).collect())
}

fn along_steps(y: Axis, series: Vec<Series>, rules: Vec<Rule>) -> Figure {
    Figure { x: Axis::counting("step"), y, series, rules, ..Figure::default() }
}

/// Each episode has a name, a colour and its cumulative rewards.
pub fn cumulative_rewards(
    episodes: &[(String, Colour, &[f64])],
    threshold: Option<f64>,
    view: InView,
) -> Figure {
    let series = episodes.iter().map(|(name, colour, sums)| Series::new(name, *colour, line(sums, view)));
    let rule = threshold.map(|at| Rule { at, label: format!("threshold {}", brief(at)) });
    along_steps(Axis::new("cumulative reward", ""), series.collect(), rule.into_iter().collect())
}

/// The same with the threshold as a red line, as long as the longest episode.
pub fn race(episodes: &[(String, Colour, &[f64])], threshold: Option<f64>, view: InView) -> Figure {
    let mut figure = cumulative_rewards(episodes, None, view);
    let last = episodes.iter().map(|(.., sums)| sums.len().saturating_sub(1)).max().unwrap_or(0) as f64;
    let level = |at: f64| Series {
        dashed: true,
        ..Series::new(
            format!("threshold {}", brief(at)),
            Colour::BAD,
            Mark::Line(vec![[0.0, at], [last, at]]),
        )
    };
    figure.series.extend(threshold.map(level));
    figure
}

pub fn channel(channel: &Channel, colour: Colour, view: InView) -> Figure {
    let series = Series::new(&channel.name, colour, line(&channel.values, view));
    along_steps(Axis::new(&channel.name, &channel.unit), vec![series], Vec::new())
}

/// One component of an episode's actions.
pub struct Action<'a> {
    pub channel: &'a Channel,
    /// The names of a discrete action's choices, if they are known.
    pub labels: Vec<String>,
    pub bounds: Option<(f64, f64)>,
    pub colour: Colour,
}

impl Action<'_> {
    fn name(&self) -> String {
        let name = &self.channel.name;
        if name.to_lowercase().starts_with("ac") { name.clone() } else { format!("action: {name}") }
    }

    fn is_discrete(&self) -> bool {
        let is_index = |value: &f64| value.fract() == 0.0 && (0.0..100.0).contains(value);
        self.bounds.is_none() && self.channel.values.iter().all(is_index)
    }

    fn axis(&self) -> Axis {
        let names = self.labels.clone();
        Axis { names, whole: self.is_discrete(), ..Axis::new(&self.name(), &self.channel.unit) }
    }

    fn limits(&self) -> Vec<Rule> {
        let ends = self.bounds.iter().flat_map(|&(low, high)| [low, high]);
        ends.filter(|at| at.is_finite()).map(|at| Rule { at, label: String::new() }).collect()
    }

    pub fn share_outside(&self) -> Option<f64> {
        let ((low, high), values) = (self.bounds?, &self.channel.values);
        Some(
            values.iter().filter(|&&value| value < low || value > high).count() as f64
                / values.len().max(1) as f64,
        )
    }

    /// The raw and the clipped action, between its bounds.
    pub fn trace(&self, view: InView) -> Figure {
        let (values, mut y, outside) = (&self.channel.values, self.axis(), self.share_outside());
        let mut raw: Vec<_> =
            view.steps(values, y.whole).into_iter().map(|step| [step as f64, values[step]]).collect();
        // The last action holds to the end, where the other plots end too.
        raw.extend(raw.last().map(|&[step, value]| [step + 1.0, value]));
        let mark = if y.whole { Mark::Levels } else { Mark::Steps };
        let series = match self.bounds.filter(|_| outside != Some(0.0)) {
            Some((low, high)) => {
                let clip = |&[step, value]: &[f64; 2]| {
                    [
                        step,
                        if value < low {
                            low
                        } else if value > high {
                            high
                        } else {
                            value
                        },
                    ]
                };
                let clipped = Series::new("clipped", self.colour, mark(raw.iter().map(clip).collect()));
                vec![Series::new("raw", Colour::Muted, mark(raw)), clipped]
            }
            None => vec![Series::new(&self.channel.name, self.colour, mark(raw))],
        };
        y.label.extend(outside.map(|share| format!(" · {} out of bounds", percent(share))));
        along_steps(y, series, self.limits()).with_rules_named(BOUNDS)
    }

    /// The action as the environment took it.
    pub fn clipped(&self, view: InView) -> Figure {
        let mut figure = self.trace(view);
        figure.series.drain(..figure.series.len() - 1);
        figure
    }

    pub fn histogram(&self) -> Option<Figure> {
        let histogram = Histogram::of(&[&self.channel.values], ACTION_BINS)?;
        let figure =
            returns::histogram(&histogram, &[("share (%)".into(), self.colour)], self.axis(), "steps");
        Some(Figure { events: self.limits(), ..figure }.with_rules_named(BOUNDS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_outside_its_bounds_is_shown_raw_and_clipped() {
        let channel =
            Channel { name: "steer".into(), values: vec![-1.5, -1.0, 0.25, 2.0], ..Channel::default() };
        let figure = Action {
            channel: &channel,
            labels: Vec::new(),
            bounds: Some((-1.0, 1.0)),
            colour: Colour::Source(0),
        }
        .trace(InView::EveryStep);
        assert_eq!(figure.y.label, "action: steer · 50.0% out of bounds");
        assert_eq!(figure.read(3.0).iter().map(|reading| reading.value).collect::<Vec<_>>(), [2.0, 1.0]);
        assert_eq!(figure.rules.iter().map(|rule| rule.at).collect::<Vec<_>>(), [-1.0, 1.0]);
    }
}
