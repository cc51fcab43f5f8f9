//! Where a figure's values fall, in CSS pixels.

use episcope_core::histogram::round_step;
use episcope_core::text::{abbreviated, brief, decimals_for, fixed};

use crate::heat::Shading;
use crate::lettering::{text_width, wrapped};
use crate::{Axis, Figure, Mark, Series};

/// The same for every figure whose labels fit, so that stacked plots line up.
const LEFT_MARGIN: f64 = 60.0;
/// The room across for each line of an upright title.
pub(crate) const TITLE_LINE: f64 = 12.0;
/// Beside the plot: the bar, its numbers and its title.
pub(crate) const COLOUR_BAR: f64 = 76.0;
/// How far a band may widen the view on either side, as a share of what the view needs anyway.
const BAND_REACH: f64 = 0.25;
pub(crate) const Y_TICK_SPACING: f64 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub values: (f64, f64),
    pub pixels: (f64, f64),
    pub(crate) log: bool,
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
        let (low, high) = (self.values.0.min(self.values.1), self.values.0.max(self.values.1));
        if self.log && high / low > 30.0 {
            let label = |power: f64| {
                if (-3.0..4.0).contains(&power) { brief(10f64.powf(power)) } else { format!("1e{power}") }
            };
            let step = ((high.log10() - low.log10()) / count).ceil();
            return multiples(low.log10(), high.log10(), step)
                .map(|power| (10f64.powf(power), label(power)))
                .collect();
        }
        let step = round_step((high - low) / count);
        // A single tick gives no scale.
        let step = if multiples(low, high, step).count() < 2 { round_step(step * 0.4) } else { step };
        let step = step.max(if axis.whole || !axis.names.is_empty() { 1.0 } else { 0.0 });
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
    pub(crate) left_margin: f64,
}

impl Layout {
    /// Without a range of its own, the y axis fits what is shown. Unless it is printed, buttons get room above it.
    pub fn new(figure: &Figure, size: (f64, f64), is_printed: bool) -> Self {
        let (x, y) = ranges(figure);
        let has_colour_bar = |series: &Series| matches!(&series.mark, Mark::Heat(map) if !matches!(map.shading, Shading::Classes(_)));
        let names = figure.y.names.iter().filter(|_| figure.is_planar()).map(|name| text_width(name) + 12.0);
        // A number with its first digits cut off would read as another.
        let whole_height = Scale { values: y, pixels: (size.1, 0.0), log: figure.y.log };
        let numbers =
            whole_height.ticks(&figure.y, Y_TICK_SPACING).into_iter().filter(|_| figure.y.names.is_empty());
        let title = TITLE_LINE * figure.y.title_lines(size.1).len() as f64;
        let left_margin = names
            .chain(numbers.map(|(_, label)| number_width(&label) + 6.0))
            .map(|labels| title + labels)
            .fold(LEFT_MARGIN, f64::max)
            .min(LEFT_MARGIN.max(size.0 * 0.45));
        let [mut left, right, top, bottom] = match figure.bare {
            true => [2.0; 4],
            false => [
                left_margin,
                if figure.series.iter().any(has_colour_bar) { COLOUR_BAR } else { 14.0 },
                if is_printed { 8.0 } else { 24.0 },
                34.0,
            ],
        };
        let (mut width, mut height) = ((size.0 - left - right).max(1.0), (size.1 - top - bottom).max(1.0));
        let left_margin = left;
        if let Some(aspect) = figure.aspect {
            height = height.min(width / aspect);
            left += (width - height * aspect) / 2.0;
            width = height * aspect;
        }
        Self {
            size,
            x: Scale { values: x, pixels: (left, left + width), log: figure.x.log },
            y: Scale { values: y, pixels: (top + height, top), log: figure.y.log },
            left_margin,
        }
    }

    pub fn place(&self, [x, y]: [f64; 2]) -> (f64, f64) {
        (self.x.pixel(x), self.y.pixel(y))
    }

    pub(crate) fn holds(&self, (x, y): (f64, f64)) -> bool {
        (self.x.pixels.0 - 0.5..=self.x.pixels.1 + 0.5).contains(&x)
            && (self.y.pixels.1 - 0.5..=self.y.pixels.0 + 0.5).contains(&y)
    }

    /// The stretches of a path that lie within the plot, by Liang and Barsky's method.
    pub(crate) fn clip(&self, points: &[[f64; 2]]) -> Vec<Vec<(f64, f64)>> {
        let mut stretches: Vec<Vec<(f64, f64)>> = Vec::new();
        let mut is_joined = false;
        for pair in points.windows(2) {
            let (from, to) = (self.place(pair[0]), self.place(pair[1]));
            let (mut enter, mut leave) = (0f64, 1f64);
            for (start, change, (a, b)) in
                [(from.0, to.0 - from.0, self.x.pixels), (from.1, to.1 - from.1, self.y.pixels)]
            {
                let (a, b) = ((a - start) / change, (b - start) / change);
                (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
            }
            let at = |share: f64| (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1));
            let is_seen = enter <= leave && self.holds(at(enter)) && self.holds(at(leave));
            match stretches.last_mut() {
                _ if !is_seen => {}
                Some(stretch) if is_joined => stretch.push(at(leave)),
                _ => stretches.push(vec![at(enter), at(leave)]),
            }
            is_joined = is_seen && leave == 1.0;
        }
        stretches
    }
}

impl Axis {
    /// Its title, upright beside a figure of this height. Lines that are still too long are set smaller.
    pub(crate) fn title_lines(&self, height: f64) -> Vec<String> {
        let room = (height - 4.0).max(1.0);
        wrapped(&self.label, (text_width(&self.label) / 1.6).clamp(room, room / 0.75), 2)
    }
}

/// In the widest of the usual fonts, where a digit is wider than the average letter.
fn number_width(label: &str) -> f64 {
    label
        .chars()
        .map(|letter| match letter {
            '.' => 3.5,
            '−' => 9.3,
            _ => 7.0,
        })
        .sum()
}

fn ranges(figure: &Figure) -> ((f64, f64), (f64, f64)) {
    let has = |is: fn(&Mark) -> bool| figure.series.iter().any(|series| is(&series.mark));
    let padded = |(low, high): (f64, f64), log: bool, share: f64| match log {
        true => (low / (high / low).powf(share), high * (high / low).powf(share)),
        false => (low - share * (high - low), high + share * (high - low)),
    };
    let (is_planar, is_covered) = (figure.is_planar(), has(|mark| matches!(mark, Mark::Heat(_))));
    let framing = figure.series.iter().filter(|series| !is_covered || matches!(series.mark, Mark::Heat(_)));
    let (mut outlines, mut band_edges) = (Vec::new(), Vec::new());
    for series in framing {
        // Among lines, a faint path is the band of a single step.
        let is_bar = series.faint && !is_planar && matches!(series.mark, Mark::Path(_));
        let is_band = is_bar || matches!(series.mark, Mark::Band(_));
        if is_band { &mut band_edges } else { &mut outlines }.extend(series.mark.outlines());
    }
    let x = figure.x.range.unwrap_or_else(|| {
        let events = figure.events.iter().map(|event| event.at).filter(|_| is_planar && !is_covered);
        let points = outlines.iter().chain(&band_edges).flatten();
        let all = extent(&mut points.map(|point| point[0]).chain(events), figure.x.log);
        let has_symbols = has(|mark| matches!(mark, Mark::Points(..) | Mark::Intervals(_) | Mark::Path(_)));
        padded(all, figure.x.log, if has_symbols && !is_covered { 0.04 } else { 0.0 })
    });
    let y = figure.y.range.unwrap_or_else(|| {
        let shown =
            outlines.iter().flat_map(|outline| if is_planar { outline.clone() } else { visible(outline, x) });
        let fixed_marks = figure
            .rules
            .iter()
            .map(|rule| rule.at)
            .chain((0..figure.y.names.len()).map(|index| index as f64));
        let mut values: Vec<_> = shown.map(|point| point[1]).chain(fixed_marks).collect();
        let band_edges: Vec<_> = band_edges.iter().map(|edge| visible(edge, x)).collect();
        values.extend(within_reach(&band_edges, &values));
        let all = extent(&mut values.into_iter(), figure.y.log);
        let (low, high) = padded(all, figure.y.log, if is_covered { 0.0 } else { 0.07 });
        let stands_on_zero = has(|mark| matches!(mark, Mark::Bars { .. })) && all.0 >= 0.0 && !figure.y.log;
        (if stands_on_zero { all.0 } else { low }, high)
    });
    (x, y)
}

/// The heights of the bands' edges, held back where they run far beyond the data, as an interval over three runs
/// does. The view keeps each edge's average, and does not cross zero for a band alone.
fn within_reach(edges: &[Vec<[f64; 2]>], data: &[f64]) -> Vec<f64> {
    let heights =
        |edge: &Vec<[f64; 2]>| edge.iter().map(|point| point[1]).filter(|y| y.is_finite()).collect();
    let edges: Vec<Vec<f64>> = edges.iter().map(heights).collect();
    if !data.iter().any(|value| value.is_finite()) {
        return edges.concat();
    }
    let averages = edges.iter().map(|edge| edge.iter().sum::<f64>() / edge.len() as f64);
    let (low, high) = extent(&mut data.iter().copied().chain(averages), false);
    let floor = if data.iter().any(|value| *value < 0.0) { f64::MIN } else { 0.0 };
    let ceiling = if floor == 0.0 || data.iter().any(|value| *value > 0.0) { f64::MAX } else { 0.0 };
    let reach = BAND_REACH * (high.min(ceiling) - low.max(floor));
    edges
        .concat()
        .into_iter()
        .map(|y| y.max((low - reach).max(floor)).min((high + reach).min(ceiling)))
        .collect()
}

/// A range that is never empty.
pub(crate) fn extent(values: &mut dyn Iterator<Item = f64>, log: bool) -> (f64, f64) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Colour;

    #[test]
    fn a_band_is_in_view_unless_it_runs_far_beyond_the_data() {
        let view = |margin: fn(f64) -> f64| {
            let line: Vec<_> = (1..=50).map(|step| [f64::from(step), 10.0 * f64::from(step)]).collect();
            let band = line.iter().map(|&[x, y]| [x, y - margin(x), y + margin(x)]).collect();
            let series = [Mark::Band(band), Mark::Line(line)].map(|mark| Series::new("", Colour::Text, mark));
            Layout::new(&Figure::new(Axis::default(), Axis::default(), series.into()), (400.0, 300.0), false)
                .y
                .values
        };
        let (low, high) = view(|x| x);
        assert!(low < 9.0 && high > 550.0);
        let (low, high) = view(|x| if x > 45.0 { 1200.0 } else { x });
        assert!((-50.0..0.0).contains(&low) && (500.0..700.0).contains(&high), "{low} to {high}");
    }

    #[test]
    fn a_long_title_takes_two_lines_beside_its_axis_and_stacked_plots_still_line_up() {
        let line = Series::new("", Colour::Text, Mark::Line(vec![[0.0, -1.0], [1.0, 1.0]]));
        let y = Axis::new("pole angular velocity", "rad/s");
        assert_eq!(y.title_lines(150.0), ["pole angular velocity", "(rad/s)"]);
        assert_eq!(y.title_lines(400.0), ["pole angular velocity (rad/s)"]);
        let figure = Figure::new(Axis::counting("step"), y, vec![line]);
        assert_eq!(Layout::new(&figure, (340.0, 150.0), false).x.pixels.0, LEFT_MARGIN);
    }

    #[test]
    fn the_labels_of_a_nearly_constant_line_fit_beside_it() {
        let margin_and_labels = |low: f64, high: f64| {
            let line = Series::new("", Colour::Text, Mark::Line(vec![[0.0, low], [1.0, high]]));
            let figure = Figure::new(Axis::counting("step"), Axis::default(), vec![line]);
            let layout = Layout::new(&figure, (340.0, 130.0), false);
            (layout.left_margin, layout.y.ticks(&figure.y, Y_TICK_SPACING))
        };
        assert_eq!(margin_and_labels(-1.0, 2500.0).0, LEFT_MARGIN);
        let (margin, labels) = margin_and_labels(0.404_999_864_4, 0.404_999_864_9);
        assert!(margin > LEFT_MARGIN && labels.iter().all(|(_, label)| number_width(label) + 6.0 <= margin));
    }
}
