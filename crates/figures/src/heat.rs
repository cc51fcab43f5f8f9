//! Heat maps: values on a regular grid, their colours and their contours.

use episcope_core::histogram::round_step;

use crate::picture::{ColourMap, Picture};
use crate::{Colour, Layout, Theme};

#[derive(Clone, Debug, PartialEq)]
pub enum Shading {
    Gradient(ColourMap),
    /// Two hues either side of zero.
    Diverging,
    /// The values 0, 1, 2, … with their names.
    Classes(Vec<(String, Colour)>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct HeatMap {
    /// The outer edges of the first and last column.
    pub x: (f64, f64),
    /// The outer edges of the first and last row.
    pub y: (f64, f64),
    pub columns: usize,
    /// Row after row. NaN is left blank.
    pub values: Vec<f32>,
    pub shading: Shading,
    /// The ends of the colour scale, if not those of the values.
    pub range: Option<(f64, f64)>,
    /// About how many labelled contours to draw.
    pub contours: usize,
}

impl HeatMap {
    /// The first and last samples of each axis lie at the centres of their cells.
    pub fn around(x: (f64, f64), y: (f64, f64), columns: usize, values: Vec<f32>) -> Self {
        let widened = |(first, last): (f64, f64), count: usize| {
            let half = if count > 1 { (last - first) / (count - 1) as f64 / 2.0 } else { 0.5 };
            (first - half, last + half)
        };
        let (x, y) = (widened(x, columns), widened(y, values.len() / columns.max(1)));
        Self {
            x,
            y,
            columns,
            values,
            shading: Shading::Gradient(ColourMap::Viridis),
            range: None,
            contours: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.columns.max(1)
    }

    /// The column and row that hold a point.
    pub fn cell(&self, x: f64, y: f64) -> Option<(usize, usize)> {
        index(self.x, self.columns, x).zip(index(self.y, self.rows(), y))
    }

    pub fn centre(&self, column: f64, row: f64) -> [f64; 2] {
        let along =
            |(low, high): (f64, f64), count: usize, at: f64| low + (high - low) * (at + 0.5) / count as f64;
        [along(self.x, self.columns, column), along(self.y, self.rows(), row)]
    }

    pub fn scale(&self) -> (f64, f64) {
        let (low, high) = self.range.unwrap_or_else(|| {
            crate::layout::extent(&mut self.values.iter().map(|&value| value.into()), false)
        });
        if self.shading == Shading::Diverging { (low.min(-high), high.max(-low)) } else { (low, high) }
    }

    /// From the low end of the scale to the high one.
    pub(crate) fn palette(&self, theme: &Theme) -> Vec<[u8; 4]> {
        match &self.shading {
            Shading::Gradient(map) => (0..=255).map(|level| map.colour(level)).collect(),
            Shading::Diverging => {
                let colour = |level: usize| colorous::RED_BLUE.eval_rational(level, 256);
                (0..256).map(colour).map(|colour| [colour.r, colour.g, colour.b, 255]).collect()
            }
            Shading::Classes(classes) => classes
                .iter()
                .map(|(_, colour)| theme.colour(*colour))
                .map(|rgb| [rgb.0, rgb.1, rgb.2, 255])
                .collect(),
        }
    }

    pub(crate) fn picture(&self, layout: &Layout, theme: &Theme, fineness: f64) -> Picture {
        let (palette, (low, high)) = (self.palette(theme), self.scale());
        let shade = |value: f32| match self.shading {
            _ if value.is_nan() => [0; 4],
            Shading::Classes(_) => palette.get(value as usize).copied().unwrap_or_default(),
            _ => palette[(((f64::from(value) - low) / (high - low) * 256.0) as usize).min(255)],
        };
        let pixels: Vec<_> = self.values.iter().copied().map(shade).collect();
        in_view(&pixels, self.columns, [self.x, self.y], layout, fineness)
    }

    /// Each level with its segments, by marching squares over the cells' centres.
    pub(crate) fn contour_lines(&self) -> Vec<(f64, Vec<[[f64; 2]; 2]>)> {
        let (low, high) = self.scale();
        let step = round_step((high - low) / (1.5 * self.contours as f64));
        let levels = (0..3 * self.contours).map(|index| ((low / step).floor() + 1.0 + index as f64) * step);
        levels.take_while(|level| *level < high).map(|level| (level, self.segments(level))).collect()
    }

    fn segments(&self, level: f64) -> Vec<[[f64; 2]; 2]> {
        let mut segments = Vec::new();
        for (row, column) in
            (1..self.rows()).flat_map(|row| (1..self.columns).map(move |column| (row, column)))
        {
            let corners = [(column - 1, row - 1), (column, row - 1), (column, row), (column - 1, row)];
            let heights =
                corners.map(|(column, row)| f64::from(self.values[row * self.columns + column]) - level);
            let crossing = |side: usize| {
                let (from, to, next) = (corners[side], corners[(side + 1) % 4], heights[(side + 1) % 4]);
                let share = heights[side] / (heights[side] - next);
                let between = |from: usize, to: usize| from as f64 + share * (to as f64 - from as f64);
                ((heights[side] < 0.0) != (next < 0.0) && share.is_finite())
                    .then(|| self.centre(between(from.0, to.0), between(from.1, to.1)))
            };
            let mut crossings = (0..4).filter_map(crossing);
            while let Some((from, to)) = crossings.next().zip(crossings.next()) {
                segments.push([from, to]);
            }
        }
        segments
    }
}

fn index((low, high): (f64, f64), count: usize, value: f64) -> Option<usize> {
    let position = (value - low) / (high - low) * count as f64;
    (0.0..=count as f64).contains(&position).then(|| (position as usize).min(count.saturating_sub(1)))
}

/// The part of a grid of pixels that the plot shows, with `fineness` pixels to one of the layout's.
pub(crate) fn in_view(
    pixels: &[[u8; 4]],
    columns: usize,
    [x, y]: [(f64, f64); 2],
    layout: &Layout,
    fineness: f64,
) -> Picture {
    let indices = |scale: &crate::Scale, edges: (f64, f64), count: usize| -> Vec<Option<usize>> {
        let (first, last) = (scale.pixels.0.min(scale.pixels.1), scale.pixels.0.max(scale.pixels.1));
        let size = ((last - first) * fineness).round().max(1.0);
        let at = |pixel: usize| scale.value(first + (pixel as f64 + 0.5) / size * (last - first));
        (0..size as usize).map(|pixel| index(edges, count, at(pixel))).collect()
    };
    let (across, down) =
        (indices(&layout.x, x, columns), indices(&layout.y, y, pixels.len() / columns.max(1)));
    let mut shown = Vec::with_capacity(across.len() * down.len());
    for row in &down {
        let pixel = |column: &Option<usize>| pixels.get((*row)? * columns + (*column)?).copied();
        shown.extend(across.iter().map(|column| pixel(column).unwrap_or_default()));
    }
    Picture { width: across.len(), height: down.len(), rgba: shown.into_flattened() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_contours_of_a_bowl_are_circles() {
        let at = |index: usize| index as f32 / 10.0 - 2.0;
        let values = (0..41 * 41).map(|cell| at(cell % 41).hypot(at(cell / 41))).collect();
        let map = HeatMap { contours: 5, ..HeatMap::around((-2.0, 2.0), (-2.0, 2.0), 41, values) };
        assert_eq!(map.cell(0.0, -2.0), Some((20, 0)));
        let lines = map.contour_lines();
        assert!(lines.len() >= 4);
        for (level, segments) in lines {
            assert!(!segments.is_empty());
            assert!(segments.iter().flatten().all(|[x, y]| (x.hypot(*y) - level).abs() < 0.01), "{level}");
        }
    }
}
