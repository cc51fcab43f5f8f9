//! The points that a plot needs of an episode, however long that is.

use std::ops::Range;

/// Finer than the pixels of any plot.
const COLUMNS: usize = 1_500;
/// Up to here, every step is kept.
pub const MOST_PLAIN_STEPS: usize = 4 * COLUMNS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InView {
    /// For an export.
    EveryStep,
    /// With the range of steps that is shown, if not all.
    Screen(Option<(f64, f64)>),
}

impl InView {
    /// The steps from which a line looks as it does from all: each column's ends, extremes and first gap, or for
    /// `levels` below 128, the first step at each.
    pub(super) fn steps(self, values: &[f64], levels: bool) -> Vec<usize> {
        let all = 0..values.len();
        let shown = match self {
            Self::Screen(zoom) if values.len() > MOST_PLAIN_STEPS => {
                zoom.map_or(all.clone(), |(low, high)| {
                    let start = (low as usize).min(all.end - 1);
                    start..(high as usize).saturating_add(2).clamp(start + 1, all.end)
                })
            }
            _ => return all.collect(),
        };
        let (width, mut kept) = (shown.len().div_ceil(COLUMNS), Vec::new());
        for first in shown.clone().step_by(width) {
            let column = first..shown.end.min(first + width);
            kept.extend([column.start, column.end - 1]);
            if levels {
                add_levels(values, column, &mut kept)
            } else {
                add_extremes(values, column, &mut kept)
            }
        }
        kept.sort_unstable();
        kept.dedup();
        kept
    }
}

fn add_levels(values: &[f64], mut column: Range<usize>, kept: &mut Vec<usize>) {
    let mut is_seen = [false; 128];
    while column.start < column.end {
        if !std::mem::replace(&mut is_seen[values[column.start] as usize % 128], true) {
            kept.push(column.start);
        }
        column.start += 1;
    }
}

/// Without iterators, which the page's build for size does not inline.
fn add_extremes(values: &[f64], mut column: Range<usize>, kept: &mut Vec<usize>) {
    let (mut lowest, mut highest, mut gap) = ((f64::INFINITY, None), (f64::NEG_INFINITY, None), None);
    while column.start < column.end {
        let (step, value) = (column.start, values[column.start]);
        if !value.is_finite() {
            gap = gap.or(Some(step));
        } else {
            lowest = if value < lowest.0 { (value, Some(step)) } else { lowest };
            highest = if value > highest.0 { (value, Some(step)) } else { highest };
        }
        column.start += 1;
    }
    kept.extend([lowest.1, highest.1, gap].into_iter().flatten());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_episode_keeps_its_spikes_gaps_and_rare_choices() {
        let mut values: Vec<_> = (0..1_000_000).map(|step| f64::from(step % 2 * 2)).collect();
        values[400_003] = 1.0;
        assert!(InView::Screen(None).steps(&values, true).contains(&400_003));

        (values[123_457], values[123_459], values[876_543]) = (9.0, -9.0, f64::NAN);
        let kept = InView::Screen(None).steps(&values, false);
        assert!(kept.len() < 5 * COLUMNS && kept.is_sorted());
        assert!([0, 123_457, 123_459, 876_543, 999_999].iter().all(|step| kept.contains(step)));

        assert_eq!(InView::Screen(Some((10.5, 14.5))).steps(&values, false), [10, 11, 12, 13, 14, 15]);
        assert_eq!(InView::Screen(Some((2e6, 3e6))).steps(&values, false), [999_999]);
        assert_eq!(InView::EveryStep.steps(&values, false).len(), values.len());
    }
}
