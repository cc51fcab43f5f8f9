use std::sync::Arc;

use episcope_core::text::brief;

use crate::heat::{HeatMap, Shading};
use crate::picture::Picture;
use crate::style::RAW_SUFFIX;

/// A role, which a [`crate::Theme`] turns into a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    /// A source keeps its place in the palette everywhere.
    Source(usize),
    /// A source's colour, mixed with this many hundredths of white, or of black if negative.
    Shade(usize, i8),
    Muted,
    Text,
    /// The same in every theme.
    Rgb([u8; 3]),
}

impl Colour {
    pub const GOOD: Self = Self::Rgb([0x2c, 0xa0, 0x2c]);
    pub const BAD: Self = Self::Rgb([0xd6, 0x27, 0x28]);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    Dot,
    Ring,
    Cross,
    Star,
}

/// What stands for a series in the legend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glyph {
    Symbol(Symbol),
    Line(Stroke),
}

episcope_core::choice! {
    Stroke {
        Solid = "solid", "Solid";
        Dashed = "dashed", "Dashed";
        Dotted = "dotted", "Dotted";
        DashDot = "dash-dot", "Dash and dot";
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    pub label: String,
    pub log: bool,
    /// Only whole numbers make sense as ticks.
    pub whole: bool,
    /// Names for the values 0, 1, 2, …
    pub names: Vec<String>,
    /// What is shown, if not all that there is. On the y axis the first may be the higher.
    pub range: Option<(f64, f64)>,
}

impl Axis {
    pub fn new(name: &str, unit: &str) -> Self {
        Self {
            label: if unit.is_empty() { name.into() } else { format!("{name} ({unit})") },
            ..Self::default()
        }
    }

    pub fn counting(name: &str) -> Self {
        Self { whole: true, ..Self::new(name, "") }
    }

    pub fn describe(&self, value: f64) -> String {
        let name = self.names.get(value as usize).filter(|_| value >= 0.0 && value.fract() == 0.0);
        name.cloned().unwrap_or_else(|| brief(value))
    }
}

/// The points of lines, steps and bands are in order of x. One whose y is not finite leaves a gap.
#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    Line(Vec<[f64; 2]>),
    /// Each value holds until the next point.
    Steps(Vec<[f64; 2]>),
    /// Steps without the risers, which would fill the plot of a value that keeps switching.
    Levels(Vec<[f64; 2]>),
    /// There is one more edge than heights.
    Bars {
        edges: Vec<f64>,
        heights: Vec<f64>,
    },
    /// x, low and high.
    Band(Vec<[f64; 3]>),
    /// A line that may go in any direction. It is cut at the plot's edges.
    Path(Vec<[f64; 2]>),
    Points(Symbol, Vec<[f64; 2]>),
    /// Horizontal intervals: y, low, centre and high.
    Intervals(Vec<[f64; 4]>),
    Heat(Arc<HeatMap>),
    /// One unit to a pixel; see [`Figure::of_picture`].
    Picture(Arc<Picture>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub name: String,
    pub colour: Colour,
    pub mark: Mark,
    /// A faint series backs another up, and has no legend entry or hover value of its own.
    pub faint: bool,
    /// For lines and paths.
    pub dashed: bool,
    /// A line style that was chosen for it, in place of its own.
    pub restyled: Option<Stroke>,
}

impl Series {
    pub fn new(name: impl Into<String>, colour: Colour, mark: Mark) -> Self {
        Self { name: name.into(), colour, mark, faint: false, dashed: false, restyled: None }
    }

    pub fn stroke(&self) -> Stroke {
        self.restyled.unwrap_or(if self.dashed { Stroke::Dashed } else { Stroke::Solid })
    }

    pub fn is_line(&self) -> bool {
        matches!(self.mark, Mark::Line(_) | Mark::Steps(_) | Mark::Path(_))
    }
}

/// A dashed line across the plot.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub at: f64,
    pub label: String,
}

/// A shaded and named range of x.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub x: (f64, f64),
    pub label: String,
    pub colour: Colour,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figure {
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    pub rules: Vec<Rule>,
    /// Places on the x axis where something happened, such as a restart.
    pub events: Vec<Rule>,
    pub spans: Vec<Span>,
    /// Entries of the legend for what no series names, such as faint lines and rules.
    pub keys: Vec<(String, Colour, Glyph)>,
    /// What its lines and bands are; see [`Self::explanation`].
    pub caption: String,
    /// The plot's width over its height, if that is fixed.
    pub aspect: Option<f64>,
    /// Without axes.
    pub bare: bool,
}

/// A figure among others.
#[derive(Clone, Debug, PartialEq)]
pub struct Panel {
    pub title: String,
    /// Shown under it, and not exported.
    pub note: String,
    pub figure: Figure,
    /// The columns and rows that it takes.
    pub span: (usize, usize),
}

impl Panel {
    pub fn new(title: impl Into<String>, figure: Figure) -> Self {
        Self { title: title.into(), note: String::new(), figure, span: (1, 1) }
    }

    pub fn noted(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }
}

impl Default for Panel {
    fn default() -> Self {
        Self::new("", Figure::default())
    }
}

impl Figure {
    pub fn new(x: Axis, y: Axis, series: Vec<Series>) -> Self {
        Self { x, y, series, ..Self::default() }
    }

    pub fn keyed(mut self, name: &str, colour: Colour, glyph: Glyph) -> Self {
        self.keys.push((name.into(), colour, glyph));
        self
    }

    /// Names its rules and events in the legend, if it has any.
    pub fn with_rules_named(self, name: &str) -> Self {
        match self.rules.is_empty() && self.events.is_empty() {
            true => self,
            false => self.keyed(name, Colour::Muted, Glyph::Line(Stroke::Dashed)),
        }
    }

    pub(crate) fn is_covered(&self) -> bool {
        self.series.iter().any(|series| matches!(series.mark, Mark::Heat(_) | Mark::Picture(_)))
    }

    /// A picture without axes. Clear `bare` to show its pixel coordinates.
    pub fn of_picture(picture: Picture) -> Self {
        let (width, height) = (picture.width as f64, picture.height as f64);
        let axis = |range| Axis { range: Some(range), ..Axis::counting("") };
        let series = Series::new("", Colour::Muted, Mark::Picture(Arc::new(picture)));
        let figure = Self::new(axis((-0.5, width - 0.5)), axis((height - 0.5, -0.5)), vec![series]);
        Self { aspect: Some(width / height), bare: true, ..figure }
    }

    /// Whether it shows a plane, rather than values along x. Such a figure zooms in both directions.
    pub fn is_planar(&self) -> bool {
        let is_along_x = |series: &Series| {
            matches!(
                series.mark,
                Mark::Line(_) | Mark::Steps(_) | Mark::Levels(_) | Mark::Bars { .. } | Mark::Band(_)
            )
        };
        self.aspect.is_some() || (!self.series.is_empty() && !self.series.iter().any(is_along_x))
    }

    /// Goes with the legend. Without a caption, a band named "ppo, 95% interval" explains itself.
    pub fn explanation(&self) -> String {
        let mut bands = self.series.iter().filter(|series| matches!(series.mark, Mark::Band(_)));
        match bands.find_map(|band| band.name.rsplit_once(", ")) {
            Some((_, meaning)) if self.caption.is_empty() => format!("Band: {meaning}."),
            _ => self.caption.clone(),
        }
    }

    /// One entry for each name. A lone line, or lone bars, need none: the y axis names them, as it does intervals.
    pub fn legend(&self) -> Vec<(&str, Colour, Glyph)> {
        let mut entries: Vec<(&str, Colour, Glyph)> = Vec::new();
        for series in self.series.iter().filter(|series| !series.faint && !series.name.is_empty()) {
            let glyph = match &series.mark {
                Mark::Heat(map) => {
                    if let Shading::Classes(classes) = &map.shading {
                        entries.extend(
                            classes
                                .iter()
                                .map(|(name, colour)| (name.as_str(), *colour, Glyph::Symbol(Symbol::Dot))),
                        );
                    }
                    continue;
                }
                Mark::Intervals(_) => continue,
                Mark::Points(symbol, _) => Glyph::Symbol(*symbol),
                _ if series.is_line() => Glyph::Line(series.stroke()),
                _ => Glyph::Symbol(Symbol::Dot),
            };
            if entries.iter().all(|(name, ..)| *name != series.name) {
                entries.push((&series.name, series.colour, glyph));
            }
        }
        if self.series.iter().any(|series| series.faint && series.name.ends_with(RAW_SUFFIX)) {
            entries.push(("unsmoothed (faint)", Colour::Muted, Glyph::Line(Stroke::Solid)));
        } else if entries.len() == 1 && !self.is_planar() {
            entries.clear();
        }
        entries.extend(self.keys.iter().map(|(name, colour, glyph)| (name.as_str(), *colour, *glyph)));
        entries
    }
}

impl Mark {
    /// The lines that trace the mark: one, or a band's two.
    pub(crate) fn outlines(&self) -> Vec<Vec<[f64; 2]>> {
        match self {
            Self::Line(points) | Self::Path(points) | Self::Points(_, points) => vec![points.clone()],
            Self::Intervals(rows) => vec![
                rows.iter().flat_map(|&[y, low, centre, high]| [[low, y], [centre, y], [high, y]]).collect(),
            ],
            Self::Heat(map) => vec![vec![[map.x.0, map.y.0], [map.x.1, map.y.1]]],
            Self::Picture(_) => Vec::new(),
            Self::Steps(points) => {
                let held = points.windows(2).flat_map(|pair| [pair[0], [pair[1][0], pair[0][1]]]);
                vec![held.chain(points.last().copied()).collect()]
            }
            Self::Levels(points) => {
                let level = |pair: &[[f64; 2]]| [pair[0], [pair[1][0], pair[0][1]], [pair[1][0], f64::NAN]];
                let len = |pair: &[[f64; 2]]| if pair[0][1] == pair[1][1] { 2 } else { 3 };
                vec![points.windows(2).flat_map(|pair| level(pair).into_iter().take(len(pair))).collect()]
            }
            Self::Bars { edges, heights } => {
                let bar = |(pair, &height): (&[f64], &f64)| {
                    [[pair[0], 0.0], [pair[0], height], [pair[1], height], [pair[1], 0.0]]
                };
                vec![edges.windows(2).zip(heights).flat_map(bar).collect()]
            }
            Self::Band(points) => {
                [1, 2].map(|side| points.iter().map(|point| [point[0], point[side]]).collect()).into()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(figure: &Figure) -> Vec<&str> {
        figure.legend().into_iter().map(|(name, ..)| name).collect()
    }

    #[test]
    fn every_mark_that_no_axis_names_is_in_the_legend() {
        let figure = |series| Figure::new(Axis::default(), Axis::default(), series);
        let named = |name: &str, mark| Series::new(name, Colour::Text, mark);
        let line = named("torque", Mark::Line(vec![[0.0, 1.0]]));
        assert!(names(&figure(vec![line.clone()]).with_rules_named("bounds")).is_empty());
        let bounded =
            Figure { rules: vec![Rule { at: 2.0, label: String::new() }], ..figure(vec![line.clone()]) };
        assert_eq!(names(&bounded.with_rules_named("bounds")), ["bounds"]);
        let raw = Series { faint: true, name: format!("torque{RAW_SUFFIX}"), ..line.clone() };
        assert_eq!(names(&figure(vec![raw, line])), ["torque", "unsmoothed (faint)"]);
        let map = named("Q", Mark::Heat(Arc::new(HeatMap::around((0.0, 1.0), (0.0, 1.0), 2, vec![0.0; 4]))));
        let stars = named("sampled actions", Mark::Points(Symbol::Star, vec![[0.5; 2]]));
        assert_eq!(names(&figure(vec![map, stars])), ["sampled actions"]);
    }
}
