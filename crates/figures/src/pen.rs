//! The few strokes that figures are made of, on any plotters backend.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::lettering::{USUAL_SIZE, elided, text_width};
use crate::picture::Picture;
use crate::{Colour, Stroke, Symbol};

/// A line that would take more dashes is a blur anyway, and is drawn solid.
const MOST_DASHES: f64 = 5_000.0;

#[derive(Clone, Debug)]
pub struct Theme {
    pub background: RGBColor,
    pub text: RGBColor,
    pub muted: RGBColor,
    pub grid: RGBColor,
    pub sources: Vec<RGBColor>,
    pub font: &'static str,
    /// Makes up for a backend that does not draw type at the size asked for.
    pub font_scale: f64,
}

impl Theme {
    pub fn colour(&self, colour: Colour) -> RGBColor {
        match colour {
            Colour::Source(index) => self.sources[index % self.sources.len()],
            Colour::Shade(index, share) => {
                let RGBColor(red, green, blue) = self.colour(Colour::Source(index));
                let target = if share < 0 { 0 } else { 255 };
                let mix =
                    |level: u8| i32::from(level) + (target - i32::from(level)) * i32::from(share).abs() / 100;
                RGBColor(mix(red) as u8, mix(green) as u8, mix(blue) as u8)
            }
            Colour::Muted => self.muted,
            Colour::Text => self.text,
            Colour::Rgb([red, green, blue]) => RGBColor(red, green, blue),
        }
    }
}

pub(crate) type Pixel = (i32, i32);
pub(crate) type Point = (f64, f64);

/// Stretches a picture over a left, top, width and height in the backend's pixels. plotters would set them
/// one at a time.
pub type PaintPicture<'a> = &'a mut dyn FnMut(&Picture, [f64; 4]);

/// Hides the backend's type, so that the drawing code exists once. Backends fail only when they are gone.
pub(crate) trait Surface {
    fn path(&mut self, points: Vec<Pixel>, style: ShapeStyle);
    fn polygon(&mut self, points: Vec<Pixel>, colour: RGBAColor);
    fn rectangle(&mut self, from: Pixel, to: Pixel, colour: RGBAColor);
    fn circle(&mut self, centre: Pixel, radius: u32, colour: RGBAColor);
    fn text(&mut self, text: &str, at: Pixel, style: &TextStyle);
}

impl<B: DrawingBackend> Surface for B {
    fn path(&mut self, points: Vec<Pixel>, style: ShapeStyle) {
        self.draw_path(points, &style).ok();
    }

    fn polygon(&mut self, points: Vec<Pixel>, colour: RGBAColor) {
        self.fill_polygon(points, &colour.filled()).ok();
    }

    fn rectangle(&mut self, from: Pixel, to: Pixel, colour: RGBAColor) {
        self.draw_rect(from, to, &colour.filled(), true).ok();
    }

    fn circle(&mut self, centre: Pixel, radius: u32, colour: RGBAColor) {
        self.draw_circle(centre, radius, &colour.filled(), true).ok();
    }

    fn text(&mut self, text: &str, at: Pixel, style: &TextStyle) {
        self.draw_text(text, style, at).ok();
    }
}

/// Takes places in CSS pixels from `origin`. plotters has only whole coordinates, so the backend has `ratio`
/// of its pixels to one of those.
pub(crate) struct Pen<'a> {
    pub surface: &'a mut dyn Surface,
    pub pictures: PaintPicture<'a>,
    pub theme: &'a Theme,
    pub ratio: f64,
    pub origin: Point,
}

impl Pen<'_> {
    pub fn pixel(&self, (x, y): Point) -> Pixel {
        (((x + self.origin.0) * self.ratio).round() as i32, ((y + self.origin.1) * self.ratio).round() as i32)
    }

    fn pixels(&self, places: &[Point]) -> Vec<Pixel> {
        places.iter().map(|&place| self.pixel(place)).collect()
    }

    pub fn stroke(&self, colour: RGBAColor, width: f64) -> ShapeStyle {
        colour.stroke_width((width * self.ratio).round().max(1.0) as u32)
    }

    pub fn path(&mut self, places: &[Point], colour: RGBAColor, width: f64) {
        let (points, style) = (self.pixels(places), self.stroke(colour, width));
        self.surface.path(points, style);
    }

    pub fn line(&mut self, places: &[Point], stroke: Stroke, colour: RGBAColor, width: f64) {
        let length: f64 =
            places.windows(2).map(|pair| (pair[1].0 - pair[0].0).hypot(pair[1].1 - pair[0].1)).sum();
        // Dashes and gaps in turn.
        let pattern: &[f64] = match stroke {
            _ if length > 8.0 * MOST_DASHES => return self.path(places, colour, width),
            Stroke::Solid => return self.path(places, colour, width),
            Stroke::Dashed => &[5.0, 3.0],
            Stroke::Dotted => &[1.5, 2.0],
            Stroke::DashDot => &[7.0, 2.0, 1.5, 2.0],
        };
        let (mut left, mut turn) = (pattern[0], 0);
        let mut dash: Vec<Point> = places.first().copied().into_iter().collect();
        for pair in places.windows(2) {
            let (mut from, to) = (pair[0], pair[1]);
            let mut length = (to.0 - from.0).hypot(to.1 - from.1);
            while length > left {
                from = (from.0 + (to.0 - from.0) * left / length, from.1 + (to.1 - from.1) * left / length);
                dash.push(from);
                if turn % 2 == 0 {
                    self.path(&dash, colour, width);
                }
                turn = (turn + 1) % pattern.len();
                (dash, length, left) = (vec![from], length - left, pattern[turn]);
            }
            dash.push(to);
            left -= length;
        }
        if turn % 2 == 0 {
            self.path(&dash, colour, width);
        }
    }

    /// A sharp line along one axis.
    pub fn hairline(&mut self, ends: [Point; 2], colour: RGBColor) {
        self.path(&ends.map(|(x, y)| (x.floor() + 0.5, y.floor() + 0.5)), colour.into(), 1.0);
    }

    pub fn rectangle(&mut self, from: Point, to: Point, colour: RGBAColor) {
        let (from, to) = (self.pixel(from), self.pixel(to));
        self.surface.rectangle(
            (from.0.min(to.0), from.1.min(to.1)),
            (from.0.max(to.0), from.1.max(to.1)),
            colour,
        );
    }

    pub fn symbol(&mut self, symbol: Symbol, (x, y): Point, colour: RGBAColor) {
        let around = |corners: usize, radius: &dyn Fn(usize) -> f64| -> Vec<Point> {
            let angle = |corner: usize| std::f64::consts::TAU * corner as f64 / corners as f64;
            (0..=corners)
                .map(|at| (x + radius(at) * angle(at).sin(), y - radius(at) * angle(at).cos()))
                .collect()
        };
        match symbol {
            Symbol::Dot => {
                let (centre, radius) = (self.pixel((x, y)), (3.0 * self.ratio) as u32);
                self.surface.circle(centre, radius, colour);
            }
            Symbol::Ring => self.path(&around(12, &|_| 3.5), colour, 1.3),
            Symbol::Cross => {
                for slope in [-3.0, 3.0] {
                    self.path(&[(x - 3.0, y - slope), (x + 3.0, y + slope)], colour, 1.5);
                }
            }
            Symbol::Star => {
                let points = self.pixels(&around(10, &|corner| if corner % 2 == 0 { 4.5 } else { 1.9 }));
                self.surface.polygon(points, colour);
            }
        }
    }

    pub fn styled_text(&mut self, text: &str, at: Point, style: Type) {
        let font = (self.theme.font, style.size * self.ratio * self.theme.font_scale).into_font();
        let font = if style.upright { font.transform(FontTransform::Rotate270) } else { font };
        let at = self.pixel(at);
        self.surface.text(text, at, &font.color(&style.colour).pos(Pos::new(style.side, VPos::Center)));
    }

    pub fn text(&mut self, text: &str, at: Point, side: HPos, colour: RGBColor) {
        self.styled_text(text, at, Type::new(side, colour));
    }

    /// Text that takes no more than `room`: smaller if need be, and then without its middle.
    pub fn fitted_text(&mut self, text: &str, at: Point, style: Type, room: f64) {
        let room = room * USUAL_SIZE / style.size;
        let scale = (room / text_width(text)).clamp(0.75, 1.0);
        self.styled_text(&elided(text, room / scale + 0.01), at, Type { size: style.size * scale, ..style });
    }

    pub fn picture(&mut self, picture: &Picture, from: Point, to: Point) {
        let (from, to) = (self.pixel(from), self.pixel(to));
        (self.pictures)(picture, [from.0, from.1, to.0 - from.0, to.1 - from.1].map(f64::from));
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Type {
    pub size: f64,
    pub side: HPos,
    pub colour: RGBColor,
    /// Read from the bottom up.
    pub upright: bool,
}

impl Type {
    pub fn new(side: HPos, colour: RGBColor) -> Self {
        Self { size: USUAL_SIZE, side, colour, upright: false }
    }
}
