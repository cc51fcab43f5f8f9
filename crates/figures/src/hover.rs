//! What a figure shows under the pointer.

use episcope_core::text::brief;

use crate::heat::Shading;
use crate::{Colour, Figure, Layout, Mark};

/// How far from a point, in pixels, the pointer still means it.
const REACH: f64 = 14.0;

/// What one series shows at some x.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub series: usize,
    /// The point's x twice, or a bar's edges.
    pub span: (f64, f64),
    pub value: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hover {
    pub heading: String,
    /// Each with a name and a value.
    pub rows: Vec<(Colour, String, String)>,
}

/// Where a figure was clicked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick {
    pub x: f64,
    pub y: f64,
    /// The series and the position in it of a [`Mark::Points`] point or an interval that is within reach.
    pub point: Option<(usize, usize)>,
}

impl Figure {
    pub fn read(&self, x: f64) -> Vec<Reading> {
        let named = self.series.iter().enumerate().filter(|(_, series)| !series.faint);
        named
            .filter_map(|(index, series)| {
                series.mark.read(x).map(|(span, value)| Reading { series: index, span, value })
            })
            .collect()
    }

    pub fn pick(&self, layout: &Layout, (x, y): (f64, f64)) -> Pick {
        let (mut point, mut shortest) = (None, REACH);
        for (series, own) in self.series.iter().enumerate() {
            let mut consider = |index: usize, (at_x, at_y): (f64, f64)| {
                if (at_x - x).hypot(at_y - y) < shortest {
                    (point, shortest) = (Some((series, index)), (at_x - x).hypot(at_y - y));
                }
            };
            match &own.mark {
                Mark::Points(_, points) => {
                    (0..).zip(points).for_each(|(index, &at)| consider(index, layout.place(at)))
                }
                Mark::Intervals(rows) => {
                    (0..).zip(rows).for_each(|(index, row)| consider(index, (x, layout.y.pixel(row[0]))))
                }
                _ => {}
            }
        }
        Pick { x: layout.x.value(x), y: layout.y.value(y), point }
    }

    pub fn hover(&self, layout: &Layout, place: (f64, f64)) -> Option<Hover> {
        let Pick { x, y, point } = self.pick(layout, place);
        let both = |[x, y]: [f64; 2]| {
            format!("{} {}, {} {}", self.x.label, self.x.describe(x), self.y.label, self.y.describe(y))
        };
        if let Some((series, index)) = point.map(|(series, index)| (&self.series[series], index)) {
            let (heading, value) = match &series.mark {
                Mark::Points(_, points) => (both(points[index]), String::new()),
                Mark::Intervals(rows) => {
                    let [_, low, centre, high] = rows[index].map(brief);
                    (
                        self.x.label.clone(),
                        if rows[index][1].is_nan() { centre } else { format!("{centre} ({low}, {high})") },
                    )
                }
                _ => return None,
            };
            return Some(Hover { heading, rows: vec![(series.colour, series.name.clone(), value)] });
        }
        for series in &self.series {
            let Mark::Heat(map) = &series.mark else { continue };
            let (column, row) = map.cell(x, y)?;
            let value = Some(map.values[row * map.columns + column]).filter(|value| !value.is_nan())?;
            let class =
                if let Shading::Classes(classes) = &map.shading { classes.get(value as usize) } else { None };
            let text = class.map_or_else(|| brief(value.into()), |(name, _)| name.clone());
            let heading = both(map.centre(column as f64, row as f64));
            return Some(Hover { heading, rows: vec![(Colour::Muted, series.name.clone(), text)] });
        }
        let readings = self.read(x);
        let Some(Reading { span: (low, high), .. }) = readings.first() else {
            return (self.is_planar() && !self.bare && self.y.names.is_empty())
                .then(|| Hover { heading: both([x, y]), rows: Vec::new() });
        };
        let at = match () {
            () if !self.x.names.is_empty() => self.x.describe(((low + high) / 2.0).round()),
            () if low == high => brief(*low),
            () => format!("{} to {}", brief(*low), brief(*high)),
        };
        let row = |reading: &Reading| {
            let series = &self.series[reading.series];
            (series.colour, series.name.clone(), self.y.describe(reading.value))
        };
        Some(Hover {
            heading: format!("{} {at}", self.x.label),
            rows: readings.iter().take(10).map(row).collect(),
        })
    }
}

impl Mark {
    fn read(&self, x: f64) -> Option<((f64, f64), f64)> {
        match self {
            Self::Line(points) | Self::Steps(points) | Self::Levels(points) => {
                let (first, last) = (points.first()?[0], points.last()?[0]);
                let slack = if points.len() > 1 {
                    (last - first) / (points.len() - 1) as f64 / 2.0
                } else {
                    f64::INFINITY
                };
                let after = points.partition_point(|point| point[0] < x);
                let neighbours = &points[after.saturating_sub(1)..(after + 1).min(points.len())];
                let nearest =
                    neighbours.iter().min_by(|a, b| (a[0] - x).abs().total_cmp(&(b[0] - x).abs()))?;
                (first - slack..=last + slack).contains(&x).then_some(((nearest[0], nearest[0]), nearest[1]))
            }
            Self::Bars { edges, heights } => {
                let bar = edges.partition_point(|edge| *edge <= x).checked_sub(1)?;
                heights.get(bar).map(|height| ((edges[bar], edges[bar + 1]), *height))
            }
            _ => None,
        }
    }
}
