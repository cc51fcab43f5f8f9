//! How a figure is to look on a page.

use episcope_core::problem::Problem;

use crate::{Axis, Colour, Figure, Layout, Mark, Panel, Series, Stroke};

/// The text of LaTeX's `article`, in TeX's points.
pub const ARTICLE_WIDTH: f64 = 345.0;
/// Ends the name of a line before smoothing.
pub(crate) const RAW_SUFFIX: &str = ", unsmoothed";

/// Whatever is absent stays as the figure has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AxisStyle {
    pub label: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeriesStyle {
    pub name: Option<String>,
    pub colour: Option<[u8; 3]>,
    pub stroke: Option<Stroke>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FigureStyle {
    pub title: String,
    pub caption: Option<String>,
    pub x: AxisStyle,
    pub y: AxisStyle,
    /// In TeX's points, as `\the\columnwidth` prints them.
    pub width: Option<f64>,
    pub height: Option<f64>,
    pub hides_raw_line: bool,
    /// The screen's colours and type, rather than serif type in black on white. A PDF never has them.
    pub as_on_screen: bool,
    /// By the name of a [`subjects`] entry.
    pub series: Vec<(String, SeriesStyle)>,
}

/// What a series is about, such as a method: its line, its band and its points are styled together.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub name: String,
    pub colour: Colour,
    /// Absent if it has no line.
    pub stroke: Option<Stroke>,
}

impl Subject {
    /// What follows its name in that of one of its series, such as ", band" or " (3 runs)".
    fn rest<'a>(&self, series: &'a Series) -> Option<&'a str> {
        let rest = series.name.strip_prefix(&self.name).filter(|_| series.colour == self.colour)?;
        (rest.is_empty() || rest.starts_with(", ") || rest.starts_with(" (")).then_some(rest)
    }
}

pub fn subjects(panels: &[Panel]) -> Vec<Subject> {
    let mut subjects: Vec<Subject> = Vec::new();
    let is_named =
        |series: &&Series| !series.faint && !series.name.is_empty() && !matches!(series.mark, Mark::Heat(_));
    for series in panels.iter().flat_map(|panel| &panel.figure.series).filter(is_named) {
        let stroke = series.is_line().then(|| series.stroke());
        match subjects.iter_mut().find(|subject| subject.rest(series).is_some()) {
            Some(subject) => subject.stroke = subject.stroke.or(stroke),
            None => {
                let counted = series.name.strip_suffix(" runs)").and_then(|name| name.rsplit_once(" ("));
                let name = counted.map_or(series.name.as_str(), |(name, _)| name).into();
                subjects.push(Subject { name, colour: series.colour, stroke });
            }
        }
    }
    subjects
}

impl AxisStyle {
    /// `shown` is the range that the axis would have.
    fn apply(&self, axis: &mut Axis, shown: (f64, f64), name: &str) -> Result<(), Problem> {
        axis.label = self.label.clone().unwrap_or_else(|| axis.label.clone());
        if self.min.or(self.max).is_none() {
            return Ok(());
        }
        let (low, high) =
            (self.min.unwrap_or(shown.0.min(shown.1)), self.max.unwrap_or(shown.0.max(shown.1)));
        if !(high - low).is_normal() || low > high {
            return Err(format!("the {name} axis must start below its end").into());
        }
        if axis.log && low <= 0.0 {
            return Err(format!("the {name} axis has a log scale, so it must start above zero").into());
        }
        axis.range = Some(if shown.0 > shown.1 { (high, low) } else { (low, high) });
        Ok(())
    }
}

impl FigureStyle {
    pub fn of_series(&self, name: &str) -> SeriesStyle {
        self.series
            .iter()
            .find(|(other, _)| other == name)
            .map(|(_, style)| style.clone())
            .unwrap_or_default()
    }

    /// An axis is styled wherever it has the label that it has in the first panel.
    pub fn applied(&self, panels: &[Panel]) -> Result<Vec<Panel>, Problem> {
        let subjects = subjects(panels);
        let shown = |figure: &Figure| Layout::new(figure, (400.0, 300.0), true);
        let mut styled = panels.to_vec();
        for Panel { figure, .. } in &mut styled {
            figure
                .series
                .retain(|series| !(self.hides_raw_line && series.faint && series.name.ends_with(RAW_SUFFIX)));
            self.restyle_series(figure, &subjects);
            let first = &panels[0].figure;
            if figure.x.label == first.x.label {
                let range = shown(figure).x.values;
                self.x.apply(&mut figure.x, range, "x")?;
            }
            if figure.y.label == first.y.label {
                let range = shown(figure).y.values;
                self.y.apply(&mut figure.y, range, "y")?;
            }
        }
        Ok(styled)
    }

    fn restyle_series(&self, figure: &mut Figure, subjects: &[Subject]) {
        for series in &mut figure.series {
            let own = subjects.iter().find_map(|subject| Some((subject, subject.rest(series)?.to_owned())));
            let Some((subject, rest)) = own else { continue };
            let style = self.of_series(&subject.name);
            series.restyled = style.stroke.filter(|_| !rest.starts_with(',')).or(series.restyled);
            series.name = style.name.map_or_else(|| series.name.clone(), |name| name + &rest);
            series.colour = style.colour.map_or(series.colour, Colour::Rgb);
        }
        for name in &mut figure.y.names {
            *name = self.of_series(name).name.unwrap_or_else(|| name.clone());
        }
    }
}

/// Whether any of the panels has a line from before smoothing.
pub fn has_raw_line(panels: &[Panel]) -> bool {
    let mut series = panels.iter().flat_map(|panel| &panel.figure.series);
    series.any(|series| series.faint && series.name.ends_with(RAW_SUFFIX))
}

/// As `#0072b2`.
pub fn hex([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub fn parse_hex(text: &str) -> Option<[u8; 3]> {
    let digits = text.strip_prefix('#').filter(|digits| digits.len() == 6)?;
    let [_, levels @ ..] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    Some(levels)
}
