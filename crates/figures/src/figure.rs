use episcope_core::text::brief;

/// A role, which a [`crate::Theme`] turns into a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    /// A source keeps its place in the palette everywhere.
    Source(usize),
    Muted,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    pub label: String,
    pub log: bool,
    /// Only whole numbers make sense as ticks.
    pub whole: bool,
    /// Names for the values 0, 1, 2, …
    pub names: Vec<String>,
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

/// Points are in order of x. One whose y is not finite leaves a gap.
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub name: String,
    pub colour: Colour,
    pub mark: Mark,
    /// A faint series backs another up, and has no legend entry or hover value of its own.
    pub faint: bool,
}

impl Series {
    pub fn new(name: impl Into<String>, colour: Colour, mark: Mark) -> Self {
        Self { name: name.into(), colour, mark, faint: false }
    }
}

/// A dashed line across the plot.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub at: f64,
    pub label: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figure {
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    pub rules: Vec<Rule>,
    /// Places on the x axis where something happened, such as a restart.
    pub events: Vec<Rule>,
}

/// What one series shows at some x.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub series: usize,
    /// The point's x twice, or a bar's edges.
    pub span: (f64, f64),
    pub value: f64,
}

impl Figure {
    /// Empty for a single series. A line that goes back on itself comes in several pieces of one name.
    pub fn legend(&self) -> Vec<&Series> {
        let mut named: Vec<_> = self.series.iter().filter(|series| !series.faint).collect();
        named.dedup_by_key(|series| &series.name);
        if named.len() > 1 { named } else { Vec::new() }
    }

    pub fn read(&self, x: f64) -> Vec<Reading> {
        let named = self.series.iter().enumerate().filter(|(_, series)| !series.faint);
        named
            .filter_map(|(index, series)| {
                series.mark.read(x).map(|(span, value)| Reading { series: index, span, value })
            })
            .collect()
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
            Self::Band(_) => None,
        }
    }

    /// The lines that trace the mark: one, or a band's two.
    pub(crate) fn outlines(&self) -> Vec<Vec<[f64; 2]>> {
        match self {
            Self::Line(points) => vec![points.clone()],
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
