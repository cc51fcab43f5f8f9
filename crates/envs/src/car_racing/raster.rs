//! Paints the 1000 × 800 canvas and averages it down to the observation, without ever holding its pixels.
//!
//! A row of the canvas is a list of a few runs of one colour. Each change of colour adds a step to the
//! reduced row, so the work goes with the number of edges, and neighbouring tiles leave no seam.

use episcope_core::scene::Point;

use super::view::{BAR, BLACK, Canvas, Colour, HEIGHT, WIDTH};

pub const SIDE: usize = 96;
const ROWS: usize = HEIGHT as usize;
/// Places along a row are in these parts of a reduced pixel.
const PARTS: u32 = 256;
const ROW_END: u32 = SIDE as u32 * PARTS;
/// A reduced row is 25 thirds of a canvas row high.
const THIRDS: usize = 3 * ROWS / SIDE;
/// pygame fills a polygon and draws its outline too, which widens it by this much on each side.
const OUTLINE: f32 = 0.6;
/// Red, green and blue are summed side by side in one word, with this many bits each.
const BITS: u32 = 21;

#[derive(Clone, Copy)]
struct Stretch {
    start: u32,
    next: u32,
    colour: u64,
}

pub struct Raster {
    /// The first run of each row, then the run that ends every row, then the rest.
    runs: Vec<Stretch>,
    /// Where the polygon in hand starts and ends in each row.
    starts: Vec<f32>,
    ends: Vec<f32>,
    pixels: Vec<u8>,
}

impl Default for Raster {
    fn default() -> Self {
        Self {
            runs: Vec::new(),
            starts: vec![0.0; ROWS],
            ends: vec![0.0; ROWS],
            pixels: vec![0; SIDE * SIDE * 3],
        }
    }
}

fn packed([red, green, blue]: Colour) -> u64 {
    u64::from(red) | u64::from(green) << BITS | u64::from(blue) << (2 * BITS)
}

/// Plain comparisons, which are several times faster in WebAssembly than `f32::min` and `f32::max`.
fn least(a: f32, b: f32) -> f32 {
    if b < a { b } else { a }
}

fn greatest(a: f32, b: f32) -> f32 {
    if a < b { b } else { a }
}

impl Raster {
    pub(super) fn clear(&mut self) {
        self.runs.clear();
        self.runs.resize(ROWS, Stretch { start: 0, next: ROWS as u32, colour: packed(BLACK) });
        self.runs.push(Stretch { start: u32::MAX, next: 0, colour: 0 });
    }

    #[inline]
    fn paint_span(&mut self, row: usize, start: u32, end: u32, colour: u64) {
        let runs = &mut self.runs;
        let mut before = row;
        while runs[runs[before].next as usize].start < start {
            before = runs[before].next as usize;
        }
        let (mut resumed, mut after) = (runs[before].colour, runs[before].next);
        while runs[after as usize].start <= end {
            (resumed, after) = (runs[after as usize].colour, runs[after as usize].next);
        }
        if resumed != colour {
            runs.push(Stretch { start: end, next: after, colour: resumed });
            after = runs.len() as u32 - 1;
        }
        if runs[before].colour != colour {
            runs.push(Stretch { start, next: after, colour });
            after = runs.len() as u32 - 1;
        }
        runs[before].next = after;
    }

    /// `corners` are whole pixels, and `margin` is how far the paint reaches beyond their centres.
    fn paint_polygon(&mut self, colour: Colour, corners: &[[f32; 2]], margin: f32) {
        let (low, high) = corners
            .iter()
            .fold((f32::MAX, f32::MIN), |(low, high), [_, y]| (least(low, *y), greatest(high, *y)));
        let rows_between = |low: f32, high: f32| (low as usize).min(ROWS)..((high + 1.0) as usize).min(ROWS);
        let rows = rows_between(low, high);
        self.starts[rows.clone()].fill(WIDTH as f32);
        self.ends[rows.clone()].fill(-1.0);
        for (index, &one) in corners.iter().enumerate() {
            let other = corners[(index + 1) % corners.len()];
            let ([x, y], top) = if one[1] < other[1] { (one, other) } else { (other, one) };
            let (left, right) = (least(x, top[0]) - margin, greatest(x, top[0]) + margin);
            let slope = if top[1] > y { (top[0] - x) / (top[1] - y) } else { 0.0 };
            let reach = if top[1] > y { margin * greatest(slope.abs(), 1.0) } else { right - left };
            let rows = rows_between(y, top[1]);
            let spans = self.starts[rows.clone()].iter_mut().zip(&mut self.ends[rows.clone()]);
            let first_rise = rows.start as i32 - y as i32;
            for (count, (start, end)) in spans.enumerate() {
                let middle = x + slope * (first_rise + count as i32) as f32;
                *start = least(*start, greatest(middle - reach, left));
                *end = greatest(*end, least(middle + reach, right));
            }
        }
        // Adding 2²³ leaves the whole number in the low bits, which is quicker than a checked conversion.
        let place = |x: f32| {
            let parts = least(greatest((x + 0.5) * (ROW_END as f32 / WIDTH as f32), 0.0), ROW_END as f32);
            (parts + 8_388_608.0).to_bits() & 0xffff
        };
        for row in rows {
            let (start, end) = (place(self.starts[row]), place(self.ends[row]));
            if start < end {
                self.paint_span(row, start, end, packed(colour));
            }
        }
    }

    /// RGB, from the top row down.
    pub(super) fn reduce(&mut self) -> &[u8] {
        for (line, pixels) in self.pixels.rchunks_exact_mut(SIDE * 3).enumerate() {
            let (bottom, top) = (line * THIRDS, (line + 1) * THIRDS);
            let mut steps = [0u64; SIDE + 2];
            for row in bottom / 3..top.div_ceil(3) {
                let weight = ((3 * row + 3).min(top) - (3 * row).max(bottom)) as u64;
                let (mut run, mut before) = (self.runs[row], 0);
                while run.start < ROW_END {
                    let change = run.colour.wrapping_sub(before).wrapping_mul(weight);
                    let (pixel, missed) = ((run.start / PARTS) as usize, run.start % PARTS);
                    steps[pixel] = steps[pixel].wrapping_add(change.wrapping_mul((PARTS - missed).into()));
                    steps[pixel + 1] = steps[pixel + 1].wrapping_add(change.wrapping_mul(missed.into()));
                    (before, run) = (run.colour, self.runs[run.next as usize]);
                }
            }
            let (mut sum, mut colour) = (0u64, BLACK);
            for (pixel, step) in pixels.chunks_exact_mut(3).zip(steps) {
                if step != 0 {
                    sum = sum.wrapping_add(step);
                    colour =
                        [0, 1, 2].map(|channel| darkened((sum >> (channel * BITS)) as u32 % (1 << BITS)));
                }
                pixel.copy_from_slice(&colour);
            }
        }
        &self.pixels
    }
}

/// pygame's reduction rounds down in both directions, so that even a plain area loses two levels.
fn darkened(sum: u32) -> u8 {
    const WHOLE: u32 = PARTS * THIRDS as u32;
    (sum.div_ceil(WHOLE) as u8).saturating_sub(2)
}

impl Canvas for Raster {
    fn fill(&mut self, colour: Colour, points: &[Point]) {
        let mut corners = [[0.0; 2]; 8];
        corners.iter_mut().zip(points).for_each(|(to, point)| *to = point.map(|value| value as i32 as f32));
        let is_gauge = points.iter().all(|point| point[1] < BAR);
        self.paint_polygon(colour, &corners[..points.len()], if is_gauge { 0.5 } else { OUTLINE });
    }

    fn stroke(&mut self, colour: Colour, width: f64, points: &[Point]) {
        for (from, to) in points.iter().zip(&points[1..]) {
            let (x, y) = (to[0] - from[0], to[1] - from[1]);
            let scale = (width - 1.0) / 2.0 / (x * x + y * y).sqrt();
            let corner = |(end, along, across): (&Point, f64, f64)| {
                let point =
                    [end[0] + scale * (along * x - across * y), end[1] + scale * (along * y + across * x)];
                point.map(|value| value as i32 as f32)
            };
            let corners = [(from, -0.5, 1.0), (to, 0.5, 1.0), (to, 0.5, -1.0), (from, -0.5, -1.0)];
            self.paint_polygon(colour, &corners.map(corner), 0.5);
        }
    }
}
