//! Figures on a page of their own, with titles and legends, and their data.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use crate::pen::{PaintPicture, Pen, Surface, Type, text_width};
use crate::picture::Picture;
use crate::table::{Cell, Table};
use crate::{Figure, Glyph, Layout, Mark, Panel, Theme};

const LEGEND_ROW: f64 = 16.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    pub panels: Vec<Panel>,
    pub columns: usize,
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
    /// The column and row of each panel, which takes the first place that is free, and the number of rows.
    pub fn places(&self) -> (Vec<(usize, usize)>, usize) {
        let (columns, mut taken) = (self.columns.max(1), Vec::new());
        let mut place = |panel: &Panel| {
            let (wide, tall) = (panel.span.0.min(columns), panel.span.1);
            let cells =
                |first: usize| (0..wide * tall).map(move |at| first + at / wide * columns + at % wide);
            let is_free = |first: &usize| {
                first % columns + wide <= columns && cells(*first).all(|cell| !taken.contains(&cell))
            };
            let first = (0..).find(is_free).unwrap_or(0);
            taken.extend(cells(first));
            (first % columns, first / columns)
        };
        let places = self.panels.iter().map(&mut place).collect();
        (places, taken.iter().max().map_or(1, |last| last / columns + 1))
    }

    /// The backend has `ratio` of its pixels to one of the sheet's.
    pub fn draw(&self, mut backend: impl DrawingBackend, pictures: PaintPicture, screen: &Theme, ratio: f64) {
        self.draw_on(&mut backend, pictures, screen, ratio);
        backend.present().ok();
    }

    fn draw_on(&self, surface: &mut dyn Surface, pictures: PaintPicture, screen: &Theme, ratio: f64) {
        let (theme, scale) = match self.paper {
            true => (&Theme { font_scale: screen.font_scale, ..Theme::paper() }, 1.5),
            false => (screen, 1.0),
        };
        let (width, height) = (f64::from(self.size.0) / scale, f64::from(self.size.1) / scale);
        let mut pictures = |picture: &Picture, place: [f64; 4]| pictures(picture, place);
        let mut pen =
            Pen { surface, pictures: &mut pictures, theme, ratio: ratio * scale, origin: (0.0, 0.0) };
        pen.rectangle((0.0, 0.0), (width, height), theme.background.into());
        pen.heading(&self.title, (width / 2.0, 15.0), 13.0);

        let top = if self.title.is_empty() { 6.0 } else { 26.0 };
        let (places, rows) = self.places();
        let cell = ((width - 10.0) / self.columns.max(1) as f64, (height - top - 6.0) / rows as f64);
        for (panel, (column, row)) in self.panels.iter().zip(places) {
            pen.origin = (6.0 + column as f64 * cell.0, top + row as f64 * cell.1);
            let size = (panel.span.0.min(self.columns.max(1)) as f64 * cell.0, panel.span.1 as f64 * cell.1);
            let heading = if panel.title.is_empty() { 0.0 } else { 16.0 };
            let legend = pen.legend(&panel.figure, size);
            let layout = Layout::new(&panel.figure, (size.0, size.1 - heading - legend), self.paper);
            pen.heading(&panel.title, ((layout.x.pixels.0 + layout.x.pixels.1) / 2.0, 9.0), 12.0);
            pen.origin.1 += heading;
            pen.figure(&panel.figure, &layout);
        }
    }

    /// `address` gives a picture's data URL.
    pub fn svg(&self, screen: &Theme, address: &dyn Fn(&Picture) -> String) -> String {
        // Drawn large and scaled down, since plotters has only whole coordinates. It also shrinks SVG type.
        const FINENESS: u32 = 8;
        let ((width, height), mut text, mut images) = (self.size, String::new(), String::new());
        let mut embed = |picture: &Picture, [x, y, width, height]: [f64; 4]| {
            images += &format!(
                "<image x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" preserveAspectRatio=\"none\" href=\"{}\"/>\n",
                address(picture)
            );
        };
        let backend = SVGBackend::with_string(&mut text, (width * FINENESS, height * FINENESS));
        self.draw(backend, &mut embed, &Theme { font_scale: 1.24, ..screen.clone() }, FINENESS.into());
        // Pictures lie just over the background, which is the first shape.
        text.insert_str(text.find("/>").map_or(0, |end| end + 2), &images);
        let size = |scale: u32| format!("width=\"{}\" height=\"{}\"", width * scale, height * scale);
        text.replacen(&size(FINENESS), &format!("{} stroke-linejoin=\"round\"", size(1)), 1)
            .replace(|letter: char| letter.is_control() && letter != '\n', " ")
    }

    /// The panels' tables, a blank line apart and each under its title.
    pub fn csv(&self) -> String {
        let table = |panel: &Panel| {
            let title = Table { header: vec![panel.title.clone()], rows: Vec::new() }.csv();
            let title = if self.panels.len() > 1 { title } else { String::new() };
            title + &panel.figure.table().csv()
        };
        self.panels.iter().map(table).collect::<Vec<_>>().join("\n")
    }
}

impl Pen<'_> {
    fn heading(&mut self, text: &str, at: (f64, f64), size: f64) {
        self.styled_text(
            text,
            at,
            Type { size, side: HPos::Center, colour: self.theme.text, upright: false },
        );
    }

    /// Draws it at the foot of a panel, and gives its height.
    fn legend(&mut self, figure: &Figure, (width, height): (f64, f64)) -> f64 {
        let (mut x, mut rows, mut entries) = (f64::INFINITY, 0.0, Vec::new());
        for entry in figure.legend() {
            let extent = 28.0 + text_width(entry.0);
            if x + extent > width {
                (x, rows) = (46.0, rows + 1.0);
            }
            entries.push((x, rows, entry));
            x += extent;
        }
        for (x, row, (name, colour, glyph)) in entries {
            let (y, colour) = (height + (row - rows - 0.4) * LEGEND_ROW, self.theme.colour(colour).into());
            match glyph {
                Glyph::Symbol(symbol) => self.symbol(symbol, (x + 6.0, y), colour),
                Glyph::Dashes => self.dashed(&[(x, y), (x + 12.0, y)], colour, 1.5),
            }
            self.text(name, (x + 15.0, y), HPos::Left, self.theme.text);
        }
        rows * LEGEND_ROW
    }
}

impl Figure {
    /// One row for each point, bar, interval or cell. A bar's x is its left edge; a band has two values.
    pub fn table(&self) -> Table {
        const NONE: f64 = f64::NAN;
        let (x, y) = (&self.x.label, &self.y.label);
        let columns = [x.clone(), format!("{x}, up to"), y.clone(), format!("{y}, up to"), "value".into()];
        let mut rows: Vec<(&str, [f64; 5])> = Vec::new();
        for series in &self.series {
            let mut add = |values: [f64; 5]| rows.push((&series.name, values));
            match &series.mark {
                Mark::Line(points)
                | Mark::Steps(points)
                | Mark::Levels(points)
                | Mark::Path(points)
                | Mark::Points(_, points) => points.iter().for_each(|&[x, y]| add([x, NONE, y, NONE, NONE])),
                Mark::Bars { edges, heights } => edges
                    .windows(2)
                    .zip(heights)
                    .for_each(|(pair, &y)| add([pair[0], pair[1], y, NONE, NONE])),
                Mark::Band(points) => {
                    points.iter().for_each(|&[x, low, high]| add([x, NONE, low, high, NONE]))
                }
                Mark::Intervals(rows) => {
                    rows.iter().for_each(|&[_, low, centre, high]| add([low, high, NONE, NONE, centre]))
                }
                Mark::Heat(map) => {
                    for (cell, &value) in map.values.iter().enumerate() {
                        let [x, y] = map.centre((cell % map.columns) as f64, (cell / map.columns) as f64);
                        add([x, NONE, y, NONE, value.into()]);
                    }
                }
                Mark::Picture(_) => {}
            }
        }
        let is_used = |column: &usize| rows.iter().any(|(_, values)| !values[*column].is_nan());
        let used: Vec<_> = (0..columns.len()).filter(is_used).collect();
        let cells = |(name, values): &(&str, [f64; 5])| {
            let numbers = used.iter().map(|&column| Cell::Number(values[column], 3));
            std::iter::once(Cell::Text((*name).into())).chain(numbers).collect()
        };
        let header =
            std::iter::once("series".into()).chain(used.iter().map(|&column| columns[column].clone()));
        Table { header: header.collect(), rows: rows.iter().map(cells).collect() }
    }
}
