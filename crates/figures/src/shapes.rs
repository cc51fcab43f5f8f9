//! A drawing as a list, for writers that are no plotters backend.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use crate::pen::{Pixel, Surface};
use crate::picture::Picture;

/// Red, green and blue, and the opacity from 0 to 1.
pub type Ink = ([u8; 3], f64);

/// Places count from the top left.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Line {
        points: Vec<Pixel>,
        width: u32,
        ink: Ink,
    },
    Polygon {
        points: Vec<Pixel>,
        ink: Ink,
    },
    Disc {
        centre: Pixel,
        radius: u32,
        ink: Ink,
    },
    /// It is centred in height on `at`, before which lies `anchor` of its width.
    Text {
        text: String,
        at: Pixel,
        anchor: f64,
        size: f64,
        /// Read from the bottom up.
        upright: bool,
        ink: Ink,
    },
    /// Stretched over a left, top, width and height.
    Picture(Picture, [f64; 4]),
}

fn ink(RGBAColor(red, green, blue, opacity): RGBAColor) -> Ink {
    ([red, green, blue], opacity)
}

/// Pictures arrive apart from the other shapes, and must keep their place among them.
pub(crate) struct Recorder<'a>(pub &'a std::cell::RefCell<Vec<Shape>>);

impl Surface for Recorder<'_> {
    fn path(&mut self, points: Vec<Pixel>, style: ShapeStyle) {
        self.0.borrow_mut().push(Shape::Line { points, width: style.stroke_width, ink: ink(style.color) });
    }

    fn polygon(&mut self, points: Vec<Pixel>, colour: RGBAColor) {
        self.0.borrow_mut().push(Shape::Polygon { points, ink: ink(colour) });
    }

    fn rectangle(&mut self, from: Pixel, to: Pixel, colour: RGBAColor) {
        self.polygon(vec![from, (to.0, from.1), to, (from.0, to.1)], colour);
    }

    fn circle(&mut self, centre: Pixel, radius: u32, colour: RGBAColor) {
        self.0.borrow_mut().push(Shape::Disc { centre, radius, ink: ink(colour) });
    }

    fn text(&mut self, text: &str, at: Pixel, style: &TextStyle) {
        let anchor = match style.pos.h_pos {
            HPos::Left => 0.0,
            HPos::Center => 0.5,
            HPos::Right => 1.0,
        };
        self.0.borrow_mut().push(Shape::Text {
            text: text.replace(char::is_control, " "),
            at,
            anchor,
            size: style.font.get_size(),
            upright: matches!(style.font.get_transform(), FontTransform::Rotate270),
            ink: (style.color.rgb.into(), style.color.alpha),
        });
    }
}
