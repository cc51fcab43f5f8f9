//! What goes with a heat map: its contours and its colour bar.

use episcope_core::text::brief;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use crate::heat::{HeatMap, Shading};
use crate::layout::{COLOUR_BAR, TITLE_LINE};
use crate::lettering::text_width;
use crate::pen::{Pen, Point, Type};
use crate::picture::Picture;
use crate::{Axis, Layout, Scale, Stroke};

impl Pen<'_> {
    /// Dark lines with light labels show on either end of any scale.
    pub(super) fn contours(&mut self, map: &HeatMap, layout: &Layout) {
        let mut labels: Vec<(Point, String)> = Vec::new();
        for (level, segments) in map.contour_lines() {
            segments.iter().for_each(|ends| {
                self.clipped_path(ends, Stroke::Solid, RGBColor(40, 40, 40).mix(0.55), 0.7, layout)
            });
            let is_free = |&(x, y): &Point| {
                [(x - 18.0, y - 8.0), (x + 18.0, y + 8.0)].into_iter().all(|corner| layout.holds(corner))
                    && labels.iter().all(|((other_x, other_y), _)| {
                        (x - other_x).abs() > 40.0 || (y - other_y).abs() > 16.0
                    })
            };
            let from_middle = segments.iter().cycle().skip(segments.len() / 2).take(segments.len());
            let place = from_middle.map(|ends| layout.place(ends[0])).find(is_free);
            labels.extend(place.map(|place| (place, brief(level).replace('-', "−"))));
        }
        for ((x, y), label) in labels {
            let half = text_width(&label) * 0.42 + 2.0;
            self.rectangle((x - half, y - 5.5), (x + half, y + 5.5), WHITE.mix(0.72));
            self.styled_text(
                &label,
                (x, y),
                Type { size: 9.0, side: HPos::Center, colour: BLACK, upright: false },
            );
        }
    }

    pub(super) fn colour_bar(&mut self, title: &str, map: &HeatMap, layout: &Layout) {
        if matches!(map.shading, Shading::Classes(_)) {
            return;
        }
        let (left, (bottom, top)) = (layout.x.pixels.1 + 8.0, layout.y.pixels);
        let rgba = map.palette(self.theme).into_iter().rev().flatten().collect();
        self.picture(&Picture { width: 1, height: 256, rgba }, (left, top), (left + 9.0, bottom));
        let scale = Scale { values: map.scale(), pixels: (bottom, top), log: false };
        let (numbers, mut widest) = (Type::new(HPos::Left, self.theme.muted), 0f64);
        let room = COLOUR_BAR - 22.0 - TITLE_LINE;
        for (value, label) in scale.ticks(&Axis::default(), 40.0) {
            // Smaller if need be, but never without some of its digits.
            let size = numbers.size * (room / text_width(&label)).min(1.0);
            self.styled_text(&label, (left + 13.0, scale.pixel(value)), Type { size, ..numbers });
            widest = widest.max(text_width(&label).min(room));
        }
        self.upright_title(title, left + 13.0 + (widest + 4.0).min(room) + TITLE_LINE / 2.0, layout);
    }
}
