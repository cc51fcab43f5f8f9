//! Draws a figure with plotters.

mod heat;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use crate::heat::in_view;
use crate::layout::{TITLE_LINE, visible};
use crate::lettering::text_width;
use crate::pen::{PaintPicture, Pen, Pixel, Point, Theme, Type};
use crate::picture::Picture;
use crate::{Figure, Layout, Mark, Series, Stroke, Symbol};

/// The backend has `ratio` of its pixels to one of the layout's.
pub fn draw(
    mut backend: impl DrawingBackend,
    pictures: PaintPicture,
    figure: &Figure,
    layout: &Layout,
    theme: &Theme,
    ratio: f64,
) {
    let mut pictures = |picture: &Picture, place: [f64; 4]| pictures(picture, place);
    let mut pen = Pen { surface: &mut backend, pictures: &mut pictures, theme, ratio, origin: (0.0, 0.0) };
    pen.figure(figure, layout);
}

impl Pen<'_> {
    pub(crate) fn figure(&mut self, figure: &Figure, layout: &Layout) {
        let ((left, right), (bottom, top), muted) = (layout.x.pixels, layout.y.pixels, self.theme.muted);
        self.axes(figure, layout);
        for span in &figure.spans {
            let [from, to] = [span.x.0, span.x.1].map(|end| layout.x.pixel(end).clamp(left, right));
            self.rectangle((from, top), (to, bottom), self.theme.colour(span.colour).mix(0.16));
            if to - from > text_width(&span.label) {
                self.text(&span.label, ((from + to) / 2.0, top + 8.0), HPos::Center, muted);
            }
        }
        for series in &figure.series {
            // No one colour shows on both ends of a colour scale.
            if let (Mark::Path(points), false, true) = (&series.mark, series.faint, figure.is_covered()) {
                self.clipped_path(points, Stroke::Solid, self.theme.background.mix(0.8), 3.0, layout);
            }
            self.series(series, layout);
        }
        for rule in figure.rules.iter().filter(|rule| (top..=bottom).contains(&layout.y.pixel(rule.at))) {
            let y = layout.y.pixel(rule.at).floor() + 0.5;
            self.line(&[(left, y), (right, y)], Stroke::Dashed, muted.into(), 1.0);
            self.text(&rule.label, (right, y - 7.0), HPos::Right, muted);
        }
        for event in figure.events.iter().filter(|event| (left..=right).contains(&layout.x.pixel(event.at))) {
            let x = layout.x.pixel(event.at).floor() + 0.5;
            self.line(&[(x, top), (x, bottom)], Stroke::Dashed, muted.into(), 1.0);
            match x + 4.0 + text_width(&event.label) < layout.size.0 {
                true => self.text(&event.label, (x + 4.0, top + 6.0), HPos::Left, muted),
                false => self.text(&event.label, (x - 4.0, top + 6.0), HPos::Right, muted),
            }
        }
    }

    fn axes(&mut self, figure: &Figure, layout: &Layout) {
        if figure.bare {
            return;
        }
        let (Layout { x, y, .. }, &Theme { muted, grid, text, .. }) = (layout, self.theme);
        let ((left, right), (bottom, _)) = (x.pixels, y.pixels);
        let (is_covered, title) = (figure.is_covered(), figure.y.title_lines(layout.size.1));
        let room_for_names = layout.left_margin - 8.0 - TITLE_LINE * title.len() as f64;
        for (value, label) in
            y.ticks(&figure.y, if figure.y.names.is_empty() { crate::layout::Y_TICK_SPACING } else { 12.0 })
        {
            let (end, colour) = if is_covered { (left - 4.0, muted) } else { (right, grid) };
            self.hairline([(left, y.pixel(value)), (end, y.pixel(value))], colour);
            let room = if figure.y.names.is_empty() { f64::INFINITY } else { room_for_names };
            self.fitted_text(&label, (left - 6.0, y.pixel(value)), Type::new(HPos::Right, muted), room);
        }
        for (value, label) in x.ticks(&figure.x, 60.0) {
            self.hairline([(x.pixel(value), bottom), (x.pixel(value), bottom + 4.0)], muted);
            let centre = x.pixel(value).min(layout.size.0 - text_width(&label) / 2.0);
            self.text(&label, (centre, bottom + 13.0), HPos::Center, muted);
        }
        self.hairline([(left, bottom), (right, bottom)], muted);
        let middle = (left + right) / 2.0;
        let room = 2.0 * middle.min(layout.size.0 - middle);
        self.fitted_text(&figure.x.label, (middle, bottom + 27.0), Type::new(HPos::Center, text), room);
        for (line, words) in (0..).zip(&title) {
            self.upright_title(
                words,
                left - layout.left_margin + (f64::from(line) + 0.5) * TITLE_LINE + 1.0,
                layout,
            );
        }
    }

    /// Centred on the plot's height, as far as the figure's allows.
    fn upright_title(&mut self, title: &str, x: f64, layout: &Layout) {
        let room = (layout.size.1 - 4.0).max(1.0);
        let middle =
            ((layout.y.pixels.0 + layout.y.pixels.1) / 2.0).max(text_width(title).min(room) / 2.0 + 2.0);
        self.fitted_text(
            title,
            (x, middle),
            Type { upright: true, ..Type::new(HPos::Center, self.theme.text) },
            room,
        );
    }

    /// The unbroken stretches of a line along x, in the backend's pixels. Above and below the plot a line is cut,
    /// while the edge of a band follows the plot's.
    fn stretches(&self, points: &[[f64; 2]], layout: &Layout, is_edge: bool) -> Vec<Vec<Pixel>> {
        let (bottom, top) = layout.y.pixels;
        let mut placed: Vec<Point> = Vec::new();
        let mut previous = (f64::NAN, f64::NAN);
        for [x, y] in visible(points, layout.x.values) {
            let is_below_log = is_edge && layout.y.log && y <= 0.0;
            let (x, y) = layout.place([x, if is_below_log { f64::MIN_POSITIVE } else { y }]);
            for edge in if y > previous.1 { [top, bottom] } else { [bottom, top] } {
                let share = (edge - previous.1) / (y - previous.1);
                placed.extend(
                    (share > 0.0 && share < 1.0).then_some((previous.0 + share * (x - previous.0), edge)),
                );
            }
            let is_drawn = y.is_finite() && (is_edge || (top - 0.5..=bottom + 0.5).contains(&y));
            placed.push((x, if is_drawn { y.clamp(top, bottom) } else { f64::NAN }));
            previous = (x, y);
        }
        let unbroken = placed.split(|(_, y)| y.is_nan()).filter(|stretch| !stretch.is_empty());
        unbroken
            .map(|stretch| thinned(&stretch.iter().map(|&place| self.pixel(place)).collect::<Vec<_>>()))
            .collect()
    }

    fn series(&mut self, series: &Series, layout: &Layout) {
        let solid = self.theme.colour(series.colour);
        let (colour, width) = if series.faint { (solid.mix(0.3), 1.0) } else { (solid.into(), 1.5) };
        let corners = ((layout.x.pixels.0, layout.y.pixels.1), (layout.x.pixels.1, layout.y.pixels.0));
        let fineness = self.ratio.min(2.0);
        match &series.mark {
            Mark::Bars { edges, heights } => edges
                .windows(2)
                .zip(heights)
                .for_each(|(pair, &height)| self.bar(pair, height, solid, layout)),
            Mark::Band(_) => {
                let sides: Vec<_> =
                    series.mark.outlines().iter().map(|side| self.stretches(side, layout, true)).collect();
                for (low, high) in sides[0].iter().zip(&sides[1]) {
                    self.surface
                        .polygon(low.iter().chain(high.iter().rev()).copied().collect(), solid.mix(0.18));
                }
            }
            Mark::Path(points) => self.clipped_path(points, series.stroke(), colour, width * 0.85, layout),
            Mark::Line(_) | Mark::Steps(_) if series.stroke() != Stroke::Solid => {
                self.clipped_path(&series.mark.outlines()[0], series.stroke(), colour, width, layout)
            }
            Mark::Line(_) | Mark::Steps(_) | Mark::Levels(_) => {
                let is_level = matches!(series.mark, Mark::Levels(_));
                let style = self.stroke(colour, if is_level && !series.faint { 7.0 } else { width });
                for stretch in self.stretches(&series.mark.outlines()[0], layout, false) {
                    match stretch[..] {
                        [(x, y)] if is_level => self.surface.path(vec![(x, y), (x + 1, y)], style),
                        [only] => self.surface.circle(only, (2.5 * self.ratio) as u32, colour),
                        _ => self.surface.path(stretch, style),
                    }
                }
            }
            Mark::Points(symbol, points) => {
                let places =
                    points.iter().map(|&point| layout.place(point)).filter(|&place| layout.holds(place));
                places.for_each(|place| {
                    self.symbol(*symbol, place, solid.mix(if series.faint { 0.45 } else { 0.9 }))
                });
            }
            Mark::Intervals(rows) => {
                for &[y, low, centre, high] in rows {
                    self.clipped_path(&[[low, y], [high, y]], Stroke::Solid, solid.mix(0.4), 8.0, layout);
                    let place = Some(layout.place([centre, y])).filter(|&place| layout.holds(place));
                    place.into_iter().for_each(|place| self.symbol(Symbol::Dot, place, colour));
                }
            }
            Mark::Heat(map) => {
                self.picture(&map.picture(layout, self.theme, fineness), corners.0, corners.1);
                self.contours(map, layout);
                self.colour_bar(&series.name, map, layout);
            }
            Mark::Picture(picture) => {
                let edges = [picture.width, picture.height].map(|size| (-0.5, size as f64 - 0.5));
                let shown = in_view(picture.rgba.as_chunks().0, picture.width, edges, layout, fineness);
                self.picture(&shown, corners.0, corners.1);
            }
        }
    }

    fn clipped_path(
        &mut self,
        points: &[[f64; 2]],
        stroke: Stroke,
        colour: RGBAColor,
        width: f64,
        layout: &Layout,
    ) {
        for stretch in layout.clip(points) {
            self.line(&stretch, stroke, colour, width);
        }
    }

    fn bar(&mut self, edges: &[f64], height: f64, colour: RGBColor, Layout { x, y, .. }: &Layout) {
        let [left, right] = [edges[0], edges[1]].map(|edge| x.pixel(edge).clamp(x.pixels.0, x.pixels.1));
        if height == 0.0 || left == right {
            return;
        }
        let gap = if right - left > 3.0 { 0.5 } else { 0.0 };
        let base = if y.values.0 < 0.0 { y.pixel(0.0).clamp(y.pixels.1, y.pixels.0) } else { y.pixels.0 };
        // One episode in a million is still a failure worth seeing.
        let (end, cap) = match y.pixel(height).clamp(y.pixels.1, y.pixels.0) {
            end if height > 0.0 => (end.min(base - 2.0), 2.0),
            end => (end, -2.0),
        };
        self.rectangle((left + gap, end), (right - gap, base), colour.mix(0.45));
        self.rectangle((left + gap, end), (right - gap, end + cap), colour.into());
    }
}

/// Keeps the first, lowest, highest and last point of each pixel column, so that spikes survive.
fn thinned(points: &[Pixel]) -> Vec<Pixel> {
    let mut kept = Vec::new();
    for column in points.chunk_by(|a, b| a.0 == b.0) {
        let extremes =
            [column.iter().min(), column.iter().max()].into_iter().flatten().filter(|_| column.len() > 2);
        kept.extend(column.first().into_iter().chain(extremes).chain(column.last()));
    }
    kept.dedup();
    kept
}
