//! The track for a seed: a walk that steers towards twelve random checkpoints, cut to one lap.

use std::f64::consts::{PI, TAU};

use episcope_core::scene::Point;

use crate::rng::NumpyRng;

pub const HALF_WIDTH: f64 = 40.0 / 6.0;
const KERB_WIDTH: f64 = 8.0 / 6.0;
const CHECKPOINTS: usize = 12;
const STRIDE: f64 = 3.5;
const SHARPEST_TURN: f64 = 0.31;

#[derive(Clone, Copy, Debug)]
pub struct Section {
    /// Around the middle of the field.
    pub bearing: f64,
    /// Of the road, anticlockwise from the y axis.
    pub heading: f64,
    pub centre: Point,
}

#[derive(Clone, Debug)]
pub struct Tile {
    /// At its far end.
    pub section: Section,
    pub road: [Point; 4],
    pub kerb: Option<[Point; 4]>,
}

#[derive(Clone, Debug)]
pub struct Track {
    pub tiles: Vec<Tile>,
}

impl Track {
    pub fn new(seed: u64) -> Self {
        let mut rng = NumpyRng::new(seed);
        loop {
            if let Some(lap) = one_lap(&walk(&checkpoints(&mut rng))) {
                return Self { tiles: tiles(lap) };
            }
        }
    }
}

fn checkpoints(rng: &mut NumpyRng) -> [(f64, Point); CHECKPOINTS] {
    std::array::from_fn(|index| {
        let drawn = (rng.uniform(0.0, TAU / CHECKPOINTS as f64), rng.uniform(50.0, 150.0));
        let (offset, radius) = if index == 0 || index == CHECKPOINTS - 1 { (0.0, 225.0) } else { drawn };
        let bearing = TAU * index as f64 / CHECKPOINTS as f64 + offset;
        (bearing, [radius * libm::cos(bearing), radius * libm::sin(bearing)])
    })
}

fn walk(checkpoints: &[(f64, Point); CHECKPOINTS]) -> Vec<Section> {
    const MOST_SECTIONS: usize = 2500;
    let (mut sections, [mut x, mut y], mut heading) = (Vec::new(), [225.0, 0.0], 0.0);
    let (mut target, mut laps, mut was_below) = (0, 0, false);
    while laps <= 4 && sections.len() < MOST_SECTIONS {
        let mut bearing = libm::atan2(y, x);
        if was_below && bearing > 0.0 {
            (laps, was_below) = (laps + 1, false);
        } else if bearing < 0.0 {
            (bearing, was_below) = (bearing + TAU, true);
        }
        while bearing > checkpoints[target].0 {
            target = (target + 1) % CHECKPOINTS;
            bearing -= if target == 0 { TAU } else { 0.0 };
        }
        let ((sine, cosine), goal) = ((libm::sin(heading), libm::cos(heading)), checkpoints[target].1);
        let to_the_right = (cosine * (goal[0] - x) + sine * (goal[1] - y)) * 6.0;
        while (heading - bearing).abs() > 1.5 * PI {
            heading -= TAU.copysign(heading - bearing);
        }
        let before = heading;
        if to_the_right.abs() > 0.3 {
            heading -= (0.001 * to_the_right).clamp(-SHARPEST_TURN, SHARPEST_TURN);
        }
        (x, y) = (x - sine * STRIDE, y + cosine * STRIDE);
        sections.push(Section { bearing, heading: (before + heading) * 0.5, centre: [x, y] });
    }
    sections
}

/// The last whole lap, if its ends meet.
fn one_lap(walk: &[Section]) -> Option<&[Section]> {
    const START: f64 = -TAU / 24.0;
    let crosses = |&index: &usize| walk[index - 1].bearing <= START && walk[index].bearing > START;
    let mut crossings = (1..walk.len()).rev().filter(crosses);
    let (end, start) = (crossings.next()?, crossings.next()?);
    let lap = &walk[start..end - 1];
    let (first, last) = (lap.first()?, lap.last()?);
    let across = libm::cos(first.heading) * (first.centre[0] - last.centre[0]);
    let along = libm::sin(first.heading) * (first.centre[1] - last.centre[1]);
    ((across * across + along * along).sqrt() <= STRIDE).then_some(lap)
}

fn tiles(lap: &[Section]) -> Vec<Tile> {
    const KERB_TILES: usize = 4;
    let back = |index: usize, count: usize| (index + KERB_TILES * lap.len() - count) % lap.len();
    let turn = |index: usize| lap[index].heading - lap[back(index, 1)].heading;
    let is_sharp = |index: usize| {
        (0..KERB_TILES).all(|count| turn(back(index, count)) * turn(index).signum() > SHARPEST_TURN * 0.2)
    };
    let mut has_kerb: Vec<bool> = (0..lap.len()).map(is_sharp).collect();
    // In place, so that kerbs which wrap round the start spread further, as Gymnasium's do.
    for index in 0..lap.len() {
        (1..KERB_TILES).for_each(|count| has_kerb[back(index, count)] |= has_kerb[index]);
    }
    let tile = |index: usize| {
        let strip = |from: f64, to: f64| {
            let (far, near) = (lap[index], lap[back(index, 1)]);
            [(far, from), (far, to), (near, to), (near, from)].map(
                |(Section { centre, heading, .. }, offset)| {
                    [centre[0] + offset * libm::cos(heading), centre[1] + offset * libm::sin(heading)]
                },
            )
        };
        let side = if turn(index) == 0.0 { 0.0 } else { -turn(index).signum() };
        Tile {
            section: lap[index],
            road: strip(-HALF_WIDTH, HALF_WIDTH),
            kerb: has_kerb[index].then(|| strip(side * HALF_WIDTH, side * (HALF_WIDTH + KERB_WIDTH))),
        }
    };
    (0..lap.len()).map(tile).collect()
}
