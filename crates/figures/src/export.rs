//! Figures on a page of their own, with titles and legends, and their data.

mod legend;

use std::cell::RefCell;

use episcope_core::problem::Problem;
use episcope_core::scene::{PALETTE_SIZE, source_variable};
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use self::legend::Legend;
use crate::lettering::{USUAL_SIZE, text_width, wrapped};
use crate::pen::{PaintPicture, Pen, Surface, Type};
use crate::picture::Picture;
use crate::shapes::{Recorder, Shape};
use crate::style::{ARTICLE_WIDTH, FigureStyle};
use crate::table::{Cell, Table};
use crate::{Figure, Layout, Mark, Panel, Theme};

/// TeX's point, in those of PDF and SVG.
pub const TEX_POINT: f64 = 72.0 / 72.27;
/// What a pixel of the screen becomes, in points. This gives 8-point type at any width.
const PIXEL: f64 = 8.0 / 11.0;
const SIDES: std::ops::RangeInclusive<f64> = 72.0..=2_000.0;
/// Panels with axes go on in another row rather than be narrower, in points.
const NARROWEST_PANEL: f64 = 160.0;
/// In pixels, as are the following.
const MARGIN: f64 = 2.0;
const TITLE: f64 = 20.0;
const HEADING_SIZE: f64 = 12.0;
const HEADING_LINE: f64 = 14.0;
const TALLEST_LEGEND: f64 = 300.0;
const MOST_HEADING_LINES: usize = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    pub panels: Vec<Panel>,
    pub columns: usize,
    pub title: String,
    /// In TeX's points.
    pub size: (u32, u32),
    /// Serif type in black on white.
    pub paper: bool,
    /// In place of each panel's explanation.
    caption: Option<String>,
}

impl Theme {
    /// That of a screen. `colour` takes the name of a variable of the style sheet.
    pub fn of_variables(colour: &dyn Fn(&str) -> [u8; 3]) -> Self {
        let rgb = |variable: &str| {
            let [red, green, blue] = colour(variable);
            RGBColor(red, green, blue)
        };
        Self {
            background: rgb("--surface"),
            text: rgb("--text"),
            muted: rgb("--muted"),
            grid: rgb("--grid"),
            sources: (0..PALETTE_SIZE).map(|index| rgb(&source_variable(index))).collect(),
            font: "system-ui, sans-serif",
            font_scale: 1.0,
        }
    }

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
    /// Unless the style says otherwise, it is as wide as an article's text, and as tall as its legends need.
    pub fn new(panels: &[Panel], columns: usize, style: &FigureStyle) -> Result<Self, Problem> {
        if [style.width, style.height].iter().flatten().any(|side| !SIDES.contains(side)) {
            return Err("the width and height must be from 72 to 2,000 points".into());
        }
        let (width, are_bare) =
            (style.width.unwrap_or(ARTICLE_WIDTH), panels.iter().all(|panel| panel.figure.bare));
        let mut sheet = Self {
            panels: style.applied(panels)?,
            columns: if are_bare { columns } else { columns.min((width / NARROWEST_PANEL) as usize) }.max(1),
            title: style.title.clone(),
            size: (width as u32, 0),
            paper: !style.as_on_screen,
            caption: style.caption.clone(),
        };
        let height = |panel: &Panel| {
            let (width, figure) = (sheet.width_of(panel), &panel.figure);
            let plot = match figure.aspect {
                Some(aspect) if figure.bare => width / aspect,
                Some(aspect) => ((width - 74.0) / aspect).min(width) + 42.0,
                None if figure.is_planar() && !figure.y.names.is_empty() => {
                    50.0 + 20.0 * figure.y.names.len() as f64
                }
                None => (0.56 * width).clamp(160.0, 300.0),
            };
            (sheet.heading(panel) + plot + sheet.legend(panel, TALLEST_LEGEND).height()) / panel.span.1 as f64
        };
        let rows = sheet.panels.iter().map(height).fold(0.0, f64::max) * sheet.places().1 as f64;
        let needed = ((sheet.top() + rows + MARGIN) * PIXEL).min(4.0 * SIDES.end());
        sheet.size.1 = style.height.unwrap_or(needed.ceil()) as u32;
        Ok(sheet)
    }

    fn top(&self) -> f64 {
        MARGIN + if self.title.is_empty() { 0.0 } else { TITLE }
    }

    fn column_width(&self) -> f64 {
        (f64::from(self.size.0) / PIXEL - 2.0 * MARGIN) / self.columns.max(1) as f64
    }

    fn width_of(&self, panel: &Panel) -> f64 {
        panel.span.0.min(self.columns.max(1)) as f64 * self.column_width()
    }

    /// A title a little too long for one line is set smaller instead.
    fn title_lines(&self, panel: &Panel) -> Vec<String> {
        let room = self.width_of(panel) * USUAL_SIZE / HEADING_SIZE;
        let room = if text_width(&panel.title) < 1.2 * room { 1.2 * room } else { room };
        wrapped(&panel.title, room, MOST_HEADING_LINES)
    }

    /// All titles get the room of the longest, so that plots side by side are level.
    fn heading(&self, panel: &Panel) -> f64 {
        let lines = self.panels.iter().map(|other| self.title_lines(other).len()).fold(1, usize::max);
        if panel.title.is_empty() { 0.0 } else { 2.0 + HEADING_LINE * lines as f64 }
    }

    fn legend(&self, panel: &Panel, most_height: f64) -> Legend {
        let own = panel.figure.explanation();
        let explanation = self.caption.as_ref().filter(|_| !own.is_empty()).unwrap_or(&own);
        Legend::new(&panel.figure, explanation, self.width_of(panel), most_height)
    }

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

    /// The backend has `ratio` of its pixels to a point.
    pub fn draw(&self, mut backend: impl DrawingBackend, pictures: PaintPicture, screen: &Theme, ratio: f64) {
        self.draw_on(&mut backend, pictures, screen, ratio);
        backend.present().ok();
    }

    /// In the paper style, with `ratio` units to a point.
    pub fn shapes(&self, ratio: f64) -> Vec<Shape> {
        let shapes = RefCell::new(Vec::new());
        let mut pictures =
            |picture: &Picture, place| shapes.borrow_mut().push(Shape::Picture(picture.clone(), place));
        self.draw_on(&mut Recorder(&shapes), &mut pictures, &Theme::paper(), ratio);
        shapes.into_inner()
    }

    fn draw_on(&self, surface: &mut dyn Surface, pictures: PaintPicture, screen: &Theme, ratio: f64) {
        let theme =
            if self.paper { &Theme { font_scale: screen.font_scale, ..Theme::paper() } } else { screen };
        let (width, height) = (f64::from(self.size.0) / PIXEL, f64::from(self.size.1) / PIXEL);
        let mut pictures = |picture: &Picture, place: [f64; 4]| pictures(picture, place);
        let mut pen =
            Pen { surface, pictures: &mut pictures, theme, ratio: ratio * PIXEL, origin: (0.0, 0.0) };
        let bigger = |size| Type { size, ..Type::new(HPos::Center, theme.text) };
        pen.rectangle((0.0, 0.0), (width, height), theme.background.into());
        pen.fitted_text(&self.title, (width / 2.0, MARGIN + 9.0), bigger(13.0), width - 2.0 * MARGIN);

        let (places, rows) = self.places();
        let row_height = (height - self.top() - MARGIN) / rows as f64;
        for (panel, (column, row)) in self.panels.iter().zip(places) {
            pen.origin = (MARGIN + column as f64 * self.column_width(), self.top() + row as f64 * row_height);
            let (width, height) =
                (self.width_of(panel), panel.span.1 as f64 * row_height - self.heading(panel));
            let legend = self.legend(panel, (height - 90.0).min(TALLEST_LEGEND));
            let layout = Layout::new(&panel.figure, (width, height - legend.height()), true);
            let middle = (layout.x.pixels.0 + layout.x.pixels.1) / 2.0;
            for (line, words) in (0..).zip(self.title_lines(panel)) {
                let half = (text_width(&words) * HEADING_SIZE / USUAL_SIZE).min(width) / 2.0;
                let at = (middle.min(width - half).max(half), 9.0 + f64::from(line) * HEADING_LINE);
                pen.fitted_text(&words, at, bigger(HEADING_SIZE), width);
            }
            pen.origin.1 += self.heading(panel);
            pen.figure(&panel.figure, &layout);
            legend.draw(&mut pen, middle, layout.size.1);
        }
    }

    /// `address` gives a picture's data URL.
    pub fn svg(&self, screen: &Theme, address: &dyn Fn(&Picture) -> String) -> String {
        // Drawn large and scaled down, since plotters has only whole coordinates. It also shrinks SVG type.
        const FINENESS: u32 = 11;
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
        let drawn = format!("width=\"{}\" height=\"{}\"", width * FINENESS, height * FINENESS);
        let [width, height] = [width, height].map(|side| f64::from(side) * TEX_POINT);
        text.replacen(
            &drawn,
            &format!("width=\"{width:.2}pt\" height=\"{height:.2}pt\" stroke-linejoin=\"round\""),
            1,
        )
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
