//! How a grid of starts relates to the task's own, which are those that Results counts.

use episcope_core::study::{Span, Varied};
use episcope_core::text::brief;

use crate::{Plan, PolicyStudy, View};

/// Fewer cells along a side would give a share that is mostly rounding.
const FEWEST_CELLS: usize = 4;

impl Plan {
    /// Empty for a plant, whose pictures are its paper's, and for a view that starts episodes as the task does.
    fn task_starts(&self) -> &[(f64, f64)] {
        self.env
            .dynamics
            .as_ref()
            .filter(|_| self.study.start.is_some())
            .map_or(&[], |own| &own.region.starts)
    }

    pub(crate) fn has_task_starts(&self) -> bool {
        !self.task_starts().is_empty()
    }

    /// The components that are not drawn, with the value that they start from.
    fn held(&self) -> impl Iterator<Item = (usize, f64)> {
        let is_drawn =
            |component| self.study.spans.iter().any(|span| span.varied == Varied::State(component));
        self.study
            .start
            .iter()
            .flatten()
            .copied()
            .enumerate()
            .filter(move |(component, _)| !is_drawn(*component))
    }

    /// Along each axis. Absent if another component is held where the task never starts.
    pub(crate) fn own_starts(&self) -> Option<[(f64, f64); 2]> {
        let starts = self.task_starts();
        let along = |side: usize| match self.study.spans.get(side)?.varied {
            Varied::State(component) => starts.get(component).copied(),
            _ => None,
        };
        let ranges = [along(0)?, along(1)?];
        self.held()
            .all(|(component, value)| (starts[component].0..=starts[component].1).contains(&value))
            .then_some(ranges)
    }

    /// Why a share of its starts is not that of the task's episodes.
    pub(crate) fn caveat(&self) -> Option<String> {
        self.has_task_starts().then_some(())?;
        let value =
            |(component, value): (usize, f64)| format!("{} {}", self.env.state[component].name, brief(value));
        let mut same: Vec<_> = self.held().map(value).collect();
        let is_noisy =
            self.study.job.stochastic || self.env.dynamics.as_ref().is_some_and(|own| own.noises > 0);
        same.extend(is_noisy.then(|| "the same noise".into()));
        let results = "Results counts episodes from the task's own starts";
        Some(match same.is_empty() {
            true => results.into(),
            false => format!("{results}; here every start has {}", same.join(" and ")),
        })
    }
}

/// The positions along a span that lie within a range, if it covers that finely enough.
fn cells_within(span: &Span, (low, high): (f64, f64)) -> Option<Vec<u32>> {
    let slack = 1e-9 * (span.range.1 - span.range.0);
    (span.range.0 - slack <= low && high <= span.range.1 + slack).then_some(())?;
    if low == high {
        return Some(vec![span.nearest(low)]);
    }
    let within = (0..span.points).filter(|&index| (low - slack..=high + slack).contains(&span.value(index)));
    Some(within.collect::<Vec<_>>()).filter(|cells| cells.len() >= FEWEST_CELLS)
}

impl PolicyStudy {
    /// The share of a finished map's cells among the task's own starts that converge.
    pub fn share_of_own_starts(&self) -> Option<f64> {
        let (study, ranges) =
            (&self.plan.study, self.plan.own_starts().filter(|_| self.plan.view == View::Map)?);
        let [across, up] = [0, 1].map(|side| cells_within(&study.spans[side], ranges[side]));
        let (across, up, mut converged) = (across?, up?, 0);
        for column in &across {
            for row in &up {
                let outcome = self.outcomes[(column * study.spans[1].points + row) as usize].as_ref()?;
                converged += usize::from(study.goal.is_met(outcome));
            }
        }
        Some(converged as f64 / (across.len() * up.len()) as f64)
    }
}
