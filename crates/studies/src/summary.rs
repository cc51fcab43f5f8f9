//! What the figures need to know of one policy's study.

use episcope_core::choice::Choice;
use episcope_core::episode::{End, Trace};
use episcope_core::policy::Scaling;
use episcope_core::study::{EpisodeOutcome, Varied, wrapped};
use episcope_core::text::{brief, grouped, percent};

use crate::{Plan, PolicyStudy, View};

#[derive(Clone, Debug)]
pub struct StudySummary {
    pub name: String,
    pub colour: usize,
    pub plan: Plan,
    /// The share that converges, in words.
    pub headline: String,
    pub note: String,
    /// The cells of the first span. A link may have fewer than the plan.
    pub columns: usize,
    /// The measure in each cell, in the order of the study's cells.
    pub values: Vec<f32>,
    /// For each cell of a portrait its final distance, and of a sweep along one axis its standard error.
    pub extras: Vec<f32>,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// In a portrait, whether it converged; in a comparison, its panel.
    pub kind: usize,
    /// NaN leaves a gap.
    pub points: Vec<[f64; 2]>,
}

impl PolicyStudy {
    pub fn summary(&self) -> StudySummary {
        let Plan { study, view, .. } = &self.plan;
        let columns = study.spans.first().map_or(1, |span| span.points as usize);
        let (mut values, mut extras, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for (cell, outcomes) in self.outcomes.chunks(study.job.episodes as usize).enumerate() {
            let (mean, error) =
                self.mean(if *view == View::Map { self.nearest_played(cell, columns) } else { outcomes });
            values.push(mean as f32);
            match view {
                View::Portrait => {
                    extras.push(outcomes[0].as_ref().map_or(f64::NAN, |outcome| outcome.distance) as f32)
                }
                View::Sweep if study.spans.len() == 1 => extras.push(error as f32),
                _ => {}
            }
        }
        for (trial, outcome) in self.outcomes.iter().enumerate() {
            let Some((outcome, trace)) = outcome.as_ref().and_then(|own| Some((own, own.trace.as_ref()?)))
            else {
                continue;
            };
            // A start that was added is followed to its end.
            let trail = self.plan.trail.filter(|_| trial < self.on_grid().len());
            match view {
                View::Portrait => lines
                    .push(Line { kind: study.goal.is_met(outcome).into(), points: self.path(trace, trail) }),
                _ => lines.extend(self.histories(trace)),
            }
        }
        let (name, plan) = (self.name.clone(), self.plan.clone());
        StudySummary {
            name,
            colour: self.colour,
            plan,
            headline: self.headline(),
            note: self.note(),
            columns,
            values,
            extras,
            lines,
        }
    }

    /// Until a cell has been played, that of a coarser grid stands in.
    fn nearest_played(&self, cell: usize, side: usize) -> &[Option<EpisodeOutcome>] {
        let coarser =
            (0..=5).map(|level| (((cell / side) >> level) * side + ((cell % side) >> level)) << level);
        { coarser }
            .find(|&cell| self.outcomes[cell].is_some())
            .map_or(&[], |cell| &self.outcomes[cell..=cell])
    }

    /// With its standard error. A settling time is the mean of those that settle.
    fn mean(&self, outcomes: &[Option<EpisodeOutcome>]) -> (f64, f64) {
        let is_counted = |value: &f64| !value.is_nan() || self.plan.measure != crate::Measure::Settling;
        let values = || outcomes.iter().flatten().map(|outcome| self.measured(outcome)).filter(is_counted);
        let count = values().count() as f64;
        let mean = values().sum::<f64>() / count;
        (
            mean,
            (values().map(|value| (value - mean) * (value - mean)).sum::<f64>() / (count - 1.0) / count)
                .sqrt(),
        )
    }

    /// An angle is wrapped, with a gap where it jumps.
    fn path(&self, trace: &Trace, trail: Option<f64>) -> Vec<[f64; 2]> {
        let study = &self.plan.study;
        let mut points: Vec<[f64; 2]> = Vec::new();
        let mut left = trail.unwrap_or(f64::INFINITY);
        for step in 0..=trace.steps() {
            let (mut point, mut jumps) = ([0.0; 2], false);
            for (side, span) in study.spans.iter().enumerate() {
                let Varied::State(component) = span.varied else { continue };
                point[side] = trace.states[component].values[step];
                if study.goal.angles.contains(&component)
                    && self.plan.window[side].1 - self.plan.window[side].0 < 7.0
                {
                    let middle = (span.range.0 + span.range.1) / 2.0;
                    point[side] = middle + wrapped(point[side] - middle);
                    jumps |= points
                        .last()
                        .is_some_and(|last| (last[side] - point[side]).abs() > std::f64::consts::PI);
                }
            }
            if let Some(&last) = points.last().filter(|_| trail.is_some() && !jumps) {
                let part = |side: usize| {
                    (point[side] - last[side]) / (self.plan.window[side].1 - self.plan.window[side].0)
                };
                let length = part(0).hypot(part(1));
                if length > left {
                    points.push([0, 1].map(|side| last[side] + (point[side] - last[side]) * left / length));
                    break;
                }
                left -= length;
            }
            points.extend(jumps.then_some([f64::NAN; 2]).into_iter().chain([point]));
        }
        points
    }

    /// In the order of [`crate::panels::history_axes`].
    fn histories(&self, trace: &Trace) -> Vec<Line> {
        let mut lines = Vec::new();
        let mut add = |values: &[f64], (low, high): (f32, f32)| {
            let points = (0..)
                .zip(values)
                .map(|(step, value)| [f64::from(step), value.clamp(low.into(), high.into())]);
            lines.push(Line { kind: lines.len(), points: points.collect() });
        };
        let unbounded = (f32::NEG_INFINITY, f32::INFINITY);
        trace.states.iter().for_each(|channel| add(&channel.values, unbounded));
        for (channel, bounds) in trace.actions.iter().zip(self.plan.env.action_space.bounds()) {
            if self.plan.env.action_labels.is_empty() {
                add(&channel.values, unbounded);
            }
            add(&channel.values, bounds);
        }
        lines
    }

    fn headline(&self) -> String {
        let (converged, played) = self.converged();
        let verb = if self.plan.study.goal.success.is_some() { "succeed" } else { "converge" };
        let share = percent(converged as f64 / played.max(1) as f64);
        match self.plan.view {
            _ if played < self.on_grid().len() => format!("about {share} of the starts drawn {verb}, so far"),
            View::Portrait => {
                let starts = if self.plan.has_task_starts() { " starts on this grid" } else { "" };
                format!("{} of {}{starts} {verb}", grouped(converged as u64), grouped(played as u64))
            }
            View::Map if self.plan.has_task_starts() => match self.share_of_own_starts() {
                Some(own) => format!(
                    "{} {verb} in the box of the task's own starts, {share} on the whole map",
                    percent(own)
                ),
                None => format!("{share} of the starts on this map {verb}"),
            },
            _ => format!("{share} {verb}"),
        }
    }

    fn note(&self) -> String {
        let goal = &self.plan.study.goal;
        let mut parts = vec![episcope_envs::label(&self.plan.env.id)];
        if let (Some(scaling), true) = (self.scaling, self.controller.is_some()) {
            parts.push(format!("action scaling {}", if scaling == Scaling::Rescale { "on" } else { "off" }));
        }
        parts.push(self.backend.label().into());
        if self.plan.view == View::Portrait && goal.success.is_none() {
            let distances = |met: bool| {
                self.on_grid()
                    .iter()
                    .flatten()
                    .filter(move |outcome| goal.is_met(outcome) == met)
                    .map(|outcome| outcome.distance)
            };
            parts.extend(
                distances(true)
                    .reduce(f64::max)
                    .map(|most| format!("converged starts end within {} of the target", brief(most))),
            );
            parts.extend(
                distances(false)
                    .reduce(f64::min)
                    .map(|least| format!("the closest failure ends {} away", brief(least))),
            );
        }
        if self.plan.view == View::Comparison {
            let played = || self.outcomes.iter().flatten();
            let stopped = played().filter(|outcome| outcome.end == Ok(End::Terminated)).count();
            parts.push(format!(
                "mean return {}",
                brief(played().map(|outcome| outcome.total_return).sum::<f64>() / played().count() as f64)
            ));
            parts.extend((stopped > 0).then(|| format!("{stopped} {}", self.plan.env.termination())));
        }
        parts.extend(self.plan.caveat());
        parts.join(" · ")
    }
}
