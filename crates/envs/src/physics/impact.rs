//! When, within a step, a body first meets a piece of the ground.

use std::f32::consts::TAU;

use super::body::Body;
use super::distance::{Pair, Simplex};
use super::plane::{Frame, Vector};
use super::shape::{Shape, farthest};
use super::{LINEAR_SLOP, SKIN};

/// The distance that counts as an impact, at which the skins overlap a little.
const TARGET: f32 = 2.0 * SKIN - 3.0 * LINEAR_SLOP;
const TOLERANCE: f32 = 0.25 * LINEAR_SLOP;

/// Where a body was at an earlier time. From there it moves evenly to where it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sweep {
    pub centre: Vector,
    pub angle: f32,
    /// As a share of the step.
    pub time: f32,
}

impl Sweep {
    fn blend(&self, body: &Body, share: f32) -> (Vector, f32) {
        ((1.0 - share) * self.centre + share * body.centre, (1.0 - share) * self.angle + share * body.angle)
    }

    #[inline(never)]
    fn frame(&self, body: &Body, share: f32) -> Frame {
        let (centre, angle) = self.blend(body, share);
        body.mass.frame(centre, angle)
    }

    pub fn advance(&mut self, body: &Body, time: f32) {
        (self.centre, self.angle) = self.blend(body, (time - self.time) / (1.0 - self.time));
        self.time = time;
    }

    /// The share of the way at which the shapes meet. They do not if they overlap from the start.
    pub fn impact(mut self, mut body: Body, shapes: [&Shape; 2]) -> Option<f32> {
        let turns = TAU * (self.angle / TAU).floor();
        self.angle -= turns;
        body.angle -= turns;
        let (mut clear, mut simplex) = (0.0, Simplex::default());
        for _ in 0..20 {
            let frame = self.frame(&body, clear);
            let distance = simplex.distance(shapes, &frame);
            if distance < TARGET + TOLERANCE {
                return (distance > 0.0).then_some(clear);
            }
            let (axis, mut end) = (Axis::new(shapes, simplex.pairs(), &frame), 1.0);
            // Each round moves the end back until one more corner is clear.
            for _ in 0..16 {
                let frame = self.frame(&body, end);
                let deepest = axis.deepest(&frame);
                let at_end = axis.separation(deepest, &frame);
                if at_end > TARGET + TOLERANCE {
                    return None;
                }
                if at_end > TARGET - TOLERANCE {
                    clear = end;
                    break;
                }
                let separation = |share: f32| axis.separation(deepest, &self.frame(&body, share));
                let at_start = separation(clear);
                if at_start <= TARGET + TOLERANCE {
                    return (at_start >= TARGET - TOLERANCE).then_some(clear);
                }
                end = root(separation, (clear, at_start), (end, at_end)).unwrap_or(end);
            }
        }
        None
    }
}

/// Where the separation is on target, by bisection and the secant in turn.
fn root(separation: impl Fn(f32) -> f32, mut above: (f32, f32), mut below: (f32, f32)) -> Option<f32> {
    for round in 0..50 {
        let share = match round % 2 {
            0 => 0.5 * (above.0 + below.0),
            _ => above.0 + (TARGET - above.1) * (below.0 - above.0) / (below.1 - above.1),
        };
        let found = separation(share);
        if (found - TARGET).abs() < TOLERANCE {
            return Some(share);
        }
        *if found > TARGET { &mut above } else { &mut below } = (share, found);
    }
    None
}

#[derive(Clone, Copy)]
enum Nearest {
    Corners,
    /// With the middle of the side.
    SideOfGround(Vector),
    SideOfBody(Vector),
}

/// A direction in which the shapes are apart. That of a side turns with its shape.
struct Axis<'a> {
    shapes: [&'a Shape; 2],
    nearest: Nearest,
    direction: Vector,
}

impl<'a> Axis<'a> {
    fn new(shapes: [&'a Shape; 2], pairs: &[Pair], frame: &Frame) -> Self {
        let [first, second] = pairs else {
            return Self { shapes, nearest: Nearest::Corners, direction: pairs[0].gap.unit() };
        };
        let owner = usize::from(first.indices[0] == second.indices[0]);
        let [from, to] = [first, second].map(|pair| shapes[owner].corners()[pair.indices[owner]]);
        let middle = 0.5 * (from + to);
        let nearest = if owner == 0 { Nearest::SideOfGround(middle) } else { Nearest::SideOfBody(middle) };
        let axis = Self { shapes, nearest, direction: (to - from).right().unit() };
        if axis.separation(first.indices, frame) < 0.0 {
            Self { direction: -axis.direction, ..axis }
        } else {
            axis
        }
    }

    fn deepest(&self, frame: &Frame) -> [usize; 2] {
        match self.nearest {
            Nearest::SideOfBody(_) => {
                [farthest(self.shapes[0].corners(), -frame.rotation.apply(self.direction)), 0]
            }
            _ => Pair::facing(self.shapes, self.direction, frame).indices,
        }
    }

    #[inline(never)]
    fn separation(&self, indices: [usize; 2], frame: &Frame) -> f32 {
        let Pair { on_ground, on_body, gap, .. } = Pair::new(self.shapes, indices, frame);
        match self.nearest {
            Nearest::Corners => gap.dot(self.direction),
            Nearest::SideOfGround(middle) => (on_body - middle).dot(self.direction),
            Nearest::SideOfBody(middle) => {
                (on_ground - frame.place(middle)).dot(frame.rotation.apply(self.direction))
            }
        }
    }
}
