//! A figure on a page of its own, with its title and legend, and the figure's data.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::draw::{Drawn, draw_on};
use crate::table::{Cell, Table};
use crate::{Figure, Layout, Mark, Theme};

const LEGEND_ROW: f64 = 16.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Sheet {
    pub figure: Figure,
    pub zoom: Option<(f64, f64)>,
    pub title: String,
    pub size: (u32, u32),
    /// Serif type half as large again, in black on white.
    pub paper: bool,
}

impl Theme {
    pub fn paper() -> Self {
        let palette = [0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0x9b9000, 0x000000u32];
        let rgb = |colour: u32| RGBColor((colour >> 16) as u8, (colour >> 8) as u8, colour as u8);
        Self {
            background: WHITE,
            text: BLACK,
            muted: rgb(0x222222),
            grid: rgb(0xe2e2e2),
            sources: palette.map(rgb).into(),
            font: "serif",
            font_scale: 1.0,
        }
    }
}

impl Sheet {
    /// The backend has `ratio` of its pixels to one of the sheet's.
    pub fn draw<B: DrawingBackend>(&self, backend: B, screen: &Theme, ratio: f64) -> Drawn<B> {
        let (theme, scale) = if self.paper {
            (Theme { font_scale: screen.font_scale, ..Theme::paper() }, 1.5)
        } else {
            (screen.clone(), 1.0)
        };
        let (width, height, ratio) =
            (f64::from(self.size.0) / scale, f64::from(self.size.1) / scale, ratio * scale);
        let at = |x: f64, y: f64| ((x * ratio) as i32, (y * ratio) as i32);
        let style = |size: f64, side| {
            (theme.font, size * ratio * theme.font_scale)
                .into_font()
                .color(&theme.text)
                .pos(Pos::new(side, VPos::Center))
        };
        let area = backend.into_drawing_area();
        area.fill(&theme.background)?;
        area.draw_text(&self.title, &style(13.0, HPos::Center), at(width / 2.0, 15.0))?;

        let (mut x, mut rows, mut entries) = (f64::INFINITY, 0.0, Vec::new());
        for series in self.figure.legend() {
            let extent = 26.0 + 6.2 * series.name.chars().count() as f64;
            if x + extent > width {
                (x, rows) = (52.0, rows + 1.0);
            }
            entries.push((x, rows, series));
            x += extent;
        }
        let (top, bottom) = (if self.title.is_empty() { 6.0 } else { 26.0 }, 6.0 + rows * LEGEND_ROW);
        for (x, row, series) in entries {
            let y = height - bottom + (row - 0.4) * LEGEND_ROW;
            area.draw(&Circle::new(
                at(x + 4.0, y),
                (4.0 * ratio) as i32,
                theme.colour(series.colour).filled(),
            ))?;
            area.draw_text(&series.name, &style(11.0, HPos::Left), at(x + 12.0, y))?;
        }
        let layout = Layout::of(&self.figure, (width - 10.0, height - top - bottom), self.zoom);
        let (left, top) = at(6.0, top);
        draw_on(area.margin(top, 0, left, 0), &self.figure, &layout, &theme, ratio)
    }

    pub fn svg(&self, screen: &Theme) -> String {
        // Drawn large and scaled down, since plotters has only whole coordinates. It also shrinks SVG type.
        const FINENESS: u32 = 8;
        let ((width, height), mut text) = (self.size, String::new());
        let theme = Theme { font_scale: 1.24, ..screen.clone() };
        self.draw(
            SVGBackend::with_string(&mut text, (width * FINENESS, height * FINENESS)),
            &theme,
            FINENESS.into(),
        )
        .ok();
        let size = |scale: u32| format!("width=\"{}\" height=\"{}\"", width * scale, height * scale);
        text.replacen(&size(FINENESS), &format!("{} stroke-linejoin=\"round\"", size(1)), 1)
            .replace(|letter: char| letter.is_control() && letter != '\n', " ")
    }
}

impl Figure {
    /// One row for each point or bar. A bar's x is its left edge; a band has two values.
    pub fn table(&self) -> Table {
        let has = |is: fn(&Mark) -> bool| self.series.iter().any(|series| is(&series.mark));
        let (has_bars, has_bands) =
            (has(|mark| matches!(mark, Mark::Bars { .. })), has(|mark| matches!(mark, Mark::Band(_))));
        let (x, y) = (&self.x.label, &self.y.label);
        let header = [
            Some("series".into()),
            Some(x.clone()),
            has_bars.then(|| format!("{x}, up to")),
            Some(y.clone()),
            has_bands.then(|| format!("{y}, up to")),
        ];
        let mut rows = Vec::new();
        for series in &self.series {
            let points: Vec<_> = match &series.mark {
                Mark::Line(points) | Mark::Steps(points) | Mark::Levels(points) => {
                    points.iter().map(|&[x, y]| [x, f64::NAN, y, f64::NAN]).collect()
                }
                Mark::Bars { edges, heights } => {
                    edges.windows(2).zip(heights).map(|(pair, &y)| [pair[0], pair[1], y, f64::NAN]).collect()
                }
                Mark::Band(points) => points.iter().map(|&[x, low, high]| [x, f64::NAN, low, high]).collect(),
            };
            rows.extend(points.into_iter().map(|values| {
                let shown = values
                    .into_iter()
                    .zip([true, has_bars, true, has_bands])
                    .filter(|(_, is_shown)| *is_shown);
                std::iter::once(Cell::Text(series.name.clone()))
                    .chain(shown.map(|(value, _)| Cell::Number(value, 3)))
                    .collect()
            }));
        }
        Table { header: header.into_iter().flatten().collect(), rows }
    }
}
