//! Where a figure's values fall, in CSS pixels.

use episcope_core::histogram::round_step;
use episcope_core::text::{abbreviated, brief, decimals_for, fixed};

use crate::{Axis, Figure, Mark};

/// The same for every figure, so that stacked plots line up.
const LEFT_MARGIN: f64 = 52.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub values: (f64, f64),
    pub pixels: (f64, f64),
    log: bool,
}

impl Scale {
    fn warp(&self, value: f64) -> f64 {
        if self.log { value.log10() } else { value }
    }

    pub fn pixel(&self, value: f64) -> f64 {
        let (low, high) = (self.warp(self.values.0), self.warp(self.values.1));
        self.pixels.0 + (self.warp(value) - low) / (high - low) * (self.pixels.1 - self.pixels.0)
    }

    pub fn value(&self, pixel: f64) -> f64 {
        let (low, high) = (self.warp(self.values.0), self.warp(self.values.1));
        let warped =
            low + ((pixel - self.pixels.0) / (self.pixels.1 - self.pixels.0)).clamp(0.0, 1.0) * (high - low);
        if self.log { 10f64.powf(warped) } else { warped }
    }

    /// Round values about `spacing` pixels apart, with their labels.
    pub(crate) fn ticks(&self, axis: &Axis, spacing: f64) -> Vec<(f64, String)> {
        let count = ((self.pixels.1 - self.pixels.0).abs() / spacing).max(2.5);
        let multiples = |low: f64, high: f64, step: f64| {
            let first = (low / step).ceil();
            (0..100)
                .map(move |index| (first + f64::from(index)) * step)
                .take_while(move |value| *value <= high + step * 1e-9)
        };
        let (low, high) = self.values;
        if self.log && high / low > 30.0 {
            let label = |power: f64| {
                if (-3.0..4.0).contains(&power) { brief(10f64.powf(power)) } else { format!("1e{power}") }
            };
            let step = ((high.log10() - low.log10()) / count).ceil();
            return multiples(low.log10(), high.log10(), step)
                .map(|power| (10f64.powf(power), label(power)))
                .collect();
        }
        let step = round_step((high - low) / count).max(if axis.whole { 1.0 } else { 0.0 });
        let largest = low.abs().max(high.abs());
        let label = |value: f64| match () {
            () if !axis.names.is_empty() => axis.describe(value),
            () if value == 0.0 => "0".into(),
            () if (1e4..1e12).contains(&largest) && step >= largest / 10.0 => {
                abbreviated(value).replace(".0", "")
            }
            () if largest < 1e-3 && step >= largest / 100.0 => format!("{value:.1e}"),
            () => fixed(value, decimals_for(step, 1)),
        };
        multiples(low, high, step).map(|value| (value, label(value).replace('-', "−"))).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub size: (f64, f64),
    pub x: Scale,
    pub y: Scale,
}

impl Layout {
    /// Shows the x range `zoom`, or all. The y range fits what is shown.
    pub fn of(figure: &Figure, size: (f64, f64), zoom: Option<(f64, f64)>) -> Self {
        let outlines: Vec<_> = figure.series.iter().flat_map(|series| series.mark.outlines()).collect();
        let x = zoom.unwrap_or_else(|| extent(outlines.iter().flatten().map(|point| point[0]), false));
        let shown = outlines.iter().flat_map(|outline| visible(outline, x)).map(|point| point[1]);
        let fixed_marks = figure
            .rules
            .iter()
            .map(|rule| rule.at)
            .chain((0..figure.y.names.len()).map(|index| index as f64));
        let (low, high) = extent(shown.chain(fixed_marks), figure.y.log);
        let stands_on_zero =
            figure.series.iter().any(|series| matches!(series.mark, Mark::Bars { .. })) && low >= 0.0;
        let y = match figure.y.log {
            true => (low / (high / low).powf(0.05), high * (high / low).powf(0.05)),
            false => {
                (if stands_on_zero { low } else { low - 0.07 * (high - low) }, high + 0.07 * (high - low))
            }
        };
        Self {
            size,
            x: Scale { values: x, pixels: (LEFT_MARGIN, (size.0 - 14.0).max(LEFT_MARGIN + 1.0)), log: false },
            y: Scale { values: y, pixels: ((size.1 - 34.0).max(25.0), 24.0), log: figure.y.log },
        }
    }
}

/// A range that is never empty.
fn extent(values: impl Iterator<Item = f64>, log: bool) -> (f64, f64) {
    let usable = values.filter(|value| value.abs() < 1e300 && (!log || *value > 0.0));
    match usable
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
    {
        (low, high) if low > high => (1.0, 10.0),
        (low, high) if high - low > 1e-12 * high.abs() => (low, high),
        (only, _) if log => (only / 2.0, only * 2.0),
        (only, _) => (only - (only.abs() * 0.1).max(0.5), only + (only.abs() * 0.1).max(0.5)),
    }
}

/// The part of a line within an x range, cut where it crosses the ends.
pub(crate) fn visible(points: &[[f64; 2]], (low, high): (f64, f64)) -> Vec<[f64; 2]> {
    let (start, end) =
        (points.partition_point(|point| point[0] < low), points.partition_point(|point| point[0] <= high));
    let crossing = |after: usize, x: f64| {
        let (a, b) = (points.get(after.checked_sub(1)?)?, points.get(after)?);
        Some([x, a[1] + (b[1] - a[1]) * (x - a[0]) / (b[0] - a[0])])
    };
    crossing(start, low)
        .into_iter()
        .chain(points[start..end.max(start)].iter().copied())
        .chain(crossing(end, high))
        .collect()
}
