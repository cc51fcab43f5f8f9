//! One line of finite points.

use std::ops::Range;

use serde::{Deserialize, Serialize};

crate::choice! {
    /// What to do where the steps of a run go backwards.
    Overlap {
        Keep = "keep", "Keep in file order";
        Sort = "sort", "Sort by x";
        Hide = "hide", "Hide what was redone";
    }
}

/// Beyond this many points per pixel, a line that keeps turning back is sorted before it is reduced.
const POINTS_PER_PIXEL: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl FromIterator<(f64, f64)> for Curve {
    fn from_iter<T: IntoIterator<Item = (f64, f64)>>(points: T) -> Self {
        let (x, y) = points.into_iter().unzip();
        Self { x, y }
    }
}

impl Curve {
    pub fn len(&self) -> usize {
        self.x.len()
    }

    pub fn is_empty(&self) -> bool {
        self.x.is_empty()
    }

    pub fn push(&mut self, x: f64, y: f64) {
        self.x.push(x);
        self.y.push(y);
    }

    pub fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.x.iter().copied().zip(self.y.iter().copied())
    }

    pub fn x_extent(&self) -> Option<(f64, f64)> {
        // In a browser, `f64::min` is a call.
        let widened = |(low, high), &x| (if x < low { x } else { low }, if x > high { x } else { high });
        self.x.first().map(|&first| self.x.iter().fold((first, first), widened))
    }

    /// The x values that the line goes back to.
    pub fn restarts(&self) -> impl Iterator<Item = f64> {
        self.x.windows(2).filter(|pair| pair[1] < pair[0]).map(|pair| pair[1])
    }

    pub fn with_overlap(self, overlap: Overlap) -> Self {
        if overlap == Overlap::Keep || self.x.is_sorted() {
            return self;
        }
        if overlap == Overlap::Sort {
            let mut points: Vec<_> = self.points().collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            return points.into_iter().collect();
        }
        let mut kept = Self::default();
        for (x, y) in self.points() {
            if kept.x.last().is_some_and(|&last| x < last) {
                let len = kept.x.partition_point(|&earlier| earlier < x);
                kept.x.truncate(len);
                kept.y.truncate(len);
            }
            kept.push(x, y);
        }
        kept
    }

    /// TensorBoard's smoothing: an exponential average that is not biased towards zero at the start.
    pub fn smoothed(&self, weight: f64) -> Self {
        let weight = weight.clamp(0.0, 0.999_999);
        let (mut average, mut total_weight) = (0.0, 0.0);
        let y = self.y.iter().map(|&y| {
            total_weight = total_weight * weight + 1.0;
            average += (y - average) / total_weight;
            average
        });
        Self { x: self.x.clone(), y: y.collect() }
    }

    /// Keeps the first, lowest, highest and last point of each pixel column, which draw the same as all.
    /// Outside `range`, only the points where the line leaves and enters are kept.
    pub fn reduced(&self, range: (f64, f64), width_pixels: usize) -> Self {
        let mut kept = Self::default();
        if width_pixels == super::EVERY_POINT {
            return self.clone();
        }
        for (rows, is_visible) in pixel_columns(&self.x, range, width_pixels) {
            let (first, last) = (rows.start, rows.end - 1);
            let (mut lowest, mut highest) = (first, first);
            if is_visible {
                [lowest, highest] = extremes(&self.y[rows]).map(|place| first + place);
            }
            let picked = [first, lowest.min(highest), lowest.max(highest), last];
            for same in picked.chunk_by(|a, b| a == b) {
                kept.push(self.x[same[0]], self.y[same[0]]);
            }
        }
        if kept.len() > POINTS_PER_PIXEL * (width_pixels + 2) && !kept.x.is_sorted() {
            return kept.with_overlap(Overlap::Sort).reduced(range, width_pixels);
        }
        kept
    }
}

/// The places of the first least and the first greatest value. A browser optimises only what is called often.
#[inline(never)]
fn extremes(values: &[f64]) -> [usize; 2] {
    let (mut lowest, mut highest) = ((0, values[0]), (0, values[0]));
    for (place, &value) in values.iter().enumerate() {
        lowest = if value < lowest.1 { (place, value) } else { lowest };
        highest = if value > highest.1 { (place, value) } else { highest };
    }
    [lowest.0, highest.0]
}

/// The stretches of consecutive rows that fall in one pixel column, and whether that is inside the range.
pub(super) fn pixel_columns(
    x: &[f64],
    (low, high): (f64, f64),
    width_pixels: usize,
) -> impl Iterator<Item = (Range<usize>, bool)> {
    let width = width_pixels.max(1) as i64;
    let scale = width as f64 / (high - low);
    let column = move |x: f64| match x {
        _ if x < low => -1,
        _ if x > high => width,
        _ => (((x - low) * scale) as i64).min(width - 1),
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, current) = (end, column(*x.get(end)?));
        end += x[start..].iter().take_while(|&&x| column(x) == current).count();
        Some((start..end, (0..width).contains(&current)))
    })
}
