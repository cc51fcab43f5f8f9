//! Draws a figure with plotters.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::layout::visible;
use crate::{Colour, Figure, Layout, Mark, Series};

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
    pub(crate) fn colour(&self, colour: Colour) -> RGBColor {
        match colour {
            Colour::Source(index) => self.sources[index % self.sources.len()],
            Colour::Muted => self.muted,
        }
    }
}

pub(crate) type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;
type Pixel = (i32, i32);

struct Painter<'a, B: DrawingBackend> {
    area: DrawingArea<B, Shift>,
    layout: &'a Layout,
    theme: &'a Theme,
    ratio: f64,
}

/// plotters has only whole coordinates, so the backend has `ratio` of its pixels to one of the layout's.
pub fn draw<B: DrawingBackend>(
    backend: B,
    figure: &Figure,
    layout: &Layout,
    theme: &Theme,
    ratio: f64,
) -> Drawn<B> {
    draw_on(backend.into_drawing_area(), figure, layout, theme, ratio)
}

pub(crate) fn draw_on<B: DrawingBackend>(
    area: DrawingArea<B, Shift>,
    figure: &Figure,
    layout: &Layout,
    theme: &Theme,
    ratio: f64,
) -> Drawn<B> {
    let painter = Painter { area, layout, theme, ratio };
    painter.axes(figure)?;
    figure.series.iter().try_for_each(|series| painter.series(series))?;
    let (left, right) = layout.x.pixels;
    for rule in figure.rules.iter().filter(|rule| layout.y.pixel(rule.at).is_finite()) {
        let y = layout.y.pixel(rule.at);
        for start in (left as usize..right as usize).step_by(8).map(|start| start as f64) {
            painter.line([(start, y), ((start + 4.0).min(right), y)], theme.muted)?;
        }
        painter.text(&rule.label, (right, y - 7.0), HPos::Right, theme.muted)?;
    }
    let (bottom, top) = layout.y.pixels;
    for event in figure.events.iter().filter(|event| (left..=right).contains(&layout.x.pixel(event.at))) {
        let x = layout.x.pixel(event.at);
        for start in (top as usize..bottom as usize).step_by(8).map(|start| start as f64) {
            painter.line([(x, start), (x, (start + 4.0).min(bottom))], theme.muted)?;
        }
        painter.text(&event.label, (x + 4.0, top + 6.0), HPos::Left, theme.muted)?;
    }
    painter.area.present()
}

impl<B: DrawingBackend> Painter<'_, B> {
    fn pixel(&self, (x, y): (f64, f64)) -> Pixel {
        ((x * self.ratio).round() as i32, (y * self.ratio).round() as i32)
    }

    fn stroke(&self, colour: RGBAColor, width: f64) -> ShapeStyle {
        colour.stroke_width((width * self.ratio).round().max(1.0) as u32)
    }

    fn line(&self, ends: [(f64, f64); 2], colour: RGBColor) -> Drawn<B> {
        let centred = ends.map(|(x, y)| self.pixel((x.floor() + 0.5, y.floor() + 0.5)));
        self.area.draw(&PathElement::new(centred, self.stroke(colour.into(), 1.0)))
    }

    fn text(&self, text: &str, at: (f64, f64), side: HPos, colour: RGBColor) -> Drawn<B> {
        let style = (self.theme.font, 11.0 * self.ratio * self.theme.font_scale)
            .into_font()
            .color(&colour)
            .pos(Pos::new(side, VPos::Center));
        self.area.draw_text(text, &style, self.pixel(at))
    }

    fn axes(&self, figure: &Figure) -> Drawn<B> {
        let (Layout { x, y, size }, theme) = (self.layout, self.theme);
        let ((left, right), (bottom, _)) = (x.pixels, y.pixels);
        for (value, label) in y.ticks(&figure.y, if figure.y.names.is_empty() { 30.0 } else { 12.0 }) {
            self.line([(left, y.pixel(value)), (right, y.pixel(value))], theme.grid)?;
            self.text(&label, (left - 6.0, y.pixel(value)), HPos::Right, theme.muted)?;
        }
        for (value, label) in x.ticks(&figure.x, 60.0) {
            self.line([(x.pixel(value), bottom), (x.pixel(value), bottom + 4.0)], theme.muted)?;
            self.text(&label, (x.pixel(value), bottom + 13.0), HPos::Center, theme.muted)?;
        }
        self.line([(left, bottom), (right, bottom)], theme.muted)?;
        self.text(&figure.x.label, ((left + right) / 2.0, size.1 - 7.0), HPos::Center, theme.muted)?;
        self.text(&figure.y.label, (2.0, 9.0), HPos::Left, theme.text)
    }

    /// The unbroken stretches of a line, in the backend's pixels.
    fn stretches(&self, points: &[[f64; 2]]) -> Vec<Vec<Pixel>> {
        let Layout { x, y, .. } = self.layout;
        let placed: Vec<_> =
            visible(points, x.values).iter().map(|point| (x.pixel(point[0]), y.pixel(point[1]))).collect();
        let unbroken = placed.split(|(_, y)| !y.is_finite()).filter(|stretch| !stretch.is_empty());
        unbroken
            .map(|stretch| thinned(&stretch.iter().map(|&point| self.pixel(point)).collect::<Vec<_>>()))
            .collect()
    }

    fn series(&self, series: &Series) -> Drawn<B> {
        let colour = self.theme.colour(series.colour);
        let outlines: Vec<_> = series.mark.outlines().iter().map(|outline| self.stretches(outline)).collect();
        match (&series.mark, &outlines[..]) {
            (Mark::Band(_), [lows, highs]) => lows.iter().zip(highs).try_for_each(|(low, high)| {
                self.area.draw(&Polygon::new(
                    low.iter().chain(high.iter().rev()).copied().collect::<Vec<_>>(),
                    colour.mix(0.18),
                ))
            }),
            (Mark::Bars { edges, heights }, _) => {
                edges.windows(2).zip(heights).try_for_each(|(pair, &height)| self.bar(pair, height, colour))
            }
            _ => outlines.into_iter().flatten().try_for_each(|stretch| {
                let width = if matches!(series.mark, Mark::Levels(_)) { 7.0 } else { 1.5 };
                let style = if series.faint {
                    self.stroke(colour.mix(0.3), 1.0)
                } else {
                    self.stroke(colour.into(), width)
                };
                match stretch[..] {
                    [(x, y)] if width > 2.0 => self.area.draw(&PathElement::new([(x, y), (x + 1, y)], style)),
                    [only] => self.area.draw(&Circle::new(only, (2.5 * self.ratio) as i32, style.filled())),
                    _ => self.area.draw(&PathElement::new(stretch, style)),
                }
            }),
        }
    }

    fn bar(&self, edges: &[f64], height: f64, colour: RGBColor) -> Drawn<B> {
        let Layout { x, y, .. } = self.layout;
        let [left, right] = [edges[0], edges[1]].map(|edge| x.pixel(edge).clamp(x.pixels.0, x.pixels.1));
        if height == 0.0 || left == right {
            return Ok(());
        }
        // One episode in a million is still a failure worth seeing.
        let top = y.pixel(height).min(y.pixels.0 - 2.0);
        let rectangle = |bottom: f64| [self.pixel((left + 0.5, top)), self.pixel((right - 0.5, bottom))];
        self.area.draw(&Rectangle::new(rectangle(y.pixels.0), colour.mix(0.45).filled()))?;
        self.area.draw(&Rectangle::new(rectangle(top + 2.0), colour.filled()))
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
